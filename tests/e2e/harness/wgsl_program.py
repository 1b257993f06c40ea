"""A WGSL program in the frame that gives it inputs, and its run under gpuserve."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

FRAME = Path(__file__).with_name("wgsl_frame.wgsl").read_text()
LANES, ROWS = 32, 64
EDGES = [0, 1, -1, 2, -2, 7, -7, 31, 32, 33, 127, -129, 256, 2**31 - 1, -(2**31)]


@dataclass(frozen=True)
class Binding:
    group: int
    number: int
    space: str  # The text inside var<...>.
    name: str

    @property
    def writable(self):
        return "read_write" in self.space


@dataclass(frozen=True)
class Program:
    name: str
    body: str
    entry: str = "frame"
    groups: tuple = (1, 1, 1)
    constants: dict = field(default_factory=dict)
    push: dict = field(default_factory=dict)  # Of `push`: 32-bit numbers, in order, with no gaps.

    @property
    def source(self):
        return self.body + FRAME

    @property
    def bindings(self):
        found = re.findall(r"@group\((\d)\) @binding\((\d)\) var<(.*?)> (\w+)", self.source)
        return [Binding(int(group), int(number), *rest) for group, number, *rest in found]

    def make_buffers(self, rng):
        """The words that each binding starts with."""
        shape = (LANES, 16)
        integers = np.where(
            rng.random(shape) < 0.6, rng.choice(EDGES, shape), rng.integers(0, 2**32, shape)
        )
        integers[0, :8] = [-(2**31), -11, 11, 5, -1, 7, -7, 0]  # The hard cases of a / b.
        buffers = {binding.name: quarters(rng, 256) for binding in self.bindings}
        buffers["inputs"] = np.hstack([integers.astype(np.uint32), quarters(rng, (LANES, 8))])
        for name in "integer_rows", "float_rows":
            buffers[name] = np.zeros((ROWS, LANES, 4), np.uint32)
        return buffers

    def run(self, client, buffers):
        """The words that it leaves in each writable binding."""
        for name, words in buffers.items():
            client.put(name, words)
        fields = {name: getattr(self, name) for name in ("source", "entry", "groups", "constants")}
        bindings = {name: name for name in buffers}
        client.finish({"op": "run", "bindings": bindings, "push": self.push, **fields})
        return {each.name: client.get(each.name) for each in self.bindings if each.writable}


def quarters(rng, shape):
    """The bits of floats from -3.75 to 3.75, never 0, whose sums and products are exact."""
    values = rng.integers(1, 16, shape) * rng.choice([-0.25, 0.25], shape)
    return values.astype(np.float32).view(np.uint32)


def read_programs(path):
    """Each starts at a line of `//// NAME`, which may go on with other fields in JSON."""
    parts = re.split(r"^//// (\w+)(.*)\n", path.read_text(), flags=re.MULTILINE)[1:]
    return [
        Program(name, body, **json.loads(fields or "{}"))
        for name, fields, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
