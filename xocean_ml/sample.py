"""The files that ship with the package."""

from pathlib import Path

import xarray as xr

_PACKAGE = Path(__file__).parent
#: The recipes: inside the package once installed, beside it in a checkout.
PRODUCTS = _PACKAGE / "products" if (_PACKAGE / "products").is_dir() else _PACKAGE.parent / "products"


def sample_grid() -> xr.Dataset:
    """Monthly surface climatologies at 2 degrees, from NOAA and NASA: old and coarse, for examples."""
    return xr.load_dataset(PRODUCTS / "data" / "surface_2deg.nc")
