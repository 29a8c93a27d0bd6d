"""Years, seasons and steps as groups."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.builders import points
from tests.grid.totals.cubes import area, days, flux


def test_partial_years_are_marked():
    yearly = flux().tracer.total("dms_flux", by="year")
    assert yearly.year_is_partial.values.tolist() == [True, False, True]
    assert yearly.days_covered.values.tolist() == [61, 366, 31]
    gappy = flux().tracer.basins().drop_isel(time=6).tracer.mean("dms_flux", by="year")
    assert gappy.year_is_partial.all()


@pytest.mark.parametrize(
    ("freq", "calendar", "periods", "period", "expected"),
    [
        ("MS", "360_day", 25, None, [False, False, True]),
        ("D", "noleap", 729, None, [False, True]),
        ("7D", "standard", 106, "P7D", [False, False, True]),
        ("YS", "standard", 3, None, [False, False, False]),
        ("5D", "standard", 100, None, [False, True]),
    ],
)
def test_any_calendar_and_step_tells_whole_years(freq, calendar, periods, period, expected):
    time = xr.date_range("2001-01-01", periods=periods, freq=freq, calendar=calendar)
    series = xr.Dataset({"dms": ("time", np.ones(periods))}, {"time": time})
    assert series.tracer.mean("dms", by="year", period=period).year_is_partial.values.tolist() == expected


def test_a_years_seasons_add_up_to_the_year():
    ds = flux()
    found = ds.tracer.total("dms_flux", by=["year", "season"])
    np.testing.assert_allclose(found.dms_flux.sum("season"), ds.tracer.total("dms_flux", by="year").dms_flux)
    assert found.season.values.tolist() == ["DJF", "MAM", "JJA", "SON"]
    assert found.days_covered.sel(season="DJF").values.tolist() == [31, 91, 31]
    assert found.year_is_partial.dims == ("year",)


def test_own_seasons_take_effect_and_decide_which_years_are_whole():
    ds = flux()
    found = ds.tracer.mean("dms_flux", by={"year": None, "month": {"late": [11, 12]}})
    late = ds.sel(time=slice("2004-11", "2004-12"))
    assert found.dms_flux.sel(year=2004, season="late") == pytest.approx(
        float(late.dms_flux.weighted(area(ds) * days(late)).mean())
    )
    assert found.year_is_partial.values.tolist() == [False, False, True]
    assert found.ungrouped_share.values[[0, 2]].tolist() == [0, 1]


def test_a_series_keeps_the_length_of_its_steps():
    ds = flux().fillna(1.0)
    series = ds.tracer.mean("dms_flux", by="time")
    picked = series.isel(time=[2, 3, 9]).tracer.mean("dms_flux", by="year")
    assert picked.days_covered.values.tolist() == [31 + 29 + 31]
    np.testing.assert_allclose(
        series.tracer.mean("dms_flux", by="year").dms_flux, ds.tracer.mean("dms_flux", by="year").dms_flux
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_a_table_of_years_and_months(lazy, never_computes):
    ds = flux(26, "2001-01-01")
    table = ds.assign_coords(year=ds.time.dt.year, month=ds.time.dt.month).set_index(time=["year", "month"])
    table = table.unstack("time").chunk(year=1) if lazy else table.unstack("time")
    with never_computes():
        found = table.tracer.total("dms_flux", by="year")
        maps = table.tracer.mean("dms_flux", over="time")
    np.testing.assert_allclose(found.dms_flux, ds.tracer.total("dms_flux", by="year").dms_flux)
    assert found.year_is_partial.values.tolist() == [False, False, True]
    np.testing.assert_allclose(maps.dms_flux, ds.tracer.mean("dms_flux", over="time").dms_flux)
    assert table.tracer.mean("dms_flux").dms_flux.dims == ("year",)


def test_samples_by_their_dates_or_their_year_column():
    dates = pd.date_range("2001-01-15", periods=14, freq="30D")
    places = {"dms": np.arange(14.0), "lat": np.zeros(14), "lon": np.zeros(14)}
    time, year, month = {"time": dates.values}, {"year": dates.year.values}, {"month": dates.month.values}
    for when in (time, year | month, time | month):
        found = points(**places, **when).tracer.mean("dms", by="year")
        assert found.dms.values.tolist() == [5.5, 12.5]
        assert found.year_is_partial.values.tolist() == [False, True]


def test_periods_of_years_end_on_new_years_day():
    found = flux().tracer.total("dms_flux", by={"year": [2000, 2004, 2005]})
    assert found.days_covered.values.tolist() == [61, 366]
    assert found.year_range.values.tolist() == ["2000 to 2004", "2004 to 2005"]


@pytest.mark.parametrize("by", ["year", "time", ["year", "basin"]])
def test_a_series_goes_to_a_file_with_its_marks(by, tmp_path):
    series = flux().chunk(time=6).tracer.total("dms_flux", by=by)
    with xr.open_dataset(series.tracer.to_netcdf(tmp_path / "series.nc")) as read:
        np.testing.assert_allclose(read.dms_flux.transpose(*series.dms_flux.dims), series.dms_flux)
        marks = read.tracer.mean("dms_flux", by="year").year_is_partial
        assert marks.values.tolist() == [True, False, True]
