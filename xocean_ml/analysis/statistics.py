"""Principal components, rank correlations, Taylor statistics and comparisons between products."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from xocean_ml.compute.threads import map_threads
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.regrid.regridding import regrid
from xocean_ml.grid.totals.summaries import mean
from xocean_ml.learn.features.derived import read_or_derive
from xocean_ml.learn.features.samples import flatten, place_variables
from xocean_ml.learn.validation.skill import scores
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find, identify, plain
from xocean_ml.quantities.provenance import inputs_of, with_inputs
from xocean_ml.quantities.time.pairing import on_time_axis

Columns = dict[str, np.ndarray]


def _columns(ds: xr.Dataset, names: Sequence[str]) -> tuple[Columns, np.ndarray | None]:
    """The variables' values at each point, and each point's month."""
    inputs = Inputs(ds, guard=False)
    read = on_time_axis(ds, [read_or_derive(inputs, name, None) for name in names])
    variables = dict(zip(names, read, strict=True))
    sizes = {str(dim): size for variable in variables.values() for dim, size in variable.sizes.items()}
    places = place_variables(inputs)
    month = {"_month": on_time_axis(ds, [places["month"], *read])[0]} if "month" in places else {}
    flat = flatten(variables | month, sizes)
    columns = {name: flat.variables[name].values for name in variables}
    return columns, flat["_month"].values if "_month" in flat else None


def _known(columns: Columns) -> list[np.ndarray]:
    return [~np.isnan(column) for column in columns.values()]


def principal_components(ds: xr.Dataset, variables: Sequence[str], components: int = 2) -> xr.Dataset:
    """Find the patterns that several variables share: the principal components of their z-scores.

    Every cell or sample that has all the variables counts once, whatever its size.

    Parameters
    ----------
    variables
        Their names.
    components
        How many to keep, at most one for each variable.

    Returns
    -------
    xarray.Dataset
        `loadings` (component, variable), `explained` (each component's share of the variance) and `scores`
        (point, component), with each point's `month` where there is one. None has a unit.

    Examples
    --------
    >>> found = xo.sample_grid().tracer.principal_components(["sst", "nitrate", "par"])
    >>> found.explained.values.round(2)
    array([0.75, 0.18])
    """
    columns, month = _columns(ds, variables)
    complete = np.logical_and.reduce(_known(columns))
    if np.count_nonzero(complete) < 3 or not 1 <= components <= len(columns):
        raise ValueError(
            "Principal components need three complete points, and no more components than variables."
        )
    values = np.stack([column[complete] for column in columns.values()], dtype=float)
    for name, row in zip(columns, values, strict=True):
        if row.min() == row.max():
            raise ValueError(f"{name!r} is constant. Leave it out.")
    values -= values.mean(axis=1, keepdims=True)
    covariance = values @ values.T / values.shape[1]
    spread = np.sqrt(covariance.diagonal())
    rising, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    variances, vectors = rising[::-1][:components], vectors[:, ::-1][:, :components]
    # The sign is arbitrary, so each component's largest loading is made positive.
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(components)])
    coords = {"component": np.arange(1, components + 1), "variable": list(columns)}
    result = xr.Dataset(
        {
            "loadings": (("component", "variable"), vectors.T),
            "explained": ("component", variances / len(columns)),
            "scores": (("point", "component"), ((vectors.T / spread) @ values).T),
        },
        coords,
    )
    return with_inputs(
        result if month is None else result.assign_coords(month=("point", month[complete])), inputs_of(ds)
    )


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank. SciPy and pandas sort stably, which takes several times as long."""
    order = np.argsort(values)
    rising = values[order]
    starts = np.flatnonzero(np.r_[True, rising[1:] != rising[:-1]])
    tied = np.diff(starts, append=values.size)
    ranks = np.empty(values.size)
    ranks[order] = np.repeat(starts + (tied - values.size) / 2, tied)
    return ranks


def _spearman(columns: Columns, targets: Sequence[str], variables: Sequence[str]) -> pd.DataFrame:
    """Each pair is ranked over its own complete points."""
    known = dict(zip(columns, _known(columns), strict=True))
    ranks = dict(
        zip(
            columns,
            map_threads(lambda name: _centred_ranks(columns[name][known[name]]), columns),
            strict=True,
        )
    )

    def ranks_among(name: str, both: np.ndarray) -> np.ndarray:
        has_all = np.count_nonzero(both) == ranks[name].size
        return ranks[name] if has_all else _centred_ranks(columns[name][both])

    def correlation(target: str, name: str) -> float:
        both = known[target] & known[name]
        x, y = ranks_among(target, both), ranks_among(name, both)
        spread = np.sqrt((x @ x) * (y @ y))
        return x @ y / spread if spread else np.nan

    rows = [[correlation(target, name) for name in variables] for target in targets]
    return pd.DataFrame(rows, list(targets), list(variables))


def correlations(
    ds: xr.Dataset, targets: str | Sequence[str], variables: Sequence[str], by: str | None = None
) -> pd.DataFrame:
    """Spearman's rank correlation of each target with each variable, over the points that have both.

    Parameters
    ----------
    targets
        One name or several, for the rows.
    variables
        The names for the columns.
    by
        "month" for each calendar month apart. By default all points are pooled.

    Returns
    -------
    pandas.DataFrame
        Correlations from -1 to 1, indexed by target or by (month, target).

    Examples
    --------
    >>> xo.simulated.dms_cruises().tracer.correlations("dms", ["par", "mld"]).round(2)
             par   mld
    target
    dms     0.61 -0.51
    """
    targets = [targets] if isinstance(targets, str) else list(targets)
    columns, month = _columns(ds, [*targets, *variables])
    if by is None:
        return _spearman(columns, targets, variables).rename_axis("target")
    if by != "month" or month is None:
        raise ValueError("by= takes 'month', and needs a month or time coordinate.")
    has_any = np.logical_or.reduce(_known(columns)) & np.isfinite(month)
    parts = {}
    for number in np.unique(month[has_any]):
        in_month = month == number
        parts[int(number)] = _spearman(
            {name: column[in_month] for name, column in columns.items()}, targets, variables
        )
    return pd.concat(parts, names=["month", "target"])


def taylor_statistics(observed: ArrayLike, predictions: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """The statistics of a Taylor diagram, which `xo.plot.taylor` draws.

    Parameters
    ----------
    observed
        The measured values. A pair with a missing value is left out.
    predictions
        By label, values of the same shape and unit.

    Returns
    -------
    pandas.DataFrame
        For each prediction: the correlation `r`, `std_ratio` (its spread over the observed) and
        `centred_rmse` (the error less the bias, over the observed spread).

    Examples
    --------
    >>> xo.experiments.taylor_statistics([1, 2, 3], {"damped": [1.5, 2, 2.5]}).round(2)
              r  std_ratio  centred_rmse
    damped  1.0        0.5           0.5
    """
    rows = {}
    for name, predicted in predictions.items():
        pairs = np.array([np.ravel(observed), np.ravel(predicted)], float)
        truth, estimate = pairs[:, np.isfinite(pairs).all(axis=0)]
        if truth.size < 2 or not truth.std():
            raise ValueError(f"Taylor statistics of {name!r} need observed values that vary.")
        ratios = {
            "std_ratio": estimate.std() / truth.std(),
            "centred_rmse": (estimate - truth).std() / truth.std(),
        }
        rows[name] = {"r": scores(truth, estimate)["r"]} | ratios
    return pd.DataFrame.from_dict(rows, orient="index")


def compare(ds: xr.Dataset, other: xr.Dataset, name: str, other_name: str | None = None) -> xr.Dataset:
    """Compare a variable with another gridded product's, regridded and converted to ours.

    Parameters
    ----------
    other
        The other product.
    name
        Our variable, by name or meaning.
    other_name
        Its variable, where the name or the meaning does not find it.

    Returns
    -------
    xarray.Dataset
        The map `difference` (ours minus theirs) and, weighted by area or volume and time over the cells that
        both have: `mean`, `other_mean`, `bias` and `rmse` in our unit, `r`, and `std_ratio` (ours over
        theirs).

    Examples
    --------
    >>> ours = xo.sample_grid()[["sst"]]
    >>> warmer = ours.tracer.rescale("sst", offset=0.5)
    >>> round(float(ours.tracer.compare(warmer, "sst").bias), 2)
    -0.5
    """
    other = plain(other)
    found = name if name in ds.variables else find(ds, name)
    quantity = identify(found, ds[found].attrs)
    units = Inputs(ds, {quantity.name: found}).units(quantity.name)
    ours = ds[found].copy(data=Inputs(ds, guard=False).read(found, quantity, units).data)
    source = other_name or (name if name in other.variables else None)
    values = Inputs(other, {quantity.name: source}, guard=False).get(quantity.name, units)
    frame = other.drop_vars([variable for variable in other.data_vars if "bnds" not in str(variable)])
    moved = regrid(frame.assign(theirs=values), ds)["theirs"]
    if extra := set(moved.dims) ^ set(ours.dims):
        raise ValueError(
            f"Only one of the two has the dimension {min(map(str, extra))!r}. Average or select over it."
        )
    clock = {dim: ours[dim] for dim in (Axes.of(ds).month, Axes.of(ds).time) if dim in ours.dims}
    theirs = moved.reindex(clock).transpose(*ours.dims).variable
    difference = ours.variable - theirs
    first, second = (part.where(difference.notnull()) for part in (ours.variable, theirs))

    def average(values: xr.Variable) -> xr.DataArray:
        return mean(ds.assign(_term=xr.Variable(values.dims, values.data)), "_term")["_term"].drop_attrs()

    our_mean, their_mean = average(first), average(second)
    first, second = first - our_mean.variable, second - their_mean.variable
    our_spread, their_spread = average(first**2) ** 0.5, average(second**2) ** 0.5
    labelled = {"units": units} if units else {}
    sized = {
        "mean": our_mean,
        "other_mean": their_mean,
        "bias": our_mean - their_mean,
        "rmse": average(difference**2) ** 0.5,
    }
    attrs = labelled | {"long_name": f"difference in {quantity.long_name}", SOURCE: "compare"}
    result = xr.Dataset({"difference": (difference.dims, difference.data, attrs)}, ours.coords)
    result = result.assign({key: value.assign_attrs(labelled) for key, value in sized.items()})
    result = result.assign(
        r=average(first * second) / (our_spread * their_spread), std_ratio=our_spread / their_spread
    )
    return with_inputs(result, [*inputs_of(ds), *inputs_of(other)])
