"""Ops whose speed is that of memory, alone and fused, beside eager PyTorch and torch.compile."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import torch
from bench import GIB, Bench, Case, describe_plan, require_close
from comparison import Figures, at_least
from server import Json
from torch.nn import functional

SIDE = 8192  # A square of f32 is 256 MiB.
RANKS = {"x": 2, "y": 2, "gain": 1, "shift": 1}  # Of the inputs.

Function = Callable[..., torch.Tensor]


@dataclass(frozen=True)
class Work:
    """The same thing, said to each side. The function takes the inputs in order."""

    ops: list[Json]
    function: Function
    inputs: tuple[str, ...] = ("x",)

    @property
    def job(self) -> Json:
        return {"ops": [*self.ops[:-1], {**self.ops[-1], "out": "result"}]}


def compile_for(function: Function, inputs: list[torch.Tensor]) -> Function:
    torch.compiler.reset()  # Cases share code, and it stops compiling what it has seen too often.
    compiled: Function = torch.compile(function, fullgraph=True, dynamic=False)
    compiled(*inputs)
    return compiled


def compare(bench: Bench, work: Work, inputs: list[torch.Tensor]) -> Figures:
    """The ratio is to the faster PyTorch. The bytes are those of the inputs and the result."""
    sides = {"ours": bench.ours(work.job), "eager": bench.peer(lambda: work.function(*inputs))}
    note = describe_plan(bench.server.explain(work.job))
    if bench.compiles:
        try:
            compiled = compile_for(work.function, inputs)
            sides["compiled"] = bench.peer(lambda: compiled(*inputs))
        except Exception as error:  # It needs Triton and a C compiler, and fails in many ways.
            note += f"; torch.compile failed: {type(error).__name__}: {str(error)[:200]}"
    ms = bench.race(**sides)

    megabytes = sum(tensor.nbytes for tensor in [*inputs, work.function(*inputs)]) / 1e6
    speeds = {name: megabytes / each for name, each in ms.items()}
    ours = speeds.pop("ours")
    return Figures(
        "GB/s",
        ours,
        eager=speeds["eager"],
        compiled=speeds.get("compiled"),
        ratio=ours / max(speeds.values()),
        error=require_close(bench.result(), work.function(*(each.double() for each in inputs))),
        note=note,
    )


def on_squares(bench: Bench, work: Work) -> Figures:
    n = SIDE // bench.divisor
    return compare(bench, work, [bench.input(name, *[n] * RANKS[name]) for name in work.inputs])


def single(name: str, op: Json, function: Function, inputs: tuple[str, ...] = ("x",)) -> Case:
    work = Work([op], function, inputs)
    return Case(name, lambda bench: on_squares(bench, work), at_least(0.95, "the faster"))


def reduction(fn: str, axis: int) -> Case:
    reduce = getattr(torch, fn)
    op = {"op": "reduce", "fn": fn, "x": "x", "axis": axis}
    return single(f"{fn}_axis{axis}", op, lambda x: reduce(x, axis))


def total(bench: Bench) -> Figures:
    # Of one sign, or the sum could be near 0, and its relative error large.
    x = bench.input("flat", GIB // 4 // bench.divisor**2, low=0)
    return compare(
        bench, Work([{"op": "reduce", "fn": "sum", "x": "flat"}], lambda x: x.sum()), [x]
    )


def against_eager(figures: Figures, fused: bool, remark: str) -> Figures:
    assert figures.eager
    ratio, note = figures.ours / figures.eager, f"{figures.note}; {remark}"
    return dataclasses.replace(figures, ratio=ratio, fused=fused, note=note)


def sin_then_sum(bench: Bench) -> Figures:
    ops = [{"op": "map", "expr": "sin(x)"}, {"op": "reduce", "fn": "sum", "x": "_", "axis": 0}]
    work = Work(ops, lambda x: x.sin().sum(0))
    figures = on_squares(bench, work)

    # One pass: the sines have no step of their own, and later steps read only a few partial sums.
    plan = bench.server.explain(work.job)
    share = plan["memory"]["temporaries_bytes"] / (4 * (SIDE // bench.divisor) ** 2)
    fused = all(step["ops"] == [0, 1] for step in plan["steps"]) and share < 0.1
    return against_eager(figures, fused, f"temporaries are {share:.1%} of the input")


def chain(bench: Bench) -> Figures:
    steps = ["x * 1.5", "_ + 0.25", "tanh(_)", "_ * 3", "_ - 0.5", "relu(_)", "_ + 1", "sqrt(_)"]
    ops = [{"op": "map", "expr": step} for step in steps]
    work = Work(ops, lambda x: (((x * 1.5 + 0.25).tanh() * 3 - 0.5).relu() + 1).sqrt())
    figures = on_squares(bench, work)
    kernels = len(bench.server.explain(work.job)["steps"])
    return against_eager(figures, kernels == 1, f"{len(ops)} ops in {kernels} kernel")


CASES = [
    single("add", {"op": "map", "expr": "x + y"}, lambda x, y: x + y, ("x", "y")),
    *(reduction(fn, axis) for fn in ("sum", "mean", "argmax") for axis in (0, 1)),
    single("softmax", {"op": "softmax", "x": "x"}, lambda x: x.softmax(-1)),
    single(
        "layer_norm",
        {"op": "layer_norm", "x": "x", "weight": "gain", "bias": "shift"},
        lambda x, gain, shift: functional.layer_norm(x, gain.shape, gain, shift),
        ("x", "gain", "shift"),
    ),
    single("transpose", {"op": "transpose", "x": "x"}, lambda x: x.t().contiguous()),
    Case("sin_sum_axis0", sin_then_sum, at_least(2.5, "eager")),
    Case("chain_of_8", chain, at_least(5, "eager")),
    Case("sum_1gib", total, at_least(0.95, "the faster")),
]
