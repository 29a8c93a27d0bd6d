"""Cells as numbers: decimal marks, degrees and minutes, and the codes that stand for no value."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from xocean_ml.io.observations.columns.companions import is_measurement
from xocean_ml.io.observations.table import MISSING_WORDS, Column, Options, Table, bad_cell
from xocean_ml.quantities.table import QUANTITIES, Quantity
from xocean_ml.quantities.units import conversion, is_concentration, normalise

_FILLS = (-999, -999.9, -999.99, -999.999, -9999, -9999.9, -9999.99, -99999, -999999, -1e10)
#: Fills only in a quantity that cannot be so far below zero.
SMALL_FILLS = (-9, -9.9, -9.99, -99, -99.9, -99.99)
#: No known quantity is so large, and nothing at all reaches the fills of single and double precision.
_HUGE, _LARGEST = 1e30, 9.9e33
_REPEATED = re.compile(r"-([7-9])\1(\.\1+)?|-(\d)\3{2,}(\.\3+)?|-9(\.9+)?")
_NINES = re.compile(r"99+(\.9+)?")
#: The fill of climate models.
_MODEL_FILL = 1e20
#: Concentrations that are differences, and so may lie far below zero.
_DIFFERENCE = re.compile(
    r"(?i)aou|anom|star|\*|delta|\N{GREEK CAPITAL LETTER DELTA}|\N{INCREMENT}|excess|xs|def|diff|resid|change|"
    r"bias|offset|net"
)
#: Their unit may go unstated: in none that is used do they reach 999.
_NEVER_LARGE = ("temperature", "sst", "wind_speed", "eastward_wind", "northward_wind", "ice")
#: Below detection, with the limit or without: "<0.05", "bdl", "< LOD".
_UNDETECTED = re.compile(
    r"(?i)(?:<=?|\N{LESS-THAN OR EQUAL TO}) ?(\.?,?\d.*)"
    r"|(?:< ?|b\.?|below )(?:d\.?l?\.?|[lm]dl|lo[dq]|ql|detection(?: limit)?)"
)

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(?=[.,]?\d)[\d.,]+([eEdD][-+]?\d+)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
_ANGLE = re.compile(
    r"([NSEW+-])?\s*(\d+(?:\.\d+)?)(?:[°º:\s]+(\d+(?:\.\d+)?))?(?:['\N{PRIME}:\s]+(\d+(?:\.\d+)?))?"
    r"[°º'\"\N{PRIME}\N{DOUBLE PRIME}\s]*([NSEW])?"
)


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def evident_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves. "1,234" proves nothing."""
    marks = set()
    for cell in map(str.strip, cells):
        mark = max(".,", key=cell.rfind)
        is_candidate = mark not in marks and cell.count(mark) == 1 and is_number(cell)
        if is_candidate and not re.fullmatch(_GROUPED.format(re.escape(mark)), cell):
            marks.add(mark)
    return marks


def _number(cell: str, mark: str) -> float:
    whole, point, fraction = cell.partition(mark)
    grouping = "[, ']" if mark == "." else "[. ']"
    if re.fullmatch(_GROUPED.format(grouping), whole):
        whole = re.sub(grouping, "", whole)
    text = whole + "." * len(point) + fraction
    if "_" in text or (mark == "," and "." in whole):
        return np.nan
    try:
        return float(re.sub(r"(?<=\d)[dD](?=[-+]\d)", "e", text))  # Fortran writes 1.0D+03.
    except ValueError:
        return np.nan


def _angle(cell: str, letters: str) -> float:
    parts = _ANGLE.fullmatch(cell.upper().replace(",", ".")[:60])
    if not parts or (parts[1] and parts[5]) or (side := parts[1] or parts[5] or "+") not in letters + "+-":
        return np.nan
    degrees, minutes, seconds = (float(part or 0) for part in parts.group(2, 3, 4))
    if max(minutes, seconds) >= 60 or (minutes and degrees % 1):
        return np.nan
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if side in "SW-" else 1)


def _matches(pattern: str, cell: str) -> bool:
    """Only `*` is a wildcard: `?` and brackets are among the marks that people use."""
    first, *rest = pattern.split("*")
    if not rest or not cell.startswith(first):
        return cell == pattern
    at = len(first)
    for piece in rest[:-1]:
        if (at := cell.find(piece, at)) < 0:
            return False
        at += len(piece)
    return cell[at:].endswith(rest[-1])


def _from_text(column: Column, table: Table, options: Options, dropped: Counter[str]) -> np.ndarray | None:
    """Numbers for a column that pandas left as text, or None if text is what it holds."""
    patterns = [code for code in options.missing if isinstance(code, str)]
    if not (column.meaning or column.units or patterns):
        head = set(as_text(column.values[:1000])) - MISSING_WORDS
        if any(re.search(r"[^\W\deEdD]", cell) and not _UNDETECTED.fullmatch(cell) for cell in head):
            return None  # Spares a long column of labels the work below.
    codes, distinct = pd.factorize(column.values)
    cells = [" ".join(str(cell).split()).replace("\N{MINUS SIGN}", "-") for cell in distinct]
    # An apostrophe keeps a spreadsheet from taking a signed cell for a formula.
    cells = [cell[1:] if cell.startswith(("'-", "'+")) else cell for cell in cells]
    must = column.meaning in ("lat", "lon")
    if not (
        must
        or any(re.match(r"[-+<>=\N{LESS-THAN OR EQUAL TO} .,]*\d", cell) for cell in cells)
        or set(cells) <= MISSING_WORDS
    ):
        return None
    limits = [_UNDETECTED.fullmatch(cell) if is_measurement(column) else None for cell in cells]
    typed = cells
    cells = [(limit[1] or "") if limit else cell for limit, cell in zip(limits, typed, strict=True)]
    undetected = np.array([*map(bool, limits), False])
    marks = evident_marks(cells)
    mark = options.decimal or (marks.pop() if len(marks) == 1 else None)
    # A lone "1,234" is read only by the file's own decimal mark, never as thousands.
    other_mark = "." if table.decimal == "," else ","
    doubtful = "" if mark else other_mark
    numbers = np.array([_number(cell, mark or table.decimal or ".") for cell in cells] + [np.nan])
    wrong, uncertain = np.zeros((2, len(numbers)), bool)
    counts = np.bincount(codes[codes >= 0])
    named: Counter[str] = Counter()
    for index, cell in enumerate(cells):
        if pattern := next((code for code in patterns if _matches(code, typed[index])), None):
            numbers[index], undetected[index] = np.nan, False
            named[f"marked '{pattern}'"] += counts[index]
        elif doubtful and doubtful in cell and is_number(cell):
            uncertain[index] = True
        elif np.isnan(numbers[index]) and cell not in MISSING_WORDS:
            if must:
                numbers[index] = _angle(cell, "NS" if column.meaning == "lat" else "EW")
            wrong[index] = np.isnan(numbers[index])
    if wrong.any():
        mostly_numbers = (uncertain | ~np.isnan(numbers))[codes].sum() >= wrong[codes].sum()
        if not (must or column.meaning or (column.units and mostly_numbers)):
            return None
        raise bad_cell(
            column, wrong[codes], "which is not a number. Correct it, or list it in missing=[...]."
        )
    if uncertain.any():
        if not (column.meaning or column.units):
            return None
        problem = f"where {doubtful!r} may mark decimals or thousands. Pass decimal='.' or decimal=','."
        raise bad_cell(column, uncertain[codes], problem)
    dropped.update(named)
    column.censor(undetected[codes])
    return numbers[codes]


def _fills(column: Column, table: Table, options: Options) -> list[float]:
    stated = [float(code) for code in options.missing if not isinstance(code, str) or _is_float(code)]
    quantity = QUANTITIES.get(column.meaning or "")
    lowest = quantity.plausible[0] if quantity else -np.inf
    usual = [fill for fill in _FILLS if column.meaning != "elevation" or fill < lowest]
    if column.meaning not in ("depth", "bathymetry"):  # Some files count depth upwards.
        usual += [fill for fill in SMALL_FILLS if fill < lowest]
    return [*stated, *table.fills, *column.fills, *usual]


def _low_codes(values: np.ndarray, column: Column) -> list[float]:
    """Codes such as -99 and -777, below the range of a column's quantity or far below all its other values."""
    codes = [
        float(code) for code in np.unique(values[values <= -9])[:100] if _REPEATED.fullmatch(f"{code:g}")
    ]
    if not codes or column.meaning in ("lat", "lon"):
        return []
    rest = values[~np.isin(values, codes)]
    if column.meaning in QUANTITIES:
        lowest = QUANTITIES[column.meaning].plausible[0]
        # Some files count depth upwards.
        if column.meaning in ("depth", "bathymetry") and ((rest < lowest).any() or not (rest > 0).any()):
            return []
        return [code for code in codes if code < min(lowest, -70)]
    apart = [code for code in codes if not (rest < code / 10).any()]
    if is_concentration(normalise(column.units or "")) and not _DIFFERENCE.search(column.name):
        return [code for code in apart if code < -70 or not ((rest > -code) & (rest != _MODEL_FILL)).any()]
    return [code for code in apart if code < -700]


def _is_too_large(code: float, rest: np.ndarray, column: Column, quantity: Quantity) -> bool:
    """Whether a run of nines can be no value of the quantity, in the column's unit."""
    # Pore waters pass the open sea's limits, and a fraction of ice may be a mislabelled percentage.
    if (rest > code / 2).any() or (
        code < 99.95 and (is_concentration(quantity.units) or quantity.name == "ice")
    ):
        return False
    units = column.units or (quantity.units if quantity.unit_optional else None)
    try:
        scale, offset, power = conversion(units or "?", str(quantity.units), quantity)
    except ValueError:
        is_apart = code >= 9999 and rest.size > 0 and not (rest > code / 20).any()
        return code > quantity.plausible[1] and (is_apart or (code >= 999 and quantity.name in _NEVER_LARGE))
    return bool((code * scale + offset) * 1025.0**power > quantity.plausible[1])


def _high_codes(values: np.ndarray, column: Column, high: float) -> list[float]:
    """Codes such as 9999 and 1e20, far above all of a column's other values."""
    codes = []
    if high > _MODEL_FILL / 2 and not ((values > _MODEL_FILL / 1e6) & (values != _MODEL_FILL)).any():
        codes.append(_MODEL_FILL)
        values = values[values != _MODEL_FILL]
    quantity = QUANTITIES.get(column.meaning or "")
    while quantity and quantity.name not in ("lat", "lon", "month") and values.size:
        if not _NINES.fullmatch(f"{(code := float(np.fmax.reduce(values))):.7g}"):
            break
        values = values[values < code]
        others = values[values > code / 20]
        nines = [each for each in np.unique(others)[-5:] if _NINES.fullmatch(f"{each:.7g}")]
        if _is_too_large(code, values[~np.isin(values, nines)], column, quantity):
            codes.append(code)
    return codes


def _evident_codes(
    values: np.ndarray, column: Column, fills: list[float], low: float, high: float
) -> list[float]:
    """The codes for no value that only the column's other values give away."""
    if fills or max(-low, high) >= _HUGE:
        is_fill = np.isin(values, np.array(fills, np.result_type(values, 1.0)))
        values = values[~is_fill & (abs(values) < _HUGE)]
    return [*(_low_codes(values, column) if low <= -9 else ()), *_high_codes(values, column, high)]


def _is_float(text: str) -> bool:
    return not np.isnan(_number(text, "."))


def clean_numbers(column: Column, table: Table, options: Options) -> Counter[str]:
    """Make a column numeric where it is, and blank its fills. Returns what was blanked, by reason."""
    dropped: Counter[str] = Counter()
    values = _from_text(column, table, options, dropped) if column.values.dtype == object else column.values
    if values is None or values.dtype.kind not in "fiu" or not values.size:
        column.values = column.values if values is None else values
        return dropped
    if column.meaning in QUANTITIES and column.meaning != "month" and values.dtype.kind != "f":
        values = values.astype(float)
    if table.undetected and (coded := np.isin(values, table.undetected)).any():
        values = np.where(coded, np.nan, values)
        column.censor(coded & is_measurement(column))
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    # The margin allows for single precision, in which -999.9 is not quite -999.9.
    fills = [fill for fill in _fills(column, table, options) if low - 1 <= fill <= high + 1]
    if low <= -9 or high >= 99:
        fills += _evident_codes(values, column, fills, low, high)
    tests = {f"fill value {fill:g}": values == fill for fill in fills}
    too_large = _HUGE if column.meaning else _LARGEST
    if max(-low, high) >= too_large:
        tests["infinite or huge value"] = np.abs(values) >= too_large
    for reason, found in tests.items():
        if count := np.count_nonzero(found):
            dropped[reason] += int(count)
            values = np.where(found, np.nan, values)
    column.values = values
    return dropped


def as_text(values: np.ndarray) -> np.ndarray:
    """Stripped strings, with "" for no value and no ".0" on a whole number."""
    if values.dtype == object and pd.api.types.infer_dtype(values, skipna=False) == "string":
        return np.fromiter(map(str.strip, values), object, len(values))
    codes, distinct = pd.factorize(values)
    whole = (
        int(cell) if isinstance(cell, float | np.floating) and cell.is_integer() else cell
        for cell in distinct
    )
    return np.array([*(str(cell).strip() for cell in whole), ""], object)[codes]
