"""From a recipe's observations to the samples that its models are fitted to."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.io.observations import read_observations
from xocean_ml.learn.holdout import NAMES
from xocean_ml.learn.model import Model
from xocean_ml.product.grids import with_constants
from xocean_ml.product.mistakes import RecipeError, choose, under
from xocean_ml.product.models import published_model, stand_in, variants
from xocean_ml.product.recipe import Recipe
from xocean_ml.quantities.outputs import DERIVED_FROM
from xocean_ml.quantities.provenance import inputs_of, with_inputs

_BASINS = ("Atlantic", "Pacific", "Indian", "Arctic", "Southern")
DROPPED = "sample dropped"
REMOVED = "tables/quality_control.csv"


@dataclass(frozen=True)
class Training:
    samples: xr.Dataset
    #: The target and what the predictors are made from.
    used: list[str]
    #: What became of every row that was read.
    removed: pd.DataFrame
    stand_ins: dict[str, Model]


def true_model(recipe: Recipe) -> Model | None:
    """The model whose field the simulated cruises sample."""
    simulate = recipe.observations.simulate
    return published_model(recipe, simulate.truth, "observations.simulate.truth") if simulate else None


def _read(recipe: Recipe, grid: xr.Dataset) -> xr.Dataset:
    source = recipe.observations
    if source.simulate:
        with under("observations.simulate"):
            field = with_constants(grid, recipe.domain).tracer.predict(true_model(recipe)).compute()
            return field.tracer.simulate_cruises(recipe.target, seed=recipe.seed, **source.simulate.keywords)
    with under("observations"):
        read = read_observations(source.path, **source.read)
    choose("target", recipe.target, read.data_vars, "a variable of the observations")
    return with_inputs(read, [r | {"credit": source.credit} for r in inputs_of(read) if source.credit])


def _check_splits(recipe: Recipe, samples: xr.Dataset) -> None:
    own = np.unique(samples["basin"].values.astype(str)).tolist() if "basin" in samples.variables else _BASINS
    choose("model.validation", recipe.model.validation, [*NAMES, *own, "none"], "a split")
    if recipe.model.search:
        choose("model.search.selection", recipe.model.search.selection, [*NAMES, *own], "a split")


def prepare(recipe: Recipe, grid: xr.Dataset) -> Training:
    """Read, collocate, screen and bin the observations, and keep those that have every predictor."""
    source, target = recipe.observations, recipe.target
    read = _read(recipe, grid)
    _check_splits(recipe, read)
    samples = read.isel(obs=read[target].notnull().values)
    if not samples.sizes["obs"]:
        raise RecipeError(
            f"target: no sample has a good value of {target!r}. Check the column and its flags."
        )
    later = [(target, f"{DROPPED}: no value", read.sizes["obs"] - samples.sizes["obs"])]
    with under("observations"):
        samples = samples.tracer.collocate(grid).compute()
    if source.quality_control:
        with under("observations.quality_control"):
            samples = samples.tracer.quality_control(source.quality_control)
    removed = samples.tracer.removed()
    if source.bin:
        with under("observations.bin"):
            cells = samples.tracer.bin(grid, monthly="month" in grid.dims, variables=target, as_samples=True)
            cells = with_inputs(cells.tracer.collocate(grid, method="nearest").compute(), inputs_of(samples))
        inside = int(cells[f"{target}_count"].sum())
        later.append((target, f"{DROPPED}: outside the grid", samples.sizes["obs"] - inside))
        later.append((target, "merged with others in a cell", inside - cells.sizes["obs"]))
        samples = cells
    samples = with_constants(samples, recipe.domain)

    stand_ins = {name: stand_in(recipe, method, samples) for name, method in variants(recipe).items()}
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
            row
            for row in removed.itertuples(index=False)
            if row[0] in (target, *sources) or not _is_value(row[1])
        ),
        *later,
        ("all", "samples used", int(usable.sum())),
    ]
    return Training(samples.isel(obs=usable), used, pd.DataFrame(rows, columns=removed.columns), stand_ins)


def _is_value(reason: str) -> bool:
    """Whether a count is of single values, which matter only in the columns that were used."""
    return not reason.startswith((DROPPED, "rule not applied"))
