"""The files of polygons that a `by` names, which are inputs like any other."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

#: A shapefile keeps its names and its projection in files beside it.
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")


@dataclass
class PolygonFile:
    """One place in a `by`, with the `path` that sections have."""

    holder: Any
    place: str | int

    @property
    def path(self) -> list[str]:
        return [self.holder[self.place]]

    @path.setter
    def path(self, paths: list[str]) -> None:
        if len(paths) != 1:
            raise ValueError(f"{len(paths)} files match, and a grouping takes one. Name it in full.")
        (self.holder[self.place],) = paths


def polygon_files(holder: Any, place: str | int, key: str) -> Iterator[tuple[str, PolygonFile]]:
    """Each file at or under `holder[place]`, after its dotted key."""
    from xocean_ml.grid.totals.groups.regions import is_polygons  # Slow to import, and `list` has no need.

    value = holder[place]
    if isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from polygon_files(value, inner, f"{key}.{inner}")
    elif isinstance(value, str) and is_polygons(value):
        yield key, PolygonFile(holder, place)


def with_parts(path: str) -> list[Path]:
    """A file, and the others that are read with it."""
    file = Path(path)
    suffixes = _SHAPEFILE_PARTS if file.suffix.lower() == ".shp" else ()
    parts = [file.with_suffix(suffix.upper() if file.suffix.isupper() else suffix) for suffix in suffixes]
    return [file, *(part for part in parts if part.exists())]
