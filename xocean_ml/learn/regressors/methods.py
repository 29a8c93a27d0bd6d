"""The fitting methods by name, the papers' presets, and one fit to one set of samples."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from xocean_ml.learn.features.crowding import cruises_and_stations
from xocean_ml.learn.features.predictors import Encoder
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.ann import fit_ann
from xocean_ml.learn.regressors.auto.fitting import AutoFits
from xocean_ml.learn.regressors.base import Regressor, Training
from xocean_ml.learn.regressors.blend import Blend
from xocean_ml.learn.regressors.estimator import fit_estimator
from xocean_ml.learn.regressors.formulas import FORMULAS, fit_formula
from xocean_ml.learn.regressors.gp import fit_gp
from xocean_ml.learn.regressors.linear import fit_linear, fit_stepwise
from xocean_ml.learn.regressors.mlp import fit_mlp
from xocean_ml.learn.regressors.trees.fitting import fit_forest
from xocean_ml.learn.validation import dealing
from xocean_ml.quantities.choices import suggestion


def fit_joint(training: Training, *, members: int = 1000, alpha: float | str = 0.003) -> Blend:
    """McNabb's joint ensemble: as many trees as networks, all with one weight."""
    parts = (fit_forest(training, members=members), fit_mlp(training, members=members, alpha=alpha))
    return Blend(("forest", "mlp"), parts, np.array([0.5, 0.5]))


FITTERS: dict[str, Callable[..., Any]] = {
    "auto": AutoFits,
    "gp": fit_gp,
    "ann": fit_ann,
    "mlp": fit_mlp,
    "forest": fit_forest,
    "joint": fit_joint,
    "linear": fit_linear,
    "stepwise": fit_stepwise,
    **{name: partial(fit_formula, name) for name in FORMULAS},
}

WANG_ENVIRONMENT = (
    "par",
    "log(mld)",
    "log(sss)",
    "log(sst)",
    "log(silicate)",
    "log(phosphate)",
    "log(nitrate)",
    "log(chl)",
)
WANG_PLACE_AND_DATE = ("position", "day_of_year")
METE_FAVOURED = ("depth", "temperature", "salinity", "oxygen", "phosphate", "nitrate", "silicate")
METE_FEATURES = ("cyclic(lat)", "lon", *METE_FAVOURED, "mld_max", "log_chl_mean", "bathymetry")
MCNABB_PREDICTORS = ("sst", "sss", "mld", "nitrate", "par", "ssha", "ncp", "nflh_chl", "cdom")


@dataclass(frozen=True)
class Preset:
    method: str
    predictors: tuple[str, ...] | None = None
    transform: str = "auto"
    scaling: str | None = "zscore"
    #: Options for each method that the paper used.
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


PRESETS = {
    "wang2020": Preset(
        "ann",
        (*WANG_ENVIRONMENT, *WANG_PLACE_AND_DATE),
        "log",
        "minmax",
        {"ann": {"batch_size": 64, "monitor": "bands"}},
    ),
    "mcnabb2022": Preset("joint", MCNABB_PREDICTORS, "asinh"),
    "mete2023": Preset("gp", METE_FAVOURED, "none"),
}


def _unknown(kind: str, name: str, choices: Any) -> ValueError:
    return ValueError(f"{name!r} is not {kind}. {suggestion(name, choices)}")


def find_preset(name: str | None) -> Preset:
    if name is not None and name not in PRESETS:
        raise _unknown("a preset", name, PRESETS)
    return PRESETS[name] if name else Preset("auto")


def options_of(method: str) -> dict[str, Any]:
    """A method's options and their defaults."""
    if method not in FITTERS:
        raise _unknown("a method", method, FITTERS)
    parameters = inspect.signature(FITTERS[method]).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}


@dataclass(frozen=True)
class Method:
    """A way to fit, with all its settings."""

    #: A name in `FITTERS`, or the user's estimator.
    choice: Any
    scaling: str | None
    seed: int
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        named = isinstance(self.choice, str)
        if not named and not (hasattr(self.choice, "fit") and hasattr(self.choice, "get_params")):
            raise ValueError(f"method must be one of {', '.join(FITTERS)} or a scikit-learn regressor.")
        known = options_of(self.choice) if named else {}
        for option in self.options.keys() - known.keys():
            raise _unknown(f"an option of the method {self.name!r}", option, known)

    @property
    def name(self) -> str:
        return self.choice if isinstance(self.choice, str) else type(self.choice).__name__

    @property
    def settings(self) -> dict[str, Any]:
        """Every option in force, defaults included."""
        if not isinstance(self.choice, str):
            return {"estimator": " ".join(repr(self.choice).split())}
        return options_of(self.choice) | dict(self.options)

    def training(self, encoder: Encoder, samples: Samples) -> Training:
        return Training(
            encoder(samples.columns),
            samples.target.forward(samples.values) - samples.offsets,
            self.seed,
            tuple(predictor.label for predictor in samples.predictors for _ in predictor.feature_names),
            partial(dealing.set_aside, samples.places, self.seed),
            samples.weights * samples.precision,
            samples.precision,
            np.nan_to_num(samples.errors),
        )

    def encoder(self, samples: Samples) -> Encoder:
        return Encoder.fit(samples.predictors, samples.columns, self.scaling, samples.weights)

    def auto_fits(self, encoder: Encoder, samples: Samples) -> AutoFits:
        return AutoFits(self.training(encoder, samples), cruises_and_stations(samples.places), **self.options)

    def fit(self, samples: Samples) -> tuple[Encoder, Regressor]:
        """Fit the scaling and the regressor to these samples alone."""
        encoder = self.encoder(samples)
        training = self.training(encoder, samples)
        if not isinstance(self.choice, str):
            return encoder, fit_estimator(self.choice, training)
        if self.choice == "auto":
            return encoder, self.auto_fits(encoder, samples).fit(np.arange(len(samples)), training.y)
        return encoder, FITTERS[self.choice](training, **self.options)
