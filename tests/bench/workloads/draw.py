"""Draws workloads at random from the shapes of real models and data sets."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from workloads import arrays, products
from workloads.runner import Recipe

# With less input, a case measures the launch of a kernel. With more of these, it takes too long.
MIN_INPUT_BYTES, MAX_INPUT_BYTES = 4e6, 8e8
MAX_RESULT_ELEMENTS = 1 << 26
MAX_MULTIPLY_ADDS = 1 << 37


@dataclass(frozen=True)
class Model:
    width: int
    inner: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    tokens: int | None = None  # An encoder's usual input. A decoder's may have any length.


MODELS = {
    "GPT-2": Model(768, 3072, 12, 12, 64, 50257),
    "GPT-2 XL": Model(1600, 6400, 25, 25, 64, 50257),
    "Llama 2 7B": Model(4096, 11008, 32, 32, 128, 32000),
    "Llama 3.2 1B": Model(2048, 8192, 32, 8, 64, 128256),
    "Llama 3 8B": Model(4096, 14336, 32, 8, 128, 128256),
    "Llama 3 70B": Model(8192, 28672, 64, 8, 128, 128256),
    "Qwen2.5 0.5B": Model(896, 4864, 14, 2, 64, 151936),
    "Qwen2.5 7B": Model(3584, 18944, 28, 4, 128, 152064),
    "Gemma 2 2B": Model(2304, 9216, 8, 4, 256, 256000),
    "Phi-2": Model(2560, 10240, 32, 32, 80, 51200),
    "Phi-3 mini": Model(3072, 8192, 32, 32, 96, 32064),
    "Falcon 7B": Model(4544, 18176, 71, 1, 64, 65024),
    "MiniLM": Model(384, 1536, 12, 12, 32, 30522, tokens=128),
    "BERT base": Model(768, 3072, 12, 12, 64, 30522, tokens=512),
    "ViT-B/16": Model(768, 3072, 12, 12, 64, 1000, tokens=197),
    "ViT-H/14": Model(1280, 5120, 16, 16, 80, 1000, tokens=257),
    "Whisper large": Model(1280, 5120, 20, 20, 64, 51866, tokens=1500),
}
# The rows and columns of data sets.
TABLES = {
    "MNIST": (60000, 784),
    "CIFAR-10": (50000, 3072),
    "Covertype": (581012, 54),
    "HIGGS, a tenth": (1100000, 28),
    "YearPredictionMSD": (515345, 90),
    "SIFT1M": (1000000, 128),
    "GloVe 100": (1183514, 100),
    "GloVe 300": (400000, 300),
    "MovieLens 1M": (6040, 3706),
    "Sentence embeddings": (250000, 384),
    "Passage embeddings": (100000, 1536),
    "A 4K RGB frame": (2160, 11520),
}

# How often each dtype is drawn.
MODEL_DTYPES = {"bf16": 4, "f16": 4, "f32": 2}
DATA_DTYPES = {"f32": 5, "f64": 3, "f16": 2}
INTEGER_DTYPES = {"u8": 3, "i8": 2, "i16": 1, "i32": 3, "i64": 2}


class Draw(random.Random):
    """Each method named in FAMILIES gives a recipe, or None for a draw that is too large."""

    def weighted(self, weights: dict[str, int]) -> str:
        return self.choices(list(weights), list(weights.values()))[0]

    def count(self, low: int, high: int) -> int:
        """Uniform in its logarithm. Half of the counts are rounded to a power of two."""
        exponent = self.uniform(math.log2(low), math.log2(high))
        return round(2 ** (round(exponent) if self.random() < 0.5 else exponent))

    def model(self) -> Model:
        return self.choice(list(MODELS.values()))

    def table(self) -> tuple[int, int]:
        return self.choice(list(TABLES.values()))

    def layer(self) -> tuple[int, int]:
        """The inputs and outputs of a linear layer."""
        model = self.model()
        qkv = (model.heads + 2 * model.kv_heads) * model.head_size
        outputs = (model.width, qkv, model.inner, model.vocabulary)
        return self.choice([(model.inner, model.width), *((model.width, n) for n in outputs)])

    def array(self, integers: bool = False) -> dict[str, object]:
        """A model's activations, or a data set."""
        if self.random() < 0.5:
            model = self.model()
            width = self.choice([model.width, model.inner])
            dtype = self.weighted(MODEL_DTYPES)
            return {"dtype": dtype, "rows": self.count(256, 32768), "width": width}
        rows, width = self.table()
        dtypes = INTEGER_DTYPES if integers and self.random() < 0.6 else DATA_DTYPES
        return {"dtype": self.weighted(dtypes), "rows": rows, "width": width}

    def _linear(self, m: int) -> Recipe:
        k, n = self.layer()
        dtype, layout = self.weighted(MODEL_DTYPES), self.choice(["nt", "nn"])
        return partial(products.product, dtype=dtype, m=m, k=k, n=n, layout=layout)

    def few_rows(self) -> Recipe:
        return self._linear(self.choice([1, self.count(2, 32), self.count(2, 32)]))

    def many_rows(self) -> Recipe:
        return self._linear(self.count(48, 8192))

    def data_product(self) -> Recipe:
        (rows, width), few = self.table(), self.count(2, 256)
        m, k, n, layout = self.choice(
            [
                (rows, width, 1, "nn"),  # A linear model's predictions.
                (1, rows, width, "nn"),  # Its gradient.
                (rows, width, few, "nn"),  # A projection.
                (width, rows, width, "tn"),  # A covariance.
                (*[self.count(700, 4096)] * 3, "nn"),
            ]
        )
        dtype = self.weighted(DATA_DTYPES)
        return partial(products.product, dtype=dtype, m=m, k=k, n=n, layout=layout)

    def batched_product(self) -> Recipe:
        model, dtype = self.model(), self.weighted(MODEL_DTYPES)
        tokens = model.tokens or self.count(64, 1024)
        k, n, layout = self.choice(
            [(model.head_size, tokens, "nt"), (tokens, model.head_size, "nn")]
        )
        batch = model.heads * self.count(1, 16)
        return partial(
            products.product, dtype=dtype, m=tokens, k=k, n=n, layout=layout, batch=batch
        )

    def integer_product(self) -> Recipe | None:
        (k, n), m = self.layer(), self.count(32, 4096)
        if n % 8:  # PyTorch refuses these.
            return None
        return partial(products.product, dtype="i8", m=m, k=k, n=n, layout="nt")

    def quantized(self) -> Recipe:
        (k, n), m = self.layer(), self.choice([1, self.count(2, 32), self.count(48, 1024)])
        dtype, bits = self.choice(products.HALVES), self.choice([4, 8])
        group = self.choice([32, 128])
        return partial(products.quantized, dtype=dtype, bits=bits, m=m, k=k, n=n, group=group)

    def _attention(self, model: Model, **sizes: int) -> Recipe:
        heads = {"heads": model.heads, "kv_heads": model.kv_heads, "size": model.head_size}
        return partial(products.attention, dtype=self.weighted(MODEL_DTYPES), **heads, **sizes)

    def prefill(self) -> Recipe:
        model = self.model()
        tokens = model.tokens or self.count(256, 4096)
        batch = self.count(1, 32 if model.tokens else 4)
        causal = not model.tokens
        return self._attention(model, queries=tokens, keys=tokens, batch=batch, causal=causal)

    def decode(self) -> Recipe | None:
        model, keys, batch = self.model(), self.count(512, 32768), self.count(1, 32)
        return None if model.tokens else self._attention(model, queries=1, keys=keys, batch=batch)

    def search(self) -> Recipe:
        (rows, width), dtype = self.table(), self.choice(["f16", "f32"])
        queries, k = self.count(1, 256), self.choice([1, 10, 10, 100])
        return partial(products.search, dtype=dtype, queries=queries, rows=rows, width=width, k=k)

    def nearest(self) -> Recipe:
        (points, width), centres = self.table(), self.count(8, 1024)
        return partial(products.nearest, dtype="f32", points=points, centres=centres, width=width)

    def map(self) -> Recipe:
        fn = self.choice(list(arrays.MAPS))
        integers = fn in ("add", "multiply", "add_bias", "compare", "maximum", "where")
        return partial(arrays.elementwise, fn=fn, **self.array(integers))

    def rearrange(self) -> Recipe:
        array = self.array(integers=True)
        if self.random() < 0.5:
            return partial(arrays.transpose, **array)
        return partial(arrays.cast, **array, to="bf16" if array["dtype"] == "f32" else "f32")

    def reduction(self) -> Recipe:
        fn, axis = self.choice(list(arrays.REDUCTIONS)), self.choice([0, 0, 1, 1, None])
        array = self.array(integers=fn in ("sum", "max", "argmax"))
        return partial(arrays.reduction, fn=fn, **array, axis=axis)

    def norm(self) -> Recipe:
        model, fn = self.model(), self.choice(["rms_norm", "layer_norm"])
        width, rows = self.choice([*[model.width] * 4, model.head_size]), self.count(512, 131072)
        dtype = self.weighted(MODEL_DTYPES)
        return partial(arrays.norm, fn=fn, dtype=dtype, rows=rows, width=width)

    def softmax(self) -> Recipe:
        model, dtype = self.model(), self.weighted(MODEL_DTYPES)
        tokens = model.tokens or self.count(128, 4096)
        scores = (model.heads * tokens * self.count(1, 8), tokens)
        rows, width = self.choice([scores, (self.count(8, 2048), model.vocabulary)])
        return partial(arrays.softmax, dtype=dtype, rows=rows, width=width)

    def sort(self) -> Recipe:
        logits = (self.count(8, 128), self.model().vocabulary)
        rows, width = self.choice([(1, self.count(1 << 20, 1 << 24)), logits, self.table()])
        dtype = self.weighted({"f32": 4, "f64": 1, "bf16": 1, "i32": 2, "i64": 2})
        return partial(arrays.sort, dtype=dtype, rows=rows, width=width)

    def top_k(self) -> Recipe:
        rows, width, k = self.choice(
            [
                (self.count(8, 512), self.model().vocabulary, self.choice([5, 40, 50])),
                (self.count(8192, 131072), self.choice([64, 128, 256]), 8),  # Choosing experts.
                (self.count(1, 64), self.table()[0], self.count(10, 4096)),
            ]
        )
        return partial(arrays.top_k, dtype=self.weighted(MODEL_DTYPES), rows=rows, width=width, k=k)

    def gather(self) -> Recipe:
        if self.random() < 0.5:  # Token embeddings.
            model, dtype = self.model(), self.weighted(MODEL_DTYPES)
            rows, width, picks, axis = model.vocabulary, model.width, self.count(2048, 32768), 0
        else:  # Half of a data set's rows or columns.
            (rows, width), axis = self.table(), self.choice([0, 0, 1])
            dtype, picks = self.weighted(DATA_DTYPES | INTEGER_DTYPES), (rows, width)[axis] // 2
        return partial(arrays.gather, dtype=dtype, rows=rows, width=width, picks=picks, axis=axis)


# How many cases each family has. Products and attention take most of a model's time and are where
# PyTorch is strongest, so they are nearly half of the cases.
FAMILIES: dict[Callable[[Draw], Recipe | None], int] = {
    Draw.few_rows: 26,
    Draw.many_rows: 22,
    Draw.data_product: 12,
    Draw.batched_product: 4,
    Draw.integer_product: 4,
    Draw.quantized: 10,
    Draw.prefill: 12,
    Draw.decode: 10,
    Draw.search: 6,
    Draw.nearest: 3,
    Draw.map: 26,
    Draw.rearrange: 6,
    Draw.reduction: 20,
    Draw.norm: 12,
    Draw.softmax: 9,
    Draw.sort: 8,
    Draw.top_k: 8,
    Draw.gather: 8,
}


def is_measurable(recipe: Recipe) -> bool:
    workload, sizes = recipe(), recipe.keywords
    nbytes = sum(each.nbytes for each in workload.inputs.values())

    def product_of(*names: str) -> int:
        return math.prod(sizes[name] for name in names) if sizes.keys() >= {*names} else 0

    batch = sizes.get("batch", 1)
    rows_and_width = product_of("picks", "width") or product_of("rows", "width")
    results = [batch * product_of("m", "n"), product_of("queries", "rows") or rows_and_width]
    return (
        MIN_INPUT_BYTES <= nbytes <= MAX_INPUT_BYTES
        and max(*results, product_of("points", "centres") // 4) <= MAX_RESULT_ELEMENTS
        and batch * product_of("m", "k", "n") <= MAX_MULTIPLY_ADDS
    )


def draw_cases(seed: int) -> dict[str, Recipe]:
    """Each case by its name, which is its family's and then its arguments."""
    cases: dict[str, Recipe] = {}
    for family, count in FAMILIES.items():
        # A family has its own generator, so that changing one leaves the others' cases alone.
        draw, goal = Draw(f"{seed} {family.__name__}"), len(cases) + count
        while len(cases) < goal:
            if (recipe := family(draw)) and is_measurable(recipe):
                arguments = " ".join(f"{key}={value}" for key, value in recipe.keywords.items())
                cases[f"{family.__name__} {arguments}"] = recipe
    return cases
