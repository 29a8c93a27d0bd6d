"""Sorting a table of samples into profiles."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.grid.geometry.sphere import chord_to_km, unit_vectors
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find, loaded
from xocean_ml.quantities.time.dates import DAY, is_dates, to_seconds

#: A longer pause, in seconds, starts a new profile: at a station, and where only the position tells.
_STATION_PAUSE, _CAST_PAUSE = DAY, DAY / 24
#: One station's label that turns up further away than this is another station's.
_STATION_KM = 50.0


def _along(ds: xr.Dataset, name: str | None, dim: str) -> np.ndarray | None:
    if name is None or name not in ds.variables or ds.variables[name].dims != (dim,):
        return None
    return loaded(ds.variables[name]).values


def _numbered(keys: Sequence[np.ndarray]) -> np.ndarray:
    """One number for each combination of keys, in the order in which they first appear."""
    table = pd.DataFrame(dict(enumerate(keys)))
    return table.groupby(list(table.columns), sort=False, dropna=False).ngroup().to_numpy()


def _seconds(inputs: Inputs, dim: str) -> np.ndarray:
    times = _along(inputs.ds, inputs.name("time"), dim)
    return to_seconds(times) if times is not None and is_dates(times) else np.zeros(inputs.ds.sizes[dim])


def _position(inputs: Inputs, axis: str, dim: str) -> np.ndarray:
    if _along(inputs.ds, inputs.name(axis), dim) is None:
        return np.zeros(inputs.ds.sizes[dim])
    return loaded(inputs.get(axis)).values.astype(float)


def _visits(inputs: Inputs, dim: str) -> np.ndarray:
    """Each stay at a station, or where samples have no station, at one position."""
    ds, nothing = inputs.ds, np.full(inputs.ds.sizes[dim], "", object)
    cruise, station, month = (_along(ds, inputs.name(name), dim) for name in ("cruise", "station", "month"))
    station = nothing if station is None else station
    is_named = pd.notna(station) & (station.astype(str) != "")
    lat, lon, seconds = _position(inputs, "lat", dim), _position(inputs, "lon", dim), _seconds(inputs, dim)
    position = [np.where(is_named, 0, degrees.round(3)) for degrees in (lat, lon % 360)]
    labels = [cruise, month if not seconds.any() else None]
    place = _numbered([station, *position, *(label for label in labels if label is not None)])

    order = np.lexsort((lon, lat, seconds, place))
    steps = np.linalg.norm(np.diff(unit_vectors(lat[order], lon[order]), axis=0), axis=-1)
    is_new = np.diff(place[order]) != 0
    is_new |= np.diff(seconds[order]) > np.where(is_named[order][1:], _STATION_PAUSE, _CAST_PAUSE)
    is_new |= chord_to_km(steps) > _STATION_KM
    visit = np.empty_like(place)
    visit[order] = np.append(0, is_new.cumsum())
    return pd.factorize(visit)[0]


def profile_numbers(ds: xr.Dataset, dim: str, by: Sequence[str] | None) -> np.ndarray:
    """Each sample's profile, counted from 0 in the table's order. Samples that agree in `by` share one."""
    if not by:
        return _visits(Inputs(ds), dim)
    keys = []
    for name in by:
        if (key := _along(ds, find(ds, name), dim)) is None:
            raise ValueError(f"by={name!r} does not have one value for each sample. Name a column that does.")
        keys.append(key)
    return _numbered(keys)
