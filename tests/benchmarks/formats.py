"""Each format that is read or written, and the small verbs around them. Every file is simulated."""

import shutil

import numpy as np
import pandas as pd
import xarray as xr

import xocean_ml as xo
from tests.benchmarks import inputs
from tests.benchmarks.files import FOLDER
from tests.benchmarks.harness import Case

LEVELS = 20
SEABASS = """/begin_header
! simulated
/missing=-9999
/delimiter=comma
/fields=station,lat,lon,pressure,wt,sal,oxygen
/units=none,degrees,degrees,dbar,degreesC,PSU,umol/kg
/end_header
"""
SEABIRD = """* Sea-Bird SBE 9 Data File: simulated
* NMEA Latitude = 30 00.00 N
* NMEA Longitude = 040 00.00 W
# name 0 = prDM: Pressure [db]
# name 1 = t090C: Temperature [ITS-90, deg C]
# name 2 = sal00: Salinity, Practical [PSU]
# name 3 = sbeox0Mm/Kg: Oxygen [umol/kg]
*END*
"""


def bottles(count):
    rng, station = np.random.default_rng(0), np.arange(count) // LEVELS
    place = {"station": station, "latitude": station % 120 - 60.5, "longitude": station % 350 - 175.5}
    ranges = {"pressure": (0, 5000), "temperature": (0, 30), "salinity": (33, 37), "oxygen": (50, 300)}
    return pd.DataFrame(place | {name: rng.uniform(*ends, count).round(3) for name, ends in ranges.items()})


def text_files(table):
    """By format: the file's text, and the keywords with which pandas reads it."""

    def rows(frame, sep=","):
        return frame.to_csv(sep=sep, header=False, index=False)

    flagged = table.assign(flag=2)
    whp = "BOTTLE,simulated\nSTNNBR,LATITUDE,LONGITUDE,CTDPRS,CTDTMP,CTDSAL,OXYGEN,OXYGEN_FLAG_W\n"
    whp += ",,,DBAR,ITS-90,PSS-78,UMOL/KG,\n"
    glodap = "G2station,G2latitude,G2longitude,G2pressure,G2temperature,G2salinity,G2oxygen,G2oxygenf\n"
    names = "Latitude\tLongitude\tPress [dbar]\tTemp [degC]\tSal\tO2 [umol/kg]"
    odv = f"//<Creator>simulated</Creator>\nStation\t{names}\tQV:SEADATANET\n"
    pangaea = f"/* DATA DESCRIPTION: simulated\n*/\nEvent\t{names}\n"
    scans = "".join("".join(f"{value:11.4f}" for value in row) + "\n" for row in table.values[:, 3:])
    return {
        "WHP-Exchange": (
            whp + rows(flagged) + "END_DATA\n",
            {"skiprows": 3, "nrows": len(table), "header": None},
        ),
        "GLODAP": (glodap + rows(flagged), {}),
        "ODV": (odv + rows(flagged, "\t"), {"sep": "\t", "skiprows": 1}),
        "PANGAEA": (pangaea + rows(table, "\t"), {"sep": "\t", "skiprows": 2}),
        "SeaBASS": (SEABASS + rows(table), {"skiprows": SEABASS.count("\n"), "header": None}),
        "Sea-Bird": (SEABIRD + scans, {"sep": r"\s+", "skiprows": SEABIRD.count("\n"), "header": None}),
    }


def argo(table):
    profiles = table.iloc[::LEVELS]
    ds = xr.Dataset(
        {name.upper(): ("N_PROF", profiles[name].values) for name in ("latitude", "longitude")}
        | {"CYCLE_NUMBER": ("N_PROF", profiles.station.values)},
        attrs={"comment": "simulated"},
    )
    for name, column, units in (("PRES", "pressure", "decibar"), ("TEMP", "temperature", "degC")):
        values = table[column].values.reshape(-1, LEVELS).astype(np.float32)
        ds[name] = (("N_PROF", "N_LEVELS"), values, {"units": units})
        ds[f"{name}_QC"] = (("N_PROF", "N_LEVELS"), np.ones(values.shape, np.int8))
    return ds


def read_case(kind, count, path, peer_name, peer):
    return Case(
        f"`read_observations`, {kind}, {count:,} rows", lambda: xo.read_observations(path), peer_name, peer
    )


def tables():
    for count in (1_000, 200_000):
        table, path = bottles(count), FOLDER / "bottles"
        for kind, (text, keywords) in text_files(table).items():
            path.write_text(text)
            yield read_case(kind, count, path, "pandas", lambda p=path, k=keywords: pd.read_csv(p, **k))
        table.to_parquet(path)
        yield read_case("Parquet", count, path, "pandas", lambda p=path: pd.read_parquet(p))
        argo(table).to_netcdf(path)
        yield read_case(
            "Argo NetCDF", count, path, "xarray", lambda p=path: xr.load_dataset(p).to_dataframe()
        )
    for count in (200, 5_000):
        bottles(count).to_excel(path := FOLDER / "bottles.xlsx", index=False)
        yield read_case("Excel", count, path, "pandas", lambda p=path: pd.read_excel(p))
    samples = xo.read_observations(table).tracer.quality_control({"variable": "salinity", "min": 34})
    yield Case("`removed`, 200,000 samples", samples.tracer.removed)


def stores():
    yield Case("`sample_grid`", xo.sample_grid)
    ours, theirs = FOLDER / "ours.zarr", FOLDER / "theirs.zarr"
    years = {"climatology_period": "1991-2020"}
    for label, grid in (
        ("one 2-degree field", xo.sample_grid()[["sst"]]),
        ("a 1-degree year", inputs.surface()),
    ):

        def plain(grid=grid):
            shutil.rmtree(theirs, ignore_errors=True)
            grid.drop_encoding().to_zarr(theirs, zarr_format=2)

        yield Case(
            f"`to_zarr`, {label}",
            lambda grid=grid: grid.tracer.to_zarr(ours, years, variables="all", overwrite=True),
            "xarray",
            plain,
        )
        yield Case(
            f"`open_grid` and load, Zarr, {label}",
            lambda: xo.open_grid(ours).load(),
            "xarray",
            lambda: xr.open_zarr(ours).load(),
        )


def climatology():
    sst = inputs.surface().sst
    for label, time, cells in (
        ("ten years of 200 cells", pd.date_range("2001", periods=120, freq="MS"), sst[0, 80:90, :20]),
        ("a daily 1-degree year", pd.date_range("2001", periods=365), sst[0]),
    ):
        noise = xr.DataArray(np.random.default_rng(0).random(time.size, np.float32), {"time": time})
        series = (noise + cells.drop_vars("month")).drop_attrs(deep=False).assign_attrs(units="degC")
        for kind, ds in (
            ("", series.to_dataset(name="sst")),
            (", dask", series.to_dataset(name="sst").chunk(time=30)),
        ):
            yield Case(
                f"`climatology`, {label}{kind}",
                lambda ds=ds: ds.tracer.climatology().compute(),
                "xarray `groupby`",
                lambda ds=ds: ds.groupby("time.month").mean().compute(),
            )


def gaps():
    grid = xo.sample_grid()
    is_clear = np.random.default_rng(0).random(grid.sst.shape) > 0.2
    gappy = grid.assign(sst=grid.sst.where(is_clear))
    month = gappy.isel(month=0)
    yield Case("`fill_gaps`, a 2-degree month", lambda: month.tracer.fill_gaps("sst"))
    yield Case('`fill_gaps` by "rbf", a 2-degree year', lambda: gappy.tracer.fill_gaps("sst", method="rbf"))


GROUPS = [tables, stores, climatology, gaps]
