"""Filling one map's gaps from the cells that can be reached by sea. Cells are numbered row by row.

The kernels take the mask of the sea `with_margin`. Unsigned indices spare them the checks for negative ones.
"""

import heapq
import math

import numpy as np

from xocean_ml.compute.jit import inlined, kernel
from xocean_ml.grid.geometry.sphere import KM_PER_RADIAN, chord_km

#: How many cells with values shape the radial basis functions of one gap.
NEIGHBOURS = 24


@inlined
def _chord_squared(positions: np.ndarray, one: int, other: int) -> float:
    squared = 0.0
    for axis in range(3):
        squared += (positions[np.uintp(one), axis] - positions[np.uintp(other), axis]) ** 2
    return squared


@inlined
def _km(positions: np.ndarray, one: int, other: int) -> float:
    return chord_km(math.sqrt(_chord_squared(positions, one, other)))


def with_margin(sea: np.ndarray, wraps: bool) -> np.ndarray:
    """The mask with one more cell on each side: land, or across a global grid's seam the far column."""
    padded = np.zeros((sea.shape[0] + 2, sea.shape[1] + 2), bool)
    padded[1:-1, 1:-1] = sea
    if wraps:
        padded[1:-1, 0], padded[1:-1, -1] = sea[:, -1], sea[:, 0]
    return padded


@inlined
def _beside(sea: np.ndarray, row: int, column: int, direction: int) -> int:
    """The sea cell in one of nine directions, or -1. Cells that only touch at a corner are not connected."""
    width = sea.shape[1] - 2
    y, x = np.uintp(row + direction // 3), np.uintp(column + direction % 3)
    # If a branch could skip a use of `sea`, Numba would count references to it at every call.
    is_open = sea[y, x] & (sea[y, np.uintp(column + 1)] | sea[np.uintp(row + 1), x])
    across = column + direction % 3 - 1
    if across < 0:
        across = width - 1
    elif across == width:
        across = 0
    return (row + direction // 3 - 1) * width + across if is_open else -1


@kernel
def _indices(mask: np.ndarray) -> np.ndarray:
    """As `flatnonzero`, but without a branch, which scattered gaps would make slow."""
    indices, count = np.empty(mask.size + 1, np.int64), 0
    for cell in range(mask.size):
        indices[np.uintp(count)] = cell
        count += mask[cell]
    return indices[:count]


@kernel
def nearest_by_sea(
    known: np.ndarray, is_gap: np.ndarray, sea: np.ndarray, positions: np.ndarray, max_distance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The gaps that are in reach of a `known` cell, and for each the one with the shortest way by sea.

    Most gaps are settled by the cells around them. Dijkstra's algorithm does the rest.
    """
    gaps, width = _indices(is_gap), sea.shape[1] - 2
    source, distance = np.empty(known.size, np.int64), np.empty(known.size)
    unsettled = [0][:0]
    for cell in gaps:
        row, column = divmod(cell, width)
        # Squared chords: to the nearest known cell, and to the nearest of all the other sea cells.
        nearest, least, runner_up = -1, np.inf, np.inf
        for direction in range(9):
            other = _beside(sea, row, column, direction)
            if other >= 0 and direction != 4:
                squared = _chord_squared(positions, cell, other)
                is_nearer = known[np.uintp(other)] & (squared < least)
                runner_up = min(runner_up, least if is_nearer else squared)
                nearest = other if is_nearer else nearest
                least = squared if is_nearer else least
        source[cell] = nearest
        distance[cell] = chord_km(math.sqrt(least)) if nearest >= 0 else np.inf
        if runner_up < least * (1 + 1e-15):  # A tie, or perhaps a shorter way through another gap.
            unsettled.append(cell)

    queue = [(0.0, 0)][:0]
    for cell in unsettled:
        row, column = divmod(cell, width)
        for direction in range(9):
            other = _beside(sea, row, column, direction)
            if other < 0 or direction == 4:
                continue
            chord = math.sqrt(_chord_squared(positions, cell, other))
            if KM_PER_RADIAN * chord > distance[cell]:
                continue
            step = chord_km(chord)
            if known[other]:
                if (step, other) < (distance[cell], source[cell]):  # Of two equally far, the first.
                    source[cell] = other
            elif distance[other] + step < distance[cell]:
                queue.append((distance[other], other))
    heapq.heapify(queue)
    while queue:
        way, cell = heapq.heappop(queue)
        if way > distance[cell]:
            continue
        row, column = divmod(cell, width)
        for direction in range(9):
            other = _beside(sea, row, column, direction)
            if other >= 0 and not known[other] and way < distance[other]:
                further = way + _km(positions, cell, other)
                if further < distance[other] and further <= max_distance:
                    distance[other], source[other] = further, source[cell]
                    heapq.heappush(queue, (further, other))
    reached = gaps[distance[gaps] <= max_distance]
    return reached, source[reached]


@kernel
def _interpolate(values: np.ndarray, positions: np.ndarray, cells: np.ndarray, gap: int) -> float:
    """Linear radial basis functions plus a constant, held to the range of the cells' values."""
    count = cells.size
    system, right = np.ones((count + 1, count + 1)), np.zeros(count + 1)
    system[count, count] = 0.0
    low, high = math.inf, -math.inf
    for i in range(count):
        right[i] = values[cells[i]]
        low, high = min(low, right[i]), max(high, right[i])
        system[i, i] = -1e-6  # Keeps the system solvable where cells coincide, as at a pole.
        for j in range(i):
            system[i, j] = system[j, i] = _km(positions, cells[i], cells[j])
    weights = np.linalg.solve(system, right)
    value = weights[count]
    for i in range(count):
        value += weights[i] * _km(positions, cells[i], gap)
    return min(max(value, low), high)


@kernel
def radial_basis(
    values: np.ndarray,
    known: np.ndarray,
    sea: np.ndarray,
    positions: np.ndarray,
    max_distance: float,
    gaps: np.ndarray,
) -> np.ndarray:
    """A value for each of `gaps` from the `known` cells that are nearest to it by sea."""
    result = np.full(gaps.size, np.nan)
    distance, seen_from = np.empty(known.size), np.full(known.size, -1)
    cells = np.empty(NEIGHBOURS, np.int64)
    for number in range(gaps.size):
        gap, count = gaps[number], 0
        distance[gap], seen_from[gap] = 0.0, gap
        queue = [(0.0, gap)]
        while queue and count < NEIGHBOURS:
            way, cell = heapq.heappop(queue)
            if way > distance[cell]:
                continue
            if known[cell]:
                cells[count] = cell
                count += 1
            row, column = divmod(cell, sea.shape[1] - 2)
            for direction in range(9):
                other = _beside(sea, row, column, direction)
                if other >= 0:
                    further = way + _km(positions, cell, other)
                    if further <= max_distance and (seen_from[other] != gap or further < distance[other]):
                        distance[other], seen_from[other] = further, gap
                        heapq.heappush(queue, (further, other))
        if count:
            result[number] = _interpolate(values, positions, cells[:count], gap)
    return result
