import gsw
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xocean_ml as xo
from xocean_ml.io.check import check_file

LEVELS = [24.0, 25.5, 26.5, 27.2, 29.0]


@pytest.fixture
def ocean():
    """A made-up stratified ocean, with land and a shelf."""
    depth = ("depth", [0.0, 50, 100, 200, 400, 700, 1200, 2000], {"units": "m"})
    coords = {
        "month": [1, 7],
        "depth": depth,
        "lat": np.arange(-55.0, 60, 10),
        "lon": np.arange(150.0, 200, 10),
    }
    ds = xr.Dataset(coords=coords)
    warmth = (20 + ds.month / 2 + ds.lon / 100) * np.cos(np.radians(ds.lat)) ** 2
    sea = (ds.lon != 150) | (ds.depth < ds.lat * 5)
    fields = {
        "temperature": (2 + warmth * np.exp(-ds.depth / 400), "degC"),
        "salinity": (34.5 + ds.depth / 8000 + 0 * warmth, "1"),
        "barium": (40 + ds.depth / 30 + warmth, "nmol kg-1"),
    }
    for name, (values, units) in fields.items():
        ds[name] = values.where(sea).transpose(*coords).drop_attrs(deep=False).assign_attrs(units=units)
    return ds


def sigma0_of(ds):
    pressure = gsw.p_from_z(-ds.depth, ds.lat)
    absolute = gsw.SA_from_SP(ds.salinity, pressure, ds.lon, ds.lat)
    return gsw.sigma0(absolute, gsw.CT_from_t(absolute, ds.temperature, pressure))


def by_numpy(ds, name):
    def column(sigma0, values):
        known = np.isfinite(sigma0)
        if not known.any():
            return np.full(len(LEVELS), np.nan)
        return np.interp(LEVELS, sigma0[known], values[known], np.nan, np.nan)

    dims = {"input_core_dims": [["depth"]] * 2, "output_core_dims": [["sigma0"]]}
    return xr.apply_ufunc(column, sigma0_of(ds), ds[name], vectorize=True, **dims)


def cast(sigma0, **columns):
    columns = {name: ("depth", np.array(values, float)) for name, values in columns.items()}
    depth = ("depth", 100.0 * np.arange(len(sigma0)), {"units": "m"})
    return xr.Dataset({"sigma0": ("depth", sigma0), **columns}, {"depth": depth})


def as_table(ocean):
    rows = ocean.isel(month=0, drop=True).to_dataframe().dropna().reset_index().sample(frac=1, random_state=0)
    ds = xr.Dataset({name: ("obs", rows[name].to_numpy(), ocean[name].attrs) for name in rows})
    return ds.set_coords(["lat", "lon", "depth"])


def in_pressure(ds):
    pressure = gsw.p_from_z(-ds.depth, ds.lat).drop_attrs().assign_attrs(units="dbar")
    return ds.assign_coords(pressure=pressure.variable).drop_vars("depth").rename(depth="level")


FORMS = {
    "plain": lambda ds: ds,
    "upward": lambda ds: ds.isel(depth=slice(None, None, -1)),
    "shuffled": lambda ds: ds.isel(depth=[3, 0, 7, 1, 2, 6, 5, 4]),
    "depth last": lambda ds: ds.transpose("lon", "month", "lat", "depth"),
    "dask": lambda ds: ds.chunk(depth=3, lat=5),
    "partly dask": lambda ds: ds.assign(barium=ds.barium.chunk(month=1)),
    "pressure": in_pressure,
    "pressure upward": lambda ds: in_pressure(ds).isel(level=slice(None, None, -1)),
    "whole density": lambda ds: ds.assign(sigma_theta=sigma0_of(ds).drop_attrs(deep=False) + 1000).drop_vars(
        "salinity"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_agrees_with_gsw_and_numpy(ocean, form):
    found = FORMS[form](ocean).tracer.on_density(LEVELS)
    assert (found.barium.chunks is not None) == ("dask" in form)
    for name in ("depth", "barium", "temperature"):
        truth = by_numpy(ocean, name)
        assert 0.3 < truth.notnull().mean() < 0.8
        np.testing.assert_allclose(found[name].transpose(*truth.dims), truth, atol=1e-6)


def test_the_water_on_a_surface_has_its_density(ocean):
    fine = ocean.interp(depth=np.arange(0, 2001, 10.0))
    found = fine.tracer.on_density(LEVELS)
    assert found.barium.dims == ("month", "sigma0", "lat", "lon")
    # A chord misses a curve by its curvature (under 0.015 kg m-3 K-2) times the step squared, over 8.
    assert abs(sigma0_of(found) - found.sigma0).max() < 0.015 * fine.temperature.diff("depth").min() ** 2 / 8


@pytest.mark.parametrize("place", [{"lon": 2}, {"lat": 3}, {"lat": 3, "lon": 2, "month": 0}])
def test_sections_and_single_profiles(ocean, place):
    whole = ocean.tracer.on_density(LEVELS).isel(place)
    np.testing.assert_allclose(ocean.isel(place).tracer.on_density(LEVELS).barium, whole.barium)


def test_outcrops_inversions_and_the_floor():
    found = cast([25, 25, 26, 25.4, 27, np.nan]).tracer.on_density([27.1, 27, 26.2, 25.5, 25, 24.9])
    np.testing.assert_allclose(found.depth, [np.nan, 0, 150, 350, 400, np.nan])


def test_each_variable_bridges_its_own_gaps():
    ds = cast([25, np.nan, 26, 27, 28], x=[np.nan, 1, np.nan, 5, np.nan])
    levels = [25.1, 25.5, 26.5, 27, 27.5]
    np.testing.assert_allclose(ds.tracer.on_density(levels).x, [np.nan, 1, 4, 5, np.nan])
    near = ds.tracer.on_density(levels, max_gap=150)
    np.testing.assert_allclose(near.depth, [np.nan, np.nan, 250, 300, 350])
    np.testing.assert_allclose(near.x, [np.nan, np.nan, np.nan, 5, np.nan])


def test_random_columns_with_gaps_and_inversions():
    rng = np.random.default_rng(0)
    sigma0, x = 25 + rng.normal(0.3, 0.4, (60, 9)).cumsum(axis=1), rng.normal(size=(60, 9))
    sigma0[rng.random(x.shape) < 0.25], x[rng.random(x.shape) < 0.25] = np.nan, np.nan
    depth, dims = 100.0 * np.arange(9), ("cast", "depth")
    ds = xr.Dataset({"sigma0": (dims, sigma0), "x": (dims, x)}, {"depth": ("depth", depth, {"units": "m"})})
    found = ds.tracer.on_density(np.arange(25, 29, 0.25))
    for number, surface in np.ndindex(found.x.shape):
        level, known = found.sigma0.values[surface], np.isfinite(sigma0[number])
        first, at = np.argmax(sigma0[number, known] >= level), np.nan
        if first:
            at = np.interp(
                level, sigma0[number, known][first - 1 : first + 1], depth[known][first - 1 : first + 1]
            )
        held = np.isfinite(x[number])
        expected = [at, np.interp(at, depth[held], x[number, held], np.nan, np.nan)]
        np.testing.assert_allclose([found[name].values[number, surface] for name in ("depth", "x")], expected)


@pytest.mark.parametrize("lazy", [False, True])
def test_bottles_give_what_their_grid_gives(ocean, lazy):
    table = as_table(ocean)
    found = (table.chunk(obs=100) if lazy else table).tracer.on_density(LEVELS)
    assert (found.barium.chunks is not None) == lazy
    truth = by_numpy(ocean, "barium").isel(month=0).sel(lat=found.lat.compute(), lon=found.lon.compute())
    np.testing.assert_allclose(found.barium, truth.transpose("sigma0", "obs"))
    assert found.sizes["obs"] == ocean.barium[0, 0].count()


def bottles(**columns):
    table = {"lat": 10.0, "lon": 20.0, "depth [m]": [0, 100, 0, 100], "sigma0": [25, 27, 24, 26]} | columns
    return xo.read_observations(pd.DataFrame(table).assign(x=[0.0, 4, 10, 20]))


@pytest.mark.parametrize(
    "columns",
    [
        {"station": [1, 1, 2, 2], "lat": [10, 10.01, 10, 10.02]},
        {"station": 1, "cruise": list("aabb")},
        {"station": 1, "lat": [10, 10, 12, 12]},
        {"station": 1, "time": ["2020-01-01", "2020-01-02", "2020-02-01", "2020-02-01"]},
        {"time": ["2020-01-01 03:00", "2020-01-01 03:10", "2020-01-01 09:00", "2020-01-01 09:10"]},
    ],
)
def test_what_tells_profiles_apart(columns):
    np.testing.assert_allclose(bottles(**columns).tracer.on_density(25.5).x, [[1, 17.5]])


def test_replicates_are_averaged_unless_by_parts_them():
    ds = bottles(cast=[1, 1, 2, 2])
    np.testing.assert_allclose(ds.tracer.on_density(25.5).x, [[8.5]])
    apart = ds.tracer.on_density(25.5, by="cast")
    np.testing.assert_allclose(apart.x, [[1, 17.5]])
    assert apart.cast.values.tolist() == [1, 2]


def test_companions_follow_their_variable():
    ds = cast(
        [25, 26, 27, 28],
        x=[0, np.nan, 4, 6],
        x_lower=[-1, 99, 3, 5],
        x_std=[1, 99, 3, 3],
        x_tilt=[-1, 99, 1, 1],
        x_applicable=[1, 0, 1, 0],
        x_coverage=[1, 0, 0.5, 0.5],
        kind=[1, 1, 5, 9],
    )
    ds.x.attrs["ancillary_variables"] = "x_lower x_std x_tilt x_applicable x_coverage"
    ds.kind.attrs = {"flag_values": [1, 5, 9], "flag_meanings": "a b c"}
    found = ds.tracer.on_density([26, 27.25, 29])
    expected = {"x": [2, 4.5], "x_lower": [1, 3.5], "x_std": [2, 3], "x_tilt": [0, 1], "x_applicable": [1, 0]}
    for name, values in (expected | {"kind": [1, 5]}).items():
        np.testing.assert_allclose(found[name], [*values, np.nan])
    np.testing.assert_allclose(found.x_coverage, [0.75, 0.5, 0])


def test_a_prediction_chains_to_means_barite_and_a_file(ocean, tmp_path):
    model = as_table(ocean).tracer.fit("barium", ["sigma0", "depth"], "linear")
    found = ocean.drop_vars("barium").tracer.predict(model).tracer.on_density(LEVELS[1:4])
    weights = np.cos(np.radians(found.lat)) * xr.ones_like(found.month)
    for name in ("barium", "depth"):
        np.testing.assert_allclose(
            found.tracer.mean(name)[name], found[name].weighted(weights).mean(["month", "lat", "lon"])
        )
    means = found.tracer.mean("barium")
    assert (means.barium_lower < means.barium).all() and means.barium.dims == ("sigma0",)
    with pytest.raises(ValueError, match="needs a depth axis"):
        found.tracer.total("barium")

    cell = {"month": 0, "sigma0": 1, "lat": 5, "lon": 2}
    alone = xr.Dataset({n: ((), found[n][cell].item(), {"units": found[n].units}) for n in [*ocean, "depth"]})
    omega = found.tracer.barite_saturation().omega_barite
    assert omega[cell] == pytest.approx(alone.tracer.barite_saturation().omega_barite.item(), rel=1e-3)

    found.tracer.to_netcdf(tmp_path / "surfaces.nc", metadata={"climatology_period": "2000-2009"})
    assert check_file(tmp_path / "surfaces.nc").cf_problems == ()
    with xo.open_grid(tmp_path / "surfaces.nc") as back:
        np.testing.assert_allclose(back.depth, found.depth.transpose(*back.depth.dims), rtol=1e-6)
        np.testing.assert_allclose(back.tracer.mean("barium").barium_upper, means.barium_upper, rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ds: ds.tracer.on_density([]), "levels takes"),
        (lambda ds: ds.tracer.on_density([26, np.nan]), "levels takes"),
        (lambda ds: ds.tracer.on_density([100, 500]), "levels takes"),
        (lambda ds: ds.tracer.on_density("26"), "levels takes"),
        (lambda ds: ds.tracer.on_density(26, max_gap=0), "max_gap"),
        (lambda ds: ds.tracer.on_density(26, by="lat"), "has levels"),
        (lambda ds: ds.isel(depth=0).tracer.on_density(26), "needs water columns"),
        (lambda ds: ds.tracer.on_density(26).tracer.on_density(26), "needs water columns"),
        (lambda ds: ds.drop_vars("salinity").tracer.on_density(26), "'salinity'"),
        (lambda ds: as_table(ds.isel(depth=[0])).tracer.on_density(26), "two depths"),
    ],
)
def test_refusals(ocean, call, message):
    with pytest.raises(ValueError, match=message):
        call(ocean)
