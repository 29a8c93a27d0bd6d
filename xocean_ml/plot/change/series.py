"""Means and totals against time, with their intervals and trends."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.grid.totals.groups.years import YEAR_IS_PARTIAL
from xocean_ml.grid.totals.summaries import ELEMENT, summarise
from xocean_ml.plot.change.timeline import by_time, is_summary, own_step, year_ticks, years_of
from xocean_ml.plot.curves import at_any_depth, group_names, require_amount, summary_curve
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import Canvas
from xocean_ml.plot.parts.overlay import Curve, Overlay, Series, interval_name
from xocean_ml.plot.parts.selection import Selection
from xocean_ml.quantities.door.field import put
from xocean_ml.quantities.door.uncertainty import LEVEL
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.units import Conversion, conversion

_MOST_CURVES = 20
_LONGEST_LABEL = 40


def _summary(chosen: Selection, by: Any, every: str | None, total: bool, depth: float | None) -> Selection:
    """The variable by time and group, in memory."""
    require_amount(chosen)
    step = own_step(chosen)
    if is_summary(chosen) and (every is None or (every == "year") == (step == "year")):
        if by is not None or total or depth is not None:
            raise ValueError(
                f"{chosen.name!r} is already a series. Leave out by=, total= and depth=, or draw from its map."
            )
        # A file's series may hold fills, or have been edited since its interval was made.
        return replace(chosen, ds=put(chosen.ds, [chosen.field("lower", "upper", "std", "tilt")]).compute())
    groups = dict(by) if isinstance(by, Mapping) else dict.fromkeys([by] if isinstance(by, str) else by or [])
    clock, chosen = by_time(chosen, every), at_any_depth(chosen, depth)
    found = summarise(chosen.ds, chosen.name, {**clock, **groups}, summing=total, strict=total)
    return replace(chosen, ds=found.compute()).narrowed({}, "at each step" if "time" in clock else "by year")


def _to_panel(summary: Selection, overlay: Overlay) -> Conversion:
    """From a series' unit to the panel's. A mass of sulfur is never one of carbon."""
    attrs = summary.variable.attrs
    if attrs.get(ELEMENT) == overlay.element:
        if summary.units == overlay.units:
            return Conversion()
        try:
            found = conversion(str(summary.units), str(overlay.units), identify(summary.name, attrs))
            if not found.density_power:
                return found
        except ValueError:
            pass
    held = labels.total_units({"units": overlay.units, ELEMENT: overlay.element})
    raise ValueError(
        f"{summary.name!r} is in {labels.total_units(attrs) or 'no units'}, and this panel in "
        f"{held or 'no units'}. Draw it in another panel, or in ax.twinx()."
    )


def _with_trend(curve: Curve, trend: xr.Dataset, name: str, scale: float, units: str) -> Curve:
    """The line passes through the middle of the whole years' values."""
    slope = scale * float(trend[name])
    if math.isnan(slope):
        return curve
    used = np.isfinite(curve.values["value"]) & ~np.asarray(curve.values.get("partial", False))
    line = curve.values["value"][used].mean() + slope * (curve.at - curve.at[used].mean())
    words = f"{labels.number(slope)} {units}"
    if f"{name}_lower" in trend:
        lower, upper = (labels.number(scale * float(trend[f"{name}_{end}"])) for end in ("lower", "upper"))
        words += f" ({interval_name(trend[f'{name}_lower'].attrs.get(LEVEL, 0.9))} {lower} to {upper})"
    return replace(curve, values=curve.values | {"trend": line}, trend=words)


def _curves(summary: Selection, overlay: Overlay, with_trend: bool) -> list[Curve]:
    """One for each group that has values."""
    name, step, change = summary.name, str(own_step(summary)), _to_panel(summary, overlay)
    ds = summary.ds.sortby(step)
    ds = ds.assign_coords({dim: np.arange(ds.sizes[dim]) for dim in ds[name].dims if dim not in ds.coords})
    groups = {str(dim): group_names(ds, str(dim)) for dim in ds[name].dims if dim != step}
    counts = [len(names) for names in groups.values()]
    held = ds[name].notnull().any(step).transpose(*groups).values
    if not held.any():
        raise ValueError(f"{name!r} has no values to draw. Check the selection that made it.")
    if held.sum() > _MOST_CURVES:
        raise ValueError(
            f"{held.sum()} curves are too many for one panel. Select up to {_MOST_CURVES} along "
            f"{' and '.join(map(repr, groups))}, or use hovmoller()."
        )
    trends = ds.tracer.trend(name) if with_trend else None
    per_year = f"{labels.total_units({'units': overlay.units, ELEMENT: overlay.element})} yr⁻¹".strip()
    curves = []
    for index in filter(held.__getitem__, np.ndindex(*counts)):
        place = dict(zip(groups, index, strict=True))
        group = ", ".join(groups[dim][number] for dim, number in place.items())
        part = ds.isel(place)
        curve = summary_curve(summary, part, "", group, change.scale, change.offset)
        partial = (
            {"partial": part[YEAR_IS_PARTIAL].values > 0} if step == "year" and YEAR_IS_PARTIAL in ds else {}
        )
        curve = replace(curve, at=years_of(ds, step), values=curve.values | partial)
        if trends is not None:
            curve = _with_trend(curve, trends.isel(place), name, change.scale, per_year)
        curves.append(curve)
    return curves


def series(
    several: list[Series],
    by: Any,
    every: str | None,
    total: bool,
    trend: bool,
    depth: float | None,
    title: str | None,
    ax: Panel | None,
) -> Figure:
    summaries = [replace(one, chosen=_summary(one.chosen, by, every, total, depth)) for one in several]
    first = summaries[0].chosen
    overlay = Overlay.of(ax, first.units, first.variable.attrs.get(ELEMENT))
    found = [(one, _curves(one.chosen, overlay, trend)) for one in summaries]
    entries = sum(len(curves) for _, curves in found)
    canvas = Canvas(ax, (7.4, 4.2 + entries * (0.3 if trend else 0.07)))
    overlay.draw(canvas.ax, found)
    canvas.ax.set_ylabel(textwrap.fill(overlay.value_label, _LONGEST_LABEL))
    year_ticks(canvas.ax.xaxis)
    simulated = several[0].chosen.simulated
    return overlay.finish(canvas, title, simulated, columns=1 if trend else 3)
