"""The `fit` verb."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.tasks import progress
from xocean_ml.learn import summary
from xocean_ml.learn.features.gathering import Errors
from xocean_ml.learn.features.predictors import Encoder
from xocean_ml.learn.features.target import Target
from xocean_ml.learn.model import Model
from xocean_ml.learn.problem import Problem, prepare
from xocean_ml.learn.regressors.base import Regressor, in_blocks
from xocean_ml.learn.regressors.formulas import FORMULAS
from xocean_ml.learn.screening.findings import outlier_table
from xocean_ml.learn.screening.screen import Screened
from xocean_ml.learn.storage import Frame
from xocean_ml.learn.uncertainty.calibrating import Calibrated
from xocean_ml.learn.uncertainty.intervals import ForMeasured
from xocean_ml.learn.validation import dealing
from xocean_ml.learn.validation.fits import Fits, FitsByInput, fits_for
from xocean_ml.learn.validation.folds import MAP, MEASURED
from xocean_ml.learn.validation.validator import Validator, splits_for
from xocean_ml.quantities.provenance import inputs_of
from xocean_ml.version import __version__

#: Methods whose residuals on their own training samples are about as large as on new ones.
_STIFF = ("linear", "stepwise", "ann", *FORMULAS)


def _smeared_without_validation(fits: Fits, screened: Screened, fitted: tuple[Encoder, Regressor]) -> Target:
    """The step from median to mean needs honest residuals; a flexible method gets them from one small refit."""
    samples = fits.samples
    encoder, regressor = fitted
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
    model: Model, screened: Screened, fits: FitsByInput, for_measured: Regressor | None
) -> Model:
    model = replace(
        model, target=_smeared_without_validation(fits.for_map, screened, (model.encoder, model.regressor))
    )
    if for_measured is None:
        return model
    smearing = _smeared_without_validation(
        fits.for_measured, screened, (model.encoder, for_measured)
    ).smearing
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
    target
        The variable to model, by name or meaning. DMS and barium are converted to nmol L-1 and nmol kg-1; any
        other keeps its unit.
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
    seed
        The same seed gives the same model.
    errors
        Each sample's standard error: a variable's name or a number, in the target's unit unless the variable
        states one. By default those that the reader attached; False ignores them.
    **options
        `keep` (positions as in `model.outliers["obs"]`, or "all") and `drop` overrule the search for mistakes.
        `offsets=False` leaves the cruises' offsets in, and `count="rows"` lets crowded rows count in full.
        `transform` ("auto", "none", "log" or "asinh"), `scaling` ("zscore", "minmax" or None), the method's
        own options, and the variables to use where their meaning does not find them (`sst="thetao"`).

    Returns
    -------
    Model
        Print it for its skill, pass it to `predict`, and keep it with `save`.

    Examples
    --------
    >>> samples = xo.simulated.dms_cruises(400)
    >>> model = samples.tracer.fit("dms", ["par", "log(mld)"], method="gp")
    >>> model.skill.index.tolist()
    ['blocks', 'regions', 'random', 'linear baseline']
    """
    problem = prepare(ds, target, predictors, method, preset, seed, options | {"errors": errors})
    screened, samples = problem.screened, problem.samples
    splits = [] if validation is None or validation is False else splits_for(samples, validation, seed)
    with progress(
        None, f"Fitting {samples.target.name}", 3 + sum(len(split.pairs) for split in splits)
    ) as bar:
        fits = fits_for(problem.method, screened.training(np.arange(len(samples))))
        bar.update()
        fitted = fits.for_map.to_all()
        for_measured = None
        if fits.for_measured is not fits.for_map:
            _, for_measured = fits.for_measured.to_all()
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
