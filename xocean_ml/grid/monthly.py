"""Weighted means over the steps of each month, leaving out missing values."""

import math

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import flat, is_lazy, working_dtype
from xocean_ml.compute.jit import kernel
from xocean_ml.compute.threads import map_threads


@kernel
def _mean_of_steps(values: np.ndarray, steps: np.ndarray, weights: np.ndarray, means: np.ndarray) -> None:
    """Fill (outer, cell) `means` from some steps of (outer, step, cell) values."""
    total, covered = np.empty(values.shape[2]), np.empty(values.shape[2])
    for outer in range(len(values)):
        total[:] = 0.0
        covered[:] = 0.0
        for step in steps:
            row, weight = values[outer, step], weights[step]
            for cell in range(row.size):
                is_known = not math.isnan(row[cell])
                total[cell] += weight * row[cell] if is_known else 0.0
                covered[cell] += weight if is_known else 0.0
        for cell in range(total.size):
            means[outer, cell] = total[cell] / covered[cell] if covered[cell] > 0 else math.nan


def _in_memory(values: np.ndarray, axis: int, groups: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    cube = flat(values).reshape(math.prod(before), weights.size, math.prod(after))
    means = np.empty((len(groups), math.prod(before), math.prod(after)), cube.dtype)
    map_threads(
        lambda month: _mean_of_steps(cube, groups[month], flat(weights), means[month]), range(len(groups))
    )
    return np.moveaxis(means.reshape(len(groups), *before, *after), 0, axis)


def by_month(variable: xr.Variable, dim: str, groups: list[np.ndarray], weights: xr.Variable) -> xr.Variable:
    """The mean over each group of steps along `dim`, whose place "month" takes. Dask in, dask out."""
    if dim not in variable.dims:
        return variable
    dims = ["month" if each == dim else each for each in variable.dims]
    if weights.dims == (dim,) and not (is_lazy(variable) or is_lazy(weights)):
        return xr.Variable(
            dims, _in_memory(variable.values, variable.dims.index(dim), groups, weights.values)
        )
    means = []
    for steps in groups:
        values, weight = variable.isel({dim: steps}), weights.isel({dim: steps})
        covered = (values.notnull() * weight).sum(dim, skipna=False)
        total = (values.fillna(0) * weight).sum(dim, skipna=False)
        means.append(total / covered.where(covered > 0))
    mean = xr.Variable.concat(means, "month").transpose(*dims)
    return xr.Variable(dims, mean.data.astype(working_dtype(variable.data)))
