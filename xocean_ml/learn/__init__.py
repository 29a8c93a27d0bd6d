"""Fitting, validating, explaining and applying models."""
