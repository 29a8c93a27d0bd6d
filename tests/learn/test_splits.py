import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import xocean_ml as xo
from tests.builders import points


def folds_per(labels, split):
    return pd.Series(split.fold).groupby(np.asarray(labels)).nunique()


@given(st.integers(0, 1000), st.integers(3, 40), st.floats(0.2, 100))
def test_blocks_never_split_a_station_and_shrink_to_a_section(seed, stations, span):
    station = np.repeat(np.arange(stations), 5)
    drift = np.random.default_rng(seed).normal(0, 0.003, station.size)
    ds = points(lat=45 + drift, lon=175 + span * station / stations + drift, station=station)
    split = xo.splits.SpatialBlocks(ds, seed=seed)
    assert (folds_per(station, split) == 1).all()
    assert split.get_n_splits() >= min(stations, 3)


def test_cruises_stay_whole_when_there_are_enough(cruises):
    for split in (xo.splits.SpatialBlocks(cruises), xo.splits.Cruises(cruises)):
        assert (folds_per(cruises.cruise, split) == 1).all()
        assert split.get_n_splits() == 5
    two = cruises.assign_coords(cruise=cruises.cruise % 2).drop_vars("station")
    assert xo.splits.SpatialBlocks(two).get_n_splits() == 5


def test_wangs_bands():
    lat = np.arange(-89.5, 90)
    test, validation = (
        lat[xo.splits.LatitudeBands(points(lat=lat), bands).fold == 0] for bands in ("test", "validation")
    )
    assert sorted(np.abs(test)) == sorted([4.5, 14.5, 24.5, 34.5, 44.5, 54.5, 64.5] * 2)
    assert sorted(np.abs(validation)) == [0.5, *sorted([9.5, 19.5, 29.5, 39.5, 49.5, 59.5, 69.5] * 2)]
    assert -0.5 in validation


def test_basins_by_outline_or_by_the_files_own_labels():
    ds = points(lat=[0.0, 0.0, -10.0], lon=[-30.0, -150.0, 80.0])
    ((train, test),) = xo.splits.Basins(ds, "indian").split()
    assert (train.tolist(), test.tolist()) == ([0, 1], [2])
    assert xo.splits.Basins(ds.tracer.basins(), "Pacific").fold.tolist() == [-1, 0, -1]
    assert xo.splits.Basins(ds.assign(basin=("obs", ["x", "x", "y"]))).get_n_splits() == 2


def test_scores_match_scikit_learn():
    observed, predicted = np.random.default_rng(0).uniform(1, 2, (2, 50))
    found = xo.scores(np.append(observed, np.nan), np.append(predicted, 1))
    assert found == pytest.approx(
        {
            "r2": metrics.r2_score(observed, predicted),
            "r": np.corrcoef(observed, predicted)[0, 1],
            "rmse": metrics.root_mean_squared_error(observed, predicted),
            "mae": metrics.mean_absolute_error(observed, predicted),
            "mape": 100 * metrics.mean_absolute_percentage_error(observed, predicted),
            "bias": predicted.mean() - observed.mean(),
            "n": 50,
        }
    )
