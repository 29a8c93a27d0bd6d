"""The block functions behind `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from xocean_ml.compute.blocks import CHEAP_BLOCK
from xocean_ml.learn.drift.term import Change
from xocean_ml.learn.model import Model
from xocean_ml.learn.uncertainty.intervals import signs_of_doubt


class Steady(NamedTuple):
    """What the predictors give, whatever the year. All is on the fitted scale."""

    fitted: np.ndarray
    #: The square of the error's scale, less the part that grows with the value.
    variance: np.ndarray
    #: A further scale of error where the place is unknown.
    placeless: np.ndarray
    applicable: np.ndarray


@dataclass(frozen=True)
class Prediction:
    """Its columns are the predictors', then the remoteness, which is missing where masked."""

    model: Model
    #: The companions to compute, in order.
    suffixes: tuple[str, ...] = ()
    level: float = 0.9
    #: "values" with their companions; or on the fitted scale, a `Steady` ("steady") or the "members".
    gives: str = "values"

    def steady(self, x: np.ndarray, remoteness: np.ndarray) -> Steady:
        regressor, calibration, nothing = self.model.regressor, self.model.calibration, np.zeros(x.shape[1])
        if "std" not in self.suffixes:
            return Steady(regressor.predict(x), nothing, nothing, nothing)
        fitted, spread = regressor.predict_with_spread(x)
        if calibration is None:
            return Steady(fitted, spread**2, nothing, nothing)
        nearest, distance, local_error = calibration.domain.compare(x)
        variance = calibration.scale.variance(
            signs_of_doubt(distance, local_error, spread, remoteness, nothing)
        )
        placeless = nothing
        if calibration.worth_of_place:
            placeless = np.where(x[-3:].any(axis=0), 0.0, calibration.worth_of_place)
        return Steady(fitted, variance, placeless, nearest <= calibration.threshold)

    def _error(self, steady: Steady) -> tuple[np.ndarray, float]:
        """The standard error on the fitted scale, and how many of them the interval reaches."""
        if (calibration := self.model.calibration) is None:
            return np.sqrt(steady.variance), float(ndtri(0.5 + self.level / 2))
        scale = calibration.scale.with_size(steady.variance, self.model.target.size(steady.fitted))
        if calibration.worth_of_place:
            scale = np.hypot(scale, steady.placeless)
        return calibration.scale.rms * scale, calibration.scale.reach(self.level) / (
            calibration.scale.rms or 1.0
        )

    def finished(self, steady: Steady, tilt: np.ndarray | None = None) -> list[np.ndarray]:
        """The value and its companions, in the target's units."""
        target, fitted = self.model.target, steady.fitted
        mean, found = target.mean(fitted), {"applicable": steady.applicable}
        if "median" in self.suffixes:
            found["median"] = target.quantile(fitted)
        if tilt is not None:
            found["tilt"] = target.slope(mean) * tilt
        if "std" in self.suffixes:
            std, reach = self._error(steady)
            std = std if tilt is None else np.sqrt(std**2 + tilt**2)
            found["lower"] = np.minimum(target.quantile(fitted - reach * std), mean)
            found["upper"] = np.maximum(target.quantile(fitted + reach * std), mean)
            found["std"] = target.slope(mean) * std
        return [mean, *(found[suffix] for suffix in self.suffixes)]

    @property
    def outputs(self) -> int:
        counts = {"values": 1 + len(self.suffixes), "steady": len(Steady._fields)}
        return counts.get(self.gives, self.model.regressor.member_count)

    def _of_complete(self, columns: Sequence[np.ndarray]) -> Any:
        *given, remoteness = columns
        model, x = self.model, self.model.encoder(given)
        if self.gives == "members":
            return model.regressor.members(x)
        if model.limits and "applicable" in self.suffixes:
            values = model.target.mean(model.regressor.predict(x))
            return [values, model.limits.flag(model.encoder.predictors, columns, values)]
        steady = self.steady(x, remoteness)
        return steady if self.gives == "steady" else self.finished(steady)

    def __call__(self, *columns: np.ndarray) -> Any:
        absent = np.isnan(columns[0])
        for column in columns[1:]:
            absent |= np.isnan(column)
        if not absent.any():
            return self._of_complete(columns)
        # Picking the cells out would cost a formula more than predicting them all.
        if self.model.regressor.block == CHEAP_BLOCK and "std" not in self.suffixes:
            gaps = np.where(absent, np.nan, 0.0)
            with np.errstate(invalid="ignore"):
                return [values + gaps for values in self._of_complete(columns)]
        results = np.full((self.outputs, absent.size), np.nan)
        if (rows := np.flatnonzero(~absent)).size:
            present = [column.take(rows) for column in columns]
            for result, values in zip(results, self._of_complete(present), strict=True):
                result[rows] = values
        return results

    def in_years(self, *columns: np.ndarray) -> list[np.ndarray]:
        """From a `Steady` and then a `Change`. A climatology is thus predicted once, however many its years."""
        steady, change = Steady(*columns[: len(Steady._fields)]), Change(*columns[len(Steady._fields) :])
        fitted = steady.fitted + change.shift()
        where_known = 0 * fitted
        moved = steady._replace(
            fitted=fitted, applicable=steady.applicable * change.is_in_reach + where_known
        )
        return self.finished(moved, change.tilt() + where_known if "tilt" in self.suffixes else None)

    def in_own_units(self, *columns: np.ndarray) -> Any:
        """The members of a model that knows no years."""
        return self.model.target.mean(self(*columns))

    def members_in_years(self, fitted: np.ndarray, *change: np.ndarray) -> list[np.ndarray]:
        return [self.model.target.mean(fitted + Change(*change).shift())]
