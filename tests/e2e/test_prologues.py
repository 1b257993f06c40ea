"""Elementwise work and norms that a product evaluates as it loads its operands.

tests/unit/plan/passes/test_prologue.c pins which ones it does.
"""

import numpy as np
import pytest

from harness.products import normal, small_integers
from test_folding import kernel_named


def run(client, ops, steps, **arrays):
    """Gives the buffer `out`. The job may have only steps whose names start with `steps`."""
    for name, array in arrays.items():
        client.put(name, array)
    kernels = client.finish({"ops": ops})["kernels"]
    assert all(kernel.startswith(steps) for kernel in kernels), kernels
    return client.get("out")


@pytest.fixture
def streams(device):
    if not device["features"]["subgroups"]["enabled"]:
        pytest.skip("streaming kernels need subgroups")


def normalised(x, centred, eps):
    x = x.astype(np.float64)
    x = x - x.mean(-1, keepdims=True) if centred else x
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps)


@pytest.mark.usefixtures("streams")
@pytest.mark.parametrize(("op", "k"), [("rms_norm", 260), ("layer_norm", 67)])
def test_a_norm_of_any_range_inside_a_product(client, rng, op, k):
    """The product with the identity shows each element of the norm."""
    centred = op == "layer_norm"
    weight, bias = normal(rng, k), normal(rng, k) * centred
    norm = {"op": op, "x": "x", "weight": "weight", "eps": 0} | (
        {"bias": "bias"} if centred else {}
    )
    ops = [norm, {"op": "matmul", "a": "_", "b": "eye", "transpose_b": True, "out": "out"}]
    arrays = {"weight": weight, "bias": bias, "eye": np.eye(k, dtype=np.float32)}
    for scales, shifts in ([1, 1e30, 1e-30], [0, 0, 0]), ([1, 1e25, 1], [1e5, 1e30, -3]):
        x = normal(rng, (3, k)) * np.float32(scales)[:, None] + np.float32(shifts)[:, None]
        found = run(client, ops, "matmul_stream", x=x, **arrays)
        np.testing.assert_allclose(found, normalised(x, centred, 0) * weight + bias, 2e-6, 2e-6)

    if not centred:  # A single row is read in another way.
        found = run(client, ops, "matmul_stream", x=x[1:2])
        np.testing.assert_allclose(found, normalised(x[1:2], centred, 0) * weight, 2e-6, 2e-6)

    x[0, -1], x[1, 0] = np.nan, np.inf
    found = run(client, ops, "matmul_stream", x=x)
    assert np.isnan(found[:2]).all()
    assert np.isfinite(found[2]).all()


@pytest.mark.exhaustive
@pytest.mark.usefixtures("streams")
def test_a_shared_norm_is_rounded_before_each_product(client, rng):
    x, weight = normal(rng, 128, "f16"), normal(rng, 128, "f16")
    w = small_integers(rng, (40, 128), "f16")
    ops = [
        {"op": "rms_norm", "x": "x", "weight": "weight", "eps": 0.5, "out": "_n"},
        {"op": "matmul", "a": "_n", "b": "w", "transpose_b": True, "dtype": "f32", "out": "other"},
        {"op": "matmul", "a": "w", "b": "_n", "dtype": "f32", "out": "out"},
    ]
    found = run(client, ops, "matmul_stream", x=x, weight=weight, w=w)
    np.testing.assert_array_equal(client.get("other"), found)
    unrounded = normalised(x, False, 0.5) * weight
    rounded = unrounded.astype(np.float16).astype(np.float64)
    assert np.linalg.norm(found - w @ rounded) < 0.5 * np.linalg.norm(found - w @ unrounded)


@pytest.mark.exhaustive
@pytest.mark.usefixtures("streams")
def test_a_gated_layer_in_a_loop(client, rng):
    x, gate, up, down = (small_integers(rng, (rows, 32)) for rows in (2, 32, 32, 32))
    body = [
        {"op": "map", "expr": "sign(out)", "out": "_in"},
        {"op": "matmul", "a": "_in", "b": "gate", "out": "_gate"},
        {"op": "matmul", "a": "_in", "b": "up", "out": "_up"},
        {"op": "map", "expr": "relu(_gate) * _up"},
        {"op": "matmul", "a": "_", "b": "down", "out": "out"},
    ]
    ops = [{"op": "repeat", "max": 3, "ops": body}]
    found = run(client, ops, ("matmul_stream", "copy", "loop"), out=x, gate=gate, up=up, down=down)
    for _ in range(3):
        x = (np.maximum(np.sign(x) @ gate, 0) * (np.sign(x) @ up)) @ down
    np.testing.assert_array_equal(found, x)


@pytest.mark.exhaustive
def test_packing_and_its_fallback_evaluate_both_operands(client, device, rng):
    a, b = small_integers(rng, (2, 70, 40)), small_integers(rng, (131, 40))
    scale = np.arange(40, dtype=np.float32)
    b[130, 3] = np.inf  # This sends one column of blocks to the fallback.
    ops = [
        {"op": "map", "expr": "a * scale + 1", "out": "_a"},
        {"op": "map", "expr": "b - 2"},
        {"op": "matmul", "a": "_a", "b": "_", "transpose_b": True, "out": "out"},
    ]
    ops[-1]["kernel"] = kernel_named(device, "split_")
    found = run(client, ops, "matmul_", a=a, b=b, scale=scale)
    np.testing.assert_array_equal(found, ((a * scale + 1)[:, :, None] * (b - 2)).sum(-1))
