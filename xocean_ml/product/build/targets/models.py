"""The models of one target."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from xocean_ml.analysis.experiments import best_ensemble
from xocean_ml.learn.best import fit_best
from xocean_ml.learn.model import Model
from xocean_ml.learn.published import published
from xocean_ml.learn.regressors.formulas import FORMULAS
from xocean_ml.learn.regressors.methods import find_preset
from xocean_ml.product.recipe.mistakes import choose, under
from xocean_ml.product.recipe.schema import TargetRecipe


def variants(recipe: TargetRecipe) -> dict[str, str]:
    """The method or published name behind each predicted variable. Several give `<target>_<method>`."""
    names = recipe.model.published or recipe.model.method or [find_preset(recipe.model.preset).method]
    if len(names) == 1:
        return {recipe.target: names[0]}
    return {f"{recipe.target}_{name.replace('-', '_')}": name for name in names}


def quantity_in(predictor: str) -> str:
    """The quantity of a predictor such as "log(mld)"."""
    return predictor.removeprefix("log(").removesuffix(")")


def stated_predictors(recipe: TargetRecipe) -> list[str]:
    """Those that the recipe names, with a search's constant ones."""
    model = recipe.model
    return [*(model.predictors or ()), *(model.search.always if model.search else ())]


def _settings(recipe: TargetRecipe) -> dict[str, Any]:
    stated = recipe.model.model_dump(include={"transform", "scaling"}, exclude_none=True)
    return {"preset": recipe.model.preset, "seed": recipe.seed} | stated


def _validation(recipe: TargetRecipe) -> str | None:
    return None if recipe.model.validation == "none" else recipe.model.validation


def published_model(recipe: TargetRecipe, name: str, key: str = "model.published") -> Model:
    with under(key):
        model = published(name, *recipe.model.path[:1])
    choose("target", recipe.target, [model.target.name], f"what {name!r} predicts")
    return model


def stand_in(recipe: TargetRecipe, method: str, samples: xr.Dataset, predictors: list[str] | None) -> Model:
    """A model with the real one's predictors that takes no time to fit, to try every later step with."""
    if predictors and (search := recipe.model.search):
        predictors = predictors + search.always
    quick = method if method in FORMULAS else "linear"
    with under("model.predictors"):
        return samples.tracer.fit(
            recipe.target, predictors, quick, validation=None, offsets=False, **_settings(recipe)
        )


def ranking(recipe: TargetRecipe, method: str, samples: xr.Dataset, checkpoint: Path) -> pd.DataFrame:
    """The search over subsets of the predictors. The recipe's validation is its test."""
    assert recipe.model.search is not None
    options = recipe.model.search.model_dump(exclude={"best"}) | _settings(recipe) | recipe.model.options
    with under("model.search"):
        return samples.tracer.search(
            recipe.target,
            recipe.model.predictors,
            method,
            test=_validation(recipe),
            checkpoint=checkpoint,
            **options,
        )


def fitted(
    recipe: TargetRecipe,
    method: str,
    samples: xr.Dataset,
    predictors: list[str] | None,
    ranked: pd.DataFrame | None,
) -> Model:
    """The model. After a search it is an ensemble of the best networks, or another method's best subset."""
    options, search = _settings(recipe) | recipe.model.options, recipe.model.search
    with under("model"):
        if ranked is None or search is None:
            return samples.tracer.fit(
                recipe.target, predictors, method, validation=_validation(recipe), **options
            )
        if method == "ann":
            model = best_ensemble(samples, ranked, search.best, **options)
        else:
            model = fit_best(samples, ranked, method, None, options)
    notes = model.provenance["notes"]
    if "test" in ranked.attrs:
        notes = [*notes, f"The withheld samples, {ranked.attrs['test']}, took no part in that choice"]
    return replace(model, provenance=model.provenance | {"notes": notes})
