"""Errors of means over years, against a dense covariance matrix."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from tests.grid.totals.cubes import DIMS, STD, TILT, area, cube, days, metres, with_errors, years
from xocean_ml.grid.geometry.sphere import unit_vectors
from xocean_ml.quantities.door.uncertainty import PASSING_YEARS, ErrorStructure


def dense(ds, inside, std=STD):
    """The standard error and the tilt of the mean over some cells."""
    weights = (days(ds) * metres(ds) * area(ds) * ds.nickel.notnull() * inside).transpose(*DIMS)
    used = weights.values > 0

    def cells(values):
        return values.broadcast_like(ds.nickel).transpose(*DIMS).values[used]

    def apart(values):
        return np.abs(cells(values)[:, None] - cells(values))

    weights = cells(weights / weights.sum())
    points = unit_vectors(cells(ds.lat), cells(ds.lon))
    km, months = 6371 * np.arccos((points @ points.T).clip(-1, 1)), apart(ds.time.dt.month)

    def in_space(error):
        return np.exp(-km / error.horizontal_km - apart(ds.depth) / error.vertical_m)

    passing = (1 - std.repeating_share) * np.exp(-apart(years(ds)) / PASSING_YEARS)
    in_time = np.exp(-np.minimum(months, 12 - months) / std.months) * (std.repeating_share + passing)
    own = (1 - std.systematic_share - std.correlated_share) * np.eye(weights.size)
    rest = weights * cells(np.sqrt(ds.nickel_std**2 - ds.nickel_tilt**2))
    variance = rest @ (std.systematic_share + std.correlated_share * in_space(std) * in_time + own) @ rest
    shift = weights * cells(ds.nickel_tilt)
    tilt = np.sqrt(shift @ (TILT.systematic_share + TILT.correlated_share * in_space(TILT)) @ shift)
    return np.sqrt(variance + tilt**2), tilt * np.sign(shift.sum())


def errors(result, **where):
    return [float(result[f"nickel_{suffix}"].isel(where)) for suffix in ("std", "tilt")]


@pytest.mark.parametrize("repeating", [0.0, 0.4, 1.0])
def test_errors_pass_or_repeat_and_the_tilt_keeps_its_sign(repeating, never_computes):
    std = replace(STD, repeating_share=repeating)
    ds = with_errors(cube(26), std)
    assert errors(ds.tracer.mean("nickel")) == pytest.approx(dense(ds, 1, std), rel=1e-5)
    with never_computes():
        yearly = ds.isel(time=slice(None, None, -1)).chunk(time=7).tracer.mean("nickel", by="year")
    yearly = yearly.compute()
    for number, year in enumerate(yearly.year.values):
        assert errors(yearly, year=number) == pytest.approx(dense(ds, ds.time.dt.year == year, std), rel=1e-5)
    assert yearly.nickel_tilt[0] < 0 < yearly.nickel_tilt[-1]
    np.testing.assert_allclose(yearly.nickel_upper - yearly.nickel, 1.6449 * yearly.nickel_std, rtol=1e-4)


def test_classes_that_move_have_the_error_of_their_own_cells():
    ds = with_errors(cube())
    found = ds.tracer.mean("nickel", by=["season", {"temperature": [0, 12, 30]}, {"depth": [0, 400, 1000]}])
    inside = (ds.time.dt.season == "DJF") * (ds.temperature >= 12) * (ds.depth < 400)
    assert errors(found, season=0, temperature=1, depth=0) == pytest.approx(dense(ds, inside), rel=1e-5)


def test_a_total_has_its_tilt_in_its_own_units():
    ds = with_errors(cube(1))
    mean, total = ds.tracer.mean("nickel", period="P1M"), ds.tracer.total("nickel", period="P1M")
    assert total.nickel_tilt.units == "Tmol"
    assert total.nickel_tilt / total.nickel == pytest.approx(float(mean.nickel_tilt / mean.nickel))


def test_a_climatology_has_no_years_for_errors_to_pass_in():
    found = []
    for repeating in (0.2, 1.0):
        ds = with_errors(cube(12, "2001-01-01"), replace(STD, repeating_share=repeating))
        found.append(
            errors(ds.rename(time="month").assign_coords(month=np.arange(1, 13)).tracer.mean("nickel"))
        )
    assert found[0] == found[1]


@pytest.mark.parametrize("chunks", [None, {"time": 2, "lon": 3}, {"time": 9, "depth": 1}])
def test_each_cell_of_a_map_has_the_error_of_its_own_column(chunks):
    std = replace(STD, correlated_share=0.6)
    ds = with_errors(cube(26), std)
    given = ds.chunk(chunks) if chunks else ds
    column = (ds.lat == 0) * (ds.lon == 135)
    cases = [
        ("time", None, {"depth": 1}, ds.depth == 250),
        ("depth", None, {"time": 3}, ds.time == ds.time[3]),
        (["depth", "time"], None, {}, 1),
        (["depth", "time"], "season", {"season": 2}, ds.time.dt.season == "JJA"),
        (["depth", "time"], {"temperature": [0, 12, 30]}, {"temperature": 0}, ds.temperature < 12),
    ]
    for over, by, where, inside in cases:
        found = given.tracer.mean("nickel", by, over).compute()
        assert errors(found, lat=1, lon=1, **where) == pytest.approx(
            dense(ds, column * inside, std), rel=1e-6
        )


def test_the_error_of_a_map_carries_on_into_its_mean():
    ds = with_errors(cube(60), replace(STD, correlated_share=0.4))
    ds["nickel"] = ds.nickel.fillna(5.0)
    maps = ds.tracer.mean("nickel", over="time")
    left = ErrorStructure.from_attrs(maps.nickel_std.attrs)
    assert left.systematic_share > 0.3 and left.systematic_share + left.correlated_share > 0.95
    assert errors(maps.tracer.mean("nickel")) == pytest.approx(errors(ds.tracer.mean("nickel")), rel=0.01)


def test_forty_years_of_days_need_no_matrix_of_steps():
    time = xr.date_range("1980-01-01", periods=14_610)
    error = ErrorStructure("none", 0.0, 1.0, 1.0, 1.0, np.inf, repeating_share=0.0)
    ds = xr.Dataset(coords={"time": time, "lat": 0.0, "lon": 0.0})
    ds["dms"] = "time", np.full(time.size, 3.0), {"units": "nM", "ancillary_variables": "dms_std"}
    ds["dms_std"] = "time", np.ones(time.size), error.to_attrs()
    span = 40 / PASSING_YEARS
    expected = np.sqrt(2 * (span - 1 + np.exp(-span))) / span
    for over in (None, "time"):
        assert ds.tracer.mean("dms", over=over).dms_std == pytest.approx(expected, rel=1e-3)
