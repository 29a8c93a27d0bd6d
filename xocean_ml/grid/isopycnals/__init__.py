"""A Dataset on surfaces of constant density."""

from xocean_ml.grid.isopycnals.surfaces import on_density

__all__ = ["on_density"]
