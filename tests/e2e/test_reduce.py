"""The reduce op, against NumPy."""

import itertools

import numpy as np
import pytest

EPSILON = 2.0**-24
# One off each size that the kernels work in: a vector, a run, a segment of each variant.
LENGTHS = [0, 1, 3, 4, 5, 63, 64, 65, 257, 2047, 2048, 2049, 16383, 16384, 16385]


def check_sum(client, x, **fields):
    axis = fields.get("axis")
    options = {
        "axis": tuple(axis) if isinstance(axis, list) else axis,
        "keepdims": fields.get("keepdims", False),
    }
    result = client.compute("reduce", fn="sum", x=x, **fields)
    exact = x.astype(np.float64).sum(**options)
    assert (result.dtype, result.shape) == (x.dtype, exact.shape)
    bound = 24 * EPSILON * np.abs(x.astype(np.float64)).sum(**options)
    assert np.all(np.abs(result - exact) <= bound), (x.shape, fields)


@pytest.mark.parametrize("axis", [0, 1])
def test_every_kernel_sums_awkward_lengths(client, device, rng, axis):
    kernels = [kernel["name"] for kernel in device["kernels"] if kernel["op"] == "reduce"]
    assert kernels
    for kernel, length in itertools.product(kernels, LENGTHS):
        x = rng.standard_normal((length, 5) if axis == 0 else (5, length), np.float32)
        check_sum(client, x, axis=axis, kernel=kernel)


def test_a_forced_kernel_is_the_one_that_runs(client, device):
    for kernel in device["kernels"]:
        if kernel["op"] == "reduce":
            job = {"op": "reduce", "fn": "sum", "x": [[1, 2], [3, 4]], "kernel": kernel["name"]}
            assert client.finish(job)["kernels"] == [kernel["name"]]


@pytest.mark.parametrize("width", [1, 3, 16, 127, 128, 132])
def test_columns_of_any_width(client, rng, width):
    check_sum(client, rng.standard_normal((2, 300, width), np.float32), axis=1)


def test_every_set_of_axes(client, rng):
    x = rng.standard_normal((3, 4, 1, 7), np.float32)
    for count in range(5):
        for axes in itertools.combinations(range(-4, 0), count):
            check_sum(client, x, axis=list(axes), keepdims=count % 2 == 1)


def test_a_transposed_temporary_is_summed_in_place(client, rng):
    x = rng.integers(-9, 9, (5, 6, 7)).astype(np.float32)
    client.put("x", x)
    ops = [
        {"op": "transpose", "x": "x", "axes": [2, 0, 1], "out": "_t"},
        {"op": "reduce", "fn": "sum", "x": "_t", "axis": 1},
    ]
    document = client.finish({"ops": ops})
    assert document["outputs"]["result"]["data"] == x.transpose(2, 0, 1).sum(1).tolist()
    assert document["dispatches"] == 1


def test_more_axes_than_push_constants_hold(client, rng):
    x = rng.integers(-9, 9, (2, 3, 2, 3, 2, 3, 2, 3)).astype(np.float32)
    client.put("x", x)
    ops = [
        {"op": "transpose", "x": "x", "out": "_t"},
        {"op": "reduce", "fn": "sum", "x": "_t", "axis": [0, 2, 4]},
    ]
    np.testing.assert_array_equal(client.run({"ops": ops})["result"], x.T.sum((0, 2, 4)))


@pytest.mark.parametrize(("shape", "axis"), [((3_000_000,), 0), ((1_000_000, 3), 0)])
def test_long_sums_of_one_sign_stay_accurate(client, shape, axis):
    check_sum(client, np.full(shape, 0.1, np.float32), axis=axis)


def test_more_rows_than_one_dispatch_takes(client):
    x = np.arange(140_000, dtype=np.float32).reshape(70_000, 2)
    check_sum(client, x, axis=1, kernel="sum_rows_256")


def test_the_same_job_gives_the_same_bits(client, rng):
    x = rng.standard_normal(300_001, np.float32)
    assert len({client.compute("reduce", fn="sum", x=x).tobytes() for _ in range(5)}) == 1


def test_f16_is_summed_in_f32(client):
    x = np.repeat(np.float16([60000, -60000, 1]), 1000)
    result = client.compute("reduce", fn="sum", x=x)
    assert (result.dtype, result) == (np.float16, 1000)
    assert client.compute("reduce", fn="sum", x=x[:1000], dtype="f32") == 6e7
    assert client.compute("reduce", fn="sum", x=x[:1000]) == np.inf


def test_f16_results_round_to_even(client):
    x = np.float32([2049, 2051, 2050.9, -2049.1, 65519, 65520, 2**-14, 1 + 2**-11, np.nan])
    result = client.compute("reduce", fn="sum", x=x[:, None], axis=1, dtype="f16")
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(result, x.astype(np.float16))


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
def test_integers_are_summed_in_64_bits(client, rng, dtype):
    x = rng.integers(0, 2**64, (3, 700), np.uint64).astype(dtype)
    result = client.compute("reduce", fn="sum", x=x, axis=1)
    np.testing.assert_array_equal(result, x.sum(1), strict=True)


def test_f64_is_summed_in_f64(client, device):
    if not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    assert client.compute("reduce", fn="sum", x=np.float64([1, 2**-40] * 500)) == 500 + 500 * 2**-40


def test_special_values_pass_through(client):
    x = np.ones((3, 70_001), np.float32)
    x[:, -1] = [np.nan, np.inf, np.inf]
    x[2, 0] = -np.inf
    result = client.compute("reduce", fn="sum", x=x, axis=-1)
    np.testing.assert_array_equal(result, [np.nan, np.inf, np.nan])


def test_empty_and_single_values(client):
    assert client.compute("reduce", fn="sum", x=np.zeros(0, np.float32)) == 0
    assert client.compute("reduce", fn="sum", x=np.float32(7)) == 7
    assert client.compute("reduce", fn="sum", x=np.zeros((0, 4), np.float32), axis=1).shape == (0,)
    client.zeros("vast", [2**40, 0])
    assert client.compute("reduce", fn="sum", x="vast") == 0
    job = {"op": "reduce", "fn": "sum", "x": "vast", "axis": 1, "out": "y"}
    client.refused(job, "out_of_memory", "max_buffer_bytes")


@pytest.mark.needs_gpu
def test_the_end_of_a_buffer_past_2_gib_is_read(client):
    x = np.zeros(2**29 + 8, np.float32)
    x[-1] = 5
    assert client.compute("reduce", fn="sum", x=x) == 5


@pytest.mark.parametrize(
    ("fields", "pointer", "word"),
    [
        ({"axis": 2}, "/axis", "[2,2]"),
        ({"axis": -3}, "/axis", "-3"),
        ({"axis": [0, -2]}, "/axis", "twice"),
        ({"fn": "total"}, "/fn", "sum"),
        ({"kernel": "sum_row_1"}, "/kernel", "sum_rows_1"),
    ],
)
def test_bad_arguments_are_named(client, fields, pointer, word):
    job = {"op": "reduce", "fn": "sum", "x": [[1, 2], [3, 4]], **fields}
    assert client.refused(job, "invalid_argument", word)["pointer"] == pointer
