"""CSV files in which text stays text, and a user's table given back as it was typed."""

import io
import itertools
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.io.atomic import replacing
from xocean_ml.io.observations.columns.headers import LABELS, column_from, recognise
from xocean_ml.io.observations.columns.numbers import as_text
from xocean_ml.io.observations.columns.positions import direction_of
from xocean_ml.io.observations.formats.text import read_text
from xocean_ml.io.observations.read import read_file, read_observations
from xocean_ml.io.observations.table import AS_READ, Column, Options, Table
from xocean_ml.io.observations.tidy import tidy
from xocean_ml.quantities.table import QUANTITIES
from xocean_ml.quantities.units import normalise

#: What a spreadsheet would run. A signed number, a range of two, an angle and a lone dash are harmless.
_FORMULA = (
    r"^(?=[=@\t\r]|[-+](?!-*$|[\d.,]+(?:[eEdD][-+]?\d+)?(?: to [-\w.]+)?\s*$"
    r"""|[\d.,]+ ?[°º][\d., '"\N{PRIME}\N{DOUBLE PRIME}]*$))"""
)


def _harmless(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "fiubM":
        return cells
    codes, distinct = pd.factorize(cells.to_numpy(object))
    safe = pd.Series([*distinct, ""], dtype=object).replace(_FORMULA, "'", regex=True)
    return pd.Series(safe.to_numpy()[codes], cells.index, object)


def _write(frame: pd.DataFrame, file: TextIO, **settings: Any) -> None:
    safe = pd.DataFrame({at: _harmless(cells) for at, (_, cells) in enumerate(frame.items())})
    levels = [
        _harmless(pd.Series(frame.columns.get_level_values(at), dtype=object))
        for at in range(frame.columns.nlevels)
    ]
    for part in (pd.DataFrame(levels), safe):
        part.to_csv(file, header=False, index=False, lineterminator="\n", **settings)


def write_csv(frame: pd.DataFrame, path: Path, overwrite: bool = False, **settings: Any) -> None:
    """Write a table without its index. Text that starts as a formula does gets an apostrophe before it."""
    with replacing(path, overwrite) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        _write(frame, file, **settings)


def _header(column: Column) -> str:
    """As typed. A file that is no typed table, such as NetCDF, has its units put in brackets."""
    is_apart = column.unit_cell is None and not column_from(column.header, column.values).units
    return f"{column.header} [{column.units}]" if is_apart and column.units else column.header


def _scale(column: Column, given: Mapping[str, str]) -> str:
    """What two files' columns of one header must share to be one column; "" goes with any."""
    meaning = recognise(column.name)[0]
    labels = (units for label, units in given.items() if column.called(label) or label == meaning)
    units = column.units or next(labels, "")
    if meaning in ("lat", "lon"):
        stated = direction_of(column, meaning)
        return ("reversed " if stated and stated.is_reversed else "") + ("rad" if "rad" in units else "deg")
    return units and normalise(units, QUANTITIES.get(meaning or ""))


class _Place(NamedTuple):
    """What makes columns of several files one column."""

    header: str
    #: How many columns of this header come before it in its file.
    repeat: int
    #: Its position among the scales that this header was seen with.
    scale: int


def _scale_position(known: list[str], scale: str) -> int:
    """The first of the known scales that this one goes with. A new one is added to them."""
    for at, other in enumerate(known):
        if other == scale or not (other and scale):
            known[at] = other or scale
            return at
    known.append(scale)
    return len(known) - 1


def _as_typed(tables: Iterable[Table], given: Mapping[str, str]) -> pd.DataFrame:
    """The cells of the rows that became samples, under (header, cell in the row of units)."""
    scales: dict[tuple[str, int], list[str]] = {}
    below: dict[_Place, str] = {}
    order: dict[_Place, int] = {}
    frames = []
    for table in tables:
        table.drop_empty()
        seen: Counter[str] = Counter()
        cells = {}
        for column in table.columns:
            header, scale = _header(column), _scale(column, given)
            known = scales.setdefault((header, seen[header]), [])
            place = _Place(header, seen[header], _scale_position(known, scale))
            below[place] = below.get(place) or column.unit_cell or ""
            is_label = column.is_numeric and (column.meaning or recognise(column.name)[0]) in LABELS
            values = as_text(column.values) if is_label else column.values
            cells[order.setdefault(place, len(order))] = pd.Series(values)
            seen[header] += 1
        frames.append(pd.DataFrame(cells))
    headers = pd.MultiIndex.from_tuples([(place.header, cell) for place, cell in below.items()])
    return pd.concat(frames, ignore_index=True)[list(range(len(below)))].set_axis(headers, axis=1)


def _without_empty_units(table: pd.DataFrame) -> pd.DataFrame:
    return table if any(table.columns.get_level_values(1)) else table.droplevel(1, axis=1)


def _stands_alone(table: Table) -> bool:
    """Whether its headers and cells say all that the file says of them."""
    is_told = any(column.settled or column.unit_cell is None for column in table.columns)
    return not (is_told or table.fills or table.undetected or "<MissingValueIndicators>" in table.notes)


def _is_same(first: xr.Variable, back: xr.Variable | None) -> bool:
    if back is None or first.shape != back.shape or first.attrs.get("units") != back.attrs.get("units"):
        return False
    if first.dtype.kind == back.dtype.kind == "f":
        return bool(np.allclose(first, back, rtol=1e-6, atol=0, equal_nan=True))
    return bool(first.equals(back))


def _as_read(typed: pd.DataFrame, files: Sequence[Path], reading: Mapping[str, Any]) -> xr.Dataset:
    """The known quantities that the cells alone would not give again, as their file's attributes are gone."""
    options = Options(**reading)
    _write(_without_empty_units(typed), text := io.StringIO())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The first reading gave them.
        first = read_observations(files, **reading)
        try:
            back = tidy(read_text(text.getvalue().encode(), options), options)
        except ValueError:
            back = xr.Dataset()
    lost = {}
    for name, variable in first.variables.items():
        if (name in QUANTITIES or name in LABELS) and not _is_same(variable, back.variables.get(name)):
            cells = variable.values
            if (censored := first.variables.get(f"{name}_censored")) is not None:
                cells = np.where(censored.values == 1, "<" + as_text(cells), as_text(cells))
            lost[f"{name}{AS_READ}"] = xr.Variable(variable.dims, cells, variable.attrs)
    return xr.Dataset(lost)


def with_our_columns(files: Sequence[Path], reading: Mapping[str, Any], added: xr.Dataset) -> pd.DataFrame:
    """Every cell of the files, and then the `added` variables with their units in brackets.

    Before those comes `<quantity>_as_read`, for each quantity that the CSV would otherwise not give back.
    """
    tables = [read_file(path, Options(**reading, as_typed=True))[0] for path in files]
    table = _as_typed(tables, reading.get("units") or {})
    variables = dict(added.data_vars.variables)
    if len(tables) > 1 or not _stands_alone(tables[0]):
        variables = dict(_as_read(table, files, reading).variables) | variables
    taken = set(table.columns.get_level_values(0))
    ours = {}
    for name, variable in variables.items():
        units = f" [{variable.attrs['units']}]" if "units" in variable.attrs else ""
        headers = (f"{name}{'_' * repeat}{units}" for repeat in itertools.count())
        ours[next(header for header in headers if header not in taken), ""] = np.broadcast_to(
            variable.values, len(table)
        )
    return _without_empty_units(pd.concat([table, pd.DataFrame(ours)], axis=1) if ours else table)
