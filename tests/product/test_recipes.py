"""Every shipped recipe, at small size on simulated inputs."""

import importlib.util
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import xocean_ml as xo
from tests.builders import points
from tests.product import layouts
from tests.product.small import numbers
from xocean_ml.io.check import check_file
from xocean_ml.io.downloads import checksum
from xocean_ml.quantities.provenance import inputs_of

YEARS = {"metadata.climatology_period": "2002-2011"}
#: Placeholders for everything that only a product's maker can say.
_WORDS = """contributor_name contributor_role creator_institution platform platform_vocabulary keywords_vocabulary
instrument instrument_vocabulary product_version program publisher_institution acknowledgment id naming_authority
creator_name creator_email institution project processing_level license publisher_name publisher_email comment
references"""
ARCHIVE = {f"metadata.{key}": "test" for key in _WORDS.split()} | {
    "metadata.creator_type": "group",
    "metadata.publisher_type": "group",
    "metadata.date_issued": "2020-01-01",
    **{f"metadata.{key}": "https://example.org" for key in ("creator_url", "publisher_url", "metadata_link")},
}


def table(built, name):
    return pd.read_csv(built.folder / f"tables/{name}.csv", index_col=0)


def check_folder(built, simulated=True):
    """What holds for every build."""
    page = built.report.read_text()
    assert not re.search(r"(src|href)=\"(?!data:|#)", page)
    assert (
        page.count("<img") == page.count("<figcaption>") == len(list(built.folder.glob("figures/*.png"))) > 0
    )
    assert ("SIMULATED" in page) == ("SIMULATED" in str(built)) == simulated
    archived = [path for path in built.folder.glob("*.nc") if not path.name.startswith("model")]
    for path in archived:
        attrs = xr.load_dataset(path).attrs
        assert ("simulated" in attrs["title"]) == simulated
        assert str(built.folder.parents[1]) not in str(attrs) + page
        if importlib.util.find_spec("compliance_checker"):
            result = check_file(path)
            assert result.passed, result
            # An identifier belongs to the product alone.
            asked = [r for r in result.archive_requests if path == built.product or "an identifier" not in r]
            if "dms_count" in xr.load_dataset(path):  # Means pooled over years have a month but no date.
                asked = [
                    request for request in asked if not request.startswith("Could not find time variable")
                ]
            if path.name == "on_density.nc":  # It has no axis of depth.
                asked = [request for request in asked if "vertical" not in request]
            assert not asked, result
        for command in (["ncdump", "-h"], ["cdo", "-s", "sinfon"]):
            if shutil.which(command[0]):
                subprocess.run([*command, path], check=True, capture_output=True)
    listed = dict(line.split("  ")[::-1] for line in (built.folder / "SHA256SUMS").read_text().splitlines())
    files = [p for p in built.folder.rglob("*") if p.is_file() and ".xocean-ml" not in p.parts]
    assert listed == {
        p.relative_to(built.folder).as_posix(): checksum(p) for p in files if p.name != "SHA256SUMS"
    }


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, grid = tmp_path_factory.mktemp("inputs"), layouts.surface_fields()
    truth = grid.tracer.predict(xo.published("sd02"))
    layouts.write_pmel(folder / "pmel.dat", truth, samples=600)
    # The atlas holds the hydrography, on two levels; the winds are a series of two years.
    hydrography = ["sst", "sss", "phosphate", "nitrate", "silicate"]
    atlas = grid[hydrography].rename(sst="temperature", sss="salinity").expand_dims(depth=[0.0, 5.0])
    layouts.write_woa(folder, atlas)
    grid.drop_vars([*hydrography, "wind_speed"]).to_netcdf(folder / "others.nc")
    winds = xo.sample_grid()[["wind_speed"]].isel(month=np.tile(range(12), 2)).rename(month="time")
    winds.assign_coords(time=xr.date_range("2003-01", periods=24, freq="MS")).to_netcdf(folder / "wind.nc")
    layouts.ocean_colour(grid).to_netcdf(folder / "colour.nc")
    return folder


def surface_grids(inputs):
    return [inputs / "woa_*.nc", inputs / "others.nc", inputs / "wind.nc"]


def test_demo_finds_the_true_total_and_its_saved_recipe_gives_the_same_numbers(tmp_path):
    built = xo.build("demo", tmp_path / "demo", settings=ARCHIVE | {"observations.simulate.samples": 600})
    check_folder(built)
    truth = xo.sample_grid().assign(kd490=((), 0.06, {"units": "m-1"})).tracer.predict(xo.published("vs07"))
    whole = table(built, "flux_by_latitude").loc["all"]
    assert_allclose(whole["true"], truth.tracer.flux().tracer.total("dms_flux").dms_flux, rtol=1e-6)
    assert whole["lower"] < whole["value"] < whole["upper"] and abs(whole["value"] / whole["true"] - 1) < 0.08
    assert f"true total is {whole['true']:.4g}" in str(built)
    assert table(built, "skill").index[0] == "blocks"
    again = xo.build(
        built.folder / "recipe.toml", tmp_path / "again", settings={"figures": None, "tables": None}
    )
    xr.testing.assert_identical(numbers(again.product), numbers(built.product))


@pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="TensorFlow is not installed")
def test_dms_global(inputs, tmp_path, monkeypatch):
    monkeypatch.setenv("XOCEAN_ML_THREADS", "1")  # Each further process would import TensorFlow.
    settings = ARCHIVE | {"domain.resolution": 10, "model.options.max_epochs": 2, "model.search.best": 2}
    settings |= {"model.search.subsets": [["par"], ["log(mld)"], ["log(mld)", "log(chl)"]], "figures": None}
    built = xo.build(
        "dms-global",
        tmp_path / "out",
        observations=inputs / "pmel.dat",
        grid=surface_grids(inputs),
        settings=settings,
    )
    check_folder(built)
    assert len(table(built, "search")) == 3
    assert xo.load_model(built.models[0]).regressor.member_count == 2
    bands = table(built, "flux_by_latitude")
    assert (bands.formula.iloc[0], bands.alternative_formula.iloc[0]) == ("N00", "GM12")
    for column in ("value", "alternative"):
        assert_allclose(bands[column].iloc[:-1].sum(), bands[column]["all"], rtol=1e-5)
    removed = table(built, "quality_control").set_index("reason")["count"]
    assert removed["sample dropped: above 10 m"] > 0
    assert removed["samples read"] - removed.filter(like="dropped").sum() == removed["samples used"]
    assert xr.load_dataset(built.product).attrs["climatology_period"] == "1955-2022"
    assert "averaged by calendar month" in (page := built.report.read_text())
    assert "none were left to test their coverage" in page and "The 2 best of 3 subsets" in page
    again = xo.build(built.folder / "recipe.toml", tmp_path / "again", settings={"tables": None})
    xr.testing.assert_identical(numbers(again.product), numbers(built.product))


def test_dms_published(inputs, data, tmp_path):
    settings = ARCHIVE | {"domain.resolution": 10, "model.path": data / "published/wang2020_network.h5"}
    settings |= {"emissions.resolution": [20, 30]}
    built = xo.build("dms-published", tmp_path / "out", grid=surface_grids(inputs), settings=settings)
    check_folder(built)
    emitted = xo.open_grid(built.folder / "emissions.nc").tracer.total("dms_emission").dms_emission
    assert_allclose(emitted, table(built, "flux_by_month").value["all"], rtol=1e-4)
    product, emissions = (xr.load_dataset(path) for path in (built.product, built.folder / "emissions.nc"))
    assert "not the paper's ten-member ensemble" in product.dms.source
    assert "not their ensemble" in product.title and "not their ensemble" in emissions.title
    assert "dms_applicable" in product and 0 < table(built, "flux_by_month").outside_share["all"] < 1
    assert "not validated" in built.report.read_text() and not (built.folder / "samples.nc").exists()


def test_co2_flux_from_socat(data, tmp_path):
    settings = ARCHIVE | {"domain.resolution": 3, "domain.lat": [30, 60], "domain.lon": [120, -110]}
    settings |= {"emissions.model": "cam-chem", "emissions.gaps": "zero"}
    samples = data / "observations/fco2_socat_npacific_binned.csv"
    grid = data / "grids/surface_monthly_1deg.nc"
    built = xo.build("co2-flux", tmp_path / "out", observations=samples, grid=grid, settings=settings)
    total = table(built, "flux_by_month").loc["all"]
    assert (
        total.units == "Pg C" and total.lower < total.value < total.upper < 0
    )  # The North Pacific is a sink.
    assert (
        "Wanninkhof (2014)" in (page := built.report.read_text()) and "388.75 ppm, its value in 2010" in page
    )
    emitted = xr.load_dataset(built.folder / "emissions.nc")
    assert emitted.date[0] == 20010116
    square_cm = 6.371e8**2 * np.radians(3) * 2 * np.sin(np.radians(1.5)) * np.cos(np.radians(emitted.lat))
    molecules = (emitted.co2_emission * square_cm * emitted.time.dt.days_in_month * 86400).sum()
    assert_allclose(molecules / 6.02214076e23 * 12.011e-15, total.value, rtol=1e-4)


def test_dms_nesap(inputs, tmp_path):
    region = xo.sample_grid().sel(month=[6, 7, 8], lat=slice(40, 58), lon=slice(-170, -125))
    field = region.assign(dms=(1 + region.nitrate / 3).drop_attrs(deep=False).assign_attrs(units="nmol L-1"))
    pmel = layouts.write_pmel(tmp_path / "pmel.dat", field, samples=900, length_km=1500)
    settings = ARCHIVE | {"domain.resolution": 2, "model.options.members": 3, "model.validation": "random"}
    grids = [*surface_grids(inputs), inputs / "colour.nc"]
    built = xo.build("dms-nesap", tmp_path / "out", observations=pmel, grid=grids, settings=settings)
    check_folder(built)
    product = xo.open_grid(built.product)
    assert product.month.values.tolist() == [6, 7, 8]
    assert (product.lon.min(), product.lon.max(), product.lat.min()) == (-179, -123, 41)
    assert (product.dms_forest.model_method, product.dms_mlp.model_method) == ("forest", "mlp")
    assert (product.dms_flux_mlp.formula, product.dms_flux_mlp.schmidt_scaling) == ("GM12", "none")
    cells = xr.load_dataset(built.private / "samples.nc")
    assert cells.dms_count.max() > 1 and (cells.lat % 2 == 1).all()


@pytest.fixture(scope="module")
def interior(tmp_path_factory):
    folder, fields = tmp_path_factory.mktemp("interior"), layouts.interior_fields()
    layouts.write_geotraces(folder / "geotraces.txt", fields, samples=400)
    return {"observations": folder / "geotraces.txt", "grid": layouts.write_woa(folder, fields)}


def test_barium_global(interior, tmp_path):
    built = xo.build("barium-global", tmp_path / "out", **interior, settings=ARCHIVE)
    check_folder(built)
    product = xo.open_grid(built.product).compute()
    assert {"barium_star", "omega_barite_alternative", "barite_state", "saturation_horizon"} <= set(product)
    assert xr.load_dataset(built.product).barium.dtype == np.float32
    assert abs(product.barium_star.mean()) < 2  # The truth is the line that Ba* is measured from.
    assert xr.load_dataset(built.private / "samples.nc").barium.max() < 200  # The flagged values are 999.
    inventory = table(built, "inventory").value["all"]
    assert_allclose(table(built, "residence_time").value, 1000 * inventory / np.array([18, 44]), rtol=1e-5)
    assert table(built, "omega_by_depth").alternative_formula.iloc[0] == "strong_pressure coefficients"
    records = {record["name"]: record.get("sha256") for record in inputs_of(product)}
    assert records["geotraces.txt"] == checksum(interior["observations"])
    assert records["woa_i00_01.nc"] == checksum(interior["observations"].with_name("woa_i00_01.nc"))
    assert "Mete et al. (2023)" in product.attrs["references"]
    core = points(lat=[5.0], lon=[-145.0], bathymetry=([5200.0], "m"))
    assert 0.5 < product.tracer.at_sites(core, bottom=True).omega_barite < 1.5
    if shutil.which("cdo"):
        command = ["cdo", "-s", "outputf,%g", "-fldmean", "-sellevidx,1", "-selname,barium", built.product]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        assert_allclose(float(printed), product.isel(depth=0).tracer.mean("barium").barium, rtol=1e-3)


def test_template_maps_another_tracer_into_zarr(interior, tmp_path):
    settings = {"target": "barium", "model.method": "linear", "format": "zarr"}
    built = xo.build("template", tmp_path / "out", **interior, settings=settings | ARCHIVE)
    check_folder(built)
    assert built.product.name == "barium.zarr"
    retitled = xo.build(
        "template", built.folder, **interior, settings=settings | {"metadata.title": "Second"}
    )
    attrs = xr.open_zarr(retitled.product).attrs
    assert attrs["title"] == "Second (from simulated data)" and not {"creator_name", "license"} & set(attrs)
    truth = layouts.interior_fields().tracer.predict(xo.published("ba-si")).barium
    assert abs(xo.open_grid(retitled.product).barium - truth).mean() < 1.5
