"""Choosing the variable, level and period to draw, and computing no more than that."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from xocean_ml.chemistry.density import with_water_properties
from xocean_ml.grid.fields import field_names
from xocean_ml.grid.geometry.axes import Axes, axis_centres
from xocean_ml.grid.geometry.locating import depth_cells
from xocean_ml.grid.totals.durations import durations
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.colours import flag_labels
from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.door.companions import COMPANIONS
from xocean_ml.quantities.door.field import SOURCE, Field, put
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find, identify, plain
from xocean_ml.quantities.provenance import is_simulated
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.steps import month_numbers
from xocean_ml.quantities.units import conversion, normalise

#: A variable's values as "value", and its companions' by suffix.
Arrays = dict[str, np.ndarray]
#: What `mean` and `total` give beside the variable.
_SHARES = ("sea_share", "missing_share", "_outside_share")


def main_variables(ds: xr.Dataset) -> list[str]:
    """The variables that this package computed, else all fields. Flags count only where they stand alone."""
    fields = field_names(ds, anywhere=not Axes.of(ds).horizontal)
    amounts = [name for name in fields if not is_flag(ds.variables[name])] or fields
    if "sea_share" in ds.variables:
        beside = (*_SHARES, *(f"_{suffix}" for suffix in COMPANIONS))
        amounts = [name for name in amounts if not name.endswith(beside)] or amounts
    return [name for name in amounts if SOURCE in ds.variables[name].attrs] or amounts


def choose_variable(ds: xr.Dataset, name: str | None) -> str:
    if name is None:
        if len(names := main_variables(ds)) != 1:
            raise ValueError(f"Name the variable to draw. The Dataset has: {', '.join(names) or 'none'}.")
        name = names[0]
    if not isinstance(name, str):
        raise TypeError(
            f"This plot takes the name of one variable, not a {type(name).__name__}. To overlay several, use "
            "zonal_mean, seasonal_cycle, profile, monthly_totals or observed_vs_modelled."
        )
    name = find(ds, name)
    if ds.variables[name].dtype.kind not in "fiub" or not ds.variables[name].size:
        raise ValueError(f"{name!r} holds no numbers to draw. Choose another variable or selection.")
    return name


@dataclass(frozen=True)
class Selection:
    """A variable in a Dataset that is narrowed step by step, lazily, with words for each step."""

    ds: xr.Dataset
    name: str
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, ds: xr.Dataset, name: str | None) -> "Selection":
        ds = with_water_properties(ds, [name] if isinstance(name, str) else [])
        return cls(ds, choose_variable(ds, name))

    @cached_property
    def axes(self) -> Axes:
        return Axes.of(self.ds)

    @property
    def variable(self) -> xr.Variable:
        return self.ds.variables[self.name]

    def field(self, *suffixes: str) -> Field:
        """The values as they now stand, with those of some companions that describe them."""
        return Inputs(self.ds, guard=False).field(self.name, suffixes=suffixes)

    @property
    def simulated(self) -> bool:
        return is_simulated(self.ds)

    @property
    def label(self) -> str:
        return labels.axis_label(self.name, self.variable.attrs)

    @property
    def quantity_heading(self) -> str:
        return labels.heading(identify(self.name, self.variable.attrs).name)

    @property
    def units(self) -> str | None:
        units = self.variable.attrs.get("units")
        return normalise(str(units), identify(self.name, self.variable.attrs)) if units else None

    def in_units(self, units: str | None) -> "Selection":
        """The variable and its companions in the units of a panel that they share with others."""
        if units == self.units:
            return self
        own, held = (repr(text) if text else "no units" for text in (self.units, units))
        refusal = ValueError(
            f"{self.name!r} has {own} and the first curve {held}, so they cannot share an axis. Draw it in "
            "another panel, or in ax.twinx()."
        )
        if not (units and self.units):
            raise refusal
        try:
            conversion(self.units, units, identify(self.name, self.variable.attrs))
        except ValueError:
            raise refusal from None
        return replace(self, ds=put(self.ds, [Inputs(self.ds, guard=False).field(self.name, units=units)]))

    def title(self, *more: str) -> str:
        words = [
            labels.heading(self.name, self.variable.attrs),
            self._surface,
            *self._group,
            *self.notes,
            *more,
        ]
        return ", ".join(dict.fromkeys(filter(None, words)))

    @property
    def _surface(self) -> str:
        """The one density surface that was selected, if any."""
        levels = self.ds.variables["sigma0"] if "sigma0" in self.ds.coords else None
        return labels.surface(levels.values.item()) if levels is not None and levels.size == 1 else ""

    @property
    def _group(self) -> list[str]:
        """The season or year that was selected, or for which a climatology was made."""
        chosen = [self.ds.variables[name] for name in ("season", "year") if name in self.ds.coords]
        return [str(label.values.item()) for label in chosen if label.size == 1]

    def narrowed(self, indexers: dict, note: str = "") -> "Selection":
        ds = self.ds.isel(indexers) if indexers else self.ds
        return replace(self, ds=ds, notes=(*self.notes, note) if note else self.notes)

    def _own(self, *coordinates: str | None) -> list[str]:
        """Those of the coordinates that are scalar or an axis of the variable, axes first."""
        free = set(self.variable.dims) - set(self.axes.horizontal)
        own = [c for c in coordinates if c and self.ds.variables[c].ndim < 2]
        own = [c for c in own if set(self.ds.variables[c].dims) <= free]
        return sorted(own, key=lambda c: -self.ds.variables[c].ndim)

    @property
    def clock(self) -> str | None:
        return next(iter(self._own(self.axes.month, self.axes.time)), None)

    @property
    def _sample_clock(self) -> str | None:
        """The month or time of each sample."""
        clocks = [c for c in (self.axes.month, self.axes.time) if c and self.ds.variables[c].ndim == 1]
        return next((c for c in clocks if self.ds.variables[c].dims[0] in self.variable.dims), None)

    @property
    def level_dim(self) -> str | None:
        own = self._own(self.axes.depth)
        return next(map(str, self.ds.variables[own[0]].dims), None) if own else None

    def at_depth(self, depth: float | None) -> "Selection":
        """The level nearest to `depth`, or the top one."""
        if np.ndim(depth):  # type: ignore[arg-type]
            raise ValueError(f"depth={depth!r} is not one depth. For several levels of a grid, use levels().")
        if not self._own(self.axes.depth):
            if depth:
                raise ValueError(f"{self.name!r} has no depth levels. Leave out depth=.")
            return self
        levels = axis_centres(self.ds, "depth")
        if depth is not None and not 0 <= depth <= (floor := depth_cells(self.ds)[1].max()):
            raise ValueError(f"depth={depth} lies outside the levels. Pass 0 to {floor:g} m.")
        index = int(np.abs(levels - (depth or 0)).argmin())
        return self.narrowed({self.level_dim: index} if self.level_dim else {}, f"{levels[index]:.0f} m")

    def in_month(self, month: int | None) -> "Selection":
        """The steps that fall in a calendar month, or all of them."""
        if (clock := self.clock or (self._sample_clock if month is not None else None)) is None:
            if month is not None:
                raise ValueError(f"{self.name!r} has no month or time axis. Leave out month=.")
            return self
        chosen = self
        if month is not None:
            months = np.atleast_1d(month_numbers(self.ds, clock))
            if month not in months.tolist():
                held = ", ".join(f"{number:g}" for number in np.unique(months[np.isfinite(months)]))
                raise ValueError(f"month={month!r} is not in the Dataset. Pass one of {held}.")
            chosen = self.narrowed(dict.fromkeys(self.ds[clock].dims, np.flatnonzero(months == month)))
        if month is not None and clock != self.clock:  # Samples are picked, not averaged.
            return chosen.narrowed({}, labels.MONTHS[int(month) - 1])
        return chosen.narrowed({}, chosen._period(clock, month))

    def _period(self, clock: str, month: int | None) -> str:
        steps = np.atleast_1d(self.ds.variables[clock].values)
        summary = "most frequent" if is_flag(self.variable) else "mean"
        if is_dates(steps):
            first, last = (str(date)[:10] for date in (steps.min(), steps.max()))
            within = f"{labels.MONTHS[int(month) - 1]} " if month else ""
            if month and first[:4] != last[:4]:
                first, last = first[:4], last[:4]
            dates = first if first == last else f"{first} to {last}"
            return dates if steps.size == 1 else f"{within}{summary}, {dates}"
        names = [labels.MONTHS[int(number) - 1] for number in np.atleast_1d(month_numbers(self.ds, clock))]
        if len(names) in (1, 12):
            return names[0] if len(names) == 1 else f"annual {summary}"
        return f"{summary} of {' '.join(name[:3] for name in names)}"

    def _over_time(self, variable: xr.Variable, suffix: str) -> xr.Variable:
        clock = self.clock
        dims = [dim for dim in self.ds.variables[clock].dims if dim in variable.dims] if clock else []
        if not dims or variable.sizes[dims[0]] == 1:
            return variable.squeeze(dims) if dims else variable
        if suffix == "applicable":
            return ~(variable == 0).any(dims)
        weights = xr.Variable(dims, durations(self.ds, self.name, clock).days)
        known = abs(variable) < np.inf

        def summed(values: xr.Variable) -> xr.Variable:
            return xr.dot(values, weights, dim=dims)

        whole = summed(known)
        if is_flag(variable) and (codes := list(flag_labels(variable))):
            counts = xr.Variable.concat([summed(variable == code) for code in codes], "_code")
            winner = counts.argmax("_code")
            return sum((winner == n) * code for n, code in enumerate(codes)).where(whole > 0)  # type: ignore
        return summed(variable.where(known, 0)) / whole.where(whole > 0)

    def _planned(self, dims: tuple[str, ...], suffixes: tuple[str, ...]) -> dict[str, xr.Variable]:
        field, parts = self.field(*suffixes), {}
        values = xr.Variable(field.values.dims, field.values.data, field.attrs)
        for suffix, variable in ({"value": values} | field.companions).items():
            name, part = field.names.get(suffix, self.name), self._over_time(variable, suffix)
            part = part.squeeze([dim for dim in part.dims if dim not in dims and part.sizes[dim] == 1])
            if extra := [dim for dim in part.dims if dim not in dims]:
                raise ValueError(f"{name!r} also varies along {extra[0]!r}. Select one with ds.isel first.")
            if suffix == "value" and (absent := [dim for dim in dims if dim not in part.dims]):
                raise ValueError(f"{name!r} does not vary along {absent[0]!r}. Choose another variable.")
            parts[suffix] = part.set_dims({dim: self.ds.sizes[dim] for dim in dims}).transpose(*dims)
        return parts

    @staticmethod
    def load_all(parts: list["Selection"], dims: tuple[str, ...], *suffixes: str) -> list[Arrays]:
        """`load` for several selections, in one computation."""
        plans = [part._planned(dims, suffixes) for part in parts]
        named = {f"{n} {suffix}": value for n, plan in enumerate(plans) for suffix, value in plan.items()}
        loaded = xr.Dataset(named).compute().variables
        return [{s: loaded[f"{n} {s}"].values.astype(float) for s in plan} for n, plan in enumerate(plans)]

    def load(self, dims: tuple[str, ...], *suffixes: str) -> Arrays:
        """The time mean, laid out along `dims`. A cell is not applicable if it is so at any step."""
        return self.load_all([self], dims, *suffixes)[0]

    def is_in(self, other: xr.Dataset) -> bool:
        """Whether another Dataset holds the same quantity."""
        return self.name in other or Inputs(other).has(identify(self.name, self.variable.attrs).name)

    def values_in(self, other: xr.Dataset) -> xr.Variable:
        """The same quantity in another Dataset, in this variable's units."""
        quantity = identify(self.name, self.variable.attrs).name
        units = Inputs(self.ds, {quantity: self.name}).units(quantity)
        return Inputs(other, {quantity: self.name if self.name in other else None}, guard=False).get(
            quantity, units
        )


def dataset_argument(ds: xr.Dataset, role: str) -> xr.Dataset:
    if not isinstance(ds, xr.Dataset):
        raise TypeError(f"{role} must be a Dataset, not {type(ds).__name__}.")
    return plain(ds)


def columns(**variables: xr.Variable) -> dict[str, np.ndarray]:
    """Variables broadcast together, computed at once and flattened."""
    sizes = {dim: size for variable in variables.values() for dim, size in variable.sizes.items()}
    loaded = xr.Dataset({f"_{key}": value.to_base_variable() for key, value in variables.items()}).compute()
    return {
        key: loaded.variables[f"_{key}"].set_dims(sizes).values.ravel().astype(float) for key in variables
    }
