"""Fitting the subsets of predictors that a search ranked best."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.learn.fit import fit
from xocean_ml.learn.model import Model


def fit_best(
    samples: xr.Dataset, ranking: pd.DataFrame, method: str, count: int | None, options: Mapping[str, Any]
) -> Model:
    """An ensemble of the `count` best subsets, or with None the best alone, validated on the search's test."""
    candidates, always = ranking.attrs["candidates"], ranking.attrs["always"]
    best = ranking.head(1 if count is None else count)
    subsets = [[label for label in candidates if row[label]] + always for _, row in best.iterrows()]
    predictors = [label for label in candidates + always if any(label in subset for subset in subsets)]
    withheld = np.isin(np.arange(ranking.attrs["samples_offered"]), ranking.attrs["test_rows"])
    settings: dict[str, Any] = {"validation": withheld if withheld.any() else None}
    if count is not None:
        settings["subsets"] = subsets
    model = fit(samples, ranking.attrs["target"], predictors, method, **{**settings, **options})
    which = "The best" if count is None else f"The {len(subsets)} best"
    note = f"{which} of {len(ranking)} subsets of predictors, ranked on {ranking.attrs['selection']}"
    return replace(model, provenance=model.provenance | {"notes": [note]})
