"""Generates tokens with a decoder whose weights are on the daemon, by one call for each."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import gpuserve as gs
from llama_ops import Json, Model, prompt_program, step_program

# A prompt is read in pieces, which are padded to a power of two so that few shapes are planned.
SHORTEST_PIECE, LONGEST_PIECE = 16, 512
CACHE_SECONDS = 3600  # The daemon frees a cache that is left unused for this long.


@dataclass(frozen=True)
class Sampling:
    temperature: float
    top_k: int
    seed: int


class CacheFullError(Exception):
    """There is no room for more tokens."""


class Generation:
    """One text, with a cache of its own. Any number of them can share a model and its programs."""

    def __init__(
        self,
        device: gs.Device,
        model: Model,
        rows: int,
        sampling: Sampling | None = None,
        logits: bool = False,
    ) -> None:
        self.device = device
        self.rows = rows
        self.sampling = sampling
        self.position = 0  # How many tokens the cache holds.
        self.cache = f"{model.prefix}cache.{secrets.token_hex(8)}"

        top_k = sampling.top_k if sampling else None
        kind = (f"top{top_k}" if sampling else "greedy") + "-logits" * logits
        self.prompt, self.step = (f"{model.prefix}{name}.{kind}" for name in ("prompt", "step"))
        fill = {"op": "fill", "shape": model.cache_shape(rows), "dtype": model.dtype}
        device.run({"ops": [fill | {"out": self.cache}], "ttl": CACHE_SECONDS})
        device.request("PUT", f"/v1/programs/{self.step}", step_program(model, top_k, logits))
        program = prompt_program(model, LONGEST_PIECE, top_k, logits)
        device.request("PUT", f"/v1/programs/{self.prompt}", program)

    def close(self) -> None:
        gs.delete(self.cache, device=self.device)

    def call_for(self, tokens: list[int]) -> tuple[str, Json]:
        """The program and the arguments that read one piece at the present position."""
        count = len(tokens)
        args: Json = {"cache": self.cache, "position": self.position}
        if self.sampling:
            # Each position has a seed of its own, since the same seed gives the same noise.
            seed = self.sampling.seed << 32 | self.position + count
            args |= {"temperature": self.sampling.temperature, "seed": seed}
        if count == 1:
            return self.step, args | {"tokens": tokens, "length": self.position + 1}
        padded = max(1 << (count - 1).bit_length(), SHORTEST_PIECE)
        padded = min(padded, self.rows - self.position)
        args |= {"tokens": tokens + [0] * (padded - count), "last": count - 1}
        return self.prompt, args | {"length": self.position + padded}

    def read(self, tokens: list[int]) -> Json:
        """Adds tokens to the cache, and returns the outputs that follow the last of them."""
        if not tokens:
            raise ValueError("there are no tokens to read")
        if self.position + len(tokens) > self.rows:
            needed = self.position + len(tokens)
            raise CacheFullError(f"{needed} tokens do not fit in a context of {self.rows}")
        for first in range(0, len(tokens), LONGEST_PIECE):
            piece = tokens[first : first + LONGEST_PIECE]
            program, args = self.call_for(piece)
            outputs = self.device.call(program, **args)
            self.position += len(piece)
        return outputs

    def tokens_after(self, tokens: list[int]) -> Iterator[int]:
        """Goes on until the cache is full, and then raises CacheFullError."""
        while True:
            tokens = [int(self.read(tokens)["_token"])]
            yield tokens[0]
