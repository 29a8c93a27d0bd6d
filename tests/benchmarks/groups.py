"""Grouped means and totals of forty years of simulated monthly 1-degree fields, beside xarray with flox."""

from functools import partial

import numpy as np
import xarray as xr

from tests.benchmarks.harness import Case
from tests.builders import globe

PLANE = ["lat", "lon"]
EDGES = np.arange(-2.0, 35, 4)
TG_PER_UMOL = 32.06e-18


def forty_years():
    """A flux and a temperature with a third of the cells on land, and 54 provinces."""
    ds = globe(1.0).assign_coords(time=xr.date_range("1981-01-01", periods=480, freq="MS"))
    sea = np.sin(np.radians(3 * ds.lon)) * np.cos(np.radians(4 * ds.lat)) < 0.25
    noise = xr.DataArray(np.random.default_rng(0).random((480, 180, 360), np.float32), dims=["time", *PLANE])
    warmth = (28 * np.cos(np.radians(ds.lat))).astype("f4")
    ds["dms_flux"] = (10 * noise).where(sea).assign_attrs(units="umol m-2 d-1")
    ds["sst"] = (noise + warmth).where(sea).assign_attrs(units="degC")
    ds["province"] = ((ds.lat + 90) // 20 * 6 + ds.lon // 60).where(sea)
    return ds


def _by_flox(values, by, dims, **options):
    from flox.xarray import xarray_reduce

    return xarray_reduce(values, by, func="nansum", dim=dims, **options)


def _agreement(ours, theirs):
    ours = ours.dms_flux
    theirs = theirs.sel(season=ours.season) if "season" in ours.dims else theirs
    return f"differ by {np.nanmax(np.abs(ours.values / theirs.values - 1)):.0e}"


def groups():
    whole = forty_years()
    area = (6371e3 * np.radians(1)) ** 2 * np.cos(np.radians(whole.lat))
    days = whole.time.dt.days_in_month.astype("f4")

    # Each peer first sums the axes that no group divides, which is its quickest way.
    def total_by_year(ds):
        steps = (ds.dms_flux.sum("lon") * area).sum("lat") * days
        return _by_flox(steps, ds.time.dt.year, "time") * TG_PER_UMOL

    def mean_by_season(ds):
        sums = [
            (rows * area).sum("lat") * days for rows in (ds.dms_flux.sum("lon"), ds.dms_flux.count("lon"))
        ]
        amount, weight = (_by_flox(steps, ds.time.dt.season, "time") for steps in sums)
        return amount / weight

    def mean_by_province(ds):
        parts = (ds.dms_flux.fillna(0), ds.dms_flux.notnull())
        amount, weight = (_by_flox(xr.dot(part, days) * area, ds.province, PLANE) for part in parts)
        return amount / weight

    def total_by_class(ds):
        weighted = ds.dms_flux * (days * area).astype("f4")
        classes = {"expected_groups": EDGES, "isbin": True, "engine": "numpy"}
        return _by_flox(weighted, ds.sst, ..., **classes) * TG_PER_UMOL

    def maps_by_year(ds):
        parts = (ds.dms_flux * days, ds.dms_flux.notnull() * days)
        amount, weight = (_by_flox(part, ds.time.dt.year, "time", engine="flox") for part in parts)
        return amount / weight

    calls = [
        ("total", "by year", {"by": "year"}, total_by_year),
        ("mean", "by season", {"by": "season"}, mean_by_season),
        ("mean", "by 54 provinces", {"by": "province"}, mean_by_province),
        ("total", "by 9 classes of temperature", {"by": {"sst": EDGES}}, total_by_class),
        ("mean", "as yearly maps", {"by": "year", "over": "time"}, maps_by_year),
    ]
    lazy = whole.assign(whole[["dms_flux", "sst"]].chunk(time=24))
    for size, ds in {"40 years at 1 degree": whole, "the same in dask": lazy}.items():
        for verb, label, options, peer in calls:
            ours = partial(getattr(ds.tracer, verb), "dms_flux", **options)
            yield Case(
                f"`{verb}` {label}, {size}",
                lambda ours=ours: ours().compute(),
                "xarray with flox",
                lambda peer=peer, ds=ds: peer(ds).compute(),
                compare=_agreement,
            )


GROUPS = [groups]
