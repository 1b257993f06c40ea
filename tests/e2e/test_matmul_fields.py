"""Matmul's other dtypes, its scaling and adding, and what folds into it."""

import numpy as np
import pytest

from harness.model import round_to_bf16
from test_matmul import kernels_for, small_integers


def same(result, expected, case=""):
    np.testing.assert_array_equal(result, expected, case, strict=True)


def kernels_to_try(device, dtype):
    """A CPU device takes seconds to compile each of the tiled ones."""
    return ["dot_1"] if device["type"] == "cpu" else kernels_for(device, dtype)


def test_bf16_is_summed_in_f32_and_rounded_once(client, device, rng):
    a, b = (rng.integers(-99, 99, shape).astype(np.float32) for shape in [(33, 19), (19, 35)])
    client.put("a", a, dtype="bf16")
    client.put("b", b, dtype="bf16")
    for kernel in kernels_to_try(device, "bf16"):
        client.finish({"op": "matmul", "a": "a", "b": "b", "kernel": kernel, "out": "c"})
        assert client.info("c")["dtype"] == "bf16"
        same(client.get("c", dtype="f32"), round_to_bf16(a @ b), kernel)


def test_f64_is_summed_in_f64(client, device, rng):
    for kernel in kernels_to_try(device, "f64"):
        for m, k, n in (33, 19, 35), (3, 4099, 5):
            a, b = (rng.integers(-(2**19), 2**19, shape) for shape in [(m, k), (k, n)])
            result = client.compute("matmul", a=a.astype("f8"), b=b.astype("f8"), kernel=kernel)
            same(result, (a @ b).astype("f8"), kernel)


@pytest.mark.parametrize("dtype", ["i1", "u8", "?"])
def test_integers_wrap_as_in_numpy(client, rng, dtype):
    a, b = (rng.integers(0, 2**62, shape) for shape in [(2, 1, 5, 7), (3, 7, 2)])
    a, b = ((x % 4 == 0) if dtype == "?" else x.astype(dtype) for x in (a, b))
    same(client.compute("matmul", a=a, b=b), a @ b)


def test_integers_are_multiplied_in_the_dtype_of_the_result(client):
    x = np.int8([100, -100, 100])
    same(client.compute("matmul", a=x, b=x, dtype="i32"), np.array(30_000, np.int32))


def test_alpha_beta_and_c(client, rng):
    a, b, c = (small_integers(rng, shape) for shape in [(5, 3), (3, 7), (5, 7)])
    fields = {"a": a, "b": b, "kernel": "dot_1"}
    same(client.compute("matmul", **fields, c=c[0]), a @ b + c[0])
    same(client.compute("matmul", **fields, c=c, alpha=0.5, beta=-2), 0.5 * a @ b - 2 * c)
    same(client.compute("matmul", **fields, c=c, beta=np.float32(3)), a @ b + 3 * c)


def test_c_may_be_the_result(client):
    client.put("c", np.float32([[1]]))
    for _ in range(2):
        client.finish({"op": "matmul", "a": [[2]], "b": [[3]], "c": "c", "out": "c"})
    assert client.get("c").tolist() == [[13]]


@pytest.mark.parametrize("first", [8, 3], ids=["aligned", "ragged"])
def test_views_and_epilogues_fold_into_each_kernel(client, device, rng, first):
    x, w = small_integers(rng, (48, 56), "f16"), small_integers(rng, (48, 56), "f16")
    a, b = x[:40, first:].T, w[8:, first:]
    bias, rest = small_integers(rng, b.shape[1]), small_integers(rng, (len(a), b.shape[1]))
    for name, array in {"x": x, "w": w, "bias": bias, "rest": rest}.items():
        client.put(name, array)
    expected = np.zeros((64, 64), np.float16)
    expected[first:56, first:56] = np.maximum(a.astype("f4") @ b + bias, 0) + rest.T

    for kernel in kernels_to_try(device, "f16"):
        client.zeros("y", expected.shape, "f16")
        ops = [
            {"op": "slice", "x": "x", "slices": [[0, 40], [first, None]]},
            {"op": "transpose", "x": "_", "out": "_a"},
            {"op": "slice", "x": "w", "slices": [[8, None], [first, None]], "out": "_b"},
            {"op": "transpose", "x": "rest", "out": "_rest"},
            {"op": "matmul", "a": "_a", "b": "_b", "kernel": kernel},
            {"op": "map", "expr": "relu(_ + bias) + _rest", "dtype": "f16"},
            {"op": "copy", "x": "_", "out": "y", "offset": [first, first]},
        ]
        assert client.finish({"ops": ops})["kernels"] == [f"matmul_{kernel}"]
        same(client.get("y"), expected, kernel)


@pytest.mark.parametrize(
    ("fields", "code", "pointer", "word"),
    [
        ({"b": [[1, 2]]}, "shape_mismatch", "/b", "2 != 1"),
        ({"a": [[[1, 2]]] * 2, "b": [[[1], [2]]] * 3}, "shape_mismatch", "/b", "batch"),
        ({"a": 2}, "shape_mismatch", "/a", "single number"),
        ({"c": [1, 2]}, "shape_mismatch", "/c", "[1,1]"),
        ({"alpha": [1]}, "shape_mismatch", "/alpha", "0-d"),
        ({"beta": 2}, "invalid_argument", "/beta", "no c"),
        ({"precision": "best"}, "invalid_argument", "/precision", "strict"),
    ],
)
def test_refusals(client, fields, code, pointer, word):
    job = {"op": "matmul", "a": [[1, 2]], "b": [[3], [4]], **fields}
    assert client.refused(job, code, word)["pointer"] == pointer
