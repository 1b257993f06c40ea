"""Samples of each kind of real work, with the least ratio to PyTorch that each must reach."""

from functools import partial

from workloads.arrays import elementwise, norm, scan, sort
from workloads.factorisations import cholesky, qr, solve
from workloads.products import (
    HALVES,
    NARROW_SPEEDUPS,
    attention,
    nearest,
    product,
    quantized,
    search,
)
from workloads.runner import Recipe

LINEAR = {"k": 4096, "n": 14336}  # The widest layer of Llama 3 8B.
HEADS = {"dtype": "f16", "heads": 32, "kv_heads": 32, "size": 128}
ARRAY = {"rows": 8192, "width": 8192}
FEW_ROW_TARGETS = {1: 0.95, 8: 0.95, 32: 0.85, 128: 0.60, 512: 0.45}

TABLE: dict[str, tuple[Recipe, float]] = {
    **{
        f"matmul_{dtype}_{layout}_m{m}": (
            partial(product, dtype=dtype, m=m, **LINEAR, layout=layout),
            target,
        )
        for dtype in HALVES
        for layout in ("nt", "nn")
        for m, target in FEW_ROW_TARGETS.items()
    },
    **{
        f"matmul_f64_{layout}_m1": (
            partial(product, dtype="f64", m=1, k=8192, n=8192, layout=layout),
            0.95,
        )
        for layout in ("nt", "nn")
    },
    **{
        f"matmul_q{bits}_m1": (partial(quantized, dtype="f16", bits=bits, m=1, **LINEAR), target)
        for bits, target in NARROW_SPEEDUPS.items()
    },
    # PyTorch's i8 product is fast only with b transposed.
    "matmul_i8_nt_4096": (partial(product, dtype="i8", m=4096, k=4096, n=4096, layout="nt"), 0.40),
    **{
        f"matmul_f16_{layout}_4096": (
            partial(product, dtype="f16", m=4096, k=4096, n=4096, layout=layout),
            0.50,
        )
        for layout in ("nt", "nn")
    },
    "attention_512": (partial(attention, **HEADS, queries=512, keys=512), 0.50),
    "attention_4096": (partial(attention, **HEADS, queries=4096, keys=4096), 0.42),
    "attention_causal": (partial(attention, **HEADS, queries=4096, keys=4096, causal=True), 0.42),
    "attention_decode": (partial(attention, **HEADS, queries=1, keys=32768), 0.90),
    "search": (partial(search, dtype="f16", queries=64, rows=1_000_000, width=768, k=10), 1.3),
    "nearest": (partial(nearest, dtype="f32", points=1_000_000, centres=1024, width=128), 1.25),
    **{
        f"{fn}_{dtype}": (partial(elementwise, fn=fn, dtype=dtype, **ARRAY), 0.95)
        for fn in ("add", "compare")
        for dtype in ("i8", *HALVES)
    },
    **{
        f"{fn}_{dtype}": (partial(norm, fn=fn, dtype=dtype, **ARRAY), 0.95)
        for fn in ("rms_norm", "layer_norm")
        for dtype in HALVES
    },
    **{
        f"{fn}_{dtype}": (partial(elementwise, fn=fn, dtype=dtype, **ARRAY), 0.90)
        for fn in ("gelu", "silu")
        for dtype in HALVES
    },
    "scan": (partial(scan, dtype="f32", rows=1, width=1 << 26, axis=1), 0.80),
    "sort": (partial(sort, dtype="f32", rows=1, width=1 << 24), 0.60),
    "cholesky": (partial(cholesky, dtype="f32", n=4096), 0.50),
    "solve": (partial(solve, dtype="f32", n=4096), 0.50),
    "qr": (partial(qr, dtype="f32", rows=1_000_000, width=256), 0.50),
}
