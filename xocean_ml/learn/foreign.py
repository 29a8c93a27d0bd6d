"""Wrapping a model that was fitted elsewhere."""

from collections.abc import Mapping
from typing import Any

from xocean_ml.learn.features.predictors import Encoder, Predictor
from xocean_ml.learn.features.target import TRANSFORMS, Target
from xocean_ml.learn.model import Model
from xocean_ml.learn.regressors.estimator import Estimator
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.units import is_concentration, normalise


def wrap(
    estimator: Any,
    inputs: Mapping[str, str | None],
    target: str,
    units: str | None,
    *,
    transform: str = "none",
) -> Model:
    """Make a fitted scikit-learn or Keras model a `Model`, so that `predict` finds and converts its inputs.

    Parameters
    ----------
    estimator
        A fitted model with a `predict` method that gives one number for each row.
    inputs
        The name and unit of each input, in the estimator's order: `{"sst": "degC", "chl": "mg m-3"}`.
    target, units
        What it predicts.
    transform
        "log" or "asinh" if it predicts that function of the target, which is undone with no correction.

    Returns
    -------
    Model
        With no interval, as its skill is unknown.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> line = LinearRegression().fit([[273.15], [298.15]], [45.0, 70.0])  # Made-up numbers.
    >>> model = xo.wrap(line, {"sst": "K"}, "doc", "umol/kg")
    >>> print(f"{xr.Dataset({'sst': ((), 10.0, {'units': 'degC'})}).tracer.predict(model).doc:.1f}")
    55.0
    """
    if not hasattr(estimator, "predict"):
        raise TypeError(f"wrap takes a fitted scikit-learn or Keras model, not a {type(estimator).__name__}.")
    if transform not in TRANSFORMS[1:]:
        raise ValueError(f"transform must be 'none', 'log' or 'asinh', not {transform!r}.")
    expected = (
        getattr(estimator, "n_features_in_", None) or getattr(estimator, "input_shape", [len(inputs)])[-1]
    )
    if expected != len(inputs):
        raise ValueError(
            f"The estimator takes {expected} inputs, and inputs= names {len(inputs)}. Name each."
        )
    own_order = list(getattr(estimator, "feature_names_in_", []))
    order = own_order if set(own_order) == set(inputs) else list(inputs)
    predictors = []
    for name in order:
        quantity, unit = identify(name), inputs[name]
        if not unit and quantity.units and not quantity.unit_optional:
            raise ValueError(
                f"Give the unit in which the estimator takes {name!r}, such as {quantity.units!r}."
            )
        predictors.append(Predictor(quantity.name, units=normalise(unit, quantity) if unit else None))
    quantity = identify(target)
    units = normalise(units, quantity) if units else None
    described = Target(
        target, quantity.name, units, transform, is_concentration(units) and quantity.plausible[0] > -10
    )
    return Model(type(estimator).__name__, described, Encoder.unscaled(predictors), Estimator(estimator))
