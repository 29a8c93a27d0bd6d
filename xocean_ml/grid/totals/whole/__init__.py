"""Means and totals that reduce the map to one number for each group."""
