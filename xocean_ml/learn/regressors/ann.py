"""The network of Wang et al. (2020), trained with Keras on TensorFlow, many steps to a compiled call."""

import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xocean_ml.compute.tasks import map_tasks, progress
from xocean_ml.learn.regressors.base import Training, check_count, thinned
from xocean_ml.learn.regressors.networks import Networks, f32

_SAMPLES_PER_CALL = 8192
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class _Settings:
    hidden: tuple[int, ...]
    dropout: float
    l2: float
    batch_size: int
    learning_rate: float


def _import_keras() -> tuple[Any, Any]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    try:
        import keras
        import tensorflow
    except ImportError as error:
        raise ImportError(
            "Training method='ann' needs TensorFlow. In the project's folder, run: pip install '.[ann]'"
        ) from error
    if keras.backend.backend() != "tensorflow":
        raise ImportError("method='ann' needs Keras on TensorFlow. Set KERAS_BACKEND=tensorflow.")
    return keras, tensorflow


class _Trainer:
    """A Keras model and its compiled loop. Every call has one shape, so it compiles once for any data."""

    def __init__(self, width: int, settings: _Settings) -> None:
        keras, tf = _import_keras()
        self.width, self.batch = width, settings.batch_size
        self.steps = max(1, _SAMPLES_PER_CALL // self.batch)
        stack = [keras.Input((width,))]
        for units in settings.hidden:
            penalty = keras.regularizers.L2(settings.l2)
            stack += [keras.layers.Dense(units, "relu", kernel_regularizer=penalty)]
            stack += [keras.layers.Dropout(settings.dropout, seed=0)]
        model = self.model = keras.Sequential([*stack, keras.layers.Dense(1)])
        optimizer = self.optimizer = keras.optimizers.RMSprop(settings.learning_rate)
        optimizer.build(model.trainable_variables)
        self.fresh = [variable.numpy() for variable in optimizer.variables]

        def step(number: Any, x: Any, y: Any) -> None:
            with tf.GradientTape() as tape:
                error = model(x[number], training=True)[:, 0] - y[number]
                loss = tf.reduce_mean(tf.square(error)) + sum(model.losses)
            optimizer.apply(tape.gradient(loss, model.trainable_variables))

        def run(x: Any, y: Any, count: Any) -> None:
            def body(number: Any) -> list[Any]:
                step(number, x, y)
                return [number + 1]

            tf.while_loop(lambda number: number < count, body, [0])

        self.run = tf.function(run, jit_compile=True, autograph=False)
        self.constant = tf.constant

    def reset(self, used: np.ndarray, rng: np.random.Generator) -> None:
        """Glorot's uniform weights, seeded. Inputs that are not `used` get none."""
        weights = []
        for number, old in enumerate(self.model.get_weights()):
            inputs = used.sum() if number == 0 else len(old)
            limit = np.sqrt(6 / (inputs + old.shape[1])) if old.ndim == 2 else 0.0
            weights.append(rng.uniform(-limit, limit, old.shape) * (used[:, None] if number == 0 else 1))
        self.model.set_weights(weights)
        for variable, value in zip(self.optimizer.variables, self.fresh, strict=True):
            variable.assign(value)
        for layer in self.model.layers:
            if hasattr(layer, "seed_generator"):
                layer.seed_generator.state.assign([rng.integers(2**31), 0])

    def epoch(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> None:
        """One pass in random order, in which a sample's weight is its chance of being seen."""
        order = rng.permutation(y.size)
        order = order[thinned(weights[order])]
        for start in range(0, order.size, self.steps * self.batch):
            rows = order[start : start + self.steps * self.batch]
            # The last batch is topped up with samples from the first.
            batches = np.resize(rows, (self.steps, self.batch))
            self.run(x[batches], y[batches], self.constant(-(-rows.size // self.batch)))

    def network(self, width: int) -> Networks:
        first, *rest = self.model.get_weights()
        weights = [first[:width], *rest]
        return Networks.from_layers(list(zip(weights[::2], weights[1::2], strict=True)), "relu")


_trainer = lru_cache(maxsize=4)(_Trainer)


def _train(
    training: Training,
    aside: np.ndarray,
    settings: _Settings,
    member: tuple[np.random.SeedSequence, np.ndarray],
    *,
    max_epochs: int,
    patience: int,
    refit: bool,
) -> Networks:
    """One member: its seed, and which features it uses."""
    seed, used = member
    rng, width = np.random.default_rng(seed), len(training.x)
    # Zero inputs pad every subset of predictors to one width, which shares one compilation among them.
    rows = np.zeros((training.y.size, -(-width // 16) * 16), f32)
    rows[:, :width] = training.x.T * used
    y, weights = training.y.astype(f32), training.weights
    seen, watched = (rows[~aside], y[~aside], weights[~aside]), training.take(aside)
    with _one_at_a_time:
        trainer = _trainer(rows.shape[1], settings)
        trainer.reset(np.pad(used, (0, rows.shape[1] - width)), rng)
        least, best_epoch, best = np.inf, 0, trainer.model.get_weights()
        for epoch in progress(range(1, max_epochs + 1), "Training the network"):
            trainer.epoch(*seen, rng)
            error = watched.weights @ (trainer.network(width).predict(watched.x) - watched.y) ** 2
            if error < least:
                least, best_epoch, best = error, epoch, trainer.model.get_weights()
            if epoch - best_epoch >= patience:
                break
        trainer.model.set_weights(best)
        for _ in range(-(-best_epoch // 4) if refit else 0):
            trainer.epoch(rows, y, weights, rng)
        network = trainer.network(width)
    # Dropout and the last few steps leave the mean a little off, which would bias every total.
    network.last[0, -1] += np.average(training.y - network.predict(training.x), weights=weights)
    return network


def fit_ann(
    training: Training,
    *,
    members: int = 1,
    hidden: Sequence[int] = (128, 128),
    dropout: float = 0.25,
    l2: float = 0.001,
    batch_size: int = 256,
    learning_rate: float = 0.001,
    max_epochs: int = 200,
    patience: int = 10,
    monitor: str = "blocks",
    refit: bool = False,
    subsets: Sequence[Sequence[str]] | None = None,
) -> Networks:
    """Train by RMSprop until the error on samples set aside stops falling, and keep the best weights.

    `monitor` sets aside spatial "blocks" or Wang's test "bands". `refit` then goes on with all samples for
    a quarter as many epochs. `subsets` makes one member for each list of predictors.
    """
    for name, value in {"members": members, "batch_size": batch_size, "max_epochs": max_epochs}.items():
        check_count(name, value, 100_000)
    if len(hidden) != 2:
        raise ValueError(f"hidden takes the sizes of two layers, such as (128, 128), not {hidden!r}.")
    if unknown := {label for subset in subsets or () for label in subset} - set(training.labels):
        raise ValueError(f"subsets names {min(unknown)!r}, which is not among the predictors.")
    _import_keras()
    masks = [np.isin(training.labels, subset) for subset in subsets or [training.labels] * members]
    # The penalty is Wang's, for ln DMS, whose spread is about one.
    standard, offset, scale = training.standardised()
    settings = _Settings(tuple(hidden), dropout, l2, batch_size, learning_rate)
    train = partial(
        _train,
        standard,
        training.monitor(monitor),
        settings,
        max_epochs=max_epochs,
        patience=patience,
        refit=refit,
    )
    tasks = list(zip(np.random.SeedSequence(training.seed).spawn(len(masks)), masks, strict=True))
    trained: Iterable[Networks] = map(train, tasks)
    if len(tasks) > 1:
        trained = map_tasks(train, tasks, "Training networks", processes=len(tasks) > 3)
    return Networks.joined(list(trained), offset, scale)
