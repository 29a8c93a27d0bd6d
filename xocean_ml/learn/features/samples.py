"""The complete samples of a Dataset, as plain arrays."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.compute.blocks import rows_of_arrays
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.learn.drift.years import YEAR, read_years
from xocean_ml.learn.features.crowding import known
from xocean_ml.learn.features.predictors import NOWHERE, PLACE, Predictor, column_slices
from xocean_ml.learn.features.target import Target
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.steps import month_numbers

#: What names a sample for its owner. A recipe adds `source_row`, the row of the file.
LABELS = ("cruise", "station", "source_file", "source_row")


@dataclass(frozen=True)
class Samples:
    """Samples with a target and every predictor."""

    target: Target
    predictors: tuple[Predictor, ...]
    #: (column, sample), in the predictors' units.
    columns: np.ndarray
    values: np.ndarray
    #: Along "obs": whichever of lat, lon, depth, month, year, basin and the `LABELS` are known, and the crowding.
    places: xr.Dataset
    #: The samples' numbers among the `offered`.
    rows: np.ndarray
    offered: int
    #: Where the value is below detection.
    censored: np.ndarray
    #: Standard errors, missing where none was stated. Screening puts them on the fitted scale.
    errors: np.ndarray
    #: How much each sample counts for the size of its error.
    precision: np.ndarray
    #: On the fitted scale, what is taken off before fitting: the cruise's offset and the long-term term.
    offsets: np.ndarray
    #: Like `columns`, with the grid's values in place of measured ones, if `collocate` kept any.
    gridded: np.ndarray | None
    #: The quantities that most samples measured although a grid has them, and the samples that measured all.
    measured_quantities: tuple[str, ...]
    measured: np.ndarray
    #: The quantities that were read from a table and never compared with a grid.
    unchecked_quantities: tuple[str, ...]
    #: Whether "year" is a predictor. It is none of `predictors`, as it has a term of its own.
    by_year: bool = False

    def __len__(self) -> int:
        return self.values.size

    def take(self, rows: np.ndarray) -> "Samples":
        return replace(self, places=self.places.isel(obs=rows), **rows_of_arrays(self, rows))

    def with_predictors(self, numbers: Sequence[int]) -> "Samples":
        places = column_slices(self.predictors)
        columns = np.concatenate([self.columns[places[number]] for number in numbers])
        predictors = tuple(self.predictors[number] for number in numbers)
        return replace(self, predictors=predictors, columns=columns, gridded=None)

    def with_place(self) -> "Samples":
        """With their place as a last predictor."""
        place = np.nan_to_num([self.place("lat"), self.place("lon")], nan=NOWHERE)
        gridded = None if self.gridded is None else np.vstack([self.gridded, place])
        columns = np.vstack([self.columns, place])
        return replace(self, predictors=(*self.predictors, PLACE), columns=columns, gridded=gridded)

    def as_mapped(self) -> "Samples":
        """With the grid's predictors, wherever it has them."""
        if self.gridded is None:
            return self
        return replace(self, columns=np.where(np.isfinite(self.gridded), self.gridded, self.columns))

    def place(self, name: str) -> np.ndarray:
        """A numeric coordinate, missing throughout if it is unknown."""
        return known(self.places, name)

    @property
    def weights(self) -> np.ndarray:
        """How much each row counts: less than 1 where rows crowd."""
        return self.places.variables["weight"].values

    @property
    def spaced(self) -> np.ndarray:
        """A mask that thins each crowd to the rows that it counts for."""
        return self.places.variables["spaced"].values

    def identities(self) -> pd.DataFrame:
        """Each sample's position in the caller's Dataset, and its labels."""
        labels = {name: self.places.variables[name].values for name in LABELS if name in self.places}
        return pd.DataFrame({"obs": self.rows} | labels)


def place_variables(inputs: Inputs) -> dict[str, xr.Variable]:
    """Where, when and on what cruise each value was taken."""
    ds, axes = inputs.ds, Axes.of(inputs.ds)
    places = {name: inputs.get(name).astype(float) for name in ("lat", "lon") if inputs.has(name)}
    if axes.depth and "units" in ds.variables[axes.depth].attrs:
        places["depth"] = inputs.get("depth").astype(float)
    if clock := axes.month or (axes.time if axes.time and is_dates(ds.variables[axes.time].values) else None):
        places["month"] = xr.Variable(ds.variables[clock].dims, month_numbers(ds, clock))
    with suppress(ValueError):  # Whatever needs the years will say what is wrong with them.
        if (years := read_years(inputs)) is not None:
            places[YEAR] = years
    for label in ("basin", *LABELS):
        if (name := inputs.given.get(label, label)) in ds.variables:
            places[label] = ds.variables[name].to_base_variable()
            if label in inputs.given:
                inputs.used[name] = None
    return places


def flatten(variables: Mapping[str, xr.Variable], sizes: Mapping[str, int]) -> xr.Dataset:
    """The variables that fit within `sizes`, broadcast to them and computed along "obs"."""
    fitting = {name: variable for name, variable in variables.items() if set(variable.dims) <= sizes.keys()}
    loaded = xr.Dataset({f"_{name}": variable for name, variable in fitting.items()}).compute().variables
    return xr.Dataset(
        {
            name: ("obs", loaded[f"_{name}"].set_dims(sizes).values.ravel(), fitting[name].attrs)
            for name in fitting
        }
    )
