"""Runs ops on llama.cpp's Vulkan back end, by calling its ggml libraries through ctypes."""

import ctypes
import time
from collections.abc import Callable
from ctypes import c_bool, c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

# The values of enum ggml_type, and of GGML_PREC_F32.
TYPES = {torch.float32: 0, torch.float16: 1, torch.int32: 26, torch.bfloat16: 30}
Q4_0, Q8_0 = 2, 8
PRECISION_F32 = 10
BLOCK = 32  # The weights that share a scale, in q4_0 and q8_0.

CONTEXT_BYTES = 4 << 20  # For the descriptions of tensors and graphs, not for their data.
UPLOAD_BYTES = 32 << 20  # ggml allocates a staging buffer as large as the largest upload.

# A timed graph has as many runs as would take this long if each were submitted alone.
GRAPH_MS = 20
MIN_RUNS, MAX_RUNS = 3, 256

Pointer = int


class InitParams(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


P = c_void_p
# For each function after its "ggml_", the result's type and then those of the arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "init": (P, InitParams),
    "new_tensor": (P, P, c_int, c_int, P),
    "nbytes": (c_size_t, P),
    "new_graph": (P, P),
    "build_forward_expand": (None, P, P),
    "graph_n_nodes": (c_int, P),
    "graph_node": (P, P, c_int),
    "graph_add_node": (None, P, P),
    "backend_vk_init": (P, c_size_t),
    "backend_supports_op": (c_bool, P, P),
    "backend_alloc_buffer": (P, P, c_size_t),
    "backend_buffer_get_base": (P, P),
    "backend_tensor_alloc": (c_int, P, P, P),
    "backend_tensor_set": (None, P, P, c_size_t, c_size_t),
    "backend_tensor_get": (None, P, P, c_size_t, c_size_t),
    "backend_tensor_copy": (None, P, P),
    "backend_graph_compute": (c_int, P, P),
    "add": (P, P, P, P),
    "mul": (P, P, P, P),
    "gelu_erf": (P, P, P),
    "silu": (P, P, P),
    "mul_mat": (P, P, P, P),
    "top_k": (P, P, P, c_int),
    "argsort": (P, P, P, c_int),
    "flash_attn_ext": (P, P, P, P, P, P, c_float, c_float, c_float),
    "flash_attn_ext_set_prec": (None, P, c_int),
}


class UnsupportedError(Exception):
    """The Vulkan back end does not have an op for these dtypes or shapes."""


class Ggml:
    """The libraries in a folder, on the first Vulkan device. `ggml.add` is C's `ggml_add`."""

    def __init__(self, folder: Path) -> None:
        # This also loads libggml-base, whose functions are then found through it.
        library = ctypes.CDLL(str(folder.resolve() / "libggml-vulkan.so.0"))
        self._functions = {name: getattr(library, f"ggml_{name}") for name in SIGNATURES}
        for name, function in self._functions.items():
            function.restype, *function.argtypes = SIGNATURES[name]
        self.backend = self.backend_vk_init(0)

    def __getattr__(self, name: str) -> Any:
        return self._functions[name]


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    type: int
    data: torch.Tensor


def plain(tensor: torch.Tensor) -> Operand:
    return Operand(tuple(tensor.shape), TYPES[tensor.dtype], tensor)


def quantized(levels: torch.Tensor, scales: torch.Tensor, bits: int) -> Operand:
    """The weights `levels * scales`, as q8_0 or q4_0. A block is an f16 scale, then its levels."""
    blocks = levels.reshape(-1, BLOCK)
    if bits == 4:  # Each byte holds one level from each half of the block, offset by 8.
        low, high = (blocks + 8).view(torch.uint8).chunk(2, dim=1)
        blocks = low | high << 4
    scales = scales.half().repeat_interleave(levels.numel() // scales.numel() // BLOCK, dim=1)
    data = torch.cat([scales.reshape(-1, 1).view(torch.uint8), blocks.view(torch.uint8)], dim=1)
    return Operand(tuple(levels.shape), Q4_0 if bits == 4 else Q8_0, data)


@dataclass(frozen=True)
class Graph:
    """A workload, said to ggml."""

    operands: Callable[..., list[Operand]]  # From the workload's inputs.
    build: Callable[..., Pointer]  # Takes a Ggml, a context and the operands' tensors.
    result_dtype: torch.dtype
    arrange: Callable[[torch.Tensor], torch.Tensor]  # Gives the flat result our shape.


class Program:
    """A graph on the device, with several copies of its operands that take turns.

    Its memory is kept until the process ends.
    """

    def __init__(self, ggml: Ggml, graph: Graph, operands: list[Operand], copies: int) -> None:
        self._ggml, self._graph = ggml, graph
        self._context = ggml.init(InitParams(CONTEXT_BYTES, None, True))
        tensors = [[self._declare(operand) for operand in operands] for _ in range(copies)]
        self._nodes = [self._expand(graph.build(ggml, self._context, *each)) for each in tensors]
        if not all(ggml.backend_supports_op(ggml.backend, node) for node in self._nodes[0]):
            raise UnsupportedError
        # The copies write to the same memory, so that ggml runs them one after another.
        for nodes in zip(*self._nodes, strict=True):
            self._allocate(*nodes)
        for operand, first, *others in zip(operands, *tensors, strict=True):
            self._allocate(first)
            self._upload(first, operand.data)
            for other in others:
                self._allocate(other)
                ggml.backend_tensor_copy(first, other)
        self._single_ms = 0.0
        self._sequences: dict[int, Pointer] = {}

    def result(self) -> torch.Tensor:
        self._run_ms(1)
        last, dtype = self._nodes[0][-1], self._graph.result_dtype
        flat = torch.empty(self._ggml.nbytes(last) // dtype.itemsize, dtype=dtype)
        self._ggml.backend_tensor_get(last, flat.data_ptr(), 0, flat.nbytes)
        return self._graph.arrange(flat)

    def side(self, _: int) -> list[float]:
        """The time that each further run adds to a graph, which leaves out its first submission.

        ggml submits a short graph in many small parts, so only a long one shows its real speed.
        """
        if not self._single_ms:
            self._single_ms = min(self._run_ms(1) for _ in range(3))
        count = min(max(round(GRAPH_MS / self._single_ms), MIN_RUNS), MAX_RUNS)
        return [(self._run_ms(count) - self._single_ms) / (count - 1)]

    def _declare(self, operand: Operand) -> Pointer:
        extents = (ctypes.c_int64 * len(operand.shape))(*reversed(operand.shape))
        return int(self._ggml.new_tensor(self._context, operand.type, len(extents), extents))

    def _expand(self, result: Pointer) -> list[Pointer]:
        graph = self._ggml.new_graph(self._context)
        self._ggml.build_forward_expand(graph, result)
        return [self._ggml.graph_node(graph, i) for i in range(self._ggml.graph_n_nodes(graph))]

    def _allocate(self, *tensors: Pointer) -> None:
        ggml = self._ggml
        buffer = ggml.backend_alloc_buffer(ggml.backend, ggml.nbytes(tensors[0]))
        if not buffer:
            raise MemoryError(f"ggml cannot allocate {ggml.nbytes(tensors[0])} bytes")
        for tensor in tensors:
            ggml.backend_tensor_alloc(buffer, tensor, ggml.backend_buffer_get_base(buffer))

    def _upload(self, tensor: Pointer, data: torch.Tensor) -> None:
        host = torch.empty(UPLOAD_BYTES, dtype=torch.uint8, pin_memory=data.is_cuda)
        for number, piece in enumerate(data.reshape(-1).view(torch.uint8).split(UPLOAD_BYTES)):
            host[: len(piece)].copy_(piece)
            self._ggml.backend_tensor_set(
                tensor, host.data_ptr(), number * UPLOAD_BYTES, len(piece)
            )

    def _run_ms(self, count: int) -> float:
        if count not in self._sequences:
            self._sequences[count] = self._ggml.new_graph(self._context)
            for i in range(count):
                for node in self._nodes[i % len(self._nodes)]:
                    self._ggml.graph_add_node(self._sequences[count], node)
        start = time.perf_counter()
        if status := self._ggml.backend_graph_compute(self._ggml.backend, self._sequences[count]):
            raise RuntimeError(f"ggml failed with the status {status}")
        return (time.perf_counter() - start) * 1000
