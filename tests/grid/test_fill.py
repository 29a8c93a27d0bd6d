import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.interpolate import RBFInterpolator
from scipy.sparse import csgraph

from xocean_ml.grid.geometry.sphere import unit_vectors

METHODS = ["nearest", "rbf"]
N = np.nan


def chart(values, sea=True, step=1.0):
    values = np.array(values, float)
    coords = {"lat": step * np.arange(values.shape[0]), "lon": step * np.arange(values.shape[1])}
    return xr.Dataset(
        {"x": (("lat", "lon"), values), "sea": (("lat", "lon"), np.ones(values.shape, bool) & sea)}, coords
    )


@pytest.mark.parametrize("method", METHODS)
def test_nothing_crosses_an_isthmus_even_at_a_corner(method):
    sea = ~np.eye(4, dtype=bool)
    values = np.where(np.triu(sea), 1.0, N)
    assert chart(values, sea).tracer.fill_gaps(method=method, sea="sea").x.count() == 6
    values[3, 0] = 9
    result = chart(values, sea).tracer.fill_gaps(method=method, sea="sea")
    np.testing.assert_equal(result.x.values, np.where(sea, np.where(np.triu(sea), 1, 9), N))
    assert result.x_filled.sum() == 5 and result.x_filled.count() == 12
    assert result.x.ancillary_variables == "x_filled"


@pytest.mark.parametrize("method", METHODS)
def test_distance_is_the_way_by_sea(method):
    sea = np.array([[1, 0, 1], [1, 0, 1], [1, 1, 1]], bool)
    ds = chart([[5, N, N], [N, N, N], [N, N, N]], sea)
    way = 111.2 * (2 + 2 * np.sqrt(2))
    assert ds.tracer.fill_gaps(method=method, sea=ds.sea, max_distance=way + 2).x[0, 2] == 5
    assert ds.tracer.fill_gaps(method=method, sea=ds.sea, max_distance=way - 2).x[0, 2].isnull()


def test_only_a_global_grid_is_periodic():
    values = [[N] * 35 + [1]] * 2
    for step, reached in ((10, True), (9, False)):
        result = chart(values, step=step).tracer.fill_gaps(sea="sea", max_distance=1200)
        assert bool(result.x[0, 0] == 1) == reached


def test_rbf_agrees_with_scipy():
    values = np.add.outer(np.arange(5.0), np.arange(5.0) ** 2)
    values[1, 2] = N
    ds = chart(values, step=0.25)
    points, known = unit_vectors(ds.lat.values[:, None], ds.lon.values), ~np.isnan(values)
    expected = RBFInterpolator(points[known], values[known], kernel="linear")(points[~known])
    assert ds.tracer.fill_gaps(method="rbf", sea="sea").x[1, 2] == pytest.approx(expected[0], rel=1e-5)


@given(st.integers(0, 1000), st.sampled_from(METHODS))
def test_values_are_kept_and_fills_stay_in_range(seed, method):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((8, 9)) < 0.5, rng.uniform(1, 2, (8, 9)), N)
    ds = chart(values, rng.random((8, 9)) < 0.7).astype("float32")
    result = ds.tracer.fill_gaps(method=method, sea="sea")
    np.testing.assert_array_equal(result.x.where(result.x_filled == 0), ds.x)
    assert result.x.dtype == "float32" and not ((result.x < 1) | (result.x > 2)).any()
    assert not result.x_filled.where(ds.sea == 0).sum()


@pytest.mark.parametrize("method", METHODS)
def test_default_sea_layout_and_laziness(surface, method, never_computes):
    ds = surface[["sst", "sss", "wind_speed"]].isel(month=[0, 1]).copy(deep=True)
    ds["wind_speed"] = ds.wind_speed.fillna(5)
    ds["sst"] = ds.sst.where((abs(ds.lon) < 177) & (ds.lon % 20 != 1))
    expected = ds.tracer.fill_gaps("sst", method=method)
    assert expected.sst.count() > 0.99 * ds.sss.count() and not expected.sst.where(ds.sss.isnull()).count()
    other = ds.roll(lon=7, roll_coords=True).transpose("lon", "month", "lat").chunk(lon=50, month=1)
    with never_computes():
        result = other.tracer.fill_gaps("sst", method=method)
    xr.testing.assert_allclose(result.sortby("lon").transpose("month", "lat", "lon"), expected)


def test_elevation_keeps_the_sea_floor_dry():
    ds = chart([[1, N, N]] * 2).drop_vars("sea").expand_dims(depth=[0, 100])
    ds.depth.attrs["units"] = "m"
    ds["elevation"] = (("lat", "lon"), [[-500.0, -50, 10]] * 2, {"units": "m"})
    np.testing.assert_equal(ds.tracer.fill_gaps("x").x.isel(lat=0).values, [[1, 1, N], [1, N, N]])


def test_companions_follow_and_a_second_fill_keeps_the_flag():
    ds = chart([[1, np.inf, N]] * 2)
    ds = ds.assign(x_upper=ds.x + 1, x_coverage=(ds.x == 1) / 2)
    ds.x.attrs["ancillary_variables"] = "x_upper x_coverage"
    result = ds.tracer.fill_gaps(sea="sea", max_distance=120).tracer.fill_gaps(sea="sea", max_distance=120)
    rows = [result[name].values[0].tolist() for name in ("x", "x_upper", "x_coverage", "x_filled")]
    assert rows == [[1, 1, 1], [2, 2, 2], [0.5, 1, 1], [0, 1, 1]]
    assert ds.x.ancillary_variables == "x_upper x_coverage" and ds.x[0, 2].isnull()


def test_bad_input():
    ds = chart([[N, N]] * 2)
    assert ds.tracer.fill_gaps(sea="sea").x.isnull().all()
    with pytest.raises(ValueError, match="other cells"):
        ds.tracer.fill_gaps(sea=ds.sea.assign_coords(lat=[5, 6]))
    with pytest.raises(ValueError, match="is unknown"):
        ds.tracer.fill_gaps(method="kriging")
    with pytest.raises(ValueError, match="two axes"):
        ds.isel(lat=0).tracer.fill_gaps()


@pytest.mark.parametrize("method", METHODS)
def test_winds_reach_the_coast_of_a_finer_grid(data, method):
    fine = xr.load_dataset(data / "published/mcnabb2022_nesap.nc")
    coarse = xr.load_dataset(data / "grids/surface_monthly_1deg.nc")[["wind_speed"]].sel(month=fine.month)
    winds, sea = coarse.tracer.regrid(fine), fine.dms_ann.notnull()
    result = winds.tracer.fill_gaps(method=method, sea=sea)
    assert result.wind_speed_filled.sum() > 1000
    for month in fine.month:
        # The mask has inlets that it cuts off from the sea, and only those stay empty.
        waters = ndimage.label(sea.sel(month=month))[0]
        with_wind = np.isin(waters, waters[winds.wind_speed.sel(month=month).notnull()])
        assert (result.wind_speed.sel(month=month).notnull().values == with_wind)[waters > 0].all()


@given(st.integers(0, 1000), st.sampled_from([3.0, 30.0]), st.sampled_from([0.05, 0.6]))
def test_each_fill_comes_by_the_shortest_way_that_scipy_finds(seed, step, share_known):
    rng, shape = np.random.default_rng(seed), (7, 12)
    sea = rng.random(shape) < 0.8
    known = sea & (rng.random(shape) < share_known)
    ds = chart(np.where(known, np.arange(sea.size).reshape(shape), N), sea, step)
    ds = ds.assign_coords(lat=np.linspace(62, 86, 7))
    row, column = np.divmod(np.arange(sea.size), 12)
    apart = np.abs(column[:, None] - column)
    touch = (np.abs(row[:, None] - row) <= 1) & ((apart <= 1) | ((apart == 11) & (step == 30)))
    corner = sea[row[:, None], column]
    points = unit_vectors(ds.lat.values[row], ds.lon.values[column])
    km = 6371 * np.arccos(np.clip(points @ points.T, -1, 1))
    ways = csgraph.dijkstra(km * (touch & np.outer(sea, sea) & (corner | corner.T)))
    shortest = ways[:, known.ravel()].min(axis=1, initial=np.inf)
    source = ds.tracer.fill_gaps("x", sea="sea", max_distance=1500).x.values.ravel()
    reached = np.flatnonzero(shortest <= 1500)
    np.testing.assert_array_equal(np.flatnonzero(~np.isnan(source)), reached)
    np.testing.assert_allclose(ways[reached, source[reached].astype(int)], shortest[reached])
