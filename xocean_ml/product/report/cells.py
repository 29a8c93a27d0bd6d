"""The report's tables, as headings and cells of text."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from xocean_ml.learn.model import Model
from xocean_ml.product.recipe.schema import Table
from xocean_ml.product.report import tables
from xocean_ml.product.report.contents import Contents, Entry
from xocean_ml.product.report.methods import method_in_words

_HEADINGS = {
    "lat_range": "Latitude (°N)",
    "depth_range": "Depth (m)",
    "supply_gmol_per_year": "Supply (Gmol per year)",
    "lower": "90 % interval: from",
    "upper": "to",
    "true": "Simulation's truth",
    "outside_share": "From extrapolated cells",
    "sea_share": "Of the world ocean",
    "description": "Held out",
    "r2": "R²",
    "r2_transformed": "R², fitted scale",
    "rmse": "RMSE",
    "mae": "MAE",
    "coverage": "Inside 90 % interval",
    "n": "Samples",
    "obs": "Position in samples.nc",
    "source_row": "Row of the file",
    "source_file": "File",
    "set_aside": "Set aside",
    "error": "± (90 %)",
    "removed": "Taken off",
    "year_is_partial": "Partial year",
    "selection_rmse_transformed": "RMSE on the fitted scale: selection",
    "test_rmse_transformed": "test",
}
_SHARES = ("outside_share", "sea_share", "coverage")
_MOST_FINDINGS, _MOST_OFFSETS, _MOST_RESULTS = 20, 10, 120
_SKILL = ("split", "description", "n", "r2", "r2_transformed", "rmse", "mae", "bias", "coverage")


def _cell(column: str, value: Any, digits: int) -> str:
    if pd.isna(value):
        return ""
    if column in _SHARES:
        return f"{100 * value:.1f} %"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) or column == "year":
        return str(value)
    if isinstance(value, int) or abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return f"{value:.3f}" if column.startswith("r2") else f"{value:z#.{digits}g}"


def table(title: str, frame: pd.DataFrame, headings: Mapping[str, str] | None = None) -> dict[str, Any]:
    names, columns = _HEADINGS | dict(headings or {}), list(map(str, frame))
    cell = partial(_cell, digits=tables.digits(frame))
    return {
        "title": title,
        "headings": [names.get(column, column.replace("_", " ").capitalize()) for column in columns],
        "numeric": [frame[column].dtype.kind in "fi" for column in frame],
        "rows": [list(map(cell, columns, row)) for row in frame.itertuples(index=False)],
    }


def _first(title: str, frame: pd.DataFrame, most: int) -> tuple[str, pd.DataFrame]:
    if len(frame) <= most:
        return title, frame
    return f"{title}, the first {most} of {len(frame):,}", frame.head(most)


def result(entry: Entry[Table], contents: Contents) -> dict[str, Any]:
    from xocean_ml.plot.parts.labels import typeset

    frame, statistic = contents.read(entry.file), entry.settings.statistic.replace("_", " ").capitalize()
    title = tables.subject(entry.settings, contents.words[entry.variable]) + contents.years_of(entry.variable)
    if frame.empty:
        return table(title, frame)
    last = frame.iloc[-1]
    if units := tables.units_of(last):  # Typesetting would drop the element from "Pg C".
        title += f" ({units if entry.settings.reduction == 'total' else typeset(units)})"
    headings = {"value": last.get("formula", statistic), "alternative": last.get("alternative_formula")}
    shown = frame.drop(columns=["units", "formula", "alternative_formula", "inputs"], errors="ignore")
    if entry.settings.over or len(shown) > _MOST_RESULTS:
        title, shown = _first(f"{title} in {entry.file}", shown, _MOST_FINDINGS)
    return table(title, shown, headings)


def skill(called: str, model: Model) -> dict[str, Any]:
    from xocean_ml.plot.parts.labels import typeset

    scores = model.skill.reset_index().filter(_SKILL)
    scores = scores.drop(columns="r2_transformed") if model.target.transform == "none" else scores
    units = f" (errors in {typeset(model.target.units)})" if typeset(model.target.units) else ""
    return table(f"Skill for {called}, by {method_in_words(model)}{units}", scores)


def ledger(title: str, counts: pd.DataFrame) -> dict[str, Any]:
    from xocean_ml.plot.parts.labels import long_name

    return table(title, counts.assign(variable=counts["variable"].astype(str).map(long_name)))


def outliers(called: str, model: Model, with_values: bool) -> dict[str, Any]:
    """Each outlier if samples are shared, and otherwise their counts."""
    shown = model.outliers.assign(set_aside=lambda rows: rows["set_aside"].map({True: "yes", False: "no"}))
    if not with_values:
        counts = shown.groupby(["reason", "set_aside"], sort=False).size().rename("n")
        return table(f"Outliers of {called}", counts.reset_index())
    title, shown = _first(f"Outliers of {called}", shown, _MOST_FINDINGS)
    empty = [name for name in shown if (shown[name].isna() | (shown[name] == "")).all()]
    return table(title, shown.drop(columns=empty))


def offsets(called: str, model: Model) -> dict[str, Any]:
    """The cruises, from the clearest offset on."""
    found = model.offsets.rename(index=str).reset_index()
    if not found["removed"].any():
        found = found.drop(columns="removed")
    order = (found["offset"] / found["error"]).abs().sort_values(ascending=False).index
    scale = "" if model.target.transform == "none" else f", on the {model.target.transform} scale"
    return table(
        *_first(f"The clearest offsets of cruises in {called}{scale}", found.loc[order], _MOST_OFFSETS)
    )
