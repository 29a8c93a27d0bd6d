"""Tallying whole arrays: in tiles on threads, or lazily as a tree that holds few chunks at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import contiguous_slices, is_lazy
from xocean_ml.compute.threads import map_threads
from xocean_ml.grid.totals.groups.grouping import Grouping, group_count, group_sizes
from xocean_ml.grid.totals.over.tally import Stretch, Tally, Tallying
from xocean_ml.grid.totals.terms import Terms
from xocean_ml.grid.totals.weighting import Line

_VALUES_PER_TILE = 500_000
#: Smaller rows than this are slow to walk, however many steps there are.
_LEAST_CELLS = 256
_JOINED_AT_ONCE = 4


def _result_shape(tallying: Tallying) -> tuple[int, ...]:
    return len(tallying.terms.results), tallying.depth.weights.shape[0], tallying.class_count


def _in_memory(tallying: Tallying, stretches: list[Stretch], arrays: list[np.ndarray]) -> np.ndarray:
    _, levels, *kept = arrays[0].shape
    results = np.empty((len(stretches), *_result_shape(tallying), *kept))
    copies = tallying.class_count if tallying.terms.errors else 1

    def work(task: tuple[int, tuple[Any, ...]]) -> None:
        group, tile = task
        stretch, target = stretches[group], results[group][:, :, :, *tile]
        if not stretch.steps.size:
            target[...] = np.nan
            return
        tally = tallying.tally(stretch, *(array[:, :, *tile] for array in arrays))
        for own, found in zip(target, tallying.finished(stretch, tally), strict=True):
            own[...] = found.reshape(own.shape)

    def tiles(stretch: Stretch) -> Any:
        cells = _VALUES_PER_TILE // (max(stretch.steps.size, 8) * levels * copies)
        return contiguous_slices(tuple(kept), max(cells, _LEAST_CELLS))

    map_threads(work, [(group, tile) for group, stretch in enumerate(stretches) for tile in tiles(stretch)])
    return results


def _finished_block(tallying: Tallying, stretch: Stretch, shape: tuple[int, ...], tally: Tally) -> np.ndarray:
    return np.stack(tallying.finished(stretch, tally)).reshape(shape)


def _pieces(stretch: Stretch, chunks: tuple[int, ...]) -> list[tuple[int, Stretch]]:
    """The runs of a stretch's steps that lie in one chunk, each with that chunk's number."""
    firsts = np.cumsum((0, *chunks))
    chunk = np.searchsorted(firsts, stretch.steps, side="right") - 1
    runs = np.split(np.arange(chunk.size), np.flatnonzero(np.diff(chunk)) + 1)
    return [(int(chunk[run[0]]), stretch.part(run, firsts[chunk[run[0]]])) for run in runs if run.size]


def _lazily(tallying: Tallying, stretches: list[Stretch], arrays: list[Any]) -> Any:
    """Dask's own reductions have one result for each block, and know no order along an axis."""
    import dask.array as da
    from dask.base import tokenize
    from dask.highlevelgraph import HighLevelGraph

    first = next(array for array in arrays if isinstance(array, da.Array))
    if first.numblocks[1] > 1:  # Columns must be whole.
        first = first.rechunk(dict.fromkeys(range(2, first.ndim), "auto") | {1: -1})
    arrays = [da.asarray(array).rechunk(first.chunks) for array in arrays]
    name = f"over-{tokenize(tallying, *arrays)}"
    graph: dict[Any, Any] = {}

    def added(function: Callable[..., Tally], *inputs: Any) -> tuple[str, int]:
        key = (f"tally-{name}", len(graph))
        graph[key] = (function, *inputs)
        return key

    for group, stretch in enumerate(stretches):
        pieces, join = _pieces(stretch, first.chunks[0]), partial(tallying.joined, stretch.months)
        for tile in np.ndindex(first.numblocks[2:]):
            cells = [sizes[at] for sizes, at in zip(first.chunks[2:], tile, strict=True)]
            shape = (1, *_result_shape(tallying), *cells)
            keys = [
                added(partial(tallying.tally, piece), *((array.name, chunk, 0, *tile) for array in arrays))
                for chunk, piece in pieces
            ]
            while len(keys) > 1:
                keys = [
                    added(join, *keys[at : at + _JOINED_AT_ONCE])
                    for at in range(0, len(keys), _JOINED_AT_ONCE)
                ]
            finish = (
                partial(_finished_block, tallying, stretch, shape)
                if keys
                else partial(np.full, shape, np.nan)
            )
            graph[(name, group, 0, 0, 0, *tile)] = (finish, *keys)
    chunks = ((1,) * len(stretches), *((size,) for size in _result_shape(tallying)), *first.chunks[2:])
    return da.Array(HighLevelGraph.from_collections(name, graph, arrays), name, chunks, dtype=float)


def run_over(
    terms: Terms, time: Line, depth: Line, cellwise: list[Grouping], variables: list[xr.Variable]
) -> dict[str, xr.Variable]:
    """The results by name, from the values and their extras. Dimensions of neither line are kept."""
    sizes, reduced = dict(variables[0].sizes), (*time.dims, *depth.dims)
    kept = {dim: size for dim, size in sizes.items() if dim not in reduced}
    shape = (time.position.size, depth.position.size, *(kept.values() or [1]))
    lazy = [variable for variable in variables if is_lazy(variable) and variable.ndim == len(sizes)]
    if lazy:  # Before they are broadcast, so that none is ever whole in memory.
        variables = [one.chunk({dim: lazy[0].chunksizes[dim] for dim in one.dims}) for one in variables]
    arrays = [one.set_dims(sizes).transpose(*reduced, *kept).data.reshape(shape) for one in variables]
    tallying = Tallying(terms, time, depth, group_count(cellwise))
    stretches = [Stretch.of(time, group) for group in range(time.weights.shape[0])]
    results = (_lazily if any(map(is_lazy, variables)) else _in_memory)(tallying, stretches, arrays)
    dims = group_sizes([*time.groups, *depth.groups, *cellwise]) | kept
    return {
        name: xr.Variable(tuple(dims), results[:, number].reshape(tuple(dims.values())))
        for number, name in enumerate(terms.results)
    }
