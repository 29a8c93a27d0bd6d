"""From ship samples to global maps of ocean tracers. Importing this package registers `Dataset.tracer`."""

import lazy_loader

from xocean_ml import accessor as accessor
from xocean_ml.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
