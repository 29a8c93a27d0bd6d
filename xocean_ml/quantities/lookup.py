"""Finding a variable by what it means."""

import difflib
from typing import Any

import xarray as xr

from xocean_ml.quantities.table import QUANTITIES, Quantity, describe
from xocean_ml.quantities.units import normalise

QUANTITY = "xocean_ml_quantity"


def plain(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset with any pint quantities turned into plain arrays and `units` attributes."""
    # `_data`, because `data` would read a lazily opened file.
    quantified = any(hasattr(variable._data, "magnitude") for variable in ds.variables.values())
    if not quantified and not any(type(index).__name__ == "PintIndex" for index in ds.xindexes.values()):
        return ds
    import pint_xarray  # noqa: F401

    return ds.pint.dequantify(format="D")


def _by_standard_name(ds: xr.Dataset, quantity: Quantity) -> list[str]:
    if not any("standard_name" in variable.attrs for variable in ds.variables.values()):
        return []
    import cf_xarray  # noqa: F401

    holders = ds.cf.standard_names
    return [name for standard_name in quantity.standard_names for name in holders.get(standard_name, [])]


def _candidates(ds: xr.Dataset, quantity: Quantity) -> list[str]:
    if quantity.name in ds.variables:
        return [quantity.name]
    bounds = {variable.attrs.get("bounds") for variable in ds.variables.values()}
    attrs = {str(name): variable.attrs for name, variable in ds.variables.items() if name not in bounds}
    marked = [name for name in attrs if attrs[name].get(QUANTITY) == quantity.name]
    # A variable that goes by another quantity's name is that quantity, whatever its standard name says.
    others = QUANTITIES.keys() - {quantity.name}
    standard = [name for name in _by_standard_name(ds, quantity) if name in attrs and name not in others]
    found = list(dict.fromkeys(marked + standard))
    found = found or [name for name in attrs if name.lower() == quantity.name.lower()]
    found = found or [name for name in attrs if name.lower() in quantity.aliases]
    if not found and quantity.name in ("lat", "lon"):
        labelled = {name: str(attrs[name].get("units", "")) for name in attrs}
        found = [
            name
            for name, units in labelled.items()
            if units.lower().startswith("deg") and normalise(units) == quantity.units
        ]
    return found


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
    found = _candidates(ds, describe(name))
    if len(found) > 1:
        raise ValueError(
            f"{' and '.join(map(repr, found))} could each be {name}. Choose one: pass {name}={found[0]!r}, "
            f"or rename it to {name!r}."
        )
    return found[0] if found else None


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


def identify(name: str, attrs: dict[Any, Any] | None = None) -> Quantity:
    """The quantity that a variable with this name and these attributes holds: the reverse of `find`."""
    attrs = attrs or {}
    if known := QUANTITIES.get(name) or QUANTITIES.get(str(attrs.get(QUANTITY))):
        return known
    for quantity in QUANTITIES.values():
        if str(attrs.get("standard_name")) in quantity.standard_names:
            return quantity
    for quantity in QUANTITIES.values():
        if name.lower() in (quantity.name, *quantity.aliases):
            return quantity
    return describe(name)
