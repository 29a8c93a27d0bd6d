"""Telling a mistake from a real extreme.

Real extremes are the end of a tail, or have neighbours that share them. A mistake lies alone beyond a gap.
"""

import numpy as np

from xocean_ml.grid.geometry.sphere import EARTH_RADIUS, unit_vectors
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.screening.neighbours import Neighbours
from xocean_ml.quantities.table import describe

#: With fewer samples, nothing is known of the tail.
FEWEST = 30
#: A gap: the next departure is this many times the last, or on a log scale this factor beyond it.
_GAP, _FACTOR_GAP = 2.5, 5.0
#: The least departure that can be gross, in robust standard deviations.
_FAR, _FAR_IN_LOGS = 7.0, 4.5
#: A tracer whose logarithm scatters this much is patchy, and a bloom may hold `_BLOOM` times the usual value.
_PATCHY, _BLOOM = 0.2, 40.0
#: The least ratio for a wrong unit, and the largest share of the samples that can have one.
_SLIP, _MOST_SLIPPED = 50.0, 0.25
_CODES = (9, 9.9, 9.99, 99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999)
_WILD_PREDICTOR = 5.0
_DECADE = 10.0


def _scatter(residuals: np.ndarray) -> float:
    """A robust standard deviation, from a quantile that many tied values do not bring to zero."""
    return float(np.quantile(np.abs(residuals), 0.75) / 1.15)


def _beyond_gap(sizes: np.ndarray, least: float, most: int, gap: float, step: float = np.inf) -> np.ndarray:
    """The `most` largest sizes or fewer, if they exceed `least` and the rest by the factor `gap` or by `step`."""
    top = np.sort(sizes)[-most - 1 :].clip(0)
    is_gap = (top[1:] > least) & (top[1:] > np.minimum(gap * top[:-1], top[:-1] + step))
    return sizes >= top[1:][is_gap].min(initial=np.inf)


def _slips(values: np.ndarray, expected: np.ndarray, is_patchy: bool) -> np.ndarray:
    """Values in another unit. A whole station or cruise may be, so neighbours prove nothing."""
    positive = (values > 0) & (expected > 0)
    logs = np.log(np.divide(values, expected, out=np.ones(values.size), where=positive))
    slipped = np.zeros(values.size, bool)
    for side in (1, -1):
        most = int(_MOST_SLIPPED * values.size)
        for least in (_SLIP,) if is_patchy else (_SLIP, 5.0):
            found = _beyond_gap(side * logs, np.log(least), most, 1.5, np.log(_FACTOR_GAP))
            if not found.any() or np.median(side * values[found]) <= (side * values[~found]).max():
                continue
            decades = np.median(np.abs(logs[found])) / np.log(10)
            if least == _SLIP or abs(decades - round(decades)) < 0.1:
                slipped |= found
    return slipped


def _has_company(samples: Samples, row: int, residuals: np.ndarray) -> bool:
    """Whether a sample close by departs the same way, as in a bloom or a plume."""
    points = unit_vectors(samples.place("lat"), samples.place("lon")) * EARTH_RADIUS / 1000
    depth = np.nan_to_num(samples.place("depth"))
    # A metre down is as far as a kilometre across.
    apart = np.hypot(np.linalg.norm(points - points[row], axis=1), depth - depth[row])
    others = np.flatnonzero(np.isfinite(apart) & (samples.values != samples.values[row]))
    closest = others[np.argsort(apart[others])[:4]]
    return bool((residuals[closest] / residuals[row] > 1 / 3).any())


def _wild_predictors(samples: Samples, x: np.ndarray) -> np.ndarray:
    """Samples with a predictor far beyond all the others'. Depths and positions are spread by design."""
    owners = [predictor for predictor in samples.predictors for _ in predictor.feature_names]
    wild = np.zeros(len(samples), bool)
    for predictor, feature in zip(owners, x, strict=True):
        sizes = np.abs(feature - np.median(feature))
        if (
            len(predictor.feature_names) == 1
            and predictor.name not in ("depth", "pressure", "lat")
            and np.median(sizes)
        ):
            wild |= _beyond_gap(sizes, 0.0, max(1, len(samples) // 200), _WILD_PREDICTOR)
    return wild


def stray_dates(years: np.ndarray) -> np.ndarray:
    """A few dates a decade from all others, or more of them half a century off. One would set a trend by itself."""
    distinct = np.unique(years[np.isfinite(years)])
    breaks = np.flatnonzero(np.diff(distinct) > _DECADE)
    era = np.searchsorted(distinct[breaks], years)
    counts, gaps = np.bincount(era[np.isfinite(years)]), np.diff(distinct)[breaks]
    if not gaps.size:
        return np.zeros(years.size, bool)
    apart = np.minimum(np.append(np.inf, gaps), np.append(gaps, np.inf))
    is_stray = counts <= min(max(3, years.size // 500), years.size // 20)
    is_stray |= (apart > 5 * _DECADE) & (counts <= _MOST_SLIPPED * years.size)
    return is_stray[era] & np.isfinite(years)


def gross_mistakes(samples: Samples, neighbours: Neighbours) -> np.ndarray:
    """Why each sample should be set aside, or "". The grossest kind hides the others, so ask again without it."""
    if samples.by_year and (stray := stray_dates(samples.place("year"))).any():
        return np.where(stray, "a date far from all others", "").astype(object)
    target, values = samples.target, samples.values
    y = target.forward(values)
    expected = neighbours.median(y)
    typical, in_logs = target.quantile(expected), target.transform != "none"
    # A departure within its stated error, or a limit of detection above the expected value, is no surprise.
    allowed = (
        4 * np.nan_to_num(samples.errors) / np.maximum(target.slope(np.maximum(typical, values)), 1e-300)
    )
    residuals = np.sign(y - expected) * np.maximum(np.abs(y - expected) - allowed, 0)
    residuals[samples.censored] = 0
    scatter = _scatter((y - expected)[samples.spaced])
    is_patchy = describe(target.quantity).lognormal or (in_logs and scatter > _PATCHY)
    far = np.abs(residuals) > (_FAR_IN_LOGS if in_logs else _FAR) * scatter

    reasons = np.full(len(samples), "", object)
    is_code = np.isin(np.abs(values).round(3), _CODES)
    if is_code.any() and not is_code.all():
        middle = np.median(values[~is_code])
        is_code &= np.abs(values - middle) > 2 * np.abs(values[~is_code] - middle).max()
        reasons[is_code & (residuals != 0)] = "a code for no value"
    if not reasons.any():
        reasons[_slips(np.where(residuals == 0, typical, values), typical, is_patchy) & far] = "another unit"
    if reasons.any():
        return reasons

    wild = _wild_predictors(samples, neighbours.x)
    reasons[wild & ~far] = "a predictor far from all others"
    least = np.log(_BLOOM) if is_patchy and in_logs else 0.0
    step = np.log(_FACTOR_GAP) if in_logs else np.inf
    for side in (1, -1):
        alone = _beyond_gap(side * residuals, least, max(3, len(samples) // 100), _GAP, step)
        # Where a predictor is as extreme as the value, as in river water, the two bear each other out.
        for row in np.flatnonzero(alone & far & ~wild).tolist() if scatter else ():
            reasons[row] = "" if _has_company(samples, row, residuals) else "far from all others"
    return reasons
