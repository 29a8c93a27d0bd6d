"""Time against depth or latitude."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.grid.totals.groups.years import YEAR_IS_PARTIAL
from xocean_ml.grid.totals.summaries import summarise
from xocean_ml.plot.change.timeline import by_time, is_summary, own_step, year_ticks, years_of
from xocean_ml.plot.curves import at_any_depth, band_width, month_ticks, require_amount
from xocean_ml.plot.maps import key_below
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import Canvas
from xocean_ml.plot.parts.colours import choose_colours
from xocean_ml.plot.parts.mesh import Mesh, axis_edges, hatch_key
from xocean_ml.plot.parts.selection import Selection
from xocean_ml.quantities.door.inputs import Inputs

_LAYERS_OF_SAMPLES = 20
#: Steps further apart than this many usual ones have a gap between them.
_GAP = 1.5


def _bands(chosen: Selection, against: str) -> Any:
    """A grid's own levels or rows; otherwise even ones."""
    ds = chosen.ds
    if against == "lat":
        return axis_edges(ds, "lat")[0] if chosen.axes.layout == "rectilinear" else band_width(ds)
    if chosen.level_dim:
        return axis_edges(ds, "depth")[0]
    depths = ds.variables[chosen.axes.depth].dims if chosen.axes.depth else ()
    if not depths or not set(depths) <= set(chosen.variable.dims):
        raise ValueError(f"{chosen.name!r} does not vary with depth. Pass against='lat', or use series().")
    return np.linspace(0, max(float(Inputs(ds).get("depth").max()), 1), _LAYERS_OF_SAMPLES + 1)


def _means(chosen: Selection, against: str, every: str | None, depth: float | None) -> Selection:
    """The variable by time and band."""
    require_amount(chosen)
    if is_summary(chosen):
        if every or depth is not None or against not in chosen.variable.dims:
            raise ValueError(
                f"{chosen.name!r} is already a series. Make it with mean(name, by=['year', {against!r}]) and "
                "leave out every= and depth=, or draw from its map."
            )
        return chosen
    if against == "depth" and depth is not None:
        raise ValueError("depth= picks one level, so it needs against='lat'.")
    is_climatology = chosen.axes.month in chosen.variable.dims and not every
    clock = {"month": None} if is_climatology else by_time(chosen, every)
    bands = {against: _bands(chosen, against)}
    chosen = at_any_depth(chosen, depth) if against == "lat" else chosen
    means = summarise(chosen.ds, chosen.name, {**clock, **bands}, strict=False)
    return replace(chosen, ds=means)


def _step_edges(at: np.ndarray, usual: float | None) -> np.ndarray:
    """The start and end of each step in turn. Between one's end and the next one's start lies any gap."""
    apart = np.diff(at)
    usual = usual or float(np.median(apart))
    half = np.where(apart > _GAP * usual, usual, apart) / 2
    return np.column_stack([at - np.r_[usual / 2, half], at + np.r_[half, usual / 2]]).ravel()


def hovmoller(
    chosen: Selection,
    against: str | None,
    every: str | None,
    depth: float | None,
    title: str | None,
    ax: Panel | None,
    style: dict[str, Any],
) -> Figure:
    against = against or ("depth" if chosen.level_dim and depth is None else "lat")
    if against not in ("depth", "lat"):
        raise ValueError(f"against must be 'depth' or 'lat', not {against!r}.")
    means, name = _means(chosen, against, every, depth), chosen.name
    step = own_step(means) or "month"
    ds = means.ds.sortby([step, against])
    if extra := [dim for dim in ds[name].dims if dim not in (step, against) and ds.sizes[dim] > 1]:
        raise ValueError(f"{name!r} also varies along {extra[0]!r}. Select one with ds.isel first.")
    if ds.sizes[step] < 2:
        raise ValueError(f"{name!r} has one {step} only. Draw it with zonal_mean() or mean_profile().")
    ds = ds.squeeze([dim for dim in ds[name].dims if dim not in (step, against)]).compute()
    ds = ds.transpose(against, step, ...)
    colours = choose_colours(name, chosen.variable, ds[name].values, **style)
    held = np.flatnonzero(ds[name].notnull().any(step).values)
    ds = ds.isel({against: slice(held[0], held[-1] + 1)})

    at = ds[step].values.astype(float) if step == "month" else years_of(ds, step)
    x = _step_edges(at, 1.0 if step in ("month", "year") else None)
    y = np.array([text.split(" to ") for text in ds[f"{against}_range"].values], float).ravel()
    # Odd rows and columns are the gaps, most of which have no width.
    field = {key: np.full((y.size - 1, x.size - 1), np.nan) for key in ("value", "applicable")}
    field["value"][::2, ::2] = ds[name].values
    if f"{name}_outside_share" in ds:
        field["applicable"][::2, ::2] = ~(ds[f"{name}_outside_share"].values > 0.5)

    canvas = Canvas(ax, (8.4, 4.2))
    panel = canvas.ax
    drawn, hatched = Mesh(x, y).paint(panel, field, colours)
    key = {}
    if step == "year" and YEAR_IS_PARTIAL in ds and ds[YEAR_IS_PARTIAL].any():
        partial = at[np.atleast_2d(ds[YEAR_IS_PARTIAL].values > 0).any(axis=0)]
        look: dict[str, Any] = {"mec": "black", "mfc": "white", "clip_on": False}
        on_top = panel.get_xaxis_transform()
        (key["Partial year"],) = panel.plot(partial, np.ones(partial.size), "D", transform=on_top, **look)
    key_below(canvas, (hatch_key() if hatched else {}) | key)
    if step == "month":
        month_ticks(panel)
    else:
        year_ticks(panel.xaxis)
    if against == "depth":
        panel.set(ylabel="Depth (m)", ylim=(y[-1], y[0]))
    else:
        labels.degree_ticks(panel.yaxis, "lat")
    colours.add_bar(canvas, drawn, ax=panel, pad=0.02)
    subject = replace(chosen, notes=means.notes)
    note = f"{'annual ' * (step == 'year')}means at each {'depth' if against == 'depth' else 'latitude'}"
    return canvas.finish(title, subject.title(note), chosen.simulated)
