"""A BERT encoder, such as MiniLM, as a gpuserve program.

The ops are plain ones, written as the model's equations are; the daemon fuses them. Nothing here
does any I/O, and the weights have the names that Hugging Face's BertModel gives them.
Run `packing_ops` once, and then call `embedding_program` for each batch.
"""

from dataclasses import dataclass
from typing import Any

from op_writer import OpWriter

# A program's parameter: n sentences of token ids, each padded with -1.
IDS = {"dtype": "i32", "shape": ["n", "length"]}


@dataclass(frozen=True)
class Model:
    """The defaults are those of all-MiniLM-L6-v2."""

    prefix: str  # Starts the name of each buffer of weights.
    layers: int = 6
    heads: int = 12
    width: int = 384
    eps: float = 1e-12


class Encoder(OpWriter):
    """Writes the ops for a program whose parameter `ids` is `IDS`."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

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
            kind=self.part(kinds, 0, 0),
            place=self.op("slice", x=places, slices=[{"start": 0, "size": "length"}]),
        )
        return self.layer_norm(x, "embeddings.LayerNorm")

    def split_heads(self, packed: str) -> list[str]:
        """Queries, keys and values: views, each [1, n, heads, length, width / heads]."""
        x = self.reshape(packed, "n", "length", 3, self.model.heads, -1)
        x = self.transpose(x, 2, 0, 3, 1, 4)
        return [self.part(x, 0, part) for part in range(3)]

    def attention(self, x: str, mask: str, name: str) -> str:
        queries, keys, values = self.split_heads(self.linear(x, f"{name}.packed"))
        mask = self.reshape(mask, "n", 1, 1, "length")
        heads = self.op("attention", q=queries, k=keys, v=values, mask=mask)
        return self.reshape(self.transpose(heads, 0, 1, 3, 2, 4), "n", "length", -1)

    def add_and_norm(self, x: str, branch: str, name: str) -> str:
        x = self.map("x + change", x=x, change=self.linear(branch, f"{name}.dense"))
        return self.layer_norm(x, f"{name}.LayerNorm")

    def layer(self, x: str, mask: str, name: str) -> str:
        attended = self.attention(x, mask, f"{name}.attention.self")
        x = self.add_and_norm(x, attended, f"{name}.attention.output")
        wide = self.map("gelu(x)", x=self.linear(x, f"{name}.intermediate.dense"))
        return self.add_and_norm(x, wide, f"{name}.output")

    def pool(self, x: str, mask: str) -> str:
        """The mean of each sentence's tokens, normalised. Normalising the sum gives that."""
        inputs = {"mask": mask, "x": x}
        total = self.op("reduce", fn="sum", expr="where(mask, x, 0)", inputs=inputs, axis=1)
        norm = self.op("reduce", fn="norm", x=total, axis=1, keepdims=True)
        return self.op(
            "map", expr="total / norm", inputs={"total": total, "norm": norm}, out="_vectors"
        )

    def vectors(self) -> str:
        """A unit vector for each sentence."""
        x = self.embed("ids")
        is_token = self.map("ids >= 0", ids=self.reshape("ids", "n", "length", 1))
        for number in range(self.model.layers):
            x = self.layer(x, is_token, f"encoder.layer.{number}")
        return self.pool(x, is_token)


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


def padded(sentences: list[list[int]]) -> list[list[int]]:
    """The argument `ids`."""
    length = max(map(len, sentences))
    return [tokens + [-1] * (length - len(tokens)) for tokens in sentences]


def embedding_program(model: Model) -> dict[str, Any]:
    """Returns `_vectors`. Sentences do not affect each other, so the daemon may merge calls."""
    encoder = Encoder(model)
    vectors = encoder.vectors()
    return {"params": {"ids": IDS}, "ops": encoder.ops, "return": [vectors], "batch": "n"}
