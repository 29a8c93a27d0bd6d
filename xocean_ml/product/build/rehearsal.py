"""Every call of a recipe, made lazily with models that take no time to fit, so that mistakes show at once."""

from xocean_ml.analysis import emission_files
from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD
from xocean_ml.product.build import fields
from xocean_ml.product.build.cache import Cache
from xocean_ml.product.recipe.mistakes import RecipeError, choose, under
from xocean_ml.product.report import figures, tables


def rehearse(cache: Cache) -> None:
    recipe = cache.recipe
    stand_ins = {name: model for target in cache.targets for name, model in target.stand_ins().items()}
    trial = fields.across_steps(recipe, cache.fields(stand_ins), cache.main)
    computed = cache.computed(trial)
    is_monthly = any("month" in trial[name].dims for name in computed)
    if is_monthly and not (recipe.metadata.get(CLIMATOLOGY_PERIOD) or trial.attrs.get(CLIMATOLOGY_PERIOD)):
        raise RecipeError(
            f"metadata.{CLIMATOLOGY_PERIOD}: the product is a monthly climatology, and its inputs do not "
            f"state their years. Pass --set metadata.{CLIMATOLOGY_PERIOD}=YYYY-YYYY."
        )
    # A stand-in has no interval.
    fitted = [variant.name for target in cache.targets if target.is_fitted for variant in target.variants]
    companions = {f"{name}_{suffix}": name for name in fitted for suffix in ("lower", "upper", "std")}
    for figure in cache.figures:
        choose(f"{figure.key}.variable", figure.variable, [*computed, *companions], "in the product")
        with under(figure.key):
            figures.check_axes(figure.settings, trial[companions.get(figure.variable, figure.variable)])
    for table in cache.tables:
        choose(f"{table.key}.variable", table.variable, computed, "in the product")
        with under(table.key):
            tables.summarised(table.settings, trial, table.variable, table.settings.by)
    if recipe.on_density:
        cache.on_density(trial)
    if recipe.emissions:
        emitted = cache.emissions(trial)
        if recipe.emissions.model:
            with under("emissions"):
                emission_files.laid_out(emitted, recipe.emissions.model, None, recipe.emissions.gaps)
