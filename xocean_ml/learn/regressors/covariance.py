"""Kernels for Gaussian processes. Points are (feature, point), already divided by their length scales."""

import math

import numpy as np

from xocean_ml.compute.jit import inlined, kernel, summing_kernel
from xocean_ml.compute.vector import exp, half_power

KERNELS = ("exponential", "matern32", "matern52", "squared_exponential")
_TILE = 256
_ROOT3, _ROOT5, _LOG2E = math.sqrt(3), math.sqrt(5), math.log2(math.e)


def padded(points: np.ndarray) -> np.ndarray:
    """Points with zero features added up to a multiple of four, which the distance loop takes at a time."""
    result = np.zeros((-(-len(points) // 4) * 4, points.shape[1]))
    result[: len(points)] = points
    return result


@inlined
def _sum_of_squares(a: float, b: float, c: float, d: float) -> float:
    return a * a + b * b + c * c + d * d  # A power would turn single precision into double.


@inlined
def squared_distances(
    points: np.ndarray, start: int, others: np.ndarray, which: int, out: np.ndarray
) -> None:
    """From `others[:, which]` to the `out.size` points from `start` on."""
    stop = start + out.size
    for k in range(0, len(others), 4):
        a, b = points[k, start:stop], points[k + 1, start:stop]
        c, d = points[k + 2, start:stop], points[k + 3, start:stop]
        p, q, r, s = others[k, which], others[k + 1, which], others[k + 2, which], others[k + 3, which]
        if k == 0:
            for i in range(out.size):
                out[i] = _sum_of_squares(a[i] - p, b[i] - q, c[i] - r, d[i] - s)
        else:
            for i in range(out.size):
                out[i] += _sum_of_squares(a[i] - p, b[i] - q, c[i] - r, d[i] - s)


@kernel
def _correlate(kind: int, values: np.ndarray) -> None:
    """Turn squared distances into correlations, in place."""
    if kind == 0:
        for i in range(values.size):
            values[i] = exp(-math.sqrt(values[i]))
    elif kind == 3:
        for i in range(values.size):
            values[i] = exp(-0.5 * values[i])
    else:
        root, curve = (_ROOT3, 0.0) if kind == 1 else (_ROOT5, 1 / 3)
        for i in range(values.size):
            r = root * math.sqrt(values[i])
            values[i] = (1 + r * (1 + curve * r)) * exp(-r)


@kernel
def _add_exponential(
    points: np.ndarray, centres: np.ndarray, weights: np.ndarray, row: np.ndarray, sums: np.ndarray
) -> None:
    """The usual kernel for five to eight features. In one loop, the square roots overlap with the sums."""
    a, b, c, d = points[0], points[1], points[2], points[3]
    e, f, g, h = points[4], points[5], points[6], points[7]
    for j in range(weights.size):
        p, q, r, s = centres[0, j], centres[1, j], centres[2, j], centres[3, j]
        t, u, v, w = centres[4, j], centres[5, j], centres[6, j], centres[7, j]
        for i in range(row.size):
            first = _sum_of_squares(a[i] - p, b[i] - q, c[i] - r, d[i] - s)
            row[i] = _LOG2E * math.sqrt(first + _sum_of_squares(e[i] - t, f[i] - u, g[i] - v, h[i] - w))
        weight = weights[j]
        for i in range(row.size):
            sums[i] += weight * half_power(row[i])


@kernel
def weighted_sum(kind: int, points: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each point's correlations with the centres, times `weights`, without ever storing that matrix."""
    result = np.empty(points.shape[1])
    # Rows that start on a cache line, so that no vector load straddles two.
    space = np.zeros((len(points) + 2) * _TILE + 8)
    skip = np.int64(-np.int64(space.ctypes.data) % 64 // 8)
    rows = space[skip : skip + space.size - 8].reshape(-1, _TILE)
    for start in range(0, result.size, _TILE):
        used = min(_TILE, result.size - start)
        row, sums = rows[-2, :used], rows[-1, :used]
        rows[:-2, :used], sums[:] = points[:, start : start + used], 0.0
        if kind == 0 and len(points) == 8:
            _add_exponential(rows, centres, weights, row, sums)
        else:
            for j in range(weights.size):
                squared_distances(rows, 0, centres, j, row)
                _correlate(kind, row)
                weight = weights[j]
                for i in range(row.size):
                    sums[i] += weight * row[i]
        result[start : start + used] = sums
    return result


@kernel
def fill_rows(
    kind: int, rows: np.ndarray, columns: np.ndarray, first: int, step: int, lower: bool, out: np.ndarray
) -> None:
    """Fill every `step`-th row of the correlation matrix from `first`; with `lower`, up to the diagonal."""
    scratch = np.empty(columns.shape[1])
    for j in range(first, rows.shape[1], step):
        row, target = scratch[: j + 1 if lower else scratch.size], out[j]
        squared_distances(columns, 0, rows, j, row)
        _correlate(kind, row)
        for i in range(row.size):
            # Denormal numbers would slow a single-precision factorisation many times over.
            target[i] = row[i] if row[i] > 1e-12 else 0.0


@summing_kernel
def length_gradient(
    kind: int, points: np.ndarray, correlation: np.ndarray, inverse: np.ndarray, solved: np.ndarray
) -> np.ndarray:
    """Per feature, the sum over the lower triangle of (inverse - solved solved') x dK/d ln(length)."""
    gradient = np.zeros(points.shape[0])
    scratch = np.empty(points.shape[1])
    for j in range(1, points.shape[1]):
        row, known, weights, own = scratch[:j], correlation[j], inverse[j], solved[j]
        squared_distances(points, 0, points, j, row)
        for i in range(j):
            r = math.sqrt(row[i])
            if kind == 0:
                top, bottom = 1.0, r + 1e-100
            elif kind == 1:
                top, bottom = 3.0, 1 + _ROOT3 * r
            elif kind == 2:
                top, bottom = 5 / 3 * (1 + _ROOT5 * r), 1 + r * (_ROOT5 + 5 / 3 * r)
            else:
                top, bottom = 1.0, 1.0
            row[i] = (weights[i] - own * solved[i]) * known[i] * top / bottom
        for k in range(points.shape[0]):
            feature, here, total = points[k], points[k, j], 0.0
            for i in range(j):
                total += row[i] * (feature[i] - here) ** 2
            gradient[k] += total
    return gradient


@kernel
def local_variance(
    kind: int, points: np.ndarray, centres: np.ndarray, neighbours: np.ndarray, noise: float
) -> np.ndarray:
    """The share of the prior variance left at each point, given only its (point, k) nearest centres.

    Factorises the neighbours' matrix bordered by the point, whose last pivot is the answer. The innermost
    loops run across points, so that they vectorise.
    """
    lanes, size = 64, neighbours.shape[1] + 1
    result = np.empty(points.shape[1])
    local = np.zeros((size, points.shape[0], lanes))
    matrix = np.zeros((size, size, lanes))
    for start in range(0, result.size, lanes):
        used = min(lanes, result.size - start)
        for lane in range(used):
            for k in range(points.shape[0]):
                for a in range(size - 1):
                    local[a, k, lane] = centres[k, neighbours[start + lane, a]]
                local[size - 1, k, lane] = points[k, start + lane]
        for a in range(size):
            matrix[a, : a + 1] = 0.0
            for b in range(a):
                entry = matrix[a, b]
                for k in range(points.shape[0]):
                    first, second = local[a, k], local[b, k]
                    for lane in range(entry.size):
                        entry[lane] += (first[lane] - second[lane]) ** 2
            _correlate(kind, matrix[a, : a + 1].reshape(-1))
            for b in range(a + 1):
                entry, pivot = matrix[a, b], matrix[b, b]
                for c in range(b):
                    first, second = matrix[a, c], matrix[b, c]
                    for lane in range(entry.size):
                        entry[lane] -= first[lane] * second[lane]
                if b < a:
                    for lane in range(entry.size):
                        entry[lane] *= pivot[lane]
                elif a < size - 1:
                    for lane in range(entry.size):
                        entry[lane] = 1 / math.sqrt(max(entry[lane], 0.0) + noise)
        result[start : start + used] = np.maximum(matrix[size - 1, size - 1, :used], 0.0)
    return result
