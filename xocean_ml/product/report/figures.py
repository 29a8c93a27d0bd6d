"""The product's figures as PNG files."""

from pathlib import Path
from typing import Any

import xarray as xr

from xocean_ml.grid.isopycnals.columns import SIGMA0
from xocean_ml.product.recipe.schema import Figure
from xocean_ml.product.report.tables import named_in

#: The plots that need nothing but the product, and the axis that each needs beyond latitude and longitude.
PLOTS = {
    "map": (),
    "monthly": ("month", "time"),
    "levels": ("depth",),
    "polar": (),
    "section": ("depth",),
    "profile": ("depth",),
    "zonal_mean": (),
    "seasonal_cycle": ("month", "time"),
    "monthly_totals": ("month", "time"),
    "mean_profile": ("depth",),
    "histogram": (),
    "series": ("time",),
    "trend": ("time",),
    "hovmoller": ("time", "month"),
    "scatter": (),
}
STYLE = ("cmap", "vmin", "vmax", "log")
_DPI = 150


def plot_function(plot: str) -> Any:
    from xocean_ml.plot.dataset import DatasetPlots

    return getattr(DatasetPlots, plot)


def check_axes(figure: Figure, field: xr.DataArray) -> None:
    """Refuse a figure along an axis, or of a month, that the variable lacks."""
    if (axes := PLOTS[figure.plot]) and not set(axes) & set(field.dims):
        raise ValueError(
            f"{figure.plot!r} needs a {axes[0]} axis, and {field.name!r} has none. Use plot = 'map'."
        )
    if figure.plot == "scatter" and "x" not in figure.keywords:
        raise ValueError("'scatter' draws the variable against another. Name that with x.")
    months = field["month"].values.tolist() if "month" in field.dims else list(range(1, 13))
    if (month := figure.keywords.get("month")) is not None and month not in months:
        raise ValueError(f"month = {month!r} is not in the product. Choose from {months}.")


def draws_density(figure: Figure) -> bool:
    return figure.plot == "section" and bool(figure.keywords.get("density"))


def needs(figure: Figure) -> set[str]:
    """The names that may be those of variables which a figure draws beside its own."""
    return named_in(figure.keywords) | ({SIGMA0} if draws_density(figure) else set())


def save(figure: Any, path: Path) -> None:
    from matplotlib import pyplot

    try:
        figure.savefig(path, dpi=_DPI)
    finally:
        pyplot.close(figure)


def save_product(figure: Figure, product: xr.Dataset, variable: str, path: Path) -> None:
    """Nothing is drawn of a variable without values, such as the horizon of a sea that is never saturated."""
    if product[variable].notnull().any():
        named = {"y" if figure.plot == "scatter" else "name": variable}
        save(getattr(product.tracer.plot, figure.plot)(**named, **figure.keywords), path)
