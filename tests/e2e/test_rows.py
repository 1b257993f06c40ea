"""softmax, layer_norm and rms_norm, against NumPy."""

import numpy as np
import pytest

OPS = ["softmax", "layer_norm", "rms_norm"]
TOLERANCES = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-13}
SHARES = 4  # Of the kernels, so that parallel workers can divide them.


def reference(op, x, axis=-1, eps=1e-5, weight=1, bias=0, **_):
    x = x.astype(np.float64)
    with np.errstate(all="ignore"):
        if op == "softmax":
            powers = np.exp(x - x.max(axis, keepdims=True))
            return powers / powers.sum(axis, keepdims=True)
        if op == "layer_norm":
            x = x - x.mean(-1, keepdims=True)
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight + bias


def assert_close(op, result, exact, note=""):
    """A long row's probabilities are all tiny, so they are held to a relative error."""
    tolerance = TOLERANCES[result.dtype.name]
    floor = np.finfo(result.dtype).tiny if op == "softmax" else tolerance / 2
    assert result.shape == exact.shape
    np.testing.assert_allclose(result, exact, rtol=tolerance, atol=floor, err_msg=f"{op} {note}")


def check(client, op, x, dtype=None, **fields):
    result = client.compute(op, x=x, **fields)
    assert result.dtype == (dtype or x.dtype)
    assert_close(op, result, reference(op, x, **fields), (x.shape, fields.get("kernel")))


def capacity(kernel):
    return int(kernel.rpartition("_")[2])


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("share", range(SHARES))
def test_every_kernel(client, device, rng, op, share):
    """Compiling is slow on a CPU, so there each kernel gets one op and only whole quads."""
    thorough = device["type"] != "cpu"
    kernels = [kernel["name"] for kernel in device["kernels"] if kernel["op"] == op]
    if not thorough:
        kernels = kernels[OPS.index(op) :: len(OPS)]
    assert len(kernels) >= SHARES
    for kernel in kernels[share::SHARES]:
        full = capacity(kernel)
        for length in [4, max(full - 4, 4), full] + ([full - 1, 3 * full + 4] if thorough else []):
            x = rng.standard_normal((131 if full < 512 else 9, length), np.float32)
            check(client, op, x, kernel=kernel)
        job = {"op": op, "x": x[:2, :4].tolist(), "kernel": kernel}
        assert client.finish(job)["kernels"] == [kernel]


@pytest.mark.parametrize("op", OPS)
def test_rows_cut_into_segments(client, rng, op):
    for length in [5, 511, 513, 70_001]:  # The last takes three passes to merge.
        x = rng.standard_normal((3, length), np.float32) + np.linspace(0, 9, length, dtype="f4")
        check(client, op, x, kernel="rows_4")


def test_long_rows_are_accurate(client, rng):
    check(client, "softmax", rng.random((2, 1_500_000), np.float32))


@pytest.mark.needs_gpu
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("shape", [(2**24 + 1,), (5_000_000, 3), (70_000, 132), (33, 50_257)])
def test_large_arrays(client, rng, op, shape):
    check(client, op, rng.standard_normal(shape, np.float32))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3, 4, 37), 1), ((3, 4, 37), -3), ((2, 100, 35), 1), ((5000, 3), 0), ((1, 7, 1), 1)],
)
def test_softmax_along_any_axis(client, rng, shape, axis):
    check(client, "softmax", rng.standard_normal(shape, np.float32), axis=axis)


@pytest.mark.parametrize(
    "width", [5, 64, 65, 5000, pytest.param(40_000, marks=pytest.mark.needs_gpu)]
)
def test_softmax_of_special_values(client, rng, width):
    x = rng.standard_normal((7, width), np.float32)
    x[0] = -np.inf
    x[1, :-1] = -np.inf
    x[2, -1] = np.nan
    x[3, 0] = np.inf
    x[4] = np.finfo(np.float32).min
    x[5, :2] = [3e38, -3e38]
    x[6] += 1e4
    result = client.compute("softmax", x=x)
    assert_close("softmax", result, reference("softmax", x))
    assert np.isnan(result[0]).all()
    assert not result[1, :-1].any()


@pytest.mark.parametrize("op", OPS[1:])
@pytest.mark.parametrize("width", [3, 1001])
def test_norms_of_special_values(client, rng, op, width):
    x = rng.standard_normal((6, width), np.float32)
    x[0, -1] = np.nan
    x[1, 0] = np.inf
    x[2] = 0
    x[3] = 1.2345e10
    x[4] += 1e6  # The variance must not cancel, nor the mean be rounded to f32.
    x[5, 0] = 1e9
    check(client, op, x, kernel="rows_4")


@pytest.mark.parametrize("op", OPS[1:])
def test_weight_bias_and_eps(client, rng, op):
    x = rng.standard_normal((2, 5, 12), np.float32)
    weight, bias = rng.random((2, 12), np.float32)
    check(client, op, x, weight=weight, bias=bias, eps=0.5)
    check(client, op, x, weight=weight, bias=bias, eps=0)
    check(client, op, x, **({"weight": 2} if op == "rms_norm" else {"bias": bias}))


def test_dtypes(client, rng):
    x = rng.integers(-9, 9, (3, 4))
    check(client, "softmax", x.astype(np.int8), np.float32)
    check(client, "layer_norm", x.astype(np.float16) * 5000)  # Its squares overflow f16.
    check(client, "rms_norm", x.astype(np.float16), np.float32, weight=np.ones(4, np.float32))


def test_bf16(client):
    x = {"dtype": "bf16", "shape": [4], "data": [0, 1, 2, 3]}
    result = client.finish({"op": "softmax", "x": x})["outputs"]["result"]
    assert result["dtype"] == "bf16"
    np.testing.assert_allclose(result["data"], reference("softmax", np.arange(4)), rtol=2**-7)


@pytest.mark.parametrize(
    ("op", "fields"),
    [("softmax", {}), ("layer_norm", {"kernel": "rows_16"}), ("rms_norm", {})],
)
def test_f64_is_computed_in_f64(client, device, rng, op, fields):
    if not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    x = rng.standard_normal((3, 1000))
    x[0] = -np.inf
    check(client, op, x, **fields)


@pytest.mark.parametrize("op", OPS)
def test_empty_arrays(client, op):
    for shape in [(0,), (0, 4), (4, 0)]:
        assert client.compute(op, x=np.zeros(shape, np.float32)).shape == shape


def test_the_same_job_gives_the_same_bits(client, rng):
    x = rng.standard_normal((2, 100_000), np.float32)
    assert len({client.compute("softmax", x=x).tobytes() for _ in range(5)}) == 1


def test_a_new_shape_compiles_nothing(client, rng):
    client.compute("rms_norm", x=rng.standard_normal((5, 100), np.float32))
    client.put("x", rng.standard_normal((2, 9, 72), np.float32))
    job = {"op": "rms_norm", "x": "x", "eps": 0.25, "out": "y"}
    assert client.finish(job)["timing"]["compile_ms"] == 0


def run_fused(client, ops, **arrays):
    for name, array in arrays.items():
        client.put(name, array)
    assert client.finish({"ops": [*ops[:-1], {**ops[-1], "out": "y"}]})["dispatches"] == 1
    return client.get("y")


def test_scale_mask_and_softmax_are_one_dispatch(client, rng):
    scores = rng.standard_normal((2, 3, 5, 12), np.float32)
    mask = np.arange(12) < np.reshape([7, 12], (2, 1, 1, 1))
    ops = [
        {"op": "map", "expr": "where(mask, scores * 0.25, -inf)", "out": "_masked"},
        {"op": "softmax", "x": "_masked"},
    ]
    result = run_fused(client, ops, scores=scores, mask=mask)
    assert_close("softmax", result, reference("softmax", np.where(mask, scores / 4, -np.inf)))


def test_a_residual_a_norm_and_what_follows_are_one_dispatch(client, rng):
    x, skip = rng.standard_normal((2, 5, 384), np.float32)
    w, b = rng.random((2, 384), np.float32)
    ops = [
        {"op": "map", "expr": "x + skip", "out": "_sum"},
        {"op": "layer_norm", "x": "_sum", "weight": "w", "bias": "b", "out": "_normed"},
        {"op": "map", "expr": "relu(_normed)"},
    ]
    result = run_fused(client, ops, x=x, skip=skip, w=w, b=b)
    exact = reference("layer_norm", x + skip, weight=w, bias=b)
    assert_close("layer_norm", result, np.maximum(exact, 0))


def test_a_transpose_folds_in(client, rng):
    x = rng.standard_normal((40, 3, 50), np.float32)
    ops = [{"op": "transpose", "x": "x", "out": "_t"}, {"op": "layer_norm", "x": "_t"}]
    assert_close("layer_norm", run_fused(client, ops, x=x), reference("layer_norm", x.T))


@pytest.mark.parametrize(
    ("fields", "code", "pointer", "word"),
    [
        ({"op": "softmax", "axis": 2}, "invalid_argument", "/axis", "[2,2]"),
        ({"op": "softmax", "axis": [0, 1]}, "invalid_argument", "/axis", "one axis"),
        ({"op": "softmax", "kernel": "rows_5"}, "invalid_argument", "/kernel", "rows_4"),
        ({"op": "softmax", "x": 1}, "shape_mismatch", "/x", "axis"),
        ({"op": "layer_norm", "eps": -1}, "invalid_argument", "/eps", "-1"),
        ({"op": "layer_norm", "weight": [1, 2, 3]}, "shape_mismatch", "/weight", "[3]"),
        ({"op": "rms_norm", "bias": [[[1, 2]]]}, "shape_mismatch", "/bias", "[1,1,2]"),
        ({"op": "rms_norm", "weight": "absent"}, "not_found", "/weight", "absent"),
    ],
)
def test_bad_arguments_are_named(client, fields, code, pointer, word):
    job = {"x": [[1, 2], [3, 4]], **fields}
    assert client.refused(job, code, word)["pointer"] == pointer
