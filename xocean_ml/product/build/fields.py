"""The product's variables: the predictions for its years, and what is derived from them."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from xocean_ml.learn.model import Model
from xocean_ml.product.build.grids import with_constants
from xocean_ml.product.recipe.mistakes import RecipeError, choose, under
from xocean_ml.product.recipe.schema import Constant, Derived, Domain, Recipe
from xocean_ml.product.years import labelled, within, year_for_each
from xocean_ml.quantities.door.field import Field, portable
from xocean_ml.quantities.door.outputs import attach
from xocean_ml.quantities.provenance import Step

_KEPT = ("lower", "upper", "std", "tilt", "coverage")


def _by_year(ds: xr.Dataset, name: str, constant: Constant, domain: Domain) -> xr.Variable:
    """Each step takes the value of its calendar year."""
    assert constant.first_year is not None
    if "time" in ds.coords:
        years = ds["time"].dt.year.variable
    elif isinstance(domain.year, int):
        years = xr.Variable((), domain.year)
    else:
        raise RecipeError(f"domain.constants.{name}: it has a value for each year. Set domain.year.")
    values, positions = np.atleast_1d(constant.value), years.values - constant.first_year
    if (outside := (positions < 0) | (positions >= values.size)).any():
        raise RecipeError(
            f"domain.constants.{name}: it has no value for {years.values[outside].min()}, only for "
            f"{constant.first_year} to {constant.first_year + values.size - 1}. Add values, or change domain.year."
        )
    return xr.Variable(years.dims, values[positions], {"units": constant.units})


def _with_summary(ds: xr.Dataset, name: str, step: Derived, default: str) -> xr.Dataset:
    """The Dataset plus a verb's result and its interval, under the step's name."""
    keywords = step.keywords
    variable = keywords.pop("variable", default)
    choose(f"derived.{name}.variable", variable, ds.data_vars, "in the product")
    if step.verb == "anomalies":
        result, made = ds.tracer.anomalies(variable, overwrite=True, **keywords), f"{variable}_anomaly"
    else:
        result, made = getattr(ds.tracer, step.verb)(variable, **keywords), variable
    companions = {s: result.variables[f"{made}_{s}"] for s in _KEPT if f"{made}_{s}" in result.variables}
    for suffix, companion in companions.items():
        companions[suffix] = xr.Variable(companion.dims, companion.data, portable(companion.attrs))
    values = result.variables[made]
    output = Field(name, values, portable(values.attrs), companions)
    return attach(ds, [output], Step(step.verb, remark=variable), [variable], overwrite=False)


def cell_by_cell(recipe: Recipe, grid: xr.Dataset, models: Mapping[str, Model]) -> xr.Dataset:
    """The grid plus every prediction, and the derived variables that need one step at a time. All are lazy."""
    domain = recipe.domain
    with under("domain.year", "domain", ("year",)):
        grid = within(with_constants(grid, domain), domain.years)
        years = year_for_each(grid, models, domain.years)
    ds = labelled(grid, domain.years)
    for name, model in models.items():
        with under("grids (which must hold every predictor)", "domain", ("year",)):
            ds = ds.tracer.predict(model, name=name, year=years[name])
    ds = ds.assign({name: _by_year(ds, name, domain.constants[name], domain) for name in domain.yearly})
    for name, step in recipe.derived.items():
        with under(f"derived.{name}"):
            if step.verb == "derive":
                ds = ds.tracer.derive(name, **step.keywords)
            elif not step.spans_steps:
                ds = getattr(ds.tracer, step.verb)(name=name, **step.keywords)
    return ds


def across_steps(recipe: Recipe, ds: xr.Dataset, default: str) -> xr.Dataset:
    """The Dataset plus the derived variables that need many steps or levels at once."""
    for name, step in recipe.derived.items():
        if step.spans_steps:
            with under(f"derived.{name}"):
                ds = _with_summary(ds, name, step, default)
    return ds
