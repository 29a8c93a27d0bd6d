"""Splits as scikit-learn cross-validators. Each is made for one Dataset of samples, whose places it keeps.

Pass one to `fit(validation=...)`, to `search`, or as `cv=` to scikit-learn with rows in the same order.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from sklearn.model_selection import BaseCrossValidator

from xocean_ml.learn.features.crowding import with_crowding
from xocean_ml.learn.features.samples import flatten, place_variables
from xocean_ml.learn.validation import dealing
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import plain

__all__ = ["Basins", "Cruises", "LatestYears", "LatitudeBands", "RandomSplit", "SpatialBlocks"]


def _places(samples: xr.Dataset) -> xr.Dataset:
    variables = place_variables(Inputs(plain(samples)))
    dims = {dim for variable in variables.values() for dim in variable.dims} or set(samples.dims)
    if len(dims) != 1:
        raise ValueError(
            "A split is made for samples along one dimension. For a grid, name the split instead."
        )
    (dim,) = dims
    variables["row"] = xr.Variable(dim, np.arange(samples.sizes[dim]))
    return with_crowding(flatten(variables, {str(dim): samples.sizes[dim]}))


class Split(BaseCrossValidator):
    """`fold` is each sample's test fold, or -1 for one that is only trained on."""

    def __init__(self, fold: np.ndarray, label: str) -> None:
        self.fold, self.label = fold, label

    def __repr__(self) -> str:
        return f"<{self.label}: {self.get_n_splits()} folds of {self.fold.size} samples>"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return np.unique(self.fold[self.fold >= 0]).size

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if X is not None and np.shape(X)[0] != self.fold.size:
            raise ValueError(
                f"This split was made for {self.fold.size} samples, not {len(X)}. Make it again."
            )
        for number in np.unique(self.fold[self.fold >= 0]):
            yield np.flatnonzero(self.fold != number), np.flatnonzero(self.fold == number)


class RandomSplit(Split):
    """One random split. It flatters: a test sample's neighbours along the cruise are in the training set.

    Parameters
    ----------
    samples
        The Dataset that will be fitted.
    test_size
        The share to hold out.
    seed
        Another holds out others.

    Examples
    --------
    >>> xo.splits.RandomSplit(xo.simulated.dms_cruises(400))
    <random split: 1 folds of 400 samples>
    """

    def __init__(self, samples: xr.Dataset, test_size: float = 0.2, seed: int = 0) -> None:
        super().__init__(dealing.at_random(_places(samples).sizes["obs"], test_size, seed), "random split")


class LatitudeBands(Split):
    """Wang et al. (2020): hold out their 15 "validation" or 14 "test" bands, each one degree wide.

    Parameters
    ----------
    samples
        The Dataset that will be fitted.
    bands
        "validation" or "test".

    Examples
    --------
    >>> xo.splits.LatitudeBands(xo.simulated.dms_cruises(400)).get_n_splits()
    1
    """

    def __init__(self, samples: xr.Dataset, bands: str = "validation") -> None:
        if bands not in ("validation", "test"):
            raise ValueError(f"bands must be 'validation' or 'test', not {bands!r}.")
        edges = dealing.TEST_BANDS if bands == "test" else dealing.VALIDATION_BANDS
        super().__init__(dealing.in_bands(_places(samples), edges), "latitude bands")


class Basins(Split):
    """Hold out each basin in turn, or only `withheld`. A `basin` variable overrides our outlines.

    Parameters
    ----------
    samples
        The Dataset that will be fitted.
    withheld
        A basin's name, such as "Indian".

    Examples
    --------
    >>> xo.splits.Basins(xo.simulated.dms_cruises(400), "Indian").get_n_splits()
    1
    """

    def __init__(self, samples: xr.Dataset, withheld: str | None = None) -> None:
        super().__init__(
            dealing.by_basin(_places(samples), withheld), f"withheld basin {withheld or 'in turn'}"
        )


class Cruises(Split):
    """Hold out whole cruises.

    Parameters
    ----------
    samples
        The Dataset that will be fitted.
    n_splits
        How many folds.
    seed
        Another deals them differently.

    Examples
    --------
    >>> xo.splits.Cruises(xo.simulated.dms_cruises(400))
    <withheld cruises: 5 folds of 400 samples>
    """

    def __init__(self, samples: xr.Dataset, n_splits: int = 5, seed: int = 0) -> None:
        super().__init__(dealing.by_cruise(_places(samples), n_splits, seed), "withheld cruises")


class LatestYears(Split):
    """Hold out the latest whole years, until they hold `test_size` of the samples or of the years.

    Parameters
    ----------
    samples
        The Dataset that will be fitted.
    test_size
        The share to hold out.

    Examples
    --------
    >>> samples = xo.simulated.fco2_cruises(400)
    >>> train, test = next(xo.splits.LatestYears(samples).split())
    >>> bool(samples.time[train].max() < samples.time[test].min())
    True
    """

    def __init__(self, samples: xr.Dataset, test_size: float = 0.2) -> None:
        super().__init__(dealing.latest_years(_places(samples), test_size), "years")


class SpatialBlocks(Split):
    """Hold out blocks of about `size` degrees, never splitting a station, nor a cruise if there are ten.

    By default blocks shrink from 20 degrees until there are twenty of them.

    Parameters
    ----------
    samples
        The Dataset that will be fitted.
    size
        The side of a block, in degrees of latitude.
    n_splits
        How many folds.
    seed
        Another deals them differently.

    Examples
    --------
    >>> xo.splits.SpatialBlocks(xo.simulated.dms_cruises(400), size=30)
    <spatial blocks: 5 folds of 400 samples>
    """

    def __init__(
        self, samples: xr.Dataset, size: float | None = None, n_splits: int = 5, seed: int = 0
    ) -> None:
        places = _places(samples)
        block, self.size = dealing.blocks(places, size)
        super().__init__(dealing.deal(places, block, n_splits, seed), "spatial blocks")
