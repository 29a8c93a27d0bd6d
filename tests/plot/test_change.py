"""Figures of a made-up dated ocean, whose every value is known."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.collections import PolyCollection, QuadMesh

from xocean_ml.quantities.door.uncertainty import LEVEL


@pytest.fixture
def dated():
    """Six years, in which the north warms by 0.1 degrees a year and the south only wavers."""
    time = xr.date_range("2000", periods=72, freq="MS")
    depth = ("depth", [5.0, 50, 200], {"units": "m"})
    ds = xr.Dataset(coords={"time": time, "depth": depth, "lat": [-15.0, -5, 5, 15], "lon": [5.0, 15, 25]})
    years = ds.time.dt.year - 2000
    wavering = xr.DataArray(np.repeat([0.01, -0.01, 0, 0, -0.01, 0.01], 12), dims="time")
    values = (
        20 + wavering - ds.depth / 50 + 0.1 * (years + ds.time.dt.month / 12) * (ds.lat > 0) + ds.lon / 100
    )
    ds["temperature"] = values.transpose(*ds.coords).drop_attrs(deep=False).assign_attrs(units="degC")
    return ds


@pytest.fixture
def annual():
    values = xr.Variable("year", [9.0, 2, 3, 4, 5], {"units": "Tg", "element": "S", "long_name": "total"})
    ends = {f"flux_{end}": (values + step) for end, step in (("lower", -1), ("upper", 2))}
    ends["flux_lower"].attrs[LEVEL] = 0.9
    coords = {"year": np.arange(2000, 2005), "year_is_partial": ("year", [True, False, False, False, False])}
    return xr.Dataset({"flux": values, **ends, "sea_share": values / 10}, coords)


def by_xarray(ds):
    """The mean of the top level by year, in the north."""
    north = ds.temperature.isel(depth=0).sel(lat=[5, 15])
    monthly, days = (
        north.weighted(np.cos(np.radians(north.lat))).mean(["lat", "lon"]),
        ds.time.dt.days_in_month,
    )
    return (monthly * days).groupby("time.year").sum() / days.groupby("time.year").sum()


def mesh_of(figure):
    return next(each for each in figure.axes[0].collections if isinstance(each, QuadMesh))


@pytest.mark.parametrize("lazy", [False, True])
def test_a_series_has_a_curve_for_each_group(dated, words, lazy):
    figure = (dated.chunk(time=20) if lazy else dated).tracer.plot.series(
        "temperature", "hemisphere", depth=5
    )
    north, _ = figure.axes[0].lines
    np.testing.assert_allclose(north.get_xdata(), np.arange(2000.5, 2006))
    np.testing.assert_allclose(north.get_ydata(), by_xarray(dated))
    assert {"Northern Hemisphere", "Southern Hemisphere", "2002"} <= set(words(figure))


def test_a_mean_is_drawn_as_its_map_is(dated):
    by = {"time": None, "lat": [-20, 0, 20]}
    from_map = dated.tracer.plot.series("temperature", {"lat": by["lat"]}, every="time").axes[0]
    from_mean = dated.tracer.mean("temperature", by).tracer.plot.series().axes[0]
    assert [line.get_label() for line in from_mean.lines] == ["20°S to 0°", "0° to 20°N"]
    for ours, theirs in zip(from_map.lines, from_mean.lines, strict=True):
        np.testing.assert_allclose(ours.get_xydata(), theirs.get_xydata())


def test_band_partial_year_and_trend(annual, words):
    figure = annual.tracer.plot.series(trend=True)
    _, hollow, line = figure.axes[0].lines
    assert hollow.get_xydata().tolist() == [[2000.5, 9]] and hollow.get_markerfacecolor() == "white"
    np.testing.assert_allclose(line.get_ydata(), [1, 2, 3, 4, 5])
    (band,) = (each for each in figure.axes[0].collections if isinstance(each, PolyCollection))
    assert band.get_paths()[0].get_extents().intervaly.tolist() == [1, 11]
    shown = words(figure)
    assert {"Partial year", "90 % interval", "Total (Tg S)"} <= set(shown)
    assert any(text.startswith("Trend: 1 Tg S yr⁻¹") for text in shown)


def test_a_total_and_a_second_series_in_other_units(dated):
    flux = dated.isel(depth=0, drop=True).rename(temperature="dms_flux")
    flux.dms_flux.attrs["units"] = "umol m-2 d-1"
    ax = flux.tracer.plot.series(total=True).axes[0]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), flux.tracer.total("dms_flux", "year").dms_flux)
    with pytest.raises(ValueError, match="this panel in Tg S"):
        dated.tracer.plot.series(ax=ax)
    ax = dated.tracer.plot.series().axes[0]
    dated.assign(temperature=(dated.temperature + 273.15).assign_attrs(units="K")).tracer.plot.series(ax=ax)
    np.testing.assert_allclose(*(line.get_ydata() for line in ax.lines))


@pytest.mark.parametrize(
    ("start", "step", "calendar", "tick"),
    [
        ("0001", "MS", "360_day", "Jul 1"),
        ("2000", "D", "standard", "13 Jan 2000"),
        ("2000", "YS", "noleap", "2010"),
    ],
)
def test_ticks_suit_the_span_in_any_calendar(words, start, step, calendar, tick):
    time = xr.date_range(f"{start}-01-01", periods=20, freq=step, calendar=calendar)
    assert tick in words(xr.Dataset({"x": ("time", np.arange(20.0))}, {"time": time}).tracer.plot.series())


def test_dots_cover_the_trends_that_are_not_significant(dated, words, simulated):
    for ds in (simulated(dated), simulated(dated).tracer.trend("temperature")):
        figure = ds.tracer.plot.trend(depth=50)
        mesh, (dots,) = mesh_of(figure), figure.axes[0].patches
        np.testing.assert_allclose(mesh.get_array()[:, 0], [0, 0, 0.1, 0.1], atol=1e-3)
        assert mesh.norm(0) == 0.5
        assert dots.get_path().get_extents().intervaly.tolist() == [-20, 0]
        assert {"Not significant: the 90 % interval includes zero", "Simulated"} <= set(words(figure))
        assert figure.axes[0].get_title().endswith("50 m, 2000-2005")


def test_time_against_depth_and_latitude(dated, words):
    north = dated.sel(lat=[5, 15])
    for ds in (north, north.tracer.mean("temperature", {"year": None, "depth": [0, 20, 100, 250]})):
        figure = ds.tracer.plot.hovmoller("temperature", "depth")
        assert figure.axes[0].yaxis_inverted() and figure.axes[0].get_xlim() == (2000, 2006)
        np.testing.assert_allclose(mesh_of(figure).get_array()[0, ::2], by_xarray(dated))
    figure = dated.tracer.plot.hovmoller(every="time", depth=200)
    np.testing.assert_allclose(mesh_of(figure).get_array()[::2, ::2].T, dated.temperature[:, 2].mean("lon"))
    assert "10°N" in words(figure)


def test_missing_years_stay_blank(dated):
    mesh = mesh_of(dated.sel(time=dated.time.dt.year != 2002).tracer.plot.hovmoller())
    edges = mesh.get_coordinates()[0, :, 0]
    assert edges[3:5].tolist() == [2002, 2003] and mesh.get_array().mask[:, 3].all()


def test_a_climatology_samples_and_anomalies(ocean, dated, words):
    assert "Jul" in words(ocean.tracer.plot.hovmoller("barium"))
    rows = dated.to_dataframe().reset_index()
    samples = xr.Dataset({name: ("obs", rows[name].to_numpy(), dated[name].attrs) for name in rows})
    truth = dated.temperature.groupby("time.year").mean(...)
    np.testing.assert_allclose(samples.tracer.plot.series("temperature").axes[0].lines[0].get_ydata(), truth)
    by_year = samples.assign(year=samples.time.dt.year).drop_vars("time")
    np.testing.assert_allclose(by_year.tracer.plot.series("temperature").axes[0].lines[0].get_ydata(), truth)
    assert mesh_of(samples.tracer.plot.hovmoller("temperature", "depth")).get_array().count() == 3 * 6
    assert mesh_of(dated.tracer.anomalies("temperature").tracer.plot.hovmoller()).norm(0) == 0.5


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ds: ds.isel(time=0, drop=True).tracer.plot.series(), "has no dates"),
        (lambda ds: ds.tracer.plot.series(every="decade"), "every must be"),
        (lambda ds: ds.tracer.plot.series(by={"lat": 1}), "too many"),
        (lambda ds: ds.tracer.mean("temperature", "year").tracer.plot.series(by="basin"), "already a series"),
        (lambda ds: ds.tracer.mean("temperature", "year").tracer.plot.hovmoller(), "already a series"),
        (lambda ds: ds.tracer.mean("temperature", "year").tracer.plot.trend(), "not on a map"),
        (lambda ds: ds.tracer.trend("temperature").tracer.plot.trend(level=0.5), "interval already"),
        (
            lambda ds: ds.tracer.trend("temperature")[["temperature"]].tracer.plot.trend(),
            "Significance needs",
        ),
        (lambda ds: ds.tracer.plot.hovmoller(against="lon"), "against must be"),
        (lambda ds: ds.tracer.plot.hovmoller(against="depth", depth=5), "picks one level"),
        (lambda ds: ds.isel(depth=0).tracer.plot.hovmoller(against="depth"), "does not vary with depth"),
    ],
)
def test_refusals(dated, draw, message):
    with pytest.raises(ValueError, match=message):
        draw(dated)
