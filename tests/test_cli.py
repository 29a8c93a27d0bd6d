import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import xocean_ml as xo
from tests.product import layouts
from tests.product.small import write_inputs
from xocean_ml.cli import app


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _in_a_folder_of_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)


def test_version_and_list():
    printed = subprocess.run([sys.executable, "-m", "xocean_ml", "--version"], capture_output=True, text=True)
    assert printed.stdout == f"xocean-ml {xo.__version__}\n"
    listing = run("list").stdout
    names = ["barium-global", "co2-flux", "demo", "dms-global", "dms-nesap", "dms-published", "template"]
    assert listing.splitlines()[:21:3] == names and listing.count("Needs:") == 7


def test_from_the_template_to_a_checked_product_and_a_prediction():
    Path("mine.toml").write_text(run("show template").stdout)
    settings = (
        "target=dms model.method=linear model.validation=none figures= metadata.climatology_period=2002-2011"
    )
    deep = run("build mine.toml --observations pmel.dat --grid surface.nc --set target=dms")
    assert deep.exit_code == 2 and "some samples lie below the surface" in deep.stderr
    settings += " observations.quality_control=wang2020"
    built = run(
        "build mine.toml --observations pmel.dat --grid surface.nc --set " + " --set ".join(settings.split())
    )
    assert built.exit_code == 0 and "[1/8] samples" in built.stderr and "Mean dms: " in built.stdout
    refused = run("predict out/mine-private/model.nc surface.nc")
    assert refused.exit_code == 2 and "--set metadata.climatology_period" in refused.stderr
    assert (
        run(
            "predict out/mine-private/model.nc surface.nc --set metadata.climatology_period=2002-2011"
        ).exit_code
        == 0
    )
    xr.testing.assert_allclose(xo.open_grid("surface-dms.nc").dms, xo.open_grid("out/mine/mine.nc").dms)
    pytest.importorskip("compliance_checker")
    checked = run("check out/mine/mine.nc")
    assert checked.exit_code == 0 and "CF-1.11: passed" in checked.stdout and "license" in checked.stdout
    assert run("check surface.nc").exit_code == 1


def test_a_table_gives_a_table_or_a_point_file():
    Path("bottles.csv").write_text(
        "lat,lon,depth [m],silicate [umol/kg],barium [nmol/kg]\n1,2,5,10,44\n3,4,9,100,\n"
    )
    assert run("predict ba-si bottles.csv").exit_code == 0
    back = xo.read_observations("bottles-barium.csv")
    assert_allclose(back.barium_predicted, [44.7, 93.3])
    assert back.barium[0] == 44 and back.barium_predicted.units == "nmol kg-1"
    again = run("predict ba-si bottles.csv")
    assert again.exit_code == 2 and "--overwrite" in again.stderr
    assert run("predict sd02 pmel.dat --grid surface.nc --out points.nc").exit_code == 0
    points = xr.load_dataset("points.nc")
    assert points.attrs["featureType"] == "point" and points.dms_predicted.notnull().all()
    layouts.write_geotraces("odv.txt", layouts.interior_fields(), samples=100)
    assert run("predict ba-si odv.txt").exit_code == 0 and "simulated" in Path("odv-barium.csv").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build dmeo", "Did you mean 'demo'"),
        ("build template", "--set target="),
        ("build demo --set seed", "Write KEY=VALUE"),
        ("build demo --observations pmel.dat", "simulates its samples"),
        ("build surface.nc", "is not TOML"),
        ("build small.toml --out pmel.dat", "pmel.dat"),
        ("predict wang202 surface.nc", "Did you mean 'wang2020'"),
        ("predict surface.nc surface.nc", "not a model file"),
        ("predict sd02 absent.nc", "No file matches"),
        ("predict sd02 surface.nc --out a.csv", "is a grid"),
        ("predict vs07 surface.nc", "kd490"),
        ("check absent.nc", "does not exist"),
    ],
)
def test_a_mistake_exits_with_2_and_a_sentence(command, message):
    result = run(command)
    assert result.exit_code == 2 and message in result.stderr


def test_the_summary_and_the_report_name_outliers_and_extrapolation():
    grid = xr.load_dataset("surface.nc")
    truth = grid.assign(dms=(0.5 + grid.par / 15).drop_attrs(deep=False).assign_attrs(units="nmol L-1"))
    warm = truth.where(truth.sst > 24).tracer.simulate_cruises("dms", samples=300, cruises=20, noise=0.1)
    table = warm.to_dataframe()[["lat", "lon", "time", "dms"]].rename(columns={"dms": "dms [nM]"})
    table.iloc[41, -1] = 999
    table.assign(cruise=[f"=A{number}" for number in warm.cruise.values]).to_csv("warm.csv", index=False)
    settings = (
        "--set observations.share=true --set observations.quality_control= --set model.validation=blocks"
    )
    built = run(f"build small.toml --observations warm.csv {settings} --out out")
    assert "Set aside 1 outlier (row 42: 999" in built.stdout and "of it is EXTRAPOLATED" in built.stdout
    assert "Outliers of dimethyl" in Path("out/report.html").read_text()
    assert ",'=A" in Path("out/tables/outliers.csv").read_text() and Path("out/tables/offsets.csv").exists()
    predicted = run("predict out/model.nc surface.nc --set metadata.climatology_period=2002-2011")
    assert "% of the values of dms are EXTRAPOLATED" in predicted.stdout


def test_predict_loads_no_library_that_only_fits_draws_or_runs_a_cluster():
    xo.simulated.interior().drop_vars("barium").to_netcdf("interior.nc")
    command = [sys.executable, "-X", "importtime", "-m", "xocean_ml", "predict", "ba-si", "interior.nc"]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "xarray" in loaded and xr.load_dataset("interior-barium.nc").barium.notnull().any()
    assert not loaded & {"sklearn", "matplotlib", "scipy.optimize._optimize", "distributed"}
