"""Land that an ocean model stored as zero."""

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import is_lazy, working_dtype
from xocean_ml.compute.threads import serial
from xocean_ml.quantities.cf import Metadata, metadata
from xocean_ml.quantities.door.screening import any_outside
from xocean_ml.quantities.lookup import find_optional

_SEAWATER = 20.0
_SAMPLED = 4093
_LEAST_SHARE, _FEWEST_CELLS = 0.01, 32
#: In degC. No two neighbouring cells of water differ by so much.
_COASTAL_STEP = 8.0


def _has_missing_land(values: np.ndarray) -> bool:
    """Most large grids do, and a sample spares them a pass over all their cells."""
    if values.size <= _SAMPLED:
        return False
    sample = values.flat[:: values.size // _SAMPLED * 2 + 1]
    return bool(np.count_nonzero(sample == 0) < 0.001 * sample.size and np.isnan(sample).any())


def _dry_by_salinity(salinity: np.ndarray, may_be_all_land: bool) -> np.ndarray | None:
    """Zeros beside seawater. Among the values of an anomaly they are just zeros."""
    if _has_missing_land(salinity):
        return None
    if not any_outside(salinity, 1e-30, np.inf) or not (zero := salinity == 0).any():
        return None
    is_sea = (salinity > _SEAWATER).any() or (may_be_all_land and not (np.abs(salinity) > 0).any())
    return zero if is_sea else None


def _dry_by_temperature(temperature: np.ndarray, is_certain: bool) -> np.ndarray | None:
    """Zero is an ordinary temperature, but not in many cells right beside warm water, with none missing."""
    if not is_certain and (temperature.ndim < 2 or _has_missing_land(temperature)):
        return None
    zero = temperature == 0
    if is_certain:
        return zero
    if zero.sum() < max(_FEWEST_CELLS, _LEAST_SHARE * zero.size) or np.isnan(temperature).any():
        return None
    has_coast = (np.diff(zero) & (np.abs(np.diff(temperature)) > _COASTAL_STEP)).any()
    is_in_blocks = any((zero & np.roll(zero, 1, axis)).sum() > 0.6 * zero.sum() for axis in (-1, -2))
    return (
        zero if has_coast and is_in_blocks and (np.abs(temperature) < 0.5).sum() < 1.5 * zero.sum() else None
    )


def _without(values: np.ndarray, dry: np.ndarray | None) -> np.ndarray:
    values = np.asarray(values, working_dtype(values))
    return values if dry is None else np.where(dry & (values == 0), np.nan, values)


def _block_without_land(
    values: np.ndarray, witness: np.ndarray, is_salinity: bool, is_certain: bool
) -> np.ndarray:
    with serial():
        dry = _dry_by_salinity(witness, True) if is_salinity else _dry_by_temperature(witness, is_certain)
    return _without(values, dry)


class Land:
    """A Dataset's dry cells, as a grid's salinity shows them, or failing that its temperature."""

    def __init__(self, ds: xr.Dataset, is_certain: bool = False, described: Metadata | None = None) -> None:
        """`is_certain` says that land is known to be stored so, which one deep level alone would not show."""
        self.ds, self.is_certain, self._described = ds, is_certain, described or metadata(ds)
        salinities = self._on_grid("salinity", "sss")
        self.is_salinity = bool(salinities)
        self.witnesses = salinities or self._on_grid("temperature", "sst")
        self._dry: dict[str, np.ndarray | None] = {}

    def _on_grid(self, *quantities: str) -> list[str]:
        """A river's sample may well have no salt."""
        names = []
        for quantity in quantities:
            try:
                name = find_optional(self.ds, quantity, described=self._described)
            except ValueError:
                continue
            if name and self.ds.variables[name].dtype.kind == "f":
                dims = self.ds.variables[name].dims
                is_axis = len(dims) == 1 and dims[0] not in ("obs", "time") and dims[0] in self.ds.indexes
                if len(dims) > 1 or is_axis:
                    names.append(name)
        return names

    def _dry_in(self, name: str) -> np.ndarray | None:
        if name not in self._dry:
            witness = self.ds.variables[name]
            self._dry[name] = (
                _dry_by_salinity(witness.values, "source" in witness.encoding)
                if self.is_salinity
                else _dry_by_temperature(witness.values, self.is_certain)
            )
        return self._dry[name]

    def is_anywhere(self) -> bool:
        """Whether any land is stored as zero. This reads the witnesses."""
        return any(self._dry_in(name) is not None for name in self.witnesses)

    def masked(self, variable: xr.Variable) -> xr.Variable:
        """The variable with its zeros on land missing. Lazy if it or the witness is."""
        fitting = [name for name in self.witnesses if set(self.ds.variables[name].dims) <= set(variable.dims)]
        if not fitting or variable.dtype.kind not in "fiu":
            return variable
        witness = self.ds.variables[fitting[0]]
        if not is_lazy(witness):
            if (dry := self._dry_in(fitting[0])) is None:
                return variable
            values = variable.where(~(xr.Variable(witness.dims, dry) & (variable == 0))).data
        elif not is_lazy(variable) and variable.values.all():
            return variable
        else:
            import dask.array as da

            index = tuple(range(variable.ndim))
            own = tuple(variable.get_axis_num(dim) for dim in witness.dims)
            order = [dim for dim in variable.dims if dim in witness.dims]
            spread = witness.transpose(*order).data[tuple(slice(None) if i in own else None for i in index)]
            meta = _without(np.empty((0,) * variable.ndim, variable.dtype), None)
            arrays = (da.asarray(variable.data), index, spread, index)
            values = da.blockwise(
                _block_without_land,
                index,
                *arrays,
                meta=meta,
                is_salinity=self.is_salinity,
                is_certain=self.is_certain,
            )
        return xr.Variable(variable.dims, values, variable.attrs, variable.encoding)
