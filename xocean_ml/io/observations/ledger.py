"""The record of removed values and samples, kept in a global attribute so that it survives a chain."""

import json
from collections import Counter

import xarray as xr

#: A JSON list of {"variable", "reason", "count"}.
REMOVED = "xocean_ml_removed"

#: Counts by (variable, reason).
Ledger = Counter[tuple[str, str]]


def ledger_of(ds: xr.Dataset) -> Ledger:
    """What a Dataset has on record."""
    rows = json.loads(ds.attrs.get(REMOVED, "[]"))
    return Counter({(row["variable"], row["reason"]): row["count"] for row in rows})


def with_ledger(ds: xr.Dataset, more: Ledger) -> xr.Dataset:
    """The Dataset with more on record. Counts of zero are kept: they show that a rule ran."""
    ledger = ledger_of(ds)
    ledger.update(more)
    rows = [{"variable": name, "reason": why, "count": int(count)} for (name, why), count in ledger.items()]
    return ds.assign_attrs({REMOVED: json.dumps(rows)})
