"""Functions that rearrange elements. They give views wherever NumPy does."""

import math
import operator
from collections.abc import Sequence
from itertools import cycle, islice

from numpy.typing import ArrayLike

from gpuserve import _strides
from gpuserve._array import Array, as_array, permuted
from gpuserve._convert import as_node, as_nodes
from gpuserve._dtypes import Shape, int64
from gpuserve._lazy import build, operators
from gpuserve._lazy.evaluate import to_host
from gpuserve._lazy.graph import Node
from gpuserve._standard.axes import Axes, as_shape, axis_tuple, integers, one_axis
from gpuserve._variable import Lens


def broadcast_shapes(*shapes: Sequence[int]) -> Shape:
    return build.broadcast_shapes([as_shape(shape) for shape in shapes] or [()])


def broadcast_to(x: ArrayLike, /, shape: Sequence[int]) -> Array:
    x, wanted = as_array(x), as_shape(shape)

    def write(parent: Node, view: Node) -> Node:
        if view.size != parent.size:
            raise ValueError("a broadcast array is read-only; change a copy of it")
        return build.reshape(view, parent.shape)

    strides = _strides.broadcast(x.shape, x._strides, wanted)
    return x._view(Lens(lambda parent: build.broadcast(parent, wanted), write, strides))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    given = [as_array(x) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in given))
    return tuple(broadcast_to(x, shape) for x in given)


def _resolve(extents: tuple[int, ...], size: int) -> Shape:
    known = math.prod(extent for extent in extents if extent != -1)
    shape = extents
    if extents.count(-1) == 1 and known > 0:
        shape = tuple(size // known if extent == -1 else extent for extent in extents)
    if math.prod(shape) != size or any(extent < 0 for extent in shape):
        raise ValueError(f"an array of {size} elements cannot have the shape {extents}")
    return shape


def reshape(x: ArrayLike, /, shape: int | Sequence[int], *, copy: bool | None = None) -> Array:
    x = as_array(x)
    wanted = _resolve(integers(shape), x.size)
    strides = _strides.reshaped(x.shape, x._strides, wanted)
    if copy or (copy is None and strides is None):
        return Array(build.reshape(x._node, wanted))
    lens = Lens(
        lambda parent: build.reshape(parent, wanted),
        lambda parent, view: build.reshape(view, parent.shape),
        strides or _strides.row_major(wanted),
    )
    return x._view(lens)


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> Array:
    x = as_array(x)
    ndim = x.ndim + len(integers(axis))
    added, extents = axis_tuple(axis, ndim), iter(x.shape)
    return reshape(x, [1 if at in added else next(extents) for at in range(ndim)])


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Array:
    x = as_array(x)
    ones = [at for at, extent in enumerate(x.shape) if extent == 1]
    dropped = ones if axis is None else axis_tuple(axis, x.ndim)
    if not set(dropped) <= set(ones):
        raise ValueError(f"the axis {axis} of the shape {x.shape} is not of one element")
    return reshape(x, [extent for at, extent in enumerate(x.shape) if at not in dropped])


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    x = as_array(x)
    if len(axes) != x.ndim:
        raise ValueError(f"the axes are {axes}, and must list all {x.ndim}")
    return permuted(x, axis_tuple(axes, x.ndim))


def moveaxis(
    x: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int], /
) -> Array:
    x = as_array(x)
    sources, destinations = axis_tuple(source, x.ndim), axis_tuple(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError(f"{source} and {destination} must have the same number of axes")
    moved = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return permuted(x, [moved[at] if at in moved else next(others) for at in range(x.ndim)])


def flip(x: ArrayLike, /, axis: Axes = None) -> Array:
    x = as_array(x)
    axes = axis_tuple(axis, x.ndim)
    return x[(*(slice(None, None, -1 if at in axes else 1) for at in range(x.ndim)), ...)]


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def _join(parts: Sequence[Node], axis: int) -> Array:
    if not parts:
        raise ValueError("there must be at least one array to join")
    axis = one_axis(axis, len(parts[0].shape))
    if len({(len(part.shape), build.replaced(part.shape, axis)) for part in parts}) > 1:
        shapes = list(dict.fromkeys(part.shape for part in parts))
        raise ValueError(f"the shapes {shapes} may differ only on axis {axis}")
    dtype = operators.common_dtype(parts)
    return Array(build.concat([build.cast(part, dtype) for part in parts], axis))


def concat(arrays: Sequence[ArrayLike], /, axis: int | None = 0) -> Array:
    parts = as_nodes(*arrays)
    return _join(list(map(build.flatten, parts)), 0) if axis is None else _join(parts, axis)


def stack(arrays: Sequence[ArrayLike], /, axis: int = 0) -> Array:
    parts = as_nodes(*arrays)
    if len(shapes := {part.shape for part in parts}) != 1:
        raise ValueError(f"stack needs arrays of one shape, and was given {sorted(shapes)}")
    return _join([expand_dims(Array(part), axis)._node for part in parts], axis)


def roll(x: ArrayLike, /, shift: int | Sequence[int], axis: Axes = None) -> Array:
    node = as_node(x)
    if axis is None:
        flat = roll(Array(build.flatten(node)), sum(integers(shift)), 0)
        return Array(build.reshape(flat._node, node.shape))
    axes, shifts = [one_axis(each, len(node.shape)) for each in integers(axis)], integers(shift)
    (count,) = build.broadcast_shapes([(len(axes),), (len(shifts),)])
    for at, by in islice(zip(cycle(axes), cycle(shifts)), count):
        extent = node.shape[at]
        cut = -by % max(extent, 1)
        halves = (
            build.slice_axis(node, at, range(cut, extent)),
            build.slice_axis(node, at, range(cut)),
        )
        node = build.concat(halves, at)
    return Array(node)


def _stretch(node: Node, axis: int, outer: int, inner: int) -> Node:
    """Repeats a whole axis `outer` times, and each of its elements `inner` times."""
    before, extent = math.prod(node.shape[:axis]), node.shape[axis]
    after = math.prod(node.shape[axis + 1 :])
    spread = build.reshape(node, (before, 1, extent, 1, after))
    spread = build.broadcast(spread, (before, outer, extent, inner, after))
    return build.reshape(spread, build.replaced(node.shape, axis, outer * extent * inner))


def tile(x: ArrayLike, repetitions: int | Sequence[int], /) -> Array:
    node, counts = as_node(x), as_shape(repetitions)
    node = build.reshape(node, (1,) * (len(counts) - len(node.shape)) + node.shape)
    for axis, count in enumerate(counts, len(node.shape) - len(counts)):
        if count != 1:
            node = _stretch(node, axis, count, 1)
    return Array(node)


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> Array:
    node = as_node(x) if axis is not None else build.flatten(as_node(x))
    axis = one_axis(axis or 0, len(node.shape))
    if isinstance(repeats, int):
        return Array(_stretch(node, axis, 1, as_shape(operator.index(repeats))[0]))
    counts = as_node(repeats, node.device)
    if counts.dtype.kind not in "iub" and counts.size:
        raise TypeError(f"repeats must be integers, not {counts.dtype}")
    counts = build.broadcast(build.cast(counts, int64), (node.shape[axis],))
    if counts.size == 0:
        return Array(node)
    least, total = (build.reduce(fn, counts, [0], int64) for fn in ("min", "sum"))
    if (lowest := int(to_host(least))) < 0:
        raise ValueError(f"one of the repeats is {lowest}, and none may be negative")
    ends = build.one("scan", int64, counts.shape, fn="sum", x=counts, axis=0)
    places = build.indices(node.device, int(to_host(total)))
    index = build.one("searchsorted", int64, places.shape, x=ends, values=places, side="right")
    return Array(build.gather(node, index, axis))
