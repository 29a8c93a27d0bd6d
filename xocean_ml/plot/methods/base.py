"""What the methods share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import xarray as xr

from xocean_ml.plot.parts.overlay import Names, Series, series_of
from xocean_ml.plot.parts.selection import Selection


class Plots:
    """Holds the Dataset, and chooses variables from it."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds

    def _chosen(self, name: str | None) -> Selection:
        return Selection.of(self._ds, name)

    def _series(
        self, names: Names, label: str | None, color: Any, narrow: Callable[[Selection], Selection]
    ) -> list[Series]:
        return [replace(one, chosen=narrow(one.chosen)) for one in series_of(self._ds, names, label, color)]
