"""Wind speed: whether it is a time mean, and at what height it blew."""

import math
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.quantities.cf import SENSOR_HEIGHT, is_height
from xocean_ml.quantities.door.companions import PARTLY_FILLED, companion_names
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find, loaded
from xocean_ml.quantities.table import Quantity
from xocean_ml.quantities.time.averaging import averaging_days
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, DAILY, WEEK
from xocean_ml.quantities.units import normalise

KINDS = ("mean", "instantaneous")
_HEIGHT = Quantity("height", "the height of an anemometer", "m", plausible=(0.3, 200))
#: Air temperatures are stated at this height, and merging leaves their coordinate on every variable.
_SCREEN_HEIGHT = 2.0
_DRAG, _VON_KARMAN = 0.0013, 0.4


def _from_components(inputs: Inputs) -> bool:
    return not inputs.has("wind_speed") and inputs.has("eastward_wind") and inputs.has("northward_wind")


def wind_name(inputs: Inputs) -> str | None:
    """The variable whose attributes and axes describe the wind."""
    return inputs.name("eastward_wind" if _from_components(inputs) else "wind_speed")


def mixed_origin(inputs: Inputs) -> str | None:
    """Where `collocate` filled gaps in a measured wind: the flag, which holds the grid's averaging period."""
    name = wind_name(inputs)
    flag = companion_names(inputs.ds, name).get("filled") if name else None
    return flag if flag and AVERAGING_PERIOD in inputs.ds.variables[flag].attrs else None


def period_of(inputs: Inputs) -> float | None:
    """The days over which the wind was averaged, if the data show it."""
    name = wind_name(inputs)
    return averaging_days(inputs.ds, name) if name else None


def infer_kind(inputs: Inputs, days: float | None) -> str | None:
    """ "mean" for a period of a week or longer, "instantaneous" for a day or less; None if nothing settles it."""
    if origin := mixed_origin(inputs):
        days = averaging_days(inputs.ds, origin)
    if days is None or DAILY < days < WEEK:
        return None
    return "mean" if days >= WEEK else "instantaneous"


def unknown_kind(inputs: Inputs) -> ValueError:
    return ValueError(
        f"The data do not show over what period {wind_name(inputs)!r} was averaged, and that changes the flux by "
        "about 20 %. Pass wind_kind='mean' for means of a week or longer, or wind_kind='instantaneous' for "
        "daily or finer winds."
    )


def read_wind_speed(inputs: Inputs, kind: str | None) -> xr.Variable:
    """The speed in m s-1, made from the components if they are all there is and are not time means."""
    if not _from_components(inputs):
        return inputs.get("wind_speed")
    if kind is None:
        raise unknown_kind(inputs)
    if kind == "mean":
        raise ValueError(
            f"{wind_name(inputs)!r} and {inputs.name('northward_wind')!r} are time means, and the speed of the "
            "mean wind is less than the mean speed. Supply 'wind_speed', or daily or finer components."
        )
    return np.hypot(inputs.get("eastward_wind"), inputs.get("northward_wind"))  # type: ignore[return-value]


def _height_coordinates(ds: xr.Dataset, name: str) -> list[str]:
    wind = ds.variables[name]
    listed = str(wind.attrs.get("coordinates") or wind.encoding.get("coordinates") or "").split()
    candidates = dict.fromkeys(map(str, [*listed, *wind.dims] if listed else ds.coords))
    return [
        one
        for one in candidates
        if one in ds.variables and is_height(one, ds.variables[one].attrs)
        if set(ds.variables[one].dims) <= set(wind.dims) and loaded(ds.variables[one]).any()
    ]


def height_attrs(ds: xr.Dataset, name: str) -> dict[str, float]:
    """A variable's one height as an attribute, for where its coordinate cannot follow it."""
    heights = [ds.variables[one] for one in _height_coordinates(ds, name)]
    if len(heights) != 1 or heights[0].size != 1 or normalise(str(heights[0].attrs.get("units", ""))) != "m":
        return {}
    metres = float(heights[0].values.item())
    return {SENSOR_HEIGHT: metres} if metres > _SCREEN_HEIGHT else {}


def _own_height(inputs: Inputs, name: str) -> xr.Variable | None:
    """The height in m that a wind's coordinate or its `sensor_height` attribute states."""
    ds, attrs = inputs.ds, inputs.ds.variables[name].attrs
    heights = _height_coordinates(ds, name)
    if len(heights) > 1:
        raise ValueError(
            f"{' and '.join(map(repr, heights))} could each be the height of {name!r}. Pass wind_height=."
        )
    if not heights:
        return _constant_height(attrs[SENSOR_HEIGHT]) if SENSOR_HEIGHT in attrs else None
    if (loaded(ds.variables[heights[0]]) == 10).all():
        return None
    metres = _read_height(inputs, heights[0])
    if metres.size == 1 and not metres.values.item() > _SCREEN_HEIGHT:
        raise ValueError(
            f"The coordinate {heights[0]!r} is {ds.variables[heights[0]].values.item():g}, which is more likely "
            f"another variable's height than that of {name!r}. Pass wind_height=, such as 10."
        )
    return metres


def _read_height(inputs: Inputs, name: str) -> xr.Variable:
    return Inputs(xr.Dataset({"height": inputs.ds.variables[name].to_base_variable()})).get(_HEIGHT)


def _constant_height(height: Any) -> xr.Variable:
    low, high = _HEIGHT.plausible
    try:
        metres = float(height.removesuffix("m") if isinstance(height, str) else height)
    except (TypeError, ValueError):
        metres = math.nan
    if not low <= metres <= high:
        raise ValueError(
            f"The wind's height must be from {low:g} to {high:g} metres, not {height!r}. Pass wind_height=."
        )
    return xr.Variable((), metres)


def _in_words(metres: xr.Variable) -> str:
    return f"{metres.values.item():g} m" if metres.size == 1 else "varying"


def to_ten_metres(inputs: Inputs, height: float | str | None) -> tuple[xr.Variable | None, str]:
    """The factor that takes the wind to 10 m in a neutral profile, if it needs one, and a note of its height."""
    name = wind_name(inputs)
    if name is None:
        return None, "10 m"
    if isinstance(height, str):
        metres: xr.Variable | None = _read_height(inputs, find(inputs.ds, "wind_height", height))
    elif height is None:
        metres = _own_height(inputs, name)
    else:
        metres = _constant_height(height)
    note = "10 m" if metres is None else _in_words(metres)
    origin = companion_names(inputs.ds, name).get("filled")
    if origin and (height is None or PARTLY_FILLED in inputs.ds.variables[name].attrs):
        filled = inputs.ds.variables[origin]
        of_the_grid = float(filled.attrs.get(SENSOR_HEIGHT, 10))
        if note != f"{of_the_grid:g} m":
            measured = 10.0 if metres is None else metres
            metres = xr.apply_ufunc(
                np.where, filled.to_base_variable() > 0, of_the_grid, measured, dask="allowed"
            )
            note = f"{note} where measured, and otherwise {of_the_grid:g} m"
    if metres is None or note == "10 m":
        return None, note
    factor = 1 / (1 + math.sqrt(_DRAG) / _VON_KARMAN * np.log(metres / 10))
    return factor, f"{note}, brought to 10 m"  # type: ignore[return-value]
