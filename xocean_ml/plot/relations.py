"""How variables go together: scatter plots, principal components and rank correlations."""

from collections.abc import Sequence
from typing import Any

import cmocean
import numpy as np
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
from matplotlib.figure import Figure

from xocean_ml.analysis import statistics
from xocean_ml.plot.parts import isopycnals, labels
from xocean_ml.plot.parts.canvas import Canvas, colour
from xocean_ml.plot.parts.colours import Colours, choose_colours, drawn_as
from xocean_ml.plot.parts.density import draw_coloured_dots, draw_dots
from xocean_ml.plot.parts.selection import Selection, columns
from xocean_ml.quantities.provenance import is_simulated
from xocean_ml.quantities.time.pairing import on_time_axis

_MOST_POINTS = 20_000


def _fitted_line(canvas: Canvas, x: np.ndarray, y: np.ndarray, logs: tuple[bool, bool]) -> dict[str, Any]:
    """Least squares on the scales of the axes, where it is straight. Returns the legend's entry."""
    across, up = (np.log10(values) if log else values for values, log in zip((x, y), logs, strict=True))
    slope, intercept = np.polyfit(across, up, 1)
    ends = slope * np.array([across.min(), across.max()]) + intercept
    (line,) = canvas.ax.plot([x.min(), x.max()], 10**ends if logs[1] else ends, "k--", linewidth=1)
    of_x, of_y = (f"log₁₀ {axis}" if log else axis for axis, log in zip("xy", logs, strict=True))
    sign = "+" if intercept >= 0 else "\N{MINUS SIGN}"
    formula = f"{of_y} = {labels.number(slope)} {of_x} {sign} {labels.number(abs(intercept))}"
    r2 = labels.number(np.corrcoef(across, up)[0, 1] ** 2)
    return {f"{formula} (R² = {r2})": line}


def scatter(
    x: Selection,
    y: Selection,
    third: Selection | None,
    lines: isopycnals.Isopycnals,
    density: bool | None,
    fit: bool,
    log: bool | tuple[bool, bool] | None,
    title: str | None,
    ax: Panel | None,
    style: dict[str, Any],
) -> Figure:
    is_water = isopycnals.are_temperature_and_salinity(x, y)
    if isopycnals.is_wanted(lines) and not is_water:
        raise ValueError("Isopycnals need a temperature against a salinity. Leave out isopycnals=.")
    if third is not None and density:
        raise ValueError("Dots take their colour from colour= or from density=True. Leave out one.")
    if third is None and style:
        raise TypeError(f"{min(style)}= is not an option of this plot without colour=.")
    named = {"x": x, "y": y} | ({"colour": third} if third else {})
    aligned = on_time_axis(x.ds, [chosen.field().values for chosen in named.values()])
    points = columns(**dict(zip(named, aligned, strict=True)))
    paired = np.isfinite(points["x"]) & np.isfinite(points["y"])
    if not (pairs := np.array([points["x"][paired], points["y"][paired]])).size:
        raise ValueError(f"{x.name!r} and {y.name!r} have no values in the same place. Collocate them first.")
    if np.shape(log) not in ((), (2,)):  # type: ignore[arg-type]
        raise ValueError(f"log= takes True, False, or one for each axis, not {log!r}.")
    scales = []
    for chosen, values, wanted in zip((x, y), pairs, np.broadcast_to(np.array(log), 2), strict=True):
        if wanted and values.min() <= 0:
            raise ValueError(f"A logarithmic axis of {chosen.name!r} needs positive values. Pass log=False.")
        usual = drawn_as(chosen.name, chosen.variable.attrs).lognormal and values.min() > 0
        scales.append(bool(usual if wanted is None else wanted))
    if fit and not np.ptp(pairs, axis=1).all():
        raise ValueError(f"A line needs both {x.name!r} and {y.name!r} to vary. Leave out fit=.")
    colours = third and choose_colours(third.name, third.variable, points["colour"][paired], **style)
    log_x, log_y = scales
    logs = (log_x, log_y)
    across, up = pairs
    canvas = Canvas(ax, (6.4, 5))
    canvas.ax.set(xlabel=x.label, ylabel=y.label)
    canvas.ax.set(xscale="log" if log_x else "linear", yscale="log" if log_y else "linear")
    if colours:
        draw_coloured_dots(canvas, across, up, logs, points["colour"][paired], colours)
    else:
        draw_dots(canvas, across, up, logs, density)
    for axis, values, is_log in zip((canvas.ax.xaxis, canvas.ax.yaxis), pairs, logs, strict=True):
        if is_log:
            labels.log_ticks(axis, values.min(), values.max())
    key = _fitted_line(canvas, across, up, logs) if fit else {}
    falls = fit and np.corrcoef(pairs)[0, 1] < 0
    # Without a unit the default figure goes without lines, as it cannot know the density.
    has_units = all(
        chosen.units or drawn_as(chosen.name, chosen.variable.attrs).unit_optional for chosen in (x, y)
    )
    if isopycnals.is_wanted(lines) or (lines is None and is_water and has_units):
        key |= isopycnals.behind_dots(canvas.ax, x, y, lines)
    canvas.legend(key, loc="upper right" if falls else "upper left", frameon=True)
    against = f"{y.title()} against {labels.long_name(x.name, x.variable.attrs)}"
    return canvas.finish(title, f"{against}, n = {pairs.shape[1]:,}", x.simulated)


def principal_components(
    ds: xr.Dataset, variables: Sequence[str], title: str | None, ax: Panel | None
) -> Figure:
    found = statistics.principal_components(ds, variables)
    shown = found.isel(point=np.random.default_rng(0).permutation(found.sizes["point"])[:_MOST_POINTS])
    canvas = Canvas(ax, (6.8, 5.6))
    panel, scores = canvas.ax, shown["scores"].values
    dots: dict = {"s": 5 if len(scores) > 2000 else 14, "linewidths": 0, "alpha": 0.5, "rasterized": True}
    if "month" in shown.coords and np.isfinite(shown["month"]).all():
        cycle = ListedColormap(cmocean.cm.phase(np.arange(12) / 12))
        names = {float(number): month[:3] for number, month in enumerate(labels.MONTHS, 1)}
        colours = Colours(cycle, BoundaryNorm(np.arange(0.5, 13), 12), "", flags=names)
        colours.add_bar(
            canvas,
            panel.scatter(scores[:, 0], scores[:, 1], c=shown["month"].values, **colours.options, **dots),
        )
    else:
        panel.scatter(scores[:, 0], scores[:, 1], color=colour(5), **dots)
    reach = 1.15 * np.quantile(np.abs(scores), 0.995)
    loadings = found["loadings"].values.T
    words = list(labels.headings(ds, found["variable"].values.tolist()).values())
    stretch = 0.55 * reach / np.abs(loadings).max()
    tips, written = loadings * stretch, list[tuple[float, float]]()
    for number in np.argsort(tips[:, 1]):
        x, y = tips[number]
        panel.annotate("", (x, y), (0, 0), arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0})
        name = labels.wrapped(words[number], 20)
        half_height = (name.count("\n") + 1) * reach / 28
        for left, top in written:  # From the bottom up, each name clears those before it.
            if abs(x - left) < reach / 2 and y - half_height < top:
                y = top + half_height
        written.append((x, y + half_height))
        box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
        side = "left" if x >= 0 else "right"
        panel.text(x + np.copysign(reach / 50, x), y, name, size="small", ha=side, va="center", bbox=box)
    first, second = (
        f"PC{n} ({100 * share:.0f} % of the variance)" for n, share in enumerate(found["explained"].values, 1)
    )
    panel.set(xlabel=first, ylabel=second, xlim=(-reach, reach), ylim=(-reach, reach), aspect=1)
    default = f"Principal components (arrows: loadings \N{MULTIPLICATION SIGN} {stretch:.1f})"
    return canvas.finish(title, default, is_simulated(ds))


def correlations(
    ds: xr.Dataset, targets: str | Sequence[str], variables: Sequence[str], by: str | None, title: str | None,
    ax: Panel | None,
) -> Figure:  # fmt: skip
    table = statistics.correlations(ds, targets, variables, by)
    words = labels.headings(ds, [*table.index.unique("target"), *table.columns])
    if by:
        rows = [f"{words[target]}, {labels.MONTHS[month - 1][:3]}" for month, target in table.index]
    else:
        rows = [labels.wrapped(words[target]) for target in table.index]
    names = [labels.wrapped(words[name], 26) for name in table.columns]
    values = table.to_numpy(float)
    canvas = Canvas(ax, (max(0.65 * len(names) + 3.8, 6), max(0.34 * len(rows) + 2.4, 3.4)))
    colours = Colours(cmocean.cm.balance, Normalize(-1, 1), "Spearman's \N{GREEK SMALL LETTER RHO}")
    colours.add_bar(canvas, canvas.ax.imshow(values, aspect="auto", **colours.options))
    for (row, column), value in np.ndenumerate(values):
        text = f"{value:.2f}".replace("-", "\N{MINUS SIGN}") if np.isfinite(value) else "n/a"
        shade = "white" if abs(value) > 0.55 else "black"
        canvas.ax.text(column, row, text, ha="center", va="center", size=8, color=shade)
    canvas.ax.set_xticks(range(table.shape[1]), names, rotation=40, ha="right", rotation_mode="anchor")
    canvas.ax.set_yticks(range(len(rows)), rows)
    default = "Rank correlations by month" if by else "Rank correlations"
    return canvas.finish(title, default, is_simulated(ds))
