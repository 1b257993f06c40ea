"""The Python package's functions and operators, against NumPy's."""

import itertools
import operator
import re

import numpy as np
import pytest

from harness.arrays import (
    ALL_DTYPES,
    INTEGERS,
    assert_same,
    compare,
    exhaustive,
    needs_numpy_2,
    sample,
)

pytestmark = [needs_numpy_2, pytest.mark.usefixtures("gs")]

# Arrays of up to 512 elements stay on the host.
SMALL, LARGE, EMPTY = (3, 5), (19, 31), (0, 5)

UNARY = "abs ceil floor isfinite isinf isnan logical_not negative positive round sign signbit"
UNARY += " square trunc conj real imag"
UNARY_OF_FLOATS = "acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2"
UNARY_OF_FLOATS += " reciprocal sin sinh sqrt tan tanh"
BINARY = "add equal floor_divide greater greater_equal less less_equal logical_and logical_or"
BINARY += " logical_xor maximum minimum multiply not_equal remainder subtract"
BINARY_OF_FLOATS = "atan2 copysign divide hypot logaddexp nextafter pow"
BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"

# In these, a and b are matrices of one shape and dtype, and i holds an index for each element.
CASES = {
    "creation": [
        "xp.asarray(a), xp.array(a, 'float32'), xp.copy(a), xp.from_dlpack(np.arange(3))",
        "xp.zeros(a.shape, a.dtype), xp.ones(2), xp.full(a.shape, 7), xp.empty((2, 3)).shape",
        "xp.zeros_like(a), xp.ones_like(a), xp.full_like(a, 2.5), xp.empty_like(a).dtype",
        "xp.full(3, np.nan), 1 / xp.full(3, -0.0), xp.full(3, -np.inf), xp.full((2, 2), [1, 2])",
        "xp.arange(a.size), xp.arange(9, -4, -3), xp.arange(0.5, 3, 0.25), xp.arange(3, 1)",
        "xp.linspace(0, 1, 7), xp.linspace(1, -1, 4, endpoint=False), xp.linspace(2, 3, 1)",
        "xp.eye(*a.shape, k=1), xp.tril(a, -1), xp.triu(a)",
        "xp.meshgrid(a[:, 0], xp.arange(2)), xp.meshgrid(a[:, 0], b[:, 0], indexing='ij')",
    ],
    "dtypes": [
        "xp.astype(abs(a), xp.uint8), xp.can_cast(a.dtype, xp.float32), xp.result_type(a, xp.int8)",
        "xp.isdtype(a.dtype, 'integral'), xp.finfo(xp.float32).eps, xp.iinfo(xp.int16).min",
        "a.ndim, a.size, a.itemsize, a.nbytes, len(a), a.tolist()",
    ],
    "manipulation": [
        "xp.broadcast_to(a, (2, *a.shape)), xp.broadcast_arrays(a, b[:, :1])",
        "xp.broadcast_shapes(a.shape, (4, 1, 1))",
        "xp.concat([a, b], axis=1), xp.concatenate([a, b], None), xp.stack([a, b], axis=-1)",
        "xp.vstack([a, b]), xp.hstack([a, b]), xp.hstack([a[:, 0], b[:, 1]])",
        "xp.expand_dims(a, (0, 2)), xp.squeeze(a[None], 0), xp.reshape(a, a.shape[::-1])",
        "xp.flip(a), xp.flip(a, 0), xp.roll(a, 4), xp.roll(a, (1, -2), (0, 1))",
        "xp.moveaxis(a[None], 0, 2), xp.permute_dims(a, (1, 0)), xp.swapaxes(a, 0, -1)",
        "xp.transpose(a), xp.matrix_transpose(a), xp.ravel(a.T), a.flatten()",
        "xp.unstack(a[:, :2], axis=1)",
        "xp.tile(a, (2, 1, 2)), xp.repeat(a, 2), xp.repeat(a, i[:, 0], axis=0)",
        "xp.diag(a), xp.diag(a, 1), xp.diag(a[:, 0], 2), xp.diag(a[:, 0], -1)",
    ],
    "reductions": [
        "xp.sum(a), xp.sum(a, 0), xp.sum(a, (0, 1), keepdims=True), xp.sum(a, ())",
        "xp.prod(a[:, :3], 1), xp.mean(a, -1), xp.var(a, 1, correction=1), xp.std(a, 1, ddof=0.5)",
        "xp.min(a, 1), xp.max(a, 1, keepdims=True), xp.argmin(a, 1), xp.argmax(a, 1)",
        "xp.all(a, 0), xp.any(a), xp.count_nonzero(a, 1)",
        "xp.cumulative_sum(a, axis=1, include_initial=True), xp.cumsum(a)",
        "xp.cumulative_prod(a[:, :3], axis=1), xp.cumprod(a[:, :3], 1)",
        "xp.diff(a), xp.diff(a, 2, 1, prepend=b), xp.diff(a, append=0)",
    ],
    "NaN": [
        "c = xp.where(i == 1, np.nan, a); c[:, :2] = 1; xp.nansum(c), xp.nanmean(c, 1)",
        "c = xp.where(i == 1, np.nan, a); c[:, :2] = 1; xp.nanvar(c, 1, ddof=0.5), xp.nanstd(c, 1)",
        "c = xp.where(i == 1, np.nan, a); c[:, :2] = 1; xp.nanmin(c, 1), xp.nanmax(c, 1)",
        "c = xp.where(i == 1, np.nan, a); xp.unique(c, True, True, True), xp.max(c, 1), xp.sort(c)",
        "xp.isclose(a, b, atol=0.3), xp.allclose(a, a), xp.array_equal(a, b)",
    ],
    "searching": [
        "xp.where(i > 1, a, b), xp.where(a), xp.nonzero(a), xp.flatnonzero(a)",
        "xp.take(a, i, axis=1), xp.take(a, i), xp.take_along_axis(a, i, axis=1)",
        "xp.sort(a), xp.sort(a, None), xp.argsort(a, 0, kind='stable'), xp.argsort(a, stable=True)",
        "a.sort(0); a",
        "c = xp.sort(a, None); xp.searchsorted(c, b), xp.searchsorted(c, b, side='right')",
        "xp.isin(a, b[:, 0]), xp.isin(a, [1, 2], invert=True)",
        "xp.unique(a), xp.sort(xp.unique_values(a)), xp.unique_all(a)",
        "xp.unique_counts(a), xp.unique_inverse(a)",
        "xp.bincount(i[:, 0], minlength=7), xp.bincount(xp.arange(3), [0.5, 2, 1])",
    ],
    "products": [
        "xp.matmul(a, b.T), xp.dot(a.T, b[:, 0]), xp.dot(a, b.T), xp.tensordot(a, b)",
        "xp.vecdot(a, b), xp.outer(a[:, 0], b[:, 1]), xp.trace(a), xp.trace(xp.stack([a, b]), 1)",
    ],
    "rounding": [
        "xp.clip(a, 1, 2), xp.clip(a, b, None), a.clip(max=1), xp.clip(a, 2, 1)",
        "xp.round(a, 1), xp.round(a * 5, -1), divmod(a, 2)",
    ],
}
COSTLY = "reductions", "NaN", "searching"  # Their kernels take the longest to compile.


def operands(rng, shape, dtype):
    a, b = sample(rng, (2, *shape), dtype)
    return {"a": np.asarray(a), "b": np.asarray(b), "i": rng.integers(0, 4, shape)}


def test_every_function_has_a_case(gs):
    names = {UNARY, UNARY_OF_FLOATS, BINARY, BINARY_OF_FLOATS, BITWISE, "bitwise_invert"}
    covered = set(" ".join(names).split()) | set(re.findall(r"xp\.(\w+)\(", str(CASES)))
    homes = "gpuserve._standard", "gpuserve._numpy_extras", "gpuserve.linalg"
    functions = {
        name
        for name in gs.__all__
        if getattr(getattr(gs, name), "__module__", "").startswith(homes)
    }
    assert functions - covered == {"__array_namespace_info__"}


@pytest.mark.parametrize("kind", [exhaustive(kind) if kind in COSTLY else kind for kind in CASES])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        (SMALL, "float64"),
        exhaustive(LARGE, "uint8"),
        exhaustive(SMALL, "float16"),
        exhaustive(EMPTY, "float64"),
    ],
    ids=str,
)
def test_functions(rng, kind, shape, dtype):
    for code in CASES[kind]:
        compare(code, **operands(rng, shape, dtype))


def test_arrays_that_live_on_the_device(rng):
    for code in "a + b", "xp.sum(a, 0)", "xp.concat([a, b])", "xp.sort(a)", "a.T", "a[a > b]":
        compare(code, **operands(rng, LARGE, "float64"))


def calls(names, arguments):
    return [f"xp.{name}({arguments})" for name in names.split()]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("shape", "dtype"), [(LARGE, "float32"), ((), "float64")], ids=str)
def test_elementwise_functions_of_floats(rng, shape, dtype):
    for codes in (
        calls(f"{UNARY} {UNARY_OF_FLOATS}", "a"),
        calls(f"{BINARY} {BINARY_OF_FLOATS}", "a, b"),
    ):
        compare(f"[{', '.join(codes)}]", **operands(rng, shape, dtype))


@pytest.mark.parametrize("dtype", ["int32", exhaustive("uint8")])
def test_elementwise_functions_of_integers(rng, dtype):
    codes = calls(f"{BITWISE} pow", "a, abs(b)") + calls("bitwise_invert", "a")
    codes += calls(UNARY, "a") + calls(BINARY, "a, b")
    compare(f"[{', '.join(codes)}]", **operands(rng, SMALL, dtype))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)], ids=str)
def test_empty_and_0d_arrays(rng, shape):
    code = "a + b, a > 0, xp.sum(a), xp.prod(a), xp.all(a), xp.cumsum(a), xp.unique(a), xp.ravel(a)"
    compare(f"{code}, xp.stack([a, b]), a[a > 0], a.T, xp.tile(a, 2)", **operands(rng, shape, "f8"))


OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift eq lt"
SCALARS = True, 3, 2.5


def outcome(function, *arguments):
    try:
        with np.errstate(all="ignore"):
            return function(*arguments).dtype
    except TypeError:
        return "refused"


@pytest.mark.parametrize("name", OPERATORS.split())
def test_promotion_of_every_pair(gs, name):
    """A dtype is known without a job."""
    plain, in_place = getattr(operator, name), getattr(operator, f"i{name.strip('_')}", None)
    given = [*(np.ones(2, dtype) for dtype in ALL_DTYPES), *SCALARS, np.float32(2), np.int64(2)]
    for pair in itertools.product(given, repeat=2):
        if not any(isinstance(x, np.ndarray) for x in pair):
            continue
        for function in filter(None, [plain, in_place]):
            ours = [gs.asarray(x) if isinstance(x, np.ndarray) else x for x in pair]
            theirs = [x.copy() if isinstance(x, np.ndarray) else x for x in pair]
            assert str(outcome(function, *ours)) == str(outcome(function, *theirs)), (
                function,
                pair,
            )


@pytest.mark.exhaustive
@pytest.mark.parametrize("first", ["bool", "int8", "int64", "uint64", "float16"])
def test_values_of_mixed_dtypes(rng, first):
    def extremes(dtype):
        if dtype not in INTEGERS:
            return sample(rng, 4, dtype)
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, *sample(rng, 2, dtype)], dtype)

    for second in ALL_DTYPES:
        compare("xp.where(a < b, a + b, a)", a=extremes(first), b=extremes(second))


@pytest.mark.parametrize(
    "code",
    [
        "u < -1, u == 256, u / 1000, 200 - u, u * 0.5",
        "xp.clip(u, -5, 300), xp.clip(u, xp.asarray(300), None), xp.clip(u, 0.5, 1.5)",
        "m << m, m ** m, m + m, xp.sum(m), xp.mean(m)",
        "xp.asarray(3) ** 39, 2 ** u, u ** 2, xp.asarray(2**63) + 1",
        "xp.asarray([u[1], 2.5]), xp.asarray([[u[0], True], m[:2]]), u + [u[0], 1, 2]",
        "xp.mean(xp.full(5000, 60000, xp.float16))",
        "h = xp.asarray([[1000, 900], [100, -100]], xp.float16); xp.vecdot(h[0], h[1])",
        "xp.real(u)[0] = 9; xp.roll(u, (1, 1), 0), xp.diff(u, 0, prepend=1)",
        "xp.round(xp.asarray([0.5, 1.5, 2.5, -0.5])), xp.round(xp.asarray([15, 25, -35]), -1)",
    ],
)
def test_corners_of_numpy(code):
    compare(code, u=np.array([0, 7, 255], np.uint8), m=np.array([True, False, True]))


def test_an_infinity_in_floor_division_gives_what_the_standard_prefers(gs):
    a, b = gs.asarray([[np.inf, -np.inf, -1, 1], [2, 2, np.inf, 0.1]])
    assert (a // b).tolist() == [np.inf, -np.inf, 0, 9]
    assert (a // np.inf).tolist()[2:] == [0, 0]


def test_a_negative_power_of_integers_is_refused(gs):
    for exponent in -1, [2, -1]:
        with pytest.raises(ValueError, match="power -1"):
            gs.arange(2) ** exponent


def test_a_descending_sort_is_stable(gs):
    x = gs.asarray([1.0, 3, 1, 3])
    assert gs.sort(x, descending=True).tolist() == [3, 3, 1, 1]
    assert gs.argsort(x, descending=True).tolist() == [1, 3, 0, 2]


@pytest.mark.parametrize("shape", [SMALL, exhaustive(LARGE)], ids=str)
def test_bfloat16(gs, rng, shape):
    data = sample(rng, shape, "float32")
    x = gs.asarray(data + np.float32(2**-12) * data, dtype=gs.bfloat16)
    np.testing.assert_array_equal(x, data, strict=True)
    x[0] = x[1]
    data[0] = data[1]
    for got, want in (x * 2, data * 2), (x.T, data.T), (gs.full(2, x[0, 0]), data[0, [0, 0]]):
        assert got.dtype == gs.bfloat16
        np.testing.assert_array_equal(got, want, strict=True)
    others = gs.bool, gs.int8, gs.int32, gs.float16, gs.float64
    promoted = [gs.bfloat16, gs.bfloat16, gs.float64, gs.float32, gs.float64]
    assert [(x + gs.ones((), other)).dtype for other in others] == promoted


def test_the_namespace_describes_itself(gs):
    info = gs.asarray(1).__array_namespace__(api_version="2025.12").__array_namespace_info__()
    assert info.capabilities()["max dimensions"] == 8
    assert info.default_dtypes()["real floating"] == gs.asarray(0.5).dtype
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]
    assert info.devices() == (gs.default_device(),)


@pytest.mark.parametrize(
    "code",
    [
        "np.sum(a), np.sum(a, 0), np.amax(a, axis=1, keepdims=True), np.linalg.norm(a)",
        "np.ones(5) + a, np.float32(2) * a, np.ones((2, 3)) @ a, np.ones(5) < a, np.arctan2(a, b)",
        "np.clip(a, a_min=0, a_max=1), np.around(a), np.trace(np.stack([a, b])), np.shape(a)",
        "c = np.add(a, b, out=a[::-1]); a, c",
        "np.multiply(a, 2, out=b, where=i > 1); b",
        "np.sum(a, axis=0, out=b[0]); b",
    ],
)
def test_numpys_own_functions(rng, code):
    compare(code, **operands(rng, SMALL, "float64"))


def test_what_numpys_functions_cannot_do_is_refused(gs, client, tmp_path):
    x = gs.ones((3, 3))
    for mistake, kind, words in [
        (lambda: np.save(str(tmp_path / "x"), x), TypeError, "numpy.asarray"),
        (lambda: np.delete(x, 0), TypeError, "numpy.asarray"),
        (lambda: np.add.at(x, 0, 1), TypeError, "add.at"),
        (lambda: np.add(x, 1, where=x > 0), TypeError, "needs out="),
        (lambda: np.sum(x, where=x > 0), TypeError, "where"),
        (lambda: np.exp(x, out=np.ones((3, 3))), TypeError, "NumPy array"),
        (lambda: np.sum(x, axis=0, out=x), ValueError, r"shape \(3,\)"),
        (lambda: np.matmul(x, x[0], out=x), ValueError, r"shape \(3,\)"),
        (lambda: operator.imatmul(x, x[0]), ValueError, r"shape \(3,\)"),
    ]:
        with pytest.raises(kind, match=words):
            mistake()
    assert_same(x, np.ones((3, 3)))
    assert client.names() == []
