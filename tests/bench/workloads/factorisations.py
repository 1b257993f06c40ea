"""Workloads that factor a matrix. Each is checked by its residual, in f64."""

import math

import torch
from comparison import WrongResultError, require_within

from workloads.inputs import Input
from workloads.workload import Result, Workload, require_close, widen


def values_of(result: Result, shape: torch.Size) -> torch.Tensor:
    if result.values is None or result.values.shape != shape:
        raise WrongResultError(f"the result does not have the shape {list(shape)}")
    return widen(result.values)


def cholesky(dtype: str, n: int) -> Workload:
    """Both sides read only the lower triangle, so the input need not be symmetric."""

    def check(result: Result, x: torch.Tensor) -> float:
        lower = values_of(result, x.shape)
        if lower.triu(1).any():
            raise WrongResultError("the factor is not lower triangular")
        return require_close((lower @ lower.T).tril(), widen(x).tril(), result.tolerance)

    # The eigenvalues of a random symmetric matrix are within about 2 sqrt(n) of 0.
    return Workload(
        {"x": Input((n, n), dtype, diagonal=3 * math.isqrt(n))},
        [{"op": "cholesky", "x": "$x", "out": "$values"}],
        dtype,
        torch.linalg.cholesky,
        check,
        memory_bound=False,
    )


def solve(dtype: str, n: int) -> Workload:
    """For one vector. The error is the backward error, which the condition number leaves alone."""

    def check(result: Result, a: torch.Tensor, b: torch.Tensor) -> float:
        a, x = widen(a), values_of(result, b.shape)
        error = (a @ x - b).abs().max() / (a.abs().sum(1).max() * x.abs().max())
        return require_within(error.item(), result.tolerance)

    return Workload(
        {"a": Input((n, n), dtype), "b": Input((n,), dtype)},
        [{"op": "solve", "a": "$a", "b": "$b", "out": "$values"}],
        dtype,
        torch.linalg.solve,
        check,
        memory_bound=False,
    )


def qr(dtype: str, rows: int, width: int) -> Workload:
    """Both sides compute Q and R. Q must be orthonormal, and give x with a triangular R."""

    def check(result: Result, x: torch.Tensor) -> float:
        x, q = widen(x), values_of(result, x.shape)
        identity = torch.eye(width, dtype=q.dtype, device=q.device)
        return max(
            require_close(q.T @ q, identity, result.tolerance),
            require_within(
                ((q @ (q.T @ x).triu() - x).norm(dim=0) / x.norm(dim=0)).max().item(),
                result.tolerance,
            ),
        )

    return Workload(
        {"x": Input((rows, width), dtype)},
        [{"op": "qr", "x": "$x", "out": "$values", "r": "_r"}],
        dtype,
        torch.linalg.qr,
        check,
        memory_bound=False,
    )
