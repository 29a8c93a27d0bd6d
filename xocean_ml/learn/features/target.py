"""The variable that a model predicts, and the scale on which it is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from xocean_ml.learn.storage import stored
from xocean_ml.quantities.table import Quantity
from xocean_ml.quantities.units import CELSIUS, normalise

TRANSFORMS = ("auto", "none", "log", "asinh")
#: Scales whose zero is a convention: temperatures and isotope ratios.
_SIGNED_UNITS = (CELSIUS, "1e-3")


@stored
@dataclass(frozen=True)
class Target:
    name: str
    quantity: str
    units: str | None
    transform: str = "none"
    non_negative: bool = False
    #: Factors on exp(prediction) and exp(-prediction) that turn a median into a mean.
    smearing: tuple[float, ...] = (1.0, 1.0)
    #: The `long_name` and `standard_name` that the samples gave it.
    names: dict[str, str] = field(default_factory=dict)

    def forward(self, values: np.ndarray) -> np.ndarray:
        """Onto the fitted scale."""
        if self.transform == "none":
            return values
        return np.log(values) if self.transform == "log" else np.arcsinh(values)

    def _back(self, fitted: np.ndarray, up: float, down: float) -> np.ndarray:
        if self.transform != "none":
            grown = np.exp(np.clip(fitted, -300, 300))
            fitted = up * grown if self.transform == "log" else (up * grown - down / grown) / 2
        return np.maximum(fitted, 0.0) if self.non_negative else fitted

    def quantile(self, fitted: np.ndarray) -> np.ndarray:
        """Back from the fitted scale: the median, or an end of an interval."""
        return self._back(fitted, 1.0, 1.0)

    def mean(self, fitted: np.ndarray) -> np.ndarray:
        """Back from the fitted scale, as the mean that makes totals unbiased."""
        return self._back(fitted, *self.smearing)

    def slope(self, values: np.ndarray) -> np.ndarray | float:
        """How much a value changes for a unit step on the fitted scale."""
        if self.transform == "none":
            return 1.0
        return values if self.transform == "log" else np.hypot(1, values)

    def size(self, fitted: np.ndarray) -> np.ndarray:
        """What errors may grow in proportion to: an untransformed concentration, and otherwise nothing."""
        if self.non_negative and self.transform == "none":
            return np.maximum(fitted, 0)
        return np.zeros_like(fitted)

    def smeared(self, values: np.ndarray, fitted: np.ndarray, weights: np.ndarray) -> "Target":
        """The target with the factors that turn held-out `fitted` predictions into means of the observed values.

        Duan's mean of exp(residual) overshoots where small values have large relative errors, and a ratio of
        sums overshoots where a few hot spots were missed. They agree otherwise, so the smaller is taken.
        """
        if self.transform == "none":
            return self
        known = np.isfinite(fitted)
        truth, weights = self.forward(values[known]), weights[known] / weights[known].sum()
        # One wild extrapolation must not set the factor, nor a fold's chance offset, which the final fit lacks.
        fitted = fitted[known].clip(truth.min(), truth.max())
        fitted += weights @ (truth - fitted)

        def factor(sign: int) -> float:
            ratio_of_sums = (weights @ np.exp(sign * truth)) / (weights @ np.exp(sign * fitted))
            return float(min(ratio_of_sums, weights @ np.exp(sign * (truth - fitted))))

        return replace(self, smearing=(factor(1), factor(-1)))


def _skew(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float((centred**3).mean() / max((centred**2).mean() ** 1.5, 1e-300))


def _choose_transform(quantity: Quantity, values: np.ndarray) -> str:
    if (values <= 0).any():
        return "asinh" if quantity.lognormal else "none"
    # The bulk decides, so that one contaminated bottle does not.
    bulk = np.clip(values, *np.quantile(values, [0.005, 0.995]))
    skewed = _skew(bulk) > max(1.0, 2 * abs(_skew(np.log(bulk))))
    return "log" if quantity.lognormal or skewed else "none"


def own_names(attrs: Mapping[Any, Any], quantity: Quantity, units: str | None) -> dict[str, str]:
    """A variable's own names, as far as they hold for its values in `units` and on our scales."""
    names = {key: str(attrs[key]) for key in ("long_name", "standard_name") if attrs.get(key)}
    if names.get("standard_name") in quantity.standard_names[1:] and quantity.surface_twin:
        return {}  # Such as potential temperature, which is read as in situ.
    if units and normalise(str(attrs.get("units", units)), quantity) != units:
        names.pop("standard_name", None)
    return names


def _is_never_negative(quantity: Quantity, units: str | None, values: np.ndarray) -> bool:
    if quantity.plausible[0] >= 0 or quantity.undershoot:
        return True  # A known amount, whose negative values are blank corrections.
    signed = quantity.plausible[0] > -np.inf or quantity.name == "barium_star" or units in _SIGNED_UNITS
    return not signed and bool((values >= 0).all())


def make_target(
    name: str,
    quantity: Quantity,
    units: str | None,
    values: np.ndarray,
    transform: str | None,
    names: dict[str, str],
) -> Target:
    """Describe a target from its training values."""
    transform = transform or "none"
    if transform not in TRANSFORMS:
        raise ValueError(f"transform must be one of {', '.join(map(repr, TRANSFORMS))}, not {transform!r}.")
    if transform == "auto":
        transform = _choose_transform(quantity, values)
    if transform == "log" and (count := int((values <= 0).sum())):
        raise ValueError(
            f"{count} values of {name!r} are zero or negative and have no logarithm. Use transform='asinh'."
        )
    return Target(
        name, quantity.name, units, transform, _is_never_negative(quantity, units, values), names=names
    )
