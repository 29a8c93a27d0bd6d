import shutil

import pytest

import xocean_ml as xo
from tests.product.small import write_inputs


@pytest.fixture(scope="session")
def _small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    xo.build(write_inputs(folder), folder / "out")
    return folder


@pytest.fixture
def here(_small, tmp_path, monkeypatch):
    """A working folder with small.toml, its inputs, and its finished build in out/."""
    shutil.copytree(_small, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
