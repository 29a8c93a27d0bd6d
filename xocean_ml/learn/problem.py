"""From the arguments that `fit` and `search` share to screened samples and a method."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.learn.drift.years import is_year
from xocean_ml.learn.features.gathering import read_all_samples
from xocean_ml.learn.features.predictors import Predictor
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.formulas import FORMULAS
from xocean_ml.learn.regressors.methods import Method, find_preset, options_of
from xocean_ml.learn.screening.screen import Screened, Screening, screen
from xocean_ml.quantities.references import REFERENCES

MOST_PREDICTORS = 200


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


def _take_screening(options: dict[str, Any], preset: str | None) -> Screening:
    chosen = {field.name: options.pop(field.name) for field in fields(Screening) if field.name in options}
    chosen.setdefault("offsets", preset is None)  # The papers took no offsets off.
    return Screening(**chosen)


def _take_variables(options: dict[str, Any], ds: xr.Dataset, method: str) -> dict[str, str]:
    """The options that name a variable, as in `sst="thetao"`, and are none of the method's own."""
    own = options_of(method) if method else {}
    texts = {key: value for key, value in options.items() if key not in own and isinstance(value, str)}
    return {key: options.pop(key) for key, value in texts.items() if value in ds.variables}


def prepare(
    ds: xr.Dataset,
    target: str,
    predictors: Sequence[str] | None,
    method: Any,
    preset: str | None,
    seed: int,
    options: dict[str, Any],
) -> Problem:
    """The caller's arguments outrank the preset's."""
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise ValueError(f"seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    paper, options = find_preset(preset), dict(options)
    method = paper.method if method is None else method
    name = method if isinstance(method, str) else ""
    transform = options.pop("transform", paper.transform)
    scaling = options.pop("scaling", paper.scaling)
    errors = options.pop("errors", None)
    screening, variables = _take_screening(options, preset), _take_variables(options, ds, name)
    references = [REFERENCES[preset]] if preset else []

    chosen: Sequence[str | Predictor] | None = paper.predictors
    if predictors is not None:
        chosen = [predictors] if isinstance(predictors, str) else list(predictors)
    if formula := FORMULAS.get(name):
        chosen = [*formula.predictors, *filter(is_year, chosen or ())]
        transform, scaling = formula.transform, None
        references.append(formula.reference)
    if chosen is not None and len(chosen) > MOST_PREDICTORS:
        raise ValueError(f"{len(chosen)} predictors are more than the limit of {MOST_PREDICTORS}. Use fewer.")

    resolved = Method(method, scaling, int(seed), {**paper.options.get(name, {}), **options})
    samples, impossible = read_all_samples(ds, target, chosen, transform, variables, errors=errors)
    screened = screen(samples, impossible, screening, transform, seed)
    if resolved.settings.get("position"):
        screened = screened.with_place()
    return Problem(screened, resolved, references)
