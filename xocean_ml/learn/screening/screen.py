"""From the samples as given to those that are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from xocean_ml.learn.drift.fitting import DriftFits
from xocean_ml.learn.drift.ignored import ignored_drift
from xocean_ml.learn.drift.term import Drift
from xocean_ml.learn.features.crowding import with_crowding
from xocean_ml.learn.features.gathering import FEWEST
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.features.target import make_target
from xocean_ml.learn.screening import outliers
from xocean_ml.learn.screening.measurement import with_censored_drawn, with_precision
from xocean_ml.learn.screening.neighbours import Neighbours
from xocean_ml.learn.screening.offsets import Offsets
from xocean_ml.quantities.table import describe

_PASSES, _MOST_CRUISES = 4, 1000


@dataclass(frozen=True)
class Screening:
    """The caller's choices. See `fit`."""

    keep: Sequence[int] | str = ()
    drop: Sequence[int] = ()
    offsets: bool = True
    count: str = "places"

    def __post_init__(self) -> None:
        if self.count not in ("places", "rows"):
            raise ValueError(f"count must be 'places' or 'rows', not {self.count!r}.")
        if not isinstance(self.offsets, bool):
            raise ValueError(f"offsets must be True or False, not {self.offsets!r}.")

    def chosen(self, option: str, samples: Samples) -> np.ndarray:
        """Which samples `keep` or `drop` names."""
        given = getattr(self, option)
        if isinstance(given, str) and (option, given) == ("keep", "all"):
            return np.ones(len(samples), bool)
        rows = np.ravel(given)
        if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= samples.offered):
            raise ValueError(
                f"{option}= takes positions from 0 to {samples.offered - 1}, as in model.outliers['obs']"
                + (", or 'all'." if option == "keep" else ".")
            )
        return np.isin(samples.rows, rows)


@dataclass(frozen=True)
class Screened:
    samples: Samples
    #: As the input had them: limits of detection, where `samples` has draws.
    stated_values: np.ndarray
    #: The samples that were set aside, by reason.
    set_aside: list[tuple[str, Samples]]
    offsets: Offsets | None
    #: The long-term term of all the samples, fitted or ignored; and if it is fitted, what fits it again.
    drift: Drift | None = None
    drift_fits: DriftFits | None = None

    def drift_from(self, rows: np.ndarray) -> Drift | None:
        """The fitted long-term term, as the samples `rows` alone show it."""
        if self.drift_fits is None:
            return None
        return self.drift if rows.size == len(self.samples) else self.drift_fits.fit(rows)

    def shifts_from(self, rows: np.ndarray) -> np.ndarray:
        """That term at every sample."""
        drift = self.drift_from(rows)
        return drift.shifts(self.samples) if drift else np.zeros(len(self.samples))

    def offsets_from(self, rows: np.ndarray) -> np.ndarray:
        """Every sample's offset, as the samples `rows` alone show it."""
        return np.zeros(len(self.samples)) if self.offsets is None else self.offsets.removed(rows)

    def with_place(self) -> "Screened":
        """With the place as a last predictor, if most samples have one."""
        if np.isfinite(self.samples.place("lat") + self.samples.place("lon")).mean() <= 0.5:
            return self
        set_aside = [(reason, samples.with_place()) for reason, samples in self.set_aside]
        return replace(self, samples=self.samples.with_place(), set_aside=set_aside)

    def training(self, rows: np.ndarray) -> Samples:
        """Some samples to fit to, which know nothing of the others."""
        return replace(self.samples, offsets=self.offsets_from(rows) + self.shifts_from(rows)).take(rows)


def _afresh(samples: Samples, transform: str | None, count: str) -> Samples:
    """With the crowding and the scale that these samples alone give."""
    if (detected := int((~samples.censored).sum())) < FEWEST:
        raise ValueError(
            f"Only {detected} samples of {samples.target.name!r} are above detection and not dropped; "
            f"{FEWEST} are needed. Add samples."
        )
    samples = replace(samples, places=with_crowding(samples.places, count == "places"))
    target = samples.target
    values = np.where(samples.censored, samples.values / 2, samples.values)
    # A crowd must not choose the scale, but its zeros and negative values do rule some out.
    shown = values[samples.spaced | (values <= 0)]
    target = make_target(target.name, describe(target.quantity), target.units, shown, transform, target.names)
    return replace(samples, target=target)


def screen(
    samples: Samples, impossible: Samples, choices: Screening, transform: str | None, seed: int
) -> Screened:
    """Set aside mistakes, draw censored values, weigh stated errors, and estimate drift and cruises' offsets."""
    dropped = choices.chosen("drop", samples)
    set_aside = [("impossible value", impossible), ("dropped on request", samples.take(dropped))]
    samples = _afresh(samples.take(~dropped), transform, choices.count)
    neighbours = Neighbours(samples)
    for _ in range(_PASSES if len(samples) >= outliers.FEWEST else 0):
        reasons = np.where(choices.chosen("keep", samples), "", outliers.gross_mistakes(samples, neighbours))
        if not reasons.any():
            break
        set_aside += [(reason, samples.take(reasons == reason)) for reason in sorted({*reasons} - {""})]
        samples = _afresh(samples.take(reasons == ""), transform, choices.count)
        neighbours = Neighbours(samples)

    stated_values, offsets = samples.values, None
    if samples.censored.any():
        samples = with_censored_drawn(samples, neighbours, seed)
    if (samples.errors > 0).any():
        samples = with_precision(samples, neighbours)
    drift_fits = DriftFits(samples, neighbours.x, seed) if samples.by_year else None
    drift = drift_fits.fit() if drift_fits else ignored_drift(samples, neighbours)
    can_compare = {"cruise", "lat", "lon"} <= samples.places.variables.keys()
    if (
        choices.offsets
        and can_compare
        and 1 < pd.Series(samples.places["cruise"].values).nunique() <= _MOST_CRUISES
    ):
        # Each cruise has its own date, so a trend would pass for offsets.
        steady = replace(samples, offsets=drift.shifts(samples)) if drift else samples
        offsets = Offsets(steady, neighbours.x, seed)
    known = offsets if offsets and offsets.is_known else None
    return Screened(samples, stated_values, set_aside, known, drift, drift_fits)
