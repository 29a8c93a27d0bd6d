import json

import h5py
import numpy as np
import pytest
import xarray as xr

import xocean_ml as xo
from tests.builders import points


def test_wangs_network_gives_the_measured_values(surface_1deg, wang):
    product = surface_1deg.tracer.predict(wang)
    assert set(product) - set(surface_1deg) == {"dms"}
    assert product.dms.sel(lat=50.5, lon=-144.5, month=7) == pytest.approx(7.141, abs=0.001)
    assert product.dms.sel(lat=-60.5, lon=0.5, month=1) == pytest.approx(1.884, abs=0.001)
    assert product.tracer.mean("dms").dms == pytest.approx(1.73, abs=0.005)
    for method, expected in {"N00": 19.18, "GM12": 15.38}.items():
        assert product.tracer.flux(method).tracer.total("dms_flux").dms_flux == pytest.approx(
            expected, rel=0.005
        )


def test_wangs_network_matches_its_layers_applied_in_turn(data, wang):
    scaling = json.loads((data / "published/wang2020_scaling.json").read_text())
    np.testing.assert_allclose(wang.encoder.centre - wang.encoder.scale, scaling["minimum"], atol=1e-14)
    np.testing.assert_allclose(wang.encoder.centre + wang.encoder.scale, scaling["maximum"], atol=1e-14)
    x = np.random.default_rng(0).uniform(-1, 1, (300, 13))
    with h5py.File(data / "published/wang2020_network.h5") as file:
        w = {
            name: {key[:-2]: array[()] for key, array in group[name].items()}
            for name, group in file["model_weights"].items()
            if name in group
        }
    norm = w["batch_normalization_v1_9"]
    hidden = np.maximum(x @ w["dense_27"]["kernel"] + w["dense_27"]["bias"], 0)
    hidden = (hidden - norm["moving_mean"]) / np.sqrt(norm["moving_variance"] + 0.001) * norm["gamma"] + norm[
        "beta"
    ]
    hidden = np.maximum(hidden @ w["dense_28"]["kernel"] + w["dense_28"]["bias"], 0)
    expected = hidden @ w["dense_29"]["kernel"][:, 0] + w["dense_29"]["bias"]
    np.testing.assert_allclose(wang.regressor.predict(x.T), expected, atol=2e-5)


@pytest.mark.parametrize(("name", "expected"), [("sd02", 24.87), ("vs07", 30.46), ("g18", 17.54)])
def test_formulas_give_the_measured_totals(surface_1deg, name, expected):
    total = surface_1deg.tracer.predict(xo.published(name)).tracer.flux().tracer.total("dms_flux")
    assert total.dms_flux == pytest.approx(expected, rel=0.005)


def test_results_do_not_depend_on_how_the_grid_is_laid_out(surface_1deg, wang, never_computes):
    usual = surface_1deg.isel(month=[0, 6], lat=slice(0, None, 4), lon=slice(0, None, 4)).astype(float)
    other = usual.assign(
        sst=(usual.sst + 273.15).assign_attrs(units="K"),
        ice=(100 * usual.ice).assign_attrs(units="%"),
        chl=(usual.chl * 1e-6).assign_attrs(units="kg m-3"),
        nitrate=(usual.nitrate / 1000).assign_attrs(units="mol/m^3"),
    ).assign_coords(lon=usual.lon % 360)
    other = other.sortby("lon").sortby("lat", ascending=False).transpose("lon", "month", "lat")
    other = other.rename(lat="latitude", lon="longitude", sst="v1", mld="mlotst", chl="v2").chunk(
        longitude=17
    )
    with never_computes():
        product = other.tracer.predict(wang).tracer.flux()
        total = product.tracer.total("dms_flux")
    expected = usual.tracer.predict(wang).tracer.flux()
    assert product.dms_flux.dims == ("longitude", "month", "latitude")
    same_cells = product.dms_flux.sel(latitude=usual.lat, longitude=usual.lon % 360).transpose(
        *usual.sst.dims
    )
    np.testing.assert_allclose(same_cells, expected.dms_flux, rtol=1e-5)
    assert total.dms_flux.values == pytest.approx(float(expected.tracer.total("dms_flux").dms_flux), rel=1e-7)


def test_w07_holds_only_in_the_north_pacific():
    ds = points(sst=[10.0, 10.0], nitrate=[12.0, 12.0], lat=[50.0, 50.0], lon=[-145.0, -30.0])
    expected = np.exp(0.06346 * 283.15 - 0.1210 * 12 - 14.11 * np.cos(np.radians(50)) - 6.278)
    np.testing.assert_allclose(ds.tracer.predict(xo.published("w07")).dms, [expected, np.nan])


def test_g18_takes_pic_where_there_is_any():
    mixed = points(chl=1.0, kd490=0.1, mld=200.0, sst=10.0, par=20.0)
    with_pic = mixed.assign(pic=("x", [0.0, 0.002, np.nan], {"units": "mol m-3"}))
    plain, bloom = (
        10 ** (-1.237 + 0.578 * dmspt + 0.36) for dmspt in (1.74 + 0.6 * np.log10(0.23), 1.7 + 0.63 - 0.24)
    )
    np.testing.assert_allclose(with_pic.tracer.predict(xo.published("g18")).dms, [plain, bloom, plain])


@pytest.mark.parametrize("name", ["sd02", "vs07", "g18", "w07"])
def test_refitting_recovers_a_changed_formula(name):
    rng = np.random.default_rng(0)
    ranges = {
        "chl": (0.1, 3),
        "mld": (10, 90),
        "kd490": (0.03, 0.2),
        "sst": (4, 16),
        "par": (10, 50),
        "nitrate": (0, 15),
    }
    ds = points(
        **{
            key: rng.uniform(*limits, 200)
            for key, limits in (ranges | {"lat": (42, 52), "lon": (180, 220)}).items()
        }
    )
    doubled = 2 * ds.tracer.predict(xo.published(name)).dms
    model = xo.published(name, refit=ds.assign(dms=doubled.drop_attrs().assign_attrs(units="nM")))
    xr.testing.assert_allclose(ds.tracer.predict(model).dms, doubled, rtol=1e-4)


def test_a_wrong_name_or_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Choose from wang2020"):
        xo.published("lana")
    (tmp_path / "other.h5").write_bytes(b"something else")
    with pytest.raises(ValueError, match="checksum differs"):
        xo.published("wang2020", tmp_path / "other.h5")
