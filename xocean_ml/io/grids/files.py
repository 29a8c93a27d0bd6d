"""Finding gridded files, and recording where they came from."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import xarray as xr

from xocean_ml.io.downloads import download_record
from xocean_ml.io.patterns import matching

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
        matches = matching(source)
        if not matches:
            raise FileNotFoundError(f"No file matches {source}. Check the path; the folder is {Path.cwd()}.")
        # Absolute, because values are read later, perhaps from another folder or by another process.
        yield from (match.absolute() for match in matches)
    elif isinstance(source, Iterable) and not isinstance(source, bytes | xr.DataArray):
        items: Iterable[Any] = source
        for item in items:
            yield from expand(item)
    else:
        raise TypeError(f"Pass a path, a pattern, a Dataset or a list of them, not {type(source).__name__}.")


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
