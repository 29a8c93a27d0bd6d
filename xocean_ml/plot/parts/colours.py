"""Colour scales, chosen from the table of quantities."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cmocean
import matplotlib
import numpy as np
import xarray as xr
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, LogNorm, Normalize

from xocean_ml.analysis.change.trend import TREND_PERIOD
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import PALETTE, Canvas
from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.choices import suggestion
from xocean_ml.quantities.door.companions import VALUE_COMPANIONS
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.table import Quantity

LAND = "#c8c8c8"
STYLE = ("cmap", "vmin", "vmax", "log")
DIFFERENCE = Quantity("difference", "difference", colormap="balance")
_CENTRES = {"balance": 0.0, "topo": 0.0, "curl": 1.0}
_LONGEST_LABEL = 45
#: The share of one panel's values that may lie beyond each end of the scale.
_BEYOND = 0.02
_MOST_FOR_LIMITS = 200_000
#: By whether values lie (below, above) the scale.
_EXTEND = {(False, False): "neither", (True, False): "min", (False, True): "max", (True, True): "both"}


def drawn_as(name: str, attrs: Mapping[Any, Any]) -> Quantity:
    """The row of the table whose colours and scale suit a variable."""
    if attrs.get(SOURCE) in ("compare", "perturb"):
        return DIFFERENCE
    parent, _, suffix = name.rpartition("_")
    if suffix in ("std", "spread"):
        return Quantity(name, name, colormap="tempo")
    if TREND_PERIOD in attrs or str(attrs.get(SOURCE)).startswith("anomalies"):
        return DIFFERENCE
    return identify(parent if parent and suffix in VALUE_COMPANIONS else name, dict(attrs))


def flag_labels(variable: xr.Variable) -> dict[float, str]:
    """The meaning of each value of a flag, in rising order."""
    if variable.dtype.kind == "b":
        return {0.0: "false", 1.0: "true"}
    codes = np.atleast_1d(variable.attrs.get("flag_values", [])).astype(float).tolist()
    meanings = str(variable.attrs.get("flag_meanings", "")).split()
    meanings = meanings if len(meanings) == len(codes) else [f"{code:g}" for code in codes]
    return dict(sorted(zip(codes, (text.replace("_", " ") for text in meanings), strict=True)))


@dataclass(frozen=True)
class Colours:
    cmap: Colormap
    norm: Normalize
    label: str
    #: The ends of the bar beyond which values lie.
    extend: str = "neither"
    flags: dict[float, str] | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {"cmap": self.cmap, "norm": self.norm}

    def add_bar(self, canvas: Canvas, drawn: ScalarMappable, **place: Any) -> None:
        """A colour bar beside the panel, or below several."""
        if len(canvas.panels) > 1:
            place = {"ax": canvas.panels, "location": "bottom", "shrink": 0.6, "aspect": 35, "pad": 0.03}
        bar = canvas.figure.colorbar(
            drawn, label=self.label, extend=self.extend, **(place or {"ax": canvas.ax})
        )
        if bar.orientation == "vertical" and len(self.label) > _LONGEST_LABEL:
            bar.set_label(textwrap.fill(self.label, _LONGEST_LABEL - 8, break_long_words=False))
        if self.flags:
            edges = self.norm.boundaries  # type: ignore[attr-defined]
            bar.set_ticks((edges[1:] + edges[:-1]) / 2, labels=list(self.flags.values()), size="small")
            bar.minorticks_off()
            if bar.orientation == "vertical" and len(self.flags) <= 3:
                for text in bar.ax.get_yticklabels():
                    text.set(rotation=90, va="center", size=8)
        elif isinstance(self.norm, LogNorm):
            axis = bar.ax.yaxis if bar.orientation == "vertical" else bar.ax.xaxis
            labels.log_ticks(axis, *drawn.get_clim())


def _discrete(flags: dict[float, str], cmap: Any) -> Colours:
    codes = np.array(list(flags))
    edges = np.r_[codes[0] - 0.5, (codes[1:] + codes[:-1]) / 2, codes[-1] + 0.5]
    if cmap is None and codes.size <= len(PALETTE):
        # Three classes are usually ordered: below, at and above.
        shades: Any = [PALETTE[0], PALETTE[6], PALETTE[1]] if codes.size == 3 else PALETTE[: codes.size]
    else:
        shades = matplotlib.colormaps.get_cmap(cmap or "turbo")(np.linspace(0, 1, codes.size))
    return Colours(ListedColormap(shades), BoundaryNorm(edges, codes.size), "", flags=flags)


def choose_colours(
    name: str,
    like: xr.Variable,
    values: np.ndarray,
    panels: int = 1,
    /,
    *,
    cmap: Any = None,
    vmin: float | None = None,
    vmax: float | None = None,
    log: bool | None = None,
    **unknown: Any,
) -> Colours:
    """The scale for `values` of the variable `like`.

    Limits leave out 2 % of the values at each end. Of several `panels` they leave out 2 % of one panel's, or
    the one month of a bloom would lie beyond the scale.
    """
    for keyword in unknown:
        advice = suggestion(keyword, STYLE, "Its colours take")
        raise TypeError(f"{keyword}= is not an option of this plot. {advice}")
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise ValueError(f"{name!r} has no values to draw here. Choose another variable, level or month.")
    if is_flag(like) and (flags := flag_labels(like)):
        return _discrete(flags, cmap)
    quantity = drawn_as(name, like.attrs)
    if log is None:
        log = quantity.lognormal and bool((finite > 0).any()) and (vmin is None or vmin > 0)
    usable = finite[finite > 0] if log else finite
    if log and (not usable.size or any(limit is not None and limit <= 0 for limit in (vmin, vmax))):
        raise ValueError(f"A logarithmic scale of {name!r} needs positive values and limits. Pass log=False.")
    ends = (_BEYOND / panels, 1 - _BEYOND / panels)
    low, high = map(float, np.quantile(usable[:: 1 + usable.size // _MOST_FOR_LIMITS], ends))
    if low == high:
        low, high = float(usable.min()), float(usable.max())
    if not log and (centre := _CENTRES.get(quantity.colormap)) is not None:
        given = [abs(limit - centre) for limit in (vmin, vmax) if limit is not None]
        reach = max(given or [abs(low - centre), abs(high - centre)]) or 1.0
        low, high = centre - reach, centre + reach
    elif low == high:
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    low = low if vmin is None else vmin
    high = high if vmax is None else vmax
    if not low < high:
        raise ValueError(f"The colours of {name!r} would run from {low:g} to {high:g}. Pass vmin below vmax.")
    extend = _EXTEND[bool(finite.min() < low), bool(finite.max() > high)]
    # Clipped, or a zero would have no logarithm and look like land.
    norm = LogNorm(low, high, clip=True) if log else Normalize(low, high)
    shades = matplotlib.colormaps.get_cmap(cmap or cmocean.cm.cmap_d[quantity.colormap])
    return Colours(shades, norm, labels.axis_label(name, like.attrs), extend)
