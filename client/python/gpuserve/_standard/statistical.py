"""Reductions, running totals and differences."""

import builtins
import operator
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from gpuserve._array import Array
from gpuserve._convert import as_node
from gpuserve._dtypes import NAMES, DType, as_dtype, bool_, int64
from gpuserve._lazy import build, operators
from gpuserve._lazy.graph import Node
from gpuserve._standard.axes import Axes, axis_tuple, one_axis
from gpuserve._standard.manipulation import concat

NEED_AN_ELEMENT = "min", "max", "argmin", "argmax"


def reduction(fn: str, x: Node, axis: Axes, keepdims: bool, dtype: DType, **fields: Any) -> Array:
    axes = axis_tuple(axis, len(x.shape))
    if fn in NEED_AN_ELEMENT and builtins.any(x.shape[at] == 0 for at in axes):
        raise ValueError(f"{fn} needs an element, and the shape is {x.shape}")
    node = build.reduce(fn, x, sorted(axes), dtype, **fields)
    if keepdims:
        node = build.reshape(node, tuple(1 if at in axes else n for at, n in enumerate(x.shape)))
    return Array(node)


def _for_total(x: ArrayLike, dtype: DTypeLike | None) -> tuple[Node, DType]:
    """Returns the terms of a sum or a product, and its dtype."""
    if dtype is not None:
        return as_node(x, dtype=as_dtype(dtype)), as_dtype(dtype)
    node = as_node(x)
    return node, operators.sum_dtype(node.dtype)


def total(
    fn: str, x: ArrayLike, axis: Axes, dtype: DTypeLike | None, keepdims: bool, **fields: Any
) -> Array:
    node, wanted = _for_total(x, dtype)
    return reduction(fn, node, axis, keepdims, wanted, **fields)


def moment(
    fn: str, x: ArrayLike, axis: Axes, dtype: DTypeLike | None, keepdims: bool, **fields: Any
) -> Array:
    node = as_node(x)
    usual = operators.float_dtype(node)
    return reduction(
        fn, node, axis, keepdims, usual if dtype is None else as_dtype(dtype), **fields
    )


def spread(
    fn: str, x: ArrayLike, axis: Axes, keepdims: bool, correction: float, skip_nan: bool = False
) -> Array:
    """`var` or `std`. The daemon takes only a whole correction, so any other scales the result."""
    a, correction = Array(as_node(x)), float(correction)
    if correction.is_integer() and abs(correction) < 2**63:
        return moment(fn, a, axis, None, keepdims, ddof=int(correction), skip_nan=skip_nan or None)
    plain = spread(fn, a, axis, keepdims, 0, skip_nan)
    counted = a == a if skip_nan else Array(build.full(a.device, bool_, a.shape, True))
    count = count_nonzero(counted, axis, keepdims=keepdims)
    factor = count / (count - correction).clip(0)
    return (plain * (factor**0.5 if fn == "std" else factor)).astype(plain.dtype)


def extreme(fn: str, x: ArrayLike, axis: Axes, keepdims: bool, **fields: Any) -> Array:
    node = as_node(x)
    return reduction(fn, node, axis, keepdims, int64 if "arg" in fn else node.dtype, **fields)


def sum(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    return total("sum", x, axis, dtype, keepdims)


def prod(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    return total("prod", x, axis, dtype, keepdims)


def mean(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    return moment("mean", x, axis, dtype, keepdims)


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float = 0,
) -> Array:
    """`ddof` is NumPy's name for `correction`."""
    return spread("var", x, axis, keepdims, correction or ddof)


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float = 0,
) -> Array:
    """`ddof` is NumPy's name for `correction`."""
    return spread("std", x, axis, keepdims, correction or ddof)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return extreme("min", x, axis, keepdims)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return extreme("max", x, axis, keepdims)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return extreme("argmin", x, axis, keepdims)


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return extreme("argmax", x, axis, keepdims)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return reduction("all", as_node(x), axis, keepdims, bool_)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return reduction("any", as_node(x), axis, keepdims, bool_)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return reduction("sum", build.cast(as_node(x), bool_), axis, keepdims, int64)


def _cumulative(
    fn: str, x: ArrayLike, axis: int | None, dtype: DTypeLike | None, include_initial: bool
) -> Array:
    node, wanted = _for_total(x, dtype)
    if axis is None and len(node.shape) > 1:
        raise ValueError(f"the shape is {node.shape}, so an axis must be given")
    node = node if node.shape else build.flatten(node)
    axis = one_axis(axis or 0, len(node.shape))
    node = build.one("scan", wanted, node.shape, fn=fn, x=node, axis=axis, dtype=NAMES[wanted])
    if include_initial:
        first = build.full(node.device, wanted, build.replaced(node.shape, axis, 1), fn == "prod")
        node = build.concat([first, node], axis)
    return Array(node)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    return _cumulative("sum", x, axis, dtype, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    return _cumulative("prod", x, axis, dtype, include_initial)


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    node = as_node(x)
    axis = one_axis(axis, len(node.shape))
    if operator.index(n) < 0:
        raise ValueError(f"n is {n}, and must be 0 or more")

    def margin(given: ArrayLike | None) -> list[Array]:
        if given is None or n == 0:
            return []
        part = as_node(given, node.device)
        return [
            Array(
                part if part.shape else build.broadcast(part, build.replaced(node.shape, axis, 1))
            )
        ]

    node = concat([*margin(prepend), Array(node), *margin(append)], axis)._node
    difference = operators.not_equal if node.dtype == bool_ else operators.subtract
    for _ in range(builtins.min(n, node.shape[axis])):
        extent = node.shape[axis]
        later, earlier = range(1, extent), range(extent - 1)
        node = difference(
            build.slice_axis(node, axis, later), build.slice_axis(node, axis, earlier)
        )
    return Array(node)
