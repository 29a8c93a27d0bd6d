"""Downloads into a cache, with their checksums on record."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from xocean_ml.io.atomic import replacing
from xocean_ml.io.opening import fault_of
from xocean_ml.io.sources import MIMOC_MEMBER, addresses, chosen_months

_TIMEOUT_SECONDS = 60


def cache_folder() -> Path:
    """Where downloads are kept: `XOCEAN_ML_CACHE`, else the system's cache folder."""
    import pooch

    return Path(os.environ.get("XOCEAN_ML_CACHE") or pooch.os_cache("xocean_ml")).expanduser().absolute()


def checksum(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file in hexadecimal; for a folder such as a Zarr store, of its names and contents."""
    path = Path(path).expanduser()
    if path.is_dir():
        files = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
        listing = "".join(f"{checksum(path / file)}  {file}\n" for file in files)
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _note_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.download.json")


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def download_record(path: Path) -> dict[str, str]:
    """The "sha256" and "url" of a downloaded file; empty for any other, or for one changed since."""
    try:
        note = json.loads(_note_of(path).read_text())
        return {key: note[key] for key in ("sha256", "url")} if note["stamp"] == _stamp(path) else {}
    except (OSError, ValueError, KeyError):
        return {}


def _record(path: Path, url: str) -> None:
    if download_record(path) or not os.access(path.parent, os.W_OK):
        return
    parts = urlsplit(url)  # Products are published, and logins and tokens must not travel in them.
    public = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    with replacing(_note_of(path), overwrite=True) as temporary:
        temporary.write_text(json.dumps({"sha256": checksum(path), "url": public, "stamp": _stamp(path)}))


def _cache_path(url: str, name: str | None) -> Path:
    if urlsplit(url).scheme not in ("http", "https"):
        raise ValueError(f"{url!r} is not an http or https address. Open a local file directly.")
    file_name = PurePosixPath(unquote(urlsplit(url).path)).name if name is None else name
    if file_name in ("", ".", "..") or re.search(r"[/\\]", file_name):
        raise ValueError(f"{file_name!r} is not a plain file name. Pass name='...' without any folder.")
    # Two addresses may end in the same file name.
    folder = "" if name else hashlib.sha256(url.encode()).hexdigest()[:10]
    return cache_folder() / folder / file_name


def fetch(url: str, *, sha256: str | None = None, name: str | None = None, retries: int = 2) -> Path:
    """Download a file into the cache, unless it is there already. No half-written file is left.

    Parameters
    ----------
    url
        An http or https address.
    sha256
        The checksum that the file must have. A cached copy with another one is downloaded again.
    name
        The file's name in the cache folder. By default it keeps its own, in a subfolder for the address.
    retries
        Further attempts after a failure.

    Raises
    ------
    ConnectionError
        If the file cannot be had. The message says what to get and where to put it.
    ValueError
        If what arrives has another checksum, or does not open as what its name says it is.
    """
    import pooch
    import requests

    target = _cache_path(url, name)
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    http = pooch.HTTPDownloader(progressbar=watched, timeout=_TIMEOUT_SECONDS, chunk_size=2**16)

    def download_data(address: str, output: str, cache: Any) -> None:
        http(address, output, cache)
        if not sha256 and (sent := fault_of(Path(output), target.suffix.lower())):
            raise ValueError(f"The server sent {sent}.")

    fault = fault_of(target, target.suffix.lower()) if target.is_file() and not sha256 else None
    if fault and download_record(target):
        target.unlink()
    elif fault:
        raise ValueError(f"{target} is {fault}. Delete it, or save the right file under that name.")
    registry, urls = {target.name: sha256}, {target.name: url}
    cache = pooch.Pooch(target.parent, "", registry, urls, retry_if_failed=retries)
    remedy = (
        f"Get that file another way and save it as {target}, or point XOCEAN_ML_CACHE at a cache that has it."
    )
    try:
        cache.fetch(target.name, downloader=download_data)
    except requests.RequestException as error:
        status = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise ConnectionError(f"Could not download {url} ({status}). {remedy}") from error
    except ValueError as error:
        raise ValueError(f"{url} did not give the expected file. {error} {remedy}") from error
    _record(target, url)
    return target


def _unpack(archive: Path, url: str, months: list[int]) -> list[Path]:
    """MIMOC's monthly files, each written under a name of our own making."""
    import shutil
    import zipfile

    paths = []
    with zipfile.ZipFile(archive) as zipped:
        members = [member for member in zipped.namelist() if not PurePosixPath(member).name.startswith(".")]
        for ending in map(MIMOC_MEMBER.format, months):
            if not (found := [member for member in members if member.endswith(ending)]):
                raise ValueError(f"{archive} holds no file ending in {ending}. Delete it and try again.")
            path = archive.with_name(archive.stem + ending)
            if not path.exists():
                with replacing(path, True) as part, zipped.open(found[0]) as packed, part.open("wb") as file:
                    shutil.copyfileobj(packed, file)
            _record(path, url)
            paths.append(path)
    return paths


def download(
    source: str,
    variables: str | Iterable[str] | None = None,
    months: int | Iterable[int] | None = None,
    *,
    mirror: str | None = None,
    retries: int = 2,
) -> list[Path]:
    """Download a public climatology into the cache, and return its files for `open_grid`.

    Parameters
    ----------
    source
        "woa23", "woa18-mld", "mimoc", "oisst-ice" or "ncep-wind". For "nasa-l3m", "era5", "cmip", "etopo",
        "pmel" and "geotraces" the error says how to get the files.
    variables
        For "woa23", some of temperature, salinity, oxygen, phosphate, nitrate and silicate; by default all.
    months
        Numbers from 1 to 12. By default "woa23" gives the annual mean, which alone reaches 5500 m, and the
        others give every month. "oisst-ice" and "ncep-wind" are one file each, whatever the months.
    mirror
        A server with the same paths, such as "https://mirror.example.org", in place of the producer's.
    retries
        Further attempts after a failure.

    Returns
    -------
    list of pathlib.Path
        The files, in the folder that `XOCEAN_ML_CACHE` names or else in the system's cache. One that is
        there already is not downloaded again.

    Raises
    ------
    ValueError
        For an unknown source, variable or month, or a source that cannot be downloaded from here.
    ConnectionError
        If a file cannot be had. The message lists every file still missing and where to put it.

    Examples
    --------
    >>> woa = xo.open_grid(xo.download("woa23", ["temperature", "salinity"]))  # doctest: +SKIP

    A source that needs a login says how to get its files:

    >>> xo.download("era5")
    Traceback (most recent call last):
    ValueError: 'era5' cannot be downloaded from here. ERA5 needs a Copernicus Climate Data Store login. ...
    """
    source, numbers = source.lower(), chosen_months(months)
    urls = addresses(source, variables, numbers)
    if mirror:
        urls = [mirror.rstrip("/") + urlsplit(url).path for url in urls]
    names = {url: PurePosixPath(url).name for url in urls}
    try:
        paths = [fetch(url, name=name, retries=retries) for url, name in names.items()]
    except ConnectionError as error:
        absent = [url for url, name in names.items() if not (cache_folder() / name).exists()]
        if len(absent) < 2:
            raise
        listing = "\n  ".join(absent)
        raise ConnectionError(f"{error} All of these belong in {cache_folder()}:\n  {listing}") from error
    return _unpack(paths[0], urls[0], numbers or list(range(1, 13))) if source == "mimoc" else paths
