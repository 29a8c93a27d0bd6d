"""What each figure shows, and how to read it. `{}` stands for the variable's long name."""

import xarray as xr

from xocean_ml.product.recipe.schema import Figure
from xocean_ml.product.report.contents import Contents, Entry
from xocean_ml.product.report.figures import draws_density
from xocean_ml.quantities.door.companions import companion_names, owners

_OF_THE_PRODUCT = {
    "map": "A map of {}.",
    "monthly": "Maps of {} in each calendar month, on one colour scale.",
    "levels": "Maps of {} at several depths, on one colour scale.",
    "polar": "An equal-area map of {} around the pole.",
    "section": "A section of {} against depth.",
    "profile": "A profile of {} in one cell.",
    "zonal_mean": "The mean of {} in bands of latitude.",
    "seasonal_cycle": "The mean of {} in each calendar month.",
    "monthly_totals": "The total of {} in each calendar month.",
    "mean_profile": "The mean of {} at each depth. The band is one standard deviation among the cells.",
    "histogram": "The share of the mapped sea that has each value of {}.",
    "series": "The course of {} over the years.",
    "trend": "The change per year in {}. Any dots mark cells where the interval includes zero.",
    "hovmoller": "The mean of {} through time, at each latitude or each depth.",
    "scatter": "How {} goes with another property of the water. Each dot is a cell.",
}
_BANDED = ("profile", "zonal_mean", "seasonal_cycle", "monthly_totals", "series")
_UNCERTAINTY = "The standard error of {} in a single cell and step. A mean over many cells errs less."

OF_A_MODEL = {
    "predicted_vs_observed": (
        "Predictions of {} against samples that the model had not seen. A perfect model would put all on the "
        "diagonal."
    ),
    "coverage": (
        "How often held-out samples fell inside their 90 % intervals, from low predictions to high ones. Nine "
        "in ten should."
    ),
    "importance": (
        "How much the held-out error grows when one predictor is shuffled. Predictors that resemble each other "
        "share the credit."
    ),
    "residual_map": "Predicted minus observed {} for held-out samples. A patch of one colour is a regional bias.",
    "outlier_map": (
        "Among the usual samples, those far from what the others imply. Gross ones were set aside before the "
        "fit, and the rest were kept as real extremes."
    ),
    "offsets": (
        "How far each cruise lies above or below the others, with its 90 % interval. By chance alone, one "
        "interval in ten misses zero."
    ),
    "offset_map": (
        "Each sample in the colour of its cruise's offset. Where cruises do not meet, an offset is hard to tell "
        "from a real difference."
    ),
    "samples": "The samples of {} that the model was given, the shallowest at each place.",
    "search": "The error of each subset of predictors that was tried for {}.",
}


def _has_interval(product: xr.Dataset, name: str) -> bool:
    return "std" in companion_names(product, name)


def of_figure(entry: Entry[Figure], contents: Contents) -> str:
    figure, product = entry.settings, contents.product
    if figure.caption:
        return figure.caption
    owner, suffix = owners(product).get(entry.variable, (entry.variable, ""))
    if suffix == "std" and figure.plot == "map":
        return _UNCERTAINTY.format(contents.words[owner])
    caption = _OF_THE_PRODUCT[figure.plot].format(contents.words[entry.variable])
    if figure.plot in _BANDED and _has_interval(product, entry.variable):
        caption += " The band is the 90 % interval."
    if draws_density(figure):
        caption += " The lines are surfaces of equal potential density (sigma-0)."
    return caption
