"""solve, cholesky, qr and slogdet, against NumPy and by their residuals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.programs import call, finish_all, outputs_of, put_program, try_put
from test_fusion import explain

F32, F64 = np.float32, np.float64
exhaustive = pytest.mark.exhaustive


def rare(*values):
    """A case that compiles kernels of its own, but runs much the same C as the others."""
    return pytest.param(*values, marks=exhaustive)


@pytest.fixture(autouse=True)
def needs_f64(request, device):
    dtype = getattr(request.node, "callspec", None) and request.node.callspec.params.get("dtype")
    if dtype is F64 and not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")


def transposed(x):
    return x.swapaxes(-1, -2)


def assert_product(a, b, expected):
    """Each column of a @ b is within a few roundings of its largest terms."""
    tolerance = (8 + 2 * a.shape[-1] ** 0.5) * np.finfo(a.dtype).eps
    a, b = a.astype(F64), b.astype(F64)
    size = (abs(a) @ abs(b)).max(axis=-2, keepdims=True)
    assert np.isfinite(size).all()
    assert (abs(a @ b - expected) <= tolerance * size).all()


def positive_definite(rng, shape, dtype):
    x = rng.standard_normal(shape)
    return (x @ transposed(x) + np.eye(shape[-1])).astype(dtype)


def failure(client, op, **arrays):
    for name, array in arrays.items():
        client.put(name, array)
    job = client.wait(client.submit({"op": op, **{name: name for name in arrays}, "out": "y"}))
    assert (job["state"], job["error"]["code"]) == ("failed", "singular")
    assert "y" not in client.names()
    return job["error"]["detail"]


# One panel for many teams, several panels, and several blocks with more rows than a team has lanes.
SQUARES = [((70, 3, 3), F32), ((2, 37, 37), F32), rare((300, 300), F32), rare((2, 67, 67), F64)]


@pytest.mark.parametrize(("shape", "dtype"), SQUARES)
def test_solve(client, rng, shape, dtype):
    a = rng.standard_normal(shape).astype(dtype)
    b = rng.standard_normal((*shape[:-1], 5)).astype(dtype)
    x = client.compute("solve", a=a, b=b)
    assert (x.shape, x.dtype) == (b.shape, dtype)
    assert_product(a, x, b)


@pytest.mark.parametrize(
    ("a_batch", "b_shape"),
    [((), (3,)), ((3,), (3,)), ((), (4, 3, 2)), ((2, 1), (4, 3, 2)), ((1, 4), (2, 1, 3, 1))],
)
def test_solve_broadcasts(client, rng, a_batch, b_shape):
    a = (rng.standard_normal((*a_batch, 3, 3)) + 9 * np.eye(3)[::-1]).astype(F32)
    b = rng.standard_normal(b_shape, F32)
    expected = np.linalg.solve(a, b[:, None])[..., 0] if b.ndim == 1 else np.linalg.solve(a, b)
    x = client.compute("solve", a=a, b=b)
    assert x.shape == expected.shape
    assert_allclose(x, expected, atol=1e-6)


def test_solve_takes_the_largest_pivot(client):
    a = F32([[1e-20, 1, 0], [1, 1, 0], [0, 0, 3]])
    assert client.compute("solve", a=a, b=[1, 2, 6]).tolist() == [1, 1, 2]


@pytest.mark.parametrize(("side", "part"), [("lower", np.tril), ("upper", np.triu)])
def test_solve_reads_one_triangle(client, rng, side, part):
    n = 140
    a = part(rng.standard_normal((2, n, n)) + n * np.eye(n)).astype(F32)
    b = rng.standard_normal((n, 4), F32)
    x = client.compute("solve", a=np.where(a == 0, F32(np.nan), a), b=b, triangular=side)
    assert_product(a, x, b)


def test_a_singular_matrix_fails_the_job(client, rng):
    a = rng.standard_normal((2, 37, 37), F32)
    a[1, :, 20] = 0
    assert "matrix 1 of the batch is singular" in failure(client, "solve", a=a, b=a[..., :5])
    twice = F32([[3, 7, 1], [5, 2, 9], [3, 7, 1]])
    assert "the matrix is singular" in failure(client, "solve", a=twice, b=twice[0])
    job = {"op": "solve", "a": [[1, 5], [2, 0]], "b": [1, 1], "triangular": "lower"}
    assert client.wait(client.submit(job))["error"]["code"] == "singular"


@pytest.mark.parametrize(("shape", "dtype"), SQUARES)
def test_cholesky(client, rng, shape, dtype):
    x = positive_definite(rng, shape, dtype)
    above = np.triu(np.ones(shape[-2:], bool), 1)
    lower = client.compute("cholesky", x=np.where(above, dtype(np.nan), x))
    assert (lower.shape, lower.dtype) == (shape, dtype)
    assert not lower[..., above].any()
    assert (np.diagonal(lower, axis1=-2, axis2=-1) > 0).all()
    assert_product(lower, transposed(lower), x)


def test_an_indefinite_matrix_fails_the_job(client, rng):
    x = positive_definite(rng, (2, 37, 37), F32)
    x[1, 36, 36] = -1
    assert "matrix 1 of the batch is not positive definite" in failure(client, "cholesky", x=x)
    assert "the matrix is not" in failure(client, "cholesky", x=np.ones((3, 3), F32))


@pytest.mark.parametrize(("shape", "dtype"), SQUARES)
def test_slogdet(client, rng, shape, dtype):
    n = shape[-1]  # Orthogonal matrices with scaled columns have well-conditioned determinants.
    x = (np.linalg.qr(rng.standard_normal(shape))[0] * rng.uniform(-9, 9, n)).astype(dtype)
    client.put("x", x)
    client.finish({"op": "slogdet", "x": "x", "out": "log", "sign": "sign"})
    sign, log = np.linalg.slogdet(x.astype(F64))
    assert_array_equal(client.get("sign"), sign.astype(dtype), strict=True)
    assert_allclose(client.get("log"), log, rtol=0, atol=32 * n * np.finfo(dtype).eps)


def test_a_singular_matrix_has_the_sign_zero(client):
    x = [[[1, 2, 3], [2, 4, 6], [0, 1, 1]], [[0] * 3] * 3, [[0, 1, 0], [1, 0, 0], [0, 0, 1]]]
    results = client.run({"op": "slogdet", "x": x, "sign": "_sign", "return": ["_sign"]})
    assert results["result"].tolist() == [-np.inf, -np.inf, 0]
    assert results["_sign"].tobytes() == F32([0, 0, -1]).tobytes()


def check_qr(client, x, roundings=32):
    client.put("x", x)
    client.finish({"op": "qr", "x": "x", "out": "q", "r": "r"})
    q, r = client.get("q"), client.get("r")
    *batch, m, n = x.shape
    k, tolerance = min(m, n), roundings * np.finfo(x.dtype).eps
    assert (q.shape, r.shape) == ((*batch, m, k), (*batch, k, n))
    assert q.dtype == r.dtype == x.dtype
    assert not np.tril(r, -1).any()
    q = q.astype(F64)
    assert abs(transposed(q) @ q - np.eye(k)).max() <= tolerance
    scale = abs(x).max(axis=-2, keepdims=True).astype(F64).clip(min=1e-300)
    errors = np.linalg.norm(q @ (r / scale) - x / scale, axis=-2)
    assert (errors <= tolerance * np.linalg.norm(x / scale, axis=-2)).all()
    return r


# One panel for many teams, a wide matrix, and chunks that divide the rows.
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((70, 3, 3), F32),
        ((2, 24, 100), F32),
        ((2, 2000, 24), F32),
        rare((2, 37, 35), F64),
    ],
)
def test_qr(client, rng, shape, dtype):
    check_qr(client, rng.standard_normal(shape).astype(dtype))


def test_qr_of_awkward_matrices(client, rng):
    rows, dtype = 1031, F32  # The last chunk is padded.
    x = rng.standard_normal((rows, 24))
    u, _, vt = np.linalg.svd(x, full_matrices=False)
    huge = np.finfo(dtype).max ** 0.8
    awkward = [
        u * np.logspace(0, -20, 24) @ vt,
        x[:, :2] @ rng.standard_normal((2, 24)),
        np.ones_like(x),
        np.zeros_like(x),
        np.eye(rows, 24)[::-1],
        np.vander(np.linspace(0, 1, rows), 24),
        x * huge,
        x / huge,
        x * huge ** rng.integers(-1, 2, 24),
    ]
    # The rounding errors of a sum of equal terms do not cancel.
    check_qr(client, np.array(awkward, dtype), roundings=rows / 2)


def test_qr_forms_q_only_if_it_is_read(client, rng):
    r = check_qr(client, rng.standard_normal((2, 2000, 24), F32))
    alone = {"op": "qr", "x": "x", "out": "_q", "r": "r"}
    client.finish(alone)
    assert_array_equal(client.get("r"), r)
    steps = len(explain(client, alone)["steps"])
    assert steps < len(explain(client, alone | {"out": "q"})["steps"])
    ops = [alone, {"op": "matmul", "a": "_q", "b": "r", "out": "again"}]
    client.finish({"ops": ops})
    assert_allclose(client.get("again"), client.get("x"), atol=1e-4)


def test_views_and_expressions_go_in_and_out(client, rng):
    x = positive_definite(rng, (2, 3, 3), F32)
    client.put("x", x)
    ops = [
        {"op": "slice", "x": "x", "slices": [[None, None, -1]], "out": "_reversed"},
        {"op": "cholesky", "x": "_reversed", "out": "_l"},
        {"op": "transpose", "x": "_l", "axes": [0, 2, 1], "out": "_u"},
        {"op": "solve", "a": "_l", "b": [1, 2, 3], "triangular": "lower"},
        {"op": "reshape", "x": "_", "shape": [2, 3, 1]},
        {"op": "solve", "a": "_u", "b": "_", "triangular": "upper"},
        {"op": "map", "expr": "_ * 2"},
    ]
    expected = 2 * np.linalg.solve(x[::-1], np.array([[[1], [2], [3]]]))
    assert_allclose(client.run({"ops": ops})["result"], expected, atol=1e-4)


def test_in_a_loop(client):
    """Each round of the QR algorithm brings a symmetric matrix nearer to its eigenvalues."""
    x = F32([[8, 1, 2], [1, 3, 1], [2, 1, 1]])
    client.put("x", x)
    turn = [
        {"op": "qr", "x": "x", "out": "_q", "r": "_r"},
        {"op": "matmul", "a": "_r", "b": "_q", "out": "x"},
    ]
    client.finish({"op": "repeat", "max": 10, "ops": turn * 2})
    assert_allclose(client.get("x"), np.diag(np.linalg.eigvalsh(x)[::-1]), atol=1e-4)


@pytest.mark.parametrize(("given", "result"), [("f2", "f2"), rare("u1", "f4")])
def test_other_dtypes(client, given, result):
    x = np.array([[4, 2], [2, 10]], given)
    assert_array_equal(
        client.compute("cholesky", x=x), np.array([[2, 0], [1, 3]], result), strict=True
    )


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3)])
def test_empty_matrices(client, shape):
    x = np.zeros(shape, F32)
    assert client.compute("cholesky", x=x).shape == shape
    assert client.compute("solve", a=x, b=x).shape == shape
    client.put("x", x)
    client.finish({"op": "slogdet", "x": "x", "out": "log", "sign": "sign"})
    assert_array_equal(client.get("log"), np.zeros(shape[:-2], F32), strict=True)
    assert_array_equal(client.get("sign"), np.ones(shape[:-2], F32), strict=True)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 3, 2)])
def test_qr_of_empty_matrices(client, shape):
    client.zeros("x", shape)
    client.finish({"op": "qr", "x": "x", "out": "q", "r": "r"})
    q, r = np.linalg.qr(np.zeros(shape))
    assert (client.get("q").shape, client.get("r").shape) == (q.shape, r.shape)


@pytest.mark.parametrize(
    ("job", "field", "words"),
    [
        ({"op": "qr", "x": [1, 2]}, "x", "two axes"),
        ({"op": "cholesky", "x": [[1, 2]]}, "x", "not square"),
        ({"op": "slogdet", "x": [[1, 2]]}, "x", "not square"),
        ({"op": "solve", "a": [[1, 2]], "b": [1]}, "a", "not square"),
        ({"op": "solve", "a": [[1]], "b": 1}, "b", "single number"),
        ({"op": "solve", "a": [[1]], "b": [1, 2]}, "b", "2 rows"),
        ({"op": "solve", "a": [[[1]]] * 2, "b": [[[1]]] * 3}, "b", "do not broadcast"),
    ],
)
def test_a_bad_shape_is_named(client, job, field, words):
    assert client.refused(job, "shape_mismatch", words)["pointer"] == f"/{field}"


def test_a_job_factors_only_so_many_columns(client):
    ops = [{"op": "fill", "shape": [1024, 1024], "out": "_x"}, *[{"op": "qr", "x": "_x"}] * 129]
    client.refused({"ops": ops}, "too_large", "131072")


def batch_program(shape, *ops):
    return {"params": {"x": {"shape": shape}}, "ops": list(ops), "batch": "n"}


INDEPENDENT = {
    "solve": [{"op": "solve", "a": "x", "b": [1, 2, 3]}],
    "many sides": [{"op": "solve", "a": [[2, 1, 0], [1, 3, 0], [0, 0, 1]], "b": "x"}],
    "cholesky": [{"op": "cholesky", "x": "x"}],
    "slogdet": [{"op": "slogdet", "x": "x"}],
    "a smaller R": [
        {"op": "slice", "x": "x", "slices": [None, None, [0, 2]]},
        {"op": "qr", "x": "_", "r": "_r"},
        {"op": "map", "expr": "_r"},
    ],
}


@pytest.mark.parametrize("ops", INDEPENDENT.values(), ids=INDEPENDENT)
def test_calls_on_batches_of_matrices_merge(client, rng, ops):
    put_program(client, "p", batch_program(["n", 3, 3], *ops))
    calls = [call("p", x=positive_definite(rng, (rows, 3, 3), F32)) for rows in (2, 3)]
    for alone, job in zip(calls, finish_all(client, calls), strict=True):
        assert job["merged"] == 2
        assert_array_equal(outputs_of(job)["result"], client.run(alone)["result"], strict=True)


def test_the_rows_of_one_matrix_are_not_a_batch(client):
    program = batch_program(["n", 3], {"op": "qr", "x": "x"})
    try_put(client, "p", program).problem("invalid_argument", '"batch"')
