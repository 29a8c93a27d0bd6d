"""Sigma-0 and density surfaces. xgcm is a peer where it is installed."""

import importlib.util

import gsw
import numpy as np
import xarray as xr

from tests.benchmarks import inputs
from tests.benchmarks.harness import Case

LEVELS = np.arange(24, 28, 0.2)
NAMES = ["temperature", "salinity", "oxygen", "silicate"]


def by_gsw(ds):
    pressure = gsw.p_from_z(-ds.depth, ds.lat)
    absolute = gsw.SA_from_SP(ds.salinity, pressure, ds.lon, ds.lat)
    return gsw.sigma0(absolute, gsw.CT_from_t(absolute, ds.temperature, pressure)).rename("sigma0")


def by_xgcm(ds):
    import xgcm

    sigma0 = ds.sigma0 if "sigma0" in ds else by_gsw(ds)
    grid = xgcm.Grid(ds, coords={"Z": {"center": "depth"}}, autoparse_metadata=False)
    fields = {name: ds[name] for name in NAMES} | {"depth": ds.depth.broadcast_like(sigma0)}
    return {name: grid.transform(field, "Z", LEVELS, target_data=sigma0) for name, field in fields.items()}


def by_numpy(ds):
    sigma0 = (ds.sigma0 if "sigma0" in ds else by_gsw(ds)).values
    fields = {name: ds[name].values for name in NAMES}
    fields["depth"] = np.broadcast_to(ds.depth.values[:, None, None], sigma0.shape)
    lower = np.stack([(sigma0 >= level).argmax(axis=0) for level in LEVELS])

    def ends(values):
        return np.take_along_axis(values, lower - 1, 0), np.take_along_axis(values, lower, 0)

    light, dense = ends(sigma0)
    share = np.where(lower > 0, (LEVELS[:, None, None] - light) / (dense - light), np.nan)
    found = {name: top + share * (bottom - top) for name in fields for top, bottom in [ends(fields[name])]}
    return {name: xr.DataArray(values, dims=("sigma0", "lat", "lon")) for name, values in found.items()}


def depths_apart(ours, theirs):
    apart = np.abs(ours.depth.values - theirs["depth"].transpose(*ours.depth.dims).values)
    return f"{100 * np.mean(apart[np.isfinite(apart)] < 0.01):.1f} % of depths within 1 cm"


def density():
    atlas = inputs.woa()[NAMES]
    yield Case(
        "`derive` sigma-0, 1 degree, 102 levels",
        lambda: atlas.tracer.derive("sigma0"),
        "gsw",
        lambda: by_gsw(atlas),
    )
    peers = {"NumPy": by_numpy} | ({"xgcm": by_xgcm} if importlib.util.find_spec("xgcm") else {})
    for source, ds in {"with gsw": atlas, "sigma-0 given": atlas.tracer.derive("sigma0")}.items():
        label = f"`on_density`, 1 degree, 102 levels, 4 variables, 20 surfaces, {source}"
        for name, peer in peers.items():
            yield Case(
                label,
                lambda ds=ds: ds.tracer.on_density(LEVELS),
                name,
                lambda ds=ds, peer=peer: peer(ds),
                compare=depths_apart,
            )


GROUPS = [density]
