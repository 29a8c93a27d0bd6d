"""From a name or a TOML file, and the caller's replacements, to a `Recipe` that lists its files; and back."""

import copy
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import BaseModel, ValidationError

from xocean_ml.io.patterns import matching
from xocean_ml.product.recipe.mistakes import RecipeError, under
from xocean_ml.product.recipe.schema import Recipe
from xocean_ml.quantities.choices import suggestion
from xocean_ml.sample import PRODUCTS

PathLike = str | os.PathLike[str]
MOST_BYTES = 1_000_000
#: This file's name says nothing of its product, which is named for its targets.
_TEMPLATE = "template"


def shipped() -> dict[str, Path]:
    """The recipes that come with the package, by name."""
    return {path.stem: path for path in sorted(PRODUCTS.glob("*.toml"), key=lambda path: path.stem)}


def locate(recipe: PathLike) -> Path:
    """The file of a recipe, given its path or a shipped recipe's name."""
    path = Path(recipe).expanduser()
    if path.is_file():
        return path
    if str(recipe) not in (recipes := shipped()):
        raise FileNotFoundError(
            f"{str(recipe)!r} is neither a file nor a shipped recipe. {suggestion(recipe, recipes)}"
        )
    return recipes[str(recipe)]


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise RecipeError(
            f"{path.name} is over 1 MB, so it is no recipe. Pass data with --observations or --grid."
        )
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RecipeError(
            f"{path.name} is not TOML in UTF-8: {error}. Compare it with `xocean-ml show template`."
        ) from error


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs. A value is TOML, or else plain text; an empty one removes the key."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise RecipeError(f"{assignment!r} is not a setting. Write KEY=VALUE, as in model.method=gp.")
        settings[key] = text or None
        # A product_version of 1.10 is not the number 1.1.
        words = key in ("name", "target") or (key.startswith("metadata.") and "geospatial" not in key)
        if words and not text.startswith(("[", '"')):
            if key == "target" and "," in text:
                settings[key] = [name.strip() for name in text.split(",")]
            continue
        try:
            (settings[key],) = tomllib.loads(f"value = {text}").values()
        except (ValueError, RecursionError):
            continue
    return settings


def _plain(value: Any) -> Any:
    """A Python caller's value, as TOML would hold it."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _assign(raw: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        if value is None and parent not in raw:
            return
        if not isinstance(raw := raw.setdefault(parent, {}), dict):
            raise RecipeError(f"{key}: {parent!r} holds a value, not keys. Set {parent!r} as a whole.")
    if value is None:
        raw.pop(last, None)
    else:
        raw[last] = _plain(value)


def _keys_at(location: Sequence[Any]) -> list[str]:
    """The keys of the section at a location."""

    def section_in(annotation: Any) -> Any:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(section_in, get_args(annotation))), None)

    section, steps = Recipe, iter(location)
    for step in steps:
        annotation = section.model_fields[step].annotation
        if getattr(annotation, "__origin__", None) is dict:
            next(steps)
        section = section_in(annotation)
    return list(section.model_fields)


def _explained(error: ValidationError) -> str:
    lines: dict[str, str] = {}
    for found in error.errors():
        location = found["loc"]
        if location[:1] == ("metadata",) or location[:2] == ("emissions", "resolution"):
            location = location[:2]  # The rest names each type that was tried.
        elif location[:2] == ("domain", "constants"):
            location = location[:4]
        if found["type"] == "extra_forbidden":
            text = f"there is no such key. {suggestion(location[-1], _keys_at(location[:-1]))}"
        elif found["type"] == "missing":
            text = f"this key is needed. Add it, or pass --set {'.'.join(map(str, location))}=..."
        elif found["type"] == "literal_error":
            choices = found["ctx"]["expected"].split("'")[1::2]
            text = f"{found['input']!r} is unknown. {suggestion(found['input'], choices)}"
        elif found["type"] in ("model_type", "dict_type"):
            text = f"this is a section of keys, not {found['input']!r}. To remove it, set it to nothing."
        else:
            text = f"{found['msg'].removeprefix('Value error, ')}, not {found['input']!r}."
        lines.setdefault(".".join(map(str, location)), text)
    return "\n".join(f"{key}: {text}" for key, text in lines.items())


def _files(key: str, patterns: list[str], folder: Path) -> list[str]:
    found: list[Path] = []
    for pattern in patterns:
        if not (matches := matching(pattern, folder)):
            raise FileNotFoundError(
                f"{key}: no file matches {pattern!r}. Check the path; it starts from {folder}."
            )
        found += matches
    # A link keeps its own name, which may hold the month.
    return list(dict.fromkeys(str(path.parent.resolve() / path.name) for path in found))


def private_beside(out: Path) -> Path:
    """The usual folder for what a build does not hand over."""
    return Path(f"{out if out.name not in ('', '..') else out.resolve()}-private")


def _own_paths(recipe: Path) -> dict[str, list[str]]:
    """A built folder's recipe names its files alone. Its twin, while that lies beside it, knows where they are."""
    twin = private_beside(recipe.absolute().parent) / "recipe.toml"
    if recipe.name != twin.name or not twin.is_file():
        return {}
    sections = Recipe.model_validate(read_toml(twin)).with_paths()
    return {key: [str(twin.parent / path) for path in section.path] for key, section in sections.items()}


def _still_there(paths: list[str], names: list[str]) -> bool:
    """Whether the paths lead to files of just these names."""
    files = list(map(Path, paths))
    return bool(files) and [file.name for file in files] == names and all(file.exists() for file in files)


def load(recipe: PathLike | Mapping[str, Any], settings: Mapping[str, Any] | None = None) -> Recipe:
    """Read a recipe and replace the dotted keys in `settings`.

    Paths in a file start from its folder, and those in `settings` from the working folder.
    """
    if isinstance(recipe, Mapping):
        raw, folder, own = copy.deepcopy(_plain(recipe)), Path.cwd(), {}
    else:
        path = locate(recipe)
        raw, folder, own = read_toml(path), path.absolute().parent, _own_paths(path)
        if path.stem != _TEMPLATE:
            raw.setdefault("name", path.stem)
    for key, value in (settings or {}).items():
        _assign(raw, key, value)
    try:
        parsed = Recipe.model_validate(raw)
    except ValidationError as error:
        raise RecipeError(_explained(error)) from None
    if "name" not in raw and not isinstance(recipe, Mapping):
        parsed.name = "-".join(parsed.target)
    for key, section in parsed.with_paths().items():
        replaced = any(f"{key}.".startswith(f"{setting}.") for setting in settings or ())
        if not replaced and _still_there(own.get(key, []), section.path):
            section.path = own[key]
        with under(key):
            section.path = _files(key, section.path, Path.cwd() if replaced else folder)
    with under("recipe"):
        as_toml(parsed, str)  # A Python caller's value that TOML cannot hold must not fail the last stage.
    return parsed


def as_toml(recipe: Recipe, spell: Callable[[Path], str], without: Iterable[str] = ()) -> str:
    """The recipe as it was resolved, with each file's path written by `spell`."""
    spelt = recipe.model_copy(deep=True)
    for section in spelt.with_paths().values():
        section.path = [spell(Path(path)) for path in section.path]
    stated = spelt.model_dump(exclude_defaults=True, exclude=set(without))
    # Defaults that shape a result are spelt out, so that a reader need not know them.
    if not recipe.model.published:
        stated["model"] = {"validation": recipe.model.validation} | stated.get("model", {})
    for target, model in spelt.model_of.items():  # Here a default overrides.
        stated["model_of"][target] = model.model_dump(exclude_unset=True)
    if len(recipe.target) == 1:
        (stated["target"],) = recipe.target
    for section_name, key in (("figures", "plot"), ("tables", "statistic")):
        for name, entry in stated.get(section_name, {}).items():
            stated[section_name][name] = {key: getattr(getattr(recipe, section_name)[name], key)} | entry
    return tomli_w.dumps({"name": recipe.name, "seed": recipe.seed} | stated)
