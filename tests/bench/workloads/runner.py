"""Compiles and checks many workloads at once, and then times them one by one."""

import contextlib
import functools
import itertools
import json
import math
import statistics
import string
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import torch
from bench import Bench
from comparison import Side, WrongResultError
from server import Json, Server

from workloads import ggml
from workloads.inputs import DTYPES
from workloads.workload import TOLERANCES, Result, Workload

# Copies of the inputs take turns until they fill this, which is four times an H100's L2 cache.
ROTATED_BYTES = 200_000_000
MAX_COPIES = 16
MAX_INPUTS = 8
MIN_RUNS_A_ROUND = 5
FIRST_RUNS_AT_ONCE = 16
# ggml sums f16 products in f16, and may round activations to 8 bits.
GGML_TOLERANCE = 5e-2
SMALL_EXTENT = 64

Recipe = functools.partial[Workload]


@dataclass
class Trial:
    """A workload, and what has been learnt about it."""

    name: str
    workload: Workload
    seed: int
    failure: str | None = None
    error: float = math.nan
    compile_ms: float = math.nan
    plan: Json = field(default_factory=dict)
    ggml_program: ggml.Program | None = None
    ggml_failure: str | None = None
    ms: dict[str, float] = field(default_factory=dict)  # By side: "ours", "pytorch" and "ggml".

    @property
    def copies(self) -> int:
        nbytes = sum(each.nbytes for each in self.workload.inputs.values())
        return min(math.ceil(ROTATED_BYTES / nbytes), MAX_COPIES)

    @property
    def kernels(self) -> str:
        names = dict.fromkeys(step["kernel"] for step in self.plan.get("steps", []))
        return " + ".join(f"`{name}`" for name in names)

    def ratio(self, peer: str) -> float:
        """Our speed over the peer's."""
        return self.ms[peer] / self.ms["ours"]


def shrink(recipe: Recipe) -> Recipe:
    """For a dry run. Each extent keeps its alignment."""
    small = {
        name: SMALL_EXTENT + value % 32
        for name, value in recipe.keywords.items()
        if isinstance(value, int) and value > SMALL_EXTENT
    }
    return functools.partial(recipe, **small)


def make_trials(recipes: dict[str, Recipe], seed: int, small: bool) -> list[Trial]:
    return [
        Trial(name, (shrink(recipe) if small else recipe)(), seed * len(recipes) + number)
        for number, (name, recipe) in enumerate(recipes.items())
    ]


def input_seeds(trial: Trial) -> Iterator[int]:
    return itertools.count(MAX_INPUTS * trial.seed)


@contextlib.contextmanager
def on_daemon(server: Server, trial: Trial, copies: int) -> Iterator[list[Json]]:
    """Makes copies of the inputs, and gives a job for each. Frees every buffer afterwards."""
    inputs, template = trial.workload.inputs, string.Template(json.dumps(trial.workload.ops))
    results = result_names(trial)
    names = [{name: f"t{trial.seed}.{name}{i}" for name in inputs} for i in range(copies)]
    ops = [
        op
        for copy in names
        for name, seed in zip(inputs, input_seeds(trial), strict=False)
        for op in inputs[name].ops(seed, copy[name])
    ]
    ops += [{"op": "fill", "shape": [], "out": name} for name in results.values()]
    server.run({"ops": ops})
    try:
        yield [{"ops": json.loads(template.substitute(copy | results))} for copy in names]
    finally:
        buffers = [name for each in (*names, results) for name in each.values()]
        server.run({"ops": [{"op": "free", "x": name} for name in buffers]})


def result_names(trial: Trial) -> dict[str, str]:
    text = json.dumps(trial.workload.ops)
    return {name: f"t{trial.seed}.{name}" for name in ("values", "indices") if f"${name}" in text}


def in_pytorch(trial: Trial, device: torch.device) -> list[torch.Tensor]:
    pairs = zip(trial.workload.inputs.values(), input_seeds(trial), strict=False)
    return [each.tensor(seed, device) for each, seed in pairs]


def download(server: Server, name: str, dtype: str) -> torch.Tensor:
    info = server.json("GET", f"/v1/buffers/{name}/info")
    if info["dtype"] != dtype:
        raise WrongResultError(f"the result is {info['dtype']}, not {dtype}")
    tensor = torch.empty(info["shape"], dtype=DTYPES[dtype])
    server.read_into(name, tensor.view(-1).view(torch.uint8).numpy().data)
    return tensor


def first_run(daemon: Server, trial: Trial) -> dict[str, torch.Tensor]:
    """For any thread. Returns the results, by name."""
    with contextlib.closing(daemon.connect()) as server, on_daemon(server, trial, 1) as (job,):
        trial.compile_ms = server.run(job)["timing"]["compile_ms"]
        trial.plan = server.explain(job)
        dtypes = {"values": trial.workload.dtype, "indices": "i64"}
        return {
            key: download(server, name, dtypes[key]) for key, name in result_names(trial).items()
        }


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:400]


def prepare_ggml(library: ggml.Ggml, trial: Trial, device: torch.device) -> None:
    """Uploads, compiles and checks. A peer whose result is wrong is not timed."""
    graph = trial.workload.ggml
    if graph is None:
        return
    try:
        inputs = in_pytorch(trial, device)
        program = ggml.Program(library, graph, graph.operands(*inputs), trial.copies)
        found = program.result().to(device)
        parts = (found, None) if found.is_floating_point() else (None, found)
        trial.workload.check(Result(*parts, GGML_TOLERANCE), *inputs)
        trial.ggml_program = program
    except ggml.UnsupportedError:
        pass
    except Exception as error:  # The other sides are still measured.
        trial.ggml_failure = describe(error)


def for_pytorch(workload: Workload, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    return workload.for_pytorch(*inputs) if workload.for_pytorch else inputs


def prepare(bench: Bench, trials: list[Trial], library: ggml.Ggml | None = None) -> None:
    """Has every side compile what it needs, and checks every element of our results.

    PyTorch stays on this thread, because it keeps some compiled kernels for each thread. ggml may
    be used by only one thread at a time.
    """
    with ThreadPoolExecutor(FIRST_RUNS_AT_ONCE) as pool, ThreadPoolExecutor(1) as ggml_thread:
        for trial in trials if library else []:
            ggml_thread.submit(prepare_ggml, library, trial, bench.device)
        first_runs = [pool.submit(first_run, bench.server, trial) for trial in trials]
        for trial in trials:
            workload, ours = trial.workload, first_runs.pop(0)
            try:
                inputs = in_pytorch(trial, bench.device)
                workload.pytorch(*for_pytorch(workload, inputs))
                found = {key: each.to(bench.device) for key, each in ours.result().items()}
                tolerance = TOLERANCES.get(DTYPES[workload.dtype], 0)
                result = Result(found.get("values"), found.get("indices"), tolerance)
                trial.error = workload.check(result, *inputs)
            except Exception as error:  # Whatever went wrong, the other trials still run.
                trial.failure = describe(error)


def rotating(
    function: Callable[..., object], copies: list[list[torch.Tensor]]
) -> Callable[[], object]:
    turns = itertools.cycle(copies)
    return lambda: function(*next(turns))


def race(bench: Bench, sides: dict[str, Side], runs: int, rounds: int) -> dict[str, float]:
    """Each side's median. They take turns, and the first round only warms them up."""
    bench.wake()
    samples = [{name: side(runs) for name, side in sides.items()} for _ in range(rounds + 1)]
    return {
        name: statistics.median(ms for each in samples[1:] for ms in each[name]) for name in sides
    }


def measure(bench: Bench, trial: Trial, rounds: int) -> None:
    """Fills in `ms`, unless the trial has failed or fails now."""
    server, workload = bench.server, trial.workload
    try:
        if trial.failure:
            return
        with on_daemon(server, trial, trial.copies) as jobs:
            first = for_pytorch(workload, in_pytorch(trial, bench.device))
            copies = [first, *([each.clone() for each in first] for _ in jobs[1:])]
            turns = itertools.cycle(jobs)
            sides: dict[str, Side] = {
                "ours": lambda runs: [
                    server.run(next(turns))["timing"]["gpu_ms"] for _ in range(runs)
                ],
                "pytorch": bench.peer(rotating(workload.pytorch, copies)),
                "clock": bench.peer(lambda: None),
            }
            if trial.ggml_program:
                sides["ggml"] = trial.ggml_program.side
            trial.ms = race(bench, sides, max(len(jobs), MIN_RUNS_A_ROUND), rounds)
            # CUDA's events take a microsecond themselves, which would flatter us on short cases.
            trial.ms["pytorch"] -= trial.ms.pop("clock")
    except Exception as error:  # Whatever went wrong, the other trials still run.
        trial.failure = describe(error)
