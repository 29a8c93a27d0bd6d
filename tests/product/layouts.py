"""Simulated inputs, labelled so, in the layouts of PMEL, GEOTRACES and the World Ocean Atlas."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import xocean_ml as xo

#: The atlas's 102 standard levels, in m.
WOA_DEPTHS = np.r_[0:100:5, 100:500:25, 500:2000:50, 2000:5501:100].astype(float)
_LETTERS = {
    "temperature": "t",
    "salinity": "s",
    "oxygen": "o",
    "phosphate": "p",
    "nitrate": "n",
    "silicate": "i",
}
_WOA_UNITS = {"temperature": "degrees_celsius", "salinity": "1e-3"}
_GEOTRACES = {
    "temperature": "CTDTMP_T_VALUE_SENSOR [deg C]",
    "salinity": "CTDSAL_D_CONC_SENSOR [pss-78]",
    "oxygen": "OXYGEN_D_CONC_BOTTLE [umol/kg]",
    "phosphate": "PHOSPHATE_D_CONC_BOTTLE [umol/kg]",
    "nitrate": "NITRATE_D_CONC_BOTTLE [umol/kg]",
    "silicate": "SILICATE_D_CONC_BOTTLE [umol/kg]",
}


def _field(values, units):
    return values.drop_attrs(deep=False).assign_attrs(units=units).astype("float32")


def ocean_colour(surface):
    """Simulated sea-level anomaly, fluorescence and CDOM to go with a grid that has `chl`."""
    chl = surface.chl
    eddies = 0.08 * np.sin(np.radians(40 * surface.lat)) * np.cos(np.radians(25 * surface.lon))
    fields = {
        "ssha": _field(0 * chl + eddies, "m"),
        "nflh": _field(0.02 * chl**0.7 + 0.02 * abs(eddies), "mW cm-2 um-1 sr-1"),
        "cdom": _field(0.01 + 0.03 * chl**0.6, "m-1"),
    }
    return xr.Dataset(fields, attrs={"title": "Simulated sea level, fluorescence and CDOM"})


def surface_fields(resolution=10):
    """The shipped grid, coarsened, with simulated values of the predictors that it lacks."""
    ds = xo.sample_grid().tracer.regrid(resolution)
    nitrate = ds.nitrate.clip(min=0.05)
    ds = ds.assign(
        phosphate=_field(0.1 + nitrate / 16, "umol L-1"),
        silicate=_field(1 + nitrate**1.2, "umol L-1"),
        chl=_field(0.05 + 0.1 * np.sqrt(nitrate) * (0.5 + ds.par / 60), "mg m-3"),
        npp=_field(100 + 8 * ds.par + 5 * nitrate, "mg m-2 d-1"),
        ice=_field((-ds.sst / 1.8).clip(0, 1), "1"),
    )
    return ds.assign_attrs(title="Partly simulated surface fields", comment="Simulated for tests.")


def interior_fields(resolution=10, depths=WOA_DEPTHS[::10]):
    """A simulated ocean interior under the shipped grid's annual mean, per kilogram."""
    top = xo.sample_grid()[["sst", "sss"]].mean("month", keep_attrs=True).tracer.regrid(resolution)
    depth = xr.DataArray(depths, {"depth": ("depth", depths, {"units": "m", "positive": "down"})}, "depth")
    deep = 1 - np.exp(-depth / 900)
    age = deep * (1 + 0.4 * np.cos(np.radians(top.lon - 190)) * np.cos(np.radians(top.lat))) + 0 * top.sst
    fields = {
        "temperature": _field(top.sst + (1.5 - top.sst) * deep, "degree_Celsius"),
        "salinity": _field(top.sss + (34.7 - top.sss) * deep, "1"),
        "oxygen": _field(330 - 3 * top.sst * (1 - deep) - 150 * age, "umol kg-1"),
        "phosphate": _field(0.3 + 1.9 * age, "umol kg-1"),
        "nitrate": _field(2 + 27 * age, "umol kg-1"),
        "silicate": _field(3 + 85 * age**2, "umol kg-1"),
    }
    return xr.Dataset(fields).transpose("depth", "lat", "lon")


def write_woa(folder, ds, years=(1955, 2022)):
    """One file for each variable, and for each month if `ds` has months. Returns their pattern.

    Values are written as they are, under the atlas's per-kilogram label. The years are simulated too.
    """
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    span = 12 * (years[1] - years[0])
    for name in _LETTERS.keys() & ds.keys():
        for month in ds.month.values if "month" in ds.dims else [0]:
            values = (
                (ds[name].sel(month=month) if month else ds[name]).transpose("depth", "lat", "lon").values
            )
            units = _WOA_UNITS.get(name, "micromoles_per_kilogram")
            clock = {"units": f"months since {years[0]}-01-01 00:00:00", "climatology": "climatology_bounds"}
            coords = {
                "time": ("time", [span // 24 * 12 + (month - 0.5 if month else 6.0)], clock),
                "depth": ("depth", ds.depth.values, {"units": "meters", "positive": "down"}),
                "lat": ("lat", ds.lat.values, {"units": "degrees_north"}),
                "lon": ("lon", ds.lon.values, {"units": "degrees_east"}),
            }
            field = f"{_LETTERS[name]}_an"
            variables = {
                field: (tuple(coords), values[None].astype("float32"), {"units": units}),
                "climatology_bounds": (
                    ("time", "nbounds"),
                    [[month - 1, span + month] if month else [0, span + 12]],
                ),
                "crs": ((), 0, {"grid_mapping_name": "latitude_longitude"}),
            }
            title = f"Simulated {name} in the layout of the World Ocean Atlas {years[0]}-{years[1]}"
            xr.Dataset(variables, coords, {"title": title}).to_netcdf(
                folder / f"woa_{_LETTERS[name]}{month:02d}_01.nc",
                encoding={field: {"_FillValue": 9.96921e36}},
            )
    return str(folder / "woa_*.nc")


def write_pmel(path, field, samples=1500, cruises=40, noise=0.3, length_km=4000.0, seed=0):
    """Simulated cruises through `field.dms`, with measured temperatures on every other row."""
    ds = field.tracer.simulate_cruises(
        "dms", samples=samples, cruises=cruises, noise=noise, length_km=length_km, seed=seed
    )
    sst = ds.tracer.collocate(field, variables="sst").sst.values
    header = (
        "ContributionNumber DateTime Lat Lon swDMS DMSPaq DMSPp DMSPt wdepth sdepth chl SST SAL wspd flag"
    )
    table = pd.DataFrame(
        {
            "ContributionNumber": ds.cruise,
            "DateTime": pd.to_datetime(ds.time.values).strftime("%Y-%m-%d %H:%M:%S"),
            "Lat": ds.lat,
            "Lon": ds.lon,
            "swDMS": ds.dms,
            "sdepth": np.where(np.arange(sst.size) % 50 == 7, 30, 5),  # A few are too deep to keep.
            "SST": np.where(np.arange(sst.size) % 2, sst, np.nan),
            "flag": 0,
        }
    ).reindex(columns=header.split())
    rows = table.to_csv(sep="\t", index=False, na_rep="-999", float_format="%.4f", lineterminator="\n")
    prose = "\nContributors\nNone: these cruises are simulated.\n\nNotes\nNothing here was measured.\n"
    Path(path).write_text("Simulated DMS, in the layout of the PMEL export\n" * 9 + rows + prose)
    return Path(path)


def write_geotraces(path, interior, samples=600, cruises=20, noise=0.03, seed=0):
    """Simulated bottles of the Ba-Si line's field as an ODV spreadsheet. Every 40th is flagged as bad."""
    field = interior.tracer.predict(xo.published("ba-si")).compute()
    ds = field.tracer.simulate_cruises("barium", samples=samples, cruises=cruises, noise=noise, seed=seed)
    ds = ds.tracer.collocate(interior, method="nearest").compute()
    stations = pd.DataFrame(
        {
            "Cruise": [f"SIM{number:02d}" for number in ds.cruise.values],
            "Station": ds.station.values.astype(str),
            "Type": "B",
            "yyyy-mm-ddThh:mm:ss.sss": pd.to_datetime(ds.time.values).strftime("%Y-%m-%dT%H:%M:%S"),
            "Longitude [degrees_east]": ds.lon.values % 360,
            "Latitude [degrees_north]": ds.lat.values,
        }
    )
    columns, good = [stations.mask(stations.duplicated(), axis=0)], np.ones(len(stations), int)
    bad = np.arange(good.size) % 40 == 3
    measured = {"DEPTH [m]": (ds.depth.values, good)} | {
        label: (ds[n].values, good) for n, label in _GEOTRACES.items()
    }
    measured["Ba_D_CONC_BOTTLE [nmol/kg]"] = (np.where(bad, 999.0, ds.barium), np.where(bad, 4, 1))
    columns += [
        pd.DataFrame({label: values, "QV:SEADATANET": flags}) for label, (values, flags) in measured.items()
    ]
    rows = pd.concat(columns, axis=1).to_csv(sep="\t", index=False, float_format="%.4f", lineterminator="\n")
    Path(path).write_text("//<Comment>Simulated bottles, in the layout of GEOTRACES</Comment>\n" + rows)
    return Path(path)
