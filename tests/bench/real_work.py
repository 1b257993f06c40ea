#!/usr/bin/env python3
"""Measures samples of real work beside PyTorch and llama.cpp in one run, and checks every result.

Runs the daemon in GPUSERVE_BIN_DIR (by default build/bin), and prints a Markdown table. Exits with
1 if a case fails, misses its target or is behind llama.cpp.
"""

import sys
from pathlib import Path

from comparison import format_cells
from workloads.command import make_parser, microseconds, run_trials
from workloads.ggml import Ggml
from workloads.runner import Trial
from workloads.table import TABLE

ROUNDS = 5
COLUMNS = ["Case", "gpuserve, µs", "PyTorch, µs", "llama.cpp, µs", "Ratio to PyTorch", "Target"]
COLUMNS += ["Ratio to llama.cpp", "Error", "Verdict", "Notes"]
HEADING = format_cells(COLUMNS) + "\n|---|" + "--:|" * 7 + "---|---|"


def judge(trial: Trial, target: float, small: bool) -> str:
    if trial.failure:
        return "FAILED"
    if small:
        return "ok"
    limit = trial.workload.max_temporary_bytes
    if limit and trial.plan["memory"]["temporaries_bytes"] > limit:
        return "NOT FUSED"
    if trial.ratio("pytorch") < target:
        return "MISS"
    return "BEHIND" if "ggml" in trial.ms and trial.ratio("ggml") < 1 else "pass"


def format_trial(trial: Trial, target: float, verdict: str) -> str:
    times = [microseconds(trial, side) for side in ("ours", "pytorch", "ggml")]
    pytorch, ggml = (
        f"{trial.ratio(peer):.2f}" if peer in trial.ms else "" for peer in ("pytorch", "ggml")
    )
    note = trial.failure or trial.kernels
    if trial.ggml_failure:
        note += f"; llama.cpp failed: {trial.ggml_failure}"
    figures = [*times, pytorch, f"{target:.2f}", ggml, f"{trial.error:.1e}"]
    return format_cells([f"`{trial.name}`", *figures, verdict, note])


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--ggml", type=Path, metavar="DIR", help="holds llama.cpp's libraries")
    options = parser.parse_args()
    library = Ggml(options.ggml) if options.ggml else None
    recipes = {name: recipe for name, (recipe, _) in TABLE.items()}
    verdicts: list[str] = []
    for trial in run_trials(recipes, options, ROUNDS, library):
        if not verdicts:
            print(HEADING)
        _, target = TABLE[trial.name]
        verdicts.append(judge(trial, target, options.small))
        print(format_trial(trial, target, verdicts[-1]), flush=True)
    return int(any(verdict not in ("pass", "ok") for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
