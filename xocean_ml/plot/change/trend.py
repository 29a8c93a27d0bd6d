"""A map of trends, with dots where they are not significant."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch

from xocean_ml.analysis.change.trend import TREND_PERIOD
from xocean_ml.grid.geometry.axes import grid_axes
from xocean_ml.plot import maps
from xocean_ml.plot.parts.colours import choose_colours
from xocean_ml.plot.parts.mesh import Mesh, hatch_key
from xocean_ml.plot.parts.overlay import interval_name
from xocean_ml.plot.parts.selection import Selection
from xocean_ml.quantities.door.uncertainty import LEVEL

_DOTS: dict[str, Any] = {"hatch": "...", "edgecolor": "#333333", "fill": False, "linewidth": 0}
_USUAL_LEVEL = 0.9


def _trends(chosen: Selection, level: float | None) -> Selection:
    """The result of `trend` as it is, or else that of a dated map."""
    if TREND_PERIOD not in chosen.variable.attrs:
        return replace(
            chosen, ds=chosen.ds.tracer.trend(chosen.name, level=_USUAL_LEVEL if level is None else level)
        )
    if level is not None:
        raise ValueError(
            f"{chosen.name!r} is a trend with its interval already. Pass level= to trend() itself."
        )
    return chosen


def trend(
    chosen: Selection,
    level: float | None,
    depth: float | None,
    title: str | None,
    ax: Panel | None,
    style: dict[str, Any],
) -> Figure:
    if chosen.axes.layout not in ("rectilinear", "curvilinear"):
        raise ValueError(f"{chosen.name!r} is not on a map. Draw its trend with series(trend=True).")
    trends, name = _trends(chosen.at_depth(depth), level), chosen.name
    field = trends.load(grid_axes(trends.ds).horizontal, "lower", "upper", "applicable")
    if not {"lower", "upper"} <= field.keys():
        raise ValueError(
            f"Significance needs '{name}_lower' and '{name}_upper' as trend() made them. Keep them when you "
            "select variables, or draw the trend alone with map()."
        )
    colours = choose_colours(name, trends.variable, field["value"], **style)
    mesh = Mesh.of(trends.ds)
    canvas = maps.map_canvas(ax, mesh.extent)
    drawn, hatched = mesh.paint(canvas.ax, field, colours)
    doubtful = np.isfinite(field["value"]) & ~((field["lower"] > 0) | (field["upper"] < 0))
    canvas.ax.add_artist(PathPatch(mesh.outline(doubtful), in_layout=False, **_DOTS))
    maps.frame(canvas.ax, mesh.extent)
    maps.add_map_bar(canvas, colours, drawn)
    stated = trends.ds.variables[trends.field("lower").names["lower"]].attrs.get(LEVEL, level or _USUAL_LEVEL)
    key = {f"Not significant: the {interval_name(stated)} includes zero": Patch(**_DOTS)}
    maps.key_below(canvas, key | (hatch_key() if hatched else {}))
    return canvas.finish(title, trends.title(str(trends.variable.attrs[TREND_PERIOD])), chosen.simulated)
