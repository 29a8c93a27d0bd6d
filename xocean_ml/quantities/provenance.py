"""Where a Dataset's numbers came from, kept in its attributes."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import xarray as xr

#: A global attribute: a JSON list of input files, each with a "name" (never a folder) and, where known,
#: "sha256", "credit", "url" and "simulated".
INPUTS = "xocean_ml_inputs"


def inputs_of(ds: xr.Dataset) -> list[dict[str, Any]]:
    """The records of the files behind a Dataset."""
    return json.loads(ds.attrs.get(INPUTS, "[]"))


def with_inputs(ds: xr.Dataset, records: Iterable[Mapping[str, Any]]) -> xr.Dataset:
    """The Dataset with more input files on record. Records of one file are merged."""
    merged: list[dict[str, Any]] = []
    for record in [*inputs_of(ds), *records]:
        for known in merged:
            digests = {known.get("sha256"), record.get("sha256")} - {None}
            if known["name"] == record["name"] and len(digests) < 2:
                known.update(record)
                break
        else:
            merged.append(dict(record))
    return ds.assign_attrs({INPUTS: json.dumps(merged)}) if merged else ds


def is_simulated(ds: xr.Dataset) -> bool:
    """Whether any input was simulated, which files, plots and reports must then say."""
    return any(record.get("simulated") for record in inputs_of(ds))


def history_attrs(ds: xr.Dataset, step: str) -> dict[Any, Any]:
    """The Dataset's attributes with one more line of history. Only writers add the time, so results repeat."""
    lines = [str(ds.attrs.get("history", "")), f"xocean_ml {step}"]
    return {**ds.attrs, "history": "\n".join(filter(None, lines))}


def with_history(ds: xr.Dataset, step: str) -> xr.Dataset:
    """The Dataset with one more line of history."""
    return ds.assign_attrs(history_attrs(ds, step))
