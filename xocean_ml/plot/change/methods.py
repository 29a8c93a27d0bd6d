"""The methods of `ds.tracer.plot` that draw change over the years."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.plot.methods.base import Plots
from xocean_ml.plot.parts.overlay import Names, series_of
from xocean_ml.plot.parts.selection import Selection


class ChangePlots(Plots):
    """Time series, trend maps, and time against depth or latitude."""

    def series(
        self,
        name: Names = None,
        by: str | Sequence[str] | Mapping[str, Any] | None = None,
        *,
        every: str | None = None,
        total: bool = False,
        trend: bool = False,
        depth: float | None = None,
        label: str | None = None,
        color: Any = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """A time series in its interval, of a dated map, of samples, or of a `mean` or `total` by year or time.

        Parameters
        ----------
        name
            The variable, or several.
        by
            Groups as for `mean`, such as "hemisphere" or `{"lat": 30}`. Each gets a curve.
        every
            "year", or "time" for each step. By default a record of over three years is drawn by year.
            Partial years are hollow diamonds.
        total
            Whether to draw the `total` and not the `mean`.
        trend
            Whether to add each curve's `trend` as a line, with its slope per year in the legend.
        depth
            In m, for the nearest level. By default all depths count.
        label, color, title, ax
            As for the other curves.

        Returns
        -------
        matplotlib.figure.Figure
            Its x axis counts years with their fractions; a whole year stands at its middle.

        Examples
        --------
        >>> years = xr.date_range("2000", periods=8, freq="YS")
        >>> dated = xo.sample_grid()[["sst"]].sel(month=7, drop=True).expand_dims(time=years)
        >>> figure = dated.tracer.plot.series("sst", by="hemisphere")
        """
        from xocean_ml.plot.change.series import series

        return series(series_of(self._ds, name, label, color), by, every, total, trend, depth, title, ax)

    def trend(
        self,
        name: str | None = None,
        *,
        level: float | None = None,
        depth: float | None = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """A map of the change per year, of a dated map or of the result of `trend`.

        Dots cover the cells whose trend is not significant, which means that its interval includes zero.

        Parameters
        ----------
        name
            The variable.
        level
            The share of true trends that the interval is meant to hold, by default 0.9.
        depth
            In m, for the nearest level. By default the top one.
        title, ax, **style
            As for `map`. The colours are centred on zero.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> years = xr.date_range("2000", periods=8, freq="YS")
        >>> dated = xo.sample_grid()[["sst"]].sel(month=7, drop=True).expand_dims(time=years)
        >>> warming = dated.assign(sst=dated.sst + 0.02 * (dated.time.dt.year - 2000))  # simulated
        >>> figure = warming.tracer.plot.trend("sst")
        """
        from xocean_ml.plot.change.trend import trend

        return trend(Selection.of(self._ds, name), level, depth, title, ax, style)

    def hovmoller(
        self,
        name: str | None = None,
        against: str | None = None,
        *,
        every: str | None = None,
        depth: float | None = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """The `mean` against time and either depth or latitude. A climatology is drawn by month.

        Parameters
        ----------
        name
            The variable, on a grid, in samples, or in a `mean` by year or time and by depth or latitude.
        against
            "depth" or "lat". By default depth, if the variable has levels.
        every
            "year", or "time" for each step. By default a record of over three years is drawn by year.
        depth
            In m, for the nearest level against latitude. By default all depths count.
        title, ax, **style
            As for `map`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.sample_grid().tracer.plot.hovmoller("mld", against="lat")
        """
        from xocean_ml.plot.change.hovmoller import hovmoller

        return hovmoller(Selection.of(self._ds, name), against, every, depth, title, ax, style)
