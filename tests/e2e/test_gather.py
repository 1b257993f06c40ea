"""The gather op, against NumPy, and what a bad index does to a job and to those that follow it."""

import numpy as np
import pytest

from harness import DTYPES, SlowJob


def check(client, x, index, **fields):
    result = client.compute("gather", x=x, index=index, **fields)
    expected = np.take(x, np.asarray(index, np.int64), axis=fields.get("axis", 0))
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == expected.tobytes(), (x.shape, fields)


def failure(client, job):
    document = client.wait(client.submit(job))
    assert document["state"] == "failed", document
    return document["error"]


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_any_axis_and_index_shape(client, rng, axis):
    for shape in [(5, 7, 12), (3, 130, 7)]:
        x = rng.standard_normal(shape, np.float32)
        for index_shape in [(), (300,), (2, 3, 5)]:
            index = rng.integers(-shape[axis], shape[axis], index_shape)
            check(client, x, np.asarray(index), axis=axis)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_of_every_dtype_is_kept(client, rng, dtype):
    size = np.dtype(DTYPES[dtype]).itemsize
    x = rng.integers(0, 2 if dtype == "bool" else 256, (50, 384 * size), np.uint8)
    check(client, x.view(DTYPES[dtype]), rng.integers(-50, 50, 99))


@pytest.mark.parametrize("columns", [[0, 6], [0, 12], [1, 17], [2, 18], [0, 32, 2], [15, None, -1]])
def test_bytes_are_moved_as_words_only_where_they_are_aligned(client, rng, columns):
    x, index = rng.integers(0, 256, (9, 32), np.uint8), rng.integers(-9, 9, 200)
    client.put("x", x)
    ops = [
        {"op": "slice", "x": "x", "slices": [None, columns]},
        {"op": "gather", "x": "_", "index": index.tolist(), "out": "y"},
    ]
    assert client.finish({"ops": ops})["dispatches"] == 1
    np.testing.assert_array_equal(client.get("y"), x[index, slice(*columns)], strict=True)


@pytest.mark.parametrize("dtype", ["i8", "i16", "i32", "u8", "u16", "u32", "u64"])
def test_an_index_of_any_integer_dtype(client, rng, dtype):
    ends = [-128, -1, 0, 127] if dtype[0] == "i" else [0, 128, 255]
    check(client, rng.standard_normal(256, np.float32), np.array(ends, DTYPES[dtype]))


def test_inline_operands(client):
    job = {"op": "gather", "x": [[1, 2], [3, 4], [5, 6]]}
    assert client.run({**job, "index": [2, -3]})["result"].tolist() == [[5, 6], [1, 2]]
    assert client.run({**job, "index": 1, "axis": 1})["result"].tolist() == [2, 4, 6]
    assert client.run({**job, "index": []})["result"].shape == (0, 2)


def test_empty_shapes(client):
    for shape, index, axis in [((0, 3), [], 0), ((0, 3), [1], 1), ((3, 0), [[1, 2]], 0)]:
        check(client, np.zeros(shape, np.float32), index, axis=axis)


def test_work_before_and_after_is_in_the_one_kernel(client, rng):
    table = rng.integers(-99, 99, (8, 30)).astype(np.float32)
    ids = rng.integers(0, 29, (2, 5))
    client.put("table", table)
    client.put("ids", ids)
    ops = [
        {"op": "transpose", "x": "table", "out": "_rows"},
        {"op": "map", "expr": "_rows * 2", "out": "_rows"},
        {"op": "map", "expr": "ids + 1", "out": "_ids"},
        {"op": "gather", "x": "_rows", "index": "_ids", "out": "_taken"},
        {"op": "map", "expr": "f16(_taken + 1)", "out": "y"},
    ]
    assert client.finish({"ops": ops})["dispatches"] == 1
    np.testing.assert_array_equal(client.get("y"), table.T[ids + 1] * 2 + 1)


@pytest.mark.parametrize(
    ("dtype", "bad"),
    [("i64", 7), ("i64", -8), ("i64", 2**32), ("i64", -(2**63)), ("u64", 2**64 - 1), ("i8", -99)],
)
def test_a_bad_index_fails_the_job(client, dtype, bad):
    client.zeros("x", [7])
    client.put("i", np.array([0, bad, 6], DTYPES[dtype]))
    ops = [
        {"op": "gather", "x": "x", "index": [0, 1], "out": "fine"},
        {"op": "gather", "x": "x", "index": "i"},
    ]
    job_id = client.submit({"ops": ops})
    document = client.wait(job_id)
    error = document["error"]
    assert (document["state"], error["code"]) == ("failed", "index_out_of_range")
    assert f"index {bad} is out of range for an axis of 7 " in error["detail"]
    assert error["pointer"] == "/ops/1"
    assert not document.get("outputs")
    client.request("GET", "/v1/buffers/fine").problem("not_found")


@pytest.mark.parametrize("count", [3, 40_000])
def test_one_bad_index_among_few_or_many(client, count):
    """Few report to host memory, and many to scratch. Neither is left raised for the next job."""
    job = {"op": "gather", "x": [[[1, 2, 3], [4, 5, 6]]] * 2, "index": "i", "axis": 1, "out": "y"}
    client.put("i", np.append(np.zeros(count, np.int64), 2))
    assert "index 2 is out of range" in failure(client, job)["detail"]
    client.put("i", np.ones(count + 1, np.int64))
    client.finish(job)
    assert (client.get("y") == [4, 5, 6]).all()


def test_no_index_fits_an_empty_axis(client):
    client.zeros("x", [0, 4])
    error = failure(client, {"op": "gather", "x": "x", "index": [0]})
    assert error["code"] == "index_out_of_range"
    assert "pointer" not in error  # The job is the op, and has no "ops" to point into.


def test_jobs_that_read_a_failed_gather_never_start(client):
    def submit(index):
        take = {"op": "gather", "x": [1, 2, 3], "index": [index, 0], "out": "y"}
        return client.submit(take), client.submit({"op": "map", "expr": "y + 1", "out": "z"})

    # With its kernel built, nothing but the gather holds the second job back.
    assert client.wait(submit(2)[1])["state"] == "done"
    with SlowJob(client):
        first, second = submit(3)
    assert client.wait(first)["error"]["code"] == "index_out_of_range"
    error = client.wait(second)["error"]
    assert error["code"] == "dependency_failed"
    assert first in error["detail"]
    assert client.get("z").tolist() == [4, 2]
    assert client.get("y").tolist() == [3, 1]


def walk(client, links, turns):
    client.put("links", np.array(links))
    client.put("at", np.array([0, 1]))
    step = {"op": "gather", "x": "links", "index": "at", "out": "at"}
    return {"op": "repeat", "max": turns, "ops": [step]}


def test_in_a_loop(client):
    assert client.finish(walk(client, np.roll(range(100), -1), 70))["iterations"] == 70
    assert client.get("at").tolist() == [70, 71]


def test_a_bad_index_ends_a_loop(client):
    assert "index 50 " in failure(client, walk(client, [1, 2, 3, 4, 5, 50], 2**31 - 1))["detail"]


@pytest.mark.parametrize(
    ("fields", "code", "words", "field"),
    [
        ({"index": "x"}, "dtype_mismatch", ["f32", "i64(round(x))"], "index"),
        ({"index": [True, False]}, "dtype_mismatch", ["bool"], "index"),
        ({"index": [0.5]}, "invalid_argument", ["0.5"], "index"),
        ({"index": [0], "axis": 2}, "invalid_argument", ["axis 2"], "axis"),
        ({"index": np.zeros([1] * 8, int).tolist()}, "invalid_argument", ["9 axes"], "index"),
    ],
)
def test_refusals(client, fields, code, words, field):
    client.zeros("x", [2, 3])
    problem = client.refused({"op": "gather", "x": "x", **fields}, code, *words)
    assert problem["pointer"].endswith(f"/{field}")
