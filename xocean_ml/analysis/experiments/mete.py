"""The experiments of Mete et al. (2023). Options go to `search` or `fit`, over the paper's preset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.compute.tasks import progress
from xocean_ml.grid.totals.summaries import total
from xocean_ml.learn.model import Model
from xocean_ml.learn.predict import predict
from xocean_ml.learn.problem import prepare
from xocean_ml.learn.regressors.base import check_count
from xocean_ml.learn.regressors.methods import METE_FAVOURED, METE_FEATURES
from xocean_ml.learn.search import search
from xocean_ml.learn.validation.choosing import choose_folds
from xocean_ml.quantities.door.field import SOURCE

#: The range of the ocean's barium supply that the paper uses, in Gmol per year.
BARIUM_SUPPLY = (18.0, 44.0)


def feature_search(
    samples: xr.Dataset,
    target: str = "barium",
    predictors: Sequence[str] = METE_FEATURES,
    withheld: str = "Indian",
    **options: Any,
) -> pd.DataFrame:
    """Rank every subset of the predictors by a Gaussian process's error (Mete et al. 2023).

    The paper's twelve give 4095 subsets. Each is scored on a random fifth of the samples and on a withheld
    basin. The ranking is by `selection_mae`, the random fifth. The paper chose by `test_mae`, the basin; sort
    by that if you wish, but it is then no longer an independent test.

    Parameters
    ----------
    samples
        Samples with the target and the predictors, as for `fit`.
    target
        The variable to predict.
    predictors
        Their labels, as for `fit`. By default the paper's.
    withheld
        The basin that takes no part in fitting or ranking.
    **options
        For `search`, over the paper's preset.

    Returns
    -------
    pandas.DataFrame
        As from `search`, best first, with errors in the target's unit.

    Examples
    --------
    >>> bottles = xo.simulated.barium_bottles(300)
    >>> xo.experiments.feature_search(bottles, "barium", ["silicate", "salinity"]).predictors[3]
    'salinity'
    """
    paper: dict[str, Any] = {"preset": "mete2023", "selection": "random", "test": withheld, "metric": "mae"}
    return search(samples, target, predictors, **(paper | options))


def feature_addition(ranking: pd.DataFrame, good_below: float | None = None) -> pd.DataFrame:
    """Show how much each predictor lowers the error of the subsets that have it (Mete et al. 2023, table 3).

    Parameters
    ----------
    ranking
        From `feature_search` or `search`.
    good_below
        A test MAE in the target's unit. The models under it are also summarised apart, as "good".

    Returns
    -------
    pandas.DataFrame
        A row for each predictor. Columns are (part, statistic): for the "selection" and "test" samples, the
        mean MAE `with` and `without` it, and the `change` in the target's unit and in `percent`.

    Examples
    --------
    >>> bottles = xo.simulated.barium_bottles(300)
    >>> ranking = xo.experiments.feature_search(bottles, "barium", ["silicate", "salinity"])
    >>> xo.experiments.feature_addition(ranking)["test", "change"].idxmin()
    'silicate'
    """
    parts = {part: ranking[f"{part}_mae"] for part in ("selection", "test") if f"{part}_mae" in ranking}
    if good_below is not None:
        parts["good"] = parts["test"][parts["test"] < good_below]
    tables = {}
    for part, errors in parts.items():
        has = ranking.loc[errors.index, ranking.attrs["candidates"]]
        table = pd.DataFrame(
            {
                "with": has.apply(lambda used, e=errors: e[used].mean()),
                "without": has.apply(lambda used, e=errors: e[~used].mean()),
            }
        )
        change = table["with"] - table["without"]
        tables[part] = table.assign(change=change, percent=100 * change / table.mean(axis=1))
    return pd.concat(tables, axis=1).rename_axis("predictor")


def repeated_fits(
    samples: xr.Dataset,
    grid: xr.Dataset,
    target: str = "barium",
    predictors: Sequence[str] = METE_FAVOURED,
    repeats: int = 100,
    *,
    seed: int = 0,
    **options: Any,
) -> xr.DataArray:
    """Map how much the prediction varies over fits to different random 80 % of the samples.

    This is the "realization uncertainty" of Mete et al. (2023). It is far smaller than the error of the map.

    Parameters
    ----------
    samples
        Samples with the target and the predictors, as for `fit`.
    grid
        The predictors on a grid.
    target
        The variable to predict.
    predictors
        Their labels, as for `fit`. By default the paper's.
    repeats
        How many fits, at least two.
    seed
        Another gives another random draw.
    **options
        For `fit`, over the paper's preset.

    Returns
    -------
    xarray.DataArray
        The relative standard deviation in each cell, in percent.

    Examples
    --------
    >>> bottles, ocean = xo.simulated.barium_bottles(300), xo.simulated.interior()
    >>> spread = xo.experiments.repeated_fits(bottles, ocean, "barium", ["silicate"], 3, method="linear")
    >>> bool(spread.median() < 1), spread.units
    (True, 'percent')
    """
    check_count("repeats, less one,", repeats - 1, 10_000)
    method = options.pop("method", None)
    grid = grid.compute()
    mean = squares = None
    for number in progress(range(repeats), "Repeating the fit"):
        problem = prepare(
            samples, target, predictors, method, "mete2023", seed + number, options
        ).as_published()
        kept, _ = choose_folds(problem.samples, "random", seed + number).pairs[0]
        train = problem.samples.take(kept)
        model = Model(problem.method.name, train.target, *problem.method.fit(train))
        field = predict(grid, model, uncertainty=False, name="_fit")["_fit"]
        if mean is None or squares is None:
            mean, squares = field, 0 * field
        step = field - mean  # Welford's running variance.
        mean = mean + step / (number + 1)
        squares = squares + step * (field - mean)
    assert mean is not None and squares is not None
    attrs = {
        "long_name": f"spread of {target} over {repeats} fits",
        "units": "percent",
        SOURCE: "repeated_fits",
    }
    return (
        (100 * np.sqrt(squares / (repeats - 1)) / mean)
        .drop_attrs(deep=False)
        .assign_attrs(attrs)
        .rename(f"{target}_spread")
    )


def residence_time(
    product: xr.Dataset, name: str = "barium", supply: Sequence[float] = BARIUM_SUPPLY
) -> pd.DataFrame:
    """How long a tracer stays in the ocean: its inventory over its supply.

    Parameters
    ----------
    product
        A grid with depth that holds the tracer as a molar concentration.
    name
        The tracer's variable.
    supply
        The rates of supply to try, in Gmol per year. By default the range for barium in Mete et al. (2023).

    Returns
    -------
    pandas.DataFrame
        `years` for each supply, with `lower` and `upper` if the inventory has an interval.

    Examples
    --------
    >>> xo.experiments.residence_time(xo.simulated.interior()).years.round(-2).tolist()
    [7600.0, 3100.0]
    """
    inventory = total(product, name).compute()
    if inventory[name].attrs["units"] != "Tmol" or "days_covered" in inventory[name].attrs:
        raise ValueError(f"A residence time needs {name!r} as a molar concentration on a grid with depth.")
    ends = {"years": name, "lower": f"{name}_lower", "upper": f"{name}_upper"}
    years = {
        label: 1000 * float(inventory[key]) / np.asarray(supply)
        for label, key in ends.items()
        if key in inventory
    }
    return pd.DataFrame(years, pd.Index(supply, name="supply_gmol_per_year"))
