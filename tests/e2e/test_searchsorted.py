"""The searchsorted op, against NumPy and against Python's exact comparisons."""

import bisect

import numpy as np
import pytest

from harness import DTYPES
from test_sort import awkward_values

QUICK = {("f32", "f32"), ("i8", "u32"), ("u64", "i64"), ("i64", "f32"), ("f32", "f64")}
MIXED = ["bool", "i8", "u32", "i64", "u64", "f16", "f32", "f64"]
PAIRS = sorted({(a, b) for a in MIXED for b in MIXED} | {(a, a) for a in DTYPES})


def exact_keys(x):
    return [(True, 0) if value != value else (False, value) for value in x.tolist()]


@pytest.mark.parametrize("length", [0, 1, 2, 7, 8, 5000])
def test_each_length(client, rng, length):
    x = np.sort(rng.integers(length + 1, size=length)).astype(np.float32)
    for shape in (), (2, 0), (3, 1, 201):
        values = np.asarray(rng.integers(-1, length + 2, shape), np.float32)
        for side in "left", "right":
            result = client.compute("searchsorted", x=x, values=values, side=side)
            np.testing.assert_array_equal(result, np.searchsorted(x, values, side), strict=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on casts that lose the value
@pytest.mark.parametrize(
    "pair",
    [pytest.param(pair, marks=() if pair in QUICK else pytest.mark.exhaustive) for pair in PAIRS],
    ids="-".join,
)
def test_dtypes_are_compared_exactly(client, device, rng, pair):
    if "f64" in pair and not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    a, b = (awkward_values(rng, DTYPES[dtype], 300) for dtype in pair)
    # Each side also has the other's numbers, as nearly as it can hold them.
    x, values = np.sort(np.append(a, b.astype(a.dtype))), np.append(b, a.astype(b.dtype))
    side = rng.choice(["left", "right"])
    place, keys = getattr(bisect, f"bisect_{side}"), exact_keys(x)
    result = client.compute("searchsorted", x=x, values=values, side=str(side))
    assert result.tolist() == [place(keys, key) for key in exact_keys(values)]


def test_bare_values_need_not_fit_an_array_of_integers(client):
    x = np.array([0, 2, 3, 255], np.uint8)
    assert client.compute("searchsorted", x=x, values=[-1, 2.5, 300]).tolist() == [0, 2, 4]


def test_computed_operands(client):
    ops = [
        {"op": "arange", "start": 0, "stop": 50, "step": 10, "out": "_edges"},
        {"op": "map", "expr": "v * 2", "inputs": {"v": [5, 12, 99]}},
        {"op": "searchsorted", "x": "_edges", "values": "_", "side": "right"},
        {"op": "map", "expr": "_ - 1"},
    ]
    assert client.run({"ops": ops})["result"].tolist() == [1, 2, 4]


def test_x_must_have_one_axis(client):
    job = {"op": "searchsorted", "x": [[1, 2]], "values": 1}
    assert client.refused(job, "shape_mismatch", "[1,2]", "one axis")["pointer"] == "/x"
