"""A product's years, as recipes and the command state them: one reference year, or a span."""

from collections.abc import Mapping

import xarray as xr

from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD, years_text
from xocean_ml.learn.model import Model
from xocean_ml.product.recipe.spans import Years


def within(grid: xr.Dataset, years: Years) -> xr.Dataset:
    """A dated grid's steps in those years. An undated grid stands for any year."""
    if years is None or "time" not in grid.dims:
        return grid
    wanted = [years] if isinstance(years, int) else years
    held = grid["time"].dt.year.values
    if absent := set(wanted) - set(held.tolist()):
        raise ValueError(
            f"The grid has no step in {min(absent)}; it runs from {held.min()} to {held.max()}. Choose years "
            "that it has, or average it into a climatology."
        )
    return grid.isel(time=(held >= min(wanted)) & (held <= max(wanted)))


def labelled(grid: xr.Dataset, years: Years) -> xr.Dataset:
    """With the period that its predictions will stand for, which is no longer that of the predictors."""
    if years is None or "time" in grid.dims:
        return grid
    attrs = {key: value for key, value in grid.attrs.items() if key != CLIMATOLOGY_PERIOD}
    if isinstance(years, int):
        attrs[CLIMATOLOGY_PERIOD] = years_text(years, years)
    return grid.drop_attrs(deep=False).assign_attrs(attrs)


def year_for_each(grid: xr.Dataset, models: Mapping[str, Model], years: Years) -> dict[str, Years]:
    """What `predict` takes as `year`, by model. A model that knows no years holds for any one of them."""
    if "time" in grid.dims:
        return dict.fromkeys(models)
    steady = [name for name, model in models.items() if "year" not in model.predictors]
    if years is None and len(steady) < len(models):
        raise ValueError(
            "The model has the predictor 'year', and the grid has no dates. For one year's climatology pass "
            "year=2010 or the like, and for a series year='1990-2020'."
        )
    if years is not None and steady and (len(steady) == len(models) or isinstance(years, range)):
        raise ValueError(
            f"The grid has no dates, and the model of {steady[0]!r} knows no years. Fit it with the predictor "
            "'year', or leave out year=."
        )
    return {name: None if name in steady else years for name in models}
