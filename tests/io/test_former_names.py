"""Columns and variables that readers rename, or from which they make a depth."""

import gsw
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xocean_ml as xo

THETAS = ["theta", "THETA", "potemp"]


def table(**columns):
    return pd.DataFrame(columns).assign(lat=lambda frame: 10.0 + frame.index, lon=-40.0)


@pytest.mark.parametrize(
    ("name", "unit"),
    [(name, unit) for name in THETAS for unit in (" [degC]", "")]
    + [("AOU", " [umol/kg]"), ("AOU", ""), ("sigma_theta", " [kg/m3]"), ("sigma_theta", "")],
)
def test_verbs_take_a_column_by_its_own_name(name, unit):
    values = np.array([21.0, 22, 22.5, 23.5, 24, 25])
    ds = xo.read_observations(table(**{name + unit: values, "y": 2 * values}))
    assert next(iter(ds.tracer.mean(name).values())) == 23
    assert ds.tracer.quality_control({"variable": name, "min": 22}).sizes["obs"] == 5
    model = ds.tracer.fit("y", [name], "linear", validation=None)
    np.testing.assert_allclose(ds.tracer.predict(model, name="fitted").fitted, 2 * values, rtol=1e-3)


@pytest.mark.parametrize("name", THETAS)
def test_a_grid_whose_only_temperature_is_potential(name):
    fields = {name: (3.0, "degC"), "salinity": (35.0, "1"), "barium": (80.0, "nmol kg-1")}
    raw = xr.Dataset(
        {
            key: (("lat", "lon"), np.full((2, 2), value), {"units": unit})
            for key, (value, unit) in fields.items()
        },
        {"lat": [0, 1], "lon": [0, 1], "pressure": ((), 4000.0, {"units": "dbar"})},
    )
    in_situ = raw[name].copy(data=gsw.pt_from_t(gsw.SR_from_SP(35), raw[name].values, 0, 4000))
    expected = raw.drop_vars(name).assign(temperature=in_situ).tracer.barite_saturation().omega_barite
    grid = xo.open_grid(raw)
    for keywords in ({}, {"temperature": name}):
        np.testing.assert_allclose(grid.tracer.barite_saturation(**keywords).omega_barite, expected)
    assert next(iter(grid.tracer.mean(name).values())).compute() == pytest.approx(3)
    raw[name].attrs = {}
    assert name in xo.open_grid(raw)


def test_a_z_below_zero_gives_a_depth():
    heights = [0, -10.0, -999, -2500]
    for header, units in (("z [m]", None), ("z", {"z": "m"}), ("Z", {"depth": "m"})):
        ds = xo.read_observations(table(**{header: heights}), units=units)
        np.testing.assert_equal(ds.depth.values, [0, 10, np.nan, 2500])
        assert ds.depth.units == "m" and ds[header[0]][1] == -10
    assert "units" not in xo.read_observations(table(z=heights)).depth.attrs


def test_any_other_z_gives_none():
    heights = [-1.0, -2, -3, -4]
    for other in (table(z=[-1.2, 0.3, 1, 0]), table(**{"z [mV]": heights}), table(z=heights, pressure=5.0)):
        assert "depth" not in xo.read_observations(other)
    assert "depth" not in xo.read_observations(table(z=heights), columns={"z": None})
