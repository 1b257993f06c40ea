"""The reduce op's shapes, kernels and fusions, mostly with sums. See also test_reduce_functions."""

import itertools

import numpy as np
import pytest

EPSILON = 2.0**-24
# Just past each size that the kernels work in, from one load to a workgroup's segment.
LENGTHS = [0, 2, 3, 4, 5, 8, 9, 33, 36, 70, 255, 257, 516, 2049, 4100, 16385, 70_004]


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


def kernel_names(device):
    names = [kernel["name"] for kernel in device["kernels"] if kernel["op"] == "reduce"]
    assert names
    return names


def test_every_kernel_sums_awkward_lengths(client, device, rng):
    for kernel, length in itertools.product(kernel_names(device), LENGTHS):
        shape, axis = ((5, length), 1) if "row" in kernel else ((length, 12), 0)
        check_sum(client, rng.standard_normal(shape, np.float32), axis=axis, kernel=kernel)


@pytest.mark.parametrize(("kernel", "axis"), [("row_quads", 1), ("column_quads", 2)])
def test_a_forced_kernel_works_across_the_grain(client, rng, kernel, axis):
    check_sum(client, rng.standard_normal((3, 20, 20), np.float32), axis=axis, kernel=kernel)


@pytest.mark.parametrize("length", [2, 3, 8, 33, 70])
def test_many_short_rows_and_columns(client, rng, length):
    x = rng.standard_normal((5003, length), np.float32)
    check_sum(client, x, axis=1)
    check_sum(client, x.T.copy(), axis=0)


@pytest.mark.parametrize("workgroup", [512, 32])
def test_a_workgroup_may_be_chosen(client, rng, workgroup):
    for shape, axis in [((5, 70_004), 1), ((4100, 260), 0)]:
        check_sum(client, rng.standard_normal(shape, np.float32), axis=axis, workgroup=workgroup)


def test_a_forced_kernel_is_the_one_that_runs(client, device):
    client.zeros("x", [12, 12])
    for kernel in kernel_names(device):
        job = {"op": "reduce", "fn": "sum", "x": "x", "axis": int("row" in kernel)}
        assert client.finish({**job, "kernel": kernel})["kernels"] == [kernel]


@pytest.mark.parametrize("width", [1, 3, 16, 33, 127, 128, 132, 1028, 1029])
def test_columns_of_any_width(client, rng, width):
    for batches, length in [(2, 300), (41, 3), (7, 21)]:
        check_sum(client, rng.standard_normal((batches, length, width), np.float32), axis=1)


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


def test_elementwise_work_folds_into_the_loads_and_the_store(client, rng):
    x, bias = rng.standard_normal((24, 40), np.float32), rng.standard_normal(40, np.float32)
    client.put("x", x)
    client.put("bias", bias)
    ops = [
        {"op": "map", "expr": "sin(x)", "out": "_s"},
        {"op": "reduce", "fn": "mean", "x": "_s", "axis": 0, "out": "_m"},
        {"op": "map", "expr": "2 * _m + bias", "out": "y"},
    ]
    assert client.finish({"ops": ops})["dispatches"] == 1
    np.testing.assert_allclose(client.get("y"), 2 * np.sin(x).mean(0) + bias, atol=2e-6)


def test_an_expression_is_reduced_without_being_stored(client, rng):
    a, b = rng.standard_normal((9, 1, 20), np.float32), rng.standard_normal((7, 20), np.float32)
    client.put("left", a)
    client.put("b", b)
    job = {"op": "reduce", "fn": "norm", "expr": "a - b", "inputs": {"a": "left"}, "axis": -1}
    assert client.finish({**job, "out": "y"})["dispatches"] == 1
    np.testing.assert_allclose(client.get("y"), np.linalg.norm(a - b, axis=-1), rtol=1e-6)


def test_a_new_shape_compiles_nothing(client, rng):
    def kernels_after(rows, columns):
        x = rng.standard_normal((rows, columns), np.float32)
        check_sum(client, x, axis=0)
        check_sum(client, x, axis=1)
        return client.stats()["cache"]["misses"]

    kernels_after(40, 44)
    assert kernels_after(3000, 100) == kernels_after(2900, 200) == kernels_after(12, 1000)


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
    client.put("x", x)
    assert client.compute("reduce", fn="sum", x="x") == 5
    assert client.compute("reduce", fn="argmax", x="x") == x.size - 1


@pytest.mark.needs_gpu
def test_an_index_past_2_to_the_31_is_right(client):
    client.put("down", np.arange(2**16 - 1, dtype=np.int32)[:, None])
    client.put("across", np.arange(60_000, dtype=np.int32))
    result = client.compute("reduce", fn="argmax", expr="down + across")
    assert result == (2**16 - 1) * 60_000 - 1


@pytest.mark.needs_gpu
def test_more_workgroups_than_one_axis_of_a_dispatch_takes(client, rng):
    check_sum(client, rng.standard_normal((17_000_000, 2), np.float32), axis=1, kernel="rows")


@pytest.mark.parametrize(
    ("fields", "pointer", "word"),
    [
        ({"axis": 2}, "/axis", "[2,2]"),
        ({"axis": -3}, "/axis", "-3"),
        ({"axis": [0, -2]}, "/axis", "twice"),
        ({"fn": "total"}, "/fn", "sum"),
        ({"kernel": "row"}, "/kernel", "short_rows"),
        ({"workgroup": 96}, "/workgroup", "power of two"),
        ({"ddof": 1}, "/ddof", "var and std"),
        ({"indices": "at"}, "/indices", "min and max"),
        ({"inputs": {"k": 2}}, "/inputs", "expr"),
        ({"fn": "argmax", "dtype": "f32"}, "/dtype", "integer"),
        ({"fn": "argmax", "x": [0] * 129, "dtype": "i8"}, "/dtype", "128"),
    ],
)
def test_bad_arguments_are_named(client, fields, pointer, word):
    job = {"op": "reduce", "fn": "sum", "x": [[1, 2], [3, 4]], **fields}
    assert client.refused(job, "invalid_argument", word)["pointer"] == pointer
