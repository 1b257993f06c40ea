"""The part of the graph that one job or program computes, and its JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gpuserve._dtypes import NAMES, HostArray
from gpuserve._lazy.graph import Node, Op, Parameter, Slot
from gpuserve._remote import jobs
from gpuserve._remote.connection import Json
from gpuserve._remote.heap import Buffer


def _type_check(node: Node) -> list[Json]:
    """Another client may replace a named buffer. The daemon refuses these steps unless it still has
    the node's dtype and shape, and never runs them, since nothing reads their result.
    """
    like = {"shape": node.shape, "out": "_checked"}
    return [
        {"op": "reshape", "x": node, **like},
        {"op": "fill", "dtype": NAMES[node.dtype], **like},
        {"op": "copy", "x": node, "out": "_checked"},
    ]


class Subgraph:
    """All that some nodes wait for. It keeps each node's source as it found it, so another thread
    may compute the same nodes meanwhile.
    """

    def __init__(self, targets: Iterable[Node]) -> None:
        self.leaves: dict[Node, Buffer | Parameter | HostArray] = {}
        self.results: dict[Node, Op] = {}  # Each comes after its op's inputs.
        self.ops: dict[Op, None] = {}
        stack: list[tuple[Node, Op | None]] = [(node, None) for node in targets]
        stack.reverse()
        while stack:
            node, expanded = stack.pop()
            if node in self.results or node in self.leaves:
                continue
            source = node.source
            if expanded:
                self._add(node, expanded)
            elif isinstance(source, Op):
                stack.append((node, source))
                stack.extend((given, None) for given in reversed(source.inputs))
            else:
                self.leaves[node] = source

    def _add(self, node: Node, op: Op) -> None:
        self.ops[op] = None
        self.results[node] = op
        for reference in op.results:
            sibling = reference()
            if sibling and sibling.source is op and sibling not in self.leaves:
                self.results[sibling] = op

    def stages(self, targets: Iterable[Node], most: int) -> list[list[Node]]:
        """Cuts it after every `most` ops, and gives what is needed of each part but the last."""
        stage_of = {op: at // most for at, op in enumerate(self.ops)}
        needed: list[dict[Node, None]] = [{} for _ in range(max(stage_of.values()))]
        reads = [(reader.inputs, stage) for reader, stage in stage_of.items()]
        for nodes, stage in [*reads, (targets, len(needed))]:
            for node in nodes:
                op = self.results.get(node)
                if op and stage_of[op] < stage:
                    needed[stage_of[op]][node] = None
        return [list(nodes) for nodes in needed]

    def steps(self) -> list[Json]:
        return [step for _, step in self._owned_steps()]

    def owner_of(self, pointer: str) -> Op | Node | None:
        """The op, or the node of a named buffer, whose step an error points to."""
        for at, (owner, _) in enumerate(self._owned_steps()):
            if f"{pointer}/".startswith(f"/ops/{at}/"):
                return owner
        return None

    def _owned_steps(self) -> Iterator[tuple[Op | Node, Json]]:
        for node, source in self.leaves.items():
            if type(source) is Buffer:
                yield from ((node, step) for step in _type_check(node))
        for op in self.ops:
            yield from ((op, step) for step in op.steps)

    def to_json(self, document: Json, names: Mapping[Node | Slot, str]) -> str:
        """Writes each node or slot in the document as an operand. Those without a name in `names`
        become temporaries, numbered in order so that a loop's passes give the same text.
        """
        known: dict[Any, str] = {
            (key.slot if isinstance(key, Node) and key in self.results else key): name
            for key, name in names.items()
        }

        def operand(item: Node | Slot) -> str | Json:
            key = item.slot if isinstance(item, Node) and item in self.results else item
            if key in known or not isinstance(key, Node):
                return known.setdefault(key, f"_{len(known)}")
            source = self.leaves[key]
            if isinstance(source, Parameter):
                raise TypeError(
                    "this array was made under gpuserve.jit, and has no value outside it"
                )
            return source.name if isinstance(source, Buffer) else jobs.to_tensor(source)

        return json.dumps(document, default=operand, separators=(",", ":"), check_circular=False)
