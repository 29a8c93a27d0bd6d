"""How uncertainty travels: the error's structure in attributes, and companions through formulas."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, fields
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import pointwise
from xocean_ml.quantities.door.companions import COMPANIONS
from xocean_ml.quantities.door.edits import NEVER_NEGATIVE, OVER_MEDIAN, REACH_OVER_STD
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import missing
from xocean_ml.quantities.table import Quantity
from xocean_ml.quantities.time.pairing import on_time_axis

#: On `_lower`, `_upper` and `_std`: the share of samples that the interval is meant to hold.
LEVEL = "interval_level"
#: The correlation of errors that do not repeat falls as exp(-years apart / this).
PASSING_YEARS = 1.0
#: On `_tilt`: how far a single year lies off the trend unseen by the model, as a multiple of the trend's error.
YEARLY_RATIO = "error_yearly_ratio"


def check_level(level: float) -> None:
    if not isinstance(level, float | np.floating) or not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1 (0.9 for a 90 % interval), not {level}.")


@dataclass(frozen=True)
class ErrorStructure:
    """How errors in different cells are related. `_std` carries these, each prefixed with `error_`.

    A cell's error variance has a share common to all cells, a share whose correlation falls off
    exponentially with distance, depth and months apart, and an independent remainder.

    `_tilt` carries them too. It is signed, and one error for all times: only places differ.
    """

    transform: str
    systematic_share: float
    correlated_share: float
    horizontal_km: float
    vertical_m: float
    months: float
    #: The part of the correlated share that comes back each year. The rest fades within `PASSING_YEARS`.
    repeating_share: float = 1.0

    def to_attrs(self) -> dict[str, Any]:
        return {f"error_{key}": value for key, value in asdict(self).items()}

    @classmethod
    def from_attrs(cls, attrs: Mapping[Any, Any]) -> "ErrorStructure | None":
        stated = {field.name: attrs[key] for field in fields(cls) if (key := f"error_{field.name}") in attrs}
        needed = {field.name for field in fields(cls) if field.default is MISSING}
        return cls(**stated) if needed <= stated.keys() else None


def carried(companion: xr.Variable, attrs: Mapping[Any, Any], keeps_ratios: bool) -> xr.Variable:
    """A companion's new values, with what its old attributes say of the interval and the errors."""
    kept = {key: value for key, value in attrs.items() if key.startswith(("interval_", "error_"))}
    if not keeps_ratios:  # The result can be negative.
        kept = {
            key: value
            for key, value in kept.items()
            if key not in (NEVER_NEGATIVE, OVER_MEDIAN, REACH_OVER_STD)
        }
        kept |= {"error_transform": "none"} if "error_transform" in kept else {}
    return xr.Variable(companion.dims, companion.data, kept)


#: Takes the columns of the other inputs and of the tracer. Returns the result, its slope against the tracer,
#: and any further outputs.
LinearFormula = Callable[..., Sequence[np.ndarray]]


def through_linear_formula(
    inputs: Inputs,
    tracer: Quantity,
    others: list[xr.Variable],
    formula: LinearFormula,
    further: int = 0,
    shifts: bool = False,
    units: str | None = None,
) -> tuple[Field, list[xr.Variable]]:
    """Apply a formula that rises linearly with a tracer, to the tracer and to its companions.

    Returns the result, as yet without its own name and attributes, and the formula's `further` outputs.
    `shifts` says that the formula adds to the tracer instead of scaling it. It takes the tracer in `units`,
    by default the table's.
    """
    ds = inputs.ds
    if (name := inputs.name(tracer.name)) is None:
        raise missing(ds, tracer.name)
    followers = ("lower", "upper", "median", "std", "tilt", "members", "applicable")
    source = inputs.field(name, tracer, units or tracer.units, followers)
    scaled = source.without("members", "applicable").companions
    count = len(others) + 1

    def evaluate(*columns: np.ndarray) -> list[np.ndarray]:
        result, slope, *rest = formula(*columns[:count])
        moved = [slope * column for column in columns[count:]]
        if shifts and scaled:
            # What the result is at a tracer of zero, and missing wherever the result is.
            intercept = result - slope * columns[count - 1]
            shifted = [COMPANIONS[suffix].scales == "value" for suffix in scaled]
            moved = [column + intercept * is_value for is_value, column in zip(shifted, moved, strict=True)]
        return [result, *rest, *moved]

    variables = on_time_axis(ds, [*others, source.values, *scaled.values()])
    result, *outputs = pointwise(evaluate, variables, 1 + further + len(scaled))
    companions = dict(zip(scaled, outputs[further:], strict=True))
    if "members" in source.companions:
        variables = on_time_axis(ds, [*others, source.companions["members"]])
        (companions["members"],) = pointwise(lambda *columns: formula(*columns)[:1], variables)
    if "applicable" in source.companions:
        companions["applicable"] = on_time_axis(ds, [source.companions["applicable"], result])[0]
    companions = {
        suffix: carried(companion, source.companions[suffix].attrs, keeps_ratios=not shifts)
        for suffix, companion in companions.items()
    }
    vouched = None if source.vouched is None else on_time_axis(ds, [source.vouched, result])[0]
    return Field(name, result, {}, companions, precision=np.float32, vouched=vouched), outputs[:further]
