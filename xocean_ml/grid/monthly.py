"""Weighted means over the steps of each month, leaving out missing values."""

import math
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import flat, frozen, is_lazy, working_dtype
from xocean_ml.compute.jit import kernel
from xocean_ml.compute.threads import map_threads


@kernel
def _add_steps(
    values: np.ndarray, steps: np.ndarray, weights: np.ndarray, totals: np.ndarray, covered: np.ndarray
) -> None:
    """Add some steps of (outer, step, cell) values, and the weights of those that are known, by (outer, cell)."""
    for outer in range(len(values)):
        total, share = totals[outer], covered[outer]
        for step in steps:
            row, weight = values[outer, step], weights[step]
            for cell in range(row.size):
                is_known = not math.isnan(row[cell])
                total[cell] += weight * row[cell] if is_known else 0.0
                share[cell] += weight if is_known else 0.0


def _sums(values: np.ndarray, weights: np.ndarray, axis: int, steps: np.ndarray | None = None) -> np.ndarray:
    """The weighted total and the weight behind it, on a new first axis. `axis` keeps a length of 1."""
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    cube = flat(values).reshape(math.prod(before), weights.size, math.prod(after))
    sums = np.zeros((2, math.prod(before), math.prod(after)))
    _add_steps(cube, np.arange(weights.size) if steps is None else steps, flat(weights), *sums)
    return sums.reshape(2, *before, 1, *after)


def _mean(sums: np.ndarray, dtype: type) -> np.ndarray:
    total, covered = sums
    return (total / np.where(covered > 0, covered, np.nan)).astype(dtype)


def _in_memory(values: np.ndarray, axis: int, groups: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    values = frozen(values, dtype := working_dtype(values))
    return np.concatenate(
        map_threads(lambda steps: _mean(_sums(values, weights, axis, steps), dtype), groups), axis
    )


def _lazily(values: Any, axis: int, groups: list[np.ndarray], weights: np.ndarray) -> Any:
    """Each chunk is summed by itself, so that a long record never has to fit in memory."""
    import dask.array as da

    index, months = tuple(range(1, values.ndim + 1)), []
    for steps in groups:
        chosen = da.take(values, steps, axis)
        sums = da.blockwise(
            partial(_sums, axis=axis),
            (0, *index),
            *(chosen, index),
            *(da.from_array(weights[steps], (chosen.chunks[axis],)), (axis + 1,)),
            new_axes={0: 2},
            adjust_chunks={axis + 1: 1},
            meta=np.empty((0,) * (values.ndim + 1)),
        )
        months.append(sums.sum(axis + 1, keepdims=True))
    dtype = working_dtype(values)
    mean = partial(_mean, dtype=dtype)
    return da.concatenate(months, axis + 1).map_blocks(
        mean, drop_axis=0, meta=np.empty((0,) * values.ndim, dtype)
    )


def by_month(variable: xr.Variable, dim: str, groups: list[np.ndarray], weights: xr.Variable) -> xr.Variable:
    """The mean over each group of steps along `dim`, whose place "month" takes. Dask in, dask out."""
    if dim not in variable.dims:
        return variable
    dims = ["month" if each == dim else each for each in variable.dims]
    if weights.dims == (dim,) and not is_lazy(weights):
        average = _lazily if is_lazy(variable) else _in_memory
        return xr.Variable(dims, average(variable.data, variable.dims.index(dim), groups, weights.values))
    means = []
    for steps in groups:
        values, weight = variable.isel({dim: steps}), weights.isel({dim: steps})
        covered = (values.notnull() * weight).sum(dim, skipna=False)
        total = (values.fillna(0) * weight).sum(dim, skipna=False)
        means.append(total / covered.where(covered > 0))
    mean = xr.Variable.concat(means, "month").transpose(*dims)
    return xr.Variable(dims, mean.data.astype(working_dtype(variable.data)))
