"""Runs the manual's examples as it is built, and fills in the table of quantities from the package's own."""

import contextlib
import html
import io
import math
import posixpath
import re
import tempfile
import warnings
from dataclasses import dataclass

import matplotlib.pyplot as plt
import pandas as pd

from xocean_ml.quantities.table import QUANTITIES

BLOCK = re.compile(r"^```python\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
THUMBNAIL = re.compile(r"<!-- last figure of (\S+) -->")


@dataclass
class Output:
    text: str
    pictures: list[bytes]


def _png(figure):
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()


def _run_block(code, namespace, name):
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8")  # The CF checker needs a stream with an encoding.
    with contextlib.redirect_stdout(printed), warnings.catch_warnings(record=True) as raised:
        exec(compile(code, name, "exec"), namespace)
    notes = [f"Warning: {each.message}\n" for each in raised if issubclass(each.category, UserWarning)]
    pictures = [_png(plt.figure(number)) for number in plt.get_fignums()]
    plt.close("all")
    printed.seek(0)
    return Output("".join(notes) + printed.read(), pictures)


def run_examples(markdown, name):
    """What each Python block of a page prints and draws. They share a namespace and an empty folder."""
    plt.switch_backend("agg")
    plt.close("all")
    namespace = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        pd.option_context("display.width", 110, "display.max_columns", 20),
    ):
        return [
            _run_block(code, namespace, f"{name}, block {number}")
            for number, code in enumerate(BLOCK.findall(markdown), 1)
        ]


def with_outputs(markdown, name):
    """The page with each block's output beneath it, and its pictures by their paths from the page."""
    outputs, pictures = iter(run_examples(markdown, name)), {}
    stem = posixpath.basename(name).removesuffix(".md")

    def extended(block):
        output, parts = next(outputs), [block.group()]
        if output.text:
            parts.append(f'<pre class="output">{html.escape(output.text.rstrip())}</pre>\n')
        for picture in output.pictures:
            path = f"figures/{stem}-{len(pictures) + 1}.png"
            pictures[path] = picture
            parts.append(f"![The figure that the code above draws]({path})\n")
        return "\n".join(parts)

    return BLOCK.sub(extended, markdown), pictures


def quantity_table():
    rows = ["| Name | Meaning | Units | Plausible | Also found as |", "|---|---|---|---|---|"]
    for q in QUANTITIES.values():
        limits = "{:g} to {:g}".format(*q.plausible) if math.isfinite(q.plausible[1]) else ""
        others = ", ".join((*q.aliases, *q.standard_names))
        rows.append(f"| `{q.name}` | {q.long_name} | {q.units or ''} | {limits} | {others} |")
    return "\n".join(rows)


def _with_thumbnails(page, last_figures):
    folder = posixpath.dirname(page.src_uri)

    def thumbnail(marker):
        target = marker.group(1)
        figure = last_figures[posixpath.normpath(posixpath.join(folder, target))]
        return f"[![A figure from that page]({posixpath.relpath(figure, folder)})]({target})"

    return THUMBNAIL.sub(thumbnail, page.content_string)


def on_files(files, config):
    from mkdocs.structure.files import File  # The tests use this module without MkDocs.

    last_figures = {}
    for page in files.documentation_pages():
        markdown, pictures = with_outputs(page.content_string, page.src_uri)
        page.content_string = markdown.replace("<!-- quantities -->", quantity_table())
        for path, picture in pictures.items():
            last_figures[page.src_uri] = posixpath.join(posixpath.dirname(page.src_uri), path)
            files.append(File.generated(config, last_figures[page.src_uri], content=picture))
    for page in files.documentation_pages():
        page.content_string = _with_thumbnails(page, last_figures)
    return files
