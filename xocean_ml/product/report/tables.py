"""A recipe's means, totals and residence times as flat tables."""

from typing import Any

import pandas as pd
import xarray as xr

from xocean_ml.grid.totals.groups.keys import entries
from xocean_ml.grid.totals.groups.years import YEAR_IS_PARTIAL
from xocean_ml.grid.totals.summaries import ELEMENT
from xocean_ml.product.recipe.schema import Table
from xocean_ml.quantities.door.companions import companion_names

_SUFFIXES = ("lower", "upper", "alternative", "outside_share")
#: The label of the row that covers the whole product.
WHOLE = "all"
#: A summary speaks of extrapolation beyond this share.
MOSTLY_EXTRAPOLATED = 1 / 3
NUMBERS = ("value", "lower", "upper", "true", "alternative", "outside_share", "sea_share")


def extrapolation(ds: xr.Dataset, name: str, called: str | None = None) -> str | None:
    """A line for a summary, if much of a prediction lies where its model is not applicable."""
    flag = companion_names(ds, name).get("applicable")
    if flag is None or not (share := 1 - float(ds[flag].mean())) > MOSTLY_EXTRAPOLATED:
        return None
    return (
        f"{100 * share:.0f} % of the values of {called or name} are EXTRAPOLATED, in water unlike any sample."
    )


def named_in(setting: Any) -> set[str]:
    """Every text in a setting such as `by`, keys included."""
    if isinstance(setting, dict):
        setting = [*setting, *setting.values()]
    if isinstance(setting, list):
        return set().union(*map(named_in, setting))
    return {setting} if isinstance(setting, str) else set()


def _by_year(by: Any) -> Any:
    """The groups, each as a series."""
    return by if {"year", "time"} & {key for key, _ in entries(by)} else ["year", by]


def summarised(table: Table, ds: xr.Dataset, variable: str, by: Any) -> xr.Dataset:
    """The lazy mean or total behind a table. For a trend, it is the series."""
    verb = ds.tracer.mean if table.reduction == "mean" else ds.tracer.total
    options = table.model_dump(include={"period", "over"}, exclude_none=True)
    return verb(variable, _by_year(by) if table.statistic == "trend" else by, **options)


def _statistic(table: Table, ds: xr.Dataset, variable: str, by: Any) -> xr.Dataset:
    summary = summarised(table, ds, variable, by)
    return summary.tracer.trend(variable) if table.statistic == "trend" else summary


def _rows(table: Table, ds: xr.Dataset, variable: str, by: Any, truth: xr.Dataset | None) -> pd.DataFrame:
    summary = _statistic(table, ds, variable, by)
    names = {variable: "value", "sea_share": "sea_share"} | {f"{variable}_{s}": s for s in _SUFFIXES}
    numbers = xr.Dataset({ours: summary[name] for name, ours in names.items() if name in summary})
    if truth is not None:
        numbers["true"] = _statistic(table, truth, variable, by)[variable]
    for dim in list(numbers.dims):
        if f"{dim}_range" in numbers.coords:
            numbers = numbers.swap_dims({dim: f"{dim}_range"})
    marks = [YEAR_IS_PARTIAL] if YEAR_IS_PARTIAL in numbers.coords and numbers[YEAR_IS_PARTIAL].any() else []
    numbers = numbers.reset_coords(marks).reset_coords(drop=True).compute()
    frame = (
        numbers.to_dataframe().reset_index() if numbers.dims else numbers.expand_dims("row").to_dataframe()
    )
    frame = frame[[*numbers.dims, *(name for name in NUMBERS if name in frame), *marks]]
    attrs = summary[variable].attrs
    amount, *per = attrs.get("units", "1").split(" ")
    units = " ".join([amount, *([attrs[ELEMENT]] if ELEMENT in attrs else []), *per])
    frame = frame.astype(dict.fromkeys(numbers.dims, str)).assign(units=units)
    return frame[frame["value"].notna()] if numbers.dims else frame


def _formula(attrs: dict[str, Any]) -> str:
    return attrs.get("formula") or f"{attrs.get('coefficients')} coefficients"


def tabulate(table: Table, product: xr.Dataset, variable: str, truth: xr.Dataset | None) -> pd.DataFrame:
    """One row for each group that has values, and a last one for the whole. With `over`, one for each cell."""
    if table.statistic == "residence_time":
        from xocean_ml.analysis.experiments import residence_time  # It loads all the code that fits.

        years = residence_time(product, variable, *([table.supply] if table.supply else []))
        return years.rename(columns={"years": "value"}).reset_index().assign(units="years")
    frame = _rows(table, product, variable, table.by, truth)
    if table.by and not table.over and (labels := list(frame.columns[: frame.columns.get_loc("value")])):
        whole = _rows(table, product, variable, None, truth).assign(**dict.fromkeys(labels, WHOLE))
        frame = pd.concat([frame, whole], ignore_index=True)
    if "alternative" in frame:
        other = companion_names(product, variable)["alternative"]
        frame["formula"] = _formula(product[variable].attrs)
        frame["alternative_formula"] = _formula(product[other].attrs)
    return frame


def units_of(row: pd.Series) -> str:
    """A row's units, or nothing for a pure number."""
    return "" if pd.isna(row["units"]) or str(row["units"]) == "1" else row["units"]


def subject(table: Table, called: str) -> str:
    """Such as "Trend in the total co2_flux"."""
    if table.statistic == "trend":
        return f"Trend in the {table.reduction} {called}"
    if table.statistic == "residence_time":
        return f"Residence time of {called}"
    statistic = (
        "Sum of"
        if table.statistic == "total" and called.startswith("total ")
        else table.statistic.capitalize()
    )
    return f"{statistic} {called}" + (f" over {table.over}" if table.over else "")


def digits(frame: pd.DataFrame) -> int:
    """The significant digits that tell the ends of the last row's interval apart, from four to seven."""
    if "lower" not in frame or frame.empty:
        return 4
    lower, upper = frame["lower"].iloc[-1], frame["upper"].iloc[-1]
    return next((count for count in (4, 5, 6) if not upper - lower < abs(upper) * 10.0 ** (1 - count)), 7)


def headline(table: Table, variable: str, frame: pd.DataFrame, years: str = "") -> str | None:
    """A table's last row as a line of the summary. `years` are those of a dated variable."""
    if table.over or frame.empty:
        return None
    if table.statistic == "residence_time":
        return f"{subject(table, variable)}: {frame['value'].min():,.0f} to {frame['value'].max():,.0f} years"
    row = frame.iloc[-1].dropna()
    if "value" not in row:
        return None
    formula = f" with {row['formula']}" if "formula" in row else ""
    shown = f".{digits(frame)}g"
    line = f"{subject(table, variable)}{formula}{years}: {row['value']:{shown}} {units_of(row)}".strip()
    if "lower" in row:
        line += f" (90 % interval {row['lower']:{shown}} to {row['upper']:{shown}})"
    if row.get("outside_share", 0) > MOSTLY_EXTRAPOLATED:
        line += f"; {100 * row['outside_share']:.0f} % of it is EXTRAPOLATED"
    if "true" in row:
        line += f"; the simulation's true {table.statistic} is {row['true']:.4g}"
    if "alternative" in row:
        line += f". With {row['alternative_formula']}, the map gives {row['alternative']:.4g}"
    return line
