"""From a recipe's observations to the samples that its models are fitted to."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.io.grids.tidy import rename
from xocean_ml.io.observations import read_observations
from xocean_ml.learn.features.defaults import usual_predictors
from xocean_ml.learn.model import Model
from xocean_ml.learn.regressors.formulas import FORMULAS
from xocean_ml.learn.summary import outlier_in_words
from xocean_ml.learn.validation.choosing import NAMES
from xocean_ml.product.build.grids import with_constants
from xocean_ml.product.build.targets.dates import binned_by_year, dated_for
from xocean_ml.product.build.targets.models import (
    published_model,
    quantity_in,
    stand_in,
    stated_predictors,
    variants,
)
from xocean_ml.product.recipe.mistakes import RecipeError, choose, under
from xocean_ml.product.recipe.schema import Observations, TargetRecipe
from xocean_ml.product.recipe.wording import READING
from xocean_ml.quantities.door.companions import companion_names
from xocean_ml.quantities.door.field import DERIVED_FROM
from xocean_ml.quantities.door.inputs import SURFACE_METRES, Inputs
from xocean_ml.quantities.lookup import find_optional
from xocean_ml.quantities.provenance import inputs_of, with_inputs
from xocean_ml.quantities.table import QUANTITIES

_BASINS = ("Atlantic", "Pacific", "Indian", "Arctic", "Southern")
DROPPED = "sample dropped"


@dataclass(frozen=True)
class PreparedSamples:
    samples: xr.Dataset
    #: None leaves them to the preset or the formula.
    predictors: list[str] | None
    #: The target and what the predictors are made from.
    used: list[str]
    #: What became of every row that was read.
    removed: pd.DataFrame
    stand_ins: dict[str, Model]
    #: Attributes for the samples' file.
    metadata: dict[str, str]
    #: The reasons in `removed` that give a sample's value.
    named: list[str]

    @property
    def counted(self) -> pd.DataFrame:
        """`removed` without any sample's value."""
        general = self.removed.replace(dict.fromkeys(self.named, f"{DROPPED}: gross outlier"))
        return general.groupby(["variable", "reason"], sort=False, as_index=False).sum()


def true_model(recipe: TargetRecipe) -> Model | None:
    """The model whose field the simulated cruises sample."""
    simulate = recipe.observations.simulate
    return published_model(recipe, simulate.truth, "observations.simulate.truth") if simulate else None


def simulated(recipe: TargetRecipe, grid: xr.Dataset) -> xr.Dataset:
    """Simulated cruises through the true model's field."""
    simulate = recipe.observations.simulate
    assert simulate is not None
    with under("observations.simulate"):
        field = with_constants(grid, recipe.domain).tracer.predict(true_model(recipe)).compute()
        return field.tracer.simulate_cruises(recipe.target, seed=recipe.seed, **simulate.keywords)


def measured(source: Observations) -> xr.Dataset:
    """The rows of the files, each with its number."""
    with under("observations", "observations.read", READING):
        read = read_observations(source.path, **source.read)
    files = read["source_file"].values if "source_file" in read else np.zeros(read.sizes["obs"])
    rows = pd.Series(files).groupby(files).cumcount().to_numpy(np.int32) + 1
    read = read.assign_coords(
        source_row=("obs", rows, {"long_name": "number of the sample in its file", "units": "1"})
    )
    return with_inputs(read, [r | {"credit": source.credit} for r in inputs_of(read) if source.credit])


def _with_target(recipe: TargetRecipe, read: xr.Dataset) -> xr.Dataset:
    """The samples with this target under its name, and with the others blank, so that no rule judges by them."""
    if recipe.target not in (*read.variables, *QUANTITIES) and (own := find_optional(read, recipe.target)):
        companions = {
            name: f"{recipe.target}_{suffix}" for suffix, name in companion_names(read, own).items()
        }
        read = rename(read, {own: recipe.target} | companions)
    choose("target", recipe.target, read.data_vars, "a variable of the observations")
    others = {find_optional(read, other) for other in recipe.others} - {None, recipe.target}
    return read.assign({name: xr.full_like(read[name], np.nan, float) for name in others})


def _check_splits(recipe: TargetRecipe, samples: xr.Dataset) -> None:
    own = np.unique(samples["basin"].values.astype(str)).tolist() if "basin" in samples.variables else _BASINS
    choose("model.validation", recipe.model.validation, [*NAMES, *own, "none"], "a split")
    if recipe.model.search:
        choose("model.search.selection", recipe.model.search.selection, [*NAMES, *own], "a split")


def _predictors(recipe: TargetRecipe, samples: xr.Dataset, grid: xr.Dataset) -> list[str] | None:
    """Those of the recipe, or else the usual ones that both the samples and the grid have."""
    if recipe.model.predictors or recipe.model.preset or set(variants(recipe).values()) <= FORMULAS.keys():
        return recipe.model.predictors
    with under("model.predictors"):
        usual, gridded = usual_predictors(samples, recipe.target), Inputs(grid)
    if (
        "depth" in usual
        and not gridded.has("depth")
        and (Inputs(samples).get("depth") > SURFACE_METRES).any()
    ):
        raise RecipeError(
            "observations.quality_control: the grid has no depth, and some samples lie below the surface. Keep "
            'the top ones with [{ variable = "depth", max = 10, units = "m" }], or give a grid with levels.'
        )
    return [label for label in usual if gridded.has(quantity_in(label))]


def _without_mistakes(
    recipe: TargetRecipe, samples: xr.Dataset, grid: xr.Dataset
) -> tuple[xr.Dataset, list[tuple[str, str, int]]]:
    """Samples to bin, and lines for the ledger. In a cell's mean, a mistake could no longer be told or named."""
    if recipe.model.options.get("keep") == "all":
        return samples, []
    whole, method = with_constants(samples, recipe.domain), next(iter(variants(recipe).values()))
    outliers = stand_in(recipe, method, whole, _predictors(recipe, whole, grid)).outliers
    lines = [(recipe.target, f"{DROPPED}: {outlier_in_words(row)}", 1) for _, row in outliers.iterrows()]
    return samples.drop_isel(obs=outliers["obs"].to_numpy()), lines


def _binned(recipe: TargetRecipe, samples: xr.Dataset, grid: xr.Dataset) -> xr.Dataset:
    """Means in the grid's cells. Years are pooled, unless the model or the grid tells them apart."""
    if "time" in grid.dims or "year" in stated_predictors(recipe):
        return binned_by_year(samples, grid, recipe.target)
    return samples.tracer.bin(grid, monthly="month" in grid.dims, variables=recipe.target, as_samples=True)


def _time_coverage(samples: xr.Dataset) -> dict[str, str]:
    """The dates that monthly means were made from, which the means themselves no longer show."""
    if "time" not in samples.coords or samples.time.isnull().all():
        return {}
    first, last = pd.Timestamp(samples.time.min().values), pd.Timestamp(samples.time.max().values)
    start, end = (f"{date:%Y-%m-%dT%H:%M:%SZ}" for date in (first, last))
    values = {"start": start, "end": end, "duration": f"P{(last - first).days + 1}D", "resolution": "P1M"}
    return {f"time_coverage_{key}": value for key, value in values.items()}


def prepare(recipe: TargetRecipe, read: xr.Dataset, grid: xr.Dataset) -> PreparedSamples:
    """Collocate, screen and bin the observations, and keep those that have every predictor."""
    source, target = recipe.observations, recipe.target
    read = _with_target(recipe, read)
    _check_splits(recipe, read)
    samples = read.isel(obs=read[target].notnull().values)
    if not samples.sizes["obs"]:
        raise RecipeError(
            f"target: no sample has a good value of {target!r}. Check the column and its flags."
        )
    later = [(target, f"{DROPPED}: no value", read.sizes["obs"] - samples.sizes["obs"])]
    with under("observations"):
        samples = dated_for(samples, grid).tracer.collocate(grid).compute()
    if source.quality_control:
        with under("observations.quality_control"):
            samples = samples.tracer.quality_control(source.quality_control)
    removed, metadata = samples.tracer.removed(), _time_coverage(samples) if source.bin else {}
    samples = samples.drop_vars(recipe.others, errors="ignore")
    mistakes: list[tuple[str, str, int]] = []
    if source.bin:
        samples, mistakes = _without_mistakes(recipe, samples, grid)
        later += mistakes
        with under("observations.bin"):
            cells = _binned(recipe, samples, grid)
            cells = with_inputs(cells.tracer.collocate(grid, method="nearest").compute(), inputs_of(samples))
        inside = int(cells[f"{target}_count"].sum())
        later.append((target, f"{DROPPED}: outside the grid", samples.sizes["obs"] - inside))
        later.append((target, "merged with others in a cell", inside - cells.sizes["obs"]))
        samples = cells
    samples = with_constants(samples, recipe.domain)

    predictors = _predictors(recipe, samples, grid)
    stand_ins = {
        name: stand_in(recipe, method, samples, predictors) for name, method in variants(recipe).items()
    }
    trials = [samples.tracer.predict(model, False, name="_trial")["_trial"] for model in stand_ins.values()]
    usable = np.any([trial.notnull().values for trial in trials], axis=0)
    later.append(
        ("predictors", f"{DROPPED}: a predictor is missing, or the place is not mapped", int((~usable).sum()))
    )
    sources = [name for trial in trials for name in json.loads(trial.attrs[DERIVED_FROM])]
    used = [
        name for name in dict.fromkeys([target, *sources]) if name in samples.data_vars and samples[name].ndim
    ]
    rows = [
        ("all", "samples read", read.sizes["obs"]),
        *(
            (variable, reason, count)
            for variable, reason, count in removed.itertuples(index=False)
            if variable in (target, *sources) or not _is_value(reason)
        ),
        *later,
        ("all", "samples used", int(usable.sum())),
    ]
    ledger = pd.DataFrame(rows, columns=removed.columns)
    named = [reason for _, reason, _ in mistakes]
    return PreparedSamples(samples.isel(obs=usable), predictors, used, ledger, stand_ins, metadata, named)


def _is_value(reason: str) -> bool:
    """Whether a count is of single values, which matter only in the columns that were used."""
    return not reason.startswith((DROPPED, "rule not applied"))
