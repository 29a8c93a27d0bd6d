"""The methods paragraph, from the models and files that a build really made."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.chemistry import transfer
from xocean_ml.chemistry.flux import WITHOUT_ICE
from xocean_ml.learn.model import Model
from xocean_ml.learn.regressors.blend import Blend
from xocean_ml.product.build.targets.samples import DROPPED
from xocean_ml.product.recipe.schema import Recipe
from xocean_ml.product.report.contents import Contents
from xocean_ml.quantities.provenance import inputs_of, steps_of
from xocean_ml.quantities.table import describe
from xocean_ml.version import __version__

_METHODS = {
    "auto": "a blend of regressors",
    "gp": "a Gaussian process",
    "ann": "dense neural networks trained with Keras",
    "mlp": "an ensemble of small neural networks",
    "forest": "a forest of regression trees",
    "joint": "a joint ensemble of trees and small neural networks",
    "linear": "a linear regression",
    "stepwise": "a stepwise linear regression",
}
_SCALES = {"log": "the logarithms of ", "asinh": "the inverse hyperbolic sines of "}


def method_in_words(model: Model) -> str:
    return _METHODS.get(model.method, f"the coefficients of the {model.method} formula")


def _predictors_in_words(model: Model) -> str:
    from xocean_ml.plot.parts.labels import predictor

    # A capital that only starts the phrase goes, and a symbol keeps its case.
    words = (predictor(label) for label in model.predictors)
    return ", ".join(re.sub(r"^[A-Z](?=[a-z]{2})", lambda first: first[0].lower(), text) for text in words)


def _samples(recipe: Recipe, removed: pd.DataFrame, of: str) -> Iterator[str]:
    read, used = removed["count"].iloc[[0, -1]]
    dropped = removed["count"][removed["reason"].str.startswith(DROPPED)].sum()
    if simulate := recipe.observations.simulate:
        yield f"We simulated {read:,} samples along cruises through the field of the {simulate.truth} model."
    else:
        yield f"We read {read:,} samples{of} and took the predictors that they lacked from the grids."
    yield f"Missing values and quality control removed {dropped:,}, which left {read - dropped:,}."
    if recipe.observations.bin:
        yield f"These were averaged into {used:,} cells, with the grid's predictors."


def _grid(recipe: Recipe, product: xr.Dataset, dated_predictors: bool) -> Iterator[str]:
    steps, domain = steps_of(product), recipe.domain
    if any(step["verb"] == "climatology" for step in steps):
        yield "Time series of predictors were averaged by calendar month."
    if ways := sorted({step["method"] for step in steps if step["verb"] == "regrid"}):
        yield f"Predictors were brought onto one grid by {' and '.join(ways)} regridding."
    if domain.fill_gaps is not None:
        way = (
            "radial basis functions"
            if domain.fill_gaps.get("method") == "rbf"
            else "the nearest value by sea"
        )
        yield f"Any gaps at sea were filled with {way}."
    for key, constant in domain.constants.items():
        name = describe(key).long_name
        credit = f" ({constant.credit})" if constant.credit else ""
        if constant.first_year is None:
            yield f"We held {name} at {constant.value:g} {constant.units}{credit}."
        elif isinstance(domain.year, int):
            value = np.atleast_1d(constant.value)[domain.year - constant.first_year]
            yield f"We held {name} at {value:g} {constant.units}, its value in {domain.year}{credit}."
        else:
            yield f"We gave {name} one value for each year{credit}."
    if isinstance(domain.year, int) and "time" not in product.dims:
        yield f"The maps are for the reference year {domain.year}."
    elif "time" in product.dims and not dated_predictors:
        yield "The predictors repeat each year, so the maps show long-term change and no year's own weather."
    words = {
        "lat": "latitudes",
        "lon": "longitudes",
        "depth": "levels",
        "month": "months",
        "time": "time steps",
    }
    sizes = [f"{product.sizes[dim]} {word}" for dim, word in words.items() if dim in product.dims]
    yield f"The product has {', '.join(sizes)}."


def _model(name: str, model: Model) -> Iterator[str]:
    record, predictors = model.provenance, _predictors_in_words(model)
    if "samples" not in record:
        yield f"We took {name} from the published model {model.method}, with the predictors {predictors}."
    else:
        method = method_in_words(model)
        if isinstance(model.regressor, Blend):
            shares = zip(model.regressor.names, model.regressor.weights, strict=True)
            method += f" ({', '.join(f'{part} {weight:.0%}' for part, weight in shares)})"
        elif model.regressor.member_count > 1:
            method += f" ({model.regressor.member_count} members)"
        scale = _SCALES.get(model.target.transform, "")
        yield (
            f"For {name} we fitted {method} to {scale}{record['samples']:,} "
            f"samples, with the seed {record['seed']} and the predictors {predictors}."
        )
        if scale:
            yield "Its predictions were transformed back to means."
    if aside := int(model.outliers["set_aside"].sum()):
        yield f"Gross outliers, {aside:,} in all, were set aside first."
    if model.offsets["removed"].any():
        yield "Each cruise's offset was estimated together with the field, and taken off."
    if censored := record.get("samples_censored"):
        yield f"Values below detection, {censored:,} in all, were fitted as censored."
    yield from (f"{note}." for note in record.get("notes", []))
    if model.validation is None:
        yield "It was not validated here."
        return
    main = model.validation.skill[0]
    yield (
        f"On held-out samples ({main['description']}), R² was {main['r2']:.2f} and the RMSE "
        f"{main['rmse']:.3g} {model.target.units or ''}".strip()
        + (f"; 90 % intervals held {100 * main['coverage']:.0f} % of them." if "coverage" in main else ".")
    )


def _derived(name: str, verb: str, attrs: Mapping[str, Any]) -> str:
    if verb == "flux":
        ice = attrs["ice_cover"] if attrs["ice_cover"] == WITHOUT_ICE else "scaled by the ice-free share"
        formula = transfer.FORMULAS.get(attrs["formula"], transfer.MEASURED).authors
        is_dms = attrs.get("gas", "dms") == "dms"
        formula += ", with air-side resistance" if is_dms and attrs["formula"] == "N00" else ""
        air = f"; in the air: {attrs['air']}" if "air" in attrs else ""
        return (
            f"The {name} follows {formula} (wind correction: {attrs['wind_correction']}; "
            f"Schmidt scaling: {attrs['schmidt_scaling']}; {ice}{air})."
        )
    if verb == "barite_saturation":
        return (
            f"The {name} uses the {attrs['coefficients']} coefficients; the package's two "
            "sets are fits to PHREEQC, and not those of Rushdi et al. (2000)."
        )
    return f"We also derived the {name}."


def paragraph(contents: Contents, dated_predictors: bool) -> str:
    recipe, product, words = contents.recipe, contents.product, contents.words
    simulated = [record["name"] for record in inputs_of(product) if record.get("simulated")]
    sentences = [f"These inputs are simulated, not measured: {', '.join(simulated)}."] if simulated else []
    for target in (target for target in contents.targets if target.is_fitted):
        of = f" for {words[target.main.name]}" if target.tag else ""
        sentences += _samples(recipe, contents.ledger(target), of)
    sentences += [
        *_grid(recipe, product, dated_predictors),
        *(sentence for name, model in contents.models.items() for sentence in _model(words[name], model)),
        *(_derived(words[name], step.verb, product[name].attrs) for name, step in recipe.derived.items()),
    ]
    if recipe.tables:
        sentences.append("Means and totals are weighted by true area or volume, and by time.")
    sentences.append(f"All steps used xocean_ml {__version__}.")
    return " ".join(sentences)
