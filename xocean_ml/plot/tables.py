"""Figures of the tables that searches and experiments return."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import Canvas, colour

_PARTS = {"selection": "Selection samples (used for the ranking)", "test": "Test samples (independent)"}
_CORRELATIONS = (0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
#: The unit of a table's `flux_total` that does not state one in `attrs["flux_total"]`.
_DMS_TOTAL = {"units": "Tg", "element": "S"}
_MARKERS = "oDs^vP"


def _require(table: pd.DataFrame, columns: Iterable[str], source: str) -> None:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"The table must be a DataFrame from {source}, not {type(table).__name__}.")
    if absent := [column for column in columns if column not in (*table.columns, *table.index.names)]:
        raise ValueError(f"The table has no {absent[0]!r}. Pass the result of {source}.")
    if table.empty:
        raise ValueError(f"The table has no rows. Pass the result of {source}.")


def _simulated(table: pd.DataFrame) -> bool:
    return bool(table.attrs.get("simulated"))


def search_results(table: pd.DataFrame, *, metric: str | None = None, title: str | None = None) -> Figure:
    """Each subset's error against its number of predictors, on the selection and the test samples.

    Parameters
    ----------
    table
        From `search`, or an experiment built on it. Any other table raises ValueError.
    metric
        A score such as "mae" or "rmse_transformed"; by default the one that made the ranking.
    title
        Replaces the title.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> cruises = xo.simulated.dms_cruises(400)
    >>> figure = xo.plot.search_results(cruises.tracer.search("dms", ["par", "log(mld)", "sst"], "linear"))
    """
    _require(table, ["count", "predictors"], "search")
    metric = metric or table.attrs.get("metric", "rmse_transformed")
    _require(table, [f"selection_{metric}"], "search, and one of its scores")
    parts = [part for part in _PARTS if f"{part}_{metric}" in table]
    score, _, transformed = metric.partition("_")
    units = {"mape": "percent", "r": None, "r2": None}.get(score, table.attrs.get("units"))
    label = f"{score.upper()} on the fitted scale" if transformed else labels.with_units(score.upper(), units)
    kinds = table.groupby(level=0, sort=False) if table.index.nlevels > 1 else [("", table)]
    canvas, key = Canvas(None, (5.2, 3.9), len(parts), 2), dict[str, Any]()
    for panel, part in zip(canvas.panels, parts, strict=True):
        for number, (kind, rows) in enumerate(kinds):
            prefix = f"{kind}: " if kind else ""
            errors, count = rows[f"{part}_{metric}"], rows["count"]
            spread = count + np.random.default_rng(0).uniform(-0.2, 0.2, len(rows))
            dots: dict[str, Any] = {"s": 16 if len(rows) < 500 else 5, "alpha": 0.5, "linewidths": 0}
            key[f"{prefix}One subset"] = panel.scatter(spread, errors, color=colour(2 * number), **dots)
            medians = errors.groupby(count).median()
            line = panel.plot(
                medians.index, medians, "s" + ("-", "--")[number % 2], color="black", ms=4, lw=1
            )
            key[f"{prefix}Median"] = line[0]
            best = int(np.argmin(rows.index.get_level_values(-1)))
            star: dict[str, Any] = {"ms": 14, "color": colour(2 * number + 1), "mec": "white"}
            words = ", ".join(map(labels.predictor, rows["predictors"].iloc[best].split(", ")))
            entry = labels.wrapped(f"{prefix}Ranked first: {words}", 65)
            key[entry] = panel.plot(spread.iloc[best], errors.iloc[best], "*", **star)[0]
        low, high = table[f"{part}_{metric}"].agg(["min", "max"])
        if high > 4 * low > 0 and score in ("rmse", "mae", "mape"):
            panel.set_yscale("log")
            labels.log_ticks(panel.yaxis, low, high)
        counted = "predictors varied" if table.attrs.get("always") else "predictors"
        panel.set(xlabel=f"Number of {counted}", ylabel=label)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.set_title(_PARTS[part], fontsize=10)
    default = f"{len(table):,} subsets of predictors"
    if len(parts) == 1:
        default += ", on the selection samples"
        columns = 1
    else:
        columns = 3 if len(key) == 3 else 2
    canvas.legend(key, below=True, ncols=columns)
    return canvas.finish(title, default, _simulated(table))


def _taylor_frame(ax: Panel, reach: float, negative: bool) -> Any:
    """Draw lines of equal spread, correlation and error. Returns one of the last, for the legend."""
    start = -reach if negative else 0
    angle = np.linspace(0, np.pi if negative else np.pi / 2, 200)
    faint: dict[str, Any] = {"color": "#bbbbbb", "linewidth": 0.5, "zorder": 0}
    ax.plot(reach * np.cos(angle), reach * np.sin(angle), color="black", linewidth=0.8)
    ax.plot(np.cos(angle), np.sin(angle), color="#777777", linewidth=0.8)
    for r in (*_CORRELATIONS, *((-0.2, -0.4, -0.6, -0.8, -0.9, -0.99) if negative else ())):
        x, y = reach * r, reach * np.sqrt(1 - r**2)
        ax.plot([0, x], [0, y], **faint)
        ax.text(1.05 * x, 1.04 * y + reach / 100, labels.number(r), size=8, ha="center", va="center")
    ax.text(0.81 * reach, 0.81 * reach, "Correlation", rotation=-45, ha="center", va="center")
    turn = np.linspace(0, np.pi, 361)
    for error in np.arange(1, 5) * (0.25 if reach < 2 else round(reach) / 4):
        x, y = 1 + error * np.cos(turn), error * np.sin(turn)
        inside = (np.hypot(x, y) <= reach) & (negative | (x >= 0))
        (arc,) = ax.plot(np.where(inside, x, np.nan), y, "--", color="#6a9a6a", linewidth=0.7, zorder=0)
        if inside[270]:
            ax.text(x[270], y[270], f"{error:g}", size=7, color="#3f6f3f", ha="right", va="bottom")
    ax.set(xlim=(1.15 * start, 1.15 * reach), ylim=(0, 1.12 * reach), aspect=1)
    ticks = [
        tick for tick in MaxNLocator(6, steps=[1, 2, 2.5, 5]).tick_values(0, reach) if tick <= reach + 1e-9
    ]
    ax.set(
        xticks=ticks, yticks=[] if negative else ticks, xlabel="Standard deviation, relative to the observed"
    )
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines["left"].set_visible(not negative)
    ax.spines["bottom"].set_bounds(start, reach)
    ax.spines["left"].set_bounds(0, reach)
    return arc


def taylor(table: pd.DataFrame, *, title: str | None = None, ax: Panel | None = None) -> Figure:
    """A Taylor diagram: correlation as the angle, and spread relative to the observed as the radius.

    Parameters
    ----------
    table
        From `experiments.taylor_statistics` or `ensemble_skill`, whose members become small dots. Any other
        table raises ValueError.
    title
        Replaces the title.
    ax
        The Axes to draw in, by default a new figure's.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> table = xo.experiments.taylor_statistics([1, 2, 3, 4], {"ours": [1, 2.5, 2.5, 4]})
    >>> figure = xo.plot.taylor(table)
    """
    return taylor_canvas(table, ax).finish(title, "Taylor diagram", _simulated(table))


def taylor_canvas(table: pd.DataFrame, ax: Panel | None, parts: str = "members") -> Canvas:
    _require(table, ["r", "std_ratio"], "taylor_statistics or ensemble_skill")
    # The spread of `ensemble_skill` is on the fitted scale, so its correlation must be too.
    r = table["r_transformed" if "r_transformed" in table else "r"].fillna(0).clip(-1, 1).to_numpy(float)
    ratio = table["std_ratio"].to_numpy(float)
    x, y = ratio * r, ratio * np.sqrt(1 - r**2)
    nested = table.index.nlevels > 1
    names = table.index.get_level_values(0)
    whole = np.asarray(table.index.get_level_values(-1) == "all") if nested else np.ones(len(table), bool)
    negative = bool((r < 0).any())
    legend = 0.15 * names.nunique()
    canvas = Canvas(ax, (8, 5.3 + legend) if negative else (5.8, 6.3 + legend))
    arc = _taylor_frame(canvas.ax, max(1.25, np.ceil(4.2 * np.nanmax(ratio, initial=1)) / 4), negative)
    key = {"Observed": canvas.ax.plot(1, 0, "k*", markersize=12, clip_on=False, zorder=5)[0]}
    for number, name in enumerate(names.unique()):
        large: dict[str, Any] = {
            "marker": _MARKERS[number % len(_MARKERS)],
            "ms": 8,
            "mec": "black",
            "zorder": 4,
        }
        small: dict[str, Any] = {"marker": "o", "ms": 4, "mew": 0, "alpha": 0.5}
        for label, rows, style in ((str(name), whole, large), (f"{name}: {parts}", ~whole, small)):
            if (rows := rows & (names == name)).any():
                key[label] = canvas.ax.plot(
                    x[rows], y[rows], ls="", color=colour(number), clip_on=False, **style
                )[0]
    canvas.legend(key | {"Centred RMSE, relative": arc}, below=True)
    return canvas


def resolution_sensitivity(table: pd.DataFrame, *, title: str | None = None) -> Figure:
    """Skill, the map's mean and the total flux against the size of the cells.

    Parameters
    ----------
    table
        From `experiments.resolution_sensitivity`. Any other table raises ValueError.
    title
        Replaces the title.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> cruises, grid = xo.simulated.dms_cruises(), xo.sample_grid()
    >>> table = xo.experiments.resolution_sensitivity(cruises, grid, "dms", ["par"], [4, 10], ["linear"])
    >>> figure = xo.plot.resolution_sensitivity(table)
    """
    _require(table, ["resolution", "method", "mean"], "experiments.resolution_sensitivity")
    skill = [
        column for column in table.columns if column.startswith("r2_") and column != "r2_linear baseline"
    ]
    panels = {"Held-out R² on the fitted scale": skill} if skill else {}
    panels[labels.with_units("Mean of the map", table.attrs.get("units"))] = ["mean"]
    if "flux_total" in table:
        panels[f"Total flux ({labels.total_units(table.attrs.get('flux_total', _DMS_TOTAL))})"] = [
            "flux_total"
        ]
    canvas, key = Canvas(None, (4, 3.2), len(panels), 3), {}
    for panel, (label, columns) in zip(canvas.panels, panels.items(), strict=True):
        for number, (method, rows) in enumerate(table.reset_index().groupby("method", sort=False)):
            rows = rows.sort_values("resolution")
            for order, column in enumerate(columns):
                style = _MARKERS[order % len(_MARKERS)] + ("-", "--", ":", "-.")[order % 4]
                (line,) = panel.plot(rows["resolution"], rows[column], style, color=colour(number), ms=4)
                if columns == (skill or ["mean"]):
                    key[f"{method}, {column.removeprefix('r2_')} split" if skill else str(method)] = line
        panel.set(xlabel="Cell size (degrees)", ylabel=label)
        panel.grid(alpha=0.25)
    canvas.legend(key, below=True, ncols=2)
    return canvas.finish(title, "Sensitivity to resolution", _simulated(table))


def flux_formulas(table: pd.DataFrame, *, title: str | None = None) -> Figure:
    """Bars of each formula's mean transfer velocity, and of its total or mean flux.

    Parameters
    ----------
    table
        From `ds.tracer.flux_formulas()`. Any other table raises ValueError.
    title
        Replaces the title.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = xo.plot.flux_formulas(xo.simulated.surface().tracer.flux_formulas())
    """
    _require(table, ("formula", "transfer_velocity", "flux"), "ds.tracer.flux_formulas()")
    amount = "total" if "total" in table else "flux"
    panels = {
        "transfer_velocity": "Mean transfer velocity",
        amount: "Total" if amount == "total" else "Mean flux",
    }
    canvas = Canvas(None, (4, 1.4 + 0.3 * len(table)), 2, 2)
    places, names = np.arange(len(table)), [str(name) for name in table.index]
    for panel, (column, label) in zip(canvas.panels, panels.items(), strict=True):
        panel.barh(places, table[column], color=colour(0), alpha=0.75)
        if f"{column}_lower" in table:
            panel.hlines(places, table[f"{column}_lower"], table[f"{column}_upper"], color="black")
            label += " and its interval"
        panel.set_yticks(places, names)
        panel.invert_yaxis()
        described = table.attrs if column == "total" else {}
        units = labels.total_units({**described, "units": table.attrs.get("units", {}).get(column)})
        panel.set_xlabel(f"{label} ({units})" if units else label)
        panel.grid(axis="x", alpha=0.25)
    subject = str(table.attrs.get("long_name", "flux"))
    return canvas.finish(title, f"{subject[0].upper()}{subject[1:]}, by formula", _simulated(table))
