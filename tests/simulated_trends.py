"""Simulated cruises through a field whose trend is known."""

from functools import cache

import numpy as np
import xarray as xr

import xocean_ml as xo

YEARS = range(1990, 2020)


@cache
def grid():
    coarse = xo.sample_grid()[["sst", "sss"]].tracer.regrid(6)
    return coarse[["sst", "sss"]].compute().drop_attrs(deep=False)


def steady_field(sst, sss, lat, lon):
    """It has a part that the predictors do not show."""
    hidden = 8 * np.sin(np.radians(2 * lon)) * np.cos(np.radians(lat)) + 12 * np.sin(np.radians(2 * lat))
    return 330 + 1.5 * sst + 0.04 * sst**2 + 2 * (sss - 35).clip(-3, 3) + hidden


def cruises(seed, rate, southward=False, cruise_noise=0.0, year_noise=0.0, noise=6.0, count=45, stations=25):
    """`rate` is a number or a function of latitude. Southward ships begin at 50 N and end at 50 S."""
    rng = np.random.default_rng(seed)
    year = rng.integers(YEARS.start, YEARS.stop, count)
    month = rng.integers(1, 13, count)
    middle = np.degrees(np.arcsin(rng.uniform(-0.9, 0.9, count)))
    if southward:
        middle = 50 - 100 * (year - YEARS.start) / len(YEARS) + rng.normal(0, 8, count)
    along, heading = np.linspace(-15, 15, stations), rng.uniform(0, np.pi, (count, 1))
    lat = (middle[:, None] + along * np.sin(heading)).clip(-80, 80)
    lon = (rng.uniform(0, 360, (count, 1)) + along * np.cos(heading)) % 360 - 180
    cruise = np.repeat(np.arange(count), stations)
    time = (12 * (year - 1970) + month - 1).astype("datetime64[M]") + np.timedelta64(14, "D")
    places = {
        "lat": lat.ravel(),
        "lon": lon.ravel(),
        "time": time[cruise].astype("datetime64[s]"),
        "cruise": cruise,
    }
    samples = xr.Dataset(coords={name: ("obs", values) for name, values in places.items()})
    samples = samples.tracer.collocate(grid(), method="nearest", max_distance=0)
    since = (year + (month - 0.5) / 12 - 2005)[cruise]
    values = steady_field(samples.sst.values, samples.sss.values, lat.ravel(), lon.ravel())
    values = (
        values + since * (rate(lat.ravel()) if callable(rate) else rate) + rng.normal(0, noise, cruise.size)
    )
    values += rng.normal(0, cruise_noise, count)[cruise]
    values += rng.normal(0, year_noise, len(YEARS))[year - YEARS.start][cruise]
    return samples.assign(fco2=("obs", values, {"units": "uatm", "comment": "Simulated."}))
