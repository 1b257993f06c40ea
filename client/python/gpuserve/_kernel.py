"""Users' own kernels, run on arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpuserve._array import Array
from gpuserve._convert import as_device, as_node
from gpuserve._lazy.evaluate import evaluate
from gpuserve._lazy.graph import Node, Op, Slot, result_of
from gpuserve._remote.connection import Json, Request, path_of
from gpuserve._remote.device import Device
from gpuserve._standard.axes import as_shape


class Kernel:
    """A named kernel. With `source`, in WGSL, GLSL or SPIR-V, it is compiled and stored first."""

    def __init__(
        self,
        name: str,
        source: str | bytes | None = None,
        *,
        entry: str | None = None,
        device: Device | None = None,
    ) -> None:
        self.name = name
        self.device = as_device(device)
        request = Request("GET", path_of("kernels", name))
        if source is not None:
            body = source.encode() if isinstance(source, str) else source
            request = Request("PUT", request.path, {"entry": entry}, body, repeatable=False)
        self.info: Json = self.device._connection.ask(request)

    def __repr__(self) -> str:
        return f"gpuserve.Kernel({self.name!r})"

    def __call__(
        self,
        *bindings: Any,
        threads: int | Sequence[int] | None = None,
        groups: int | Sequence[int] | None = None,
        push: Mapping[str, Any] | None = None,
        constants: Mapping[str, float] | None = None,
    ) -> None:
        """Runs it now. The bindings are in the kernel's order, and those that it writes change.

        A binding is an array, or a dict of the fields of a uniform block.
        """
        declared = self.info["bindings"]
        if len(bindings) != len(declared):
            names = [binding["name"] for binding in declared]
            raise TypeError(f"{self.name} has the bindings {names}, and was given {len(bindings)}")
        steps: list[Json] = []
        inputs: list[Node] = []
        bound: list[Any] = []
        written: dict[Slot, Array] = {}
        for value, binding in zip(bindings, declared, strict=True):
            writes = "write" in binding["access"]
            if writes and not isinstance(value, Array):
                raise TypeError(f'{self.name} writes "{binding["name"]}", so give a gpuserve array')
            if isinstance(value, Array | np.ndarray):
                inputs.append(as_node(value, self.device))
            if writes:
                bound.append(slot := Slot())
                steps.append({"op": "reshape", "x": inputs[-1], "shape": value.shape, "out": slot})
                written[slot] = value
            else:
                bound.append(inputs[-1] if isinstance(value, Array | np.ndarray) else _plain(value))
        sizes = {"threads": threads, "groups": groups}
        steps.append(
            {"op": "run", "kernel": self.name, "bindings": bound}
            | {key: as_shape(size) for key, size in sizes.items() if size is not None}
            | {"push": _plain(push), "constants": _plain(constants)}
        )

        op = Op(steps, inputs, list(written))
        results = [
            result_of(op, slot, self.name, self.device, array.dtype, array.shape)
            for slot, array in written.items()
        ]
        evaluate(node for node in results if not node.traced)
        for array, node in zip(written.values(), results, strict=True):
            array._assign(node)


def _plain(value: Any) -> Any:
    """Makes the NumPy values among some fields into Python's."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray | Array) else value
