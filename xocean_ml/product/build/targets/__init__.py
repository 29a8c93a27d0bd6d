"""From observations to the models of each target."""
