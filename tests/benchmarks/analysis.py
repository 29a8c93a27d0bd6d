"""What is done with a finished map: statistics, emissions, barite horizons, sites and planning."""

import math
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.decomposition import PCA

import xocean_ml as xo
from tests.benchmarks import inputs
from tests.benchmarks.harness import Case

NAMES = ["sst", "mld", "par", "dms"]


@cache
def surfaces():
    year = inputs.dms_field()
    return {"a 10-degree year": year.tracer.regrid(10), "a 1-degree year": year}


def columns(ds):
    return pd.DataFrame({name: ds[name].transpose(*ds.dms.dims).values.ravel() for name in NAMES})


def by_scikit_learn(ds):
    values = columns(ds).dropna().to_numpy(float)
    return PCA(2).fit_transform((values - values.mean(axis=0)) / values.std(axis=0))


def by_pandas(ds):
    table = columns(ds)
    return table[NAMES[:-1]].corrwith(table.dms, method="spearman")


def by_weighted_means(ds, other):
    difference = ds.dms - other.dms
    ours, theirs = ds.dms.where(difference.notnull()), other.dms.where(difference.notnull())
    weights = np.cos(np.radians(ds.lat))
    terms = [ours, theirs, difference**2, ours**2, theirs**2, ours * theirs]
    return [term.weighted(weights).mean() for term in terms]


def statistics():
    for size, ds in surfaces().items():
        other = ds[["dms"]].tracer.rescale("dms", 1.1)
        rows = {
            "`principal_components` of 4": (
                partial(ds.tracer.principal_components, NAMES),
                "scikit-learn",
                by_scikit_learn,
            ),
            "`correlations` with 3": (
                partial(ds.tracer.correlations, "dms", NAMES[:-1]),
                "pandas",
                by_pandas,
            ),
            "`compare`": (
                partial(ds.tracer.compare, other, "dms"),
                "xarray",
                partial(by_weighted_means, other=other),
            ),
            "`rescale`": (
                partial(ds.tracer.rescale, "dms", 1.1, 0.2),
                "xarray",
                lambda ds: 1.1 * ds.dms + 0.2,
            ),
        }
        for label, (ours, peer_name, peer) in rows.items():
            yield Case(f"{label}, {size}", ours, peer_name, partial(peer, ds))


def own_velocity(wind):
    return 0.251 * wind**2


def by_quadrature(ds):
    """The flux by `own_velocity` over a Rayleigh wind, from eight Gauss-Laguerre nodes."""
    t, wind = ds.sst.data, ds.wind_speed.data
    nodes, weights = np.polynomial.laguerre.laggauss(8)
    speeds = (np.sqrt(nodes) / math.gamma(1.5)).tolist()
    mean = sum(
        weight * own_velocity(speed * wind) for speed, weight in zip(speeds, weights.tolist(), strict=True)
    )
    schmidt = 2674 + t * (-147.12 + t * (3.726 - 0.038 * t))
    return 0.24 * mean * np.sqrt(660 / schmidt) * ds.dms.data * (1 - ds.ice.data)


def emitting():
    for size, ds in surfaces().items():
        tracer = ds.tracer.flux().tracer
        yield Case(
            f"`flux` by your own function of mean winds, {size}",
            partial(ds.tracer.flux, own_velocity),
            "NumPy",
            partial(by_quadrature, ds),
        )
        yield Case(f"`flux_formulas`, {size}", ds.tracer.flux_formulas)
        yield Case(
            f"`perturb` two predictors of SD02, {size}", partial(ds.tracer.perturb, xo.published("sd02"))
        )
        yield Case(f"`emissions` onto 4 degrees, {size}", partial(tracer.emissions, 4, gaps="zero"))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "dms.nc"
            encoding = {"dms_flux": {"zlib": True, "complevel": 1, "dtype": "float32"}}
            rate = (62.13e-9 / 86400 * tracer.dataset.dms_flux).fillna(0)
            yield Case(
                f"`to_emissions` for HEMCO, {size}",
                partial(tracer.to_emissions, path, "hemco", gaps="zero", overwrite=True),
                "xarray, writing alone",
                partial(rate.to_netcdf, path, encoding=encoding),
            )


def numpy_horizon(ds):
    """The upper horizon alone."""
    omega, depth = ds.omega_barite.values, ds.depth.values
    level = (omega >= 1).argmax(axis=0)
    upper = np.maximum(level - 1, 0)
    below, above = (np.take_along_axis(omega, at[None], 0)[0] for at in (level, upper))
    share = np.where(level > 0, (1 - above) / (below - above), 0)
    return np.where(below >= 1, depth[upper] + share * (depth[level] - depth[upper]), np.nan)


def numpy_state(ds):
    omega = ds.omega_barite.values
    return np.where(np.isnan(omega), omega, (omega >= 0.92).astype(np.int8) + (omega > 1.08))


def horizons():
    whole = inputs.woa().tracer.predict(xo.published("ba-si"), uncertainty=False).tracer.barite_saturation()
    for size, ds in {"one profile": whole.sel(lat=30.5, lon=-150.5), "the WOA grid": whole}.items():
        yield Case(
            f"`saturation_horizon`, {size}",
            ds.tracer.saturation_horizon,
            "NumPy, upper only",
            partial(numpy_horizon, ds),
        )
        yield Case(f"`barite_state`, {size}", ds.tracer.barite_state, "NumPy", partial(numpy_state, ds))
    rng = np.random.default_rng(0)
    for count in (10, 10_000):
        places = {"lat": rng.uniform(-50, 50, count), "lon": rng.uniform(-175, -130, count)}
        sites = xr.Dataset(coords={axis: ("obs", values) for axis, values in places.items()})
        sites = sites.assign_coords(depth=("obs", rng.uniform(3000, 5000, count), {"units": "m"}))
        yield Case(
            f"`at_sites`, {count:,} cores in the WOA grid", partial(whole.tracer.at_sites, sites, bottom=True)
        )


def planning():
    year = inputs.dms_field()
    for count in (1000, 100_000):
        yield Case(
            f"`simulate_cruises`, {count:,} samples",
            partial(year.tracer.simulate_cruises, "dms", samples=count),
        )
    model = inputs.dms_samples(1000, 30).tracer.fit("dms", ["sst", "par", "log(mld)"], "linear")
    for count in (5, 100):
        yield Case(
            f"`suggest_samples`, {count} places, a 1-degree year",
            partial(year.tracer.suggest_samples, model, count),
        )


GROUPS = [statistics, emitting, horizons, planning]
