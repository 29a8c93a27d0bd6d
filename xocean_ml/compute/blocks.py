"""The block runner: one way to apply a pointwise function to NumPy and dask arrays."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from xocean_ml.compute.threads import map_threads, serial, thread_count

#: Takes one read-only, contiguous float64 column per input and returns one array per output.
BlockFunction = Callable[..., Sequence[np.ndarray]]

Result = TypeVar("Result")

CHEAP_BLOCK = 65_536
_LEAST_STREAMED = 250_000


def contiguous_slices(shape: tuple[int, ...], size: int) -> Iterator[tuple[Any, ...]]:
    """Cut an array into C-contiguous pieces of at most `size` cells."""
    axis = 0
    while math.prod(shape[axis + 1 :]) > size:
        axis += 1
    step = max(1, size // max(1, math.prod(shape[axis + 1 :])))
    for leading in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield (*leading, slice(start, start + step))


def frozen(values: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
    """A contiguous read-only view, so that Numba compiles one signature whatever the caller's array."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def is_lazy(variable: xr.Variable) -> bool:
    """Whether a variable is a dask array. For small inputs `chunks` is too slow to ask at every turn."""
    return variable.__dask_graph__() is not None


def working_dtype(values: np.ndarray) -> type:
    """Single precision if the values are in it, and otherwise double."""
    return np.float32 if values.dtype == np.float32 else np.float64


def flat(values: np.ndarray) -> np.ndarray:
    """`frozen` and one-dimensional, in their `working_dtype`."""
    return frozen(values, working_dtype(values)).reshape(-1)


def in_parts(function: Callable[[slice], Result], size: int) -> list[Result]:
    """Apply a kernel that only streams through memory to a slice for each thread that is worth starting."""
    if size < 2 * _LEAST_STREAMED:
        return [function(slice(None))]
    step = max(_LEAST_STREAMED, math.ceil(size / thread_count()))
    return map_threads(function, [slice(start, start + step) for start in range(0, size, step)])


def run_blocks(
    function: BlockFunction, arrays: Sequence[np.ndarray], outputs: int, block: int = CHEAP_BLOCK
) -> np.ndarray:
    """Broadcast the arrays, apply `function` block by block on threads, and stack its outputs on axis 0."""
    shape = np.broadcast_shapes(*(np.shape(array) for array in arrays))
    views = [np.broadcast_to(array, shape or (1,)) for array in arrays]
    result = np.empty((outputs, *views[0].shape))

    def run(where: tuple[Any, ...]) -> None:
        columns = function(*(frozen(view[where]).reshape(-1) for view in views))
        for output, column in zip(result, columns, strict=True):
            output[where].reshape(-1)[:] = column

    if block < CHEAP_BLOCK:  # Costly work is worth sharing out even when there is little of it.
        block = min(block, max(256, math.ceil(views[0].size / thread_count())))
    blocks = list(contiguous_slices(views[0].shape, block)) if result.size else []
    # Runs of neighbouring blocks, so that threads do not wait on each other's fresh pages of the result.
    step = max(1, len(blocks) // (4 * thread_count()))
    map_threads(lambda start: [*map(run, blocks[start : start + step])], range(0, len(blocks), step))
    return result.reshape((outputs, *shape))


def _run_chunk(function: BlockFunction, *arrays: np.ndarray, outputs: int, block: int) -> np.ndarray:
    with serial():
        return run_blocks(function, arrays, outputs, block)


def _run_lazily(function: BlockFunction, arrays: list[Any], outputs: int, block: int) -> Any:
    import dask
    import dask.array as da

    index = tuple(range(1, arrays[0].ndim + 1))
    chunks, arrays = da.unify_chunks(*(part for array in arrays for part in (da.asarray(array), index)))
    original = tuple(chunks[axis] for axis in index)
    pieces = math.prod(map(len, original))
    if index and block < CHEAP_BLOCK and pieces < 2 * thread_count():
        # A task has one thread, so costly work on few chunks would leave cores idle.
        axis = int(np.argmax([max(sizes) for sizes in original]))
        step = max(1, math.ceil(max(original[axis]) * pieces / (4 * thread_count())))
        arrays = [array.rechunk({axis: step}) for array in arrays]
    stacked = da.blockwise(
        _run_chunk,
        (0, *index),
        dask.delayed(function, traverse=False),  # One key, so a model reaches each worker once.
        None,
        *(part for array in arrays for part in (array, index)),
        new_axes={0: outputs},
        meta=np.empty((0,) * (len(index) + 1)),
        outputs=outputs,
        block=block,
    )
    return stacked.rechunk(((outputs,), *original))


def _laid_out(variable: xr.Variable, dims: tuple[Any, ...]) -> Any:
    """A variable's array with its axes in the order of `dims`, and a short one for each that it lacks."""
    data, order = variable.data, [variable.dims.index(dim) for dim in dims if dim in variable.dims]
    data = data if order == sorted(order) else data.transpose(order)
    if len(order) == len(dims):
        return data
    return data[(*(slice(None) if dim in variable.dims else None for dim in dims), ...)]


def pointwise_stack(
    function: BlockFunction, inputs: Sequence[xr.Variable], outputs: int, dim: str, block: int = CHEAP_BLOCK
) -> xr.Variable:
    """Like `pointwise`, with the outputs along a new first dimension `dim`."""
    widest_first = sorted(inputs, key=lambda variable: -variable.ndim)
    dims = tuple(dict.fromkeys(name for variable in widest_first for name in variable.dims))
    arrays = [_laid_out(variable, dims) for variable in inputs]
    run = run_blocks if all(isinstance(array, np.ndarray) for array in arrays) else _run_lazily
    return xr.Variable((dim, *dims), run(function, arrays, outputs, block))


def pointwise(
    function: BlockFunction, inputs: Sequence[xr.Variable], outputs: int = 1, block: int = CHEAP_BLOCK
) -> list[xr.Variable]:
    """Broadcast `inputs` by dimension name and apply `function`. Dask in, dask out; no attributes.

    Pass a `block` smaller than the default for costly functions.
    """
    stack = pointwise_stack(function, inputs, outputs, "__output__", block)
    return [xr.Variable(stack.dims[1:], stack.data[number, ...]) for number in range(outputs)]


def rows_of_arrays(record: object, rows: np.ndarray) -> dict[str, Any]:
    """Each of a record's arrays by name, cut to some rows of its last axis."""
    return {name: held[..., rows] for name, held in vars(record).items() if isinstance(held, np.ndarray)}
