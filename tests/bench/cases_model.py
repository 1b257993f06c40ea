"""A forward pass of MiniLM's shape, with random weights: token ids in, a vector out, by the wall.

Our side is the example's array code under `jit`, and its time covers all that the package does in
Python. PyTorch runs in this process.
"""

import random
from collections.abc import Iterator

import examples_path  # noqa: F401
import numpy as np
import torch
from bench import Bench, Case, require_close, wall_clock
from comparison import Figures, at_least
from server import Array, Json
from torch.nn import functional

import bert
import gpuserve as gs

LAYERS, HEADS, WIDTH, EPS = 6, 12, 384, 1e-12
TOKENS = 128
EMBEDDINGS = {"word": 30522, "position": 512, "token_type": 2}  # The rows of each table.
PACKED = ("query", "key", "value")


def linear_layers() -> Iterator[tuple[str, int, int]]:
    """Each one's name, and its numbers of outputs and inputs."""
    for number in range(LAYERS):
        layer = f"encoder.layer.{number}"
        for part in PACKED:
            yield f"{layer}.attention.self.{part}", WIDTH, WIDTH
        yield f"{layer}.attention.output.dense", WIDTH, WIDTH
        yield f"{layer}.intermediate.dense", 4 * WIDTH, WIDTH
        yield f"{layer}.output.dense", WIDTH, 4 * WIDTH


def random_weights() -> dict[str, torch.Tensor]:
    """Scaled so that values stay near 1, and every part of the model shows in the result."""
    weights = {
        f"embeddings.{name}_embeddings.weight": torch.randn(rows, WIDTH)
        for name, rows in EMBEDDINGS.items()
    }
    norms = ["embeddings.LayerNorm"]
    for name, outputs, inputs in linear_layers():
        weights[f"{name}.weight"] = torch.randn(outputs, inputs) / inputs**0.5
        weights[f"{name}.bias"] = torch.randn(outputs) / 10
        if name.endswith("output.dense"):
            norms.append(name.replace("dense", "LayerNorm"))
    for name in norms:
        weights[f"{name}.weight"] = 1 + torch.randn(WIDTH) / 10
        weights[f"{name}.bias"] = torch.randn(WIDTH) / 10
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
        return functional.layer_norm(x, weight.shape, weight, bias, EPS)

    def add_and_norm(self, x: torch.Tensor, branch: torch.Tensor, name: str) -> torch.Tensor:
        return self.layer_norm(x + self.linear(branch, f"{name}.dense"), f"{name}.LayerNorm")

    def layer(self, x: torch.Tensor, name: str) -> torch.Tensor:
        packed = self.linear(x, f"{name}.attention.self.packed")
        parts = packed.view(1, TOKENS, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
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
        for number in range(LAYERS):
            x = self.layer(x, f"encoder.layer.{number}")
        return functional.normalize(x.sum(1)).cpu()


def new_ids() -> list[int]:
    """Each call gets its own, as it would in use."""
    return random.choices(range(EMBEDDINGS["word"]), k=TOKENS)


def all_jobs(device: gs.Device) -> list[Json]:
    """Oldest first."""
    pages = [device.request("GET", "/v1/jobs")]
    while after := pages[-1]["next"]:
        pages.append(device.request("GET", "/v1/jobs", after=after))
    return [job for page in pages for job in page["jobs"]]


def minilm(bench: Bench) -> Figures:
    server, weights, ids = bench.server, random_weights(), new_ids()
    for name, tensor in weights.items():
        server.put(f"minilm.{name}", tensor.numpy())
    peer = Peer(weights, bench.device)

    with gs.Device(server.url, namespace="default") as device:
        loaded = {name: gs.load(f"minilm.{name}", device=device) for name in weights}
        encoder = bert.Encoder(loaded, LAYERS, HEADS, EPS)

        def embed(ids: list[int]) -> Array:
            return np.asarray(encoder.embed(gs.asarray(bert.padded([ids]), device=device)))

        def documents(count: int) -> list[Json]:
            """Of that many more calls."""
            for _ in range(count):
                embed(ids)
            return all_jobs(device)[-count:]

        error = require_close(torch.tensor(embed(ids)), peer.embed(ids))
        ms = bench.race(
            ours=wall_clock(lambda: embed(new_ids())),
            eager=wall_clock(lambda: peer.embed(new_ids())),
            gpu=lambda count: [job["timing"]["gpu_ms"] for job in documents(count)],
        )
        note = f"{documents(1)[0]['dispatches']} dispatches; {ms['gpu']:.3g} ms on the GPU"
    ratio = ms["eager"] / ms["ours"]
    return Figures("ms", ms["ours"], eager=ms["eager"], ratio=ratio, error=error, note=note)


CASES = [Case("minilm_1x128", minilm, at_least(2, "eager"))]
