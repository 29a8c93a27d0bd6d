import calendar

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.lines import Line2D

from xocean_ml.plot import curves
from xocean_ml.plot.parts.canvas import PALETTE
from xocean_ml.quantities.cf import QUANTITY

CURVES = {
    "zonal_mean": {"month": 1},
    "seasonal_cycle": {"hemisphere": "south"},
    "profile": {"lat": 45, "lon": 45},
    "mean_profile": {"month": 1},
}
DAYS = np.array([calendar.monthrange(2001, month)[1] for month in range(1, 13)])
#: 1 umol m-2 d-1 of DMS over the whole globe, in Tg S a day.
DAILY = 4 * np.pi * 6.371e6**2 * 32.06e-18


def legend(figure):
    """The only legend's labels, with the colour of each line."""
    (box,) = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    pairs = zip(box.get_texts(), box.legend_handles, strict=True)
    lines = {text.get_text(): line for text, line in pairs if isinstance(line, Line2D)}
    return {label: line.get_color() for label, line in lines.items() if line.get_linestyle() != "None"}


def values(line, method):
    return line.get_xdata() if "profile" in method else line.get_ydata()


@pytest.fixture
def two(ocean):
    twice = (ocean.barium / 500).drop_attrs(deep=False)
    return ocean.assign(other=twice.assign_attrs({"units": "umol/kg", QUANTITY: "barium"}))


@pytest.fixture
def fluxes():
    ds = xr.Dataset(
        coords={"month": np.arange(1, 13), "lat": np.arange(-75.0, 90, 30), "lon": np.arange(30.0, 360, 60)}
    )
    flux = (0 * ds.month + 2 + np.sign(ds.lat) + 0 * ds.lon).assign_attrs(units="umol m-2 d-1")
    return ds.assign(dms_flux=flux, dms_twice=(flux / 500).assign_attrs(units="mmol m-2 d-1"))


@pytest.mark.parametrize("method", CURVES)
def test_a_list_is_overlaid_in_the_first_ones_units(two, method):
    figure = getattr(two.tracer.plot, method)(["barium", "other"], **CURVES[method])
    first, second = figure.axes[0].lines
    np.testing.assert_allclose(values(second, method), 2 * values(first, method))
    assert legend(figure) == {"barium": PALETTE[0], "other": PALETTE[1]}
    assert "(nmol kg⁻¹)" in figure.axes[0].get_xlabel() + figure.axes[0].get_ylabel()


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize("method", CURVES)
def test_later_calls_add_to_the_panel(two, method, own):
    draw, ax = getattr(two.tracer.plot, method), None if own else plt.subplots()[1]
    ax = draw({"_Ours $": "barium"}, ax=ax, title="(a)", **CURVES[method]).axes[0]
    draw("other", ax=ax, label="Theirs", **CURVES[method])
    figure = draw("other", ax=ax, color="black", **CURVES[method])
    assert legend(figure) == {"_Ours $": PALETTE[0], "Theirs": PALETTE[1], "other": "black"}
    np.testing.assert_allclose(values(ax.lines[1], method), 2 * values(ax.lines[0], method))
    assert ax.get_title() == "(a)"


def test_an_interval_is_converted_with_its_variable(two):
    ax = two.tracer.plot.profile(["other", "barium"], 45, 45, month=1).axes[0]
    column = two.barium[0].sel(lat=45, lon=45)
    band = ax.collections[0].get_paths()[0].get_extents().intervalx
    np.testing.assert_allclose(1000 * band, [column.min() - 2, column.max() + 3])


def test_curves_are_named_by_what_differs_and_the_callers_own_stay(ocean, simulated):
    figure, ax = plt.subplots()
    ax.plot([0, 1], [60, 60], color=PALETTE[0], label="Mooring")
    for month in (1, 7, 7):
        simulated(ocean).tracer.plot.zonal_mean(month=month, ax=ax)
    names = ["Mooring", *(f"Dissolved barium, {when}" for when in ("January", "July", "July (2)"))]
    assert legend(figure) == dict(zip(names, PALETTE, strict=False))
    assert "Jul" not in ax.get_title() and [text.get_text() for text in ax.texts] == ["Simulated"]
    ax.clear()
    ocean.tracer.plot.zonal_mean("temperature", ax=ax, label="Anew")
    assert legend(figure) == {"Anew": PALETTE[0]}


def test_a_deeper_profile_stays_in_view(ocean, cruise):
    ax = cruise.tracer.plot.profile(lat=45, lon=185).axes[0]
    ocean.tracer.plot.profile(lat=45, lon=185, ax=ax)
    assert ax.get_ylim()[0] >= 4000 and ax.get_ylim()[1] == 0


def test_models_have_colours_and_hemispheres_dashes(two):
    figure = two.tracer.plot.seasonal_cycle({"A": "barium", "B": "other"}, color=["red", "blue"])
    drawn = [(line.get_color(), line.get_linestyle()) for line in figure.axes[0].lines]
    assert drawn == [("red", "-"), ("red", "--"), ("blue", "-"), ("blue", "--")]
    assert legend(figure)["B, Southern Hemisphere"] == "blue"


def test_a_mean_profile_has_the_spread_of_its_values(cruise, ocean):
    ax = cruise.tracer.plot.mean_profile(basin="Pacific").axes[0]
    np.testing.assert_allclose(ax.lines[0].get_data(), [[0.041, 0.091], [10, 1000]])
    spread = np.std([0.040, 0.041, 0.042])
    band = ax.collections[0].get_paths()[0].get_extents().intervalx
    np.testing.assert_allclose(band, [0.041 - spread, 0.091 + spread])
    line = ocean.tracer.plot.mean_profile("temperature", month=1).axes[0].lines[0]
    expected = ocean.temperature[0].weighted(np.cos(np.radians(ocean.lat))).mean(["lat", "lon"])
    np.testing.assert_allclose(line.get_data(), [expected, ocean.depth])


def test_several_models_beside_the_samples(two, cruise, words):
    figure = two.tracer.plot.observed_vs_modelled(cruise, {"A": "barium", "B": "other"})
    a, b = (float(text.split()[-1][:-1]) for text in words(figure) if "share of the volume" in text)
    assert b == pytest.approx(2 * a, rel=0.01)


def test_monthly_totals(fluxes):
    figure = fluxes[["dms_flux"]].tracer.plot.monthly_totals(by="hemisphere")
    drawn = [line.get_ydata() for line in figure.axes[0].lines]
    np.testing.assert_allclose(drawn, np.outer([2, 1.5, 0.5], DAILY * DAYS), rtol=5e-3)
    assert list(legend(figure)) == ["Total", "Northern Hemisphere", "Southern Hemisphere"]
    assert figure.axes[0].get_ylabel() == "Total flux (Tg S per month)"
    assert "30°S to 30°N" in legend(fluxes.tracer.plot.monthly_totals(by={"lat": 60}))
    once, twice = fluxes.tracer.plot.monthly_totals(["dms_flux", "dms_twice"]).axes[0].lines
    np.testing.assert_allclose(twice.get_ydata(), 2 * once.get_ydata())


def test_totals_of_several_years_are_averaged(fluxes):
    dates = xr.date_range("2001-01-01", periods=18, freq="MS")
    ds = fluxes.isel(month=np.arange(18) % 12).rename(month="time").assign_coords(time=dates)
    ax = ds.tracer.plot.monthly_totals().axes[0]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 2 * DAILY * DAYS, rtol=5e-3)
    assert "years" in ax.get_title() and "incomplete" not in ax.get_title()
    days = ds.isel(time=slice(10)).assign_coords(time=xr.date_range("2001-01-01", periods=10))
    assert "incomplete" in days.tracer.plot.monthly_totals().axes[0].get_title()


def test_the_band_of_a_total_is_its_interval(surface, ships):
    samples = ships.assign(dms=(1 + ships.nitrate / 10).drop_attrs(deep=False).assign_attrs(units="nM"))
    product = (
        surface.isel(month=[0, 1]).tracer.predict(samples.tracer.fit("dms", ["sst"], "linear")).tracer.flux()
    )
    totals = product.tracer.total("dms_flux", "month")
    band = product.tracer.plot.monthly_totals().axes[0].collections[0].get_paths()[0].get_extents()
    np.testing.assert_allclose(band.intervaly, [totals.dms_flux_lower.min(), totals.dms_flux_upper.max()])


def test_totals_take_their_unit_and_element_from_the_result(fluxes, monkeypatch):
    sulfur, summarise = fluxes.tracer.plot.monthly_totals().axes[0], curves.summarise

    def as_carbon(ds, name, *by, **options):
        totals = summarise(ds, name, *by, **options)
        totals[name].attrs |= {"units": "Pg" if name == "dms_flux" else "Tg", "element": "C"}
        return totals

    monkeypatch.setattr(curves, "summarise", as_carbon)
    ax = fluxes.tracer.plot.monthly_totals(["dms_flux", "dms_twice"]).axes[0]
    assert ax.get_ylabel() == "Total flux (Pg C per month)"
    np.testing.assert_allclose(ax.lines[1].get_ydata(), ax.lines[0].get_ydata() / 500)
    with pytest.raises(ValueError, match="in Pg C, and this panel in Tg S"):
        fluxes.tracer.plot.monthly_totals(ax=sulfur)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda plot: plot.zonal_mean(["barium", "temperature"]), "cannot share an axis"),
        (lambda plot: plot.zonal_mean([]), "empty"),
        (lambda plot: plot.zonal_mean(["barium", "other"], label="A"), "pass a mapping"),
        (lambda plot: plot.zonal_mean(["barium", "other"], color="red"), "for each name"),
        (lambda plot: plot.zonal_mean("barium", color="reed"), "Matplotlib colour"),
        (lambda plot: plot.seasonal_cycle(hemisphere="east"), "'north', 'south' or 'both'"),
        (lambda plot: plot.mean_profile(basin="Pacfic"), "Choose from .*Pacific"),
        (lambda plot: plot.monthly_totals("barium"), "not a flux"),
        (lambda plot: plot.monthly_totals("barium", by="depth"), "by must be"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_figure(two, call, message):
    with pytest.raises(ValueError, match=message):
        call(two.tracer.plot)
    assert not plt.get_fignums()


@pytest.mark.parametrize("method", ["map", "monthly", "levels", "polar", "samples", "section", "histogram"])
def test_a_list_for_one_name_is_explained(ocean, method):
    with pytest.raises(TypeError, match="one variable, not a list"):
        getattr(ocean.tracer.plot, method)(["barium", "temperature"])
