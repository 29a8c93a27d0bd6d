"""The tables of what a fit found in its samples."""

import numpy as np
import pandas as pd

from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.screening.screen import Screened
from xocean_ml.learn.uncertainty.calibrating import Calibrated

OUTLIER_COLUMNS = (
    "obs",
    "cruise",
    "station",
    "lat",
    "lon",
    "depth",
    "value",
    "expected",
    "set_aside",
    "reason",
)
OFFSET_COLUMNS = ("cruise", "offset", "error", "removed", "samples")
#: A sample that is kept is listed if it lies this many standard errors from its held-out prediction.
_FAR = 6.0


def _rows(samples: Samples, expected: np.ndarray, set_aside: bool, reason: str) -> pd.DataFrame:
    table = samples.identities()
    table = table.assign(
        **{label: "" for label in ("cruise", "station") if label not in table},
        **{name: samples.place(name) for name in ("lat", "lon", "depth")},
    ).assign(value=samples.values, expected=expected, set_aside=set_aside, reason=reason)
    return table[list(dict.fromkeys([*OUTLIER_COLUMNS, *table]))]


def outlier_table(
    screened: Screened, expected: list[np.ndarray], validated: Calibrated | None
) -> pd.DataFrame:
    """The samples set aside, with their `expected` values, and then the farthest of those that were kept."""
    parts = [
        _rows(samples, values, True, reason)
        for (reason, samples), values in zip(screened.set_aside, expected, strict=True)
    ]
    if validated is not None:
        held, samples = validated.held_out, screened.samples
        errors = samples.target.forward(samples.values)[held.rows] - held.mean
        # What a cruise's offset explains is no extreme.
        offsets = screened.offsets_from(np.arange(len(samples)))[held.rows]
        sizes = np.abs(validated.scores * (errors - offsets) / np.where(errors, errors, 1.0))
        far = np.flatnonzero((sizes > _FAR) & ~screened.samples.censored[held.rows])
        held = held.take(far[np.argsort(-sizes[far])])
        kept = screened.samples.take(held.rows)
        parts.append(_rows(kept, validated.target.mean(held.mean), False, "far from its held-out prediction"))
    return pd.concat([part for part in parts if len(part)] or parts[:1]).drop_duplicates("obs")
