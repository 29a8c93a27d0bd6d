"""Variables of labels (text, whole numbers, CF flags or booleans) as codes counted from 0."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.compute.blocks import frozen, in_parts, is_lazy
from xocean_ml.compute.jit import kernel
from xocean_ml.compute.threads import serial
from xocean_ml.quantities.door.fills import FILL_ATTRS

#: Takes a variable's values in one row, and gives their codes.
Coder = Callable[[np.ndarray], np.ndarray]


def _coded_block(values: np.ndarray, coder: Coder) -> np.ndarray:
    with serial():
        return coder(values.ravel()).reshape(values.shape)


def coded(variable: xr.Variable, coder: Coder) -> xr.Variable:
    """Each value's code. Dask in, dask out."""
    if not is_lazy(variable):
        return xr.Variable(variable.dims, coder(variable.values.ravel()).reshape(variable.shape))
    meta = np.empty((0,) * variable.ndim, np.int32)
    return xr.Variable(variable.dims, variable.data.map_blocks(partial(_coded_block, coder=coder), meta=meta))


@kernel
def _match(values: np.ndarray, listed: np.ndarray, order: np.ndarray, codes: np.ndarray) -> None:
    """`listed` is sorted, and `order` holds the code of each entry."""
    code = listed.size
    for i in range(values.size):
        if values[i] != values[i]:
            code = listed.size
        elif i == 0 or values[i] != values[i - 1]:  # Labels come in runs.
            at = np.searchsorted(listed, values[i])
            code = order[at] if at < listed.size and listed[at] == values[i] else listed.size
        codes[i] = code


def _as_text(values: np.ndarray) -> np.ndarray:
    return np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values


def _codes_among(values: np.ndarray, listed: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "fiub":
        found = pd.Index(listed).get_indexer(_as_text(values))
        return np.where(found < 0, listed.size, found).astype(np.int32)
    numbers = frozen(values, values.dtype.newbyteorder("="))
    numbers = numbers.view(np.uint8) if numbers.dtype.kind == "b" else numbers
    order, codes = np.argsort(listed), np.empty(values.size, np.int32)
    rising = listed[order].astype(float if listed.dtype.kind == "f" else np.int64)
    in_parts(lambda part: _match(numbers[part], rising, order, codes[part]), values.size)
    return codes


def codes_among(variable: xr.Variable, listed: np.ndarray) -> xr.Variable:
    """Each value's place in `listed`, or the length of that for a value that it lacks."""
    return coded(variable, partial(_codes_among, listed=np.asarray(listed)))


def _distinct_in(values: np.ndarray) -> np.ndarray:
    row = values.ravel()
    row = row[np.append(True, row[1:] != row[:-1])[: row.size]] if row.dtype.kind in "iuSU" else row
    return pd.unique(_as_text(row))


def _distinct(variable: xr.Variable) -> np.ndarray:
    """The labels that occur. They give a result its shape, so lazy ones are read, chunk by chunk."""
    if not is_lazy(variable):
        return _distinct_in(variable.values)
    import dask

    blocks = variable.data.to_delayed().ravel()
    return pd.unique(np.concatenate(dask.compute(*map(dask.delayed(_distinct_in), blocks))))


def _flags(variable: xr.Variable, label: str) -> tuple[np.ndarray, np.ndarray]:
    names = np.array(str(variable.attrs["flag_meanings"]).split())
    listed = np.atleast_1d(variable.attrs.get("flag_values", [])).astype(float)
    if listed.size != names.size or np.unique(listed).size != names.size:
        raise ValueError(f"{label} needs one distinct entry in flag_values for each of its flag_meanings.")
    return listed, names


def read_labels(variable: xr.Variable, label: str, remedy: str) -> tuple[xr.Variable, np.ndarray]:
    """Each cell's code, and the names that the codes index. The code after the last is for no label.

    `label` names the variable in errors, and `remedy` says what to do if it holds fractions.
    """
    if "flag_meanings" in variable.attrs and variable.dtype.kind in "fiub":
        listed, names = _flags(variable, label)
        return codes_among(variable, listed), names
    names = np.array([False, True]) if variable.dtype.kind == "b" else _distinct(variable)
    names = names[pd.notna(names)]
    if names.dtype.kind in "fiu":
        fills = [fill for key in FILL_ATTRS for fill in np.ravel(variable.attrs.get(key, []))]
        names = names[np.isfinite(names) & ~np.isin(names, fills) & (np.abs(names) < 2.0**63)]
        if (names % 1 != 0).any():
            raise ValueError(f"{label} holds fractions. {remedy}")
        names = names.astype(np.int64)
    elif names.dtype.kind in "UO":
        names = names[names != ""]
    names = pd.factorize(names, sort=True)[1]
    return codes_among(variable, names), names
