import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st


def cruise(count=300, seed=0):
    rng = np.random.default_rng(seed)
    time = np.datetime64("2000-01-01", "ns") + rng.integers(0, 3000, count) * np.timedelta64(1, "D")
    return xr.Dataset(
        {"dms": ("obs", rng.uniform(1, 9, count), {"units": "nM"}), "station": ("obs", np.arange(count))},
        {"lat": ("obs", rng.uniform(40, 60, count)), "lon": ("obs", rng.uniform(170, 190, count))},
        {"title": "simulated"},
    ).assign_coords(time=("obs", time))


@given(st.integers(1, 300), st.sampled_from([2.5, 5, 10]))
def test_agrees_with_pandas(count, step):
    obs = cruise(count, count)
    table = obs.to_dataframe()
    keys = [
        table.time.dt.month,
        *((x // step + 0.5) * step for x in (table.lat, (table.lon + 180) % 360 - 180)),
    ]
    expected = table.groupby(keys).dms.agg(["mean", "count", "std"])
    cells = obs.tracer.bin(step, as_samples=True)
    assert list(cells) == ["dms", "dms_count", "dms_spread"]
    np.testing.assert_allclose(cells.to_dataarray().T, expected)
    np.testing.assert_allclose(np.transpose([cells.month, cells.lat, cells.lon]), list(expected.index))


def test_grid_has_the_cells_of_regrid(surface):
    obs = cruise()
    grid, cells = obs.chunk().tracer.bin(5), obs.tracer.bin(5, as_samples=True)
    other = surface[["sst"]].tracer.regrid(5)
    assert grid.dms.dims == ("month", "lat", "lon") and grid.dms.units == "nM" and grid.title == "simulated"
    for name in ("lat", "lon", "lat_bnds", "lon_bnds"):
        np.testing.assert_equal(grid[name].values, other[name].values)
    np.testing.assert_equal(
        grid.dms.sel(month=cells.month, lat=cells.lat, lon=cells.lon).values, cells.dms.values
    )
    assert grid.dms_count.sum() == 300 and grid.dms.count() == cells.sizes["obs"]
    assert cells.tracer.collocate(surface).sst.notnull().all()


def test_given_grid_reports_samples_outside(surface):
    obs = cruise()
    result = obs.tracer.bin(surface.sel(lat=slice(50, 70)), monthly=False)
    outside = int((obs.lat < 50).sum())
    assert result.dms.dims == ("lat", "lon") and result.dms_count.sum() == 300 - outside
    assert f"{outside} in none" in result.history


def test_depths_are_never_mixed_silently():
    profile = cruise(4).assign_coords(lat=0.5, lon=0.5, pressure=("obs", [0, 5, 50, 900], {"units": "dbar"}))
    with pytest.raises(ValueError, match="edges of depth bins"):
        profile.tracer.bin(1)
    result = profile.tracer.bin(1, monthly=False, depth=[0, 10, 100], as_samples=True)
    assert result.depth.values.tolist() == [5, 55] and result.dms_count.values.tolist() == [2, 1]
    grid = profile.tracer.bin(10, monthly=False, depth=[0, 10, 100])
    assert profile.tracer.bin(grid, monthly=False).dms_count.sum(["lat", "lon"]).values.tolist() == [2, 1]
    assert profile.isel(obs=[0, 1]).tracer.bin(10).depth.item() == pytest.approx(2.5, abs=0.05)


def test_awkward_samples():
    assert cruise(0).tracer.bin(30).dms.isnull().all()
    assert cruise(0).tracer.bin(30, as_samples=True).sizes["obs"] == 0
    obs = cruise(5).assign_coords(lat=("obs", [90, 90, 90, 90, np.nan]), lon=180)
    obs["dms"][:] = [2, 2, np.inf, -999, 7]
    result = obs.tracer.bin(30, monthly=False, as_samples=True)
    assert [result[name].item() for name in ("dms", "dms_count", "dms_spread", "lat")] == [2, 2, 0, 75]
    obs = cruise(2).assign_coords(time=("obs", xr.date_range("2000-02-30", periods=2, calendar="360_day")))
    assert obs.tracer.bin(1, as_samples=True).month.values.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("drop", "resolution", "options", "message"),
    [
        ("time", 1, {}, "monthly=False"),
        ("dms", 1, {}, "no numeric variable"),
        ([], 0.0001, {}, "limit"),
        ([], 0.02, {}, "as_samples=True"),
        ([], 1, {"depth": [10, 0]}, "rising edges"),
        ([], 1, {"depth": [0, 10]}, "No variable holds 'depth'"),
    ],
)
def test_bad_input(drop, resolution, options, message):
    with pytest.raises(ValueError, match=message):
        cruise().drop_vars(drop).tracer.bin(resolution, **options)


def test_real_samples_keep_their_sum(data):
    table = pd.read_csv(data / "observations/doc_surface_hansell.csv", parse_dates=["date"])
    result = table.to_xarray().rename({"doc [umol/kg]": "doc"}).tracer.bin(1, variables="doc")
    assert (result.doc * result.doc_count).sum() == pytest.approx(table["doc [umol/kg]"].sum())
