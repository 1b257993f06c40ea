"""Doing just what an error advises gives the answer that was wanted."""

import json
import math
import re

import numpy as np
import pytest


def typed(dtype, data):
    return {"dtype": dtype, "data": data}


def evaluate(client, expr, **inputs):
    return client.run({"op": "map", "expr": expr, "inputs": inputs})["result"]


def advice_on(client, expr, code="invalid_argument", **inputs):
    return client.refused({"op": "map", "expr": expr, "inputs": inputs}, code)["detail"]


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"op": "gather", "x": [10, 20, 30]}, [10, 30]),
        ({"op": "scatter_add", "x": [10, 20, 30], "updates": [1, 2]}, [11, 20, 32]),
    ],
    ids=["gather", "scatter_add"],
)
def test_a_mask_as_an_index(client, job, expected):
    mask = [True, False, True]
    detail = client.refused(job | {"index": mask}, "dtype_mismatch", "mask's sum")["detail"]
    count = client.run({"op": "reduce", "fn": "sum", "x": mask})["result"]
    advised = re.search(r"\{.*\}", detail)[0].replace("MASK", json.dumps(mask))
    positions = json.loads(advised.replace("COUNT", str(count)))
    ops = [positions, job | {"index": positions["indices"]}]
    assert client.run({"ops": ops})["result"].tolist() == expected


def test_floats_as_an_index(client):
    index = typed("f32", [0.9999999, 2])
    job = {"op": "gather", "x": [10, 20, 30], "index": index}
    advised = client.refused(job, "dtype_mismatch")["detail"].rpartition("as in ")[2]
    ops = [{"op": "map", "expr": advised, "inputs": {"x": index}}, job | {"index": "_"}]
    assert client.run({"ops": ops})["result"].tolist() == [20, 30]


@pytest.mark.parametrize(
    ("x", "updates", "expected"),
    [(typed("i8", [1]), typed("f32", [0.5]), 1.5), (typed("bool", [True]), typed("i8", [2]), 3)],
)
def test_updates_that_x_cannot_hold(client, x, updates, expected):
    job = {"op": "scatter_add", "x": x, "index": [0], "updates": updates}
    advised = client.refused(job, "dtype_mismatch")["detail"].rpartition("as in ")[2]
    ops = [{"op": "map", "expr": advised, "inputs": {"x": x}}, job | {"x": "_"}]
    assert client.run({"ops": ops})["result"].tolist() == [expected]


@pytest.mark.parametrize("expr", ["a and b", "a or b", "not a"])
def test_logic_on_integers(client, expr):
    a, b = [0, 1, 2, 2], [0, 2, 1, 0]
    inputs = {"a": typed("i32", a), "b": typed("i32", b)}
    advised = advice_on(client, expr, **inputs).rpartition(" or ")[2]
    expected = [bool(eval(expr, {"a": p, "b": q})) for p, q in zip(a, b, strict=True)]
    assert evaluate(client, advised, **inputs).tolist() == expected


def test_bitwise_work_on_u64_with_a_signed_integer(client):
    inputs = {"x": typed("u64", [2**40 + 3]), "y": typed("i64", [2**40 + 1])}
    cast = re.search(r"as in (\w+)\(x\)", advice_on(client, "x & y", "dtype_mismatch", **inputs))[1]
    assert evaluate(client, f"{cast}(x) & {cast}(y)", **inputs).tolist() == [2**40 + 1]


def test_random_integers(client):
    job = {"op": "random", "shape": [3000], "dtype": "i32"}
    advised = client.refused(job, "invalid_argument")["detail"].rpartition("map it with ")[2]
    ops = [
        job | {"dtype": "f64"},
        {"op": "map", "expr": advised, "inputs": {"x": "_", "a": -1, "b": 2}},
    ]
    values, counts = np.unique(client.run({"ops": ops})["result"], return_counts=True)
    assert values.tolist() == [-1, 0, 1]
    assert counts.min() > 900


NEAR_MISSES = {
    "erfc": math.erfc,
    "exp10": lambda x: 10**x,
    "sinc": np.sinc,
    "cbrt": np.cbrt,
    "logit": lambda x: math.log(x / (1 - x)),
    "logsigmoid": lambda x: -math.log1p(math.exp(-x)),
    "elu": lambda x: x if x > 0 else math.expm1(x),
    "selu": lambda x: 1.0507009873554805 * (x if x > 0 else 1.6732632423543772 * math.expm1(x)),
    "relu6": lambda x: min(max(x, 0), 6),
    "cot": lambda x: 1 / math.tan(x),
    "fmin": lambda x: np.fmin(x, np.nan),
    "fmax": lambda x: np.fmax(x, np.nan),
}


@pytest.mark.exhaustive
def test_a_function_that_is_spelled_nearly_as_another_is(client):
    """All the formulas share one job, and each has its own element of x."""
    points = {"logit": 0.25, "relu6": 7}
    x = [points.get(name, -0.75) for name in NEAR_MISSES]
    expr = "0"
    for number, name in enumerate(NEAR_MISSES):
        formula = advice_on(client, f"{name}(1)").partition("; write ")[2].partition(", which")[0]
        expr = f"where(which == {number}, {formula}, {expr})"
    inputs = {"x": typed("f32", x), "a": typed("f32", x), "b": typed("f32", "NaN")}
    result = evaluate(client, expr, which=list(range(len(x))), **inputs)
    expected = [function(at) for function, at in zip(NEAR_MISSES.values(), x, strict=True)]
    np.testing.assert_allclose(result, expected, 1e-5)
