import calendar

import dask.array
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import LogNorm

import xocean_ml as xo
from xocean_ml.plot.parts.mesh import Mesh


def drawn(figure, panel=0):
    return figure.axes[panel].collections[0]


def cells(figure, panel=0):
    """The longitude, latitude and value of each cell on the page."""
    corners = np.asarray(drawn(figure, panel).get_coordinates())
    centres = (corners[1:, 1:] + corners[:-1, :-1]) / 2
    return centres[..., 0], centres[..., 1], drawn(figure, panel).get_array().filled(np.nan)


def flat(ocean, name, units="1"):
    return xr.Dataset({name: ocean.barium[0, 0].drop_attrs(deep=False).assign_attrs(units=units)})


def test_the_default_is_the_top_level_weighted_by_days(ocean, words):
    before = ocean.copy(deep=True)
    figure = ocean.isel(depth=slice(None, None, -1)).tracer.plot.map()
    days = [calendar.monthrange(2001, month)[1] for month in range(1, 13)]
    np.testing.assert_allclose(cells(figure)[2], np.average(ocean.barium[:, 0], axis=0, weights=days))
    assert {"Dissolved barium, 5 m, annual mean", "Dissolved barium (nmol kg⁻¹)"} <= set(words(figure))
    assert drawn(figure).get_rasterized() and drawn(figure).cmap.name == "haline"
    assert plt.get_fignums() == [figure.number]
    xr.testing.assert_identical(ocean, before)


@settings(max_examples=12)
@given(st.integers(0, 35), st.integers(2, 36), st.sampled_from([-180, 0, 20]), st.booleans())
def test_each_value_lies_at_its_place(start, count, west, flipped):
    lon = (5.0 + 10 * (start + np.arange(count)) - west) % 360 + west
    ds = xr.Dataset(coords={"lon": np.sort(lon), "lat": [10.0, 20, 30][:: -1 if flipped else 1]})
    figure = ds.assign(x=ds.lon % 360 + 1000 * ds.lat).tracer.plot.map()
    x, y, values = cells(figure)
    np.testing.assert_allclose(values, x % 360 + 1000 * y)
    assert np.ptp(figure.axes[0].get_xlim()) == pytest.approx(10 * count)
    plt.close(figure)


def test_hatching_covers_exactly_the_cells_that_are_not_applicable(ocean, words):
    figure = ocean.tracer.plot.map(month=3)
    patch = figure.axes[0].patches[0]
    assert patch.get_hatch() and patch.get_path().get_extents().extents.tolist() == [190, 20, 210, 30]
    assert "Model not applicable" in words(figure)
    assert "Model not applicable for some or all of the period" in words(ocean.tracer.plot.map())
    clear = ocean.tracer.plot.map(month=4)
    assert not clear.axes[0].patches and clear.axes[0].get_legend() is None


@given(st.lists(st.booleans(), min_size=12, max_size=12))
def test_an_outline_holds_its_cells_and_no_others(chosen):
    mask = np.reshape(chosen, (3, 4))
    path = Mesh(np.arange(5.0), np.arange(4.0)).outline(mask)
    for (row, column), wanted in np.ndenumerate(mask):
        assert path.contains_point((column + 0.5, row + 0.5)) == wanted


@pytest.mark.parametrize(("name", "centre"), [("omega_barite", 1), ("barium_star", 0)])
def test_diverging_scales_are_centred(ocean, name, centre):
    norm = drawn((flat(ocean, name) / 40).tracer.plot.map()).norm
    assert norm(centre) == pytest.approx(0.5)


def test_a_log_scale_shows_zeros_and_resists_outliers(ocean):
    ds = flat(ocean, "dms", "nM").copy(deep=True)
    ds.dms[0, :3] = [0, 1e6, np.inf]
    mesh = drawn(ds.tracer.plot.map())
    assert isinstance(mesh.norm, LogNorm) and 40 < mesh.norm.vmin < mesh.norm.vmax < 70
    assert mesh.to_rgba(mesh.get_array())[0, 0, 3] == 1 and mesh.colorbar.extend == "both"
    assert drawn(ds.tracer.plot.map(log=False, vmin=1, vmax=2)).get_clim() == (1, 2)


def test_flags_are_named_and_never_averaged(ocean, words):
    figure = ocean.tracer.plot.map("barium_applicable")
    assert np.nanmin(cells(figure)[2]) == 1
    assert {"not applicable", "applicable"} <= set(words(figure))


def test_only_the_drawn_slice_is_computed_and_once(ocean):
    seen = []

    def watch(block, block_id=None):
        seen.append(block_id[:2])
        return block

    source = dask.array.from_array(ocean.barium.values, chunks=(1, 1, -1, -1))
    lazy = ocean.barium.copy(data=source.map_blocks(watch, meta=np.empty((0,) * 4)))
    ds = ocean.assign(barium=lazy, barium_applicable=lazy > 60)
    ds.tracer.plot.map(month=3, depth=1000)
    assert seen == [(2, 1)]
    seen.clear()
    ds.tracer.plot.monthly()
    assert sorted(seen) == [(month, 0) for month in range(12)]


def test_panels_share_a_scale(ocean):
    months, levels = ocean.tracer.plot.monthly(), ocean.tracer.plot.levels(month=2)
    assert [ax.get_title() for ax in months.axes[:12]] == calendar.month_name[1:]
    assert [ax.get_title() for ax in levels.axes[:4]] == ["5 m", "900 m", "2100 m", "4000 m"]
    np.testing.assert_allclose(cells(months, 6)[2], ocean.barium[6, 0])
    np.testing.assert_allclose(cells(levels, 2)[2], ocean.barium[1, 2])
    assert drawn(levels, 0).get_clim() == drawn(levels, 3).get_clim()
    assert len(ocean.isel(depth=[0, 1]).tracer.plot.levels().axes) == 3


def test_months_of_a_cftime_axis(ocean):
    dates = xr.date_range("2001-01-01", periods=24, freq="MS", calendar="360_day")
    ds = xr.concat([ocean, ocean + 2], "month").rename(month="time").assign_coords(time=dates)
    figure = ds.tracer.plot.map("barium", month=2)
    np.testing.assert_allclose(cells(figure)[2], ocean.barium[1, 0] + 1)
    assert "February mean, 2001 to 2002" in figure.axes[0].get_title()


def test_a_curvilinear_cell_on_the_seam_is_drawn_at_both_edges():
    lon, lat = np.meshgrid(np.arange(0.0, 360, 10), np.arange(-60.0, 61, 10))
    ds = xr.Dataset({"v": (("j", "i"), lon)}, {"lat": (("j", "i"), lat), "lon": (("j", "i"), lon)})
    figure = ds.tracer.plot.map()
    x, _, values = cells(figure)  # The outermost corners are extrapolated, so those cells are left out.
    np.testing.assert_allclose(x[:, 1:-1], values[:, 1:-1], atol=1e-6)
    halves = figure.axes[0].collections[1]
    assert {round(path.get_extents().x0) for path in halves.get_paths()} == {-5, 355}
    assert not halves.get_array().any()


def test_a_real_curvilinear_grid(data):
    path = data / "layouts/tos_ocean_bipolar_grid.nc"
    values, raw = cells(xo.open_grid(path).tracer.plot.map())[2], xr.load_dataset(path).tos[0].values
    shown = np.isfinite(values)
    assert shown.sum() > 0.98 * np.isfinite(raw).sum()
    np.testing.assert_allclose(values[shown], raw[shown])


@pytest.mark.parametrize(("hemisphere", "row", "up"), [("south", 1, 1), ("north", -2, -1)])
def test_polar_maps_are_seen_from_above_their_pole(ocean, hemisphere, row, up):
    x, y, values = cells(ocean.tracer.plot.polar(hemisphere=hemisphere, month=1))
    np.testing.assert_allclose(values[row], ocean.barium[0, 0, row])
    assert np.sign(y[row, 0]) == up and x[row, 9] > 0 and np.isnan(values[9]).all()


def test_a_difference_converts_units(ocean, simulated, words):
    other = xr.Dataset(
        {"barium": ((ocean.barium - 4) / 1000).drop_attrs(deep=False).assign_attrs(units="umol/kg")}
    )
    figure = ocean.tracer.plot.difference(simulated(other), month=3)
    values = cells(figure)[2]
    np.testing.assert_allclose(values[np.isfinite(values)], 4)
    assert drawn(figure).norm(0) == 0.5 and {"Simulated", "Model not applicable"} <= set(words(figure))


def test_perturbations(surface, model, words):
    result = surface.isel(month=[0]).tracer.perturb(model, {"sst": 2, "mld": "-10%"})
    figure = result.tracer.plot.perturbations()
    np.testing.assert_allclose(cells(figure, 1)[2], result.nitrate_change[1, 0])
    assert {"Sea surface temperature 2 °C", "Mixed-layer depth -10%", "Simulated"} <= set(
        words(figure)
    ) and drawn(figure).norm(0) == 0.5
    result["flux_total_change"] = ("experiment", [0.5, -1], {"units": "Pg yr-1", "element": "C"})
    assert "Sea surface temperature 2 °C\n(flux +0.50 Pg C yr⁻¹)" in words(result.tracer.plot.perturbations())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ds: ds.drop_attrs().tracer.plot.map(), "Name the variable"),
        (lambda ds: ds.tracer.plot.map("barum"), "Did you mean 'barium'"),
        (lambda ds: ds.tracer.plot.map(month=13), "month=13"),
        (lambda ds: ds.tracer.plot.map(depth=9000), "outside the levels"),
        (lambda ds: ds.tracer.plot.map(vmin=500), "vmin below vmax"),
        (lambda ds: ds.where(False).tracer.plot.map("barium"), "no values"),
        (lambda ds: ds.isel(lat=[]).tracer.plot.map("barium"), "no numbers"),
        (lambda ds: ds.expand_dims(run=2).tracer.plot.map(), "'run'"),
        (lambda ds: ds.isel(depth=0).tracer.plot.levels(), "no depth levels"),
        (lambda ds: ds.tracer.plot.polar(hemisphere="east"), "'north' or 'south'"),
        (lambda ds: ds.tracer.plot.perturbations(), "perturb"),
        (lambda ds: ds.tracer.plot.section(), "one of lat="),
        (lambda ds: ds.isel(lon=[0, 1]).tracer.plot.profile(lat=0, lon=180), "outside the grid"),
        (lambda ds: ds.tracer.plot.profile(lat=5, lon=15), "may be land"),
        (lambda ds: ds.tracer.plot.histogram(by="colour"), "'basin', 'depth' or None"),
        (lambda ds: ds.tracer.plot.zonal_mean("barium_applicable"), "is a flag"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_figure(ocean, call, message):
    with pytest.raises(ValueError, match=message):
        call(ocean)
    assert not plt.get_fignums()


def test_one_months_bloom_stays_on_the_monthly_scale(ocean):
    bloom = (ocean.month == 5) & (ocean.lat > 60)  # A sixth of one map, and under 2 % of all twelve.
    ds = ocean[["temperature"]].where(~bloom, 40)
    assert drawn(ds.tracer.plot.monthly()).norm.vmax == 40
