"""`model.plot`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from xocean_ml.analysis.statistics import taylor_statistics
from xocean_ml.learn.features.predictors import Predictor
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.model import Model
from xocean_ml.learn.validation.skill import scores_on_both_scales
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.canvas import Canvas, colour
from xocean_ml.plot.parts.colours import choose_colours
from xocean_ml.plot.parts.density import draw_dots
from xocean_ml.plot.parts.selection import dataset_argument
from xocean_ml.plot.points import scatter_map
from xocean_ml.plot.tables import taylor_canvas
from xocean_ml.quantities.cf import QUANTITY
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.provenance import is_simulated

_MOST_CRUISES = 40


def _suited(model: Model, samples: xr.Dataset) -> tuple[Model, Samples]:
    """The model that suits the samples' kind of predictors, and those samples that it can predict."""
    samples = dataset_argument(samples, "samples")
    return model.suited_to(samples), model.samples_in(samples)


class ModelPlots:
    """Figures of a model's skill and workings. Each method returns a Matplotlib Figure.

    `title` replaces the title, and `ax` is the Axes to draw in. Figures of held-out samples raise ValueError
    for a model that was not validated.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._attrs = {QUANTITY: model.target.quantity, "units": model.target.units}
        self._scale_name = "logarithm" if model.target.transform == "log" else model.target.transform
        self._name = labels.long_name(model.target.name, self._attrs)

    def _simulated(self, ds: xr.Dataset | None = None) -> bool:
        return self._model.simulated or (ds is not None and is_simulated(ds))

    def _source(self, samples: xr.Dataset | None) -> str:
        return "given samples" if samples is not None else f"held-out samples ({self._model.skill.index[0]})"

    def predicted_vs_observed(
        self,
        samples: xr.Dataset | None = None,
        *,
        density: bool | None = None,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """Predictions against observations, with the scores.

        Parameters
        ----------
        samples
            By default the held-out ones. Scores on others are independent only if the model was not fitted to
            them.
        density
            Whether to colour the dots by how crowded they are. By default, above 500 samples.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
        >>> figure = model.plot.predicted_vs_observed()
        """
        model, target = self._model, self._model.target
        if samples is None:
            observed, predicted = model.held_out[["observed", "predicted"]].to_numpy().T
            found: Any = model.skill.iloc[0]
        else:
            model, read = _suited(model, samples)
            target, observed, fitted = model.target, read.values, model.fitted(read)
            predicted, found = target.mean(fitted), scores_on_both_scales(target, observed, fitted)
        pairs = np.array([observed, predicted])
        if not (pairs := pairs[:, np.isfinite(pairs).all(axis=0)]).size:
            raise ValueError("The model predicts none of these samples. Pass samples from its region.")
        log = target.transform != "none" and pairs.min() > 0
        scale: Any = "log" if log else "linear"
        ends = np.log([pairs.min(), pairs.max()]) if log else np.array([pairs.min(), pairs.max()])
        ends = ends + np.array([-1, 1]) * (np.ptp(ends) / 25 or 0.5)
        ends = np.exp(ends) if log else ends
        canvas = Canvas(ax, (5.6, 5.4))
        panel = canvas.ax
        draw_dots(canvas, pairs[0], pairs[1], (log, log), density)
        panel.plot(ends, ends, color="black", linewidth=0.8)
        xlabel, ylabel = (
            labels.with_units(f"{side} {self._name}", target.units) for side in ("Observed", "Predicted")
        )
        panel.set(xscale=scale, yscale=scale, xlim=ends, ylim=ends, xlabel=xlabel, ylabel=ylabel, aspect=1)
        for axis in (panel.xaxis, panel.yaxis) if log else ():
            labels.log_ticks(axis, *ends)
        lines = [f"R² = {labels.number(found['r2'])}"]
        if target.transform != "none":
            lines.append(f"R² of the {target.transform} = {labels.number(found['r2_transformed'])}")
        for key, label in (("rmse", "RMSE"), ("mae", "MAE"), ("bias", "Bias")):
            lines.append(f"{label} = {labels.number(found[key])} {labels.typeset(target.units)}".strip())
        lines.append(f"n = {int(found['n']):,}")
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0}
        panel.text(0.03, 0.97, "\n".join(lines), transform=panel.transAxes, va="top", size="small", bbox=box)
        return canvas.finish(title, f"Skill on {self._source(samples)}", self._simulated(samples))

    def taylor(
        self,
        samples: xr.Dataset | None = None,
        others: Mapping[str, Model] | None = None,
        *,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """A Taylor diagram on the fitted scale: correlation as the angle, relative spread as the radius.

        Parameters
        ----------
        samples
            On these, small dots are an ensemble's members. Without, each model is drawn on its own held-out
            samples, and small dots are the folds, since members are not kept from validation.
        others
            Models to compare, by label.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> cruises = xo.simulated.dms_cruises(400)
        >>> model = cruises.tracer.fit("dms", ["par", "log(mld)"], "linear")
        >>> figure = model.plot.taylor(others={"light alone": cruises.tracer.fit("dms", ["par"], "linear")})
        """
        own = self._model.method if self._model.method not in (others or {}) else "this model"
        models, tables = {own: self._model, **(others or {})}, dict[str, pd.DataFrame]()
        forward = self._model.target.forward
        for label, model in models.items():
            if not isinstance(model, Model):
                raise TypeError(f"others maps labels to Models, but {label!r} is a {type(model).__name__}.")
            if samples is None:
                held = model.held_out
                folds = [rows for _, rows in held.groupby("fold") if rows["observed"].nunique() > 1]
                parts = [held, *folds] if len(folds) > 1 else [held]
                pairs: list[tuple[Any, Any]] = [(rows["observed"], rows["predicted"]) for rows in parts]
            else:
                model, read = _suited(model, samples)
                fitted = [model.fitted(read)]
                if model.regressor.member_count > 1:
                    fitted += list(model.fitted(read, members=True))
                pairs = [(read.values, model.target.mean(row)) for row in fitted]
            with np.errstate(divide="ignore", invalid="ignore"):
                tables[label] = pd.concat(
                    taylor_statistics(forward(truth), {str(number or "all"): forward(estimate)})
                    for number, (truth, estimate) in enumerate(pairs)
                )
        canvas = taylor_canvas(pd.concat(tables), ax, "folds" if samples is None else "members")
        subject = labels.heading(self._model.target.name, self._attrs)
        if self._model.target.transform != "none":
            subject += f" ({self._model.target.transform})"
        simulated = self._simulated(samples) or any(model.simulated for model in models.values())
        return canvas.finish(title, f"{subject}, {self._source(samples)}", simulated)

    def importance(self, *, title: str | None = None, ax: Panel | None = None) -> Figure:
        """The rise in held-out RMSE when each predictor is shuffled, largest at the top.

        Parameters
        ----------
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)", "sst"], "linear")
        >>> figure = model.plot.importance()
        """
        rises, target = self._model.importance, self._model.target
        canvas = Canvas(ax, (7, 1.7 + 0.38 * max(len(rises), 3)))
        canvas.ax.barh(range(len(rises)), rises.to_numpy(), color=colour(0))
        canvas.ax.set_yticks(
            range(len(rises)), [labels.wrapped(labels.predictor(label)) for label in rises.index]
        )
        canvas.ax.axvline(0, color="black", linewidth=0.8)
        label = "Rise in held-out RMSE when shuffled"
        if target.transform == "none":
            label = labels.with_units(label, target.units)
        else:
            label += f",\nin the {self._scale_name} of {self._name}"
        canvas.ax.set(xlabel=label, ylim=(len(rises) - 0.4, -0.6))
        return canvas.finish(title, f"Importance of the predictors of {self._name}", self._simulated())

    def offsets(self, *, title: str | None = None, ax: Panel | None = None) -> Figure:
        """Each cruise's offset with its 90 % interval, and the part taken off; of many, the 40 clearest.

        Parameters
        ----------
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> model = xo.simulated.barium_bottles().tracer.fit("barium", ["silicate", "nitrate"], "linear")
        >>> figure = model.plot.offsets()
        """
        table, target = self._model.offsets, self._model.target
        if table.empty:
            raise ValueError("This model has no offsets. Fit it to samples with positions and a 'cruise'.")
        clearest = (table["offset"] / table["error"]).abs().nlargest(_MOST_CRUISES).index
        shown = table.loc[clearest].sort_values("offset")
        canvas, rows = Canvas(ax, (6.4, 2 + 0.17 * max(len(shown), 6))), range(len(shown))
        key = {
            "Offset, with its 90 % interval": canvas.ax.errorbar(
                shown["offset"],
                rows,
                xerr=shown["error"],
                fmt="o",
                markersize=4,
                color=colour(0),
                linewidth=1,
            ),
            "Taken off": canvas.ax.scatter(shown["removed"], rows, marker="|", color=colour(1), zorder=3),
        }
        canvas.ax.set_yticks(rows, [str(label)[:30] for label in shown.index], size=8)
        canvas.ax.axvline(0, color="black", linewidth=0.8)
        if target.transform == "none":
            label = labels.with_units("Offset", target.units)
        else:
            label = f"Offset in the {self._scale_name} of {self._name}"
        canvas.ax.set(xlabel=label, ylim=(-0.7, len(shown) - 0.3))
        canvas.legend(key, below=True)
        some = f"{len(shown)} of {len(table)}" if len(shown) < len(table) else len(table)
        return canvas.finish(title, f"Offsets of {some} cruises in {self._name}", self._simulated())

    def partial_dependence(
        self,
        ds: xr.Dataset,
        predictors: str | Sequence[str] | None = None,
        *,
        title: str | None = None,
        ax: Panel | None = None,
    ) -> Figure:
        """The mean prediction as each predictor spans its range, shaded beyond the training samples.

        Parameters
        ----------
        ds
            The grid or samples over which to average.
        predictors
            Their names. By default all that have one value, which leaves out position. `ax` suits only one.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> cruises = xo.simulated.dms_cruises(400)
        >>> figure = cruises.tracer.fit("dms", ["par", "log(mld)"], "linear").plot.partial_dependence(cruises)
        """
        model, ds = self._model, dataset_argument(ds, "ds")
        known = {
            predictor.name: predictor for predictor in model.encoder.predictors if predictor.column_count == 1
        }
        if model.drift and model.knows_years:
            known["year"] = Predictor("year", low=model.drift.first, high=model.drift.last)
        names = [predictors] if isinstance(predictors, str) else predictors
        names = list(known) if names is None else names
        if not names or (ax is not None and len(names) > 1):
            raise ValueError("Name at least one predictor that has one value, and exactly one with ax=.")
        curves = [model.partial_dependence(ds, name) for name in names]
        size = (3.3, 2.6) if len(curves) > 1 else (5.6, 4)
        canvas, key = Canvas(ax, size, len(curves), 2 if len(curves) == 4 else 3), {}
        for number, (panel, curve) in enumerate(zip(canvas.panels, curves, strict=True)):
            predictor, steps = known[str(curve.dims[0])], curve[curve.dims[0]]
            panel.plot(steps.values, curve.values, color=colour(0))
            if predictor.low is not None and predictor.high is not None:
                for start, stop in ((float(steps[0]), predictor.low), (predictor.high, float(steps[-1]))):
                    if start < stop:
                        key["Beyond the training samples"] = panel.axvspan(start, stop, color="#dddddd", lw=0)
            panel.set_xlabel(labels.wrapped(labels.axis_label(predictor.name, steps.attrs), 44), size=9)
            panel.grid(alpha=0.25)
            if number:
                panel.sharey(canvas.ax)
            if number % canvas.columns == 0:
                panel.set_ylabel(labels.axis_label(model.target.name, self._attrs), size=9)
        canvas.ax.autoscale(axis="y")
        canvas.legend(key, below=True)
        return canvas.finish(title, f"Partial dependence of {self._name}", self._simulated(ds))

    def coverage(self, *, title: str | None = None, ax: Panel | None = None) -> Figure:
        """The share of held-out samples inside, above and below their 90 % intervals, by predicted value.

        Parameters
        ----------
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
        >>> figure = model.plot.coverage()
        """
        held = self._model.held_out.dropna(subset=["lower", "upper"]).sort_values("predicted")
        if held.empty:
            raise ValueError("Held-out intervals need several folds. Fit the model with validation='blocks'.")
        above, below = held["observed"] > held["upper"], held["observed"] < held["lower"]
        outcomes = {
            "Inside the interval": ~(above | below),
            "Observed above it": above,
            "Observed below it": below,
        }
        groups = np.array_split(np.arange(len(held)), int(np.clip(len(held) // 30, 1, 10)))
        canvas = Canvas(ax, (6.8, 4.4))
        base, key = np.zeros(len(groups)), dict[str, Any]()
        for shade, (label, outcome) in zip((5, 1, 0), outcomes.items(), strict=True):
            shares = np.array([100 * outcome.iloc[rows].mean() for rows in groups])
            key[label] = canvas.ax.bar(range(len(groups)), shares, bottom=base, color=colour(shade))
            base = base + shares
        key["Aim: 90 %"] = canvas.ax.axhline(90, color="black", linestyle="--", linewidth=1)
        medians = [labels.number(held["predicted"].iloc[rows].median()) for rows in groups]
        canvas.ax.set_xticks(range(len(groups)), medians)
        label = labels.with_units(f"Predicted {self._name}", self._model.target.units)
        canvas.ax.set(
            xlabel=f"{label}: medians of equal groups", ylabel="Share of the samples (%)", ylim=(0, 100)
        )
        canvas.legend(key, below=True, ncols=4 if ax is None else 1, frameon=ax is not None)
        inside = 100 * outcomes["Inside the interval"].mean()
        default = f"90 % intervals hold {inside:.1f} % of {len(held):,} held-out samples"
        return canvas.finish(title, default, self._simulated())

    def residual_map(
        self,
        grid: xr.Dataset | None = None,
        *,
        title: str | None = None,
        ax: Panel | None = None,
        **style: Any,
    ) -> Figure:
        """A map of predicted minus observed for the held-out samples, averaged at each place.

        Parameters
        ----------
        grid
            A grid whose empty cells are drawn as land. By default the sample grid.
        title
            Replaces the title.
        ax
            The Axes to draw in, by default a new figure's.
        **style
            Any of `cmap`, and `vmin` and `vmax` in the target's unit.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
        >>> figure = model.plot.residual_map()
        """
        held = self._model.held_out
        errors = (held["predicted"] - held["observed"]).groupby([held["lat"], held["lon"]]).mean()
        if errors.empty:
            raise ValueError("The samples had no latitude and longitude. Use predicted_vs_observed().")
        points = {str(key): column.to_numpy() for key, column in errors.rename("value").reset_index().items()}
        attrs = {
            "long_name": "predicted minus observed",
            "units": self._model.target.units,
            SOURCE: "compare",
        }
        colours = choose_colours("residual", xr.Variable((), 0.0, attrs), points["value"], **style)
        default = f"Held-out errors in {self._name}, mean at each place"
        return scatter_map(points, colours, grid, ax).finish(title, default, self._simulated())
