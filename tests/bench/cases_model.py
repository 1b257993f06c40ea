"""A forward pass of MiniLM's shape, with random weights: token ids in, a vector out, by the wall.

Our side calls a program through the examples' client, which is Python's http.client, and its time
covers encoding the ids and decoding the reply. PyTorch runs in this process.
"""

import contextlib
import random
from collections.abc import Iterator

import examples_path  # noqa: F401
import torch
from bench import Bench, Case, require_close, wall_clock
from comparison import Figures, at_least
from torch.nn import functional

import bert
from gpuserve_http import Array, Client

MODEL = bert.Model(prefix="minilm.")
TOKENS = 128
EMBEDDINGS = {"word": 30522, "position": 512, "token_type": 2}  # The rows of each table.
PACKED = ("query", "key", "value")


def linear_layers() -> Iterator[tuple[str, int, int]]:
    """Each one's name, and its numbers of outputs and inputs."""
    width = MODEL.width
    for number in range(MODEL.layers):
        layer = f"encoder.layer.{number}"
        for part in PACKED:
            yield f"{layer}.attention.self.{part}", width, width
        yield f"{layer}.attention.output.dense", width, width
        yield f"{layer}.intermediate.dense", 4 * width, width
        yield f"{layer}.output.dense", width, 4 * width


def random_weights() -> dict[str, torch.Tensor]:
    """Scaled so that values stay near 1, and every part of the model shows in the result."""
    weights = {
        f"embeddings.{name}_embeddings.weight": torch.randn(rows, MODEL.width)
        for name, rows in EMBEDDINGS.items()
    }
    norms = ["embeddings.LayerNorm"]
    for name, outputs, inputs in linear_layers():
        weights[f"{name}.weight"] = torch.randn(outputs, inputs) / inputs**0.5
        weights[f"{name}.bias"] = torch.randn(outputs) / 10
        if name.endswith("output.dense"):
            norms.append(name.replace("dense", "LayerNorm"))
    for name in norms:
        weights[f"{name}.weight"] = 1 + torch.randn(MODEL.width) / 10
        weights[f"{name}.bias"] = torch.randn(MODEL.width) / 10
    return weights


class Peer:
    """Eager PyTorch at its leanest: no modules, no mask, packed projections and fused attention."""

    def __init__(self, weights: dict[str, torch.Tensor], device: torch.device) -> None:
        self.device = device
        self.weights = {name: tensor.to(device) for name, tensor in weights.items()}
        for name in weights:
            if ".query." in name:
                parts = [self.weights[name.replace("query", part)] for part in PACKED]
                self.weights[name.replace("query", "packed")] = torch.cat(parts)

    def linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def layer_norm(self, x: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(x, weight.shape, weight, bias, MODEL.eps)

    def add_and_norm(self, x: torch.Tensor, branch: torch.Tensor, name: str) -> torch.Tensor:
        return self.layer_norm(x + self.linear(branch, f"{name}.dense"), f"{name}.LayerNorm")

    def layer(self, x: torch.Tensor, name: str) -> torch.Tensor:
        packed = self.linear(x, f"{name}.attention.self.packed")
        parts = packed.view(1, TOKENS, 3, MODEL.heads, -1).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(*parts.unbind())
        x = self.add_and_norm(x, heads.transpose(1, 2).flatten(2), f"{name}.attention.output")
        wide = functional.gelu(self.linear(x, f"{name}.intermediate.dense"))
        return self.add_and_norm(x, wide, f"{name}.output")

    @torch.inference_mode()
    def embed(self, ids: list[int]) -> torch.Tensor:
        words, places, kinds = (
            self.weights[f"embeddings.{name}_embeddings.weight"] for name in EMBEDDINGS
        )
        x = functional.embedding(torch.tensor([ids], device=self.device), words)
        x = self.layer_norm(x + kinds[0] + places[:TOKENS], "embeddings.LayerNorm")
        for number in range(MODEL.layers):
            x = self.layer(x, f"encoder.layer.{number}")
        return functional.normalize(x.sum(1)).cpu()


def new_ids() -> list[int]:
    """Each call gets its own, as it would in use."""
    return random.choices(range(EMBEDDINGS["word"]), k=TOKENS)


def embed(client: Client, ids: list[int]) -> Array:
    return client.call("minilm", ids=[ids])["outputs"]["_vectors"]


def minilm(bench: Bench) -> Figures:
    server, weights = bench.server, random_weights()
    for name, tensor in weights.items():
        server.put(MODEL.prefix + name, tensor.numpy())
    server.run({"ops": bert.packing_ops(MODEL)})
    peer = Peer(weights, bench.device)
    ids = new_ids()

    program, call = bert.embedding_program(MODEL), {"program": "minilm", "args": {"ids": [ids]}}
    with contextlib.closing(Client(server.url, "default")) as client:
        client.put_program("minilm", program)
        error = require_close(torch.tensor(embed(client, ids)), peer.embed(ids))
        ms = bench.race(
            ours=wall_clock(lambda: embed(client, new_ids())),
            eager=wall_clock(lambda: peer.embed(new_ids())),
            gpu=bench.ours(call),
        )
    note = (
        f"{len(program['ops'])} ops in {server.run(call)['dispatches']} dispatches; "
        f"{ms['gpu']:.3g} ms on the GPU"
    )
    ratio = ms["eager"] / ms["ours"]
    return Figures("ms", ms["ours"], eager=ms["eager"], ratio=ratio, error=error, note=note)


CASES = [Case("minilm_1x128", minilm, at_least(2, "eager"))]
