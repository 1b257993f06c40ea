"""A decoder of the Llama family, as gpuserve's ops and programs.

The ops are plain ones, and the daemon fuses them. Nothing here does any I/O. Upload the weights
under the names that Hugging Face's LlamaForCausalLM gives them, run `packing_jobs` once, and then
call `prompt_program` and `step_program`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from op_writer import OpWriter

Json = dict[str, Any]
Integer = int | str  # A number, or the name of a parameter or a symbol that holds it.

GROUP = 32  # This many weights of 8 or 4 bits share a scale.
EMBEDDINGS = "model.embed_tokens.weight"
# The matrices of a layer. Those that multiply the same input are joined, to be one product.
JOINED = {
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "out": ["self_attn.o_proj"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}


@dataclass(frozen=True)
class RopeScaling:
    """Llama 3's way to a longer context, which slows the rotations of long wavelength."""

    factor: float
    low_freq_factor: float
    high_freq_factor: float
    original_max_position_embeddings: int

    def scale(self, frequency: float) -> float:
        turns = self.original_max_position_embeddings * frequency / (2 * math.pi)
        kept = (turns - self.low_freq_factor) / (self.high_freq_factor - self.low_freq_factor)
        kept = min(max(kept, 0), 1)
        return frequency * (kept + (1 - kept) / self.factor)


@dataclass(frozen=True)
class Model:
    prefix: str  # Starts the name of each of its buffers and programs.
    layers: int
    width: int
    inner_width: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    tied: bool  # Whether the table of embeddings also gives the logits.
    bits: int = 16  # Of a weight: 32, 16, 8 or 4.
    eps: float = 1e-5
    rope_theta: float = 10000
    rope_scaling: RopeScaling | None = None

    @property
    def dtype(self) -> str:
        """Of the weights as they are uploaded, the products' operands and the cache."""
        return "f32" if self.bits == 32 else "f16"

    @property
    def quantised(self) -> bool:
        return self.bits < 16

    @property
    def frequencies(self) -> str:
        """The buffer that is made last, so that all the others are there if it is."""
        return f"{self.prefix}frequencies"

    def cache_shape(self, rows: Integer) -> list[Integer]:
        """A row holds keys and then values, and each head is in the two halves that rope pairs."""
        return [self.layers, rows, 2, self.kv_heads, 2, self.head_size // 2]

    def weight_shapes(self) -> dict[str, list[int]]:
        queries, keys = self.heads * self.head_size, self.kv_heads * self.head_size
        layer = {
            "input_layernorm": [self.width],
            "self_attn.q_proj": [queries, self.width],
            "self_attn.k_proj": [keys, self.width],
            "self_attn.v_proj": [keys, self.width],
            "self_attn.o_proj": [self.width, queries],
            "post_attention_layernorm": [self.width],
            "mlp.gate_proj": [self.inner_width, self.width],
            "mlp.up_proj": [self.inner_width, self.width],
            "mlp.down_proj": [self.width, self.inner_width],
        }
        shapes = {EMBEDDINGS: [self.vocabulary, self.width], "model.norm.weight": [self.width]}
        for number in range(self.layers):
            shapes |= {f"model.layers.{number}.{name}.weight": layer[name] for name in layer}
        return shapes if self.tied else shapes | {"lm_head.weight": shapes[EMBEDDINGS]}


class Packer(OpWriter):
    """Writes the ops that turn uploaded matrices into those that the products read."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def pack(self, name: str, parts: list[str]) -> None:
        """Joins the parts, to make `name` and, if it is quantised, its scales."""
        name = self.model.prefix + name
        xs = [self.model.prefix + part for part in parts]
        if self.model.quantised:
            shapes = self.model.weight_shapes()
            self.quantise(self.op("concat", xs=xs), sum(shapes[part][0] for part in parts), name)
        else:
            self.op("concat", xs=xs, out=name)
        self.free(*(x for x in xs if x != self.model.prefix + EMBEDDINGS))

    def quantise(self, matrix: str, rows: int, name: str) -> None:
        """The weight of a group that is furthest from zero becomes the lowest integer."""
        half = 1 << (self.model.bits - 1)
        groups = self.reshape(matrix, rows, -1, GROUP)
        low, high = (self.op("reduce", fn=fn, x=groups, axis=2) for fn in ("min", "max"))
        scales = self.map("where(high > -low, high, low) / -half", low=low, high=high, half=half)
        self.op("reshape", x=scales, shape=[rows, -1], out=f"{name}.scales")
        levels = self.map(
            "i8(clamp(where(scale == 0, 0, round(f32(w) / scale)), -half, half - 1))",
            w=groups,
            scale=self.reshape(scales, rows, -1, 1),
            half=half,
        )
        if self.model.bits == 4:
            pairs = self.reshape(levels, rows, -1, 2)
            first, second = self.part(pairs, 2, 0), self.part(pairs, 2, 1)
            levels = self.map("u8(first + 8) | u8(second + 8) << 4", first=first, second=second)
        self.op("reshape", x=levels, shape=[rows, -1], out=name)


def rope_frequencies(model: Model) -> list[list[list[list[float]]]]:
    """By how much a position turns each element of a row of the cache. Values do not turn.

    The sign is that of the sine in `x * cos + swapped * sin`.
    """
    turning = [model.rope_theta ** (-i / model.head_size) for i in range(0, model.head_size, 2)]
    if model.rope_scaling:
        turning = [model.rope_scaling.scale(frequency) for frequency in turning]
    still = [0.0] * len(turning)
    return [[[[-frequency for frequency in turning], turning]], [[still, still]]]


def packing_jobs(model: Model) -> Iterator[list[Json]]:
    """A job for each layer, so that the device holds two copies of only one layer at a time."""
    for number in range(model.layers):
        packer, layer = Packer(model), f"model.layers.{number}"
        for name, parts in JOINED.items():
            packer.pack(f"{layer}.{name}", [f"{layer}.{part}.weight" for part in parts])
        yield packer.ops
    packer = Packer(model)
    if model.quantised or not model.tied:
        packer.pack("head", [EMBEDDINGS if model.tied else "lm_head.weight"])
    frequencies = {"dtype": "f32", "data": [rope_frequencies(model)]}
    packer.op("map", expr="x", inputs={"x": frequencies}, out=model.frequencies)
    yield packer.ops


class Decoder(OpWriter):
    """Writes the ops for `count` tokens, the first at `position` and the last at `length - 1`.

    They read the earlier rows of `cache`, and write their own. The sum that the layers add to is
    in f32, since in some models it outgrows f16.
    """

    def __init__(
        self, model: Model, cache: str, count: Integer, position: Integer, length: Integer
    ) -> None:
        super().__init__()
        self.model = model
        self.cache = cache
        self.count = count
        self.position = position
        self.length = length

    def linear(self, x: str, name: str, **fields: str) -> str:
        weights: Json = {"b": self.model.prefix + name}
        if self.model.quantised:
            weights |= {"b_scale": f"{self.model.prefix}{name}.scales", "b_bits": self.model.bits}
        return self.op("matmul", a=x, transpose_b=True, **weights, **fields)

    def norm(self, x: str, name: str) -> str:
        weight = f"{self.model.prefix}{name}.weight"
        normalised = self.op("rms_norm", x=x, weight=weight, eps=self.model.eps)
        return self.map(f"{self.model.dtype}(x)", x=normalised)

    def add_product(self, x: str, branch: str, name: str) -> str:
        return self.map("x + change", x=x, change=self.linear(branch, name, dtype="f32"))

    def rotations(self, offsets: str | int) -> tuple[str, str]:
        """The cosines and sines that all the layers share."""
        inputs = {"position": self.position, "offset": offsets, "frequency": self.model.frequencies}
        angle = "f32(position + offset) * frequency"
        return self.map(f"cos({angle})", **inputs), self.map(f"sin({angle})", **inputs)

    def rotate(self, x: str, cos: str, sin: str) -> str:
        swapped = self.op("slice", x=x, slices=[None, None, None, [None, None, -1]])
        expr = f"{self.model.dtype}(x * cos + swapped * sin)"
        return self.map(expr, x=x, cos=cos, swapped=swapped, sin=sin)

    def remember(self, rows: str, number: int) -> tuple[str, str]:
        """Adds rows to a layer's cache, and returns views of all its keys and all its values."""
        model = self.model
        rows = self.reshape(rows, 1, self.count, 2, model.kv_heads, 2, -1)
        self.op("copy", x=rows, out=self.cache, offset=[number, self.position, 0, 0, 0, 0])
        cached = self.reshape(self.cache, model.layers, -1, 2, model.kv_heads, model.head_size)
        cached = self.transpose(self.part(cached, 0, number), 0, 2, 3, 1, 4)
        return self.part(cached, 1, 0), self.part(cached, 1, 1)

    def attention(self, qkv: str, number: int, cos: str, sin: str) -> str:
        model, count = self.model, self.count
        split = model.heads * model.head_size
        queries = self.reshape(self.part(qkv, 1, 0, split), count, 1, model.heads, 2, -1)
        queries = self.rotate(queries, self.part(cos, 1, 0), self.part(sin, 1, 0))
        queries = self.transpose(self.reshape(queries, count, model.heads, -1), 1, 0, 2)
        rows = self.part(qkv, 1, split, 2 * model.kv_heads * model.head_size)
        rows = self.rotate(self.reshape(rows, count, 2, model.kv_heads, 2, -1), cos, sin)
        keys, values = self.remember(rows, number)
        heads = self.op("attention", q=queries, k=keys, v=values, length=self.length, causal=True)
        return self.reshape(self.transpose(heads, 0, 1, 3, 2, 4), count, -1)

    def layer(self, x: str, number: int, cos: str, sin: str) -> str:
        name, inner = f"model.layers.{number}", self.model.inner_width
        qkv = self.linear(self.norm(x, f"{name}.input_layernorm"), f"{name}.qkv")
        x = self.add_product(x, self.attention(qkv, number, cos, sin), f"{name}.out")
        both = self.linear(self.norm(x, f"{name}.post_attention_layernorm"), f"{name}.gate_up")
        gate, up = self.part(both, 1, 0, inner), self.part(both, 1, inner, inner)
        return self.add_product(x, self.map("silu(gate) * up", gate=gate, up=up), f"{name}.down")

    def layers(self, tokens: str | Json, offsets: str | int) -> str:
        """`offsets` says how far each token is from `position`."""
        cos, sin = self.rotations(offsets)
        x = self.op("gather", x=self.model.prefix + EMBEDDINGS, index=tokens)
        x = self.map("f32(x)", x=x)
        for number in range(self.model.layers):
            x = self.layer(x, number, cos, sin)
        return x

    def choose(self, x: str, top_k: int | None) -> None:
        """Writes `_logits`, and `_token`: the likeliest, or else a sample of the `top_k` likeliest.

        The largest logit, once Gumbel noise is added, is a sample of the softmax.
        """
        head = "head" if self.model.quantised or not self.model.tied else EMBEDDINGS
        logits = self.linear(self.norm(x, "model.norm"), head, dtype="f32")
        self.op("reshape", x=logits, shape=[-1], out="_logits")
        if top_k is None:
            self.op("reduce", fn="argmax", x="_logits", out="_token")
            return
        k = min(top_k, self.model.vocabulary)
        inputs = {
            "logit": self.op("top_k", x="_logits", k=k, indices="_candidates"),
            "uniform": self.op("random", shape=[k], seed="seed"),
        }
        noisy = "logit - temperature * log(-log(max(uniform, 1e-30)))"
        chosen = self.op("reduce", fn="argmax", expr=noisy, inputs=inputs)
        self.op("gather", x="_candidates", index=chosen, out="_token")


def as_program(decoder: Decoder, top_k: int | None, logits: bool, **params: Json) -> Json:
    model = decoder.model
    params |= {
        "position": {"dtype": "i32"},
        "length": {"dtype": "i32"},
        "cache": {"dtype": model.dtype, "shape": model.cache_shape("rows")},
    }
    if top_k is not None:
        params |= {"temperature": {"dtype": "f32"}, "seed": {"dtype": "u64"}}
    return {"params": params, "ops": decoder.ops, "return": ["_token", *["_logits"] * logits]}


def step_program(model: Model, top_k: int | None = None, logits: bool = False) -> Json:
    """Reads one token, and chooses the next. With `logits` it returns those too."""
    decoder = Decoder(model, "cache", 1, "position", "length")
    decoder.choose(decoder.layers("tokens", offsets=0), top_k)
    return as_program(decoder, top_k, logits, tokens={"dtype": "i32", "shape": [1]})


def prompt_program(model: Model, most: int, top_k: int | None = None, logits: bool = False) -> Json:
    """Reads up to `most` tokens, and chooses the one that follows number `last` of them.

    Any after that are padding. No token sees a later one, and the next call writes over their rows.
    """
    decoder = Decoder(model, "cache", "count", "position", "length")
    offsets = decoder.op("arange", stop=most, dtype="i32")
    offsets = decoder.op("slice", x=offsets, slices=[{"start": 0, "size": "count"}])
    x = decoder.layers("tokens", decoder.reshape(offsets, "count", 1, 1, 1, 1))
    decoder.choose(decoder.op("slice", x=x, slices=[{"start": "last", "size": 1}]), top_k)
    tokens = {"dtype": "i32", "shape": ["count"]}
    return as_program(decoder, top_k, logits, tokens=tokens, last={"dtype": "i32"})
