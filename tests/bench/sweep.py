#!/usr/bin/env python3
"""Measures some 200 cases, drawn from the shapes of real models and data, beside PyTorch.

Runs the daemon in GPUSERVE_BIN_DIR (by default build/bin), checks every result, and prints Markdown
tables. Exits with 1 if a case fails, or if the mean or the worst memory-bound case is too low.
"""

import itertools
import sys
from statistics import geometric_mean

from comparison import format_cells
from workloads.command import make_parser, microseconds, run_trials
from workloads.draw import draw_cases
from workloads.runner import Trial

ROUNDS = 3
MEAN_TARGET = 0.85
MEMORY_BOUND_TARGET = 0.80
WORST_SHOWN = 10


def score(trial: Trial) -> float:
    return trial.ratio("pytorch") / trial.workload.par


def print_cases(trials: list[Trial]) -> None:
    print("| Case | gpuserve, µs | PyTorch, µs | Ratio | Bound by memory | Kernels |")
    print("|---|--:|--:|--:|---|---|")
    for trial in trials:
        times = [microseconds(trial, side) for side in ("ours", "pytorch")]
        bound = "yes" if trial.workload.memory_bound else ""
        print(
            format_cells([f"`{trial.name}`", *times, f"{score(trial):.2f}", bound, trial.kernels])
        )


def print_families(trials: list[Trial]) -> None:
    print("| Family | Cases | Geometric mean | Worst | Best |\n|---|--:|--:|--:|--:|")
    for family, members in itertools.groupby(trials, lambda trial: trial.name.split()[0]):
        scores = [score(trial) for trial in members]
        figures = (geometric_mean(scores), min(scores), max(scores))
        print(format_cells([family, str(len(scores)), *(f"{each:.2f}" for each in figures)]))


def report(trials: list[Trial], shown: int | None) -> bool:
    """Returns whether the targets are met."""
    ranked = sorted(trials, key=score)
    print_cases(ranked[:shown])
    print()
    print_families(trials)
    mean = geometric_mean(map(score, trials))
    capped = geometric_mean(min(score(trial), 1) for trial in trials)
    print(
        f"\nThe geometric mean of {len(trials)} cases is {mean:.3f}; the target is {MEAN_TARGET}."
    )
    print(f"Counting every win as a tie, it is {capped:.3f}.")
    print(f"The worst case is {score(ranked[0]):.2f}: `{ranked[0].name}`.")
    bound = [trial for trial in ranked if trial.workload.memory_bound]
    slow = sum(score(trial) < MEMORY_BOUND_TARGET for trial in bound)
    if bound:
        print(f"The worst memory-bound case is {score(bound[0]):.2f}: `{bound[0].name}`.")
        print(f"{slow} of {len(bound)} such cases are under the target of {MEMORY_BOUND_TARGET}.")
    return mean >= MEAN_TARGET and not slow


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--all", action="store_true", help="list every case, not only the worst")
    options = parser.parse_args()
    trials = list(run_trials(draw_cases(options.seed), options, ROUNDS))
    timed = [trial for trial in trials if not trial.failure]
    met = bool(timed) and report(timed, None if options.all else WORST_SHOWN)
    for trial in trials:
        if trial.failure:
            print(f"FAILED: `{trial.name}`: {trial.failure}")
    return int(len(timed) < len(trials) or not (met or options.small))


if __name__ == "__main__":
    sys.exit(main())
