"""Partial dependence."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from xocean_ml.learn.drift.years import YEAR
from xocean_ml.learn.features.predictors import column_slices, read_columns
from xocean_ml.learn.features.samples import flatten
from xocean_ml.learn.regressors.base import check_count, in_blocks
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.time.pairing import on_time_axis

if TYPE_CHECKING:
    from xocean_ml.learn.model import Model

_MOST_CELLS = 1000


def _complete_cells(ds: xr.Dataset, variables: list[xr.Variable]) -> np.ndarray:
    """(column, cell) wherever all have values."""
    variables = on_time_axis(ds, variables)
    sizes = {str(dim): size for variable in variables for dim, size in variable.sizes.items()}
    columns = flatten({str(n): v for n, v in enumerate(variables)}, sizes).to_array().values.astype(float)
    columns = columns[:, np.isfinite(columns).all(axis=0)]
    if not columns.size:
        raise ValueError("No cell has every predictor. Pass the samples or the grid that the model suits.")
    return columns


def _some(columns: np.ndarray) -> np.ndarray:
    return columns[:, np.random.default_rng(0).permutation(columns.shape[1])[:_MOST_CELLS]]


def partial_dependence(model: "Model", ds: xr.Dataset, label: str, points: int) -> xr.DataArray:
    """See `Model.partial_dependence`. Other predictors are varied at the samples' mean date."""
    check_count("points", points, 1000)
    predictors, inputs = model.encoder.predictors, Inputs(ds)
    choices = {key: n for n, p in enumerate(predictors) for key in (p.name, p.label) if p.column_count == 1}
    variables = read_columns(predictors, inputs)
    if label == YEAR and model.drift and model.knows_years:
        rate, _ = model.drift.rates_in(inputs)
        *columns, rates = _some(_complete_cells(ds, [*variables, rate]))
        name, units, steps = YEAR, None, np.linspace(model.drift.first, model.drift.last, points)
        fitted = model.regressor.predict(model.encoder(columns)) + np.outer(model.drift.clock(steps), rates)
    elif label in choices:
        predictor, column = predictors[choices[label]], column_slices(predictors)[choices[label]].start
        cells = _complete_cells(ds, variables)
        low, high = np.quantile(cells[column], [0.01, 0.99])
        name, units, steps = predictor.name, predictor.units, np.linspace(low, high, points)
        varied = np.tile(_some(cells), points)
        varied[column] = np.repeat(steps, varied.shape[1] // points)
        fitted = in_blocks(model.regressor.predict, model.encoder(varied)).reshape(points, -1)
    else:
        names = ", ".join([*choices, *[YEAR] * model.knows_years])
        raise ValueError(f"{label!r} is not a predictor with one value. Choose from: {names}.")
    coordinate = (name, steps, {"units": units} if units else {})
    attrs = {"units": model.target.units} if model.target.units else {}
    return xr.DataArray(
        model.target.mean(fitted).mean(axis=1), {name: coordinate}, name, model.target.name, attrs
    )
