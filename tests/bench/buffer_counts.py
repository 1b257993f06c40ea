"""How the cost of listing, creating, restoring and deleting buffers grows with their number.

    python3 tests/bench/buffer_counts.py [BIN_DIR]

Each case runs at one count and at ten times that, on a new daemon each time, and the median run is
shown. The script exits with 1 if the time or bytes of listing or creating grow more than 12 times.
"""

import argparse
import json
import os
import re
import resource
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from server import Server, daemon_path, start_server

MAX_GROWTH = 12
# Deleting a few hundred buffers needs no compaction, so that case starts below its usual rate.
HELD_TO_THE_LIMIT = {"list", "create"}
MODEL_TENSORS = 10_000  # In one request.
CPU_CLOCK_OF_A_PROCESS = 2


@dataclass(order=True)
class Cost:
    seconds: float
    cpu_seconds: float  # The daemon's, and gpuctl's.
    written: int  # Bytes that the daemon gave to write(), which its replies do not go through.


def cpu_seconds(server: Server) -> float:
    return time.clock_gettime(~server.pid << 3 | CPU_CLOCK_OF_A_PROCESS)  # As clock_getcpuclockid.


def read_meters(server: Server) -> Cost:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = cpu_seconds(server) + children.ru_utime + children.ru_stime
    written = re.findall(r"wchar: (\d+)", Path(f"/proc/{server.pid}/io").read_text())[0]
    return Cost(time.monotonic(), cpu, int(written))


def measure(server: Server, action: Callable[[], object]) -> Cost:
    before = read_meters(server)
    action()
    after = read_meters(server)
    return Cost(
        after.seconds - before.seconds,
        after.cpu_seconds - before.cpu_seconds,
        after.written - before.written,
    )


def put_many(server: Server, count: int, *, durable: bool) -> None:
    """Makes the buffers b0, b1 and so on, of one byte each."""
    for start in range(0, count, MODEL_TENSORS):
        indices = range(start, min(start + MODEL_TENSORS, count))
        tensors = {
            f"b{index}": {"dtype": "U8", "shape": [1], "data_offsets": [offset, offset + 1]}
            for offset, index in enumerate(indices)
        }
        header = json.dumps(tensors).encode()
        body = struct.pack("<Q", len(header)) + header + bytes(len(indices))
        server.request("PUT", f"/v1/buffers?durable={json.dumps(durable)}", body)


def request_each(server: Server, method: str, path: str, count: int) -> None:
    for index in range(count):
        server.request(method, path.format(index), b"[1]" if method == "PUT" else None)


def list_all(count: int) -> Cost:
    with start_server() as server:
        put_many(server, count, durable=False)
        command = [str(daemon_path().with_name("gpuctl")), "--url", server.url, "ls"]
        lines: list[bytes] = []
        cost = measure(server, lambda: lines.extend(subprocess.check_output(command).splitlines()))
        if len(lines) != count + 1:
            sys.exit(f"gpuctl ls printed {len(lines)} lines for {count} buffers")
        return cost


def create_durable(count: int) -> Cost:
    with start_server() as server:
        server.request("PUT", "/v1/buffers/first?durable=true", b"[1]")  # It makes the spare file.
        path = "/v1/buffers/b{}?durable=true"
        return measure(server, lambda: request_each(server, "PUT", path, count))


def delete_durable(count: int) -> Cost:
    with start_server() as server:
        put_many(server, count, durable=True)
        return measure(server, lambda: request_each(server, "DELETE", "/v1/buffers/b{}", count))


def restore(count: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        with start_server(Path(folder)) as server:
            put_many(server, count, durable=True)
        before = time.monotonic()
        with start_server(Path(folder)) as server:
            cost = read_meters(server)
            return Cost(cost.seconds - before, cpu_seconds(server), cost.written)


CASES: dict[str, tuple[Callable[[int], Cost], int]] = {
    "list": (list_all, 10_000),
    "create": (create_durable, 200),
    "delete": (delete_durable, 200),
    "restore": (restore, 1_000),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bin_dir", nargs="?", help="the folder with gpuserve and gpuctl")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--case", choices=CASES, action="append", help="all by default")
    arguments = parser.parse_args()
    if arguments.bin_dir:
        os.environ["GPUSERVE_BIN_DIR"] = arguments.bin_dir
    os.environ["GPUSERVE_SKIP_SELF_TEST"] = "true"

    missed = False
    print(f"{'case':8} {'buffers':>8} {'seconds':>9} {'CPU s':>9} {'written':>12}")
    for name in arguments.case or CASES:
        run, count = CASES[name]
        pairs = [(run(count), run(10 * count)) for _ in range(arguments.runs)]
        small, large = (sorted(costs)[len(costs) // 2] for costs in zip(*pairs, strict=True))
        for buffers, cost in [(count, small), (10 * count, large)]:
            times = f"{cost.seconds:9.3f} {cost.cpu_seconds:9.3f}"
            print(f"{name:8} {buffers:8} {times} {cost.written:12}")
        slower, busier = large.seconds / small.seconds, large.cpu_seconds / small.cpu_seconds
        more = large.written / max(small.written, 1)
        print(f"{name:8} {'growth':>8} {slower:8.1f}x {busier:8.1f}x {more:11.1f}x", flush=True)
        missed |= name in HELD_TO_THE_LIMIT and max(slower, more) > MAX_GROWTH
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
