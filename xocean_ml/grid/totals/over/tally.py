"""Sums along time and depth for a block of cells, in a form that can be joined along time."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from xocean_ml.compute.blocks import frozen, working_dtype
from xocean_ml.compute.jit import kernel
from xocean_ml.grid.totals.summed_error import Links, depth_correlation, month_correlation, repeating_share
from xocean_ml.grid.totals.terms import Arrays, Terms
from xocean_ml.grid.totals.weighting import Line
from xocean_ml.quantities.door.uncertainty import PASSING_YEARS


@kernel
def _add(mask: np.ndarray, values: np.ndarray, weight: float, sums: np.ndarray, weights: np.ndarray) -> None:
    for i in range(mask.size):
        known, value = mask[i] == mask[i], values[i]
        sums[i] += weight * value if known else 0.0
        weights[i] += weight if known else 0.0


@kernel
def _cell_sums(
    mask: np.ndarray,
    values: np.ndarray,
    classes: np.ndarray,
    days: np.ndarray,
    heights: np.ndarray,
    count: int,
) -> np.ndarray:
    """From (step, level, cell), the (depth group, class, cell) sums of weight x value and of weight."""
    sums = np.zeros((2, len(heights), count, mask.shape[2]))
    for group, level in zip(*np.nonzero(heights)):  # noqa: B905  Numba's zip has no `strict`.
        summed, weights = sums[0, group], sums[1, group]
        for step in range(days.size):
            present, some, weight = mask[step, level], values[step, level], days[step] * heights[group, level]
            if count == 1:
                _add(present, some, weight, summed[0], weights[0])
                continue
            own = classes[step, level]
            for i in range(some.size):
                if present[i] == present[i]:
                    summed[own[i], i] += weight * some[i]
                    weights[own[i], i] += weight
    return sums


class Stretch(NamedTuple):
    """Some steps of one time group, from early to late."""

    steps: np.ndarray
    days: np.ndarray
    #: Each step's place in `months`, which are those of the whole group.
    month: np.ndarray
    months: np.ndarray
    #: In units of the time within which errors pass.
    age: np.ndarray

    @classmethod
    def of(cls, time: Line, group: int) -> "Stretch":
        steps, days = time.members(group)
        age = np.zeros(steps.size) if time.years is None else time.years[steps] / PASSING_YEARS
        order = np.lexsort((steps, age))
        months, month = np.unique(time.position[steps[order]], return_inverse=True)
        return cls(steps[order], days[order], month, months, age[order])

    def part(self, which: np.ndarray, first_step: int) -> "Stretch":
        """Some of the steps, counted from the first of their chunk."""
        return Stretch(
            self.steps[which] - first_step, self.days[which], self.month[which], self.months, self.age[which]
        )

    def by_month(self, errors: np.ndarray, factors: np.ndarray | float = 1.0) -> np.ndarray:
        """From (step, ...) to (month, ...)."""
        sums = np.zeros((self.months.size, *errors.shape[1:]))
        for month, factor, own in zip(
            self.month, np.broadcast_to(factors, self.month.shape), errors, strict=True
        ):
            sums[month] += factor * own
        return sums


class Passing(NamedTuple):
    """For the errors that do not repeat: their sum over pairs, and all that other stretches need of them."""

    pairs: np.ndarray
    #: (month, level, class, cell) sums, faded to the stretch's first and last step.
    at_start: np.ndarray
    at_end: np.ndarray
    start: float
    end: float


class Tally(NamedTuple):
    #: Plain sums: (depth group, class, cell) for each term, and under "std_by_month" and "tilt_by_level" the
    #: (month, level, class, cell) sums from which the correlated errors follow.
    sums: Arrays
    passing: Passing | None


@dataclass(frozen=True)
class Tallying:
    """Blocks are (step, level, ...), and results (result, depth group, class, ...)."""

    terms: Terms
    time: Line
    depth: Line
    class_count: int

    def _in_depth(self, group: int, name: str, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A depth group's part of (row, level, class, cell) errors, and that times their correlation."""
        levels, heights = self.depth.members(group)
        parts = errors[:, levels] * heights[:, None, None]
        if levels.size < 2:
            return parts, parts
        correlation = depth_correlation(self.depth.position[levels], self.terms.errors[name])
        return parts, (correlation @ parts.reshape(len(parts), levels.size, -1)).reshape(parts.shape)

    def _pairs(self, name: str, left: np.ndarray, table: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The sum over pairs of two (month, level, class, cell) errors, whose months correlate as `table`."""
        right = np.tensordot(table, right, 1)
        sums = np.zeros((self.depth.weights.shape[0], *left.shape[2:]))
        for group in range(len(sums)):
            levels, heights = self.depth.members(group)
            smoothed = self._in_depth(group, name, right)[1]
            sums[group] = np.einsum("mlkc,l,mlkc->kc", left[:, levels], heights, smoothed)
        return sums

    def _passing(self, stretch: Stretch, errors: np.ndarray) -> Passing:
        table, age = month_correlation(stretch.months, self.terms.errors["std"]), stretch.age
        links = Links(np.array([0, age.size]), stretch.month, age, table)
        groups = range(self.depth.weights.shape[0])
        pairs = [links.pair_sums(*self._in_depth(group, "std", errors)).sum(axis=(0, 1)) for group in groups]
        at_start, at_end = (stretch.by_month(errors, np.exp(-np.abs(age - at))) for at in (age[0], age[-1]))
        return Passing(np.stack(pairs), at_start, at_end, age[0], age[-1])

    def tally(self, stretch: Stretch, *blocks: np.ndarray) -> Tally:
        """`blocks` hold the values and the extras."""
        steps = stretch.steps
        rows = slice(steps[0], steps[-1] + 1) if (np.diff(steps) == 1).all() else steps
        value, *others = (block[rows].reshape(steps.size, block.shape[1], -1) for block in blocks)
        extra = dict(zip(self.terms.extras, others, strict=True))
        mask = frozen(value, working_dtype(value))
        classes = frozen(extra.get("classes", np.empty((0, 0, 0))), np.int32)
        days, heights, count = frozen(stretch.days), frozen(self.depth.weights.toarray()), self.class_count

        def summed(values: np.ndarray, power: int = 1) -> np.ndarray:
            return _cell_sums(
                mask, frozen(values, working_dtype(values)), classes, days**power, heights**power, count
            )

        def by_class(values: np.ndarray) -> np.ndarray:
            inside = ~np.isnan(mask)[:, :, None]
            inside = inside if count == 1 else inside & (classes[:, :, None] == np.arange(count)[:, None])
            return np.where(inside, (values * days[:, None, None])[:, :, None], 0.0)

        cells = self.terms.of_cells(mask, extra)
        sums = dict(zip(("value", "weight"), summed(cells.pop("value")), strict=True))
        sums |= {name: summed(values)[0] for name, values in cells.items()}
        passing = None
        if "tilt" in cells:
            sums["tilt_by_level"] = by_class(cells["tilt"]).sum(axis=0, keepdims=True)
        if "std" in cells:
            errors = by_class(cells["std"])
            sums["squares"] = summed(np.square(cells["std"], dtype=float), 2)[0]
            sums["std_by_month"] = stretch.by_month(errors)
            if repeating_share(self.time, self.terms.errors["std"]) < 1:
                passing = self._passing(stretch, errors)
        return Tally(sums, passing)

    def joined(self, months: np.ndarray, *tallies: Tally) -> Tally:
        """Tallies of stretches that follow each other, as one."""

        def join(early: Passing, late: Passing) -> Passing:
            table = month_correlation(months, self.terms.errors["std"]) * math.exp(early.end - late.start)
            pairs = early.pairs + late.pairs + 2 * self._pairs("std", early.at_end, table, late.at_start)
            at_start = early.at_start + math.exp(early.start - late.start) * late.at_start
            at_end = late.at_end + math.exp(early.end - late.end) * early.at_end
            return Passing(pairs, at_start, at_end, early.start, late.end)

        sums = {name: reduce(np.add, (tally.sums[name] for tally in tallies)) for name in tallies[0].sums}
        passing = [tally.passing for tally in tallies if tally.passing is not None]
        return Tally(sums, reduce(join, passing) if passing else None)

    def finished(self, stretch: Stretch, tally: Tally) -> list[np.ndarray]:
        """Each result as (depth group, class, cell), from the tally of a whole time group."""
        sums, linked = tally.sums, {}
        if "tilt" in sums:
            linked["tilt"] = self._pairs(
                "tilt", sums["tilt_by_level"], np.ones((1, 1)), sums["tilt_by_level"]
            )
        if "std" in sums:
            error = self.terms.errors["std"]
            table = month_correlation(stretch.months, error)
            linked["std"] = self._pairs("std", sums["std_by_month"], table, sums["std_by_month"])
            if tally.passing is not None:
                repeating = repeating_share(self.time, error)
                linked["std"] = repeating * linked["std"] + (1 - repeating) * tally.passing.pairs
        return self.terms.finished(sums, linked, stretch.days.sum())
