"""Delimited text: finding the header, the separator and the decimal mark, and parsing the rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xocean_ml.compute.threads import map_threads
from xocean_ml.io.observations.columns.flags import flag_header
from xocean_ml.io.observations.columns.headers import LABELS, column_from, recognise, split_brackets
from xocean_ml.io.observations.columns.numbers import evident_marks, is_number
from xocean_ml.io.observations.table import FORMULA_ERRORS, MISSING_WORDS, Column, Options, Table, bad_cell
from xocean_ml.quantities.units import is_unit

WHITESPACE = r"\s+"
MOST_COLUMNS = 20_000
_DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)
_HEAD_LINES = 200
_HEAD_CHARACTERS = 400_000
_ISO_INSTANT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
_BLOCK_BYTES = 8_000_000
_COMMENT = re.compile(rf'\s*"?(?!{"|".join(map(re.escape, FORMULA_ERRORS))})(#|//|!)')
_OPEN_CELL = re.compile(r'(^|[\t,;])"[^"\t,;]+$')


@dataclass
class Layout:
    """How the rows of a text are laid out."""

    delimiter: str
    headers: list[str]
    units: list[str]
    #: The offset of the first byte after the header.
    start: int
    #: Whether a row may leave out its empty cells at the end.
    ragged: bool = False


def _lines(raw: bytes, start: int = 0) -> Iterator[tuple[str, int]]:
    """Each line, and the offset at which the next starts."""
    stream = io.BytesIO(raw)
    stream.seek(start)
    return ((line.decode().rstrip("\r\n"), stream.tell()) for line in stream)


def _head(raw: bytes, start: int = 0) -> list[tuple[str, int]]:
    """The first lines that are neither comments nor empty."""
    lines: list[tuple[str, int]] = []
    size = 0
    for line, end in _lines(raw, start):
        size += len(line) if lines else 0
        if lines and '"' in line and lines[-1][0].count('"') % 2 and _OPEN_CELL.search(lines[-1][0]):
            lines[-1] = (f"{lines[-1][0]} {line}", end)  # A spreadsheet's header cell that wraps.
        elif line.strip(' \t,;|"') and not _COMMENT.match(line):
            lines.append((line, end))
        if len(lines) >= _HEAD_LINES or (size > _HEAD_CHARACTERS and len(lines) > 5):
            break
    return lines


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == WHITESPACE:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?:\s[\[(][^\])]{0,60}[\])])?', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _is_data(cell: str) -> bool:
    return is_number(cell) or bool(re.match(r"\d+[-/:.]\d", cell))


class _Score(NamedTuple):
    """How much a row looks like a header."""

    known_names: int
    names: int


def _best_header(rows: list[list[str]], named: set[str], exact: bool) -> tuple[_Score, int]:
    """The score and the index of the likeliest header: the most known names, then the most names."""
    widths = Counter(len(row) for row in rows if any(map(_is_data, row[:60])))
    width = max(widths, key=lambda size: widths[size] * size, default=0)
    best, best_index = _Score(0, 0), -1
    for index, row in enumerate(rows):
        words = [cell for cell in row if cell and cell not in MISSING_WORDS and not _is_data(cell)]
        known = sum(
            word.casefold() in named or bool(recognise(split_brackets(word)[0])[0]) for word in words[:60]
        )
        numbers = sum(map(_is_data, row))
        if known < 2 and numbers >= max(len(words), 2) and len(row) >= width:
            break
        aligned = len(row) == width or not width
        plausible = aligned if exact else known > 1 or (2 * len(row) > width and not numbers)
        if plausible and len(row) > 1 and (known, len(words)) > best:
            best, best_index = _Score(known, len(words)), index
        if numbers and best_index not in (-1, index) and best.known_names > 1 and len(row) >= width:
            break
    return best, best_index


def _holds_units(row: list[str], below: list[list[str]]) -> bool:
    if any(_is_data(cell) and cell not in ("1", "1e-3") for cell in row):
        return False
    numeric = (any(is_number(cells[at]) for cells in below if at < len(cells)) for at in range(len(row)))
    labels = (cell.strip("[]()") for cell, has in zip(row, numeric, strict=True) if has or not below)
    return any(is_unit(label) for label in labels if label not in MISSING_WORDS and label != "1")


def find_layout(raw: bytes, options: Options) -> Layout:
    """The layout of a text with a header line, judged from its first lines."""
    head = _head(raw)
    # numpy.savetxt and others write the header as the last comment.
    comments = list(itertools.takewhile(lambda line: line[0].startswith("#"), _lines(raw)))
    named = {str(label).casefold() for pair in options.columns.items() for label in pair}
    commented = [(line.lstrip("# "), end) for line, end in comments[-1:]]
    for lines in (head, commented + head):
        found: list[tuple[_Score, str, list[list[str]], int]] = []
        for delimiter in _DELIMITERS:
            is_possible = (
                not found if delimiter == WHITESPACE else any(delimiter in line for line, _ in lines)
            )
            if is_possible:
                rows = [_split(line, delimiter) for line, _ in lines]
                score, index = _best_header(rows, named, exact=delimiter == WHITESPACE)
                if index >= 0 and (score.known_names > 1 or any(len(row) > 1 for row in rows[index + 1 :])):
                    found.append((score, delimiter, rows, index))
        if found:
            _, delimiter, rows, index = max(found, key=lambda candidate: candidate[0])
            below = rows[index + 1 : index + 20]
            units = below[0] if below and _holds_units(below[0], below[1:]) else []
            _, start = lines[index + 1 if units else index]
            above = rows[index - 1] if index else []
            if not units and len(above) == len(rows[index]) and _holds_units(above, below):
                units = above
            return Layout(delimiter, rows[index], units, start)
    raise ValueError(
        "No header was found. A table needs a line that names its columns (two or more), above the data and "
        "separated like it, by commas, semicolons, tabs or spaces."
    )


def _decimal(rows: list[list[str]], delimiter: str) -> str | None:
    cells = [cell for row in rows for cell in row if "," in cell or "." in cell]
    marks = evident_marks(cells)
    if not marks and delimiter == ";" and any("," in cell and is_number(cell) for cell in cells):
        return ","
    return marks.pop() if len(marks) == 1 else None


def _refuse_doubtful_points(rows: list[list[str]], columns: list[Column]) -> None:
    """Beside decimal commas, "1.250" may be 1250, unless its own column proves the point."""
    # Only measurements count, since a label such as "1,5" may list two bottles.
    measured = {
        at: np.array([row[at] if at < len(row) else "" for row in rows], object)
        for at, column in enumerate(columns)
        if column.units or recognise(column.name)[0] not in (None, "time", *LABELS)
    }
    if "," not in evident_marks(cell for cells in measured.values() for cell in cells if "," in cell):
        return
    for at, cells in measured.items():
        doubtful = np.array(["." in cell and is_number(cell) for cell in cells])
        if doubtful.any() and not evident_marks(cells):
            problem = "where '.' may mark decimals or thousands. Pass decimal='.' or decimal=','."
            raise bad_cell(replace(columns[at], values=cells), doubtful, problem)


def _checked_rows(raw: bytes, layout: Layout) -> bytes:
    """The rows without comments, repeated headers and empty lines, each of the header's width. Slow."""
    width, delimiter = len(layout.headers), layout.delimiter
    needed = max(at + 1 for at, header in enumerate(layout.headers) if header)
    number, ended = raw.count(b"\n", 0, layout.start), raw.count(b"\n")
    lines = ("\n" if _COMMENT.match(line) else line + "\n" for line, _ in _lines(raw, layout.start))
    reader: Any = (_split(line, delimiter) for line in lines)
    if delimiter != WHITESPACE:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    for row in reader:
        line, number = number + 1, number + 1 + "".join(row).count("\n")
        if not "".join(row).strip() or (
            row[0].strip() == layout.headers[0] and row[1:2] == layout.headers[1:2]
        ):
            continue
        if any("\n" in cell and cell.count(delimiter) >= width - 1 for cell in row) or row[-1].endswith("\n"):
            raise ValueError(f"Line {line} opens a quotation mark that it does not close. Remove the mark.")
        if any(map(str.strip, row[width:])) or (len(row) < needed and (number > ended or not layout.ragged)):
            raise ValueError(
                f"Line {line} has {len(row)} cells where the header has {width}: {' '.join(row)[:60]!r}. If "
                "the file was cut short, get it again. Otherwise give the line one cell for each column, "
                "or start it with # if it is a note."
            )
        writer.writerow((row + [""] * width)[:width])
    return out.getvalue().encode()


def _refuse_cut_number(raw: bytes, layout: Layout) -> None:
    """Catch a file that stops inside its last cell, where the cells above show how long that should be."""
    if raw.endswith(b"\n"):
        return
    lines = raw[max(layout.start, len(raw) - _HEAD_CHARACTERS) :].decode(errors="ignore").split("\n")[-30:]
    *above, last = ((_split(line.rstrip("\r"), layout.delimiter) or [""])[-1] for line in lines)
    # Whole numbers vary in length, so only decimals and dates give a pattern.
    *shapes, shape = (re.sub(r"\d", "0", re.sub(r"^-?\d+", "0", cell)) for cell in (*above, last))
    uniform = len(above) >= 10 and len(set(shapes)) == 1 and _is_data(above[0])
    lost_flag = not last and all(above) and flag_header(column_from(layout.headers[-1], np.empty(0)))
    if lost_flag or (uniform and shape != shapes[0] and shapes[0].startswith(shape)):
        raise ValueError(
            f"The file stops at {last!r}, which is shorter than the values above it, so it looks cut short. "
            "Get it again, or end it with a line break if it is complete."
        )


def _parse(
    body: bytes, start: int, delimiter: str, decimal: str, text: set[int], dated: set[int], width: int
) -> list[np.ndarray]:
    """The columns of `body[start:]`, parsed by pandas in blocks on threads. `dated` ones are ISO dates."""
    blanks: dict[Any, list[str]] = {at: [] if at in text else list(MISSING_WORDS) for at in range(width)}
    cuts = [start]
    can_cut = body.find(b'"', start) < 0  # A quoted cell may hold a line break.
    while can_cut and 0 < (cut := body.find(b"\n", cuts[-1] + _BLOCK_BYTES) + 1) < len(body):
        cuts.append(cut)

    def parse(block: tuple[int, int]) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(body[slice(*block)]),
            sep=delimiter,
            header=None,
            decimal=decimal,
            dtype=dict.fromkeys(text, object),
            parse_dates=sorted(dated),
            date_format="ISO8601",
            keep_default_na=False,
            na_values=blanks,
            skipinitialspace=True,
            low_memory=False,
        )

    frames = map_threads(parse, itertools.pairwise([*cuts, len(body)]))
    if any(frame.shape[1] != width for frame in frames):
        raise pd.errors.ParserError
    # Text further down than the head: read the column again as text, so that no cell is altered.
    late = {
        at
        for frame in frames
        for at, dtype in enumerate(frame.dtypes)
        if not (isinstance(dtype, np.dtype) and dtype.kind in ("M" if at in dated else "fiu"))
    } - text
    if late:
        return _parse(body, start, delimiter, decimal, text | late, dated - late, width)
    return [np.concatenate([frame[at].to_numpy() for frame in frames]) for at in range(width)]


def _is_regular(raw: bytes, layout: Layout, arrays: list[np.ndarray]) -> bool:
    """Whether pandas, which pads short rows and follows a stray quotation mark, saw only whole rows."""
    start, rows = layout.start, len(arrays[0])
    for mark in (b"#", b"!", b"//"):
        if raw.find(mark[:1], start) >= 0 and raw.find(b"\n" + mark, start - 1) >= 0:
            return False
    # Joined files repeat their header.
    if arrays[0].dtype == object and (arrays[0] == layout.headers[0]).any():
        return False
    if raw.find(b'"', start) >= 0 and raw.count(b"\n", start) + (not raw.endswith(b"\n")) != rows:
        return False
    last = arrays[-1]
    if not (last == "" if last.dtype == object else pd.isna(last)).any():
        return True
    return raw.count(layout.delimiter.encode(), start) == rows * (len(arrays) - 1)


def read_rows(raw: bytes, layout: Layout, options: Options) -> Table:
    """The table that a text holds, given its layout."""
    width = len(layout.headers)
    if width > MOST_COLUMNS:
        raise ValueError(f"The table has {width} columns, and the limit is {MOST_COLUMNS}. Export fewer.")
    rows = [_split(line, layout.delimiter) for line, _ in _head(raw, layout.start)]
    if not rows:
        raise ValueError("The table has a header but no samples. Check the export.")
    _refuse_cut_number(raw, layout)
    units = layout.units + [""] * width
    columns = [
        replace(column_from(header, np.empty(0), cell.strip("[]()")), unit_cell=cell)
        for header, cell in zip(layout.headers, units, strict=False)
    ]
    words = {
        at
        for row in rows
        for at, cell in enumerate(row[:width])
        if cell not in MISSING_WORDS and not is_number(cell)
    }
    chosen = [label for role in LABELS if (label := options.columns.get(role))]
    text = words | {
        at
        for at, column in enumerate(columns)
        if recognise(column.name)[0] in LABELS or any(map(column.called, chosen))
    }
    # pandas reads these without making a string of each, which is several times faster.
    dated = {
        at
        for at in text
        if recognise(columns[at].name)[0] == "time" and not options.date_format and not options.missing
        if all(at < len(row) and _ISO_INSTANT.fullmatch(row[at]) for row in rows)
    }
    decimal = options.decimal or _decimal(rows, layout.delimiter)
    if decimal is None and layout.delimiter != ",":
        _refuse_doubtful_points(rows, columns)
    mark = decimal if decimal and layout.delimiter != "," else "."
    if options.as_typed:
        text, dated = set(range(width)), set()
    if options.decimal == "," and layout.delimiter == ",":
        text = set(range(width))
    try:
        arrays = _parse(raw, layout.start, layout.delimiter, mark, text - dated, dated, width)
        regular = _is_regular(raw, layout, arrays)
    except (pd.errors.ParserError, pd.errors.EmptyDataError, IndexError):
        regular = False
    if not regular:
        arrays = _parse(_checked_rows(raw, layout), 0, "\t", mark, text, set(), width)
    for column, values in zip(columns, arrays, strict=True):
        column.values = values
    table = Table(columns, raw[: layout.start].decode(), decimal)
    table.drop_empty()
    return table
