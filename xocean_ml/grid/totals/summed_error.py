"""The sum over pairs of cells of their errors times their correlation, at a cost linear in the steps."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xocean_ml.compute.blocks import frozen
from xocean_ml.compute.jit import summing_kernel
from xocean_ml.grid.geometry.sphere import chord_to_km
from xocean_ml.grid.totals.weighting import Line, Plane
from xocean_ml.quantities.door.uncertainty import PASSING_YEARS, ErrorStructure


def months_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The shorter way round the year."""
    return 6 - np.abs(np.abs(first - second) - 6)


def month_correlation(months: np.ndarray, error: ErrorStructure) -> np.ndarray:
    return np.exp(-months_apart(months[:, None], months) / error.months)


def depth_correlation(metres: np.ndarray, error: ErrorStructure) -> np.ndarray:
    return np.exp(-np.abs(metres[:, None] - metres) / error.vertical_m)


def _horizontal_correlation(centres: np.ndarray, scale_km: float) -> np.ndarray:
    # With centres that are means of unit vectors, this is the RMS chord between two boxes' cells.
    chord = np.sqrt(np.maximum(2 - 2 * centres @ centres.T, 0))
    return np.exp(-chord_to_km(chord) / scale_km)


@summing_kernel
def _pair_sums(
    left: np.ndarray,
    right: np.ndarray,
    first: np.ndarray,
    month: np.ndarray,
    age: np.ndarray,
    table: np.ndarray,
) -> np.ndarray:
    """An exponential fades by the same factor for all that went before, so each month needs one running sum."""
    width = left.shape[1]
    sums, earlier = np.zeros((first.size - 1, width)), np.zeros((len(table), width))
    seen, latest = np.zeros(len(table), np.bool_), np.zeros(len(table))
    for group in range(first.size - 1):
        seen[:] = False
        for row in range(first[group], first[group + 1]):
            own = month[row]
            for other in np.flatnonzero(seen):
                link = 2 * table[own, other] * np.exp(latest[other] - age[row])
                for i in range(width):
                    sums[group, i] += link * left[row, i] * earlier[other, i]
            fade = np.exp(latest[own] - age[row])
            for i in range(width):
                sums[group, i] += left[row, i] * right[row, i]
                earlier[own, i] = right[row, i] + (fade * earlier[own, i] if seen[own] else 0.0)
            seen[own], latest[own] = True, age[row]
    return sums


class Links(NamedTuple):
    """Rows of errors, group after group. Two of a group correlate as `table` x exp(-difference in age)."""

    #: Where each group's rows begin, and where the last group's end.
    first: np.ndarray
    #: Each row's place in the table.
    month: np.ndarray
    #: Rising within a group.
    age: np.ndarray
    table: np.ndarray

    def pair_sums(self, parts: np.ndarray, smoothed: np.ndarray) -> np.ndarray:
        """(group, ...) from (row, ...). `smoothed` is `parts` times their correlation in space.

        Only the sum over all that was smoothed has a meaning.
        """
        width = math.prod(parts.shape[1:])
        left, right = (frozen(values).reshape(len(values), width) for values in (parts, smoothed))
        indices = frozen(self.first, np.int64), frozen(self.month, np.int64)
        sums = _pair_sums(left, right, *indices, frozen(self.age), frozen(self.table))
        return sums.reshape(len(sums), *parts.shape[1:])


class InTime(NamedTuple):
    """A share of the correlated error, with the (row, step) weights that make its rows."""

    share: float
    weights: csr_array
    links: Links


def repeating_share(time: Line, error: ErrorStructure) -> float:
    """Without dates, no years are apart."""
    return 1.0 if time.years is None else float(np.clip(error.repeating_share, 0, 1))


def in_time(time: Line, error: ErrorStructure) -> list[InTime]:
    """The part of an error that comes back each year, and any part that passes."""
    entries, groups = time.weights.tocoo(), np.arange(time.weights.shape[0] + 1)
    months, month_of_step = np.unique(time.position, return_inverse=True)
    table, repeating = month_correlation(months, error), repeating_share(time, error)
    # What repeats adds up directly over the steps of one calendar month.
    pairs, row = np.unique(
        entries.row.astype(np.int64) * months.size + month_of_step[entries.col], return_inverse=True
    )
    weights = csr_array((entries.data, (row, entries.col)), shape=(pairs.size, time.position.size))
    group, month = np.divmod(pairs, months.size)
    found = [
        InTime(repeating, weights, Links(np.searchsorted(group, groups), month, np.zeros(month.size), table))
    ]
    if time.years is not None and repeating < 1:
        order = np.lexsort((time.years[entries.col], entries.row))
        steps, rows = entries.col[order], np.arange(order.size)
        weights = csr_array((entries.data[order], (rows, steps)), shape=(order.size, time.position.size))
        first = np.searchsorted(entries.row[order], groups)
        links = Links(first, month_of_step[steps], time.years[steps] / PASSING_YEARS, table)
        found.append(InTime(1 - repeating, weights, links))
    return found


def at_all_times(time: Line) -> list[InTime]:
    """For an error that is one and the same at every step."""
    count = time.weights.shape[0]
    links = Links(np.arange(count + 1), np.zeros(count, int), np.zeros(count), np.ones((1, 1)))
    return [InTime(1.0, time.weights, links)]


def linked_sums(
    sums: np.ndarray, times: list[InTime], depth: Line, plane: Plane, error: ErrorStructure
) -> np.ndarray:
    """The sum over the pairs in each (time, depth, horizontal) group, from (step, level, atom) sums."""
    in_depth = depth_correlation(depth.position, error)
    result = np.zeros((times[0].links.first.size - 1, depth.weights.shape[0], plane.group_count))
    used = np.flatnonzero(sums.any(axis=(0, 1)))
    groups, firsts, sizes = np.unique(plane.atom_group[used], return_index=True, return_counts=True)
    for group, first, size in zip(groups, firsts, sizes, strict=True):
        atoms = used[first : first + size]  # They are sorted by group.
        in_plane = _horizontal_correlation(plane.atom_centre[atoms], error.horizontal_km)
        own = sums[:, :, atoms].reshape(len(sums), -1)
        for share, weights, links in times:
            if not weights.shape[0]:
                continue
            rows = (weights @ own).reshape(-1, sums.shape[1], size)
            for z in range(depth.weights.shape[0]):
                levels, thickness = depth.members(z)
                parts = rows[:, levels] * thickness[:, None]
                smoothed = (parts.reshape(-1, size) @ in_plane).reshape(parts.shape)
                smoothed = in_depth[np.ix_(levels, levels)] @ smoothed
                result[:, z, group] += share * links.pair_sums(parts, smoothed).sum(axis=(1, 2))
    return result
