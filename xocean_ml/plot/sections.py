"""Sections and profiles, of a grid or of samples."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from xocean_ml.grid.geometry.axes import Axes, axis_centres, unwrapped
from xocean_ml.grid.geometry.positions import cell_positions
from xocean_ml.grid.geometry.sphere import chord_to_km, unit_vectors
from xocean_ml.grid.isopycnals.profiles import profile_numbers
from xocean_ml.plot.maps import map_legend
from xocean_ml.plot.parts import isopycnals, labels
from xocean_ml.plot.parts.canvas import Canvas
from xocean_ml.plot.parts.colours import choose_colours
from xocean_ml.plot.parts.mesh import Mesh, axis_edges
from xocean_ml.plot.parts.overlay import Curve, Overlay, Series, interval_name
from xocean_ml.plot.parts.selection import Arrays, Selection, dataset_argument
from xocean_ml.plot.points import dots, placed
from xocean_ml.quantities.door.uncertainty import LEVEL
from xocean_ml.quantities.provenance import is_simulated

_ALONG = "_along"
_STATION_KM = 250
_BAND_DEGREES = 2.0


def _is_grid(ds: xr.Dataset) -> bool:
    return Axes.of(ds).layout in ("rectilinear", "curvilinear")


def _level_dim(chosen: Selection) -> str:
    if chosen.level_dim is None:
        raise ValueError(f"{chosen.name!r} has no depth levels. Draw it with map() or zonal_mean().")
    return chosen.level_dim


def _nearest_cells(ds: xr.Dataset, lat: Any, lon: Any) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The index of the cell nearest to each position, and whether the position lies within the grid."""
    if not (np.all(np.abs(lat) <= 90) and np.isfinite(lon).all()):
        raise ValueError("lat must lie between -90 and 90, and lon must be a number.")
    centres = unit_vectors(*cell_positions(ds))
    distance, flat = KDTree(centres.reshape(-1, 3), balanced_tree=False).query(unit_vectors(lat, lon))
    index = np.unravel_index(flat, centres.shape[:2])
    steps = [np.gradient(centres, axis=axis)[index] for axis in (0, 1) if centres.shape[axis] > 1]
    inside = distance <= 0.6 * np.sqrt(sum((step**2).sum(axis=-1) for step in steps)) + 1e-6
    if not inside.any():
        raise ValueError("That position lies outside the grid. Choose one within it.")
    return dict(zip(Axes.of(ds).horizontal, index, strict=True)), inside


def _track(points: Arrays, x: str | None) -> tuple[str, np.ndarray]:
    """What to draw samples against, and each one's value of it. Distance follows the samples' order."""
    if x not in (None, "lat", "lon", "distance"):
        raise ValueError(f"x must be 'lat', 'lon' or 'distance', not {x!r}.")
    lat, lon = points["lat"], unwrapped(points["lon"] % 360)
    x = x or ("lat" if np.ptp(lat) > np.ptp(lon) * np.cos(np.radians(lat.mean())) else "lon")
    if x != "distance":
        return x, lat if x == "lat" else lon
    station, places = pd.factorize(lat + 1j * lon)
    legs = np.linalg.norm(np.diff(unit_vectors(places.real, places.imag), axis=0), axis=-1)
    return x, np.r_[0, chord_to_km(legs).cumsum()][station]


def _depth_points(ds: xr.Dataset, values: xr.Variable, name: str, **more: xr.Variable) -> Arrays:
    points = placed(ds, values, name, **more)
    if "depth" not in points:
        raise ValueError(f"The samples of {name!r} have no depth or pressure. Draw them with samples().")
    return points


def _loaded(line: Selection, dims: tuple[str, str], x: np.ndarray, with_sigma0: bool) -> Arrays:
    """A section's values, and "x", the place of each column. Sigma-0 is computed for these cells alone."""
    field = line.load(dims, "applicable") | {"x": x}
    return field | {"sigma0": isopycnals.sigma0_of(line).load(dims)["value"]} if with_sigma0 else field


def _columns_at(
    chosen: Selection, lat: Any, lon: Any, position: np.ndarray, with_sigma0: bool
) -> tuple[Mesh, Arrays]:
    """The grid's columns nearest to places that lie at `position` along a section."""
    position, first = np.unique(position, return_index=True)
    if position.size < 2:
        raise ValueError("A section needs two places or more. Draw one with profile().")
    lat, lon = (values[first] for values in np.broadcast_arrays(lat, lon))
    cells, inside = _nearest_cells(chosen.ds, lat, lon)
    level = _level_dim(chosen)
    depths, order = axis_edges(chosen.ds, "depth")
    line = chosen.narrowed({dim: xr.Variable(_ALONG, index) for dim, index in cells.items()})
    field = _loaded(line, (level, _ALONG), position, with_sigma0)
    for key in field.keys() & {"value", "sigma0"}:
        field[key][:, ~inside] = np.nan
    middles = (position[1:] + position[:-1]) / 2
    return Mesh(np.r_[position[0], middles, position[-1]], depths, order), field


def _straight(chosen: Selection, fixed: str, at: float, with_sigma0: bool) -> tuple[Mesh, Arrays, float]:
    """The section at one latitude or longitude, and the one that was really taken."""
    ds, free = chosen.ds, "lon" if fixed == "lat" else "lat"
    if Axes.of(ds).layout == "curvilinear":
        outline = Mesh.of(ds)
        span = outline.x if free == "lon" else outline.y
        steps = np.linspace(span.min(), span.max(), 2 * max(span.shape))
        place = {fixed: at, free: steps}
        return *_columns_at(chosen, place["lat"], place["lon"], steps, with_sigma0), at
    dims = dict(zip(("lat", "lon"), Axes.of(ds).horizontal, strict=True))
    edges, order = axis_edges(ds, fixed)
    turned = edges[0] + (at - edges[0]) % 360 if fixed == "lon" else at
    if not edges[0] <= turned <= edges[-1]:
        raise ValueError(f"{fixed}={at} lies outside the grid. Pass {edges[0]:g} to {edges[-1]:g}.")
    index = order[np.searchsorted(edges[1:-1], turned, side="right")]
    level = _level_dim(chosen)
    x, across = axis_edges(ds, free)
    y, down = axis_edges(ds, "depth")
    field = _loaded(
        chosen.narrowed({dims[fixed]: index}),
        (level, dims[free]),
        axis_centres(ds, free)[across],
        with_sigma0,
    )
    return Mesh(x, y, np.ix_(down, across)), field, axis_centres(ds, fixed)[index]


def _samples(chosen: Selection, with_sigma0: bool) -> Arrays:
    """With sigma-0 come the samples that have only that, and each one's profile."""
    values = chosen.field().values
    if not with_sigma0:
        return _depth_points(chosen.ds, values, chosen.name)
    sigma0 = isopycnals.sigma0_of(chosen).variable
    if sigma0.ndim != 1:
        raise ValueError("Lines of density need a grid or a table of samples. Leave out density=.")
    profile = xr.Variable(sigma0.dims, profile_numbers(chosen.ds, str(sigma0.dims[0]), None))
    points = _depth_points(
        chosen.ds, values.fillna(sigma0), chosen.name, own=values, sigma0=sigma0, profile=profile
    )
    return points | {"value": points["own"]}


def section(
    chosen: Selection,
    line: dict[str, float],
    along: xr.Dataset | None,
    x: str | None,
    density: isopycnals.Isopycnals,
    title: str | None,
    ax: Panel | None,
    style: dict[str, Any],
) -> Figure:
    gridded, simulated, note = _is_grid(chosen.ds), chosen.simulated, ""
    choices = len(line) + (along is not None)
    is_clear = choices == 1 if gridded else choices <= 1 and along is None
    if not is_clear:
        raise ValueError(
            "A section of a grid takes one of lat=, lon= and along=; of samples, lat=, lon= or none."
        )
    fixed, at = next(iter(line.items()), ("", 0.0))
    free, degrees = ("lon", labels.latitude) if fixed == "lat" else ("lat", labels.longitude)
    with_sigma0 = isopycnals.is_wanted(density)
    mesh, field, points = None, Arrays(), None
    if along is not None:
        along = dataset_argument(along, "along")
        measured = {"measured": chosen.values_in(along)} if chosen.is_in(along) else {}
        stations = placed(along, xr.Variable((), 0.0), chosen.name, **measured)
        x, position = _track(stations, x)
        mesh, field = _columns_at(chosen, stations["lat"], stations["lon"], position, with_sigma0)
        simulated, note = simulated or is_simulated(along), "along the cruise"
        if measured and "depth" in stations:
            known = np.isfinite(stations["measured"])
            points = {"value": stations["measured"][known], "depth": stations["depth"][known]}
            position, note = position[known], f"{note} (dots: samples)"
    elif gridded:
        mesh, field, taken = _straight(chosen, fixed, at, with_sigma0)
        x, note = free, f"along {degrees(taken)}"
    else:
        points = _samples(chosen, with_sigma0)
        if fixed:
            if not (near := np.abs((points[fixed] - at + 180) % 360 - 180) <= _BAND_DEGREES).any():
                raise ValueError(
                    f"No sample lies within {_BAND_DEGREES:g} degrees of {fixed}={at}. Choose another."
                )
            points = {key: column[near] for key, column in points.items()}
            x, note = x or free, f"within {_BAND_DEGREES:g}° of {degrees(at)}"
        x, position = _track(points, x)
    values = np.concatenate([part["value"].ravel() for part in (field, points) if part])
    colours = choose_colours(chosen.name, chosen.variable, values, **style)
    canvas = Canvas(ax, (8.4, 4.2))
    panel, hatched, lines = canvas.ax, False, {}
    if mesh is not None:
        drawn, hatched = mesh.paint(panel, field, colours)
    if points and (shown := np.isfinite(points["value"])).any():
        options: dict[str, Any] = (
            dots(int(shown.sum())) | colours.options | {"c": points["value"][shown], "zorder": 3}
        )
        drawn = panel.scatter(position[shown], points["depth"][shown], **options)  # type: ignore[assignment]
    if x == "distance":
        panel.set_xlabel("Distance along the cruise (km)")
    else:
        labels.degree_ticks(panel.xaxis, x, 8)
    panel.set(ylabel="Depth (m)", ylim=(max(panel.get_ylim()), 0))
    colours.add_bar(canvas, drawn, ax=panel, pad=0.02)
    if with_sigma0 and mesh is not None:
        depths = axis_centres(chosen.ds, "depth")[axis_edges(chosen.ds, "depth")[1]]
        lines = isopycnals.on_cells(panel, field["x"], depths, field["sigma0"][mesh.order], density)
    elif with_sigma0 and points:
        lines = isopycnals.between_stations(panel, position, points, density)
    map_legend(canvas, chosen, hatched, lines)
    return canvas.finish(title, chosen.title(note), simulated)


def _profile_at(chosen: Selection, lat: float, lon: float) -> Curve:
    ds, suffixes = chosen.ds, ("lower", "upper", "applicable")
    if _is_grid(ds):
        level, cell = _level_dim(chosen), _nearest_cells(ds, lat, lon)[0]
        field = chosen.narrowed(cell).load((level,), *suffixes) | {"depth": axis_centres(ds, "depth")}
        lat, lon = (float(values[tuple(cell.values())]) for values in cell_positions(ds))
    else:
        whole = chosen.field(*suffixes)
        points = _depth_points(ds, whole.values, chosen.name, **whole.companions)
        apart = np.linalg.norm(unit_vectors(points["lat"], points["lon"]) - unit_vectors(lat, lon), axis=-1)  # type: ignore[arg-type]
        if not chord_to_km(apart.min()) <= _STATION_KM:
            raise ValueError(
                f"No station lies within {_STATION_KM} km of that position. See samples() for a map."
            )
        field = {key: column[apart == apart.min()] for key, column in points.items()}
        lat, lon = field["lat"][0], field["lon"][0]
    place = f"{labels.latitude(lat)} {labels.longitude(lon)}"
    if not np.isfinite(field["value"]).any():
        raise ValueError(
            f"{chosen.name!r} has no values at {place}, which may be land. Choose a place at sea."
        )
    field = {key: column[np.argsort(field["depth"])] for key, column in field.items()}
    level_of = chosen.field("lower").companions["lower"].attrs.get(LEVEL) if "lower" in field else None
    averaged = chosen.clock is not None and ds.variables[chosen.clock].size > 1
    band = f"{interval_name(level_of)}, mean over time" if averaged else interval_name(level_of)
    return Curve(field["depth"], field, (*chosen.notes, place), band=band)


def profiles(
    several: list[Series], curve_of: Callable[[Selection], Curve], title: str | None, ax: Panel | None
) -> Figure:
    overlay, several = Overlay.in_one_unit(ax, several)
    found = [(one, [curve_of(one.chosen)]) for one in several]
    canvas = Canvas(ax, (4.6, 5.6))
    overlay.draw(canvas.ax, found, upright=True)
    canvas.ax.autoscale(axis="y")  # An earlier profile may have been shallower.
    canvas.ax.set(xlabel=overlay.value_label, ylabel="Depth (m)", ylim=(max(canvas.ax.get_ylim()), 0))
    return overlay.finish(canvas, title, several[0].chosen.simulated, columns=1)


def profile(several: list[Series], lat: float, lon: float, title: str | None, ax: Panel | None) -> Figure:
    return profiles(several, lambda chosen: _profile_at(chosen, lat, lon), title, ax)
