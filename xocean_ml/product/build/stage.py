"""What a stage is, and what its files have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from xocean_ml.product.recipe.schema import Recipe
from xocean_ml.product.spreadsheets import write_csv

#: Metadata that describes the product alone, and not the other files in its folder.
_PRODUCT_ONLY = ("title", "summary", "keywords", "id", "geospatial_vertical_min", "geospatial_vertical_max")


@dataclass(frozen=True)
class Stage:
    name: str
    #: Those that it may write.
    files: list[str]
    #: Called once the earlier stages have run, as it may read their checksums.
    key: Callable[[], str]
    write: Callable[[Path], Any]
    notes: Callable[[], dict[str, str]] = field(default=dict)


def shared_metadata(recipe: Recipe, title: str) -> dict[str, Any]:
    """The attributes of a file beside the product."""
    shared = {key: value for key, value in recipe.metadata.items() if key not in _PRODUCT_ONLY}
    return shared | {"title": f"{title}: {recipe.metadata.get('title', recipe.name)}"}


def write_table(frame: pd.DataFrame, path: Path, simulated: bool) -> None:
    write_csv(frame.assign(inputs="simulated") if simulated else frame, path, float_format="%.7g")
