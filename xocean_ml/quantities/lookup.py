"""Finding a variable by what it means."""

import sys
from collections import deque
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import is_lazy
from xocean_ml.compute.tasks import active_client
from xocean_ml.quantities.cf import ALSO_CALLED, QUANTITY, Metadata, metadata
from xocean_ml.quantities.choices import suggestion
from xocean_ml.quantities.table import QUANTITIES, Quantity, describe
from xocean_ml.quantities.units import conversion, normalise

_CF_AXES = {
    "lat": ["latitude"],
    "lon": ["longitude"],
    "time": ["T"],
    "depth": ["vertical", "Z"],
    "pressure": ["vertical", "Z"],
}
#: By dask name. `chunk` makes bounds and marks lazy, and dask takes a millisecond to give each back.
_recently_loaded: deque[tuple[str, np.ndarray]] = deque(maxlen=32)
_MOST_KEPT = 20_000


class AmbiguousError(ValueError):
    """Several variables could be one quantity."""

    names: list[str]


def _is_quantified(variable: xr.Variable) -> bool:
    # `data` would read a lazily opened file. Only pint-xarray quantifies those, and it takes their `units`.
    if "source" in variable.encoding and ("units" in variable.attrs or "pint_xarray" not in sys.modules):
        return False
    return not isinstance(variable, xr.IndexVariable) and hasattr(variable.data, "magnitude")


def plain(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset with any pint quantities turned into plain arrays and `units` attributes."""
    quantified = any(map(_is_quantified, ds.variables.values()))
    if not quantified and not any(type(index).__name__ == "PintIndex" for index in ds.xindexes.values()):
        return ds
    import pint_xarray  # noqa: F401

    return ds.pint.dequantify(format="D")


def loaded(coordinate: xr.Variable) -> xr.Variable:
    """A coordinate or its bounds in memory. Unlike data, these are needed to lay out lazy work."""
    if not is_lazy(coordinate):
        return coordinate.to_base_variable() if isinstance(coordinate, xr.IndexVariable) else coordinate
    name = coordinate.data.name
    if (values := dict(tuple(_recently_loaded)).get(name)) is None:
        values = coordinate.data.compute(scheduler=active_client() or "synchronous")
        if values.size <= _MOST_KEPT:
            _recently_loaded.append((name, values.copy()))
    else:
        values = values.copy()
    return xr.Variable(coordinate.dims, values, coordinate.attrs, coordinate.encoding)


def only_along(variable: xr.Variable, dims: Collection[Any]) -> xr.Variable:
    """Bounds, marks or sizes without the other dimensions over which `concat` or `where` has spread them."""
    others = [dim for dim in variable.dims if dim not in dims]
    return variable.reduce(np.fmax.reduce, others) if others else variable


def _could_be(quantity: Quantity, units: Any) -> bool:
    """A "Kd" in L kg-1 is no attenuation coefficient."""
    try:
        return not (units and quantity.units) or bool(conversion(str(units), quantity.units, quantity))
    except ValueError:
        return False


def _is_under_water(name: str, described: Metadata, quantity: Quantity) -> bool:
    """Whether a vertical coordinate may hold the sea's depth or pressure, and not the air's."""
    attrs = described.attrs[name]
    if len(described.dims[name]) > 1 or name in QUANTITIES or name.lower().startswith(("height", "alt")):
        return False
    if attrs.get("standard_name", "depth") != "depth" or "units" not in attrs:
        return False
    if quantity.name == "pressure":
        return normalise(attrs["units"]) == quantity.units
    return _could_be(quantity, attrs["units"])


def _by_cf_axis(described: Metadata, quantity: Quantity) -> list[str]:
    found = [name for role in _CF_AXES[quantity.name] for name in described.axes.get(role, [])]
    if quantity.name in ("depth", "pressure"):
        found = [name for name in found if _is_under_water(name, described, quantity)]
    elif quantity.name == "time":
        found = [name for name in found if name not in QUANTITIES]
    else:
        spelled = {name: attrs.get("units", "") for name, attrs in described.attrs.items()}
        angles = [name for name, units in spelled.items() if units.lower().startswith("deg")]
        found += [name for name in angles if normalise(spelled[name]) == quantity.units]
    return list(dict.fromkeys(found))


def _in_use(names: list[str], described: Metadata) -> list[str]:
    """Of several coordinates with one meaning, those on which the data lie."""
    others = [dims for name, dims in described.dims.items() if len(dims) > 1 and name not in names]
    axes = [name for name in names if described.dims[name] == (name,) and any(name in d for d in others)]
    return axes or [name for name in names if name in described.auxiliary] or names


def _formerly(described: Metadata, label: str) -> list[str]:
    """The variable that a reader made from a column of that name. Its companions and copies come after it."""
    holders = [name for name, attrs in described.attrs.items() if label in attrs.get(ALSO_CALLED, "").split()]
    return holders[:1]


@lru_cache(maxsize=4096)
def _matches(described: Metadata, quantity_name: str) -> list[str]:
    quantity = describe(quantity_name)
    names = [name for name in described.attrs if name not in described.bounds.values()]
    marked = [name for name in names if described.attrs[name].get(QUANTITY) == quantity.name]
    holders = [name for label in quantity.standard_names for name in described.standard_names.get(label, [])]
    # A variable that goes by another quantity's name is that quantity, whatever its standard name says.
    found = list(
        dict.fromkeys(marked + [name for name in holders if name in names and name not in QUANTITIES])
    )
    found = found or [name for name in names if name.lower() == quantity.name.lower()]
    found = found or [name for name in names if name.lower() in quantity.aliases]
    if quantity.name == "temperature":  # With no other, a `potential_temperature` serves, as a `thetao` does.
        found = found or [name for name in holders if name == "potential_temperature"]
    if quantity.name not in QUANTITIES:
        return _formerly(described, quantity.name) or found
    if quantity.name not in _CF_AXES:
        return found
    found = found or [name for name in _by_cf_axis(described, quantity) if name in names]
    return _in_use(found, described) if len(found) > 1 else found


@lru_cache(maxsize=512)
def _two_dimensional(described: Metadata) -> dict[str, tuple[str, str]]:
    """For a grid with 1-D axes and 2-D positions too, the two names of "lat" and of "lon"."""
    pairs = {}
    for axis in ("lat", "lon"):
        quantity = describe(axis)
        spellings = (axis, *quantity.aliases)
        names = [name for name in described.dims if name.lower() in spellings]
        names += _by_cf_axis(described, quantity)
        lines = {name for name in names if described.dims[name] == (name,)}
        maps = {name for name in names if len(described.dims[name]) == 2} - set(described.bounds.values())
        if len(lines) == len(maps) == 1:
            pairs[axis] = (lines.pop(), maps.pop())
    plane = {line for line, _ in pairs.values()}
    is_whole = len(pairs) == 2 and all(set(described.dims[true]) == plane for _, true in pairs.values())
    return pairs if is_whole else {}


def _repeats(ds: xr.Dataset, line: str, positions: str) -> bool:
    """Whether 2-D positions only repeat an axis, as the grid's outer and middle rows and columns show."""
    true = ds.variables[positions]
    probe = {dim: np.linspace(0, size - 1, min(size, 9)).astype(int) for dim, size in true.sizes.items()}
    apart = loaded(true.isel(probe)) - loaded(ds.variables[line]).isel({line: probe[line]})
    return not (np.abs((apart.values + 180) % 360 - 180) > 1e-3).any()


def _candidates(ds: xr.Dataset, name: str, described: Metadata | None) -> list[str]:
    if name in ds.variables and name not in ("lat", "lon"):
        return [name]
    described = described or metadata(ds)
    if name in ("lat", "lon") and (pairs := _two_dimensional(described)):
        line, positions = pairs[name]
        return [line if all(_repeats(ds, *pair) for pair in pairs.values()) else positions]
    if name in ds.variables:
        return [name]
    found = _matches(described, name)
    if name == "depth":  # Counted upward, the sea lies below zero, and an anemometer above.
        upward = [one for one in found if described.attrs[one].get("positive", "").lower() == "up"]
        aloft = [one for one in upward if one.lower() != name and loaded(ds.variables[one]).min() > 0]
        return [one for one in found if one not in aloft]
    return found


def find_optional(
    ds: xr.Dataset, name: str, given: str | None = None, described: Metadata | None = None
) -> str | None:
    """The variable that holds the quantity `name`, or None.

    In order: the caller's choice, the name itself, a CF standard name, an alias, a CF axis. Two matches are
    an error. `described` is the Dataset's `metadata`, for a caller that asks many times.
    """
    if given is not None:
        if not isinstance(given, str):
            raise TypeError(
                f"{name}= takes the name of a variable in the Dataset, not {type(given).__name__}."
            )
        if given not in ds.variables and (renamed := _formerly(described or metadata(ds), given)):
            return renamed[0]
        if given not in ds.variables:
            raise ValueError(
                f"{name}={given!r} names no variable. {suggestion(given, ds.variables, 'The Dataset has')}"
            )
        return given
    found = _candidates(ds, name, described)
    if len(found) > 1:
        error = AmbiguousError(
            f"{' and '.join(map(repr, found))} could each be {name}. Choose one: pass {name}={found[0]!r}, "
            f"or rename it to {name!r}."
        )
        error.names = found
        raise error
    return found[0] if found else None


def check_name(name: Any) -> str:
    """The name of a variable, or an error for a DataArray or a list in its place."""
    if not isinstance(name, str):
        raise TypeError(f"Give the name of one variable, such as 'dms', not a {type(name).__name__}.")
    return name


def missing(ds: xr.Dataset, name: str) -> ValueError:
    """The error for a quantity that the Dataset lacks."""
    return ValueError(
        f"No variable holds {name!r}. Add it, or name the one that does with {name}='...'. "
        + suggestion(name, ds.variables, "The Dataset has")
    )


def find(ds: xr.Dataset, name: str, given: str | None = None) -> str:
    """Like `find_optional`, but an absent quantity is an error that says what to pass."""
    if (found := find_optional(ds, name, given)) is None:
        raise missing(ds, name)
    return found


def temperature_scale(name: str, attrs: dict[Any, Any]) -> str | None:
    """The CF name of a temperature that is not in situ. ROMS, POP and MOM say so only in a long name."""
    said = str(attrs.get("standard_name") or attrs.get("long_name", "")).lower()
    for scale in ("conservative", "potential"):
        if scale in said:
            return f"sea_water_{scale}_temperature"
    is_models = name.lower() in ("thetao", "toce", "votemper") and "standard_name" not in attrs
    return "sea_water_potential_temperature" if is_models else None


def identify(name: str, attrs: dict[Any, Any] | None = None) -> Quantity:
    """The quantity that a variable with this name and these attributes holds: the reverse of `find`."""
    lacks_unit = attrs is not None and not attrs.get("units")
    attrs = attrs or {}
    if known := QUANTITIES.get(name) or QUANTITIES.get(str(attrs.get(QUANTITY))):
        return known
    for quantity in QUANTITIES.values():
        if str(attrs.get("standard_name")) in quantity.standard_names:
            return quantity
    for quantity in QUANTITIES.values():
        if name.lower() in (quantity.name, *quantity.aliases) and _could_be(quantity, attrs.get("units")):
            return describe(name) if lacks_unit and quantity.alias_needs_unit else quantity
    return describe(name)
