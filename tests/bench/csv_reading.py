"""Measures how quickly the daemon reads about 4 MB of CSV, in several dialects.

GPUSERVE_BIN_DIR chooses the build. The time is the median of the runs, and the CPU time their mean.
"""

import io
import os
import statistics
import time
from pathlib import Path

import numpy as np
from server import Array, start_server

RUNS = 15
SIZE = 4_000_000


def table(values: Array, spelling: str, delimiter: str) -> bytes:
    file = io.BytesIO()
    np.savetxt(file, values, fmt=spelling, delimiter=delimiter)
    text = file.getvalue()
    return text[: text.rindex(b"\n", 0, SIZE) + 1]


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    rng = np.random.default_rng(1)
    floats = rng.standard_normal((50_000, 10))
    cases = {
        "6 decimals": table(floats, "%.6f", ","),
        "numpy.savetxt": table(floats, "%.18e", " "),
        "single digits": table(rng.integers(1, 10, (200_000, 10)), "%d", ","),
        "one column": table(floats.reshape(-1), "%.6f", ","),
    }
    print(f"{'':16}{'ms':>8}{'CPU ms':>8}{'MB/s':>8}")
    with start_server() as server:
        for name, body in cases.items():
            times, before = [], cpu_seconds(server.pid)
            for _ in range(RUNS):
                start = time.perf_counter()
                server.request("PUT", "/v1/buffers/x?format=csv", body)
                times.append(time.perf_counter() - start)
            cpu, wall = (cpu_seconds(server.pid) - before) / RUNS, statistics.median(times)
            print(f"{name:16}{wall * 1e3:8.1f}{cpu * 1e3:8.1f}{len(body) / wall / 1e6:8.1f}")


if __name__ == "__main__":
    main()
