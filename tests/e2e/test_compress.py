"""The compress op, against NumPy."""

import numpy as np
import pytest

from harness import DTYPES
from test_fusion import explain
from test_sort import awkward_values


def check_compress(client, x, mask, axis=0):
    client.put("x", x)
    client.put("mask", mask)
    job = {"op": "compress", "x": "x", "mask": "mask", "axis": axis}
    client.finish(job | {"out": "y", "count": "n"})
    chosen = np.compress(mask, x, axis)
    expected = np.concatenate([chosen, np.zeros_like(np.compress(mask == 0, x, axis))], axis)
    result = client.get("y")
    assert (result.dtype, result.shape) == (x.dtype, x.shape)
    assert result.tobytes() == expected.tobytes()
    np.testing.assert_array_equal(client.get("n"), np.int64(chosen.shape[axis]), strict=True)


@pytest.mark.parametrize("length", [0, 1, 513, 20_001])
def test_none_some_and_all(client, rng, length):
    x = awkward_values(rng, np.float32, length)
    for share in 0, 0.3, 1:
        check_compress(client, x, rng.random(length) < share)


@pytest.mark.parametrize(
    "dtype", [pytest.param(d, marks=() if d == "f16" else pytest.mark.exhaustive) for d in DTYPES]
)
def test_each_axis(client, rng, dtype):
    x = awkward_values(rng, DTYPES[dtype], (3, 5, 1, 1, 1, 1, 1, 8))
    for axis in 1, -1:
        mask = rng.integers(2, size=x.shape[axis]).astype(DTYPES[dtype])
        check_compress(client, x, mask, axis)


def test_empty_rows_are_counted(client):
    check_compress(client, np.zeros((3, 0), np.float32), np.array([True, False, True]))


def test_nonzero_stores_neither_its_range_nor_its_mask(client, rng):
    x = rng.normal(size=1000).astype(np.float32)
    client.put("x", x)
    ops = [
        {"op": "arange", "stop": len(x), "dtype": "i64", "out": "_i"},
        {"op": "map", "expr": "x > 1"},
        {"op": "compress", "x": "_i", "mask": "_", "out": "y"},
    ]
    steps = explain(client, {"ops": ops})["steps"]
    assert [step["kernel"] for step in steps] == ["scan", "compress"]
    client.finish({"ops": ops})
    found = np.flatnonzero(x > 1)
    np.testing.assert_array_equal(client.get("y"), np.pad(found, (0, len(x) - len(found))))


@pytest.mark.parametrize("mask", [[True], [[True, False]], True])
def test_a_mask_of_another_shape_is_refused(client, mask):
    job = {"op": "compress", "x": [1, 2], "mask": mask}
    assert client.refused(job, "shape_mismatch", "must be [2]")["pointer"] == "/mask"
