"""Maps of a grid: one, by month, by level, around a pole, and of changes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from xocean_ml.grid.geometry.axes import grid_axes
from xocean_ml.grid.geometry.locating import depth_cells
from xocean_ml.grid.geometry.positions import cell_positions
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import Canvas
from xocean_ml.plot.parts.colours import LAND, Colours, choose_colours
from xocean_ml.plot.parts.contours import Contoured, Contours, on_flat_map, pieces
from xocean_ml.plot.parts.mesh import Mesh, hatch_key
from xocean_ml.plot.parts.selection import Selection, dataset_argument
from xocean_ml.quantities.door.field import SOURCE, put
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.steps import month_numbers

DEPTHS = (0, 1000, 2000, 4000)
Extent = tuple[float, float, float, float]


def _stretch(extent: Extent) -> float:
    """How much longer a degree of latitude is drawn than one of longitude: true to shape in a region."""
    west, east, south, north = extent
    return 1.0 if east - west > 180 else 1 / max(math.cos(math.radians((south + north) / 2)), 0.2)


def _height(extent: Extent) -> float:
    """A map's height over its width."""
    west, east, south, north = extent
    return (north - south) * _stretch(extent) / (east - west)


def frame(ax: Panel, extent: Extent, ticks: int = 6) -> None:
    ax.set(xlim=extent[:2], ylim=extent[2:], aspect=_stretch(extent))
    labels.degree_ticks(ax.xaxis, "lon", max(2, round(ticks / max(_height(extent), 1))))
    labels.degree_ticks(ax.yaxis, "lat", max(2, round(ticks * min(3 * _height(extent), 1))))


def map_canvas(ax: Panel | None, extent: Extent) -> Canvas:
    """A canvas that fits one map, with room for the title, the colour bar and a legend."""
    tall = min(max(6.2 * _height(extent), 2.4), 5.0)
    wide = min(max(tall / _height(extent), 3.0), 6.2)
    width, height = wide + 2.2, tall + 1.45
    margins = {
        "left": 0.8 / width,
        "right": 1 - 1.4 / width,
        "bottom": 0.7 / height,
        "top": 1 - 0.75 / height,
    }
    return Canvas(ax, (width, height), margins=margins)


def add_map_bar(canvas: Canvas, colours: Colours, drawn: Any) -> None:
    """A colour bar beside a `map_canvas`."""
    if not canvas.own:
        return colours.add_bar(canvas, drawn)
    box, inch = canvas.ax.get_position(original=True), 1 / canvas.figure.get_figwidth()
    colours.add_bar(
        canvas, drawn, cax=canvas.figure.add_axes((box.x1 + inch / 8, box.y0, inch / 6, box.height))
    )


def map_legend(canvas: Canvas, chosen: Selection, hatched: bool, lines: dict[str, Any] | None = None) -> None:
    """Explain the hatching and the contours, below the map or section."""
    steps = chosen.ds.variables[chosen.clock].size if chosen.clock else 1
    when = " for some or all of the period" if steps > 1 else ""
    key = hatch_key(when) if hatched else {}
    key_below(canvas, key | (lines or {}))


def key_below(canvas: Canvas, key: dict[str, Any]) -> None:
    """A legend below a figure of our own, or in a corner of the caller's panel."""
    if canvas.own and len(canvas.panels) == 1 and canvas.figure.get_layout_engine() is None:
        canvas.legend(
            key, loc="lower center", bbox_to_anchor=(0.5, 0), bbox_transform=canvas.figure.transFigure
        )
    else:
        canvas.legend(key, below=True, loc="lower left", frameon=not canvas.own)


def single(
    chosen: Selection,
    title: str | None,
    ax: Panel | None,
    style: dict[str, Any],
    note: str = "",
    contours: Contoured = None,
) -> Figure:
    mesh = Mesh.of(chosen.ds)
    field = chosen.load(grid_axes(chosen.ds).horizontal, "applicable")
    colours = choose_colours(chosen.name, chosen.variable, field["value"], **style)
    lines = Contours.of(contours, [chosen], mesh)
    canvas = map_canvas(ax, mesh.extent)
    drawn, hatched = mesh.paint(canvas.ax, field, colours)
    frame(canvas.ax, mesh.extent)
    add_map_bar(canvas, colours, drawn)
    if lines:
        lines.draw(canvas.ax, on_flat_map(*mesh.extent[:2]))
    map_legend(canvas, chosen, hatched, lines.key if lines else None)
    return canvas.finish(title, chosen.title(note), chosen.simulated)


def _several(
    whole: Selection,
    parts: list[Selection],
    columns: int,
    title: str | None,
    style: dict[str, Any],
    contours: Contoured = None,
) -> Figure:
    """One map for each part, named by its last note, on a shared scale."""
    if len(parts) == 1:
        return single(parts[0], title, None, style, contours=contours)
    mesh = Mesh.of(whole.ds)
    fields = Selection.load_all(parts, grid_axes(whole.ds).horizontal, "applicable")
    colours = choose_colours(
        whole.name, whole.variable, np.array([f["value"] for f in fields]), len(fields), **style
    )
    lines = Contours.of(contours, parts, mesh)
    width = 11 / min(columns, len(parts))
    height = (width - 0.4) * min(max(_height(mesh.extent), 0.25), 1.0) + 0.45
    if len(parts) <= columns:  # A single row has no others to share the colour bar's room with.
        height += 0.5
    if whole.simulated:
        height += 0.15
    canvas = Canvas(None, (width, height), len(parts), columns)
    hatched = False
    for number, (panel, part, field) in enumerate(zip(canvas.panels, parts, fields, strict=True)):
        drawn, some = mesh.paint(panel, field, colours)
        hatched |= some
        frame(panel, mesh.extent, 6 if columns < 3 else 4)
        if lines:
            lines.draw(panel, on_flat_map(*mesh.extent[:2]), number)
        lowest = number + canvas.columns >= len(parts)
        panel.tick_params(labelsize=8, labelleft=number % canvas.columns == 0, labelbottom=lowest)
        panel.set_title(labels.wrapped(part.notes[-1], round(10.5 * width)), fontsize=10)
    colours.add_bar(canvas, drawn)
    map_legend(canvas, parts[0], hatched, lines.key if lines else None)
    return canvas.finish(title, whole.title(), whole.simulated)


def monthly(chosen: Selection, title: str | None, style: dict[str, Any], contours: Contoured) -> Figure:
    if chosen.clock is None:
        raise ValueError(f"{chosen.name!r} has no month or time axis. Draw it with map().")
    months = np.unique(month_numbers(chosen.ds, chosen.clock))
    parts = [chosen.in_month(int(month)) for month in months[np.isfinite(months)]]
    return _several(chosen, parts, 3, title, style, contours)


def levels(
    chosen: Selection, depths: Sequence[float], title: str | None, style: dict[str, Any], contours: Contoured
) -> Figure:
    if "sigma0" in chosen.variable.dims and depths is DEPTHS:
        surfaces = enumerate(chosen.ds.variables["sigma0"].values)
        panels = [chosen.narrowed({"sigma0": number}, labels.surface(level)) for number, level in surfaces]
        return _several(chosen, panels, 2, title, style, contours)
    if chosen.level_dim is None:
        raise ValueError(f"{chosen.name!r} has no depth levels. Draw it with map().")
    if depths is DEPTHS:
        depths = [depth for depth in depths if depth <= depth_cells(chosen.ds)[1].max()]
    parts = {part.notes: part for part in map(chosen.at_depth, np.atleast_1d(depths))}
    if not parts:
        raise ValueError("depths is empty. List the depths to draw, in m.")
    return _several(chosen, list(parts.values()), 2, title, style, contours)


def _experiment(label: str) -> str:
    """A label such as "sst +2" in words, with the unit of its step."""
    name, _, change = label.rpartition(" ")
    units = "" if change.endswith("%") else labels.typeset(describe(name).units)
    return f"{labels.heading(name)} {change} {units}".strip()


def perturbations(
    ds: xr.Dataset, month: int | None, depth: float | None, title: str | None, style: dict
) -> Figure:
    names = [str(name) for name, variable in ds.data_vars.items() if variable.attrs.get(SOURCE) == "perturb"]
    if not names or "experiment" not in ds[names[0]].dims:
        raise ValueError("perturbations() draws the result of ds.tracer.perturb(model). Call that first.")
    chosen = Selection(ds, names[0]).at_depth(depth).in_month(month)
    notes = [_experiment(str(label)) for label in ds["experiment"].values]
    if "flux_total_change" in ds and ds["flux_total_change"].dims == ("experiment",):
        units = labels.total_units(ds["flux_total_change"].attrs)
        totals = ds["flux_total_change"].values
        notes = [f"{note}\n(flux {total:+.2f} {units})" for note, total in zip(notes, totals, strict=True)]
    parts = [chosen.narrowed({"experiment": number}, note) for number, note in enumerate(notes)]
    return _several(chosen, parts, 3 if len(parts) > 4 else 2, title, style)


def difference(
    chosen: Selection, other: xr.Dataset, other_name: str | None, month: int | None, depth: float | None
) -> Selection:
    """This product less the other, with this one's applicability."""
    from xocean_ml.analysis.statistics import compare

    found = compare(chosen.ds, dataset_argument(other, "other"), chosen.name, other_name)
    change = found.variables["difference"]
    field = replace(chosen.field("applicable"), values=change, attrs=change.attrs)
    ds = put(chosen.ds, [field]).assign_attrs(found.attrs)
    return Selection(ds, chosen.name).at_depth(depth).in_month(month)


def polar(
    chosen: Selection,
    hemisphere: str,
    edge: float,
    title: str | None,
    ax: Panel | None,
    style: dict[str, Any],
    contours: Contoured,
) -> Figure:
    if hemisphere not in ("north", "south") or not abs(edge) < 90:
        raise ValueError("hemisphere must be 'north' or 'south', and edge a latitude short of the pole.")
    sign, edge = 1 if hemisphere == "north" else -1, abs(edge)

    def project(lat: Any, lon: Any) -> tuple[Any, Any]:
        """Lambert's azimuthal equal-area projection."""
        radius = 2 * np.sin(np.radians(90 - sign * lat) / 2)
        return radius * np.sin(np.radians(lon)), -sign * radius * np.cos(np.radians(lon))

    flat = Mesh.of(chosen.ds)
    lon, lat = (flat.x, flat.y) if flat.x.ndim == 2 else np.meshgrid(flat.x, flat.y)
    mesh = Mesh(*project(lat, lon), flat.order)
    field = chosen.load(grid_axes(chosen.ds).horizontal, "applicable")
    poleward = sign * cell_positions(chosen.ds)[0]
    colours = choose_colours(chosen.name, chosen.variable, field["value"][poleward >= edge], **style)
    field["value"] = np.where(poleward >= edge - 10, field["value"], np.nan)
    isolines = Contours.of(contours, [chosen], flat, poleward >= edge)
    canvas = Canvas(ax, (6.4, 5.6))
    panel, reach = canvas.ax, float(project(sign * edge, 90)[0])
    disc = panel.add_patch(Circle((0, 0), reach, facecolor=LAND, zorder=0))
    drawn, hatched = mesh.paint(panel, field, colours)
    for artist in (drawn, *panel.patches[1:]):
        artist.set_clip_path(disc)
    lines: dict[str, Any] = {"color": "#444444", "linewidth": 0.4}
    halo = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
    for parallel in sign * np.arange(80, edge, -10 if edge >= 40 else -20):
        panel.plot(*project(parallel, np.arange(361)), **lines)
        panel.text(
            *project(parallel, 45), labels.latitude(parallel), size=7, ha="center", va="center", bbox=halo
        )
    for meridian in range(0, 360, 60):
        x, y = project(sign * edge, meridian)
        panel.plot([0, x], [0, y], **lines)
        panel.text(1.11 * x, 1.06 * y, labels.longitude(meridian), size=8, ha="center", va="center")
    panel.add_patch(Circle((0, 0), reach, fill=False, linewidth=0.8, zorder=3))
    panel.set(xlim=(-1.12 * reach, 1.12 * reach), ylim=(-1.12 * reach, 1.12 * reach), aspect=1)
    panel.set_axis_off()
    colours.add_bar(canvas, drawn, ax=panel, shrink=0.8)
    if isolines and (
        traced := isolines.draw(panel, lambda lat, lon: pieces(*project(lat, lon), sign * lat >= edge))
    ):
        traced.set_clip_path(disc)
    map_legend(canvas, chosen, hatched, isolines.key if isolines else None)
    return canvas.finish(
        title, chosen.title(f"{hemisphere} of {labels.latitude(sign * edge)}"), chosen.simulated
    )
