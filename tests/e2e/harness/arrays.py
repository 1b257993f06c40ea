"""Runs the same code on NumPy and on the Python package, and compares the results."""

import numpy as np
import pytest

import gpuserve

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ALL_DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
TOLERANCES = {"float16": 4e-3, "float32": 1e-4, "float64": 1e-10}

needs_numpy_2 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0",
    reason="older versions of NumPy lack the standard's names and its promotion",
)


def exhaustive(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def sample(rng, shape, dtype="float64"):
    """Small multiples of a quarter, which repeat, and which every float dtype holds exactly."""
    kind = np.dtype(dtype).kind
    values = rng.integers(0 if kind in "ub" else -9, 2 if kind == "b" else 10, shape)
    return np.array(values / 4 if kind == "f" else values, dtype)


def assert_same(got, want, note=""):
    """Floats need only be close. An array must be the package's, with NumPy's dtype and shape."""
    if isinstance(want, tuple | list):
        assert len(got) == len(want), note
        for pair in zip(got, want, strict=True):
            assert_same(*pair, note)
    elif not isinstance(got, gpuserve.Array):
        assert not isinstance(want, np.ndarray), note
        assert got == want, note
    else:
        want, fetched = np.asarray(want), np.asarray(got)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), note
        assert (fetched.dtype, fetched.shape) == (want.dtype, want.shape), note
        if tolerance := TOLERANCES.get(want.dtype.name):
            np.testing.assert_allclose(fetched, want, tolerance, tolerance, err_msg=note)
        else:
            np.testing.assert_array_equal(fetched, want, note)


def _run(code, xp, arrays):
    names = {"xp": xp, "np": np, **{name: xp.array(array) for name, array in arrays.items()}}
    *statements, result = code.split("; ")
    exec("\n".join(statements), names)
    return eval(result, names)


def compare(code, **arrays):
    """The code is statements and then an expression, with `; ` between. `xp` is the library."""
    with np.errstate(all="ignore"):
        want = _run(code, np, arrays)
    given = ", ".join(f"{name} {x.dtype}{list(x.shape)}" for name, x in arrays.items())
    got = _run(code, gpuserve, arrays)
    if isinstance(got, tuple | list):  # In one job, they may share a kernel.
        gpuserve.evaluate(*(part for part in got if isinstance(part, gpuserve.Array)))
    assert_same(got, want, f"{code}, for {given}")
