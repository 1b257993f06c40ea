"""The scatter_add op, against numpy.add.at."""

import numpy as np
import pytest

from harness import DTYPES


def add_at(x, index, updates, axis=0):
    result = x.copy()
    np.add.at(result, (slice(None),) * (axis % x.ndim) + (np.asarray(index, np.int64),), updates)
    return result


def check(client, x, index, updates, **fields):
    """For sums that are exact in any order."""
    result = client.compute("scatter_add", x=x, index=index, updates=updates, **fields)
    assert (result.dtype, result.shape) == (x.dtype, x.shape)
    np.testing.assert_array_equal(result, add_at(x, index, updates, **fields))


def whole(rng, shape):
    return rng.integers(-99, 99, shape).astype(np.float32)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis(client, rng, axis):
    shape = [3, 5, 8]
    x = whole(rng, shape)
    index = rng.integers(-shape[axis], shape[axis], 2000)
    shape[axis] = len(index)
    check(client, x, index, whole(rng, shape), axis=axis)


def test_runs_of_every_length_and_alignment(client, rng):
    """The lengths are one off each level of the tree of sums, and some rows get nothing."""
    lengths = [0, 1, 2, 14, 15, 16, 17, 31, 32, 33, 255, 256, 257, 511, 513, 4095, 4096, 4097, 9000]
    for runs in [*([0, length] for length in lengths[2:]), rng.permutation(lengths)]:
        index = rng.permutation(np.repeat(np.arange(len(runs)), runs))
        check(client, whole(rng, (len(runs), 3)), index, whole(rng, (len(index), 3)))


@pytest.mark.parametrize("rows", [255, 256, 257, 70_001])
def test_few_updates_or_many_for_each_row(client, rng, rows):
    """The number of rows decides the digits to sort by, and the size of the directory."""
    for count in 3, 5001:
        index = np.append(rng.integers(0, rows, count), [0, rows - 1])
        check(client, whole(rng, (rows, 3)), index, whole(rng, (len(index), 3)))


@pytest.mark.parametrize("shape", [(), (4,), (40, 1)])
def test_updates_are_broadcast(client, rng, shape):
    check(client, whole(rng, (2, 4)), rng.integers(0, 2, 40), np.asarray(whole(rng, shape)))


@pytest.mark.parametrize("dtype", sorted(DTYPES.keys() - {"f32"}))
def test_every_dtype(client, rng, dtype):
    """Integers are large enough to wrap."""
    kind = DTYPES[dtype]
    if np.issubdtype(kind, np.integer):
        values = rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, 20, kind)
    else:
        values = rng.integers(0, 2, 20).astype(kind)
    check(client, values[:6], rng.integers(0, 5, 14), values[6:])


@pytest.mark.parametrize(("dtype", "count"), [("f16", 4096), ("bf16", 512)])
def test_narrow_floats_are_summed_in_f32(client, dtype, count):
    client.zeros("x", [2], dtype)
    job = {"op": "scatter_add", "x": "x", "index": [1] * count, "updates": 1}
    assert client.run(job)["result"].tolist() == [0, count]


def test_small_f64_updates_are_not_lost(client):
    check(client, np.ones(2), [1] * 40, np.full(40, 2.0**-50))


def test_a_million_updates_to_one_element_are_summed_accurately(client, rng):
    updates = rng.random(1_100_000, np.float32)
    client.put("updates", updates)
    client.zeros("index", [len(updates)], "i64")
    job = {"op": "scatter_add", "x": [0, 0], "index": "index", "updates": "updates"}
    exact = [updates.sum(dtype=np.float64), 0]
    np.testing.assert_allclose(client.run(job)["result"], exact, rtol=1e-6)


def test_every_run_gives_the_same_bits(client, rng):
    x, updates = np.zeros((7, 3), np.float32), rng.standard_normal((20_000, 3), np.float32)
    index = rng.integers(0, 7, len(updates))
    runs = [client.compute("scatter_add", x=x, index=index, updates=updates) for _ in range(3)]
    assert len({result.tobytes() for result in runs}) == 1


def test_special_values_stay_in_their_own_rows(client):
    x = np.float32([-0.0, 1, 1, -0.0, 1])
    index = np.repeat([1, 2, 3, 4], 20)
    updates = np.repeat(np.float32([np.nan, np.inf, -0.0, 1]), 20)
    result = client.compute("scatter_add", x=x, index=index, updates=updates)
    np.testing.assert_array_equal(result, [0, np.nan, np.inf, 0, 21])
    assert np.signbit(result[[0, 3]]).all()


def test_x_is_left_alone(client):
    client.put("x", np.float32([1, 2]))
    for index, expected in [([1, -1], [1, 8]), ([], [1, 2])]:
        client.finish({"op": "scatter_add", "x": "x", "index": index, "updates": 3, "out": "y"})
        assert (client.get("x").tolist(), client.get("y").tolist()) == ([1, 2], expected)


def test_empty_shapes(client):
    check(client, np.zeros((0, 3), np.float32), [], np.float32(1))
    check(client, np.zeros((3, 0), np.float32), [1, 2], np.float32(1))


def test_too_many_updates_to_sort_are_refused(client, device):
    count = device["limits"]["max_buffer_bytes"]
    ops = [
        {"op": "fill", "shape": [count], "dtype": "u8", "out": "_i"},
        {"op": "scatter_add", "x": [0, 0], "index": "_i", "updates": 1},
    ]
    client.refused({"ops": ops}, "out_of_memory")


@pytest.mark.parametrize("bad", [3, -4, 2**32])
def test_a_bad_index_fails_the_job(client, bad):
    job = {"op": "scatter_add", "x": [1, 2, 3], "index": [0] + [bad] * 40, "updates": 1}
    error = client.wait(client.submit(job))["error"]
    assert error["code"] == "index_out_of_range"
    assert f"index {bad} is out of range for an axis of 3 " in error["detail"]


@pytest.mark.parametrize(
    ("fields", "code", "words", "field"),
    [
        ({"index": [[0]]}, "shape_mismatch", ["[1,1]", "one axis"], "index"),
        ({"x": []}, "shape_mismatch", ["[0]"], "index"),
        ({"updates": [1, 2]}, "shape_mismatch", ["[2]", "[1,3]"], "updates"),
        ({"updates": [[1], [2]]}, "shape_mismatch", ["[2,1]", "[1,3]"], "updates"),
        ({"updates": "floats"}, "dtype_mismatch", ["f32", "i32"], "updates"),
        ({"updates": 0.5}, "invalid_argument", ["0.5"], "updates"),
    ],
)
def test_refusals(client, fields, code, words, field):
    client.zeros("x", [2, 3], "i32")
    client.zeros("floats", [3])
    job = {"op": "scatter_add", "x": "x", "index": [0], "updates": 1, **fields}
    assert client.refused(job, code, *words)["pointer"].endswith(f"/{field}")
