"""The `flux_formulas` verb."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from xocean_ml.chemistry.flux import flux
from xocean_ml.chemistry.transfer import FORMULAS
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.totals.summaries import ELEMENT, mean, total
from xocean_ml.quantities.door.companions import companion_names
from xocean_ml.quantities.provenance import is_simulated

Method = str | Callable[..., Any]
Methods = Method | Sequence[Method] | Mapping[str, Method] | None
_NAME = "compared"


def _labelled(methods: Methods) -> dict[str, Method]:
    if isinstance(methods, Mapping):
        return dict(methods)
    if isinstance(methods, str) or callable(methods):
        methods = [methods]
    listed = methods or list(FORMULAS)
    labelled = {getattr(method, "__name__", str(method)): method for method in listed}
    if len(labelled) < len(listed):
        raise ValueError("Two formulas have one name. Pass a mapping from labels to formulas.")
    return labelled


def flux_formulas(ds: xr.Dataset, methods: Methods = None, **options: Any) -> pd.DataFrame:
    """Compare the flux by each transfer-velocity formula.

    Parameters
    ----------
    methods
        Whatever `flux` takes as its method, in a list or by label. By default all seven formulas.
    **options
        For `flux`, such as `gas=`, `air=` and `wind_kind=`.

    Returns
    -------
    pandas.DataFrame
        A row for each formula, with the means `transfer_velocity` and `flux`, and for a map the `total`. Where
        the gas has an interval, `_lower` and `_upper` follow. `attrs["units"]` has each column's unit, and
        `attrs["element"]` says of what the total is the mass.

    Examples
    --------
    >>> table = xo.simulated.surface().tracer.flux_formulas(["N00", "GM12", "W14"])
    >>> table.round(1)
             transfer_velocity  flux  total
    formula
    N00                   11.5   5.6   23.4
    GM12                   9.3   4.7   19.7
    W14                   12.6   6.0   25.1
    >>> table.attrs["units"]["total"], table.attrs["element"]
    ('Tg', 'S')
    """
    rows: dict[str, dict[str, float]] = {}
    units = {}
    for label, method in _labelled(methods).items():
        result = flux(ds, method, name=_NAME, overwrite=True, **options)
        velocity = f"{_NAME}_transfer_velocity"
        # Over the same cells as the flux: winds and temperatures may reach further.
        result[velocity] = (
            result[velocity].where(result[_NAME].notnull()).assign_attrs(result[velocity].attrs)
        )
        summaries = {
            "transfer_velocity": (mean(result, velocity), velocity),
            "flux": (mean(result, _NAME), _NAME),
        }
        if Axes.of(result).layout in ("rectilinear", "curvilinear"):
            summaries["total"] = (total(result, _NAME), _NAME)
        rows[label] = {}
        for column, (summary, name) in summaries.items():
            if summary[name].size > 1:
                raise ValueError(f"Select one {summary[name].dims[0]!r} before comparing formulas.")
            element = summary[name].attrs.get(ELEMENT)
            has_interval = "std" in companion_names(result, name)
            for suffix in ("", "_lower", "_upper") if has_interval else ("",):
                if name + suffix in summary:
                    rows[label][column + suffix] = summary[name + suffix].values.item()
                    units[column + suffix] = summary[name].attrs["units"]
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("formula")
    table.attrs = {
        "units": units,
        ELEMENT: element,
        "long_name": result[_NAME].attrs["long_name"],
        "simulated": is_simulated(ds),
    }
    return table
