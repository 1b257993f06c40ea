"""gather, scatter and scatter_add with `along`, against NumPy."""

import numpy as np
import pytest

from harness import DTYPES
from test_fusion import explain
from test_gather import failure
from test_sort import awkward_values

exhaustive = pytest.mark.exhaustive
# The shapes of x and of the index, and the axis.
SHAPES = [
    ((7,), (12,), 0),
    ((5, 7), (5, 300), -1),
    ((3, 7, 4), (3, 9, 4), 1),
    pytest.param((7, 3, 4), (2, 1, 4), 0, id="the index broadcasts"),
    pytest.param((1, 7), (5, 3), 1, id="x broadcasts", marks=exhaustive),
    pytest.param((2, 1, 2, 1, 3, 2, 1, 2), (2, 1, 1, 1, 4, 2, 1, 1), 4, marks=exhaustive),
    ((3, 7), (3, 0), 1),
    ((0, 7), (1, 2), 1),
]


def random_index(rng, x, shape, axis):
    return rng.integers(-x.shape[axis], x.shape[axis], shape)


def add_along_axis(x, index, updates, axis):
    where = list(np.indices(x.shape, sparse=True))
    where[axis] = index
    np.add.at(x, tuple(where), updates)


SCATTERS = {"scatter": np.put_along_axis, "scatter_add": add_along_axis}


def check_gather(client, x, index, axis):
    result = client.compute("gather", x=x, index=index, axis=axis, along=True)
    expected = np.take_along_axis(x, index, axis)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == expected.tobytes()


def check_scatter(client, op, x, index, updates, axis, out):
    for name, array in {"x": x, "index": index, "updates": updates}.items():
        client.put(name, array)
    job = {"op": op, "x": "x", "index": "index", "updates": "updates", "axis": axis}
    client.finish(job | {"along": True, "out": out})
    expected = x.copy()
    SCATTERS[op](expected, index, updates, axis)
    np.testing.assert_array_equal(client.get(out), expected, strict=True)


@pytest.mark.parametrize(("shape", "index_shape", "axis"), SHAPES, ids=str)
def test_each_shape(client, rng, shape, index_shape, axis):
    x = rng.integers(-99, 99, shape).astype(np.float32)
    index = random_index(rng, x, index_shape, axis)
    check_gather(client, x, index, axis)
    updates = rng.integers(-99, 99, np.take_along_axis(x, index, axis).shape).astype(np.float32)
    for op, out in ("scatter", "x"), ("scatter_add", "x"), ("scatter_add", "y"):
        check_scatter(client, op, x, index, updates, axis, out)


@exhaustive
@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype(client, rng, dtype):
    x = awkward_values(rng, DTYPES[dtype], (6, 8))
    index = random_index(rng, x, (9, 8), 0).astype(np.int16)
    check_gather(client, x, index, 0)
    check_scatter(client, "scatter", x, index, awkward_values(rng, x.dtype, (9, 1)), 0, "y")
    x, updates = (rng.integers(0, 9, shape).astype(x.dtype) for shape in (x.shape, 8))
    for out in "x", "y":
        check_scatter(client, "scatter_add", x, index, updates, 0, out)


def test_one_long_line_serves_many_indices(client):
    """x is broadcast to more elements than any buffer can have."""
    x = np.arange(100_000, dtype=np.float32)[None]
    check_gather(client, x, np.arange(50_000)[:, None] * 2, 1)


@pytest.mark.parametrize("op", SCATTERS)
def test_an_update_in_place_copies_nothing(client, op):
    client.zeros("x", [4, 10_000])
    job = {"op": op, "x": "x", "index": [[1]] * 4, "updates": 1, "axis": 1, "along": True}
    steps = explain(client, job | {"out": "x"})["steps"]
    assert not [step for step in steps if step["kernel"].startswith(("map", "scatter_directory"))]


@pytest.mark.parametrize("op", ["gather", *SCATTERS])
def test_an_index_may_not_reach_into_the_next_line(client, op):
    x = np.ones((2, 3), np.float32)
    client.put("x", x)
    job = {"op": op, "x": "x", "axis": 1, "along": True, "out": "x"}
    job |= {} if op == "gather" else {"updates": 5}
    for index, bad in ([[3], [0]], 3), ([[0], [-4]], -4):
        error = failure(client, job | {"index": index})
        assert error["code"] == "index_out_of_range"
        assert f"index {bad} is out of range for an axis of 3 " in error["detail"]
        np.testing.assert_array_equal(client.get("x"), x)


@pytest.mark.parametrize(("index", "words"), [([0], "as many axes"), ([[0]] * 3, "equal or 1")])
def test_an_index_of_another_shape_is_refused(client, index, words):
    job = {"x": [[1, 2], [3, 4]], "index": index, "axis": 1, "along": True}
    for fields in {"op": "gather"}, {"op": "scatter", "updates": 1}:
        assert client.refused(job | fields, "shape_mismatch", words)["pointer"] == "/index"
