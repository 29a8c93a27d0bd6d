"""Small simulated fields on all four axes, and their weights by plain arithmetic."""

import numpy as np
import xarray as xr

from xocean_ml.quantities.door.uncertainty import ErrorStructure

DIMS = ("time", "depth", "lat", "lon")
LEVELS = np.array([[0.0, 100], [100, 400], [400, 1000]])
STD = ErrorStructure("none", 0.1, 0.9, 5000.0, 300.0, 2.0, repeating_share=0.4)
TILT = ErrorStructure("none", 0.3, 0.7, 4000.0, 500.0, 1.0)


def cube(months=15, start="2003-11-01", seed=0):
    """Nickel with land, a sea floor and stray gaps, and a temperature to group it by."""
    random = np.random.default_rng(seed)
    ds = xr.Dataset(
        coords={
            "time": xr.date_range(start, periods=months, freq="MS"),
            "depth": ("depth", LEVELS.mean(axis=1), {"units": "m", "bounds": "depth_bnds"}),
            "depth_bnds": (("depth", "nv"), LEVELS),
            "lat": [-60.0, 0, 60],
            "lon": [45.0, 135, 225, 315],
        }
    )
    shape = (months, 3, 3, 4)
    values = np.where(random.uniform(size=shape) < 0.05, np.nan, random.uniform(2, 9, shape))
    values[:, :, 0, 0] = values[:, 2, 1, 1] = np.nan
    ds["nickel"] = DIMS, values, {"units": "nmol L-1"}
    ds["temperature"] = DIMS, random.uniform(1, 29, shape), {"units": "degC"}
    return ds


def flux(months=15, start="2003-11-01"):
    top = cube(months, start).isel(depth=0, drop=True).drop_vars("depth_bnds")
    return top.rename(nickel="dms_flux").assign(dms_flux=top.nickel.assign_attrs(units="umol m-2 d-1"))


def with_errors(ds, std=STD, tilt=TILT):
    random, units = np.random.default_rng(1), {"units": "nmol L-1"}
    shift = (years(ds) - 2004.7) * xr.DataArray(random.uniform(0.2, 1, (3, 3, 4)), dims=DIMS[1:])
    rest = random.uniform(0.5, 1, ds.nickel.shape)
    return ds.assign(
        nickel=ds.nickel.assign_attrs(ancillary_variables="nickel_std nickel_tilt"),
        nickel_std=(DIMS, np.hypot(rest, shift.values), units | std.to_attrs()),
        nickel_tilt=(DIMS, shift.values, units | tilt.to_attrs()),
    )


def years(ds):
    return ds.time.dt.year + (ds.time.dt.dayofyear - 1 + days(ds) / 2) / ds.time.dt.days_in_year


def days(ds):
    return ds.time.dt.days_in_month


def metres(ds):
    return xr.DataArray(np.diff(LEVELS)[:, 0], {"depth": ds.depth.values})


def area(ds):
    return 6371e3**2 * np.pi / 2 * (np.sin(np.radians(ds.lat + 30)) - np.sin(np.radians(ds.lat - 30)))
