"""The `anomalies` verb."""

from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.analysis.change.series import Series, read_series
from xocean_ml.grid.climatology import years_of, years_text
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach
from xocean_ml.quantities.door.uncertainty import carried
from xocean_ml.quantities.lookup import find, identify, plain
from xocean_ml.quantities.provenance import Step
from xocean_ml.quantities.time.pairing import on_time_axis


def _in_base(series: Series, base: Any) -> np.ndarray:
    years = series.years // 1
    if base is None:
        return np.ones(years.size, bool)
    first, last = years_of((base[0], base[-1]) if isinstance(base, range) and base else base, "base")
    inside = (years >= first) & (years <= last)
    if first < years.min() or last > years.max() or not inside.any():
        raise ValueError(
            f"base={base!r} reaches beyond {series.field.name!r}, which runs from {years.min():.0f} to "
            f"{years.max():.0f}. Choose years that it has."
        )
    return inside


def _usual(series: Series, values: xr.Variable, in_base: np.ndarray) -> xr.Variable:
    """At each step, the mean of its part of the year over the base."""
    values, seasons = series.whole(values).astype(float), np.unique(series.seasons)
    members = [np.flatnonzero(in_base & (series.seasons == season)) for season in seasons]
    if not all(steps.size for steps in members):
        raise ValueError(
            f"The base years lack a part of the year that {series.field.name!r} has elsewhere. Choose a longer base."
        )
    means = []
    for steps in members:
        some = values.isel({series.dim: steps})
        count = some.count(series.dim)
        means.append(some.sum(series.dim) / count.where(count > 0))
    usual = xr.Variable.concat(means, series.dim)
    return (usual.chunk({series.dim: -1}) if usual.chunks else usual).isel({series.dim: series.seasons})


def _from_climatology(ds: xr.Dataset, series: Series, climatology: xr.Dataset) -> xr.Variable:
    field, climatology = series.field, plain(climatology)
    quantity = identify(field.name, field.attrs)
    found = field.name if field.name in climatology.variables else find(climatology, quantity.name)
    usual = Inputs(climatology, guard=False).read(found, quantity, field.attrs.get("units"))
    shared = [dim for dim in usual.dims if dim != "month"]
    is_alike = series.dim not in shared and all(
        dim in field.values.dims and np.array_equal(climatology[dim], ds[dim]) for dim in shared
    )
    if not is_alike:
        raise ValueError(
            f"The base's {found!r} is no climatology on the same cells. Regrid or average it first."
        )
    if "month" not in usual.dims:
        return usual
    if series.dim == "year" or (not series.seasons.any() and series.years.size > 1):
        raise ValueError("The base is monthly, and the series is not. Give an annual mean as the base.")
    frame = ds.drop_dims("month", errors="ignore").drop_vars("month", errors="ignore")
    usual, _ = on_time_axis(frame.assign_coords(month=climatology["month"].values), [usual, field.values])
    return usual


def anomalies(
    ds: xr.Dataset,
    name: str,
    base: tuple[int, int] | str | xr.Dataset | None = None,
    *,
    overwrite: bool = False,
) -> xr.Dataset:
    """Add `<name>_anomaly`: each step's departure from what is usual at that time of year.

    Parameters
    ----------
    name
        A variable along `time` or `year`: a map, or a series from `mean` or `total`.
    base
        The first and last year of the climatology, as `(1991, 2020)`; by default all the years. Or a Dataset
        that holds a climatology of the variable on the same cells, which counts as exact.
    overwrite
        Whether to replace an earlier anomaly.

    Returns
    -------
    xarray.Dataset
        The input, plus the anomaly in the variable's unit. Its interval is as wide as the variable's, which
        errs on the safe side: the errors that repeat each year cancel. Partial years are missing.

    Examples
    --------
    >>> simulated = xr.Dataset({"fco2": ("year", [360.0, 362.0, 367.0])}, {"year": [2000, 2001, 2002]})
    >>> simulated.tracer.anomalies("fco2", base=(2000, 2001)).fco2_anomaly.values
    array([-1.,  1.,  6.])
    """
    series = read_series(ds, name, "anomalies")
    field, companions = series.field, dict(series.field.companions)
    if isinstance(base, xr.Dataset):
        usual, described = _from_climatology(ds, series, base), "a given climatology"
    else:
        in_base = _in_base(series, base)
        usual, years = _usual(series, field.values, in_base), series.years[in_base].astype(int)
        described = f"the mean of {years_text(years.min(), years.max())}"
        if "tilt" in companions:
            companions["tilt"] = companions["tilt"] - _usual(series, companions["tilt"], in_base)
    for end in {"lower", "upper"} & companions.keys():
        companions[end] = companions[end] - usual
    for suffix in companions.keys() - {"coverage"}:
        companions[suffix] = carried(companions[suffix], field.companions[suffix].attrs, keeps_ratios=False)
    attrs: dict[str, Any] = {
        key: field.attrs[key] for key in ("units", "element", "averaging_period") if key in field.attrs
    }
    attrs["long_name"] = f"anomaly of {series.long_name} from {described}"
    if "units_metadata" in field.attrs:
        attrs["units_metadata"] = "temperature: difference"
    anomaly = Field(f"{field.name}_anomaly", series.whole(field.values) - usual, attrs, companions)
    return attach(ds, [anomaly], Step("anomalies", remark=field.name), [field.name], overwrite)
