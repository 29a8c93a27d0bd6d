import tomllib

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from xocean_ml import read_observations
from xocean_ml.io.observations.quality import Rule, quality_control, removed

GOOD = {
    "dms [nM]": 2,
    "depth [m]": 5,
    "salinity": 35,
    "phosphate [uM]": 1,
    "nitrate [uM]": 1,
    "silicate [uM]": 1,
}
GOOD |= {"chl [ug/L]": 1, "ice [%]": 0}
BAD = [0.09, 10.5, 29.9, 0.009, 0.009, 0.09, 0.009, 50]
ON_LIMITS = dict(zip(GOOD, [0.1, 10, 30, 0.01, 0.01, 0.1, 0.01, 15], strict=True))


def samples(*values, units="nmol L-1", name="dms"):
    return xr.Dataset({name: ("obs", np.array(values), {"units": units})})


def counts(ds):
    return {(row.variable, row.reason): row[3] for row in removed(ds).itertuples() if row[3]}


def test_each_of_wangs_rules_drops_its_own_sample():
    rows = [GOOD | {header: value} for header, value in zip(GOOD, BAD, strict=True)]
    rows += [GOOD | {"dms [nM]": 101}, GOOD, ON_LIMITS, GOOD | {"chl [ug/L]": -999}]
    ds = read_observations(pd.DataFrame(rows))
    before = ds.copy(deep=True)
    kept = ds.tracer.quality_control()
    assert kept.dms.values.tolist() == [2, 0.1, 2]
    assert removed(kept)["count"].tolist() == [1] * 10
    assert removed(kept).iloc[0].tolist() == ["chl", "fill value -999", 1]
    xr.testing.assert_identical(ds, before)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_names_units_and_precision_do_not_matter(dtype):
    ds = samples(0.09e-6, 0.1e-6, 100e-6, 101e-6, units="mol m-3", name="swDMS").astype(dtype)
    xr.testing.assert_equal(quality_control(ds), ds.isel(obs=[1, 2]))


def test_pressure_serves_for_depth():
    ds = samples(1, 2).assign_coords(pressure=("obs", [10.05, 10.2], {"units": "dbar"}))
    assert quality_control(ds).dms.values.tolist() == [1]


def test_impossible_values_do_not_pass_for_missing():
    kept = quality_control(samples(1, 2, 3, -1, np.inf, 6000, np.nan))
    assert kept.sizes["obs"] == 4
    assert counts(kept) == {("dms", "sample dropped: impossible value"): 3}


def test_an_absent_variable_is_an_error_unless_its_rule_is_optional():
    assert ["ice", "rule not applied: no such variable", 0] in removed(
        quality_control(samples(1))
    ).values.tolist()
    with pytest.raises(ValueError, match=r"'chl'.*optional"):
        quality_control(samples(1), [{"variable": "chl", "min": 0}])


def test_rules_from_toml_and_the_record_through_a_file(tmp_path):
    rules = tomllib.loads('rules = [{variable = "zinc", max = 2500, units = "pM"}]')["rules"]
    quality_control(samples(1, 2, 3, name="zinc"), rules).to_netcdf(tmp_path / "kept.nc")
    kept = quality_control(xr.load_dataset(tmp_path / "kept.nc"), Rule("zinc", min=2))
    assert kept.zinc.values.tolist() == [2]
    assert counts(kept) == {
        ("zinc", "sample dropped: above 2500 pM"): 1,
        ("zinc", "sample dropped: below 2"): 1,
    }


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("wang", "wang2020"),
        ([{"variable": "dms", "maximum": 1}], "no keys but"),
        ([{"variable": "dms", "min": 2, "max": 1}], "no larger"),
        ([{"variable": "dms", "min": "2"}], "Give a number"),
        ([{"variable": "dms", "min": 2}], "has no 'units'"),
    ],
)
def test_bad_rules(rules, message):
    with pytest.raises(ValueError, match=message):
        quality_control(samples(1, units="pM"), rules)


def test_unusual_datasets():
    import pint_xarray  # noqa: F401

    assert quality_control(samples()).sizes["obs"] == 0
    assert removed(samples()).empty
    assert quality_control(samples(1, 200).assign_coords(depth=((), 50, {"units": "m"}))).sizes["obs"] == 0
    assert quality_control(samples(1, 200, units="nmol/L").pint.quantify()).dms.values.tolist() == [1]
    lazy = quality_control(samples(1, 200).chunk())
    assert lazy.dms.chunks and lazy.dms.values.tolist() == [1]
    with pytest.raises(ValueError, match="one dimension"):
        quality_control(samples(1).expand_dims(lat=2))


@given(st.lists(st.floats(0, 200).map(lambda value: round(value, 3)) | st.just(np.nan), max_size=20))
def test_every_sample_is_kept_or_counted(values):
    kept = quality_control(samples(*values))
    np.testing.assert_array_equal(kept.dms, [value for value in values if not (value < 0.1 or value > 100)])
    assert kept.sizes["obs"] + removed(kept)["count"].sum() == len(values)
