"""Solves A x = b by conjugate gradients, in f64, with the whole loop in one job.

A loop of array code would ask the daemon after each iteration whether it had converged. So this is
written as ops, whose `repeat` tests that on the device.
"""

from typing import Any

import command_line

# isort: split
import numpy as np
from numpy.typing import NDArray

import gpuserve as gs

Json = dict[str, Any]
Floats = NDArray[np.float64]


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
    device: gs.Device, a: Floats, b: Floats, tolerance: float = 1e-12, max_iterations: int = 1000
) -> tuple[Floats, int]:
    """Returns x and the number of iterations. `a` must be symmetric and positive definite."""
    gs.save("A", a, device=device)
    gs.save("b", b, device=device)
    ops = solver_ops(len(b), tolerance, max_iterations)
    job = device.run({"ops": ops, "return": ["_x", "_converged"]})
    if not job["outputs"]["_converged"]:
        raise ArithmeticError(f"no convergence in {job['iterations']} iterations")
    return job["outputs"]["_x"], job["iterations"]


def random_problem(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    m = rng.standard_normal((size, size))
    return m @ m.T / size + 0.1 * np.eye(size), rng.standard_normal(size)


def main() -> None:
    parser = command_line.make_parser(__doc__)
    parser.add_argument("--size", type=command_line.positive, default=1000, help="(default: 1000)")
    args = parser.parse_args()

    a, b = random_problem(args.size, np.random.default_rng(0))
    x, iterations = solve(command_line.connect(args), a, b)
    exact = np.linalg.solve(a, b)
    error = np.linalg.norm(x - exact) / np.linalg.norm(exact)
    print(f"{args.size} unknowns in {iterations} iterations")
    print(f"relative difference from numpy.linalg.solve: {error:.1e}")


if __name__ == "__main__":
    command_line.run(main, ArithmeticError)
