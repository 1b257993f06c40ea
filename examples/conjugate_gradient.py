"""Solves A x = b by conjugate gradients, in f64, with the whole loop in one job."""

import sys

import numpy as np

from gpuserve_http import Array, Client, GpuserveError, Json, command_line, positive


def assign(name: str, expr: str, **inputs: float) -> Json:
    return {"op": "map", "expr": expr, "inputs": inputs, "out": name}


def dot(name: str, u: str, v: str) -> Json:
    return {"op": "reduce", "fn": "sum", "expr": f"{u} * {v}", "out": name}


def solver_ops(size: int, tolerance: float, max_iterations: int) -> list[Json]:
    """Reads the buffers A and b. Leaves the answer in _x, and sets _converged if it converged."""
    iteration = [
        {"op": "matmul", "a": "A", "b": "_p", "out": "_Ap"},
        dot("_pAp", "_p", "_Ap"),
        assign("_step", "where(_rr > 0, _rr / _pAp, 0)"),  # Avoids 0 / 0 when b is zero.
        assign("_x", "_x + _step * _p"),
        assign("_r", "_r - _step * _Ap"),
        dot("_next_rr", "_r", "_r"),
        assign("_p", "_r + _next_rr / _rr * _p"),
        assign("_rr", "_next_rr"),
        assign("_converged", "_rr <= tolerance**2 * _bb", tolerance=tolerance),
    ]
    return [
        {"op": "fill", "shape": [size], "value": 0, "dtype": "f64", "out": "_x"},
        assign("_r", "b"),  # The residual, b - A x.
        assign("_p", "b"),  # The direction of the next step.
        dot("_bb", "b", "b"),
        assign("_rr", "_bb"),
        # What one iteration writes, the next one reads.
        {"op": "repeat", "ops": iteration, "max": max_iterations, "until": "_converged"},
    ]


def solve(
    client: Client, a: Array, b: Array, tolerance: float = 1e-12, max_iterations: int = 1000
) -> tuple[Array, int]:
    """Returns x and the number of iterations. `a` must be symmetric and positive definite."""
    client.put("A", a.astype(np.float64))
    client.put("b", b.astype(np.float64))
    job = client.run(solver_ops(len(b), tolerance, max_iterations), ["_x", "_converged"])
    if not job["outputs"]["_converged"]:
        raise ArithmeticError(f"no convergence in {job['iterations']} iterations")
    return job["outputs"]["_x"], job["iterations"]


def random_problem(size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    m = rng.standard_normal((size, size))
    return m @ m.T / size + 0.1 * np.eye(size), rng.standard_normal(size)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--size", type=positive, default=1000, help="(default: %(default)s)")
    args = parser.parse_args()

    a, b = random_problem(args.size, np.random.default_rng(0))
    x, iterations = solve(Client(args.url, args.namespace), a, b)
    exact = np.linalg.solve(a, b)
    error = np.linalg.norm(x - exact) / np.linalg.norm(exact)
    print(f"{args.size} unknowns in {iterations} iterations")
    print(f"relative difference from numpy.linalg.solve: {error:.1e}")


if __name__ == "__main__":
    try:
        main()
    except GpuserveError as error:
        sys.exit(str(error))
