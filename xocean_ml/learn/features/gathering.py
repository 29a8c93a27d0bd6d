"""Gathering `Samples` from a Dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from xocean_ml.learn.drift.years import YEAR, is_year, required_years
from xocean_ml.learn.features.crowding import with_crowding
from xocean_ml.learn.features.defaults import usual_predictors
from xocean_ml.learn.features.origins import all_measured, read_quantities, with_grid_values, without_filled
from xocean_ml.learn.features.predictors import Predictor, parse_predictors, read_columns
from xocean_ml.learn.features.samples import Samples, flatten, place_variables
from xocean_ml.learn.features.target import Target, make_target, own_names
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import check_name, find, identify
from xocean_ml.quantities.table import Quantity, describe
from xocean_ml.quantities.time.pairing import on_time_axis

FEWEST = 5
#: These always come in the table's units; any other target keeps the units it was measured in.
_FIXED_UNITS = ("dms", "barium")
#: With fewer samples inside the grid than this, its values there say nothing of the map's skill.
_FEWEST_IN_THE_GRID = 20
#: A variable's name, a number, None for the errors that a reader attached, or False for none.
Errors: TypeAlias = str | float | None


def _read_target(inputs: Inputs, target: str | Target) -> tuple[str, Quantity, str | None]:
    """The variable that holds the target, its quantity, and the units in which it is fitted."""
    ds = inputs.ds
    name = target.name if isinstance(target, Target) else check_name(target)
    meaning = target.quantity if isinstance(target, Target) else identify(name).name
    found = inputs.given.get(name) or (name if name in ds.variables else find(ds, meaning))
    quantity = identify(found, ds.variables[found].attrs) if found == name else identify(meaning)
    if isinstance(target, Target):
        return found, quantity, target.units
    if quantity.name in _FIXED_UNITS:
        return found, quantity, quantity.units
    return found, quantity, Inputs(ds, {quantity.name: found}).units(quantity.name)


def _standard_errors(inputs: Inputs, field: Field, quantity: Quantity, errors: Errors) -> xr.Variable:
    """In the units of `field`. A number, or a variable with no unit, is in those of the Dataset's target."""
    ds, unstated = inputs.ds, xr.Variable((), np.nan)
    if errors is None or errors is False:
        return field.companions.get("error", unstated) if errors is None else unstated
    if isinstance(errors, str) and errors in ds.variables and ds.variables[errors].dtype.kind in "fiu":
        stated = Inputs(ds, guard=False).field(errors, describe(errors), suffixes=()).values
        stated.attrs = {key: value for key, value in ds.variables[errors].attrs.items() if key == "units"}
    elif isinstance(errors, Real) and errors is not True and np.isfinite(errors):
        stated = xr.Variable((), float(errors))
    else:
        raise ValueError(f"errors={errors!r} is neither a number nor the name of a variable of numbers.")
    if (stated < 0).any():
        raise ValueError(f"errors={errors!r} holds {float(stated.min()):g}. Give sizes, with no sign.")
    if not set(stated.dims) <= set(field.values.dims):
        raise ValueError(f"errors={errors!r} does not lie along the samples. Give one error for each.")
    own = ds.variables[field.name].attrs.get("units")
    if stated.attrs.get("units") in ("%", "percent") and own not in ("%", "percent"):
        return abs(field.values) * stated / 100
    units = field.attrs.get("units")
    return inputs.in_units(stated, "error", own, quantity, units) if units else stated


def _require_enough(name: str, labels: list[str], present: np.ndarray, filled: int, fewest: int) -> None:
    if (count := int(present.all(axis=0).sum())) >= fewest:
        return
    counts = dict(zip([name, *labels], present.sum(axis=1), strict=True))
    remedy = "Drop the sparse predictors, or fill them with collocate."
    if filled and counts[name] < fewest:
        remedy = f"Another {filled} values came from a grid, and are never a target. Fit to measurements."
    raise ValueError(
        f"Only {count} of {present.shape[1]} samples are usable, having {name!r} and every predictor; {fewest} "
        f"are needed. Values present: {', '.join(f'{label} {n}' for label, n in counts.items())}. {remedy}"
    )


class _TargetColumns(NamedTuple):
    #: Measured and plausible; the same, with any that came from a grid; and measured, plausible or not.
    value: xr.Variable
    any_origin: xr.Variable
    as_given: xr.Variable
    censored: xr.Variable
    error: xr.Variable


def _target_columns(
    inputs: Inputs, found: str, quantity: Quantity, units: str | None, errors: Errors
) -> _TargetColumns:
    ds, of_target = inputs.ds, inputs.given | {quantity.name: found}
    # A measurement below zero is not raised to it, which would bias the mean.
    guarded = Inputs(ds, of_target).get(replace(quantity, undershoot=0.0), units)
    unguarded = Inputs(ds, of_target, guard=False)
    field = unguarded.field(found, quantity, units, ("error", "censored"))
    return _TargetColumns(
        value=without_filled(ds, found, guarded),
        any_origin=guarded,
        as_given=without_filled(ds, found, field.values),
        censored=field.companions.get("censored", xr.Variable((), 0)) > 0,
        error=_standard_errors(unguarded, field, quantity, errors),
    )


def _parsed(inputs: Inputs, chosen: Sequence[str | Predictor]) -> tuple[tuple[Predictor, ...], bool]:
    """The predictors but for "year", and whether that was among them. A model's own come ready-made."""
    by_year = any(map(is_year, chosen))
    if ready := tuple(each for each in chosen if isinstance(each, Predictor)):
        return ready, by_year
    labels = [each for each in chosen if not isinstance(each, Predictor) and not is_year(each)]
    if by_year and not labels:
        raise ValueError("'year' says how a field changes, and needs another predictor, such as 'position'.")
    return parse_predictors(inputs, labels), by_year


def read_all_samples(
    ds: xr.Dataset,
    target: str | Target,
    predictors: Sequence[str | Predictor] | None,
    transform: str | None = "auto",
    variables: Mapping[str, str] | None = None,
    fewest: int = FEWEST,
    errors: Errors = None,
) -> tuple[Samples, Samples]:
    """The samples that have the target and every predictor, and those whose target is impossible."""
    inputs = Inputs(ds, variables)
    name = target.name if isinstance(target, Target) else target
    found, quantity, units = _read_target(inputs, target)
    own = _target_columns(inputs, found, quantity, units, errors)
    parsed, by_year = _parsed(inputs, usual_predictors(ds, found) if predictors is None else predictors)
    if any(inputs.name(predictor.name) == found for predictor in parsed):
        raise ValueError(f"{name!r} is both the target and a predictor. Remove it from the predictors.")
    columns = read_columns(parsed, inputs)
    quantities, places = read_quantities(inputs), place_variables(inputs)
    years = [required_years(inputs, "Add one, or leave the predictor out.")] if by_year else []
    inputs.used[found] = None
    inputs.refuse_unused()
    on_grid, compared = with_grid_values(inputs, quantities)
    grid_columns = read_columns(parsed, on_grid) if compared else []
    aligned = on_time_axis(ds, [*own, *columns, *years, *grid_columns])
    sizes = {str(dim): size for variable in aligned for dim, size in variable.sizes.items()}
    if extra := sizes.keys() - set(aligned[0].dims):  # The first is the target.
        raise ValueError(
            f"The predictors vary along {min(extra)!r} and {name!r} does not. Select or collocate first."
        )
    origins = {f"measured {each}": all_measured(inputs, [each]) for each in quantities}
    table = flatten({str(n): variable for n, variable in enumerate(aligned)} | origins | places, sizes)
    numbers = np.array([table.variables[str(number)].values for number in range(len(aligned))], float)
    values, any_origin, as_given, censored, stated = (numbers[row] for row in range(len(own)))
    given, dates, gridded = np.split(numbers[len(own) :], [len(columns), len(columns) + len(years)])
    present = np.isfinite(np.vstack([values, given, dates]))
    filled = int((np.isfinite(any_origin) & ~np.isfinite(values)).sum())
    labels = [predictor.label for predictor in parsed for _ in range(predictor.column_count)] + [
        YEAR
    ] * by_year
    _require_enough(name, labels, present, filled, fewest)
    usable = present.all(axis=0)

    was_measured = {each: table.variables[f"measured {each}"].values for each in quantities}
    mostly = [each for each in quantities if was_measured[each][usable].mean() > 0.5]
    if np.isfinite(gridded).all(axis=0)[usable].sum() < min(_FEWEST_IN_THE_GRID, usable.sum()):
        compared = []
    measured_quantities = tuple(each for each in mostly if each in compared)
    if isinstance(target, str):
        names = own_names(ds.variables[found].attrs, quantity, units)
        target = make_target(name, quantity, units, values[usable], transform, names)
    everything = Samples(
        target=target,
        predictors=parsed,
        columns=given,
        values=np.where(np.isfinite(values), values, as_given),
        places=table[list(places.keys() & table.variables.keys())].assign(
            row=("obs", np.arange(values.size))
        ),
        rows=np.arange(values.size),
        offered=values.size,
        censored=censored > 0,
        errors=stated,
        precision=np.ones(values.size),
        offsets=np.zeros(values.size),
        gridded=gridded if compared else None,
        measured_quantities=measured_quantities,
        measured=np.all([usable, *(was_measured[each] for each in measured_quantities)], axis=0),
        unchecked_quantities=tuple(each for each in mostly if each not in compared),
        by_year=by_year,
    )
    samples = everything.take(np.flatnonzero(usable))
    impossible = everything.take(
        np.flatnonzero(np.isfinite(as_given) & ~present[0] & present[1:].all(axis=0))
    )
    return replace(samples, places=with_crowding(samples.places)), impossible


def read_samples(
    ds: xr.Dataset,
    target: str | Target,
    predictors: Sequence[str | Predictor] | None,
    transform: str | None = "auto",
    variables: Mapping[str, str] | None = None,
    fewest: int = FEWEST,
) -> Samples:
    """Gather the samples that have the target and every predictor. The Dataset may be a grid."""
    samples, _ = read_all_samples(ds, target, predictors, transform, variables, fewest)
    return samples
