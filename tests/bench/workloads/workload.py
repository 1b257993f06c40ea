"""One piece of work, said to each side, and the ways to tell whether a result is right."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from comparison import WrongResultError, require_within
from server import Json

from workloads.ggml import Graph
from workloads.inputs import Input

# Of the worst element's error, relative to the largest magnitude in the result. For 16-bit dtypes
# this is a few roundings of the result, and for the others those of a long sum.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 1e-2}


@dataclass(frozen=True)
class Result:
    """What a side computed, and how far from exact it may be."""

    values: torch.Tensor | None
    indices: torch.Tensor | None
    tolerance: float


@dataclass(frozen=True)
class Workload:
    """The functions take the inputs as tensors, in order."""

    inputs: dict[str, Input]
    # In these, "$x" is the input x. They leave "$values", "$indices" or both.
    ops: list[Json]
    dtype: str  # Of the values.
    pytorch: Callable[..., object]
    # Takes a Result first. Returns its error, or raises WrongResultError.
    check: Callable[..., float]
    memory_bound: bool
    # Turns the inputs into those of `pytorch`, outside its time.
    for_pytorch: Callable[..., list[torch.Tensor]] | None = None
    ggml: Graph | None = None  # None if llama.cpp has no such op.
    # The ratio to PyTorch that the sweep counts as a tie. It is over 1 if we have less to read.
    par: float = 1
    max_temporary_bytes: int | None = None  # More than this means that the ops were not fused.


def widen(tensor: torch.Tensor) -> torch.Tensor:
    """In a dtype whose rounding errors are negligible beside those of the tensor's own."""
    if not tensor.is_floating_point():
        return tensor
    return tensor.float() if tensor.itemsize == 2 else tensor.double()


def require_close(values: torch.Tensor | None, expected: torch.Tensor, tolerance: float) -> float:
    """Compares every element, and returns the worst error. Integers must be equal."""
    if values is None or values.shape != expected.shape:
        raise WrongResultError(f"the result does not have the shape {list(expected.shape)}")
    if not expected.is_floating_point():
        return require_within((values != expected).count_nonzero().item(), 0)
    error = (values - expected).abs_().max() / expected.abs().max()
    return require_within(error.item(), tolerance)


def matches(reference: Callable[..., torch.Tensor]) -> Callable[..., float]:
    """The check that the values are those of a function of the widened inputs."""
    return lambda result, *inputs: require_close(
        result.values, reference(*map(widen, inputs)), result.tolerance
    )


def require_best(result: Result, scores: torch.Tensor, k: int) -> float:
    """Checks a top k. Near ties may go either way, so the indices are judged by their scores."""
    assert result.indices is not None
    best, indices = scores.topk(k).values, result.indices.long()
    if indices.min() < 0 or indices.max() >= scores.shape[-1]:
        raise WrongResultError("an index is out of range")
    if (indices.sort().values.diff() == 0).any():
        raise WrongResultError("an index is repeated")
    chosen = scores.gather(-1, indices)
    if result.values is None:  # With no values, the indices need not be in order.
        return require_close(chosen.sort(descending=True).values, best, result.tolerance)
    return max(require_close(each, best, result.tolerance) for each in (chosen, result.values))
