"""Writes a list of ops, and names their temporaries."""

from typing import Any


class OpWriter:
    """A method adds some ops, and returns the name of their result."""

    def __init__(self) -> None:
        self.ops: list[dict[str, Any]] = []

    def op(self, op: str, **fields: Any) -> str:
        out: str = fields.pop("out", f"_{len(self.ops)}")
        self.ops.append({"op": op, **fields, "out": out})
        return out

    def map(self, expr: str, **inputs: str | float) -> str:
        return self.op("map", expr=expr, inputs=inputs)

    def reshape(self, x: str, *shape: int | str) -> str:
        return self.op("reshape", x=x, shape=list(shape))

    def transpose(self, x: str, *axes: int) -> str:
        return self.op("transpose", x=x, axes=list(axes))

    def part(self, x: str, axis: int, start: int, size: int = 1) -> str:
        return self.op("slice", x=x, slices=[*[None] * axis, [start, start + size]])

    def free(self, *names: str) -> None:
        self.ops += [{"op": "free", "x": name} for name in names]
