import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.builders import points, smooth_samples


def test_wangs_equations_and_metes_angles():
    ds = points(lat=[30.0], lon=[-90.0], time=pd.to_datetime(["2001-03-02 06:00"]).values)
    found = ds.tracer.encode(["hour", "month", "day_of_year", "position", "cyclic(lat)", "lon"])
    expected = {
        "cos_hour": 0,
        "sin_hour": 1,
        "cos_month": 0,
        "sin_month": 1,
        "sin_day_of_year": np.sin(np.pi / 3),
    }
    expected |= {
        "position_1": 0.5,
        "position_2": -(0.75**0.5),
        "position_3": 0,
        "sin_lat": 0.5,
        "sin_lon": -1,
    }
    assert {name: found[f"feature_{name}"].item() for name in expected} == pytest.approx(expected, abs=1e-12)


def test_logs_and_scaling():
    ds = points(chl=[0.0, 1.0, 10.0], sst=[-1.0, 0.0, 1.0], x=[0.0, 1.0, 5.0])
    found = ds.tracer.encode(["log(chl)", "log(sst)", "asinh(x)", "log(x)"])
    np.testing.assert_allclose(found.feature_log_chl, np.log([0.001, 1, 10]))
    np.testing.assert_allclose(found.feature_log_sst, np.log([272.15, 273.15, 274.15]))
    np.testing.assert_allclose(found.feature_asinh_x, np.arcsinh([0, 1, 5]))
    assert found.feature_log_x[0].isnull()
    np.testing.assert_allclose(ds.tracer.encode(["x"], scaling="minmax").feature_x, [-1, -0.6, 1])
    np.testing.assert_allclose(
        ds.chunk(1).tracer.encode(["sst"], scaling="zscore").feature_sst, [-(1.5**0.5), 0, 1.5**0.5]
    )


def test_a_model_keeps_the_scaling_of_its_training_samples():
    samples = smooth_samples()
    model = samples.tracer.fit("y", ["a"], "linear", validation=None)
    found = points(a=[10.0]).tracer.encode(model).feature_a
    assert found.item() == pytest.approx(float((10 - samples.a.mean()) / samples.a.std()))


def test_derived_predictors():
    ds = points(
        par=40.0,
        kd490=0.05,
        mld=20.0,
        sst=12.1,
        npp=(0.6, "g m-2 d-1"),
        chl=2.0,
        nflh=(0.2, "W m^-2 um^-1 sr^-1"),
        ipar=(1500.0, "umol m-2 s-1"),
    )
    found = ds.tracer.derive(["srd", "euphotic_depth", "ncp", "nflh_chl", "fluorescence_yield"])
    watts = 40 * 6.02214e23 / (0.43 * 2.77e18 * 86400)
    assert found.srd == pytest.approx(watts * (1 - np.exp(-1)))
    assert found.euphotic_depth == pytest.approx(92)
    assert found.ncp == pytest.approx(8.57 * 600 / 30)
    assert found.nflh_chl == pytest.approx(0.01)
    assert found.fluorescence_yield == pytest.approx(0.02 / (2 * 0.0147 * 2**-0.316 * 100))


def test_annual_predictors_need_twelve_months(surface):
    ds = surface.assign(
        chl=(surface.month * surface.mld.notnull()).where(surface.mld.notnull()).assign_attrs(units="mg m-3")
    )
    found = ds.tracer.derive(["mld_max", "log_chl_mean"])
    np.testing.assert_array_equal(found.mld_max, surface.mld.max("month"))
    assert found.log_chl_mean.sel(lat=1, lon=-151) == pytest.approx(np.log10(6.5))
    with pytest.raises(ValueError, match="all twelve months"):
        ds.sel(month=1).tracer.derive("mld_max")


def test_bathymetry_lies_below_the_deepest_sample():
    ds = points(
        lat=[1.0, 1, 2], lon=[5.0, 5, 5], depth=[10.0, 1000, 10], elevation=([-900.0, -900, -50], "m")
    )
    np.testing.assert_allclose(ds.tracer.derive("bathymetry").bathymetry, [1010, 1010, 50])
    levels = {"depth": ("depth", [900.0, 950, 1000], {"units": "m"})}
    column = xr.Dataset({"temperature": ("depth", [4, 4, np.nan], {"units": "degC"})}, levels)
    assert column.tracer.derive("bathymetry").bathymetry == 975


def test_a_model_derives_what_it_needs(cruises, grid, truth):
    model = cruises.tracer.fit("dms", ["srd"], "linear", transform="none", validation=None)
    assert abs(grid.tracer.predict(model).dms / truth.dms - 1).median() < 0.05
    with pytest.raises(ValueError, match=r"'srd' is not in the Dataset.*'kd490'"):
        grid.drop_vars("kd490").tracer.predict(model)
