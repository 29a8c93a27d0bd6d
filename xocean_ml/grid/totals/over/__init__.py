"""The `over=` of means and totals, which reduces depth or time and keeps the map."""
