import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import spearmanr

NAME = r"a_$\oops{$"
SINGLE = {
    "map": {},
    "polar": {},
    "section": {"lon": 200},
    "profile": {"lat": 25, "lon": 200},
    "zonal_mean": {},
    "seasonal_cycle": {},
    "histogram": {},
}


@pytest.mark.parametrize("method", [*SINGLE, "monthly", "levels"])
def test_text_stays_text_and_simulated_data_is_marked(ocean, simulated, words, method):
    ds = ocean.isel(month=[0, 2]).rename(temperature=NAME).chunk(month=1)
    ds[NAME].attrs["units"] = r"$\bad$"
    shown = words(getattr(simulated(ds).tracer.plot, method)(NAME, title=NAME, **SINGLE.get(method, {})))
    assert {NAME, rf"{NAME} ($\bad$)", "Simulated"} <= set(shown)


@pytest.mark.parametrize("method", SINGLE)
def test_a_callers_axes_are_used_and_their_mathtext_is_kept(ocean, words, method):
    figure, (left, right) = plt.subplots(1, 2)
    own = left.set_title("$x^2$")
    assert getattr(ocean.tracer.plot, method)(ax=right, **SINGLE[method]) is figure
    assert right.has_data() and own.get_parse_math() and len(plt.get_fignums()) == 1
    assert "Simulated" not in words(figure)


@pytest.mark.parametrize("method", ["map", "zonal_mean", "histogram"])
def test_constant_integers(ocean, words, method):
    ds = ocean.assign(seven=ocean.barium.isnull().drop_attrs(deep=False) * 0 + 7)
    assert "seven" in words(getattr(ds.tracer.plot, method)("seven"))


def test_a_figure_shown_as_a_cells_result_is_not_shown_again(ocean, monkeypatch):
    figure = ocean.tracer.plot.map()
    figure._repr_mimebundle_()
    assert plt.get_fignums()
    monkeypatch.setattr(plt, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_mimebundle_()
    assert not plt.get_fignums()


def test_importing_the_package_does_not_load_matplotlib():
    code = "import sys, xocean_ml; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_sections_of_a_grid(ocean):
    ax = ocean.isel(lat=slice(None, None, -1)).tracer.plot.section(lon=-153, month=1).axes[0]
    np.testing.assert_allclose(ax.collections[0].get_array(), ocean.barium[0].sel(lon=205))
    assert ax.get_title().endswith("along 155°W") and ax.get_ylim()[1] == 0 < ax.get_ylim()[0]
    ax = ocean.tracer.plot.section(lat=24, month=3).axes[0]
    np.testing.assert_allclose(ax.collections[0].get_array(), ocean.barium[2].sel(lat=25))
    assert ax.patches[0].get_path().get_extents().intervalx.tolist() == [190, 210]


def test_a_section_of_a_curvilinear_grid(ocean):
    ds = ocean.rename(lat="j", lon="i")
    ds = ds.assign_coords(lat=ds.j + 0 * ds.i, lon=0 * ds.j + ds.i).drop_vars(["j", "i"])
    values = ds.tracer.plot.section(lon=205, month=1).axes[0].collections[0].get_array()
    assert set(values[1].compressed()) == set(ocean.barium[0, 1].sel(lon=205).values)


def test_sections_along_a_cruise(ocean, cruise):
    mesh, dots = ocean.tracer.plot.section(along=cruise, month=1).axes[0].collections
    np.testing.assert_allclose(mesh.get_array(), ocean.barium[0].sel(lat=45, lon=[165, 185, 205]))
    np.testing.assert_allclose(dots.get_array(), 1000 * cruise.barium)
    assert dots.get_offsets()[::2, 0].tolist() == [165, 185, 205]
    km = cruise.tracer.plot.section(x="distance").axes[0].collections[0].get_offsets()[::2, 0]
    leg = 6371 * np.arccos(0.5 + 0.5 * np.cos(np.radians(20)))
    np.testing.assert_allclose(km, [0, leg, 2 * leg])


def test_profiles(ocean, cruise, words):
    figure = ocean.tracer.plot.profile("barium", 24, -153, month=3)
    column = ocean.barium[2].sel(lat=25, lon=205)
    np.testing.assert_allclose(figure.axes[0].lines[0].get_data(), [column, ocean.depth])
    band = figure.axes[0].collections[0].get_paths()[0].get_extents()
    np.testing.assert_allclose(band.intervalx, [column.min() - 2, column.max() + 3])
    assert {"90 % interval", "Model not applicable"} <= set(words(figure))
    line = cruise.tracer.plot.profile(lat=45, lon=185.5).axes[0].lines[0]
    np.testing.assert_allclose(line.get_data(), [[0.041, 0.091], [10, 1000]])


def test_a_sample_map_crosses_the_date_line_and_shows_the_top_bottles(cruise, ocean):
    ax = cruise.tracer.plot.samples().axes[0]
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [165, 185, 205]
    np.testing.assert_allclose(ax.collections[0].get_array(), [0.040, 0.041, 0.042])
    land = ax.patches[0].get_path()
    assert land.contains_point((205, 65)) and not land.contains_point((185, 45))
    land = cruise.isel(obs=[0]).tracer.plot.samples(grid=ocean).axes[0].patches[0].get_path()
    assert land.contains_point((15, 5)) and not land.contains_point((205, 65))


def test_zonal_means_and_seasonal_cycles(ocean):
    line = ocean.tracer.plot.zonal_mean("temperature", month=1, depth=0).axes[0].lines[0]
    np.testing.assert_allclose(line.get_data(), [ocean.lat, ocean.temperature[0, 0].mean("lon")])
    ax = ocean.tracer.plot.seasonal_cycle("temperature", depth=0).axes[0]
    for line, side in zip(ax.lines, (1, -1), strict=True):
        weights = np.cos(np.radians(ocean.lat)) * (side * ocean.lat > 0)
        np.testing.assert_allclose(
            line.get_ydata(), ocean.temperature[:, 0].weighted(weights).mean(["lat", "lon"])
        )


def test_the_band_of_a_mean_is_its_interval(surface, model):
    product = surface.isel(month=[0, 6]).tracer.predict(model, name="no3_map")
    means = product.tracer.mean("no3_map", ["month", "hemisphere"]).sel(hemisphere="north")
    band = product.tracer.plot.seasonal_cycle().axes[0].collections[0]
    ends = np.concatenate([path.vertices[:, 1] for path in band.get_paths()])
    np.testing.assert_allclose(
        [ends.min(), ends.max()], [means.no3_map_lower.min(), means.no3_map_upper.max()]
    )


@pytest.mark.parametrize("by", ["basin", "depth", None])
def test_histograms_are_weighted_by_volume(ocean, by):
    ds = ocean.isel(month=0).transpose("lon", "depth", "lat")
    heights, edges, _ = ds.tracer.plot.histogram("temperature", by).axes[0].patches[-1].get_data()
    thickness = ds.depth.copy(data=np.diff([0, 452.5, 1500, 3050, 4950]))
    volume = (ds.temperature.notnull() * np.cos(np.radians(ds.lat)) * thickness).values.ravel()
    expected = np.histogram(ds.temperature.fillna(0).values.ravel(), edges, weights=volume)[0]
    np.testing.assert_allclose(heights, 100 * expected / volume.sum(), atol=1e-9)


def test_observed_values_are_converted_to_the_products_units(ocean, cruise, simulated, words):
    figure = ocean.tracer.plot.observed_vs_modelled(simulated(cruise))
    assert {"Observed, 6 samples (mean 66)", "Simulated"} <= set(words(figure))
    assert [patch.get_data()[0].sum() for patch in figure.axes[0].patches] == pytest.approx([100, 100])


def test_gyres(ocean):
    ds = ocean.isel(depth=0).assign(phosphate=(0.1 + 0 * ocean.lat * ocean.lon).assign_attrs(units="umol/L"))
    for ax in ds.tracer.plot.gyre_seasonality("barium").axes:
        np.testing.assert_allclose(ax.lines[0].get_ydata(), np.linspace(0, 1, 12), atol=1e-9)


def test_components_and_correlations(ships, words):
    names = ["sst", "par", "mld"]
    table = ships[names].to_dataframe()
    figure = ships.tracer.plot.principal_components(names)
    variances = np.linalg.eigvalsh(table[names].corr())[::-1]
    np.testing.assert_allclose(
        figure.axes[0].collections[0].get_offsets().var(axis=0), variances[:2], rtol=1e-6
    )
    assert {"Sea surface\ntemperature", "Mixed-layer depth", "Simulated"} <= set(words(figure))
    image = ships.tracer.plot.correlations("sst", names).axes[0].images[0]
    np.testing.assert_allclose(image.get_array()[0], [spearmanr(table.sst, table[n])[0] for n in names])
    assert image.get_clim() == (-1, 1)
    assert "Nitrate, Jul" in words(ships.tracer.plot.correlations("nitrate", names, "month"))


@pytest.mark.parametrize("method", ["map", "monthly", "zonal_mean", "histogram"])
def test_the_simulated_mark_covers_neither_values_nor_titles(ocean, simulated, method):
    plot = getattr(simulated(ocean.isel(month=[0, 2])).tracer.plot, method)
    figure = plot("barium", title="A title of two lines that is wider than its panel, by a good deal\n" * 2)
    figure.draw_without_rendering()
    marks = [text for ax in figure.axes for text in ax.texts if text.get_text() == "Simulated"]
    assert len(marks) == (2 if method == "monthly" else 1)
    for mark in marks:
        box = mark.get_bbox_patch().get_window_extent()
        assert figure.bbox.contains(*box.max)
        assert not any(
            box.overlaps(ax.bbox) or box.overlaps(ax.title.get_window_extent()) for ax in figure.axes
        )
