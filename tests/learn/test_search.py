import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import xocean_ml as xo
from tests.builders import smooth_samples
from xocean_ml.learn import search as module

SAMPLES = smooth_samples()


def run(samples=SAMPLES, **options):
    return samples.tracer.search("y", ["a", "b", "c"], **options)


def test_every_subset_is_ranked():
    table = run()
    assert len(table) == 7 and table.predictors[1] == "a, b"
    assert table.selection_rmse.is_monotonic_increasing
    assert table.loc[1, ["a", "b", "c"]].tolist() == [True, True, False]


def test_the_test_samples_play_no_part_in_the_ranking():
    table = run(method="linear")
    spoiled = SAMPLES.copy(deep=True)
    spoiled["y"][list(table.attrs["test_rows"])] *= -1
    again = run(spoiled, method="linear")
    pd.testing.assert_series_equal(table.selection_rmse, again.selection_rmse)
    assert again.test_rmse[1] > 4 * table.test_rmse[1]


@pytest.mark.parametrize("own_file", [True, False])
def test_an_interrupted_search_resumes(tmp_path, monkeypatch, own_file):
    monkeypatch.setenv("XOCEAN_ML_THREADS", "1")
    monkeypatch.setenv("XOCEAN_ML_CACHE", str(tmp_path))
    expected, real, calls = run(method="linear"), module._score_subset, []
    options = {"method": "linear", "checkpoint": tmp_path / "progress.jsonl" if own_file else None}

    def interrupted(*arguments):
        calls.append(arguments[-1])
        if len(calls) == 5:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(module, "_score_subset", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(**options)
    (file,) = tmp_path.rglob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-20])
    pd.testing.assert_frame_equal(run(**options), expected)
    assert len(calls) == 5 + 4
    assert file.exists() == own_file


def test_another_searchs_file_and_huge_searches_are_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not the progress of this search"):
        run(checkpoint=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(ValueError, match="1,099,511,627,775 fits"):
        SAMPLES.tracer.search("y", [f"p{number}" for number in range(40)])


def test_metes_experiments():
    table = xo.experiments.feature_search(SAMPLES, "y", ["a", "b", "c"])
    assert "Indian" in table.attrs["test"] and "random" in table.attrs["selection"]
    effects = xo.experiments.feature_addition(table, good_below=0.7)
    assert effects["test", "with"]["a"] == pytest.approx(table.test_mae[table.a].mean())
    assert effects["test", "change"].idxmax() == "c"
    shifted = SAMPLES.assign(y=SAMPLES.y + 10)
    spread = xo.experiments.repeated_fits(shifted, shifted[["a", "b"]], "y", ["a", "b"], 4)
    assert 0 < spread.median() < 0.5


def test_residence_time(interior):
    product = interior.tracer.predict(xo.published("ba-si"))
    years = xo.experiments.residence_time(product).years
    np.testing.assert_allclose(
        years, float(product.tracer.total("barium").barium) * 1000 / np.array([18, 44])
    )


def test_mcnabbs_experiments(cruises, grid):
    predictors = ["par", "mld", "sst"]
    table = xo.experiments.ensemble_skill(cruises, "dms", predictors, members=5)
    trees = table.loc["forest"].rmse_transformed
    assert len(table) == 14 and trees["all"] < trees.drop("all").mean()
    np.testing.assert_allclose(
        table.centred_rmse**2, 1 + table.std_ratio**2 - 2 * table.std_ratio * table.r_transformed
    )
    sizes = xo.experiments.resolution_sensitivity(
        cruises, grid, "dms", predictors, [6, 18], ["forest"], members=10
    )
    assert sizes.attrs["flux_total"] == {"units": "Tg", "element": "S"}
    assert sizes.cells.is_monotonic_decreasing and sizes.flux_total.between(15, 40).all()
    formulas = xo.experiments.algorithm_skill(cruises, ["vs07"])
    assert formulas.r2["vs07", "published"] == pytest.approx(formulas.r2["vs07", "refitted"], abs=0.02)


def test_single_regressions(cruises):
    table = xo.experiments.single_regressions(cruises, "dms", ["log(mld)"])
    x, y = (np.log(values) for values in (cruises.mld.values.astype(float), cruises.dms.values))
    assert table.slope.item() == pytest.approx(
        np.polyfit((x - x.mean()) / x.std(), (y - y.mean()) / y.std(), 1)[0]
    )


def test_a_line_that_was_cut_and_then_written_over_is_tried_again(tmp_path):
    samples, path = smooth_samples(80), tmp_path / "progress.jsonl"
    first = samples.tracer.search("y", ["a", "b"], "linear", checkpoint=path)
    header, one, two, three = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(header + one[:30] + two + b"\xff\0\n17\n" + three)
    assert samples.tracer.search("y", ["a", "b"], "linear", checkpoint=path).equals(first)


KILLED = """
import os, time
from xocean_ml.compute import tasks
tasks.thread_count = lambda: 2
for worker in tasks.map_tasks(lambda seconds: time.sleep(seconds) or os.getpid(), [0, 99, 99], "", processes=True):
    print(worker, flush=True)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_workers_end_when_a_search_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", KILLED], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        parent.communicate(timeout=40)  # The pipe closes only once every worker has ended.
