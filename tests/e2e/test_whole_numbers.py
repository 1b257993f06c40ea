"""No whole number is changed by passing through a dtype that nobody asked for."""

import numpy as np
import pytest

from harness import DTYPES

T = 1700000001  # A timestamp, which f32 would round to 1700000000.
BIG = 2**60 + 1  # Which f64 would round too.
EDGE = 2**53  # The first whole number whose successor f64 would round.


def typed(dtype, *data):
    return {"dtype": dtype, "data": list(data)}


def mapped(expr, dtype=None, **inputs):
    return {"op": "map", "expr": expr, "inputs": inputs} | ({"dtype": dtype} if dtype else {})


def reduced(fn, x, dtype=None):
    return {"op": "reduce", "fn": fn, "x": x} | ({"dtype": dtype} if dtype else {})


BARE_WITH_A_DTYPE = [
    (reduced("sum", [123456789, 2], "i64"), "i64", 123456791),
    (reduced("sum", [16777216, 1], "i32"), "i32", 16777217),
    (reduced("sum", [BIG, 2], "u64"), "u64", BIG + 2),
    (reduced("sum", [2**63, 1], "u64"), "u64", 2**63 + 1),
    (reduced("sum", [16777216, 1.5], "i64"), "i64", 16777217),
    (reduced("sum", [0.1, 0.2], "f64"), "f64", 0.1 + 0.2),
    (reduced("prod", [100001, 100001], "i64"), "i64", 100001**2),
    (reduced("max", [BIG, 2], "i64"), "i64", BIG),
    (reduced("mean", [T, T + 2], "i64"), "i64", T + 1),
    (reduced("norm", [3 * 16777217, 4 * 16777217], "i64"), "i64", 5 * 16777217),
    (mapped("x", "i64", x=[16777216, 1]) | {"op": "reduce", "fn": "sum"}, "i64", 16777217),
    (mapped("x * x", "i64", x=[100001, 1]) | {"op": "reduce", "fn": "sum"}, "i64", 100001**2 + 1),
    (reduced("sum", [EDGE, 1.0], "i64"), "i64", EDGE + 1),
    (reduced("max", [EDGE + 1, 0.5], "f64"), "f64", EDGE),
    (mapped("x + y", "i64", x=[EDGE], y=[1.0]), "i64", [EDGE + 1]),
    (mapped("x + x + 1", "i64", x=[EDGE, 1.0]), "i64", [2 * EDGE + 1, 3]),
    ({"op": "matmul", "a": [EDGE, 1.0], "b": [1.0, 1], "dtype": "i64"}, "i64", EDGE + 1),
    (
        {"op": "matmul", "a": [BIG], "b": [1], "alpha": 2.0, "c": 1.0, "dtype": "i64"},
        "i64",
        2 * BIG + 1,
    ),
    ({"op": "matmul", "a": [2 * T], "b": [1], "alpha": 0.5, "dtype": "i64"}, "i64", T),
    (mapped("x + 1", "i64", x=[BIG, 2]), "i64", [BIG + 1, 3]),
    (mapped("x / 1 * 100001", "i64", x=[100001, 1]), "i64", [100001**2, 100001]),
    ({"op": "matmul", "a": [100001, 1], "b": [100001, 1], "dtype": "i64"}, "i64", 100001**2 + 1),
    ({"op": "matmul", "a": [1, 1], "b": [1, 1], "c": BIG, "dtype": "i64"}, "i64", BIG + 2),
    ({"op": "fill", "shape": [2], "value": BIG, "dtype": "i64"}, "i64", [BIG, BIG]),
    ({"op": "arange", "start": BIG, "stop": BIG + 2, "dtype": "i64"}, "i64", [BIG, BIG + 1]),
]

BARE_ALONE = [
    (reduced("sum", [1, 2]), "f32", 3),
    (reduced("sum", [123456789, 2]), "f64", 123456791),
    (reduced("argmax", [T, T + 1]), "i64", 1),
    (mapped("x + 1", x=[T, 2]), "f64", [T + 1, 3]),
    (mapped("x + 1", x=[BIG, 2]), "i64", [BIG + 1, 3]),
    (mapped("x", x=[EDGE + 1, 1.0]), "i64", [EDGE + 1, 1]),
    (mapped("x + y", x=[BIG], y=[1.0]), "i64", [BIG + 1]),
    (reduced("any", [BIG, 0.5]), "bool", True),
    ({"op": "concat", "xs": [[1.0], [BIG]]}, "i64", [1, BIG]),
    ({"op": "scatter_add", "x": [0, 1.0], "index": [1], "updates": [BIG]}, "i64", [0, BIG + 1]),
    (mapped("123456789 + 2"), "f64", 123456791),
    ({"op": "fill", "shape": [2], "value": T}, "f64", [T, T]),
    ({"op": "arange", "start": T, "stop": T + 2}, "f64", [T, T + 1]),
    (
        {"op": "arange", "start": 2**24 - 1, "stop": 2**24 + 3},
        "f64",
        list(range(2**24 - 1, 2**24 + 3)),
    ),
    ({"op": "transpose", "x": [T, 0.1]}, "f64", [T, 0.1]),
    ({"op": "gather", "x": [1, BIG], "index": [1]}, "i64", [BIG]),
    ({"op": "top_k", "x": [T, T + 1], "k": 1}, "f64", [T + 1]),
    ({"op": "concat", "xs": [[0.1], [T]]}, "f64", [0.1, T]),
    ({"op": "concat", "xs": [[1], [BIG]]}, "i64", [1, BIG]),
    ({"op": "scatter_add", "x": [0, 1], "index": [1], "updates": [T]}, "f64", [0, T + 1]),
    ({"op": "matmul", "a": [1, 1], "b": [T, 1]}, "f64", T + 1),
    ({"op": "layer_norm", "x": [T, T + 2], "eps": 0}, "f64", [-1, 1]),
]

TYPED = [
    (mapped("x + y", x=typed("u64", T), y=typed("i64", 1)), "f64", [T + 1]),
    (mapped("max(x, y)", x=typed("u64", T), y=typed("i8", -1)), "f64", [T]),
    ({"op": "concat", "xs": [typed("u64", T), typed("i32", -1)]}, "f64", [T, -1]),
    ({"op": "matmul", "a": typed("u64", T), "b": typed("i64", 1)}, "f64", T),
    ({"op": "matmul", "a": typed("u64", BIG), "b": typed("i8", 1), "dtype": "i64"}, "i64", BIG),
    ({"op": "matmul", "a": typed("i32", T), "b": [1], "alpha": 0.5, "dtype": "f64"}, "f64", T / 2),
    (mapped("x * 1000", x=typed("i64", T)), "i64", [T * 1000]),
    (mapped("x * 1e3", x=typed("i64", T)), "f32", [T * 1000]),
    (mapped("x - y", x=[BIG, 1.0], y=typed("i64", 1)), "i64", [BIG - 1, 0]),
    (mapped("x / 2", "f64", x=typed("i64", T)), "f64", [T / 2]),
    (mapped("x + 1.5 - 1.7e9", x=typed("u32", T)), "f32", [2.5]),
    (mapped("where(x > 0, x, 0.5)", "f64", x=typed("i32", T)), "f64", [T]),
    (mapped("x > 1700000000.5", x=typed("i64", T)), "bool", [True]),
    (mapped("x == y", x=typed("i64", T), y=typed("f32", T - 1)), "bool", [False]),
    (mapped("x - y", x=typed("i64", T), y=typed("f32", T - 1)), "f32", [1]),
    (mapped("(x + 0.5) - y", x=typed("i64", T), y=typed("f32", T - 1)), "f32", [1.5]),
    (mapped("x / 2 % 1", "f32", x=typed("i64", T)), "f32", [0.5]),
    (reduced("mean", typed("i32", T, T + 2), "f64"), "f64", T + 1),
    (reduced("mean", typed("i64", T, 1 - T), "f32"), "f32", 0.5),
    ({"op": "softmax", "x": typed("i64", T, T + 800)}, "f32", [0, 1]),
    (
        {"op": "layer_norm", "x": typed("i64", T, T + 2), "weight": typed("f32", 1), "eps": 0},
        "f32",
        [-1, 1],
    ),
]

# A bare number that the float beside it would turn into infinity or 0.
OUT_OF_RANGE = [
    (mapped("x * 131072", x=typed("f16", 2**-10)), "f16", [128]),
    (mapped("x * 2 ** -30", x=typed("f16", 2**15)), "f16", [2**-15]),
    (mapped("where(x > 0, x, -1e9)", x=typed("f16", -1)), "f16", ["-Infinity"]),
    (mapped("x * 2.0 ** 200", x=typed("f32", 2.0**-100)), "f32", [2.0**100]),
    (mapped("x < 1e-50", x=typed("f32", 0)), "bool", [True]),
]


@pytest.fixture(autouse=True)
def _f64(device):
    if not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")


@pytest.mark.parametrize(
    "cases",
    [
        BARE_WITH_A_DTYPE,
        *(pytest.param(c, marks=pytest.mark.exhaustive) for c in (BARE_ALONE, TYPED, OUT_OF_RANGE)),
    ],
    ids=["bare with a dtype", "bare alone", "typed", "out of range"],
)
def test_results_are_exact(client, cases):
    wrong = []
    for job, dtype, data in cases:
        result = client.run(job)["result"]
        if (
            result.dtype != DTYPES[dtype]
            or result.tolist() != np.array(data, object).astype(DTYPES[dtype]).tolist()
        ):
            wrong.append((job, result))
    assert not wrong


@pytest.mark.parametrize(
    ("job", "word"),
    [
        ({"op": "arange", "stop": 300, "dtype": "u8"}, "298"),
        ({"op": "arange", "start": -1, "stop": 3, "dtype": "u32"}, "-1"),
        ({"op": "arange", "stop": 70001, "step": 35000, "dtype": "f16"}, "70000"),
        ({"op": "fill", "shape": [1], "value": 70000, "dtype": "f16"}, "70000"),
    ],
)
def test_what_the_named_dtype_cannot_hold_is_refused(client, job, word):
    client.refused(job, "invalid_argument", word)


def test_a_field_written_with_a_point_keeps_its_digits(client):
    job = f'{{"op":"arange","start":{EDGE + 1}.0,"stop":{EDGE + 3},"dtype":"i64"}}'
    reply = client.request("POST", "/v1/jobs", job).expect(200).json()
    assert reply["outputs"]["result"]["data"] == [EDGE + 1, EDGE + 2]


@pytest.mark.parametrize(
    "job",
    [
        reduced("max", [EDGE + 1, 0.5]),
        reduced("max", [EDGE + 1, 0.5], "i64"),
        reduced("argmax", [EDGE + 1, 0.5]),
        mapped("x", x=[EDGE + 1, 0.5]),
        {"op": "concat", "xs": [[EDGE + 1], [0.5]]},
        {"op": "concat", "xs": [[2**64 - 1], [-1]]},
        {"op": "concat", "xs": [typed("i64", 1), [EDGE + 1, 0.5]]},
        {"op": "matmul", "a": [EDGE + 1], "b": [0.5]},
        {"op": "scatter_add", "x": [EDGE + 1], "index": [0], "updates": [0.5]},
        {"op": "softmax", "x": [123456789012345680000, 0.5]},
        {"op": "transpose", "x": [EDGE + 1, 0.5]},
        {"op": "fill", "shape": [2], "value": [EDGE + 1, 0.5]},
    ],
    ids=lambda job: job["op"],
)
def test_values_that_no_dtype_holds_are_refused(client, job):
    client.refused(job, "invalid_argument", "no dtype holds", '{"dtype":"f64"')


def test_intermediates_are_rounded_unless_the_job_says_otherwise(client):
    ts = typed("i64", T, T + 2)
    ops = [reduced("mean", ts) | {"out": "_m"}, mapped("x - _m", x=ts) | {"out": "y"}]
    for fields, dtype, data in [
        ({}, "f32", [1, 3]),
        ({"intermediates": "unrounded"}, "f32", [-1, 1]),
        ({"intermediates": "unrounded", "fuse": False}, "f32", [-1, 1]),
        ({"intermediates": "f64"}, "f64", [-1, 1]),
    ]:
        client.finish({"ops": ops} | fields)
        assert (client.info("y")["dtype"], client.get("y").tolist()) == (dtype, data)
    client.refused({"ops": ops, "intermediates": "f32"}, "invalid_argument", "unrounded")
