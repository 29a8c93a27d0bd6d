"""Small arrays are searched by NumPy and large ones by a kernel, to the same answer."""

import numpy as np
import pytest

from xocean_ml.quantities.door.screening import any_outside


@pytest.mark.parametrize("size", [10, 2**20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("last", "is_outside"), [(np.nan, False), (0.1, False), (0.09, True), (41, True), (np.inf, True)]
)
def test_one_value_decides(size, dtype, last, is_outside):
    values = np.ones(size, dtype)
    values[-1] = last
    assert any_outside(values, 0.1, 40) is is_outside
