"""Trends and anomalies of simulated series."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter
from scipy.stats import linregress


def monthly(values, start="2000"):
    dates = pd.date_range(start, periods=len(values), freq="MS")
    return xr.Dataset({"x": (("time", "cell")[: np.ndim(values)], values, {"units": "K"})}, {"time": dates})


def yearly(values):
    return xr.Dataset(
        {"x": (("year", "cell")[: np.ndim(values)], values)}, {"year": 2000 + np.arange(len(values))}
    )


def test_the_slope_is_that_of_least_squares_with_a_level_for_each_month():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(130, 5)) + 5 * np.sin(np.arange(130) * np.pi / 6)[:, None]
    values[rng.random(values.shape) < 0.2] = np.nan
    found = monthly(values).tracer.trend("x")
    design = np.column_stack([np.arange(130) / 12, np.eye(12)[np.arange(130) % 12]])
    for cell, series in enumerate(values.T):
        known = np.isfinite(series)
        assert found.x[cell] == pytest.approx(np.linalg.lstsq(design[known], series[known])[0][0], abs=1e-4)
    assert found.x.units == "K yr-1" and found.x.trend_period == "2000-2010"
    lazy = monthly(values).chunk(time=12).tracer.trend("x")
    assert lazy.x.chunks
    xr.testing.assert_allclose(lazy, found)


def test_without_serial_correlation_the_error_is_the_textbooks():
    values = np.resize([1.0, -1.0], 20) + 0.3 * np.arange(20)
    found, line = yearly(values).tracer.trend("x"), linregress(np.arange(20), values)
    assert float(found.x) == pytest.approx(line.slope)
    assert float(found.x_std) == pytest.approx(line.stderr, rel=0.01)


@pytest.mark.parametrize(
    ("build", "steps", "memory"), [(yearly, 30, 0.0), (yearly, 30, 0.6), (monthly, 240, 0.9)]
)
def test_the_interval_allows_for_serial_correlation(build, steps, memory):
    noise = lfilter([1], [1, -memory], np.random.default_rng(1).normal(size=(steps + 50, 3000)), axis=0)[50:]
    found = build(noise).tracer.trend("x")
    assert 0.86 < ((found.x_lower < 0) & (found.x_upper > 0)).mean() < 0.95


def test_a_partial_year_is_left_out():
    seasons = 10 * np.cos(np.arange(75) * np.pi / 6) + np.arange(75) // 12
    ds = monthly(seasons).expand_dims(lat=[0.0, 1.0], lon=[0.0, 1.0])
    means = ds.tracer.mean("x", by="year")
    assert means.year_is_partial.values.tolist() == [False] * 6 + [True]
    assert float(means.tracer.trend("x").x) == pytest.approx(1, abs=0.005)
    assert means.tracer.trend("x").x.trend_period == "2000-2005"
    assert means.tracer.anomalies("x").x_anomaly.values == pytest.approx(
        [*np.arange(6) - 2.5, np.nan], abs=0.03, nan_ok=True
    )


def test_anomalies_are_xarrays():
    ds = monthly(np.random.default_rng(2).normal(size=(70, 3)))
    usual = ds.sel(time=slice("2001", "2003")).groupby("time.month").mean()
    expected = (ds.x.groupby("time.month") - usual.x).values
    for source in (ds, ds.chunk(time=12)):
        for base in ((2001, 2003), "2001-2003", usual.assign(x=usual.x.assign_attrs(units="K"))):
            np.testing.assert_allclose(source.tracer.anomalies("x", base).x_anomaly, expected)


def test_what_has_no_trend_is_refused():
    with pytest.raises(ValueError, match="3 or more years"):
        monthly(np.ones(24)).tracer.trend("x")
    with pytest.raises(ValueError, match="predictor 'year'"):
        monthly(np.ones(60)).swap_dims(time="obs").tracer.trend("x")
    with pytest.raises(ValueError, match="runs from 2000 to 2004"):
        monthly(np.ones(60)).tracer.anomalies("x", (1991, 2020))
    visits = xr.Dataset(
        {"x": ("obs", np.arange(5.0))}, {"time": ("obs", pd.date_range("2000-05", periods=5, freq="13MS"))}
    )
    with pytest.raises(ValueError, match="lacks some months"):
        visits.tracer.mean("x", by="year").tracer.trend("x")


def test_other_kinds_of_time_axis():
    visits = xr.Dataset(
        {"x": ("time", 2.0 * np.arange(5))}, {"time": pd.date_range("2000-05", periods=5, freq="13MS")}
    )
    assert float(visits.tracer.trend("x").x) == pytest.approx(24 / 13, abs=0.01)
    assert visits.tracer.anomalies("x").x_anomaly.values.tolist() == [-4, -2, 0, 2, 4]
    years = (2000 + np.arange(60) / 12).round(3)
    decimal = xr.Dataset({"x": ("year", 10 * np.cos(np.arange(60) * np.pi / 6) + years)}, {"year": years})
    assert float(decimal.tracer.trend("x").x) == pytest.approx(1)
