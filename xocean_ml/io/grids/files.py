"""Finding and opening gridded files, and recording where they came from."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import xarray as xr

from xocean_ml.io.downloads import download_record
from xocean_ml.io.locking import NETCDF_LOCK

Source = str | os.PathLike[str] | xr.Dataset

_CREDIT_ATTRS = ("title", "institution", "creator_name", "license")
_SIMULATED = re.compile(r"(?<!not )\bsimulated\b", re.IGNORECASE)


def expand(source: Source | Iterable[Source]) -> Iterator[Path | xr.Dataset]:
    """The files or Datasets that a name, a pattern or a list stands for."""
    if isinstance(source, xr.Dataset):
        yield source
    elif isinstance(source, str | os.PathLike):
        if "://" in str(source):
            raise ValueError(f"{source} is an address. Download it first, with xocean_ml.io.downloads.fetch.")
        path = Path(source).expanduser()
        matches = [path] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
        if not matches:
            raise FileNotFoundError(f"No file matches {source}. Check the path; the folder is {Path.cwd()}.")
        # Absolute, because values are read later, perhaps from another folder or by another process.
        yield from (Path(match).absolute() for match in matches)
    elif isinstance(source, Iterable) and not isinstance(source, bytes | xr.DataArray):
        items: Iterable[Any] = source
        for item in items:
            yield from expand(item)
    else:
        raise TypeError(f"Pass a path, a pattern, a Dataset or a list of them, not {type(source).__name__}.")


def _check_length(path: Path) -> None:
    """The NetCDF library reads the lost end of a cut NetCDF-3 file as zeros; SciPy's reader notices."""
    with path.open("rb") as file:
        if file.read(4) in (b"CDF\x01", b"CDF\x02"):
            from scipy.io import netcdf_file

            file.seek(0)
            netcdf_file(file, mmap=True).close()


def open_file(path: Path) -> xr.Dataset:
    """A NetCDF file or Zarr store with its values unread and its times undecoded."""
    options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
    if path.is_dir() and not any((path / name).exists() for name in ("zarr.json", ".zgroup")):
        raise ValueError(f"{path} is a folder, not a Zarr store. Name its files, as in '{path / '*.nc'}'.")
    try:
        if path.is_dir():
            return xr.open_dataset(path, engine="zarr", consolidated=False, **options)
        _check_length(path)
        with NETCDF_LOCK:
            return xr.open_dataset(path, engine="netcdf4", lock=NETCDF_LOCK, **options)
    except PermissionError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RuntimeError, AttributeError) as error:
        raise ValueError(
            f"{path} cannot be read as NetCDF or Zarr ({error}). If it is cut short or damaged, get it "
            "again; if it is a table of samples, use read_observations."
        ) from error


def input_records(path: Path | None, attrs: dict[Any, Any]) -> list[dict[str, Any]]:
    """What the product should say of this input. A Dataset is recorded only if it is simulated."""
    said = " ".join(str(attrs.get(key, "")) for key in ("title", "summary", "comment", "source"))
    simulated = _SIMULATED.search(said) or str(attrs.get("simulated")).lower() in ("true", "yes", "1")
    if path is None and not simulated:
        return []
    record: dict[str, Any] = {"name": path.name, **download_record(path)} if path else {"name": "Dataset"}
    if credit := "; ".join(dict.fromkeys(str(attrs[key]).strip() for key in _CREDIT_ATTRS if attrs.get(key))):
        record["credit"] = credit
    return [record | {"simulated": True} if simulated else record]
