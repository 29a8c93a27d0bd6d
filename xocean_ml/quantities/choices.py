"""What an error message says of a name that is none of the choices."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 40


def suggestion(word: object, choices: Iterable[object], lead: str = "Choose from") -> str:
    """The closest choice, if one is close, and then all of them."""
    names = list(map(str, choices))
    close = difflib.get_close_matches(str(word), names, 1)
    listed = ", ".join([*names[:_MOST_LISTED], "..."] if len(names) > _MOST_LISTED else names)
    return (f"Did you mean {close[0]!r}? " if close else "") + f"{lead}: {listed or 'none'}."
