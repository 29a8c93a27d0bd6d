"""Transfer-velocity formulas as data, and their means over a Weibull distribution of winds."""

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from xocean_ml.chemistry.exchange.kernels import TABLE_STEP, Law, by_curve, by_pieces, by_table
from xocean_ml.chemistry.gases import as_column

_STRONGEST_WIND = 100.0
#: ln (U/scale)^shape. Even steps in it integrate a smooth function of U to seven digits, whatever the shape.
_NODES = np.arange(-17.0, 4.0, 0.1)
_WEIGHTS = np.exp(_NODES - np.exp(_NODES))


class Piece(NamedTuple):
    """A straight line that holds above the wind `start`."""

    start: float
    constant: float
    slope: float
    #: Whether the surface is smooth, so that the Schmidt number's exponent is -2/3 and not -1/2.
    is_smooth: bool = False


@dataclass(frozen=True)
class Formula:
    """k in cm h-1 at the Schmidt number `schmidt`, from the wind at 10 m in m s-1: by one of three means."""

    name: str
    authors: str
    schmidt: float
    #: The factors of 1, U, U^2 and U^3.
    cubic: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    pieces: tuple[Piece, ...] = ()
    #: Takes the wind, the Schmidt number and the temperature, and gives k at that Schmidt number.
    function: Callable[..., Any] | None = None
    #: Whether the function is one of the wind alone, over the root of the Schmidt number.
    is_of_wind_alone: bool = False

    @property
    def is_cubic(self) -> bool:
        return any(self.cubic)

    @property
    def is_quadratic(self) -> bool:
        """Whether the mean wind and its mean square settle the mean of k."""
        _, _, square, cube = self.cubic
        return square != 0 and cube == 0

    @property
    def is_linear(self) -> bool:
        _, _, square, cube = self.cubic
        return not (self.pieces or self.function or square or cube)

    def law(self, shape: float | None, scaled: bool, has_air_side: bool) -> Law:
        """The cubic for the kernel. With a Weibull `shape` it takes a mean wind."""
        scale = math.sqrt(self.schmidt) if scaled else 1.0
        constant, linear, square, cube = (
            scale * factor * weibull_moment(power, shape) for power, factor in enumerate(self.cubic)
        )
        return Law(constant, linear, square, cube, has_air_side)

    def velocity(
        self, wind: np.ndarray, schmidt: np.ndarray, sst: np.ndarray, shape: float | None
    ) -> np.ndarray:
        """k by pieces or by a function."""
        if self.function and shape is None:
            return as_column(self.function(wind, schmidt, sst), wind)
        if self.function and shape and self.is_of_wind_alone:
            strongest = np.fmax.reduce(wind, initial=0.0)
            # Rounded up, so that most blocks share a curve.
            return by_curve(wind, schmidt, _mean_curve(self.function, shape, 5 * math.ceil(strongest / 5)))
        if self.function and shape:
            return _weibull_mean(self.function, wind, schmidt, sst, shape)
        if shape is None:
            return by_pieces(wind, schmidt, _at_unit_schmidt(self))
        return by_table(wind, schmidt, _mean_table(self, shape))


# fmt: off
_ROWS = (
    Formula("W14", "Wanninkhof (2014)", 660, (0, 0, 0.251, 0)),
    Formula("W92", "Wanninkhof (1992)", 660, (0, 0, 0.31, 0)),
    Formula("Ho06", "Ho et al. (2006)", 600, (0, 0, 0.266, 0)),
    Formula("W09", "Wanninkhof et al. (2009)", 660, (3, 0.1, 0.064, 0.011)),
    Formula("LM86", "Liss and Merlivat (1986)", 600,
            pieces=(Piece(-1.0, 0, 0.17, is_smooth=True), Piece(3.6, -9.65, 2.85), Piece(13.0, -49.3, 5.9))),
    Formula("N00", "Nightingale et al. (2000)", 600, (0, 0.333, 0.222, 0)),
    Formula("GM12", "Goddijn-Murphy et al. (2012)", 660, (-2.8, 2.1, 0, 0)),
)
# fmt: on
FORMULAS = {formula.name: formula for formula in _ROWS}
MEASURED = Formula("measured", "a measured transfer velocity", 660)
OWN = Formula("own", "a transfer velocity of our own", 660)


def weibull_moment(power: int, shape: float | None) -> float:
    """The mean of U^power over that power of the mean U; 4/pi for the square of a Rayleigh wind."""
    return math.gamma(1 + power / shape) / math.gamma(1 + 1 / shape) ** power if shape and power > 1 else 1.0


def _at_unit_schmidt(formula: Formula) -> tuple[tuple[float, ...], ...]:
    pieces = []
    for piece in formula.pieces:
        scale = formula.schmidt ** (2 / 3 if piece.is_smooth else 1 / 2)
        pieces.append((piece.start, scale * piece.constant, scale * piece.slope, float(piece.is_smooth)))
    return tuple(pieces)


@lru_cache(maxsize=16)
def _mean_table(formula: Formula, shape: float) -> np.ndarray:
    """By mean wind, the exact Weibull mean of the rough and of the smooth pieces."""
    from scipy.special import gammainc

    means = np.arange(0, _STRONGEST_WIND, TABLE_STEP).clip(min=1e-9)
    scales = means / math.gamma(1 + 1 / shape)
    pieces, table = _at_unit_schmidt(formula), np.zeros((means.size, 2))
    edges = [0.0, *(piece.start for piece in formula.pieces[1:]), math.inf]
    with np.errstate(over="ignore"):
        reduced = (np.array(edges)[:, None] / scales) ** shape
    time_shares = -np.diff(np.exp(-reduced), axis=0)
    wind_shares = np.diff(gammainc(1 + 1 / shape, reduced), axis=0)
    for (_, constant, slope, is_smooth), time, wind in zip(pieces, time_shares, wind_shares, strict=True):
        table[:, int(is_smooth)] += constant * time + slope * means * wind
    return table


def _weibull_mean(
    function: Callable[..., Any], wind: np.ndarray, schmidt: np.ndarray, sst: np.ndarray, shape: float
) -> np.ndarray:
    speeds = np.exp(_NODES / shape) / math.gamma(1 + 1 / shape)
    mean = np.zeros(wind.size)
    for speed, weight in zip(speeds, _WEIGHTS / _WEIGHTS.sum(), strict=True):
        mean += weight * function(wind * speed, schmidt, sst)
    return mean


@lru_cache(maxsize=16)
def _mean_curve(function: Callable[..., Any], shape: float, strongest: float) -> np.ndarray:
    """By mean wind, the Weibull mean at a Schmidt number of 1, with the rows to spare that a cubic needs."""
    means = TABLE_STEP * np.arange(round(strongest / TABLE_STEP) + 4)
    return _weibull_mean(function, means, np.ones(means.size), np.full(means.size, np.nan), shape)


def _own_formula(function: Callable[..., Any]) -> Formula:
    parameters = inspect.signature(function).parameters.values()
    required = [
        one.name.lower()
        for one in parameters
        if one.default is one.empty and one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
    ]
    takes_schmidt = len(required) == 2 and required[1].startswith("sc")
    takes_temperature = len(required) == 2 and bool(re.search(r"^t|temp|sst", required[1]))
    if len(required) > 1 and not (takes_schmidt or takes_temperature):
        raise ValueError(
            "A formula takes the wind and gives k at a Schmidt number of 660, or takes the wind and `schmidt` (or "
            f"`temperature`, in degC) and gives the gas's k. This one takes {', '.join(required)}."
        )

    def velocity(wind: np.ndarray, schmidt: np.ndarray, sst: np.ndarray) -> Any:
        if len(required) < 2:
            return function(wind) * np.sqrt(OWN.schmidt / schmidt)
        return function(wind, schmidt if takes_schmidt else sst)

    return Formula(OWN.name, OWN.authors, OWN.schmidt, function=velocity, is_of_wind_alone=len(required) < 2)


def find_formula(method: str | Callable[..., Any]) -> Formula | None:
    """A built-in formula in any letter case, or the caller's function."""
    if callable(method):
        return _own_formula(method)
    return next((formula for formula in _ROWS if formula.name.lower() == str(method).lower()), None)
