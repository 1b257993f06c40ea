"""Kernels at another subgroup size. Lavapipe's follows the width of its vectors."""

import numpy as np
import pytest

from harness import Client
from harness.model import attention
from test_matmul import small_integers
from test_matmul_streamed import check_quantised
from test_sort import check_sort
from test_top_k import check_top_k


def test_sums_and_products_with_subgroups_of_four(start_daemon, device, rng):
    if not device["name"].startswith("llvmpipe"):
        pytest.skip("only lavapipe can be given another subgroup size")
    client = Client(start_daemon(env={"LP_NATIVE_VECTOR_WIDTH": "128"}).url)
    assert "128 bits" in client.device()["name"]

    for x in np.ones((70, 70), np.float32), small_integers(rng, (70, 70)):
        np.testing.assert_array_equal(client.compute("matmul", a=x, b=x), x @ x)
        np.testing.assert_array_equal(client.compute("reduce", fn="sum", x=x, axis=1), x.sum(1))
        shares = np.exp(x) / np.exp(x).sum(1, keepdims=True)
        np.testing.assert_allclose(client.compute("softmax", x=x), shares, 1e-5)

    q, k, v = rng.normal(size=(3, 1, 5, 8)).astype(np.float32)
    result = client.compute("attention", q=q, k=k, v=v)
    np.testing.assert_allclose(result, attention(q, k, v), 1e-5, 1e-5)


@pytest.mark.exhaustive
@pytest.mark.parametrize("bits", [128, 512])
def test_sorts_with_subgroups_of_four_and_sixteen(start_daemon, device, rng, bits):
    if not device["name"].startswith("llvmpipe"):
        pytest.skip("only lavapipe can be given another subgroup size")
    client = Client(start_daemon(env={"LP_NATIVE_VECTOR_WIDTH": str(bits)}).url)
    x = rng.integers(-128, 128, 9001, np.int8)
    check_sort(client, x)
    check_top_k(client, x, [10])


@pytest.mark.exhaustive
def test_wide_ragged_pieces_with_subgroups_of_four(start_daemon, device, rng):
    if not device["name"].startswith("llvmpipe"):
        pytest.skip("only lavapipe can be given another subgroup size")
    client = Client(start_daemon(env={"LP_NATIVE_VECTOR_WIDTH": "128"}).url)
    x = small_integers(rng, (1024, 259)).astype(np.float16)
    np.testing.assert_array_equal(client.compute("reduce", fn="argmax", x=x, axis=1), x.argmax(1))
    shares = np.exp(x, dtype="f8") / np.exp(x, dtype="f8").sum(1, keepdims=True)
    np.testing.assert_allclose(client.compute("softmax", x=x), shares, 1e-3, 1e-7)


@pytest.mark.exhaustive
@pytest.mark.parametrize("bits", [128, 512])
def test_few_rows_with_subgroups_of_four_and_sixteen(start_daemon, device, rng, bits):
    if not device["name"].startswith("llvmpipe"):
        pytest.skip("only lavapipe can be given another subgroup size")
    client = Client(start_daemon(env={"LP_NATIVE_VECTOR_WIDTH": str(bits)}).url)
    a, b = small_integers(rng, (2, 288)), small_integers(rng, (288, 70))
    np.testing.assert_array_equal(client.compute("matmul", a=a, b=b, kernel="stream"), a @ b)
    check_quantised(client, rng, a[:1], (35, 288), 8, 32, kernel="stream")
