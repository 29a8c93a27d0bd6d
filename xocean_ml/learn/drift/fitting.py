"""Estimating the long-term term, from all the samples or from the training part of a fold."""

from dataclasses import replace

import numpy as np

from xocean_ml.compute.threads import one_blas_thread
from xocean_ml.learn.drift.background import Background, whitened
from xocean_ml.learn.drift.mixed import MixedModel, Solution
from xocean_ml.learn.drift.shapes import (
    KNOTS,
    bend_shapes,
    broadest,
    error_structure,
    main_parts,
    patterns_among,
    zones_of,
)
from xocean_ml.learn.drift.term import (
    EVERYWHERE_ALIKE,
    KINDS,
    PLACE,
    Drift,
)
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.linear import plane

FEWEST_YEARS = 3
_ROUNDS = 3
#: Over the samples' span, the clock's pace wanders by this share of itself at most.
_MOST_WANDER = 1.5
_OF_THE_RATE = ("rate", *KINDS)
_UNBOUNDED, _NONE = 1e4, 1e-12
#: A spell of high or low years lasts about this long.
_SPELL_YEARS = 3.0
#: Local spells take only this many of the slowest shapes.
_SLOW_SPELLS = 8
#: Twice the gain in log likelihood that chance gives about once in 50 times.
_CLEAR_GAIN = 4.0
#: An error of the bend lasts some six years, and so tilts a short period as odd years of this many times its size do.
_BEND_WEIGHT = 2.5


def spans_years(years: np.ndarray) -> bool:
    """Whether samples come from enough years to show a trend."""
    return np.unique(years // 1).size >= FEWEST_YEARS and np.ptp(years) > FEWEST_YEARS - 2


def _variances(model: MixedModel) -> dict[str, float]:
    """A bend carries on beyond the samples, so it needs clear evidence against a passing spell."""
    ceilings = dict.fromkeys(
        (*KINDS, "years", "spells", "local spells", "profile", "basins", "zones"), _UNBOUNDED
    )
    straight = model.likeliest(ceilings | {"bends": _NONE})
    straight_fit = model.solve(straight)
    bent = model.likeliest(ceilings | {"bends": _MOST_WANDER**2 / straight_fit.noise})
    return bent if model.solve(bent).misfit < straight_fit.misfit - _CLEAR_GAIN else straight


def _with_unseen_patterns(model: MixedModel, variances: dict[str, float]) -> dict[str, float]:
    """Once a rate is seen to vary, it is likely to do so in more ways than the samples show."""
    kinds = [kind for kind in KINDS if kind in variances]
    uniform = model.solve(variances | dict.fromkeys(kinds, _NONE))
    if uniform.misfit < model.solve(variances).misfit + _CLEAR_GAIN:
        return variances
    return variances | {kind: model.largest_plausible(variances, kind) for kind in kinds}


class DriftFits:
    """Tuned once to all the samples. `fit` then solves for any part of them."""

    @one_blas_thread()  # Threads cost more than they save on so many small matrices.
    def __init__(self, samples: Samples, x: np.ndarray, seed: int) -> None:
        years = samples.place("year")
        if not spans_years(years):
            raise ValueError(
                f"The predictor 'year' needs samples from {FEWEST_YEARS} or more years, and these run from "
                f"{years.min():.1f} to {years.max():.1f}. Leave it out."
            )
        if years.min() < 100 and np.diff(np.unique(years)).max() > 50:
            raise ValueError(
                f"The samples' years run from {int(years.min())} to {int(years.max())}, with a long gap. Write "
                "them with all four digits."
            )
        self.samples, self.x, self.background = samples, x, Background(samples, x, seed)
        self.middle = float(np.average(years, weights=samples.weights))
        self.spread = float(np.sqrt(np.average((years - self.middle) ** 2, weights=samples.weights)))
        self.knots = np.linspace(years.min(), years.max(), KNOTS)
        self.bends = bend_shapes(float(np.ptp(years)))
        self.years = self.background.means(years)
        self.where = [samples.place(name)[self.background.leaders] for name in PLACE]
        self.patterns = patterns_among(*self.where)
        self.y = samples.target.forward(samples.values)
        self.level, self.scale = float(self.y.mean()), float(self.y.std()) or 1.0

        y, x = self._means(None), self.background.sites.x
        first_guess = plane(np.vstack([x, self.years]), y, np.ones(y.size)).slopes[-1]
        #: Each site's rate, which the clock's bends multiply.
        self.rates, explained = np.full(y.size, first_guess), first_guess * (self.years - self.middle)
        for _ in range(_ROUNDS):
            self.background.tune(y - explained)
            self.columns, self.groups = self._columns()
            model = self._model(y)
            self.variances = self.cautious = _variances(model)
            found = model.solve(self.variances)
            self.rates = self._drift(found).rates(*self.where)[0] / self.scale
            is_lasting = ~np.isin(self.groups, ("years", "spells", "local spells"))
            explained = self.columns @ (found.weights * is_lasting)
        self.columns, self.groups = self._columns()  # With the last rates; every fold shares them.
        self.cautious = _with_unseen_patterns(model, self.variances)

    def _means(self, rows: np.ndarray | None) -> np.ndarray:
        return (self.background.means(self.y, rows) - self.level) / self.scale

    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        """(site, column), and each column's group."""
        since = (self.years - self.middle)[:, None] / self.spread
        bends = np.column_stack([np.interp(self.years, self.knots, shape) for shape in self.bends.T])
        distinct = np.unique(self.years // 1)
        in_year = self.years[:, None] // 1 == distinct
        spells = in_year @ main_parts(np.exp(-np.abs(distinct[:, None] - distinct) / _SPELL_YEARS))
        columns = {"rate": since}
        if self.patterns:
            shapes = self.patterns.at(self.patterns.points(*self.where))
            columns |= {kind: since * functions for kind, functions in shapes.items()}
            # The field's own broad features, which ships that shift their routes would take for a trend.
            zones = zones_of(self.where[0])
            columns |= {
                "profile": shapes["layers"],
                "basins": shapes["regions"],
                "zones": zones,
                "slant": self.background.sites.place.T,
            }
            # A region's own decade of high values is no trend of its own.
            broad = broadest(shapes)
            columns["local spells"] = (broad[:, :, None] * spells[:, None, -_SLOW_SPELLS:]).reshape(
                len(broad), -1
            )
        columns |= {
            "bends": self.rates[:, None] * bends,
            # A warm year or a windy one, which touches every cruise of it.
            "years": in_year,
            "spells": spells,
            "plane": self.background.sites.x.T,
        }
        groups = np.repeat(list(columns), [part.shape[1] for part in columns.values()])
        return np.hstack(list(columns.values())), groups

    def _model(self, y: np.ndarray) -> MixedModel:
        seen = np.isfinite(y)
        white = whitened(self.background.factor(seen), np.column_stack([self.columns, y])[seen])
        return MixedModel(white[:, :-1], white[:, -1], self.groups)

    def _drift(self, found: Solution) -> Drift:
        of_rate, of_bend = np.isin(self.groups, _OF_THE_RATE), self.groups == "bends"
        unit = self.scale / self.spread
        weights = found.weights[of_rate] * unit
        covariance = found.covariance[np.ix_(of_rate, of_rate)] * unit**2
        paces = (np.diff(self.bends, axis=0) / np.diff(self.knots)[:, None])[[0, -1]]
        priors = np.array([self.cautious.get(name, 0.0) for name in KINDS]) * found.noise * unit**2

        functions = np.ones((1, 1))
        if self.patterns:
            centres = self.patterns.centres
            functions = np.column_stack([np.ones(len(centres)), *self.patterns.at(centres).values()])
        among = functions @ covariance @ functions.T
        correlation = float(among.mean() / np.sqrt(among.diagonal()).mean() ** 2)
        mean_rate, of_bends = float((functions @ weights).mean()), found.covariance[np.ix_(of_bend, of_bend)]
        odd_years = self.variances["years"] + self.variances["spells"]
        if self.patterns:  # The part of local spells that is left in a mean over all waters.
            odd_years += (
                self.variances["local spells"] * (broadest(self.patterns.at(centres)).mean(axis=0) ** 2).sum()
            )
        odd_years *= found.noise * self.scale**2
        bend_variance = (self.bends @ of_bends * self.bends).sum(axis=1).mean()
        return Drift(
            is_fitted=True,
            middle=self.middle,
            knots=self.knots,
            weights=weights,
            covariance=covariance,
            mean_rate=mean_rate,
            mean_rate_std=float(np.sqrt(among.mean())),
            structure=error_structure(self.patterns, correlation) if self.patterns else EVERYWHERE_ALIKE,
            correlation=correlation,
            patterns=self.patterns,
            priors=priors,
            bend=self.bends @ found.weights[of_bend],
            pace_variance=(paces @ of_bends * paces).sum(axis=1),
            wander=float(self.variances["bends"] * found.noise / np.ptp(self.knots)),
            yearly_std=float(np.sqrt(odd_years + (_BEND_WEIGHT * mean_rate) ** 2 * bend_variance)),
        )

    @one_blas_thread()
    def fit(self, rows: np.ndarray | None = None) -> Drift:
        """From the samples `rows` alone. For a test on later years, nothing at all is shared."""
        years = self.samples.place("year")
        if rows is not None and np.count_nonzero(years <= years[rows].max()) == rows.size < years.size:
            return DriftFits(self.samples.take(rows), self.x[:, rows], self.background.seed).fit()
        model = self._model(self._means(rows))
        found = model.solve(self.variances)
        if rows is None and self.cautious is not self.variances:
            found = replace(found, covariance=model.solve(self.cautious).covariance)
        return self._drift(found)
