"""Cruises' offsets, stated errors and values below detection."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import xocean_ml as xo
from tests.builders import matrix, smooth_samples, with_values

METHODS = {
    "auto": {},
    "gp": {},
    "forest": {"members": 20},
    "mlp": {"members": 2},
    "joint": {"members": 4},
    "linear": {},
    "stepwise": {},
    "ann": {"hidden": (16, 16), "patience": 10},
}


def with_cruises(section, seed, count):
    """The section's stations, dealt at random to made-up cruises."""
    station = pd.factorize(section.station.values)[0]
    cruise = np.random.default_rng(seed).integers(count, size=station.max() + 1)[station]
    return section.assign_coords(cruise=("obs", cruise))


def test_planted_offsets_are_recovered_within_their_errors(section):
    held = []
    for seed, (target, size) in enumerate([("dic", 5), ("CFC12", 0.08), ("doc", 3), ("alkalinity", 4)], 70):
        samples, planted = with_cruises(section, seed, 15), np.zeros(15)
        planted[:4] = size * np.array([1, -1, 2, -1.5])
        shifted = samples[target].values + planted[samples.cruise]
        model = with_values(samples, target, slice(None), shifted).tracer.fit(
            target, None, "linear", validation=None
        )
        held += list(abs(model.offsets.offset - planted) <= model.offsets.error)
        assert model.offsets.error.median() < size / 2
    assert np.mean(held) >= 0.9


def test_a_laboratorys_bias_is_not_drawn_on_the_map(section):
    clean = section.assign_coords(cruise=("obs", pd.factorize(section.station.values)[0] // 20))
    leg = clean.cruise.values == 3
    biased = with_values(clean, "alkalinity", leg, clean.alkalinity.values[leg] + 15)
    along = clean.isel(obs=leg).drop_vars("alkalinity")

    def level(samples, **options):
        model = samples.tracer.fit("alkalinity", validation=None, **options)
        return float(along.tracer.predict(model).alkalinity.mean()), model

    (before, unbiased), (after, model) = level(clean), level(biased)
    assert abs(after - before) < 2 < level(biased, offsets=False)[0] - before
    assert not unbiased.offsets.removed.any() and "Took off the cruises' offsets" in repr(model)
    ax = model.plot.offsets().axes[0]
    assert ax.get_yticklabels()[-1].get_text() == "3" and "Offset" in ax.get_xlabel()


def test_one_far_cruise_among_many_true_ones_is_put_right():
    ships = xo.simulated.dms_cruises()
    ships["dms"] = ships.dms.where(ships.cruise != 7, ships.dms * 3)
    removed = ships.tracer.fit(
        "dms", ["sst", "log(mld)", "par", "nitrate"], "linear", validation=None
    ).offsets.removed
    assert removed[7] == pytest.approx(np.log(3), abs=0.35) and removed.drop(7).abs().max() < 0.1


def test_studies_of_river_water_keep_their_values(data, interior):
    samples = xo.read_observations(data / "observations/d18o_giss.csv").tracer.collocate(interior)
    model = samples.tracer.fit("d18O", method="linear", validation=None, cruise="source")
    assert samples.d18O.where(samples.source == "Mook (1982)").mean() < -7
    assert abs(model.offsets.removed["Mook (1982)"]) < 0.2 and not model.outliers.set_aside.any()


def half_noisy(seed):
    samples = smooth_samples(500, seed, noise=0)
    errors = np.where(np.arange(500) % 2, 2.0, 0.05)
    noise = errors * np.random.default_rng(seed).normal(size=500)
    return samples.assign(y=samples.b + samples.a / 2 + noise, sigma=("obs", errors))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_heeds_stated_errors(method):
    if method == "ann":
        pytest.importorskip("keras")
    samples, fresh = half_noisy(81), smooth_samples(500, 82)

    def error(**options):
        model = samples.tracer.fit("y", ["a", "b"], method, validation=None, **METHODS[method], **options)
        return float(abs(fresh.tracer.predict(model, name="p").p - fresh.b - fresh.a / 2).mean())

    assert error(errors="sigma") < 0.7 * error()


def test_a_plane_with_errors_is_weighted_least_squares():
    samples = half_noisy(83)
    peer = LinearRegression().fit(matrix(samples, "ab"), samples.y, samples.sigma.values**-2)
    for method in ("linear", LinearRegression()):
        model = samples.tracer.fit("y", ["a", "b"], method, errors="sigma", validation=None)
        found = samples.tracer.predict(model, name="p").p
        np.testing.assert_allclose(found, peer.predict(matrix(samples, "ab")), atol=0.01)


@pytest.mark.parametrize(("errors", "message"), [("sgima", "neither a number"), (-1, "no sign")])
def test_wrong_errors_are_refused(errors, message):
    with pytest.raises(ValueError, match=message):
        smooth_samples(60).tracer.fit("y", ["a"], "linear", errors=errors)


@pytest.mark.parametrize(("seed", "transform"), [(91, "auto"), (92, "auto"), (93, "none")])
def test_values_below_detection_leave_the_mean_alone(simulated, mapped_mean, grid, tmp_path, seed, transform):
    samples = simulated(seed, 1000, 50)
    table, limit = samples.to_dataframe()[["lat", "lon", "time", "dms"]], samples.dms.quantile(0.3).item()
    table["dms [nM]"] = np.where(table.dms < limit, f"<{limit}", table.pop("dms").astype(str))
    table.to_csv(tmp_path / "simulated.csv", index=False)
    read = xo.read_observations(tmp_path / "simulated.csv").tracer.collocate(grid, method="nearest")
    whole, censored = (
        ds.tracer.fit("dms", ["par", "log(mld)"], transform=transform)
        for ds in (samples.drop_vars("cruise"), read)
    )
    assert mapped_mean(censored) == pytest.approx(mapped_mean(whole), rel=0.03)
    assert "Fitted 300 values below detection as censored" in repr(censored)
