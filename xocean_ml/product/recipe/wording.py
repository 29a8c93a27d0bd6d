"""The library's advice, which names Python's keywords, in the words of the command line."""

import ast
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

import tomli_w

from xocean_ml.quantities.table import QUANTITIES

READING = ("columns", "units", "flags", "missing", "dayfirst", "date_format", "decimal", "sheet", "encoding")
OPENING = ("variables", "names", "units", "chunks", "depths")
_OTHERS = ("method", "max_distance", "bottom", "interpolate_time", "level", "year")
_KEYWORD = re.compile(r"""(?<![\w.'"-])(\w+)=(\{[^{}]*\}|\[[^\[\]]*\]|'[^']*'|True|False|\d+(?:\.\d+)?)?""")
_SETTING_UNITS = re.compile(
    r"for instance ds\[('[^']*')\]\.attrs\['units'\] = ('[^']*'), or with units= when reading the file"
)
_UNSTATED = "..."
#: Advice that only Python can follow, and what a user of the command can do in its place.
_REMEDIES = {
    r"For surface samples select the top level: grid\.isel\(.*?\)\.": (
        "Add a column such as 'depth [m]' to the table, with 0 for surface samples."
    ),
    r"For sediment cores, pass bottom=True\.": "For sediment cores, `xocean-ml sites` takes --bottom.",
    r"Pass bottom=True, or give": "Use `xocean-ml sites` with --bottom, or give",
    r"Add one, as in ds\.assign_coords\(month=\d+\), or .*": "Add a column 'date' or 'month' to the table.",
    r"Add a time to the samples, select one step .*": "Add a column 'date' to the table.",
    r"Add one, or name it with depth='\.\.\.'\. At the surface: .*": (
        "Add a column such as 'depth [m]' to the table, with 0 for surface samples."
    ),
    r"Make it on the monthly grid first, with grid\.tracer\.derive\(('\w+')\), and collocate that\.": (
        r"Add a column \1 to the table, or predict on the monthly grid and pass that to `xocean-ml sites`."
    ),
    r"use open_grid if it is a grid": "pass it as the grid if it is one",
    r"Use open_grid\.": "Pass it as the grid.",
    r"use read_observations": "pass it as the table",
}


def _value(text: str | None) -> Any:
    try:
        return ast.literal_eval(text) if text else None
    except (ValueError, SyntaxError):
        return _UNSTATED


def _reworded(message: str, spell: Callable[[str, Any], str | None]) -> str:
    for advice, remedy in _REMEDIES.items():
        message = re.sub(advice, remedy, message)
    message = _SETTING_UNITS.sub(r"for instance with units={\1: \2}", message)
    return _KEYWORD.sub(lambda found: spell(found[1], _value(found[2])) or found[0], message)


def _word(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_word, value))
    return {None: "", ...: _UNSTATED}.get(value, str(value))


def as_flags(message: str, renamed: Mapping[str, str]) -> str:
    """With `--columns dms=DMS` for `columns={'dms': 'DMS'}`. `renamed["variable"]` is the flag that names one."""

    def spell(keyword: str, value: Any) -> str | None:
        if keyword in QUANTITIES and isinstance(value, str):
            keyword, value = renamed["variable"], {keyword: value}
        if keyword not in (*READING, *OPENING, *_OTHERS):
            return None
        flag = renamed.get(keyword, keyword).replace("_", "-")
        if value is None or isinstance(value, bool):
            return f"--no-{flag}" if value is False else f"--{flag}"
        words = (
            [f"{key}={_word(item)}" for key, item in value.items()]
            if isinstance(value, dict)
            else [_word(value)]
        )
        return " ".join(f"--{flag} {shlex.quote(word)}" for word in words)

    flag = f"--{renamed.get('units', 'units')} NAME=UNIT"
    return re.sub(r"its 'units' attribute", f"its unit ({flag})", _reworded(message, spell))


def _as_typed(value: Any) -> str:
    """A setting's value as one would type it: bare text, or else TOML on one line."""
    if value is ... or value == [...]:
        return _UNSTATED
    if isinstance(value, str) and value:
        return value
    toml = tomli_w.dumps({"value": "" if value is None else value})
    return " ".join(toml.removeprefix("value = ").split())


def as_settings(message: str, section: str, keywords: tuple[str, ...]) -> str:
    """With `--set observations.read.dayfirst=true` for `dayfirst=True`."""

    def setting(key: str, value: Any) -> str:
        return f"--set {shlex.quote(f'{section}.{key}={_as_typed(value)}')}"

    def spell(keyword: str, value: Any) -> str | None:
        if keyword not in keywords:
            return None
        if isinstance(value, dict):
            return " ".join(setting(f"{keyword}.{key}", item) for key, item in value.items())
        return f"{section}.{keyword}" if value is None else setting(keyword, value)

    return _reworded(message, spell)
