import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

import xocean_ml as xo
from tests.builders import HYDROGRAPHY, matrix, points, smooth_samples

SAMPLES = smooth_samples()
QUICK = {"auto": {}, "gp": {}, "forest": {"members": 5}, "mlp": {"members": 2}, "linear": {}, "stepwise": {}}


def test_blocked_skill_comes_first_and_shows_in_both_views(dms_model):
    assert list(dms_model.skill.index) == ["blocks", "regions", "random", "linear baseline"]
    assert "spatial blocks" in repr(dms_model) and "simulated" in repr(dms_model)
    assert "<table" in dms_model._repr_html_()
    held_out = dms_model.held_out
    assert dms_model.skill.rmse["blocks"] == pytest.approx(
        xo.scores(held_out.observed, held_out.predicted)["rmse"]
    )


def test_names_stay_text_in_the_notebook_view():
    model = SAMPLES.rename(y="<script>").tracer.fit("<script>", ["a"], "linear")
    assert "<script>" not in model._repr_html_()


def test_validation_matches_scikit_learns_on_the_same_folds():
    for split in (xo.splits.SpatialBlocks(SAMPLES), KFold(4), xo.splits.Basins(SAMPLES)):
        model = SAMPLES.tracer.fit("y", ["a", "b", "c"], "linear", validation=split)
        tested = np.concatenate([test for _, test in split.split(matrix(SAMPLES))])
        if tested.size == SAMPLES.sizes["obs"]:
            expected = cross_val_predict(LinearRegression(), matrix(SAMPLES), SAMPLES.y.values, cv=split)
            np.testing.assert_allclose(model.held_out.predicted, expected[tested], atol=1e-10)
        np.testing.assert_array_equal(model.held_out.observed, SAMPLES.y[tested])
    assert SAMPLES.tracer.fit("y", ["a"], "linear", validation=GroupKFold(3)).skill.index[0] == "GroupKFold"


def test_a_random_split_flatters_a_model_of_cruise_offsets(cruises):
    offsets = np.random.default_rng(0).normal(size=100)[cruises.cruise.values]
    skill = cruises.assign(y=("obs", offsets)).tracer.fit("y", ["position"], "forest", members=20).skill
    assert skill.r2["random"] > 0.6 and skill.r2["blocks"] < 0.1


@pytest.mark.parametrize("method", QUICK)
def test_the_same_seed_gives_the_same_model_on_any_number_of_threads(method, monkeypatch):
    def run(_=None):
        model = SAMPLES.tracer.fit("y", ["a", "b"], method, validation=None, seed=3, **QUICK[method])
        return SAMPLES.tracer.predict(model, name="p").p.values

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, range(2))
    monkeypatch.setenv("XOCEAN_ML_THREADS", "1")
    np.testing.assert_allclose(first, second, atol=1e-10, rtol=0)
    np.testing.assert_allclose(first, run(), atol=1e-10, rtol=0)


@pytest.mark.parametrize("method", QUICK)
def test_constant_duplicated_and_infinite_values(method):
    few = SAMPLES.isel(obs=np.tile(np.arange(12), 3)).assign(c=("obs", np.ones(36)))
    few["a"][0] = np.inf
    for target in (few.y, xr.full_like(few.y, 2.0)):
        model = few.assign(y=target).tracer.fit("y", ["a", "c"], method, **QUICK[method])
        result = few.tracer.predict(model, name="p")
        assert model.provenance["samples"] == 35
        assert (
            result.p[0].isnull() and np.isfinite(result[["p", "p_lower", "p_upper"]].to_array()[:, 1:]).all()
        )
    np.testing.assert_allclose(result.p[1:], 2, atol=1e-6)


@pytest.mark.parametrize(
    ("ds", "arguments", "message"),
    [
        (SAMPLES.isel(obs=[]), {}, "Only 0 of 0 samples"),
        (SAMPLES.isel(obs=[0]), {}, "Only 1 of 1 samples"),
        (SAMPLES.assign(a=SAMPLES.a * np.nan), {}, "Values present: y 300, a 0"),
        (SAMPLES, {"predictors": ["a", "salinity"]}, "No variable holds 'salinity'"),
        (SAMPLES, {"predictors": ["a", "y"]}, "both the target and a predictor"),
        (SAMPLES, {"predictors": ["a", "a"]}, "twice"),
        (SAMPLES, {"predictors": ["month"]}, "needs a 'month'"),
        (SAMPLES, {"predictors": None}, "none of the usual predictors"),
        (SAMPLES, {"method": "forrest"}, "Did you mean 'forest'"),
        (SAMPLES, {"method": "gp", "kernal": "x"}, "Did you mean 'kernel'"),
        (SAMPLES, {"method": "forest", "members": 10**7}, "members must be"),
        (SAMPLES, {"transform": "log"}, "transform='asinh'"),
        (SAMPLES, {"validation": "block"}, "is not a split"),
        (SAMPLES, {"validation": "cruise"}, "needs 'cruise'"),
        (SAMPLES, {"validation": xo.splits.RandomSplit(SAMPLES.isel(obs=[0, 1, 2]))}, "made for 3 samples"),
    ],
)
def test_bad_input_says_what_to_do(ds, arguments, message):
    with pytest.raises(ValueError, match=message):
        ds.tracer.fit("y", **({"predictors": ["a"], "method": "linear"} | arguments))


def test_one_profile_falls_back_to_random_folds_and_says_so():
    profile = SAMPLES.assign(lat=((), 10.0), lon=((), 20.0))
    assert "under three places" in repr(profile.tracer.fit("y", ["a"], "linear"))


def test_units_and_names_of_the_samples_do_not_matter(cruises, grid, dms_model):
    other = cruises.assign(
        sst=(cruises.sst.astype(float) + 273.15).assign_attrs(units="K"),
        dms=(1000 * cruises.dms).assign_attrs(units="pM"),
    ).rename(sst="T", dms="DMS")
    model = other.assign_coords(lon=other.lon % 360).tracer.fit("dms", ["T", "log(mld)", "par"], "gp")
    xr.testing.assert_allclose(grid.tracer.predict(model), grid.tracer.predict(dms_model), rtol=1e-5)


def test_predict_checks_its_arguments_and_keeps_measurements(cruises, grid, dms_model):
    with pytest.raises(ValueError, match="already has 'dms'"):
        cruises.tracer.predict(dms_model)
    with pytest.raises(ValueError, match="No variable holds 'par'"):
        grid.drop_vars("par").tracer.predict(dms_model)
    with pytest.raises(ValueError, match="level must"):
        grid.tracer.predict(dms_model, level=90)
    with pytest.raises(TypeError, match="load_model"):
        grid.tracer.predict("model.nc")


def test_predict_works_on_a_point_a_section_chunks_and_nothing(grid, dms_model):
    whole = grid.tracer.predict(dms_model)
    for where in ({"lat": 10, "lon": 5, "month": 0}, {"lon": 5}, {"lat": []}):
        xr.testing.assert_allclose(grid.isel(where).tracer.predict(dms_model), whole.isel(where), rtol=1e-12)
    xr.testing.assert_allclose(
        grid.chunk(lat=7, month=5).tracer.predict(dms_model).compute(), whole, rtol=1e-12
    )
    xr.testing.assert_equal(whole.dms.isnull(), grid.sst.isnull())
    xr.testing.assert_allclose(whole.dms, grid.tracer.predict(dms_model, uncertainty=False).dms, rtol=1e-12)


def test_a_concentration_is_never_negative():
    ds = points(
        x=np.arange(20.0), nickel=(np.arange(20.0) + 1, "nmol/kg"), anomaly=(np.arange(20.0) - 10, "nmol/kg")
    )
    far = points(x=[-100.0])
    assert far.tracer.predict(ds.tracer.fit("nickel", ["x"], "linear")).nickel_lower == 0
    assert far.tracer.predict(ds.tracer.fit("anomaly", ["x"], "linear")).anomaly < 0


def test_a_binned_grid_can_be_fitted(cruises, grid):
    binned = cruises[["dms"]].tracer.bin(grid).merge(grid)
    assert binned.tracer.fit("dms", ["par", "log(mld)"], "linear").skill.r2["blocks"] > 0.3


@pytest.mark.parametrize(
    ("file", "target"), [("barium_woce_p01w", "barium"), ("nickel_geotraces_binned", "nickel")]
)
def test_the_same_script_maps_barium_and_nickel(data, tmp_path, file, target):
    from xocean_ml.io.check import check_file

    grid = xo.open_grid(data / "grids/interior_annual_2deg.nc")
    samples = xo.read_observations(data / f"observations/{file}.csv")
    model = samples.tracer.collocate(grid).tracer.fit(target, predictors=HYDROGRAPHY, method="gp")
    product = grid.tracer.predict(xo.load_model(model.save(tmp_path / "model.nc")))
    product = (product.tracer.barite_saturation() if target == "barium" else product).compute()
    inventory = product.tracer.total(target)
    assert inventory[target].units == "Tmol"
    assert check_file(product.tracer.to_netcdf(tmp_path / "product.nc", metadata={"title": target})).passed
    if target == "barium":
        assert (
            product.barium_applicable.sel(
                lat=slice(0, 50), lon=slice(310, 340), depth=slice(2000, None)
            ).mean()
            == 0
        )
        own = samples.dropna("obs", subset=["barium"]).tracer.predict(model, name="p")
        assert own.p_applicable.mean() == 1
        assert inventory.barium_outside_share > 0.5
        # Mete et al. found 122 Tmol: a model of one section must not rule that out.
        assert inventory.barium_lower < 122 < inventory.barium_upper
    else:
        assert product.tracer.mean("nickel").nickel == pytest.approx(7, abs=1)


@pytest.mark.parametrize("place", ["terminal", "notebook", "file"])
def test_progress_shows_in_a_terminal_and_a_notebook(place, capsys, monkeypatch):
    from xocean_ml.compute import tasks

    monkeypatch.setattr(tasks, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    smooth_samples(60).tracer.fit("y", ["a"], "linear")
    assert ("Fitting y" in capsys.readouterr().err) == (place != "file")


def test_surface_samples_get_default_predictors_that_a_surface_grid_has():
    model = xo.simulated.dms_cruises(200).tracer.fit("dms", method="linear", validation=None)
    assert "depth" not in model.predictors and xo.sample_grid().tracer.predict(model).dms.notnull().any()
