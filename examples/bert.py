"""A BERT encoder, such as MiniLM, as a list of gpuserve's ops.

The ops are plain ones, written as the model's equations are; the daemon fuses them. Nothing here
does any I/O, and the weights have the names that Hugging Face's BertModel gives them.
Run `packing_ops` once, and then `embedding_jobs` for each batch.
"""

import base64
import struct
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Model:
    """The defaults are those of all-MiniLM-L6-v2."""

    prefix: str  # Starts the name of each buffer of weights.
    layers: int = 6
    heads: int = 12
    width: int = 384
    eps: float = 1e-12


class Encoder:
    """Writes the ops for one batch. A method adds some, and returns the name of their result."""

    def __init__(self, model: Model, batch: int, length: int) -> None:
        self.model = model
        self.batch = batch
        self.length = length
        self.ops: list[dict[str, Any]] = []

    def op(self, op: str, **fields: Any) -> str:
        out = f"_{len(self.ops)}"
        self.ops.append({"op": op, "out": out, **fields})
        return out

    def map(self, expr: str, **inputs: str | float) -> str:
        return self.op("map", expr=expr, inputs=inputs)

    def weight(self, name: str) -> str:
        return f"{self.model.prefix}{name}.weight"

    def bias(self, name: str) -> str:
        return f"{self.model.prefix}{name}.bias"

    def linear(self, x: str, name: str) -> str:
        product = self.op("matmul", a=x, b=self.weight(name), transpose_b=True)
        return self.map("product + bias", product=product, bias=self.bias(name))

    def layer_norm(self, x: str, name: str) -> str:
        weight, bias = self.weight(name), self.bias(name)
        return self.op("layer_norm", x=x, weight=weight, bias=bias, eps=self.model.eps)

    def embed(self, ids: str) -> str:
        words = self.weight("embeddings.word_embeddings")
        places = self.weight("embeddings.position_embeddings")
        kinds = self.weight("embeddings.token_type_embeddings")
        x = self.map(
            "word + kind + place",
            word=self.op("gather", x=words, index=ids),
            kind=self.op("slice", x=kinds, slices=[[0, 1]]),
            place=self.op("slice", x=places, slices=[[0, self.length]]),
        )
        return self.layer_norm(x, "embeddings.LayerNorm")

    def split_heads(self, packed: str) -> list[str]:
        """Queries, keys and values: views, each [1, batch, heads, length, width / heads]."""
        x = self.op("reshape", x=packed, shape=[self.batch, self.length, 3, self.model.heads, -1])
        x = self.op("transpose", x=x, axes=[2, 0, 3, 1, 4])
        return [self.op("slice", x=x, slices=[[part, part + 1]]) for part in range(3)]

    def attention(self, x: str, mask: str, name: str) -> str:
        queries, keys, values = self.split_heads(self.linear(x, f"{name}.packed"))
        mask = self.op("reshape", x=mask, shape=[self.batch, 1, 1, self.length])
        heads = self.op("attention", q=queries, k=keys, v=values, mask=mask)
        by_token = self.op("transpose", x=heads, axes=[0, 1, 3, 2, 4])
        return self.op("reshape", x=by_token, shape=[self.batch, self.length, -1])

    def add_and_norm(self, x: str, branch: str, name: str) -> str:
        x = self.map("x + change", x=x, change=self.linear(branch, f"{name}.dense"))
        return self.layer_norm(x, f"{name}.LayerNorm")

    def layer(self, x: str, mask: str, name: str) -> str:
        attended = self.attention(x, mask, f"{name}.attention.self")
        x = self.add_and_norm(x, attended, f"{name}.attention.output")
        wide = self.map("gelu(x)", x=self.linear(x, f"{name}.intermediate.dense"))
        return self.add_and_norm(x, wide, f"{name}.output")

    def pool(self, x: str, mask: str, out: str) -> None:
        """Writes the mean of each sentence's tokens, normalised. Normalising the sum gives that."""
        inputs = {"mask": mask, "x": x}
        total = self.op("reduce", fn="sum", expr="where(mask, x, 0)", inputs=inputs, axis=1)
        norm = self.op("reduce", fn="norm", x=total, axis=1, keepdims=True)
        self.op("map", expr="total / norm", inputs={"total": total, "norm": norm}, out=out)


def packing_ops(model: Model) -> list[dict[str, Any]]:
    """Run these once after the upload, so that one matmul gives queries, keys and values."""
    ops: list[dict[str, Any]] = []
    for number in range(model.layers):
        name = f"{model.prefix}encoder.layer.{number}.attention.self"
        for kind in "weight", "bias":
            parts = [f"{name}.{part}.{kind}" for part in ("query", "key", "value")]
            ops.append({"op": "concat", "xs": parts, "out": f"{name}.packed.{kind}"})
            ops += [{"op": "free", "x": part} for part in parts]
    return ops


def token_ops(sentences: list[list[int]]) -> list[dict[str, Any]]:
    """The op that writes the buffer `ids`: sentences of token ids, padded with -1."""
    length = max(map(len, sentences))
    ids = [token for tokens in sentences for token in tokens + [-1] * (length - len(tokens))]
    packed = base64.b64encode(struct.pack(f"<{len(ids)}i", *ids)).decode()
    tensor = {"dtype": "i32", "shape": [len(ids)], "base64": packed}
    return [{"op": "reshape", "x": tensor, "shape": [-1, length], "out": "ids"}]


def embedding_ops(model: Model, batch: int, length: int, out: str) -> list[dict[str, Any]]:
    """The ops that read the buffer `ids`, and write to `out` a unit vector for each sentence."""
    encoder = Encoder(model, batch, length)
    x = encoder.embed("ids")
    is_token = encoder.map("ids >= 0", ids=encoder.op("reshape", x="ids", shape=[batch, length, 1]))
    for number in range(model.layers):
        x = encoder.layer(x, is_token, f"encoder.layer.{number}")
    encoder.pool(x, is_token, out)
    return encoder.ops


def embedding_jobs(
    model: Model, sentences: list[list[int]], out: str
) -> list[list[dict[str, Any]]]:
    """Two jobs: the tokens, and the forward pass, whose plan is reused for the same shape."""
    length = max(map(len, sentences))
    return [token_ops(sentences), embedding_ops(model, len(sentences), length, out)]
