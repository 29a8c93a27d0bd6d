"""A grid's cells as shapes on the page."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection, QuadMesh
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from xocean_ml.grid.geometry.axes import axis_centres, grid_axes, unwrapped
from xocean_ml.grid.geometry.edges import cell_bounds
from xocean_ml.grid.geometry.positions import cell_corners, cell_positions
from xocean_ml.plot.parts.colours import LAND, Colours
from xocean_ml.plot.parts.selection import Arrays

#: Light lines cross dark ones, so that the hatching shows on any colour.
_HATCHES: tuple[dict[str, Any], ...] = (
    {"hatch": "\\" * 3, "edgecolor": "#ffffffb0", "fill": False},
    {"hatch": "///", "edgecolor": "#222222", "fill": False},
)


def hatch_key(when: str = "") -> dict[str, Any]:
    """The legend's entry for hatching."""
    return {f"Model not applicable{when}": (Patch(color=LAND), *(Patch(lw=0, **hatch) for hatch in _HATCHES))}


def axis_edges(ds: xr.Dataset, axis: str) -> tuple[np.ndarray, np.ndarray]:
    """The rising edges of the cells along "lat", "lon" or "depth", and the index of each cell."""
    order = np.unique(axis_centres(ds, axis).round(6), return_index=True)[1]
    bounds = cell_bounds(ds, axis)[order]
    return np.r_[bounds[:, 0], bounds[-1, 1]], order


def _quads(corners: np.ndarray) -> np.ndarray:
    return np.stack([corners[:-1, :-1], corners[:-1, 1:], corners[1:, 1:], corners[1:, :-1]], axis=-1)


@dataclass(frozen=True)
class Mesh:
    """Edges along two axes, or the 2-D corners of curvilinear cells."""

    x: np.ndarray
    y: np.ndarray
    #: The index that puts a 2-D array of values in the mesh's order.
    order: Any = ...
    #: The cells that straddle the map's left and right edge.
    torn: np.ndarray | None = None

    @classmethod
    def of(cls, ds: xr.Dataset) -> "Mesh":
        """In degrees east and north, in the grid's own range of longitudes."""
        if grid_axes(ds).layout == "rectilinear":
            (x, across), (y, up) = axis_edges(ds, "lon"), axis_edges(ds, "lat")
            return cls(x, y, np.ix_(up, across))
        lat, lon = cell_positions(ds)
        if not np.isfinite(lat + lon).all():
            raise ValueError("Some cells have no latitude or longitude. Regrid with method='nearest' first.")
        y, x = cell_corners(ds, lat, lon)
        spread = unwrapped(np.unique(lon.round(1)))
        middle = (spread.min() + spread.max()) / 2 if np.ptp(spread) < 340 else 180 * (lon.min() >= 0)
        x = (x - middle + 180) % 360 + middle - 180
        return cls(x, y, torn=np.ptp(_quads(x), axis=-1) > 180)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        return self.x.min(), self.x.max(), self.y.min(), self.y.max()

    def _shapes(self, cells: np.ndarray) -> np.ndarray:
        """(shape, corner, xy) of curvilinear cells, then of the torn ones again, a turn to the west."""
        x, y = _quads(self.x)[cells], _quads(self.y)[cells]
        torn = np.zeros(len(x), bool) if self.torn is None else self.torn[cells]
        x = x + 360 * (torn[:, None] & (x < x.max(axis=1, keepdims=True) - 180))
        return np.stack([np.r_[x, x[torn] - 360], np.r_[y, y[torn]]], axis=-1)

    def outline(self, mask: np.ndarray) -> Path:
        """One path around the chosen cells. Neighbours in a row share a rectangle, which keeps it short."""
        mask = mask[self.order]
        if self.x.ndim == 2:
            shapes = self._shapes(mask)
        else:
            row, column = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
            west, east, row = self.x[column[::2]], self.x[column[1::2]], row[::2]
            south, north = self.y[row], self.y[row + 1]
            shapes = np.array([[west, east, east, west], [south, south, north, north]]).T
        return Path.make_compound_path_from_polys(shapes)

    def paint(self, ax: Axes, field: Arrays, colours: Colours) -> tuple[QuadMesh, bool]:
        """Draw the values over land-coloured ground. Also returns whether any cell was hatched."""
        values = field["value"][self.order]
        options: dict[str, Any] = {**colours.options, "rasterized": True}
        ax.set_facecolor(LAND)
        whole = values if self.torn is None else np.where(self.torn, np.nan, values)
        drawn = ax.pcolormesh(self.x, self.y, whole, **options)
        if self.torn is not None and (cells := self.torn & np.isfinite(values)).any():
            halves = PolyCollection(list(self._shapes(cells)), antialiased=False, linewidth=0, **options)
            halves.set_array(np.tile(values[cells], 2))
            ax.add_collection(halves, autolim=False)
        outside = (field.get("applicable", 1) == 0) & np.isfinite(field["value"])
        if hatched := bool(outside.any()):
            # Unlike add_patch, add_artist does not walk the path in Python.
            outline = self.outline(outside)
            for hatch in _HATCHES:
                ax.add_artist(PathPatch(outline, linewidth=0, in_layout=False, **hatch))
        return drawn, hatched
