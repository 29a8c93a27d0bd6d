"""Mistakes in a recipe, each reported under the key to mend."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from xocean_ml.product.recipe.schema import Recipe
from xocean_ml.product.recipe.wording import as_settings
from xocean_ml.quantities.choices import suggestion


class RecipeError(ValueError):
    """A mistake whose message starts with the recipe's key."""


def choose(key: str, word: object, choices: Iterable[object], kind: str) -> None:
    """Refuse a word that is not among the choices."""
    if word not in (choices := list(choices)):
        raise RecipeError(f"{key}: {word!r} is not {kind}. {suggestion(word, choices)}")


def check_keywords(
    key: str, function: Callable[..., Any], given: Iterable[str], *ours: str, more: Iterable[str] = ()
) -> None:
    """Refuse keywords that `function` lacks. Its first argument, and `ours`, are not the recipe's to set.

    `more` are those that its `**` parameter takes, if it has one.
    """
    _, *parameters = inspect.signature(function).parameters.values()
    known = [p.name for p in parameters if p.kind is not p.VAR_KEYWORD and p.name not in ours]
    known += more if any(p.kind is p.VAR_KEYWORD for p in parameters) else ()
    for keyword in given:
        choose(f"{key}.{keyword}", keyword, known, f"an option of {function.__name__}")


@contextmanager
def under(key: str, section: str = "", keywords: tuple[str, ...] = ()) -> Iterator[None]:
    """Put the recipe's key before the library's complaint. Advice on `keywords` names the keys of `section`."""
    try:
        yield
    except RecipeError:
        raise
    except (ValueError, TypeError) as error:
        raise RecipeError(f"{key}: {as_settings(str(error), section or key, keywords)}") from error


@contextmanager
def about(recipe: Recipe, target: str) -> Iterator[None]:
    """Say which of several targets a mistake concerns, and name its own key where it has one."""
    try:
        yield
    except RecipeError as error:
        message = str(error)
        own = recipe.model_of[target].model_fields_set if target in recipe.model_of else ()
        if any(message.startswith(f"model.{key}") for key in own):
            raise RecipeError(message.replace("model", f"model_of.{target}", 1)) from error
        if len(recipe.target) > 1:
            raise RecipeError(f"{message} (This concerns the target {target!r}.)") from error
        raise
