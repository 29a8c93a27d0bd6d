"""Finding a variable by what it means."""

import difflib
from functools import lru_cache
from typing import Any

import xarray as xr

from xocean_ml.compute.tasks import active_client
from xocean_ml.quantities.table import QUANTITIES, Quantity, describe
from xocean_ml.quantities.units import conversion, normalise

QUANTITY = "xocean_ml_quantity"


def plain(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset with any pint quantities turned into plain arrays and `units` attributes."""
    # `_data`, because `data` would read a lazily opened file.
    quantified = any(hasattr(variable._data, "magnitude") for variable in ds.variables.values())
    if not quantified and not any(type(index).__name__ == "PintIndex" for index in ds.xindexes.values()):
        return ds
    import pint_xarray  # noqa: F401

    return ds.pint.dequantify(format="D")


def loaded(coordinate: xr.Variable) -> xr.Variable:
    """A coordinate or its bounds in memory. Unlike data, these are needed to lay out lazy work."""
    return coordinate.to_base_variable().compute(scheduler=active_client() or "synchronous")


def bounds_name(ds: xr.Dataset, coordinate: Any, kind: str = "bounds") -> str | None:
    """The variable that holds a coordinate's "bounds" or "climatology", if the Dataset has it."""
    variable = ds.variables[coordinate]
    name = variable.attrs.get(kind) or variable.encoding.get(kind)
    return name if isinstance(name, str) and name in ds.variables else None


_TELLING_ATTRS = ("standard_name", "units", "bounds", QUANTITY)


@lru_cache(maxsize=256)
def _standard_names(labels: tuple[tuple[str, str], ...]) -> dict[str, list[str]]:
    import cf_xarray  # noqa: F401

    return xr.Dataset({name: ((), 0, {"standard_name": label}) for name, label in labels}).cf.standard_names


@lru_cache(maxsize=4096)
def _matches(variables: tuple[tuple[str, ...], ...], quantity_name: str) -> list[str]:
    """Search (name, *telling attributes) rows. Cached, since one verb asks the same many times over."""
    quantity, bounds = describe(quantity_name), {row[3] for row in variables}
    rows = [row for row in variables if row[0] not in bounds]
    marked = [name for name, *_, mark in rows if mark == quantity.name]
    # A variable that goes by another quantity's name is that quantity, whatever its standard name says.
    labels = tuple((name, label) for name, label, *_ in rows if label and name not in QUANTITIES)
    holders = _standard_names(labels) if labels else {}
    found = list(
        dict.fromkeys(marked + [name for label in quantity.standard_names for name in holders.get(label, [])])
    )
    found = found or [name for name, *_ in rows if name.lower() == quantity.name.lower()]
    found = found or [name for name, *_ in rows if name.lower() in quantity.aliases]
    if not found and quantity.name in ("lat", "lon"):
        angles = [(name, units) for name, _, units, *_ in rows if units.lower().startswith("deg")]
        found = [name for name, units in angles if normalise(units) == quantity.units]
    return found


def _candidates(ds: xr.Dataset, name: str) -> list[str]:
    if name in ds.variables:
        return [name]
    rows = [
        (str(label), *[str(attrs.get(key, "")) for key in _TELLING_ATTRS])
        for label, variable in ds.variables.items()
        for attrs in [variable.attrs]
    ]
    return _matches(tuple(rows), name)


def _suggestion(ds: xr.Dataset, name: str) -> str:
    names = [str(variable) for variable in ds.variables]
    if close := difflib.get_close_matches(name, names, 1):
        return f"Did you mean {close[0]!r}?"
    return f"The Dataset has: {', '.join(names[:30]) or 'nothing'}{', ...' if len(names) > 30 else ''}."


def find_optional(ds: xr.Dataset, name: str, given: str | None = None) -> str | None:
    """The variable that holds the quantity `name`, or None.

    In order: the caller's choice, the name itself, a CF standard name, an alias. Two matches are an error.
    """
    if given is not None:
        if not isinstance(given, str):
            raise TypeError(
                f"{name}= takes the name of a variable in the Dataset, not {type(given).__name__}."
            )
        if given not in ds.variables:
            raise ValueError(f"{name}={given!r} names no variable. {_suggestion(ds, given)}")
        return given
    found = _candidates(ds, name)
    if len(found) > 1:
        raise ValueError(
            f"{' and '.join(map(repr, found))} could each be {name}. Choose one: pass {name}={found[0]!r}, "
            f"or rename it to {name!r}."
        )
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
        + _suggestion(ds, name)
    )


def find(ds: xr.Dataset, name: str, given: str | None = None) -> str:
    """Like `find_optional`, but an absent quantity is an error that says what to pass."""
    if (found := find_optional(ds, name, given)) is None:
        raise missing(ds, name)
    return found


def _could_be(quantity: Quantity, units: Any) -> bool:
    """A "Kd" in L kg-1 is no attenuation coefficient."""
    try:
        return not (units and quantity.units) or bool(conversion(str(units), quantity.units, quantity))
    except ValueError:
        return False


def identify(name: str, attrs: dict[Any, Any] | None = None) -> Quantity:
    """The quantity that a variable with this name and these attributes holds: the reverse of `find`."""
    attrs = attrs or {}
    if known := QUANTITIES.get(name) or QUANTITIES.get(str(attrs.get(QUANTITY))):
        return known
    for quantity in QUANTITIES.values():
        if str(attrs.get("standard_name")) in quantity.standard_names:
            return quantity
    for quantity in QUANTITIES.values():
        if name.lower() in (quantity.name, *quantity.aliases) and _could_be(quantity, attrs.get("units")):
            return quantity
    return describe(name)
