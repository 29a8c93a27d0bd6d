"""The `fit` verb."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.tasks import progress
from xocean_ml.learn import summary
from xocean_ml.learn.drift.years import is_year
from xocean_ml.learn.features.gathering import Errors, read_all_samples
from xocean_ml.learn.features.predictors import Encoder
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.features.target import Target
from xocean_ml.learn.model import Model
from xocean_ml.learn.regressors.base import Regressor, in_blocks
from xocean_ml.learn.regressors.formulas import FORMULAS
from xocean_ml.learn.regressors.methods import Method, find_preset, options_of
from xocean_ml.learn.screening.findings import outlier_table
from xocean_ml.learn.screening.screen import Screened, Screening, screen
from xocean_ml.learn.storage import Frame
from xocean_ml.learn.uncertainty.calibrating import Calibrated
from xocean_ml.learn.uncertainty.intervals import ForMeasured
from xocean_ml.learn.validation import dealing
from xocean_ml.learn.validation.fits import Fits, fits_for
from xocean_ml.learn.validation.folds import MAP, MEASURED
from xocean_ml.learn.validation.validator import Validator, splits_for
from xocean_ml.quantities.provenance import inputs_of
from xocean_ml.quantities.references import REFERENCES
from xocean_ml.version import __version__

MOST_PREDICTORS = 200
#: Methods whose residuals on their own training samples are about as large as on new ones.
_STIFF = ("linear", "stepwise", "ann", *FORMULAS)


@dataclass(frozen=True)
class Problem:
    """Screened samples and a method, as the caller's arguments and a preset resolve to."""

    screened: Screened
    method: Method
    references: list[str]

    @property
    def samples(self) -> Samples:
        return self.screened.samples

    def as_published(self) -> "Problem":
        """For a paper's experiment, which has no long-term term."""
        if self.samples.by_year:
            raise ValueError(
                "This experiment is the paper's, which knows no years. Leave out 'year', or use fit."
            )
        return self


def prepare(
    ds: xr.Dataset,
    target: str,
    predictors: Any,
    method: Any,
    preset: str | None,
    seed: int,
    options: dict[str, Any],
) -> Problem:
    """Resolve the arguments that `fit` and `search` share."""
    paper, options = find_preset(preset), dict(options)
    method = paper.method if method is None else method
    name = method if isinstance(method, str) else ""
    known = options_of(name) if name else {}
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise ValueError(f"seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    transform, scaling = options.pop("transform", paper.transform), options.pop("scaling", paper.scaling)
    errors = options.pop("errors", None)
    # The papers took no offsets off.
    chosen: dict[str, Any] = {"offsets": preset is None} | {
        f.name: options.pop(f.name) for f in fields(Screening) if f.name in options
    }
    screening = Screening(**chosen)
    naming = [
        key
        for key, value in options.items()
        if key not in known and isinstance(value, str) and value in ds.variables
    ]
    variables = {key: options.pop(key) for key in naming}
    references = [REFERENCES[preset]] if preset else []
    predictors = (
        paper.predictors
        if predictors is None
        else [predictors]
        if isinstance(predictors, str)
        else list(predictors)
    )
    if formula := FORMULAS.get(name):
        predictors = [*formula.predictors, *filter(is_year, predictors or ())]
        transform, scaling = formula.transform, None
        references.append(formula.reference)
    if predictors is not None and len(predictors) > MOST_PREDICTORS:
        raise ValueError(
            f"{len(predictors)} predictors are more than the limit of {MOST_PREDICTORS}. Use fewer."
        )
    resolved = Method(method, scaling, int(seed), {**paper.options.get(name, {}), **options})
    samples, impossible = read_all_samples(ds, target, predictors, transform, variables, errors=errors)
    screened = screen(samples, impossible, screening, transform, seed)
    return Problem(
        screened.with_place() if resolved.settings.get("position") else screened, resolved, references
    )


def _smeared_without_validation(fits: Fits, screened: Screened, fitted: tuple[Encoder, Regressor]) -> Target:
    """The step from median to mean needs honest residuals; a flexible method gets them from one small refit."""
    samples, (encoder, regressor) = fits.samples, fitted
    if samples.target.transform == "none":
        return samples.target
    if fits.method.name not in _STIFF:
        aside = dealing.set_aside(samples.places, fits.method.seed, "blocks")
        kept = np.flatnonzero(~aside)
        encoder, regressor = fits.to(kept, screened.offsets_from(kept) + screened.shifts_from(kept))
        samples = samples.take(np.flatnonzero(aside))
    predicted = in_blocks(regressor.predict, encoder(samples.columns))
    predicted += screened.drift.shifts(samples) if screened.drift else 0.0
    return samples.target.smeared(samples.values, predicted, samples.weights * samples.precision)


def _provenance(ds: xr.Dataset, problem: Problem, preset: str | None) -> dict[str, Any]:
    samples, settings = problem.samples, problem.method.settings
    return {
        "version": __version__,
        "seed": problem.method.seed,
        "settings": json.loads(json.dumps(settings, default=lambda value: np.asarray(value).tolist())),
        "preset": preset,
        "samples": len(samples),
        "samples_offered": samples.offered,
        "samples_counted": round(float(samples.weights.sum())),
        "samples_censored": int(samples.censored.sum()),
        "samples_with_errors": int((samples.errors > 0).sum()),
        "unchecked_predictors": list(samples.unchecked_quantities),
        "inputs": inputs_of(ds),
        "references": problem.references,
    }


def _validated(model: Model, validator: Validator, for_measured: Regressor | None) -> Model:
    """The model with what its held-out samples showed."""
    measured = None
    if MEASURED in validator.calibrated:
        regressor, calibration = validator.finished(for_measured or model.regressor, MEASURED)
        smearing, own = validator.calibrated[MEASURED].target.smearing, regressor if for_measured else None
        measured = ForMeasured(validator.samples.measured_quantities, smearing, calibration, own)
    regressor, calibration = validator.finished(model.regressor, MAP)
    return replace(
        model,
        target=validator.calibrated[MAP].target,
        regressor=regressor,
        calibration=calibration,
        validation=validator.results(),
        measured=measured,
    )


def _unvalidated(
    model: Model, screened: Screened, fits: tuple[Fits, Fits], for_measured: Regressor | None
) -> Model:
    model = replace(
        model, target=_smeared_without_validation(fits[0], screened, (model.encoder, model.regressor))
    )
    if for_measured is None:
        return model
    smearing = _smeared_without_validation(fits[1], screened, (model.encoder, for_measured)).smearing
    return replace(
        model, measured=ForMeasured(screened.samples.measured_quantities, smearing, None, for_measured)
    )


def _with_findings(model: Model, screened: Screened, validated: Calibrated | None) -> Model:
    own = model.for_measured()
    expected = [
        own.target.mean(own.fitted(aside)) if len(aside) else np.empty(0) for _, aside in screened.set_aside
    ]
    offsets = None if screened.offsets is None else Frame.of(screened.offsets.table())
    return replace(
        model, outlier_table=Frame.of(outlier_table(screened, expected, validated)), offset_table=offsets
    )


def fit(
    ds: xr.Dataset,
    target: str,
    predictors: Sequence[str] | None = None,
    method: Any = None,
    *,
    validation: Any = "blocks",
    preset: str | None = None,
    seed: int = 0,
    errors: Errors = None,
    **options: Any,
) -> Model:
    """Fit a model of `target` to the samples that have it and every predictor.

    Gross mistakes are set aside (`model.outliers`), cruises' offsets are taken off (`model.offsets`), crowded
    rows count as the places that they cover, and values below detection are fitted as censored.

    Parameters
    ----------
    predictors
        Variables, derived predictors, "log(chl)", "asinh(x)", "position", "month", "day_of_year", "hour",
        "cyclic(lat)", "lon", or "year" for a long-term change. By default, the usual hydrographic variables
        that the samples have.
    method
        "auto" (the default), "gp", "forest", "mlp", "joint", "ann", "linear", "stepwise", a published formula
        to refit ("sd02", "vs07", "g18", "w07", "ba-si"), or a scikit-learn regressor or pipeline.
    validation
        "blocks", "regions", "random", "bands", "cruise", "basin", the name of one basin, "years" (the latest),
        a cross-validator, or None to skip it, and with it calibrated intervals. The model is always fitted
        to all samples.
    preset
        A paper's settings: "wang2020", "mcnabb2022" or "mete2023". Other arguments override it.
    errors
        Each sample's standard error: a variable's name or a number, in the target's unit unless the variable
        states one. By default those that the reader attached; False ignores them.
    **options
        `keep` (positions as in `model.outliers["obs"]`, or "all") and `drop` overrule the search for mistakes.
        `offsets=False` leaves the cruises' offsets in, and `count="rows"` lets crowded rows count in full.
        `transform` ("auto", "none", "log" or "asinh"), `scaling` ("zscore", "minmax" or None), the method's
        own options, and the variables to use where their meaning does not find them (`sst="thetao"`).
    """
    problem = prepare(ds, target, predictors, method, preset, seed, options | {"errors": errors})
    screened, samples = problem.screened, problem.samples
    splits = [] if validation is None or validation is False else splits_for(samples, validation, seed)
    with progress(
        None, f"Fitting {samples.target.name}", 3 + sum(len(split.pairs) for split in splits)
    ) as bar:
        fits = fits_for(problem.method, screened.training(np.arange(len(samples))))
        bar.update()
        fitted = fits[0].to_all()
        for_measured = None if fits[1] is fits[0] else fits[1].to_all()[1]
        model = Model(
            problem.method.name,
            samples.target,
            *fitted,
            _provenance(ds, problem, preset),
            drift=screened.drift,
        )
        if model.drift and model.drift.is_clear:
            warnings.warn(f"{summary.drift_in_words(model)}.", stacklevel=3)
        bar.update()
        if not splits:
            return _with_findings(_unvalidated(model, screened, fits, for_measured), screened, None)
        validator = Validator(screened, fits, splits, fitted, bar.update)
        closest = validator.calibrated.get(MEASURED, validator.calibrated[MAP])
        return _with_findings(_validated(model, validator, for_measured), screened, closest)
