"""The command line of a table of cases, and running those that it chooses."""

import argparse
import dataclasses
import fnmatch
import json
import os
import time
from pathlib import Path

import torch
from bench import Bench, Case, describe_devices
from comparison import PYTORCH, Row, format_heading, format_row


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
    if target and target.needs_ratio and figures.ratio is None:
        return Row(case.name, target_text, "NO PEER", figures)
    verdict = "ok" if target is None else "pass" if target.met(figures) else "MISS"
    return Row(case.name, target_text, verdict, figures)


def make_parser(description: str | None, cases: list[Case]) -> argparse.ArgumentParser:
    names = ", ".join(case.name for case in cases)
    parser = argparse.ArgumentParser(description=description, epilog=f"cases: {names}")
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns (default: all)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also write the rows as JSON")
    parser.add_argument("--seed", type=int, default=0, help="of the inputs (default: 0)")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    parser.add_argument("--allow-cpu", action="store_true", help="run even without a GPU")
    parser.add_argument("--small", action="store_true", help="shrink the inputs; judge no target")
    return parser


def parse_options(parser: argparse.ArgumentParser, cases: list[Case]) -> argparse.Namespace:
    names = [case.name for case in cases]
    options = parser.parse_args()
    for pattern in options.cases:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no case matches {pattern!r}; the cases are {', '.join(names)}")
    return options


def run_cases(
    cases: list[Case], bench: Bench, options: argparse.Namespace, peers: dict[str, str]
) -> list[Row]:
    report = describe_devices(bench, options.allow_cpu)
    report |= {"seed": options.seed, "small": options.small, "cases": []}
    print(format_heading(peers), flush=True)
    rows = []
    for case in cases:
        if not any(fnmatch.fnmatch(case.name, pattern) for pattern in options.cases):
            continue
        start = time.monotonic()
        row = run_case(case, bench, options)
        rows.append(row)
        print(format_row(row, peers), flush=True)
        report["cases"].append({**dataclasses.asdict(row), "seconds": time.monotonic() - start})
        if options.output:  # After each row, so that a run that is cut short leaves its part.
            options.output.write_text(json.dumps(report, indent=2) + "\n")
    return rows


def run(
    cases: list[Case],
    options: argparse.Namespace,
    peers: dict[str, str] = PYTORCH,
    llama_bench: Path | None = None,
) -> int:
    """Returns the exit status."""
    # Each graph is a kernel or two, and a pool of compilers would only disturb the timing.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    torch.set_float32_matmul_precision("highest")  # No TF32.
    torch.manual_seed(options.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    bench = Bench(device, options.small, not options.no_compile, llama_bench)
    try:
        rows = run_cases(cases, bench, options, peers)
    finally:
        bench.stop_server()
    return int(any(row.verdict not in ("pass", "ok") for row in rows))
