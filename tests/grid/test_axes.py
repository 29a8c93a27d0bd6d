import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from xocean_ml.grid.geometry.axes import Axes, unwrapped
from xocean_ml.grid.geometry.edges import cell_bounds, is_periodic
from xocean_ml.grid.geometry.sphere import chord_to_km, km_between, lat_lon, unit_vectors


def test_layouts():
    def layout(lat, lon):
        ds = xr.Dataset(
            {"latitude": (lat, np.ones([2] * len(lat))), "nav_lon": (lon, np.ones([2] * len(lon)))}
        )
        return Axes.of(ds).layout

    assert [layout(["y"], ["x"]), layout(["n"], ["n"]), layout(["y"], [])] == [
        "rectilinear",
        "points",
        "partial",
    ]
    assert layout(["y", "x"], ["y", "x"]) == "curvilinear"


def test_distance():
    ends = unit_vectors(np.array([0, 90]), np.array([-540, 3]))
    assert chord_to_km(np.linalg.norm(ends[0] - ends[1])) == pytest.approx(6371 * np.pi / 2)


def test_a_region_across_the_date_line_is_unwrapped():
    assert unwrapped([-179, -178, 178, 179]).tolist() == [181, 182, 178, 179]
    assert not is_periodic(cell_bounds(xr.Dataset(coords={"lon": [-179, -178, 179, 180]}), "lon"))


@given(st.integers(3, 500), st.floats(-360, 20), st.booleans(), st.sampled_from(["float32", "float64"]))
def test_global_longitudes_tile_one_turn(count, west, repeat, dtype):
    lon = np.linspace(west, west + 360, count + repeat, endpoint=repeat).astype(dtype)
    widths = np.diff(cell_bounds(xr.Dataset(coords={"lon": lon}), "lon"))
    assert widths.sum() == pytest.approx(360, rel=1e-12)
    np.testing.assert_allclose(widths[widths > 0], 360 / count, rtol=1e-3)


def test_latitudes_reach_the_poles_and_no_further():
    gaussian = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(94)[0]))
    for lat in (gaussian, np.arange(90, -91, -2)):
        assert np.diff(cell_bounds(xr.Dataset(coords={"lat": lat}), "lat")).sum() == pytest.approx(180)


def test_stated_bounds_in_any_layout_and_unit(never_computes):
    bounds = xr.Variable(("side", "lev", "time"), np.array([[0, -100], [-100, -900]])[:, :, None] * [1, 1, 1])
    attrs = {"units": "cm", "positive": "up", "bounds": "edges"}
    ds = xr.Dataset({"edges": bounds}, {"lev": ("lev", [-50, -300], attrs)}).chunk()
    with never_computes():
        np.testing.assert_allclose(cell_bounds(ds, "depth"), [[0, 1], [1, 9]])


def test_one_cell_needs_bounds():
    ds = xr.Dataset({"edges": (("lon", "side"), [[0, 360]])}, {"lon": [180]})
    with pytest.raises(ValueError, match="Add bounds"):
        cell_bounds(ds, "lon")
    ds.lon.attrs["bounds"] = "edges"
    assert cell_bounds(ds, "lon").tolist() == [[0, 360]]


def test_positions_come_back_from_vectors_and_both_great_circles_agree():
    rng = np.random.default_rng(0)
    lat, lon = rng.uniform(-89, 89, (2, 50)), rng.uniform(-180, 180, (2, 50))
    starts, ends = vectors = unit_vectors(lat, lon)
    np.testing.assert_allclose(lat_lon(3 * vectors), [lat, lon], atol=1e-9)
    expected = 6371 * np.arccos((starts * ends).sum(axis=-1))
    np.testing.assert_allclose(chord_to_km(np.linalg.norm(starts - ends, axis=-1)), expected)
    np.testing.assert_allclose(list(map(km_between, lat[0], lon[0], lat[1], lon[1])), expected)
