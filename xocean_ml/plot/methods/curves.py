"""Means and totals against latitude or month."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.plot.methods.base import Plots
from xocean_ml.plot.parts.overlay import Names, series_of
from xocean_ml.plot.parts.selection import main_variables


class CurvePlots(Plots):
    def zonal_mean(
        self,
        name: Names = None,
        *,
        width: float | None = None,
        month: int | None = None,
        depth: float | None = None,
        label: str | None = None,
        color: Any = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """The `mean` and its interval against latitude.

        Parameters
        ----------
        name
            The variable, or several: a list, or a mapping from labels to names.
        width
            That of the bands, in degrees. By default it suits the grid.
        month
            1 to 12. By default the steps are averaged by their length.
        depth
            In m, for the nearest level. By default all depths are averaged.
        label, color
            The curve's name in the legend, and its colour. `color` may list one for each name.
        title
            Replaces the title.
        ax
            The Axes to draw in. Curves that are already there stay, and the new ones take their unit.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.surface().tracer.plot.zonal_mean("dms", month=1)
        """
        from xocean_ml.plot import curves

        several = self._series(
            name, label, color, lambda one: curves.at_any_depth(one, depth).in_month(month)
        )
        return curves.zonal_mean(several, width, title, ax)

    def seasonal_cycle(
        self,
        name: Names = None,
        *,
        hemisphere: str | None = None,
        depth: float | None = None,
        label: str | None = None,
        color: Any = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """The `mean` and its interval by calendar month.

        Parameters
        ----------
        name
            The variable, or several: a list, or a mapping from labels to names.
        hemisphere
            "north" or "south" for that one alone, or "both" for one curve of the whole. By default a curve
            for each.
        depth
            In m, for the nearest level. By default all depths are averaged.
        label, color
            The curve's name in the legend, and its colour. `color` may list one for each name.
        title
            Replaces the title.
        ax
            The Axes to draw in. Curves that are already there stay, and the new ones take their unit.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.surface().tracer.plot.seasonal_cycle("dms")
        """
        from xocean_ml.plot import curves

        several = self._series(name, label, color, lambda chosen: curves.at_any_depth(chosen, depth))
        return curves.seasonal_cycle(several, hemisphere, title, ax)

    def monthly_totals(
        self,
        name: Names = None,
        by: str | Mapping[str, Any] | None = None,
        *,
        label: str | None = None,
        color: Any = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """A flux's `total` and its interval in each calendar month. Several years are averaged.

        Parameters
        ----------
        name
            The flux, or several: a list, or a mapping from labels to names. It may be left out where there is
            one.
        by
            Adds a curve for each "hemisphere", "basin" or band of "lat", such as `{"lat": 30}` in degrees.
        label, color
            The curve's name in the legend, and its colour. `color` may list one for each name.
        title
            Replaces the title.
        ax
            The Axes to draw in. Curves that are already there stay, and the new ones take their unit.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.surface().tracer.flux().tracer.plot.monthly_totals(by="hemisphere")
        """
        from xocean_ml.plot import curves

        if name is None and len(fluxes := [n for n in main_variables(self._ds) if n.endswith("_flux")]) == 1:
            name = fluxes[0]
        return curves.monthly_totals(series_of(self._ds, name, label, color), by, title, ax)

    def gyre_seasonality(
        self, variables: Sequence[str] = ("dms", "chl"), *, title: str | None = None
    ) -> Figure:
        """Seasonal cycles in the subtropical gyres, each scaled from 0 to 1.

        The Dataset is a monthly grid with phosphate, or the result of `experiments.gyre_seasonality`.

        Parameters
        ----------
        variables
            The names of those to draw.
        title
            Replaces the title.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> sea = xo.simulated.surface()
        >>> sea["phosphate"] = (sea.nitrate / 16).drop_attrs(deep=False).assign_attrs(units="umol L-1")
        >>> figure = sea.tracer.plot.gyre_seasonality(["dms", "mld"])
        """
        from xocean_ml.plot import curves

        return curves.gyre_seasonality(
            self._ds, [variables] if isinstance(variables, str) else variables, title
        )
