"""Functions that sort, search and pick."""

from typing import Literal, overload

from numpy.typing import ArrayLike

from gpuserve._array import Array
from gpuserve._convert import PYTHON_SCALARS, as_node, as_nodes, as_operands
from gpuserve._dtypes import bool_, int64, is_float
from gpuserve._lazy import build, indexing, operators
from gpuserve._lazy.graph import Node
from gpuserve._standard.axes import one_axis


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """With only a condition, this is `nonzero`, as in NumPy."""
    if x1 is None and x2 is None:
        return nonzero(condition)
    mask, a, b = as_operands(condition, x1, x2)
    if not isinstance(mask, Node):
        mask = as_node(mask, operators.device_of([a, b]))
    return Array(operators.where(mask, a, b))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """This runs a job, since the shape depends on the values."""
    node = as_node(x)
    if not node.shape:
        raise ValueError("nonzero needs an array with at least one axis")
    flat = indexing.flat_nonzero(build.cast(node, bool_))
    return tuple(map(Array, indexing.unravel(flat, node.shape)))


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> Array:
    node, index = as_nodes(x, indices)
    node = build.flatten(node) if axis is None else node
    index = index if index.size else build.cast(index, int64)
    axis = one_axis(axis or 0, len(node.shape))
    indexing.check_indices(index, node.shape[axis], axis)
    return Array(build.gather(node, index, axis))


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int = -1) -> Array:
    node, index = as_nodes(x, indices)
    if len(node.shape) != len(index.shape):
        raise ValueError(f"the shapes {node.shape} and {index.shape} must have as many axes")
    axis = one_axis(axis, len(node.shape))
    indexing.check_indices(index, node.shape[axis], axis)
    return Array(build.gather(node, index, axis, along=True))


def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Array:
    table = as_node(x1)
    if side not in ("left", "right"):
        raise ValueError(f'side is {side!r}, and must be "left" or "right"')
    if len(table.shape) != 1:
        raise ValueError(f"the sorted array must have one axis, and its shape is {table.shape}")
    if sorter is not None:
        table = take(Array(table), sorter)._node
    weak = type(x2) in PYTHON_SCALARS and is_float(table.dtype)
    values = as_node(x2, table.device, table.dtype if weak else None)
    return Array(build.one("searchsorted", int64, values.shape, x=table, values=values, side=side))


def sort_with_order(x: Node, axis: int | None, descending: bool = False) -> list[Node]:
    """Returns the sorted values, and where each came from."""
    x = build.flatten(x) if axis is None else x
    fields = {"x": x, "axis": one_axis(axis or 0, len(x.shape)), "descending": bool(descending)}
    return build.several("sort", {"out": (x.dtype, x.shape), "indices": (int64, x.shape)}, fields)


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The sort is always stable, whatever the `kind`, and NaN comes last in both directions."""
    return Array(sort_with_order(as_node(x), axis, descending)[0])


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    return Array(sort_with_order(as_node(x), axis, descending)[1])
