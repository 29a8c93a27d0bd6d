"""Products for a reference year and through the years, from simulated samples that gain 2 uatm a year."""

import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import xocean_ml as xo
from tests.product import layouts
from tests.product.test_recipes import ARCHIVE, check_folder, table
from xocean_ml.cli import app
from xocean_ml.learn.prediction import Prediction

QUICK = {"model.method": "linear", "model.predictors": ["sst", "year"], "figures": None, "tables": None}
SERIES = {
    "domain.year": "2001-2006",
    "derived.fco2_trend": {"verb": "trend"},
    "derived.fco2_anomaly": {"verb": "anomalies", "base": [2001, 2002]},
    "tables.yearly": {"statistic": "total", "variable": "co2_flux", "by": "year"},
    "tables.rise": {"statistic": "trend", "by": "hemisphere"},
    "tables.seasons": {"by": ["season", {"sst": [-5, 15, 40]}]},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, grid = tmp_path_factory.mktemp("years"), layouts.surface_fields(20)
    grid.to_netcdf(folder / "surface.nc")
    rng = np.random.default_rng(0)
    rows = grid[["sst"]].to_dataframe().dropna().sample(600, random_state=0).reset_index()
    rows["year"] = rng.integers(1995, 2015, len(rows))
    rise = 2 * (rows.year + (rows.month - 0.5) / 12 - 2000)
    rows["fCO2 [uatm]"] = 330 + 1.5 * rows.sst + rise + rng.normal(0, 3, len(rows))
    rows[["lat", "lon", "year", "month", "fCO2 [uatm]"]].to_csv(folder / "samples.csv", index=False)
    return folder


def build(folder, out, settings, grid="surface.nc"):
    inputs = {"observations": folder / "samples.csv", "grid": folder / grid}
    return xo.build("co2-flux", out, **inputs, settings=ARCHIVE | QUICK | settings)


@pytest.fixture(scope="module")
def series(folder):
    return build(folder, folder / "series", SERIES)


def copy_of(built, out):
    shutil.copytree(built.folder, out)
    shutil.copytree(built.private, f"{out}-private")
    return out


def test_a_series_is_what_a_script_gives_with_each_years_air(folder, series):
    check_folder(series)
    product, model = xo.open_grid(series.product), xo.load_model(series.models[0])
    assert product.sizes["time"] == 72 and "climatology_period" not in product.attrs
    for year, air in ((2001, 370.57), (2006, 381.15)):
        one = xo.open_grid(folder / "surface.nc").tracer.predict(model, year=year)
        one = one.tracer.flux(gas="co2", air=(air, "ppm"))
        assert_allclose(product.fco2.sel(time=str(year)), one.fco2, atol=0.05)
        assert_allclose(
            table(series, "yearly").value[str(year)], one.tracer.total("co2_flux").co2_flux, atol=0.005
        )


def test_trends_and_anomalies_find_the_simulated_rise(series):
    product, rise = xo.open_grid(series.product), table(series, "rise")
    assert list(rise.index) == ["north", "south", "all"] and set(rise.units) == {"uatm yr-1"}
    expected = product.tracer.mean("fco2", "year").tracer.trend("fco2")
    assert_allclose(
        rise.loc["all", ["value", "lower", "upper"]].astype(float),
        [expected.fco2, expected.fco2_lower, expected.fco2_upper],
        rtol=1e-6,
    )
    assert "fco2_tilt" in product and abs(product.fco2_trend - 2).max() < 0.2
    assert (product.fco2_trend_upper - product.fco2_trend).min() > 0.01
    usual = product.fco2.sel(time=slice("2001", "2002")).groupby("time.month").mean()
    assert_allclose(product.fco2_anomaly, product.fco2.groupby("time.month") - usual, atol=1e-3)
    assert len(table(series, "seasons")) == 4 * 2 + 1
    drawn = {path.stem for path in series.folder.glob("figures/*.png")}
    assert {"fco2-series", "fco2-trend", "fco2-hovmoller", "co2_flux-series"} <= drawn
    assert (
        "Trend in the total co2_flux" in repr(series)
        and "Trend in the total sea" in series.report.read_text()
    )


def test_a_reference_year_needs_no_new_fit_and_the_file_states_it(folder, series, tmp_path):
    built = build(folder, copy_of(series, tmp_path / "out"), {"domain.year": 2003})
    assert built.kept[:2] == ("samples", "model")
    check_folder(built)
    raw = xr.load_dataset(built.product)
    assert raw.year == 2003 and raw.attrs["climatology_period"] == "2003-2003"
    assert_allclose(raw.fco2, xo.open_grid(series.product).fco2.sel(time="2003"), atol=0.05)
    with pytest.raises(ValueError, match=r"^domain\.constants\.air_co2: it has no value for 1970"):
        build(folder, built.folder, {"domain.year": 1970})
    with pytest.raises(ValueError, match=r"^domain\.year: .*--set domain\.year=2010"):
        build(folder, built.folder, {"domain.year": None})


def test_dated_predictors_are_binned_by_year_and_predicted_once(folder, tmp_path, monkeypatch):
    dates = xr.date_range("1995-01", "2014-12", freq="MS")
    grid = xr.load_dataset(folder / "surface.nc")[["sst"]].isel(month=dates.month - 1).rename(month="time")
    grid.drop_vars("month_check", errors="ignore").assign_coords(time=dates).to_netcdf(folder / "dated.nc")
    settings = SERIES | {"derived.co2_flux": None, "observations.bin": True, "domain.year": "2001-2004"}
    settings |= {"tables.yearly": None, "model.validation": "none", "domain.climatology": False}
    cells, predict = [], Prediction.__call__
    monkeypatch.setattr(Prediction, "__call__", lambda self, *c: cells.append(c[0].size) or predict(self, *c))
    built = build(folder, tmp_path / "out", settings, "dated.nc")
    product = xo.open_grid(built.product)
    assert product.sizes["time"] == 48 and product.fco2.size <= sum(cells) <= product.fco2.size + 600
    assert abs(table(built, "rise").value["all"] - 2) < 0.1


def test_the_command_predicts_for_a_year_or_a_span(folder, series, tmp_path):
    def predict(source, *flags):
        words = ["predict", series.models[0], source, "--overwrite", *flags]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    grid, out, expected = folder / "surface.nc", tmp_path / "out.nc", xo.open_grid(series.product).fco2
    assert predict(grid, "-o", out, "--year", "2001-2006").exit_code == 0
    assert_allclose(xr.load_dataset(out).fco2, expected, rtol=1e-6)
    assert predict(grid, "-o", out, "--year", "2002").exit_code == 0
    assert_allclose(xr.load_dataset(out).fco2, expected.sel(time="2002"), atol=0.05)
    assert "--year 2010" in predict(grid, "-o", out).stderr
    assert "Write one year" in predict(grid, "-o", out, "--year", "2006-2001").stderr
    (tmp_path / "site.csv").write_text("lat,lon,sst [degC]\n0,-150,20\n")
    assert predict(tmp_path / "site.csv", "-o", tmp_path / "out.csv", "--year", "2005").exit_code == 0
    assert abs(pd.read_csv(tmp_path / "out.csv")["fco2 [uatm]"][0] - 371) < 1.5
