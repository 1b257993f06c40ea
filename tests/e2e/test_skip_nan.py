"""Reductions with skip_nan, against NumPy's nansum and the like."""

import numpy as np
import pytest

from harness.products import small_integers
from test_folding import product, reduce, run

NAN, INF = np.nan, np.inf
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on rows of NaN


def first_index(extreme):
    """Unlike NumPy's, it never confuses a NaN with an infinity."""

    def reference(x, axis):
        found = x == extreme(x, axis, keepdims=True)
        return np.where(found.any(axis), found.argmax(axis), -1)

    return reference


REFERENCES = {fn: getattr(np, f"nan{fn}") for fn in ["sum", "prod", "mean", "var", "std"]} | {
    "min": np.nanmin,
    "max": np.nanmax,
    "argmin": first_index(np.nanmin),
    "argmax": first_index(np.nanmax),
    "norm": lambda x, axis: np.sqrt(np.nansum(x * x, axis)),
    "logsumexp": lambda x, axis: np.logaddexp.reduce(np.where(np.isnan(x), -INF, x), axis),
}


def compare(result, fn, x, axis, **options):
    expected = REFERENCES[fn](x.astype(np.longdouble), axis=axis, **options)
    expected = expected if fn.startswith("arg") else expected.astype(x.dtype)
    assert result.dtype == expected.dtype
    rtol = {2: 1e-3, 4: 1e-5, 8: 1e-13}[x.itemsize]
    np.testing.assert_allclose(result, expected, rtol, err_msg=fn)


def check(client, fn, x, axis, **options):
    result = client.compute("reduce", fn=fn, x=x, axis=axis, skip_nan=True, **options)
    compare(result, fn, x, axis, **options)


def holed(rng, shape, dtype="f4", centre=1):
    """Its rows go from no NaN to nothing else."""
    x = centre + rng.uniform(-0.5, 0.5, shape)
    x[rng.random(shape) < np.linspace(0, 1, shape[0])[:, None]] = NAN
    return x.astype(dtype)


@pytest.mark.parametrize("fn", REFERENCES)
def test_rows_with_special_values(client, rng, fn):
    x = holed(rng, (40, 12))
    x[:6] = NAN
    x[0, 7], x[1, 5], x[2, 0], x[3, [2, 9]], x[4, [3, 8]] = INF, -INF, 3, (INF, -INF), 2
    x[5, 4:7] = 3e38, 3e38, -3e38
    check(client, fn, x, 1)


@pytest.mark.parametrize(
    ("fn", "dtype"), [("mean", "f2"), ("std", "f4"), ("var", "f8"), ("argmin", "f2"), ("max", "f4")]
)
def test_long_columns_take_two_passes(client, device, rng, fn, dtype):
    if dtype == "f8" and not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    x = holed(rng, (8, 9001), dtype, centre=1 if dtype == "f2" else 1e6)
    x[:, :3000] = NAN
    check(client, fn, x.T.copy(), 0)


def test_ddof_counts_only_the_numbers(client, rng):
    check(client, "var", holed(rng, (40, 12)), 1, ddof=2)


@pytest.mark.parametrize("fn", ["sum", "mean", "std", "norm", "min", "argmax"])
def test_folded_into_a_product(client, rng, fn):
    a, b = small_integers(rng, (70, 24)), small_integers(rng, (24, 901))
    c = np.round(holed(rng, (70, 901), centre=1e4))
    ops = [product(), {"op": "map", "expr": "_ + c"}, reduce(fn, 1, skip_nan=True)]
    compare(run(client, ops, a=a, b=b, c=c), fn, a @ b + c, 1)


def test_an_extreme_with_its_index(client):
    job = {"op": "reduce", "fn": "min", "x": [["NaN", 2, 2], ["NaN"] * 3], "axis": 1}
    client.finish(job | {"skip_nan": True, "out": "least", "indices": "where"})
    np.testing.assert_array_equal(client.get("least"), [2, NAN])
    assert client.get("where").tolist() == [1, -1]


def test_integers_and_empty_arrays_are_as_without_it(client):
    assert client.compute("reduce", fn="sum", x=np.int8([100, 100]), skip_nan=True) == 200
    assert np.isnan(client.compute("reduce", fn="mean", x=np.float32([]), skip_nan=True))


def test_refusals(client):
    job = {"op": "reduce", "x": [1, 2], "skip_nan": True}
    assert client.refused(job | {"fn": "any"}, "invalid_argument")["pointer"] == "/skip_nan"
    client.refused(job | {"fn": "argmax", "dtype": "u8"}, "invalid_argument", "may be -1")
