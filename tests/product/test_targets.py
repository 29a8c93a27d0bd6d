"""Several targets in one product, on simulated bottles of the interior."""

import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import xocean_ml as xo
from tests.product import layouts
from tests.product.test_recipes import ARCHIVE, YEARS, check_folder, table
from xocean_ml.io.downloads import checksum

RECIPE = """
target = ["dic", "alkalinity"]
grids.interior.path = "interior.nc"
model = { method = "linear", predictors = ["temperature", "nitrate"], validation = "none" }
model_of.alkalinity = { predictors = ["salinity", "silicate"], validation = "blocks" }
on_density.levels = [26.5, 27.2]

[observations]
path = "bottles.csv"
quality_control = [{ variable = "dic", max = 2250, units = "umol kg-1" }]

[derived]
sigma0.verb = "derive"
dic_column = { verb = "total", variable = "dic", over = "depth" }

[tables]
by_basin.by = "basin"
warm_and_cold = { variable = "dic", by = { temperature = [-5, 10, 40] } }
columns = { variable = "alkalinity", statistic = "total", over = "depth" }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, grid = tmp_path_factory.mktemp("targets"), layouts.interior_fields(20)
    grid.assign_attrs(title="Simulated interior").to_netcdf(folder / "interior.nc")
    rng = np.random.default_rng(0)
    rows = grid.to_dataframe().dropna().sample(400, random_state=0).reset_index()
    dic = 2100 - 4 * rows.temperature + 5 * rows.nitrate + rng.normal(0, 2, 400)
    alkalinity = 66 * rows.salinity + rows.silicate + rng.normal(0, 2, 400)
    alkalinity[150] = 9876.5
    bottles = rows[["lat", "lon"]].assign(
        **{"depth [m]": rows.depth, "DIC [umol/kg]": dic[:300], "alkalinity [umol/kg]": alkalinity[100:]}
    )
    bottles.assign(cruise=rows.lon.map("SIM{:.0f}".format)).to_csv(folder / "bottles.csv", index=False)
    (folder / "carbon.toml").write_text(RECIPE)
    return folder


def build(folder, settings=None):
    return xo.build(folder / "carbon.toml", folder / "out", settings=ARCHIVE | YEARS | (settings or {}))


@pytest.fixture(scope="module")
def built(folder):
    return build(folder)


def test_each_target_is_what_a_script_gives_from_its_own_samples(folder, built):
    check_folder(built)
    grid, product = xo.open_grid(folder / "interior.nc"), xo.open_grid(built.product)
    bottles = xo.read_observations(folder / "bottles.csv").tracer.collocate(grid).compute()
    assert (bottles.dic[100:] > 2250).any()
    dic = bottles.isel(obs=bottles.dic.values <= 2250).tracer.fit(
        "dic", ["temperature", "nitrate"], "linear", validation=None
    )
    alkalinity = bottles.isel(obs=slice(100, None)).tracer.fit(
        "alkalinity", ["salinity", "silicate"], "linear"
    )
    expected = grid.tracer.predict(dic).tracer.predict(alkalinity)
    for name in ("dic", "alkalinity", "alkalinity_std"):
        assert_allclose(product[name], expected[name], rtol=1e-5)
    assert [path.name for path in built.models] == ["model-dic.nc", "model-alkalinity.nc"]
    assert table(built, "quality_control-alkalinity")["count"].iloc[-1] == 300
    for name in ("dic", "alkalinity"):
        assert_allclose(
            table(built, f"by_basin-{name}").value["all"], expected.tracer.mean(name)[name], rtol=1e-5
        )


def test_classes_columns_and_surfaces_are_those_of_the_verbs(folder, built):
    grid, product = xo.open_grid(folder / "interior.nc"), xo.open_grid(built.product)
    warm = product[["dic"]].where(grid.temperature >= 10).tracer.mean("dic").dic
    assert_allclose(table(built, "warm_and_cold").value.iloc[1], warm, rtol=1e-5)
    assert_allclose(product.dic_column, product.tracer.total("dic", over="depth").dic, rtol=1e-5)
    assert len(table(built, "columns")) == product.dic_column.count()
    surfaces = xo.open_grid(built.folder / "on_density.nc")
    assert_allclose(surfaces.dic, product.tracer.on_density([26.5, 27.2]).dic, rtol=1e-5)


def test_the_report_speaks_in_words_and_keeps_an_outliers_value_private(built):
    page = built.report.read_text()
    drawn = {path.stem for path in built.folder.glob("figures/*.png")}
    assert {"alkalinity-uncertainty", "dic-section", "dic-scatter", "outlier_map-alkalinity"} <= drawn
    assert "Mean dissolved inorganic carbon" in page and "Outliers of total alkalinity" in page
    assert "<td>dissolved inorganic carbon</td>" in page and "<td>dic</td>" not in page
    assert "by a linear regression" in page and page.count('<figure class="wide">') >= 3
    assert "9876" in repr(built) and "9,876" not in page and "9876 " not in page


def test_only_the_target_whose_model_changed_is_fitted_again(folder, built):
    assert xo.build(built.folder / "recipe.toml", built.folder).ran == ()
    again = build(folder, {"model_of.dic.scaling": "minmax"})
    assert "model-dic" in again.ran and not [stage for stage in again.ran if "alkalinity" in stage]


def test_polygons_are_an_input_found_from_the_recipe(here):
    pytest.importorskip("regionmask")

    def write_box(north):
        ring = [[-100, -30], [100, -30], [100, north], [-100, north], [-100, -30]]
        box = {
            "type": "Feature",
            "properties": {"name": "=box"},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }
        (here / "box.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [box]}))

    with (here / "small.toml").open("a") as recipe:
        recipe.write('tables.boxed.by = { province = "box.geojson" }')
    (here / "elsewhere").mkdir()
    for north in (20, 40):
        write_box(north)
        with contextlib.chdir("elsewhere"):
            assert xo.build("../small.toml", "../out").ran[0] == "tables"
        inside = xo.open_grid("out/small.nc").sel(lat=slice(-30, north), lon=slice(-100, 100))
        means = pd.read_csv("out/tables/boxed.csv", index_col="province").value
        assert_allclose(means["'=box"], inside.tracer.mean("dms").dms, rtol=1e-5)
        assert checksum("box.geojson") in (here / "out/report.html").read_text()
    assert str(here) not in (here / "out/recipe.toml").read_text()
    assert xo.build("out/recipe.toml", "out").ran == ()
