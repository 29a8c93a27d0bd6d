"""Kernels compile once, and still run where nothing can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import xocean_ml

FLUX = """
import xarray as xr, xocean_ml
from xocean_ml.chemistry.exchange.kernels import exchange
values = [("dms", 2, "nM"), ("sst", 20, "degC"), ("wind_speed", 7, "m/s")]
ds = xr.Dataset({name: ((), value, {"units": units}) for name, value, units in values})
print(round(ds.tracer.flux("GM12").transfer_velocity.item(), 4), len(exchange.stats.cache_misses))
"""


def run(folder, environment):
    ran = subprocess.run(
        [sys.executable, "-B", "-c", FLUX], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.split()


def test_a_second_process_compiles_nothing(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [run(tmp_path, environment) for _ in range(2)] == [["10.0901", "1"], ["10.0901", "0"]]


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache as Linux does")
def test_no_writable_folder_is_no_failure(tmp_path):
    package = shutil.copytree(
        Path(xocean_ml.__file__).parent, tmp_path / "xocean_ml", ignore=lambda *_: ["__pycache__"]
    )
    # A file in each cache folder's place stops even root, whom permissions do not.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    blocked = str(package / "__pycache__")
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "HOME": blocked, "XDG_CACHE_HOME": blocked}
    assert run(tmp_path, environment) == ["10.0901", "1"]
    assert not list(tmp_path.rglob("*.nbi"))
