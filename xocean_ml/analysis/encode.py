"""The `encode` verb."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import pointwise
from xocean_ml.learn.drift.years import is_year, required_years
from xocean_ml.learn.features.predictors import Encoder, Predictor, check_scaling, parse_predictors
from xocean_ml.learn.model import Model
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach
from xocean_ml.quantities.provenance import Step


def _scaled(feature: xr.Variable, scaling: str | None) -> xr.Variable:
    if scaling is None or feature.size == 0:
        return feature
    low, high = feature.min(), feature.max()
    if scaling == "zscore":
        centre, scale = feature.mean(), feature.std()
    else:
        centre, scale = (low + high) / 2, (high - low) / 2
    return (feature - centre) / scale.where(high > low, 1.0)


def _as_the_model_sees(
    predictor: Predictor, encoder: Encoder, first: int, *columns: np.ndarray
) -> list[np.ndarray]:
    """A predictor's features, which start at the model's feature number `first`, with the model's scaling."""
    features = enumerate(predictor.encode(*columns), first)
    scaled = [(values - encoder.centre[number]) / encoder.scale[number] for number, values in features]
    return [values.clip(-1, 1) for values in scaled] if encoder.held else scaled


def encode(
    ds: xr.Dataset,
    features: Sequence[str] | Model,
    *,
    scaling: str | None = None,
    name: str = "feature",
    overwrite: bool = False,
    **variables: str,
) -> xr.Dataset:
    """Add the features that a model sees, to inspect them or to feed a method of your own.

    Parameters
    ----------
    features
        A fitted `Model`, whose own scaling is applied, or labels: a variable's name, "log(chl)", "asinh(x)",
        "cyclic(lat)" and "lon" (a cosine and a sine), "hour", "month", "day_of_year", or "position" (three
        coordinates on the sphere).
    scaling
        With labels: "zscore" or "minmax" (to [-1, 1]), over this Dataset's own values.
    name
        The prefix of the new variables.
    overwrite
        Whether the features may replace variables of their names.
    **variables
        The variables to use where their meaning does not find them, such as `sst="thetao"`.

    Returns
    -------
    xarray.Dataset
        The input with `feature_cos_month`, `feature_log_chl` and so on. A feature that is neither transformed
        nor scaled keeps its unit; the others have none.

    Examples
    --------
    >>> found = xo.sample_grid()[["mld"]].tracer.encode(["log(mld)", "month"])
    >>> list(found.data_vars)
    ['mld', 'feature_log_mld', 'feature_cos_month', 'feature_sin_month']
    """
    check_scaling(scaling)
    inputs = Inputs(ds, variables)
    encoder = features.encoder if isinstance(features, Model) else None
    if isinstance(features, Model):
        predictors, by_year = features.encoder.predictors, features.knows_years
    else:
        labels = [features] if isinstance(features, str) else list(features)
        others = [label for label in labels if not is_year(label)]
        by_year = len(others) < len(labels)
        predictors = () if by_year and not others else parse_predictors(inputs, others)
    outputs: list[Field] = []
    for predictor in predictors:
        names = predictor.feature_names
        columns = predictor.read(inputs)
        if encoder:
            values = pointwise(
                partial(_as_the_model_sees, predictor, encoder, len(outputs)), columns, len(names)
            )
        else:
            values = [
                _scaled(feature, scaling) for feature in pointwise(predictor.encode, columns, len(names))
            ]
        keeps_units = predictor.transform == "none" and not (encoder or scaling)
        units = predictor.units if keeps_units and predictor.units else "1"
        for label, feature in zip(names, values, strict=True):
            outputs.append(
                Field(f"{name}_{label}", feature, {"long_name": f"feature {label}", "units": units})
            )
    if by_year:
        years = _scaled(required_years(inputs, "Add one, as in ds.assign_coords(year=2010)."), scaling)
        outputs.append(Field(f"{name}_year", years, {"long_name": "feature year", "units": "1"}))
    return attach(ds, outputs, Step("encode"), inputs.used, overwrite)
