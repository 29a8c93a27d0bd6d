"""Fitting, validating, explaining and applying models."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["experiments", "splits"])
