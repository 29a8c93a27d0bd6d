"""Archive-ready NetCDF and Zarr output."""

from xocean_ml.io.netcdf.writing import to_netcdf, to_zarr

__all__ = ["to_netcdf", "to_zarr"]
