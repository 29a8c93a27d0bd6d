"""Labelled contours of a second variable over a map."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes as Panel
from matplotlib.contour import ContourSet
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import map_coordinates

from xocean_ml.grid.geometry.axes import grid_axes
from xocean_ml.grid.geometry.positions import cell_positions
from xocean_ml.grid.geometry.sphere import unit_vectors
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.mesh import Mesh
from xocean_ml.plot.parts.selection import Selection

#: A variable's name, alone or with its levels: "sst", ("sst", [10, 15]) or {"sst": [10, 15]}.
Contoured = str | Sequence[Any] | Mapping[str, Any] | None
#: Takes a line's latitudes and longitudes to its pieces on the page.
Placing = Callable[[np.ndarray, np.ndarray], Iterator[np.ndarray]]
LINE: dict[str, Any] = {"color": "black", "linewidth": 0.7}


def _name_and_levels(contours: Contoured) -> tuple[str, np.ndarray | None]:
    if isinstance(contours, str):
        return contours, None
    advice = f"contours= takes a name, or a name and its levels, such as ('sst', [10, 15]), not {contours!r}."
    pairs: Any = contours.items() if isinstance(contours, Mapping) else [contours]
    try:
        ((name, given),) = pairs
        levels = np.unique(np.asarray(given, float))
    except (TypeError, ValueError):
        raise ValueError(advice) from None
    if not (isinstance(name, str) and levels.size and np.isfinite(levels).all()):
        raise ValueError(advice)
    return name, levels


def _closed(lat: np.ndarray, lon: np.ndarray) -> Any:
    """The index that repeats the first row or column of a grid that goes around the world."""
    places, index = unit_vectors(lat, lon), []
    for axis, size in enumerate(lat.shape):
        first, second, last = (places.take(at, axis) for at in (0, 1, -1))
        gap, step = (np.median(np.linalg.norm(other - first, axis=-1)) for other in (last, second))
        index.append(np.arange(size + (size > 2 and gap < 1.5 * step)) % size)
    return np.ix_(*index)


def pieces(x: np.ndarray, y: np.ndarray, inside: np.ndarray) -> Iterator[np.ndarray]:
    """The stretches of a line that are in view, each with the step that leads out of it."""
    steps = np.diff(inside[1:] | inside[:-1], prepend=False, append=False)
    for start, stop in np.flatnonzero(steps).reshape(-1, 2):
        yield np.column_stack([x, y])[start : stop + 1]


def on_flat_map(west: float, east: float) -> Placing:
    """A line that leaves the map at one side comes back at the other."""

    def place(lat: np.ndarray, lon: np.ndarray) -> Iterator[np.ndarray]:
        lon = np.unwrap(lon, period=360)
        for turn in np.arange(np.ceil((west - lon.max()) / 360), np.floor((east - lon.min()) / 360) + 1):
            x = lon + 360 * turn
            yield from pieces(x, lat, (west <= x) & (x <= east))

    return place


@dataclass(frozen=True)
class Contours:
    """One variable's values for each panel, and the levels that they share."""

    lat: np.ndarray
    lon: np.ndarray
    fields: list[np.ndarray]
    levels: np.ndarray
    label: str

    @classmethod
    def of(
        cls, contours: Contoured, parts: list[Selection], mesh: Mesh, seen: Any = ...
    ) -> "Contours | None":
        """In each part's own month and level. Default levels suit the cells that are `seen`."""
        if contours is None:
            return None
        name, levels = _name_and_levels(contours)
        chosen = [Selection.of(part.ds, name).at_depth(None) for part in parts]
        fields = [field["value"] for field in Selection.load_all(chosen, grid_axes(parts[0].ds).horizontal)]
        values = np.array([field[seen] for field in fields])
        if not (values := values[np.isfinite(values)]).size or min(fields[0].shape) < 2:
            raise ValueError(f"{name!r} has too few values here for contours. Leave out contours=.")
        if levels is None:
            low, high = np.quantile(values, (0.02, 0.98))
            levels = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high))
            levels = levels[(values.min() < levels) & (levels < values.max())]
        lat, lon = (axis[mesh.order] for axis in cell_positions(parts[0].ds))
        closed = _closed(lat, lon)
        fields = [field[mesh.order][closed] for field in fields]
        return cls(lat[closed], lon[closed], fields, levels, chosen[0].label)

    @property
    def key(self) -> dict[str, Any]:
        return {self.label: Line2D([], [], **LINE)}

    def draw(self, ax: Panel, place: Placing, number: int = 0) -> ContourSet | None:
        """Lines are traced among the cells' indices, where no grid has a seam, and then placed on the map."""
        tracer = contour_generator(z=np.ma.masked_invalid(self.fields[number]), line_type="Separate")
        east = np.exp(1j * np.radians(self.lon))
        lines: list[list[np.ndarray]] = []
        for level in self.levels:
            lines.append([])
            for line in tracer.lines(level):
                index = np.asarray(line).T[::-1]
                lat, turn = (map_coordinates(a, index, order=1, mode="nearest") for a in (self.lat, east))
                lines[-1] += place(lat, np.angle(turn, deg=True))
        return labelled_lines(ax, self.levels, lines)


def labelled_lines(
    ax: Panel, levels: np.ndarray, lines: list[list[np.ndarray]], look: Mapping[str, Any] = LINE
) -> ContourSet | None:
    """Draw each level's lines, which are (point, xy), with its number. The panel's limits stay."""
    if not any(lines):
        return None
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    drawn = ContourSet(
        ax, levels, lines, colors=look["color"], linewidths=look["linewidth"], linestyles="solid"
    )
    ax.set(**limits)
    # A light edge keeps lines and numbers readable on dark colours.
    drawn.set_path_effects([withStroke(linewidth=1.5, foreground="#ffffff90")])
    for text in drawn.clabel(fmt=lambda level: labels.number(level, 6), fontsize=7, inline_spacing=2):
        text.set(path_effects=[withStroke(linewidth=2, foreground="white")], in_layout=False, zorder=4)
    return drawn
