"""The log_softmax op, against NumPy. test_special_values.py has the ends of the range."""

import numpy as np
import pytest

from test_special_values import log_softmax


@pytest.mark.parametrize(
    ("shape", "axis", "dtype", "rtol"),
    [((5, 67), 1, "f2", 1e-3), ((130, 9), 0, "f4", 1e-5), ((3, 70_001), 1, "f8", 1e-13)],
)
def test_masked_rows_with_one_likely_element_or_two(client, device, rng, shape, axis, dtype, rtol):
    if dtype == "f8" and not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    x = (1000 + rng.standard_normal(shape)).astype(dtype)
    rows = x if axis == 1 else x.T
    rows[:, 1 : rows.shape[1] // 2] = -np.inf
    rows[0, -1] = rows[1, 0] = rows[1, -1] = 1040
    expected = log_softmax(rows.astype(np.longdouble), None).astype(dtype)
    result = client.compute("log_softmax", x=x, axis=axis)
    assert result.dtype == x.dtype
    np.testing.assert_allclose(result if axis == 1 else result.T, expected, rtol)
