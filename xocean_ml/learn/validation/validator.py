"""Cross-validation, and what a model learns from it: skill, blend weights, importance and calibration."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from xocean_ml.learn.drift.fitting import spans_years
from xocean_ml.learn.features.predictors import Encoder
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.features.target import Target
from xocean_ml.learn.regressors.base import Regressor
from xocean_ml.learn.regressors.blend import Blend, choose_weights, combine
from xocean_ml.learn.regressors.linear import plane
from xocean_ml.learn.screening.screen import Screened
from xocean_ml.learn.storage import Frame
from xocean_ml.learn.uncertainty.calibrating import Calibrated, HeldOut, Roles, calibrate
from xocean_ml.learn.uncertainty.domain import importance_weights
from xocean_ml.learn.uncertainty.intervals import Calibration
from xocean_ml.learn.validation.choosing import (
    BETWEEN_SHIPS,
    BETWEEN_YEARS,
    Folds,
    between_ships,
    between_years,
    choose_folds,
)
from xocean_ml.learn.validation.fits import Fits, FitsByInput
from xocean_ml.learn.validation.folds import MAP, MEASURED, Fold, Rows, View, run_fold
from xocean_ml.learn.validation.skill import Validation, scores_on_both_scales

_FEWEST_MEASURED, _PERMUTED_ROWS, _MOVED_ROWS = 20, 2500, 500


def splits_for(samples: Samples, validation: Any, seed: int) -> list[Folds]:
    """The caller's split, those that calibrate with it, and a random one to show beside them."""
    splits = [choose_folds(samples, validation, seed)]
    if splits[0].name == "years":
        train, _ = splits[0].pairs[0]
        if samples.by_year and not spans_years(samples.place("year")[train]):
            raise ValueError(
                "Without the latest years, too few are left to show a trend. Use validation='blocks'."
            )
        # Later ships sail the same routes, and so say nothing of the map between them.
        splits.append(choose_folds(samples, "blocks", seed))
    if splits[-1].name == "blocks":
        # Blocks show the errors near ships, and regions those in basins that no ship reached.
        splits.append(choose_folds(samples, "regions", seed))
        if samples.predictors[-1].is_place:
            splits.append(between_ships(samples, seed))
    if samples.by_year:
        # Only these show the error where a ship has been before, in another year.
        others = [between_years(samples)]
        others += [] if splits[0].name == "years" else [choose_folds(samples, "years", seed)]
        years = samples.place("year")
        splits += [split for split in others for train, _ in split.pairs if spans_years(years[train])]
    if not any(split.name.startswith("random") for split in splits):
        splits.append(replace(choose_folds(samples, "random", seed), calibrates=False))
    return splits


def _views(samples: Samples, main: Folds, for_map: Fits, for_measured: Fits) -> dict[str, View]:
    tested = np.concatenate([test for _, test in main.pairs])
    if samples.gridded is None or not (inside := np.isfinite(samples.gridded).all(axis=0))[tested].any():
        return {MAP: View(samples.columns, np.ones(len(samples), bool), for_map)}
    views = {MAP: View(samples.gridded, inside, for_map)}
    if samples.measured_quantities and samples.measured[tested].sum() >= _FEWEST_MEASURED:
        views[MEASURED] = View(samples.columns, samples.measured, for_measured)
    return views


class Validator:
    """Runs the splits. Whatever is chosen from held-out errors is chosen again without the fold it is scored on."""

    def __init__(
        self,
        screened: Screened,
        fits: FitsByInput,
        splits: list[Folds],
        fitted: tuple[Encoder, Regressor],
        advance: Callable[[], object],
    ) -> None:
        self.screened, self.samples = screened, screened.samples
        self.method, self.splits = fits.for_map.method, splits
        self.encoder, regressor = fitted
        self.truth = self.samples.target.forward(self.samples.values)
        self.prior = regressor.weights if isinstance(regressor, Blend) else np.ones(1)
        self.views = _views(self.samples, splits[0], *fits)
        calibrating = sum(split.calibrates for split in splits)
        self.runs = self._run(calibrating, advance)
        self.main = self.runs[0]
        self.calibrating = [fold for run in self.runs[:calibrating] for fold in run]

    def _run(self, calibrating: int, advance: Callable[[], object]) -> list[list[Fold]]:
        """Every split's folds. Those after the first `calibrating` are only scored, and only for the map."""

        def run(task: tuple[int, Rows]) -> Fold:
            number, rows = task
            views = self.views if number < calibrating else {MAP: self.views[MAP]}
            permuted = 0 if number else -(-_PERMUTED_ROWS // len(self.splits[0].pairs))
            fold = run_fold(self.screened, views, rows, self.method.seed, permuted)
            advance()
            return fold

        for view in self.views.values():
            view.fits.get_ready_for_folds()
        tasks = [(number, rows) for number, split in enumerate(self.splits) for rows in split.pairs]
        folds = iter(self.views[MAP].fits.each(run, tasks))
        return [[next(folds) for _ in split.pairs] for split in self.splits]

    def weights(self, view: str = MAP, without: np.ndarray | None = None) -> np.ndarray:
        """The blend that suits the held-out samples, leaving out the rows `without`."""
        view = MAP if self.views[view].fits is self.views[MAP].fits else view
        rows = np.concatenate([fold.views[view].rows for fold in self.calibrating])
        kept = ~np.isin(rows, [] if without is None else without) & self.samples.spaced[rows]
        if self.method.name != "auto" or kept.sum() < 20:
            return self.prior
        means = np.hstack([fold.views[view].means for fold in self.calibrating])
        return choose_weights(self.prior, means[:, kept], self.truth[rows[kept]])

    def _held_out(self, run: list[Fold], view: str = MAP) -> HeldOut:
        found = [fold.views[view] for fold in run]
        blended = [
            combine(self.weights(view, without=fold.test), each.means, each.spreads)
            for fold, each in zip(run, found, strict=True)
        ]
        numbers = np.repeat(np.arange(len(run)), [each.rows.size for each in found])
        return HeldOut(np.concatenate([each.rows for each in found]), numbers, *np.hstack(blended))

    @cached_property
    def importance(self) -> np.ndarray:
        weights = self.weights()
        plain, shuffled = [], []
        for fold in self.main:
            truth = self.truth[fold.views[MAP].rows[fold.permuted]]
            plain.append(weights @ fold.views[MAP].means[:, fold.permuted] - truth)
            shuffled.append(np.tensordot(weights, fold.shuffled, 1) - truth)
        return np.sqrt((np.hstack(shuffled) ** 2).mean(axis=1)) - np.sqrt((np.hstack(plain) ** 2).mean())

    @cached_property
    def calibrated(self) -> dict[str, Calibrated]:
        """For each kind of input, in the final model's feature space."""
        points = {name: self.encoder(view.fits.samples.columns) for name, view in self.views.items()}
        weights = importance_weights(
            points[MAP][:, self.samples.spaced],
            self.encoder.owners,
            self.importance[: len(self.encoder.stated)],
        )
        trained_on = [fold.train for fold in self.calibrating]
        split_of = np.repeat(np.arange(len(self.splits)), [len(split.pairs) for split in self.splits])
        by_years = np.array([split.name in ("years", BETWEEN_YEARS) for split in self.splits])
        roles = Roles(split_of == 0, split_of == by_years.argmin(), by_years[split_of] & self.samples.by_year)
        return {
            name: calibrate(
                self.samples,
                points[name],
                self.encoder(view.columns),
                weights,
                trained_on,
                self._held_out(self.calibrating, name),
                roles,
                self.screened.drift.yearly_std if self.screened.drift else 0.0,
                self.method.seed,
            )
            for name, view in self.views.items()
        }

    def finished(self, regressor: Regressor, view: str) -> tuple[Regressor, Calibration]:
        """The fit to all samples with the weights that validation chose, and its calibration."""
        calibration = self.calibrated[view].calibration
        if isinstance(regressor, Blend):
            regressor = regressor.reweighted(self.weights(view))
        if not self.encoder.predictors[-1].is_place:
            return regressor, calibration
        rows = np.flatnonzero(self.samples.spaced)
        x = self.encoder(self.views[view].fits.samples.columns[:, rows[:: 1 + rows.size // _MOVED_ROWS]])
        moved = regressor.predict(x) - regressor.predict(np.vstack([x[:-3], 0 * x[-3:]]))
        worth = np.quantile(np.abs(moved), 0.9) / (calibration.scale.reach(0.9) or 1.0)
        return regressor, replace(calibration, worth_of_place=float(worth))

    def _ends(self, view: str) -> list[np.ndarray]:
        found = self.calibrated[view]
        return [found.target.quantile(found.held_out.mean + side * found.reach) for side in (-1, 1)]

    def _row(self, name: str, description: str, held: HeldOut, target: Target) -> dict[str, Any]:
        observed, weights = self.samples.values[held.rows], self.samples.weights[held.rows]
        return {"name": name, "description": description} | scores_on_both_scales(
            target, observed, held.mean, weights
        )

    def _main_row(self, name: str, description: str, view: str) -> dict[str, Any]:
        found, (lower, upper) = self.calibrated[view], self._ends(view)
        row = self._row(name, description, found.held_out, found.target)
        tested = self.samples.take(found.held_out.rows)
        if np.isfinite(lower).all():
            inside = (lower <= tested.values) & (tested.values <= upper)
            row["coverage"] = float(np.average(inside, weights=tested.weights))
        return row

    def _skill(self) -> list[dict[str, Any]]:
        main, target = self.splits[0], self.calibrated[MAP].target
        of_the_map = ", with the grid's predictors" if self.views[MAP].columns is self.samples.gridded else ""
        table = [self._main_row(main.name, main.description + of_the_map, MAP)]
        if MEASURED in self.views:
            table.append(
                self._main_row("measured predictors", "the same, with the ship's own predictors", MEASURED)
            )
        for split, run in zip(self.splits[1:], self.runs[1:], strict=True):
            if split.name in (BETWEEN_SHIPS, BETWEEN_YEARS):
                continue
            held = self._held_out(run)
            if split.name == "random":  # Its flattery includes knowing each sample's own cruise.
                held = replace(held, mean=held.mean + run[0].offsets[held.rows])
            table.append(self._row(split.name, split.description, held, target))
        return [*table, self._baseline()]

    def _baseline(self) -> dict[str, Any]:
        view, samples, stated = self.views[MAP], self.samples, slice(self.encoder.owners.size)
        known, given = self.encoder(view.fits.samples.columns)[stated], self.encoder(view.columns)[stated]
        if samples.by_year:
            known, given = (np.vstack([x, samples.place("year")]) for x in (known, given))
        weights, means = samples.weights * samples.precision, []
        for fold in self.main:
            fitted = plane(known[:, fold.train], self.truth[fold.train], weights[fold.train])
            means.append(fitted.predict(given[:, fold.views[MAP].rows]))
        rows, mean = np.concatenate([fold.views[MAP].rows for fold in self.main]), np.concatenate(means)
        target = samples.target.smeared(samples.values[rows], mean, samples.weights[rows])
        held = HeldOut(rows, np.zeros_like(rows), mean, np.zeros_like(mean))
        return self._row("linear baseline", f"a plane, on the {self.splits[0].name} split", held, target)

    def results(self) -> Validation:
        """The skill table, and the map's held-out samples."""
        found = self.calibrated[MAP]
        held, tested = found.held_out, self.samples.take(found.held_out.rows)
        where = [tested.place(name) for name in ("lat", "lon", "depth")]
        observed = self.screened.stated_values[held.rows]
        numbers = np.array([observed, found.target.mean(held.mean), *self._ends(MAP), *where, held.fold])
        identities = tested.identities().assign(weight=tested.weights)
        if self.samples.censored.any():
            identities["censored"] = tested.censored
        return Validation(tuple(self._skill()), self.importance, numbers, Frame.of(identities))
