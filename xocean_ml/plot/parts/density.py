"""Dots of one variable against another, coloured by how crowded they are."""

from typing import Any

import cmocean
import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from scipy.ndimage import gaussian_filter, map_coordinates

from xocean_ml.plot.parts.canvas import Canvas, colour
from xocean_ml.plot.parts.colours import LAND, Colours

_FEWEST, _MOST_DOTS = 500, 20_000
#: Cells across the panel: for the density, and for dots that hide each other.
_COARSE, _FINE = 120, 300


def _on_page(values: np.ndarray, log: bool) -> np.ndarray:
    """From 0 to 1 along the axis."""
    values = np.log(values) if log else values
    return (values - values.min()) / (np.ptp(values) or 1)


def _cells(page: np.ndarray, count: int) -> np.ndarray:
    across, up = np.minimum((page * count).astype(int), count - 1)
    return across * count + up


def _crowding(page: np.ndarray) -> np.ndarray:
    """A smoothed histogram at each point. It takes linear time, where a kernel estimate takes quadratic."""
    counts = np.bincount(_cells(page, _COARSE), minlength=_COARSE**2).reshape(_COARSE, _COARSE)
    width = max(_COARSE * page.std(axis=1).mean() * page.shape[1] ** (-1 / 6) / 2, 1)  # Half Scott's rule.
    smooth = gaussian_filter(counts.astype(float), width, mode="constant")
    found = map_coordinates(smooth, page * _COARSE - 0.5, order=1, mode="nearest")
    return found / found.max()


def _look(count: int) -> dict[str, Any]:
    return {"s": 9 if count < 5000 else 5, "linewidths": 0, "rasterized": True}


def draw_coloured_dots(
    canvas: Canvas,
    x: np.ndarray,
    y: np.ndarray,
    logs: tuple[bool, bool],
    values: np.ndarray,
    colours: Colours,
) -> None:
    """Dots coloured by a third variable, and grey without it. Of many, those that coincide show their mean."""
    look = _look(x.size)
    if x.size > _MOST_DOTS:
        cells = _cells(np.array([_on_page(x, logs[0]), _on_page(y, logs[1])]), _FINE)
        together = pd.DataFrame({"x": x, "y": y, "value": values}).groupby(cells)
        merged = together.agg({"x": "first", "y": "first", "value": "first" if colours.flags else "mean"})
        x, y, values = (merged[column].to_numpy() for column in merged)
    known = np.isfinite(values)
    if not known.all():
        canvas.ax.scatter(x[~known], y[~known], color=LAND, **look)
    colours.add_bar(canvas, canvas.ax.scatter(x[known], y[known], c=values[known], **colours.options, **look))


def draw_dots(
    canvas: Canvas, x: np.ndarray, y: np.ndarray, logs: tuple[bool, bool], density: bool | None
) -> None:
    """Finite pairs, on axes that are logarithmic where `logs` says. By default many are coloured by density."""
    look = _look(x.size)
    if not (x.size > _FEWEST if density is None else density):
        canvas.ax.scatter(x, y, color=colour(0), alpha=min(0.8, 18 / x.size**0.5), **look)
        return
    page = np.array([_on_page(x, logs[0]), _on_page(y, logs[1])])
    crowding = _crowding(page)
    # Opaque dots within half a dot of each other look like one, so only one is drawn.
    shown = np.unique(_cells(page, _FINE), return_index=True)[1] if x.size > _MOST_DOTS else np.arange(x.size)
    shown = shown[np.argsort(crowding[shown], kind="stable")]
    drawn = canvas.ax.scatter(
        x[shown], y[shown], c=crowding[shown], cmap=cmocean.cm.thermal, norm=Normalize(0, 1), **look
    )
    canvas.figure.colorbar(drawn, ax=canvas.ax, label="Relative density of points", shrink=0.7)
