"""Simulated oceans and samples, for examples and for trying things out. Nothing here was measured."""

import numpy as np
import xarray as xr

from xocean_ml.analysis.simulate import simulate_cruises
from xocean_ml.grid.collocate.collocation import collocate
from xocean_ml.grid.geometry.marking import marked
from xocean_ml.learn.predict import predict
from xocean_ml.learn.published import published
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.provenance import with_inputs
from xocean_ml.quantities.table import describe
from xocean_ml.sample import sample_grid

__all__ = ["barium_bottles", "dms_cruises", "fco2_cruises", "interior", "surface"]

_LEVELS = (0, 50, 100, 200, 350, 500, 750, 1000, 1500, 2000, 2500, 3000, 3500, 4000, 4500)


def _as_simulated(ds: xr.Dataset, name: str, **fields: xr.DataArray) -> xr.Dataset:
    for quantity, values in fields.items():
        attrs = quantity_attrs(describe(quantity)) | {"comment": "Simulated."}
        ds = ds.assign({quantity: (values.dims, values.values, attrs)})
    return with_inputs(marked(ds), [{"name": name, "simulated": True}])


def surface() -> xr.Dataset:
    """The sample grid, with simulated DMS and fCO2.

    Returns
    -------
    xarray.Dataset
        Twelve months at 2 degrees. `dms` (nmol L-1) follows the formula "vs07" with a constant `kd490`, and
        `fco2` (uatm), which is that of the year 2005, a made-up function of temperature, nitrate and latitude.

    Examples
    --------
    >>> xo.simulated.surface().dms.dims
    ('month', 'lat', 'lon')
    """
    grid = sample_grid()
    clear = grid.assign(kd490=((), 0.06, {"units": "m-1"}))
    dms = predict(clear, published("vs07"), uncertainty=False).dms
    fco2 = 330 + 1.3 * grid.sst + 1.6 * grid.nitrate + 35 * np.exp(-((grid.lat / 12) ** 2))
    return _as_simulated(grid, "a simulated sea surface", dms=dms, fco2=fco2)


def interior() -> xr.Dataset:
    """A simulated ocean with depth, whose properties relax from the sample grid's to made-up deep water.

    Returns
    -------
    xarray.Dataset
        An annual mean at 6 degrees on 15 levels, with a flat floor: `temperature`, `salinity`, `oxygen`,
        `phosphate`, `nitrate`, `silicate` and `barium`.

    Examples
    --------
    >>> dict(xo.simulated.interior().barium.sizes)
    {'depth': 15, 'lat': 30, 'lon': 60}
    """
    top = sample_grid()[["sst", "sss", "nitrate"]].reset_coords(drop=True).mean("month")
    top = top.isel(lat=slice(1, None, 3), lon=slice(1, None, 3))
    top = top.assign_coords(
        {axis: (axis, top[axis].values, quantity_attrs(describe(axis))) for axis in ("lat", "lon")}
    )
    top = top.where(top.sst.notnull() & top.sss.notnull() & top.nitrate.notnull())
    frame = xr.Dataset(
        coords={"depth": ("depth", np.array(_LEVELS, float), quantity_attrs(describe("depth")))}
    )
    frame = frame.assign_coords(top.coords)
    upper, deep = np.exp(-frame.depth / 600), 1 - np.exp(-frame.depth / 1300)
    # Deep water is youngest in the North Atlantic and oldest in the North Pacific.
    age = 0.6 + 0.4 * np.cos(np.radians(top.lon - 180)) * (1 + np.sin(np.radians(top.lat))) / 2
    nitrate = upper * top.nitrate + (1 - upper) * (12 + 28 * age)
    silicate = upper * top.nitrate + deep * 160 * age**1.5
    fields = {
        "temperature": upper * top.sst + (1 - upper) * (2.5 - 1.2 * deep).clip(max=top.sst + 1),
        "salinity": upper * top.sss + (1 - upper) * (34.4 + 0.35 * deep),
        "oxygen": upper * (345 - 5 * top.sst) + (1 - upper) * (300 - 190 * age * (1.5 - 0.6 * deep)),
        "phosphate": 0.1 + nitrate / 15,
        "nitrate": nitrate,
        "silicate": silicate,
        "barium": 34 + 0.5 * silicate + 0.35 * nitrate + 12 * deep * age,
    }
    laid_out = {name: values.transpose("depth", "lat", "lon") for name, values in fields.items()}
    return _as_simulated(frame, "a simulated ocean", **laid_out)


def dms_cruises(samples: int = 1000, seed: int = 0) -> xr.Dataset:
    """Simulated samples of the DMS in `surface`, with 30 % noise and the sample grid's values beside them.

    Parameters
    ----------
    samples
        How many, from 40 cruises.
    seed
        Another gives other cruises.

    Returns
    -------
    xarray.Dataset
        Samples along `obs`, ready for `fit`.

    Examples
    --------
    >>> xo.simulated.dms_cruises(200).sizes["obs"]
    200
    """
    return collocate(
        simulate_cruises(surface(), "dms", samples=samples, cruises=40, seed=seed), sample_grid()
    )


def barium_bottles(samples: int = 1500, seed: int = 0) -> xr.Dataset:
    """Simulated bottles of the barium in `interior`, with 3 % noise and its other properties beside them.

    Parameters
    ----------
    samples
        How many, from 20 cruises.
    seed
        Another gives other cruises.

    Returns
    -------
    xarray.Dataset
        Samples along `obs`, ready for `fit`.

    Examples
    --------
    >>> xo.simulated.barium_bottles().barium.units
    'nmol kg-1'
    """
    ocean = interior()
    bottles = simulate_cruises(ocean, "barium", samples=samples, cruises=20, noise=0.03, seed=seed)
    return collocate(bottles, ocean.drop_vars("barium"))


def fco2_cruises(samples: int = 1500, seed: int = 0, trend: float = 1.8) -> xr.Dataset:
    """Simulated samples of the fCO2 in `surface` from 1990 to 2019, with 2 % noise and a steady rise.

    Parameters
    ----------
    samples
        How many, from 60 cruises.
    seed
        Another gives other cruises.
    trend
        The rise in uatm a year.

    Returns
    -------
    xarray.Dataset
        Samples along `obs` with the sample grid's values beside them, ready for `fit`.

    Examples
    --------
    >>> years = xo.simulated.fco2_cruises().time.dt.year
    >>> int(years.min()), int(years.max())
    (1990, 2019)
    """
    cruises = simulate_cruises(surface(), "fco2", samples=samples, cruises=60, noise=0.02, seed=seed)
    years = 1990 + cruises.cruise.values % 30
    months = cruises.time.values.astype("datetime64[M]")
    moved = months + 12 * (years - cruises.time.dt.year.values) + (cruises.time.values - months)
    rise = trend * (years + (cruises.time.dt.month.values - 0.5) / 12 - 2005.5)
    dated = cruises.assign_coords(time=("obs", moved)).assign(
        fco2=cruises.fco2.copy(data=cruises.fco2.values + rise)
    )
    return collocate(dated, sample_grid())
