"""Large arrays of 8- and 16-bit dtypes, which kernels move in wide and unaligned pieces, and the
quicker functions of f16 and bf16."""

import numpy as np
import pytest

from harness.floats import Floats
from test_functions import FAMILY
from test_rows import assert_close, reference

LARGE = 2**18  # The fewest elements that get wide pieces.
QUICK = ["exp", "exp2", "log", "rsqrt", "tanh", "erf", "sigmoid", "silu", "gelu", "gelu_tanh"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def seldom(*values):
    """A case that is left to the exhaustive run."""
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def numbers(rng, dtype, columns, rows=None):
    """Integers of every value, or floats whose sums are exact."""
    shape = (rows or LARGE // columns + 3, columns)
    if np.dtype(dtype).kind == "f":
        return (rng.integers(-512, 512, shape) / 8).astype(dtype)
    info = np.iinfo(dtype)
    return rng.integers(info.min, info.max, shape, dtype, endpoint=True)


def run(client, ops, **arrays):
    for name, array in arrays.items():
        client.put(name, array)
    client.finish({"ops": [*ops[:-1], {**ops[-1], "out": "result"}]})
    return client.get("result")


def same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "f2", seldom("u1"), seldom("i2"), seldom("u2")])
def test_a_map_with_elements_after_its_last_piece(client, rng, dtype):
    x, y = numbers(rng, dtype, LARGE + 15, rows=2)
    ops = [{"op": "map", "expr": "where(mask, x + y, max(x, y))"}]
    mask = rng.random(x.shape) < 0.5
    same(run(client, ops, x=x, y=y, mask=mask), np.where(mask, x + y, np.maximum(x, y)))
    same(run(client, [{"op": "map", "expr": "x < y"}]), x < y)


@pytest.mark.parametrize(("dtype", "name"), [("f2", "f16"), seldom("i1", "i8")])
def test_casts_to_and_from_f32(client, rng, dtype, name):
    x = rng.uniform(-127, 127, LARGE + 3).astype(np.float32)
    narrow = run(client, [{"op": "map", "expr": f"{name}(x)"}], x=x)
    same(narrow, x.astype(dtype))
    same(run(client, [{"op": "map", "expr": "f32(x)"}], x=narrow), narrow.astype(np.float32))


@pytest.mark.parametrize("dtype", ["f2", seldom("i1")])
@pytest.mark.parametrize("columns", [257, seldom(3), seldom(256)])
def test_a_row_and_a_column_are_broadcast(client, rng, dtype, columns):
    x = numbers(rng, dtype, columns)
    row, column = x[1].copy(), x[:, 2:3].copy()
    ops = [{"op": "map", "expr": "max(x + row, column)"}]
    same(run(client, ops, x=x, row=row, column=column), np.maximum(x + row, column))


@pytest.mark.parametrize("dtype", ["u1", seldom("f2")])
def test_slices_and_concat_at_every_alignment(client, rng, dtype):
    x = numbers(rng, dtype, 301, rows=2001)
    client.put("x", x)
    for part in slice(1, None), slice(3, 259), slice(None, None, 2), slice(None, None, -1):
        slices = [[part.start, part.stop, part.step or 1]] * 2
        slices[0] = [None, None, -1] if part.start == 3 else None
        rows = x[::-1] if part.start == 3 else x
        same(run(client, [{"op": "slice", "x": "x", "slices": slices}]), rows[:, part])
    for axis in 0, 1:
        ops = [{"op": "concat", "xs": ["x", "x", "x"], "axis": axis}]
        same(run(client, ops), np.concatenate([x] * 3, axis))


@pytest.mark.parametrize("dtype", ["f2", seldom("u1")])
@pytest.mark.parametrize(
    ("columns", "rows"), [(520, 536), (517, 531), seldom(517, 532), (6, 50_000)]
)
def test_transposes(client, rng, dtype, columns, rows):
    x = numbers(rng, dtype, columns, rows)
    same(run(client, [{"op": "transpose", "x": "x"}], x=x), x.T)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("side", "kernel"), [(17, "copy"), (63, "map_tiled")])
def test_small_matrices_are_tiled_only_if_they_fill_the_tiles(client, rng, side, kernel):
    x = numbers(rng, "f2", side * side).reshape(-1, side, side)
    client.put("x", x)
    job = {"op": "transpose", "x": "x", "axes": [0, 2, 1], "out": "y"}
    assert client.finish(job)["kernels"] == [kernel]
    same(client.get("y"), x.transpose(0, 2, 1))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("dtype", "fn", "columns"),
    [
        ("i1", "sum", 528),
        ("f2", "argmax", 527),
        seldom("u1", "argmin", 70_001),
        seldom("i2", "max", 64),
        seldom("f4", "sum", 527),
    ],
)
def test_exact_reductions(client, rng, dtype, fn, columns, axis):
    x = numbers(rng, dtype, columns)
    x[1, -1] = x[-1, 1] = 100  # A float's maximum, after the last whole piece.
    same(
        run(client, [{"op": "reduce", "fn": fn, "x": "x", "axis": axis}], x=x), getattr(x, fn)(axis)
    )


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("fn", ["var", seldom("norm")])
def test_variances_and_norms_of_runs(client, rng, fn, axis):
    x = numbers(rng, "f2", 527) + np.float16(100)
    x[2, 9], x[5, -1] = np.nan, np.inf
    exact = {"var": np.var, "norm": np.linalg.norm}[fn](x.astype(np.float64), axis=axis)
    ops = [{"op": "reduce", "fn": fn, "x": "x", "axis": axis, "dtype": "f32"}]
    np.testing.assert_allclose(run(client, ops, x=x), exact, rtol=1e-6)


@pytest.mark.parametrize(
    ("op", "columns"),
    [
        ("softmax", 40),
        ("rms_norm", 259),
        seldom("rms_norm", 768),
        seldom("layer_norm", 197),
        seldom("softmax", 20_487),
    ],
)
def test_softmax_and_the_norms(client, rng, op, columns):
    x = numbers(rng, "f2", columns) / np.float16(16)
    fields = {} if op == "softmax" else {"weight": "w", "bias": "w"}
    result = run(client, [{"op": op, "x": "x", **fields}], x=x, w=x[0])
    assert_close(op, result, reference(op, x, **dict.fromkeys(fields, x[0])))


def every_value(dtype):
    bits = np.arange(2**16, dtype=np.uint32)
    x = bits.astype(np.uint16).view(np.float16) if dtype == "f16" else (bits << 16).view(np.float32)
    return x.astype(np.float64)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_pieces_are_rounded_to_nearest_even(client, dtype):
    floats = Floats(client, dtype)
    x = floats.put("x", np.resize(every_value(dtype), LARGE))
    x = x if floats.keeps_subnormals else floats.flushed(x)
    result = floats.compute("map", expr="x * 1.5")  # Half of these are ties.
    expected = floats.rounded(x * 1.5)
    floats.require(floats.same(result, expected), "x * 1.5", result, expected, x)


@pytest.mark.parametrize("dtype", ["f16", seldom("bf16")])
def test_quick_functions_of_every_value(client, dtype):
    floats = Floats(client, dtype)
    x = floats.put("x", every_value(dtype))
    chooser = "x"
    for number, name in enumerate(QUICK):
        chooser = f"where(which == {number}, {name}(x), {chooser})"
    for number, name in enumerate(QUICK):
        client.put("which", np.int32([number]))
        result = floats.compute("map", expr=chooser)
        exact = FAMILY[f"{name}(x)"][f"{name}(x)"](x)
        if name in ("silu", "gelu", "gelu_tanh"):
            exact = np.copysign(exact, x)
        # Within a little more than the half unit of rounding. A gate's share may underflow first.
        nearest = [floats.rounded(exact * (1 + side * 2.0**-16)) for side in (-1, 1)]
        good = floats.same(result, nearest[0]) | floats.same(result, nearest[1])
        good |= (np.abs(exact) < 1e-6) & floats.close(result, exact, 1e-35)
        floats.require(good, name, result, exact, x)


def test_a_wider_result_gets_no_quick_function(client, rng):
    h, y = rng.uniform(-11, 11, (2, 64)).astype(np.float32)
    arrays = {"h": h.astype(np.float16), "y": y}
    expected = run(client, [{"op": "map", "expr": "exp(f32(h)) * y"}], **arrays)
    same(run(client, [{"op": "map", "expr": "exp(h) * y"}]), expected)
