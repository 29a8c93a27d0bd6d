"""What a variable's units make of its total."""

import re
from dataclasses import replace
from typing import Literal, NamedTuple

import xarray as xr

from xocean_ml.chemistry.gases import GAS, MOLAR_MASS, Budget, budget_of
from xocean_ml.quantities.table import Quantity
from xocean_ml.quantities.units import conversion, is_activity

#: On a total that is the mass of one element, such as "S".
ELEMENT = "element"
#: On an amount per area: "depth" or "time". A file's `cell_methods` may name only the axes that it has.
SUMMED_OVER = "xocean_ml_summed_over"
_GRAMS = {"Tg": 1e12, "Pg": 1e15}
#: A "column" is a stock per area, and "accumulated" is what a flux has brought to an area in a step.
Kind = Literal["mean", "flux", "stock", "column", "accumulated"]
_PER: dict[Kind, str] = {"flux": "m-2 d-1", "stock": "m-3", "column": "m-2"}


class Amount(NamedTuple):
    kind: Kind
    #: The units to sum in, the factor to the result, and the result's units.
    summed_in: str | None
    scale: float
    units: str | None
    words: str
    #: The element whose mass a total is, if it is not the compound's.
    element: str | None = None


def is_summed_over(variable: xr.Variable, axis: str) -> bool:
    """Like a unit, our attribute or CF's `cell_methods` say what the numbers are."""
    said = re.search(rf"\b{axis}: sum\b", str(variable.attrs.get("cell_methods", "")))
    return variable.attrs.get(SUMMED_OVER) == axis or bool(said)


def _in_bulk(kind: Kind, amount: str, budget: Budget | None) -> tuple[float, str, str, str | None]:
    if kind in ("stock", "column"):
        return (
            (1e-15, "PBq", "inventory of", None)
            if amount == "Bq"
            else (1e-12, f"T{amount}", "inventory of", None)
        )
    if budget and amount == "mol":
        return budget.grams / _GRAMS[budget.units], budget.units, f"{budget.name} in the total", budget.symbol
    return 1e-12, f"T{amount}", "total", None


def total_of(
    name: str, units: str | None, quantity: Quantity, owner: xr.Variable, per_area: bool
) -> tuple[Amount, Quantity]:
    """The total of a variable, in bulk or `per_area`; and its quantity, with any molar mass that `owner` gives."""
    if GAS in owner.attrs and MOLAR_MASS in owner.attrs:
        quantity = replace(quantity, molar_mass=float(owner.attrs[MOLAR_MASS]))
    budget = budget_of(quantity.name, owner.attrs)
    # A mass from elsewhere may be the compound's or an element's, and is then totalled as it is.
    in_moles = "mol" in (units or "") or (budget is not None and quantity.molar_mass is not None)
    amounts = ("mol", "g") if in_moles else ("g", "mol")
    for amount in ("Bq",) if is_activity(units) else amounts:
        for kind, per in _PER.items():
            try:
                factor, _, density_power = conversion(units or "1", f"{amount} {per}", quantity)
            except ValueError:
                continue
            kind = "accumulated" if kind == "column" and is_summed_over(owner, "time") else kind
            found = Amount(kind, f"{amount} {per}", *_in_bulk(kind, amount, budget))
            if per_area:
                words = "column inventory of" if kind == "stock" else "time integral of"
                found = Amount(kind, found.summed_in, 1.0, f"{amount} m-2", words)
            if not density_power:  # Converting the sum is quicker than converting each cell.
                found = found._replace(summed_in=units, scale=found.scale * factor)
            return found, quantity
    raise ValueError(
        f"{name!r} has the units {units!r}, which are neither a concentration nor a flux per area, so it has "
        "no total. Use mean(), or set its 'units' attribute."
    )
