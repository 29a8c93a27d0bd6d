"""The experiments of McNabb and Tortell (2022). Options go to `fit`, over the paper's preset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.analysis.statistics import taylor_statistics
from xocean_ml.compute.tasks import progress
from xocean_ml.grid.bins import bin_samples
from xocean_ml.grid.collocate.collocation import collocate
from xocean_ml.grid.regrid.regridding import regrid
from xocean_ml.grid.totals.summaries import ELEMENT
from xocean_ml.learn.fit import fit
from xocean_ml.learn.problem import prepare
from xocean_ml.learn.published import published
from xocean_ml.learn.regressors.base import in_blocks
from xocean_ml.learn.regressors.blend import Blend
from xocean_ml.learn.regressors.methods import MCNABB_PREDICTORS
from xocean_ml.learn.validation.choosing import choose_folds
from xocean_ml.learn.validation.skill import scores_on_both_scales
from xocean_ml.quantities.provenance import is_simulated

RESOLUTIONS = (0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0)


def ensemble_skill(
    samples: xr.Dataset,
    target: str = "dms",
    predictors: Sequence[str] = MCNABB_PREDICTORS,
    *,
    split: Any = "random",
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Show what an ensemble gains over its members (McNabb and Tortell 2022, figures 2 and 3).

    It scores each tree and network, each ensemble, both together and a plane, on held-out samples.

    Parameters
    ----------
    samples
        Samples with the target and the predictors, as for `fit`.
    target
        The variable to predict.
    predictors
        Their labels, as for `fit`. By default the paper's.
    split
        How samples are held out. The paper's "random" flatters; "blocks" uses the first fold.
    seed
        Another gives another random draw.
    **options
        For `fit`, over the paper's preset.

    Returns
    -------
    pandas.DataFrame
        Scores, indexed by (model, member), where the member "all" is the whole. Errors are in the target's
        unit. `std_ratio` and `centred_rmse` are Taylor statistics on the fitted scale.

    Examples
    --------
    >>> cruises = xo.simulated.dms_cruises(300)
    >>> table = xo.experiments.ensemble_skill(cruises, "dms", ["par", "log(mld)"], members=3)
    >>> list(table.loc["forest"].index)
    ['all', '0', '1', '2']
    """
    problem = prepare(samples, target, predictors, "joint", "mcnabb2022", seed, options).as_published()
    train, test = (problem.samples.take(rows) for rows in choose_folds(problem.samples, split, seed).pairs[0])
    encoder, joint = problem.method.fit(train)
    assert isinstance(joint, Blend)
    x, fitted = encoder(test.columns), {}
    for name, part in zip(joint.names, joint.parts, strict=True):
        members = in_blocks(part.members, x)
        fitted[name, "all"] = members.mean(axis=0)
        fitted |= {(name, str(number)): member for number, member in enumerate(members)}
    plane = replace(problem.method, choice="linear", options={}).fit(train)[1]
    fitted |= {("joint", "all"): in_blocks(joint.predict, x), ("linear", "all"): plane.predict(x)}
    table = pd.DataFrame([scores_on_both_scales(test.target, test.values, row) for row in fitted.values()])
    taylor = taylor_statistics(test.target.forward(test.values), dict(enumerate(fitted.values())))  # type: ignore[arg-type]
    table = table.join(taylor.drop(columns="r"))
    table.attrs = {"simulated": is_simulated(samples)}
    return table.set_axis(pd.MultiIndex.from_tuples(fitted, names=["model", "member"]))


def algorithm_skill(
    samples: xr.Dataset, names: Sequence[str] = ("sd02", "vs07", "g18", "w07"), **options: Any
) -> pd.DataFrame:
    """Score the published DMS formulas on your samples (McNabb and Tortell 2022, table 2).

    Each is scored as published, on all samples, and refitted, on held-out ones.

    Parameters
    ----------
    samples
        Samples with `dms` and what the formulas need.
    names
        The formulas, as for `published`.
    **options
        For `fit`.

    Returns
    -------
    pandas.DataFrame
        Scores, with errors in nmol L-1, indexed by (algorithm, "published" or "refitted").

    Examples
    --------
    >>> cruises = xo.simulated.dms_cruises(300).assign(kd490=((), 0.06, {"units": "m-1"}))
    >>> round(float(xo.experiments.algorithm_skill(cruises, ["vs07"]).r2["vs07", "published"]), 1)
    0.7
    """
    rows = {}
    for name in names:
        rows[name, "published"] = published(name).score(samples).iloc[0]
        refitted = fit(samples, "dms", method=name, **options).skill.iloc[0]
        rows[name, "refitted"] = refitted[rows[name, "published"].index].astype(float)
    return pd.DataFrame(rows).T.rename_axis(["algorithm", "coefficients"])


def resolution_sensitivity(
    samples: xr.Dataset,
    grid: xr.Dataset,
    target: str = "dms",
    predictors: Sequence[str] = MCNABB_PREDICTORS,
    resolutions: Sequence[float] = RESOLUTIONS,
    methods: Sequence[str] = ("forest", "mlp"),
    **options: Any,
) -> pd.DataFrame:
    """Show how skill and flux depend on the size of the cells (McNabb and Tortell 2022, figure 1).

    Samples and predictors are averaged into cells of each size, and a model is fitted to each.

    Parameters
    ----------
    samples
        Samples of the target, with their positions and dates.
    grid
        The predictors on a grid.
    target
        The variable to predict.
    predictors
        Their labels, as for `fit`. By default the paper's.
    resolutions
        The cells' sizes in degrees.
    methods
        The methods to fit at each size, as for `fit`.
    **options
        For `fit`, over the paper's preset.

    Returns
    -------
    pandas.DataFrame
        Indexed by (resolution, method): the number of `cells`, `r2_<split>` on the fitted scale, the map's
        `mean` in the target's unit, and for DMS with a wind the `flux_total` in Tg of sulfur (GM12 without
        the Schmidt factor, as in the paper). `attrs["flux_total"]` has that total's unit.

    Examples
    --------
    >>> cruises, grid = xo.simulated.dms_cruises(), xo.sample_grid()
    >>> table = xo.experiments.resolution_sensitivity(cruises, grid, "dms", ["par"], [4, 10], ["linear"])
    >>> table["cells"].tolist()
    [440, 226]
    """
    options.setdefault("preset", "mcnabb2022")
    rows, about = {}, {}
    for resolution in progress(resolutions, "Grid sizes"):
        coarse = regrid(grid, resolution, "conservative").compute()
        cells = collocate(
            bin_samples(samples, coarse, variables=target, as_samples=True), coarse, method="nearest"
        )
        for method in methods:
            model = fit(cells, target, predictors, method, **options)
            product = coarse.tracer.predict(model, uncertainty=False)
            row = {"cells": model.provenance["samples"], "mean": float(product.tracer.mean(target)[target])}
            row |= {f"r2_{split}": r2 for split, r2 in model.skill.get("r2_transformed", {}).items()}
            if model.target.quantity == "dms" and "wind_speed" in product:
                emitted = product.tracer.flux("GM12", schmidt=False).tracer.total("dms_flux")
                row["flux_total"] = float(np.asarray(emitted["dms_flux"]))
                about["flux_total"] = {key: emitted["dms_flux"].attrs[key] for key in ("units", ELEMENT)}
            rows[resolution, method] = row
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["resolution", "method"])
    table.attrs = {"simulated": is_simulated(samples) or is_simulated(grid), "units": model.target.units}
    table.attrs |= about
    return table
