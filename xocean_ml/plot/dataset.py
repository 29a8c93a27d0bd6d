"""`ds.tracer.plot`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.plot import maps
from xocean_ml.plot.change.methods import ChangePlots
from xocean_ml.plot.parts.contours import Contoured
from xocean_ml.plot.parts.overlay import Names, Series, series_of
from xocean_ml.plot.parts.selection import Selection, main_variables


class DatasetPlots(ChangePlots):
    """Figures of a grid or of samples. Each method returns a Matplotlib Figure.

    `name` may be left out where the Dataset has one computed variable, or only one variable. `title` replaces
    the title, and `ax` is the Axes to draw in. `month` is 1 to 12; by default steps are averaged by their
    length. `depth` is in m, and takes the nearest level. `style` is any of `cmap`, `vmin`, `vmax` and `log`.
    "sigma0", "potential_temperature" and "aou" are derived where the Dataset lacks them.
    A selection without values, or with a dimension that the figure cannot show, raises ValueError.

    Curves take several names: a list, or a mapping from labels to names. They also add to the curves in `ax`,
    in its units. `label` and `color` are the new curve's; `color` may list one for each name. `contours` is a
    second variable to draw as lines, alone or with levels in its own units: `"sst"` or `("sst", [10, 15])`.
    """

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds

    def _chosen(self, name: str | None) -> Selection:
        return Selection.of(self._ds, name)

    def _series(
        self, names: Names, label: str | None, color: Any, narrow: Callable[[Selection], Selection]
    ) -> list[Series]:
        return [replace(one, chosen=narrow(one.chosen)) for one in series_of(self._ds, names, label, color)]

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
