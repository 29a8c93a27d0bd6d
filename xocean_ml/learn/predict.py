"""The `predict` verb."""

import json
import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtri

from xocean_ml.chemistry.barite import enclosed_sea_mask
from xocean_ml.compute.blocks import is_lazy, pointwise, pointwise_stack
from xocean_ml.io.observations.table import OBS
from xocean_ml.learn.drift.years import YEAR, Years, required_years, series_years, with_years
from xocean_ml.learn.features.origins import all_measured
from xocean_ml.learn.features.predictors import read_columns
from xocean_ml.learn.model import Model
from xocean_ml.learn.prediction import Prediction
from xocean_ml.learn.regressors.gp import GaussianProcess
from xocean_ml.learn.uncertainty.domain import FARTHEST_KM
from xocean_ml.quantities.door.companions import CHECK, COMPANIONS, owners
from xocean_ml.quantities.door.edits import NEVER_NEGATIVE, OVER_MEDIAN, REACH_OVER_STD
from xocean_ml.quantities.door.field import DERIVED_FROM, MODELLED_TREND, Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach, claim, quantity_attrs
from xocean_ml.quantities.door.uncertainty import LEVEL, ErrorStructure, check_level
from xocean_ml.quantities.provenance import Step, with_inputs
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.pairing import on_time_axis

_MOST_VALUES_IN_MEMORY = 2_000_000_000
_STEPS_IN_A_CHUNK = 12
_INTERVAL = ("lower", "upper", "std")


def _in_north_pacific(lat: np.ndarray, lon: np.ndarray) -> list[np.ndarray]:
    from xocean_ml.grid.geometry.basins import basin_codes

    codes, names = basin_codes(lat, lon)
    return [np.where((codes == names.index("Pacific")) & (lat >= 0), 0.0, np.nan)]


def _remoteness(inputs: Inputs, model: Model, needed: bool, dims: set[Any]) -> xr.Variable:
    """Each place's distance from the samples, and missing where the model must give nothing."""
    remoteness = xr.Variable((), FARTHEST_KM)
    masked = model.region or describe(model.target.quantity).open_sea_only
    if not (needed or masked) or not (inputs.has("lat") and inputs.has("lon")):
        return remoteness
    place = [inputs.get("lat"), inputs.get("lon")]
    if not {dim for variable in place for dim in variable.dims} <= dims:
        return remoteness
    if needed and model.calibration:
        (remoteness,) = pointwise(model.calibration.domain.remoteness, place, block=4096)
    if model.region:
        remoteness = remoteness + pointwise(_in_north_pacific, place)[0]
    mask = enclosed_sea_mask(inputs) if describe(model.target.quantity).open_sea_only else None
    return remoteness if mask is None else remoteness + mask


def _attrs(model: Model) -> dict[str, Any]:
    target = model.target
    attrs = quantity_attrs(describe(target.quantity), target.units) | target.names
    attrs |= {"model_method": model.method, "model_predictors": ", ".join(model.predictors)}
    if target.transform != "none":
        attrs["model_estimate"] = "median, as published" if target.smearing == (1.0, 1.0) else "mean"
    if references := model.provenance.get("references"):
        attrs["references"] = "\n".join(references)
    if model.limits and (notes := model.provenance.get("notes")):
        # Whatever is computed from a variable quotes its `source`.
        attrs["source"] = f"{model.method}: {'. '.join(notes)}"
    if "seed" in model.provenance:
        attrs["model_seed"] = str(model.provenance["seed"])
    if model.validation:
        shown = ("name", "description", "r2", "rmse", "mae", "bias", "coverage", "n")
        attrs["model_skill"] = json.dumps(
            [{k: row[k] for k in shown if k in row} for row in model.validation.skill]
        )
    if model.knows_years:
        attrs[MODELLED_TREND] = "true"
    if model.simulated:
        attrs["comment"] = "Predicted by a model of simulated observations."
    return attrs


def _ratios(model: Model, level: float) -> dict[str, float]:
    """What ties a value to its interval in every cell."""
    if model.target.transform == "log":
        return {OVER_MEDIAN: model.target.smearing[0]}
    if model.target.transform != "none":
        return {}
    if model.calibration is None:
        return {REACH_OVER_STD: float(ndtri(0.5 + level / 2))}
    scale = model.calibration.scale
    return {REACH_OVER_STD: float(scale.reach(level) / scale.rms)} if scale.rms > 0 else {}


@dataclass(frozen=True)
class _Request:
    """What to predict, and from what."""

    ds: xr.Dataset
    name: str
    #: The predictors' and the remoteness; and the fields of a `Change`, or none.
    columns: list[xr.Variable]
    change: list[xr.Variable]
    suffixes: tuple[str, ...]
    level: float
    members: bool

    def in_years(self, steady: list[xr.Variable]) -> list[xr.Variable]:
        return on_time_axis(self.ds, [*steady, *self.change])


def _values(request: _Request, model: Model) -> list[xr.Variable]:
    prediction = Prediction(model, request.suffixes, request.level)
    block = min(model.regressor.block, 8192) if "std" in request.suffixes else model.regressor.block
    if not request.change:
        return pointwise(prediction, request.columns, prediction.outputs, block)
    first = replace(prediction, gives="steady")
    steady = pointwise(first, request.columns, first.outputs, block)
    return pointwise(prediction.in_years, request.in_years(steady), prediction.outputs)


def _members(request: _Request, model: Model, value: xr.Variable) -> xr.Variable:
    each = Prediction(model, gives="members")
    if value.chunks is None and math.prod(value.shape) * each.outputs > _MOST_VALUES_IN_MEMORY:
        raise ValueError(
            f"{each.outputs} members of this grid would not fit in memory. Chunk it, or take a part."
        )
    block = min(model.regressor.block, 2048)
    if not request.change:
        return pointwise_stack(each.in_own_units, request.columns, each.outputs, "member", block)
    fitted = pointwise_stack(each, request.columns, each.outputs, "member", block)
    (members,) = pointwise(each.members_in_years, request.in_years([fitted]))
    return members.transpose("member", *value.dims)


def _field(request: _Request, kind: str, model: Model) -> Field:
    """The prediction and its companions, for one `kind` of predictors."""
    suffixes, level = request.suffixes, request.level
    value, *others = _values(request, model)
    companions = dict(zip(suffixes, others, strict=True))
    if "std" in companions:
        calibrated = (
            "on held-out samples" if model.calibration else "none: the Gaussian process's own variance"
        )
        calibrated += f", for {kind} predictors" if kind else ""
        for suffix in _INTERVAL:
            companions[suffix].attrs = {LEVEL: level, "interval_calibration": calibrated}
        if model.target.non_negative:
            companions["std"].attrs[NEVER_NEGATIVE] = 0.0
        companions["std"].attrs |= _ratios(model, level)
        if model.calibration:
            companions["std"].attrs |= ErrorStructure(
                model.target.transform, **model.calibration.structure
            ).to_attrs()
    if model.limits and "applicable" in companions:
        companions["applicable"].attrs = {
            "comment": model.limits.in_words(model.encoder.predictors, model.target.units)
        }
    if model.drift and "tilt" in companions:
        companions["tilt"].attrs = model.drift.tilt_attrs()
    if request.members:
        companions["members"] = _members(request, model, value)
    return Field(request.name, value, _attrs(model), companions)


def _mixed(gridded: Field, measured: Field, is_measured: xr.Variable) -> Field:
    """Each sample from the prediction that suits its predictors. No one ratio then ties a value to its interval."""
    companions = {}
    for suffix, companion in gridded.companions.items():
        attrs = {
            key: value for key, value in companion.attrs.items() if key not in (OVER_MEDIAN, REACH_OVER_STD)
        }
        if suffix in _INTERVAL:
            attrs["interval_calibration"] = "on held-out samples, for each sample's kind of predictors"
        chosen = companion.where(~is_measured, measured.companions[suffix])
        companions[suffix] = xr.Variable(chosen.dims, chosen.data, attrs)
    return replace(gridded, values=gridded.values.where(~is_measured, measured.values), companions=companions)


def _for_its_predictors(request: _Request, model: Model, inputs: Inputs, measured: bool | None) -> Field:
    """A model may hold one fit for a grid's predictors and another for a ship's own."""
    if model.measured is None:
        return _field(request, "", model)
    is_measured = xr.Variable((), bool(measured))
    if measured is None:
        is_measured = all_measured(inputs, model.measured.quantities)
    if not is_lazy(is_measured) and is_measured.all():
        return _field(request, "measured", model.for_measured())
    gridded = _field(request, "gridded", model)
    if not is_lazy(is_measured) and not is_measured.any():
        return gridded
    return _mixed(gridded, _field(request, "measured", model.for_measured()), is_measured)


def _without_orphans(ds: xr.Dataset, name: str) -> xr.Dataset:
    """Without the companions that an earlier prediction of this name left behind when it was dropped."""
    if name in ds.variables:
        return ds
    left = {f"{name}_{suffix}" for suffix in (*COMPANIONS, CHECK)} & ds.variables.keys()
    ours = {each for each in left if ds.variables[each].attrs.get(DERIVED_FROM) == json.dumps([name])}
    return ds.drop_vars(ours - owners(ds).keys()) if ours else ds


def _warn_if_unchecked(model: Model, ds: xr.Dataset) -> None:
    if (names := model.provenance.get("unchecked_predictors")) and OBS not in ds.dims:
        warnings.warn(
            f"This model was validated with the samples' own {', '.join(names)}. If those were measured, a "
            "grid's values err more and these intervals are too narrow: fit after samples.tracer.collocate(grid).",
            stacklevel=4,
        )


def _suffixes(model: Model, is_dated: bool) -> tuple[str, ...]:
    if model.limits:
        return ("applicable",)
    suffixes: tuple[str, ...] = ()
    if model.calibration:
        suffixes = (*_INTERVAL, "applicable")
    elif isinstance(model.regressor, GaussianProcess):
        suffixes = _INTERVAL
    return suffixes + ("median",) * (model.target.smearing != (1.0, 1.0)) + ("tilt",) * is_dated


def _change(inputs: Inputs, model: Model, columns: list[xr.Variable], uncertainty: bool) -> list[xr.Variable]:
    """The long-term term. A model without one errs by the drift that it ignores, in a series of many years."""
    if model.drift is None:
        return []
    if model.drift.is_fitted:
        remedy = "For a climatology, pass year=2010 or the like, or year=range(1990, 2021) for a series."
        return model.drift.change_in(inputs, model.drift.checked(required_years(inputs, remedy)))
    years = series_years(inputs.ds, {dim for column in columns for dim in column.dims})
    return model.drift.change_in(inputs, years) if uncertainty and years is not None else []


def predict(
    ds: xr.Dataset,
    model: Model,
    uncertainty: bool = True,
    *,
    year: Years = None,
    level: float = 0.9,
    members: bool = False,
    measured: bool | None = None,
    name: str | None = None,
    overwrite: bool = False,
    **variables: str,
) -> xr.Dataset:
    """Add a model's prediction, wherever every predictor has a value.

    A target that was fitted on a log or asinh scale comes back as a mean, with `<name>_median` beside it.

    Parameters
    ----------
    model
        From `fit`, `published`, `wrap` or `load_model`.
    uncertainty
        Add `<name>_lower`, `_upper`, `_std` and `_applicable` (1 where the cell resembles the training
        samples), as far as the model knows them. Without validation only a Gaussian process gives an
        interval, its own, which is marked as not calibrated. A published model has only `_applicable`.
    year
        For a model fitted with "year", on a Dataset without dates: one year, for that year's climatology, or
        several, as in `range(1990, 2021)`, for a series along a new `time` axis. A series is always lazy.
        Such a model adds `<name>_tilt`, from which `trend` takes the model's doubt.
    level
        The share of samples that the interval should hold.
    members
        Add `<name>_members`, with a `member` dimension.
    measured
        Whether the predictors were measured, for which a model may have narrower intervals than for a grid's.
        By default they were where a reader or `collocate` says so.
    name
        The new variable's name; by default the target's.
    overwrite
        Whether to replace a variable of that name, and drop what was computed from it.
    **variables
        The variables to use where their meaning does not find them, such as `sst="thetao"`.

    Returns
    -------
    xarray.Dataset
        The input, plus the prediction and its companions in the model's unit.

    Examples
    --------
    >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
    >>> cell = xo.sample_grid().tracer.predict(model).sel(month=7, lat=45, lon=-31)
    >>> bool(cell.dms_lower < cell.dms < cell.dms_upper), cell.dms.units
    (True, 'nmol L-1')
    """
    if not isinstance(model, Model):
        raise TypeError(
            f"predict takes a Model, not a {type(model).__name__}. Use load_model(path) for a file, "
            "published(name) for a paper's model, or wrap(...) for a fitted scikit-learn or Keras model."
        )
    check_level(level)
    name = name or model.target.name
    if isinstance(year, str) and year in ds.variables:
        variables = variables | {YEAR: year}
    elif year is not None:
        if YEAR not in model.predictors:
            raise ValueError(
                "year= has no effect on this model. Fit it with the predictor 'year', or leave it out."
            )
        is_monthly = not {"month", "day_of_year"}.isdisjoint(model.predictors)
        ds = with_years(claim(ds, [name], overwrite), year, is_monthly)
    ds = _without_orphans(ds, name)
    inputs = Inputs(ds, variables)
    columns = read_columns(model.encoder.predictors, inputs)
    change = _change(inputs, model, columns, uncertainty)
    if year is not None and YEAR not in variables and "time" in ds.dims:
        change = [each.chunk(time=_STEPS_IN_A_CHUNK) if "time" in each.dims else each for each in change]
    suffixes = _suffixes(model, bool(change)) if uncertainty else ()
    claim(ds, [name, *(f"{name}_{suffix}" for suffix in suffixes)], overwrite)
    inputs.refuse_unused()
    dims = {dim for column in columns for dim in column.dims}
    columns = on_time_axis(ds, [*columns, _remoteness(inputs, model, "std" in suffixes, dims)])
    request = _Request(ds, name, columns, change, suffixes, level, members)
    output = _for_its_predictors(request, model, inputs, measured)
    if "std" in suffixes and measured is None:
        _warn_if_unchecked(model, ds)
    predicted = attach(ds, [output], Step("predict", model.method), inputs.used, overwrite)
    return with_inputs(predicted, model.provenance.get("inputs", []))
