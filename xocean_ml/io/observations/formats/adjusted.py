"""Argo's adjusted values, which outrank the raw ones. Copernicus, ERDDAP and argopy keep the same names."""

import numpy as np
import pandas as pd

from xocean_ml.io.observations.columns.headers import TIME_PARTS, recognise
from xocean_ml.io.observations.columns.numbers import as_text, clean_numbers
from xocean_ml.io.observations.table import Column, Options, Table

#: The parameters that a profile's own `DATA_MODE` speaks for.
_CORE = ("PRES", "TEMP", "PSAL", "CNDC")
_FLAGS = list("12345678")
#: "Value changed", which is what an adjusted value is. Most chlorophyll near the surface has it.
_CHANGED, _PROBABLY_GOOD = "5", "2"
_PLATFORMS = ("PLATFORM_NUMBER", "PLATFORM_CODE", "PLATFORM", "WMO", "WMO_ID", "FLOAT", "FLOAT_ID")
_WHERE_AND_WHEN = ("station", "time", "lat", "lon", "month", *TIME_PARTS)


def _profiles(named: dict[str, Column], length: int) -> np.ndarray:
    """A number for each row's profile: by float and cycle, or without cycles by float, time and place."""
    telling = ("cruise",) if "CYCLE_NUMBER" in named else ("cruise", *_WHERE_AND_WHEN)
    keys = [
        name
        for name, column in named.items()
        if name in (*_PLATFORMS, "CYCLE_NUMBER", "DIRECTION", "N_PROF")
        or (column.meaning or recognise(name)[0]) in telling
    ]
    labels = pd.DataFrame({key: named[key].values for key in keys}, index=range(length))
    return (
        labels.groupby(list(labels), dropna=False).ngroup().to_numpy()
        if labels.size
        else np.zeros(length, int)
    )


def _modes(name: str, named: dict[str, Column]) -> np.ndarray | None:
    stated = named.get(f"{name}_DATA_MODE") or (named.get("DATA_MODE") if name in _CORE else None)
    return as_text(stated.values) if stated else None


def _keep_changed(named: dict[str, Column]) -> None:
    """argopy puts adjusted values under the raw names, so that only the data mode shows what they are."""
    for name in named:
        flags = named.get(f"{name}_QC")
        if flags and f"{name}_ADJUSTED" not in named and (mode := _modes(name, named)) is not None:
            changed = np.isin(mode, ["A", "D"]) & (as_text(flags.values) == _CHANGED)
            good = int(_PROBABLY_GOOD) if flags.is_numeric else _PROBABLY_GOOD
            flags.values = np.where(changed, good, flags.values)


def _is_adjusted(name: str, named: dict[str, Column], profiles: np.ndarray) -> np.ndarray:
    """By the data mode; where none is stated, throughout each profile that has an adjusted value or flag."""
    seen = ~named[f"{name}_ADJUSTED"].blank()
    if flags := named.get(f"{name}_ADJUSTED_QC"):
        seen |= np.isin(as_text(flags.values), _FLAGS)
    evident = np.bincount(profiles, seen)[profiles] > 0
    if (mode := _modes(name, named)) is None:
        return evident
    return np.isin(mode, ["A", "D"]) | (evident & (mode != "R"))


def prefer_adjusted(table: Table, options: Options) -> None:
    """Make one column of each raw and adjusted pair, and one of their flags. A bad adjusted value stays missing."""
    named = {column.name.upper(): column for column in table.columns}
    names = [name.removesuffix("_ADJUSTED") for name in named if name.endswith("_ADJUSTED")]
    is_argo = bool({"PLATFORM_NUMBER", "CYCLE_NUMBER"} & named.keys())
    if is_argo:
        table.fills += (99999.0,)
    _keep_changed(named)
    names = [name for name in names if is_argo or f"{name}_ADJUSTED_QC" in named]
    profiles = _profiles(named, table.length) if names else np.empty(0, int)
    for name in names:
        raw, raw_flags = named.get(name), named.get(f"{name}_QC")
        adjusted, flags = named[f"{name}_ADJUSTED"], named.get(f"{name}_ADJUSTED_QC")
        error = named.get(f"{name}_ADJUSTED_ERROR")
        for column in filter(None, (raw, adjusted, error)):
            clean_numbers(column, table, options)
        chosen = _is_adjusted(name, named, profiles) if raw else np.ones(table.length, bool)
        if kept := flags or raw_flags:
            own, other = (as_text(each.values) if each else "" for each in (flags, raw_flags))
            accepted = np.where(own == _CHANGED, _PROBABLY_GOOD, own)
            kept.values = np.where(chosen, accepted, other).astype(object)
            kept.name, kept.scheme = f"{adjusted.name[: len(name)]}_QC", kept.scheme or "argo"
            kept.targets = [raw or adjusted]
            table.columns = [column for column in table.columns if column is not raw_flags or column is kept]
        if raw:
            lost = (chosen & adjusted.blank() & ~raw.blank()).sum()
            raw.values = np.where(chosen, adjusted.values, raw.values)
            raw.attrs["comment"] = (
                f"{adjusted.header} in {chosen.sum()} of {chosen.size} rows, else {raw.header}"
            )
            if lost:
                raw.attrs["comment"] += f". Raw values left out for want of an adjusted one: {lost}"
            table.columns.remove(adjusted)
        else:
            adjusted.name = adjusted.name[: len(name)]
        if error:
            error.name = f"{error.name[: len(name)]}_error"
            error.values = np.where(chosen, error.values, np.nan)
    for name, column in named.items():
        if is_argo and name.endswith("_QC") and not name.startswith("PROFILE_"):
            column.scheme = column.scheme or "argo"
