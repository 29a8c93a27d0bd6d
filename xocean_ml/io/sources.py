"""Where public data sets are found."""

from collections.abc import Iterable
from numbers import Integral

_WOA = "https://www.ncei.noaa.gov/data/oceans/woa"
_PSL = "https://downloads.psl.noaa.gov/Datasets"
_WOA23 = _WOA + "/WOA23/DATA/{name}/netcdf/{span}/1.00/woa23_{span}_{letter}{{month:02d}}_01.nc"
_WOA23_FIELDS = {
    "temperature": ("t", "decav"),
    "salinity": ("s", "decav"),
    "oxygen": ("o", "all"),
    "phosphate": ("p", "all"),
    "nitrate": ("n", "all"),
    "silicate": ("i", "all"),
}
MIMOC_MEMBER = "_MLP_month{:02d}.nc"

#: The sources that need no login: each variable's address, in which month 0 is the annual mean.
OPEN_SOURCES = {
    "woa23": {
        name: _WOA23.format(name=name, letter=letter, span=span)
        for name, (letter, span) in _WOA23_FIELDS.items()
    },
    "woa18-mld": {
        "mld": _WOA + "/WOA18/DATA/mld/netcdf/decav81B0/1.00/woa18_decav81B0_M02{month:02d}_01.nc",
    },
    "mimoc": {"mld": "https://www.pmel.noaa.gov/mimoc/data/MIMOC_ML_v2.2_PT_S.zip"},
    "oisst-ice": {"ice": _PSL + "/noaa.oisst.v2/icec.ltm.1991-2020.nc"},
    "ncep-wind": {"wind_speed": _PSL + "/ncep.reanalysis2/Monthlies/gaussian_grid/wspd.10m.mon.mean.nc"},
}
#: The sources whose files users bring, and how to get them.
MANUAL_SOURCES = {
    "nasa-l3m": "NASA ocean colour needs an Earthdata login. Get the Level-3 mapped (L3m) NetCDF files of "
    "chlor_a, par or Kd_490, and pass them to open_grid.",
    "era5": "ERA5 needs a Copernicus Climate Data Store login. Get u10, v10 and sst as NetCDF, and pass the "
    "files to open_grid.",
    "cmip": "CMIP output is chosen by model and run. Get the files from ESGF, and pass them to open_grid.",
    "etopo": "ETOPO comes in several editions. Get a NetCDF file from NOAA NCEI, and pass it to open_grid.",
    "pmel": "PMEL hands out DMS through a web form. Save the export from https://saga.pmel.noaa.gov/dms/, "
    "and pass it to read_observations.",
    "geotraces": "GEOTRACES hands out its Intermediate Data Product through a web form. Save the discrete "
    "samples as an ODV spreadsheet or NetCDF, and pass the file to read_observations.",
}


def chosen_months(months: int | Iterable[int] | None) -> list[int] | None:
    """Distinct month numbers in order."""
    if months is None:
        return None
    listed = list(months) if isinstance(months, Iterable) else [months]
    if not listed or not all(isinstance(month, Integral) and 1 <= month <= 12 for month in listed):
        raise ValueError(f"months={months!r} must be numbers from 1 to 12, such as range(1, 13).")
    return sorted(set(map(int, listed)))


def addresses(source: str, variables: str | Iterable[str] | None, months: list[int] | None) -> list[str]:
    """The addresses of a source's files. See `download` for the arguments."""
    if source in MANUAL_SOURCES:
        raise ValueError(f"{source!r} cannot be downloaded from here. {MANUAL_SOURCES[source]}")
    if source not in OPEN_SOURCES:
        raise ValueError(
            f"Unknown source {source!r}. Choose from {', '.join(OPEN_SOURCES | MANUAL_SOURCES)}."
        )
    offered = OPEN_SOURCES[source]
    names = [variables] if isinstance(variables, str) else list(offered if variables is None else variables)
    if not names or set(names) - offered.keys():
        raise ValueError(f"variables={names} is not what {source!r} has. Choose from {', '.join(offered)}.")
    months = months or ([0] if source == "woa23" else list(range(1, 13)))
    return list(dict.fromkeys(offered[name].format(month=month) for name in names for month in months))
