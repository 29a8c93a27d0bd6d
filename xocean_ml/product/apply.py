"""From file to file: a model applied to a grid or a table, and a product looked up at sites."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from xocean_ml.io.conventions import ORIGINAL_NAME
from xocean_ml.io.grids import open_grid
from xocean_ml.io.grids.files import expand
from xocean_ml.io.netcdf.caches import small_chunk_caches
from xocean_ml.io.netcdf.times import YearsUnknownError
from xocean_ml.io.observations import read_observations
from xocean_ml.io.observations.formats.netcdf import holds_samples
from xocean_ml.io.opening import NETCDF_SUFFIXES, open_file
from xocean_ml.learn.model import Model, load_model
from xocean_ml.learn.published import PUBLISHED, published
from xocean_ml.product.build.grids import records_of
from xocean_ml.product.recipe.schema import slug
from xocean_ml.product.recipe.spans import Years, parse_years
from xocean_ml.product.recipe.wording import as_flags
from xocean_ml.product.report.tables import extrapolation
from xocean_ml.product.spreadsheets import with_our_columns, write_csv
from xocean_ml.product.years import labelled, within, year_for_each
from xocean_ml.quantities.choices import suggestion
from xocean_ml.quantities.door.companions import check_names
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.marks import MARKS
from xocean_ml.quantities.provenance import is_simulated, with_inputs


@dataclass(frozen=True)
class Reading:
    """The keywords of `read_observations` for a table, and those of `open_grid` for every grid."""

    table: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Output:
    """The file to write, in the format that its suffix names."""

    path: Path | None = None
    metadata: Mapping[str, Any] | None = None
    overwrite: bool = False

    def checked(self, default: str, inputs: Sequence[Path]) -> Path:
        path = self.path or Path(default)
        if path.suffix not in (".nc", ".zarr", ".csv"):
            raise ValueError(f"{path} must end in .nc, .zarr or, for a table, .csv.")
        for given in (given for given in inputs if given.exists()):
            if (path.exists() and path.samefile(given)) or given.resolve() in path.resolve().parents:
                raise ValueError(f"{path} is an input, which would be lost. Choose another name with --out.")
        if path.exists() and not self.overwrite:
            raise FileExistsError(f"{path} exists. Pass --overwrite, or choose another name with --out.")
        return path

    def write(self, ds: xr.Dataset, path: Path, **options: Any) -> None:
        writer = ds.tracer.to_zarr if path.suffix == ".zarr" else ds.tracer.to_netcdf
        try:
            writer(path, self.metadata, overwrite=self.overwrite, **options)
        except YearsUnknownError as error:
            raise ValueError(f"{error} Here, that is --set metadata.climatology_period=YYYY-YYYY.") from error


@contextmanager
def _worded(**renamed: str) -> Iterator[None]:
    """Have errors give the command's flags in place of Python's keywords."""
    try:
        yield
    except ValueError as error:
        raise ValueError(as_flags(str(error), renamed)) from error


def _model(name: str, network: Path | None) -> Model:
    if Path(name).expanduser().is_file():
        return load_model(name)
    if name not in PUBLISHED:
        raise FileNotFoundError(
            f"{name!r} is neither a model file nor a published model. {suggestion(name, PUBLISHED)}"
        )
    return published(name, network)


def _files(pattern: str) -> list[Path]:
    return list({Path(str(file)).resolve(): Path(str(file)) for file in expand(pattern)}.values())


def _is_grid(path: Path) -> bool:
    if not path.is_dir() and path.suffix.lower() not in (*NETCDF_SUFFIXES, ".h5"):
        return False
    with open_file(path) as raw:
        return path.is_dir() or not holds_samples(raw)


def _names_in(files: list[Path]) -> set[str]:
    names = {"lat", "lon", "depth", "time", "month"}
    for path in files:
        with open_file(path) as raw:
            names |= {*map(str, raw.dims)}
            names |= {
                each for n, v in raw.variables.items() for each in (str(n), identify(str(n), v.attrs).name)
            }
    return names


def _options_for(own: set[str], in_any_grid: set[str], given: dict[str, Any]) -> dict[str, Any]:
    """The options without those that name only other grids' variables."""
    names, units = given.get("names", {}), given.get("units", {})
    renamed_here = {ours for ours, theirs in names.items() if theirs in own}
    foreign = in_any_grid - own - renamed_here
    options = dict(given)
    if "variables" in given:
        options["variables"] = [name for name in given["variables"] if name not in foreign] or None
    options["names"] = {ours: theirs for ours, theirs in names.items() if theirs not in foreign}
    renamed_elsewhere = names.keys() - options["names"].keys() - own
    options["units"] = {name: unit for name, unit in units.items() if name not in foreign | renamed_elsewhere}
    return options


def _grids(groups: list[list[Path]], given: dict[str, Any], opened: ExitStack) -> list[xr.Dataset]:
    """Each grid gets the options that name its own variables. One that names no grid's goes to all, and fails."""
    must_share_out = len(groups) > 1 and bool(given)
    held = [_names_in(files) if must_share_out else set() for files in groups]
    grids = []
    for files, own in zip(groups, held, strict=True):
        options = _options_for(own, set().union(*held), given)
        grids.append(with_inputs(opened.enter_context(open_grid(files, **options)), records_of(files)))
    return grids


def _write_table(
    result: xr.Dataset, read: xr.Dataset, files: list[Path], reading: Reading, output: Output, path: Path
) -> None:
    if path.suffix != ".csv":
        output.write(result, path, variables="all")
        return
    hidden = {*read.variables, *check_names(result), *MARKS} - {"source_file"}
    added = xr.Dataset({name: v for name, v in result.data_vars.variables.items() if name not in hidden})
    added = added.assign(inputs="simulated") if is_simulated(result) else added
    write_csv(with_our_columns(files, reading.table, added.compute()), path, output.overwrite)


def _summary(predicted: xr.Dataset, name: str, path: Path) -> list[str]:
    warning = extrapolation(predicted, name)
    return [warning, f"Wrote {path}"] if warning else [f"Wrote {path}"]


def _predict_grid(
    model: Model, files: list[Path], reading: Reading, output: Output, path: Path, level: float, years: Years
) -> list[str]:
    if unused := reading.table.keys() - {"units"}:
        raise ValueError(f"{files[0].name} is a grid, and {min(unused)}= is for tables. Leave it out.")
    given = reading.grid | {"units": reading.grid.get("units", {}) | reading.table.get("units", {})}
    with ExitStack() as opened:
        (grid,) = _grids([files], given, opened)
        name = _free_name(model, grid)
        grid = labelled(within(grid, years), years)
        year = year_for_each(grid, {name: model}, years)[name]
        predicted = grid.tracer.predict(model, name=name, level=level, year=year)
        with small_chunk_caches():
            output.write(predicted, path, variables=[name], dtype="float32")
    # From the file, since a lazy prediction would be computed again.
    with xr.open_dataset(path, chunks={}, decode_times=False) as written:
        stored = next(str(n) for n, v in written.data_vars.items() if name in (n, v.attrs.get(ORIGINAL_NAME)))
        return _summary(written, stored, path)


def _free_name(model: Model, ds: xr.Dataset) -> str:
    name = model.target.name
    is_held = name in ds.variables or model.target.quantity in ds.variables
    return f"{name}_predicted" if is_held else name


def predict_file(
    model: str,
    source: str,
    output: Output,
    reading: Reading,
    *,
    grids: Sequence[str] = (),
    network: Path | None = None,
    level: float = 0.9,
    year: str | None = None,
) -> list[str]:
    """Write a model's prediction for a grid or a table, and return the lines of a summary.

    A table takes the predictors that it lacks from `grids`. Where the input already holds the target, the
    prediction is `<target>_predicted`. `year` is a reference year or, for a grid, a span such as "1982-2020".
    """
    try:
        years = parse_years(year)
    except ValueError as error:
        raise ValueError(f"--year: {error}, not {year!r}.") from None
    loaded = _model(model, network)
    name = loaded.target.name
    files, groups = _files(source), [_files(grid) for grid in grids]
    is_grid = _is_grid(files[0])
    inputs = [*files, *(path for group in groups for path in group), Path(model), *filter(None, [network])]
    path = output.checked(f"{slug(Path(source).stem)}-{slug(name)}{'.nc' if is_grid else '.csv'}", inputs)
    if is_grid and (grids or path.suffix == ".csv"):
        raise ValueError(f"{source} is a grid. --grid and a .csv output are for tables; write .nc or .zarr.")
    if isinstance(years, range) and not is_grid:
        raise ValueError(f"{source} is a table, and a span of years is for grids. Give --year one year.")
    if is_grid:
        with _worded(variable="names"):
            return _predict_grid(loaded, files, reading, output, path, level, years)
    with ExitStack() as opened:
        with _worded(units="grid-units", variable="names"):
            opened_grids = _grids(groups, reading.grid, opened)
        with _worded(variable="columns"):
            samples = read = read_observations(files, **reading.table)
            for grid in opened_grids:
                samples = samples.tracer.collocate(
                    grid.drop_vars([name, loaded.target.quantity], errors="ignore")
                )
            name = _free_name(loaded, samples)
            predicted = samples.tracer.predict(loaded, name=name, level=level, year=years).compute()
    _write_table(predicted, read, files, reading, output, path)
    return _summary(predicted, name, path)


def sites_file(product: str, sites: str, output: Output, reading: Reading, **options: Any) -> list[str]:
    """Write a table of sites with a product's values at them. `options` are those of `at_sites`."""
    grid_files, files = _files(product), _files(sites)
    path = output.checked(f"{slug(Path(sites).stem)}-{slug(Path(product).stem)}.csv", [*grid_files, *files])
    with ExitStack() as opened:
        with _worded(units="grid-units", variable="names"):
            (grid,) = _grids([grid_files], reading.grid, opened)
        with _worded(variable="columns"):
            read = read_observations(files, **reading.table)
            found = grid.tracer.at_sites(read, **options).compute()
    _write_table(found, read, files, reading, output, path)
    return [f"Wrote {path}"]
