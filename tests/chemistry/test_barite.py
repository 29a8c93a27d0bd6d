import runpy
from pathlib import Path

import gsw
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xocean_ml as xo
from tests.builders import points
from xocean_ml.chemistry.barite import COEFFICIENTS

DEEP = points(barium=140.0, temperature=1.5, salinity=34.7, pressure=5000.0)


@pytest.mark.parametrize(("name", "tolerance"), [("default", 0.012), ("strong_pressure", 0.008)])
def test_omega_matches_phreeqc(data, name, tolerance):
    table = pd.read_csv(data / "published/barite_phreeqc.csv")
    columns = dict(zip(["temperature", "salinity", "pressure", "barium"], table.values.T, strict=False))
    omega = points(**columns).tracer.barite_saturation(name).omega_barite
    np.testing.assert_allclose(omega, table[f"omega_{name}"], rtol=tolerance)


@pytest.mark.parametrize(
    ("temperature", "salinity", "pressure", "default", "strong_pressure"),
    [
        (27.3, 36.2, 10.0, 0.4123, 0.4123),
        (12.4, 35.3, 650.0, 0.7088, 0.7010),
        (3.7, 34.6, 1750.0, 0.9368, 0.8679),
        (1.3, 34.7, 4400.0, 0.8466, 0.5565),
        (-0.6, 33.1, 150.0, 1.5520, 1.5487),
        (13.2, 38.6, 2700.0, 0.5316, 0.4718),
    ],
)
def test_omega_matches_check_values(temperature, salinity, pressure, default, strong_pressure):
    """From PHREEQC 3.8.6 and scripts/barite_checks.pqi, at conditions that the fits did not see."""
    water = points(barium=100.0, temperature=temperature, salinity=salinity, pressure=pressure)
    found = water.tracer.barite_saturation()
    assert found.omega_barite == pytest.approx(default, rel=0.012)
    assert found.omega_barite_alternative == pytest.approx(strong_pressure, rel=0.012)


@pytest.mark.parametrize("name", COEFFICIENTS)
def test_the_script_regenerates_the_coefficients(data, name):
    script = runpy.run_path(Path(__file__).parents[2] / "scripts/barite_coefficients.py")
    table = pd.read_csv(data / "published/barite_phreeqc.csv")
    fitted, _ = script["fit"](table, name)
    shipped = COEFFICIENTS[name].numbers
    # The table has six digits, and some terms are so alike that it settles only four of theirs.
    np.testing.assert_allclose(fitted.numbers, shipped, rtol=5e-4)
    np.testing.assert_allclose(
        script["terms"](table) @ fitted.numbers, script["terms"](table) @ shipped, atol=1e-4, rtol=0
    )


def test_both_sets_are_shown_and_the_users_own_is_taken():
    result = DEEP.tracer.barite_saturation()
    assert result.omega_barite == pytest.approx(1.13, abs=0.005)
    assert result.omega_barite_alternative == pytest.approx(0.68, abs=0.005)
    constant = xo.BariteCoefficients((-19, 0, 0, 0, 0), (0, 0, 0, 0), (0, 0))
    water = 1 - 0.03516504 * 34.7 / 35
    expected = 140e-9 * 0.0282352 * 34.7 / 35 / water**2 / np.exp(-19)
    assert DEEP.tracer.barite_saturation(constant).omega_barite == pytest.approx(expected, rel=1e-10)
    with pytest.raises(ValueError, match="five finite numbers"):
        xo.BariteCoefficients((1,), (2,), (3,))


def test_depth_serves_for_pressure():
    at_depth = DEEP.drop_vars("pressure").merge(points(depth=-gsw.z_from_p(5000, 60), lat=60.0))
    expected = float(DEEP.tracer.barite_saturation().omega_barite)
    assert at_depth.tracer.barite_saturation().omega_barite == pytest.approx(expected, rel=1e-8)
    with pytest.raises(ValueError, match="needs 'depth' or 'pressure'"):
        DEEP.drop_vars("pressure").tracer.barite_saturation()


def test_missing_outside_the_fits_and_in_enclosed_seas():
    ds = points(
        barium=[100.0] * 7,
        temperature=[5, 36, 5, 5, 5, 5, np.nan],
        salinity=[35, 35, 15, 35, 22, 22, 35.0],
        pressure=[100, 100, 100, 6200, 100, 100, 100.0],
        lat=[0, 0, 0, 0, 43, 41, 0.0],
        lon=[0, 0, 0, 0, 34, 51, 0.0],
    )
    assert ds.tracer.barite_saturation().omega_barite.notnull().values.tolist() == [True] + [False] * 6


def test_barium_star_shifts_the_interval_and_keeps_the_error():
    ds = points(
        barium=[100.0], silicate=[100.0], barium_lower=([90.0], "nmol/kg"), barium_std=([5000.0], "pmol/kg")
    )
    ds["barium"].attrs["ancillary_variables"] = "barium_lower barium_std"
    star = ds.tracer.barium_star()
    found = [star[f"barium_star{suffix}"].item() for suffix in ("", "_lower", "_std")]
    assert found == pytest.approx([6.7, -3.3, 5])


def test_horizon_and_state():
    omega = [[0.5, 0.9, 1.3, 0.8], [1.2, 1.0, 0.5, np.nan], [0.1, 0.2, np.nan, np.nan]]
    ds = xr.Dataset(
        {"omega_barite": (("x", "depth"), omega)}, {"depth": ("depth", [0, 100, 200, 300], {"units": "m"})}
    )
    for variant in (ds, ds.isel(depth=slice(None, None, -1)).chunk(depth=1)):
        found = variant.tracer.saturation_horizon()
        np.testing.assert_allclose(found.saturation_horizon, [125, 0, np.nan])
        np.testing.assert_allclose(found.saturation_horizon_deep, [260, 100, np.nan])
    np.testing.assert_array_equal(ds.tracer.barite_state().barite_state[1], [2, 1, 0, np.nan])


def test_the_published_line_gives_the_measured_means(interior):
    product = interior.tracer.predict(xo.published("ba-si")).tracer.barite_saturation()
    mean = product.tracer.mean("omega_barite")
    assert mean.omega_barite == pytest.approx(0.80, abs=0.01)
    assert mean.omega_barite_alternative == pytest.approx(0.69, abs=0.01)
    assert product.tracer.mean("barium").barium == pytest.approx(85.8, abs=0.1)
    by_depth = product.tracer.mean("omega_barite", by="depth").omega_barite
    np.testing.assert_allclose(by_depth, [0.39, 0.62, 0.87, 0.90], atol=0.01)
