"""The predictor "year", on simulated cruises."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xocean_ml as xo
from tests.simulated_trends import YEARS, cruises, grid, steady_field

PREDICTORS = ["sst", "sss", "year"]


@pytest.fixture(scope="module")
def samples():
    return cruises(0, 1.8)


@pytest.fixture(scope="module")
def model(samples):
    return samples.tracer.fit("fco2", PREDICTORS)


def quick(samples, predictors=PREDICTORS, **options):
    return samples.tracer.fit("fco2", predictors, "linear", validation=None, offsets=False, **options)


def test_the_trend_carries_on_with_a_growing_error(model):
    maps = {year: grid().tracer.predict(model, year=year) for year in (2005, 2019, 2030, 2060)}
    means = {year: ds.tracer.mean("fco2") for year, ds in maps.items()}
    truth = grid().assign(
        true=steady_field(grid().sst, grid().sss, grid().lat, grid().lon).drop_attrs(deep=False)
    )
    steady = float(truth.tracer.mean("true").true)
    for year, mean in means.items():
        assert mean.fco2_lower < steady + 1.8 * (year + 0.5 - 2005) < mean.fco2_upper
    assert float(means[2030].fco2 - means[2019].fco2) == pytest.approx(11 * 1.8, rel=0.05)
    errors = [float(mean.fco2_std) for mean in means.values()]
    assert errors == sorted(errors) and errors[-1] > 10 * errors[0]
    assert maps[2030].fco2_applicable.mean() > 0.5 and maps[2060].fco2_applicable.max() == 0


@pytest.mark.parametrize(
    "ocean", [{"rate": 0.0, "cruise_noise": 4, "year_noise": 2}, {"rate": 1.8, "southward": True}]
)
def test_the_trends_error_is_its_scatter(ocean):
    """Twenty scores of unit variance lie outside these bounds once in 200 times."""
    drifts = [quick(cruises(seed, stations=12, **ocean)).drift for seed in range(20)]
    scores = np.array([(drift.mean_rate - ocean["rate"]) / drift.mean_rate_std for drift in drifts])
    assert 0.58 < np.sqrt(np.mean(scores**2)) < 1.46


def test_the_rate_varies_with_place():
    fitted = quick(cruises(1, lambda lat: 1.5 + np.sin(np.radians(lat))))
    rates = grid().tracer.predict(fitted, year=YEARS).tracer.trend("fco2").fco2.mean("lon")
    assert rates.sel(lat=[-39, 39]).values == pytest.approx([0.87, 2.13], abs=0.25)


def test_the_rate_varies_with_depth():
    bottles, ocean = xo.simulated.barium_bottles(), xo.simulated.interior()
    year = 1990 + 3 * bottles.cruise // 2
    risen = bottles.barium + (year - 2005) * np.exp(-bottles.depth / 500)
    bottles = bottles.drop_vars("time").assign(year=year, barium=bottles.barium.copy(data=risen))
    fitted = bottles.tracer.fit("barium", ["silicate", "nitrate", "year"], "linear", validation=None)
    rates = ocean.drop_vars("barium").tracer.predict(fitted, year=YEARS).tracer.trend("barium").barium
    assert rates.mean(["lat", "lon"]).sel(depth=[0, 500, 4000]).values == pytest.approx(
        [1, 0.37, 0], abs=0.13
    )


def test_a_rise_that_quickens_is_followed():
    samples = cruises(2, 1.8)
    since = samples.time.dt.year + (samples.time.dt.month - 0.5) / 12 - 2005
    fitted = quick(samples.assign(fco2=samples.fco2.copy(data=samples.fco2 + 0.05 * since**2)))
    series = grid().tracer.predict(fitted, year=[1991, 2005, 2018, 2024]).tracer.mean("fco2", by="year")
    years = series.year.values + 0.5 - 2005
    true = 1.8 * years + 0.05 * years**2
    *within, beyond = np.diff(series.fco2.values)
    assert within == pytest.approx(np.diff(true)[:2], rel=0.2)
    assert (
        6 * 2.3 < beyond < np.diff(true)[-1]
    )  # Straight on at the last pace, which is above the mean of 1.8.


def test_a_fit_without_it_says_that_the_samples_drift(samples, recwarn):
    with pytest.warns(UserWarning, match=r"drift by \+1\.[6-9].*Add 'year'"):
        ignorant = quick(samples, ["sst", "sss"])
    assert "Add 'year'" in repr(ignorant)
    dates = pd.date_range("2000", periods=120, freq="MS")
    dated = grid().sel(month=xr.DataArray(dates.month, {"time": dates})).drop_vars(["month", "month_check"])
    doubt = dated.tracer.predict(ignorant).tracer.mean("fco2", by="year").tracer.trend("fco2")
    assert abs(doubt.fco2) < 0.01 and doubt.fco2_upper > 1.8
    recwarn.clear()
    for seed in range(5):
        quick(cruises(seed, 0.0, cruise_noise=4), ["sst", "sss"])
    assert not [each for each in recwarn if "drift" in str(each.message)]


def test_a_trend_is_not_taken_for_offsets(model):
    assert not model.offsets["removed"].any()


def test_validation_by_years_withholds_the_latest(samples):
    fitted = samples.tracer.fit("fco2", PREDICTORS, "linear", validation="years")
    years, tested = samples.time.dt.year.values, fitted.held_out["obs"].to_numpy()
    usable = np.flatnonzero(samples.fco2.notnull())
    assert years[tested].min() > years[np.setdiff1d(usable, tested)].max()
    assert fitted.skill.index[0] == "years" and abs(fitted.skill.bias.iloc[0]) < 4
    with pytest.warns(UserWarning, match="drift"):
        assert samples.tracer.fit("fco2", ["sst"], "linear", validation="years").skill.bias.iloc[0] < -15


def test_every_way_to_state_the_years_agrees(model):
    series = grid().tracer.predict(model, year=range(2009, 2012))
    assert series.fco2.chunks and series.sizes["time"] == 36
    one = series.fco2.sel(time="2010").values
    dates = pd.date_range("2010", periods=12, freq="MS") + pd.Timedelta(days=15)
    dated = grid().drop_vars(["month", "month_check"]).rename(month="time").assign_coords(time=dates)
    for ds in (
        grid().tracer.predict(model, year=2010),
        grid().assign_coords(year=2010).tracer.predict(model),
        dated.tracer.predict(model),
    ):
        np.testing.assert_allclose(ds.fco2.values, one, atol=0.02)
    np.testing.assert_allclose(series.tracer.climatology().fco2.values, one, atol=0.02)


def test_one_step_of_a_series_takes_its_own_months_wind(model):
    windy = grid().assign(wind_speed=(3 + grid().month + 0 * grid().sst).assign_attrs(units="m/s"))
    series, air = (
        windy.tracer.predict(model, year=[2000, 2001]),
        {"gas": "co2", "air": (370, "ppm"), "wind_kind": "mean"},
    )
    xr.testing.assert_allclose(
        series.isel(time=3).tracer.flux(**air).co2_flux, series.tracer.flux(**air).co2_flux.isel(time=3)
    )
    with pytest.raises(ValueError, match="longer than a month"):
        series.resample(time="YS").mean().tracer.flux(**air)


def test_monthly_means_find_their_step_of_a_dated_grid(model):
    series = grid().tracer.predict(model, year=[2000, 2001])
    where = {"lat": [33.0, 33.0], "lon": [-153.0, -153.0], "month": [12, 1], "year": [2000, 2001]}
    found = xr.Dataset(coords={name: ("obs", values) for name, values in where.items()}).tracer.collocate(
        series, variables=["fco2"]
    )
    np.testing.assert_allclose(found.fco2, series.fco2.sel(lat=33, lon=-153)[11:13])


def test_it_survives_files(model, tmp_path):
    again = xo.load_model(model.save(tmp_path / "model.nc"))
    series = grid().tracer.predict(again, year=range(2015, 2025))
    xr.testing.assert_allclose(series, grid().tracer.predict(model, year=range(2015, 2025)))
    with xo.open_grid(series.tracer.to_netcdf(tmp_path / "series.nc")) as read:
        trends = [ds.tracer.mean("fco2", by="year").tracer.trend("fco2") for ds in (series, read)]
        assert float(trends[1].fco2_std) == pytest.approx(float(trends[0].fco2_std))
    with xo.open_grid(grid().tracer.predict(again, year=2010).tracer.to_netcdf(tmp_path / "2010.nc")) as read:
        assert read.climatology_period == "2010-2010" and read.year == 2010


def test_all_that_a_model_does_knows_the_years(model, samples):
    assert model.importance.idxmax() in ("year", "sst") and model.importance["year"] > 5
    assert model.score(samples).rmse.iloc[0] < 7
    curve = model.partial_dependence(grid(), "year")
    assert np.polyfit(curve.year, curve, 1)[0] == pytest.approx(1.8, abs=0.1)
    assert "year" in samples.tracer.search("fco2", PREDICTORS, "linear").predictors.iloc[0]
    members = grid().tracer.predict(model, year=2030, members=True)
    assert float(members.fco2_members.mean()) == pytest.approx(float(members.fco2.mean()), abs=1)


@pytest.mark.parametrize(
    ("year", "message"),
    [
        (None, "pass year=2010"),
        ((2000, 2010), r"range\(2000, 2011\)"),
        ([2001, 2000], "rising"),
        (range(1, 999), "limit"),
        (-5, "no year"),
        (95, "over 200 years"),
        (slice(1990, 2000), "no years"),
    ],
)
def test_years_that_make_no_sense_are_refused(model, year, message):
    with pytest.raises(ValueError, match=message):
        grid().tracer.predict(model, year=year)


def test_samples_that_cannot_show_a_trend_are_refused(samples):
    with pytest.raises(ValueError, match="3 or more years"):
        quick(samples.assign(year=2000 + samples.cruise % 2))
    with pytest.raises(ValueError, match="-999, which is no year"):
        quick(samples.assign(year=samples.time.dt.year.where(samples.cruise > 0, -999)))
    with pytest.raises(ValueError, match="needs dates"):
        quick(samples.drop_vars("time"))
    with pytest.raises(ValueError, match="no effect"):
        grid().tracer.predict(quick(cruises(0, 0.0), ["sst"]), year=2010)


@pytest.mark.parametrize("date", ["1900-01-01", "1970-01-01"])
def test_a_wrong_date_is_set_aside(samples, date):
    row, time = int(np.flatnonzero(samples.fco2.notnull())[3]), samples.time.values.copy()
    time[row] = np.datetime64(date)
    fitted = quick(samples.assign_coords(time=("obs", time)))
    assert fitted.outliers.set_index("obs").reason[row] == "a date far from all others"
    assert fitted.drift.mean_rate == pytest.approx(quick(samples).drift.mean_rate, abs=0.02)
    with pytest.raises(ValueError, match="four digits"):
        quick(samples.assign(year=samples.time.dt.year % 100))


def test_a_series_meets_its_predictors_month_by_month(model):
    series = grid().tracer.predict(model, year="2000-2001").compute()
    dated = series.sst.sel(month=series.time.dt.month).values.ravel()
    expected = pd.Series(dated).corr(pd.Series(series.fco2.values.ravel()), "spearman")
    assert series.tracer.correlations("fco2", ["sst"]).iloc[0, 0] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ValueError, match="cut to month 7"):
        series.sel(month=7).tracer.predict(model, name="again")


def test_a_trend_that_lost_the_models_doubt_has_no_interval(model):
    plain = grid().tracer.predict(model, False, year=range(2000, 2005))
    for ds in (plain, plain.tracer.rescale("fco2", 2, name="twice"), plain.tracer.mean("fco2", by="year")):
        name = "twice" if "twice" in ds else "fco2"
        assert list(ds.tracer.trend(name).data_vars) == [name]


@pytest.mark.parametrize("stamp", ["YS", "YE"])
def test_a_yearly_mean_is_predicted_for_its_middle(model, stamp):
    annual = grid().mean("month")
    dated = annual.expand_dims(time=pd.date_range("2000", periods=2, freq=stamp)).tracer.predict(model, False)
    np.testing.assert_allclose(dated.fco2[0], annual.tracer.predict(model, False, year=2000).fco2, atol=0.01)


def test_another_reference_year_does_not_relabel_the_first(model):
    first = grid().tracer.predict(model, year=2010)
    with pytest.raises(ValueError, match="that of the year 2010"):
        first.tracer.predict(model, year=1990, name="other", overwrite=True)
    assert first.tracer.predict(model, year=1990, overwrite=True).year == 1990


def test_later_years_of_real_fco2(data):
    surface = xo.open_grid(data / "grids/surface_monthly_1deg.nc")
    socat = xo.read_observations(data / "observations/fco2_socat_npacific_binned.csv")
    socat = socat.isel(obs=slice(None, None, 4)).tracer.collocate(
        surface, variables=["sst", "sss", "mld", "chl"]
    )
    fitted = socat.isel(obs=socat.year <= 2012).tracer.fit(
        "fco2", ["log(mld)", "log(chl)", "month", *PREDICTORS]
    )
    later = socat.isel(obs=socat.year > 2012).tracer.predict(fitted, name="p")
    assert abs(later.p - later.fco2).mean() < 15.5
    assert ((later.p_lower <= later.fco2) & (later.fco2 <= later.p_upper)).mean() > 0.83
