"""Each kind of plot, to a PNG in memory. The peer draws the same numbers with xarray and Matplotlib."""

import io
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

import xocean_ml as xo
from tests.benchmarks import inputs
from tests.benchmarks.harness import Case


def png(draw):
    draw()
    plt.savefig(io.BytesIO(), format="png", dpi=100)
    plt.close("all")


def case(label, ours, peer=None):
    if peer is None:
        return Case(label, partial(png, ours))
    return Case(label, partial(png, ours), "xarray and Matplotlib", partial(png, peer))


def panel():
    return plt.subplots(layout="constrained")[1]


def of_a_surface(size, ds):
    plot, dms = ds.tracer.plot, ds.dms
    area = np.cos(np.radians(ds.lat)).broadcast_like(dms).transpose(*dms.dims)

    def histogram():
        known = np.isfinite(dms.values)
        panel().hist(dms.values[known], 50, weights=area.values[known])

    def cycles():
        means = [dms.weighted(area.where(half, 0)).mean(["lat", "lon"]) for half in (ds.lat > 0, ds.lat < 0)]
        panel().plot(ds.month, np.transpose(means))

    rows = {
        "monthly": (
            partial(plot.monthly, "dms"),
            partial(dms.plot, col="month", col_wrap=3, figsize=(11, 9), robust=True),
        ),
        "zonal_mean": (partial(plot.zonal_mean, "dms"), lambda: dms.mean(["month", "lon"]).plot(ax=panel())),
        "seasonal_cycle": (partial(plot.seasonal_cycle, "dms"), cycles),
        "histogram": (partial(plot.histogram, "dms", None), histogram),
        "scatter": (
            partial(plot.scatter, "par", "dms"),
            lambda: panel().plot(ds.par.values.ravel(), dms.values.ravel(), "."),
        ),
    }
    for name, (ours, peer) in rows.items():
        yield case(f"`plot.{name}`, {size}", ours, peer)


def plots():
    year = inputs.dms_field()
    yield from of_a_surface("a 10-degree year", year.tracer.regrid(10))
    yield from of_a_surface("a 1-degree year", year)
    atlas = inputs.woa()
    plot, silicate = atlas.tracer.plot, atlas.silicate
    yield case(
        "`plot.section`, the WOA grid",
        partial(plot.section, "silicate", lon=-150.5),
        lambda: silicate.sel(lon=-150.5).plot(ax=panel(), robust=True),
    )
    yield case(
        "`plot.profile`, the WOA grid",
        partial(plot.profile, "silicate", 30.5, -150.5),
        lambda: silicate.sel(lat=30.5, lon=-150.5).plot(ax=panel(), y="depth"),
    )

    def mean_profile():
        weighted = silicate.weighted(np.cos(np.radians(atlas.lat)))
        mean, spread = weighted.mean(["lat", "lon"]), weighted.std(["lat", "lon"])
        panel().fill_betweenx(atlas.depth, mean - spread, mean + spread)

    yield case("`plot.mean_profile`, the WOA grid", partial(plot.mean_profile, "silicate"), mean_profile)


def plots_without_a_peer():
    year, samples = inputs.dms_field().tracer.flux(), inputs.dms_samples(2000, 30)
    plot, names = year.tracer.plot, ["sst", "par", "mld"]
    model = samples.tracer.fit("dms", names, "linear")
    of_the_year = {
        "polar": partial(plot.polar, "dms"),
        "difference": partial(plot.difference, year.tracer.rescale("dms", 1.1), "dms"),
        "perturbations": year.tracer.perturb(model).tracer.plot.perturbations,
        "monthly_totals": plot.monthly_totals,
        "gyre_seasonality": plot.gyre_seasonality,
        "observed_vs_modelled": partial(plot.observed_vs_modelled, samples, "dms"),
        "principal_components": partial(plot.principal_components, names),
        "correlations": partial(plot.correlations, "dms", names),
    }
    for name, draw in of_the_year.items():
        yield case(f"`plot.{name}`, a 1-degree year", draw)
    yield case("`plot.levels`, the WOA grid", partial(inputs.woa().tracer.plot.levels, "silicate"))
    yield case("`plot.samples`, 2000 samples", partial(samples.tracer.plot.samples, "dms"))
    for name in ("predicted_vs_observed", "taylor", "importance", "offsets", "coverage", "residual_map"):
        yield case(f"`model.plot.{name}`, 2000 samples", getattr(model.plot, name))
    yield case(
        "`model.plot.partial_dependence`, 2000 samples", partial(model.plot.partial_dependence, samples)
    )
    ranking = samples.tracer.search("dms", names, "linear")
    yield case("`xo.plot.search_results`, 7 subsets", partial(xo.plot.search_results, ranking))
    yield case("`xo.plot.flux_formulas`", partial(xo.plot.flux_formulas, year.tracer.flux_formulas()))


GROUPS = [plots, plots_without_a_peer]
