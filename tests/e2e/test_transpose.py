"""The transpose op, against NumPy."""

import itertools

import numpy as np
import pytest


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_every_bit_is_kept(client, rng, dtype):
    x = np.frombuffer(rng.bytes(37 * 67 * np.dtype(dtype).itemsize), dtype).reshape(37, 67)
    result = client.compute("transpose", x=x)
    assert (result.shape, result.tobytes()) == (x.T.shape, x.T.tobytes())


def test_every_order_of_axes(client):
    x = np.arange(96, dtype=np.int32).reshape(2, 3, 4, 4)
    for axes in itertools.permutations([0, 1, -2, -1]):
        result = client.compute("transpose", x=x, axes=list(axes))
        np.testing.assert_array_equal(result, x.transpose(axes), strict=True)


@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (1, 1), (2,) * 8])
def test_edge_shapes(client, rng, shape):
    x = np.asarray(rng.standard_normal(shape, np.float32))
    np.testing.assert_array_equal(client.compute("transpose", x=x), x.T, strict=True)


def test_a_buffer_can_be_replaced_by_its_own_transpose(client):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    client.put("x", x)
    outputs = client.run({"op": "transpose", "x": "x", "out": "x", "return": ["x"]})
    np.testing.assert_array_equal(outputs["x"], x.T)
    np.testing.assert_array_equal(client.get("x"), x.T)


def test_matmul_reads_any_order_of_axes(client, rng):
    x = rng.integers(-5, 5, (4, 4, 4)).astype(np.float32)
    client.put("x", x)
    for axes in itertools.permutations(range(3)):
        ops = [
            {"op": "transpose", "x": "x", "axes": axes, "out": "_t"},
            {"op": "matmul", "a": "_t", "b": "x"},
        ]
        np.testing.assert_array_equal(client.run({"ops": ops})["result"], x.transpose(axes) @ x)


@pytest.mark.parametrize(("axes", "word"), [([0], "2 axes"), ([1, 1], "twice"), ([0, 2], "axis 2")])
def test_bad_axes_are_named(client, axes, word):
    job = {"op": "transpose", "x": [[1, 2]], "axes": axes}
    assert client.refused(job, "invalid_argument", word)["pointer"] == "/axes"
