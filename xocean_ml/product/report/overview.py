"""The figures and trends that a report shows unasked, wherever the product allows and the recipe has none such."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.grid.isopycnals.columns import SIGMA0
from xocean_ml.product.recipe.schema import Figure, Table, slug
from xocean_ml.product.report.contents import Entry
from xocean_ml.quantities.door.companions import companion_names

#: By the end of its file's name, each figure of a predicted variable.
_PLOTS = {
    "uncertainty": "map",
    "series": "series",
    "trend": "trend",
    "hovmoller": "hovmoller",
    "section": "section",
    "scatter": "scatter",
}
#: A shorter record shows no long-term change.
_FEWEST_YEARS = 5


def _file(variable: str, kind: str) -> str:
    return f"figures/{slug(variable)}-{kind}.png"


def trend_tables(headlined: Mapping[str, str]) -> list[Entry[Table]]:
    return [
        Entry(
            "report",
            f"tables/{slug(name)}-trend.csv",
            name,
            Table.model_validate({"statistic": "trend", "of": of}),
        )
        for name, of in headlined.items()
    ]


def files(headlined: Mapping[str, str]) -> list[str]:
    """Every file that the overview may write."""
    drawn = [_file(name, kind) for name in headlined for kind in _PLOTS]
    return drawn + [entry.file for entry in trend_tables(headlined)]


def covered(figures: Sequence[Entry[Figure]], tables: Sequence[Entry[Table]]) -> list[tuple[str, str]]:
    """The variables of which the recipe has its own such figure or table, with its kind."""
    trends = [(entry.variable, "table") for entry in tables if entry.settings.statistic == "trend"]
    return trends + [(entry.variable, entry.settings.plot) for entry in figures]


def _spans_years(product: xr.Dataset, name: str) -> bool:
    return "time" in product[name].dims and np.unique(product["time"].dt.year).size >= _FEWEST_YEARS


def _longest_line(field: xr.DataArray) -> dict[str, float]:
    """The meridian with the most values, or the parallel in a region that is wider than it is tall."""
    wet = field.isel(dict.fromkeys({"time", "month"} & set(field.dims), 0)).notnull().sum("depth").compute()
    is_wide = np.ptp(wet["lat"].values) < 60 and wet.sizes["lon"] > wet.sizes["lat"]
    across, along = ("lat", "lon") if is_wide else ("lon", "lat")
    return {across: float(wet.sum(along).idxmax(across))}


def _applying(product: xr.Dataset, name: str, statistic: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The kind, the variable and the keywords of each figure."""
    field = product[name]
    if statistic == "mean" and (std := companion_names(product, name).get("std")):
        yield "uncertainty", std, {}
    is_regular = {"lat", "lon"} <= set(field.dims) and min(field.sizes["lat"], field.sizes["lon"]) > 1
    is_interior = field.sizes.get("depth", 1) > 1
    if _spans_years(product, name):
        yield "series", name, {"total": statistic == "total", "trend": True}
        yield "trend", name, {}
        if statistic == "mean" and is_regular:
            yield "hovmoller", name, {}
    if is_interior and is_regular and product.keys() >= {"temperature", "salinity"}:
        yield "section", name, _longest_line(field) | {"density": True}
        if "time" not in field.dims:  # It would hold every step in memory.
            yield "scatter", name, {"x": SIGMA0, "colour": "depth"}


def figures(
    product: xr.Dataset, headlined: Mapping[str, str], skipped: Sequence[tuple[str, str]]
) -> list[Entry[Figure]]:
    """`product` has the grid's temperature and salinity beside it, if there are any."""
    entries = []
    for name, statistic in headlined.items():
        for kind, variable, keywords in _applying(product, name, statistic):
            if (variable, _PLOTS[kind]) not in skipped:
                entries.append(
                    Entry("report", _file(name, kind), variable, Figure(plot=_PLOTS[kind], **keywords))
                )
    return entries


def tables(
    product: xr.Dataset, headlined: Mapping[str, str], skipped: Sequence[tuple[str, str]]
) -> list[Entry[Table]]:
    return [
        entry
        for entry in trend_tables(headlined)
        if _spans_years(product, entry.variable) and (entry.variable, "table") not in skipped
    ]
