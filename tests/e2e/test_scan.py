"""The scan op, against NumPy's accumulate."""

import numpy as np
import pytest

from harness import DTYPES
from test_fusion import explain

exhaustive = pytest.mark.exhaustive
UFUNCS = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "logsumexp": np.logaddexp,
}
LONG = 20_000  # A line of this length has several tiles on any device.


def accumulate(fn, x, axis=-1, reverse=False):
    if reverse:
        return np.flip(accumulate(fn, np.flip(x, axis), axis), axis)
    return UFUNCS[fn].accumulate(x, axis)


def small_floats(rng, shape):
    """Their sums are exact in any order."""
    return rng.integers(-9, 10, shape).astype(np.float32)


# These give tiles of many short lines, of a few long ones, and of parts of lines, with all the
# columns or a strip of them, and with and without whole quads.
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((4001, 3), 1),
        ((700, 32), 1),
        ((300, 33), 1),
        ((37, 257), 1),
        ((3, 2048), 1),
        ((3, 2049), 1),
        ((2, 8193), 1),
        ((300_000,), 0),
        ((2, LONG + 1, 3), 1),
        ((5000, 16), 0),
        ((2, 1500, 68), 1),
        ((1100, 67), 0),
        ((3, 9000), 0),
        ((2, 50, 301), 1),
        ((2, 1, 3, 2, 5, 2, 3, 2), 4),
        ((3, 0, 2), 1),
        ((0, 3), 1),
    ],
    ids=str,
)
def test_sums_of_each_shape(client, rng, shape, axis):
    x = small_floats(rng, shape)
    for reverse in False, True:
        result = client.compute("scan", fn="sum", x=x, axis=axis, reverse=reverse)
        np.testing.assert_array_equal(result, accumulate("sum", x, axis, reverse), strict=True)


QUICK = {("sum", "i8"), ("prod", "u32"), ("prod", "f32"), ("max", "f16"), ("logsumexp", "f32")}


@pytest.mark.parametrize(
    ("fn", "dtype"),
    [
        pytest.param(fn, dtype, marks=() if (fn, dtype) in QUICK else exhaustive)
        for fn in UFUNCS
        for dtype in DTYPES
    ],
)
def test_each_function_and_dtype(client, device, rng, fn, dtype):
    if dtype == "f64" and not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    kind = np.dtype(DTYPES[dtype]).kind
    if kind == "f":
        x = np.exp2(rng.normal(0, 0.01, LONG)) if fn == "prod" else rng.normal(3, 1, LONG)
    elif kind == "b":
        x = (np.arange(LONG) > LONG // 2) == (fn not in ("min", "prod"))
    else:
        x = rng.integers(0, 50, LONG) if fn == "logsumexp" else rng.integers(-(2**62), 2**62, LONG)
        x |= 1  # So that a product does not wrap to 0.
    x = x.astype(DTYPES[dtype])
    result = client.compute("scan", fn=fn, x=x)
    if kind == "f" or fn == "logsumexp":
        assert result.dtype == (x.dtype if kind == "f" else np.float32)
        tolerance = np.finfo(result.dtype).eps * (1 if dtype == "f16" else 500)
        exact = accumulate(fn, x.astype(np.longdouble))
        exact[exact > np.finfo(result.dtype).max] = np.inf
        np.testing.assert_allclose(result, exact, tolerance)
    else:
        np.testing.assert_array_equal(result, accumulate(fn, x), strict=True)


def test_an_exclusive_sum(client, rng):
    x = small_floats(rng, (2, LONG))
    for reverse in False, True:
        result = client.compute("scan", fn="sum", x=x, exclusive=True, reverse=reverse)
        np.testing.assert_array_equal(result, accumulate("sum", x, reverse=reverse) - x)
        assert not np.signbit(result[:, -1 if reverse else 0]).any()


@pytest.mark.parametrize(
    ("fn", "dtype", "first"),
    [
        ("min", "i8", 127),
        pytest.param("max", "i16", -(2**15), marks=exhaustive),
        pytest.param("max", "u8", 0, marks=exhaustive),
        pytest.param("min", "u64", 2**64 - 1, marks=exhaustive),
        pytest.param("min", "bool", True, marks=exhaustive),
        pytest.param("prod", "i64", 1, marks=exhaustive),
        pytest.param("logsumexp", "f32", -np.inf, marks=exhaustive),
    ],
)
def test_an_exclusive_scan_starts_from_the_identity(client, fn, dtype, first):
    result = client.compute("scan", fn=fn, x=np.ones(2, DTYPES[dtype]), exclusive=True)
    assert result.tolist() == [first, 1]


def test_a_long_sum_is_accurate_and_its_bits_repeat(client, rng):
    x = rng.uniform(1, 2, 1_000_000).astype(np.float32)
    client.put("x", x)
    results = set()
    for _ in range(4):
        client.finish({"op": "scan", "fn": "sum", "x": "x", "out": "y"})
        results.add(client.get("y").tobytes())
    assert len(results) == 1
    np.testing.assert_allclose(client.get("y"), np.cumsum(x, dtype="f8"), 2.0**-20)


def test_nan_and_overflow_cross_tiles(client):
    x = np.zeros((2, LONG), np.float32)
    x[0, 5] = np.nan
    x[1, [1, 2, -2]] = 3e38, 3e38, -3e38
    with np.errstate(over="ignore"):
        expected = np.cumsum(x, 1, "f8").astype("f4")
    np.testing.assert_array_equal(client.compute("scan", fn="sum", x=x), expected)


def test_work_before_and_after_is_fused(client, rng):
    x, bias = small_floats(rng, (6, 40)), small_floats(rng, 6)
    client.put("x", x)
    client.put("bias", bias)
    ops = [
        {"op": "transpose", "x": "x"},
        {"op": "map", "expr": "_ > 0"},
        {"op": "scan", "fn": "sum", "x": "_", "axis": 0, "dtype": "i32"},
        {"op": "map", "expr": "_ * 2 + i32(bias)", "out": "y"},
    ]
    assert explain(client, {"ops": ops})["dispatches"] == 1
    client.finish({"ops": ops})
    expected = (np.cumsum(x.T > 0, 0) * 2 + bias).astype(np.int32)
    np.testing.assert_array_equal(client.get("y"), expected, strict=True)


def test_a_loop_scans_its_own_result(client, rng):
    x = rng.integers(-9, 10, LONG)
    client.put("x", x)
    body = {"op": "scan", "fn": "sum", "x": "x", "out": "x"}
    client.finish({"op": "repeat", "max": 3, "ops": [body]})
    np.testing.assert_array_equal(client.get("x"), x.cumsum().cumsum().cumsum())


def test_bad_fields_are_named(client):
    job = {"op": "scan", "fn": "sum", "x": [1, 2]}
    assert client.refused(job | {"axis": 1}, "invalid_argument", "axis 1")["pointer"] == "/axis"
    assert client.refused(job | {"fn": "mean"}, "invalid_argument", "logsumexp")["pointer"] == "/fn"
