"""The files that a name or a pattern stands for."""

import glob
import os
from pathlib import Path


def matching(pattern: str | os.PathLike[str], folder: Path | None = None) -> list[Path]:
    """The path itself if it exists, whatever its name holds, and otherwise its matches in order."""
    folder, text = folder or Path(), os.path.expanduser(pattern)  # noqa: PTH111
    if os.path.exists(folder / text):  # noqa: PTH110  Path.exists raises on an overlong name.
        return [folder / text]
    return [folder / match for match in sorted(glob.glob(text, root_dir=folder, recursive=True))]  # noqa: PTH207
