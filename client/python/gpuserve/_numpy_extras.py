"""Functions that NumPy code often calls, and that the standard lacks or spells otherwise."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from gpuserve import _strides, linalg
from gpuserve._array import Array, as_array
from gpuserve._convert import as_node, as_nodes
from gpuserve._dtypes import int64, is_float
from gpuserve._lazy import build, indexing
from gpuserve._standard import creation, elementwise, manipulation, products, sets, statistical
from gpuserve._standard.axes import Axes, one_axis
from gpuserve._standard.searching import where


def array(obj: Any, dtype: DTypeLike | None = None) -> Array:
    return creation.asarray(obj, dtype, copy=True)


def ravel(x: ArrayLike, /) -> Array:
    """As in NumPy, this is a view only if the elements are side by side."""
    a = as_array(x)
    is_contiguous = _strides.reshaped(a.shape, a._strides, (a.size,)) == (1,)
    return manipulation.reshape(a, a.size, copy=not is_contiguous)


def copy(x: ArrayLike, /) -> Array:
    return as_array(x).copy()


def swapaxes(x: ArrayLike, axis1: int, axis2: int, /) -> Array:
    a = as_array(x)
    axes = list(range(a.ndim))
    first, second = one_axis(axis1, a.ndim), one_axis(axis2, a.ndim)
    axes[first], axes[second] = second, first
    return manipulation.permute_dims(a, axes)


def trace(
    x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Array:
    """As in NumPy, this takes the first two axes, where `linalg.trace` takes the last two."""
    return linalg.trace(manipulation.moveaxis(x, (axis1, axis2), (-2, -1)), offset, dtype=dtype)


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


def diag(x: ArrayLike, /, k: int = 0) -> Array:
    """The diagonal of a matrix, or a matrix with that diagonal."""
    a = as_array(x)
    if a.ndim == 2:
        return linalg.diagonal(a, k)
    if a.ndim != 1:
        raise ValueError(f"diag needs one or two axes, and the shape is {a.shape}")
    margin = creation.zeros(abs(k), a.dtype, device=a.device)
    row = manipulation.concat([margin, a] if k > 0 else [a, margin])
    return where(creation.eye(row.size, k=k, dtype=bool, device=a.device), row, False)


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
    updates = as_node(1 if weights is None else weights, index.device, dtype)
    if weights is not None and updates.shape != index.shape:
        raise ValueError(f"the weights have the shape {updates.shape}, and need {index.shape}")
    bins = build.full(index.device, dtype, (max(most + 1, minlength),), 0)
    return Array(
        build.one("scatter_add", dtype, bins.shape, x=bins, index=index._node, updates=updates)
    )


def unique(
    x: ArrayLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Any:
    """As in NumPy, all the NaNs count as one value, and an option makes the result a tuple."""
    runs = sets.Runs(x, with_order=return_index or return_inverse, equal_nan=True)
    parts = (
        (return_index, runs.firsts),
        (return_inverse, runs.inverse),
        (return_counts, runs.counts),
    )
    extras = [part() for wanted, part in parts if wanted]
    return (runs.values(), *extras) if extras else runs.values()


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
    return statistical.spread("var", x, axis, keepdims, ddof, skip_nan=True)


def nanstd(x: ArrayLike, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    return statistical.spread("std", x, axis, keepdims, ddof, skip_nan=True)


def nanmin(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return statistical.extreme("min", x, axis, keepdims, skip_nan=True)


def nanmax(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return statistical.extreme("max", x, axis, keepdims, skip_nan=True)
