"""The top_k op, against a stable sort in NumPy."""

import numpy as np
import pytest

from harness import DTYPES

# One off each size that the sort works in: a segment, a tile, and two and three runs to merge.
LENGTHS = [1, 2, 3, 31, 32, 33, 1023, 1024, 1025, 2048, 2049, 5000]


def stable_order(x, largest):
    """np.unique puts NaN last, and takes all NaNs, and both zeros, as equal."""
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    return np.argsort(-ranks if largest else ranks, axis=-1, kind="stable")


def check(client, x, ks, largest=True):
    client.put("x", x)
    order = stable_order(x, largest)
    for k in ks:
        job = {"op": "top_k", "x": "x", "k": k, "largest": largest, "out": "v", "indices": "i"}
        client.finish(job)
        values, indices = client.get("v"), client.get("i")
        assert (values.dtype, indices.dtype) == (x.dtype, np.int64)
        assert values.shape == indices.shape == (*x.shape[:-1], k)
        np.testing.assert_array_equal(indices, order[..., :k], f"k = {k} of {x.shape}")
        assert values.tobytes() == np.take_along_axis(x, indices, -1).tobytes()


@pytest.mark.parametrize("length", LENGTHS)
def test_any_k_of_rows_with_ties(client, rng, length):
    x = rng.integers(-length, length, (3, length)).astype(np.float32)
    ks = {0, 1, 2, 5, 64, 65, 1000, 1024, 1025, 2050, length - 1, length}
    check(client, x, sorted(k for k in ks if k <= length), largest=bool(rng.integers(2)))


def awkward_values(dtype):
    if dtype == np.bool_:
        return np.array([False, True])
    if np.issubdtype(dtype, np.integer):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, 0, 1, high // 2, high // 2 + 1, high - 1, high], dtype)
    info = np.finfo(dtype)
    values = np.array([0, info.tiny, 1, 1 + info.eps, info.max, np.inf, np.nan], dtype)
    return np.concatenate([values, -values])


@pytest.mark.parametrize("dtype", DTYPES)
def test_extremes_of_every_dtype(client, rng, dtype):
    x = rng.choice(awkward_values(DTYPES[dtype]), (2, 1500))
    for largest in (True, False):
        check(client, x, [7, 1500], largest)


def test_bf16(client):
    x = {"dtype": "bf16", "shape": [4], "data": [1.5, -2, 3, 1.5]}
    outputs = client.run({"op": "top_k", "x": x, "k": 3, "indices": "_i", "return": ["_i"]})
    assert (outputs["result"].tolist(), outputs["_i"].tolist()) == ([3, 1.5, 1.5], [2, 0, 3])


@pytest.mark.parametrize(
    ("shape", "ks"),
    [
        ((1_000_003,), [10]),
        ((70_001,), [100, 70_001]),
        ((300, 100, 5), [1, 5]),
        pytest.param((20_000_003,), [1, 1000, 20_000_003], marks=pytest.mark.needs_gpu),
    ],
)
def test_long_rows_and_many(client, rng, shape, ks):
    check(client, rng.standard_normal(shape, np.float32), ks)


def test_empty_shapes(client):
    check(client, np.zeros((0, 5), np.float32), [0, 3])
    check(client, np.zeros((5, 0), np.float32), [0])


def test_a_new_shape_or_k_compiles_nothing(client):
    def kernels_after(shape, *ks):
        for largest, k in enumerate(ks):
            check(client, np.zeros(shape, np.float32), [k], bool(largest))
        cache = client.stats()["cache"]
        return cache["misses"] + cache["disk_hits"]

    assert kernels_after((2, 1501), 3, 99) == kernels_after((7, 4001), 4001, 50)


def test_work_before_and_after_is_folded_in(client, rng):
    x = rng.integers(-99, 99, (40, 6)).astype(np.float32)
    client.put("x", x)
    ops = [
        {"op": "transpose", "x": "x", "out": "_t"},
        {"op": "map", "expr": "abs(_t)", "out": "_t"},
        {"op": "top_k", "x": "_t", "k": 3, "out": "_t"},
        {"op": "map", "expr": "_t + 1", "out": "y"},
    ]
    assert client.finish({"ops": ops})["dispatches"] == 2
    np.testing.assert_array_equal(client.get("y"), np.sort(abs(x.T))[:, :-4:-1] + 1)


def test_in_a_loop_that_ends_early(client):
    """Each turn halves the largest element."""
    client.put("x", np.float32([8, 3, 20]))
    ops = [
        {"op": "top_k", "x": "x", "k": 1, "out": "_top", "indices": "at"},
        {"op": "map", "expr": "-_top / 2", "out": "_cut"},
        {"op": "scatter_add", "x": "x", "index": "at", "updates": "_cut", "out": "x"},
        {"op": "gather", "x": "_top", "index": 0, "out": "_was"},
        {"op": "map", "expr": "_was < 6", "out": "_done"},
    ]
    job = {"op": "repeat", "max": 99, "until": "_done", "ops": ops}
    assert client.finish(job)["iterations"] == 4
    assert (client.get("x").tolist(), client.get("at").tolist()) == ([4, 3, 2.5], [2])


@pytest.mark.parametrize(
    ("fields", "code", "words", "field"),
    [
        ({"k": 4}, "invalid_argument", ["k is 4", "0 to 3"], "k"),
        ({"k": -1}, "invalid_argument", ["k is -1"], "k"),
        ({"x": 5}, "shape_mismatch", ["0-d"], "x"),
        ({"out": "y", "indices": "y"}, "invalid_argument", ["both"], "indices"),
    ],
)
def test_refusals(client, fields, code, words, field):
    problem = client.refused({"op": "top_k", "x": [1, 2, 3], "k": 1, **fields}, code, *words)
    assert problem["pointer"].endswith(f"/{field}")
