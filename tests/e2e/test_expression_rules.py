"""What an expression may say, how it is typed, and how it is refused. Little is compiled."""

import itertools

import numpy as np
import pytest

from harness.client import DTYPES

NAMES = {np.dtype(numpy): name for name, numpy in DTYPES.items()}
X = {"x": {"dtype": "f32", "data": [1, 2, 3]}}


def dtypes_of(client, cases):
    """The result's dtype for each (expr, dtype of x, dtype of y). Empty arrays need no kernel."""
    ops = []
    for number, (expr, *dtypes) in enumerate(cases):
        tensors = ({"dtype": dtype, "data": []} for dtype in dtypes)
        inputs = dict(zip("xy", tensors, strict=False))
        ops.append({"op": "map", "expr": expr, "inputs": inputs, "out": f"_{number}"})
    outputs = client.finish({"ops": ops, "return": [op["out"] for op in ops]})["outputs"]
    return {case: outputs[op["out"]]["dtype"] for case, op in zip(cases, ops, strict=True)}


@pytest.fixture
def _f64(device):
    if not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")


@pytest.mark.usefixtures("_f64")
def test_pairs_promote_as_in_numpy_but_that_no_integer_widens_f32(client):
    expected = {}
    for x, y in itertools.product(DTYPES, DTYPES):
        promoted = NAMES[np.promote_types(DTYPES[x], DTYPES[y])]
        stays = promoted == "f64" and "f64" not in (x, y) and "f" in (x[0], y[0])
        expected["x + y", x, y] = "f32" if stays else promoted
        expected["x < y", x, y] = "bool"
    assert dtypes_of(client, expected) == expected


@pytest.mark.usefixtures("_f64")
def test_numbers_functions_and_casts_have_their_dtypes(client):
    expected = {
        ("x + y", "f16", "bf16"): "f32",
        ("x + y", "bf16", "i8"): "bf16",
        ("x + 1", "u8"): "u8",
        ("x + 0.5", "f16"): "f16",
        ("x + 0.5", "i16"): "f32",
        ("x + 0.5", "i64"): "f32",
        ("x * 0.5 + y", "i64", "f32"): "f32",
        ("x * pi", "f64"): "f64",
        ("x / y", "i16", "u8"): "f32",
        ("x / y", "i64", "i64"): "f32",
        ("x // y", "i16", "u8"): "i16",
        ("sin(x)", "i64"): "f32",
        ("sin(x)", "bf16"): "bf16",
        ("round(x)", "i32"): "i32",
        ("isnan(x)", "f64"): "bool",
        ("~x", "bool"): "bool",
        ("where(x, y, 0)", "f64", "i8"): "i8",
        **{(f"{dtype}(x)", "f32"): dtype for dtype in [*DTYPES, "bf16"]},
    }
    assert dtypes_of(client, expected) == expected


def test_operators_bind_as_in_python(client):
    expr = "-x ** 2 * 3 // 2 % 7 + (x << 1 + 1 & 12 | x ^ 5) - ~x + 2 ** x ** 2 + (1 < x <= 2)"
    job = {"op": "map", "expr": expr, "inputs": {"x": {"dtype": "i32", "data": [0, 1, 2, 3]}}}
    assert client.run(job)["result"].tolist() == [eval(expr, {"x": x}) for x in range(4)]


def test_a_name_is_an_input_before_it_is_a_buffer_or_a_constant(client):
    for name, value in ("k", 1), ("b", 20), ("layer.0.weight", 300):
        client.put(name, np.float32(value))
    inputs = {"k": 4000, "pi": 50000, "w": "layer.0.weight"}
    job = {"op": "map", "expr": "k + b + w + pi", "inputs": inputs}
    assert client.run(job)["result"] == 54320


@pytest.mark.parametrize(
    ("expr", "code", "column", "word"),
    [
        ("x +", "invalid_argument", 4, "expected"),
        ("x + (1", "invalid_argument", 7, ")"),
        ("x $ 1", "invalid_argument", 3, "$"),
        ("1 + sine(x)", "invalid_argument", 5, "sin"),
        ("1 + atan2(x)", "invalid_argument", 5, "2"),
        ("x; } void main() {", "invalid_argument", 2, ";"),
        ("x + missing", "not_found", 5, "missing"),
        ("1 + (x & 1)", "dtype_mismatch", 8, "f32"),
        ("x^2", "dtype_mismatch", 2, "**"),
        ("u8(x) + 256", "invalid_argument", 7, "256"),
        ("x * pair", "shape_mismatch", 3, "[2]"),
    ],
)
def test_an_error_gives_its_column(client, expr, code, column, word):
    job = {"op": "map", "expr": expr, "inputs": X | {"pair": [1, 2]}}
    assert client.refused(job, code, f"column {column}:", word)["pointer"] == "/expr"


@pytest.mark.parametrize(
    ("before", "after"), [("(", ")"), ("-", ""), ("abs(", ")"), ("x ** ", "")], ids=repr
)
@pytest.mark.parametrize("depth", [65, 50_000])
def test_nesting_has_a_limit(client, before, after, depth):
    job = {"op": "map", "expr": before * depth + "x" + after * depth, "inputs": X}
    client.refused(job, "invalid_argument", "depth limit", 64)


def test_nesting_within_the_limit_runs(client):
    job = {"op": "map", "expr": "(" * 63 + "x" + ")" * 63, "inputs": X}
    assert client.run(job)["result"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("expr", "limit"),
    [("x" + "+x" * 2000, 2048), ("x" + " " * 20000, 16384)],
    ids=["terms", "bytes"],
)
def test_size_has_a_limit(client, expr, limit):
    client.refused({"op": "map", "expr": expr, "inputs": X}, "too_large", limit)


@pytest.mark.parametrize("dtype", ["u16", "u8", "i8", "bool", "f16", "bf16"])
def test_a_result_that_the_compiler_can_work_out_is_stored_validly(client, dtype):
    """Under the validation layers, a constant of the narrow type would be a fault in the log."""
    client.put("x", np.arange(7, dtype=np.uint16))
    client.finish({"op": "map", "expr": f"{dtype}(x - x)", "out": "y"})
    assert not client.get("y", dtype="f32").any()
