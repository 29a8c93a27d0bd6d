"""The frame of every figure: its panels, title, legends and the mark on simulated data."""

import math
import textwrap
import threading
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

#: Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#555555")
MOST_PANELS = 48
_WARNING_RED = "#B00020"
#: In points.
_TITLE_ABOVE_MARK = 18
_pyplot_lock = threading.Lock()


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


class ShownOnce(Figure):
    """A notebook shows a cell's result, then every open figure. This one closes when shown as a result."""

    def _repr_mimebundle_(self, **_: Any) -> None:
        if "inline" in plt.get_backend():
            plt.close(self)


def _dollar_texts(figure: Figure) -> set[Text]:
    return {text for text in figure.findobj(Text) if "$" in text.get_text()}


def _is_marked(panel: Axes) -> bool:
    return any(text.get_text() == "Simulated" for text in panel.texts)


def _mark(panel: Axes) -> None:
    """Between a panel and its title, where it covers no value and no new title removes it."""
    panel.set_title(panel.get_title(), pad=_TITLE_ABOVE_MARK, size=panel.title.get_fontsize())
    if _is_marked(panel):
        return
    box = {"facecolor": "white", "edgecolor": _WARNING_RED, "linewidth": 0.8, "pad": 1.5}
    style: dict[str, Any] = {
        "color": _WARNING_RED,
        "size": 8,
        "weight": "bold",
        "ha": "right",
        "va": "bottom",
    }
    panel.annotate(
        "Simulated", (1, 1), (-2, 3), xycoords="axes fraction", textcoords="offset points", bbox=box, **style
    )


class Canvas:
    """`count` panels of `size` inches in a new figure, or the caller's `ax`.

    `margins` fixes a lone panel's place, which saves the trial drawing that automatic layout needs.
    """

    def __init__(
        self,
        ax: Axes | None = None,
        size: tuple[float, float] = (6.4, 4.2),
        count: int = 1,
        columns: int = 1,
        margins: Mapping[str, float] | None = None,
    ) -> None:
        if count > MOST_PANELS:
            raise ValueError(f"{count} panels are too many for one figure. Select up to {MOST_PANELS}.")
        self.own = ax is None
        self.columns = min(columns, count)
        self.figure: Figure
        if ax is not None:
            self.figure, self.panels = ax.figure.figure, [ax]  # type: ignore[assignment]
        else:
            rows = math.ceil(count / self.columns)
            width, height = size
            inches = (width * self.columns, height * rows + (0.9 if count > 1 else 0))
            with _pyplot_lock:
                self.figure = plt.figure(
                    figsize=inches, layout="none" if margins else "constrained", FigureClass=ShownOnce
                )
            cells = self.figure.add_gridspec(rows, self.columns, **(margins or {}))
            self.panels = [self.figure.add_subplot(cells[number]) for number in range(count)]
        self.ax = self.panels[0]
        self._callers_texts = set() if self.own else _dollar_texts(self.figure)

    def legend(
        self, entries: Mapping[str, Any], below: bool = False, ours: bool = False, **options: Any
    ) -> Legend | None:
        """A legend in the first panel, or `below` all the panels of a figure of our own.

        `ours` says that the caller's Axes are from a figure that we made earlier.
        """
        if not entries:
            return None
        options = {"fontsize": "small", "frameon": False} | options
        owner: Any = self.ax
        if below and (self.own or ours):
            owner = self.figure
            options = {"ncols": min(len(entries), 3)} | options | {"loc": "outside lower center"}
        # Matplotlib drops labels that start with an underscore, so they are set afterwards.
        legend = owner.legend(list(entries.values()), ["-"] * len(entries), **options)
        for text, label in zip(legend.get_texts(), entries, strict=True):
            text.set_text(label)
        return legend

    def finish(self, title: str | None, default: str, simulated: bool) -> Figure:
        """Add the title and the mark, and keep every text that we added away from mathtext."""
        if title is None:
            share = 1 if self.own else self.ax.get_position().width
            title = textwrap.fill(default, max(int(self.figure.get_figwidth() * share * 10), 20))
        if len(self.panels) > 1:
            self.figure.suptitle(title)
        else:
            self.ax.set_title(title, fontsize=11, parse_math=False)
        if simulated or _is_marked(self.ax):
            for panel in self.panels:
                _mark(panel)
        for text in _dollar_texts(self.figure) - self._callers_texts:
            if not text.get_text().startswith(r"$\mathdefault"):  # Matplotlib's own tick labels.
                text.set_parse_math(False)
        return self.figure
