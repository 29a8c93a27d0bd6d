"""Reading a (time, depth, row, column) block at scattered places.

`cells[sample, axis]` holds the sample's own cell and its neighbour as indices of the whole grid, and
`local[axis, index]` turns those into indices of the block.
"""

import math

import numpy as np

from xocean_ml.compute.jit import kernel
from xocean_ml.grid.geometry.sphere import km_between

#: How many cells of the local size a search spans for each one of distance, since cells vary in size.
ROW_MARGIN, COLUMN_MARGIN = 1.2, 1.6
LINEAR, NEAREST, BOTTOM = 0, 1, 2
FROM_GRID, FROM_NEAREST_SEA = 1, 2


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

    # A closure, which Numba inlines: a call that passes arrays would cost more than the look-ups do.
    def in_column(sample: int, row: int, column: int) -> tuple[float, int]:
        """The value in one water column and the level that gave it; NaN if the column is dry there."""
        y, x = local[2, row], local[3, column]
        in_time, in_depth = weights[sample, 0], weights[sample, 1]
        if mode != BOTTOM and in_time == 0 and in_depth == 0:
            value = np.float64(block[local[0, cells[sample, 0, 0]], local[1, cells[sample, 1, 0]], y, x])
            return value if math.isfinite(value) else math.nan, 0
        total, share = 0.0, 0.0
        for later in range(2 if in_time > 0 else 1):
            t = local[0, cells[sample, 0, later]]
            if mode == BOTTOM:
                for level in range(cells[sample, 1, 0], -1, -1):
                    value = np.float64(block[t, local[1, level], y, x])
                    if math.isfinite(value):
                        return value, level
                continue
            for deeper in range(2 if in_depth > 0 else 1):
                value = np.float64(block[t, local[1, cells[sample, 1, deeper]], y, x])
                if math.isfinite(value):
                    if mode == NEAREST:
                        return value, 0
                    part = (in_time if later else 1 - in_time) * (in_depth if deeper else 1 - in_depth)
                    total += part * value
                    share += part
        return total / share if share > 0 else math.nan, 0

    for sample in range(len(cells)):
        own_row, own_column = cells[sample, 2, 0], cells[sample, 3, 0]
        value, level = in_column(sample, own_row, own_column)
        origin = FROM_GRID
        if mode == LINEAR and not math.isnan(value):
            north, east = weights[sample, 2], weights[sample, 3]
            share, change = (1 - north) * (1 - east), 0.0
            for corner in range(1, 4):
                up, along = corner // 2, corner % 2
                part = (north if up else 1 - north) * (east if along else 1 - east)
                if part > 0:
                    beside = in_column(sample, cells[sample, 2, up], cells[sample, 3, along])[0]
                    if not math.isnan(beside):
                        change += part * (beside - value)
                        share += part
            value += change / share
        tall, wide = places[sample, 2], places[sample, 3]
        reach = 0.0
        while math.isnan(value) and reach < max_distance:
            reach = min(max_distance, max(2 * reach, 1.5 * max(tall, wide)))
            origin, best = FROM_NEAREST_SEA, reach
            rows = int(ROW_MARGIN * reach / tall) + 1
            columns = min(int(COLUMN_MARGIN * reach / wide) + 1, width)
            for row in range(max(0, own_row - rows), min(height, own_row + rows + 1)):
                for beyond in range(own_column - columns, own_column + columns + 1):
                    if not wraps and not 0 <= beyond < width:
                        continue
                    column = beyond
                    if not 0 <= beyond < width:
                        column += width if beyond < 0 else -width
                    found, found_level = in_column(sample, row, column)
                    if math.isnan(found):
                        continue
                    cell_lat = lat[row, min(column, lat.shape[1] - 1)]
                    cell_lon = lon[min(row, lon.shape[0] - 1), column]
                    distance = km_between(places[sample, 0], places[sample, 1], cell_lat, cell_lon)
                    if distance <= best:
                        value, level, best = found, found_level, distance
        if not math.isnan(value):
            result[0, sample], result[1, sample], result[2, sample] = value, origin, level
    return result
