"""Names whose meaning depends on the other columns of their table."""

import re

import numpy as np

from xocean_ml.io.observations.columns.headers import is_unit_of, key
from xocean_ml.io.observations.columns.numbers import SMALL_FILLS, as_text
from xocean_ml.io.observations.table import Column, Options, Table

#: A speed that is slightly negative is an anemometer's offset, in a calm.
_CALM = -0.5


def settle_u10(column: Column, table: Table) -> bool:
    """On a ship, U10 without V10 is the speed at 10 m. Its fills and flagged values must be gone by now.

    Returns whether the column is no component after all.
    """
    meanings = {other.meaning for other in table.columns}
    if key(column.name) != "u10" or column.meaning != "eastward_wind" or "northward_wind" in meanings:
        return False
    negative = column.values[column.values < _CALM]
    is_signed = not np.isin(negative, np.array([-1, *SMALL_FILLS], negative.dtype)).all()
    if is_signed or column.attrs.get("standard_name") == "eastward_wind":
        return False
    column.meaning = None if "wind_speed" in meanings else "wind_speed"
    return True


def depth_from_z(table: Table, options: Options) -> Column | None:
    """Where a table has no other vertical, a `z` that is never above zero is a height: minus the depth."""
    heights = [column for column in table.columns if key(column.name) == "z" and not column.settled]
    if len(heights) != 1 or any(column.meaning in ("depth", "pressure") for column in table.columns):
        return None
    (z,) = heights
    units = z.units or options.units.get("depth")
    is_below = z.is_numeric and (z.values < 0).any() and not (z.values > 0).any()
    if not is_below or not is_unit_of(units or "m", "depth"):
        return None
    if not z.units:
        options.matched.add(("units", "depth"))
    comment = f"{z.header}, which counts upwards, with its sign changed"
    return Column(z.header, "depth", 0.0 - z.values, units, "depth", attrs={"comment": comment})


def reconsider(columns: list[Column], table: Table) -> None:
    """Correct the meanings that the headers of these columns gave by themselves."""
    named = {key(column.name).removeprefix("g2"): column for column in table.columns}
    for column in columns:
        name = key(column.name)
        if name == "kd" and "wavelength" in named and (as_text(named["wavelength"].values) != "490").any():
            column.meaning = None
        # A value at the laboratory's temperature must not join those in situ.
        at_laboratory = re.compile(rf"{column.meaning}_?(tmp|temp|temperature)")
        if column.meaning in ("ph", "pco2", "fco2") and "situ" not in name:
            column.meaning = None if any(map(at_laboratory.fullmatch, named)) else column.meaning
