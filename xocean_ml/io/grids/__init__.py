"""Any producer's gridded files as one tidy, lazy Dataset."""

from xocean_ml.io.grids.reading import open_grid

__all__ = ["open_grid"]
