"""Reading a (time, depth, row, column) block at scattered places.

`cells[sample, axis]` holds the sample's own cell and its neighbour as indices of the whole grid, and
`local[axis, index]` turns those into indices of the block.
"""

import math

import numpy as np

from xocean_ml.compute.jit import inlined, kernel
from xocean_ml.grid.locate import KM_PER_RADIAN

#: How many cells of the local size a search spans for each one of distance, since cells vary in size.
ROW_MARGIN, COLUMN_MARGIN = 1.2, 1.6
LINEAR, NEAREST, BOTTOM = 0, 1, 2
FROM_GRID, FROM_NEAREST_SEA = 1, 2


@kernel
def _column(
    block: np.ndarray,
    local: np.ndarray,
    cell: np.ndarray,
    weight: np.ndarray,
    row: int,
    column: int,
    mode: int,
) -> tuple[float, int]:
    """The value in one water column and the level that gave it; NaN if the column is dry there."""
    y, x = local[2, row], local[3, column]
    total, share = 0.0, 0.0
    for later in range(2 if weight[0] > 0 else 1):
        t = local[0, cell[0, later]]
        if mode == BOTTOM:
            for level in range(cell[1, 0], -1, -1):
                value = float(block[t, local[1, level], y, x])
                if math.isfinite(value):
                    return value, level
            continue
        for deeper in range(2 if weight[1] > 0 else 1):
            value = float(block[t, local[1, cell[1, deeper]], y, x])
            if math.isfinite(value):
                if mode == NEAREST:
                    return value, 0
                part = (weight[0] if later else 1 - weight[0]) * (weight[1] if deeper else 1 - weight[1])
                total += part * value
                share += part
    return total / share if share > 0 else math.nan, 0


@inlined
def _km(lat0: float, lon0: float, lat1: float, lon1: float) -> float:
    north, east = math.sin(math.radians(lat1 - lat0) / 2), math.sin(math.radians(lon1 - lon0) / 2)
    haversine = north**2 + math.cos(math.radians(lat0)) * math.cos(math.radians(lat1)) * east**2
    return 2 * KM_PER_RADIAN * math.asin(math.sqrt(min(haversine, 1.0)))


@kernel
def sample_block(
    block: np.ndarray,
    local: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    lat: np.ndarray,
    lon: np.ndarray,
    wraps: bool,
    max_distance: float,
    mode: int,
) -> np.ndarray:
    """Rows of value, origin and level. `places` holds latitude, longitude and the two cell sizes in km."""
    result = np.full((3, len(cells)), np.nan)
    height, width = lat.shape[0], lon.shape[1]
    for sample in range(len(cells)):
        cell, weight, place = cells[sample], weights[sample], places[sample]
        value, level = _column(block, local, cell, weight, cell[2, 0], cell[3, 0], mode)
        origin = FROM_GRID
        if mode == LINEAR and not math.isnan(value):
            share = (1 - weight[2]) * (1 - weight[3])
            change = 0.0
            for corner in range(1, 4):
                up, along = corner // 2, corner % 2
                part = (weight[2] if up else 1 - weight[2]) * (weight[3] if along else 1 - weight[3])
                if part > 0:
                    beside = _column(block, local, cell, weight, cell[2, up], cell[3, along], mode)[0]
                    if not math.isnan(beside):
                        change += part * (beside - value)
                        share += part
            value += change / share

        reach = 0.0
        while math.isnan(value) and reach < max_distance:
            reach = min(max_distance, max(2 * reach, 1.5 * max(place[2], place[3])))
            origin, best = FROM_NEAREST_SEA, reach
            rows = int(ROW_MARGIN * reach / place[2]) + 1
            columns = min(int(COLUMN_MARGIN * reach / place[3]) + 1, width)
            for row in range(max(0, cell[2, 0] - rows), min(height, cell[2, 0] + rows + 1)):
                for beyond in range(cell[3, 0] - columns, cell[3, 0] + columns + 1):
                    if not wraps and not 0 <= beyond < width:
                        continue
                    column = beyond % width
                    found, found_level = _column(block, local, cell, weight, row, column, mode)
                    if math.isnan(found):
                        continue
                    there = lat[row, min(column, lat.shape[1] - 1)], lon[min(row, lon.shape[0] - 1), column]
                    distance = _km(place[0], place[1], there[0], there[1])
                    if distance <= best:
                        value, level, best = found, found_level, distance
        if not math.isnan(value):
            result[0, sample], result[1, sample], result[2, sample] = value, origin, level
    return result
