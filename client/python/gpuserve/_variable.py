"""What makes an array mutable: which node it stands for now, and how views share that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from gpuserve._lazy import trace
from gpuserve._lazy.graph import Node
from gpuserve._strides import Strides, row_major


@dataclass(frozen=True, slots=True)
class Lens:
    """How a view's value follows from its parent's, and how a change to it goes back."""

    read: Callable[[Node], Node]
    write: Callable[[Node, Node], Node]  # From the parent's value and the view's new one.
    strides: Strides


class Variable:
    """As in NumPy, a write to an array or to any view of it is seen through all the others."""

    __slots__ = (
        "__weakref__",
        "_born",
        "_lens",
        "_parent",
        "_root",
        "_value",
        "_version",
    )

    def __init__(self, node: Node) -> None:
        self._value = node
        self._born = next(trace.clock)
        self._parent: Variable | None = None
        self._root: Variable | None = None
        self._lens: Lens | None = None
        self._version = 0  # A root counts its writes, and a view has the count that it last saw.
        node.arrays += 1

    def __del__(self) -> None:
        self._value.arrays -= 1

    @property
    def _node(self) -> Node:
        if self._root is not None and self._version != self._root._version:
            self._refresh(self._root._version)
        if active := trace.current.get():
            active.note_read(self, self._value)
        return self._value

    @property
    def _strides(self) -> Strides:
        return self._lens.strides if self._lens else row_major(self._value.shape)

    def _view(self, lens: Lens) -> Self:
        view = type(self)(lens.read(self._node))
        view._parent, view._lens = self, lens
        view._root = self if self._root is None else self._root
        view._version = view._root._version
        return view

    def _assign(self, node: Node) -> None:
        """The node has this array's dtype and shape."""
        array: Variable = self
        while array._parent is not None and array._lens:
            node = array._lens.write(array._parent._node, node)
            array = array._parent
        active = trace.current.get()
        if active and active.is_outside(array._born):
            raise TypeError(
                "a function under gpuserve.jit may change only its arguments and its own arrays; "
                "pass this array as an argument"
            )
        array._hold(node)
        array._version += 1
        trace.note_change()

    def _hold(self, node: Node) -> None:
        node.arrays += 1
        self._value.arrays -= 1
        self._value = node

    def _refresh(self, version: int) -> None:
        stale, array = [], self
        while array._parent is not None and array._lens and array._version != version:
            stale.append((array, array._parent, array._lens))
            array = array._parent
        for view, parent, lens in reversed(stale):
            view._hold(lens.read(parent._value))
            view._version = version
