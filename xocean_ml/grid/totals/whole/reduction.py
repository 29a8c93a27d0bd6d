"""The weighted sums behind `mean` and `total`, for NumPy and dask arrays."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xocean_ml.compute.blocks import frozen
from xocean_ml.compute.jit import summing_kernel
from xocean_ml.compute.threads import map_threads, serial
from xocean_ml.grid.totals.groups.grouping import Grouping, group_count, group_sizes
from xocean_ml.grid.totals.summed_error import at_all_times, in_time, linked_sums
from xocean_ml.grid.totals.terms import Arrays, Terms
from xocean_ml.grid.totals.weighting import Line, Plane

_VALUES_PER_TASK = 2_000_000
_OF_THE_VALUE = ("value", "weight", "count")


@summing_kernel
def _atom_sums(
    mask: np.ndarray, values: np.ndarray, area: np.ndarray, runs: np.ndarray, shares: np.ndarray, atoms: int
) -> np.ndarray:
    """(row, atom) sums of area x value, of area and of cells, wherever `mask` is not missing."""
    sums = np.zeros((mask.shape[0], atoms, 3))
    for row in range(mask.shape[0]):
        for run in range(shares.size):
            start, stop, atom = runs[run, 0], runs[run, 1], runs[run, 2]
            present, some, sizes = mask[row, start:stop], values[row, start:stop], area[start:stop]
            weighted = weight = count = 0.0
            for i in range(sizes.size):
                known, size, value = present[i] == present[i], sizes[i], some[i]
                weighted += size * value if known else 0.0
                weight += size if known else 0.0
                count += 1.0 if known else 0.0
            sums[row, atom, 0] += shares[run] * weighted
            sums[row, atom, 1] += shares[run] * weight
            sums[row, atom, 2] += shares[run] * count
    return sums


@summing_kernel
def _class_sums(
    mask: np.ndarray,
    values: np.ndarray,
    area: np.ndarray,
    runs: np.ndarray,
    shares: np.ndarray,
    atoms: int,
    classes: np.ndarray,
    count: int,
) -> np.ndarray:
    """As `_atom_sums`, with the atoms once for each of `count` classes."""
    sums = np.zeros((mask.shape[0], count * atoms, 3))
    for row in range(mask.shape[0]):
        own = sums[row]
        for run in range(shares.size):
            start, stop, atom, share = runs[run, 0], runs[run, 1], runs[run, 2], shares[run]
            present, some, sizes = mask[row, start:stop], values[row, start:stop], area[start:stop]
            kinds = classes[row, start:stop]
            for i in range(sizes.size):
                if present[i] == present[i]:
                    at, size = np.uint64(kinds[i] * atoms + atom), share * sizes[i]
                    own[at, 0] += size * some[i]
                    own[at, 1] += size
                    own[at, 2] += share
    return sums


@dataclass(frozen=True)
class Reduction:
    """Two steps, each a block function: each plane to a row of sums, then those to results.

    A row holds each term's sum for each group, and then each error's for each atom.
    """

    terms: Terms
    time: Line
    depth: Line
    plane: Plane
    cellwise: list[Grouping]
    lazy: bool

    @cached_property
    def _divided(self) -> Plane:
        return self.plane.divided(self.cellwise) if self.cellwise else self.plane

    @cached_property
    def _runs_by_group(self) -> np.ndarray:
        runs = self.plane.runs
        return np.column_stack([runs[:, :2], self.plane.atom_group[runs[:, 2]]])

    @property
    def _names(self) -> list[str]:
        return [*_OF_THE_VALUE, *self.terms.others]

    @property
    def row_size(self) -> int:
        plane = self._divided
        return len(self._names) * plane.group_count + len(self.terms.errors) * plane.atom_group.size

    def _some_rows(self, value: np.ndarray, extra: Arrays) -> np.ndarray:
        mask, plane = frozen(value, value.dtype), self.plane

        def summed(values: np.ndarray, runs: np.ndarray, atoms: int) -> np.ndarray:
            where = frozen(plane.area), frozen(runs, np.int64), frozen(plane.run_shares), atoms
            if not self.cellwise:
                return _atom_sums(mask, frozen(values, values.dtype), *where)
            classes = frozen(extra["classes"], np.int32), group_count(self.cellwise)
            return _class_sums(mask, frozen(values, values.dtype), *where, *classes)

        cells = self.terms.of_cells(value, extra)
        groups = self._runs_by_group, plane.group_count
        sums = dict(zip(_OF_THE_VALUE, np.moveaxis(summed(cells.pop("value"), *groups), -1, 0), strict=True))
        sums |= {name: summed(values, *groups)[..., 0] for name, values in cells.items()}
        errors = [
            summed(cells[name], plane.runs, plane.atom_group.size)[..., 0] for name in self.terms.errors
        ]
        return np.concatenate([*(sums[name] for name in self._names), *errors], axis=1)

    def to_rows(self, *arrays: np.ndarray) -> np.ndarray:
        cells = self.plane.area.size
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        rows = [np.broadcast_to(array, shape).reshape(-1, cells) for array in arrays]
        step = max(1, _VALUES_PER_TASK // (cells * len(arrays)))

        def some(start: int) -> np.ndarray:
            value, *extra = (row[start : start + step] for row in rows)
            return self._some_rows(value, dict(zip(self.terms.extras, extra, strict=True)))

        with serial() if self.lazy else nullcontext():
            sums = np.concatenate(map_threads(some, range(0, len(rows[0]), step)))
        return sums.reshape(*shape[: len(shape) - len(self.plane.dims)], self.row_size)

    def to_results(self, rows: np.ndarray) -> np.ndarray:
        """From (step, level, sum) to (time group, depth group, plane group, result)."""
        time, depth, plane = self.time, self.depth, self._divided
        of_groups, of_atoms = np.split(rows, [len(self._names) * plane.group_count], axis=-1)
        totals = np.split(_grouped(of_groups, time.weights, depth.weights), len(self._names), axis=-1)
        sums = dict(zip(self._names, totals, strict=True))
        linked = {}
        for number, (name, error) in enumerate(self.terms.errors.items()):
            own = np.split(of_atoms, len(self.terms.errors), axis=-1)[number]
            times = at_all_times(time) if name == "tilt" else in_time(time, error)
            linked[name] = linked_sums(own, times, depth, plane, error)
        if "std" in linked:
            counts = np.split(of_groups, len(self._names), axis=-1)[self._names.index("count")]
            counts = _grouped(counts, time.weights.sign(), depth.weights.sign())
            sums["squares"] = sums["std"] ** 2 / np.maximum(counts, 1)
        return np.stack(self.terms.finished(sums, linked, time.weights.sum(axis=1)[:, None, None]), axis=-1)


def _grouped(sums: np.ndarray, time: csr_array, depth: csr_array) -> np.ndarray:
    """From (step, level, ...) to (time group, depth group, ...)."""
    for axis, weights in enumerate((time, depth)):
        leading = np.moveaxis(sums, axis, 0)
        summed = weights @ leading.reshape(len(leading), math.prod(leading.shape[1:]))
        sums = np.moveaxis(summed.reshape(len(summed), *leading.shape[1:]), 0, axis)
    return sums


def _joined(nested: Any, axis: int) -> np.ndarray:
    """Nested lists of blocks as one array. Unlike dask, this does not copy a lone block."""
    if not isinstance(nested, list):
        return nested
    parts = [_joined(part, axis + 1) for part in nested]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def _on_last_axes(
    function: Callable[..., np.ndarray], arrays: list[Any], count: int, shape: tuple[int, ...]
) -> Any:
    """Apply a function that replaces the last `count` axes with `shape`. Dask in, dask out."""
    if all(isinstance(array, np.ndarray) for array in arrays):
        return function(*arrays)
    import dask.array as da

    index = tuple(range(arrays[0].ndim))
    kept, new = index[: len(index) - count], dict(enumerate(shape, len(index)))
    return da.blockwise(
        lambda *blocks: function(*(_joined(nested, len(kept)) for nested in blocks)),
        (*kept, *new),
        *(part for array in arrays for part in (array, index)),
        new_axes=new,
        meta=np.empty((0,) * (len(kept) + len(new))),
        name=f"{function.__name__}-{uuid4().hex}",  # Hashing the weights would take as long as summing.
    )


def _in_whole_planes(variables: list[xr.Variable], plane: Plane) -> list[xr.Variable]:
    first = next(variable for variable in variables if variable.chunks is not None)
    if any(len(first.chunksizes[dim]) > 1 for dim in plane.dims):
        first = first.chunk({dim: -1 if dim in plane.dims else "auto" for dim in first.dims})
    return [one if one.chunks == first.chunks else one.chunk(first.chunksizes) for one in variables]


def run(reduction: Reduction, variables: list[xr.Variable]) -> dict[str, xr.Variable]:
    """The reduction's results by name, from the values and their extras."""
    time, depth, plane = reduction.time, reduction.depth, reduction.plane
    sizes, names = dict(variables[0].sizes), reduction.terms.results
    leading = [dim for dim in sizes if dim not in plane.dims]
    variables = [variable.set_dims(sizes).transpose(*leading, *plane.dims) for variable in variables]
    variables = _in_whole_planes(variables, plane) if reduction.lazy else variables
    arrays = [variable.data if reduction.lazy else variable.values for variable in variables]
    rows = _on_last_axes(reduction.to_rows, arrays, len(plane.dims), (reduction.row_size,))
    core = [*time.dims, *depth.dims, "_sum"]
    others = [dim for dim in leading if dim not in core]
    rows = xr.Variable((*leading, "_sum"), rows).transpose(*others, *core).data
    groups = group_sizes([*time.groups, *depth.groups, *reduction.cellwise, *plane.groups])
    shape = (*groups.values(), len(names))

    def finish(block: np.ndarray) -> np.ndarray:
        each = block.reshape(-1, time.position.size, depth.position.size, reduction.row_size)
        return np.reshape([*map(reduction.to_results, each)], (*block.shape[: len(others)], *shape))

    results = _on_last_axes(finish, [rows], len(core), shape)
    return {name: xr.Variable((*others, *groups), results[..., n]) for n, name in enumerate(names)}
