"""What is summed for a mean or total, and what becomes of the sums."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from xocean_ml.quantities.door.uncertainty import ErrorStructure

Arrays = dict[str, np.ndarray]
Divisor = Literal["weight", "days", "nothing"]


def _with_extrapolation(
    std: np.ndarray, whole: np.ndarray, outside: np.ndarray, error: ErrorStructure
) -> np.ndarray:
    """Widen a sum's error for its cells outside the area of applicability, given their summed errors.

    Held-out samples say nothing of how errors there are related, so the correlated share is taken as common
    to them all, and that share grows to the whole as they come to dominate the sum.
    """
    share = np.fmax(error.correlated_share, outside / whole)
    return np.minimum(np.sqrt(std**2 + share * outside**2), whole)


def _interval(value: np.ndarray, std: np.ndarray, level: float, transform: str) -> list[np.ndarray]:
    """The ends of an interval: symmetric in ratios for a quantity that was fitted on a logarithmic scale."""
    reach = ndtri(0.5 + level / 2) * std
    if transform == "none":
        return [value - reach, value + reach]
    ratio = np.exp(np.divide(reach, value, out=np.zeros_like(value), where=value > 0))
    return [
        np.where(value > 0, value / ratio, value - reach),
        np.where(value > 0, value * ratio, value + reach),
    ]


@dataclass(frozen=True)
class Terms:
    """The arithmetic that does not depend on which axes are summed."""

    #: Which inputs follow the value, of "coverage", "std", "tilt", "alternative", "applicable" and "classes".
    extras: tuple[str, ...]
    #: For "std" and "tilt", if they are among those.
    errors: dict[str, ErrorStructure]
    level: float
    #: A mean is divided by its "weight", and an inventory by the "days" that it is averaged over.
    divisor: Divisor
    scale: float
    #: Whether the results are maps, which have a flag where others have the share that is extrapolated.
    of_maps: bool = False

    @property
    def others(self) -> list[str]:
        """The sums besides those of the value and of the weight."""
        names: list[str] = [name for name in ("std", "tilt", "alternative") if name in self.extras]
        if "applicable" in self.extras:
            names += ["outside"] if self.of_maps else ["outside", "magnitude"]
            names += ["outside_std"] if "std" in self.extras else []
        return names

    @property
    def results(self) -> list[str]:
        parts = {
            "std": ["lower", "upper", "std"],
            "tilt": ["tilt"],
            "alternative": ["alternative"] if self.of_maps else ["alternative", "spread"],
            "applicable": ["applicable" if self.of_maps else "outside_share"],
        }
        return ["value", "extent", *(part for extra in self.extras for part in parts.get(extra, []))]

    def of_cells(self, value: np.ndarray, extra: Arrays) -> Arrays:
        """Each cell's part in each sum, before weighting. Only with a coverage is there a "weight"."""
        cells = {"value": value} | {name: extra[name] for name in self.others if name in extra}
        if "std" in cells and "tilt" in cells:  # The tilt has its own structure, and comes back in later.
            cells["std"] = np.sqrt(
                np.maximum((cells["std"] - cells["tilt"]) * (cells["std"] + cells["tilt"]), 0)
            )
        if "applicable" in extra:
            outside = 1 - extra["applicable"]
            if self.of_maps:
                cells["outside"] = outside
            else:
                cells["magnitude"] = np.abs(value)
                cells["outside"] = cells["magnitude"] * outside
            if "std" in cells:
                cells["outside_std"] = cells["std"] * outside
        if "coverage" in extra:
            share = np.nan_to_num(extra["coverage"])
            cells = {name: values * share for name, values in cells.items()} | {"weight": share}
        return cells

    def finished(self, sums: Arrays, linked: Arrays, days: np.ndarray | float) -> list[np.ndarray]:
        """The `results`. For each error, `linked` holds its sum over pairs of cells times their correlation.

        For "std" the sums also hold its "squares".
        """
        with np.errstate(invalid="ignore", divide="ignore"):
            divisor = {"weight": sums["weight"], "days": days, "nothing": 1.0}[self.divisor]
            factor = np.where(sums["weight"] > 0, np.divide(self.scale, divisor), np.nan)
            found = {"value": sums["value"] * factor, "extent": sums["weight"] / days}
            variance = {
                name: error.systematic_share * sums[name] ** 2
                + error.correlated_share * np.maximum(linked[name], 0)
                for name, error in self.errors.items()
            }
            if "tilt" in variance:
                found["tilt"] = np.copysign(np.sqrt(variance["tilt"]), sums["tilt"]) * factor
            if "std" in variance:
                error = self.errors["std"]
                std = np.sqrt(variance["std"] + independent_share(error) * sums["squares"])
                if "outside_std" in sums:
                    std = _with_extrapolation(std, sums["std"], sums["outside_std"], error)
                found["std"] = np.hypot(std * factor, found.get("tilt", 0.0))
                ends = _interval(found["value"], found["std"], self.level, error.transform)
                found["lower"], found["upper"] = ends
            if "alternative" in sums:
                found["alternative"] = sums["alternative"] * factor
                found["spread"] = np.abs(found["alternative"] - found["value"])
            if "magnitude" in sums:
                found["outside_share"] = sums["outside"] / sums["magnitude"]
            elif "outside" in sums:
                found["applicable"] = np.where(sums["weight"] > 0, 1 - np.sign(sums["outside"]), np.nan)
        return [found[name] for name in self.results]


def independent_share(error: ErrorStructure) -> float:
    return max(0.0, 1 - error.systematic_share - error.correlated_share)


PLAIN_SUM = Terms((), {}, 0.0, "nothing", 1.0)
PLAIN_MEAN = Terms((), {}, 0.0, "weight", 1.0)
