"""Reductions and top_k that fold into a product, which is then never stored.

Operands are small integers, so that every sum is exact and ties are common.
"""

import numpy as np
import pytest

from harness.products import normal, small_integers

M, K, N = 70, 24, 900
TILED = "fma_32x32"


def product(kernel=TILED, **fields):
    return {"op": "matmul", "a": "a", "b": "b", "kernel": kernel, **fields}


def run(client, ops, *, folds=True, **arrays):
    """Gives the last op's results, and checks that the product's kernel stored nothing."""
    for name, array in arrays.items():
        client.put(name, array)
    job = {"ops": [*ops[:-1], {**ops[-1], "out": "first"}]}
    plan = client.request("POST", "/v1/jobs", job, explain=True).expect(200).json()
    assert (plan["steps"][-1]["kernel"] in ("reduce_join", "top_k_ranked")) == folds, plan
    client.finish(job)
    first = client.get("first")
    return (first, client.get("second")) if "indices" in ops[-1] else first


def reduce(fn, axis, **fields):
    return {"op": "reduce", "fn": fn, "x": "_", "axis": axis, **fields}


def top_k(k, largest=True):
    return {"op": "top_k", "x": "_", "k": k, "largest": largest, "indices": "second"}


def operands(rng, m=M, k=K, n=N, dtype="f32"):
    return {"a": small_integers(rng, (m, k), dtype), "b": small_integers(rng, (k, n), dtype)}


def check_top_k(found, scores, k, largest=True):
    ranks = np.unique(scores, return_inverse=True)[1].reshape(scores.shape)
    order = np.argsort(-ranks if largest else ranks, kind="stable")[..., :k]
    np.testing.assert_array_equal(found[1], order)
    expected = np.take_along_axis(scores, order, -1)
    np.testing.assert_array_equal(found[0], expected)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(found[0][zeros]), np.signbit(expected[zeros]))


def kernel_named(device, prefix):
    names = [each["name"] for each in device["kernels"] if each["name"].startswith(prefix)]
    if not names:
        pytest.skip(f"the device has no {prefix} kernel")
    return names[-1]


@pytest.mark.parametrize("axis", [1, pytest.param(0, marks=pytest.mark.exhaustive), None])
def test_the_first_of_equal_minima_wins_along_any_axis(client, rng, axis):
    x = operands(rng, n=N + 1)
    squares = (x["b"] ** 2).sum(0)
    ops = [product(), {"op": "map", "expr": "c - 2 * _"}, reduce("min", axis, indices="second")]
    values, indices = run(client, ops, c=squares, **x)
    scores = squares - 2 * x["a"] @ x["b"]
    np.testing.assert_array_equal(values, scores.min(axis))
    np.testing.assert_array_equal(indices, scores.argmin(axis))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("fn", "expr", "expected"),
    [
        ("mean", "_", lambda p: p.mean(-1)),
        ("sum", "_ > 0", lambda p: (p > 0).sum(-1)),
        ("norm", "_", lambda p: np.linalg.norm(p, axis=-1)),
        ("logsumexp", "_", lambda p: np.log(np.exp(p).sum(-1))),
    ],
)
def test_other_accumulators_on_a_batch(client, rng, fn, expr, expected):
    a, b = small_integers(rng, (2, 1, 35, K)), small_integers(rng, (3, K, 68))
    found = run(client, [product(), {"op": "map", "expr": expr}, reduce(fn, -1)], a=a, b=b)
    np.testing.assert_allclose(found, expected(a.astype(np.float64) @ b), rtol=1e-6)


def test_the_first_nan_is_the_extreme(client, rng):
    x = operands(rng, n=N + 1)
    added = np.full(N + 1, -np.inf, np.float32)
    x["a"][3, 0] = np.inf  # Times 0, it gives NaN in a third of the row.
    x["a"][4, :] = 0
    ops = [product(), {"op": "map", "expr": "c - 2 * _"}, reduce("min", 1, indices="second")]
    for c in added, -added:
        values, indices = run(client, ops, c=c, **x)
        with np.errstate(invalid="ignore"):
            scores = c - 2 * (x["a"][:, :, None] * x["b"]).sum(1)
        np.testing.assert_array_equal(values, scores.min(1))
        np.testing.assert_array_equal(indices, scores.argmin(1))


def test_top_k_with_ties_nan_and_signed_zeros(client, rng):
    x = operands(rng, n=N + 3)
    special = rng.choice(
        np.float32([1, -1, 0, np.inf, np.nan]), N + 3, p=[0.4, 0.4, 0.196, 0.002, 0.002]
    )
    for c in special, -np.abs(np.sign(special)) * 0, np.arange(N + 3, dtype=np.float32):
        for k, largest in (10, True), (7, False), (1, True):
            ops = [product(), {"op": "map", "expr": "_ * c"}, top_k(k, largest)]
            with np.errstate(invalid="ignore"):
                check_top_k(run(client, ops, c=c, **x), (x["a"] @ x["b"] + 0) * c, k, largest)


@pytest.mark.exhaustive
def test_top_k_of_integers_down_the_columns(client, rng):
    x = operands(rng, m=N, n=M)
    ops = [product(dtype="i16"), {"op": "transpose", "x": "_"}, top_k(5, largest=False)]
    check_top_k(run(client, ops, **x), (x["a"] @ x["b"]).T.astype(np.int16), 5, largest=False)


@pytest.mark.exhaustive
def test_tensor_cores_rank_scores_after_rounding_them(client, device, rng):
    """Sums of about 5,000 round to multiples of 4 in f16, which makes ties."""
    x = operands(rng, dtype="f16")
    x["a"][:, 0], x["b"][0, :] = 50, 100
    scores = (x["a"].astype(np.float32) @ x["b"].astype(np.float32)).astype(np.float16)
    ops = [product(kernel_named(device, "tensor_")), top_k(10)]
    check_top_k(run(client, ops, **x), scores, 10)


@pytest.mark.exhaustive
def test_the_split_and_its_fallback_share_a_fold(client, device, rng):
    a, b = normal(rng, (136, 128)), normal(rng, (128, 260))
    b[5, 200] = np.inf  # This sends one column of blocks to the fallback.
    ops = [product(kernel_named(device, "split_")), reduce("argmax", 1)]
    np.testing.assert_array_equal(run(client, ops, a=a, b=b), (a.astype(np.float64) @ b).argmax(1))


def test_a_kernel_that_cannot_fold_stores_its_product(client, rng):
    x = operands(rng)
    found = run(client, [product("dot_1"), reduce("argmax", 0)], folds=False, **x)
    np.testing.assert_array_equal(found, (x["a"] @ x["b"]).argmax(0))


@pytest.mark.exhaustive
def test_a_product_may_be_larger_than_a_buffer_only_if_it_folds(client, device):
    side = int((device["limits"]["max_buffer_bytes"] / 8) ** 0.5) + 1
    line = np.arange(side, dtype=np.float32) % 1000
    ops = [product(None), {"op": "map", "expr": "i64(_)"}, reduce("max", 1)]
    found = run(client, ops, a=line[:, None], b=line[None, :])
    np.testing.assert_array_equal(found, line * 999)
    ops[-1] = {"op": "map", "expr": "_", "out": "whole"}
    client.refused({"ops": ops}, "out_of_memory", "max_buffer_bytes")
