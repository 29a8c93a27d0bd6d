"""Predictors, and the features that a regressor sees."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.learn.features.derived import read_or_derive
from xocean_ml.learn.storage import stored
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import check_name, identify
from xocean_ml.quantities.table import QUANTITIES, describe
from xocean_ml.quantities.time.dates import DAY, is_dates
from xocean_ml.quantities.time.steps import Steps, calendar, is_axis, month_numbers
from xocean_ml.quantities.units import CELSIUS, is_concentration

SCALINGS = ("zscore", "minmax", None)
_PERIODS = {"hour": 24, "month": 12, "day_of_year": 366, "lat": 360, "lon": 360}
_CLOCKS = ("hour", "month", "day_of_year")
#: Stands for a place that is unknown, since a missing value would give no prediction.
NOWHERE = 9999.0
_CALL = re.compile(r"(log|asinh|cyclic)\((.+)\)")


def _are_monthly(ds: xr.Dataset, time: str) -> bool:
    if not is_axis(ds, time):
        return False
    steps = Steps(ds, time)
    days = steps.spacing if steps.shown is None else np.diff(steps.shown) / DAY
    return bool(days.size and np.median(days) >= 28)


def _read_clock(inputs: Inputs, name: str) -> xr.Variable:
    ds, axes = inputs.ds, Axes.of(inputs.ds)
    time = inputs.name("time")
    dated = time is not None and is_dates(ds.variables[time].values)
    if name in ds.variables and name != "month":
        return inputs.read(name, name, None)
    if dated and (name == "hour" or (name == "day_of_year" and axes.month not in ds.dims)):
        clock = calendar(ds, str(time))
        if name == "hour":
            return (clock.hour + clock.minute / 60 + clock.second / 3600).variable.to_base_variable()
        if not _are_monthly(ds, str(time)):  # A monthly mean may be stamped with any of its days.
            return clock.dayofyear.variable.to_base_variable()
    coordinate = inputs.name("month") or (time if dated else None)
    if coordinate is None or name == "hour":
        wanted = "dates in 'time'" if name == "hour" else "a 'month' (1-12) or dates in 'time'"
        raise ValueError(f"The predictor {name!r} needs {wanted}. Add that coordinate.")
    months = xr.Variable(ds.variables[coordinate].dims, month_numbers(ds, coordinate))
    return months if name == "month" else (months - 0.5) * 366 / 12


@stored
@dataclass(frozen=True)
class Predictor:
    """One input of a model: a quantity, its units and its transform."""

    name: str
    #: "none", "log", "asinh", "cyclic" (a cosine and a sine) or, for "position", "sphere".
    transform: str = "none"
    units: str | None = None
    #: Under a logarithm, smaller values count as this.
    floor: float | None = None
    #: The value to assume where an optional predictor is absent.
    default: float | None = None
    #: The range of the training samples.
    low: float | None = None
    high: float | None = None

    @property
    def is_place(self) -> bool:
        """Whether it is the position that the default method adds by itself, which a Dataset may lack."""
        return self.transform == "sphere" and self.name == "place"

    @property
    def label(self) -> str:
        implied = self.transform in ("none", "sphere") or self.name in (*_CLOCKS, "lon")
        return self.name if implied else f"{self.transform}({self.name})"

    @property
    def column_count(self) -> int:
        return 2 if self.transform == "sphere" else 1

    @property
    def feature_names(self) -> list[str]:
        if self.transform == "sphere":
            return [f"{self.name}_{number}" for number in (1, 2, 3)]
        if self.transform == "cyclic":
            return [f"cos_{self.name}", f"sin_{self.name}"]
        return [self.name if self.transform == "none" else f"{self.transform}_{self.name}"]

    def read(self, inputs: Inputs) -> list[xr.Variable]:
        """The predictor's columns, in its own units."""
        if self.is_place:
            if inputs.has("lat") and inputs.has("lon"):
                return [inputs.get(axis).fillna(NOWHERE) for axis in ("lat", "lon")]
            return [xr.Variable((), NOWHERE)] * 2
        if self.transform == "sphere":
            return [inputs.get("lat"), inputs.get("lon")]
        if self.name in _CLOCKS:
            return [_read_clock(inputs, self.name)]
        if self.default is not None:
            absent = xr.Variable((), self.default)
            return [inputs.get(self.name, self.units).fillna(absent) if inputs.has(self.name) else absent]
        if (
            self.units is None
            and (units := inputs.units(self.name)) not in (None, "1")
            and self.name not in QUANTITIES
        ):
            raise ValueError(
                f"{self.name!r} is in {units!r} here, but had no unit when the model was made. Fit it again with "
                "the unit, or delete this 'units' attribute if the two agree."
            )
        return [read_or_derive(inputs, self.name, self.units)]

    def encode(self, *columns: np.ndarray) -> list[np.ndarray]:
        """Its features, before scaling. The cycles and the sphere are Wang's equations 1 to 3."""
        values = columns[0]
        if self.transform == "sphere":
            lat, lon = np.radians(values), np.radians(columns[1] % 360)
            known = (values != NOWHERE) & (columns[1] != NOWHERE)
            across = np.cos(lat) * known
            return [np.sin(lat) * known, np.sin(lon) * across, -np.cos(lon) * across]
        if self.transform == "cyclic":
            angle = 2 * np.pi * (values % _PERIODS[self.name]) / _PERIODS[self.name]
            return [np.cos(angle), np.sin(angle)]
        if self.transform == "log":
            floored = (
                np.where(values > 0, values, np.nan) if self.floor is None else np.maximum(values, self.floor)
            )
            return [np.log(floored)]
        return [np.arcsinh(values) if self.transform == "asinh" else values]

    def fitted(self, values: np.ndarray) -> "Predictor":
        """The predictor with the range, and if it needs one the floor, of these training values."""
        floor = self.floor
        if self.transform == "log" and floor is None:
            if not (values > 0).any():
                raise ValueError(f"{self.label} has no positive values. Use asinh({self.name}) instead.")
            floor = float(values[values > 0].min())
        return replace(self, floor=floor, low=float(values.min()), high=float(values.max()))


PLACE = Predictor("place", "sphere")


def parse_predictors(inputs: Inputs, labels: Sequence[str]) -> tuple[Predictor, ...]:
    """Predictors from labels such as "sst", "log(chl)", "asinh(x)", "cyclic(lat)", "position" or "month".

    A variable that holds a known quantity goes by that quantity's name, so that any grid can supply it.
    """
    predictors: list[Predictor] = []
    for label in [labels] if isinstance(labels, str) else labels:
        call = None if check_name(label) in inputs.ds.variables else _CALL.fullmatch(label.strip())
        transform, name = (call[1], call[2].strip()) if call else ("none", label.strip())
        if name not in QUANTITIES:
            own = inputs.ds.variables.get(name)
            known = identify(name, own.attrs if own is not None else None).name
            if own is None or (
                known not in inputs.ds.variables and inputs.given.setdefault(known, name) == name
            ):
                name = known
        if name == "time":
            raise ValueError("'time' is not a predictor. Use 'year', 'month', 'day_of_year' or 'hour'.")
        if transform == "cyclic" and name not in _PERIODS:
            raise ValueError(f"{label!r}: only {', '.join(_PERIODS)} are cyclic.")
        if name == "position" or name in (*_CLOCKS, "lon"):
            predictor = Predictor(name, "sphere" if name == "position" else "cyclic")
        else:
            predictor = _with_units(inputs, name, transform)
        if predictor in predictors:
            raise ValueError(f"{label!r} is among the predictors twice. List it once.")
        predictors.append(predictor)
    if not predictors:
        raise ValueError("The list of predictors is empty. Name at least one.")
    return tuple(predictors)


def _with_units(inputs: Inputs, name: str, transform: str) -> Predictor:
    quantity, own = describe(name), inputs.units(name)
    # Concentrations stay as they were measured, since per litre to per kilogram is not one factor.
    as_measured = transform == "none" and is_concentration(own) and is_concentration(quantity.units)
    units = own if as_measured or quantity.units is None else quantity.units
    if transform == "log":
        return Predictor(name, transform, "K" if units == CELSIUS else units, quantity.floor)
    return Predictor(name, transform, units)


def read_columns(predictors: Sequence[Predictor], inputs: Inputs) -> list[xr.Variable]:
    """Every predictor's columns, in order."""
    return [column for predictor in predictors for column in predictor.read(inputs)]


def encode_columns(predictors: Sequence[Predictor], columns: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Every predictor's features, before scaling."""
    remaining = iter(columns)
    return [
        feature
        for predictor in predictors
        for feature in predictor.encode(*(next(remaining) for _ in range(predictor.column_count)))
    ]


def column_slices(predictors: Sequence[Predictor]) -> list[slice]:
    """Where each predictor's columns lie among all the columns."""
    stops = np.cumsum([predictor.column_count for predictor in predictors])
    return [slice(stop - p.column_count, stop) for p, stop in zip(predictors, stops, strict=True)]


def check_scaling(scaling: str | None) -> None:
    if scaling not in SCALINGS:
        raise ValueError(f"scaling must be 'zscore', 'minmax' or None, not {scaling!r}.")


@stored
@dataclass(frozen=True)
class Encoder:
    """Predictors and the scaling fitted to the training samples: `(feature - centre) / scale`."""

    predictors: tuple[Predictor, ...]
    centre: np.ndarray
    scale: np.ndarray
    #: Whether scaled features are held to [-1, 1].
    held: bool = False

    @classmethod
    def unscaled(cls, predictors: Sequence[Predictor]) -> "Encoder":
        width = sum(len(predictor.feature_names) for predictor in predictors)
        return cls(tuple(predictors), np.zeros(width), np.ones(width))

    @classmethod
    def fit(
        cls,
        predictors: Sequence[Predictor],
        columns: np.ndarray,
        scaling: str | None,
        weights: np.ndarray | None = None,
    ) -> "Encoder":
        """Fit to complete (column, sample) values. "minmax" maps them to [-1, 1]."""
        check_scaling(scaling)
        places = column_slices(predictors)
        fitted = tuple(p.fitted(columns[place.start]) for p, place in zip(predictors, places, strict=True))
        if scaling is None:
            return cls.unscaled(fitted)
        features = np.array(encode_columns(fitted, list(columns)))
        low, high = features.min(axis=1), features.max(axis=1)
        if scaling == "minmax":
            centre, scale = (low + high) / 2, (high - low) / 2
        else:
            centre = np.average(features, 1, weights)
            scale = np.sqrt(np.average((features - centre[:, None]) ** 2, 1, weights))
        scale = np.where(high - low > 1e-12 * np.abs(centre), scale, 1.0)
        if fitted[-1].is_place:
            centre[-3:], scale[-3:] = 0.0, 1.0
        return cls(fitted, centre, scale)

    @property
    def stated(self) -> tuple[Predictor, ...]:
        """The predictors without the place, which comes last."""
        return tuple(predictor for predictor in self.predictors if not predictor.is_place)

    @property
    def feature_names(self) -> list[str]:
        return [name for predictor in self.predictors for name in predictor.feature_names]

    @property
    def owners(self) -> np.ndarray:
        """For each feature of the `stated` predictors, the number of its predictor."""
        return np.repeat(np.arange(len(self.stated)), [len(p.feature_names) for p in self.stated])

    def __call__(self, columns: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Scaled features as (feature, sample), the layout that every regressor takes."""
        features = np.array(encode_columns(self.predictors, list(columns)))
        features -= self.centre[:, None]
        features /= self.scale[:, None]
        return np.clip(features, -1, 1, out=features) if self.held else features
