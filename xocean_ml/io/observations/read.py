"""`read_observations`: finding the files, telling their formats apart and recording them."""

import csv
import difflib
import hashlib
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr

from xocean_ml.io.observations.formats.frames import read_frame, read_parquet, read_workbook
from xocean_ml.io.observations.formats.netcdf import read_dataset, read_netcdf
from xocean_ml.io.observations.formats.text import read_text
from xocean_ml.io.observations.join import join
from xocean_ml.io.observations.table import FlagChoice, Options, Table
from xocean_ml.io.observations.tidy import tidy
from xocean_ml.io.patterns import matching
from xocean_ml.quantities.cf import HEADER
from xocean_ml.quantities.provenance import with_inputs

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | xr.Dataset
Item: TypeAlias = Path | pd.DataFrame | xr.Dataset
MOST_BYTES = 8 * 10**9
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c\s[^<>]*?\bt=)"e"')
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


def _expand(source: Source | Iterable[Source]) -> list[Item]:
    single = isinstance(source, str | os.PathLike | pd.DataFrame | Mapping | bytes) or not isinstance(
        source, Iterable
    )
    found: dict[object, Item] = {}
    for item in [source] if single or hasattr(source, "read") else source:  # type: ignore[union-attr]
        if isinstance(item, pd.DataFrame | xr.Dataset):
            found[len(found)] = item
            continue
        if not isinstance(item, str | os.PathLike):
            raise TypeError(
                f"Pass a path, a pattern, a DataFrame, a Dataset or a list of those, not {type(item).__name__}."
            )
        if not (files := [match for match in matching(item) if match.is_file()]):
            raise FileNotFoundError(
                f"No file matches '{item}'. Pass a file, or a pattern such as 'folder/*.csv'."
            )
        found |= {file.resolve(): file for file in files}
    if not found:
        raise ValueError("The list of files is empty. Pass at least one.")
    return list(found.values())


def _as_utf8(raw: bytes, encoding: str | None) -> bytes:
    if encoding:
        try:
            raw = raw.decode(encoding).encode()
        except LookupError as error:
            raise ValueError(
                f"{encoding!r} is no text encoding. Pass one such as encoding='cp1252', or leave it out."
            ) from error
        except UnicodeError as error:
            raise ValueError(
                f"It is not text in {encoding!r} ({error}). Pass another encoding=, or leave it out."
            ) from error
    elif not raw.isascii():
        from charset_normalizer import from_bytes

        match = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False).best()
        if match is None:
            raise ValueError(
                "It is not text in a usual encoding. Pass encoding=, or save it as CSV or .xlsx."
            )
        raw = str(match).encode()
    if b"\0" in raw:  # pandas would end a number there.
        raise ValueError(
            "It holds zero bytes, so it is damaged or not text. Save it as CSV or .xlsx, or pass encoding=."
        )
    raw = raw.removeprefix(b"\xef\xbb\xbf")
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


def _errors_as_text(workbook: bytes) -> bytes:
    """The workbook with cells such as #DIV/0! typed as text, since pandas reads an error as an empty cell."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(out := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            part = source.read(name)
            copy.writestr(name, _ERROR_CELL.sub(rb'\1"str"', part) if "worksheets/" in name else part)
    return out.getvalue()


def read_file(path: Path, options: Options) -> tuple[Table, str]:
    """The table in a file, and the file's checksum."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"It is larger than {MOST_BYTES // 10**9} GB. Split it, or export fewer columns.")
    raw = path.read_bytes()
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(hashlib.sha256, raw)
        if raw.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")):
            table = read_netcdf(raw, options)
        elif raw.startswith(b"PAR1"):
            table = read_parquet(raw)
        elif raw.startswith(b"PK\x03\x04"):
            table = read_workbook(_errors_as_text(raw) if options.as_typed else raw, options)
        else:
            table = read_text(_as_utf8(raw, options.encoding), options)
    return table, digest.result().hexdigest()


def _read_one(source: Item, options: Options) -> tuple[xr.Dataset, dict[str, Any]]:
    record: dict[str, Any] = {"name": source.name if isinstance(source, Path) else type(source).__name__}
    try:
        if isinstance(source, Path):
            table, record["sha256"] = read_file(source, options)
        elif isinstance(source, xr.Dataset):
            table = read_dataset(source, options)
        else:
            table = read_frame(source)
        # A "simulated in situ" incubation is a real measurement.
        if re.search(r"(?<!not )(?<![a-z])simulated(?![- ]in[- ]situ)", table.notes.lower()):
            record["simulated"] = True
        ds = tidy(table, options)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{record['name']}: {error}") from error
    while options.remarks:
        warnings.warn(f"{record['name']}: {options.remarks.pop(0)}", stacklevel=4)
    return ds, record


def _check_matched(options: Options, ds: xr.Dataset) -> None:
    """A misspelt option must not pass for one that took effect."""
    headers = [str(variable.attrs.get(HEADER, name)) for name, variable in ds.variables.items()]
    for option in ("columns", "units", "flags"):
        given = getattr(options, option)
        for name in given if isinstance(given, Mapping) else ():
            if (option, name) not in options.matched:
                label = (given[name] or name) if option == "columns" else name
                close = difflib.get_close_matches(label, headers, 5, 0)
                raise ValueError(
                    f"{option}= names {label!r}, but there is no such column. The closest are {close}."
                )


def read_observations(
    source: Source | Iterable[Source],
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    flags: FlagChoice | Mapping[str, FlagChoice] | None = None,
    missing: float | str | Sequence[float | str] = (),
    dayfirst: bool | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> xr.Dataset:
    """Read samples into a Dataset along `obs`, with flagged values and fills already missing.

    The format is told from the content: CSV, TSV, Excel (.xlsx), Parquet, ODV and GEOTRACES, WHP-Exchange,
    GLODAP, PANGAEA, SeaBASS, Sea-Bird, the PMEL DMS export, or NetCDF of profiles, trajectories or time series
    (Argo, Copernicus, CCHDO, WOD and any other that follows CF).

    Parameters
    ----------
    source
        A path, a pattern such as `"cruises/*.csv"`, a DataFrame, a Dataset, or a list of those, which are joined.
    columns
        The column that holds each variable, as in `{"barium": "Ba_diss"}`. `{"Time": None}` stops a
        column from being recognised.
    units
        Units by variable or header, as in `{"dms": "nM"}`. They replace the labels of a single file.
        With several files, they apply only where a file states none.
    flags
        For flag columns that name no scheme: `"woce"`, `"seadatanet"`, `"odv"`, `"argo"`, `"qartod"`, `"wod"`,
        `"boolean"` (0 is good) or a list of the codes to keep. A dictionary gives a choice by column, and
        overrules the file. `"ignore"` keeps every value, and the flags as variables.
    missing
        More codes for no value: numbers, or text patterns such as `"lost*"`. Only `*` is a wildcard.
    dayfirst
        Whether 01/02/2015 is in February. Needed only where no row or header settles it.
    date_format
        A `strptime` format, for dates in a rare spelling.
    decimal
        `"."` or `","`. Needed only where 1,234 could be either.
    sheet
        The name or position of an Excel sheet. Needed where several are filled.
    encoding
        For text that is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    xarray.Dataset
        With the coordinates `lat`, `lon`, `time` (UTC), `depth`, `pressure`, `cruise`, `station` and `month`
        where the file has them. Known quantities take their usual names and keep the file's units; a column
        with no unit gets none. `tracer.removed()` counts what was made missing.

    Raises
    ------
    ValueError
        If a file is damaged, empty or ambiguous. The message names the file, the place and the remedy.
    FileNotFoundError
        If nothing matches a path or pattern.

    Examples
    --------
    >>> table = pd.DataFrame({"Latitude": [10, 11], "Longitude": -40, "Ba [nmol/kg]": [41.2, -999]})
    >>> table.to_csv("bottles.csv", index=False)
    >>> samples = xo.read_observations("bottles.csv")
    >>> samples.barium.values, samples.barium.units
    (array([41.2,  nan]), 'nmol kg-1')
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal={decimal!r} must be '.' or ','.")
    for option, given in (("columns", columns), ("units", units)):
        if not isinstance(given or {}, Mapping) or not all(isinstance(name, str) for name in given or {}):
            raise TypeError(f"{option}= takes a dictionary with names as its keys, not {given!r}.")
    sources = _expand(source)
    codes = [missing] if isinstance(missing, str | int | float) else list(missing)
    several = len(sources) > 1
    options = Options(
        columns or {}, units or {}, flags, codes, dayfirst, date_format, decimal, sheet, encoding, several
    )
    parts, records = zip(*(_read_one(item, options) for item in sources), strict=True)
    ds = join(parts, [record["name"] for record in records]) if several else parts[0]
    _check_matched(options, ds)
    return with_inputs(ds, records)
