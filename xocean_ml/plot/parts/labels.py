"""Names, units and positions as readers expect them. All of it is Unicode, so none needs mathtext."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import xarray as xr
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, MultipleLocator, NullFormatter

from xocean_ml.grid.totals.summaries import ELEMENT
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.table import QUANTITIES
from xocean_ml.quantities.units import CELSIUS, normalise

MONTHS = ("January", "February", "March", "April", "May", "June", "July", "August", "September", "October",
          "November", "December")  # fmt: skip
_SYMBOLS = {CELSIUS: "°C", "percent": "%", "1": "", "1e-3": "‰", "degrees_north": "°N", "degrees_east": "°E"}
_PLACE_AND_TIME = {
    "position": "Position",
    "place": "Position",
    "year": "Year",
    "day_of_year": "Day of the year",
    "hour": "Hour of the day",
}
_LONGEST_NAME = 60
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def typeset(units: str | None) -> str:
    """Units with superscripts and the micro sign; nothing for a plain number."""
    spelled = normalise(str(units)) if units else ""
    if spelled in _SYMBOLS:
        return _SYMBOLS[spelled]
    spelled = spelled.replace(CELSIUS, _SYMBOLS[CELSIUS])
    spelled = re.sub(r"\bu(?=(mol|g|m|L|atm)(?![a-z]))", "µ", spelled)
    return re.sub(r"(?<=[A-Za-z])-?\d(?= |$)", lambda power: power[0].translate(_RAISED), spelled)


def with_units(text: str, units: str | None) -> str:
    return f"{text} ({symbols})" if (symbols := typeset(units)) else text


def total_units(attrs: Mapping[Any, Any]) -> str:
    """A total's units with the element whose mass it is, such as "Tg S yr⁻¹"."""
    amount, _, rest = typeset(attrs.get("units")).partition(" ")
    return " ".join(filter(None, [amount, attrs.get(ELEMENT), rest]))


def long_name(name: str, attrs: Mapping[Any, Any] | None = None) -> str:
    """A variable's long name, unless it is a whole sentence; else the table's, else its name."""
    attrs = dict(attrs or {})
    own, quantity = str(attrs.get("long_name", "")), identify(name, attrs)
    wordy = len(own) > _LONGEST_NAME and SOURCE not in attrs and quantity.name in QUANTITIES
    return quantity.long_name if wordy or not own else own


def heading(name: str, attrs: Mapping[Any, Any] | None = None) -> str:
    """The long name as the start of a sentence. Names and symbols such as pH keep their case."""
    text = long_name(name, attrs)
    worded = text != name or name in QUANTITIES
    return text[0].upper() + text[1:] if worded and re.match(r"[a-z]{2,}\b", text) else text


def told_apart(words: Mapping[str, str]) -> dict[str, str]:
    """Each name's words, or the name itself where another has the same words."""
    uses = Counter(words.values())
    return {name: text if uses[text] == 1 else name for name, text in words.items()}


def headings(ds: xr.Dataset, names: Iterable[str]) -> dict[str, str]:
    """Words for each variable. One that would be derived need not be in the Dataset."""
    attrs = {name: ds.variables[name].attrs if name in ds.variables else None for name in names}
    return told_apart({name: heading(name, own) for name, own in attrs.items()})


def predictor(label: str) -> str:
    """A predictor's label in words: "Mixed-layer depth (log)" for "log(mld)"."""
    if call := re.fullmatch(r"(log|asinh|cyclic)\((.+)\)", label):
        transform, name = call.groups()
        return f"{predictor(name)} ({transform})"
    return _PLACE_AND_TIME.get(label) or heading(label)


def wrapped(text: str, width: int = 30) -> str:
    return "\n".join(textwrap.fill(line, width, break_long_words=False) for line in text.split("\n"))


def axis_label(name: str, attrs: Mapping[Any, Any]) -> str:
    units = attrs.get("units")
    return with_units(heading(name, attrs), units and normalise(str(units), identify(name, dict(attrs))))


def number(value: float, digits: int = 3) -> str:
    """A number to some significant digits, with a true minus sign."""
    return f"{float(f'{value:.{digits}g}'):g}".replace("-", "\N{MINUS SIGN}")


def surface(sigma0: float) -> str:
    return f"\N{GREEK SMALL LETTER SIGMA}₀ = {number(sigma0, 6)}"


def latitude(value: float, _: Any = None) -> str:
    if abs(value) <= 1e-6:
        return "0°"
    return f"{round(abs(value), 3):g}°{'N' if value > 0 else 'S'}"


def longitude(value: float, _: Any = None) -> str:
    value = round((value + 180) % 360 - 180, 3)
    if abs(value) in (0, 180):
        return f"{abs(value):g}°"
    return f"{abs(value):g}°{'E' if value > 0 else 'W'}"


def degree_ticks(axis: Axis, which: str, most: int = 6) -> None:
    """Tick an axis, whose limits are set, as "lat" or "lon"."""
    low, high = axis.get_view_interval()
    step = next((step for step in (10, 15, 20, 30, 45, 60, 90) if step * most >= 0.99 * (high - low)), 180)
    axis.set_major_locator(MultipleLocator(step) if step > 10 else MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(latitude if which == "lat" else longitude))


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Tick a logarithmic axis with plain numbers."""
    steps: tuple[float, ...] = (1, 1.5, 2, 3, 5, 7)
    if high > 1000 * low:
        steps = (1,)
    elif high > 12 * low:
        steps = (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps) if high > 3 * low else MaxNLocator(5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 6)))
    axis.set_minor_formatter(NullFormatter())
