"""The `mean` and `total` verbs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.chemistry.gas_exchange import SULFUR_GRAMS_PER_MOLE
from xocean_ml.compute.blocks import frozen
from xocean_ml.compute.jit import summing_kernel
from xocean_ml.compute.threads import map_threads, serial
from xocean_ml.grid.errors import interval, summed_error, with_extrapolation
from xocean_ml.grid.groups import By
from xocean_ml.grid.measure import Line, Plane, measure
from xocean_ml.quantities.inputs import Inputs
from xocean_ml.quantities.lookup import find, identify
from xocean_ml.quantities.outputs import companion_attrs, companions_of
from xocean_ml.quantities.provenance import inputs_of, with_inputs
from xocean_ml.quantities.table import Quantity
from xocean_ml.quantities.uncertainty import LEVEL, ErrorStructure, unlimited
from xocean_ml.quantities.units import conversion, normalise

#: The world ocean (NOAA's figures from ETOPO1), in m2 and m3.
OCEAN_AREA, OCEAN_VOLUME = 3.619e14, 1.335e18
_CELLS_PER_TASK = 500_000


@summing_kernel
def _atom_sums(
    mask: np.ndarray, values: np.ndarray, area: np.ndarray, runs: np.ndarray, shares: np.ndarray, atoms: int
) -> np.ndarray:
    """(row, atom) sums of area x value, of area and of cells, wherever `mask` is not missing."""
    sums = np.zeros((mask.shape[0], atoms, 3))
    for row in range(mask.shape[0]):
        for run in range(shares.size):
            start, stop, atom = runs[run, 0], runs[run, 1], runs[run, 2]
            present, some, sizes = mask[row, start:stop], values[row, start:stop], area[start:stop]
            weighted = weight = count = 0.0
            for i in range(sizes.size):
                known, size, value = present[i] == present[i], sizes[i], some[i]
                weighted += size * value if known else 0.0
                weight += size if known else 0.0
                count += 1.0 if known else 0.0
            sums[row, atom, 0] += shares[run] * weighted
            sums[row, atom, 1] += shares[run] * weight
            sums[row, atom, 2] += shares[run] * count
    return sums


@dataclass(frozen=True)
class _Reduction:
    """Two steps, each a block function: planes to atoms, then atoms to results."""

    #: Which inputs follow the value, of "coverage", "std", "alternative" and "applicable".
    extras: tuple[str, ...]
    time: Line
    depth: Line
    plane: Plane
    error: ErrorStructure | None
    level: float
    #: "mean", "flux" (summed over time) or "stock" (averaged over time).
    kind: str
    scale: float
    lazy: bool

    @property
    def terms(self) -> list[str]:
        outside = ["outside", "magnitude"] if "applicable" in self.extras else []
        outside += ["outside_std"] if outside and self.error else []
        return [
            "value",
            "weight",
            "count",
            *(e for e in self.extras if e in ("std", "alternative")),
            *outside,
        ]

    @property
    def results(self) -> list[str]:
        parts = {"std": ["lower", "upper", "std"], "alternative": ["alternative", "spread"]}
        parts["applicable"] = ["outside_share"]
        return ["value", "extent", *(part for extra in self.extras for part in parts.get(extra, []))]

    def _rows_to_atoms(self, value: np.ndarray, extra: dict[str, np.ndarray]) -> np.ndarray:
        share = extra.get("coverage")
        mask = frozen(value, value.dtype)

        def summed(values: np.ndarray) -> np.ndarray:
            values = values if share is None else values * np.nan_to_num(share)
            plane = self.plane
            arguments = (frozen(plane.area), frozen(plane.runs, np.int64), frozen(plane.run_shares))
            return _atom_sums(mask, frozen(values, values.dtype), *arguments, plane.atom_group.size)

        sums = summed(value)
        if share is not None:
            sums[..., 1] = summed(np.ones_like(value))[..., 0]
        others = [extra[term] for term in self.terms if term in extra]
        if "applicable" in extra:
            outside = extra["applicable"] != 1
            others += [
                np.abs(value) * outside,
                np.abs(value),
                *([extra["std"] * outside] if self.error else []),
            ]
        return np.concatenate([sums, *(summed(other)[..., :1] for other in others)], axis=-1)

    def to_atoms(self, *arrays: np.ndarray) -> np.ndarray:
        cells = self.plane.area.size
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        rows = [np.broadcast_to(array, shape).reshape(-1, cells) for array in arrays]
        step = max(1, _CELLS_PER_TASK // cells)

        def some(start: int) -> np.ndarray:
            value, *extra = (row[start : start + step] for row in rows)
            return self._rows_to_atoms(value, dict(zip(self.extras, extra, strict=True)))

        starts = range(0, len(rows[0]), step)
        if self.lazy:
            with serial():
                sums = np.concatenate(map_threads(some, starts))
        else:
            sums = np.concatenate(map_threads(some, starts))
        return sums.reshape(*shape[: len(shape) - len(self.plane.dims)], *sums.shape[1:])

    def to_results(self, sums: np.ndarray) -> np.ndarray:
        """From (step, level, atom, term) to (time group, depth group, plane group, result)."""
        groups = math.prod(grouping.shares.shape[0] for grouping in self.plane.groups)
        in_group = self.plane.atom_group == np.arange(groups)[:, None]
        by_step = np.einsum("gt,tzak->gzak", self.time.weights, sums)
        totals = np.einsum("hz,gzak,pa->kghp", self.depth.weights, by_step, in_group, optimize=True)
        term = dict(zip(self.terms, totals, strict=True))
        days = self.time.weights.sum(axis=1)[:, None, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            divisor = {"mean": term["weight"], "stock": days, "flux": 1.0}[self.kind]
            factor = np.where(term["weight"] > 0, self.scale / divisor, np.nan)
            found = {"value": term["value"] * factor, "extent": term["weight"] / days}
            if self.error is not None:
                used = ((self.time.weights > 0) * 1.0, (self.depth.weights > 0) * 1.0)
                counts = np.einsum("gt,hz,tza,pa->ghp", *used, sums[..., 2], in_group, optimize=True)
                errors = sums[..., self.terms.index("std")]
                std = summed_error(errors, counts, self.time, self.depth, self.plane, self.error)
                if "outside_std" in term:
                    std = with_extrapolation(std, term["std"], term["outside_std"], self.error)
                std = std * factor
                found["lower"], found["upper"] = interval(
                    found["value"], std, self.level, self.error.transform
                )
                found["std"] = std
            if "alternative" in term:
                found["alternative"] = term["alternative"] * factor
                found["spread"] = np.abs(found["alternative"] - found["value"])
            if "outside" in term:
                found["outside_share"] = term["outside"] / term["magnitude"]
        return np.stack([found[result] for result in self.results], axis=-1)


def _run(reduction: _Reduction, variables: list[xr.Variable]) -> xr.Variable:
    time, depth, plane = reduction.time, reduction.depth, reduction.plane
    sizes = dict(variables[0].sizes)
    variables = [variable.set_dims(sizes).transpose(..., *plane.dims) for variable in variables]
    if reduction.lazy:
        first = next(variable for variable in variables if variable.chunks is not None)
        whole = all(len(first.chunksizes[dim]) == 1 for dim in plane.dims)
        chunks = {d: -1 if d in plane.dims else first.chunksizes[d] if whole else "auto" for d in sizes}
        variables = [variable.chunk(chunks) for variable in variables]
    options: dict[str, Any] = {"dask": "parallelized", "output_dtypes": [float], "keep_attrs": False}
    sums = xr.apply_ufunc(
        reduction.to_atoms,
        *variables,
        input_core_dims=[plane.dims] * len(variables),
        output_core_dims=[["_atom", "_term"]],
        dask_gufunc_kwargs={"output_sizes": {"_atom": plane.atom_group.size, "_term": len(reduction.terms)}},
        **options,
    )
    core = [*(time.dims or ["_step"]), *(depth.dims or ["_level"]), "_atom", "_term"]
    sums = sums.set_dims([*(dim for dim in sums.dims if dim not in core), *core])
    groups = {g.dim: g.shares.shape[0] for g in (*time.groups, *depth.groups, *plane.groups)}
    outputs = {f"{dim} group": size for dim, size in groups.items()} | {"_result": len(reduction.results)}
    results = xr.apply_ufunc(
        lambda block: reduction.to_results(block).reshape(*outputs.values()),
        sums.chunk(dict.fromkeys(core, -1)) if reduction.lazy else sums,
        input_core_dims=[core],
        output_core_dims=[list(outputs)],
        vectorize=sums.ndim > len(core),
        dask_gufunc_kwargs={"output_sizes": outputs},
        **options,
    )
    return xr.Variable([str(dim).removesuffix(" group") for dim in results.dims], results.data)


def _total_units(name: str, units: str | None, quantity: Quantity) -> tuple[str, str, float, str, str]:
    """The kind of total, the units to sum in, the factor to the result, its units, and what it counts."""
    amounts = ("mol", "g") if "mol" in (units or "") or quantity.name.startswith("dms") else ("g", "mol")
    for amount in amounts:
        for kind, per in (("flux", "m-2 d-1"), ("stock", "m-3")):
            try:
                conversion(units or "1", f"{amount} {per}", quantity)
            except ValueError:
                continue
            if kind == "flux" and quantity.name.startswith("dms"):
                return kind, f"{amount} {per}", SULFUR_GRAMS_PER_MOLE * 1e-12, "Tg", "sulfur in the total"
            return kind, f"{amount} {per}", 1e-12, f"T{amount}", "total" if kind == "flux" else "inventory of"
    raise ValueError(
        f"{name!r} has the units {units!r}, which are neither a concentration nor a flux per area, so it has "
        "no total. Use mean(), or set its 'units' attribute."
    )


def _reduce(ds: xr.Dataset, name: str, by: By, summing: bool) -> xr.Dataset:
    found = name if name in ds.variables else find(ds, name)
    variable, inputs = ds.variables[found], Inputs(ds)
    if variable.size == 0:
        raise ValueError(f"{found!r} is empty. Check the selection that made it.")
    quantity = identify(found, variable.attrs)
    units = normalise(str(variable.attrs["units"]), quantity) if "units" in variable.attrs else None
    long_name = variable.attrs.get("long_name", quantity.long_name)
    kind, read_as, scale, result_units, what = "mean", units, 1.0, units, "mean of"
    if summing:
        kind, read_as, scale, result_units, what = _total_units(found, units, quantity)

    names = companions_of(ds, found)
    std_attrs = ds.variables[names["std"]].attrs if "std" in names else {}
    error = ErrorStructure.from_attrs(std_attrs)
    extras = {
        e: ds.variables[names[e]].astype(float, copy=False) for e in ("coverage", "applicable") if e in names
    }
    for extra in ("std", "alternative") if error else ("alternative",):
        if extra in names:
            extras[extra] = inputs.read(names[extra], unlimited(quantity), read_as)
    values = inputs.read(found, quantity if units else Quantity(found, found), read_as)
    time, depth, plane = measure(ds, found, by, error is not None, quantity.open_sea_only and not summing)
    if summing and not plane.sized:
        raise ValueError(
            f"A total needs {found!r} on a latitude-longitude grid. Use mean(), or predict on a grid."
        )
    if summing and (kind == "stock") != depth.sized:
        need = "an inventory needs a depth axis" if kind == "stock" else "a flux needs one level: select it"
        raise ValueError(f"{found!r} has no total, as {need}. mean() works without.")
    if kind == "flux" and not time.sized:  # No period is known, so the total is a yearly rate.
        scale, result_units = scale * 365 / time.position.size, f"{result_units} yr-1"

    variables = [values, *extras.values()]
    lazy = any(variable.chunks is not None for variable in variables)
    level = float(std_attrs.get(LEVEL, 0.9))
    reduction = _Reduction(tuple(extras), time, depth, plane, error, level, kind, scale, lazy)
    stacked = _run(reduction, variables)
    results = {result: stacked[..., number] for number, result in enumerate(reduction.results)}
    attrs = {"long_name": f"{what} {long_name}"} | ({"units": result_units} if result_units else {})
    if kind == "flux" and time.sized:
        attrs["days_covered"] = float(time.weights.sum())
    summary = _labelled(name, results, attrs, level)
    if plane.sized:
        whole, measure_name = (OCEAN_VOLUME, "volume") if depth.sized else (OCEAN_AREA, "area")
        label = f"share of the world ocean's {measure_name} that has values"
        summary["sea_share"] = (results["extent"] / whole).clip(max=1.0)
        summary["sea_share"].attrs = {"long_name": label, "units": "1"}
    groups = (*time.groups, *depth.groups, *plane.groups)
    coords = {key: value for grouping in groups for key, value in grouping.coords.items()}
    kept = {dim: ds.variables[dim] for dim in stacked.dims if dim not in coords and dim in ds.variables}
    return with_inputs(summary.assign_coords(coords | kept), inputs_of(ds))


def _labelled(name: str, results: dict[str, xr.Variable], attrs: dict[str, Any], level: float) -> xr.Dataset:
    summary = {name: xr.Variable(results["value"].dims, results["value"].data, attrs)}
    for suffix, result in results.items():
        if suffix == "outside_share":
            own = {"long_name": "share that comes from cells where the model is not applicable", "units": "1"}
        elif suffix == "spread":
            own = companion_attrs(suffix, attrs, name) | {"long_name": "difference between the two formulas"}
        elif suffix not in ("value", "extent"):
            own = companion_attrs(suffix, attrs, name) | ({LEVEL: level} if suffix != "alternative" else {})
        else:
            continue
        summary[f"{name}_{suffix}"] = xr.Variable(result.dims, result.data, own)
    return xr.Dataset(summary)


def mean(ds: xr.Dataset, name: str, by: By = None) -> xr.Dataset:
    """The mean of a variable, weighted by true area or volume and by time. Samples count equally.

    Parameters
    ----------
    by
        "month", "year", "time", "hemisphere", "lat" (10-degree bands), "depth" (0, 250, 1000, 2000 m and
        below), "basin", or a list of these. A mapping sets the details: `{"lat": 5}`,
        `{"depth": [0, 100, 1000]}`, `{"basin": mask}`, or `{"basin": -50}` for the Southern Ocean's limit.

    Returns
    -------
    xarray.Dataset
        `name` and `sea_share`, the share of the world ocean that has values. Where the variable's
        companions allow, also `<name>_lower`, `_upper` and `_std` (with errors correlated as the model
        found them), `_outside_share` (from cells where the model is not applicable), and `_alternative`
        and `_spread` (the other formula's result, and its distance from this one).
    """
    return _reduce(ds, name, by, summing=False)


def total(ds: xr.Dataset, name: str, by: By = None) -> xr.Dataset:
    """The total of a flux over the period covered, or the inventory of a concentration.

    A DMS flux comes in Tg of sulfur, anything else in Tmol (or Tg, if it was given as a mass). A flux with no
    month or time is given per year. `by` and the result are as for `mean`.
    """
    return _reduce(ds, name, by, summing=True)
