"""Ensembles of small sigmoid networks, fitted by L-BFGS to the loss of scikit-learn's MLPRegressor.

The optimiser is compiled with the loss because SciPy's own step would cost as much as the loss does, and
would hold the GIL.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from xocean_ml.compute.jit import kernel, summing_kernel
from xocean_ml.compute.tasks import map_tasks
from xocean_ml.learn.regressors.base import Training, check_count
from xocean_ml.learn.regressors.networks import TILE, Networks, f32, layer, tiled

_MEMORY = 10
_ALPHAS = (0.0003, 0.003, 0.03, 0.3, 3.0)
_MEMBERS_PER_TASK = 4


@kernel
def _layers(flat: np.ndarray, inputs: int, one: int, two: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    a, b = one * inputs, one * inputs + two * (one + 1)
    return flat[:a].reshape(one, inputs), flat[a:b].reshape(two, one + 1), flat[b:]


@summing_kernel
def _loss(
    flat: np.ndarray, tiles: np.ndarray, y: np.ndarray, one: int, two: int, alpha: float
) -> tuple[float, np.ndarray]:
    """Half the summed squared error plus alpha/2 times the squared weights, and its gradient.

    `y` is (tile, 2, TILE): the targets, and how much each counts.
    """
    weights = flat.astype(f32)
    first, second, last = _layers(weights, tiles.shape[1], one, two)
    gradient, part = np.zeros(flat.size), np.empty(flat.size, f32)
    by_first, by_second, by_last = _layers(part, tiles.shape[1], one, two)
    hidden1, hidden2 = np.ones((one + 1, TILE), f32), np.ones((two + 1, TILE), f32)
    back1, back2 = np.empty((one + 1, TILE), f32), np.empty((two, TILE), f32)
    error, loss = np.empty(TILE, f32), 0.0
    for tile in range(len(tiles)):
        layer(first, tiles[tile], False, hidden1)
        layer(second, hidden1, False, hidden2)
        np.dot(last, hidden2, error)
        for i in range(TILE):
            miss = error[i] - y[tile, 0, i]
            error[i] = miss * y[tile, 1, i]
            loss += 0.5 * np.float64(miss) * error[i]
        np.dot(hidden2, error, by_last)
        for unit in range(two):
            weight = last[unit]
            for i in range(TILE):
                back2[unit, i] = weight * error[i] * hidden2[unit, i] * (f32(1) - hidden2[unit, i])
        np.dot(back2, hidden1.T, by_second)
        np.dot(second.T, back2, back1)
        for unit in range(one):
            for i in range(TILE):
                back1[unit, i] *= hidden1[unit, i] * (f32(1) - hidden1[unit, i])
        np.dot(back1[:one], tiles[tile].T, by_first)
        for i in range(flat.size):
            gradient[i] += part[i]
    # Biases carry no penalty.
    first[:, -1], second[:, -1], last[-1] = 0, 0, 0
    for i in range(flat.size):
        gradient[i] += alpha * weights[i]
        loss += 0.5 * alpha * np.float64(weights[i]) ** 2
    return loss, gradient


@kernel
def _minimise(
    flat: np.ndarray, tiles: np.ndarray, y: np.ndarray, one: int, two: int, alpha: float, iterations: int
) -> np.ndarray:
    """Limited-memory BFGS with a backtracking line search."""
    steps, changes = np.zeros((_MEMORY, flat.size)), np.zeros((_MEMORY, flat.size))
    curvature, shares = np.zeros(_MEMORY), np.zeros(_MEMORY)
    loss, gradient = _loss(flat, tiles, y, one, two, alpha)
    stored, gain = 0, 1 / (np.linalg.norm(gradient) + 1e-30)
    for _ in range(iterations):
        direction = -gradient
        for age in range(stored - 1, max(stored - _MEMORY, 0) - 1, -1):
            k = age % _MEMORY
            share = shares[k] = (steps[k] @ direction) / curvature[k]
            for i in range(flat.size):
                direction[i] -= share * changes[k, i]
        direction *= gain
        for age in range(max(stored - _MEMORY, 0), stored):
            k = age % _MEMORY
            share = shares[k] - (changes[k] @ direction) / curvature[k]
            for i in range(flat.size):
                direction[i] += share * steps[k, i]
        slope, length = gradient @ direction, 1.0
        while True:
            new_loss, new_gradient = _loss(flat + length * direction, tiles, y, one, two, alpha)
            if new_loss <= loss + 1e-4 * length * slope:
                break
            length *= 0.3
            if length < 1e-8:
                return flat
        step, change = length * direction, new_gradient - gradient
        flat, loss, gradient = flat + step, new_loss, new_gradient
        bend = step @ change
        if bend > 1e-10 * (change @ change):
            k = stored % _MEMORY
            steps[k], changes[k], curvature[k] = step, change, bend
            stored, gain = stored + 1, bend / (change @ change)
        else:
            gain *= 2  # Curving downwards: take longer steps until it turns.
    return flat


def _train(
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    seeds: Sequence[np.random.SeedSequence],
    *,
    hidden: Sequence[int],
    alpha: float,
    iterations: int,
    most: int,
) -> Networks:
    one, two = hidden
    members = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows: Any = rng.choice(y.size, most, replace=False) if y.size > most else slice(None)
        # Glorot's limits for a logistic activation.
        shapes = ((len(x), one), (one, two), (two, 1))
        flat = np.concatenate([rng.uniform(-1, 1, (a + 1) * b) * np.sqrt(2 / (a + b)) for a, b in shapes])
        targets = np.ascontiguousarray(tiled(np.array([y[rows], weights[rows]]))[:, :2])
        flat = _minimise(flat, tiled(x[:, rows]), targets, one, two, float(alpha), iterations)
        first, second, last = _layers(flat.astype(f32), len(x) + 1, one, two)
        members.append(Networks(first[None], second[None], last[None], "sigmoid"))
    return Networks.joined(members, 0.0, 1.0)


def fit_mlp(
    training: Training,
    *,
    members: int = 1000,
    hidden: Sequence[int] = (30, 30),
    alpha: float | str = 0.003,
    max_iter: int = 200,
    max_samples: int = 10_000,
) -> Networks:
    """Networks that differ in their starting weights and, beyond `max_samples`, in the samples they see.

    `alpha` is the L2 penalty, on a standardised target; "tune" picks it on spatial blocks set aside.
    """
    check_count("members", members, 20_000)
    check_count("max_iter", max_iter, 100_000)
    if len(hidden) != 2:
        raise ValueError(f"hidden takes the sizes of two layers, such as (30, 30), not {hidden!r}.")
    for size in hidden:
        check_count("A hidden layer's size", size, 2048)
    x, y = training.x, training.y
    if alpha == "tune":
        aside = training.monitor("blocks")
        rest = training.take(~aside)
        trial = partial(fit_mlp, rest, members=8, hidden=hidden, max_iter=max_iter, max_samples=max_samples)
        misses = {value: trial(alpha=value).predict(x[:, aside]) - y[aside] for value in _ALPHAS}
        alpha = min(misses, key=lambda value: training.weights[aside] @ misses[value] ** 2)
    if isinstance(alpha, str) or not alpha >= 0:
        raise ValueError(f"alpha must be 'tune' or a number that is not negative, not {alpha!r}.")
    standard, offset, scale = training.standardised()
    seeds = np.random.SeedSequence(training.seed).spawn(members)
    batches = [seeds[start : start + _MEMBERS_PER_TASK] for start in range(0, members, _MEMBERS_PER_TASK)]
    train = partial(
        _train,
        x,
        standard.y,
        training.weights,
        hidden=hidden,
        alpha=alpha,
        iterations=max_iter,
        most=max_samples,
    )
    return Networks.joined(list(map_tasks(train, batches, "Training networks")), offset, scale)
