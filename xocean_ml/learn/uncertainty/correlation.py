"""How the held-out errors of different samples are related."""

import numpy as np
import scipy

from xocean_ml.grid.geometry.sphere import chord_to_km, unit_vectors
from xocean_ml.grid.totals.summed_error import months_apart
from xocean_ml.learn.features.samples import Samples
from xocean_ml.quantities.door.uncertainty import PASSING_YEARS

_MOST_SAMPLES = 1500
_KM_EDGES = (25, 100, 250, 500, 1000, 2000, 4000, 8000)
_DEPTH_EDGES = (20, 100, 300, 1000, 2500)
_MONTH_EDGES = (0.5, 1.5, 3.5)
#: The correlated share, and the scales in km, m and months: the least, the prior and the most.
_LEAST, _PRIOR, _MOST = (0.01, 200, 100, 1), (0.3, 2000, 2000, 12), (1, 10_000, 50_000, 240)
#: The share of errors that repeats each year, before pairs of samples show it; and how many pairs that is worth.
_USUALLY_REPEATING, _WORTH = 0.7, 50.0


def _repeating_share(products: np.ndarray, alike: np.ndarray, years_apart: np.ndarray) -> float:
    """How well errors agree years apart, against how well they do within a year.

    `alike` is each pair's correlation from its distance, depth and season.
    """
    is_close = years_apart < PASSING_YEARS / 2
    is_far = years_apart > 1.5 * PASSING_YEARS
    close, far = (alike[pairs] @ alike[pairs] for pairs in (is_close, is_far))
    if not far:  # Nothing is known, and errors that repeat are the worst case for a sum over years.
        return 1.0
    within = (alike[is_close] @ products[is_close] + _WORTH * _PRIOR[0]) / (close + _WORTH)
    between = (alike[is_far] @ products[is_far] + _WORTH * _USUALLY_REPEATING * within) / (far + _WORTH)
    return float(np.clip(between / max(within, 1e-9), 0, 1))


def error_structure(
    samples: Samples, scores: np.ndarray, groups: np.ndarray, least_shared: float, seed: int
) -> dict[str, float]:
    """Fit the fields of an `ErrorStructure` to the products of errors, which have unit variance.

    Errors within one of `groups` count as one piece of evidence on the overall level, whose share of the
    variance is `least_shared` or more.
    """
    scores = np.clip(scores, -4, 4)
    group_sums = np.bincount(groups, scores - scores.mean())
    # Cross-validation cannot see an error in the overall level: allow its standard error, and any bias seen.
    # Doubled, since ships crowd some waters: weighted by area, about half of their samples count.
    level_error = 2 * max((group_sums**2).sum() / scores.size**2, 1 / scores.size)
    systematic = float(min(max(level_error, least_shared) + scores.mean() ** 2, 1.0))

    rows = np.random.default_rng(seed).permutation(scores.size)[:_MOST_SAMPLES]
    first, second = (rows[side] for side in np.triu_indices(rows.size, 1))
    points = unit_vectors(samples.place("lat"), samples.place("lon"))
    depth, month = samples.place("depth"), samples.place("month")
    apart = np.nan_to_num(
        [
            chord_to_km(np.linalg.norm(points[first] - points[second], axis=1)),
            np.abs(depth[first] - depth[second]),
            months_apart(month[first], month[second]),
        ]
    )
    edges = (_KM_EDGES, _DEPTH_EDGES, _MONTH_EDGES)
    classes = np.ravel_multi_index(tuple(map(np.searchsorted, edges, apart)), [len(e) + 1 for e in edges])
    counts = np.bincount(classes)
    products, *gaps = (
        np.bincount(classes, values)[counts > 0] / counts[counts > 0]
        for values in (scores[first] * scores[second], *apart)
    )
    # Pairs share samples, so a class's precision stops growing with its count.
    precision = np.sqrt(1 / (1 / counts[counts > 0] + 1 / 2000))

    def misfit(logs: np.ndarray) -> np.ndarray:
        share, *scales = np.exp(logs)
        modelled = share * np.exp(-sum(gap / scale for gap, scale in zip(gaps, scales, strict=True)))
        return np.append(precision * (modelled - products), logs - np.log(_PRIOR))

    share, km, metres, months = np.exp(
        scipy.optimize.least_squares(misfit, np.log(_PRIOR), bounds=np.log([_LEAST, _MOST])).x
    )
    years, alike = samples.place("year"), np.exp(-np.array([1 / km, 1 / metres, 1 / months]) @ apart)
    repeating = _repeating_share(scores[first] * scores[second], alike, np.abs(years[first] - years[second]))
    return {
        "repeating_share": repeating,
        "systematic_share": systematic,
        "correlated_share": float(min(share, 1 - systematic)),
        "horizontal_km": float(km),
        # What the samples never varied in, their errors say nothing about: take it as fully correlated.
        "vertical_m": float(metres if apart[1].any() else _MOST[2]),
        "months": float(months if apart[2].any() else _MOST[3]),
    }
