import os
import tempfile
from pathlib import Path

# Numba's cache misses an edit to a helper inlined from another file. Set before Numba is imported.
if "NUMBA_CACHE_DIR" not in os.environ:
    _numba_cache = tempfile.TemporaryDirectory(prefix="numba-")
    os.environ["NUMBA_CACHE_DIR"] = _numba_cache.name
os.environ.setdefault("MPLBACKEND", "Agg")

import dask
import pytest
import xarray as xr
from hypothesis import settings

import xocean_ml  # noqa: F401

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    """The folder of third-party test data, which is not part of the project."""
    folder = os.environ.get("XOCEAN_ML_TEST_DATA")
    if not folder:
        pytest.skip("XOCEAN_ML_TEST_DATA is unset, so the third-party test data is not available")
    return Path(folder)


@pytest.fixture(scope="session")
def surface():
    """The 2-degree monthly grid that the package ships. Do not change it in place."""
    return xr.load_dataset(ROOT / "products/data/surface_2deg.nc")


@pytest.fixture
def never_computes():
    """A context in which computing a dask array fails the test."""

    def refuse(*args, **kwargs):
        raise AssertionError("lazy data was computed")

    return lambda: dask.config.set(scheduler=refuse)
