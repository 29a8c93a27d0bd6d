import gsw
import numpy as np
import pytest
import xarray as xr

import xocean_ml as xo
from xocean_ml.chemistry.density import WATER_PROPERTIES, water_property
from xocean_ml.quantities.door.inputs import Inputs

NAMES = list(WATER_PROPERTIES)


def bottles(count=400):
    rng = np.random.default_rng(0)
    columns = {
        "temperature": (0, 28, "degC"),
        "salinity": (32, 37, "1"),
        "oxygen": (20, 300, "umol kg-1"),
        "depth": (0, 5000, "m"),
        "lat": (-75, 75, "degrees_north"),
        "lon": (-180, 180, "degrees_east"),
    }
    ds = xr.Dataset({n: ("obs", rng.uniform(a, b, count), {"units": u}) for n, (a, b, u) in columns.items()})
    ds["lat"][0], ds["lon"][0], ds["salinity"][0], ds["depth"][0] = 58, 20, 7, 50  # In the Baltic.
    return ds.set_coords(["depth", "lat", "lon"])


def by_gsw(ds):
    pressure = gsw.p_from_z(-ds.depth, ds.lat)
    absolute = gsw.SA_from_SP(ds.salinity, pressure, ds.lon, ds.lat)
    conservative = gsw.CT_from_t(absolute, ds.temperature, pressure)
    return {
        "sigma0": gsw.sigma0(absolute, conservative),
        "potential_temperature": gsw.pt0_from_t(absolute, ds.temperature, pressure),
        "aou": gsw.O2sol(absolute, conservative, pressure, ds.lon, ds.lat) - ds.oxygen,
        "conservative": conservative,
        "pressure": pressure,
    }


@pytest.mark.parametrize("form", ["depth", "pressure", "dask", "thetao", "theta", "conservative", "kelvin"])
def test_agrees_with_gsw(form):
    ds = bottles()
    truth, without = by_gsw(ds), ds.drop_vars("temperature")
    potential = ("obs", truth["potential_temperature"].values, {"units": "degC"})
    scale = {"units": "degC", "standard_name": "sea_water_conservative_temperature"}
    given = {
        "depth": ds,
        "pressure": ds.drop_vars("depth").assign(pres=("obs", truth["pressure"].values, {"units": "dbar"})),
        "dask": ds.chunk(obs=150),
        "thetao": without.assign(thetao=potential),
        "theta": without.assign(theta=potential),
        "conservative": without.assign(bigthetao=("obs", truth["conservative"].values, scale)),
        "kelvin": ds.assign(temperature=(ds.temperature + 273.15).assign_attrs(units="K")),
    }[form]
    found = given.tracer.derive(NAMES)
    for name in NAMES:
        assert (found[name].chunks is not None) == (form == "dask")
        np.testing.assert_allclose(found[name], truth[name], atol=1e-8)


def test_samples_with_no_position_have_the_reference_composition():
    ds = bottles().isel(obs=slice(1, None))
    truth = by_gsw(ds)["sigma0"]
    for placeless in (ds.drop_vars(["lat", "lon"]), ds.assign_coords(lon=ds.lon * np.nan)):
        np.testing.assert_allclose(placeless.tracer.derive("sigma0").sigma0, truth, atol=0.03)


def test_a_surface_grid():
    grid = xo.sample_grid().isel(month=[0, 6])
    absolute = gsw.SA_from_SP(grid.sss.astype(float), 0, grid.lon, grid.lat)
    truth = gsw.sigma0(absolute, gsw.CT_from_t(absolute, grid.sst, 0))
    np.testing.assert_allclose(grid.tracer.derive("sigma0").sigma0, truth, atol=1e-8)


def test_surface_salinity_does_not_stand_for_the_deep():
    ds = xr.Dataset(
        {"temperature": ("depth", [20.0, 4.0], {"units": "degC"}), "sss": 35.0},
        {"depth": ("depth", [0, 1000], {"units": "m"})},
    )
    with pytest.raises(ValueError, match="'sss' is only the surface's"):
        ds.tracer.derive("sigma0")
    assert ds.isel(depth=0).tracer.derive("sigma0").sigma0 == pytest.approx(24.77, abs=0.01)


def test_a_models_thetao_is_still_the_temperature():
    attrs = {"units": "degC", "standard_name": "sea_water_potential_temperature"}
    ds = bottles().rename(temperature="thetao")
    ds["thetao"].attrs = attrs
    assert Inputs(ds.tracer.derive(NAMES)).name("temperature") == "thetao"


@pytest.mark.parametrize(
    ("header", "name", "given", "expected"),
    [
        ("Sigma-theta [kg/m^3]", "sigma0", 26.5, 26.5),
        ("SIGMA0", "sigma0", 1026.5, 26.5),
        ("THETA [degC]", "potential_temperature", 3.5, 3.5),
        ("AOU [umol/kg]", "aou", -12, -12),
    ],
)
def test_a_files_own_column_is_used(tmp_path, header, name, given, expected):
    path = tmp_path / "bottles.csv"
    path.write_text(f"lat,lon,temp [degC],salinity,oxygen [umol/kg],{header}\n0,0,20,35,200,{given}\n")
    assert water_property(Inputs(xo.read_observations(path)), name).values == [expected]


def test_what_is_missing_is_named():
    with pytest.raises(ValueError, match=r"'aou' is not in the Dataset.*'oxygen'"):
        water_property(Inputs(bottles().drop_vars("oxygen")), "aou")


def test_a_model_derives_them_after_collocation():
    grid = xo.sample_grid().isel(month=0, drop=True)[["sst", "sss"]]
    samples = bottles()[["lat", "lon"]].drop_vars("depth").tracer.collocate(grid)
    samples["y"] = 2 * WATER_PROPERTIES["sigma0"](Inputs(samples)) + 1
    model = samples.tracer.fit("y", ["sigma0", "potential_temperature"], "linear", validation=None)
    truth = 2 * grid.tracer.derive("sigma0").sigma0 + 1
    assert abs(grid.tracer.predict(model).y - truth).max() < 1e-4


def test_a_lone_potential_temperature_is_the_temperature(tmp_path):
    attrs = {"units": "degC", "standard_name": "sea_water_potential_temperature"}
    ds = xr.Dataset(
        {"potential_temperature": (("lat", "lon"), np.ones((2, 2)), attrs)}, {"lat": [0, 1], "lon": [0, 1]}
    )
    assert Inputs(ds).name("temperature") == "potential_temperature"
    ds.to_netcdf(tmp_path / "model.nc")
    assert list(xo.open_grid(tmp_path / "model.nc")) == ["temperature"]


def test_means_and_surfaces_derive_them_by_name():
    ocean = xo.simulated.interior()
    derived = ocean.tracer.derive("aou")
    assert ocean.tracer.mean("aou").aou == derived.tracer.mean("aou").aou
    xr.testing.assert_equal(*(ds.tracer.on_density([27], variables="aou").aou for ds in (ocean, derived)))
