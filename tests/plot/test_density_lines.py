"""Lines of density, and plots of the water's derived properties."""

import gsw
import numpy as np
import pytest
import xarray as xr
from matplotlib.contour import ContourSet


@pytest.fixture
def water():
    """A made-up thermocline that deepens northward."""
    depth = ("depth", np.linspace(10, 990, 50), {"units": "m"})
    ds = xr.Dataset(coords={"depth": depth, "lat": np.arange(0.0, 41, 5), "lon": [200.0, 210]})
    warmth = (3 + 20 * np.exp(-ds.depth / (200 + 5 * ds.lat)) + 0 * ds.lon).drop_attrs(deep=False)
    return ds.assign(
        temperature=warmth.assign_attrs(units="degC"),
        salinity=34 + warmth / 30,
        oxygen=(100 + 4 * warmth).assign_attrs(units="umol kg-1"),
    )


def as_bottles(water):
    rows = water.isel(lon=[0]).to_dataframe().reset_index()
    return xr.Dataset({name: ("obs", rows[name].to_numpy(), water[name].attrs) for name in rows})


def lines_of(figure):
    """The points of each level. Labels cut into lines, so some lie between the original ones."""
    (drawn,) = (each for each in figure.axes[0].collections if isinstance(each, ContourSet))
    return {level: path.vertices for level, path in zip(drawn.levels, drawn.get_paths(), strict=True)}


@pytest.mark.parametrize("form", ["grid", "upside down", "dask", "bottles", "along", "own"])
def test_a_sections_lines_are_the_density_surfaces(water, words, form):
    bottles, place = as_bottles(water), {"lon": 200}
    ds, place = {
        "grid": (water, place),
        "upside down": (water.isel(depth=slice(None, None, -1), lat=slice(None, None, -1)), place),
        "dask": (water.chunk(lat=3), place),
        "bottles": (bottles.assign(oxygen=bottles.oxygen.where(bottles.depth > 500)), {}),
        "along": (water, {"along": bottles}),
        "own": (
            water.assign(sigma0=water.tracer.derive("sigma0").sigma0 + 1000).drop_vars("salinity"),
            place,
        ),
    }[form]
    figure = ds.tracer.plot.section("oxygen", density=[26, 27], **place)
    truth = water.tracer.on_density([26, 27]).depth.isel(lon=0)
    for level, points in lines_of(figure).items():
        assert np.ptp(points[:, 0]) > 30
        np.testing.assert_allclose(
            points[:, 1], np.interp(points[:, 0], truth.lat, truth.sel(sigma0=level)), atol=2
        )
    assert "Sigma-0 (kg m⁻³)" in words(figure) and figure.axes[0].yaxis_inverted()
    assert len(lines_of(ds.tracer.plot.section("oxygen", density=True, **place))) > 4


@pytest.mark.parametrize("kelvin", [False, True])
def test_temperature_against_salinity_has_isopycnals(water, kelvin):
    theta = water.tracer.derive("potential_temperature").potential_temperature
    ds = water.assign(potential_temperature=(theta + 273.15).assign_attrs(units="K")) if kelvin else water
    found = lines_of(ds.tracer.plot.scatter("salinity", "potential_temperature", isopycnals=[25, 1026]))
    assert list(found) == [25, 26]
    for level, points in found.items():
        absolute = gsw.SR_from_SP(points[:, 0])
        sigma0 = gsw.sigma0(absolute, gsw.CT_from_pt(absolute, points[:, 1] - 273.15 * kelvin))
        np.testing.assert_allclose(sigma0, level, atol=1e-3)


def test_isopycnals_come_by_default_and_are_named_for_the_temperature(water, words):
    assert "Sigma-t (kg m⁻³)" in words(water.tracer.plot.scatter("temperature", "salinity"))
    assert (
        len(water.tracer.plot.scatter("temperature", "salinity", isopycnals=False).axes[0].collections) == 1
    )
    unitless = water.assign(temperature=water.temperature.drop_attrs(deep=False))
    assert len(unitless.tracer.plot.scatter("temperature", "salinity").axes[0].collections) == 1


def test_a_third_variable_colours_the_dots(water, words):
    bottles = as_bottles(water)
    (dots,) = bottles.tracer.plot.scatter("sigma0", "aou", colour="depth", vmax=500).axes[0].collections
    np.testing.assert_allclose(dots.get_offsets()[:, 1], bottles.tracer.derive("aou").aou)
    np.testing.assert_array_equal(dots.get_array(), bottles.depth)
    assert dots.norm.vmax == 500
    named = bottles.assign(cruise=xr.where(bottles.lat > 20, "north", "south"))
    assert {"north", "south"} <= set(words(named.tracer.plot.scatter("oxygen", "depth", colour="cruise")))


def test_dots_that_coincide_show_their_mean():
    number = np.arange(30_000)
    ds = xr.Dataset(
        {"x": ("obs", number % 3), "y": ("obs", number % 3), "z": ("obs", number % 3 + number % 2)}
    )
    (dots,) = ds.tracer.plot.scatter("x", "y", colour="z").axes[0].collections
    np.testing.assert_allclose(dots.get_array(), [0.5, 1.5, 2.5])


def test_maps_of_surfaces_name_them(water, words):
    surfaces = water.tracer.on_density([26, 27])
    sigma = "\N{GREEK SMALL LETTER SIGMA}₀"
    assert f"Depth of the density surface, {sigma} = 27" in words(
        surfaces.sel(sigma0=27).tracer.plot.map("depth")
    )
    assert {f"{sigma} = 26", f"{sigma} = 27"} <= set(words(surfaces.tracer.plot.levels("aou")))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (
            lambda ds: ds.drop_vars("salinity").tracer.plot.section("oxygen", lon=200, density=True),
            "'salinity'",
        ),
        (lambda ds: ds.tracer.plot.section("oxygen", lon=200, density=[500]), "density takes"),
        (lambda ds: ds.tracer.plot.scatter("oxygen", "salinity", isopycnals=True), "Isopycnals need"),
        (
            lambda ds: ds.tracer.plot.scatter("oxygen", "salinity", colour="depth", density=True),
            "Leave out one",
        ),
    ],
)
def test_refusals(water, draw, message):
    with pytest.raises(ValueError, match=message):
        draw(water)
