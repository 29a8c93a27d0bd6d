"""The experiments of Wang et al. (2020). Options go to `search` or `fit`, over the paper's preset."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from xocean_ml.grid.bins import bin_samples
from xocean_ml.grid.totals.summaries import mean
from xocean_ml.learn.best import fit_best
from xocean_ml.learn.features.gathering import read_samples
from xocean_ml.learn.features.predictors import encode_columns
from xocean_ml.learn.model import Model
from xocean_ml.learn.regressors.methods import WANG_ENVIRONMENT, WANG_PLACE_AND_DATE
from xocean_ml.learn.search import search
from xocean_ml.learn.validation.skill import scores
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.provenance import inputs_of, with_inputs

_PAPER: dict[str, Any] = {"preset": "wang2020", "selection": "bands"}


def single_regressions(
    samples: xr.Dataset,
    target: str = "dms",
    predictors: Sequence[str] = WANG_ENVIRONMENT,
    transform: str = "log",
) -> pd.DataFrame:
    """Show how much of the target each predictor explains alone (Wang et al. 2020, table 1).

    Parameters
    ----------
    samples
        Samples with the target and the predictors, as for `fit`.
    target
        The variable to predict.
    predictors
        Their labels, as for `fit`. By default the paper's.
    transform
        The target's scale, as for `fit`.

    Returns
    -------
    pandas.DataFrame
        For each predictor, over the samples that have it: `r2`, the `slope` between z-scores, and `n`.

    Examples
    --------
    >>> xo.experiments.single_regressions(xo.simulated.dms_cruises(), "dms", ["par", "log(mld)"]).round(2)
                 r2  slope     n
    predictor
    par        0.44   0.66  1000
    log(mld)   0.22  -0.47  1000
    """
    rows = {}
    for label in predictors:
        pairs = read_samples(samples, target, [label], transform)
        predictor = pairs.predictors[0].fitted(pairs.columns[0])
        if len(features := encode_columns([predictor], list(pairs.columns))) > 1:
            raise ValueError(f"{label!r} is more than one feature, so it has no single slope. Leave it out.")
        slope = scores(pairs.target.forward(pairs.values), features[0])["r"]
        rows[label] = {"r2": slope**2, "slope": slope, "n": len(pairs)}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("predictor")


def place_and_time_runs(
    samples: xr.Dataset, target: str = "dms", *, hour: bool = True, **options: Any
) -> pd.DataFrame:
    """Show what a network learns from place and time alone (Wang et al. 2020).

    It is fitted to position, then also to the date, and then also to the hour.

    Parameters
    ----------
    samples
        Samples of the target, with their positions and times.
    target
        The variable to predict.
    hour
        Whether to make the third run. Pass False for samples without a time of day.
    **options
        For `search`, over the paper's preset.

    Returns
    -------
    pandas.DataFrame
        As from `search`, with a row for each run.

    Examples
    --------
    >>> cruises, quick = xo.simulated.dms_cruises(), {"max_epochs": 3, "members": 1}
    >>> runs = xo.experiments.place_and_time_runs(cruises, hour=False, **quick)  # doctest: +SKIP
    """
    labels = [*WANG_PLACE_AND_DATE, "hour"] if hour else list(WANG_PLACE_AND_DATE)
    subsets = [labels[:count] for count in range(1, len(labels) + 1)]
    return search(samples, target, labels, subsets=subsets, **(_PAPER | options))


def network_search(
    samples: xr.Dataset, target: str = "dms", predictors: Sequence[str] = WANG_ENVIRONMENT, **options: Any
) -> pd.DataFrame:
    """Rank every subset of the predictors by a network's error (Wang et al. 2020).

    The paper's eight give 255 subsets; position and date are always in. Training stops on the 14 test bands,
    and the 15 validation bands rank the subsets. Since both shape the result, a fifth of the spatial blocks
    is first set aside as the `test`; `test=None` does as the paper did.

    Parameters
    ----------
    samples
        Samples with the target and the predictors, as for `fit`.
    target
        The variable to predict.
    predictors
        Their labels, as for `fit`. By default the paper's.
    **options
        For `search`, over the paper's preset.

    Returns
    -------
    pandas.DataFrame
        As from `search`, best first. `best_ensemble` makes a model of it.

    Examples
    --------
    >>> cruises, quick = xo.simulated.dms_cruises(), {"max_epochs": 3, "members": 1}
    >>> ranking = xo.experiments.network_search(cruises, "dms", ["par", "sst"], **quick)  # doctest: +SKIP
    """
    return search(samples, target, predictors, **{"always": WANG_PLACE_AND_DATE, **_PAPER, **options})


def best_ensemble(samples: xr.Dataset, ranking: pd.DataFrame, count: int = 10, **options: Any) -> Model:
    """Refit the best subsets of a `network_search` on all samples, as one ensemble (Wang et al. 2020).

    Its skill and intervals come from the search's `test` samples, which took no part in the choice. If the
    search had none, it is not validated.

    Parameters
    ----------
    samples
        The samples that the search was given.
    ranking
        The search's result.
    count
        How many subsets, from the top.
    **options
        For `fit`, over the paper's preset.

    Returns
    -------
    Model

    Examples
    --------
    >>> cruises, quick = xo.simulated.dms_cruises(), {"max_epochs": 3, "members": 1}
    >>> ranking = xo.experiments.network_search(cruises, "dms", ["par", "sst"], **quick)  # doctest: +SKIP
    >>> model = xo.experiments.best_ensemble(cruises, ranking, 2, **quick)  # doctest: +SKIP
    """
    return fit_best(samples, ranking, "ann", count, {"preset": "wang2020", "refit": True} | options)


def raw_against_binned(
    samples: xr.Dataset,
    target: str = "dms",
    predictors: Sequence[str] = WANG_ENVIRONMENT,
    resolution: float = 1.0,
    **options: Any,
) -> pd.DataFrame:
    """Run `network_search` on the samples, and on their monthly means in cells (Wang et al. 2020).

    Each is scored on its own kind of sample, so the binned errors lack some noise.

    Parameters
    ----------
    samples
        Samples with the target and the predictors, as for `fit`.
    target
        The variable to predict.
    predictors
        Their labels, as for `fit`. By default the paper's.
    resolution
        The cells' size in degrees.
    **options
        For `network_search`. `subsets=` limits both searches.

    Returns
    -------
    pandas.DataFrame
        Both rankings, indexed by ("raw" or "binned", rank).

    Examples
    --------
    >>> cruises, quick = xo.simulated.dms_cruises(), {"max_epochs": 3, "members": 1}
    >>> both = xo.experiments.raw_against_binned(cruises, "dms", ["par"], **quick)  # doctest: +SKIP
    """
    kinds = {"raw": samples, "binned": bin_samples(samples, resolution, as_samples=True)}
    tables = {kind: network_search(ds, target, predictors, **options) for kind, ds in kinds.items()}
    both = pd.concat(tables, names=["samples"])
    both.attrs = tables["raw"].attrs  # So that `best_ensemble` takes `both.loc["raw"]`.
    return both


def gyre_seasonality(product: xr.Dataset, variables: Sequence[str] = ("dms", "chl")) -> xr.Dataset:
    """Compare seasonal cycles in the subtropical gyres (Wang et al. 2020, figure 6).

    The gyres lie within 30 degrees of the equator, where the annual mean phosphate is below 0.2 umol L-1.

    Parameters
    ----------
    product
        A monthly grid with phosphate and the variables.
    variables
        Their names.

    Returns
    -------
    xarray.Dataset
        Each variable's mean by `month` and `hemisphere`, scaled from 0 to 1.

    Examples
    --------
    >>> sea = xo.simulated.surface()
    >>> sea["phosphate"] = (sea.nitrate / 16).drop_attrs(deep=False).assign_attrs(units="umol L-1")
    >>> int(xo.experiments.gyre_seasonality(sea, ["dms"]).dms.sel(hemisphere="south").idxmax())
    1
    """
    inputs = Inputs(product, guard=False)
    phosphate = inputs.get("phosphate", "umol L-1")
    annual = phosphate.mean("month") if "month" in phosphate.dims else phosphate
    gyre = (annual < 0.2) & (abs(inputs.get("lat")) < 30)
    cycles = {}
    for name in variables:
        masked = product.assign(_gyre=inputs.get(name).where(gyre))
        cycle = mean(masked, "_gyre", by=["month", "hemisphere"])["_gyre"]
        scaled = (cycle - cycle.min("month")) / (cycle.max("month") - cycle.min("month"))
        cycles[name] = scaled.assign_attrs(long_name=f"{name} in the gyres, scaled from 0 to 1", units="1")
    return with_inputs(xr.Dataset(cycles), inputs_of(product))
