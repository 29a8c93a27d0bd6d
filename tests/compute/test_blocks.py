import numba
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from xocean_ml.compute import vector
from xocean_ml.compute.blocks import pointwise, run_blocks
from xocean_ml.compute.threads import map_threads, one_blas_thread, thread_count


@numba.njit
def _apply(x):
    return vector.exp(x), vector.log(abs(x) + 1e-9), vector.sigmoid32(np.float32(x))


@given(st.floats(-600, 600))
def test_vector_maths_matches_numpy(x):
    grown, logarithm, logistic = _apply(x)
    assert grown == pytest.approx(np.exp(x), rel=2e-12, abs=0)
    assert logarithm == pytest.approx(np.log(abs(x) + 1e-9), abs=1e-13)
    assert logistic == pytest.approx(1 / (1 + np.exp(-x)), abs=3e-7)


def test_vector_maths_keeps_nan():
    assert np.isnan(_apply(np.nan)[:2]).all()


@given(st.lists(st.integers(0, 6), max_size=4), st.integers(1, 50))
def test_blocks_cover_any_shape(shape, block):
    values = np.random.default_rng(0).normal(size=shape)
    last = np.arange(shape[-1]) if shape else np.array(2)
    result = run_blocks(lambda a, b: [a + b, a * b], [values, last], 2, block)
    np.testing.assert_array_equal(result, [values + last, values * last])


def test_dask_stays_lazy_keeps_its_chunks_and_uses_one_thread(never_computes):
    first = xr.Variable(("y", "x"), np.arange(12.0).reshape(3, 4)).chunk({"y": 2})
    with never_computes():
        total, threads = pointwise(
            lambda a, b: [a + b, thread_count()], [xr.Variable("x", np.arange(4)), first], 2, 100
        )
    assert total.chunks == first.chunks
    np.testing.assert_array_equal(total, first.values + np.arange(4))
    assert (threads.values == 1).all()


def test_blas_threads_are_restored_after_overlapping_use():
    def hold(_):
        with one_blas_thread():
            return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    hold(None)
    before = threadpool_info()
    assert all(set(counts) == {1} for counts in map_threads(hold, range(8)))
    assert threadpool_info() == before
