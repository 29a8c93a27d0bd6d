"""The `encode` verb."""

from collections.abc import Sequence

import xarray as xr

from xocean_ml.compute.blocks import pointwise
from xocean_ml.learn.drift.years import is_year, required_years
from xocean_ml.learn.features.predictors import check_scaling, parse_predictors
from xocean_ml.learn.model import Model
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach
from xocean_ml.quantities.provenance import Step


def _scaled(feature: xr.Variable, scaling: str | None) -> xr.Variable:
    if scaling is None or feature.size == 0:
        return feature
    low, high = feature.min(), feature.max()
    centre, scale = (
        (feature.mean(), feature.std()) if scaling == "zscore" else ((low + high) / 2, (high - low) / 2)
    )
    return (feature - centre) / scale.where(high > low, 1.0)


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
        others, by_year = [label for label in labels if not is_year(label)], any(map(is_year, labels))
        predictors = () if by_year and not others else parse_predictors(inputs, others)
    outputs: list[Field] = []
    for predictor in predictors:
        names = predictor.feature_names
        for label, feature in zip(
            names, pointwise(predictor.encode, predictor.read(inputs), len(names)), strict=True
        ):
            number = len(outputs)
            scaled = (
                (feature - encoder.centre[number]) / encoder.scale[number]
                if encoder
                else _scaled(feature, scaling)
            )
            if encoder and encoder.held:
                scaled = scaled.clip(-1, 1)
            unchanged = predictor.transform == "none" and not (encoder or scaling)
            attrs = {
                "long_name": f"feature {label}",
                "units": (predictor.units if unchanged else None) or "1",
            }
            outputs.append(Field(f"{name}_{label}", scaled, attrs))
    if by_year:
        years = _scaled(required_years(inputs, "Add one, as in ds.assign_coords(year=2010)."), scaling)
        outputs.append(Field(f"{name}_year", years, {"long_name": "feature year", "units": "1"}))
    return attach(ds, outputs, Step("encode"), inputs.used, overwrite)
