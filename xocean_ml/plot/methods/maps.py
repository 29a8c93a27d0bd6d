"""Maps of a grid or of samples."""

from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.plot import maps
from xocean_ml.plot.methods.base import Plots
from xocean_ml.plot.parts.contours import Contoured


class MapPlots(Plots):
    def map(
        self,
        name: str | None = None,
        *,
        month: int | None = None,
        depth: Any = None,
        contours: Contoured = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """A map, by default of the time mean at the top level. Samples are drawn as by `samples`.

        Parameters
        ----------
        name
            The variable. It may be left out where the Dataset has one computed variable, or only one
            variable.
        month
            1 to 12. By default the steps are averaged by their length.
        depth
            In m, for the nearest level. By default the top one. For samples, as in `samples`.
        contours
            A second variable to draw as lines, alone or with levels in its own unit: `"sst"` or `("sst", [10,
            15])`.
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
        >>> figure = xo.simulated.surface().tracer.plot.map("dms", month=7, contours=("sst", [10, 20]))
        """
        if Axes.of(self._ds).layout == "points":
            if contours is not None:
                raise ValueError("Contours need a grid, and this Dataset holds samples. Leave out contours=.")
            return self.samples(name, month=month, depth=depth, title=title, ax=ax, **style)
        chosen = self._chosen(name).at_depth(depth).in_month(month)
        return maps.single(chosen, title, ax, style, contours=contours)

    def monthly(
        self,
        name: str | None = None,
        *,
        depth: float | None = None,
        contours: Contoured = None,
        title: str | None = None,
        **style: Any,
    ) -> Figure:
        """A map for each calendar month in the Dataset, on one colour scale.

        Parameters
        ----------
        name
            The variable. It may be left out where the Dataset has one computed variable, or only one
            variable.
        depth
            In m, for the nearest level. By default the top one.
        contours
            A second variable to draw as lines, alone or with levels in its own unit: `"sst"` or `("sst", [10,
            15])`.
        title
            Replaces the title.
        **style
            Any of `cmap`, `vmin` and `vmax` (in the variable's unit), and `log`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.surface().sel(month=[1, 4, 7]).tracer.plot.monthly("dms")
        """
        return maps.monthly(self._chosen(name).at_depth(depth), title, style, contours)

    def levels(
        self,
        name: str | None = None,
        depths: Sequence[float] = maps.DEPTHS,
        *,
        month: int | None = None,
        contours: Contoured = None,
        title: str | None = None,
        **style: Any,
    ) -> Figure:
        """A map for each depth, on one colour scale. The result of `on_density` gets one for each surface.

        Parameters
        ----------
        name
            The variable. It may be left out where the Dataset has one computed variable, or only one
            variable.
        depths
            In m, each for the nearest level. By default those of 0, 1000, 2000 and 4000 that the grid
            reaches.
        month
            1 to 12. By default the steps are averaged by their length.
        contours
            A second variable to draw as lines, alone or with levels in its own unit: `"sst"` or `("sst", [10,
            15])`.
        title
            Replaces the title.
        **style
            Any of `cmap`, `vmin` and `vmax` (in the variable's unit), and `log`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = xo.simulated.interior().tracer.plot.levels("barium", [0, 2000])
        """
        return maps.levels(self._chosen(name).in_month(month), depths, title, style, contours)

    def polar(
        self,
        name: str | None = None,
        hemisphere: str = "south",
        *,
        edge: float = 45,
        month: int | None = None,
        depth: float | None = None,
        contours: Contoured = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """An equal-area map around a pole.

        Parameters
        ----------
        name
            The variable. It may be left out where the Dataset has one computed variable, or only one
            variable.
        hemisphere
            "south" or "north".
        edge
            The latitude at which the map ends, in degrees.
        month
            1 to 12. By default the steps are averaged by their length.
        depth
            In m, for the nearest level. By default the top one.
        contours
            A second variable to draw as lines, alone or with levels in its own unit: `"sst"` or `("sst", [10,
            15])`.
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
        >>> figure = xo.simulated.surface().tracer.plot.polar("dms", "south", month=1)
        """
        return maps.polar(
            self._chosen(name).at_depth(depth).in_month(month), hemisphere, edge, title, ax, style, contours
        )

    def difference(
        self,
        other: xr.Dataset,
        name: str | None = None,
        *,
        other_name: str | None = None,
        month: int | None = None,
        depth: float | None = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """A map of this product minus `other`, which is regridded and converted as by `compare`.

        Parameters
        ----------
        other
            The other product.
        name
            The variable. It may be left out where the Dataset has one computed variable, or only one
            variable.
        other_name
            Its variable, where the name or the meaning does not find it.
        month
            1 to 12. By default the steps are averaged by their length.
        depth
            In m, for the nearest level. By default the top one.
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
        >>> grid = xo.sample_grid()[["sst"]]
        >>> figure = grid.tracer.plot.difference(grid.tracer.regrid(10), "sst")
        """
        change = maps.difference(self._chosen(name), other, other_name, month, depth)
        return maps.single(change, title, ax, style, "this product minus the other")

    def perturbations(
        self, *, month: int | None = None, depth: float | None = None, title: str | None = None, **style: Any
    ) -> Figure:
        """A map for each experiment in the result of `perturb`, with its change in the total flux.

        Parameters
        ----------
        month
            1 to 12. By default the steps are averaged by their length.
        depth
            In m, for the nearest level. By default the top one.
        title
            Replaces the title.
        **style
            Any of `cmap`, `vmin` and `vmax` (in the variable's unit), and `log`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> clear = xo.sample_grid().assign(kd490=((), 0.06, {"units": "m-1"}))
        >>> figure = clear.tracer.perturb(xo.published("vs07")).tracer.plot.perturbations()
        """
        return maps.perturbations(self._ds, month, depth, title, style)

    def samples(
        self,
        name: str | None = None,
        grid: xr.Dataset | None = None,
        *,
        month: int | None = None,
        depth: float | tuple[float, float] | None = None,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """A map of where the samples were taken, coloured by the shallowest value at each place.

        Parameters
        ----------
        name
            The variable. It may hold text, such as "cruise".
        grid
            A grid whose empty cells are drawn as land. By default the sample grid.
        month
            1 to 12, to keep that month of any year.
        depth
            In m. It keeps the samples within 10 % or 10 m of it, whichever is more, or those in `(top,
            bottom)`.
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
        >>> figure = xo.simulated.barium_bottles().tracer.plot.samples("barium", depth=2000)
        """
        from xocean_ml.plot import points

        return points.samples(points.labelled(self._ds, name), grid, month, depth, title, ax, style)
