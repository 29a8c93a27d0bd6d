"""Leaving out fills, guarding a formula's inputs and converting units, alike for NumPy and dask arrays."""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import flat, in_parts, is_lazy, working_dtype
from xocean_ml.compute.jit import kernel
from xocean_ml.compute.threads import serial
from xocean_ml.quantities.door.fills import Fills
from xocean_ml.quantities.seawater import REFERENCE_DENSITY
from xocean_ml.quantities.table import Quantity
from xocean_ml.quantities.units import Conversion, conversion

#: More than this share of implausible values is no accident.
_MOST_IMPLAUSIBLE = 0.25
#: Loading a process's first kernel takes far longer than NumPy needs for fewer cells.
_FEWEST_FOR_A_KERNEL = 2**19


@kernel
def _is_any_outside(values: np.ndarray, limits: np.ndarray) -> bool:
    low, high, count = limits[0], limits[1], np.uint32(0)
    for index in range(values.size):
        count |= np.uint32((values[index] < low) | (values[index] > high))
    return bool(count > 0)


def any_outside(values: np.ndarray, low: float, high: float) -> bool:
    """Whether any value lies outside a range. Missing ones do not."""
    cells = flat(values.ravel("K"))
    limits = np.array([low, high], cells.dtype)
    if cells.size < _FEWEST_FOR_A_KERNEL:
        low, high = limits
        return bool((cells < low).any() or (cells > high).any())
    return any(in_parts(lambda part: _is_any_outside(cells[part], limits), cells.size))


def is_ice_fraction(percent: np.ndarray) -> bool:
    """Whether ice labelled "percent" runs from 0 to 1, as OISST's does. True traces of ice are mostly tiny."""
    cover = percent[percent > 0]
    if not cover.size or cover.max() > 1.0001 or np.median(cover) < 0.15:
        return False
    lacks_open_water = np.isnan(percent).any() and not (percent == 0).any()
    return bool(lacks_open_water or cover.min() < cover.max() > 0.95)


def _as_given(limit: float, to_table: Conversion) -> float:
    return (limit / REFERENCE_DENSITY**to_table.density_power - to_table.offset) / to_table.scale


@dataclass(frozen=True)
class Screen:
    """The checks and the conversion for one variable."""

    label: str
    units: str | None
    quantity: Quantity
    fills: Fills
    #: Into the table's units, in which the limits are stated.
    to_table: Conversion
    to_wanted: Conversion
    #: Whether the values go into a formula or a model, which takes only plausible ones.
    guard: bool
    #: Whether to put right an ice cover that is mislabelled as percent.
    mend: bool

    def _range(self, low: float, high: float) -> list[float]:
        return sorted(_as_given(limit, self.to_table) for limit in (low, high))

    def _check_unit(self, values: np.ndarray, implausible: np.ndarray, fill_count: int, whole: bool) -> None:
        said = f"{self.label!r} is labelled {self.units!r} but"
        for *limits, really in self.quantity.mislabelled:
            low, high = self._range(*limits)  # type: ignore[arg-type]
            if (signs := implausible[(implausible > low) & (implausible < high)]).size:
                raise ValueError(
                    f"{said} holds {signs[0]:g}, which looks like {really}. Correct its 'units' attribute."
                )
        present = np.count_nonzero(~np.isnan(values)) - fill_count
        varied = np.unique(implausible[:1000]).size > 2  # One or two repeated values are codes.
        is_common = implausible.size > (_MOST_IMPLAUSIBLE if present > 100 else 0.5) * present
        if (varied and is_common) or (whole and implausible.size == present > 2):
            low, high = self._range(*self.quantity.plausible)
            raise ValueError(
                f"{said} its values, such as {implausible[0]:g}, lie outside {low:g} to {high:g}, the range "
                f"of {self.quantity.long_name}. Correct its 'units' attribute, its sign or its values."
            )

    def _screened(self, values: np.ndarray, whole: bool) -> np.ndarray:
        least, most = self.quantity.plausible
        undershoot = self.quantity.undershoot
        low, high = self.fills.quiet
        if self.guard:
            guarded = self._range(0.0 if undershoot else least, most)
            low, high = max(low, guarded[0]), min(high, guarded[1])
        if not any_outside(values, low, high):
            return values
        where = (values < low) | (values > high)
        suspects = values[where]
        is_fill = self.fills.among(suspects, values)
        if not (self.guard or is_fill.any()):
            return values
        suspects[is_fill] = math.nan
        if self.guard:
            low, high = self._range(min(least, -undershoot) if undershoot else least, most)
            implausible = (suspects < low) | (suspects > high)
            if implausible.any():
                self._check_unit(values, suspects[implausible], int(is_fill.sum()), whole)
            suspects[implausible] = math.nan
            suspects = np.maximum(suspects, 0) if undershoot else suspects
        values = values.copy()
        values[where] = suspects
        return values

    def __call__(self, values: np.ndarray, whole: bool = False) -> np.ndarray:
        """Values that need no change come back as they are, uncopied."""
        values = self._screened(np.asarray(values, working_dtype(values)), whole)
        is_ice_in_percent = self.quantity.name == "ice" and self.to_table.scale == 0.01
        if self.mend and is_ice_in_percent and is_ice_fraction(values):
            values = values * 100
        if self.to_wanted.scale == 1 and self.to_wanted.offset == 0:
            return values
        return np.multiply(values, self.to_wanted.scale, dtype=np.float64) + self.to_wanted.offset

    def apply(self, variable: xr.Variable) -> xr.Variable:
        """The screened variable without attributes; lazy if it was."""
        if variable.dtype.kind not in "fiub":
            raise ValueError(f"{self.label!r} holds {variable.dtype} values, not numbers. Convert it first.")
        if not is_lazy(variable):
            return xr.Variable(variable.dims, np.asarray(self(variable.values, whole=True)))
        meta = self(np.empty((0,) * max(1, variable.ndim), variable.dtype))
        return xr.Variable(
            variable.dims, variable.data.map_blocks(_Screening(self), dtype=meta.dtype, meta=meta)
        )


@dataclass(frozen=True)
class _Screening:
    """A screen as a dask task, which has one thread."""

    screen: Screen

    def __call__(self, values: np.ndarray) -> np.ndarray:
        with serial():
            return self.screen(values)

    def __dask_tokenize__(self) -> str:
        return repr(self.screen)


def screen_for(
    label: str,
    variable: xr.Variable,
    quantity: Quantity,
    wanted: str | None,
    guard: bool = True,
    mend: bool = True,
) -> Screen:
    """Check a variable's unit now, and return what will check and convert its values.

    With no `wanted` unit and no guard, the values may be in any unit: they may be a logarithm or a ratio.
    """
    if "scale_factor" in variable.attrs or "add_offset" in variable.attrs:
        raise ValueError(f"{label!r} is still packed. Unpack it with xarray.decode_cf, or use open_grid.")
    units = str(variable.attrs.get("units", "")).strip() or None
    to_table = to_wanted = Conversion()
    if units is None and wanted is not None and not quantity.unit_optional:
        raise ValueError(
            f"{label!r} has no unit, and units are never guessed. Say what it is, for instance "
            f"ds[{label!r}].attrs['units'] = {wanted!r}, or with units= when reading the file."
        )
    if units is not None and quantity.name != "month":
        try:
            to_table = conversion(units, quantity.units or units, quantity, label)
            to_wanted = conversion(units, wanted or units, quantity, label)
        except ValueError:
            if guard:
                raise
            quantity = Quantity(label, label, molar_mass=quantity.molar_mass)
            to_table, to_wanted = Conversion(), conversion(units, wanted or units, quantity, label)
    if quantity.name == "depth" and str(variable.attrs.get("positive", "")).lower() == "up":
        to_table, to_wanted = (step._replace(scale=-step.scale) for step in (to_table, to_wanted))
    low, high = sorted(_as_given(limit, to_table) for limit in quantity.plausible)
    return Screen(label, units, quantity, Fills.of(variable, (low, high)), to_table, to_wanted, guard, mend)


def converted(
    label: str, values: xr.Variable, units: str | None, quantity: Quantity, wanted: str | None
) -> xr.Variable:
    """Values that are known to be in `units`, guarded and in the `wanted` ones."""
    labelled = xr.Variable(values.dims, values.data, {"units": units} if units else {})
    return screen_for(label, labelled, quantity, wanted).apply(labelled)
