"""From a table's columns to the tidy Dataset: names, units, fills, flags and stand-ins."""

import re
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.io.observations.columns import headers
from xocean_ml.io.observations.columns.companions import (
    companions_of,
    gathered,
    link_errors,
    settle_limits,
    spread_out,
    with_companions,
)
from xocean_ml.io.observations.columns.context import depth_from_z, reconsider, settle_u10
from xocean_ml.io.observations.columns.dates import month_numbers, sampling_time
from xocean_ml.io.observations.columns.flags import apply_flag, take_flags
from xocean_ml.io.observations.columns.headers import LABELS, TIME_PARTS, identifier, key
from xocean_ml.io.observations.columns.numbers import as_text, clean_numbers, is_number
from xocean_ml.io.observations.columns.positions import direction_of
from xocean_ml.io.observations.formats.adjusted import prefer_adjusted
from xocean_ml.io.observations.formats.glodap import settle_glodap
from xocean_ml.io.observations.formats.pangaea import take_copied_marks
from xocean_ml.io.observations.join import COORDINATES, in_common_units, same_units
from xocean_ml.io.observations.ledger import Ledger, with_ledger
from xocean_ml.io.observations.table import AS_READ, MISSING_WORDS, OBS, Column, Options, Table, bad_cell
from xocean_ml.quantities.cf import ALSO_CALLED, HEADER
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.table import QUANTITIES, describe
from xocean_ml.quantities.units import normalise

_CHOSEN = -1
#: Kinds of temperature and salinity that are converted only where a formula needs it.
_LONG_NAMES = {
    "sea_water_potential_temperature": "potential temperature",
    "sea_water_conservative_temperature": "Conservative Temperature",
    "sea_water_absolute_salinity": "Absolute Salinity",
}


def _follow_earlier_reading(table: Table, options: Options) -> None:
    known = {*QUANTITIES, *LABELS} - {*options.columns, *options.columns.values()}
    for column in table.columns:
        if column.name.endswith(AS_READ) and (meaning := column.name.removesuffix(AS_READ)) in known:
            for other in table.columns:
                if meaning == "time" == (other.meaning or headers.recognise(other.name)[0]):
                    other.meaning, other.settled = None, True
            column.meaning, column.rank, column.settled = meaning, _CHOSEN, True


def _follow_caller(table: Table, options: Options) -> None:
    known = {*QUANTITIES, *LABELS}
    for name, label in options.columns.items():
        found = [column for column in table.columns if column.called(label or name)]
        meaning = label and name
        if not found and label in known and name not in known:  # The other way round, as pandas renames.
            found, meaning = [column for column in table.columns if column.called(name)], label
        exact = [column for column in found if column.header in (label, name)]
        if len(exact or found) > 1 and meaning:
            raise ValueError(
                f"{len(found)} columns are called {label!r}. Give the whole header, or rename one."
            )
        for column in exact or found:
            column.meaning, column.rank, column.settled = meaning and identifier(meaning), _CHOSEN, True
            options.matched.add(("columns", name))


def _apply_units(table: Table, options: Options) -> None:
    for label, units in options.units.items():
        chosen = [column for column in table.columns if column.settled and column.meaning == label]
        named = chosen or [column for column in table.columns if column.called(label)]
        recognised = [
            column
            for column in table.columns
            if not column.settled and not chosen and headers.recognise(column.name)[0] == label
        ]
        # Of several columns for one quantity, those that state a unit keep it.
        unlabelled = [column for column in recognised if not column.units]
        for column in named + (recognised if len(recognised) == 1 else unlabelled):
            column.units = column.units if options.several and column.units else units
        if named or recognised:
            options.matched.add(("units", label))


def _refuse_summary(table: Table) -> None:
    for column in table.columns[:3]:
        last = str(column.values[-1]).strip()
        if re.fullmatch(r"(?i)(grand )?(totals?|sum|mean|average|median):?", last):
            wrong = column.values == column.values[-1]
            if wrong.sum() == 1:
                raise bad_cell(column, wrong, "so that row looks like a summary, not a sample. Delete it.")


def _holds_words(column: Column) -> bool:
    """Whether a column such as "wind" holds "NW" and no numbers at all."""
    if (
        column.values.dtype != object
        or column.units
        or column.meaning in ("lat", "lon", "time", "month", *LABELS)
    ):
        return False
    cells = set(as_text(column.values[:1000])) - MISSING_WORDS
    return bool(cells) and not any(is_number(cell.lstrip("<>")) for cell in cells)


def _interpret(table: Table, options: Options) -> None:
    """Settle each column's unit and meaning."""
    _follow_earlier_reading(table, options)
    _follow_caller(table, options)
    _apply_units(table, options)
    for column in table.columns:
        if not column.settled:
            column.meaning, column.rank = headers.meaning_of(column)
            column.meaning = None if _holds_words(column) else column.meaning
    reconsider([column for column in table.columns if column.rank != _CHOSEN], table)
    chosen = {column.meaning for column in table.columns if column.rank == _CHOSEN} - {"time"}
    for column in table.columns:
        if column.meaning in chosen and column.rank != _CHOSEN:
            column.meaning = None


def _orient(column: Column, table: Table) -> None:
    """Put a latitude or longitude in degrees north or east."""
    name = str(column.meaning)
    quantity, stated = QUANTITIES[name], direction_of(column, name)
    if stated and stated.is_reversed:
        if not stated.is_signed and (wrong := column.values < 0).any():
            side = "south" if name == "lat" else "west"
            remedy = f"Pass units={{{name!r}: {quantity.units!r}}} if the signs are already right."
            raise bad_cell(column, wrong, f"which is both negative and labelled as {side}. {remedy}")
        column.values = -column.values
    if key(column.units or "").startswith("rad"):
        column.values = np.degrees(column.values)
    column.units = None
    for other in table.columns:
        parts = re.fullmatch(r"(.+)_(min|minutes?|hem|hemisphere|dir|ns|ew)", key(other.header))
        if parts and headers.recognise(parts[1])[0] == name and column.rank != _CHOSEN:
            raise ValueError(
                f"{column.header!r} and {other.header!r} look like parts of one position. Join them as "
                f"signed decimal degrees, or pass columns={{{name!r}: {column.header!r}}} if it is complete."
            )
    low, high = quantity.plausible
    if (wrong := (column.values < low) | (column.values > high)).any():
        remedy = "Check for swapped columns, or list it in missing=[...]."
        raise bad_cell(column, wrong, f"which is no {quantity.long_name}. {remedy}")


def _variable(column: Column, meaning: str | None = None) -> xr.Variable:
    quantity = QUANTITIES.get(meaning or "")
    units = normalise(column.units, QUANTITIES.get(column.meaning or "")) if column.units else None
    attrs: dict[str, Any] = {"long_name": column.name or "unnamed column"}
    if quantity:
        attrs = quantity_attrs(quantity, None if meaning == "month" else units)
        if not units and meaning not in ("lat", "lon", "time", "month"):
            attrs = {
                name: value for name, value in attrs.items() if not name.startswith(("units", "standard"))
            }
    elif units and column.is_numeric:
        attrs["units"] = units
    # A second column of a known quantity must not be found as that quantity too, nor WHP's DEPTH as a depth.
    quantity_names = (
        QUANTITIES[meaning].standard_names if meaning in QUANTITIES else [column.attrs.get("standard_name")]
    )
    own = {
        name: value
        for name, value in column.attrs.items()
        if name != "standard_name" or (meaning == column.meaning and value in quantity_names)
    }
    if quantity and (kind := _LONG_NAMES.get(own.get("standard_name", ""))):
        attrs["long_name"] = kind
    elif meaning == "salinity" and units == "g kg-1":
        attrs |= {"long_name": "Absolute Salinity", "standard_name": "sea_water_salinity"}
    values = as_text(column.values) if column.values.dtype == object or meaning in LABELS else column.values
    return xr.Variable(OBS, values, attrs | own | {HEADER: column.header})


def _rivals(meaning: str, columns: list[Column]) -> list[Column]:
    """The columns that make up a quantity, best first."""
    columns = sorted(columns, key=lambda column: (column.rank, key(column.name) != meaning))
    if len(columns) > 1:
        columns = [column for column in columns if not column.blank().all()] or columns[:1]
    plain = [column for column in columns if column.rank == headers.PLAIN]
    if len(plain) > 1 and meaning not in LABELS and sum(key(column.name) == meaning for column in plain) != 1:
        raise ValueError(
            f"The columns {plain[0].header!r} and {plain[1].header!r} could each be {meaning}. Choose one "
            f"with columns={{{meaning!r}: {plain[0].header!r}}}, after renaming it if they are called alike."
        )
    if meaning in LABELS or meaning not in QUANTITIES:
        return columns[:1]
    labelled = bool(columns[0].units)
    mixable = QUANTITIES[meaning].unit_optional
    return columns[:1] + [
        column
        for column in columns[1:]
        if column not in plain
        and (mixable or bool(column.units) == labelled)
        and all(headers.is_unit_of(each.units, meaning) for each in (column, columns[0]) if each.units)
    ]


def _merge(
    ds: xr.Dataset, meaning: str, columns: list[Column], ledger: Ledger
) -> tuple[dict[str, xr.Variable], dict[str, xr.Variable]]:
    """A quantity from the best column that has a value in each row, with that column's header; and its companions."""
    variables = [_variable(column, meaning) for column in columns]
    companions = list(map(companions_of, columns, variables))
    if not same_units(variables, meaning):
        variables = in_common_units(
            [ds.assign({meaning: variable}) for variable in variables], meaning, ledger
        )
    values, origin = np.full(ds.sizes[OBS], np.nan), np.full(ds.sizes[OBS], "", object)
    counts, said = [], spread_out(ds, meaning, None, {})
    for column, variable, own in zip(columns, variables, companions, strict=True):
        taken = np.isnan(values) & ~np.isnan(variable.values)
        values[taken], origin[taken] = variable.values[taken], column.header
        said[:, taken] = spread_out(ds, meaning, variable.attrs.get("units"), own)[:, taken]
        counts.append(f"{column.header} ({taken.sum()})")
    comment = "Taken row by row from the first that has a good value: " + ", ".join(counts)
    return {
        meaning: xr.Variable(OBS, values, variables[0].attrs | {"comment": comment}),
        f"{meaning}_origin": xr.Variable(
            OBS, origin, {"long_name": f"column that gave each value of {meaning}"}
        ),
    }, gathered(said)


def _free_name(column: Column, taken: set[str]) -> str:
    """A name that no other variable has, and that would not pass for a quantity that the column is not."""
    name = identifier(column.name)
    seems = headers.recognise(name)[0]
    mistaken = column.meaning is None and seems in QUANTITIES
    if seems in ("ph", "pco2", "fco2"):
        mistaken = mistaken and identify(name).name in QUANTITIES
    elif not column.units and describe(seems or "").alias_needs_unit:
        mistaken = mistaken and name == seems
    if name in taken or mistaken:
        name = identifier(
            column.header if column.header != column.name else f"{column.name} {column.units or ''}"
        )
    reserved = name in taken or (mistaken and name == identifier(column.name))
    number = 2
    while reserved and f"{name}_{number}" in taken:
        number += 1
    return f"{name}_{number}" if reserved else name


def _make_numeric(column: Column, table: Table, options: Options) -> Counter[str]:
    """Read a column's numbers, and count the fills that went. A quantity must have some."""
    if column.meaning in ("time", *LABELS):
        return Counter()
    if column.meaning == "month":
        month_numbers(column)
    dropped = clean_numbers(column, table, options)
    if column.meaning in (*QUANTITIES, *TIME_PARTS) and not column.is_numeric:
        if column.rank == _CHOSEN or column.meaning in QUANTITIES:
            problem = f"which is not a number. Correct it, or pass columns={{{column.name!r}: None}}."
            raise bad_cell(column, ~column.blank(), problem)
        column.meaning = None
    return dropped


def _clean(table: Table, options: Options) -> dict[Column, Counter[str]]:
    """Blank the fills and the flagged values, and count them by column and reason."""
    flags = take_flags(table, options)
    dropped = {column: _make_numeric(column, table, options) for column in table.columns}
    for flag in flags:
        for column, counts in apply_flag(flag).items():
            dropped[column] += counts
    for column in table.columns:
        if column.rank != _CHOSEN and settle_u10(column, table):
            dropped[column] += clean_numbers(column, table, options)  # A speed has more fills.
        settle_limits(column)
    link_errors(table)
    if depth := depth_from_z(table, options):
        table.columns.append(depth)
        dropped[depth] = Counter()
    return dropped


def tidy(table: Table, options: Options) -> xr.Dataset:
    """The Dataset for one table."""
    table.drop_empty()
    settle_glodap(table)
    take_copied_marks(table)
    prefer_adjusted(table, options)
    _refuse_summary(table)
    _interpret(table, options)
    dropped = _clean(table, options)

    groups: dict[str, list[Column]] = {}
    for column in table.columns:
        if column.meaning in ("lat", "lon"):
            _orient(column, table)
        if column.meaning:
            groups.setdefault(column.meaning, []).append(column)
    parts = {name: groups[name][0] for name in TIME_PARTS if name in groups}
    timed = groups.pop("time", [])
    time, used = sampling_time(timed, parts, options, dropped)
    variables, names = {}, dict.fromkeys(used, "time")
    if time is not None:
        variables["time"] = _variable(
            Column(", ".join(column.header for column in used), "time", time), "time"
        )
    for column in timed:
        column.meaning = None
    made_of = {
        meaning: _rivals(meaning, columns) for meaning, columns in groups.items() if columns[0] not in used
    }
    for meaning, columns in made_of.items():
        variables[meaning], names[columns[0]] = _variable(columns[0], meaning), meaning

    ledger: Ledger = Counter()
    best, companions = xr.Dataset(variables), {}
    for meaning, columns in made_of.items():
        if len(columns) > 1 or columns[0].rank == headers.STAND_IN:
            merged, companions[meaning] = _merge(best, meaning, columns, ledger)
            variables |= merged
    taken = {*variables, OBS}
    for column in table.columns:
        if column not in names:
            name = names[column] = _free_name(column, taken)
            variables[name] = _variable(column)
            taken.add(name)
        name, own = names[column], identifier(column.name)
        if own not in (*QUANTITIES, *variables) and name not in COORDINATES:
            variables[name].attrs[ALSO_CALLED] = own
        if name not in companions:
            companions[name] = companions_of(column, variables[name])
        ledger.update({(name, reason): count for reason, count in dropped[column].items()})
    ds = xr.Dataset(with_companions(variables, companions))
    return with_ledger(ds.set_coords([name for name in COORDINATES if name in ds]), ledger)
