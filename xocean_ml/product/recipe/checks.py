"""The mistakes that show in a recipe's words, before any file is opened."""

import importlib.util
from collections import Counter
from dataclasses import fields
from typing import Any

import xarray as xr

from xocean_ml.chemistry.flux import VARIABLES as FLUX_VARIABLES
from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD, years_of
from xocean_ml.io.netcdf.metadata import checked
from xocean_ml.io.observations import read_observations
from xocean_ml.io.sources import MANUAL_SOURCES, OPEN_SOURCES, addresses
from xocean_ml.learn.published import PUBLISHED
from xocean_ml.learn.regressors.methods import FITTERS, PRESETS, options_of
from xocean_ml.learn.screening.screen import Screening
from xocean_ml.product.build.targets.models import quantity_in, stated_predictors, variants
from xocean_ml.product.recipe.mistakes import RecipeError, about, check_keywords, choose, under
from xocean_ml.product.recipe.schema import Derived, Recipe, Table, TargetRecipe
from xocean_ml.product.report.figures import PLOTS, STYLE, plot_function


def _verb(name: str) -> Any:
    return getattr(xr.Dataset.tracer, name)  # type: ignore[attr-defined]


def _check_model(recipe: TargetRecipe) -> None:
    model = recipe.model
    for name in model.published:
        choose("model.published", name, PUBLISHED, "a published model")
    if model.published:
        if fitting := model.model_dump(exclude_defaults=True, exclude={"published", "path"}):
            raise RecipeError(
                f"model.{min(fitting)}: a published model is not fitted. Remove this key, or model.published."
            )
        return
    if model.preset is not None:
        choose("model.preset", model.preset, PRESETS, "a preset")
    for method in variants(recipe).values():
        choose("model.method", method, FITTERS, "a method")
        known = [*options_of(method), "errors", *(field.name for field in fields(Screening))]
        for option in model.options:
            choose(f"model.options.{option}", option, known, f"an option of {method!r}")
        if method == "ann" and not importlib.util.find_spec("tensorflow"):
            raise RecipeError(
                "model.method: 'ann' needs TensorFlow. Run pip install '.[ann]' in the project's folder, "
                "or choose another method."
            )
    for label in stated_predictors(recipe):
        if quantity_in(label) in recipe.others:
            raise RecipeError(
                f"model.predictors: {label!r} is another target, and the intervals would leave out the error "
                "of its map. Take it out of the predictors, or out of the targets."
            )
    if model.search:
        if not model.predictors or len(model.method) > 1:
            raise RecipeError("model.search: a search needs model.predictors and a single model.method.")
        for label in (label for subset in model.search.subsets or () for label in subset):
            choose("model.search.subsets", label, model.predictors, "among model.predictors")


def _check_targets(recipe: Recipe) -> None:
    for target in recipe.model_of:
        choose(f"model_of.{target}", target, recipe.target, "a target")
    names: Counter[str] = Counter()
    for target in recipe.target:
        with about(recipe, target):
            _check_model(recipe.of_target(target))
        names.update(variants(recipe.of_target(target)).keys())
    if repeated := [name for name, count in names.items() if count > 1]:
        raise RecipeError(f"target: {repeated[0]!r} would be predicted twice. Name each target once.")


def _check_inputs(recipe: Recipe) -> None:
    observations, absent = recipe.observations, []
    if observations.path and not recipe.is_fitted:
        raise RecipeError("observations.path: a published model takes no observations. Remove them.")
    check_keywords("observations.read", read_observations, observations.read)
    if simulate := observations.simulate:
        choose("observations.simulate.truth", simulate.truth, PUBLISHED, "a published model")
        check_keywords("observations.simulate", _verb("simulate_cruises"), simulate.keywords, "name", "seed")
        if observations.path:
            raise RecipeError(
                "observations.simulate: this recipe simulates its samples, so it takes no file of them. "
                "Start from `xocean-ml show template`."
            )
    elif not observations.path and recipe.is_fitted:
        absent.append("observations.path: no samples were given. Pass --observations FILE.")
    if not recipe.grids:
        absent.append("grids: no grid of predictors was given. Pass --grid FILE.")
    for name, grid in recipe.grids.items():
        if grid.download and not grid.path:
            choose(f"grids.{name}.download", grid.download, OPEN_SOURCES | MANUAL_SOURCES, "a source")
            with under(f"grids.{name}"):
                addresses(grid.download, grid.variables, grid.months)
        elif not (grid.path or grid.sample):
            absent.append(
                f"grids.{name}.path: no files were given. Pass --set 'grids.{name}.path=PATTERN', or replace "
                "all the grids with --grid FILE."
            )
    if absent:
        needs = [f"This recipe needs: {recipe.needs}"] if recipe.needs else []
        raise RecipeError("\n".join(absent + needs))


def _check_domain(recipe: Recipe) -> None:
    domain = recipe.domain
    check_keywords("domain.fill_gaps", _verb("fill_gaps"), domain.fill_gaps or ())
    for name, constant in domain.constants.items():
        if isinstance(constant.value, list) != (constant.first_year is not None):
            raise RecipeError(
                f"domain.constants.{name}: a list of values goes with first_year, and one value does not."
            )
    if isinstance(domain.years, range) and CLIMATOLOGY_PERIOD in recipe.metadata:
        raise RecipeError(
            f"metadata.{CLIMATOLOGY_PERIOD}: the product is a series, and no climatology. Remove this key."
        )


def _check_derived(key: str, step: Derived) -> None:
    verb, keywords = _verb(step.verb), step.keywords
    if step.verb == "derive":
        return  # Its keywords are the names of any quantities.
    if step.spans_steps:
        keywords.pop("variable", None)
    check_keywords(key, verb, keywords, "name", "overwrite", "by", more=FLUX_VARIABLES)
    if step.verb in ("mean", "total") and "over" not in keywords:
        raise RecipeError(f'{key}.over: a map needs over = "depth" or "time". For a number, use [tables].')


def _check_table(key: str, table: Table) -> None:
    if table.of and table.statistic != "trend":
        raise RecipeError(f'{key}.of: this is for statistic = "trend". Remove it.')
    if table.over and table.statistic == "residence_time":
        raise RecipeError(f"{key}.over: a residence time is one of the whole product. Remove it.")


def check(recipe: Recipe) -> None:
    """Raise a `RecipeError` for an unknown method, option or source, or an input that was not given."""
    _check_targets(recipe)
    _check_domain(recipe)
    for name, step in recipe.derived.items():
        _check_derived(f"derived.{name}", step)
    for name, table in recipe.tables.items():
        _check_table(f"tables.{name}", table)
    if recipe.on_density:
        check_keywords("on_density", _verb("on_density"), recipe.on_density.keywords)
    for name, figure in recipe.figures.items():
        choose(f"figures.{name}.plot", figure.plot, PLOTS, "a plot")
        check_keywords(
            f"figures.{name}",
            plot_function(figure.plot),
            figure.keywords,
            "name",
            "y",
            "ax",
            "along",
            more=STYLE,
        )
    with under("metadata"):
        if period := checked(recipe.metadata).get(CLIMATOLOGY_PERIOD):
            years_of(period)
    _check_inputs(recipe)
