"""Workloads that multiply matrices: products, attention and search."""

import math
from collections.abc import Callable

import torch
from torch.nn import functional

from workloads import ggml
from workloads.inputs import DTYPES, Input
from workloads.workload import Result, Workload, matches, require_best, require_close, widen

FEW_ROWS = 32  # Up to this many, a product's time is that of reading its large operand.
ROWS_A_PIECE = 1 << 16  # References take this many rows at a time, which bounds their memory.
# How much faster a few rows should be against weights of so many bits, than against 16.
NARROW_SPEEDUPS = {8: 1.5, 4: 2.0}
HALVES = ("f16", "bf16")
# `repack` makes every run pay for all of its passes.
MATMUL = {"op": "matmul", "repack": True}


def ggml_product(operands: Callable[..., list[ggml.Operand]], m: int, n: int) -> ggml.Graph:
    """As llama.cpp calls it: the weights first, and the activations and the result in f32."""
    return ggml.Graph(
        operands,
        lambda lib, context, b, a: lib.mul_mat(context, b, a),
        torch.float32,
        lambda flat: flat.view(m, n),
    )


def weights_first(a: torch.Tensor, b: torch.Tensor) -> list[ggml.Operand]:
    return [ggml.plain(b), ggml.plain(a.float())]


def product(dtype: str, m: int, k: int, n: int, layout: str, batch: int = 1) -> Workload:
    """The layout says whether each operand is stored transposed: "nt" is a linear layer's."""
    transpose_a, transpose_b = (letter == "t" for letter in layout)
    leading = (batch,) if batch > 1 else ()
    is_integer = dtype == "i8"

    def arranged(a: torch.Tensor, b: torch.Tensor) -> list[torch.Tensor]:
        return [a.mT if transpose_a else a, b.mT if transpose_b else b]

    def reference(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        if is_integer:  # These sums are exact in f64.
            return torch.matmul(*arranged(a.double(), b.double())).int()
        return torch.matmul(*arranged(a, b))

    result_dtype = "i32" if is_integer else dtype
    fields = {"transpose_a": transpose_a, "transpose_b": transpose_b, "dtype": result_dtype}
    # On tensor cores, ggml would round f32 operands to f16, which is different work.
    in_ggml = dtype in HALVES and layout == "nt" and batch == 1
    return Workload(
        {
            "a": Input((*leading, k, m) if transpose_a else (*leading, m, k), dtype),
            "b": Input((*leading, n, k) if transpose_b else (*leading, k, n), dtype, k**-0.5),
        },
        [{**MATMUL, "a": "$a", "b": "$b", **fields, "out": "$values"}],
        result_dtype,
        torch._int_mm if is_integer else torch.matmul,
        matches(reference),
        memory_bound=min(m, n) <= FEW_ROWS,
        for_pytorch=arranged,
        ggml=ggml_product(weights_first, m, n) if in_ggml else None,
    )


def quantized(dtype: str, bits: int, m: int, k: int, n: int, group: int = 32) -> Workload:
    """PyTorch has no such product in this layout, so it multiplies by weights of `dtype`."""
    group = math.gcd(group, k)

    def levels(b: torch.Tensor) -> torch.Tensor:
        return b if bits == 8 else torch.stack([b & 15, b >> 4], -1).view(n, k).to(torch.int8) - 8

    def weights(b: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
        return levels(b) * scales.repeat_interleave(group, dim=1)

    def operands(a: torch.Tensor, b: torch.Tensor, scales: torch.Tensor) -> list[ggml.Operand]:
        return [ggml.quantized(levels(b), scales, bits), ggml.plain(a.float())]

    fields = {"transpose_b": True, "b_scale": "$scales"} | ({"b_bits": 4} if bits == 4 else {})
    return Workload(
        {
            "a": Input((m, k), dtype),
            "b": Input((n, k), "i8") if bits == 8 else Input((n, k // 2), "u8"),
            "scales": Input((n, k // group), dtype, 2.0**-bits),
        },
        [{**MATMUL, "a": "$a", "b": "$b", **fields, "out": "$values"}],
        dtype,
        torch.matmul,
        matches(lambda a, b, scales: a @ weights(b, scales).T),
        memory_bound=m <= FEW_ROWS,
        for_pytorch=lambda a, b, scales: [a, weights(b, scales).T],
        ggml=ggml_product(operands, m, n),
        par=NARROW_SPEEDUPS[bits] if m <= FEW_ROWS else 1,
    )


def attention(
    dtype: str,
    heads: int,
    kv_heads: int,
    size: int,
    queries: int,
    keys: int,
    batch: int = 1,
    causal: bool = False,
) -> Workload:
    shared = heads // kv_heads
    # PyTorch lines the first query up with the first key, and we the last with the last.
    assert queries == keys or not causal

    def mask(device: torch.device) -> torch.Tensor:
        return torch.full((queries, keys), -math.inf, device=device).triu(1)

    def reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        added, results = mask(q.device) if causal else 0, []
        for group in zip(q.split(shared, 1), k.split(1, 1), v.split(1, 1), strict=True):
            scores = group[0] @ group[1].mT * size**-0.5 + added
            results.append(scores.softmax(-1) @ group[2])
        return torch.cat(results, 1)

    def for_pytorch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> list[torch.Tensor]:
        """Its fused kernel for f32 has no grouped heads, and its unfused one is far slower."""
        if dtype in HALVES:
            return [q, k, v]
        return [q, k.repeat_interleave(shared, 1), v.repeat_interleave(shared, 1)]

    def pytorch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        grouped = q.shape[1] != k.shape[1]
        return functional.scaled_dot_product_attention(
            q, k, v, enable_gqa=grouped, is_causal=causal
        )

    def operands(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> list[ggml.Operand]:
        masks = [mask(q.device).half()] if causal else []
        return [ggml.plain(each) for each in (q.float(), k, v, *masks)]

    def build(lib: ggml.Ggml, context: ggml.Pointer, *tensors: ggml.Pointer) -> ggml.Pointer:
        q, k, v, added = (*tensors, None)[:4]
        result: ggml.Pointer = lib.flash_attn_ext(context, q, k, v, added, size**-0.5, 0, 0)
        lib.flash_attn_ext_set_prec(result, ggml.PRECISION_F32)  # As llama.cpp always does.
        return result

    def arrange(flat: torch.Tensor) -> torch.Tensor:
        return flat.view(batch, queries, heads, size).transpose(1, 2)

    cache = Input((batch, kv_heads, keys, size), dtype)
    return Workload(
        {"q": Input((batch, heads, queries, size), dtype), "k": cache, "v": cache},
        [{"op": "attention", "q": "$q", "k": "$k", "v": "$v", "causal": causal, "out": "$values"}],
        dtype,
        pytorch,
        matches(reference),
        memory_bound=queries * shared <= FEW_ROWS,
        for_pytorch=for_pytorch,
        ggml=ggml.Graph(operands, build, torch.float32, arrange) if dtype in HALVES else None,
    )


def search(dtype: str, queries: int, rows: int, width: int, k: int) -> Workload:
    """The rows of an index that have the largest dot products with each query."""
    k = min(k, rows)

    def check(result: Result, q: torch.Tensor, index: torch.Tensor) -> float:
        scores = [widen(q) @ widen(piece).T for piece in index.split(ROWS_A_PIECE)]
        return require_best(result, torch.cat(scores, 1), k)

    graph = ggml.Graph(
        weights_first,
        lambda lib, context, index, q: lib.top_k(context, lib.mul_mat(context, index, q), k),
        torch.int32,
        lambda flat: flat.view(queries, k),
    )
    return Workload(
        {"q": Input((queries, width), dtype), "index": Input((rows, width), dtype, width**-0.5)},
        [
            {**MATMUL, "a": "$q", "b": "$index", "transpose_b": True},
            {"op": "top_k", "x": "_", "k": k, "out": "$values", "indices": "$indices"},
        ],
        dtype,
        lambda q, index: (q @ index.T).topk(k),
        check,
        memory_bound=queries <= FEW_ROWS,
        ggml=graph if dtype in HALVES else None,
    )


def nearest(dtype: str, points: int, centres: int, width: int) -> Workload:
    """The assignment step of k-means. The square of a point's own norm does not affect it."""

    def distances(x: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
        return torch.addmm((c * c).sum(1), x, c.T, alpha=-2)

    def check(result: Result, x: torch.Tensor, c: torch.Tensor) -> float:
        assert result.indices is not None
        chosen, least = [], []
        numbers = torch.arange(centres, device=x.device)
        for piece, found in zip(*(t.split(ROWS_A_PIECE) for t in (x, result.indices)), strict=True):
            exact = distances(widen(piece), widen(c))
            chosen.append(exact.where(numbers == found[:, None], math.inf).amin(1))
            least.append(exact.amin(1))
        return require_close(torch.cat(chosen), torch.cat(least), result.tolerance)

    return Workload(
        {"x": Input((points, width), dtype), "c": Input((centres, width), dtype)},
        [
            {"op": "reduce", "fn": "sum", "expr": "$c * $c", "axis": 1, "out": "_norms"},
            {**MATMUL, "a": "$x", "b": "$c", "transpose_b": True},
            {
                "op": "reduce",
                "fn": "argmin",
                "expr": "_norms - 2 * _",
                "axis": 1,
                "out": "$indices",
            },
        ],
        dtype,
        lambda x, c: distances(x, c).argmin(1),
        check,
        memory_bound=centres <= FEW_ROWS,
        max_temporary_bytes=points * centres * DTYPES[dtype].itemsize // 2,
    )
