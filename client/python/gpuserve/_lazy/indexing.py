"""NumPy's indexing, for reading and for writing, on nodes."""

import math
from collections.abc import Sequence
from types import EllipsisType

import numpy as np

from gpuserve._dtypes import Shape, bool_, int64, label
from gpuserve._lazy import build, operators
from gpuserve._lazy.evaluate import evaluate, to_host
from gpuserve._lazy.graph import Node
from gpuserve._strides import Strides

Item = int | slice | Node | EllipsisType | None


def count_true(mask: Node) -> int:
    """This runs a job, since a shape depends on it."""
    return int(to_host(build.reduce("sum", mask, range(len(mask.shape)), int64)))


def compress(x: Node, mask: Node, count: int) -> Node:
    """The elements of a flat array where a flat mask, with that many true elements, is true."""
    if count == 0:
        return build.slice_axis(x, 0, range(0))
    results = {"out": (x.dtype, x.shape), "count": (int64, ())}
    padded, _ = build.several("compress", results, {"x": x, "mask": mask, "axis": 0})
    return build.slice_axis(padded, 0, range(count))


def flat_nonzero(mask: Node) -> Node:
    flat = build.flatten(mask)
    return compress(build.indices(mask.device, mask.size), flat, count_true(flat))


def unravel(flat: Node, shape: Shape) -> list[Node]:
    if len(shape) == 1:
        return [flat]
    strides = [max(math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape))]
    return [
        build.formula("{0} // {1} % {2}", int64, flat, stride, max(extent, 1))
        for stride, extent in zip(strides, shape, strict=True)
    ]


def check_indices(index: Node, extent: int, axis: int) -> None:
    """Indices that are on the device are checked there, when the job runs."""
    if index.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {label(index.dtype)}")
    if isinstance(values := index.source, np.ndarray) and values.size:
        for value in values.min(), values.max():
            _check_index(int(value), extent, axis)


def _check_now(indices: Sequence[tuple[Node, int, int]]) -> None:
    """Takes the arguments of `check_indices`, and checks in one job those that it could not."""
    ends = [
        (build.reduce(fn, index, range(len(index.shape)), index.dtype), extent, axis)
        for index, extent, axis in indices
        if index.size and not index.traced and not isinstance(index.source, np.ndarray)
        for fn in ("min", "max")
    ]
    evaluate(end for end, _, _ in ends)
    for end, extent, axis in ends:
        _check_index(int(to_host(end)), extent, axis)


def _check_index(index: int, extent: int, axis: int) -> None:
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")


def _is_mask(item: Item) -> bool:
    return isinstance(item, Node) and item.dtype == bool_


def _axes_taken(item: Item) -> int:
    if isinstance(item, Node) and _is_mask(item):
        return len(item.shape)
    return 0 if item is None or item is Ellipsis else 1


class Selection:
    """An index as two stages: a box of ranges, and then arrays that pick from the reshaped box."""

    def __init__(self, shape: Shape, items: Sequence[Item]) -> None:
        self.ranges: list[range] = []
        self.box_shape: Shape = ()
        self.picks: dict[int, Node] = {}  # By axis of the box, in which a mask's axes are merged.
        self._shape = shape
        self._indices: list[tuple[Node, int, int]] = []  # Each with its extent and its axis.
        self._sliced: dict[int, int] = {}  # The array's axis for each sliced axis of the box.

        spare = len(shape) - sum(map(_axes_taken, items))
        if spare < 0:
            raise IndexError(f"there are {len(shape) - spare} indices for {len(shape)} axes")
        ellipses = sum(item is Ellipsis for item in items)
        if ellipses > 1:
            raise IndexError("an index can have only one ellipsis")
        for item in items if ellipses else [*items, Ellipsis]:
            for each in [slice(None)] * spare if item is Ellipsis else [item]:
                self._add(each)

        # The picked axes go first in the result, unless their indices are side by side.
        places = [at for at, item in enumerate(items) if isinstance(item, int | Node)]
        self.picks_first = bool(self.picks) and places[-1] - places[0] >= len(places)

    def _add(self, item: Item) -> None:
        axis = len(self.ranges)
        extents = self._shape[axis : axis + _axes_taken(item)]
        if isinstance(item, int):
            _check_index(item, extents[0], axis)
            self.ranges.append(range(item % extents[0], item % extents[0] + 1))
        elif isinstance(item, slice):
            self._sliced[len(self.box_shape)] = axis
            self.ranges.append(range(*item.indices(extents[0])))
            self.box_shape += (len(self.ranges[-1]),)
        else:
            if isinstance(item, Node):
                self._check_array(item, extents, axis)
                self.picks[len(self.box_shape)] = item
            self.ranges.extend(map(range, extents))
            self.box_shape += (math.prod(extents),)

    def _check_array(self, index: Node, extents: Shape, axis: int) -> None:
        if not _is_mask(index):
            check_indices(index, extents[0], axis)
            self._indices.append((index, extents[0], axis))
        elif any(
            given not in (extent, 0) for given, extent in zip(index.shape, extents, strict=True)
        ):
            raise IndexError(f"a mask of shape {index.shape} does not fit the axes {extents}")

    def strides(self, given: Strides) -> Strides:
        """Those of the box, in an array that has the given ones. There must be no picks."""
        strides = [0] * len(self.box_shape)
        for place, axis in self._sliced.items():
            strides[place] = given[axis] * self.ranges[axis].step
        return tuple(strides)

    def box(self, x: Node) -> Node:
        return build.reshape(build.slice_(x, self.ranges), self.box_shape)

    def read(self, x: Node) -> Node:
        box = self.box(x)
        if not self.picks:
            return box
        if len(box.shape) == 1 and _is_mask(mask := self.picks[0]):
            return compress(box, build.flatten(mask), count_true(mask))
        box, index, axis = self._as_one_pick(box)
        return build.gather(box, index, axis)

    def _as_one_pick(self, box: Node) -> tuple[Node, Node, int]:
        """Merges the picked axes into one, where the result has them, and their indices too."""
        axes = list(self.picks)
        others = [axis for axis in range(len(box.shape)) if axis not in self.picks]
        place = 0 if self.picks_first else axes[0]
        box = build.transpose(box, [*others[:place], *axes, *others[place:]])
        extents = box.shape[place : place + len(axes)]
        merged = (*box.shape[:place], math.prod(extents), *box.shape[place + len(axes) :])
        picks = [flat_nonzero(pick) if _is_mask(pick) else pick for pick in self.picks.values()]
        return build.reshape(box, merged), _ravel(picks, extents), place

    def write(self, x: Node, value: Node) -> Node:
        """Returns `x` with the selected elements replaced. The value has its dtype."""
        box = self._write_picks(self.box(x), value) if self.picks else fit(value, self.box_shape)
        shape = tuple(map(len, self.ranges))
        box = build.reshape(box, shape)
        if box.size == 0:
            return x
        if box.size == x.size:  # Each range is its whole axis, perhaps reversed.
            return build.slice_(box, self.ranges)
        if all(part.step == 1 or len(part) == 1 for part in self.ranges):
            return build.overwrite(x, box, [part.start for part in self.ranges])
        places = build.slice_(build.reshape(build.indices(x.device, x.size), x.shape), self.ranges)
        flat = build.scatter(build.flatten(x), build.flatten(places), build.flatten(box), 0)
        return build.reshape(flat, x.shape)

    def _write_picks(self, box: Node, value: Node) -> Node:
        _check_now(self._indices)  # A failure that came later would leave the array unreadable.
        first, pick = next(iter(self.picks.items()))
        after = len(box.shape) - first - 1
        same_for_all = math.prod(value.shape[: max(len(value.shape) - after, 0)]) == 1
        if len(self.picks) == 1 and _is_mask(pick) and pick.size and same_for_all:
            mask = build.reshape(pick, (pick.size, *[1] * after))
            return operators.where(mask, fit(value, box.shape[first + 1 :]), box)

        merged, index, axis = self._as_one_pick(box)
        updates = fit(value, build.replaced(merged.shape, axis, *index.shape))
        updates = build.reshape(updates, build.replaced(merged.shape, axis, index.size))
        merged = build.scatter(merged, build.flatten(index), updates, axis)
        others = [at for at in range(len(box.shape)) if at not in self.picks]
        order = [*others[:axis], *self.picks, *others[axis:]]
        unmerged = build.reshape(merged, tuple(box.shape[at] for at in order))
        return build.transpose(unmerged, inverse(order))


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def fit(value: Node, shape: Shape) -> Node:
    """Broadcasts as assignment does, which may also drop leading axes of one element."""
    extra = len(value.shape) - len(shape)
    if extra > 0 and math.prod(value.shape[:extra]) == 1:
        value = build.reshape(value, value.shape[extra:])
    return build.broadcast(value, shape)


def _ravel(picks: Sequence[Node], extents: Shape) -> Node:
    """An index that is out of range for its own axis makes the result out of range too."""
    if len(picks) == 1:
        return picks[0]
    try:
        build.broadcast_shapes([pick.shape for pick in picks])
    except ValueError as error:
        raise IndexError(f"as indices, {error}") from None
    flat = build.full(picks[0].device, int64, (), 0)
    for pick, extent in zip(picks, extents, strict=True):
        valid = "({0} >= 0) & (i64({1}) >= -{2}) & (i64({1}) < {2})"
        step = "{0} * {2} + where({1} < 0, i64({1}) + {2}, i64({1}))"
        flat = build.formula(f"where({valid}, {step}, -1)", int64, flat, pick, extent)
    return build.formula("where({0} < 0, {1}, {0})", int64, flat, math.prod(extents))
