"""The options that several subcommands share, and the keywords that they stand for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from typer import Option

_Many: TypeAlias = list[str] | None

Out = Annotated[Path | None, Option("--out", "-o", help="A .nc, .zarr or, for a table, .csv file.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Year = Annotated[
    str | None,
    Option(metavar="YYYY[-YYYY]", help="A climatology's reference year, or the years of a series."),
]
Metadata = Annotated[_Many, Option("--set", metavar="metadata.KEY=VALUE", help="An attribute of the file.")]

Columns = Annotated[
    _Many, Option(metavar="NAME=HEADER", help="A table's column; HEADER= stops one being recognised.")
]
Units = Annotated[_Many, Option(metavar="NAME=UNIT", help="A unit that the input lacks or misstates.")]
Flags = Annotated[
    _Many, Option(metavar="[COLUMN=]SCHEME", help="A scheme, the codes to keep (2,6), or ignore.")
]
Missing = Annotated[_Many, Option(metavar="CODE", help="Another code for no value; * is a wildcard.")]
DayFirst = Annotated[
    bool | None, Option("--dayfirst/--no-dayfirst", help="Whether 01/02/2015 is in February.")
]
DateFormat = Annotated[str | None, Option(help="A strptime format.")]
Decimal = Annotated[str | None, Option(help="A table's decimal mark: . or ,")]
Sheet = Annotated[str | None, Option(help="An Excel sheet's name, or its position from 0.")]
Encoding = Annotated[str | None, Option(help="A table's text encoding.")]

Variables = Annotated[_Many, Option(metavar="NAME", help="The grids' variables to take.")]
Names = Annotated[_Many, Option(metavar="OURS=THEIRS", help="A grid's name for one of ours.")]
GridUnits = Annotated[_Many, Option(metavar="NAME=UNIT", help="As --units, for a grid beside a table.")]
Chunks = Annotated[_Many, Option(metavar="DIM=SIZE", help="A grid's dask chunks; or auto, or a number.")]
Depths = Annotated[str | None, Option(metavar="M,M,...", help="The depths for terrain-following levels.")]


def _pairs(flag: str, given: list[str]) -> dict[str, str]:
    if wrong := [text for text in given if "=" not in text]:
        raise ValueError(f"--{flag} takes NAME=VALUE, not {wrong[0]!r}.")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in given)}


def _scheme(text: str) -> str | list[str]:
    is_codes = "," in text or text.lstrip("-").isdigit() or len(text) == 1
    return text.split(",") if is_codes else text


def _whole(text: str) -> int | str:
    return int(text) if text.lstrip("-").isdigit() else text


def table_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `read_observations`, from a subcommand's parameters."""
    plain = ("dayfirst", "date_format", "decimal", "encoding")
    keywords = {name: given[name] for name in plain if given[name] is not None}
    keywords |= {name: _pairs(name, given[name]) for name in ("columns", "units") if given[name]}
    if given["missing"]:
        keywords["missing"] = list(given["missing"])
    if given["sheet"] is not None:
        keywords["sheet"] = _whole(given["sheet"])
    if len(flags := list(given["flags"] or ())) == 1 and "=" not in flags[0]:
        keywords["flags"] = _scheme(flags[0])
    elif flags:
        keywords["flags"] = {name: _scheme(text) for name, text in _pairs("flags", flags).items()}
    return keywords


def grid_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `open_grid`, from a subcommand's parameters."""
    keywords: dict[str, Any] = {}
    for keyword, name in (("names", "names"), ("units", "grid_units")):
        if given[name]:
            keywords[keyword] = _pairs(name.replace("_", "-"), given[name])
    if given["variables"]:
        keywords["variables"] = [name.strip() for text in given["variables"] for name in text.split(",")]
    if len(chunks := list(given["chunks"] or ())) == 1 and "=" not in chunks[0]:
        keywords["chunks"] = _whole(chunks[0])
    elif chunks:
        keywords["chunks"] = {dim: _whole(size) for dim, size in _pairs("chunks", chunks).items()}
    if given["depths"]:
        keywords["depths"] = [float(depth) for depth in given["depths"].split(",")]
    return keywords


def metadata_of(settings: list[str] | None) -> dict[str, Any]:
    from xocean_ml.product.recipe.loading import parse_settings

    given = parse_settings(settings or ())
    if others := [key for key in given if not key.startswith("metadata.")]:
        raise ValueError(f"{others[0]}: this command sets only metadata. Write --set metadata.KEY=VALUE.")
    return {key.removeprefix("metadata."): value for key, value in given.items()}
