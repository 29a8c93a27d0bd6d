"""Means and totals against latitude or month, with their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.totals.durations import durations
from xocean_ml.grid.totals.summaries import ELEMENT, summarise
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import Canvas, colour
from xocean_ml.plot.parts.overlay import Curve, Overlay, Series, draw_curve, interval_name
from xocean_ml.plot.parts.selection import Selection
from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.uncertainty import LEVEL
from xocean_ml.quantities.provenance import is_simulated
from xocean_ml.quantities.table import Quantity
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.steps import calendar, month_numbers
from xocean_ml.quantities.units import conversion

HEMISPHERES = {"north": "Northern Hemisphere", "south": "Southern Hemisphere"}
_YEAR = np.arange(1, 13)


def require_amount(chosen: Selection) -> None:
    if is_flag(chosen.variable):
        raise ValueError(f"{chosen.name!r} is a flag, which has no mean. Draw it with map().")


def _summary(chosen: Selection, by: dict[str, Any], summing: bool = False) -> xr.Dataset:
    require_amount(chosen)
    found = summarise(chosen.ds, chosen.name, by, summing=summing, strict=summing)
    if extra := [dim for dim in found.dims if dim not in by and found.sizes[dim] > 1]:
        raise ValueError(f"{chosen.name!r} also varies along {extra[0]!r}. Select one with ds.isel first.")
    found = found.squeeze([dim for dim in found.dims if dim not in by]).compute()
    if not np.isfinite(found[chosen.name]).any():
        raise ValueError(f"{chosen.name!r} has no values to draw. Check the selection that made it.")
    return found.reindex(month=_YEAR) if "month" in by else found


def summary_curve(
    chosen: Selection, summary: xr.Dataset, note: str, group: str = "", factor: Any = 1, offset: float = 0
) -> Curve:
    name = chosen.name
    names = {"value": name, "lower": f"{name}_lower", "upper": f"{name}_upper"}
    values = {
        key: factor * summary[found].values + offset for key, found in names.items() if found in summary
    }
    if f"{name}_outside_share" in summary:
        values["applicable"] = ~(summary[f"{name}_outside_share"].values > 0.5)
    band = interval_name(summary[names["lower"]].attrs.get(LEVEL) if "lower" in values else None)
    at = summary[summary[name].dims[0]].values
    return Curve(
        at, values, tuple(filter(None, (*chosen.notes, note))), group, band, "Model mostly not applicable"
    )


def at_any_depth(chosen: Selection, depth: float | None) -> Selection:
    """One level if a depth is given, else all that there are."""
    return chosen.narrowed({}, "all depths") if depth is None and chosen.level_dim else chosen.at_depth(depth)


def band_width(ds: xr.Dataset) -> float:
    lat = np.unique(Inputs(ds).get("lat").values)
    lat = lat[np.isfinite(lat)]
    spacing = np.median(np.diff(lat)) if lat.size > 1 and Axes.of(ds).layout != "points" else 0
    least = max(np.ptp(lat) / 45 if lat.size else 0, spacing)
    return next((step for step in (0.25, 0.5, 1, 2, 5) if step >= least - 1e-6), 10)


def zonal_mean(several: list[Series], width: float | None, title: str | None, ax: Panel | None) -> Figure:
    overlay, several = Overlay.in_one_unit(ax, several)
    width, found = band_width(several[0].chosen.ds) if width is None else width, []
    for one in several:
        means = _summary(one.chosen, {"lat": width})
        held = np.flatnonzero(np.isfinite(means[one.chosen.name].values))
        means = means.isel(lat=slice(held[0], held[-1] + 1))
        found.append((one, [summary_curve(one.chosen, means, f"in {width:g}° bands of latitude")]))
    canvas = Canvas(ax)
    overlay.draw(canvas.ax, found)
    canvas.ax.set(xlabel="Latitude", ylabel=overlay.value_label)
    labels.degree_ticks(canvas.ax.xaxis, "lat", 8)
    return overlay.finish(canvas, title, several[0].chosen.simulated)


def month_ticks(ax: Panel) -> None:
    ax.set_xticks(_YEAR, [month[:3] for month in labels.MONTHS])
    ax.set_xlim(0.5, 12.5)


def _cycles(chosen: Selection, hemisphere: str | None) -> list[Curve]:
    if hemisphere == "both":
        return [summary_curve(chosen, _summary(chosen, {"month": None}), "monthly means of both hemispheres")]
    means = _summary(chosen, {"month": None, "hemisphere": None})
    halves = {side: means.sel(hemisphere=side) for side in HEMISPHERES}
    halves = {side: half for side, half in halves.items() if np.isfinite(half[chosen.name]).any()}
    if hemisphere is None:
        return [
            summary_curve(chosen, half, "monthly means", HEMISPHERES[side]) for side, half in halves.items()
        ]
    if hemisphere not in halves:
        raise ValueError(f"{chosen.name!r} has no values in the {HEMISPHERES[hemisphere]}.")
    return [summary_curve(chosen.narrowed({}, HEMISPHERES[hemisphere]), halves[hemisphere], "monthly means")]


def seasonal_cycle(
    several: list[Series], hemisphere: str | None, title: str | None, ax: Panel | None
) -> Figure:
    if hemisphere not in (None, "both", *HEMISPHERES):
        raise ValueError(f"hemisphere must be 'north', 'south' or 'both' (as one curve), not {hemisphere!r}.")
    overlay, several = Overlay.in_one_unit(ax, several)
    found = [(one, _cycles(one.chosen, hemisphere)) for one in several]
    canvas = Canvas(ax)
    overlay.draw(canvas.ax, found)
    canvas.ax.set_ylabel(overlay.value_label)
    month_ticks(canvas.ax)
    return overlay.finish(canvas, title, several[0].chosen.simulated)


def _years_summed(chosen: Selection) -> tuple[np.ndarray, str]:
    """How many years each calendar month's total adds up, and words for it."""
    ds, clock = chosen.ds, chosen.clock
    if clock is None or not is_dates(ds.variables[clock].values):
        return np.ones(12), "monthly totals"
    months, years = np.ravel(month_numbers(ds, clock)), np.ravel(calendar(ds, clock).year.values)
    days = np.ravel(durations(ds, chosen.name, clock).days)
    counts = np.array([np.unique(years[months == month]).size for month in _YEAR])
    partial = any(
        days[months == month].sum() < 27 * count for month, count in zip(_YEAR, counts, strict=True)
    )
    note = "monthly totals, mean over the years" if counts.max() > 1 else "monthly totals"
    if partial:
        note += " (some months are incomplete)"
    return np.maximum(counts, 1), note


def _total_factor(name: str, attrs: dict[Any, Any], overlay: Overlay) -> float:
    """From a total's unit to the panel's. A mass of sulfur is never one of carbon."""
    if attrs.get(ELEMENT) == overlay.element:
        try:
            return conversion(attrs["units"], overlay.units or "1", Quantity("total", "total")).scale
        except ValueError:
            pass
    own = labels.total_units(attrs)
    held = labels.total_units({"units": overlay.units, ELEMENT: overlay.element})
    raise ValueError(f"The total of {name!r} is in {own}, and this panel in {held}. Draw it in another.")


def group_names(summary: xr.Dataset, dim: str) -> list[str]:
    """Words for each group along a dimension of a mean or total."""
    values = summary[dim].values.tolist()
    if f"{dim}_range" in summary.variables:
        ranges = summary[f"{dim}_range"].values.tolist()
        if dim == "lat":
            return [" to ".join(labels.latitude(float(end)) for end in text.split(" to ")) for text in ranges]
        return [f"{text} m" if dim == "depth" else f"{dim} {text}" for text in ranges]
    if dim == "hemisphere":
        return [HEMISPHERES.get(side, str(side)) for side in values]
    if dim == "month":
        return [labels.MONTHS[int(month) - 1] for month in values]
    if dim == "sigma0":
        return [labels.surface(level) for level in values]
    return [value if isinstance(value, str) else f"{dim} {value}" for value in values]


def _parts(chosen: Selection, by: dict[str, Any]) -> dict[str, xr.Dataset]:
    """The monthly totals of each group that has any."""
    totals = _summary(chosen, {"month": None} | by, summing=True)
    ((dim, _),) = by.items()
    parts = {name: totals.isel({dim: number}) for number, name in enumerate(group_names(totals, dim))}
    return {name: part for name, part in parts.items() if np.nan_to_num(part[chosen.name].values).any()}


def monthly_totals(several: list[Series], by: Any, title: str | None, ax: Panel | None) -> Figure:
    groups = {by: None} if isinstance(by, str) else by or {}
    if not isinstance(groups, dict) or len(groups) > 1 or not set(groups) <= {"hemisphere", "lat", "basin"}:
        raise ValueError(
            f"by must be 'hemisphere', 'lat', 'basin', or one such as {{'lat': 30}}, not {by!r}."
        )
    overlay, found = None, []
    for one in several:
        chosen = one.chosen
        whole = _summary(chosen, {"month": None}, summing=True)
        if "days_covered" not in (attrs := whole[chosen.name].attrs):
            raise ValueError(f"{chosen.name!r} is not a flux. Draw it with seasonal_cycle().")
        overlay = overlay or Overlay.of(ax, attrs["units"], attrs.get(ELEMENT))
        years, note = _years_summed(chosen)
        factor = _total_factor(chosen.name, attrs, overlay) / years
        totals = {"Total": whole} | _parts(chosen, groups) if groups else {"": whole}
        found.append(
            (one, [summary_curve(chosen, part, note, group, factor) for group, part in totals.items()])
        )
    assert overlay is not None
    canvas = Canvas(ax, (6.8, 4.2 + 0.07 * sum(len(curves) for _, curves in found)))
    overlay.draw(canvas.ax, found)
    units = labels.total_units({"units": overlay.units, ELEMENT: overlay.element})
    canvas.ax.set_ylabel(f"Total flux ({units} per month)")
    month_ticks(canvas.ax)
    return overlay.finish(canvas, title, several[0].chosen.simulated)


def gyre_seasonality(ds: xr.Dataset, variables: Sequence[str], title: str | None) -> Figure:
    from xocean_ml.analysis import experiments

    # The result of the experiment is drawn as it is.
    cycles = ds if "hemisphere" in ds.dims else experiments.gyre_seasonality(ds, variables)
    cycles = cycles.compute().reindex(month=_YEAR)
    if not any(np.isfinite(cycle).any() for cycle in cycles.values()):
        raise ValueError("No gyre cell has a seasonal cycle. Pass a monthly grid that covers the subtropics.")
    canvas = Canvas(None, (5.2, 3.2), 2, 2)
    lines = {}
    for panel, (side, label) in zip(canvas.panels, HEMISPHERES.items(), strict=True):
        for number, (name, cycle) in enumerate(cycles.sel(hemisphere=side).items()):
            curve = Curve(_YEAR, {"value": cycle.values})
            lines[labels.heading(str(name))] = draw_curve(panel, curve, colour(number))
        panel.set_title(label, fontsize=10)
        panel.set(ylabel="Monthly mean, scaled from 0 to 1", ylim=(-0.05, 1.05))
        month_ticks(panel)
    canvas.legend(lines, below=True)
    return canvas.finish(title, "Seasonal cycles in the subtropical gyres", is_simulated(cycles))
