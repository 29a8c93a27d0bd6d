"""Second runs, interruptions, the user's own files, and clusters."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import xocean_ml as xo
from tests.product.small import numbers
from xocean_ml.io.downloads import checksum
from xocean_ml.learn.predict import Prediction
from xocean_ml.product.build.folder import Folder

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
EVERY_STAGE = ("samples", "model", "product", "tables", "overview", "diagnostics", "recipe", "report")
OTHER_MODEL = {"model.predictors": ["par"]}


def build(settings=None, out="out", **options):
    return xo.build("small.toml", out, settings=settings, **options)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".xocean-ml" not in path.parts)
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


@pytest.fixture
def predicted_cells(monkeypatch):
    """The sizes of the blocks that any model has predicted."""
    sizes, predict = [], Prediction.__call__
    monkeypatch.setattr(Prediction, "__call__", lambda self, *c: sizes.append(c[0].size) or predict(self, *c))
    return sizes


def test_a_second_run_changes_nothing_even_after_a_move(here):
    before = contents("out")
    assert build().kept == EVERY_STAGE
    assert xo.build("out/recipe.toml", "out").ran == ()
    assert contents("out") == before


@pytest.mark.parametrize(
    ("settings", "ran"),
    [
        ({"tables.flux.by": "month"}, ("tables", "recipe", "report")),
        ({"derived.dms_flux.method": "GM12"}, ("product", "tables", "overview", "recipe", "report")),
        ({"model.scaling": "minmax"}, EVERY_STAGE[1:]),
    ],
)
def test_only_what_a_setting_touches_is_redone(here, settings, ran):
    assert build(settings).ran == ran


def test_changed_content_or_version_redoes_everything(here, monkeypatch):
    stamp = os.stat("pmel.dat")  # noqa: PTH116
    Path("pmel.dat").write_text(Path("pmel.dat").read_text().replace("\t30\t", "\t05\t"))
    os.utime("pmel.dat", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert build().kept == ("recipe",)
    monkeypatch.setattr("xocean_ml.product.build.folder.__version__", "999")
    assert build().ran == EVERY_STAGE


def test_damaged_and_removed_outputs_are_made_again(here):
    before, values = contents("out"), numbers("out/small.nc")
    Path("out/tables/flux.csv").unlink()
    Path("out-private/model.nc").write_bytes(b"CDF")
    assert build().ran == ("model", "tables") and contents("out") == before
    os.truncate("out/small.nc", 5000)
    assert build({"metadata.title": "New"}).ran[:2] == ("samples", "product")
    xr.testing.assert_identical(numbers("out/small.nc"), values)


def test_the_grid_is_predicted_once_and_new_metadata_needs_no_prediction(here, predicted_cells):
    cells, samples = 12 * 18 * 36, 400
    build(OTHER_MODEL | {"figures.dms": {}})
    assert cells <= sum(predicted_cells) <= cells + samples
    values = numbers("out/small.nc")
    predicted_cells.clear()
    build(OTHER_MODEL | {"metadata.license": "CC0-1.0"})
    assert sum(predicted_cells) <= samples
    xr.testing.assert_identical(numbers("out/small.nc"), values)
    assert xr.load_dataset("out/small.nc").attrs["license"] == "CC0-1.0"
    assert not Path("out/figures/dms.png").exists()


def test_the_product_is_what_a_script_gives(here):
    grid = xo.open_grid("surface.nc")
    samples = xo.read_observations("pmel.dat").tracer.collocate(grid).tracer.quality_control("wang2020")
    model = samples.tracer.fit("dms", ["log(par)", "sst"], "linear", validation=None)
    expected = grid.tracer.predict(model).tracer.flux()
    assert abs(xo.open_grid("out/small.nc").dms_flux / expected.dms_flux - 1).max() < 1e-6
    total = pd.read_csv("out/tables/flux.csv").value.iloc[-1]
    assert total == pytest.approx(float(expected.tracer.total("dms_flux").dms_flux), rel=1e-5)


def test_a_region_may_cross_the_date_line(here):
    build({"domain": {"lat": [-40, 60], "lon": [120, -100], "months": [1, 2, 3, 7, 8, 9]}})
    product = xo.open_grid("out/small.nc")
    assert product.lon.values.tolist() == list(range(125, 260, 10)) and product.month.size == 6


def test_a_downloaded_grid_gives_derived_predictors(here, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "xocean_ml.product.build.grids.download", lambda *given: asked.append(given) or ["surface.nc"]
    )
    source = {"download": "woa18-mld", "derive": "mld_max", "credit": "A credit"}
    build({"grids.mld": source, "model.predictors": ["par", "mld_max"]})
    assert asked == [("woa18-mld", None, None)]
    assert xr.load_dataset("out-private/samples.nc").mld_max.notnull().all()
    assert "A credit" in xr.load_dataset("out/small.nc").attrs["xocean_ml_inputs"]


def test_an_empty_map_is_an_error_and_not_a_product(here):
    southern = {"model": {"published": "w07"}, "observations": None, "domain.lat": [-60, -30]}
    with pytest.raises(ValueError, match="the map is empty"):
        build(southern, "southern")
    assert list(contents("southern")) == ["model.nc"]


def test_a_search_resumes(here, monkeypatch):
    from xocean_ml.learn import search

    settings = {"model.search": {}, "model.validation": "blocks"}
    build(settings | {"model.search.subsets": [["sst"], ["log(par)"]]})
    tried, score = [], search._score_subset
    monkeypatch.setattr(search, "_score_subset", lambda *given: tried.append(given[-1]) or score(*given))
    build(settings)
    ranking = pd.read_csv("out/tables/search.csv")
    assert tried == [(0, 1)] and len(ranking) == 3
    assert ", ".join(xo.load_model("out-private/model.nc").predictors) == ranking.predictors[0]


def test_files_of_the_user_are_never_replaced(here):
    Path("mine").mkdir()
    Path("mine/report.html").write_text("mine")
    with pytest.raises(FileExistsError, match=r"report\.html exists, and no build wrote it"):
        build(out="mine")
    assert os.listdir("mine") == ["report.html"]  # noqa: PTH208
    with pytest.raises(ValueError, match=r"observations\.path: this build would replace"):
        build(observations="out-private/samples.nc")
    Path("out/notes.txt").write_text("mine")
    Path("out/tables/flux.csv").write_text("edited")
    build({"tables": None})
    assert Path("out/notes.txt").read_text() == "mine" and Path("out/tables/flux.csv").read_text() == "edited"
    with pytest.raises(FileExistsError, match=r"flux\.csv"):
        build()


def test_two_builds_cannot_share_a_folder(here):
    with Folder(Path("out"), Path("out-private")).locked(), pytest.raises(OSError, match="Another build"):
        build()


def test_titles_and_names_stay_text(here):
    title = "<script>alert(1)</script> {{ 7*7 }}"
    settings = {"name": "../../escape", "metadata.title": title, "tables": {"../<b>": {}}}
    outside = set(here.iterdir())
    built = build(settings)
    page = built.report.read_text()
    assert (
        "<script" not in page
        and "<b>" not in page
        and "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7*7 }}" in page
    )
    assert built.product == Path("out/escape.nc") and Path("out/tables/b.csv").exists()
    assert xr.load_dataset(built.product).attrs["title"].startswith(title) and set(here.iterdir()) == outside


def test_a_kill_before_any_file_moves_leaves_whole_files_and_resumes(here, monkeypatch):
    """A copy of the folder, taken at that moment, is what a kill would leave."""
    old, copies, replace = contents("out"), [], Path.replace

    def copy_then_replace(path, target):
        if Path(target).parts[0] == "out" and ".xocean-ml" not in Path(target).parts:
            copies.append(shutil.copytree("out", f"killed{len(copies)}"))
            shutil.copytree("out-private", f"{copies[-1]}-private")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        build(OTHER_MODEL)
    new, values = contents("out"), numbers("out/small.nc")
    assert len(copies) == len(new) > len(EVERY_STAGE)
    for copy in copies:
        left = contents(copy)
        assert left.keys() == old.keys() - {"SHA256SUMS"}
        assert all(sha in (old[name], new[name]) for name, sha in left.items())
        resumed = build(OTHER_MODEL, copy)
        xr.testing.assert_identical(numbers(resumed.product), values)
        assert (
            contents(copy)["tables/flux.csv"] == new["tables/flux.csv"] and Path(copy, "SHA256SUMS").exists()
        )
    assert resumed.ran == ()


@posix
def test_a_process_killed_while_writing_the_product(here):
    old = contents("out")
    script = f"""
import os, signal, xocean_ml as xo
from xocean_ml.io.netcdf.streaming import _Target
def arm(line):
    if line.endswith("product"):
        _Target.__setitem__ = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
xo.build("small.toml", "out", settings={OTHER_MODEL}, progress=arm)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert contents("out")["small.nc"] == old["small.nc"] and "SHA256SUMS" not in contents("out")
    assert build(OTHER_MODEL).kept == ("samples", "model")
    assert contents("out").keys() == old.keys() and not list(Path("out").rglob("*.partial"))


@posix
def test_a_full_disk(here):
    """A limit on file size makes the system refuse writes, as a full disk does."""
    import resource

    old, change = contents("out"), {"derived.dms_flux.method": "GM12"}

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    command = [sys.executable, "-m", "xocean_ml", "build", "small.toml", "--out", "out"]
    run = subprocess.run(
        [*command, "--set", "derived.dms_flux.method=GM12"], preexec_fn=limit, capture_output=True, text=True
    )
    assert (
        run.returncode == 1 and "'product' could not finish" in run.stderr and "Traceback" not in run.stderr
    )
    assert contents("out") == old
    assert build(change).ran[0] == "product"


def test_a_scheduler_does_the_work_and_gives_the_same_numbers(here):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        built = build(out="cluster", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    xr.testing.assert_identical(numbers(built.product), numbers("out/small.nc"))


def test_what_is_handed_over_holds_no_path_and_no_sample(here):
    Path("inputs").mkdir()
    table = (
        xo.read_observations("pmel.dat")
        .to_dataframe()[["lat", "lon", "time", "depth", "dms"]]
        .query("depth < 10")
    )
    table.iloc[3, -1] = 876.5
    table.rename(columns={"dms": "dms [nM]", "depth": "depth [m]"}).to_csv("inputs/mine.csv", index=False)
    settings = {"observations.quality_control": None, "model.validation": "blocks"}
    for binned in (False, True):
        built = build(settings | {"observations.bin": binned}, observations="inputs/mine.csv")
        assert "876.5" in repr(built) + (built.private / "tables/quality_control.csv").read_text()
        assert xo.load_model(built.models[0]).validation and (built.private / "samples.nc").exists()
        for path in (path for path in built.folder.rglob("*") if path.is_file()):
            assert not re.search(rb"inputs/mine|876\.5|" + re.escape(bytes(here)), path.read_bytes()), path
            assert not path.name.startswith(("model", "samples.nc", "outliers"))
    for recipe in (built.private, built.folder):
        assert xo.build(recipe / "recipe.toml", "out").ran == ()
    shutil.rmtree("out")
    shared = build({"observations.share": True})
    assert {"model.nc", "samples.nc"} <= contents("out").keys() and list(contents(shared.private)) == [
        "recipe.toml"
    ]


def test_a_target_may_go_by_the_name_of_its_column(here):
    table = xo.read_observations("pmel.dat").to_dataframe()[["lat", "lon", "time"]]
    (table.assign(**{"ALKALI [umol/kg]": 2300 + table.lat})).to_csv("alk.csv", index=False)
    settings = {"target": "ALKALI", "derived": None, "tables": None, "observations.quality_control": None}
    built = build(settings | {"model.options.keep": "all"}, observations="alk.csv")
    assert 2000 < xo.open_grid(built.product).ALKALI.mean() < 2600


def test_a_path_in_a_grids_attributes_is_not_handed_over(here):
    grid = xr.load_dataset("surface.nc")
    grid.sst.attrs |= dict.fromkeys(("source", "history", "comment"), "/home/alice/HIDDEN/raw/sst.nc")
    grid.to_netcdf("surface.nc")
    built = build({"observations.share": True})
    assert "sst: sst.nc" in xr.load_dataset(built.product, decode_times=False).dms.input_sources.splitlines()
    assert not [path for path in built.folder.rglob("*") if path.is_file() and b"HIDDEN" in path.read_bytes()]
