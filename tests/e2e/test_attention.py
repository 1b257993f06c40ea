"""The attention op, against NumPy."""

import numpy as np
import pytest

from harness.floats import Floats
from harness.model import attention

TOLERANCES = {"f16": 2e-3, "bf16": 2e-2, "f32": 1e-5, "f64": 1e-13}
KERNELS = [("fma", "f32"), pytest.param("tensor", "f16", marks=pytest.mark.exhaustive)]


def kernels_of(client, job):
    steps = client.request("POST", "/v1/jobs", job, explain=True).expect(200).json()["steps"]
    return [step["kernel"] for step in steps]


class Case:
    """Checks one kernel in one dtype."""

    def __init__(self, client, rng, kernel, dtype):
        self.client, self.rng, self.kernel, self.dtype = client, rng, kernel, dtype
        self.floats = Floats(client, dtype)
        features = client.device()["features"]
        needs = ["fragment_layout"] + ["bf16_matrices"] * (dtype == "bf16")
        for name in needs if kernel == "tensor" else ["f64"] * (dtype == "f64"):
            if not features[name]["enabled"]:
                pytest.skip(features[name]["reason"])

    def put(self, name, x):
        return self.floats.put(name, x).astype(np.float64)

    def operands(self, batch, heads, kv_heads, queries, keys, size):
        shapes = (heads, queries, size), (kv_heads, keys, size), (kv_heads, keys, size)
        return [self.rng.normal(size=(*batch, *shape)) for shape in shapes]

    def require(self, result, expected):
        tolerance = TOLERANCES[self.dtype]
        np.testing.assert_allclose(result, expected, tolerance, tolerance)
        assert not result[expected == 0].any()

    def check(self, q, k, v, **fields):
        q, k, v = self.put("q", q), self.put("k", k), self.put("v", v)
        job = {"op": "attention", "q": "q", "k": "k", "v": "v", "kernel": self.kernel, "out": "out"}
        for name, value in fields.items():
            job[name] = name if isinstance(value, np.ndarray) else value
            if isinstance(value, np.ndarray):
                self.client.put(name, value)
        self.client.finish(job)
        assert self.client.info("out")["dtype"] == self.dtype
        result = self.client.get("out", dtype="f64")
        self.require(result, attention(q, k, v, **fields))
        return result


@pytest.mark.parametrize(("kernel", "dtype"), KERNELS)
@pytest.mark.parametrize("queries", [2, 37])
def test_length_causal_and_window(client, rng, kernel, dtype, queries):
    """The keys past `length` hold NaN. The shortest length leaves some queries with no key."""
    case = Case(client, rng, kernel, dtype)
    q, k, v = case.operands([4], 4, 2, queries, 150, 16)
    length = np.array([150, 129, 1, 0], np.int32)
    for batch, end in enumerate(length):
        k[batch, :, end:] = v[batch, :, end:] = np.nan
    for causal in False, True:
        for window in {}, {"window": 1}, {"window": 70}:
            case.check(q, k, v, length=length, causal=causal, **window)
    for scale in 0, -0.5, 2:
        case.check(q, k, v, length=length, scale=scale)


@pytest.mark.parametrize(("kernel", "dtype"), KERNELS)
def test_the_splits_follow_the_length(client, rng, kernel, dtype):
    case = Case(client, rng, kernel, dtype)
    q, k, v = case.operands([], 3, 1, 1, 3000, 16)
    k *= np.linspace(1, 3, 3000)[:, None]  # Later keys raise the pivot.
    for length in 3000, 1025, 65, 1, 0:
        k[:, length:] = v[:, length:] = np.nan
        first = case.check(q, k, v, length=length)
        np.testing.assert_array_equal(case.check(q, k, v, length=length), first)
    job = {"op": "attention", "q": "q", "k": "k", "v": "v", "kernel": kernel}
    assert kernels_of(client, job) == [f"attention_{kernel}", "attention_merge"]


@pytest.mark.parametrize(("kernel", "dtype"), KERNELS)
def test_a_bool_mask_keeps_keys(client, rng, kernel, dtype):
    case = Case(client, rng, kernel, dtype)
    q, k, v = case.operands([2], 4, 2, 3, 200, 16)
    mask = rng.random((2, 4, 3, 200)) < 0.5
    mask[..., :70] = mask[0, 1, 2] = mask[1, :2] = False
    k[..., :70, :] = np.nan
    case.check(q, k, v, mask=mask)
    case.check(q, k, v, mask=mask, causal=True, window=90)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("kernel", "dtype"), KERNELS)
def test_a_float_mask_is_added(client, rng, kernel, dtype):
    case = Case(client, rng, kernel, dtype)
    q, k, v = case.operands([2], 4, 2, 3, 200, 16)
    mask = rng.normal(size=(3, 200)).astype(np.float32)
    mask[0, :130] = mask[1] = -np.inf
    mask[2] = np.finfo(np.float32).min  # It swamps the scores, so all the keys weigh the same.
    case.check(q, k, v, mask=mask)


@pytest.mark.parametrize(
    ("kernel", "dtype", "size"),
    [
        ("fma", "bf16", 35),
        pytest.param("fma", "f64", 40, marks=pytest.mark.exhaustive),
        pytest.param("tensor", "f16", 5, marks=pytest.mark.exhaustive),
        *(
            pytest.param(kernel, dtype, size, marks=pytest.mark.needs_gpu)
            for kernel, dtype in [("fma", "f32"), ("tensor", "f16"), ("tensor", "bf16")]
            for size in (40, 64, 80, 99, 128, 192, 256)
        ),
    ],
)
def test_head_sizes(client, rng, device, kernel, dtype, size):
    case = Case(client, rng, kernel, dtype)
    for queries in [3] if device["type"] == "cpu" else [3, 50, 700]:
        case.check(*case.operands([2], 4, 2, queries, 777, size), causal=True)


@pytest.mark.parametrize(("kernel", "dtype"), KERNELS)
def test_views_are_read_in_place_and_the_result_has_an_epilogue(client, rng, kernel, dtype):
    """q is [T, H, D], and the cache is [S, 2, H, D], of which a part is used, in reverse."""
    case = Case(client, rng, kernel, dtype)
    q = case.put("q", rng.normal(size=(3, 8, 16)))
    cache = case.put("cache", rng.normal(size=(50, 2, 8, 16)))
    ops = [
        {"op": "transpose", "x": "q", "axes": [1, 0, 2], "out": "_q"},
        {"op": "transpose", "x": "cache", "axes": [1, 2, 0, 3], "out": "_kv"},
        {"op": "slice", "x": "_kv", "slices": [[0, 1], [0, 8], [19, 3, -1]], "out": "_k"},
        {"op": "slice", "x": "_kv", "slices": [[1, 2], [0, 8], [4, 20]], "out": "_v"},
        {"op": "attention", "q": "_q", "k": "_k", "v": "_v", "kernel": kernel},
        {"op": "transpose", "x": "_", "axes": [0, 2, 1, 3]},
        {"op": "map", "expr": "_ / 2"},
        {"op": "reshape", "x": "_", "shape": [3, 128], "out": "out"},
    ]
    assert kernels_of(client, {"ops": ops}) == [f"attention_{kernel}"]
    client.finish({"ops": ops})
    k, v = cache.transpose(1, 2, 0, 3)[:, None]
    expected = attention(q.swapaxes(0, 1), k[:, :, 19:3:-1], v[:, :, 4:20]) / 2
    case.require(client.get("out", dtype="f64"), expected[0].swapaxes(0, 1).reshape(3, 128))


def test_operands_may_differ_in_dtype_and_broadcast(client, rng):
    q = rng.normal(size=(3, 2, 2, 8)).astype(np.float32)
    k, v = rng.normal(size=(2, 1, 9, 8)).astype(np.float16)
    result = client.compute("attention", q=q, k=k, v=v)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, attention(q, k, v), 1e-5, 1e-5)


@pytest.mark.exhaustive
def test_a_finite_mask_hides_no_key_however_low(client, device):
    if not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    x = np.array([[[10], [30]]], np.float32)
    result = client.compute("attention", q=x, k=x, v=x, mask=np.full(2, np.finfo(np.float64).min))
    assert result.tolist() == [[[20], [20]]]
    assert client.compute("attention", q=0 * x, k=x, v=x, mask=[0, "-Infinity"]).max() == 10


def test_empty_operands(client):
    q, none = np.ones((1, 2, 4), np.float32), np.ones((1, 0, 4), np.float32)
    np.testing.assert_array_equal(client.compute("attention", q=q, k=none, v=none), 0 * q)
    for empty in none, q[:0], q[..., :0]:
        assert client.compute("attention", q=empty, k=empty, v=empty).shape == empty.shape


@pytest.mark.parametrize("length", [-1, 3, 2**32])
def test_a_length_out_of_range_fails_the_job(client, length):
    x = [[[1, 2], [3, 4]]]
    job = client.wait(client.submit({"op": "attention", "q": x, "k": x, "v": x, "length": length}))
    assert job["error"]["code"] == "index_out_of_range"
    assert f"length is {length}, and must be from 0 to 2" in job["error"]["detail"]


@pytest.mark.parametrize(
    ("field", "value", "code", "words"),
    [
        ("q", np.ones((3, 4)), "shape_mismatch", "[..., heads, positions, head size]"),
        ("q", np.ones((1, 4, 1, 257)), "unsupported", "the limit is 256"),
        ("k", np.ones((2, 3, 5, 4)), "shape_mismatch", "3 heads, which must divide q's 4"),
        ("k", np.ones((2, 2, 5, 3)), "shape_mismatch", "the head size"),
        ("k", np.ones((3, 2, 5, 4)), "shape_mismatch", "batch axes"),
        ("v", np.ones((2, 2, 6, 4)), "shape_mismatch", "last three axes"),
        ("length", np.ones(3, np.int32), "shape_mismatch", "batch axes"),
        ("length", np.ones(2), "dtype_mismatch", "must be integers"),
        ("mask", np.ones((3, 4), bool), "shape_mismatch", "the scores"),
        ("mask", np.ones(5, np.int32), "dtype_mismatch", "x != 0"),
        ("mask", [1, 1, 1, 0, 0], "dtype_mismatch", "true and false"),
        ("length", 2.5, "invalid_argument", "whole numbers from 0 to 5"),
        ("window", 0, "invalid_argument", "1 or more"),
        ("kernel", "flash", "invalid_argument", "fma"),
        ("kernel", "tensor", "unsupported", "f16"),
    ],
)
def test_a_bad_field_is_named(client, field, value, code, words):
    client.zeros("q", [2, 4, 3, 4])
    client.zeros("kv", [2, 2, 5, 4])
    if isinstance(value, np.ndarray):
        client.put("bad", value.astype(np.float32) if value.dtype == float else value)
        value = "bad"
    job = {"op": "attention", "q": "q", "k": "kv", "v": "kv", field: value}
    assert client.refused(job, code, words)["pointer"] == f"/{field}"
