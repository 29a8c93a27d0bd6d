"""A recipe that builds in a moment, for tests of the machinery around it."""

import xarray as xr

from tests.product import layouts


def write_inputs(folder):
    """A 10-degree surface grid and simulated PMEL samples of it, with a recipe beside them."""
    grid = layouts.surface_fields()
    grid.to_netcdf(folder / "surface.nc")
    truth = grid.assign(dms=(0.5 + grid.par / 15).drop_attrs(deep=False).assign_attrs(units="nmol L-1"))
    layouts.write_pmel(folder / "pmel.dat", truth, samples=400)
    (folder / "small.toml").write_text("""
target = "dms"
observations = { path = "pmel.dat", quality_control = "wang2020" }
grids.surface.path = "surface.nc"
model = { method = "linear", predictors = ["log(par)", "sst"], validation = "none" }
derived.dms_flux.verb = "flux"
tables.flux = { statistic = "total", variable = "dms_flux", by = "hemisphere" }
metadata.climatology_period = "2002-2011"
""")
    return folder / "small.toml"


def numbers(path):
    return xr.load_dataset(path, decode_times=False).drop_attrs()
