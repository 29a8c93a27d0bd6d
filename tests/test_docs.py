"""The manual's examples run, and its table of quantities is the package's."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from xocean_ml import verbs
from xocean_ml.quantities.table import QUANTITIES

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in BLOCK.findall(page.read_text()):
        exec(compile(block, str(page), "exec"), namespace)
    assert "xo" in namespace


def test_the_reference_has_every_verb_and_quantity():
    from docs.hooks import quantity_table

    reference = (ROOT / "docs/reference.md").read_text()
    assert all(re.search(rf"^::: .*\.{name}$", reference, re.MULTILINE) for name in verbs.__all__)
    assert all(f"| `{name}` |" in quantity_table() for name in QUANTITIES)


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, xarray; before = set(sys.modules); import xocean_ml; print(*set(sys.modules) - before)"
    )
    added = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numba", "pint", "gsw", "sklearn", "scipy", "dask", "matplotlib", "tensorflow"} & set(added)
