"""Histograms and spreads, weighted by volume or area and by time."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.grid.geometry.basins import BASINS
from xocean_ml.grid.totals.groups import groupings
from xocean_ml.grid.totals.weighting import weigh
from xocean_ml.learn.regressors.base import check_count
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import Canvas, colour
from xocean_ml.plot.parts.colours import LAND, drawn_as
from xocean_ml.plot.parts.overlay import Curve, Overlay, Series
from xocean_ml.plot.parts.selection import Selection, dataset_argument
from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.provenance import is_simulated

#: The layers in which samples are averaged, in m.
_LAYERS = np.r_[25, 50, 100, 150, 200:1000:100, 1000:2000:250, 2000:11_000:500]


class _Weighted:
    """A variable's finite values, with the weights that `mean` gives them."""

    def __init__(self, chosen: Selection) -> None:
        ds, name = chosen.ds, chosen.name
        if is_flag(chosen.variable):
            raise ValueError(f"{name!r} is a flag, which has no distribution. Draw it with map().")
        found = weigh(ds, name, open_sea=identify(name, chosen.variable.attrs).open_sea_only)
        time, depth, plane = found.time, found.depth, found.plane
        self.of = "samples"
        if plane.sized:
            self.of = "volume" if depth.sized else "area"
        field = chosen.field("coverage")
        values = field.values.compute()
        self.sizes, self.known = dict(values.sizes), np.isfinite(values.values)
        self.values = values.values[self.known].astype(float)
        factors = [factor for factor in (field.companions.get("coverage"), found.cells) if factor is not None]
        for dims, weights in (
            (time.dims, time.weights.toarray()),
            (depth.dims, depth.weights.toarray()),
            (plane.dims, plane.area),
        ):
            factors.append(xr.Variable(dims, weights.reshape([ds.sizes[dim] for dim in dims])))
        self.weights = np.ones(self.values.size)
        for factor in factors:
            self.weights *= np.nan_to_num(self.at_values(factor))
        if not self.weights.sum() > 0:
            raise ValueError(f"{name!r} has no values to draw. Check the selection that made it.")
        self.weights *= 100 / self.weights.sum()

    def at_values(self, variable: xr.Variable) -> np.ndarray:
        return variable.set_dims(self.sizes).values[self.known]


class _Bins:
    """Equal bins on a linear or logarithmic axis. Far outliers join the end bins, and the label says so."""

    def __init__(self, chosen: Selection, groups: list[np.ndarray], count: int, log: bool | None) -> None:
        check_count("bins", count, 1000)
        positive = [values[values > 0] for values in groups]
        possible = all(values.size for values in positive)
        if log and not possible:
            raise ValueError(f"A logarithmic axis of {chosen.name!r} needs positive values. Pass log=False.")
        self.log = possible and drawn_as(chosen.name, chosen.variable.attrs).lognormal if log is None else log
        scaled = [np.log(values) for values in positive] if self.log else groups
        ends = np.array([np.quantile(values, [0, 0.001, 0.999, 1]) for values in scaled])
        _, usual_lows, usual_highs, _ = ends.T
        reach = (usual_highs.max() - usual_lows.min()) / 10
        low, high = max(ends.min(), usual_lows.min() - reach), min(ends.max(), usual_highs.max() + reach)
        edges = np.linspace(*((low, high) if low < high else (low - 0.5, high + 0.5)), count + 1)
        self.edges = np.exp(edges) if self.log else edges
        clipped = low > ends.min() or high < ends.max() or (self.log and min(map(np.min, groups)) <= 0)
        self.label = f"{chosen.label}; end bins include outliers" if clipped else chosen.label

    def sums(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(np.searchsorted(self.edges[1:-1], values, "right"), weights, self.edges.size - 1)

    def frame(self, ax: Panel, ylabel: str) -> None:
        ax.set(xscale="log" if self.log else "linear", xlabel=self.label, ylabel=ylabel)
        ax.set(xlim=self.edges[[0, -1]], ylim=(0, None))
        if self.log:
            labels.log_ticks(ax.xaxis, *self.edges[[0, -1]])


def _shares(chosen: Selection, by: str | None) -> dict[str, xr.Variable]:
    """Each cell's share in each group."""
    if by not in ("basin", "depth", None):
        raise ValueError(f"by must be 'basin', 'depth' or None, not {by!r}.")
    if by is None:
        return {"All": xr.Variable((), 1.0)}
    (grouping,) = groupings(chosen.ds, by, None)
    if not set(grouping.classes.dims) <= set(chosen.variable.dims):
        raise ValueError(f"{chosen.name!r} does not vary with {by}. Pass by=None.")
    if by == "depth":
        *spans, deepest = grouping.coords["depth_range"][1]
        names = [*(f"{span} m" for span in spans), f"Below {deepest.split()[0]} m"]
        return {name: grouping.share_in(number) for number, name in enumerate(names)}
    shares = {str(name): grouping.share_in(number) for number, name in enumerate(grouping.coords[by])}
    # In our order, so that a basin has one colour in all figures.
    return {name: shares[name] for name in BASINS if name in shares} | shares


def histogram(
    chosen: Selection, by: str | None, count: int, log: bool | None, title: str | None, ax: Panel | None
) -> Figure:
    shares, cells = _shares(chosen, by), _Weighted(chosen)
    bins = _Bins(chosen, [cells.values], count, log)
    canvas = Canvas(ax, (7, 4.8))
    base, key = np.zeros(count), {}
    for number, (label, share) in enumerate([*shares.items(), ("Other", 1 - sum(shares.values()))]):
        weights = cells.weights * cells.at_values(share)  # type: ignore[arg-type]
        if weights.sum() > 1e-6:
            top = base + bins.sums(cells.values, weights)
            shade = colour(number) if number < len(shares) else LAND
            entry = f"{label} (mean {labels.number(np.average(cells.values, weights=weights))})"
            key[entry] = canvas.ax.stairs(top, bins.edges, baseline=base, fill=True, color=shade, linewidth=0)
            base = top
    whole = np.average(cells.values, weights=cells.weights)
    line = canvas.ax.axvline(whole, color="black", linestyle="--", linewidth=1)
    canvas.legend((key if by else {}) | {f"Mean of all: {labels.number(whole)}": line}, below=True)
    bins.frame(canvas.ax, f"Share of the {cells.of} (%)")
    return canvas.finish(title, chosen.title(f"by {by}" if by else ""), chosen.simulated)


def observed_vs_modelled(
    several: list[Series],
    samples: xr.Dataset,
    count: int,
    log: bool | None,
    title: str | None,
    ax: Panel | None,
) -> Figure:
    samples = dataset_argument(samples, "samples")
    _, several = Overlay.in_one_unit(None, several)
    chosen = several[0].chosen
    observed = chosen.values_in(samples).values.ravel()
    if not (observed := observed[np.isfinite(observed)]).size:
        raise ValueError(
            f"The samples have no values of {chosen.name!r}. Check the selection that made them."
        )
    groups = {f"Observed, {observed.size:,} samples": (observed, np.full(observed.size, 100 / observed.size))}
    words = labels.headings(chosen.ds, [one.chosen.name for one in several]) if len(several) > 1 else {}
    for one in several:
        cells = _Weighted(one.chosen)
        name = one.label or words.get(one.chosen.name, "Modelled")
        groups[f"{name}, share of the {cells.of}"] = (cells.values, cells.weights)
    bins = _Bins(chosen, [values for values, _ in groups.values()], count, log)
    canvas, key = Canvas(ax, (7, 4.4)), {}
    for number, (label, (values, weights)) in enumerate(groups.items()):
        entry = f"{label} (mean {labels.number(np.average(values, weights=weights))})"
        sums = bins.sums(values, weights)
        # Three filled shapes would hide each other.
        look: dict[str, Any] = {"linewidth": 1.6} if number and several[1:] else {"fill": True, "alpha": 0.55}
        key[entry] = canvas.ax.stairs(sums, bins.edges, color=colour(number), **look)
    canvas.legend(key, below=True, ncols=2 if ax is None and len(several) == 1 else 1)
    bins.frame(canvas.ax, "Share (%)")
    return canvas.finish(
        title, chosen.title("observed and modelled"), chosen.simulated or is_simulated(samples)
    )


def mean_profile(chosen: Selection, basin: str | None) -> Curve:
    """The mean and standard deviation at each level of a grid, or in layers of samples."""
    inputs = Inputs(chosen.ds)
    if not inputs.has("depth") or not set((depth := inputs.get("depth")).dims) & set(chosen.variable.dims):
        raise ValueError(f"{chosen.name!r} does not vary with depth. Draw it with map() or zonal_mean().")
    shares = _shares(chosen, "basin" if basin else None)
    if basin and basin not in tuple(shares):
        raise ValueError(f"basin={basin!r} is not a basin. Choose from {', '.join(shares)}.")
    cells = _Weighted(chosen)
    depths, weights = cells.at_values(depth), cells.weights * cells.at_values(shares[basin or "All"])
    if not (kept := (weights > 0) & np.isfinite(depths)).any():
        raise ValueError(f"{chosen.name!r} has no values with a depth in {basin or 'any basin'}.")
    values, depths, weights = cells.values[kept], depths[kept], weights[kept]
    layer = np.searchsorted(np.unique(depth.values) if chosen.level_dim else _LAYERS, depths)
    sums = np.bincount(layer, weights)

    def averaged(column: np.ndarray) -> np.ndarray:
        return np.bincount(layer, weights * column) / np.where(sums > 0, sums, np.nan)

    mean = averaged(values)
    spread = np.sqrt(averaged((values - mean[layer]) ** 2))
    found = {"value": mean, "lower": mean - spread, "upper": mean + spread}
    found = {key: column[sums > 0] for key, column in found.items()}
    notes = (*chosen.notes, f"{basin or 'overall'} mean")
    return Curve(averaged(depths)[sums > 0], found, notes, band="One standard deviation of the values")
