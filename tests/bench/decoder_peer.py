"""The decoder in PyTorch, with the daemon's weights, eager or compiled and in a CUDA graph.

It is as lean as ours: no modules, joined projections and fused attention. It always decodes at one
position, so that it needs no mask and can use flash attention in a graph.
"""

from collections.abc import Callable

import examples_path  # noqa: F401
import torch
from server import Server
from torch import Tensor
from torch.nn import functional

from llama_ops import EMBEDDINGS, GROUP, JOINED, Model

TORCH_DTYPES = {"f16": torch.float16, "i8": torch.int8, "u8": torch.uint8}
NORMS = ["input_layernorm", "post_attention_layernorm"]


def download(server: Server, name: str, device: torch.device) -> Tensor:
    info = server.json("GET", f"/v1/buffers/{name}/info")
    tensor = torch.empty(info["shape"], dtype=TORCH_DTYPES[info["dtype"]])
    server.read_into(name, tensor.view(-1).view(torch.uint8).numpy().data)
    return tensor.to(device)


def download_matrix(server: Server, model: Model, name: str, device: torch.device) -> Tensor:
    """In f16, whatever its bits are on the daemon."""
    matrix = download(server, model.prefix + name, device)
    if not model.quantised:
        return matrix
    if model.bits == 4:
        matrix = torch.stack([matrix & 15, matrix >> 4], -1).to(torch.int8) - 8
    scales = download(server, f"{model.prefix}{name}.scales", device)
    return (matrix.view(len(matrix), -1, GROUP) * scales[..., None]).flatten(1)


def norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight, eps)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def layer(
    x: Tensor, change: Tensor, w: dict[str, Tensor], at: dict[str, Tensor], length: int, eps: float
) -> tuple[Tensor, Tensor]:
    """Leaves its last sum to the next, so that compiling one layer fuses as much as all would."""
    x = x + change
    count, (_, kv_heads, _, size) = len(x), w["keys"].shape
    qkv = functional.linear(norm(x, w["input_layernorm"], eps), w["qkv"])
    qkv = qkv.view(1, count, -1, size).transpose(1, 2)
    queries = rotate(qkv[:, : -2 * kv_heads], at["cos"], at["sin"])
    w["keys"][:, :, at["rows"]] = rotate(qkv[:, -2 * kv_heads : -kv_heads], at["cos"], at["sin"])
    w["values"][:, :, at["rows"]] = qkv[:, -kv_heads:]
    keys, values = w["keys"][:, :, :length], w["values"][:, :, :length]
    heads = functional.scaled_dot_product_attention(
        queries, keys, values, is_causal=count > 1, enable_gqa=True
    )
    x = x + functional.linear(heads.transpose(1, 2).reshape(count, -1), w["out"])
    both = functional.linear(norm(x, w["post_attention_layernorm"], eps), w["gate_up"])
    gate, up = both.chunk(2, -1)
    return x, functional.linear(functional.silu(gate) * up, w["down"])


def ending(x: Tensor, change: Tensor, weight: Tensor, head: Tensor, eps: float) -> Tensor:
    return functional.linear(norm(x[-1:] + change[-1:], weight, eps), head)[0]


class Peer:
    def __init__(self, server: Server, model: Model, rows: int, device: torch.device) -> None:
        self.model, self.device = model, device
        self.table = self.head = download(server, model.prefix + EMBEDDINGS, device)
        if model.quantised:
            self.head = download_matrix(server, model, "head", device)
        self.norm = download(server, f"{model.prefix}model.norm.weight", device)
        self.layers = []
        for name in (f"model.layers.{number}" for number in range(model.layers)):
            w = {each: download_matrix(server, model, f"{name}.{each}", device) for each in JOINED}
            for each in NORMS:
                w[each] = download(server, f"{model.prefix}{name}.{each}.weight", device)
            for each in "keys", "values":
                w[each] = self.table.new_zeros(1, model.kv_heads, rows, model.head_size)
            self.layers.append(w)

    def forward(
        self, tokens: Tensor, position: int, compiled: bool = False
    ) -> Callable[[], Tensor]:
        """A function that reads whatever `tokens` then holds, and returns the next logits.

        Several tokens must start at position 0.
        """
        length, size, eps = position + len(tokens), self.model.head_size, self.model.eps
        rows = torch.arange(position, length, device=self.device)
        frequencies = self.model.rope_theta ** (-torch.arange(0, size, 2).to(self.device) / size)
        angles = torch.outer(rows.float(), frequencies).repeat(1, 2)
        at = {"rows": rows, "cos": angles.cos().half(), "sin": angles.sin().half()}
        nothing = self.table.new_zeros(len(tokens), self.model.width)
        each, last = (
            torch.compile(part, dynamic=False, fullgraph=True) if compiled else part
            for part in (layer, ending)
        )

        def run() -> Tensor:
            x, change = functional.embedding(tokens, self.table), nothing
            for weights in self.layers:
                x, change = each(x, change, weights, at, length, eps)
            return last(x, change, self.norm, self.head, eps)

        return run

    def logits(self, tokens: list[int], position: int) -> Tensor:
        return self.forward(torch.tensor(tokens, device=self.device), position)()

    def chooser(self, tokens: Tensor, position: int, compiled: bool) -> Callable[[], int]:
        """A function that brings the likeliest next token to the host."""
        forward = self.forward(tokens, position, compiled)
        if not compiled or self.device.type != "cuda":
            return lambda: int(forward().argmax())
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # A graph cannot record the first runs.
            for _ in range(3):
                forward().argmax()
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            token = forward().argmax()

        def replay(_inputs: object = forward) -> int:  # The graph reads what `forward` holds.
            graph.replay()
            return int(token)

        return replay
