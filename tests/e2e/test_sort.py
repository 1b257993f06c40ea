"""The sort op, against a stable sort in NumPy."""

import numpy as np
import pytest

from harness import DTYPES
from test_fusion import explain

exhaustive = pytest.mark.exhaustive
# Rows of these lengths are sorted by the bitonic network, and by radix.
SHORT, LONG = 301, 9001


def ranks_of(x):
    """np.unique puts NaN last, and takes all NaNs, and both zeros, as equal."""
    return np.unique(x, return_inverse=True)[1].reshape(x.shape)


def check_sort(client, x, axis=-1, descending=False):
    client.put("x", x)
    job = {"op": "sort", "x": "x", "axis": axis, "descending": descending}
    client.finish({**job, "out": "v", "indices": "i"})
    ranks = np.where(x != x, 1, -ranks_of(x)) if descending else ranks_of(x)
    order = np.argsort(ranks, axis, kind="stable")
    np.testing.assert_array_equal(client.get("i"), order, strict=True)
    values = client.get("v")
    assert (values.dtype, values.shape) == (x.dtype, x.shape)
    assert values.tobytes() == np.take_along_axis(x, order, axis).tobytes()


def awkward_values(rng, dtype, shape):
    """Half are the ends of the range and the like, and half are random bits."""
    if dtype == np.bool_:
        return rng.integers(2, size=shape).astype(dtype)
    if np.issubdtype(dtype, np.integer):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        ends = np.array([low, low + 1, 0, 1, high // 2, high // 2 + 1, high - 1, high], dtype)
    else:
        info = np.finfo(dtype)
        ends = [0, info.smallest_subnormal, info.tiny, 1, 1 + info.eps, info.max, np.inf, np.nan]
        ends = np.concatenate([np.array(ends, dtype), -np.array(ends, dtype)])
    x = np.frombuffer(rng.bytes(np.prod(shape) * ends.itemsize), dtype).reshape(shape)
    return np.where(rng.integers(2, size=shape), x, rng.choice(ends, shape))


# One off the items of a thread, the sizes of the network, and a number of tiles.
@pytest.mark.parametrize("length", [1, 2, 3, 7, 9, 33, 1023, 4095, 4097, 8191])
def test_rows_with_ties(client, rng, length):
    x = rng.integers(-length, length, (3, length)).astype(np.float32)
    check_sort(client, x, descending=bool(rng.integers(2)))


@pytest.mark.parametrize(
    ("dtype", "length"),
    [
        *((dtype, SHORT) for dtype in DTYPES),
        ("f32", LONG),
        *(pytest.param(dtype, LONG, marks=exhaustive) for dtype in ["i8", "f64"]),
    ],
)
def test_every_bit_of_every_dtype(client, rng, dtype, length):
    x = awkward_values(rng, DTYPES[dtype], (2, length))
    for descending in False, True:
        check_sort(client, x, descending=descending)


def test_nan_is_last_in_both_directions(client):
    x = {"dtype": "bf16", "data": [1.5, "NaN", -2, "Infinity", 1.5]}
    for descending, order in (False, [2, 0, 4, 3, 1]), (True, [3, 0, 4, 2, 1]):
        job = {"op": "sort", "x": x, "descending": descending, "indices": "_i", "return": ["_i"]}
        assert client.run(job)["_i"].tolist() == order


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_each_axis(client, rng, axis):
    check_sort(client, awkward_values(rng, np.float32, (5, 67, 3)), axis)


def test_a_long_axis_that_is_not_the_last(client, rng):
    check_sort(client, awkward_values(rng, np.float32, (LONG, 2)), axis=0)


@pytest.mark.exhaustive
def test_long_rows_that_are_computed(client, rng):
    x = rng.standard_normal(LONG).astype(np.float16)
    client.put("x", x)
    client.finish({"ops": [{"op": "map", "expr": "x * 3"}, {"op": "sort", "x": "_", "out": "y"}]})
    np.testing.assert_array_equal(client.get("y"), np.sort(x * np.float16(3)), strict=True)


@pytest.mark.parametrize(
    "shape",
    [
        (2, 140_001),  # So many tiles that their counts are scanned.
        (30_001, 5),
        pytest.param((20_000_003,), marks=pytest.mark.needs_gpu),
    ],
)
def test_long_rows_and_many(client, rng, shape):
    check_sort(client, rng.standard_normal(shape, np.float32))


def test_empty_shapes(client):
    for shape in (0, 5), (5, 0):
        check_sort(client, np.zeros(shape, np.float32))


@pytest.mark.parametrize("dtype", ["f16", "i8"])
def test_narrow_values_with_work_folded_in(client, rng, dtype):
    """The kernels then hold them in 32 bits."""
    x = (rng.standard_normal(SHORT) * 30).clip(-99, 99).astype(DTYPES[dtype])
    client.put("x", x)
    ops = [
        {"op": "map", "expr": "-x"},
        {"op": "sort", "x": "_"},
        {"op": "map", "expr": "-_", "out": "y"},
    ]
    steps = explain(client, {"ops": ops})["steps"]
    assert all(step["kernel"].startswith("sort") for step in steps)
    client.finish({"ops": ops})
    np.testing.assert_array_equal(client.get("y"), np.sort(x)[::-1], strict=True)


@pytest.mark.parametrize(("dtype", "passes"), [("i8", 1), ("f16", 2), ("f32", 4), ("i64", 8)])
def test_narrow_keys_take_fewer_passes(client, dtype, passes):
    client.put("x", np.zeros(LONG, DTYPES[dtype]))
    steps = explain(client, {"op": "sort", "x": "x"})["steps"]
    assert [step["kernel"] for step in steps].count("sort_scatter") == passes


@pytest.mark.parametrize(
    ("fields", "code", "words", "field"),
    [
        ({"axis": 1}, "invalid_argument", ["axis 1"], "axis"),
        ({"x": 5}, "invalid_argument", ["axis -1"], "axis"),
        ({"out": "y", "indices": "y"}, "invalid_argument", ["both"], "indices"),
    ],
)
def test_refusals(client, fields, code, words, field):
    problem = client.refused({"op": "sort", "x": [1, 2, 3], **fields}, code, *words)
    assert problem["pointer"].endswith(f"/{field}")


def test_argsort_leads_to_sort(client):
    client.refused({"op": "argsort", "x": [1]}, "bad_request", "use sort", '"indices"')
