"""The linear algebra that the standard has outside `linalg`."""

import math
from collections.abc import Sequence

from numpy.typing import ArrayLike

from gpuserve._array import Array, as_array
from gpuserve._convert import as_nodes
from gpuserve._dtypes import float32, is_float, promote
from gpuserve._lazy import build, operators
from gpuserve._standard.axes import axis_tuple
from gpuserve._standard.manipulation import moveaxis


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    return Array(operators.matmul(*as_nodes(x1, x2)))


def matrix_transpose(x: ArrayLike, /) -> Array:
    return as_array(x).mT


def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    a, b = as_nodes(x1, x2)
    if isinstance(axes, int):
        axes = list(range(-axes, 0)), list(range(axes))
    summed_a, summed_b = axis_tuple(axes[0], len(a.shape)), axis_tuple(axes[1], len(b.shape))
    extents = [a.shape[axis] for axis in summed_a]
    if extents != [b.shape[axis] for axis in summed_b]:
        raise ValueError(f"the axes {axes} of {a.shape} and {b.shape} must have the same extents")
    free_a = [axis for axis in range(len(a.shape)) if axis not in summed_a]
    free_b = [axis for axis in range(len(b.shape)) if axis not in summed_b]
    rows, columns = [a.shape[axis] for axis in free_a], [b.shape[axis] for axis in free_b]
    depth = math.prod(extents)
    a = build.reshape(build.transpose(a, [*free_a, *summed_a]), (math.prod(rows), depth))
    b = build.reshape(build.transpose(b, [*summed_b, *free_b]), (depth, math.prod(columns)))
    return Array(build.reshape(operators.matmul(a, b), (*rows, *columns)))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    a, b = (moveaxis(Array(node), axis, -1)._node for node in as_nodes(x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors have {a.shape[-1]} and {b.shape[-1]} elements")
    dtype = promote(a.dtype, b.dtype)
    # A product may be too large for float16 where the sum is not.
    terms = operators.multiply(build.cast(a, promote(dtype, float32)) if is_float(dtype) else a, b)
    return Array(build.reduce("sum", terms, [len(terms.shape) - 1], dtype))
