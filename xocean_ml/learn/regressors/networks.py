"""Ensembles of networks with two hidden layers, in single precision.

Each layer's bias is the last column of its weights, met by a row of ones under the layer's input.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xocean_ml.compute.jit import kernel
from xocean_ml.compute.threads import one_blas_thread
from xocean_ml.compute.vector import sigmoid32
from xocean_ml.learn.regressors.base import Regressor, mean_and_spread, require
from xocean_ml.learn.storage import stored

#: Samples at a time, so that the hidden layers stay in the cache.
TILE = 256
f32 = np.float32


def tiled(x: np.ndarray) -> np.ndarray:
    """(feature, sample) as (tile, feature + 1, TILE), with the row of ones; the padding is all zeros."""
    rows = np.zeros((len(x) + 1, -(-x.shape[1] // TILE) * TILE), f32)
    rows[:-1, : x.shape[1]], rows[-1, : x.shape[1]] = x, 1
    return np.ascontiguousarray(rows.reshape(len(rows), -1, TILE).transpose(1, 0, 2))


@kernel
def layer(weights: np.ndarray, inputs: np.ndarray, relu: bool, out: np.ndarray) -> None:
    """Fill all but the last row of `out`, which holds ones."""
    active = out[:-1]
    np.dot(weights, inputs, active)
    flat = active.reshape(-1)
    if relu:
        for i in range(flat.size):
            flat[i] = max(flat[i], f32(0))
    else:
        for i in range(flat.size):
            flat[i] = sigmoid32(flat[i])


@kernel
def _forward(
    tiles: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray, relu: bool, keep: bool
) -> np.ndarray:
    """Every member's prediction if `keep`, else their sum and sum of squares."""
    out = np.zeros((len(first) if keep else 2, len(tiles) * TILE))
    one, two = np.ones((second.shape[2], TILE), f32), np.ones((last.shape[1], TILE), f32)
    result = np.empty(TILE, f32)
    for tile in range(len(tiles)):
        total, squares = out[0, tile * TILE :], out[-1, tile * TILE :]
        for member in range(len(first)):
            layer(first[member], tiles[tile], relu, one)
            layer(second[member], one, relu, two)
            np.dot(last[member], two, result)
            if keep:
                out[member, tile * TILE : (tile + 1) * TILE] = result
            else:
                for i in range(TILE):
                    total[i] += result[i]
                    squares[i] += np.float64(result[i]) ** 2
    return out


@stored
@dataclass(frozen=True)
class Networks(Regressor):
    """Weights as (member, unit, input + 1); the prediction is `offset + scale x output`."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray
    activation: str
    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def from_layers(cls, layers: Sequence[tuple[Any, Any]], activation: str) -> "Networks":
        """One network from three (kernel as (input, unit), bias) pairs, as Keras and scikit-learn hold them."""
        first, second, last = (np.ascontiguousarray(np.vstack(pair).T[None], f32) for pair in layers)
        return cls(first, second, last[0], activation)

    @classmethod
    def joined(cls, parts: Sequence["Networks"], offset: float, scale: float) -> "Networks":
        layers = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("first", "second", "last")
        )
        first, second, last = layers
        return cls(first, second, last, parts[0].activation, offset, scale)

    def _run(self, x: np.ndarray, keep: bool) -> np.ndarray:
        with one_blas_thread():
            out = _forward(tiled(x), self.first, self.second, self.last, self.activation == "relu", keep)
        return out[:, : x.shape[1]]

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.predict_with_spread(x)[0]

    def predict_with_spread(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, squares = self._run(x, keep=False)
        mean, spread = mean_and_spread(total, squares, self.member_count)
        return self.offset + self.scale * mean, self.scale * spread

    @property
    def member_count(self) -> int:
        return len(self.first)

    def members(self, x: np.ndarray) -> np.ndarray:
        return self.offset + self.scale * self._run(x, keep=True)

    def check(self, width: int) -> None:
        count, one, two = len(self.first), self.first.shape[1], self.second.shape[1]
        require(self.first.shape == (count, one, width + 1) and self.second.shape == (count, two, one + 1))
        require(self.last.shape == (count, two + 1) and self.activation in ("relu", "sigmoid"))


def fold_batch_norm(
    following: tuple[Any, Any], gamma: Any, beta: Any, mean: Any, variance: Any, epsilon: float
) -> tuple[Any, Any]:
    """The (kernel, bias) of a dense layer, with the batch normalisation before it folded in."""
    weights, bias = following
    gain = gamma / np.sqrt(np.asarray(variance, float) + epsilon)
    return gain[:, None] * weights, bias + (beta - gain * mean) @ weights
