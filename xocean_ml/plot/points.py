"""Maps of samples."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from xocean_ml.grid.fields import field_names
from xocean_ml.grid.geometry.axes import Axes, grid_axes, unwrapped
from xocean_ml.plot.maps import Extent, add_map_bar, frame, map_canvas
from xocean_ml.plot.parts.canvas import Canvas
from xocean_ml.plot.parts.colours import LAND, Colours, choose_colours
from xocean_ml.plot.parts.mesh import Mesh
from xocean_ml.plot.parts.selection import Arrays, Selection, columns, dataset_argument
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.sample import sample_grid

#: A depth, or the top and bottom of a layer.
Depths = float | tuple[float, float]
_MOST_LABELS = 40
_CLOSE_DEGREES = 12


def _dry_cells(grid: xr.Dataset) -> tuple[Mesh, np.ndarray]:
    """The cells where no field has a value at the top level and the first step."""
    axes = grid_axes(grid)
    names = [name for name in field_names(grid) if set(axes.horizontal) <= set(grid.variables[name].dims)]
    if not names:
        raise ValueError("The grid has no variable to tell land from sea. Leave out grid=.")
    tops = {}
    # Predictors are cheaper to read than predictions are to make.
    for name in [name for name in names if SOURCE not in grid.variables[name].attrs] or names:
        top = Selection(grid, name).at_depth(None).variable
        tops[name] = top.isel({dim: 0 for dim in top.dims if dim not in axes.horizontal}).isnull()
    dry = xr.Dataset(tops).compute().to_dataarray("_field").all("_field")
    return Mesh.of(grid), dry.transpose(*axes.horizontal).values


@cache
def _shipped_dry_cells() -> tuple[Mesh, np.ndarray]:
    return _dry_cells(sample_grid())


def _land(grid: xr.Dataset | None, points: Arrays, extent: Extent) -> Path:
    """A cell that holds a sample is not land. In a close view, the sample grid's cells are too coarse for a coast."""
    mesh, dry = _shipped_dry_cells() if grid is None else _dry_cells(dataset_argument(grid, "grid"))
    _, _, south, north = extent
    if grid is None and north - south < _CLOSE_DEGREES:
        return mesh.outline(np.zeros_like(dry))
    if mesh.x.ndim == 1:
        lon = mesh.x[0] + (points["lon"] - mesh.x[0]) % 360
        sampled = np.zeros_like(dry)
        sampled[mesh.order] = np.histogram2d(points["lat"], lon, (mesh.y, mesh.x))[0] > 0
        dry = dry & ~sampled
    return mesh.outline(dry)


def _view(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, Extent]:
    """Longitudes without a break among them, and the region to show."""
    lon = unwrapped((lon + 180) % 360 - 180)
    if np.ptp(lon) > 200:
        return (lon + 180) % 360 - 180, (-180, 180, -90, 90)
    shrink = max(np.cos(np.radians((lat.min() + lat.max()) / 2)), 0.2)
    spans = np.ptp(lon) * shrink, np.ptp(lat)
    side = max(*spans, 5)
    across, up = (max(side / 8, (side / 1.3 - span) / 2) for span in spans)
    across = min(across / shrink, 80)
    return lon, (lon.min() - across, lon.max() + across, max(lat.min() - up, -90), min(lat.max() + up, 90))


def dots(count: int) -> dict[str, Any]:
    """Marker options that suit a number of points."""
    size = float(np.clip(900 / np.sqrt(count), 3, 30))
    return {
        "s": size,
        "edgecolors": "#333333",
        "linewidths": 0.2 if count < 1000 else 0,
        "rasterized": count > 2000,
    }


def scatter_map(points: Arrays, colours: Colours, grid: xr.Dataset | None, ax: Panel | None) -> Canvas:
    lon, extent = _view(points["lat"], points["lon"])
    land = _land(grid, points, extent)
    canvas = map_canvas(ax, extent)
    turns = [Path(land.vertices + np.array([shift, 0]), land.codes) for shift in (-720, -360, 0, 360)]
    canvas.ax.add_artist(
        PathPatch(Path.make_compound_path(*turns), facecolor=LAND, linewidth=0, in_layout=False)
    )
    drawn = canvas.ax.scatter(
        lon, points["lat"], c=points["value"], zorder=2, **dots(lon.size), **colours.options
    )
    frame(canvas.ax, extent)
    add_map_bar(canvas, colours, drawn)
    return canvas


def placed(ds: xr.Dataset, values: xr.Variable, name: str, **more: xr.Variable) -> Arrays:
    """The values that have a position, with "lat", "lon" and, where the Dataset has one, "depth"."""
    inputs = Inputs(ds)
    axes = ("lat", "lon", "depth") if inputs.has("depth") else ("lat", "lon")
    points = columns(value=values, **{axis: inputs.get(axis) for axis in axes}, **more)
    if not (kept := np.isfinite(points["value"] + points["lat"] + points["lon"])).any():
        raise ValueError(f"No sample of {name!r} has a value and a position. Check the selection.")
    return {key: column[kept] for key, column in points.items()}


def labelled(ds: xr.Dataset, name: str | None) -> Selection:
    """The variable to draw. Text, such as each sample's cruise, becomes a flag."""
    if not isinstance(name, str) or name not in ds.variables or ds.variables[name].dtype.kind not in "OUST":
        return Selection.of(ds, name)
    text = ds.variables[name]
    codes, words = pd.factorize(text.values.ravel(), sort=True)
    if not 0 < len(words) <= _MOST_LABELS:
        raise ValueError(
            f"{name!r} has {len(words)} labels, and a figure can name 1 to {_MOST_LABELS}. Select some."
        )
    meanings = " ".join("_".join(str(word).split()) or "none" for word in words)
    attrs = {"flag_values": np.arange(len(words)), "flag_meanings": meanings, "long_name": name}
    flag = xr.Variable(text.dims, np.where(codes < 0, np.nan, codes).reshape(text.shape), attrs)
    return Selection(ds.drop_vars(name).assign({name: flag}), name)


def _layer(points: Arrays, depth: Depths, name: str) -> tuple[Arrays, float, str]:
    """The samples near a depth or between two, the depth to prefer at each place, and words for the layer."""
    ends = np.ravel(depth)
    if ends.dtype.kind not in "fiu" or ends.size not in (1, 2) or not 0 <= ends[0] <= ends[-1]:
        raise ValueError(f"depth= takes a depth in m, or a top and a bottom such as (0, 50), not {depth!r}.")
    aim = float(ends[0])
    if "depth" not in points:
        if aim:
            raise ValueError(f"The samples of {name!r} have no depth or pressure. Leave out depth=.")
        return points, aim, ""
    reach = max(aim / 10, 10)
    top, bottom = ends if ends.size == 2 else (max(aim - reach, 0), aim + reach)
    if not (near := (top <= points["depth"]) & (points["depth"] <= bottom)).any():
        raise ValueError(
            f"No sample of {name!r} lies from {top:g} to {bottom:g} m. Widen it: depth=(top, bottom)."
        )
    return {key: column[near] for key, column in points.items()}, aim, f"{top:g} to {bottom:g} m"


def samples(
    chosen: Selection,
    grid: xr.Dataset | None,
    month: int | None,
    depth: Depths | None,
    title: str | None,
    ax: Panel | None,
    style: dict[str, Any],
) -> Figure:
    if Axes.of(chosen.ds).layout in ("rectilinear", "curvilinear"):
        raise ValueError("This Dataset is a grid, not samples. Draw it with map().")
    chosen = chosen if month is None else chosen.in_month(month)
    points = placed(chosen.ds, chosen.field().values, chosen.name)
    aim, layer = 0.0, ""
    if depth is not None:
        points, aim, layer = _layer(points, depth, chosen.name)
    count = points["value"].size
    note = "1 sample" if count == 1 else f"{count:,} samples"
    if "depth" in points:
        table = pd.DataFrame(points).assign(apart=np.abs(points["depth"] - aim))
        hidden = (table["apart"] > table.groupby(["lat", "lon"])["apart"].transform("min")).to_numpy()
        points = {key: column[~hidden] for key, column in points.items()}
        if hidden.any():
            note += f", nearest to {aim:g} m at each place" if aim else ", shallowest at each place"
    colours = choose_colours(chosen.name, chosen.variable, points["value"], **style)
    return scatter_map(points, colours, grid, ax).finish(title, chosen.title(layer, note), chosen.simulated)
