"""Functions that make arrays."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuserve._array import DLPACK_HOST, Array
from gpuserve._convert import as_device, as_node, as_nodes, to_numpy
from gpuserve._dtypes import DType, Scalar, as_dtype, bool_, check_fits, int64, is_float, uint64
from gpuserve._lazy import build, operators
from gpuserve._lazy.graph import Node
from gpuserve._remote.device import Device
from gpuserve._standard.axes import as_shape


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """Uploads a NumPy array, a nested list or a number. Later changes to `obj` are not seen."""
    wanted = None if dtype is None else as_dtype(dtype)
    if isinstance(obj, Array):
        moved = obj if device is None else obj.to_device(device)
        if not copy and moved is obj and (wanted is None or wanted == obj.dtype):
            return obj
        obj = moved
    if copy is False:
        raise ValueError("this needs a copy, on the device; leave out copy=False")
    return Array(as_node(obj, device, wanted), scalar=False)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("this needs a copy, on the device; leave out copy=False")
    on_host = tuple(x.__dlpack_device__()) == DLPACK_HOST
    return asarray(np.from_dlpack(x) if on_host else np.from_dlpack(x, device="cpu"), device=device)


def _float_by_default(dtype: DTypeLike | None, device: Device) -> DType:
    return device.default_float if dtype is None else as_dtype(dtype)


def full(
    shape: int | Sequence[int],
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    value = as_node(fill_value, device, None if dtype is None else as_dtype(dtype))
    if isinstance(value.source, np.ndarray) and not value.shape:
        value = build.full(value.device, value.dtype, as_shape(shape), to_numpy(value).item())
    return Array(build.broadcast(value, as_shape(shape)), scalar=False)


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    return full(shape, 0, _float_by_default(dtype, as_device(device)), device=device)


def ones(
    shape: int | Sequence[int], dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    return full(shape, 1, _float_by_default(dtype, as_device(device)), device=device)


def empty(
    shape: int | Sequence[int], dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    """The same as `zeros`, which costs nothing until it is stored."""
    return zeros(shape, dtype, device=device)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    like = x if isinstance(x, Array) else np.asarray(x)
    device = device or (x.device if isinstance(x, Array) else None)
    return full(like.shape, fill_value, like.dtype if dtype is None else dtype, device=device)


def zeros_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    return full_like(x, 0, dtype, device=device)


def ones_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    return full_like(x, 1, dtype, device=device)


def empty_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    return full_like(x, 0, dtype, device=device)


def _number(value: Any) -> Scalar:
    number: Scalar = value.item() if isinstance(value, Array | np.generic | np.ndarray) else value
    return number


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    device = as_device(device)
    first, end, step = map(_number, (0, start, step) if stop is None else (start, stop, step))
    if step == 0:
        raise ValueError("the step is 0, and must be positive or negative")
    if isinstance(first, int) and isinstance(end, int) and isinstance(step, int):
        wanted = int64 if dtype is None else as_dtype(dtype)
        count = max(-((first - end) // step), 0)
        if not is_float(wanted):
            return Array(_whole_steps(device, first, step, count, wanted))
    else:
        wanted = _float_by_default(dtype, device)
        count = max(math.ceil((end - first) / step), 0)
    return Array(build.cast(_float_steps(device, first, step, count), wanted))


def _whole_steps(device: Device, first: int, step: int, count: int, dtype: DType) -> Node:
    for end in (first, first + (count - 1) * step) if count else ():
        check_fits(end, dtype)
    node = build.indices(device, count)
    if (first, step) != (0, 1):  # Unsigned arithmetic wraps to the right value in any dtype.
        operands: list[Node | Scalar] = [node, step % 2**64, first % 2**64]
        node = build.expression("{0} * {1} + {2}", uint64, operands, [uint64] * 3)
    return build.cast(node, dtype)


def _float_steps(device: Device, first: float, step: float, count: int) -> Node:
    wide = device.default_float
    operands: list[Node | Scalar] = [build.indices(device, count), step, first]
    return build.expression("where({0} == 0, {2}, {0} * {1} + {2})", wide, operands, [wide] * 3)


def linspace(
    start: float,
    stop: float,
    /,
    num: int = 50,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    device = as_device(device)
    first, last, (count,) = float(start), float(stop), as_shape(num)
    parts = max(count - endpoint, 1)
    step = (last - first) / parts if math.isfinite(last - first) else last / parts - first / parts
    node = _float_steps(device, first, step, count)
    if endpoint and count > 1:
        node = operators.where(operators.equal(build.indices(device, count), parts), last, node)
    wanted = _float_by_default(dtype, device)
    if not is_float(wanted):
        node = build.formula("floor({0})", node.dtype, node)
    return Array(build.cast(node, wanted))


def _compare_with_diagonal(device: Device, rows: int, columns: int, symbol: str, k: int) -> Node:
    row = build.reshape(build.indices(device, rows), (rows, 1))
    k = min(max(operator.index(k), -rows), columns)
    template = f"{{1}} - {{0}} {symbol} {{2}}"
    return build.formula(template, bool_, row, build.indices(device, columns), k)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    device = as_device(device)
    rows, columns = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    diagonal = _compare_with_diagonal(device, rows, columns, "==", k)
    return Array(build.cast(diagonal, _float_by_default(dtype, device)))


def _triangle(x: ArrayLike, symbol: str, k: int) -> Array:
    node = as_node(x)
    if len(node.shape) < 2:
        raise ValueError(f"a triangle needs 2 axes, and the shape is {node.shape}")
    kept = _compare_with_diagonal(node.device, node.shape[-2], node.shape[-1], symbol, k)
    return Array(operators.where(kept, node, False))


def tril(x: ArrayLike, /, k: int = 0) -> Array:
    return _triangle(x, "<=", k)


def triu(x: ArrayLike, /, k: int = 0) -> Array:
    return _triangle(x, ">=", k)


def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing is {indexing!r}, and must be "xy" or "ij"')
    nodes = as_nodes(*arrays)
    places = list(range(len(nodes)))
    if indexing == "xy":
        places[:2] = places[:2][::-1]
    shape = tuple(nodes[place].size for place in places)
    lines = [
        build.reshape(node, build.replaced((1,) * len(shape), place, node.size))
        for node, place in zip(nodes, places, strict=True)
    ]
    return tuple(Array(build.broadcast(line, shape)) for line in lines)
