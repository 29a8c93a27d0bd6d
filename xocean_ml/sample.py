"""The files that ship with the package."""

from pathlib import Path

import xarray as xr

_PACKAGE = Path(__file__).parent
#: The recipes: inside the package once installed, beside it in a checkout.
PRODUCTS = _PACKAGE / "products" if (_PACKAGE / "products").is_dir() else _PACKAGE.parent / "products"


def sample_grid() -> xr.Dataset:
    """Monthly surface climatologies at 2 degrees, from NOAA and NASA: old and coarse, for examples.

    Returns
    -------
    xarray.Dataset
        The fields along `month`, `lat` and `lon`, in memory. Each states its `units` and its `source`.

    Examples
    --------
    >>> grid = xo.sample_grid()
    >>> grid.sst.shape, grid.sst.units
    ((12, 90, 180), 'degree_Celsius')
    """
    # Imported here, since listing the recipes needs only their folder.
    from xocean_ml.grid.geometry.marking import marked
    from xocean_ml.io.locking import NETCDF_LOCK
    from xocean_ml.quantities.time.periods import AVERAGING_PERIOD

    with NETCDF_LOCK:
        grid = xr.load_dataset(PRODUCTS / "data" / "surface_2deg.nc", engine="netcdf4", lock=NETCDF_LOCK)
    for variable in grid.data_vars.variables.values():
        variable.attrs[AVERAGING_PERIOD] = "P1M"
    return marked(grid)
