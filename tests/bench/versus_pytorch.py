#!/usr/bin/env python3
"""Measures gpuserve beside PyTorch on one GPU in one run, and checks every result.

Runs the daemon in GPUSERVE_BIN_DIR (by default build/bin). Exits with 1 if a case fails or misses
its target.
"""

import argparse
import dataclasses
import fnmatch
import functools
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from comparison import (
    HEADING,
    Figures,
    Row,
    Target,
    at_least,
    format_row,
    median_ms,
    require_within,
    under,
)
from server import PATIENCE, Json, Server, ServerError, start_server

MIB = 1 << 20
GIB = 1 << 30
SMALL_DIVISOR = 16  # Of each extent of a matrix; of a flat array, its square.

# Relative to |a|@|b|, or to the sum of magnitudes.
TOLERANCES = {torch.float32: 1e-5, torch.float16: 1e-3}


@dataclass(frozen=True)
class Bench:
    """What a case works with. Each has a daemon of its own, so none can spoil the next."""

    server: Server
    device: torch.device
    divisor: int

    def uniform(self, *shape: int, low: float, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, 1).to(dtype)

    def race(
        self, job: Json, inputs: dict[str, torch.Tensor], peer: Callable[[], object]
    ) -> tuple[float, float, torch.Tensor]:
        """Returns our milliseconds, the peer's, and the job's result in f64."""
        for name, tensor in inputs.items():
            self.server.put(name, tensor.cpu().numpy())

        def ours(count: int) -> list[float]:
            # One at a time: queued jobs overlap on the device, which PyTorch's ops do not.
            documents = [self.server.run({**job, "out": "result"}) for _ in range(count)]
            return [document["timing"]["gpu_ms"] for document in documents]

        timer = time_on_cuda if self.device.type == "cuda" else time_on_cpu
        ours_ms, peer_ms = median_ms(ours, functools.partial(timer, peer))
        result = torch.from_numpy(self.server.get("result"))
        return ours_ms, peer_ms, result.to(self.device).double()


def time_on_cuda(op: Callable[[], object], count: int) -> list[float]:
    pairs = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
    op()  # Keeps the GPU busy while the first timed op is launched.
    for start, end in pairs:
        start.record()
        op()
        end.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in pairs]


def time_on_cpu(op: Callable[[], object], count: int) -> list[float]:
    def once() -> float:
        start = time.perf_counter()
        op()
        return (time.perf_counter() - start) * 1000

    return [once() for _ in range(count)]


def matmul(bench: Bench, size: int, dtype: torch.dtype) -> Figures:
    n = size // bench.divisor
    a, b = (bench.uniform(n, n, low=-1, dtype=dtype) for _ in range(2))
    out = torch.empty_like(a)
    job = {"op": "matmul", "a": "a", "b": "b"}
    ours_ms, peer_ms, result = bench.race(job, {"a": a, "b": b}, lambda: torch.mm(a, b, out=out))

    a64, b64 = a.double(), b.double()
    errors = (result - a64 @ b64).abs() / (a64.abs() @ b64.abs())
    error = require_within(errors.max().item(), TOLERANCES[dtype])
    gigaflop = 2 * n**3 / 1e9
    return Figures("TFLOP/s", gigaflop / ours_ms, gigaflop / peer_ms, error)


def total(bench: Bench, size_bytes: int) -> Figures:
    # Of one sign, or the sum would be smaller than its own tolerance.
    x = bench.uniform(size_bytes // 4 // bench.divisor**2, low=0)
    ours_ms, peer_ms, result = bench.race({"op": "reduce", "fn": "sum", "x": "x"}, {"x": x}, x.sum)

    expected = x.sum(dtype=torch.float64).item()
    error = require_within(abs(result.item() - expected) / expected, TOLERANCES[x.dtype])
    megabytes = x.numel() * x.element_size() / 1e6
    return Figures("GB/s", megabytes / ours_ms, megabytes / peer_ms, error)


def curl(*arguments: str | Path) -> None:
    command = ["curl", "--disable", "--noproxy", "*", "-sS", "--fail-with-body", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    if done.returncode != 0:
        raise ServerError(f"{done.stderr.strip()} {done.stdout}")


def through_curl(bench: Bench, size: int) -> Figures:
    """Uploads two .npy files, multiplies them and reads the product back, from a cold start."""
    n = size // bench.divisor
    a, b = (bench.uniform(n, n, low=-1).cpu().numpy() for _ in range(2))
    api = f"{bench.server.url}/v1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "a.npy", a)
        np.save(folder / "b.npy", b)
        start = time.perf_counter()
        curl("-T", folder / "a.npy", f"{api}/buffers/a")
        curl("-T", folder / "b.npy", f"{api}/buffers/b")
        curl("-d", '{"op":"matmul","a":"a","b":"b","out":"c"}', f"{api}/jobs")
        curl("-o", folder / "c.npy", f"{api}/buffers/c?format=npy")
        elapsed_ms = (time.perf_counter() - start) * 1000
        result = np.load(folder / "c.npy")

    errors = np.abs(result - a.astype(np.float64) @ b) / (np.abs(a) @ np.abs(b))
    error = require_within(float(errors.max()), TOLERANCES[torch.float32])
    return Figures("ms", elapsed_ms, error=error)


def memory_mib(pid: int) -> dict[str, float]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    fields = [line.split() for line in lines if line.startswith(("VmRSS:", "VmHWM:"))]
    return {name.rstrip(":"): int(kib) / 1024 for name, kib, _ in fields}


def memory_growth_mib(pid: int, action: Callable[[], None]) -> float:
    """The most that the process's resident memory rose during the action."""
    before = memory_mib(pid)
    peaks = [before["VmRSS"]]
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.002):
            peaks.append(memory_mib(pid)["VmRSS"])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        action()
    finally:
        finished.set()
        watcher.join()
    after = memory_mib(pid)
    peaks.append(after["VmRSS"])
    # The kernel's own peak misses nothing, but may date from earlier, and some sandboxes lack it.
    if after.get("VmHWM", 0) > before.get("VmHWM", 0):
        peaks.append(after["VmHWM"])
    return max(peaks) - before["VmRSS"]


def upload_memory(bench: Bench, size_bytes: int) -> Figures:
    piece = bench.uniform(MIB // 4, low=0).cpu().numpy()
    pieces = [piece] * (size_bytes // MIB // bench.divisor**2)
    shape = (piece.size * len(pieces),)
    growth = memory_growth_mib(
        bench.server.pid, lambda: bench.server.put_pieces("x", shape, pieces)
    )

    bench.server.run({"op": "reduce", "fn": "sum", "x": "x", "out": "sum"})
    expected = float(piece.sum(dtype=np.float64)) * len(pieces)
    error = abs(bench.server.get("sum").item() - expected) / expected
    return Figures("MiB", growth, error=require_within(error, TOLERANCES[torch.float32]))


@dataclass(frozen=True)
class Case:
    name: str
    measure: Callable[[Bench], Figures]
    target: Target | None = None


CASES = [
    Case("matmul_f32_1024", lambda bench: matmul(bench, 1024, torch.float32)),
    Case("matmul_f32_2048", lambda bench: matmul(bench, 2048, torch.float32), at_least(0.75)),
    Case("matmul_f32_4096", lambda bench: matmul(bench, 4096, torch.float32), at_least(0.75)),
    Case("matmul_f32_8192", lambda bench: matmul(bench, 8192, torch.float32)),
    Case("matmul_f16_4096", lambda bench: matmul(bench, 4096, torch.float16), at_least(0.30)),
    Case("sum_1gib", lambda bench: total(bench, GIB), at_least(0.95)),
    Case("curl_npy_2048", lambda bench: through_curl(bench, 2048)),
    Case("upload_memory_1gib", lambda bench: upload_memory(bench, GIB), under(128)),
]


def run_case(case: Case, device: torch.device, options: argparse.Namespace) -> Row:
    target = None if options.small else case.target
    target_text = target.text if target else "-"
    torch.manual_seed(options.seed)
    try:
        with start_server() as server:
            figures = case.measure(Bench(server, device, SMALL_DIVISOR if options.small else 1))
    except Exception as error:  # Whatever went wrong, the other cases still run.
        return Row(case.name, target_text, "FAILED", failure=f"{type(error).__name__}: {error}")
    verdict = "ok" if target is None else "pass" if target.met(figures) else "MISS"
    return Row(case.name, target_text, verdict, figures)


def parse_options() -> argparse.Namespace:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"cases: {', '.join(names)}")
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns (default: all)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also write the rows as JSON")
    parser.add_argument("--seed", type=int, default=0, help="of the inputs (default: 0)")
    parser.add_argument("--allow-cpu", action="store_true", help="run even without a GPU")
    parser.add_argument("--small", action="store_true", help="shrink the inputs; judge no target")
    options = parser.parse_args()
    for pattern in options.cases:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no case matches {pattern!r}; the cases are {', '.join(names)}")
    return options


def describe_devices(device: torch.device, allow_cpu: bool) -> Json:
    try:
        with start_server() as server:
            ours = server.json("GET", "/v1/device")
    except (OSError, ServerError) as error:
        sys.exit(f"cannot run gpuserve (see GPUSERVE_BIN_DIR): {error}")
    peer = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
    summary = f"gpuserve on {ours['name']}; PyTorch {torch.__version__} on {peer}"
    if "cpu" in (ours["type"], device.type) and not allow_cpu:
        sys.exit(f"{summary}\nboth need a GPU; to try the script anyway, add --allow-cpu --small")
    print(summary)
    return {"device": ours, "peer": {"pytorch": str(torch.__version__), "device": peer}}


def row_json(row: Row) -> Json:
    return {**dataclasses.asdict(row), "ratio": row.figures.ratio if row.figures else None}


def main() -> int:
    options = parse_options()
    torch.set_float32_matmul_precision("highest")  # No TF32.
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    report = describe_devices(device, options.allow_cpu)
    report |= {"seed": options.seed, "small": options.small}

    print(HEADING, flush=True)
    rows = []
    for case in CASES:
        if any(fnmatch.fnmatch(case.name, pattern) for pattern in options.cases):
            rows.append(run_case(case, device, options))
            print(format_row(rows[-1]), flush=True)
            if options.output:  # After each row, so that a run that is cut short leaves its part.
                report["cases"] = [row_json(row) for row in rows]
                options.output.write_text(json.dumps(report, indent=2) + "\n")
    return int(any(row.verdict in ("MISS", "FAILED") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
