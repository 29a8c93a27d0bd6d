"""python -m tests.benchmarks.trends [later_years] [coverage] [forty_years] prints the figures of docs/change.md."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import xocean_ml as xo
from tests import simulated_trends
from tests.benchmarks import inputs
from tests.benchmarks.harness import Case

PREDICTORS = ["sst", "sss", "log(mld)", "log(chl)", "position", "month", "year"]
OCEANS = {
    "A trend of 1.8": {"rate": 1.8},
    "No trend; cruises' offsets and odd years": {"rate": 0.0, "cruise_noise": 4, "year_noise": 2},
    "A trend of 1.8; the ships move south": {"rate": 1.8, "southward": True},
    "No trend; offsets, and the ships move south": {"rate": 0.0, "southward": True, "cruise_noise": 4},
    "A trend from 0.5 in the south to 2.5 in the north": {
        "rate": lambda lat: 1.5 + np.sin(np.radians(lat)),
        "cruise_noise": 2,
    },
    "A trend from 1 at the equator to 2.5 at the poles": {
        "rate": lambda lat: 1 + 1.5 * np.sin(np.radians(lat)) ** 2,
        "cruise_noise": 2,
    },
}


def socat():
    path = Path(os.environ["XOCEAN_ML_TEST_DATA"]) / "observations/fco2_socat_npacific_binned.csv"
    return xo.read_observations(path).tracer.collocate(
        inputs.surface(), variables=["sst", "sss", "mld", "chl"]
    )


def forest_with_a_line(train, test):
    """A forest and a line in time, each fitted in turn to what the other leaves."""

    def features(ds):
        season = ds.month * np.pi / 6
        columns = (ds.sst, ds.sss, np.log(ds.mld), np.log(ds.chl), ds.lat, ds.lon % 360)
        return np.column_stack([*columns, np.cos(season), np.sin(season)])

    def years(ds):
        return (ds.year + (ds.month - 0.5) / 12 - 2005).values

    x, y = features(train), train.fco2.values
    rate = np.linalg.lstsq(np.column_stack([years(train), x, np.ones(y.size)]), y)[0][0]
    forest = RandomForestRegressor(
        200, min_samples_leaf=3, max_features=0.5, oob_score=True, n_jobs=-1, random_state=0
    )
    for _ in range(2):
        forest.fit(x, y - rate * years(train))
        rate = np.polyfit(years(train), y - forest.oob_prediction_, 1)[0]
    return forest.fit(x, y - rate * years(train)).predict(features(test)) + rate * years(test), rate


def later_years():
    samples = socat()
    for last in (2000, 2004, 2006, 2008, 2010, 2012, 2014, 2016, 2018):
        train, test = samples.isel(obs=samples.year <= last), samples.isel(obs=samples.year > last)
        found = test.tracer.predict(train.tracer.fit("fco2", PREDICTORS), name="p")
        held = float(((found.p_lower <= found.fco2) & (found.fco2 <= found.p_upper)).mean())
        ours, theirs = (xo.scores(test.fco2, each) for each in (found.p, forest_with_a_line(train, test)[0]))
        pairs = [f"{ours[score]:.1f}, {theirs[score]:.1f}" for score in ("bias", "mae", "rmse")]
        print(f"| {last} | {' | '.join(pairs)} | {held:.1%} |", flush=True)
    region = (
        inputs.surface()
        .where((inputs.surface().lon > 120) | (inputs.surface().lon < -110))
        .sel(lat=slice(30, 60))
    )
    series = region.tracer.predict(samples.tracer.fit("fco2", PREDICTORS), year=range(1982, 2021))
    print(series.tracer.mean("fco2", by="year").tracer.trend("fco2").compute())
    print("The forest's line:", forest_with_a_line(samples, samples)[1])


def coverage(runs=100):
    """The long-term term is the same whatever the method, so the quickest serves."""
    grid = simulated_trends.grid()
    for number, (label, ocean) in enumerate(OCEANS.items(), 1):
        rate = ocean["rate"](grid.lat) if callable(ocean["rate"]) else ocean["rate"]
        truth = grid.assign(rate=(rate + 0 * grid.sst + 0 * grid.sss).drop_attrs(deep=False))
        whole, rows = float(truth.tracer.mean("rate").rate), []
        for seed in range(10_000 * number, 10_000 * number + runs):
            model = simulated_trends.cruises(seed, **ocean).tracer.fit(
                "fco2", ["sst", "sss", "year"], "linear", validation=None
            )
            series = grid.tracer.predict(model, year=simulated_trends.YEARS)[
                ["fco2", "fco2_tilt", "fco2_check"]
            ].compute()
            mean, cells = (
                series.tracer.mean("fco2", by="year").tracer.trend("fco2"),
                series.tracer.trend("fco2"),
            )
            true_cells = truth.rate.mean("month")
            inside = ((cells.fco2_lower <= true_cells) & (true_cells <= cells.fco2_upper)).where(
                cells.fco2.notnull()
            )
            rows.append(
                [
                    float(mean.fco2) - whole,
                    bool(mean.fco2_lower <= whole <= mean.fco2_upper),
                    float(inside.mean()),
                ]
            )
        error, held, cells_held = np.array(rows).T
        print(
            f"| {label} | {np.sqrt(np.mean(error**2)):.2f} | {held.mean():.0%} | {cells_held.mean():.0%} |",
            flush=True,
        )


JOB = """
import resource, sys, xocean_ml as xo
folder, kind = sys.argv[1:]
years = {"year": range(1981, 2021)} if kind == "climatology" else {}
grid = xo.open_grid(f"{folder}/{kind}.nc")
product = grid.tracer.predict(xo.load_model(f"{folder}/model.nc"), **years).tracer.flux(gas="co2", air=(380, "ppm"))
product.tracer.to_netcdf(f"{folder}/product.nc", overwrite=True, dtype="float32")
for source in (product, xo.open_grid(f"{folder}/product.nc"))[kind == "dated":]:
    source.tracer.total("co2_flux", by="year").tracer.to_netcdf(f"{folder}/totals.nc", overwrite=True)
print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
"""


def forty_years():
    with tempfile.TemporaryDirectory() as folder:
        grid = inputs.surface()[["sst", "sss", "mld", "chl", "wind_speed", "ice"]].reset_coords(drop=True)
        grid.to_netcdf(f"{folder}/climatology.nc")
        dates = pd.date_range("1981", periods=480, freq="MS")
        dated = grid.chunk().sel(month=dates.month).rename(month="time").assign_coords(time=dates)
        dated.to_netcdf(f"{folder}/dated.nc")
        socat().tracer.fit("fco2", PREDICTORS).save(f"{folder}/model.nc")
        for kind in ("climatology", "dated"):
            start = time.perf_counter()
            peak = subprocess.run(
                [sys.executable, "-c", JOB, folder, kind], check=True, stdout=subprocess.PIPE, text=True
            )
            print(f"{kind}: {time.perf_counter() - start:.0f} s, {peak.stdout.strip()}", flush=True)


def change():
    cruises, predictors = xo.simulated.fco2_cruises(), ["sst", "nitrate", "year"]
    yield Case(
        'The default `fit` with "year", 1,500 simulated samples',
        lambda: cruises.tracer.fit("fco2", predictors),
    )
    model = cruises.tracer.fit("fco2", predictors)
    series = inputs.surface().tracer.predict(model, False, year=range(1991, 2021))[["fco2"]].compute()
    for label, ds in (
        ("30 years of 1-degree months", series),
        ("one cell's 30 years", series.sel(lat=30.5, lon=-150.5)),
    ):

        def departures(ds=ds):
            return ds.fco2.groupby("time.month") - ds.fco2.groupby("time.month").mean()

        yield Case(
            f"`trend`, {label}",
            lambda ds=ds: ds.tracer.trend("fco2"),
            "xarray `groupby` and `polyfit`, with no interval",
            lambda departures=departures: departures().polyfit("time", 1),
        )
        yield Case(
            f"`anomalies`, {label}", lambda ds=ds: ds.tracer.anomalies("fco2"), "xarray `groupby`", departures
        )


GROUPS = [change]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ("later_years", "coverage", "forty_years"):
        {"later_years": later_years, "coverage": coverage, "forty_years": forty_years}[name]()
