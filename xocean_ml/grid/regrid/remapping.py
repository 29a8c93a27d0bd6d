"""Applying weights to a field in one pass, leaving out the cells that have no value."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xocean_ml.compute.blocks import frozen, working_dtype
from xocean_ml.compute.jit import kernel
from xocean_ml.compute.threads import map_threads, serial, thread_count
from xocean_ml.grid.regrid.weights import Weights

CHUNK_CELLS = 1_000_000


class Matrix(NamedTuple):
    """A sparse matrix as a kernel takes it. Row `n` has the entries from `starts[n]` to `starts[n + 1]`."""

    starts: np.ndarray
    sources: np.ndarray
    weights: np.ndarray


@kernel
def _average(
    values: np.ndarray,
    coverage: np.ndarray,
    levels: Matrix,
    rows: Matrix,
    columns: Matrix,
    least: float,
    lines: tuple[int, int],
    means: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill some lines of `means` and, unless it is empty, `shares`. An empty `coverage` counts as 1."""
    total, share = np.empty(values.shape[3]), np.empty(values.shape[3])
    height, depth = len(rows.starts) - 1, len(levels.starts) - 1
    for line in range(*lines):
        outer, level, row = line // (height * depth), line // height % depth, line % height
        total[:] = 0.0
        share[:] = 0.0
        for k in range(levels.starts[level], levels.starts[level + 1]):
            for j in range(rows.starts[row], rows.starts[row + 1]):
                weight, source = (
                    levels.weights[k] * rows.weights[j],
                    values[outer, levels.sources[k], rows.sources[j]],
                )
                if coverage.size:
                    covered = coverage[outer, levels.sources[k], rows.sources[j]]
                    for x in range(source.size):
                        if abs(source[x]) < math.inf and covered[x] > 0:
                            total[x] += weight * covered[x] * source[x]
                            share[x] += weight * covered[x]
                    continue
                for x in range(source.size):
                    valid = abs(source[x]) < math.inf
                    total[x] += weight * source[x] if valid else 0.0
                    share[x] += weight if valid else 0.0
        for column in range(means.shape[1]):
            cell_total, cell_share = 0.0, 0.0
            for i in range(columns.starts[column], columns.starts[column + 1]):
                cell_total += columns.weights[i] * total[columns.sources[i]]
                cell_share += columns.weights[i] * share[columns.sources[i]]
            enough = cell_share > 0 and cell_share >= least
            means[line, column] = cell_total / cell_share if enough else math.nan
            if shares.size:
                shares[line, column] = min(cell_share, 1.0) if enough else 0.0


@kernel
def _heaviest(
    values: np.ndarray,
    levels: Matrix,
    rows: Matrix,
    columns: Matrix,
    lines: tuple[int, int],
    picks: np.ndarray,
) -> None:
    """Fill some lines of `picks` with the value that has the most weight."""
    height, depth = len(rows.starts) - 1, len(levels.starts) - 1
    for line in range(*lines):
        outer, level, row = line // (height * depth), line // height % depth, line % height
        for column in range(picks.shape[1]):
            picks[line, column], best = math.nan, 0.0
            for k in range(levels.starts[level], levels.starts[level + 1]):
                for j in range(rows.starts[row], rows.starts[row + 1]):
                    for i in range(columns.starts[column], columns.starts[column + 1]):
                        value = values[outer, levels.sources[k], rows.sources[j], columns.sources[i]]
                        weight = levels.weights[k] * rows.weights[j] * columns.weights[i]
                        if weight > best and abs(value) < math.inf:
                            picks[line, column], best = value, weight


def _matrix(weights: csr_array) -> Matrix:
    # Unsigned, so that the kernels need not allow for negative indices.
    return Matrix(frozen(weights.indptr, np.uint32), frozen(weights.indices, np.uint32), frozen(weights.data))


@dataclass(frozen=True)
class Remap:
    """Takes (..., level, row, column) to (output, ..., level, row, column) on the target's cells."""

    weights: Weights
    #: The target's rows and columns.
    shape: tuple[int, int]
    dtype: type
    #: "mean"; "mean and share", which has two outputs; or "heaviest", for labels.
    result: str = "mean"
    #: The least share of a cell that must have values.
    least: float = 0.0

    @property
    def _outputs(self) -> int:
        return 2 if self.result == "mean and share" else 1

    def _block(self, values: np.ndarray, coverage: np.ndarray | None = None) -> np.ndarray:
        leading = values.shape[:-3]
        levels, rows, columns = (matrix.shape[0] for matrix in self.weights)
        old = [matrix.shape[1] for matrix in self.weights]
        values = frozen(values, working_dtype(values))
        values = values.reshape(math.prod(leading), *old)
        coverage = frozen(np.empty((0,) * 4) if coverage is None else coverage.reshape(values.shape))
        count = len(values) * levels * rows
        result: np.ndarray = np.empty((self._outputs, count, columns), self.dtype)
        shares = result[1] if self._outputs == 2 else result[0, :0]
        matrices = [_matrix(matrix) for matrix in self.weights]
        step = max(1, math.ceil(count / thread_count()), CHUNK_CELLS // 10 // max(old[-1], columns))

        def run(start: int) -> None:
            lines = (start, min(start + step, count))
            if self.result == "heaviest":
                _heaviest(values, *matrices, lines, result[0])
            else:
                _average(values, coverage, *matrices, self.least - 1e-9, lines, result[0], shares)

        map_threads(run, range(0, count, step))
        return result.reshape(self._outputs, *leading, levels, *self.shape)

    def __call__(self, *arrays: Any) -> Any:
        """Regrid the values, weighted by their coverage if that is given too. Dask in, dask out."""
        if all(isinstance(array, np.ndarray) for array in arrays):
            return self._block(*arrays)
        import dask.array as da

        arrays = tuple(map(da.asarray, arrays))
        levels = self.weights.levels
        room = max(1, CHUNK_CELLS // max(math.prod(self.shape), math.prod(arrays[0].shape[-2:]) // 16))
        step = min(room, levels.shape[0])
        if levels.shape[0] == levels.shape[1]:
            step = min(step, max(arrays[0].chunks[-3]))  # Keep the caller's chunks where the levels stay.
        room //= step
        chunks: list[Any] = [-1, -1, -1]
        for sizes in reversed(arrays[0].chunks[:-3]):
            chunks.insert(0, sizes if max(sizes) <= room else room)
            room //= max(1, min(max(sizes), room))
        parts = [
            self._lazily(arrays, levels[top : top + step], chunks) for top in range(0, levels.shape[0], step)
        ]
        return da.concatenate(parts, axis=-3)

    def _lazily(self, arrays: tuple[Any, ...], levels: csr_array, chunks: list[Any]) -> Any:
        """Some of the target's levels, from only the source levels that they need."""
        import dask
        import dask.array as da

        needed = slice(levels.indices.min(), levels.indices.max() + 1) if levels.nnz else slice(0, 1)
        part = replace(self, weights=self.weights._replace(levels=levels[:, needed]))
        values, *coverage = (array[..., needed, :, :] for array in arrays)
        values = values.rechunk(tuple(chunks))
        index = tuple(range(1, values.ndim + 1))
        return da.blockwise(
            _run_chunk,
            (0, *index),
            dask.delayed(part, traverse=False),
            None,
            *(item for array in (values, *coverage) for item in (array.rechunk(values.chunks), index)),
            new_axes={0: self._outputs},
            adjust_chunks=dict(zip(index[-3:], (levels.shape[0], *self.shape), strict=True)),
            meta=np.empty((0,) * (values.ndim + 1), self.dtype),
        )


def _run_chunk(remap: Remap, *arrays: np.ndarray) -> np.ndarray:
    with serial():
        return remap(*arrays)
