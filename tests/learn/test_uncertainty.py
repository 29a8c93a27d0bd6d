import numpy as np
import pytest
import xarray as xr

from tests.builders import points, smooth_samples


def coverage(result, name="p"):
    return float(((result[f"{name}_lower"] <= result.y) & (result.y <= result[f"{name}_upper"])).mean())


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_hold_their_share_of_new_samples(level):
    models = (smooth_samples(1000, seed, 0.3).tracer.fit("y", ["a", "b"], "gp") for seed in (0, 2, 3))
    new = smooth_samples(3000, seed=1, noise=0.3)
    result = xr.concat([new.tracer.predict(model, name="p", level=level) for model in models], "obs")
    assert coverage(result) == pytest.approx(level, abs=0.04)
    assert float(result.p_std.mean()) == pytest.approx(0.3, rel=0.12)


def test_intervals_widen_where_samples_are_noisy_or_absent():
    samples = smooth_samples(1500)
    samples["y"] = samples.y + (samples.a > 0) * smooth_samples(1500, seed=7).c
    model = samples.tracer.fit("y", ["a", "b"], "gp")
    result = points(a=[-1.0, 1.0, -9.0], b=[0.0, 0.0, 0.0]).tracer.predict(model)
    quiet, noisy, far = result.y_std.values
    assert noisy > 2 * quiet and far > 2 * quiet
    assert result.y_applicable.values.tolist() == [1, 1, 0]


@pytest.mark.parametrize("transform", ["log", "asinh"])
@pytest.mark.parametrize(("method", "validation"), [("linear", "blocks"), ("linear", None), ("forest", None)])
def test_a_transformed_target_comes_back_as_a_mean(transform, method, validation):
    samples = smooth_samples(6000)
    truth = 20 * np.exp(0.3 * samples.a)
    samples["y"] = truth * np.random.default_rng(3).lognormal(-0.18, 0.6, 6000)
    options = {"members": 20, "min_samples_leaf": 20} if method == "forest" else {}
    model = samples.tracer.fit("y", ["a"], method, transform=transform, validation=validation, **options)
    result = samples.tracer.predict(model, name="p")
    assert float(result.p.sum() / truth.sum()) == pytest.approx(1, abs=0.03)
    assert float(result.p_median.sum() / truth.sum()) == pytest.approx(0.835, abs=0.03)


def test_skewed_targets_are_fitted_as_logarithms_by_default(cruises):
    samples = smooth_samples()
    choices = {"none": samples.a + 10, "log": np.exp(samples.a)}
    for expected, values in choices.items():
        assert samples.assign(y=values).tracer.fit("y", ["a"], "linear").target.transform == expected
    zeros = cruises.assign(dms=cruises.dms.where(cruises.dms > 1, 0))
    assert zeros.tracer.fit("dms", ["par"], "linear").target.transform == "asinh"


def test_the_interval_of_a_total_holds_the_truth(truth, grid):
    """An interval that holds 70 % of the time passes once in 70 times, and an honest one 29 times in 30."""
    coarse = truth.tracer.regrid(6)
    predictors = coarse[list(grid.data_vars.keys() & coarse.data_vars.keys())]
    true = float(coarse.tracer.flux().tracer.total("dms_flux").dms_flux)
    held = []
    for seed in range(60):
        samples = coarse.tracer.simulate_cruises("dms", samples=240, cruises=30, noise=0.6, seed=seed)
        samples = samples.tracer.collocate(predictors, method="nearest", variables=["par", "mld"])
        model = samples.tracer.fit("dms", ["par", "log(mld)"], "linear", offsets=False)
        total = predictors.tracer.predict(model).tracer.flux().tracer.total("dms_flux")
        held.append(bool(total.dms_flux_lower < true < total.dms_flux_upper))
        assert total.dms_flux_upper - total.dms_flux_lower < 0.4 * true
    assert sum(held) >= 50
