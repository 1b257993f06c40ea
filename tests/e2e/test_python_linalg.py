"""The Python package's linear algebra, against NumPy's."""

import re

import numpy as np
import pytest

from harness.arrays import assert_same, compare, exhaustive, needs_numpy_2

pytestmark = pytest.mark.usefixtures("gs")

# In these, s is positive definite, a is square, and t is tall. Factors are compared by their
# products or their magnitudes, since their signs are free.
CASES = {
    "solving": [
        "la.cholesky(s), la.cholesky(s, upper=True), la.inv(a), la.solve(a, t.mT)",
        "la.solve(a, xp.ones(a.shape[-1], a.dtype)), la.slogdet(a), la.det(a / 4)",
        "la.matrix_power(a / 4, 5), la.matrix_power(a, 0), la.matrix_power(a, -2)",
    ],
    "factoring": [
        "q, r = la.qr(t); q @ r, abs(r), q.mT @ q",
        "q, r = la.qr(t, mode='complete'); q @ r, abs(r), q.mT @ q",
        "w, v = la.eigh(s); w, v * w[..., None, :] @ v.mT, la.eigvalsh(s)",
        "u, w, v = la.svd(t.mT, full_matrices=False); w, u * w[..., None, :] @ v, la.svdvals(t)",
        "u, w, v = la.svd(t); u.mT @ u, u[..., : w.shape[-1]] * w[..., None, :] @ v",
        "la.pinv(t), la.matrix_rank(t), la.matrix_rank(xp.ones_like(t))",
    ],
    "products": [
        "la.matmul(t, a), la.matrix_transpose(t), la.vecdot(a, s), la.tensordot(a, s, axes=a.ndim)",
        "la.diagonal(t, offset=-1), la.trace(a, offset=1), la.cross(a[..., :3], s[..., :3])",
        "la.outer(xp.ravel(a)[:3], xp.ravel(t)[:2])",
    ],
    "norms": [
        "[la.vector_norm(t, axis=-1, ord=order) for order in (2, 1, 0, 3, np.inf, -np.inf)]",
        "[la.matrix_norm(t, ord=order) for order in ('fro', 'nuc', 1, -1, 2, -2, np.inf)]",
        "la.norm(t), la.norm(t, 1, -1, True), la.norm(t, 1, (-1, -2), True)",
    ],
}


def test_every_function_has_a_case(gs):
    covered = set(re.findall(r"la\.(\w+)\(", str(CASES)))
    assert set(gs.linalg.__all__) - covered == {"eig", "eigvals", "solve_triangular"}


@needs_numpy_2
@pytest.mark.parametrize(
    "kind", [kind if kind == "products" else exhaustive(kind) for kind in CASES]
)
@pytest.mark.parametrize(
    ("batch", "side", "dtype"),
    [((), 4, "float64"), exhaustive((2,), 17, "float32")],
    ids=str,
)
def test_functions(rng, kind, batch, side, dtype):
    def noise(rows):
        return (rng.uniform(-0.5, 0.5, (*batch, rows, side)) + 4 * np.eye(rows, side)).astype(dtype)

    a = noise(side)
    for code in CASES[kind]:
        compare(f"la = xp.linalg; {code}", a=a, s=a @ a.mT, t=noise(side + 3))


@needs_numpy_2
def test_empty_matrices():
    code = "la.inv(a), la.det(a), la.cholesky(a), la.qr(t), la.svdvals(t), la.pinv(t), t @ t.mT"
    for a, t in ((0, 0), (3, 0)), ((0, 2, 2), (0, 3, 2)):
        compare(f"la = xp.linalg; {code}", a=np.ones(a), t=np.ones(t))


def test_solve_triangular_reads_one_triangle(gs, rng):
    a, b = rng.random((4, 4)) + 4 * np.eye(4), rng.random(4)
    assert_same(gs.linalg.solve_triangular(a, b), np.linalg.solve(np.triu(a), b))
    assert_same(gs.linalg.solve_triangular(a, b, lower=True), np.linalg.solve(np.tril(a), b))


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", ["float64", "float32", "int64"])
def test_the_determinant_of_whole_numbers_is_exact(gs, rng, dtype):
    a = rng.integers(-9, 10, (50, 3, 3))
    a[0] = np.arange(1, 10).reshape(3, 3)
    want = np.sum(a[:, 0] * np.cross(a[:, 1], a[:, 2]), axis=1)
    assert gs.linalg.det(a.astype(dtype)).tolist() == want.tolist()


def test_svd_of_a_tall_matrix_downloads_only_a_small_square(gs, rng, monkeypatch):
    sizes = []

    def record(module, name):
        def recorded(*arguments):
            array = original(*arguments)
            sizes.append(array.size)
            return array

        original = getattr(module, name)
        monkeypatch.setattr(module, name, recorded)

    data = rng.standard_normal((200, 4))
    record(gs._remote.transfers, "download")
    record(gs._remote.jobs, "from_tensor")
    u, values, vh = gs.linalg.svd(data, full_matrices=False)
    gs.evaluate(u, gs.linalg.svdvals(data.T))
    assert set(sizes) == {4 * 4}
    assert_same(u * values @ vh, data)


def test_mistakes(gs):
    for function in gs.linalg.inv, gs.linalg.cholesky:
        for shape in (4, 4), (4, 3), (4,):
            with pytest.raises(np.linalg.LinAlgError):
                function(gs.zeros(shape))
    for function in gs.linalg.eig, gs.linalg.eigvals:
        with pytest.raises(NotImplementedError, match="symmetric"):
            function(gs.eye(2))
