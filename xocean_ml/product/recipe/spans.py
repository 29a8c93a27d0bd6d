"""Years as a recipe or the command writes them."""

import re
from typing import Any

#: As `predict` takes them.
Years = int | range | None
_MOST_YEARS = 1000


def parse_years(stated: Any) -> Years:
    """One year, or the span in a text such as "1982-2020"."""
    if stated is None:
        return None
    if found := re.fullmatch(r"([1-9]\d{3})(?: *- *(\d{4}))?", str(stated).strip()):
        first, last = found.groups()
        if not last:
            return int(first)
        if 0 < len(span := range(int(first), int(last) + 1)) <= _MOST_YEARS:
            return span
    raise ValueError(f"Write one year, as 2010, or a span of at most {_MOST_YEARS}, as '1982-2020'")


def checked_years(stated: Any) -> int | str | None:
    """In the one spelling that a saved recipe has."""
    years = parse_years(stated)
    return f"{years[0]}-{years[-1]}" if isinstance(years, range) else years
