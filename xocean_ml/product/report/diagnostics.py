"""The figures of a model and of its samples. As pictures, they are always handed over."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.learn.model import Model
from xocean_ml.product.report.figures import save
from xocean_ml.quantities.door.companions import flag_attrs
from xocean_ml.quantities.provenance import inputs_of, with_inputs

#: The names of a model's figures: of its skill, and of what it found in the samples.
SKILL = ("predicted_vs_observed", "coverage", "importance", "residual_map")
FINDINGS = ("outlier_map", "offsets", "offset_map")
#: With their colours. The last are drawn on top.
_FATES = {"usual": "#cfe3f0", "kept": "#0072b2", "set_aside": "#d55e00"}


def _bare(samples: xr.Dataset, name: str, values: np.ndarray, **attrs: Any) -> xr.Dataset:
    """One variable at the samples' places, without their depths, since a map would show only the shallowest."""
    places = {axis: samples.variables[axis] for axis in ("lat", "lon")}
    return with_inputs(xr.Dataset({name: ("obs", values, attrs)}, places), inputs_of(samples))


def _outlier_map(model: Model, samples: xr.Dataset) -> Any:
    from matplotlib.colors import ListedColormap

    outliers = model.outliers
    fates = np.zeros(samples.sizes["obs"], np.int8)
    fates[outliers["obs"].to_numpy()] = np.where(outliers["set_aside"], 2, 1)
    marked = _bare(samples, "outliers", fates, **flag_attrs(list(_FATES)))
    return marked.isel(obs=np.argsort(fates)).tracer.plot.samples(
        "outliers", title="Where the outliers lie", cmap=ListedColormap(list(_FATES.values()))
    )


def _offset_map(model: Model, samples: xr.Dataset) -> Any:
    by_cruise = model.offsets["offset"].rename(index=str)
    offsets = by_cruise.reindex(samples["cruise"].values.astype(str)).to_numpy(float)
    if not (reach := np.nanmax(np.abs(offsets), initial=0)):
        return None
    attrs = {"long_name": "offset of the cruise, on the fitted scale"}
    if model.target.transform == "none" and model.target.units:
        attrs = {"long_name": "offset of the cruise", "units": model.target.units}
    return _bare(samples, "offset", offsets, **attrs).tracer.plot.samples(
        "offset", cmap="RdBu_r", vmin=-reach, vmax=reach
    )


def save_samples(samples: xr.Dataset, target: str, path: Path) -> None:
    save(samples.tracer.plot.samples(target), path)


def save_model(model: Model, samples: xr.Dataset, folder: Path, tag: str) -> None:
    """The figures that apply: skill needs a validation, and coverage several folds."""
    plots: dict[str, Any] = {}
    if model.validation:
        plots |= {name: getattr(model.plot, name) for name in SKILL}
        if "coverage" not in model.skill:
            del plots["coverage"]
    if not model.outliers.empty:
        plots["outlier_map"] = lambda: _outlier_map(model, samples)
    if not model.offsets.empty:
        plots["offsets"] = model.plot.offsets
        if "cruise" in samples.variables:
            plots["offset_map"] = lambda: _offset_map(model, samples)
    for name, draw in plots.items():
        if (figure := draw()) is not None:
            save(figure, folder / f"{name}{tag}.png")


def save_search(ranking: pd.DataFrame, path: Path) -> None:
    from xocean_ml.plot import search_results

    save(search_results(ranking), path)
