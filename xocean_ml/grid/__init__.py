"""Geometry: axes, cells, regridding, collocation, basins and totals."""
