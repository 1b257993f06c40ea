"""Values that have yet to be computed, as a graph of the daemon's ops.

A node's value never changes. Its `source` does, once: from the op that computes it to where it is.
"""

import itertools
import math
import weakref
from collections.abc import Sequence
from typing import Any

from gpuserve._dtypes import DType, HostArray, Shape
from gpuserve._remote.connection import Json
from gpuserve._remote.device import Device
from gpuserve._remote.heap import Buffer

MAX_AXES = 8
# A value of up to this many elements lives on the host, and travels inside each job that reads it.
INLINE_ELEMENTS = 512

_serials = itertools.count()


class Slot:
    """Stands for one of an op's results in its steps. The node itself would make a cycle."""

    __slots__ = ()


class Parameter:
    """The source of an argument of a function that is being traced."""

    __slots__ = ()


class Op:
    """A few of the daemon's ops, as JSON with nodes and slots in place of names."""

    __slots__ = ("cheap", "inputs", "origin", "results", "slots", "steps")

    def __init__(
        self,
        steps: list[Json],
        inputs: Sequence["Node"],
        slots: Sequence[Slot],
        cheap: bool = False,
        origin: str | None = None,
    ) -> None:
        self.steps = steps
        self.inputs = inputs
        self.slots = slots
        self.results: list[weakref.ref[Node]] = []  # Only if there are several.
        self.cheap = cheap  # It is a view or a generator, so storing it would save nothing.
        self.origin = origin  # The user's line, if the op can fail on the device.
        for node in inputs:
            node.readers += 1

    def __del__(self) -> None:
        for node in self.inputs:
            node.readers -= 1


class Node:
    """`arrays` and `readers` count the arrays and the ops that refer to it. They and the estimates
    only guide what is stored and when, so a race between threads does no harm.
    """

    __slots__ = (
        "__weakref__",
        "allocated_before",
        "arrays",
        "computed",
        "device",
        "dtype",
        "kind",
        "pending_ops",
        "readers",
        "serial",
        "shape",
        "signature",
        "slot",
        "source",
        "traced",
    )

    def __init__(
        self,
        device: Device,
        dtype: DType,
        shape: Shape,
        source: Op | Buffer | Parameter | HostArray,
    ) -> None:
        if len(shape) > MAX_AXES:
            raise ValueError(
                f"the shape {shape} has {len(shape)} axes, and the limit is {MAX_AXES}; merge some"
            )
        self.device = device
        self.dtype = dtype
        self.shape = shape
        self.source = source
        self.slot: Slot | None = None
        self.serial = next(_serials)
        self.arrays = self.readers = 0
        self.computed = False  # Whether a job has computed it without storing it.
        self.traced = isinstance(source, Parameter)
        # Equal for what one line of a loop makes in each pass. The second covers its inputs too.
        self.kind = self.signature = 0
        # About how many ops it waits for, and the heap's total when the first of them was made.
        self.pending_ops = 0
        self.allocated_before = math.inf

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_pending(self) -> bool:
        return isinstance(self.source, Op)

    def settle(self, source: Buffer | HostArray) -> None:
        self.source = source
        self.pending_ops = 0
        self.allocated_before = math.inf


def result_of(op: Op, slot: Slot, kind: Any, device: Device, dtype: DType, shape: Shape) -> Node:
    """`kind` names the op, without the numbers that may change from one pass to the next."""
    node = Node(device, dtype, shape, op)
    node.slot = slot
    node.kind = hash((kind, dtype, shape))
    node.signature = hash((node.kind, *(given.kind for given in op.inputs)))
    if len(op.slots) > 1:
        op.results.append(weakref.ref(node))
    if not op.inputs:
        return node

    total, largest = 1, op.inputs[0]
    node.allocated_before = device._heap.allocated_bytes
    for given in op.inputs:
        if given.device is not device:
            raise ValueError(
                f"the arrays are on two devices, {device} and {given.device}; move one with "
                "to_device"
            )
        node.traced |= given.traced
        node.allocated_before = min(node.allocated_before, given.allocated_before)
        total += given.pending_ops
        if given.pending_ops > largest.pending_ops:
            largest = given
    # The sum counts shared work many times, but there is no more new work than new nodes.
    node.pending_ops = min(total, largest.pending_ops + node.serial - largest.serial)
    return node
