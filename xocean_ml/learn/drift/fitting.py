"""Estimating the long-term term, from all the samples or from the training part of a fold."""

import numpy as np
from scipy.spatial.distance import cdist

from xocean_ml.compute.threads import one_blas_thread
from xocean_ml.grid.geometry.sphere import chord_to_km, unit_vectors
from xocean_ml.learn.drift.background import Background, whitened
from xocean_ml.learn.drift.mixed import MixedModel, Solution
from xocean_ml.learn.drift.term import (
    EVERYWHERE_ALIKE,
    KINDS,
    PLACE,
    Drift,
    Patterns,
    independent,
    likeness,
    root_depth,
)
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.linear import plane

FEWEST_YEARS = 3
_ZONES, _MOST_REGIONS, _KNOTS, _BENDS, _ROUNDS = 6, 80, 41, 5, 3
#: Rates vary over this distance at most, in Earth radii (about 3800 km), and over a smaller region's own size.
_LONGEST = 0.6
#: Samples within this many roots of a metre, such as 0 to 25 m, are one layer.
_ONE_LAYER, _ANY_DEPTH = 5.0, 110.0
#: Over the samples' span, the clock's pace wanders by this share of itself at most.
_MOST_WANDER = 1.5
_OF_THE_RATE = ("rate", *KINDS)
_UNBOUNDED, _NONE = 1e4, 1e-12
#: A spell of high or low years lasts about this long.
_SPELL_YEARS = 3.0
#: Twice the gain in log likelihood that chance gives about once in 50 times.
_CLEAR_GAIN = 4.0
#: An error of the bend lasts some six years, and so tilts a short period as odd years of this many times its size do.
_BEND_WEIGHT = 2.5


def spans_years(years: np.ndarray) -> bool:
    """Whether samples come from enough years to show a trend."""
    return np.unique(years // 1).size >= FEWEST_YEARS and np.ptp(years) > FEWEST_YEARS - 2


def _spread_out(points: np.ndarray, most: int, apart: float) -> np.ndarray:
    """Some of the points, each the farthest from those before it, until all are near one."""
    chosen, distances = [0], np.linalg.norm(points - points[0], axis=1)
    while len(chosen) < most and distances.max() > apart:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return points[chosen]


def _patterns(lat: np.ndarray, lon: np.ndarray, depth: np.ndarray) -> Patterns | None:
    placed = np.isfinite(lat + lon)
    if not placed.any():
        return None
    places, roots = unit_vectors(lat, lon)[placed], root_depth(depth)[placed]
    extent = np.sqrt(places.var(axis=0).sum())
    known = np.isfinite(roots)
    if known.mean() > 0.5 and np.ptp(roots[known]) > _ONE_LAYER:
        places, roots, thickness = places[known], roots[known], np.ptp(roots[known]) / 4
    else:
        roots, thickness = np.zeros(roots.size), _ANY_DEPTH
    lengths = np.array([*[np.clip(extent, 0.02, _LONGEST)] * 3, thickness])
    points = np.column_stack([places, roots]) / lengths
    return Patterns.around(lengths, _spread_out(points, _MOST_REGIONS, 0.5))


def _zones(lat: np.ndarray) -> np.ndarray:
    """(site, function) of latitude alone."""
    scaled = (lat[:, None] - np.nanmin(lat)) / max(np.nanmax(lat) - np.nanmin(lat), 1.0) * _ZONES
    centres = np.linspace(0, _ZONES, 2 * _ZONES + 1)[:, None]
    return likeness(scaled, centres) @ independent(centres)


def _bends(span: float) -> np.ndarray:
    """(knot, shape): the main ways to depart from a line, if the pace wanders by 1 over the span."""
    step = np.linspace(0, 1, _KNOTS)
    paths = np.maximum(step[:, None] - step, 0) * span / np.sqrt(_KNOTS)
    lines = np.column_stack([np.ones(_KNOTS), step])
    shapes, sizes, _ = np.linalg.svd(paths - lines @ np.linalg.lstsq(lines, paths)[0])
    return shapes[:, :_BENDS] * sizes[:_BENDS]


def _structure(patterns: Patterns, correlation: float) -> dict[str, float]:
    """An `ErrorStructure` with this mean correlation between the sampled waters."""
    places, roots = np.split(patterns.centres * patterns.lengths, [3], axis=1)
    km, metres = chord_to_km(cdist(places, places)), cdist(roots**2, roots**2)
    reach_km = 2 * float(chord_to_km(patterns.lengths[0]))
    reach_m = float(2 * patterns.lengths[-1]) ** 2
    for _ in range(30):
        decaying = float(np.exp(-km / reach_km - metres / reach_m).mean())
        if decaying <= correlation + 1e-9:
            break
        reach_km, reach_m = 0.9 * reach_km, 0.9 * reach_m
    common = float(np.clip((correlation - decaying) / max(1 - decaying, 1e-9), 0, 1))
    return {
        "systematic_share": common,
        "correlated_share": 1 - common,
        "horizontal_km": reach_km,
        "vertical_m": reach_m,
    }


def _variances(model: MixedModel) -> dict[str, float]:
    """A bend carries on beyond the samples, so it needs clear evidence against a passing spell."""
    ceilings = dict.fromkeys((*KINDS, "years", "spells", "profile", "basins", "zones"), _UNBOUNDED)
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
        self.knots = np.linspace(years.min(), years.max(), _KNOTS)
        self.bends = _bends(float(np.ptp(years)))
        self.years = self.background.means(years)
        self.where = [samples.place(name)[self.background.leaders] for name in PLACE]
        self.patterns = _patterns(*self.where)
        self.y = samples.target.forward(samples.values)
        self.level, self.scale = float(self.y.mean()), float(self.y.std()) or 1.0

        y, x = self._means(None), self.background.sites.x
        first_guess = plane(np.vstack([x, self.years]), y, np.ones(y.size)).slopes[-1]
        #: Each site's rate, which the clock's bends multiply.
        self.rates, explained = np.full(y.size, first_guess), first_guess * (self.years - self.middle)
        for _ in range(_ROUNDS):
            self.background.tune(y - explained)
            columns, groups = self._columns()
            model = self._model(y)
            self.variances = _variances(model)
            found = model.solve(self.variances)
            self.rates = self._drift(found, groups).rates(*self.where)[0] / self.scale
            explained = columns @ (found.weights * ~np.isin(groups, ("years", "spells")))
        self.variances = _with_unseen_patterns(model, self.variances)

    def _means(self, rows: np.ndarray | None) -> np.ndarray:
        return (self.background.means(self.y, rows) - self.level) / self.scale

    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        """(site, column), and each column's group."""
        since = (self.years - self.middle)[:, None] / self.spread
        bends = np.column_stack([np.interp(self.years, self.knots, shape) for shape in self.bends.T])
        distinct = np.unique(self.years // 1)
        in_year = self.years[:, None] // 1 == distinct
        columns = {"rate": since}
        if self.patterns:
            shapes = self.patterns.at(self.patterns.points(*self.where))
            columns |= {kind: since * functions for kind, functions in shapes.items()}
            # The field's own broad features, which ships that shift their routes would take for a trend.
            zones = _zones(self.where[0])
            columns |= {
                "profile": shapes["layers"],
                "basins": shapes["regions"],
                "zones": zones,
                "slant": self.background.sites.place.T,
            }
        columns |= {
            "bends": self.rates[:, None] * bends,
            # A warm year or a windy one, which touches every cruise of it.
            "years": in_year,
            "spells": in_year
            @ np.linalg.cholesky(np.exp(-np.abs(distinct[:, None] - distinct) / _SPELL_YEARS)),
            "plane": self.background.sites.x.T,
        }
        groups = np.repeat(list(columns), [part.shape[1] for part in columns.values()])
        return np.hstack(list(columns.values())), groups

    def _model(self, y: np.ndarray) -> MixedModel:
        (columns, groups), seen = self._columns(), np.isfinite(y)
        white = whitened(self.background.factor(seen), np.column_stack([columns, y])[seen])
        return MixedModel(white[:, :-1], white[:, -1], groups)

    def _drift(self, found: Solution, groups: np.ndarray) -> Drift:
        of_rate, of_bend, unit = np.isin(groups, _OF_THE_RATE), groups == "bends", self.scale / self.spread
        weights = found.weights[of_rate] * unit
        covariance = found.covariance[np.ix_(of_rate, of_rate)] * unit**2
        paces = (np.diff(self.bends, axis=0) / np.diff(self.knots)[:, None])[[0, -1]]
        priors = np.array([self.variances.get(name, 0.0) for name in KINDS]) * found.noise * unit**2

        functions = np.ones((1, 1))
        if self.patterns:
            centres = self.patterns.centres
            functions = np.column_stack([np.ones(len(centres)), *self.patterns.at(centres).values()])
        among = functions @ covariance @ functions.T
        correlation = float(among.mean() / np.sqrt(among.diagonal()).mean() ** 2)
        mean_rate, of_bends = float((functions @ weights).mean()), found.covariance[np.ix_(of_bend, of_bend)]
        odd_years = (self.variances["years"] + self.variances["spells"]) * found.noise * self.scale**2
        bend_variance = (self.bends @ of_bends * self.bends).sum(axis=1).mean()
        return Drift(
            is_fitted=True,
            middle=self.middle,
            knots=self.knots,
            weights=weights,
            covariance=covariance,
            mean_rate=mean_rate,
            mean_rate_std=float(np.sqrt(among.mean())),
            structure=_structure(self.patterns, correlation) if self.patterns else EVERYWHERE_ALIKE,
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
        return self._drift(model.solve(self.variances), model.groups)
