"""Reading, writing, plots, commands and whole jobs."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

import xocean_ml as xo
from tests.benchmarks import inputs
from tests.benchmarks.aligning import simulated_table
from tests.benchmarks.harness import Case
from tests.benchmarks.learning import peer_process_on_blocks
from tests.benchmarks.verbs import numpy_omega
from tests.builders import HYDROGRAPHY, matrix

_scratch = tempfile.TemporaryDirectory()
FOLDER = Path(_scratch.name)


def python(*arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def reading():
    for count in (100_000, 1_000_000):
        path = FOLDER / f"{count}.csv"
        simulated_table(count).to_csv(path, index=False)
        label = f"Read and collocate {count:,} samples"
        yield Case(label, lambda path=path: xo.read_observations(path).tracer.collocate(inputs.surface()))
    yield Case(
        "`read_observations`, a million rows",
        lambda: xo.read_observations(path),
        "pandas",
        lambda: pd.read_csv(path, parse_dates=["time"]),
    )
    file = inputs.data_folder() / "grids/surface_monthly_1deg.nc"

    def open_and_load():
        with xo.open_grid(file) as grid:  # A file left open would keep its chunks cached for both sides.
            return grid.load()

    yield Case(
        "`open_grid` and load, a 1-degree year",
        open_and_load,
        "xarray",
        lambda: xr.load_dataset(file),
    )


def writing():
    product = inputs.woa().tracer.predict(xo.published("ba-si"), uncertainty=False)
    encoding = {"barium": {"zlib": True, "complevel": 1, "shuffle": True}}
    yield Case(
        "`to_netcdf`, the WOA grid",
        lambda: product.tracer.to_netcdf(FOLDER / "ours.nc", overwrite=True),
        "xarray, same compression",
        lambda: product[["barium"]].to_netcdf(FOLDER / "theirs.nc", encoding=encoding),
    )
    month = inputs.dms_field().isel(month=0)

    def saved(figure):
        figure.savefig(FOLDER / "map.png", dpi=100)
        plt.close(figure)

    def plain():
        return month.dms.plot(figsize=(9, 4.5), robust=True).figure

    yield Case(
        "`plot.map` to PNG, a 1-degree month",
        lambda: saved(month.tracer.plot.map("dms")),
        "xarray `plot`",
        lambda: saved(plain()),
    )


def commands():
    yield Case(
        "`import xocean_ml`",
        lambda: python("-c", "import xocean_ml"),
        "`import xarray`",
        lambda: python("-c", "import xarray"),
    )
    command = ("-m", "xocean_ml")
    yield Case("`xocean-ml list`", lambda: python(*command, "list"))
    yield Case(
        "`xocean-ml build demo`",
        lambda: python(*command, "build", "demo", "--out", tempfile.mkdtemp(dir=FOLDER)),
    )
    grid = inputs.data_folder() / "grids/interior_annual_2deg.nc"
    product = FOLDER / "line.nc"
    yield Case(
        "`xocean-ml predict ba-si`, 200,160 cells",
        lambda: python(*command, "predict", "ba-si", grid, "--out", product, "--overwrite"),
    )
    yield Case("`xocean-ml check` of that file", lambda: python(*command, "check", product))
    yield Case("`xocean-ml show`", lambda: python(*command, "show"))
    for count in (100, 100_000):
        table, out = FOLDER / f"sites{count}.csv", ("--out", FOLDER / "found.csv", "--overwrite")
        rng = np.random.default_rng(0)
        ranges = {"lat": (-60, 60), "lon": (-180, 180), "depth [m]": (0, 3000)}
        sites = pd.DataFrame({name: rng.uniform(*ends, count).round(2) for name, ends in ranges.items()})
        sites.to_csv(table, index=False)
        yield Case(
            f"`xocean-ml sites` in that file, {count:,} sites",
            partial(python, *command, "sites", product, table, *out),
        )
        yield Case(
            f"`xocean-ml predict ba-si`, a table of {count:,} rows and a grid",
            partial(python, *command, "predict", "ba-si", table, "--grid", grid, *out),
        )


def barium_product():
    """The peer fits once, with no validation, and predicts every 200th cell; only that step is scaled up."""
    samples, source = inputs.barium_samples(), FOLDER / "woa.nc"
    inputs.woa().to_netcdf(source)

    def ours():
        grid = xo.open_grid(source)
        model = samples.tracer.fit("barium", HYDROGRAPHY, "gp")
        grid.tracer.predict(model).tracer.barite_saturation().tracer.to_netcdf(
            FOLDER / "barium.nc", overwrite=True
        )

    def theirs():
        grid = xr.load_dataset(source)
        peer = peer_process_on_blocks(matrix(samples, HYDROGRAPHY), samples.barium.values, 320, 16)
        cells, wet = inputs.rows(grid.transpose(*grid.temperature.dims, ...), HYDROGRAPHY)
        start = time.perf_counter()
        parts = [peer.predict(part, return_std=True) for part in np.array_split(cells[::200], 8)]
        skipped = 199 * (time.perf_counter() - start)
        for name, values in zip(("barium", "barium_std"), np.hstack(parts), strict=True):
            field = np.full(wet.size, np.nan)
            field[wet] = np.resize(values, len(cells))
            grid[name] = grid.temperature.copy(data=field.reshape(grid.temperature.shape))
        grid["omega"] = grid.temperature.copy(data=numpy_omega(grid))
        grid[["barium", "barium_std", "omega"]].to_netcdf(FOLDER / "plain.nc")
        return skipped

    wet = int(inputs.woa().temperature.count())
    label = f"Barium from 4,500 simulated samples to a file of {wet:,} wet cells, with intervals"
    yield Case(
        label,
        ours,
        "xarray and scikit-learn on the same blocks, its prediction scaled from 1 cell in 200",
        theirs,
        peer_adds=True,
    )


LARGE_JOB = """
import sys, xocean_ml as xo
product = xo.open_grid(sys.argv[1]).tracer.predict(xo.load_model(sys.argv[2])).tracer.barite_saturation()
product.tracer.to_netcdf(sys.argv[3], overwrite=True)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def larger_than_memory():
    model = inputs.barium_samples(500).tracer.fit("barium", HYDROGRAPHY, "gp").save(FOLDER / "model.nc")
    for step in (0.8, 0.25):
        source = FOLDER / f"{step}.nc"
        inputs.woa_like(step, inputs.interior().chunk()).to_netcdf(source)
        yield Case(
            f"File to file at {step} degrees, 102 levels: a 500-sample process with intervals, and Omega",
            lambda source=source: python("-c", LARGE_JOB, source, model, FOLDER / "large.nc"),
            compare=lambda kilobytes, _: f"peak memory of the process {int(kilobytes) * 1024 / 1e9:.2f} GB",
        )


def more_samples():
    for count in (10_000, 100_000):
        samples = inputs.dms_samples(count, 300)
        for method in ("gp", "auto"):
            label = f'Fit "{method}" to {count:,} simulated samples'
            yield Case(label, lambda s=samples, m=method: s.tracer.fit("dms", method=m, validation=None))


GROUPS = [reading, writing, commands, barium_product, larger_than_memory, more_samples]
