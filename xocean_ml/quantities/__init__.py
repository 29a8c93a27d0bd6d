"""What variables mean: the table of quantities, look-up, units and output attributes."""
