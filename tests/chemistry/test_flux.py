import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import points

TABLE = points(wind_speed=[7.0, 10, 1, 15], sst=[20.0, 0, 25, 10], dms=[2.0] * 4)
INSTANTANEOUS, RAYLEIGH = 10.1160, 12.2470
ONE = points(wind_speed=7.0, sst=20.0, dms=2.0)


def over_time(freq, calendar="standard"):
    times = xr.date_range("2001-01-01", periods=3, freq=freq, calendar=calendar)
    return ONE.expand_dims(time=times)


@pytest.mark.parametrize(
    ("method", "kind", "expected"),
    [
        ("GM12", None, [10.0901, 9.0420, 0, 18.8044]),
        ("N00", "instantaneous", [10.1160, 10.9304, 0.4954, 30.4401]),
        ("N00", "mean", [12.2470, 13.2253, 0.5486, 36.9622]),
    ],
)
def test_transfer_velocities_match_the_check_values(method, kind, expected):
    result = TABLE.tracer.flux(method, wind_kind=kind)
    np.testing.assert_allclose(result.transfer_velocity, expected, atol=6e-5)
    np.testing.assert_allclose(result.dms_flux, 0.24 * 2 * result.transfer_velocity)


def with_attrs(**attrs):
    return ONE.assign(wind_speed=ONE.wind_speed.assign_attrs(attrs))


@pytest.mark.parametrize(
    ("ds", "expected"),
    [
        (ONE.expand_dims(month=[1]), RAYLEIGH),
        (ONE.expand_dims(lat=[0, 10], lon=[0, 10]).assign_coords(month=7), RAYLEIGH),
        (over_time("MS"), RAYLEIGH),
        (over_time("MS", "360_day"), RAYLEIGH),
        (with_attrs(averaging_period="P7D").expand_dims(time=over_time("7D").time.values), RAYLEIGH),
        (over_time("D"), INSTANTANEOUS),
        (over_time("6h", "noleap"), INSTANTANEOUS),
        (over_time("h").assign_coords(month=1), INSTANTANEOUS),
        (with_attrs(averaging_period="P1M"), RAYLEIGH),
        (with_attrs(averaging_period="PT1H").expand_dims(time=over_time("MS").time.values), RAYLEIGH),
        (with_attrs(averaging_period="PT1H").expand_dims(month=[1]), RAYLEIGH),
    ],
)
def test_the_correction_follows_the_winds_own_period(ds, expected):
    result = ds.tracer.flux()
    np.testing.assert_allclose(result.transfer_velocity, expected, atol=1e-4)
    assert result.dms_flux.attrs["wind_correction"] == ("Rayleigh" if expected == RAYLEIGH else "none")


@pytest.mark.parametrize(
    "ds",
    [
        ONE,
        ONE.assign_coords(month=7),
        over_time("3D"),
        over_time("10D"),
        with_attrs(cell_methods="time: point"),
        with_attrs(cell_methods="time: point").expand_dims(time=over_time("MS").time.values),
        with_attrs(long_name="Monthly mean wind"),
    ],
)
def test_without_evidence_it_asks(ds):
    with pytest.raises(ValueError, match="wind_kind"):
        ds.tracer.flux()


def test_measured_winds_among_filled_ones_get_no_correction(surface):
    samples = points(
        wind_speed=[7.0, np.nan],
        sst=[20.0, 20.0],
        dms=[2.0, 2.0],
        lat=[0.0, 0],
        lon=[200.0, 200],
        month=[1, 1],
    )
    windy = surface[["wind_speed"]].pipe(xr.full_like, 7.0)
    result = samples.tracer.collocate(windy).tracer.flux()
    np.testing.assert_allclose(result.transfer_velocity, [INSTANTANEOUS, RAYLEIGH], atol=1e-4)


def test_weibull_shape_and_measured_square_agree():
    factor = math.gamma(1 + 2 / 3) / math.gamma(1 + 1 / 3) ** 2
    shaped = ONE.tracer.flux(wind_kind="mean", weibull_shape=3)
    measured = ONE.assign(wind_speed_squared=((), 49 * factor, {"units": "m2 s-2"})).tracer.flux()
    assert INSTANTANEOUS < shaped.transfer_velocity < RAYLEIGH
    assert measured.transfer_velocity == pytest.approx(float(shaped.transfer_velocity))


def test_components_are_taken_only_when_they_are_not_means():
    components = points(u10=(4.2, "m s**-1"), v10=(-5.6, "m s**-1"), sst=20.0, dms=2.0)
    assert components.tracer.flux(wind_kind="instantaneous").transfer_velocity == pytest.approx(
        INSTANTANEOUS, abs=1e-4
    )
    with pytest.raises(ValueError, match="speed of the mean wind"):
        components.expand_dims(month=[1]).tracer.flux("GM12")


def test_ice_calm_heat_and_missing_values():
    ds = points(
        wind_speed=[0.0, 7, 7, 7, np.nan, 7, 7],
        sst=[20, -1.8, 35, 40, 20, np.nan, 20.0],
        dms=[2.0] * 6 + [np.nan],
    )
    result = ds.tracer.flux(wind_kind="mean")
    assert result.dms_flux[:2].values.tolist() == [0, 0]
    assert result.transfer_velocity[3] == pytest.approx(float(result.transfer_velocity[2]), rel=0.02)
    assert result.dms_flux[4:].isnull().all()
    assert "-1.5" in result.dms_flux.attrs["ice_cover"]
    icy = points(wind_speed=7.0, sst=20.0, dms=2.0, ice=([25.0, np.nan], "%")).tracer.flux(wind_kind="mean")
    np.testing.assert_allclose(icy.dms_flux, [0.48 * 0.75 * RAYLEIGH, 0.48 * RAYLEIGH], rtol=1e-5)


def test_without_the_schmidt_factor():
    assert ONE.tracer.flux("GM12", schmidt=False).transfer_velocity == pytest.approx(2.1 * 7 - 2.8)


@given(st.floats(0, 30), st.floats(-1, 35), st.floats(0, 50))
def test_units_and_names_do_not_matter(wind, sst, dms):
    usual = points(wind_speed=wind, sst=sst, dms=dms).tracer.flux(wind_kind="mean")
    other = points(U=(wind * 3.6, "km/h"), tos=(sst + 273.15, "K"), DMS=(dms * 1e-6, "mol m-3"))
    assert other.tracer.flux(wind_kind="mean", wind_speed="U").dms_flux == pytest.approx(
        float(usual.dms_flux), rel=1e-9
    )


def test_names_are_protected_and_overwrite_drops_what_followed(grid, dms_model):
    first = grid.tracer.predict(dms_model).tracer.flux()
    with pytest.raises(ValueError, match="already has 'dms_flux'"):
        first.tracer.flux("GM12")
    both = first.tracer.flux("GM12", name="gm")
    assert {"gm", "gm_lower", "gm_transfer_velocity"} <= set(both)
    np.testing.assert_allclose(both.gm, both.dms_flux_alternative)
    again = both.tracer.predict(dms_model, uncertainty=False, overwrite=True)
    assert set(again) == {*grid, "dms"}


def test_companions_pass_through(grid, dms_model, never_computes):
    with never_computes():
        result = grid.chunk(month=5).tracer.predict(dms_model, members=True).tracer.flux()
    result = result.compute()
    for suffix in ("lower", "upper", "std", "median", "members"):
        expected = result[f"dms_{suffix}"] * result.dms_flux / result.dms
        xr.testing.assert_allclose(result[f"dms_flux_{suffix}"], expected)
    xr.testing.assert_equal(result.dms_flux_applicable, result.dms_applicable)
    assert result.dms_flux_std.attrs["error_transform"] == "log"


def test_monthly_dms_meets_hourly_winds():
    times = pd.date_range("2001-01-31 22:00", periods=4, freq="h")
    ds = ONE.assign(
        dms=("month", np.arange(1.0, 13), {"units": "nM"}), wind_speed=ONE.wind_speed.expand_dims(time=times)
    ).assign_coords(month=np.arange(1, 13))
    flux = ds.tracer.flux().dms_flux
    assert flux.dims == ("time",)
    np.testing.assert_allclose(flux, 0.24 * INSTANTANEOUS * np.array([1, 1, 2, 2]), rtol=1e-5)


def test_odd_arrays_and_threads():
    import pint_xarray  # noqa: F401

    expected = TABLE.tracer.flux("GM12").dms_flux.values
    masked = TABLE.assign(dms=TABLE.dms.copy(data=np.ma.masked_array([2.0] * 4, [0, 0, 0, 1])))
    np.testing.assert_allclose(masked.tracer.flux("GM12").dms_flux, [*expected[:3], np.nan])
    quantified = TABLE.pint.quantify(dms="nmol/L", wind_speed="m/s")
    variants = [TABLE.astype(np.float32), TABLE.astype(np.int16), quantified] * 3
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda ds: ds.tracer.flux("GM12"), variants):
            np.testing.assert_allclose(result.dms_flux, expected)
    assert TABLE.isel(obs=[]).tracer.flux("GM12").dms_flux.size == 0
    assert set(TABLE) == {"wind_speed", "sst", "dms"}


def test_mcnabbs_grids_give_the_measured_summer_flux(data, surface_1deg):
    published = xr.load_dataset(data / "published/mcnabb2022_nesap.nc")
    drivers = surface_1deg[["wind_speed", "sst"]].sel(month=[6, 7, 8]).tracer.regrid(published)
    ds = published.merge(drivers).tracer.fill_gaps(["wind_speed", "sst"])
    for name, expected in {"dms_ann": 0.24, "dms_rfr": 0.21}.items():
        total = ds.tracer.flux("GM12", schmidt=False, dms=name).tracer.total("dms_flux")
        assert total.dms_flux == pytest.approx(expected, rel=0.05)
        assert total.dms_flux.attrs["days_covered"] == 92


@pytest.mark.parametrize("shape", [1.0, 2.0, 3.5])
def test_an_own_formula_is_averaged_over_mean_winds_once_and_not_for_each_cell(shape):
    winds = np.r_[0, 0.004, np.nan, np.random.default_rng(0).uniform(0, 15, 50_000)]
    evaluated = []

    def cubic(wind):
        evaluated.append(wind.size)
        return 3 + 0.1 * wind + 0.064 * wind**2 + 0.011 * wind**3

    sea = points(dms=np.full(winds.size, 2.0), sst=np.full(winds.size, 12.0), wind_speed=winds)
    own, built_in = (
        sea.tracer.flux(method, wind_kind="mean", weibull_shape=shape).dms_flux for method in (cubic, "W09")
    )
    np.testing.assert_allclose(own, built_in, rtol=1e-6)
    assert sum(evaluated) < 20 * winds.size
