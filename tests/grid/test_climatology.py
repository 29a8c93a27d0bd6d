import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from xocean_ml.grid.climatology import climatology, years_of


def series(dates, seed=0, names=("sst",), units="degC"):
    random = np.random.default_rng(seed)
    fields = {
        n: (("time", "lat", "lon"), random.uniform(-2, 9, (len(dates), 2, 2)), {"units": units})
        for n in names
    }
    return xr.Dataset(fields, {"time": dates, "lat": [0.0, 1], "lon": [0.0, 1]})


@given(seed=st.integers(0, 99), days=st.integers(1, 500), calendar=st.sampled_from(["standard", "360_day"]))
def test_daily_means_match_groupby(seed, days, calendar):
    ds = series(xr.date_range("1999-11-20", periods=days, calendar=calendar), seed)
    ds = ds.where(ds.sst > 0)
    xr.testing.assert_allclose(climatology(ds), ds.groupby("time.month").mean())


def test_months_count_by_their_length_and_stay_lazy(never_computes):
    ds = series(pd.date_range("2019-01", periods=24, freq="MS")).astype("f4").assign(mask=("lat", [1, 0]))
    with never_computes():
        result = ds.chunk(time=5).tracer.climatology()
    np.testing.assert_allclose(result.sst.sel(month=2), (28 * ds.sst[1] + 29 * ds.sst[13]) / 57, rtol=1e-5)
    assert (result.sst.dtype, result.sst.averaging_period) == (np.float32, "P1M")
    assert result.attrs["climatology_period"] == "2019-2020"
    assert result.mask.dims == ("lat",)


def test_bounds_outrank_a_stamp_at_the_end_of_the_month():
    edges = pd.date_range("2000-01", periods=13, freq="MS").values
    ds = series(edges[1:]).assign(time_bnds=(("time", "nv"), np.column_stack([edges[:-1], edges[1:]])))
    ds.time.attrs["bounds"] = "time_bnds"
    result = climatology(ds.chunk())
    np.testing.assert_allclose(result.sst, ds.sst)
    assert result.attrs["climatology_period"] == "2000-2000"


def test_wind_speed_is_made_before_averaging():
    ds = series(pd.date_range("2000-01-01", periods=48, freq="h"), names=("u10", "v10"), units="m s**-1")
    speed = np.hypot(ds.u10, ds.v10)
    result = climatology(ds).squeeze("month")
    np.testing.assert_allclose(result.wind_speed, speed.mean("time"))
    np.testing.assert_allclose(result.wind_speed_squared, (speed**2).mean("time"))
    monthly = ds.assign_coords(time=pd.date_range("2000-01", periods=48, freq="MS"))
    assert set(climatology(monthly)) == {"u10", "v10"}
    for name in monthly:  # As after resampling hourly winds with xarray.
        monthly[name].attrs["averaging_period"] = "PT1H"
    assert set(climatology(monthly)) == {"u10", "v10"}


def test_flags_and_infinite_values():
    ds = xr.Dataset({"x": ("time", [1, np.inf, 3, np.nan])}, {"time": pd.date_range("2000-01-29", periods=4)})
    ds["x_applicable"] = (
        "time",
        [1, 0, 1, 1],
        {"flag_values": [0, 1], "flag_meanings": "not_applicable applicable"},
    )
    result = climatology(ds)
    np.testing.assert_array_equal(result.x, [2, np.nan])
    np.testing.assert_array_equal(result.x_applicable, [0, 1])


DAILY = series(pd.date_range("2000-01-01", periods=3))


@pytest.mark.parametrize(
    ("ds", "message"),
    [
        (DAILY.isel(time=0), "needs a time axis"),
        (DAILY.isel(time=[]), "needs a time axis"),
        (DAILY.isel(time=[0, 0]), "repeated"),
        (series(pd.date_range("2000", periods=3, freq="YS")), "too long"),
        (DAILY.stack(obs=["time", "lat", "lon"]).reset_index("obs"), "tracer.bin"),
    ],
)
def test_bad_input(ds, message):
    with pytest.raises(ValueError, match=message):
        climatology(ds)


def test_years():
    assert years_of("1991-2020") == years_of((1991, 2020)) == years_of(["1991", "2020"]) == (1991, 2020)
    with pytest.raises(ValueError, match="span of years"):
        years_of("recent")


@pytest.mark.parametrize("order", [("time", "lat", "lon"), ("lat", "time", "lon"), ("lon", "lat", "time")])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gappy_months_count_by_their_days_in_any_layout(order, dtype):
    rng, time = np.random.default_rng(0), pd.date_range("2003-01", periods=36, freq="MS")
    values = np.where(rng.random((36, 2, 3)) < 0.4, np.nan, rng.random((36, 2, 3))).astype(dtype)
    ds = xr.Dataset({"x": (("time", "lat", "lon"), values)}, {"time": time, "lat": [0, 1], "lon": [0, 1, 2]})
    days = ds.time.dt.days_in_month.where(ds.x.notnull())
    expected = (ds.x * days).groupby("time.month").sum(min_count=1) / days.groupby("time.month").sum()
    for series in (ds.transpose(*order), ds.transpose(*order).chunk(time=5)):
        found = series.tracer.climatology().x
        assert found.dtype == dtype and found.dims.index("month") == order.index("time")
        np.testing.assert_allclose(found.transpose(*expected.dims), expected, rtol=1e-6)
