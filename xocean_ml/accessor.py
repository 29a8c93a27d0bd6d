"""`Dataset.tracer`. Each verb is a function whose first argument is the Dataset, imported on first use."""

import pkgutil
from collections.abc import Callable
from functools import cache, wraps
from types import MethodType
from typing import Any

import xarray as xr


@cache
def _marking(function: Callable[..., Any]) -> Callable[..., Any]:
    from xocean_ml.grid.geometry.marking import marked

    @wraps(function)
    def verb(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        return marked(result) if isinstance(result, xr.Dataset) else result

    return verb


class _Verb:
    """Binds a function to the accessor's Dataset, so that it keeps its own signature and docstring."""

    def __init__(self, location: str, marks: bool = True) -> None:
        self.location = f"xocean_ml.{location}"
        #: Whether a Dataset that it returns is a map, whose cells must keep their sizes through selections.
        self.marks = marks

    def __get__(self, accessor: "TracerAccessor | None", owner: type) -> Any:
        function = pkgutil.resolve_name(self.location)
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
    def plot(self) -> Any:
        """Maps, sections, profiles and other figures."""
        from xocean_ml.plot.dataset import DatasetPlots

        return DatasetPlots(self.dataset)

    quality_control = _Verb("io.observations.quality:quality_control", marks=False)
    removed = _Verb("io.observations.quality:removed")
    climatology = _Verb("grid.climatology:climatology")
    regrid = _Verb("grid.regrid.regridding:regrid")
    collocate = _Verb("grid.collocate.collocation:collocate")
    bin = _Verb("grid.bins:bin_samples")
    fill_gaps = _Verb("grid.fill.filling:fill_gaps")
    basins = _Verb("grid.geometry.basins:basins")
    mean = _Verb("grid.totals.summaries:mean", marks=False)
    total = _Verb("grid.totals.summaries:total", marks=False)
    trend = _Verb("analysis.change.trend:trend")
    anomalies = _Verb("analysis.change.anomalies:anomalies")
    on_density = _Verb("grid.isopycnals:on_density")
    rescale = _Verb("analysis.rescale:rescale")
    emissions = _Verb("analysis.emissions:emissions")

    derive = _Verb("learn.features.derived:derive")
    encode = _Verb("analysis.encode:encode")
    fit = _Verb("learn.fit:fit")
    search = _Verb("learn.search:search")
    predict = _Verb("learn.predict:predict")

    flux = _Verb("chemistry.flux:flux")
    flux_formulas = _Verb("analysis.flux_formulas:flux_formulas")
    barite_saturation = _Verb("chemistry.barite:barite_saturation")
    barium_star = _Verb("chemistry.barite:barium_star")
    barite_state = _Verb("chemistry.horizon:barite_state")
    saturation_horizon = _Verb("chemistry.horizon:saturation_horizon")

    perturb = _Verb("analysis.explain:perturb")
    principal_components = _Verb("analysis.statistics:principal_components", marks=False)
    correlations = _Verb("analysis.statistics:correlations", marks=False)
    compare = _Verb("analysis.statistics:compare")
    suggest_samples = _Verb("analysis.planning:suggest_samples")
    simulate_cruises = _Verb("analysis.simulate:simulate_cruises")
    at_sites = _Verb("analysis.sites:at_sites")

    to_netcdf = _Verb("io.netcdf:to_netcdf")
    to_emissions = _Verb("analysis.emission_files:to_emissions")
    to_zarr = _Verb("io.netcdf:to_zarr")
