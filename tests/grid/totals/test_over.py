"""Means and totals that keep the map."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import xocean_ml as xo
from tests.builders import points
from tests.grid.totals.cubes import area, cube, days, flux, metres, with_errors


def assert_same(found, expected):
    np.testing.assert_allclose(found.transpose(*expected.dims), expected)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.sampled_from([["depth"], ["time"], ["time", "depth"]]),
    st.permutations(["time", "depth", "lat", "lon"]),
    st.sampled_from([None, {"time": 4}, {"depth": 2, "lon": 3}]),
)
def test_means_agree_with_xarray(over, order, chunks):
    ds = cube()
    given = ds.transpose(*order, ...)
    found = (given.chunk(chunks) if chunks else given).tracer.mean("nickel", over=over).nickel
    assert_same(found, ds.nickel.weighted(days(ds) * metres(ds)).mean(over))
    assert (found.chunks is None) == (chunks is None)


def test_column_inventories_add_up_to_the_whole(never_computes):
    ds = cube()
    with never_computes():
        columns = ds.chunk(time=4).tracer.total("nickel", over="depth")
    assert columns.nickel.units == "mol m-2"
    assert_same(columns.nickel, (ds.nickel * 1e-6 * metres(ds)).sum("depth", min_count=1))
    whole = ds.tracer.total("nickel").nickel
    layers = ds.tracer.total("nickel", {"depth": [0, 250, 1000]}, "depth")
    for maps in (columns, layers, ds.tracer.total("nickel", over=["depth", "time"])):
        again = maps.tracer.total("nickel").nickel
        assert (again.values, again.units) == (pytest.approx(float(whole)), "Tmol")
    classes = ds.tracer.total("nickel", {"temperature": [5, 10, 20]}, "depth")
    assert_same(classes.nickel.sum("temperature") + classes.nickel_ungrouped, columns.nickel)


def test_the_means_of_layers_add_up_by_the_water_in_them():
    ds = cube()
    layers = ds.tracer.mean("nickel", {"depth": [0, 250, 6000]}, "depth")
    assert layers.tracer.mean("nickel").nickel == pytest.approx(float(ds.tracer.mean("nickel").nickel))


@pytest.mark.parametrize("by", [None, "month", "time"])
def test_what_a_flux_amounts_to_adds_up_to_its_total(by, tmp_path):
    ds = flux()
    maps = ds.tracer.total("dms_flux", by, "time")
    amounts = maps.dms_flux.sum(by, min_count=1) if by else maps.dms_flux
    assert_same(amounts, (ds.dms_flux * 1e-6 * days(ds)).sum("time", min_count=1))
    path = maps.tracer.to_netcdf(
        tmp_path / "amounts.nc", metadata={"climatology_period": "2003-2005"} if by == "month" else None
    )
    with xo.open_grid(path) as read:
        for again in (
            maps.tracer.total("dms_flux").dms_flux,
            read.tracer.total("dms_flux").dms_flux.compute(),
        ):
            assert (again, again.units) == (pytest.approx(float(ds.tracer.total("dms_flux").dms_flux)), "Tg")


def test_gaps_in_time_show_on_the_map():
    ds = flux()
    expected = ds.dms_flux.isnull().weighted(days(ds)).mean("time")
    assert_same(ds.tracer.total("dms_flux", over="time").missing_share, expected.where(expected < 1))
    both = cube().tracer.total("nickel", over=["depth", "time"])
    gaps = cube().nickel.isel(lat=2, lon=0).isnull().weighted(days(ds) * metres(cube())).mean()
    assert both.missing_share[2, 0] == pytest.approx(float(gaps))


def test_yearly_maps_keep_their_marks_and_weights():
    ds = flux().fillna(1.0)
    yearly = ds.tracer.mean("dms_flux", "year", "time")
    assert yearly.dms_flux.dims == ("year", "lat", "lon")
    again = yearly.tracer.mean("dms_flux", "year", "time")
    assert_same(again.dms_flux, yearly.dms_flux)
    assert again.year_is_partial.equals(yearly.year_is_partial.drop_vars("days_covered"))
    assert yearly.tracer.mean("dms_flux", by="year").year_is_partial.values.tolist() == [True, False, True]
    assert_same(
        yearly.tracer.mean("dms_flux", over="time").dms_flux, ds.tracer.mean("dms_flux", over="time").dms_flux
    )


@pytest.mark.parametrize("measure", ["thickness", "volume", "coverage"])
def test_partial_cells_count_in_part(measure):
    ds = cube()
    share = xr.DataArray(np.random.default_rng(0).uniform(0.2, 1, (3, 3, 4)), dims=("depth", "lat", "lon"))
    share[0, 1:] = 1
    if measure == "coverage":
        ds["nickel_coverage"], ds.nickel.attrs["ancillary_variables"] = share, "nickel_coverage"
    else:
        size, units = (metres(ds), "m") if measure == "thickness" else (metres(ds) * area(ds), "m3")
        ds.coords["size"] = (share * size).drop_attrs().assign_attrs(units=units).variable
        ds.nickel.attrs["cell_measures"] = f"{measure}: size"
    expected = (ds.nickel * 1e-18 * share * metres(ds) * area(ds) * days(ds) / days(ds).sum()).sum()
    columns = ds.tracer.total("nickel", over="depth")
    assert columns.tracer.total("nickel").nickel == pytest.approx(float(expected))
    steady = ds.assign(nickel=ds.nickel.fillna(1.0))
    assert steady.tracer.mean("nickel", over="time").tracer.total("nickel").nickel == pytest.approx(
        float(steady.tracer.total("nickel").nickel)
    )


def test_a_reduced_map_is_a_map_like_any_other(tmp_path):
    ds = with_errors(cube())
    ds["nickel_applicable"] = (ds.depth < 500) | (ds.lon > 100)
    ds.nickel.attrs["ancillary_variables"] += " nickel_applicable"
    maps = ds.tracer.total("nickel", "year", ["depth", "time"])
    assert maps.nickel_applicable.isel(year=1, lat=2).values.tolist() == [0, 1, 1, 1]
    one = maps.sel(year=2004)
    one.tracer.plot.map("nickel")
    plt.close("all")
    whole = one.tracer.total("nickel")
    moved = one.tracer.regrid(30, "conservative").tracer.total("nickel")
    assert moved.nickel == pytest.approx(float(whole.nickel))
    assert "nickel_upper" in moved
    one.tracer.to_netcdf(tmp_path / "columns.nc")
    with xo.open_grid(tmp_path / "columns.nc") as read:
        assert read.tracer.total("nickel").nickel_std.values == pytest.approx(
            float(whole.nickel_std), rel=1e-5
        )
    maps.tracer.to_netcdf(tmp_path / "years.nc")
    with xr.open_dataset(tmp_path / "years.nc") as read:
        assert read.year_is_partial.values.tolist() == [True, False, True]


def test_sections_and_profiles():
    ds = cube()
    columns = ds.tracer.total("nickel", over="depth").nickel
    for where in ({"lon": 2}, {"lon": 2, "lat": 1, "time": 0}):
        assert_same(ds.isel(where).tracer.total("nickel", over="depth").nickel, columns.isel(where))


@pytest.mark.parametrize(
    ("ds", "name", "by", "over", "message"),
    [
        (cube(), "nickel", None, "lat", "over= takes"),
        (cube(), "nickel", None, "time", "no total over time"),
        (cube(), "nickel", "basin", "depth", "only divides the map"),
        (flux(), "dms_flux", None, "depth", "on depth levels"),
        (flux().isel(time=[0, 3, 4]), "dms_flux", None, "time", "Pass period="),
        (
            points(nickel=([1.0], "nM"), depth=[5.0], lat=[0.0], lon=[0.0]),
            "nickel",
            None,
            "depth",
            "tracer.bin",
        ),
    ],
)
def test_what_cannot_be_a_map_says_why(ds, name, by, over, message):
    with pytest.raises(ValueError, match=message):
        ds.tracer.total(name, by, over)
