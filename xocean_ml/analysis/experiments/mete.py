"""The experiments of Mete et al. (2023). Options go to `search` or `fit`, over the paper's preset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.compute.tasks import progress
from xocean_ml.grid.totals.summaries import total
from xocean_ml.learn.fit import prepare
from xocean_ml.learn.model import Model
from xocean_ml.learn.predict import predict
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
    """A Gaussian process for each subset (4095 of the paper's twelve), scored on a random 20 % and on a basin.

    The ranking is by `selection_mae`, the random fifth. The paper chose by `test_mae`, the withheld basin;
    sort by that if you wish, but it is then no longer an independent test.
    """
    paper: dict[str, Any] = {"preset": "mete2023", "selection": "random", "test": withheld, "metric": "mae"}
    return search(samples, target, predictors, **(paper | options))


def feature_addition(ranking: pd.DataFrame, good_below: float | None = None) -> pd.DataFrame:
    """Table 3: the mean MAE of the subsets with and without each predictor, and the change in percent.

    Columns are (part, statistic), for the "selection" and "test" samples, and with `good_below` for the
    "good" models, whose test MAE is under it.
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
    """The relative standard deviation (%) of the map over fits to different random 80 % of the samples.

    This is the paper's "realization uncertainty". It is far smaller than the error of the map.
    """
    check_count("repeats, less one,", repeats - 1, 10_000)
    method, grid = options.pop("method", None), grid.compute()
    mean = squares = None
    for number in progress(range(repeats), "Repeating the fit"):
        problem = prepare(
            samples, target, predictors, method, "mete2023", seed + number, options
        ).as_published()
        train = problem.samples.take(choose_folds(problem.samples, "random", seed + number).pairs[0][0])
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
    """The inventory over each `supply` (Gmol per year), in years, with the inventory's interval if it has one."""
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
