"""What the scripts that measure workloads share: options, the devices, and the run itself."""

import argparse
import fnmatch
import sys
import time
from collections.abc import Iterator

import torch
from bench import Bench, describe_devices

from workloads import ggml, runner
from workloads.runner import Recipe, Trial


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="of all that is random (default: 0)")
    parser.add_argument("--allow-cpu", action="store_true", help="run even without a GPU")
    parser.add_argument("--small", action="store_true", help="shrink the inputs; judge no target")
    return parser


def run_trials(
    recipes: dict[str, Recipe],
    options: argparse.Namespace,
    rounds: int,
    library: ggml.Ggml | None = None,
) -> Iterator[Trial]:
    """Prepares every case that the options select, and then yields each as it is timed."""
    for pattern in options.cases:
        if not fnmatch.filter(recipes, pattern):
            sys.exit(f"no case matches {pattern!r}; the cases are:\n" + "\n".join(recipes))
    trials = [
        trial
        for trial in runner.make_trials(recipes, options.seed, options.small)
        if any(fnmatch.fnmatch(trial.name, pattern) for pattern in options.cases)
    ]
    torch.set_float32_matmul_precision("highest")  # No TF32.
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    bench = Bench(device, options.small, compiles=False)
    try:
        describe_devices(bench, options.allow_cpu)
        start = time.monotonic()
        runner.prepare(bench, trials, library)
        print(f"Compiling and checking took {time.monotonic() - start:.0f} s.\n", flush=True)
        for trial in trials:
            runner.measure(bench, trial, rounds)
            yield trial
    finally:
        bench.stop_server()


def microseconds(trial: Trial, side: str) -> str:
    return f"{1000 * trial.ms[side]:.1f}" if side in trial.ms else ""
