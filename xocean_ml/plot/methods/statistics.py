"""Distributions, and how variables go together."""

from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.plot.methods.base import Plots
from xocean_ml.plot.parts.overlay import Names, series_of


class StatisticsPlots(Plots):
    def histogram(
        self,
        name: str | None = None,
        by: str | None = "basin",
        *,
        bins: int = 50,
        log: bool | None = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """The share of the ocean's volume, its area or the samples that lies in each range of values.

        Parameters
        ----------
        name
            The variable. It may be left out where the Dataset has one computed variable, or only one
            variable.
        by
            Stack the bars by "basin" or by "depth", or None for the whole.
        bins
            How many.
        log
            Whether the axis is logarithmic. By default it is for quantities that span decades, such as DMS.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.interior().tracer.plot.histogram("barium")
        """
        from xocean_ml.plot import distributions

        return distributions.histogram(self._chosen(name), by, bins, log, title, ax)

    def observed_vs_modelled(
        self,
        samples: xr.Dataset,
        name: Names = None,
        *,
        bins: int = 40,
        log: bool | None = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """Histograms of the samples and of this whole Dataset, which is weighted by area or volume.

        Parameters
        ----------
        samples
            The observations. They are converted to this Dataset's unit.
        name
            The variable, or several: a list, or a mapping from labels to names.
        bins
            How many.
        log
            Whether the axis is logarithmic. By default it is for quantities that span decades, such as DMS.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> cruises = xo.simulated.dms_cruises()
        >>> figure = xo.simulated.surface().tracer.plot.observed_vs_modelled(cruises, "dms")
        """
        from xocean_ml.plot import distributions

        return distributions.observed_vs_modelled(series_of(self._ds, name), samples, bins, log, title, ax)

    def scatter(
        self,
        x: str,
        y: str,
        *,
        colour: str | None = None,
        isopycnals: bool | float | Sequence[float] | None = None,
        density: bool | None = None,
        fit: bool = False,
        log: bool | tuple[bool, bool] | None = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """One property against another, in every sample or cell that has both.

        Parameters
        ----------
        x, y
            The variables.
        colour
            A third variable, which colours the dots. It may hold text, such as "cruise".
        isopycnals
            Temperature against salinity gets lines of density. Pass their levels in kg m-3, or False for none.
        density
            Whether to colour the dots by how crowded they are. By default, above 500 of them without `colour`.
        fit
            Whether to add the least-squares line on the scales of the axes.
        log
            Whether the axes are logarithmic: one value for both, or a pair.
        title, ax, **style
            As for `map`. `cmap`, `vmin` and `vmax` are those of `colour`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.sample_grid().tracer.plot.scatter("sss", "sst", colour="nitrate")
        """
        from xocean_ml.plot import points, relations

        third = None if colour is None else points.labelled(self._ds, colour)
        return relations.scatter(
            self._chosen(x), self._chosen(y), third, isopycnals, density, fit, log, title, ax, style
        )

    def principal_components(
        self, variables: Sequence[str], *, title: str | None = None, ax: Panel | None = None
    ) -> Figure:
        """The first two components: up to 20,000 points, coloured by month, and the loadings.

        Parameters
        ----------
        variables
            The names of two or more.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> cruises = xo.simulated.dms_cruises()
        >>> figure = cruises.tracer.plot.principal_components(["dms", "sst", "mld", "wind_speed"])
        """
        from xocean_ml.plot import relations

        return relations.principal_components(self._ds, variables, title, ax)

    def correlations(
        self,
        targets: str | Sequence[str],
        variables: Sequence[str],
        by: str | None = None,
        *,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """A heat map of Spearman's rank correlations.

        Parameters
        ----------
        targets
            One name or several, for the rows.
        variables
            The names for the columns.
        by
            "month" for each calendar month apart. By default all points are pooled.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.dms_cruises().tracer.plot.correlations("dms", ["sst", "mld", "wind_speed"])
        """
        from xocean_ml.plot import relations

        return relations.correlations(self._ds, targets, variables, by, title, ax)
