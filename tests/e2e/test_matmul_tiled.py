"""The tiled matmul kernels on integers, and on operands that they convert as they read them."""

import numpy as np
import pytest

from harness.products import multiply, small_integers
from test_fusion import explain

RAGGED = (37, 75, 43)
ALIGNED = (40, 160, 48)


def smallest(device, prefix, dtype):
    """The last kernel of a kind, which is the quickest to compile."""
    names = [
        kernel["name"]
        for kernel in device["kernels"]
        if kernel["name"].startswith(prefix) and kernel["dtype"] in (None, dtype)
    ]
    if not names:
        pytest.skip(f"the device has no {prefix} kernel for {dtype}")
    return names[-1]


def whole_range(rng, shape, dtype):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("prefix", "a_dtype", "b_dtype"),
    [
        ("fma_", "i4", "i4"),
        ("fma_", "u8", "u8"),
        pytest.param("fma_", "i1", "u2", marks=pytest.mark.exhaustive),
        pytest.param("fma_", "u4", "i2", marks=pytest.mark.exhaustive),
        pytest.param("direct_", "i8", "u1", marks=pytest.mark.exhaustive),
    ],
)
def test_integers_wrap(client, device, rng, prefix, a_dtype, b_dtype):
    m, k, n = RAGGED
    a, b = whole_range(rng, (m, k), a_dtype), whole_range(rng, (k, n), b_dtype)
    same(multiply(client, a, b, kernel=smallest(device, prefix, None)), a @ b)


@pytest.mark.parametrize(
    ("shape", "transposes"),
    [
        (ALIGNED, (False, True)),
        pytest.param(RAGGED, (True, False), marks=pytest.mark.exhaustive),
        pytest.param((37, 1, 43), (True, False), marks=pytest.mark.exhaustive),
    ],
)
def test_i8_on_tensor_cores(client, device, rng, shape, transposes):
    m, k, n = shape
    a, b = whole_range(rng, (m, k), "i1"), whole_range(rng, (k, n), "i1")
    kernel = smallest(device, "tensor_", "i8")
    same(multiply(client, a, b, transposes, kernel=kernel, dtype="i32"), a.astype("i4") @ b)


@pytest.mark.exhaustive
def test_sums_of_i8_wrap_only_in_the_dtype_of_the_result(client, device):
    k = 140_000  # The sums pass 2^31.
    a, b = np.full((1, k), -128, "i1"), np.full((k, 2), -128, "i1")
    same(multiply(client, a, b, dtype="i64"), a.astype("i8") @ b)
    kernel = smallest(device, "tensor_", "i8")
    same(multiply(client, a, b, (False, True), dtype="i32", kernel=kernel), a.astype("i4") @ b)


def test_integers_have_no_limit_on_size(client):
    client.zeros("a", (2048, 2048), "i32")
    steps = explain(client, {"op": "matmul", "a": "a", "b": "a", "out": "c"})["steps"]
    assert steps[0]["kernel"].startswith("matmul_fma_")


@pytest.mark.parametrize(
    ("prefix", "a_dtype", "b_dtype", "shape"),
    [
        pytest.param("tensor_", "f2", "i1", ALIGNED, marks=pytest.mark.exhaustive),
        pytest.param("tensor_", "u1", "f2", (37, 76, 42), marks=pytest.mark.exhaustive),
        ("fma_", "f4", "f2", ALIGNED),
        pytest.param("packed_", "f2", "i1", RAGGED, marks=pytest.mark.exhaustive),
    ],
)
def test_mixed_dtypes_are_read_in_place(client, device, rng, prefix, a_dtype, b_dtype, shape):
    m, k, n = shape
    a, b = (
        small_integers(rng, extents).astype(dtype)
        if dtype[0] == "f"
        else whole_range(rng, extents, dtype)
        for extents, dtype in [((m, k), a_dtype), ((k, n), b_dtype)]
    )
    client.put("a", a)
    client.put("b", b)
    kernel = smallest(device, prefix, "f16")
    job = {"op": "matmul", "a": "a", "b": "b", "kernel": f"{kernel}/1", "dtype": "f32", "out": "c"}
    assert set(client.finish(job)["kernels"]) - {"matmul_pack"} == {f"matmul_{kernel}"}
    same(client.get("c"), a.astype("f4") @ b.astype("f4"))


@pytest.mark.parametrize(
    ("prefix", "bits", "group"),
    [
        ("tensor_", 4, 32),
        ("fma_", 8, 12),
        pytest.param("tensor_", 8, 48, marks=pytest.mark.exhaustive),
        pytest.param("fma_", 4, 24, marks=pytest.mark.exhaustive),
    ],
)
def test_scaled_weights_are_read_in_place(client, device, rng, prefix, bits, group):
    m, k, n = 37, 96, 43
    a = small_integers(rng, (2, m, k), "f16")
    weights = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (2, n, k), "i1")
    scales = rng.choice(np.float16([0.25, -0.5, 1, 3]), (2, n, k // group))
    halves = (weights + 8).view("u1")
    client.put("a", a)
    client.put("b", weights if bits == 8 else halves[..., ::2] | halves[..., 1::2] << 4)
    client.put("scales", scales)
    kernel = smallest(device, prefix, "f16")
    job = {"op": "matmul", "a": "a", "b": "b", "transpose_b": True, "b_scale": "scales"}
    job |= {"b_bits": bits, "kernel": f"{kernel}/1", "dtype": "f32", "out": "c"}
    assert client.finish(job)["kernels"] == [f"matmul_{kernel}"]
    b = weights * scales.astype("f4").repeat(group, axis=-1)
    same(client.get("c"), a @ b.swapaxes(1, 2))
