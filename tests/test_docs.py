"""The manual's examples run, and it leaves out no call, plot or quantity."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import xocean_ml as xo
from docs.hooks import BLOCK, quantity_table, run_examples, with_outputs
from xocean_ml.accessor import TracerAccessor, _Verb
from xocean_ml.plot.dataset import DatasetPlots
from xocean_ml.plot.model import ModelPlots
from xocean_ml.quantities.table import QUANTITIES

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [page for page in sorted(DOCS.rglob("*.md")) if BLOCK.search(page.read_text())]


def public(owner):
    return [name for name in dir(owner) if not name.startswith("_")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(DOCS).as_posix())
def test_examples_run(page):
    """Building the manual runs the same examples, so .ci/run leaves this test out."""
    outputs = run_examples(page.read_text(), page.name)
    assert any(output.text or output.pictures for output in outputs)


def test_the_readme_draws_its_map():
    (output,) = run_examples((ROOT / "README.md").read_text(), "README.md")
    assert "dms_flux_upper" in output.text
    assert len(output.pictures) == 1


def test_the_links_of_the_readme_and_changelog_resolve():
    text = (ROOT / "README.md").read_text() + (ROOT / "CHANGELOG.md").read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
        assert (ROOT / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_output_appears_beneath_its_block():
    first = "```python\nimport matplotlib.pyplot as plt\nword = '<b>'\nplt.plot([1, 2])\n```\n"
    second = "```python\nimport warnings\nwarnings.warn('Careful')\nprint(word)\n```\n"
    page, pictures = with_outputs(f"{first}Between\n{second}", "gallery/task.md")
    above, below = page.split("Between")
    assert above.endswith("](figures/task-1.png)\n")
    assert below.endswith('<pre class="output">Warning: Careful\n&lt;b&gt;</pre>\n')
    assert [picture[:4] for picture in pictures.values()] == [b"\x89PNG"]


def test_a_broken_example_stops_the_build():
    with pytest.raises(ZeroDivisionError):
        with_outputs("```python\n1 / 0\n```\n", "page.md")


def test_the_gallery_draws_every_plot():
    pages = [DOCS / "gallery/dataset-plots.md", DOCS / "gallery/model-plots.md"]
    code = "".join(block for page in pages for block in BLOCK.findall(page.read_text()))
    calls = [f"tracer.plot.{name}(" for name in public(DatasetPlots)]
    calls += [f"model.plot.{name}(" for name in public(ModelPlots)]
    calls += [f"xo.plot.{name}(" for name in xo.plot.__all__]
    assert [call for call in calls if call not in code] == []


def test_the_reference_has_every_call_and_quantity():
    listed = re.findall(r"^::: \S+\.(\w+)$", (DOCS / "reference.md").read_text(), re.MULTILINE)
    verbs = [verb.load().__name__ for verb in vars(TracerAccessor).values() if isinstance(verb, _Verb)]
    assert {*verbs, *xo.__all__} - {*listed, "__version__"} == set()
    assert all(f"| `{name}` |" in quantity_table() for name in QUANTITIES)


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, xarray; before = set(sys.modules); import xocean_ml; print(*set(sys.modules) - before)"
    )
    added = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numba", "pint", "gsw", "sklearn", "scipy", "dask", "matplotlib", "tensorflow"} & set(added)
