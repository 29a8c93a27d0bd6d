import numpy as np
import pytest
import xarray as xr
from scipy.stats import spearmanr


def dots(figure):
    return figure.axes[0].collections[0]


@pytest.fixture
def dated(cruise):
    dates = np.repeat(np.array(["2001-07-03", "2004-07-30", "2004-08-01"], "datetime64[ns]"), 2)
    return cruise.assign_coords(time=("obs", dates), cruise=("obs", np.repeat(["GP 02", "GA03", "GP 02"], 2)))


@pytest.mark.parametrize("method", ["samples", "map"])
@pytest.mark.parametrize(
    ("options", "expected", "note"),
    [
        ({"month": 7}, [40, 41], "July"),
        ({"depth": 950}, [90, 91, 92], "855 to 1045 m"),
        ({"depth": (0, 50), "month": 8}, [42], "August, 0 to 50 m"),
    ],
)
def test_samples_of_a_month_and_a_depth(dated, method, options, expected, note):
    figure = getattr(dated.tracer.plot, method)("barium", **options)
    np.testing.assert_allclose(1000 * dots(figure).get_array(), expected)
    assert note in figure.axes[0].get_title()


def test_samples_with_months_for_dates(cruise):
    ds = cruise.assign_coords(month=("obs", [1, 1, 7, 7, 7, 7]))
    np.testing.assert_allclose(dots(ds.tracer.plot.samples(month=7)).get_array(), [0.041, 0.042])


def test_samples_are_coloured_by_cruise(dated, words):
    figure = dated.tracer.plot.samples("cruise")
    assert dots(figure).get_array().tolist() == [1, 0, 1] and {"GP 02", "GA03"} <= set(words(figure))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"month": 1}, ValueError, "one of 7, 8"),
        ({"depth": 500}, ValueError, "from 450 to 550 m"),
        ({"depth": (50, 0)}, ValueError, "a top and a bottom"),
        ({"contours": "barium"}, ValueError, "need a grid"),
        ({"cmp": "jet"}, TypeError, "Did you mean 'cmap'"),
        ({"values": 1}, TypeError, "cmap, vmin, vmax, log"),
    ],
)
def test_bad_options_are_explained(dated, options, error, message):
    with pytest.raises(error, match=message):
        dated.tracer.plot.map("barium", **options)


def test_a_scatter_with_its_line(ocean, words):
    ds = ocean.isel(month=0, depth=0, lon=slice(5))
    ds = ds.assign(warm=(2 * ds.temperature - 3).drop_attrs(deep=False))
    figure = ds.tracer.plot.scatter("temperature", "warm", fit=True)
    x, y = dots(figure).get_offsets().T
    assert x.size == ds.warm.count() and dots(figure).get_array() is None
    np.testing.assert_allclose(y, 2 * x - 3)
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), [y.min(), y.max()])
    assert "y = 2 x \N{MINUS SIGN} 3 (R² = 1)" in words(figure) and figure.axes[0].get_xlabel().endswith(
        "(°C)"
    )


def test_many_dots_are_coloured_by_their_density_on_the_page():
    a, b = np.random.default_rng(0).normal(size=(2, 100_000))
    ds = xr.Dataset({"a": ("obs", a), "dms": ("obs", np.exp(b / 2), {"units": "nM"})})
    figure = ds.tracer.plot.scatter("a", "dms")
    (x, y), shades = dots(figure).get_offsets().T, dots(figure).get_array()
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("linear", "log")
    np.testing.assert_allclose(shades, np.exp(-(x**2 + (2 * np.log(y)) ** 2) / 2), atol=0.15)
    assert spearmanr(shades, np.arange(shades.size))[0] > 0.999  # The densest lie on top.
    assert x.size < 30_000 and (x.min(), x.max()) == (a.min(), a.max())
    with pytest.raises(ValueError, match="needs positive values"):
        ds.tracer.plot.scatter("a", "dms", log=True)


def test_no_land_lies_under_a_sample():
    def is_land(lat, lon):
        ds = xr.Dataset({"x": ("obs", [1.0, 2.0])}, {"lat": ("obs", lat), "lon": ("obs", lon)})
        return ds.tracer.plot.samples().axes[0].patches[0].get_path().contains_point

    wide = is_land([46.3, 20], [-123.5, -150])  # In the mouth of the Columbia.
    assert wide((-119, 45)) and not wide((-123.5, 46.3))
    assert not is_land([46.3, 46], [-123.5, -125])((-121, 45))
