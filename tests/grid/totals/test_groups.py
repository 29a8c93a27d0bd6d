"""Labels, classes, masks and polygons as groups."""

import geopandas
import gsw
import numpy as np
import pytest
import regionmask
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import filled, globe, points
from tests.grid.totals.cubes import DIMS, area, cube, days, flux, metres

BOXES = {"west": shapely.box(-180, -90, 0, 30), "north": shapely.box(-100, -30, 100, 90)}


def expected_mean(ds, inside):
    return float(ds.nickel.weighted(days(ds) * metres(ds) * area(ds) * inside).mean())


def added_up(found, name):
    return found[name].sum() + found.get(f"{name}_ungrouped", 0) - found.get(f"{name}_overlap", 0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sets(st.sampled_from(DIMS), min_size=1),
    st.sampled_from(["text", "whole", "flag", "bool"]),
    st.booleans(),
)
def test_labels_of_any_kind_on_any_dimensions(dims, kind, lazy):
    ds, dims = cube(), sorted(dims)
    shape = [ds.sizes[dim] for dim in dims]
    codes = xr.DataArray(np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape) % 3, dims=dims)
    ds["mass"], second = {
        "text": (codes.copy(data=np.array(["old", "new", ""])[codes]), "new"),
        "whole": ((codes * 7).where(codes < 2), 7),
        "flag": (codes.assign_attrs(flag_values=[1, 0], flag_meanings="new old"), "new"),
        "bool": (codes == 1, True),
    }[kind]
    given = ds.chunk(time=4) if lazy else ds
    mean = given.tracer.mean("nickel", by="mass")
    assert mean.sizes == {"mass": 2}
    assert mean.nickel.sel(mass=second).values == pytest.approx(expected_mean(ds, codes == 1))
    total = given.tracer.total("nickel", by="mass").compute()
    if dims != ["time"]:  # Each period has the whole inventory.
        assert added_up(total, "nickel") == pytest.approx(float(ds.tracer.total("nickel").nickel))


@pytest.mark.parametrize("edges", [[5, 10, 20], [-np.inf, 10, np.inf], np.linspace(2, 28, 80)])
def test_classes_agree_with_a_weighted_histogram(edges, never_computes):
    ds = cube()
    ds["temperature"][0, :2, 2, 0] = [np.nan, 20]
    ds["temperature"][1, 0, 2, 0] = 10
    moles = (ds.nickel * 1e-18 * days(ds) / days(ds).sum() * metres(ds) * area(ds)).fillna(0)
    known = ds.temperature.notnull().values
    expected = np.histogram(ds.temperature.values[known], edges, weights=moles.values[known])[0]
    with never_computes():
        lazy = ds.chunk(time=4, lat=2).tracer.total("nickel", by={"temperature": edges})
    for found in (lazy.compute(), ds.tracer.total("nickel", by={"temperature": edges})):
        np.testing.assert_allclose(found.nickel.fillna(0), expected, atol=1e-9)
        assert found.nickel_ungrouped == pytest.approx(float(moles.sum()) - expected.sum())
        assert found.ungrouped_share > 0


def test_density_is_computed_when_the_dataset_lacks_it():
    ds = cube().assign(salinity=((), 35.0, {"units": "1"}))
    pressure = gsw.p_from_z(-ds.depth, ds.lat)
    absolute = gsw.SA_from_SP(35.0, pressure, ds.lon, ds.lat)
    for key, edges, values in [
        ("sigma0", [24, 26, 30], gsw.sigma0(absolute, gsw.CT_from_t(absolute, ds.temperature, pressure))),
        ("potential_temperature", [0, 26, 30], gsw.pt0_from_t(absolute, ds.temperature, pressure)),
    ]:
        found = ds.tracer.mean("nickel", by={key: edges})
        assert found.nickel.isel({key: 1}) == pytest.approx(expected_mean(ds, values >= 26))


def test_a_variable_by_its_own_classes_and_by_a_comparison():
    ds = cube()
    classes = ds.tracer.mean("nickel", by={"nickel": [0, 5, 10]})
    assert classes.nickel_class_range.values.tolist() == ["0 to 5", "5 to 10"]
    np.testing.assert_allclose(classes.nickel, ds.tracer.mean("nickel", by=ds.nickel >= 5).nickel)
    north = ds.tracer.mean("nickel", by=ds.lat > 0).nickel.sel(lat_class=True)
    assert north == pytest.approx(expected_mean(ds, ds.lat > 0))


def test_samples_in_classes_and_labels():
    samples = points(dms=[1.0, 3, 8, 20], sst=[2.0, 4, 15, np.nan], lat=np.zeros(4), lon=np.zeros(4))
    samples["cruise"] = "obs", np.array(["b", "a", "b", None], object)
    found = samples.tracer.mean("dms", by=["cruise", {"sst": [0, 10, 20]}]).transpose("cruise", "sst")
    np.testing.assert_array_equal(found.dms, [[3, np.nan], [1, 8]])
    assert found.ungrouped_share == 0.25


def test_polygons_in_every_form_and_what_they_leave_out_or_share(tmp_path):
    ds = filled(globe(), "dms_flux", np.random.default_rng(0).uniform(size=(18, 36)), "umol m-2 d-1")
    frame = geopandas.GeoDataFrame(
        {"id": [4, 9], "ProvCode": list(BOXES)}, geometry=[*BOXES.values()], crs=4326
    )
    for name in ("provinces.shp", "provinces.geojson"):
        frame.to_file(tmp_path / name)
    regions = regionmask.Regions(list(BOXES.values()), names=list(BOXES))
    west, north = (ds.lon > 180) & (ds.lat < 30), ((ds.lon < 100) | (ds.lon > 260)) & (ds.lat > -30)
    parts = [ds.where(inside).tracer.total("dms_flux").dms_flux for inside in (west, north, west & north)]
    files = [tmp_path / "provinces.shp", str(tmp_path / "provinces.geojson")]
    for by in (regions, frame, *files, regions.mask_3D(ds), {"region": frame.to_crs(6933)}):
        found = ds.tracer.total("dms_flux", by=by)
        np.testing.assert_allclose([*found.dms_flux, found.dms_flux_overlap], parts)
        assert found.get("names", found.region).values.tolist() == ["west", "north"]
        assert added_up(found, "dms_flux") == pytest.approx(float(ds.tracer.total("dms_flux").dms_flux))
    samples = points(dms=[1.0, 3, 8], lat=[-50, 50, np.nan], lon=[300.0, 10, 0])
    assert samples.tracer.mean("dms", by={"province": frame}).dms.sel(province="north") == 3


def test_masks_with_fractions_and_on_other_grids():
    ds = filled(globe(), "dms", np.random.default_rng(0).uniform(size=(18, 36)), "nM")
    regions = regionmask.Regions(
        [shapely.box(3, -44, 98, 17), shapely.box(98, 2, 171, 66)], abbrevs=["A", "B"]
    )
    fractions = regions.mask_3D_frac_approx(ds)
    expected = ds.dms.weighted(fractions * np.cos(np.radians(ds.lat))).mean(["lat", "lon"])
    np.testing.assert_allclose(ds.tracer.mean("dms", by=fractions).dms, expected, rtol=1e-6)
    own = ds.tracer.mean("dms", by=regions.mask(ds).isel(lat=slice(None, None, -1)))
    assert own.region.values.tolist() == ["A", "B"]
    fine = xr.Dataset(coords={"lat": np.arange(-89.75, 90, 0.5), "lon": np.arange(-179.75, 180, 0.5)})
    for mask in (regions.mask(fine), regions.mask_3D(fine)):
        np.testing.assert_allclose(ds.tracer.mean("dms", by=mask).dms, own.dms)


def test_several_groupings_that_all_leave_out_and_overlap_still_add_up():
    ds = flux()
    seasons = {"cold": [11, 12, 1, 2], "spring": [2, 3, 4]}
    by = [{"season": seasons, "temperature": [5, 10, 20]}, regionmask.Regions(list(BOXES.values()))]
    assert added_up(ds.tracer.total("dms_flux", by), "dms_flux") == pytest.approx(
        float(ds.tracer.total("dms_flux").dms_flux)
    )


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ({"month": [1, 2]}, "takes seasons"),
        ({"month": {"DJF": [0, 1]}}, "takes seasons"),
        ({"season": {}}, "takes seasons"),
        ({"year": 10}, "rising years"),
        ({"time": "P1Y"}, "takes no details"),
        ({"hemisphere": 5}, "takes no details"),
        ({"basin": "Pacific"}, "Southern Ocean's limit"),
        ({"lat": {"a": 1}}, "width or rising edges"),
        ({"temperature": [10, 5]}, "rising edges"),
        ({"temperature": np.linspace(0, 30, 3000)}, "wider classes"),
        ("temperature", "give their edges"),
        ("sigma0", "rising edges"),
        ({"aou": [0, 100]}, "aou|AOU"),
        (["lat", "latitude"], "two groupings"),
        (xr.DataArray([1, 2], dims="depth"), "not on this Dataset's cells"),
        (geopandas.GeoDataFrame(geometry=[shapely.Point(0, 0)]), "must be a polygon"),
    ],
)
def test_every_option_takes_effect_or_is_refused(by, message):
    with pytest.raises(ValueError, match=message):
        cube().tracer.mean("nickel", by)


def test_polygons_may_cross_both_the_date_line_and_greenwich():
    regions = regionmask.Regions([shapely.box(-20, -10, 20, 10), shapely.box(170, -10, 200, 10)])
    samples = points(dms=[1.0, 3, 8, 10, 50], lat=np.zeros(5), lon=[350.0, 10, 175, -170, 90])
    assert samples.tracer.mean("dms", by=regions).dms.values.tolist() == [2, 9]
