"""Mistakes in recipes, and the parser under cut and corrupted files."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import xocean_ml as xo
from xocean_ml.product.recipe.checks import check
from xocean_ml.product.recipe.loading import as_toml, load, parse_settings, shipped
from xocean_ml.product.recipe.mistakes import RecipeError

shared_folder = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"modle.method": "gp"}, "modle: there is no such key. Did you mean 'model'"),
        ({"grids.surface.variabels": "sst"}, "grids.surface.variabels: .* Did you mean 'variables'"),
        ({"model.search.bset": 3}, "model.search.bset: .* Did you mean 'best'"),
        ({"model.method": "forrest"}, "model.method: .* Did you mean 'forest'"),
        ({"model.method": "gp", "model.options.kernal": "x"}, "model.options.kernal: .* 'kernel'"),
        ({"model.validation": "block"}, "model.validation: .* Did you mean 'blocks'"),
        ({"model.published": "vs07"}, "model.method: a published model is not fitted"),
        ({"model.predictors": ["oxygen"]}, "model.predictors: .*oxygen"),
        ({"grids.surface.variables": ["par", "wind_speed"]}, "grids .*sst"),
        ({"derived.dms_flux.verb": "to_netcdf"}, "derived.dms_flux.verb: 'to_netcdf' is unknown"),
        ({"derived.dms_flux.shmidt": False}, "derived.dms_flux.shmidt: .* Did you mean 'schmidt'"),
        ({"derived.dms_flux.method": "W93"}, "derived.dms_flux: method must be"),
        ({"tables.flux.variable": "dms_flx"}, "tables.flux.variable: .* Did you mean 'dms_flux'"),
        ({"tables.flux.by": "ocean"}, "tables.flux: by='ocean'"),
        ({"tables.flux.by": "absent.shp"}, "tables.flux.by: no file matches 'absent.shp'"),
        ({"tables.flux.of": "mean"}, "tables.flux.of: this is for"),
        ({"tables.flux.statistic": "trend"}, "tables.flux: .*time"),
        ({"derived.a.verb": "mean"}, "derived.a.over: a map needs"),
        ({"domain.year": [1990, 2000]}, "domain.year: Write one year"),
        ({"domain.year": 2010}, "domain.year: .*knows no years"),
        ({"domain.year": "2000-2010"}, "metadata.climatology_period: the product is a series"),
        ({"domain.constants.a": {"value": [1], "units": "1"}}, "domain.constants.a: a list of values"),
        ({"target": ["dms", "dms"]}, "target: 'dms' would be predicted twice"),
        ({"target": ["dms", "sst"]}, "model.predictors: 'sst' is another target.*target 'dms'"),
        ({"model_of.dmss.method": "gp"}, "model_of.dmss: .* Did you mean 'dms'"),
        ({"model_of.dms.method": "pg"}, "model_of.dms.method: 'pg' is not a method"),
        ({"tables.skill": {}}, "tables: two outputs"),
        ({"figures.a.plot": "mpa"}, "figures.a.plot: .* Did you mean 'map'"),
        ({"figures.a.plot": "levels"}, "figures.a: 'levels' needs a depth axis"),
        ({"figures.a.month": 13}, "figures.a: month = 13"),
        ({"observations.quality_control": "wang"}, "observations.quality_control: There is no preset"),
        ({"observations.read.unit": {}}, "observations.read.unit: .* Did you mean 'units'"),
        ({"observations.path": None}, "observations.path: .*--observations"),
        ({"observations.path": "pmel.txt"}, "observations.path: no file matches 'pmel.txt'"),
        ({"grids.more.download": "woa32"}, "grids.more.download: .* Did you mean 'woa23'"),
        ({"grids.more.sample": True}, "grids: 'surface' and 'more' both hold"),
        ({"metadata.climatology_period": None}, "metadata.climatology_period: .*do not state their years"),
        ({"metadata.climatology_period": "recent"}, "metadata: climatology_period='recent'"),
        ({"domain.resolution": 0.0001}, "domain: .*the limit is"),
        ({"domain.lat": [1, 2]}, "domain: No cell"),
        ({"target": "dmss"}, "target: .* Did you mean 'dms'"),
        ({"target.name": "x"}, "target.name: 'target' holds a value"),
        ({"seed": True}, "seed: "),
        ({"name": "samples", "observations.share": True}, "name: two outputs"),
    ],
)
def test_a_mistake_is_reported_by_key_before_anything_is_written(here, change, message):
    with pytest.raises((ValueError, FileNotFoundError), match=f"^{message}"):
        xo.build("small.toml", "new", settings=change)
    assert not list(Path("new").glob("[!.]*"))


def test_all_absent_inputs_are_named_at_once_and_before_any_download():
    with pytest.raises(ValueError, match=r"(?s)observations.path.*grids.colour.path.*grids.npp.path.*needs"):
        check(load("dms-nesap"))


def test_paths_start_from_the_recipe_or_else_from_the_working_folder(here):
    Path("deep [1]").mkdir()
    Path("deep [1]/a.nc").touch()
    Path("deep [1]/r.toml").write_text('\ufefftarget = "x"\r\ngrids.a.path = "*.nc"\r\n', encoding="utf-8")
    recipe = load("deep [1]/r.toml", {"observations.path": "pmel.*"})
    assert recipe.grids["a"].path == [str(here.resolve() / "deep [1]/a.nc")]
    assert recipe.observations.path == [str(here.resolve() / "pmel.dat")]


def test_settings_are_toml_or_text():
    texts = ["seed=3", "a=gp", "b=[1, 2]", "c=false", "d=", "metadata.product_version=1.10", "e=x=y"]
    assert list(parse_settings(texts).values()) == [3, "gp", [1, 2], False, None, "1.10", "x=y"]
    assert load("demo", parse_settings(["model.predictors=sst, log(mld)"])).model.predictors == [
        "sst",
        "log(mld)",
    ]


def test_the_examples_in_the_template_are_valid(here):
    lines = shipped()["template"].read_text().splitlines()
    raw = tomllib.loads("\n".join(line.removeprefix("# ") if " = " in line else line for line in lines))
    given = {"observations.path": "pmel.dat", "grids.main.path": "surface.nc"}
    check(recipe := load(raw, given | {"metadata.climatology_period": "2002-2011"}))
    assert recipe.model != load("template", given | {"target": "dms"}).model  # The examples were read.


@pytest.mark.parametrize("name", shipped())
def test_a_resolved_recipe_means_the_same(name):
    recipe = load(name, {"target": "dms"})
    assert load(tomllib.loads(as_toml(recipe, str))) == recipe


@shared_folder
@given(st.sampled_from(list(shipped().values())), st.data())
def test_cut_or_corrupted_files_give_a_recipe_or_a_clear_error(tmp_path, path, data):
    text = path.read_bytes()
    start = data.draw(st.integers(0, len(text)))
    stop = data.draw(st.sampled_from([start, start + 1, start + 20, len(text)]))
    (damaged := tmp_path / "damaged.toml").write_bytes(
        text[:start] + data.draw(st.binary(max_size=3)) + text[stop:]
    )
    try:
        check(load(damaged))
    except (ValueError, FileNotFoundError) as error:
        assert isinstance(error, RecipeError | FileNotFoundError)  # Not a library's own complaint.


_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text("ab.\0 ", max_size=5) | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "path", "verb"]), inner)
    ),
    max_leaves=4,
)
_KEYS = """name target seed observations observations.path observations.simulate grids grids.sample grids.x.download
domain.lat domain.constants.a domain.fill_gaps model model.method model.search model.options model.published
domain.year model_of.dms on_density
derived.a derived.dms_flux.method tables.a.by figures.a emissions emissions.resolution metadata metadata.a"""


@shared_folder
@given(st.sampled_from(_KEYS.split()), _VALUES)
def test_any_value_for_any_key_is_taken_or_refused_by_key(key, value):
    try:
        check(load("demo", {key: value}))
    except (ValueError, FileNotFoundError) as error:
        assert str(error).startswith((key.partition(".")[0], "recipe", "observations")), error


@given(st.text())
def test_any_title_survives_saving(title):
    recipe = load("demo", {"metadata.title": title})
    assert tomllib.loads(as_toml(recipe, str))["metadata"]["title"] == title


@pytest.mark.parametrize("text", ["a = " + "[" * 100_000, "#" * 1_100_000], ids=["nested", "large"])
def test_absurd_files_are_refused(tmp_path, text):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(ValueError, match=r"^r\.toml is"):
        load(tmp_path / "r.toml")
