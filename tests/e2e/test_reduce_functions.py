"""Each of the reduce op's functions against NumPy: dtypes, accuracy and special values."""

import itertools
import warnings

import numpy as np
import pytest

from harness.client import DTYPES

NAN, INF = np.nan, np.inf
REFERENCES = {
    "sum": np.sum,
    "mean": np.mean,
    "prod": np.prod,
    "min": np.min,
    "max": np.max,
    "argmin": np.argmin,
    "argmax": np.argmax,
    "var": np.var,
    "std": np.std,
    "norm": lambda x, axis: np.sqrt(np.sum(x * x, axis)),
    "logsumexp": lambda x, axis: np.logaddexp.reduce(x, axis, initial=-INF),
    "any": np.any,
    "all": np.all,
}
REAL = ("mean", "var", "std", "norm", "logsumexp")
TOLERANCES = {np.float16: 1e-3, np.float32: 1e-5, np.float64: 1e-13}


def reference(fn, x, axis, **options):
    """NumPy's answer, worked out in the widest float and rounded to the dtype that ours has."""
    is_float = x.dtype.kind == "f"
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        wide = x.astype(np.longdouble) if is_float or fn in REAL else x
        result = np.asarray(REFERENCES[fn](wide, axis=axis, **options))
        if result.dtype.kind == "f":
            result = result.astype(x.dtype if is_float else np.float32)
    return result


def check(client, fn, x, axis=None, kernel=None, **options):
    given = {"axis": axis, "kernel": kernel, **options}
    fields = {name: value for name, value in given.items() if value is not None}
    result = client.compute("reduce", fn=fn, x=x, **fields)
    expected = reference(fn, x, axis, **options)
    context = f"{fn} of {x.dtype} {x.shape} with {fields}"
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape), context
    if result.dtype.kind == "f" and fn not in ("min", "max"):
        rtol = TOLERANCES[result.dtype.type]
        atol = rtol / 10 if fn == "logsumexp" else 0
        np.testing.assert_allclose(result, expected, rtol, atol, err_msg=context)
    else:
        np.testing.assert_array_equal(result, expected, err_msg=context)


def sample(rng, fn, dtype, shape):
    """Values that neither cancel nor overflow, and that give `any` and `all` both answers."""
    if fn in ("any", "all"):
        rare = rng.random(shape) < 0.7 / max(shape)
        return (rare if fn == "any" else ~rare).astype(dtype)
    if np.dtype(dtype).kind == "f":
        spread = 1 / max(shape) if fn == "prod" else 0.5
        return rng.uniform(1 - spread, 1 + spread, shape).astype(dtype)
    if dtype is np.bool_ or fn in ("mean", "logsumexp"):
        return rng.integers(0, 2 if dtype is np.bool_ else 100, shape).astype(dtype)
    values = rng.integers(0, 2**64, shape, np.uint64)
    if fn in ("var", "std"):  # The result has to fit f32.
        return values.astype(dtype) >> (16 if np.dtype(dtype).itemsize == 8 else 0)
    return (values | 1 if fn == "prod" else values).astype(dtype)


def needs(device, dtype):
    if dtype == "f64" and not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")


@pytest.mark.parametrize("fn", REFERENCES)
def test_each_function_along_rows(client, rng, fn):
    check(client, fn, sample(rng, fn, np.float32, (9, 333)), axis=1)


@pytest.mark.parametrize("fn", ["mean", "any", "norm", "logsumexp"])
def test_states_are_joined_by_a_second_pass(client, rng, fn):
    check(client, fn, sample(rng, fn, np.float32, (9001, 8)), axis=0)


@pytest.mark.parametrize(
    ("fn", "dtype"),
    [
        *[("sum", dtype) for dtype in ("i8", "u32", "i64", "bool")],
        *[(fn, "f64") for fn in ("argmin", "std", "norm", "logsumexp")],
        ("prod", "i16"),
        ("mean", "u8"),
        ("var", "i64"),
        ("min", "u64"),
        ("max", "f16"),
        ("max", "i8"),
        ("argmax", "i64"),
        ("argmin", "u16"),
    ],
)
def test_other_dtypes(client, device, rng, fn, dtype):
    needs(device, dtype)
    check(client, fn, sample(rng, fn, DTYPES[dtype], (3, 333)), axis=1)


@pytest.mark.needs_gpu
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("fn", REFERENCES)
def test_every_function_of_every_dtype(client, device, rng, fn, dtype):
    needs(device, dtype)
    check(client, fn, sample(rng, fn, DTYPES[dtype], (3, 333)), axis=1)
    # A product's rounding errors add up whatever their order.
    check(client, fn, sample(rng, fn, DTYPES[dtype], (40 if fn == "prod" else 9001, 8)), axis=0)


@pytest.mark.needs_gpu
@pytest.mark.parametrize("fn", ["max", "argmin", "var", "norm", "logsumexp"])
def test_every_kernel_with_each_kind_of_state(client, device, rng, fn):
    kernels = [kernel["name"] for kernel in device["kernels"] if kernel["op"] == "reduce"]
    for kernel, length in itertools.product(kernels, [4, 36, 70_004]):
        shape, axis = ((12, length), 1) if "row" in kernel else ((length, 12), 0)
        check(client, fn, sample(rng, fn, np.float32, shape), axis, kernel)


@pytest.mark.parametrize("fn", REFERENCES)
def test_special_values_follow_numpy(client, fn):
    """Every three of them, at the start, the middle and the end of a row."""
    triples = list(itertools.product([NAN, INF, -INF, 0, -0.0, 2, -3], repeat=3))
    x = np.ones((len(triples), 333), np.float32)
    x[:, [0, 130, -1]] = triples
    if fn == "logsumexp":  # Here logaddexp gives NaN or infinity according to the order.
        x[np.isnan(x).any(1)] = NAN
    check(client, fn, x, axis=1)


@pytest.mark.parametrize("fn", ["min", "max", "argmax"])
def test_a_nan_at_the_end_of_a_long_array_is_kept(client, fn):
    x = np.ones((70_001, 8), np.float32)
    x[-1, ::2] = NAN
    x[40_000, 0] = NAN
    check(client, fn, x, axis=0)


def test_the_first_of_equals_wins(client, rng):
    x = rng.integers(0, 900, (9001, 8)).astype(np.float32)
    x[:, :3] = [-INF, INF, 7]
    check(client, "argmax", x, axis=0)
    for fn in ("argmin", "argmax"):
        check(client, fn, x[:2001].T.copy(), axis=1)


def test_an_index_counts_through_the_reduced_axes_of_a_transposed_array(client, rng):
    x = rng.integers(0, 9, (5, 6, 7)).astype(np.float32)
    client.put("x", x)
    ops = [
        {"op": "transpose", "x": "x", "out": "_t"},
        {"op": "reduce", "fn": "argmax", "x": "_t", "axis": [2, 0]},
    ]
    expected = x.T.transpose(1, 0, 2).reshape(6, -1).argmax(1)
    np.testing.assert_array_equal(client.run({"ops": ops})["result"], expected, strict=True)


@pytest.mark.parametrize(("fn", "axis", "dtype"), [("min", 0, np.float32), ("max", 1, np.float16)])
def test_min_and_max_also_give_indices(client, rng, fn, axis, dtype):
    x = rng.integers(-9, 9, (30, 44)).astype(dtype)
    client.put("x", x)
    job = {"op": "reduce", "fn": fn, "x": "x", "axis": axis, "keepdims": True}
    assert client.finish({**job, "out": "y", "indices": "at"})["dispatches"] == 1
    for name, function in [("y", fn), ("at", f"arg{fn}")]:
        expected = REFERENCES[function](x, axis, keepdims=True)
        np.testing.assert_array_equal(client.get(name), expected, strict=True)


def test_bf16_is_worked_on_in_f32(client):
    client.put("x", np.float32([256] + [1] * 331), dtype="bf16")
    client.finish({"op": "reduce", "fn": "sum", "x": "x", "out": "y"})
    assert client.info("y")["dtype"] == "bf16"
    assert client.get("y", dtype="f32") == 588  # The nearest to 587.


@pytest.mark.parametrize("first", [1e6, 0, -1e9])
def test_variance_does_not_cancel(client, rng, first):
    x = (1e6 + rng.standard_normal((9001, 8))).astype(np.float32)
    x[0] = first
    check(client, "var", x, axis=0)


def test_the_variance_of_large_integers_keeps_their_last_digits(client, rng):
    x = rng.integers(-50, 50, (3, 333))
    result = client.compute("reduce", fn="var", x=x + 2**60, axis=1)
    np.testing.assert_allclose(result, x.var(1), rtol=1e-5)


def test_the_variance_of_equal_values_is_zero(client):
    check(client, "std", np.full((9, 333), 1e30, np.float32), axis=1)


@pytest.mark.parametrize("ddof", [1, 332, 333, 334, -1])
def test_ddof(client, rng, ddof):
    check(client, "var", rng.standard_normal((9, 333), np.float32), axis=1, ddof=ddof)


@pytest.mark.parametrize(("dtype", "reach"), [("f32", 120), ("f64", 1015)])
def test_a_norm_neither_overflows_nor_underflows(client, device, rng, dtype, reach):
    needs(device, dtype)
    scales = 2.0 ** np.arange(-reach, reach)
    x = rng.uniform(0.25, 4, (scales.size, 333))
    result = client.compute(
        "reduce", fn="norm", x=(x * scales[:, None]).astype(DTYPES[dtype]), axis=1
    )
    np.testing.assert_allclose(
        result / scales, np.linalg.norm(x, axis=1), TOLERANCES[DTYPES[dtype]]
    )


def test_logsumexp_does_not_overflow(client, rng):
    offsets = np.float32([[-3e38], [-1e4], [-100], [100], [1e4], [3e38], [-INF], [INF], [0]])
    x = rng.standard_normal((9, 333), np.float32) + offsets
    x[-1, :2] = [-3e38, 3e38]
    check(client, "logsumexp", x, axis=1)


def test_a_float_dtype_is_worked_in(client, device):
    needs(device, "f64")
    x = np.float32([1, 2**-40] * 500)
    assert client.compute("reduce", fn="sum", x=x, dtype="f64") == 500 + 500 * 2**-40
    assert client.compute("reduce", fn="prod", x=np.full(100, 2, np.int32), dtype="f64") == 2.0**100


@pytest.mark.parametrize("fn", REFERENCES)
def test_no_elements(client, fn):
    x = np.zeros((0, 3), np.float32)
    check(client, fn, x, axis=1)
    if fn.endswith(("min", "max")):
        client.put("x", x)
        client.refused({"op": "reduce", "fn": fn, "x": "x", "axis": 0}, "invalid_argument", "[0,3]")
    else:
        check(client, fn, x, axis=0)
