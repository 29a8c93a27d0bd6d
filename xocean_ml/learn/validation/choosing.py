"""Turning the caller's choice of split into the rows to test."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.validation import dealing

FOLDS = 5
#: Splits that only calibrate, and have no row of skill.
BETWEEN_SHIPS, BETWEEN_YEARS = "between ships", "between years"
NAMES = ("blocks", "regions", "random", "bands", "cruise", "basin", "years")


@dataclass(frozen=True)
class Folds:
    """A split's name, a sentence on it, and its (training, test) rows."""

    name: str
    description: str
    pairs: list[tuple[np.ndarray, np.ndarray]]
    #: False for a split that is only scored, to show beside the others.
    calibrates: bool = True


def _from_folds(name: str, description: str, fold: np.ndarray) -> Folds:
    numbers = np.unique(fold[fold >= 0])
    return _checked(
        name, description, [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in numbers]
    )


def _checked(name: str, description: str, pairs: list[tuple[np.ndarray, np.ndarray]]) -> Folds:
    pairs = [(train, test) for train, test in pairs if test.size]
    if not pairs or min(train.size for train, _ in pairs) < 2:
        raise ValueError(
            f"The split by {name} leaves nothing to test on or to train on. Choose another split."
        )
    return Folds(name, description, pairs)


def _named(samples: Samples, name: str, seed: int) -> Folds:
    places = samples.places
    name = {"spatial": "blocks", "spatial_blocks": "blocks", "latitude_bands": "bands"}.get(name, name)
    if name == "blocks" and dealing.units(places) is None:
        fold = dealing.deal(places, np.arange(len(samples)), FOLDS, seed)
        return _from_folds("random", "random folds, as the samples come from under three places", fold)
    if name == "blocks":
        block, side = dealing.blocks(places)
        return _from_folds(
            name,
            f"{block.max() + 1} spatial blocks of {side:.2g} degrees",
            dealing.deal(places, block, FOLDS, seed),
        )
    if name == "regions":
        return _from_folds(name, "whole regions withheld in turn", dealing.regions(places, FOLDS, seed))
    if name == "random":
        return _from_folds(name, "a random 20 %, which flatters", dealing.at_random(len(samples), 0.2, seed))
    if name == "bands":
        return _from_folds(
            name, "the 15 validation bands of latitude", dealing.in_bands(places, dealing.VALIDATION_BANDS)
        )
    if name == "cruise":
        return _from_folds(name, "withheld cruises", dealing.by_cruise(places, FOLDS, seed))
    if name == "years":
        fold = dealing.latest_years(places)
        return _from_folds(name, f"the years from {int(samples.place('year')[fold == 0].min())} on", fold)
    if name == "basin":
        return _from_folds(name, "each basin withheld in turn", dealing.by_basin(places, None))
    try:
        return _from_folds("basin", f"the {name} basin withheld", dealing.by_basin(places, name))
    except ValueError as error:
        raise ValueError(
            f"{name!r} is not a split ({', '.join(NAMES)}), nor a basin with samples. {error}"
        ) from None


def between_ships(samples: Samples, seed: int) -> Folds:
    """Single stations or cruises withheld: two folds of five, which are enough to show the errors close by."""
    units = dealing.units(samples.places)
    fold = dealing.deal(samples.places, np.arange(len(samples)) if units is None else units, FOLDS, seed)
    return _from_folds(BETWEEN_SHIPS, "single stations or cruises", np.where(fold < 2, fold, -1))


def between_years(samples: Samples) -> Folds:
    """Every third year withheld."""
    _, number = np.unique(samples.place("year") // 1, return_inverse=True)
    return _from_folds(BETWEEN_YEARS, "every third year", np.where(number % 3 == 1, 0, -1))


def choose_folds(samples: Samples, split: Any, seed: int) -> Folds:
    """From a name, a basin's name, one of our splits, a mask of test samples or any scikit-learn cross-validator."""
    if isinstance(split, str):
        return _named(samples, split, seed)
    if hasattr(split, "fold") or isinstance(split, np.ndarray):
        fold = split.fold if hasattr(split, "fold") else np.where(split, 0, -1)
        if fold.shape != (samples.offered,):
            raise ValueError(
                f"The split was made for {fold.size} samples, not these {samples.offered}. Make it again."
            )
        label = getattr(split, "label", "withheld samples")
        return _from_folds(label, label, fold[samples.rows])
    if not hasattr(split, "split"):
        raise ValueError(
            f"A split is one of {', '.join(NAMES)}, a basin or a cross-validator, not {split!r}."
        )
    groups = dealing.units(samples.places) if "Group" in type(split).__name__ else None
    name = type(split).__name__
    return _checked(name, name, list(split.split(samples.columns.T, samples.values, groups)))
