"""`open_grid`: each file opened, tidied and cut into chunks, then all of them joined."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes, with_one_version
from xocean_ml.grid.geometry.marking import marked
from xocean_ml.io.conventions import UNMARKED
from xocean_ml.io.grids import tidy
from xocean_ml.io.grids.files import Source, expand, input_records
from xocean_ml.io.grids.joining import Part, join
from xocean_ml.io.grids.staggered import on_one_grid
from xocean_ml.io.grids.terrain import on_depths
from xocean_ml.io.grids.times import with_time
from xocean_ml.io.grids.values import (
    has_land_as_zero,
    with_checks,
    with_mimoc_unit,
    with_scalar_bounds,
    with_true_ice_unit,
    without_codes,
    without_land,
)
from xocean_ml.io.opening import open_file
from xocean_ml.quantities.cf import bounds_name, measure_names
from xocean_ml.quantities.door.companions import companion_names
from xocean_ml.quantities.lookup import plain
from xocean_ml.quantities.marks import KEPT, MARKS
from xocean_ml.quantities.provenance import VERSION, inputs_of, with_inputs
from xocean_ml.quantities.time.averaging import averaging_days
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, period_text

#: Just over one global plane at 0.25 degrees.
CHUNK_CELLS = 2**20

Chunks = int | str | Mapping[str, Any] | None


def _plane_chunks(ds: xr.Dataset) -> dict[Any, int]:
    """Whole rows, then planes, then levels, then steps, for as long as they fit into one chunk."""
    dims = dict.fromkeys(dim for array in ds.data_vars.values() for dim in reversed(array.dims))
    inner_first = [*reversed(Axes.of(ds).horizontal), "depth", *dims]
    chunks, room = {}, CHUNK_CELLS
    for dim in dict.fromkeys(dim for dim in inner_first if dim in dims):
        size = max(1, ds.sizes[dim])
        chunks[dim] = math.ceil(size / math.ceil(size / room))
        room = max(1, room // size)
    return chunks


def _chunked(ds: xr.Dataset, chunks: Chunks) -> xr.Dataset:
    """Numbers as dask arrays; coordinates and text, which verbs inspect, in memory."""
    if isinstance(chunks, Mapping):
        sizes: Any = _plane_chunks(ds) | {dim: size for dim, size in chunks.items() if dim in ds.dims}
    else:
        sizes = _plane_chunks(ds) if chunks in ("planes", None) else chunks
    edges = bounds_name(ds, "time", "climatology") if "time" in ds.coords else None
    ds = ds.set_coords([edges] if edges else [])
    lazy = [
        name
        for name, array in ds.data_vars.items()
        if array.dtype.kind in "fiub" and (array.chunks is None or chunks != "planes")
    ]
    eager = [
        n
        for n, v in ds.variables.items()
        if n not in ds.indexes and (n in ds.coords or v.dtype.kind in "OSU")
    ]
    ds = ds.assign({name: ds.variables[name].compute() for name in eager})
    fields = xr.Dataset({name: ds.variables[name] for name in lazy})
    if isinstance(sizes, dict):
        sizes = {dim: size for dim, size in sizes.items() if dim in fields.dims}
    return ds.assign(fields.chunk(sizes).variables)


def _with_averaging_periods(ds: xr.Dataset) -> xr.Dataset:
    ds = ds.copy()
    if Axes.of(ds).layout == "points":  # The spacing of samples is no averaging period.
        return ds
    for name in map(str, ds.data_vars):
        if AVERAGING_PERIOD not in ds[name].attrs and (days := averaging_days(ds, name)) is not None:
            ds.variables[name].attrs[AVERAGING_PERIOD] = period_text(days)
    return ds


@dataclass
class _Reader:
    """The caller's choices, applied to one file after another."""

    variables: list[str] | None
    names: Mapping[str, str]
    units: Mapping[str, str]
    chunks: Chunks
    depths: Sequence[float] | None
    #: Every name met so far, the files' and ours, to tell a misspelt choice.
    seen: dict[Any, None] = field(default_factory=dict)

    def _labelled(self, ds: xr.Dataset) -> xr.Dataset:
        ds = ds.copy()
        self.seen |= dict.fromkeys([*ds.variables, *ds.dims])
        for name in self.units.keys() & ds.variables.keys():
            ds.variables[name].attrs["units"] = self.units[name]
        return ds

    def _selected(self, ds: xr.Dataset, former: Mapping[str, str]) -> xr.Dataset:
        if self.variables is None:
            return ds
        kept = [str(n) for n in ds.data_vars if n in self.variables or former.get(str(n)) in self.variables]
        kept += [companion for name in kept for companion in companion_names(ds, name).values()]
        kept += measure_names(ds)
        return ds.drop_vars([name for name in ds.data_vars if name not in kept])

    def read(self, ds: xr.Dataset, file_name: str) -> xr.Dataset:
        is_ours = VERSION in ds.attrs
        ds = self._labelled(tidy.restored(plain(ds)))
        former = {ours: theirs for ours, theirs in self.names.items() if theirs in ds.variables}
        ds = self._labelled(tidy.rename(ds, {theirs: ours for ours, theirs in former.items()}))
        if not is_ours:
            wanted = self.variables or ()
            ds = on_depths(on_one_grid(ds, wanted), self.depths, wanted)
        ds = tidy.with_tidy_bounds(self._labelled(tidy.with_named_axes(ds)))
        if not is_ours:
            ds = with_mimoc_unit(with_true_ice_unit(tidy.without_clutter(ds, set(self.variables or ()))))
        land_is_zero = not is_ours and has_land_as_zero(ds)
        # Chunks come first, because adding a time axis would read a variable that is not yet a dask array.
        ds = with_time(_chunked(ds, self.chunks), file_name)
        if not is_ours:
            ds = with_one_version(without_codes(without_land(ds) if land_is_zero else ds))
            names = tidy.quantity_names(ds, set(former))
            former |= {ours: theirs for theirs, ours in names.items()}
            ds = tidy.with_tidy_attrs(self._labelled(tidy.rename(ds, names)), former)
        intact = [name for name in MARKS & ds.variables.keys() if ds.variables[name].encoding]
        ds = self._selected(self._labelled(ds), former).drop_encoding()
        for name in intact:
            ds.variables[name].encoding = dict(KEPT)
        return with_checks(with_scalar_bounds(ds)) if is_ours else _with_averaging_periods(ds)

    def check_choices(self) -> None:
        chunked = self.chunks if isinstance(self.chunks, Mapping) else ()
        choices = {
            "variables": self.variables,
            "names": self.names.values(),
            "units": self.units,
            "chunks": chunked,
        }
        for keyword, chosen in choices.items():
            if unknown := [name for name in chosen or () if name not in self.seen]:
                form = " Write names={our name: the file's name}." if keyword == "names" else ""
                raise ValueError(
                    f"{keyword}= names {unknown[0]!r}, which no file has.{form} "
                    f"Choose from {', '.join(map(str, self.seen))}."
                )


class _Closer:
    """Closes a Dataset's files. A copy in another process has none of them open."""

    def __init__(self, opened: ExitStack | None = None) -> None:
        self.opened = opened

    def __call__(self) -> None:
        if self.opened:
            self.opened.close()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Closer, ()


def _joined(reader: _Reader, source: Source | Iterable[Source], opened: ExitStack) -> xr.Dataset:
    sources = {item if isinstance(item, Path) else id(item): item for item in expand(source)}
    parts, records = [], []
    for number, item in enumerate(sources.values(), 1):
        path = item if isinstance(item, Path) else None
        raw = opened.enter_context(open_file(item)) if isinstance(item, Path) else item
        label = path.name if path else f"Dataset {number}"
        try:
            ds = reader.read(raw, label)
        except ValueError as error:
            raise ValueError(f"{label}: {error}") from error
        if ds.data_vars:
            parts.append(Part(label, ds))
            records += inputs_of(raw) + input_records(path, raw.attrs)
    reader.check_choices()
    if not parts:
        raise ValueError("There is no variable to open. Check the list of files and variables=.")
    ds = join(parts)
    if len(parts) > 1 and VERSION not in ds.attrs:  # Files of one step each have a spacing only now.
        ds = _with_averaging_periods(ds)
    ds = with_inputs(ds, records).set_coords(sorted(measure_names(ds)))
    if UNMARKED in ds.attrs:
        return ds
    return marked(ds, trust_bounds=all(VERSION in part.ds.attrs for part in parts))


def open_grid(
    source: Source | Iterable[Source],
    *,
    variables: str | Iterable[str] | None = None,
    names: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    chunks: Chunks = "planes",
    depths: Sequence[float] | None = None,
) -> xr.Dataset:
    """Open gridded files as one tidy, lazy Dataset.

    Coordinates are named `lat`, `lon`, `depth`, and `time` or `month`; an annual climatology has neither.
    Known quantities get our names and UDUNITS spelling, and their values are not converted. Files of one
    variable are joined along time or month, and files of different variables are merged. `close()`, or a
    `with` block, closes the files.

    Parameters
    ----------
    source
        A NetCDF file, a Zarr store, a pattern such as "woa23/*.nc", a Dataset, or a list of these.
    variables
        The variables to keep, by our name or the file's; companions follow. By default all, except that
        World Ocean Atlas files give only their analysed (`_an`) field, and a model's staggered grids only
        the variables on that of its tracers.
    names
        The file's name for each of ours that is not recognised, such as `{"sst": "TEMP_SURF"}`.
    units
        Units that the file lacks or misstates, such as `{"mld": "m"}`. They relabel and do not convert.
    chunks
        "planes" gives chunks of up to about a million cells, in whole horizontal planes where those fit.
        A mapping such as `{"depth": 1}` changes some dimensions, a number or "auto" goes to dask, and None
        reads everything into memory.
    depths
        In m, for a model's terrain-following levels. By default the World Ocean Atlas's, down to the floor.

    Returns
    -------
    xarray.Dataset
        The grid, with dask arrays unless `chunks` is None.

    Raises
    ------
    FileNotFoundError
        If nothing matches.
    ValueError
        For a damaged file, no latitude and longitude, different grids or times, or a field given twice.

    Examples
    --------
    >>> axes = {"latitude": [10, 11], "longitude": [-41, -40]}
    >>> xr.Dataset({"tos": (list(axes), np.full((2, 2), 25.0), {"units": "degC"})}, axes).to_netcdf("model.nc")
    >>> with xo.open_grid("model.nc") as grid:
    ...     grid.sst.dims, grid.sst.units
    (('lat', 'lon'), 'degree_Celsius')
    """
    variables = [variables] if isinstance(variables, str) else variables
    wanted = None if variables is None else list(variables)
    if not all(isinstance(word, str) for given in (names, units) for word in (given or {}).values()):
        raise ValueError("names= and units= take text, as in names={'sst': 'TEMP'} and units={'sst': 'K'}.")
    if depths is not None and not (np.ndim(depths) == 1 and len(depths) and np.min(depths) >= 0):
        raise ValueError(f"depths={depths!r} must be a list of metres below the surface.")
    reader = _Reader(wanted, names or {}, units or {}, chunks, depths)
    with ExitStack() as opened:
        ds = _joined(reader, source, opened)
        if chunks is None:
            return ds.compute()
        ds = ds.copy()
        ds.set_close(_Closer(opened.pop_all()))
    return ds
