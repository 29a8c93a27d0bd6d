"""Where the water is saturated with barite."""

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import frozen, pointwise
from xocean_ml.compute.jit import kernel
from xocean_ml.quantities.door.companions import flag_attrs
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach, quantity_attrs
from xocean_ml.quantities.provenance import Step
from xocean_ml.quantities.table import describe

#: Mete et al. (2023) count this range of Omega as equilibrium.
EQUILIBRIUM = (0.92, 1.08)


@kernel
def _states(omega: np.ndarray) -> np.ndarray:
    lowest, highest = EQUILIBRIUM
    states = np.empty(omega.size)
    for i in range(omega.size):
        limits_passed = int(omega[i] >= lowest) + int(omega[i] > highest)
        states[i] = np.nan if np.isnan(omega[i]) else limits_passed
    return states


def _classify(omega: np.ndarray) -> list[np.ndarray]:
    return [_states(omega)]


def barite_state(
    ds: xr.Dataset, *, name: str = "barite_state", overwrite: bool = False, omega_barite: str | None = None
) -> xr.Dataset:
    """Add a flag that says whether barite dissolves, is in equilibrium, or is preserved.

    Call `barite_saturation` first. As in Mete et al. (2023), an Omega of 0.92 to 1.08 counts as equilibrium.

    Parameters
    ----------
    name
        The new variable's name.
    overwrite
        Whether the result may replace a variable of that name.
    omega_barite
        The variable that holds Omega, where its meaning does not find it.

    Returns
    -------
    xarray.Dataset
        The input with the flag: 0 undersaturated, 1 in equilibrium, 2 supersaturated.

    Examples
    --------
    >>> xr.Dataset({"omega_barite": ("obs", [0.5, 1.0, 1.3])}).tracer.barite_state().barite_state.values
    array([0., 1., 2.])
    """
    inputs = Inputs(ds, {"omega_barite": omega_barite})
    (state,) = pointwise(_classify, [inputs.get("omega_barite")])
    attrs = {"long_name": "state of the water with respect to barite"}
    attrs |= flag_attrs(("undersaturated", "equilibrium", "supersaturated"))
    return attach(ds, [Field(name, state, attrs)], Step("barite_state"), inputs.used, overwrite)


@kernel
def _crossings(omega: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column of (level, column) Omega, the depths at which it first reaches 1 and last falls below it."""
    upper = np.full(omega.shape[1], np.nan)
    lower, above, above_depth = upper.copy(), upper.copy(), upper.copy()
    for level in np.argsort(depth):
        for i in range(upper.size):
            here = omega[level, i]
            if np.isnan(here):
                continue
            crossing = depth[level]
            if (here >= 1 and above[i] < 1) or (here < 1 and above[i] >= 1):
                crossing -= (here - 1) / (here - above[i]) * (depth[level] - above_depth[i])
            if here >= 1:
                lower[i] = np.nan
                if np.isnan(upper[i]):
                    upper[i] = crossing
            elif above[i] >= 1:
                lower[i] = crossing
            above[i], above_depth[i] = here, depth[level]
    return upper, lower


def _horizons(omega: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, ...]:
    columns = frozen(np.moveaxis(omega, -1, 0)).reshape(depth.size, -1)
    return tuple(found.reshape(omega.shape[:-1]) for found in _crossings(columns, depth))


def saturation_horizon(
    ds: xr.Dataset,
    *,
    name: str = "saturation_horizon",
    overwrite: bool = False,
    omega_barite: str | None = None,
) -> xr.Dataset:
    """Add the depths between which the water is saturated with barite.

    Call `barite_saturation` first. Both depths are interpolated between levels, and missing where no level is
    saturated.

    Parameters
    ----------
    name
        The new variable's name.
    overwrite
        Whether the result may replace a variable of that name.
    omega_barite
        The variable that holds Omega, where its meaning does not find it.

    Returns
    -------
    xarray.Dataset
        The input with two depths in m. `<name>` is the shallowest at which Omega reaches 1, or the top level
        where that is already saturated. Below `<name>_deep` Omega stays under 1; it is missing where the
        deepest level is still saturated.

    Examples
    --------
    >>> depth = ("depth", [0.0, 1000.0, 3000.0], {"units": "m"})
    >>> cast = xr.Dataset({"omega_barite": ("depth", [0.5, 1.5, 0.5])}, {"depth": depth})
    >>> found = cast.tracer.saturation_horizon()
    >>> float(found.saturation_horizon), float(found.saturation_horizon_deep)
    (500.0, 2000.0)
    """
    inputs = Inputs(ds, {"omega_barite": omega_barite})
    omega = inputs.get("omega_barite")
    levels = inputs.name("depth") or inputs.name("pressure")
    if levels is None or ds[levels].dims != (levels,) or levels not in omega.dims:
        raise ValueError("saturation_horizon needs Omega along a 'depth' or 'pressure' axis.")
    # Without the latitude, which would give each column of pressures its own depths.
    axis_alone = xr.Dataset(coords={levels: ds.variables[levels]})
    depth = frozen(Inputs(axis_alone).get("depth").values)
    if omega.chunks is not None:
        omega = omega.chunk({dim: -1 if dim == levels else "auto" for dim in omega.dims})
    upper, lower = xr.apply_ufunc(
        _horizons,
        omega,
        kwargs={"depth": depth},
        input_core_dims=[[levels]],
        dask="parallelized",
        output_core_dims=[[], []],
        output_dtypes=[float, float],
    )
    outputs = [
        Field(name, upper, quantity_attrs(describe("saturation_horizon"))),
        Field(f"{name}_deep", lower, quantity_attrs(describe("saturation_horizon_deep"))),
    ]
    return attach(ds, outputs, Step("saturation_horizon"), inputs.used, overwrite)
