"""Lines of constant sigma-0, on a section or behind temperature against salinity."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray as xr
from contourpy import contour_generator
from matplotlib.axes import Axes as Panel
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from xocean_ml.chemistry.density import WATER_PROPERTIES, checked_levels, water_property
from xocean_ml.grid.isopycnals.columns import SIGMA0, Columns, Table
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.contours import LINE, labelled_lines
from xocean_ml.plot.parts.selection import Arrays, Selection
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import identify, temperature_scale
from xocean_ml.quantities.table import describe

#: True for levels that suit the figure, or the levels themselves in kg m-3.
Isopycnals: TypeAlias = bool | float | Sequence[float] | None
#: The shares of a section's area that lie above its default lines. Even steps of density would crowd the top.
_SHARES_ABOVE = (0.01, 0.04, 0.09, 0.16, 0.25, 0.38, 0.55)
_FAINT: dict[str, Any] = {"color": "#777777", "linewidth": 0.6}
_TEMPERATURES, _SALINITIES = ("temperature", "sst", "potential_temperature"), ("salinity", "sss")
_STEPS = 60


def is_wanted(asked: Isopycnals) -> bool:
    return asked is not None and asked is not False


def _key(look: dict[str, Any], words: str = "Sigma-0") -> dict[str, Any]:
    return {labels.with_units(words, describe(SIGMA0).units): Line2D([], [], **look)}


def sigma0_of(chosen: Selection) -> Selection:
    """Sigma-0 in the same selection."""
    return Selection(chosen.ds.assign({"_sigma0": water_property(Inputs(chosen.ds), SIGMA0)}), "_sigma0")


def _section_levels(asked: Isopycnals, sigma0: np.ndarray, depth: np.ndarray) -> np.ndarray:
    if asked is not True:
        return checked_levels(asked, "density")
    if not (known := np.isfinite(sigma0 + depth)).any():
        raise ValueError("This section has no temperature and salinity together. Leave out density=.")
    # Levels and bottles lie further apart with depth, so that deep ones stand for more of the figure.
    weights = np.sqrt(depth[known].clip(0) + 1)
    found = np.quantile(sigma0[known], _SHARES_ABOVE, method="inverted_cdf", weights=weights)
    decimals = 1 - int(np.floor(np.log10(np.clip(np.ptp(found), 1e-3, 1))))
    return np.unique(found.round(decimals))


def _traced(x: np.ndarray, y: np.ndarray, sigma0: np.ndarray, levels: np.ndarray) -> list[list[Any]]:
    tracer = contour_generator(x, y, np.ma.masked_invalid(sigma0), line_type="Separate")
    return [list(tracer.lines(level)) for level in levels]


def on_cells(
    ax: Panel, x: np.ndarray, depth: np.ndarray, sigma0: np.ndarray, asked: Isopycnals
) -> dict[str, Any]:
    """Draw on a grid's section, whose values are (level, column). Returns the legend's entry."""
    if min(sigma0.shape) < 2:
        raise ValueError("Lines of density need two levels and two columns. Leave out density=.")
    levels = _section_levels(asked, sigma0, np.broadcast_to(depth[:, None], sigma0.shape))
    labelled_lines(ax, levels, _traced(x, depth, sigma0, levels))
    return _key(LINE)


def between_stations(ax: Panel, x: np.ndarray, samples: Arrays, asked: Isopycnals) -> dict[str, Any]:
    """Join each surface's depths, as `on_density` finds them, from one profile to the next."""
    levels = _section_levels(asked, samples[SIGMA0], samples["depth"])
    table = Table.of(np.unique(samples["profile"], return_inverse=True)[1], samples["depth"])
    columns = Columns("obs", levels, table=table)
    depth, sigma0 = (xr.Variable("obs", samples[key]) for key in ("depth", SIGMA0))
    depths = columns.laid_out(columns.surfaces(depth, sigma0), sigma0).values
    # A lone surface sample between two stations is no reason to break a line.
    order = [number for number in np.argsort(x[table.tops]) if np.isfinite(depths[:, number]).any()]
    lines = [_unbroken(np.column_stack([x[table.tops], surface])[order]) for surface in depths]
    if drawn := labelled_lines(ax, levels, lines):
        drawn.set_zorder(3.5)  # Over the dots.
    return _key(LINE)


def _unbroken(line: np.ndarray) -> list[np.ndarray]:
    if not line.size:
        return []
    parts = np.ma.clump_unmasked(np.ma.masked_invalid(line[:, 1]))
    return [line[part] for part in parts if part.stop - part.start > 1]


def are_temperature_and_salinity(x: Selection, y: Selection) -> bool:
    kinds = {identify(chosen.name, chosen.variable.attrs).name for chosen in (x, y)}
    return bool(kinds & {*_TEMPERATURES} and kinds & {*_SALINITIES})


def behind_dots(ax: Panel, x: Selection, y: Selection, asked: Isopycnals) -> dict[str, Any]:
    """Draw across a panel of temperature and salinity, on whichever scales and in whichever units they are."""
    limits = {"x": ax.get_xlim(), "y": ax.get_ylim()}
    steps = {axis: np.linspace(*ends, _STEPS) for axis, ends in limits.items()}
    water, is_in_situ = xr.Dataset(), False
    for axis, chosen in {"x": x, "y": y}.items():
        attrs = {
            key: value
            for key, value in chosen.variable.attrs.items()
            if key in ("units", "standard_name", "long_name")
        }
        kind = identify(chosen.name, chosen.variable.attrs).name
        water[chosen.name] = (axis, steps[axis], attrs)
        is_in_situ |= kind == "temperature" and not temperature_scale(chosen.name, attrs)
    # Unguarded, since the panel's margins may reach beyond any real water.
    with np.errstate(invalid="ignore"):
        sigma0 = WATER_PROPERTIES[SIGMA0](Inputs(water, guard=False)).transpose("y", "x").values
    if asked is True or asked is None:
        levels = np.asarray(
            MaxNLocator(14, steps=[1, 2, 5, 10]).tick_values(np.nanmin(sigma0), np.nanmax(sigma0))
        )
    else:
        levels = checked_levels(asked, "isopycnals")
    if drawn := labelled_lines(ax, levels, _traced(steps["x"], steps["y"], sigma0, levels), _FAINT):
        drawn.set_zorder(0.5)
    ax.set(xlim=limits["x"], ylim=limits["y"])
    return _key(_FAINT, "Sigma-t" if is_in_situ else "Sigma-0")
