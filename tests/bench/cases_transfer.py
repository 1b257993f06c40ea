"""Moving data in and out, where there is no peer to compare with."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from bench import GIB, MIB, Bench, Case
from comparison import Figures, require_within, under
from server import PATIENCE, ServerError

TOLERANCE = 1e-5  # Relative to |a|@|b|, or to the sum of magnitudes.


def curl(*arguments: str | Path) -> None:
    command = ["curl", "--disable", "--noproxy", "*", "-sS", "--fail-with-body", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    if done.returncode != 0:
        raise ServerError(f"{done.stderr.strip()} {done.stdout}")


def through_curl(bench: Bench, size: int) -> Figures:
    """Uploads two .npy files, multiplies them and reads the product back, on a new daemon."""
    n = size // bench.divisor
    a, b = (bench.uniform(n, n, low=-1).cpu().numpy() for _ in range(2))
    bench.stop_server()
    api = f"{bench.server.url}/v1"
    curl("--version")  # Reading curl itself from the disk is not to be timed.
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
    error = require_within(float(errors.max()), TOLERANCE)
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
    bench.stop_server()  # Memory that earlier cases left could hide the growth.
    growth = memory_growth_mib(
        bench.server.pid, lambda: bench.server.put_pieces("x", shape, pieces)
    )

    bench.server.run({"op": "reduce", "fn": "sum", "x": "x", "out": "sum"})
    expected = float(piece.sum(dtype=np.float64)) * len(pieces)
    error = abs(bench.server.get("sum").item() - expected) / expected
    return Figures("MiB", growth, error=require_within(error, TOLERANCE))


CASES = [
    Case("curl_npy_2048", lambda bench: through_curl(bench, 2048)),
    Case("upload_memory_1gib", lambda bench: upload_memory(bench, GIB), under(128)),
]
