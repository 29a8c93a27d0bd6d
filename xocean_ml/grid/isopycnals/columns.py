"""Running the kernels down the water columns of a grid or a table, in memory or with dask."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import CHEAP_BLOCK, is_lazy, working_dtype
from xocean_ml.compute.threads import map_threads, serial
from xocean_ml.grid.isopycnals.kernel import find_surfaces, interpolate

SIGMA0 = "sigma0"
_PROFILE = "__profile__"
#: The cells that one call of a kernel reads.
_PIECE = 16 * CHEAP_BLOCK


def _top_down(depth: np.ndarray, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The depth and the arrays, with each column sorted by depth if any is not."""
    if not (depth < np.fmax.accumulate(depth, axis=-1)).any():
        return [depth, *arrays]
    order = np.argsort(depth, axis=-1, kind="stable")
    if order.size == order.shape[-1]:
        return [array[..., order.ravel()] for array in (depth, *arrays)]
    pairs = (np.broadcast_arrays(array, order) for array in (depth, *arrays))
    return [np.take_along_axis(array, index, axis=-1) for array, index in pairs]


def _run(
    kernel: Callable[..., None],
    samples: Sequence[np.ndarray],
    surfaces: list[np.ndarray],
    size: tuple[int, int],
) -> np.ndarray:
    """Give a kernel two axes at a time, on threads, and copy nothing. `size` counts profiles and surfaces."""
    cells = np.broadcast_shapes(*(a.shape[:-1] for a in samples), *(a.shape[:-2] for a in surfaces))
    shape = (*(1,) * (2 - len(cells)), *cells)
    # In memory the surfaces lie where a grid's levels do, before its rows and columns.
    found = np.moveaxis(np.full((*shape[:-2], *size, *shape[-2:]), np.nan), (-4, -3), (-2, -1))
    arrays = [np.broadcast_to(array, (*shape, array.shape[-1])) for array in samples]
    arrays += [*(np.broadcast_to(array, found.shape) for array in surfaces), found]
    longest = np.sort(np.argsort(shape, kind="stable")[-2:])
    arrays = [np.moveaxis(array, longest, (len(shape) - 2, len(shape) - 1)) for array in arrays]
    *outer, rows, columns, count = arrays[0].shape
    step = max(1, _PIECE // max(1, columns * count))
    pieces = [(*at, slice(row, row + step)) for at in np.ndindex(*outer) for row in range(0, rows, step)]
    map_threads(lambda piece: kernel(*(array[piece] for array in arrays)), pieces)
    return found.reshape(*cells, *size)


@dataclass(frozen=True)
class Table:
    """How a table's samples make up profiles. Replicates are samples of one profile at one depth."""

    #: The samples by profile, and then from the top down.
    order: np.ndarray
    #: In that order, the first of each set of replicates.
    firsts: np.ndarray
    #: Among those sets, the first of each profile, and at the end their number.
    starts: np.ndarray

    @classmethod
    def of(cls, profile: np.ndarray, depth: np.ndarray) -> "Table":
        order = np.lexsort((depth, profile))
        is_new = (np.diff(profile[order]) != 0) | (np.diff(depth[order]) != 0)
        firsts = np.flatnonzero(np.append(True, is_new))
        return cls(order, firsts, np.searchsorted(profile[order][firsts], np.arange(profile.max() + 2)))

    @property
    def tops(self) -> np.ndarray:
        """The shallowest sample of each profile."""
        return self.order[self.firsts[self.starts[:-1]]]

    def merged(self, values: np.ndarray, is_label: bool = False) -> np.ndarray:
        """The mean of each set of replicates, or its highest label."""
        values = values[..., self.order]
        if self.firsts.size == self.order.size:
            return values
        if is_label:
            return np.fmax.reduceat(values, self.firsts, axis=-1)
        known = ~np.isnan(values)
        sums = np.add.reduceat(np.where(known, values, 0), self.firsts, axis=-1, dtype=float)
        counts = np.add.reduceat(known, self.firsts, axis=-1, dtype=float)
        return sums / np.where(counts > 0, counts, np.nan)


@dataclass(frozen=True)
class Columns:
    """The water columns along `dim`, and the `levels` of sigma-0 to find in them."""

    dim: str
    levels: np.ndarray
    #: Nothing is interpolated between samples further apart than this, in m.
    gap: float = math.inf
    table: Table | None = None

    def _in_order(
        self, depth: np.ndarray, values: np.ndarray, *witness: np.ndarray, is_label: bool = False
    ) -> list[np.ndarray]:
        values = np.asarray(values, working_dtype(values))
        others: list[np.ndarray] = [np.asarray(array, working_dtype(array)) for array in witness]
        depth = np.asarray(depth, float)
        if self.table is None:
            return _top_down(depth, [values, *others])
        for other in others:
            values = np.where(np.isnan(other), np.nan, values)
        depth = depth[..., self.table.order[self.table.firsts]]
        return [depth, self.table.merged(values, is_label), *map(self.table.merged, others)]

    def _starts(self, depth: np.ndarray) -> np.ndarray:
        return np.array([0, depth.shape[-1]]) if self.table is None else self.table.starts

    def _find(self, depth: np.ndarray, sigma0: np.ndarray) -> np.ndarray:
        depth, sigma0 = self._in_order(depth, sigma0)
        starts = self._starts(depth)
        kernel = partial(find_surfaces, starts=starts, levels=self.levels, gap=self.gap)
        return _run(kernel, [sigma0, depth], [], (starts.size - 1, self.levels.size))

    def _interpolate(
        self, is_label: bool, depth: np.ndarray, values: np.ndarray, witness: np.ndarray, surfaces: np.ndarray
    ) -> np.ndarray:
        depth, values, witness = self._in_order(depth, values, witness, is_label=is_label)
        kernel = partial(interpolate, starts=self._starts(depth), is_label=is_label, gap=self.gap)
        return _run(kernel, [values, witness, depth], [surfaces], surfaces.shape[-2:])

    def _whole(self, variable: xr.Variable) -> xr.Variable:
        """With each column in one chunk, and the chunks no larger than dask likes."""
        if not is_lazy(variable) or len(variable.chunksizes[self.dim]) == 1:
            return variable
        return variable.chunk(dict.fromkeys(variable.dims, "auto") | {self.dim: -1})

    def _apply(
        self, function: Callable[..., np.ndarray], samples: list[xr.Variable], surfaces: list[xr.Variable]
    ) -> xr.Variable:
        widest = max(samples, key=lambda variable: variable.ndim)
        lazy = any(map(is_lazy, (*samples, *surfaces)))

        def run(_: Any, *arrays: np.ndarray) -> np.ndarray:
            with serial() if lazy else nullcontext():
                return function(*arrays)

        profiles = 1 if self.table is None else self.table.starts.size - 1
        # `apply_ufunc` orders the cells' dimensions as it meets them, so the widest variable leads.
        leader, *samples = map(self._whole, (widest, *samples))
        return xr.apply_ufunc(
            run,
            leader,
            *samples,
            *surfaces,
            input_core_dims=[[self.dim]] * (1 + len(samples)) + [[_PROFILE, SIGMA0]] * len(surfaces),
            output_core_dims=[[_PROFILE, SIGMA0]],
            dask="parallelized",
            keep_attrs=False,
            dask_gufunc_kwargs={
                "output_sizes": {_PROFILE: profiles, SIGMA0: self.levels.size},
                "allow_rechunk": True,
                "meta": np.empty((0, 0)),
            },
        )

    def surfaces(self, depth: xr.Variable, sigma0: xr.Variable) -> xr.Variable:
        """The depth of each surface in each column, to be passed to `at` and `laid_out`."""
        return self._apply(self._find, [depth, sigma0], [])

    def at(
        self,
        depth: xr.Variable,
        values: xr.Variable,
        witness: xr.Variable,
        surfaces: xr.Variable,
        is_label: bool,
    ) -> xr.Variable:
        """The values on the surfaces, from the samples at which `witness` is known."""
        found = self._apply(partial(self._interpolate, is_label), [depth, values, witness], [surfaces])
        return self.laid_out(found, values)

    def laid_out(self, found: xr.Variable, like: xr.Variable) -> xr.Variable:
        """A result with the surfaces where `like` has its levels, or before a table's profiles."""
        if self.table is not None:
            found = found.transpose(..., SIGMA0, _PROFILE)
            return xr.Variable((*found.dims[:-1], self.dim), found.data)
        order = [SIGMA0 if dim == self.dim else dim for dim in like.dims]
        return found.isel({_PROFILE: 0}).transpose(..., *order)
