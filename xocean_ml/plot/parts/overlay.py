"""Several curves in one panel, from one call or many: their units, colours and legend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.colors import is_color_like, to_hex
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xocean_ml.grid.totals.summaries import ELEMENT
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import PALETTE, Canvas, colour
from xocean_ml.plot.parts.selection import Arrays, Selection

#: One variable, several, or several under the labels that they are to have.
Names = str | Sequence[str] | Mapping[str, str] | None
_DASHES, _MARKERS = ("-", "--", ":", "-."), "osD^v"
#: More dots than this would hide a curve.
_MOST_MARKED = 120
_LONGEST_LABEL = 56
_KEPT_AS = "_xocean_ml_overlay"


@dataclass(frozen=True)
class Series:
    """A variable to draw, with the label and colour that the caller gave it."""

    chosen: Selection
    label: str | None = None
    color: Any = None


def series_of(ds: xr.Dataset, names: Names, label: str | None = None, color: Any = None) -> list[Series]:
    named: list[tuple[str | None, Any]] = [(label, names)]
    if isinstance(names, Mapping):
        named = [(str(key), name) for key, name in names.items()]
    elif isinstance(names, list | tuple):
        named = [(label, name) for name in names]
    if not named:
        raise ValueError("The list of names is empty. Name the variables to draw.")
    if label is not None and (len(named) > 1 or isinstance(names, Mapping)):
        raise ValueError("label= names one variable. For several, pass a mapping: {'label': 'name', ...}.")
    shades = [color] if is_color_like(color) else color
    if color is None:
        shades = [None] * len(named)
    elif (
        not isinstance(shades, list | tuple)
        or len(shades) != len(named)
        or not all(map(is_color_like, shades))
    ):
        raise ValueError(f"color= takes one Matplotlib colour for each name ({len(named)}), not {color!r}.")
    return [
        Series(Selection.of(ds, name), text, shade) for (text, name), shade in zip(named, shades, strict=True)
    ]


@dataclass(frozen=True)
class Curve:
    """Values along an axis, for one variable or one `group` of its cells."""

    at: np.ndarray
    values: Arrays
    #: What the curve is of, such as its period and its place.
    notes: tuple[str, ...] = ()
    group: str = ""
    #: The legend's words for the band, and for hollow dots.
    band: str = "Model's interval"
    hollow: str = "Model not applicable"
    #: The legend's words for the straight line in `values["trend"]`.
    trend: str = ""


def interval_name(level: float | None) -> str:
    return f"{100 * level:g} % interval" if level else Curve.band


def draw_curve(ax: Panel, curve: Curve, shade: Any, upright: bool = False, **look: Any) -> Line2D:
    """A line in its band, with hollow dots where the model is not applicable and diamonds for partial years."""
    at, values = curve.at, curve.values

    def placed(along: np.ndarray, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (value, along) if upright else (along, value)

    look.setdefault("marker", "o")
    if at.size > _MOST_MARKED and not upright:
        known = np.pad(np.isfinite(values["value"]), 1)
        look |= {
            "markevery": known[1:-1] & ~known[:-2] & ~known[2:],
            "linewidth": 1,
        }  # Lone values have no line.
    (line,) = ax.plot(*placed(at, values["value"]), color=shade, markersize=3.5, **look)
    if _has_band(curve):
        fill = ax.fill_betweenx if upright else ax.fill_between
        fill(at, values["lower"], values["upper"], color=shade, alpha=0.2, linewidth=0)
    if (outside := _outside(curve)).any():
        ax.plot(*placed(at[outside], values["value"][outside]), **_hollow(shade))
    if (partial := _partial(curve)).any():
        ax.plot(at[partial], values["value"][partial], **_hollow(shade, "D"))
    if curve.trend:
        ax.plot(at, values["trend"], **_trend_look(shade))
    ax.grid(alpha=0.25)
    return line


def _has_band(curve: Curve) -> bool:
    return "lower" in curve.values and "upper" in curve.values


def _outside(curve: Curve) -> np.ndarray:
    return (curve.values.get("applicable", 1) == 0) & np.isfinite(curve.values["value"])


def _partial(curve: Curve) -> np.ndarray:
    return curve.values.get("partial", False) & np.isfinite(curve.values["value"])


def _hollow(shade: Any, marker: str = "o") -> dict[str, Any]:
    return {"color": shade, "marker": marker, "mfc": "white", "ms": 6, "linestyle": ""}


def _trend_look(shade: Any) -> dict[str, Any]:
    return {"color": shade, "linewidth": 3, "alpha": 0.45, "zorder": 1.5}


@dataclass(frozen=True)
class _Drawn:
    """All that a later call needs of a curve. It holds no Dataset, which a figure would keep in memory."""

    line: Line2D
    curve: Curve
    name: str
    label: str | None
    #: The variable in words, and the quantity that it holds.
    heading: str
    quantity_heading: str


@dataclass
class Overlay:
    """What a panel holds so far. It is kept on the Axes, so that the next call with that `ax` adds to it."""

    drawn: list[_Drawn] = field(default_factory=list)
    #: The units of the value axis, and for a total the element whose mass it is.
    units: str | None = None
    element: str | None = None
    title: str | None = None
    legend: Legend | None = None
    below: bool = False

    @classmethod
    def of(cls, ax: Panel | None, units: str | None, element: str | None = None) -> "Overlay":
        """The panel's overlay, or a new one in these units."""
        kept = getattr(ax, _KEPT_AS, None)
        if kept is not None and ax is not None:
            kept.drawn = [
                drawn for drawn in kept.drawn if drawn.line in ax.lines
            ]  # It may have been cleared.
        return kept if kept is not None and kept.drawn else cls(units=units, element=element)

    @classmethod
    def in_one_unit(cls, ax: Panel | None, several: list[Series]) -> tuple["Overlay", list[Series]]:
        """The panel's overlay, and the series in its units."""
        overlay = cls.of(ax, several[0].chosen.units)
        return overlay, [replace(one, chosen=one.chosen.in_units(overlay.units)) for one in several]

    def draw(self, ax: Panel, found: list[tuple[Series, list[Curve]]], upright: bool = False) -> None:
        """Each variable gets a colour and each group a dash. A lone variable's groups get colours too."""
        alone = len(found) == 1 and not self.drawn and found[0][0].label is None
        for one, curves in found:
            shade, chosen = one.color, one.chosen
            for number, curve in enumerate(curves):
                if one.color is None and (alone or not number):
                    shade = _free_colour(ax)
                look = {"linestyle": _DASHES[number % 4], "marker": _MARKERS[number // 4 % len(_MARKERS)]}
                line = draw_curve(ax, curve, shade, upright, **look)
                heading = labels.heading(chosen.name, chosen.variable.attrs)
                self.drawn.append(
                    _Drawn(line, curve, chosen.name, one.label, heading, chosen.quantity_heading)
                )
        setattr(ax, _KEPT_AS, self)

    @property
    def subject(self) -> str:
        """What all the curves show: one long name, else one quantity, else each of them."""
        own = dict.fromkeys(drawn.heading for drawn in self.drawn)
        quantities = dict.fromkeys(drawn.quantity_heading for drawn in self.drawn)
        return ", ".join(quantities if len(own) > 1 and len(quantities) == 1 else own)

    @property
    def value_label(self) -> str:
        if self.element:
            return f"{self.subject} ({labels.total_units({'units': self.units, ELEMENT: self.element})})"
        return labels.wrapped(labels.with_units(self.subject, self.units), _LONGEST_LABEL)

    def _shared_notes(self) -> list[str]:
        first, *others = (drawn.curve.notes for drawn in self.drawn)
        return [note for note in first if all(note in notes for notes in others)]

    def _named_lines(self) -> dict[str, Line2D]:
        """A curve without a label is named by what tells it from the others."""
        shared = self._shared_notes()
        entries: dict[str, Line2D] = {}
        several = len({(drawn.name, drawn.label, drawn.curve.notes) for drawn in self.drawn}) > 1
        several |= len({drawn.curve.group for drawn in self.drawn}) < len(self.drawn)
        names = labels.told_apart({drawn.name: drawn.heading for drawn in self.drawn}) if several else {}
        for drawn in self.drawn:
            own = [names.get(drawn.name, ""), *(note for note in drawn.curve.notes if note not in shared)]
            words = own if drawn.label is None else [drawn.label]
            if label := ", ".join(filter(None, [*words, drawn.curve.group])):
                numbered = (label, *(f"{label} ({n})" for n in range(2, len(entries) + 2)))
                label = next(text for text in numbered if text not in entries)
                entries[label] = drawn.line
                drawn.line.set_label(label)  # For the caller's own `ax.legend()`.
        return entries

    def _key(self) -> dict[str, Any]:
        shade = self.drawn[0].line.get_color() if len(self.drawn) == 1 else "#555555"
        curves = [drawn.curve for drawn in self.drawn]
        bands = {curve.band: Patch(color=shade, alpha=0.2, lw=0) for curve in curves if _has_band(curve)}
        marks = {c.hollow: Line2D([], [], **_hollow(shade)) for c in curves if _outside(c).any()}
        if any(_partial(curve).any() for curve in curves):
            marks["Partial year"] = Line2D([], [], **_hollow(shade, "D"))
        trends = {}
        for drawn in (drawn for drawn in self.drawn if drawn.curve.trend):
            whose = f", {drawn.line.get_label()}" if len(self.drawn) > 1 else ""
            trends[f"Trend{whose}: {drawn.curve.trend}"] = Line2D(
                [], [], **_trend_look(drawn.line.get_color())
            )
        return trends | bands | marks

    def finish(self, canvas: Canvas, title: str | None, simulated: bool, columns: int = 3) -> Figure:
        """Replace the legend and the title with ones that cover every curve."""
        ours = self._named_lines()
        handles, texts = canvas.ax.get_legend_handles_labels()
        callers = {text: handle for text, handle in zip(texts, handles, strict=True) if text not in ours}
        if self.legend in canvas.figure.legends:
            self.legend.remove()
        self.below |= canvas.own
        entries = callers | ours | self._key()
        longest = max(map(len, entries), default=0)
        if not self.below or longest > 48:
            columns = 1
        elif longest > 28 or (longest > 20 and len(entries) > 3):
            columns = min(columns, 2)
        self.legend = canvas.legend(entries, below=self.below, ours=self.below, ncols=columns)
        self.title = self.title if title is None else title
        return canvas.finish(self.title, ", ".join([self.subject, *self._shared_notes()]), simulated)


def _free_colour(ax: Panel) -> str:
    taken = [to_hex(line.get_color()) for line in ax.lines if line.get_linestyle() != "None"]
    return next((shade for shade in PALETTE if to_hex(shade) not in taken), colour(len(taken)))
