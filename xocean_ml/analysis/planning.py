"""Where new samples would help most."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial.distance import cdist

from xocean_ml.compute.jit import kernel
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.edges import true_edges
from xocean_ml.grid.geometry.sizes import extent
from xocean_ml.grid.geometry.sphere import chord_to_km, unit_vectors
from xocean_ml.learn.features.predictors import read_columns
from xocean_ml.learn.features.samples import flatten, place_variables
from xocean_ml.learn.model import Model
from xocean_ml.learn.prediction import Prediction
from xocean_ml.learn.regressors.base import check_count
from xocean_ml.learn.uncertainty.intervals import signs_of_doubt
from xocean_ml.quantities.door.inputs import Inputs

_CELLS = 3000
_NEVER_ZERO = 1e-300


def _cell_sizes(ds: xr.Dataset) -> xr.Variable:
    axes, sizes = Axes.of(ds), xr.Variable((), 1.0)
    for axis in ("lat", "lon", "depth"):
        if (name := getattr(axes, axis)) in ds.dims and ds.sizes[name] > 1:
            sizes = sizes * xr.Variable(name, extent(true_edges(ds, axis).bounds, axis))
    return sizes


def _drawn_cells(
    inputs: Inputs, columns: Sequence[xr.Variable], seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Cells drawn by their size, with their places and "column 0" and so on, and how often each was drawn."""
    sizes = {str(dim): size for column in columns for dim, size in column.sizes.items()}
    weight = _cell_sizes(inputs.ds) * sum(columns[1:], columns[0]).notnull()
    if not (chances := weight.set_dims(sizes).values.ravel()).any():
        raise ValueError("No cell has every predictor. Pass the grid that the model is to predict on.")
    drawn = np.random.default_rng(seed).choice(chances.size, _CELLS, p=chances / chances.sum())
    cells, repeats = np.unique(drawn, return_counts=True)
    where = {
        dim: xr.Variable("_cell", at)
        for dim, at in zip(sizes, np.unravel_index(cells, list(sizes.values())), strict=True)
    }
    named = {
        f"column {number}": column.isel(where, missing_dims="ignore") for number, column in enumerate(columns)
    }
    picked = {name: v.isel(where, missing_dims="ignore") for name, v in place_variables(inputs).items()}
    return flatten(named | picked, {"_cell": cells.size}).to_dataframe(), repeats


@kernel
def _take_off(covariance: np.ndarray, explained: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Subtract the outer square of `explained`, and in the same pass sum each column's weighted squares."""
    squares = np.zeros(repeats.size)
    for i in range(repeats.size):
        for j in range(repeats.size):
            covariance[i, j] -= explained[i] * explained[j]
            squares[j] += repeats[i] * covariance[i, j] ** 2
    return squares


def _best_first(
    covariance: np.ndarray, noise: np.ndarray, repeats: np.ndarray, count: int
) -> tuple[list[int], list[float]]:
    """The cells to sample in turn, and the share of the variance that each removes. It uses up `covariance`."""
    whole = repeats @ covariance.diagonal() + _NEVER_ZERO
    rows: list[int] = []
    removed = []
    explained = np.zeros(repeats.size)
    for _ in range(min(count, repeats.size)):
        squares = _take_off(covariance, explained, repeats.astype(float))
        variance = covariance.diagonal() + noise + _NEVER_ZERO
        gains = squares / variance
        gains[rows] = -1
        best = int(gains.argmax())
        rows.append(best)
        removed.append(gains[best] / whole)
        explained = covariance[best] / np.sqrt(variance[best])
    return rows, removed


def suggest_samples(
    ds: xr.Dataset, model: Model, count: int = 10, *, seed: int = 0, **variables: str
) -> pd.DataFrame:
    """Rank the places on a grid where a new sample would most reduce the map's error variance.

    Errors are taken to be as large as the model's `_std`, and related by likeness in the predictors and by
    distance. Places are picked one by one, each allowing for those before, from 3000 cells drawn by volume.

    Parameters
    ----------
    model
        A `Model` that was validated, so that it has errors. The Dataset must hold its predictors.
    count
        How many places, up to 500.
    seed
        Another draws other cells to choose from.
    **variables
        The variables to use, where their meaning does not find them, such as `sst="thetao"`.

    Returns
    -------
    pandas.DataFrame
        By rank: the place, depth and month, the prediction, its `std`, whether the model is `applicable`,
        and `variance_removed`, the share of the map's reducible variance that the sample would remove.

    Examples
    --------
    >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
    >>> list(xo.sample_grid().tracer.suggest_samples(model, 3))
    ['lat', 'lon', 'month', 'dms', 'std', 'applicable', 'variance_removed']
    """
    check_count("count", count, 500)
    if (calibration := model.calibration) is None:
        raise ValueError("suggest_samples needs calibrated errors. Fit the model with validation='blocks'.")
    inputs = Inputs(ds, variables)
    columns = read_columns(model.encoder.predictors, inputs)
    table, repeats = _drawn_cells(inputs, columns, seed)
    x = model.encoder(table.filter(like="column ").to_numpy(float).T)
    lat, lon = (
        table[axis].to_numpy() if axis in table else np.full(len(table), np.nan) for axis in ("lat", "lon")
    )
    (remoteness,) = calibration.domain.remoteness(lat, lon)
    prediction = Prediction(model, ("std", "applicable"))
    mean, std, applicable = prediction.finished(prediction.steady(x, remoteness))
    table = table.filter(["lat", "lon", "depth", "month"]).assign(
        **{model.target.name: mean}, std=std, applicable=applicable
    )

    points, places = calibration.domain.weighted(x).T, np.nan_to_num(unit_vectors(lat, lon))
    apart = cdist(points, points)
    km = chord_to_km(cdist(places, places)) / calibration.structure["horizontal_km"]
    likeness = (np.exp(-apart / (np.median(apart) / 2 + 1e-12)) + np.exp(-km)) / 2
    # The error that would remain right beside a sample is scatter, which no number of them can remove.
    nothing = np.zeros(len(table))
    local_error, size = calibration.domain.compare(x)[2], model.target.size(mean)
    beside = calibration.scale(signs_of_doubt(nothing, local_error, nothing, nothing, size))
    noise = (calibration.scale.rms * beside * model.target.slope(mean)) ** 2
    reducible = np.sqrt(np.maximum(std**2 - noise, 0))
    covariance = likeness * reducible[:, None] * reducible
    rows, removed = _best_first(covariance, noise, repeats, count)
    ranks = pd.RangeIndex(1, len(rows) + 1, name="rank")
    return table.iloc[rows].assign(variance_removed=removed).set_axis(ranks)
