"""Fills the table of quantities into the manual from the package's own."""

import math

from xocean_ml.quantities.table import QUANTITIES


def quantity_table():
    rows = ["| Name | Meaning | Units | Plausible | Also found as |", "|---|---|---|---|---|"]
    for q in QUANTITIES.values():
        limits = "{:g} to {:g}".format(*q.plausible) if math.isfinite(q.plausible[1]) else ""
        others = ", ".join((*q.aliases, *q.standard_names))
        rows.append(f"| `{q.name}` | {q.long_name} | {q.units or ''} | {limits} | {others} |")
    return "\n".join(rows)


def on_page_markdown(markdown, **kwargs):
    return markdown.replace("<!-- quantities -->", quantity_table())
