"""Finds the buffers that are *pinned*: no array stands for them, but pending work still reads them.

A loop that adds up uploaded batches, or that collects losses and never reads them, would otherwise
keep every input on the device. Computing that work lets them go.
"""

import weakref

from gpuserve._lazy.graph import Node
from gpuserve._remote.device import Device

# A device is searched each time that this much more has been allocated. A small buffer counts as
# more than it is, since the number of buffers is limited too.
SEARCH_BYTES = 256 << 20
LEAST_CHARGE = 2 << 20


class Residents:
    """The nodes that are in a device's heap."""

    def __init__(self) -> None:
        self._nodes: list[weakref.ref[Node]] = []
        self._charge = 0
        self._survivors = 0

    def add(self, node: Node) -> None:
        self._nodes.append(weakref.ref(node))
        self._charge += max(node.nbytes, LEAST_CHARGE)

    def work_to_release(self, urgent: bool) -> list[Node]:
        """The arrays to compute so that the pinned buffers go, if it is time and worth the job."""
        # A search takes time for each node, so many that stay make it rarer.
        if not urgent and self._charge < max(SEARCH_BYTES, self._survivors * LEAST_CHARGE // 8):
            return []
        nodes = [node for reference in self._nodes if (node := reference())]
        self._nodes = list(map(weakref.ref, nodes))
        self._charge, self._survivors = 0, len(nodes)
        pinned = [node for node in nodes if not node.is_named]
        charge = sum(max(node.nbytes, LEAST_CHARGE) for node in pinned)
        return _named_readers(pinned) if urgent or 2 * charge >= SEARCH_BYTES else []


def _named_readers(pinned: list[Node]) -> list[Node]:
    """The nearest arrays that wait for these nodes, and take no more memory than one of them."""
    most = max((node.nbytes for node in pinned), default=0)
    found: list[Node] = []
    seen, stack = set(pinned), list(pinned)
    while stack:
        for op in stack.pop().readers():
            for reference in op.results:
                node = reference()
                if node is None or node in seen or node.traced or not node.is_pending:
                    continue
                seen.add(node)
                (found if node.is_named and node.nbytes <= most else stack).append(node)
    return found


_residents: weakref.WeakKeyDictionary[Device, Residents] = weakref.WeakKeyDictionary()


def residents_of(device: Device) -> Residents:
    return _residents.get(device) or _residents.setdefault(device, Residents())
