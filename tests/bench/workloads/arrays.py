"""Workloads that pass over an array: maps, reductions, scans, norms, softmax, sorts and gather."""

from collections.abc import Callable

import torch
from torch.nn import functional

from workloads import ggml
from workloads.inputs import DTYPES, Input
from workloads.workload import Result, Workload, matches, require_best, require_close

EPSILON = 1e-5
SMALL_K = 64  # Up to this k, a top-k's time is that of reading its input.

# Each one's expression, its function in PyTorch, and its op in ggml if there is one. All but
# "swiglu" are a single kernel in PyTorch too, so that fusion does not decide the ratio.
MAPS: dict[str, tuple[str, Callable[..., torch.Tensor], str | None]] = {
    "add": ("$x + $y", torch.add, "add"),
    "multiply": ("$x * $y", torch.mul, "mul"),
    "add_bias": ("$x + $row", torch.add, "add"),
    "scale_rows": ("$x * $column", torch.mul, "mul"),
    "compare": ("$x > $y", torch.gt, None),
    "maximum": ("max($x, $y)", torch.maximum, None),
    "where": ("where($mask, $x, $y)", lambda x, y, mask: torch.where(mask, x, y), None),
    "relu": ("relu($x)", torch.relu, None),
    "gelu": ("gelu($x)", functional.gelu, "gelu_erf"),
    "silu": ("silu($x)", functional.silu, "silu"),
    "swiglu": ("silu($x) * $y", lambda x, y: functional.silu(x) * y, None),
    "exp": ("exp($x)", torch.exp, None),
    "tanh": ("tanh($x)", torch.tanh, None),
    "sigmoid": ("sigmoid($x)", torch.sigmoid, None),
    "sin": ("sin($x)", torch.sin, None),
}

REDUCTIONS: dict[str, Callable[[torch.Tensor, int | None], torch.Tensor]] = {
    "sum": torch.sum,
    "mean": torch.mean,
    "max": lambda x, axis: x.amax(() if axis is None else axis),
    "argmax": torch.argmax,
    "var": lambda x, axis: x.var(axis, correction=0),
    "norm": lambda x, axis: torch.linalg.vector_norm(x, dim=axis),
}


def ggml_rows(build: Callable[..., ggml.Pointer], x: Input) -> ggml.Graph | None:
    """A graph that takes the inputs as they are, and whose result has the type of x."""
    dtype = DTYPES[x.dtype]
    if dtype not in ggml.TYPES:
        return None
    return ggml.Graph(
        lambda *inputs: [*map(ggml.plain, inputs)], build, dtype, lambda flat: flat.view(x.shape)
    )


def elementwise(fn: str, dtype: str, rows: int, width: int) -> Workload:
    expr, function, ggml_op = MAPS[fn]
    x = Input((rows, width), dtype)
    operands = {
        "x": x,
        "y": x,
        "row": Input((width,), dtype),
        "column": Input((rows, 1), dtype),
        "mask": Input(x.shape, "bool"),
    }
    return Workload(
        {name: operand for name, operand in operands.items() if f"${name}" in expr},
        [{"op": "map", "expr": expr, "out": "$values"}],
        "bool" if fn == "compare" else dtype,
        function,
        matches(function),
        memory_bound=True,
        ggml=ggml_rows(lambda lib, *args: getattr(lib, ggml_op)(*args), x) if ggml_op else None,
    )


def cast(dtype: str, to: str, rows: int, width: int) -> Workload:
    return Workload(
        {"x": Input((rows, width), dtype)},
        [{"op": "map", "expr": "$x", "dtype": to, "out": "$values"}],
        to,
        lambda x: x.to(DTYPES[to]),
        matches(lambda x: x.double()),
        memory_bound=True,
    )


def transpose(dtype: str, rows: int, width: int) -> Workload:
    return Workload(
        {"x": Input((rows, width), dtype)},
        [{"op": "transpose", "x": "$x", "out": "$values"}],
        dtype,
        lambda x: x.T.contiguous(),
        matches(lambda x: x.T),
        memory_bound=True,
    )


def reduction(fn: str, dtype: str, rows: int, width: int, axis: int | None) -> Workload:
    is_integer = not DTYPES[dtype].is_floating_point
    result_dtype = "i64" if fn == "argmax" or (fn == "sum" and is_integer) else dtype

    def function(x: torch.Tensor) -> torch.Tensor:
        return REDUCTIONS[fn](x, axis)

    return Workload(
        {"x": Input((rows, width), dtype)},
        [{"op": "reduce", "fn": fn, "x": "$x", "axis": axis, "out": "$values"}],
        result_dtype,
        function,
        matches(function),
        memory_bound=True,
    )


def scan(dtype: str, rows: int, width: int, axis: int) -> Workload:
    """A running sum."""
    return Workload(
        {"x": Input((rows, width), dtype)},
        [{"op": "scan", "fn": "sum", "x": "$x", "axis": axis, "out": "$values"}],
        dtype if DTYPES[dtype].is_floating_point else "i64",
        lambda x: x.cumsum(axis),
        matches(lambda x: x.cumsum(axis)),
        memory_bound=True,
    )


def norm(fn: str, dtype: str, rows: int, width: int) -> Workload:
    """`layer_norm` has a weight and a bias, and `rms_norm` only a weight. ggml's take only f32."""
    names = ["weight", "bias"] if fn == "layer_norm" else ["weight"]
    x = Input((rows, width), dtype)

    def function(x: torch.Tensor, *affine: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = getattr(functional, fn)(x, (width,), *affine, eps=EPSILON)
        return result

    fields = {name: f"${name}" for name in names}
    return Workload(
        {"x": x} | {name: Input((width,), dtype) for name in names},
        [{"op": fn, "x": "$x", **fields, "eps": EPSILON, "out": "$values"}],
        dtype,
        function,
        matches(function),
        memory_bound=True,
    )


def softmax(dtype: str, rows: int, width: int) -> Workload:
    return Workload(
        {"x": Input((rows, width), dtype, scale=3)},
        [{"op": "softmax", "x": "$x", "out": "$values"}],
        dtype,
        lambda x: x.softmax(-1),
        matches(lambda x: x.softmax(-1)),
        memory_bound=True,
    )


def sort(dtype: str, rows: int, width: int) -> Workload:
    """With indices, which PyTorch always computes."""

    def check(result: Result, x: torch.Tensor) -> float:
        values, indices = x.sort(stable=True)
        if result.values is None:  # ggml gives only the indices, and is not stable.
            return require_best(Result(None, result.indices, 0), x, width) + require_close(
                x.gather(-1, result.indices.long()), values, 0
            )
        return require_close(result.values, values, 0) + require_close(result.indices, indices, 0)

    graph = ggml.Graph(
        lambda x: [ggml.plain(x)],
        lambda lib, context, x: lib.argsort(context, x, 0),
        torch.int32,
        lambda flat: flat.view(rows, width),
    )
    wide_integers = range(2**31 - 1) if dtype in ("i32", "i64") else None
    return Workload(
        {"x": Input((rows, width), dtype, values=wide_integers)},
        [{"op": "sort", "x": "$x", "out": "$values", "indices": "$indices"}],
        dtype,
        lambda x: x.sort(stable=True),
        check,
        memory_bound=False,
        ggml=graph if dtype == "f32" else None,
    )


def top_k(dtype: str, rows: int, width: int, k: int) -> Workload:
    k = min(k, width)
    return Workload(
        {"x": Input((rows, width), dtype)},
        [{"op": "top_k", "x": "$x", "k": k, "out": "$values", "indices": "$indices"}],
        dtype,
        lambda x: x.topk(k),
        lambda result, x: require_best(Result(result.values, result.indices, 0), x, k),
        memory_bound=k <= SMALL_K,
    )


def gather(dtype: str, rows: int, width: int, picks: int, axis: int) -> Workload:
    shape = (rows, width)
    return Workload(
        {"x": Input(shape, dtype), "index": Input((picks,), "i64", values=range(shape[axis]))},
        [{"op": "gather", "x": "$x", "index": "$index", "axis": axis, "out": "$values"}],
        dtype,
        lambda x, index: x.index_select(axis, index),
        lambda result, x, index: require_close(result.values, x.index_select(axis, index), 0),
        memory_bound=True,
    )
