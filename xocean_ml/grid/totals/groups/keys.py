"""What each entry of `by=` means."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.chemistry.density import WATER_PROPERTIES, as_anomaly, water_property
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.totals.groups import ranges, regions, times
from xocean_ml.grid.totals.groups.grouping import Grouping
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find_optional, identify
from xocean_ml.quantities.table import describe

#: A key, a variable's name, a mask, polygons, a mapping from names to their details, or a list of these.
By = Any
KEYS = ("month", "season", "year", "time", "hemisphere", "lat", "depth", "basin")
_SPELLINGS = {"latitude": "lat", "lat_band": "lat", "latitude_band": "lat", "depth_bin": "depth"}


def _is_regions(given: Any) -> bool:
    return isinstance(given, xr.DataArray) or regions.is_polygons(given)


def entries(by: By) -> Iterator[tuple[str | None, Any]]:
    """Each key with its option. A mask or polygons may come without a key."""
    if _is_regions(by):
        yield None, by
    elif isinstance(by, str):
        yield _SPELLINGS.get(by, by), None
    elif (
        isinstance(by, Mapping) and not isinstance(by, xr.Dataset) and all(isinstance(key, str) for key in by)
    ):
        yield from ((_SPELLINGS.get(key, key), option) for key, option in by.items())
    elif isinstance(by, Sequence):
        for entry in by:
            yield from entries(entry)
    elif by is not None:
        raise TypeError(
            f"by= takes one or more of {', '.join(KEYS)}, a variable's name, a DataArray of labels or "
            f"polygons, not {type(by).__name__}. For bands, use by={{'lat': 5}}."
        )


def _by_variable(ds: xr.Dataset, key: str, option: Any) -> Grouping:
    name = find_optional(ds, key)
    if name is None and key not in WATER_PROPERTIES:
        raise ValueError(
            f"by={key!r} is not a grouping. Choose from {', '.join(KEYS)}, or name a variable of the Dataset."
        )
    if option is None and name is not None:
        return regions.by_labels(key, ds.variables[name])
    edges = ranges.rising_edges(key, option, "the rising edges of its classes, such as [26, 27, 28]")
    if name is None or key == "sigma0":
        values, units = water_property(Inputs(ds), key), describe(key).units
        edges = as_anomaly(edges) if key == "sigma0" and edges[0] > 1000 else edges
    else:
        attrs = ds.variables[name].attrs
        values, units = Inputs(ds, guard=False).read(name, identify(name, attrs), None), attrs.get("units")
    if name is not None and name == Axes.of(ds).lon and np.isfinite(edges[0]):
        values = (values - edges[0]) % 360 + edges[0]
    return replace(ranges.by_classes(key, values, edges, units), of_values=True)


def _grouping(ds: xr.Dataset, key: str | None, option: Any, clock: str | None) -> Grouping:
    is_edges = isinstance(option, xr.DataArray) and option.ndim == 1 and option.dims[0] not in ds.dims
    if key is not None and is_edges:
        option = option.values
    if key is None or (_is_regions(option) and key not in ("month", "year", "time", *ranges.DEFAULT_EDGES)):
        return (regions.by_mask if isinstance(option, xr.DataArray) else regions.by_polygons)(ds, key, option)
    if key in ("time", "hemisphere") and option is not None:
        raise ValueError(f"by={key!r} takes no details, and {option!r} would have no effect. Remove them.")
    if key in ("season", "basin") and option is None and key in ds.variables:
        return _by_variable(ds, key, None)
    match key:
        case "month" if option is None:
            return times.by_month(ds, clock)
        case "month" | "season":
            return times.by_season(ds, key, clock, option)
        case "year":
            return times.by_year(ds, times.dates_beside(ds, clock), option)
        case "time":
            return times.by_step(ds, times.dates_beside(ds, clock))
        case "lat" | "depth":
            return ranges.by_bands(ds, key, option)
        case "hemisphere":
            return ranges.by_hemisphere(ds)
        case "basin":
            return regions.by_basin(ds, option)
    return _by_variable(ds, key, option)


def groupings(ds: xr.Dataset, by: By, clock: str | None) -> list[Grouping]:
    """Resolve `by`. `clock` names the variable's time or month coordinate."""
    found: dict[str, Grouping] = {}
    for key, option in entries(by):
        grouping = _grouping(ds, key, option, clock)
        if grouping.dim in found:
            raise ValueError(
                f"by= has two groupings called {grouping.dim!r}. Remove one, or name a mask: by={{'name': mask}}."
            )
        if not grouping.size:
            raise ValueError(f"{grouping.dim!r} has no label in any cell, so there are no groups. Check it.")
        found[grouping.dim] = grouping
    return list(found.values())
