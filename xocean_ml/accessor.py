"""`Dataset.tracer`. Each verb is a function whose first argument is the Dataset, imported on first use."""

from collections.abc import Callable
from functools import cache, wraps
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

import xarray as xr

from xocean_ml import verbs

if TYPE_CHECKING:
    from xocean_ml.plot.dataset import DatasetPlots

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@cache
def _marking(function: Callable[..., Any]) -> Callable[..., Any]:
    from xocean_ml.grid.geometry.marking import marked

    @wraps(function)
    def verb(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        return marked(result) if isinstance(result, xr.Dataset) else result

    return verb


class _Verb(Generic[Arguments, Result]):
    """Binds a function to the accessor's Dataset, so that it keeps its own signature and docstring."""

    def __init__(
        self, load: Callable[[], Callable[Concatenate[xr.Dataset, Arguments], Result]], marks: bool = True
    ) -> None:
        self.load = load
        #: Whether a Dataset that it returns is a map, whose cells must keep their sizes through selections.
        self.marks = marks

    def __get__(self, accessor: "TracerAccessor | None", owner: type) -> Callable[Arguments, Result]:
        function: Callable[..., Result] = self.load()
        if accessor is None:
            return function
        return MethodType(_marking(function) if self.marks else function, accessor.dataset)


@xr.register_dataset_accessor("tracer")
class TracerAccessor:
    """Map ocean tracers from samples. Verbs return new Datasets, so they chain."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds

    @property
    def dataset(self) -> xr.Dataset:
        """The Dataset, with any pint quantities as plain arrays."""
        from xocean_ml.quantities.lookup import plain

        return plain(self._ds)

    @property
    def plot(self) -> "DatasetPlots":
        """Maps, sections, profiles and other figures."""
        from xocean_ml.plot.dataset import DatasetPlots

        return DatasetPlots(self.dataset)

    quality_control = _Verb(lambda: verbs.quality_control, marks=False)
    removed = _Verb(lambda: verbs.removed)
    climatology = _Verb(lambda: verbs.climatology)
    regrid = _Verb(lambda: verbs.regrid)
    collocate = _Verb(lambda: verbs.collocate)
    bin = _Verb(lambda: verbs.bin_samples)
    fill_gaps = _Verb(lambda: verbs.fill_gaps)
    basins = _Verb(lambda: verbs.basins)
    mean = _Verb(lambda: verbs.mean, marks=False)
    total = _Verb(lambda: verbs.total, marks=False)
    trend = _Verb(lambda: verbs.trend)
    anomalies = _Verb(lambda: verbs.anomalies)
    on_density = _Verb(lambda: verbs.on_density)
    rescale = _Verb(lambda: verbs.rescale)
    emissions = _Verb(lambda: verbs.emissions)

    derive = _Verb(lambda: verbs.derive)
    encode = _Verb(lambda: verbs.encode)
    fit = _Verb(lambda: verbs.fit)
    search = _Verb(lambda: verbs.search)
    predict = _Verb(lambda: verbs.predict)

    flux = _Verb(lambda: verbs.flux)
    flux_formulas = _Verb(lambda: verbs.flux_formulas)
    barite_saturation = _Verb(lambda: verbs.barite_saturation)
    barium_star = _Verb(lambda: verbs.barium_star)
    barite_state = _Verb(lambda: verbs.barite_state)
    saturation_horizon = _Verb(lambda: verbs.saturation_horizon)

    perturb = _Verb(lambda: verbs.perturb)
    principal_components = _Verb(lambda: verbs.principal_components, marks=False)
    correlations = _Verb(lambda: verbs.correlations, marks=False)
    compare = _Verb(lambda: verbs.compare)
    suggest_samples = _Verb(lambda: verbs.suggest_samples)
    simulate_cruises = _Verb(lambda: verbs.simulate_cruises)
    at_sites = _Verb(lambda: verbs.at_sites)

    to_netcdf = _Verb(lambda: verbs.to_netcdf)
    to_emissions = _Verb(lambda: verbs.to_emissions)
    to_zarr = _Verb(lambda: verbs.to_zarr)


def tracer(ds: xr.Dataset) -> TracerAccessor:
    """The same as `ds.tracer`, in a form whose verbs editors and type checkers can see.

    Parameters
    ----------
    ds
        A grid, a section or samples.

    Returns
    -------
    TracerAccessor
        The verbs, with their real signatures.

    Examples
    --------
    >>> mean = xo.tracer(xo.sample_grid()).mean("sst")
    >>> print(f"{mean.sst:.0f} degC")
    18 degC
    """
    if not isinstance(ds, xr.Dataset):
        raise TypeError(
            f"tracer takes a Dataset, not a {type(ds).__name__}. For a DataArray, use to_dataset()."
        )
    return TracerAccessor(ds)
