"""What the report and the summary are made from: a build's written files."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import pandas as pd
import xarray as xr

from xocean_ml.learn.model import Model
from xocean_ml.product.build.targets.target import Target
from xocean_ml.product.recipe.schema import Figure, Recipe, Table
from xocean_ml.quantities.door.companions import owners

Settings = TypeVar("Settings", Table, Figure)


@dataclass(frozen=True)
class Entry(Generic[Settings]):
    """A table or a figure of one variable."""

    #: Under which a mistake is reported.
    key: str
    file: str
    variable: str
    settings: Settings


@dataclass(frozen=True)
class Contents:
    recipe: Recipe
    folder: Path
    product: xr.Dataset
    targets: list[Target]
    #: By the variable that each predicts.
    models: dict[str, Model]
    #: The recipe's own, and then the trends that every dated product gets.
    tables: list[Entry[Table]]

    def read(self, file: str) -> pd.DataFrame:
        # "NA" may be a region's name.
        return pd.read_csv(self.folder / file, keep_default_na=False, na_values=[""])

    def ledger(self, target: Target) -> pd.DataFrame:
        return self.read(target.ledger_file).filter(["variable", "reason", "count"])

    def years_of(self, name: str) -> str:
        """Such as ", 1982 to 2020" for a dated variable, whose total is that of all its years."""
        if "time" not in self.product[name].dims:
            return ""
        years = self.product["time"].dt.year.values
        return f", {years.min()} to {years.max()}" if years.min() < years.max() else f", {years.min()}"

    @cached_property
    def words(self) -> dict[str, str]:
        """Each variable's long name. Where two share one, the variable's own name follows it."""
        from xocean_ml.plot.parts.labels import long_name

        variables = self.product.data_vars
        words = {str(name): long_name(str(name), variables[name].attrs) for name in variables}
        counts = Counter(text for name, text in words.items() if name not in owners(self.product))
        return {name: f"{text} ({name})" if counts[text] > 1 else text for name, text in words.items()}
