"""Simulated cruises through a known field, for testing a method where the truth is known."""

import math

import numpy as np
import xarray as xr

from xocean_ml.grid.collocate.collocation import collocate
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.sphere import EARTH_RADIUS, lat_lon, unit_vectors
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.lookup import find, identify
from xocean_ml.quantities.provenance import with_inputs

_STATION_LEVELS = 20


def _tracks(
    middles: np.ndarray, stations: int, length_km: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Great circles through (cruise, 3) unit vectors on random headings, as (cruise, station) lat and lon."""
    heading = np.cross(middles, rng.normal(size=middles.shape))
    heading /= np.linalg.norm(heading, axis=1, keepdims=True)
    angle = np.linspace(-0.5, 0.5, stations)[:, None] * length_km * 1000 / EARTH_RADIUS
    return lat_lon(middles[:, None] * np.cos(angle) + heading[:, None] * np.sin(angle))


def simulate_cruises(
    ds: xr.Dataset,
    name: str,
    *,
    samples: int = 4000,
    cruises: int = 60,
    noise: float = 0.3,
    length_km: float = 4000.0,
    seed: int = 0,
) -> xr.Dataset:
    """Sample a gridded variable along simulated cruises, to test a method where the truth is known.

    Each cruise follows a great circle in one month of the year 2000. On a grid with depth, a station samples
    up to 20 levels.

    Parameters
    ----------
    name
        The variable, by name or meaning.
    samples
        How many to return, or fewer where most of the tracks lie over land.
    cruises
        How many tracks share the samples.
    noise
        The standard deviation of the logarithm of the noise, which multiplies the truth and has a mean of 1.
    length_km
        Each track's length in km.
    seed
        Another gives other cruises.

    Returns
    -------
    xarray.Dataset
        Samples along `obs` in the variable's unit, with their position, `depth`, `time`, `cruise` and
        `station`. Plots and files made from them are marked as simulated.

    Examples
    --------
    >>> samples = xo.sample_grid().tracer.simulate_cruises("nitrate", samples=200, cruises=10, noise=0.1)
    >>> samples.sizes["obs"], samples.nitrate.units
    (200, 'umol L-1')
    """
    if not (1 <= cruises <= samples <= 10_000_000 and noise >= 0):
        raise ValueError("simulate_cruises needs 1 <= cruises <= samples <= 10,000,000 and noise >= 0.")
    rng = np.random.default_rng(seed)
    found = name if name in ds.variables else find(ds, name)
    field = ds.variables[found]
    axes, inputs = Axes.of(ds), Inputs(ds)
    if extra := set(field.dims) - {*axes.horizontal, axes.depth, axes.month}:
        raise ValueError(f"{found!r} varies along {extra.pop()!r}. Select one value, or make a climatology.")
    wet = (
        Inputs(ds, guard=False)
        .field(found, suffixes=())
        .values.notnull()
        .any([dim for dim in field.dims if dim not in axes.horizontal])
    )
    lat, lon = (inputs.get(axis).set_dims(wet.sizes).values[wet.values] for axis in ("lat", "lon"))
    if not lat.size:
        raise ValueError(f"{found!r} has no values to sample. Check the grid.")
    chances = np.cos(np.radians(lat, dtype=float))
    middles = rng.choice(lat.size, cruises, p=chances / chances.sum())
    depths = inputs.get("depth").values if axes.depth in field.dims else np.zeros(1)
    depths = depths[:: math.ceil(depths.size / _STATION_LEVELS)]
    stations = math.ceil(2 * samples / (cruises * depths.size))  # Twice over, as some fall on land.
    track_lat, track_lon = _tracks(unit_vectors(lat[middles], lon[middles]), stations, length_km, rng)
    months = ds.variables[axes.month].values if axes.month in field.dims else np.arange(1, 13)
    starts = np.datetime64("2000-01") + (rng.permutation(np.resize(months, cruises)) - 1).astype(
        "timedelta64[M]"
    )
    times = starts[:, None] + np.linspace(0, 27 * 86400, stations).astype("timedelta64[s]")
    cruise, station = np.indices(times.shape) + 1
    columns = {"lat": track_lat, "lon": track_lon, "time": times, "cruise": cruise, "station": station}
    coords = {key: ("obs", np.repeat(values.ravel(), depths.size)) for key, values in columns.items()}
    places = xr.Dataset(coords=coords).assign_coords(
        depth=("obs", np.tile(depths, times.size), {"units": "m"})
    )
    truth = collocate(places, ds, variables=[found], method="nearest", max_distance=0)
    values = truth[next(iter(truth.data_vars))].values
    rows = np.sort(rng.permutation(np.flatnonzero(np.isfinite(values)))[:samples])
    quantity = identify(found, field.attrs)
    attrs = quantity_attrs(quantity, Inputs(ds, {quantity.name: found}).units(quantity.name))
    noisy = values[rows] * rng.lognormal(-(noise**2) / 2, noise, rows.size)
    result = places.isel(obs=rows).assign({name: ("obs", noisy, attrs | {"comment": "Simulated."})})
    return with_inputs(result, [{"name": f"simulated cruises (seed {seed})", "simulated": True}])
