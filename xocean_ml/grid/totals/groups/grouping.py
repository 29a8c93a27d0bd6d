"""One way of dividing cells into groups, and the groups that hold what it leaves out or counts twice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array, eye_array, hstack

from xocean_ml.compute.blocks import is_lazy

UNGROUPED, OVERLAP = "ungrouped", "overlap"
#: Shares in single precision add up to 1 only this well.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Grouping:
    """Cells fall into classes, and classes into groups: a row that straddles two bands is in both."""

    dim: str
    #: Each cell's class, along the Dataset's dimensions that the groups depend on.
    classes: xr.Variable
    #: (class, group): the share of a class's cells that belongs to a group.
    shares: csr_array
    coords: dict[str, Any]
    #: Whether the classes come from a field's values, which may be lazy and have no large patches.
    of_values: bool = False
    #: "year" for calendar years, and "time" for the steps themselves.
    each: str | None = None
    #: For months and seasons: the months of the year that are in a group.
    months: tuple[int, ...] = ()
    #: For bands of latitude and ranges of depth.
    edges: np.ndarray | None = None
    #: The last groups, which a result does not show: `UNGROUPED`, `OVERLAP`, both or neither.
    hidden: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return self.shares.shape[1]

    @property
    def shown(self) -> slice:
        return slice(self.size - len(self.hidden))

    @property
    def is_labelling(self) -> bool:
        """Whether each class is the group of its own number, and any later class is in none."""
        rows, columns = self.shares.shape
        return rows >= columns and not (self.shares != eye_array(rows, columns, format="csr")).nnz

    def share_in(self, group: int) -> xr.Variable:
        """Each cell's share in one group."""
        return self.classes.copy(data=self.shares[:, [group]].toarray()[self.classes.values, 0])

    def renamed(self, dim: str) -> "Grouping":
        coords = {
            key.replace(self.dim, dim, 1): (dim, *values[1:]) if isinstance(values, tuple) else values
            for key, values in self.coords.items()
        }
        return replace(self, dim=dim, coords=coords, each=None)

    def completed(self) -> "Grouping":
        """With the hidden groups that it takes for every cell to count once."""
        excess = self.shares.sum(axis=1) - 1
        if (np.abs(excess) <= _ROUNDING).all():
            return self
        is_field = self.of_values or is_lazy(self.classes) or self.classes.ndim > 2
        found = excess if is_field else excess[self.classes.values]
        signs = {
            key: sign for key, sign in ((UNGROUPED, -1), (OVERLAP, 1)) if (sign * found > _ROUNDING).any()
        }
        if not signs:
            return self
        added = csr_array(np.maximum(excess[:, None] * list(signs.values()), 0))
        return replace(self, shares=hstack([self.shares, added], format="csr"), hidden=tuple(signs))


def labelling(dim: str, classes: xr.Variable, labels: Any) -> Grouping:
    """One group for each label. `classes` counts them from 0, and the next number is for no group."""
    count = len(labels)
    return Grouping(dim, classes, eye_array(count + 1, count, format="csr"), {dim: labels})


def group_count(groups: Sequence[Grouping]) -> int:
    return math.prod(grouping.size for grouping in groups)


def group_sizes(groups: Sequence[Grouping]) -> dict[str, int]:
    return {grouping.dim: grouping.size for grouping in groups}


def without_hidden(values: xr.Variable, groups: Sequence[Grouping]) -> xr.Variable:
    shown = {one.dim: one.shown for one in groups if one.hidden and one.dim in values.dims}
    return values.isel(shown) if shown else values
