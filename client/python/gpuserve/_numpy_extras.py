"""Functions that NumPy code often calls, and that the standard lacks or spells otherwise."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from gpuserve import linalg
from gpuserve._array import Array, as_array
from gpuserve._convert import as_node, as_nodes
from gpuserve._dtypes import int64, is_float
from gpuserve._lazy import build, indexing
from gpuserve._standard import creation, elementwise, manipulation, products, sets, statistical
from gpuserve._standard.axes import Axes
from gpuserve._standard.searching import where


def array(obj: Any, dtype: DTypeLike | None = None) -> Array:
    return creation.asarray(obj, dtype, copy=True)


def ravel(x: ArrayLike, /) -> Array:
    return manipulation.reshape(x, -1) if as_array(x).size else manipulation.reshape(x, 0)


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    return as_array(x).T if axes is None else manipulation.permute_dims(x, axes)


def vstack(arrays: Sequence[ArrayLike], /) -> Array:
    parts = map(Array, as_nodes(*arrays))
    return manipulation.concat([x.reshape(1, x.size) if x.ndim < 2 else x for x in parts])


def hstack(arrays: Sequence[ArrayLike], /) -> Array:
    parts = [Array(x if x.shape else build.flatten(x)) for x in as_nodes(*arrays)]
    return manipulation.concat(parts, int(bool(parts) and parts[0].ndim > 1))


def dot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    a, b = map(Array, as_nodes(x1, x2))
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return products.tensordot(a, b, ([-1], [max(b.ndim - 2, 0)]))


def diag(x: ArrayLike, /) -> Array:
    """The diagonal of a matrix, or a matrix with that diagonal."""
    a = as_array(x)
    if a.ndim == 2:
        return linalg.diagonal(a)
    if a.ndim != 1:
        raise ValueError(f"diag needs one or two axes, and the shape is {a.shape}")
    return where(creation.eye(a.size, dtype=bool, device=a.device), a, False)


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return statistical.cumulative_sum(ravel(x) if axis is None else x, axis=axis, dtype=dtype)


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return statistical.cumulative_prod(ravel(x) if axis is None else x, axis=axis, dtype=dtype)


def flatnonzero(x: ArrayLike, /) -> Array:
    return Array(indexing.flat_nonzero((as_array(x) != 0)._node))


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """This runs a job, since the length depends on the largest value."""
    index = as_array(x)
    if index.ndim != 1 or is_float(index.dtype):
        raise TypeError(f"bincount needs integers with one axis, not {index.dtype} {index.shape}")
    index = index.astype(int64)
    least, most = creation.asarray([index.min(), index.max()]).tolist() if index.size else (0, -1)
    if least < 0:
        raise ValueError(f"bincount was given {least}, and no value may be negative")
    dtype = int64 if weights is None else index.device.default_float
    updates = build.broadcast(
        as_node(1 if weights is None else weights, index.device, dtype), index.shape
    )
    bins = build.full(index.device, dtype, (max(most + 1, minlength),), 0)
    return Array(
        build.one("scatter_add", dtype, bins.shape, x=bins, index=index._node, updates=updates)
    )


def unique(x: ArrayLike, /) -> Array:
    """As in NumPy, all the NaNs count as one value."""
    values = sets.unique_values(x)
    nans = (
        int(statistical.count_nonzero(elementwise.isnan(values))) if is_float(values.dtype) else 0
    )
    return values[: values.size - max(nans - 1, 0)]


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    x, y = map(Array, as_nodes(a, b))
    y = y * 1.0
    close = (x == y) | (elementwise.isfinite(y) & (abs(x - y) <= atol + rtol * abs(y)))
    return close | (elementwise.isnan(x) & elementwise.isnan(y)) if equal_nan else close


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(statistical.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a: ArrayLike, b: ArrayLike, /, equal_nan: bool = False) -> bool:
    x, y = map(Array, as_nodes(a, b))
    if x.shape != y.shape:
        return False
    return bool(statistical.all((x == y) | ((x != x) & (y != y)) if equal_nan else x == y))


def nansum(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    return statistical.total("sum", x, axis, dtype, keepdims, skip_nan=True)


def nanmean(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    return statistical.moment("mean", x, axis, dtype, keepdims, skip_nan=True)


def nanvar(x: ArrayLike, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    return statistical.moment("var", x, axis, None, keepdims, ddof=float(ddof), skip_nan=True)


def nanstd(x: ArrayLike, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    return statistical.moment("std", x, axis, None, keepdims, ddof=float(ddof), skip_nan=True)


def nanmin(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return statistical.extreme("min", x, axis, keepdims, skip_nan=True)


def nanmax(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return statistical.extreme("max", x, axis, keepdims, skip_nan=True)
