"""Dealing samples into folds. Each function gives every sample's fold, or -1 where it is never tested."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from xocean_ml.grid.geometry.sphere import EARTH_RADIUS, cell_numbers, lat_lon, unit_vectors
from xocean_ml.learn.features.crowding import group_numbers

#: The southern edges of Wang's one-degree bands.
TEST_BANDS = (64, 54, 44, 34, 24, 14, 4, -5, -15, -25, -35, -45, -55, -65)
VALIDATION_BANDS = (69, 59, 49, 39, 29, 19, 9, -1, -10, -20, -30, -40, -50, -60, -70)
_LARGEST_BLOCK, _ENOUGH_BLOCKS, _ENOUGH_CRUISES = 20.0, 20, 10
#: Rows with one label are one station only if they lie this close, since labels start again on each leg.
_STATION_KM = 25.0


def _need(places: xr.Dataset, *names: str) -> list[np.ndarray]:
    if absent := [name for name in names if name not in places]:
        raise ValueError(f"This split needs {absent[0]!r} for each sample. Add it, or choose another split.")
    return [places[name].values for name in names]


def _linked(*labelings: np.ndarray) -> np.ndarray:
    """Groups of samples that are joined by sharing any label."""
    count = labelings[0].size
    firsts = [np.unique(labels, return_index=True)[1][labels] for labels in labelings]
    links = (np.tile(np.arange(count), len(firsts)), np.concatenate(firsts))
    return connected_components(coo_array((np.ones(links[0].size), links), shape=(count, count)))[1]


def _weights(places: xr.Dataset) -> np.ndarray:
    return places.variables["weight"].values


def _stations(labels: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Rows that share a label and lie close together, or are chained by others that do."""
    steps = np.nan_to_num(unit_vectors(lat, lon)) * EARTH_RADIUS / (1000 * _STATION_KM)
    # Rounding merges a ship's drift and a track's thousands of rows before any pairs are listed.
    spots, spot = np.unique(
        np.column_stack([(5 * steps).round() / 5, 2 * labels]), axis=0, return_inverse=True
    )
    pairs = KDTree(spots).query_pairs(1.0, output_type="ndarray").T
    near = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(spots), len(spots)))
    return connected_components(near)[1][spot.ravel()]


def units(places: xr.Dataset) -> np.ndarray | None:
    """What must not be split: cruises if there are enough, else stations. None with under three of either."""
    if "lat" not in places or "lon" not in places:
        return None
    lat, lon = _need(places, "lat", "lon")
    labelings = [group_numbers(lat.round(2), (lon % 360).round(2))]
    cruise = [places["cruise"].values] if "cruise" in places else []
    if "station" in places:
        labelings.append(_stations(group_numbers(places["station"].values, *cruise), lat, lon))
    choices = [(labelings, 3), (labelings[:1], 3)]
    if cruise:
        choices[:0] = [
            ([*labelings, group_numbers(*cruise)], _ENOUGH_CRUISES),
            ([group_numbers(*cruise)], _ENOUGH_CRUISES),
        ]
    for joined, enough in choices:
        groups = _linked(*joined)
        sizes = np.bincount(groups, _weights(places))
        if sizes.size >= enough and (enough == 3 or sizes.max() < sizes.sum() / 2):
            return groups
    return None


def deal(places: xr.Dataset, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Whole groups in random order, each to the fold that is smallest so far."""
    sizes = np.bincount(groups, _weights(places))
    if count < 2:
        raise ValueError(f"n_splits must be at least 2, not {count}.")
    order = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    # Large groups go first, or the last of them would unbalance the folds.
    order = order[np.argsort(sizes[order] < sizes.sum() / (4 * count), kind="stable")]
    loads, fold_of_group = np.zeros(count), np.zeros(sizes.size, int)
    for group in order:
        fold_of_group[group] = loads.argmin()
        loads[fold_of_group[group]] += sizes[group]
    return fold_of_group[groups]


def at_random(count: int, share: float, seed: int) -> np.ndarray:
    if not 0 < share < 1:
        raise ValueError(f"test_size must lie between 0 and 1, not {share}.")
    return np.where(np.random.default_rng(seed).permutation(count) < max(1, round(share * count)), 0, -1)


def _centres(places: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's unit, and each unit's mean position as a vector."""
    points = np.nan_to_num(unit_vectors(*_need(places, "lat", "lon")))
    if (groups := units(places)) is None:
        raise ValueError("A spatial split needs samples from three or more places. Use validation='random'.")
    sums = np.column_stack([np.bincount(groups, component) for component in points.T])
    return groups, sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


def blocks(places: xr.Dataset, size: float | None = None) -> tuple[np.ndarray, float]:
    """Each sample's block, of about equal area, and the blocks' side in degrees.

    Without a `size`, blocks shrink from 20 degrees until there are twenty, or one for each unit.
    """
    groups, centres = _centres(places)
    lat, lon = (degrees.round(6) for degrees in lat_lon(centres))
    lon %= 360
    if size is not None and not 0 < size <= 180:
        raise ValueError(f"size must lie between 0 and 180 degrees, not {size}.")
    side, weights = size or _LARGEST_BLOCK, _weights(places)
    heaviest = max(weights.sum() / 3, np.bincount(groups, weights).max())
    enough = min(_ENOUGH_BLOCKS, 0.7 * np.minimum(np.bincount(groups, weights), 1).sum())
    while True:
        block = group_numbers(cell_numbers(lat, lon, side))[groups]
        balanced = np.bincount(block, weights).max() <= heaviest
        if size or side < 0.01 or (balanced and block.max() + 1 >= enough):
            return block, side
        side /= 1.5


def regions(places: xr.Dataset, count: int, seed: int) -> np.ndarray:
    """A few large, compact regions: k-means on the units' positions."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    groups, centres = _centres(places)
    centres = centres.round(6)
    count = min(count, len(np.unique(centres, axis=0)))
    # OpenMP's threads do not survive a fork, and a forked child that asks for them waits for ever.
    with threadpool_limits(1, "openmp"):
        found = KMeans(count, n_init=3, random_state=seed).fit_predict(
            centres, sample_weight=np.bincount(groups, _weights(places))
        )
    return found[groups]


def in_bands(places: xr.Dataset, southern_edges: tuple[int, ...]) -> np.ndarray:
    return np.where(np.isin(np.floor(_need(places, "lat")[0]), southern_edges), 0, -1)


def latest_years(places: xr.Dataset, share: float = 0.2) -> np.ndarray:
    """Whole years from the last one back, until they hold this share of the samples or of the years."""
    if not 0 < share < 1:
        raise ValueError(f"test_size must lie between 0 and 1, not {share}.")
    years = _need(places, "year")[0] // 1
    known = np.isfinite(years)
    distinct, number = np.unique(years[known], return_inverse=True)
    if distinct.size < 2:
        raise ValueError("A split by years needs samples from two or more years. Choose another split.")
    from_the_end = np.cumsum(np.bincount(number, _weights(places)[known])[::-1])
    count = min(
        int(np.searchsorted(from_the_end, share * from_the_end[-1])) + 1, round(share * distinct.size)
    )
    return np.where(years >= distinct[-int(np.clip(count, 1, distinct.size - 1))], 0, -1)


def by_cruise(places: xr.Dataset, count: int, seed: int) -> np.ndarray:
    return deal(places, group_numbers(*_need(places, "cruise")), count, seed)


def basin_names(places: xr.Dataset) -> np.ndarray:
    """The samples' own `basin` labels, else our outlines'."""
    from xocean_ml.grid.geometry.basins import basin_codes

    if "basin" not in places:
        codes, names = basin_codes(*_need(places, "lat", "lon"))
        return np.array([*names, ""])[codes]
    own = places["basin"]
    meanings = dict(
        zip(own.attrs.get("flag_values", ()), own.attrs.get("flag_meanings", "").split(), strict=True)
    )
    return pd.Series(own.values).map(meanings or (lambda label: label)).fillna("").to_numpy(str)


def by_basin(places: xr.Dataset, withheld: str | None) -> np.ndarray:
    labels = basin_names(places)
    known = np.unique(labels[labels != ""])
    if withheld is None:
        return np.where(labels == "", -1, np.searchsorted(known, labels))
    chosen = np.char.lower(labels) == withheld.lower()
    if not chosen.any():
        raise ValueError(f"No sample lies in the basin {withheld!r}. They lie in: {', '.join(known)}.")
    return np.where(chosen, 0, -1)


def set_aside(places: xr.Dataset, seed: int, kind: str) -> np.ndarray:
    """A mask of samples for early stopping or tuning: Wang's test bands, or a sixth of the blocks."""
    if kind not in ("blocks", "bands"):
        raise ValueError(f"monitor must be 'blocks' or 'bands', not {kind!r}.")
    if kind == "bands" and 0 < (mask := in_bands(places, TEST_BANDS) == 0).mean() < 0.5:
        return mask
    if units(places) is None:
        return at_random(places.sizes["obs"], 1 / 6, seed) == 0
    return deal(places, blocks(places)[0], 6, seed) == 0
