"""`ds.tracer.plot`."""

from xocean_ml.plot.change.methods import ChangePlots
from xocean_ml.plot.methods.curves import CurvePlots
from xocean_ml.plot.methods.depth import DepthPlots
from xocean_ml.plot.methods.maps import MapPlots
from xocean_ml.plot.methods.statistics import StatisticsPlots


class DatasetPlots(MapPlots, DepthPlots, CurvePlots, StatisticsPlots, ChangePlots):
    """Figures of a grid or of samples. Each method returns a Matplotlib Figure.

    "sigma0", "potential_temperature" and "aou" are derived where the Dataset lacks them. A selection without
    values, or with a dimension that the figure cannot show, raises ValueError.
    """
