"""What is recorded while `jit` runs a function on arguments that have no values."""

import itertools
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Protocol

from gpuserve._dtypes import DType, Shape
from gpuserve._lazy.graph import Node, Parameter
from gpuserve._remote.device import Device

clock = itertools.count()
last_change = next(clock)


def note_change(_: object = None) -> None:
    """Call it after anything that may put a trace out of date. Until then, none is checked."""
    global last_change
    last_change = next(clock)


class Variable(Protocol):
    """An array, as far as a trace needs to know."""

    _born: int

    @property
    def _node(self) -> Node: ...


class Trace:
    def __init__(self) -> None:
        self._started = next(clock)
        self._captured: dict[int, tuple[weakref.ref[Variable], weakref.ref[Node]]] = {}
        # Parameters whose arguments are made anew for each call, such as random seeds.
        self.fresh: dict[Node, Callable[[], Node]] = {}

    def is_outside(self, born: int) -> bool:
        """Whether something that was made at that time of the clock is older than the trace."""
        return born < self._started

    def note_read(self, array: Variable, node: Node) -> None:
        if self.is_outside(array._born):
            self._captured[id(array)] = weakref.ref(array, note_change), weakref.ref(node)

    def captured_nodes(self) -> list[Node]:
        return [node for _, reference in self._captured.values() if (node := reference())]

    def is_current(self) -> bool:
        """Whether the arrays that the function read from outside are all as they were."""
        for array_reference, node_reference in self._captured.values():
            array = array_reference()
            if array is None or array._node is not node_reference():
                return False
        return True

    def add_fresh(
        self, device: Device, dtype: DType, shape: Shape, make: Callable[[], Node]
    ) -> Node:
        node = Node(device, dtype, shape, Parameter())
        self.fresh[node] = make
        return node


current: ContextVar[Trace | None] = ContextVar("trace", default=None)
