"""The functions behind `Dataset.tracer`, imported on first use. verbs.pyi lists them, for type checkers too."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
