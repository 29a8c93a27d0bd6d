import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import xocean_ml as xo
from tests.builders import filled, globe, points
from xocean_ml.grid.geometry.sphere import unit_vectors
from xocean_ml.quantities.door.uncertainty import ErrorStructure

EARTH = 4 * np.pi * 6371e3**2
TG_PER_DAY = EARTH * 1e-6 * 32.06 * 1e-12


def flux_on(ds, value=1.0):
    return filled(ds, "dms_flux", value, "umol m-2 d-1")


def with_depth(ds):
    bounds = (("depth", "nv"), [[0, 100], [100, 400], [400, 4000.0]])
    return ds.assign_coords(
        depth=("depth", [50.0, 250, 2200], {"units": "m", "bounds": "depth_bnds"})
    ), bounds


def test_flux_totals_use_true_areas_and_month_lengths():
    ds = flux_on(globe().assign_coords(month=np.arange(1, 13)))
    total = ds.tracer.total("dms_flux").dms_flux
    assert (float(total), total.units) == (pytest.approx(365 * TG_PER_DAY), "Tg")
    np.testing.assert_allclose(
        ds.tracer.total("dms_flux", by="month").dms_flux[:3] / TG_PER_DAY, [31, 28, 31]
    )
    assert ds.sel(month=2).tracer.total("dms_flux").dms_flux == pytest.approx(28 * TG_PER_DAY)
    rate = flux_on(globe()).tracer.total("dms_flux").dms_flux
    assert (float(rate), rate.units) == (pytest.approx(365 * TG_PER_DAY), "Tg yr-1")


@pytest.mark.parametrize(
    ("freq", "calendar", "days"), [("MS", "standard", 91), ("MS", "360_day", 90), ("6h", "noleap", 0.75)]
)
def test_time_axes_cover_their_own_period(freq, calendar, days):
    ds = flux_on(
        globe().assign_coords(time=xr.date_range("2004-01-01", periods=3, freq=freq, calendar=calendar))
    )
    assert ds.tracer.total("dms_flux").dms_flux == pytest.approx(days * TG_PER_DAY)
    assert ds.tracer.total("dms_flux", by="year").dms_flux.sel(year=2004) == pytest.approx(days * TG_PER_DAY)


def test_inventories_use_volumes_and_average_over_time():
    frame, bounds = with_depth(globe().assign_coords(month=[1, 2]))
    ds = filled(frame, "nickel", 5.0, "nmol L-1").assign_coords(depth_bnds=bounds)
    total = ds.tracer.total("nickel").nickel
    assert (float(total), total.units) == (pytest.approx(5e-6 * EARTH * 4000 * 1e-12), "Tmol")
    shares = ds.tracer.total("nickel", by={"depth": [0, 250, 4000]}).nickel / total
    np.testing.assert_allclose(shares, [250 / 4000, 3750 / 4000])
    ds["nickel"].attrs["units"] = "nmol/kg"
    assert ds.tracer.total("nickel").nickel == pytest.approx(1.025 * float(total))


@given(st.integers(0, 35), st.booleans(), st.booleans(), st.sampled_from([None, {"lat": 5}, {"month": 1}]))
def test_layout_does_not_matter_and_groups_add_up(turn, flip, transpose, chunks):
    frame = globe().assign_coords(month=[1, 2])
    values = np.random.default_rng(0).uniform(size=(18, 36, 2))
    ds = flux_on(frame, np.where(values < 0.2, np.nan, values))
    weights = np.cos(np.radians(ds.lat)) * xr.DataArray([31, 28], dims="month")
    expected = ds.dms_flux.weighted(weights).mean()
    other = ds.roll(lon=turn, roll_coords=True).isel(lat=slice(None, None, -1 if flip else 1))
    other = other.assign_coords(lon=(other.lon + 180) % 360 - 180)
    other = other.transpose("lon", "month", "lat") if transpose else other
    other = other.chunk(chunks) if chunks else other
    assert other.tracer.mean("dms_flux").dms_flux.values == pytest.approx(float(expected), rel=1e-12)
    parts = other.tracer.total("dms_flux", by={"month": None, "lat": 25}).dms_flux
    assert parts.sum().values == pytest.approx(float(ds.tracer.total("dms_flux").dms_flux), rel=1e-12)


def test_a_cell_on_the_equator_is_shared_between_hemispheres():
    ds = flux_on(xr.Dataset(coords={"lat": np.arange(-90.0, 91, 10), "lon": np.arange(0.0, 360, 10)}))
    north, south = ds.tracer.total("dms_flux", by="hemisphere").dms_flux.values
    assert north == pytest.approx(south)


def test_a_total_says_how_much_of_the_sea_it_covers(truth):
    flux = truth.tracer.flux()
    assert flux.tracer.total("dms_flux").sea_share == pytest.approx(1, abs=0.06)
    assert flux.where(flux.lat < 0).tracer.total("dms_flux").sea_share == pytest.approx(0.57, abs=0.04)
    nothing = flux.where(flux.lat > 100).tracer.total("dms_flux")
    assert nothing.dms_flux.isnull() and nothing.sea_share == 0


def test_samples_sections_and_extra_dimensions():
    samples = points(dms=[1.0, 3.0, 8.0], lat=[10.0, 80, -40], lon=[330.0, 0, 200], month=[1, 1, 2])
    assert samples.tracer.mean("dms").dms == 4
    assert samples.tracer.mean("dms", by="month").dms.values.tolist() == [2, 8]
    assert samples.tracer.mean("dms", by="basin").dms.sel(basin="Pacific") == 8
    ds = flux_on(globe().assign_coords(run=["a", "b"]), [1.0, 2.0])
    np.testing.assert_allclose(ds.tracer.mean("dms_flux").dms_flux.sel(run=["b", "a"]), [2, 1])
    np.testing.assert_allclose(ds.isel(lon=0).chunk(run=1).tracer.mean("dms_flux").dms_flux, [1, 2])
    assert ds.isel(lon=0, lat=0, run=1).tracer.mean("dms_flux").dms_flux == 2


def test_barium_means_leave_out_the_black_sea():
    ds = filled(globe(2.0), "barium", 50.0, "nmol/kg")
    ds["barium"].loc[{"lat": 43, "lon": 35}] = 400
    assert ds.tracer.mean("barium").barium == pytest.approx(50)


@pytest.mark.parametrize(
    ("ds", "name", "by", "message"),
    [
        (filled(globe(), "sst", 1, "degC"), "sst", None, "neither a concentration nor a flux"),
        (filled(globe(), "dms", 1, "nM"), "dms", None, "needs a depth axis"),
        (flux_on(globe()).isel(lon=0), "dms_flux", None, "latitude-longitude grid"),
        (flux_on(globe()), "dms_flux", "month", "needs a month"),
        (flux_on(globe()), "dms_flux", "ocean", "not a grouping"),
        (flux_on(globe()).isel(lat=[]), "dms_flux", None, "is empty"),
    ],
)
def test_what_has_no_total_says_why(ds, name, by, message):
    with pytest.raises(ValueError, match=message):
        ds.tracer.total(name, by)


def uncertain(structure):
    ds = flux_on(globe(20.0).assign_coords(month=[1, 2, 12]), 10.0)
    ds = filled(ds, "dms_flux_std", np.random.default_rng(0).uniform(1, 2, ds.dms_flux.shape), "umol m-2 d-1")
    ds["dms_flux"].attrs["ancillary_variables"] = "dms_flux_std"
    ds["dms_flux_std"].attrs |= structure.to_attrs() if structure else {}
    return ds


def test_the_error_of_a_mean_equals_the_full_covariance_sum(never_computes):
    ds = uncertain(ErrorStructure("none", 0.1, 0.9, 3000.0, 100.0, 2.0))
    lat, lon, month = (axis.values.ravel() for axis in xr.broadcast(ds.lat, ds.lon, ds.month))
    weights = np.cos(np.radians(lat)) * np.where(month == 2, 28, 31)
    errors = weights * ds.dms_flux_std.values.ravel() / weights.sum()
    km = 6371 * np.arccos((unit_vectors(lat, lon) @ unit_vectors(lat, lon).T).clip(-1, 1))
    apart = np.minimum((month[:, None] - month) % 12, (month - month[:, None]) % 12)
    expected = np.sqrt(errors @ (0.1 + 0.9 * np.exp(-km / 3000 - apart / 2)) @ errors)
    with never_computes():
        mean = ds.chunk(month=1).tracer.mean("dms_flux")
    assert mean.dms_flux_std.values == pytest.approx(expected, rel=1e-4)
    assert mean.dms_flux_upper.values == pytest.approx(10 + 1.6449 * expected, rel=1e-4)


def test_no_interval_without_the_errors_structure():
    assert "dms_flux_lower" not in uncertain(None).tracer.total("dms_flux")


def test_extrapolated_cells_are_reported_and_share_their_error():
    ds = uncertain(ErrorStructure("none", 0.0, 0.1, 100.0, 100.0, 1.0))
    ds["dms_flux"].attrs["ancillary_variables"] += " dms_flux_applicable"
    half, none = (
        ds.assign(dms_flux_applicable=(ds.lon < edge) * 1.0).tracer.mean("dms_flux") for edge in (180, 0)
    )
    assert half.dms_flux_outside_share == pytest.approx(0.5)
    assert none.dms_flux_std == pytest.approx(float(ds.tracer.mean("dms_flux_std").dms_flux_std))


def test_curvilinear_areas_from_corners_and_from_centres(data):
    ds = xo.open_grid(data / "layouts/tos_ocean_bipolar_grid.nc")
    exact = ds.tracer.mean("sst")
    assert exact.sea_share.values == pytest.approx(1, abs=0.03)
    assert ds.drop_vars(["lat_bnds", "lon_bnds"]).tracer.mean("sst").sst.values == pytest.approx(
        exact.sst.values, abs=0.1
    )


def test_emissions_keep_the_total_with_zero_over_land(truth):
    flux = truth.tracer.flux()
    expected = float(flux.tracer.total("dms_flux").dms_flux)
    for source in (flux, flux.tracer.regrid(10, "conservative")):
        emitted = source.tracer.emissions((4, 5))
        assert emitted.dms_emission.units == "kg m-2 s-1"
        assert emitted.dms_emission.notnull().all()
        assert (emitted.dms_emission.sel(lat=50, lon=90, method="nearest") == 0).all()
        assert emitted.tracer.total("dms_emission").dms_emission == pytest.approx(expected, rel=1e-9)
    one = flux_on(globe()).tracer.emissions()
    np.testing.assert_allclose(one.dms_emission, 62.13e-9 / 86400)


def test_hourly_emissions_from_a_monthly_climatology(truth):
    times = pd.date_range("2001-06-30", periods=48, freq="h")
    winds = truth.wind_speed.sel(month=6, drop=True).expand_dims(time=times)
    flux = truth.assign(wind_speed=winds).tracer.flux()
    emitted = flux.tracer.emissions(12)
    assert set(emitted.dms_emission.dims) == {"time", "lat", "lon"}
    total = emitted.tracer.total("dms_emission").dms_emission
    assert total == pytest.approx(float(flux.tracer.total("dms_flux").dms_flux))
    assert total.days_covered == pytest.approx(2)


def test_sites_get_intervals_and_omega_at_their_own_pressure(data, interior):
    samples = xo.read_observations(data / "observations/barium_woce_p01w.csv")
    model = samples.tracer.fit("barium", ["silicate", "depth"], "linear")
    product = interior.tracer.predict(model).tracer.barite_saturation()
    sites = points(lat=[30.0, 30.0], lon=[-160.0, -160.0], depth=[5800.0, 5950.0])
    found = product.tracer.at_sites(sites, bottom=True)
    assert found.barium[0] == found.barium[1]
    assert (found.height_above_site > 0).all()
    assert (
        (found.omega_barite_lower < found.omega_barite) & (found.omega_barite < found.omega_barite_upper)
    ).all()
    assert found.omega_barite_alternative[1] < found.omega_barite_alternative[0] < found.omega_barite[0]
