#!/usr/bin/env python3
"""Measures gpuserve beside PyTorch on one GPU in one run, and checks every result.

Runs the daemon in GPUSERVE_BIN_DIR (by default build/bin), and prints a Markdown table. Exits with
1 if a case fails or misses its target.
"""

import argparse
import dataclasses
import fnmatch
import json
import os
import sys
import time
from pathlib import Path

import cases_matmul
import cases_memory
import cases_model
import cases_transfer
import torch
from bench import Bench, Case, describe_devices
from comparison import HEADING, Row, format_row

CASES = [*cases_matmul.CASES, *cases_model.CASES, *cases_memory.CASES, *cases_transfer.CASES]


def run_case(case: Case, bench: Bench, options: argparse.Namespace) -> Row:
    target = None if options.small else case.target
    target_text = target.text if target else ""
    try:
        figures = case.measure(bench)
    except Exception as error:  # Whatever went wrong, the other cases still run, on a new daemon.
        bench.stop_server()
        return Row(case.name, target_text, "FAILED", failure=f"{type(error).__name__}: {error}")
    if not figures.fused:
        return Row(case.name, target_text, "NOT FUSED", figures)
    verdict = "ok" if target is None else "pass" if target.met(figures) else "MISS"
    return Row(case.name, target_text, verdict, figures)


def parse_options() -> argparse.Namespace:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"cases: {', '.join(names)}")
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns (default: all)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also write the rows as JSON")
    parser.add_argument("--seed", type=int, default=0, help="of the inputs (default: 0)")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    parser.add_argument("--allow-cpu", action="store_true", help="run even without a GPU")
    parser.add_argument("--small", action="store_true", help="shrink the inputs; judge no target")
    options = parser.parse_args()
    for pattern in options.cases:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no case matches {pattern!r}; the cases are {', '.join(names)}")
    return options


def run_cases(bench: Bench, options: argparse.Namespace) -> list[Row]:
    report = describe_devices(bench, options.allow_cpu)
    report |= {"seed": options.seed, "small": options.small, "cases": []}
    print(HEADING, flush=True)
    rows = []
    for case in CASES:
        if not any(fnmatch.fnmatch(case.name, pattern) for pattern in options.cases):
            continue
        start = time.monotonic()
        row = run_case(case, bench, options)
        rows.append(row)
        print(format_row(row), flush=True)
        report["cases"].append({**dataclasses.asdict(row), "seconds": time.monotonic() - start})
        if options.output:  # After each row, so that a run that is cut short leaves its part.
            options.output.write_text(json.dumps(report, indent=2) + "\n")
    return rows


def main() -> int:
    options = parse_options()
    # Each graph is a kernel or two, and a pool of compilers would only disturb the timing.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    torch.set_float32_matmul_precision("highest")  # No TF32.
    torch.manual_seed(options.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    bench = Bench(device, options.small, compiles=not options.no_compile)
    try:
        rows = run_cases(bench, options)
    finally:
        bench.stop_server()
    return int(any(row.verdict not in ("pass", "ok") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
