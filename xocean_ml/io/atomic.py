"""Writing that leaves either the old file or the whole new one."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Remove what killed writers of `path` left. Call it only when nothing else is writing that path."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        _remove(leftover)


@contextmanager
def replacing(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path for a file or a Zarr folder, and rename it to `path` if the block succeeds."""
    target = Path(path).expanduser()
    if target.exists() and not overwrite:
        raise FileExistsError(f"{target} exists. Pass overwrite=True to replace it, or choose another name.")
    if target.is_dir() and not any((target / name).exists() for name in ("zarr.json", ".zgroup")):
        raise IsADirectoryError(f"{target} is a folder that is not a Zarr store. Choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield temporary
        if temporary.is_file():
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
        if target.is_dir():  # A rename cannot replace a folder.
            old = target.rename(temporary.with_suffix(".old"))
            temporary.rename(target)
            _remove(old)
        else:
            temporary.replace(target)
    finally:
        _remove(temporary)
