"""Operands for matmul, and the check of a product against the bound that the API promises."""

import numpy as np

FLOATS = {"f32": np.float32, "f16": np.float16}


def normal(rng, shape, dtype="f32"):
    return rng.standard_normal(shape).astype(FLOATS[dtype])


def small_integers(rng, shape, dtype="f32"):
    """Their sums are exact in any order, so one term lost among millions still shows."""
    return rng.integers(-1, 2, shape, dtype=np.int8).astype(FLOATS[dtype])


def multiply(client, a, b, transposes=(False, False), **fields):
    """Gives a @ b, having stored each operand transposed if asked."""
    for name, array, transposed in zip("ab", (a, b), transposes, strict=True):
        fields[name] = np.ascontiguousarray(array.swapaxes(-1, -2) if transposed else array)
        fields[f"transpose_{name}"] = transposed
    return client.compute("matmul", **fields)


def check(client, a, b, transposes=(False, False), **fields):
    result = multiply(client, a, b, transposes, **fields)
    case = f"{a.shape} @ {b.shape}, transposes {transposes}, {fields}"
    a64, b64 = a.astype(np.float64), b.astype(np.float64)
    expected = a64 @ b64
    assert result.shape == expected.shape, case
    assert result.dtype == FLOATS.get(fields.get("dtype"), np.result_type(a, b)), case

    bound = (a.shape[-1] + 8) * 2.0**-24 * (np.abs(a64) @ np.abs(b64))
    if result.dtype == np.float16:
        bound += 2.0**-11 * (np.abs(expected) + bound) + 2.0**-14
    wrong = ~(np.abs(result - expected) <= bound)
    assert not wrong.any(), f"{case}: {wrong.sum()} wrong, first at {np.argwhere(wrong)[0]}"
