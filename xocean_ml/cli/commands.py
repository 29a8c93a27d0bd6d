"""The subcommands. Each resolves its arguments and calls one function."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from xocean_ml.cli import options
from xocean_ml.version import __version__

if TYPE_CHECKING:
    from xocean_ml.product.apply import Output, Reading

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Replace a key; no value removes it. May be repeated."),
]
_MISTAKES = (
    ValueError,
    ImportError,
    FileNotFoundError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Exit with 2 for what the user can mend in the command or its inputs, and 1 for the disk or network."""
    try:
        yield
    except (*_MISTAKES, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, _MISTAKES) else 1) from error


@contextmanager
def _on_threads() -> Iterator[None]:
    """Hand dask its default scheduler, or else it imports all of dask.distributed to look for a client."""
    import dask.threaded

    with dask.config.set(scheduler=dask.config.get("scheduler", None) or dask.threaded.get):
        yield


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"xocean-ml {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """From ship samples to archive-ready maps of ocean tracers. Try: xocean-ml build demo"""


@app.command()
def build(
    recipe: Annotated[str, Argument(help="A name from `xocean-ml list`, or a TOML file.")],
    out: Annotated[
        Path | None, Option("--out", "-o", help="The folder to write; by default out/NAME.")
    ] = None,
    private: Annotated[
        Path | None, Option(help="The folder for what is not handed over; by default beside the other.")
    ] = None,
    observations: Annotated[
        list[str] | None, Option(help="A file or pattern of samples. May be repeated.")
    ] = None,
    grid: Annotated[
        list[str] | None,
        Option(help="A file or pattern in place of all the recipe's grids. May be repeated."),
    ] = None,
    year: options.Year = None,
    settings: Settings = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A dask.distributed scheduler.")] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Do not list the stages.")] = False,
) -> None:
    """Build a product with its model, tables, figures and report."""
    from xocean_ml.product.build.building import build
    from xocean_ml.product.recipe.loading import parse_settings

    with _plain_errors():
        replaced = {} if year is None else {"domain.year": year}
        result = build(
            recipe,
            out,
            private=private,
            observations=observations,
            grid=grid,
            settings=replaced | parse_settings(settings or ()),
            scheduler=scheduler,
            progress=None if quiet else partial(typer.echo, err=True),
        )
    typer.echo(result)


def _files_in_and_out(context: typer.Context) -> tuple["Output", "Reading"]:
    from xocean_ml.product.apply import Output, Reading

    given = context.params
    out = Output(
        given["out"] and Path(given["out"]), options.metadata_of(given["settings"]), given["overwrite"]
    )
    return out, Reading(options.table_keywords(given), options.grid_keywords(given))


@app.command()
def predict(
    context: typer.Context,
    model: Annotated[str, Argument(help="A model file, or a published model such as wang2020.")],
    source: Annotated[str, Argument(metavar="GRID_OR_TABLE", help="A file or pattern.")],
    grid: Annotated[
        list[str] | None, Option(help="A grid for the predictors that a table lacks. May be repeated.")
    ] = None,
    network: Annotated[Path | None, Option(help="A local copy of wang2020's network.")] = None,
    level: Annotated[float, Option(help="The share of samples that the interval should hold.")] = 0.9,
    year: options.Year = None,
    out: options.Out = None,
    settings: options.Metadata = None,
    overwrite: options.Overwrite = False,
    columns: options.Columns = None,
    units: options.Units = None,
    flags: options.Flags = None,
    missing: options.Missing = None,
    dayfirst: options.DayFirst = None,
    date_format: options.DateFormat = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    variables: options.Variables = None,
    names: options.Names = None,
    grid_units: options.GridUnits = None,
    chunks: options.Chunks = None,
    depths: options.Depths = None,
) -> None:
    """Apply a model to a grid or to a table of samples. Options that take NAME=VALUE may be repeated."""
    from xocean_ml.product.apply import predict_file

    with _plain_errors(), _on_threads():
        lines = predict_file(
            model,
            source,
            *_files_in_and_out(context),
            grids=grid or (),
            network=network,
            level=level,
            year=year,
        )
    typer.echo("\n".join(lines))


@app.command()
def sites(
    context: typer.Context,
    product: Annotated[str, Argument(help="A product, or any grid.")],
    table: Annotated[str, Argument(metavar="SITES", help="A table of sites: a file or pattern.")],
    bottom: Annotated[bool, Option("--bottom", help="Take bottom water, for sediment cores.")] = False,
    method: Annotated[str, Option(help="linear or nearest.")] = "linear",
    max_distance: Annotated[float, Option(help="How far a dry site looks for water, in km.")] = 250.0,
    interpolate_time: Annotated[bool | None, Option(help="Whether to interpolate between steps.")] = None,
    out: options.Out = None,
    settings: options.Metadata = None,
    overwrite: options.Overwrite = False,
    columns: options.Columns = None,
    units: options.Units = None,
    flags: options.Flags = None,
    missing: options.Missing = None,
    dayfirst: options.DayFirst = None,
    date_format: options.DateFormat = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    variables: options.Variables = None,
    names: options.Names = None,
    grid_units: options.GridUnits = None,
    chunks: options.Chunks = None,
    depths: options.Depths = None,
) -> None:
    """Look a product up at core or coral sites. Options that take NAME=VALUE may be repeated."""
    from xocean_ml.product.apply import sites_file

    chosen = {"method": method, "max_distance": max_distance, "interpolate_time": interpolate_time}
    with _plain_errors(), _on_threads():
        output, reading = _files_in_and_out(context)
        lines = sites_file(product, table, output, reading, bottom=bottom, **chosen)
    typer.echo("\n".join(lines))


@app.command()
def check(file: Annotated[Path, Argument(help="A NetCDF file.")]) -> None:
    """Check a file against CF-1.11 and ACDD 1.3. Exits with 1 if it breaks CF."""
    from xocean_ml.io.check import check_file

    with _plain_errors():
        result = check_file(file)
    typer.echo(result)
    raise typer.Exit(0 if result.passed else 1)


@app.command("list")
def list_recipes() -> None:
    """Name the shipped recipes and what each needs."""
    from xocean_ml.product.recipe.loading import read_toml, shipped

    for name, path in shipped().items():
        recipe = read_toml(path)
        typer.echo(f"{name}\n  {recipe['description']}\n  Needs: {recipe['needs']}")
    typer.echo("\nFor a copy to edit: xocean-ml show template > my-tracer.toml")


@app.command()
def show(recipe: Annotated[str, Argument(help="A name from `xocean-ml list`.")] = "template") -> None:
    """Print a shipped recipe, to read it or to save a copy."""
    from xocean_ml.product.recipe.loading import locate

    with _plain_errors():
        typer.echo(locate(recipe).read_text(encoding="utf-8"), nl=False)
