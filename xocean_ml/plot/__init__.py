"""Figures. Those of a Dataset are under `ds.tracer.plot`, those of a model under `model.plot`."""

from xocean_ml.plot.tables import resolution_sensitivity, search_results, taylor

__all__ = ["resolution_sensitivity", "search_results", "taylor"]
