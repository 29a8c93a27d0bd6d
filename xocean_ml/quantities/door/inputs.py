"""The way in: variables found by meaning, checked, and handed over in the units asked for."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import is_lazy, pointwise
from xocean_ml.quantities import seawater
from xocean_ml.quantities.cf import Metadata, is_flag, metadata
from xocean_ml.quantities.door.companions import COMPANIONS, companion_names
from xocean_ml.quantities.door.edits import confirmed_coverage, true_companions
from xocean_ml.quantities.door.field import SOURCE, Field
from xocean_ml.quantities.door.land import Land
from xocean_ml.quantities.door.screening import converted, screen_for
from xocean_ml.quantities.door.unread import refuse_unread
from xocean_ml.quantities.lookup import find, find_optional, identify, missing, temperature_scale
from xocean_ml.quantities.seawater import FREEZING, MID_LATITUDE, REFERENCE_DENSITY
from xocean_ml.quantities.table import ALSO_OVER_LAND, Quantity, describe
from xocean_ml.quantities.units import conversion, normalise

SURFACE_METRES = 10.5
_VERTICAL_TWIN = {"depth": "pressure", "pressure": "depth"}
_PLACES = ("lat", "lon", "depth", "pressure", "time", "month")


def _none_where_warm(ice: np.ndarray, sst: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(ice) & (sst > FREEZING), 0, ice)


class Inputs:
    """One verb's view of a Dataset. `given` holds the caller's keywords, such as `{"sst": "thetao"}`.

    Fills and land are always missing. With `guard`, for a formula or a model, so are implausible values, and a
    slightly negative amount is zero.
    """

    def __init__(
        self, ds: xr.Dataset, given: Mapping[str, str | None] | None = None, guard: bool = True
    ) -> None:
        self.ds, self.guard = ds, guard
        self.given = {
            name: find(ds, name, choice) for name, choice in (given or {}).items() if choice is not None
        }
        #: The Dataset's variables that have been read, in order.
        self.used: dict[str, None] = {}
        self._found: dict[tuple[str, str | None], str | None] = {}

    @cached_property
    def _described(self) -> Metadata:
        return metadata(self.ds)

    @cached_property
    def _land(self) -> Land:
        return Land(self.ds, described=self._described)

    def _own(self, name: str) -> str | None:
        key = (name, self.given.get(name))
        if key not in self._found:
            self._found[key] = find_optional(self.ds, *key, self._described)
        return self._found[key]

    def name(self, name: str) -> str | None:
        """The variable that holds a quantity; at the surface, `temperature` and `sst` serve for each other."""
        found = self._own(name)
        twin = describe(name).surface_twin
        if found is None and twin and (found := self._own(twin)) and not self._at_surface(found):
            return None
        return found

    def _at_surface(self, name: str) -> bool:
        vertical = self._own("depth") or self._own("pressure")
        if vertical is None or not set(self.ds[vertical].dims) <= set(self.ds[name].dims):
            return True
        levels = self.ds.variables[vertical]
        return not is_lazy(levels) and not (np.abs(levels.values) > SURFACE_METRES).any()

    def refuse_unused(self) -> None:
        """Once everything is read: a keyword that took no effect is a mistake."""
        for name, choice in self.given.items():
            if choice not in self.used and name not in _PLACES:
                raise ValueError(
                    f"{name}={choice!r} has no effect, as nothing here reads {name!r}. Check or remove it."
                )

    def has(self, name: str) -> bool:
        """Whether `get` has something to give."""
        return bool(self.name(name) or (name in _VERTICAL_TWIN and self._own(_VERTICAL_TWIN[name])))

    def units(self, name: str) -> str | None:
        """The normalised units in which the Dataset holds a quantity, else the table's."""
        found = self.name(name)
        units = str(self.ds.variables[found].attrs.get("units", "")).strip() if found else ""
        return normalise(units, describe(name)) if units else describe(name).units

    def get(self, name: str | Quantity, units: str | None = None) -> xr.Variable:
        """A quantity in `units` (by default the table's), without attributes."""
        quantity = describe(name) if isinstance(name, str) else name
        if quantity.name in _VERTICAL_TWIN and self.has(quantity.name):
            return self._vertical(quantity.name, units)
        if (found := self.name(quantity.name)) is None:
            raise missing(self.ds, quantity.name)
        values = self.read(found, quantity, units or quantity.units)
        if quantity.name == "ice":
            return self._with_open_water(values)
        return self._on_our_scale(quantity.name, found, values)

    def read(self, name: str, quantity: Quantity | str, units: str | None, mend: bool = True) -> xr.Variable:
        """Read a chosen variable as a quantity."""
        self.used[name] = None
        quantity = describe(quantity) if isinstance(quantity, str) else quantity
        variable = self.ds.variables[name]
        refuse_unread(self.ds, name)
        screen = screen_for(name, variable, quantity, units, self.guard or quantity.name in _PLACES, mend)
        if SOURCE not in variable.attrs and quantity.name not in (*_PLACES, *ALSO_OVER_LAND):
            variable = self._land.masked(variable)
        return self._per_density(screen.apply(variable), screen.to_wanted.density_power)

    def _per_density(self, values: xr.Variable, power: int) -> xr.Variable:
        if power == 0:
            return values
        return values * self.density if power > 0 else values / self.density

    def _with_open_water(self, ice: xr.Variable) -> xr.Variable:
        """Many ice products have no value where there is no ice."""
        water = Inputs(self.ds, {key: name for key, name in self.given.items() if key == "sst"}, guard=False)
        try:
            sst = water.get("sst")
        except ValueError:
            return ice
        if not set(sst.dims) <= set(ice.dims):
            return ice
        return xr.apply_ufunc(_none_where_warm, ice, sst, dask="parallelized", output_dtypes=[ice.dtype])

    def coverage(self, name: str) -> tuple[xr.Variable | None, bool]:
        """The share of each cell in which a variable has values, if it has one; and whether it has lost one."""
        if found := companion_names(self.ds, name).get("coverage"):
            return confirmed_coverage(self.ds.variables[found].to_base_variable(), found), False
        listed = str(self.ds.variables[name].attrs.get("ancillary_variables", "")).split()
        return None, any(word.endswith("_coverage") for word in listed)

    def in_units(
        self, companion: xr.Variable, suffix: str, stated: str | None, quantity: Quantity, units: str
    ) -> xr.Variable:
        """A companion in `units`. Without a unit of its own, it has the one that is `stated` for its variable."""
        own, scales = companion.attrs.get("units") or stated, COMPANIONS[suffix].scales
        if scales == "number" or not own:
            return companion
        scale, offset, power = conversion(str(own), units, quantity, f"the {suffix} of {quantity.name}")
        if (scale, offset, power) == (1, 0, 0):
            return companion
        shift = offset if scales == "value" else 0.0
        moved = self._per_density(companion.astype(float) * scale + shift, power)
        return xr.Variable(moved.dims, moved.data, companion.attrs | {"units": units})

    def field(
        self,
        name: str,
        quantity: Quantity | None = None,
        units: str | None = None,
        suffixes: Collection[str] = tuple(COMPANIONS),
        mend: bool = False,
    ) -> Field:
        """A variable with those of some companions that still describe it, in `units` or else in its own.

        `mend` puts right the usual faults of an ice cover, for verbs that carry it elsewhere.
        """
        variable = self.ds.variables[name]
        quantity = quantity or identify(name, variable.attrs)
        attrs = {str(key): value for key, value in variable.attrs.items()}
        if is_flag(variable):
            values = xr.Variable(variable.dims, variable.data)
        else:
            values = self.read(name, quantity, units, mend)
            values = self._with_open_water(values) if mend and quantity.name == "ice" else values
        companions, vouched = true_companions(self.ds, name, suffixes)
        if units:
            stated, attrs["units"] = attrs.get("units"), units
            companions = {
                suffix: self.in_units(companion, suffix, stated, quantity, units)
                for suffix, companion in companions.items()
            }
        coverage, lost = self.coverage(name) if "coverage" in suffixes else (None, False)
        companions |= {} if coverage is None else {"coverage": coverage}
        return Field(name, values, attrs, companions, companion_names(self.ds, name), lost, vouched=vouched)

    def _vertical(self, name: str, units: str | None) -> xr.Variable:
        """Depth or pressure, with each gap filled from the other."""
        twin = _VERTICAL_TWIN[name]
        own, other = self._own(name), self._own(twin)
        if twin in self.given and name not in self.given:
            own = None
        values = self.read(own, describe(name), describe(name).units) if own else None
        complete = values is not None and not is_lazy(values) and not np.isnan(values.values).any()
        if other and not complete and name not in self.given:
            latitude = self.get("lat") if self.has("lat") else xr.Variable((), MID_LATITUDE)
            convert = seawater.pressure_from_depth if name == "pressure" else seawater.depth_from_pressure
            (from_twin,) = pointwise(
                convert, [self.read(other, describe(twin), describe(twin).units), latitude]
            )
            values = from_twin if values is None else values.fillna(from_twin)
        assert values is not None
        if units in (None, describe(name).units):
            return values
        return converted(name, values, describe(name).units, describe(name), units)

    def _on_our_scale(self, name: str, found: str, values: xr.Variable) -> xr.Variable:
        """Make a salinity practical and a temperature in situ."""
        attrs = self.ds.variables[found].attrs
        standard_name = str(attrs.get("standard_name", ""))
        if name in ("salinity", "sss") and ("absolute" in standard_name or self.units(name) == "g kg-1"):
            if "absolute" in standard_name and self.has("lat") and self.has("lon"):
                place = [self._pressure_or_surface(), self.get("lon"), self.get("lat")]
                return pointwise(seawater.practical_from_absolute, [values, *place])[0]
            return pointwise(seawater.practical_from_reference, [values])[0]
        if name == "temperature" and (scale := temperature_scale(found, attrs)):
            conservative = "conservative" in scale
            salinity = self.get("salinity") if self.has("salinity") else xr.Variable((), 35.0)
            convert = seawater.in_situ_from_conservative if conservative else seawater.in_situ_from_potential
            return pointwise(convert, [values, salinity, self._pressure_or_surface()])[0]
        return values

    def _pressure_or_surface(self) -> xr.Variable:
        return self.get("pressure") if self.has("pressure") else xr.Variable((), 0.0)

    @cached_property
    def density(self) -> xr.Variable:
        """The water's density at the surface in kg m-3, which links per-litre and per-kilogram units."""
        if not (self.has("temperature") and self.has("salinity")):
            return xr.Variable((), REFERENCE_DENSITY)
        water = self if self.guard else Inputs(self.ds, self.given)
        return pointwise(seawater.surface_density, [water.get("temperature"), water.get("salinity")])[0]
