"""Matrix products beside cuBLAS, and what an epilogue adds to one."""

import functools

import torch
from bench import Bench, Case, describe_plan, require_close
from comparison import Figures, at_least, require_within
from torch.nn import functional

TOLERANCES = {torch.float32: 1e-5, torch.float16: 1e-3}  # Relative to |a|@|b|.
PRODUCT = {"op": "matmul", "a": "a", "b": "b", "out": "result"}


def matmul(bench: Bench, size: int, dtype: torch.dtype) -> Figures:
    n = size // bench.divisor
    a, b = (bench.input(name, n, n, dtype=dtype) for name in "ab")
    out = torch.empty_like(a)
    ms = bench.race(ours=bench.ours(PRODUCT), eager=bench.peer(lambda: torch.mm(a, b, out=out)))

    a64, b64 = a.double(), b.double()
    errors = (bench.result() - a64 @ b64).abs() / (a64.abs() @ b64.abs())
    gigaflop = 2 * n**3 / 1e9
    return Figures(
        "TFLOP/s",
        gigaflop / ms["ours"],
        eager=gigaflop / ms["eager"],
        ratio=ms["eager"] / ms["ours"],
        error=require_within(errors.max().item(), TOLERANCES[dtype]),
        note=describe_plan(bench.server.explain(PRODUCT)),
    )


def linear_gelu(bench: Bench, size: int) -> Figures:
    n = size // bench.divisor
    a, b, bias = bench.input("a", n, n), bench.input("b", n, n), bench.input("bias", n)
    bare = {**PRODUCT, "out": "bare"}
    epilogue = {"op": "map", "expr": "gelu(_product + bias)", "out": "result"}
    job = {"ops": [{**PRODUCT, "out": "_product"}, epilogue]}
    ms = bench.race(
        ours=bench.ours(job),
        bare=bench.ours(bare),
        eager=bench.peer(lambda: functional.gelu(torch.addmm(bias, a, b))),
    )

    plan = bench.server.explain(job)
    gigaflop = 2 * n**3 / 1e9
    return Figures(
        "TFLOP/s",
        gigaflop / ms["ours"],
        eager=gigaflop / ms["eager"],
        ratio=ms["bare"] / ms["ours"],
        error=require_close(bench.result(), functional.gelu(a.double() @ b.double() + bias)),
        fused=all(step["ops"] == [0, 1] for step in plan["steps"]),
        note=f"{describe_plan(plan)}; bare {gigaflop / ms['bare']:.4g}",
    )


def square(size: int, dtype: torch.dtype = torch.float32) -> functools.partial[Figures]:
    return functools.partial(matmul, size=size, dtype=dtype)


CASES = [
    Case("matmul_f32_1024", square(1024)),
    Case("matmul_f32_2048", square(2048), at_least(0.75, "eager")),
    Case("matmul_f32_4096", square(4096), at_least(0.75, "eager")),
    Case("linear_gelu_4096", lambda bench: linear_gelu(bench, 4096), at_least(1 / 1.05, "bare")),
    Case("matmul_f32_8192", square(8192)),
    Case("matmul_f16_4096", square(4096, torch.float16), at_least(0.30, "eager")),
]
