"""Sections and profiles."""

from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.plot.methods.base import Plots
from xocean_ml.plot.parts.overlay import Names


class DepthPlots(Plots):
    def section(
        self,
        name: str | None = None,
        *,
        lat: float | None = None,
        lon: float | None = None,
        along: xr.Dataset | None = None,
        x: str | None = None,
        density: bool | float | Sequence[float] = False,
        month: int | None = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """Values against depth, along a parallel, a meridian or a cruise.

        Parameters
        ----------
        name
            The variable. It may be left out where the Dataset has one computed variable, or only one
            variable.
        lat, lon
            One of them, in degrees. Of a grid, the cells there; of samples, those within 2 degrees, or all.
        along
            Samples. The grid is drawn at their stations, under dots of their own values if they have any.
        x
            What a cruise is drawn against: "lat", "lon", or "distance" in the samples' order. By default
            whichever of latitude and longitude it covers more of.
        density
            True for lines of sigma-0, or their levels in kg m-3. They need temperature and salinity, or
            `sigma0`.
        month
            1 to 12. By default the steps are averaged by their length.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.
        **style
            Any of `cmap`, `vmin` and `vmax` (in the variable's unit), and `log`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.interior().tracer.plot.section("barium", lon=-160, density=True)
        """
        from xocean_ml.plot import sections

        line = {axis: at for axis, at in (("lat", lat), ("lon", lon)) if at is not None}
        return sections.section(self._chosen(name).in_month(month), line, along, x, density, title, ax, style)

    def profile(
        self,
        name: Names = None,
        lat: float | None = None,
        lon: float | None = None,
        *,
        month: int | None = None,
        label: str | None = None,
        color: Any = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """Values and their interval against depth, in the nearest cell or at the nearest station.

        Parameters
        ----------
        name
            The variable, or several: a list, or a mapping from labels to names.
        lat, lon
            The place, in degrees north and east.
        month
            1 to 12. By default the steps are averaged by their length.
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
        >>> figure = xo.simulated.interior().tracer.plot.profile(["nitrate", "silicate"], lat=30, lon=-160)
        """
        from xocean_ml.plot import sections

        if lat is None or lon is None:
            raise ValueError(
                "A profile needs a place. Pass lat= and lon=, in degrees, or use mean_profile()."
            )
        several = self._series(name, label, color, lambda chosen: chosen.in_month(month))
        return sections.profile(several, lat, lon, title, ax)

    def mean_profile(
        self,
        name: Names = None,
        basin: str | None = None,
        *,
        month: int | None = None,
        label: str | None = None,
        color: Any = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """The mean against depth, in a band of one standard deviation.

        Parameters
        ----------
        name
            The variable, or several: a list, or a mapping from labels to names.
        basin
            A basin such as "Pacific". By default everything.
        month
            1 to 12. By default the steps are averaged by their length.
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
        >>> ocean = xo.simulated.interior()
        >>> figure = ocean.tracer.plot.mean_profile("barium", "Pacific")
        >>> figure = ocean.tracer.plot.mean_profile("barium", "Atlantic", ax=figure.axes[0])
        """
        from xocean_ml.plot import distributions, sections

        several = self._series(name, label, color, lambda chosen: chosen.in_month(month))
        return sections.profiles(several, lambda chosen: distributions.mean_profile(chosen, basin), title, ax)
