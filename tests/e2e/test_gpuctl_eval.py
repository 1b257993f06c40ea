"""gpuctl eval, against NumPy."""

import json

import numpy as np
import pytest

from harness import npy_bytes, tensor_to_array
from test_gpuctl import Gpuctl


@pytest.fixture
def gpuctl(client, tmp_path):
    return Gpuctl(client.url, tmp_path, client.namespace)


@pytest.fixture
def arrays(client, rng):
    """The buffers a and b."""
    arrays = {"a": rng.standard_normal((5, 7), "f4"), "b": rng.standard_normal((7, 5), "f4")}
    for name, array in arrays.items():
        client.put(name, array)
    return arrays


def evaluate(gpuctl, *arguments, **options):
    return tensor_to_array(gpuctl.json("eval", *arguments, **options))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def put_along_axis(x, *arguments):
    x = x.copy()
    np.put_along_axis(x, *arguments)
    return x


def attention(q, k, v, mask, scale):
    return softmax(np.where(mask, scale * q @ k.mT, -np.inf)) @ v


def rms_norm(x, weight, eps):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight


NUMPY = {
    **vars(np),
    "put_along_axis": put_along_axis,
    "attention": attention,
    "solve_triangular": lambda a, b, lower: np.linalg.solve(np.tril(a) if lower else np.triu(a), b),
    "rms_norm": rms_norm,
    "layer_norm": lambda x, eps: rms_norm(x - x.mean(-1, keepdims=True), 1, eps),
    "log_softmax": lambda x, axis: np.log(softmax(x, axis)),
    "norm": np.linalg.norm,
    "softmax": softmax,
    "sort": lambda x, axis=-1, descending=False: -np.sort(-x, axis) if descending else np.sort(x),
    "top_k": lambda x, k, largest=True: (-np.sort(-x) if largest else np.sort(x))[..., :k],
    "logsumexp": lambda x, axis: np.log(np.exp(x).sum(axis)),
}


@pytest.mark.parametrize(
    "expression",
    [
        "a",
        "sum(sin(a), axis=0)",
        "tanh(a@b + 1) - (a@b).T",
        "2 * a @ b @ a",
        "(a - mean(a, -1, keepdims=True)) / std(a, axis=1, ddof=1, keepdims=True)",
        "var(a, (0, 1)) + prod(a, axis=None) + norm(a) + max(a) + sum(pi)",
        "min(a, axis=1) + logsumexp(a, 1)",
        "argmax(a, 1) - argmin(a, axis=1)",
        "any(a > 2, 1) | all(a > -1, 1)",
        "softmax(a) + softmax(transpose(b, [1, 0]), axis=0)",
        "sort(a) - sort(a, 0, descending=True)",
        "top_k(a, 2) - top_k(a, k=2, largest=False)",
        "nanstd(where(a > 1, nan, a), 0, ddof=1) + nanargmin(where(a < -1, nan, a))",
        "cumsum(a)",
        "cumprod(a, 1) + maximum.accumulate(a)",
        "take_along_axis(a, argsort(a), 1) - take(a, [[0], [34], [-1], [2], [2]])",
        "put_along_axis(a, argmax(a, 0, keepdims=True), 0.5, 0)",
        "searchsorted(sort(floor(a[0])), [-1, 0, 1], side='right')",
        "compress(b[:, 0] > 0, a, axis=-1)",
        "log_softmax(a, 0) + layer_norm(a, eps=1) + rms_norm(a, a[0], eps=0.5)",
        "attention(a[None], b.T[None], reshape(b, (1, 5, -1)), mask=a @ a.T > 0, scale=2)",
        "a" + ".T" * 71 + " + b",  # So many ops that their results need longer names.
    ],
    ids=lambda expression: expression[:30],
)
def test_an_expression_means_what_it_does_in_numpy(gpuctl, client, arrays, expression):
    expected = eval(expression, NUMPY, arrays)
    result = evaluate(gpuctl, expression)
    assert (result.shape, result.dtype.kind) == (expected.shape, expected.dtype.kind)
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)
    assert client.names() == ["a", "b"]


@pytest.mark.parametrize(
    "expression",
    [
        "x[1, -1, 2, 0]",
        "x[None, 1:, ..., None, ::-2]",
        "x[:, 5:][..., 0]",
        "x[..., i]",
        "x[:, i, [0, -1, 2]]",
        "x[1, :, [0, 2]]",  # The integer counts as an array, so the new axis goes first.
        "x[:, i, ..., 1, :]",  # Even an empty ellipsis parts them.
        "x[:, [0, 2], None, :, i[:, :1, None]]",
        "x[x % 7 == 0]",
        "x[x < 0]",
        "x[1:, x[0, :, :, 0] > 20]",
        "x[[True, False], :, [1, 2]]",
        "x[True, 0]",
        "x[[]]",
        "(x + 1)[0].T[argmax(i) - 3]",
    ],
)
def test_indexing(gpuctl, client, expression):
    x = np.arange(120, dtype=np.int32).reshape(2, 3, 4, 5)
    i = np.int64([[0, -1, 1], [2, 1, -3]])
    client.put("x", x)
    client.put("i", i)
    expected = eval(expression, NUMPY, {"x": x, "i": i})
    np.testing.assert_array_equal(evaluate(gpuctl, expression), expected, strict=True)
    assert client.names() == ["i", "x"]


@pytest.mark.parametrize(
    "expression",
    [
        "linalg.solve(m, m.T) + solve_triangular(m, m.T, lower=True)",
        "linalg.cholesky(m @ m.T) + abs(linalg.qr(m)[1]) * linalg.slogdet(m)[0]",
        "abs(linalg.qr(m)[0]) + linalg.slogdet(m)[1]",
    ],
    ids=["solve", "factors", "others"],
)
def test_linear_algebra(gpuctl, client, expression):
    m = np.float32([[4, 1, -2], [3, -5, 1], [0, 2, 6]])
    client.put("m", m)
    expected = eval(expression, NUMPY, {"m": m})
    np.testing.assert_allclose(evaluate(gpuctl, expression), expected, rtol=1e-5, atol=1e-5)


def test_a_second_result_can_be_the_jobs(gpuctl):
    assert evaluate(gpuctl, "slogdet([[0, 2], [3, 0]])[0]") == -1
    assert evaluate(gpuctl, "argsort([3, 1, 2])").tolist() == [1, 2, 0]


def test_a_mask_of_standard_input_reads_it_once(gpuctl, client):
    x = np.float32([[1, -2], [np.nan, 4]])
    result = evaluate(gpuctl, "x[x > 0]", "x=-", "--dtype", "f16", stdin=npy_bytes(x))
    np.testing.assert_array_equal(result, np.float16([1, 4]), strict=True)
    assert client.names() == []


@pytest.mark.parametrize(
    ("expression", "status", "words"),
    [
        ("x.npy[0, -8]", 2, "column 10: the index -8 is out of range for axis 1 of [5,7]"),
        ("x.npy[0, :, 0]", 2, "takes 3 axes, and the array, which is [5,7], has 2"),
        ("x.npy[b > 0]", 2, "the mask is [7,5], and must be [5,7]"),
        ("x.npy[[0], [7]]", 1, "index_out_of_range"),  # It is within the merged axes.
        ("x.npy[a]", 1, "index is f32, and must be integers"),
        ("compress([1], x.npy, 2)", 2, "axis 2 is out of range"),
    ],
)
def test_a_bad_index_leaves_nothing(gpuctl, client, arrays, tmp_path, expression, status, words):
    np.save(tmp_path / "x.npy", arrays["a"])
    assert words in gpuctl.fails("eval", expression, status=status)
    assert client.names() == ["a", "b"]


def test_max_of_two_is_elementwise(gpuctl, arrays):
    np.testing.assert_array_equal(evaluate(gpuctl, "max(a, 0)"), np.maximum(arrays["a"], 0))


def test_names_stand_for_files_buffers_numbers_and_json(gpuctl, client, arrays, tmp_path):
    a, b = arrays.values()
    client.put("layer-1", b)
    np.save(tmp_path / "x.npy", a)
    np.save(tmp_path / "two words.npy", a + 1)
    bindings = ["a=two words.npy", "w=layer-1", "pi=-0.5", "v=[1,2,3,4,5]", "piped=-"]
    result = evaluate(gpuctl, "(x.npy + a + piped) @ w * pi + v", *bindings, stdin=npy_bytes(a))
    np.testing.assert_allclose(result, (3 * a + 1) @ b * -0.5 + [1, 2, 3, 4, 5], atol=1e-4)
    assert client.names() == ["a", "b", "layer-1"]


def test_the_result_goes_to_a_file_or_a_buffer(gpuctl, client, arrays, tmp_path):
    assert gpuctl.text("eval", "-o", "y.npy", "--", "-a") == ""
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), -arrays["a"])
    assert gpuctl.text("eval", "--out", "a", "--", "-a") == "a: f32 [5,7], 140 B\n"
    np.testing.assert_array_equal(client.get("a"), -arrays["a"])
    assert gpuctl.json("eval", "a", "--out", "c")["state"] == "done"


@pytest.mark.parametrize("expression", ["a.T", "a @ b", "sum(a, 0)", "a + 1"])
def test_dtype_is_the_results(gpuctl, arrays, expression):
    result = evaluate(gpuctl, expression, "--dtype", "float16")
    assert result.dtype == np.float16
    np.testing.assert_allclose(result, eval(expression, NUMPY, arrays), rtol=1e-3, atol=1e-5)


@pytest.fixture
def wide(client, device):
    """Buffers whose digits f32 would lose, and their values in f64."""
    if not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")
    ts = np.int64([1700000001, 1700000003, 1700000008])
    arrays = {
        "ts": ts,
        "u": np.uint32(ts),
        "f": np.float32([0.1, 0.7, 1.3]),
        "s": np.int8([1, 2, 4]),
    }
    for name, array in arrays.items():
        client.put(name, array)
    return {name: np.float64(array) for name, array in arrays.items()}


@pytest.mark.parametrize(
    "expression",
    [
        "ts - mean(ts)",
        "(u - mean(u)) / std(u)",
        "ts / 2 - max((ts / 2).T)",
        "mean((ts + f) - min(ts + f))",
        "softmax(ts / 2)",
        "(ts / 2) @ s - sum(ts * s) / 2 + 1",
        "ts @ f - sum(ts * f) + 1",
    ],
)
def test_inner_results_from_wide_integers_are_not_rounded(gpuctl, wide, expression):
    result = evaluate(gpuctl, expression)
    assert result.dtype == np.float32
    numpy = NUMPY | {"softmax": lambda x: softmax(x - x.max())}
    np.testing.assert_allclose(result, eval(expression, numpy, wide), rtol=1e-5)


@pytest.mark.parametrize(
    ("expression", "dtype"),
    [
        ("f64(mean(ts))", "f8"),
        ("mean(ts) + f64(f)", "f8"),
        ("(ts / 2) @ f64(f)", "f8"),
        ("sum(ts) >> 1", "i8"),
        ("ts > mean(ts)", "?"),
    ],
)
def test_an_unrounded_part_leaves_the_dtype_of_the_result(gpuctl, wide, expression, dtype):
    assert evaluate(gpuctl, expression).dtype == dtype


@pytest.mark.parametrize(
    "expression",
    [
        "(ts - mean(ts)) / std(ts)",
        "sin(f) / 3",
        "sum(sqrt(s)) + f @ f - mean(s) * var(f)",
        "softmax(f) + softmax(s)",
        "mean(v) + sum(v.T * pi) + v @ f + argmax(f)",
    ],
)
def test_dtype_f64_is_accurate_throughout(gpuctl, wide, expression):
    bindings = ["v=[0.1,0.2,0.4]"] if "v.T" in expression else []
    result = evaluate(gpuctl, expression, *bindings, "--dtype", "f64")
    assert result.dtype == np.float64
    expected = eval(expression, NUMPY, wide | {"v": np.array([0.1, 0.2, 0.4])})
    np.testing.assert_allclose(result, expected, rtol=1e-12)


def test_explain_shows_the_plan_and_runs_nothing(gpuctl, client, arrays, tmp_path):
    np.save(tmp_path / "x.npy", arrays["a"])
    submitted = client.stats()["jobs"]["submitted"]
    arguments = ["eval", "sum(sin(x.npy), axis=0)", "--explain", "--out", "y"]
    (step,) = gpuctl.json(*arguments)["steps"]
    heading, row, memory = gpuctl.text(*arguments).splitlines()
    assert heading.split() == ["KERNEL", "DISPATCHES", "OPS", "FOR"]
    assert row.split(maxsplit=2)[:2] == [step["kernel"], "1"]
    assert row.endswith("map, reduce  sum(sin(x.npy), axis=0)")
    assert memory.startswith("Memory: ")
    assert "?" not in memory
    assert client.stats()["jobs"]["submitted"] == submitted
    assert client.names() == ["a", "b"]


def test_the_daemons_refusal_has_the_users_column_and_leaves_nothing(
    gpuctl, client, arrays, tmp_path
):
    np.save(tmp_path / "x.npy", arrays["a"])
    (tmp_path / "y.npy").write_bytes(b"old")
    expression = "sum(x.npy @ b + missing)"
    error = json.loads(gpuctl.fails("eval", expression, "-o", "y.npy", "--json"))
    assert error["code"] == "not_found"
    assert f"column {expression.index('missing') + 1}" in error["detail"]
    assert "shape_mismatch" in gpuctl.fails("eval", "x.npy @ a", "--explain")
    assert "cannot read none.npy" in gpuctl.fails("eval", "x.npy + none.npy")
    assert gpuctl.files()["y.npy"] == b"old"
    assert client.names() == ["a", "b"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a +"], "column 4: expected a name"),
        (["1 + meann(a)"], 'column 5: unknown function "meann"; did you mean mean(...)?'),
        (["dot(a, a)"], "write a @ b"),
        (["histogram(a)"], "lists the functions"),
        (["np.sum(a)"], "did you mean sum(...)?"),
        (["sum()"], "the array comes first"),
        (["sum(a, dim=0)"], "unknown keyword; the form is sum(x, axis=, keepdims=)"),
        (["sum(a, ddof=1)"], "unknown keyword"),
        (["var(a, 0, 1)"], "column 11: this argument needs a keyword"),
        (["sum(a, 0, axis=1)"], "already given"),
        (["top_k(a)"], "k must be written out, as an integer; the form is top_k(x, k=, largest=)"),
        (["sort(a, axis=None)"], "axis must be an integer, not None"),
        (["softmax(a, None)"], "axis must be an integer, not None"),
        (
            ["searchsorted(a)"],
            "v must be given, as an array; the form is searchsorted(a, v, side=)",
        ),
        (["searchsorted(a, a, side=left)"], "as a word in quotes"),
        (["a + 'b'"], "column 5: a word in quotes can only give an option"),
        (["attention(a, a, a, window=0)"], "must be 1 or more"),
        (["qr(a) @ b"], "write qr(x)[0] for Q, or qr(x)[1] for R"),
        (["slogdet(a)[2]"], "slogdet has two results"),
        (["a[::0]"], "column 5: a slice's step must be positive or negative"),
        (["a[:n]"], "a slice's stop must be written out"),
        (["a[0.5]"], "must be an integer"),
        (["a[(0, 1)]"], "a tuple is no index"),
        (["a[..., 0, ...]"], "column 11: an index can have only one ..."),
        (["sum(a, axis=k)"], "axis must be written out"),
        (["sum(a, axis=[inf])"], "axis must be written out"),
        (["sum(a, axis=0.5)"], "an integer, a list of them, or None"),
        (["sum(a, keepdims=1)"], "True or False"),
        (["var(a, ddof=[1])"], "as an integer"),
        (["[1, 2] @ a"], "column 1: a list can only give axes"),
        (["_0 + sum(a)"], "a name may not start with _"),
        (["(" * 50000 + "a"], "depth limit"),
        (["a", "+", "b"], "an expression with spaces needs quotes"),
        (["ab", "a=x.npy"], "the expression has no name 'a'"),
        (["a", "a=1", "a=2"], "a= is given twice"),
        (["a", 'a=[1],"out":"b"'], "line 1"),
        (["a + b", "a=-", "b=-"], "only one file can be standard input"),
        (["a", "--explain", "-o", "y.npy"], "--explain computes nothing"),
        (["a", "--dtype", "f33"], "--dtype"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage_is_found_without_a_daemon(socket_path, tmp_path, arguments, words):
    offline = Gpuctl(f"unix:{socket_path}", tmp_path)
    assert words in offline.fails("eval", *arguments, status=2)
