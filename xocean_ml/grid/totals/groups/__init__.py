"""The `by=` of means and totals: the share of each cell that belongs to each group."""

from xocean_ml.grid.totals.groups.grouping import Grouping
from xocean_ml.grid.totals.groups.keys import By, groupings

__all__ = ["By", "Grouping", "groupings"]
