"""The top_k op, against a stable sort in NumPy."""

import numpy as np
import pytest

from harness import DTYPES
from test_fusion import explain
from test_sort import awkward_values, ranks_of

# One off the sizes of the bitonic network, and of each tile that is selected from.
LENGTHS = [1, 2, 3, 33, 257, 1023, 1025, 4097, 8193]


def check_top_k(client, x, ks, largest=True):
    client.put("x", x)
    order = np.argsort(-ranks_of(x) if largest else ranks_of(x), kind="stable")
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
    ks = {0, 1, 2, 5, 64, 256, 257, 1000, 2048, 2049, length // 2, length - 1, length}
    check_top_k(client, x, sorted(k for k in ks if k <= length), largest=bool(rng.integers(2)))


@pytest.mark.parametrize(
    "dtype",
    [
        "f32",
        *(
            pytest.param(d, marks=pytest.mark.exhaustive)
            for d in ["f16", "f64", "i8", "u64", "bool"]
        ),
    ],
)
def test_extremes_of_every_dtype(client, rng, dtype):
    x = awkward_values(rng, DTYPES[dtype], (2, 1001))
    for largest in (True, False):
        check_top_k(client, x, [7, 250, 1001], largest)


@pytest.mark.parametrize("dtype", ["f32", pytest.param("i64", marks=pytest.mark.exhaustive)])
def test_a_large_k_is_selected_from_whole_rows(client, rng, dtype):
    """The rows' cuts fall among ties, among distinct keys, and among the last keys of all."""
    x = awkward_values(rng, DTYPES[dtype], (3, 40_001))
    x[1] = rng.permutation(x.shape[1])
    x[2, 100:] = x[2, np.argmax(ranks_of(x[2]))]
    for largest in (True, False):
        check_top_k(client, x, [2049, 3001], largest)
    steps = explain(client, {"op": "top_k", "x": "x", "k": 3001})["steps"]
    assert "select_rows" in [step["kernel"] for step in steps]


def test_bf16(client):
    x = {"dtype": "bf16", "shape": [4], "data": [1.5, -2, 3, 1.5]}
    outputs = client.run({"op": "top_k", "x": x, "k": 3, "indices": "_i", "return": ["_i"]})
    assert (outputs["result"].tolist(), outputs["_i"].tolist()) == ([3, 1.5, 1.5], [2, 0, 3])


@pytest.mark.parametrize(
    ("shape", "ks"),
    [
        ((1_000_003,), [10]),
        ((3, 7_001), [100, 7_001]),
        ((300, 100, 5), [1, 5]),
        pytest.param((20_000_003,), [1, 1000, 100_000, 20_000_003], marks=pytest.mark.needs_gpu),
    ],
)
def test_long_rows_and_many(client, rng, shape, ks):
    check_top_k(client, rng.standard_normal(shape, np.float32), ks)


def test_empty_shapes(client):
    check_top_k(client, np.zeros((0, 5), np.float32), [0, 3])
    check_top_k(client, np.zeros((5, 0), np.float32), [0])


def test_a_new_shape_or_k_compiles_nothing(client):
    def kernels_after(shape, *ks):
        for largest, k in enumerate(ks):
            check_top_k(client, np.zeros(shape, np.float32), [k], bool(largest))
        cache = client.stats()["cache"]
        return cache["misses"] + cache["disk_hits"]

    assert kernels_after((2, 1501), 3, 99) == kernels_after((7, 4001), 201, 51)


def test_work_before_and_after_is_folded_in(client, rng):
    x = rng.integers(-99, 99, (40, 6)).astype(np.float32)
    client.put("x", x)
    ops = [
        {"op": "transpose", "x": "x", "out": "_t"},
        {"op": "map", "expr": "abs(_t)", "out": "_t"},
        {"op": "top_k", "x": "_t", "k": 3, "out": "_t"},
        {"op": "map", "expr": "_t + 1", "out": "y"},
    ]
    assert client.finish({"ops": ops})["dispatches"] == 1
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
