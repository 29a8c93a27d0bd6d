"""Published models, as published: with no correction from median to mean, and no interval."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.learn.features.predictors import Encoder, Predictor
from xocean_ml.learn.features.target import Target
from xocean_ml.learn.model import Model
from xocean_ml.learn.regressors.formulas import FORMULAS, Formula
from xocean_ml.learn.regressors.networks import Networks, fold_batch_norm
from xocean_ml.learn.uncertainty.limits import PUBLISHED_LIMITS, WANG_RANGES
from xocean_ml.quantities.references import REFERENCES
from xocean_ml.quantities.table import describe

PUBLISHED = ("wang2020", *FORMULAS)
WANG_URL = (
    "https://raw.githubusercontent.com/weileiw/ANN-DMS-code/8be2bf18739cbe27df06bcd5b79a81583385fc2a/"
    "CrossVali/CrossVali/PMEL_NAMMES.h5"
)
WANG_SHA256 = "602e27ad914544d46fd4d76a05dec1eaced8afe1686a2890cfef14a5521783dd"
_WANG_PREDICTORS = (
    Predictor("par", "none", "mol m-2 d-1"),
    Predictor("mld", "log", "m", 1.0),
    Predictor("sss", "log", "1", 0.01),
    Predictor("sst", "log", "K"),
    Predictor("silicate", "log", "umol L-1", 0.1),
    Predictor("phosphate", "log", "umol L-1", 0.01),
    Predictor("nitrate", "log", "umol L-1", 0.01),
    Predictor("chl", "log", "mg m-3", 0.001),
    Predictor("position", "sphere"),
    Predictor("day_of_year", "cyclic"),
)


def _read_wang_network(path: Path) -> Networks:
    import h5py

    with h5py.File(path) as file:

        def arrays(layer: str, *names: str) -> tuple[Any, ...]:
            return tuple(file[f"model_weights/{layer}/{layer}/{name}:0"][()] for name in names)

        first, second, last = (arrays(f"dense_{number}", "kernel", "bias") for number in (27, 28, 29))
        gamma, beta, mean, variance = arrays(
            "batch_normalization_v1_9", "gamma", "beta", "moving_mean", "moving_variance"
        )
    return Networks.from_layers(
        [first, fold_batch_norm(second, gamma, beta, mean, variance, 0.001), last], "relu"
    )


def _wang(path: str | os.PathLike[str] | None) -> Model:
    from xocean_ml.io.downloads import checksum, fetch

    file = (
        Path(path).expanduser() if path else fetch(WANG_URL, sha256=WANG_SHA256, name="wang2020_network.h5")
    )
    if not file.is_file():
        raise FileNotFoundError(f"There is no file at {file}. Download {WANG_URL} and give its path.")
    if checksum(file) != WANG_SHA256:
        raise ValueError(
            f"{file} is not the authors' network: its checksum differs. Download {WANG_URL} again."
        )
    low, high = np.array(WANG_RANGES).T
    # The record of inputs reaches every file that is made from the prediction.
    credit = "Wang et al. (2020): one network, not the paper's ensemble"
    provenance = {
        "references": [REFERENCES["wang2020"]],
        "notes": ["One network from the authors' cross-validation, not the paper's ten-member ensemble"],
        "inputs": [{"name": file.name, "sha256": WANG_SHA256, "url": WANG_URL, "credit": credit}],
    }
    encoder = Encoder(_WANG_PREDICTORS, (low + high) / 2, (high - low) / 2, held=True)
    return Model(
        "wang2020",
        Target("dms", "dms", "nmol L-1", "log", True),
        encoder,
        _read_wang_network(file),
        provenance,
        limits=PUBLISHED_LIMITS["wang2020"],
    )


def published(
    name: str, path: str | os.PathLike[str] | None = None, *, refit: xr.Dataset | None = None
) -> Model:
    """A model from the literature.

    Its prediction comes with `<name>_applicable`, which is 0 outside the ranges in `model.limits`.

    Parameters
    ----------
    name
        For DMS: "wang2020" (one network, not the paper's ensemble), "sd02", "vs07", "g18" or "w07" (North
        Pacific only, and missing elsewhere). For barium: "ba-si".
    path
        For "wang2020", a local copy of the file that is otherwise downloaded.
    refit
        Samples to refit a formula's coefficients to, which is `refit.tracer.fit(target, method=name)`.

    Returns
    -------
    Model
        With no interval, unless it was refitted.

    Examples
    --------
    >>> water = xr.Dataset({"silicate": ((), 100.0, {"units": "umol kg-1"})})
    >>> print(f"{water.tracer.predict(xo.published('ba-si')).barium:.1f} nmol kg-1")
    93.3 nmol kg-1
    """
    key = str(name).lower().replace("_", "-")
    if key not in PUBLISHED:
        raise ValueError(f"{name!r} is not a published model. Choose from {', '.join(PUBLISHED)}.")
    if key == "wang2020":
        if refit is not None:
            raise ValueError("To train Wang's network on your samples, use fit('dms', preset='wang2020').")
        return _wang(path)
    formula = FORMULAS[key]
    if refit is not None:
        return refit.tracer.fit(formula.target, method=key)
    target = Target(formula.target, formula.target, describe(formula.target).units, formula.transform, True)
    regressor, record = Formula(key, np.array(formula.coefficients)), {"references": [formula.reference]}
    region = "North Pacific" if key == "w07" else None
    encoder = Encoder.unscaled(formula.predictors)
    return Model(key, target, encoder, regressor, record, region=region, limits=PUBLISHED_LIMITS[key])
