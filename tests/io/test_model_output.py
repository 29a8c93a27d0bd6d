"""Ocean models' own files. Those of MOM and POP are simulated, after the layouts of their manuals."""

import ast
import re

import gsw
import numpy as np
import pytest
import xarray as xr

import xocean_ml as xo
from tests.builders import filled, globe
from xocean_ml.quantities.door.inputs import Inputs

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
LON, LAT = np.meshgrid(np.arange(10.0, 15), np.arange(40.0, 44))


def raw(path):
    return xr.load_dataset(path, decode_times=False)


def test_every_layout_opens_and_gives_a_mean(data):
    for path in sorted((data / "layouts").iterdir()):
        with xo.open_grid(path) as grid:
            name = next(iter(grid.data_vars))
            mean, values = float(grid.tracer.mean(name)[name]), grid[name].values
            assert np.nanquantile(values, 0.01) <= mean <= np.nanquantile(values, 0.99), path.name
            assert np.nanmax(np.abs(values)) < 1e6, path.name  # No fill is left.


def test_nemo(data):
    path = data / "layouts/nemo_gyre_grid_T.nc"
    grid, file = xo.open_grid(path), raw(path)
    assert set(grid.data_vars) == {"temperature", "salinity"} and grid.time.dt.year.item() == 1
    wet = file.toce.where(file.soce > 0)
    np.testing.assert_array_equal(grid.temperature, wet)
    assert grid.temperature.standard_name == "sea_water_potential_temperature"


def test_hycom_is_dated_by_its_axis_and_not_by_its_label(data):
    grid = xo.open_grid(data / "layouts/hycom_archv.nc")
    assert grid.time.dt.year.item() == 21 and grid.u.dims == ("time", "depth", "lat", "lon")


@pytest.fixture(scope="module")
def roms(data):
    return raw(data / "layouts/roms_nordic_day1.nc")


def test_roms_is_put_on_depths(data, roms):
    grid = xo.open_grid(data / "layouts/roms_nordic_day1.nc", depths=[0, 30, 150, 400])
    assert grid.temperature.standard_name == "sea_water_potential_temperature" and grid.temperature.chunks
    assert grid.temperature[:, 0].count() == (roms.mask_rho > 0.5).sum()
    row, column = np.unravel_index(roms.h.values.argmax(), roms.h.shape)
    point = roms.isel(ocean_time=0, eta_rho=row, xi_rho=column)
    # Vtransform 2, as the ROMS manual gives it.
    share = (point.hc * point.s_rho + point.h * point.Cs_r) / (point.hc + point.h)
    depth = (-(point.zeta + point.h) * share).values[::-1]
    expected = [*np.interp([0, 30, 150], depth, point.temp.values[::-1]), np.nan]
    np.testing.assert_allclose(grid.temperature[0, :, row, column], expected, rtol=1e-5)
    assert grid.lat[row, column] == point.lat_rho and grid.bathymetry[row, column] == point.h

    site = xr.Dataset(coords={"lat": point.lat_rho.item(), "lon": point.lon_rho.item()})
    found = site.assign_coords(depth=((), 150.0, {"units": "m"})).tracer.collocate(
        grid.isel(time=0, drop=True).compute()
    )
    in_situ = gsw.pt_from_t(found.salinity.item() * 35.16504 / 35, expected[2], 0, 151.6)
    assert found.tracer.encode(["temperature"], scaling=None).feature_temperature == pytest.approx(
        in_situ, abs=1e-3
    )


def test_older_roms_files_and_default_levels(roms):
    old = roms.assign_coords(s_rho=roms.s_rho.drop_attrs())
    xr.testing.assert_equal(xo.open_grid(old).temperature, xo.open_grid(roms).temperature)
    assert xo.open_grid(roms).depth.values[[1, -1]].tolist() == [5, 300]


def follow(message, source):
    """Open a source again with the keyword that an error advises."""
    keyword, value = re.search(r"(names|variables|units)=(\[.*?\]|\{.*?\})", str(message)).groups()
    return xo.open_grid(source, **{keyword: ast.literal_eval(value)})


def test_the_advice_of_each_refusal_works(roms):
    layers = filled(globe().expand_dims(Layer=[1, 2]), "temperature", 5, "degC")
    layers["ssh"] = layers.temperature[0].drop_vars("Layer").assign_attrs(units="m")
    twice = filled(globe().rename(lat="a").assign_coords(b=[1.0, 2]), "sst", 5, "degC")
    twice.a.attrs = twice.b.attrs = NORTH
    undated = filled(globe().expand_dims(time=[3.0]), "sst", 5, "degC")
    for source, options, said in (
        (roms.drop_vars("h"), {}, "terrain-following levels 's_rho' need 'h'"),
        (roms, {"variables": ["temp", "ubar"]}, "different grids"),
        (layers, {}, "own layers, 'Layer'"),
        (twice, {}, "could each be lat"),
        (undated, {}, "not dates"),
    ):
        with pytest.raises(ValueError, match=said) as refusal:
            xo.open_grid(source, **options)
        assert follow(refusal.value, source).data_vars


def field(dims, value, shape, **attrs):
    return dims, np.full(shape, value, "f4"), attrs


def test_pop(tmp_path):
    plane, at_t, at_u = (
        ("nlat", "nlon"),
        {"coordinates": "TLONG TLAT z_t time"},
        {"coordinates": "ULONG ULAT"},
    )
    down = {"units": "centimeters", "positive": "down"}
    cube, shape = ("time", "z_t", *plane), (1, 3, 4, 5)
    xr.Dataset(
        {
            "TEMP": field(cube, 4, shape, units="degC", long_name="Potential Temperature", **at_t),
            "SALT": field(cube, 35, shape, units="gram/kilogram", long_name="Salinity", **at_t),
            "UVEL": field(cube, 9, shape, units="centimeter/s", **at_u),
            "WVEL": field(("time", "z_w_top", *plane), 0, shape, units="centimeter/s", **at_t),
            "spChl": field(("time", "z_t_150m", *plane), 1, (1, 2, 4, 5), units="mg/m^3", **at_t),
            "TLAT": (plane, LAT, NORTH), "TLONG": (plane, LON, EAST),
            "ULAT": (plane, LAT + 0.5, NORTH), "ULONG": (plane, LON + 0.5, EAST),
            "time_bound": (("time", "d2"), [[365.0, 396]]),
        },
        {
            "time": ("time", [396.0], {"units": "days since 0000-01-01", "calendar": "noleap", "bounds": "time_bound"}),
            "z_t": ("z_t", [500.0, 1500, 2500], down),
            "z_t_150m": ("z_t_150m", [500.0, 1500], down),
            "z_w_top": ("z_w_top", [0.0, 1000, 2000], down),
        },
    ).to_netcdf(tmp_path / "pop.nc")  # fmt: skip
    grid = xo.open_grid(tmp_path / "pop.nc")
    assert set(grid.data_vars) == {"temperature", "salinity", "spChl"} and grid.spChl.count() == 40
    np.testing.assert_array_equal(grid.lat, LAT)
    assert "potential" in grid.temperature.standard_name and grid.tracer.climatology().month.item() == 1
    assert grid.tracer.encode(["salinity"], scaling=None).feature_salinity.mean() == 35
    np.testing.assert_array_equal(xo.open_grid(tmp_path / "pop.nc", variables="UVEL").lat, LAT + 0.5)


@pytest.mark.parametrize(
    "names", [("xt_ocean", "yt_ocean", "xu_ocean", "yu_ocean"), ("xh", "yh", "xq", "yq")]
)
def test_mom(tmp_path, names):
    x, y, xu, yu = names
    down, shape = {"units": "meters", "cartesian_axis": "Z", "positive": "down"}, (2, 4, 5)
    xr.Dataset(
        {
            "temp": field(("st_ocean", y, x), 280, shape, units="K", long_name="Conservative temperature",
                          coordinates="geolon_t geolat_t"),
            "u": field(("st_ocean", yu, xu), 1, shape, units="m/sec", coordinates="geolon_c geolat_c"),
            "geolat_t": ((y, x), LAT + LON / 10, NORTH), "geolon_t": ((y, x), LON, EAST),
            "geolat_c": ((yu, xu), LAT + 0.5, NORTH), "geolon_c": ((yu, xu), LON + 0.5, EAST),
        },
        {
            x: (x, LON[0], {"units": "degrees_E"}), y: (y, LAT[:, 0], {"units": "degrees_N"}),
            xu: (xu, LON[0] + 0.5, {"units": "degrees_E"}), yu: (yu, LAT[:, 0] + 0.5, {"units": "degrees_N"}),
            "st_ocean": ("st_ocean", [5.0, 15], down), "st_edges_ocean": ("st_edges_ocean", [0.0, 10, 20], down),
        },
    ).to_netcdf(tmp_path / "mom.nc")  # fmt: skip
    grid = xo.open_grid(tmp_path / "mom.nc")
    assert set(grid.data_vars) == {"temperature"} and "conservative" in grid.temperature.standard_name
    np.testing.assert_array_equal(grid.lat, LAT + LON / 10)
    assert grid.depth.values.tolist() == [5, 15]


def test_cmips_surface_names():
    given = {"chlos": (2e-7, "kg m-3"), "po4os": (1e-3, "mol m-3"), "sios": (0.01, "mol m-3")}
    ds = globe()
    for name, stated in (given | {"intpp": (5e-7, "mol m-2 s-1")}).items():
        ds = filled(ds, name, *stated)
    inputs = Inputs(xo.open_grid(ds))
    means = [float(inputs.get(name).mean()) for name in ("chl", "phosphate", "silicate", "npp")]
    assert means == pytest.approx([0.2, 1 / 1.025, 10 / 1.025, 5e-7 * 12011 * 86400], rel=1e-3)


S, STRETCHED = np.array([-0.9, -0.5, -0.1]), np.array([-0.8, -0.3, -0.02])
TERMS = "s: sc_r C: Cs_r eta: zeta depth: h depth_c: hc"


def croco(variables, attrs, level_attrs, levels=S):
    """A sea 400 m deep with hc = 100 m, whose temperature is a hundredth of the depth by the second transform."""
    plane, depth = ("eta_rho", "xi_rho"), -400 * (100 * S + 400 * STRETCHED) / 500
    known = {"sc_r": ("s_rho", S), "Cs_r": ("s_rho", STRETCHED), "Cs_rho": ("s_rho", STRETCHED), "hc": 100.0}
    return xr.Dataset(
        {
            "temp": (("s_rho", *plane), depth[:, None, None] / 100 + 0 * LAT, {"units": "degC"}),
            "h": (plane, 400 + 0 * LAT),
            "mask_rho": (plane, 1 + 0 * LAT),
            **{name: known[name] for name in variables.split()},
        },
        {
            "lat_rho": (plane, LAT, NORTH),
            "lon_rho": (plane, LON, EAST),
            "s_rho": ("s_rho", levels, level_attrs),
        },
        attrs,
    )


G2 = {"standard_name": "ocean_s_coordinate_g2"}


@pytest.mark.parametrize(
    "layout",
    [
        ("sc_r Cs_r hc", {}, G2 | {"formula_terms": TERMS}, [1.0, 2, 3]),
        ("Cs_rho hc", {}, G2 | {"formula_terms": TERMS}),
        ("Cs_r hc", {}, G2),
        ("Cs_r hc", {"VertCoordType": "NEW"}, {}),
        ("", {"VertCoordType": "NEW", "sc_r": S, "Cs_r": STRETCHED, "hc": 100.0}, {}, [1.0, 2, 3]),
    ],
)
def test_croco(tmp_path, layout):
    croco(*layout).to_netcdf(tmp_path / "a.nc")
    grid = xo.open_grid(tmp_path / "a.nc", depths=[100, 200])
    np.testing.assert_allclose(grid.temperature[:, 0, 0], [1, 2])
    assert not {"hc", "sc_r", "Cs_r", "Cs_rho"} & {*grid.variables}


@pytest.mark.parametrize(
    ("layout", "said"),
    [
        (("Cs_r hc", {}, {"standard_name": "ocean_sigma_coordinate"}), "formula_terms"),
        (("Cs_r hc", {}, G2, [1.0, 2, 3]), "need 'sc_r'"),
        (("hc", {"Cs_r": STRETCHED[1:]}, G2), "need 'Cs_r'"),
        (("Cs_r hc", {"VertCoordType": "other"}, {}), "cannot be worked out"),
    ],
)
def test_levels_that_cannot_be_placed_are_refused(layout, said):
    with pytest.raises(ValueError, match=said):
        xo.open_grid(croco(*layout))
