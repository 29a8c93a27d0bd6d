import importlib.util

import numpy as np
import pytest

import xocean_ml as xo
from tests.builders import matrix, smooth_samples

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="needs the 'ann' extra")
TRAIN, TEST = smooth_samples(1500), smooth_samples(300, seed=1)


def test_training_learns_repeats_and_survives_saving(tmp_path):
    first, again, other = (
        TRAIN.tracer.fit("y", ["a", "b", "c"], "ann", validation=None, seed=seed, max_epochs=60)
        for seed in (1, 1, 2)
    )
    assert first.score(TEST).r2.item() > 0.93
    loaded = xo.load_model(first.save(tmp_path / "model.nc"))
    one, two, three, four = (TEST.tracer.predict(m, name="p").p.values for m in (first, again, loaded, other))
    np.testing.assert_array_equal(one, two)
    np.testing.assert_array_equal(one, three)
    assert not np.allclose(one, four)


def test_a_keras_model_with_batch_normalisation_matches_keras(tmp_path):
    import keras

    keras.utils.set_random_seed(0)
    layers = keras.layers
    network = keras.Sequential(
        [
            keras.Input((3,)),
            layers.Dense(16, "relu"),
            layers.BatchNormalization(),
            layers.Dropout(0.25),
            layers.Dense(8, "relu"),
            layers.Dense(1),
        ]
    )
    network.layers[1].set_weights(list(np.random.default_rng(0).uniform(0.5, 2, (4, 16))))
    expected = network.predict(matrix(TEST), verbose=0)[:, 0]
    wrapped = xo.wrap(network, dict.fromkeys("abc"), "p", None)
    for model in (wrapped, xo.load_model(wrapped.save(tmp_path / "model.nc"))):
        np.testing.assert_allclose(TEST.tracer.predict(model).p, expected, atol=1e-5)


def test_wangs_search_feeds_an_ensemble_tested_on_samples_that_chose_nothing(cruises, monkeypatch):
    monkeypatch.setenv("XOCEAN_ML_THREADS", "1")  # One process, so that TensorFlow loads once.
    quick = {"max_epochs": 8, "batch_size": 256}
    ranking = xo.experiments.network_search(cruises, "dms", ["par", "log(mld)"], **quick)
    assert len(ranking) == 3 and "bands" in ranking.attrs["selection"]
    model = xo.experiments.best_ensemble(cruises, ranking, 2, **quick)
    assert model.regressor.member_count == 2
    np.testing.assert_array_equal(model.held_out.observed, cruises.dms[list(ranking.attrs["test_rows"])])
    unused = np.abs(model.regressor.first).sum(axis=1) == 0
    assert unused.sum() == sum(len(model.predictors) - 2 - count for count in ranking["count"][:2])
    runs = xo.experiments.place_and_time_runs(cruises, **quick)
    assert sorted(runs["count"]) == [1, 2, 3]
    both = xo.experiments.raw_against_binned(cruises, "dms", ["par"], 1, **quick)
    assert both.index.tolist() == [("raw", 1), ("binned", 1)]
    assert both.selection_rmse.nunique() == 2
