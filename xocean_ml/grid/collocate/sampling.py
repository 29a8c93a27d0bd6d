"""Reading a field at scattered places, touching only the chunks around them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import CHEAP_BLOCK, frozen, working_dtype
from xocean_ml.compute.threads import map_threads, serial, thread_count
from xocean_ml.grid.collocate.kernel import BOTTOM, COLUMN_MARGIN, ROW_MARGIN, sample_block
from xocean_ml.grid.geometry.locating import Bracket, Locator

Chunks = tuple[tuple[int, ...], ...]
#: The axes of a block, after time.
_DEPTH, _ROW, _COLUMN = 1, 2, 3


@dataclass
class _Group:
    """The samples that lie in one chunk, and the parts of chunks that they need."""

    members: np.ndarray
    cells: np.ndarray
    weights: np.ndarray
    places: np.ndarray
    #: For each axis, (chunk number, slice of that chunk) in order.
    pieces: list[list[tuple[int, slice]]]
    local: np.ndarray


def _covered(first: np.ndarray, last: np.ndarray, size: int, wraps: bool) -> np.ndarray:
    """Which indices of an axis lie in any of some closed ranges, which may overshoot it by one turn."""
    opened = np.bincount(np.maximum(first + size, 0), minlength=3 * size + 1)
    closed = np.bincount(np.minimum(last + 1 + size, 3 * size), minlength=3 * size + 1)
    turns = (np.cumsum(opened - closed)[:-1] > 0).reshape(3, size)
    return np.logical_or.reduce(turns) if wraps else turns[1]


def _pieces(needed: np.ndarray, chunks: Sequence[int], local: np.ndarray) -> list[tuple[int, slice]]:
    """The span that is needed of each chunk along an axis. Fills in `local`, each index's place in them."""
    indices = np.flatnonzero(needed)
    starts = np.cumsum([0, *chunks])
    numbers = np.searchsorted(starts, indices, side="right") - 1
    pieces, filled = [], 0
    for number in np.unique(numbers):
        first, last = indices[numbers == number][[0, -1]]
        count = last + 1 - first
        local[first : last + 1] = filled + np.arange(count)
        filled += count
        pieces.append((int(number), slice(first - starts[number], last + 1 - starts[number])))
    return pieces


def _read_group(block: np.ndarray, group: _Group, settings: tuple[Any, ...]) -> np.ndarray:
    block = frozen(block, working_dtype(block))

    step = min(CHEAP_BLOCK, max(4096, math.ceil(group.members.size / thread_count())))

    def read(start: int) -> np.ndarray:
        part = slice(start, start + step)
        samples = (frozen(array[part], array.dtype) for array in (group.cells, group.weights, group.places))
        return sample_block(block, frozen(group.local, np.intp), *samples, *settings)

    return np.concatenate(map_threads(read, range(0, group.members.size, step)), axis=1)


def _read_chunks(chunks: list[np.ndarray], group: _Group, settings: tuple[Any, ...]) -> np.ndarray:
    nested = np.empty([len(along) for along in group.pieces], object)
    for index, chunk, piece in zip(
        np.ndindex(nested.shape), chunks, itertools.product(*group.pieces), strict=True
    ):
        nested[index] = chunk[tuple(span for _, span in piece)]
    with serial():
        return _read_group(np.block(nested.tolist()), group, settings)


def _in_sample_order(parts: list[np.ndarray], members: list[np.ndarray], size: int) -> np.ndarray:
    if len(parts) == 1 and members[0].size == size:
        return parts[0]
    result = np.full((3, size), np.nan)
    for part, which in zip(parts, members, strict=True):
        result[:, which] = part
    return result


class Sampler:
    """Samples placed on a grid's time, depth, row and column axes, ready to read any field on those."""

    def __init__(
        self,
        locator: Locator,
        brackets: Sequence[Bracket],
        lat: np.ndarray,
        lon: np.ndarray,
        max_distance: float,
    ) -> None:
        self.size = lat.size
        self.inside = np.flatnonzero(np.logical_and.reduce([found.own >= 0 for found in brackets]))
        self.cells = np.empty((self.inside.size, 4, 2), np.int32)
        self.weights = np.empty((self.inside.size, 4))
        for axis, found in enumerate(brackets):
            self.cells[:, axis, 0], self.cells[:, axis, 1], self.weights[:, axis] = found.take(self.inside)
        spacing = locator.spacing(self.cells[:, _ROW, 0], self.cells[:, _COLUMN, 0])
        self.places = np.column_stack([lat[self.inside], lon[self.inside], *spacing])
        self.wraps, self.max_distance = locator.wraps, max_distance
        self._positions = tuple(map(frozen, locator.positions))
        self._plans: dict[tuple[Chunks, bool], list[_Group]] = {}

    def _group(self, which: np.ndarray | slice, chunks: Chunks, bottom: bool) -> _Group:
        cells, places = self.cells[which], self.places[which]
        local = np.zeros((4, max(map(sum, chunks))), np.intp)
        pieces = []
        for axis, sizes in enumerate(chunks):
            needed = np.zeros(sum(sizes), bool)
            needed[cells[:, axis]] = True
            own = cells[:, axis, 0].astype(np.intp)
            if axis == _DEPTH and bottom:
                needed[: own.max()] = True
            elif axis in (_ROW, _COLUMN) and self.max_distance:
                margin = ROW_MARGIN if axis == _ROW else COLUMN_MARGIN
                # A little wider than the kernel's search, which may round the other way.
                reach = (margin * self.max_distance / places[:, axis] + 1.001).astype(np.intp)
                needed |= _covered(own - reach, own + reach, needed.size, self.wraps and axis == _COLUMN)
            pieces.append(_pieces(needed, sizes, local[axis]))
        return _Group(self.inside[which], cells, self.weights[which], places, pieces, local)

    def _plan(self, chunks: Chunks, bottom: bool) -> list[_Group]:
        if (chunks, bottom) not in self._plans:
            parts: Sequence[np.ndarray | slice] = [slice(None)] if self.inside.size else []
            if parts and max(map(len, chunks)) > 1:
                numbers = [
                    np.repeat(np.arange(len(sizes)), sizes)[self.cells[:, axis, 0]]
                    for axis, sizes in enumerate(chunks)
                ]
                chunk = np.ravel_multi_index(numbers, [len(sizes) for sizes in chunks])
                order = np.argsort(chunk.astype(np.min_scalar_type(chunk.max())), kind="stable")
                parts = np.split(order, np.flatnonzero(np.diff(chunk[order])) + 1)
            self._plans[chunks, bottom] = [self._group(which, chunks, bottom) for which in parts]
        return self._plans[chunks, bottom]

    def read(self, field: xr.Variable, dims: Sequence[str | None], mode: int) -> Any:
        """Rows of value, origin and level, lazy if the field is. `dims` names the axes that it has."""
        settings = (*self._positions, self.wraps, self.max_distance, mode)
        present = [dim for dim in dims if dim]
        new_axes = tuple(slice(None) if dim else None for dim in dims)
        if field.chunks is not None:
            return self._read_lazily(field.transpose(*present).data[new_axes], settings, mode == BOTTOM)
        groups = self._plan(tuple((field.sizes[dim] if dim else 1,) for dim in dims), mode == BOTTOM)
        parts = []
        for group in groups:
            span = {dim: along[0][1] for dim, along in zip(dims, group.pieces, strict=True) if dim}
            parts.append(_read_group(field.isel(span).transpose(*present).values[new_axes], group, settings))
        return _in_sample_order(parts, [group.members for group in groups], self.size)

    def _read_lazily(self, field: Any, settings: tuple[Any, ...], bottom: bool) -> Any:
        import dask
        import dask.array as da

        groups = self._plan(field.chunks, bottom)
        chunks = field.to_delayed(optimize_graph=False)
        shared = dask.delayed(settings, traverse=False)
        parts = [
            dask.delayed(_read_chunks)(
                [chunks[tuple(number for number, _ in piece)] for piece in itertools.product(*group.pieces)],
                dask.delayed(group, traverse=False),
                shared,
            )
            for group in groups
        ]
        members = dask.delayed([group.members for group in groups], traverse=False)
        return da.from_delayed(
            dask.delayed(_in_sample_order)(parts, members, self.size), (3, self.size), float
        )
