"""How a map or a series changes over the years."""
