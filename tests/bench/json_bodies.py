"""Measures how quickly the daemon reads JSON, and how much host memory that takes.

Give it the folders of one or more builds' programs; speeds are compared with the first's. Exits
with 1 if the last build misses a target. docs/internals/development.md has more.
"""

import argparse
import collections
import contextlib
import http.client
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from server import Server, start_server

MIB = 2**20
MAX_BYTES = 16 * MIB  # These are the daemon's default limits.
MAX_VALUES = 1_000_000
MAX_HELD_BYTES = 256 * MIB
MAX_OPS = MAX_BATCH = 10_000
MOST = MAX_VALUES - 100  # Leaves room for the job around them.

SPEEDUP_TARGET = 5
PEAK_TARGET = 2 * MAX_HELD_BYTES
KEPT_TARGET = 64 * MIB
SETTLE_SECONDS = 10

PUT = ("PUT", "/v1/buffers/x?format=json")
PUT_F64 = ("PUT", "/v1/buffers/x?format=json&dtype=f64")
POST = ("POST", "/v1/jobs?wait=60")
Route = tuple[str, str]


def array(item: str, count: int) -> str:
    return "[" + ",".join([item] * count) + "]"


def floats(decimals: int | None, count: int = MOST) -> str:
    """As Python writes them, rounded or with up to 17 digits."""
    values = np.random.default_rng(1).standard_normal(count)
    return json.dumps((values if decimals is None else values.round(decimals)).tolist())


def filling_floats() -> str:
    """As many as fit, in as many bytes as fit."""
    return floats(12).replace(" ", "")


def first_of(x: str) -> str:
    """A job that needs little but the reading of its operand."""
    return '{"op":"slice","slices":[[0,1]],"x":' + x + "}"


def run_with(fields: str) -> str:
    return '{"op":"run","kernel":"absent","push":' + fields + "}"


def chains(depth: int) -> str:
    chain = '{"a":' * depth + "1" + "}" * depth
    return "{" + ",".join(f'"{i}":{chain}' for i in range(MOST // (depth + 1))) + "}"


def jobs(job_count: int, op_count: int, expr: str = "_+1") -> str:
    """All different, so that none is found in a cache."""
    ops = ",".join([f'{{"op":"map","expr":"{expr}"}}'] * (op_count - 1))
    texts = (f'{{"ops":[{{"op":"fill","shape":1,"value":{i}}},{ops}]}}' for i in range(job_count))
    return "[" + ",".join(texts) + "]"


def failing_last(batch: str) -> str:
    """Is planned whole, and then refused."""
    return batch[:-1] + ',{"op":"transpose","x":"absent"}]'


LOADS: dict[str, tuple[Route, Callable[[], str]]] = {
    "put objects": (PUT, lambda: array("{}", MOST)),
    "put arrays": (PUT, lambda: array("[]", MOST)),
    "put nests": (PUT, lambda: array("[" * 62 + "]" * 62, MOST // 62)),
    "put nested objects": (PUT, lambda: chains(60)),
    "put strings": (PUT, lambda: array('"NaN"', MOST)),
    "put floats": (PUT, filling_floats),
    "put zeros as f64": (PUT_F64, lambda: array("0", MOST)),
    "put base64": (PUT, lambda: '{"base64":"' + "A" * (MAX_BYTES - 16) + '"}'),
    "post objects": (POST, lambda: array("{}", MOST)),
    "post objects as operand": (POST, lambda: first_of(array("{}", MOST))),
    "post objects as fields": (POST, lambda: run_with(array("{}", MOST))),
    "post padded fields": (POST, lambda: run_with(array("{}" + " " * 13, MOST))),
    "post nested objects": (POST, lambda: run_with(chains(60))),
    "post arrays": (POST, lambda: first_of(array("[]", MOST))),
    "post nests": (POST, lambda: run_with(array('[{"a":' * 30 + "1" + "}]" * 30, MOST // 61))),
    "post strings": (POST, lambda: '{"op":"concat","xs":' + array('"abcdefghijklm"', MOST) + "}"),
    "post operands": (POST, lambda: '{"op":"concat","xs":' + array("0", MOST) + "}"),
    "post floats": (POST, lambda: first_of(filling_floats())),
    "post zeros as f64": (POST, lambda: first_of(f'{{"dtype":"f64","data":{array("0", MOST)}}}')),
    "post many ops": (POST, lambda: jobs(1, MAX_OPS)),
    "post many jobs": (POST, lambda: jobs(MAX_BATCH, 2)),
    "post many jobs and ops": (POST, lambda: jobs(MAX_BATCH, 32)),
    "post refused jobs and ops": (POST, lambda: failing_last(jobs(MAX_BATCH - 1, 32))),
    "post refused expressions": (POST, lambda: failing_last(jobs(500, 2, "+".join("_" * 1000)))),
}


def memory(server: Server, field: str) -> int:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return 1024 * int(re.findall(rf"^{field}:\s*(\d+)", status, re.MULTILINE)[0])


def cpu_seconds(server: Server) -> float:
    tasks = Path(f"/proc/{server.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def send(server: Server, route: Route, body: bytes) -> int:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=600)
    with contextlib.closing(connection):
        connection.request(*route, body)
        response = connection.getresponse()
        response.read()
        return response.status


@contextlib.contextmanager
def daemon_of(folder: str, *flags: str) -> Iterator[Server]:
    os.environ["GPUSERVE_BIN_DIR"] = folder
    with start_server(None, *flags) as server:
        server.run({"op": "map", "expr": "x + 1", "inputs": {"x": [1, 2]}})  # Loads the compiler.
        yield server


def time_request(server: Server, route: Route, body: bytes, repeats: int) -> tuple[float, float]:
    """The medians of the round trip and of the daemon's CPU time, in ms."""
    server.request(*route, body)
    walls, cpus = [], []
    for _ in range(repeats):
        cpu, start = cpu_seconds(server), time.perf_counter()
        server.request(*route, body)
        walls.append(time.perf_counter() - start)
        cpus.append(cpu_seconds(server) - cpu)
    return 1000 * statistics.median(walls), 1000 * statistics.median(cpus)


def measure_speed(folders: list[str], repeats: int) -> bool:
    print("| A million floats | Programs | ms | CPU ms | Speedup | In CPU time |")
    print("|---|---|---|---|---|---|")
    short, full = floats(3, MAX_VALUES), floats(None, MAX_VALUES)
    cases = {
        "PUT, 3 decimals": (PUT, short),
        "PUT, 17 digits": (PUT, full),
        "job, 3 decimals": (POST, first_of(short)),
        "job, 17 digits": (POST, first_of(full)),
    }
    met = True
    with contextlib.ExitStack() as stack:
        # A million floats of 17 digits are over the default limits.
        flags = ("--max-json-bytes", "32M", "--max-json-values", "2000000")
        servers = [stack.enter_context(daemon_of(folder, *flags)) for folder in folders]
        for name, (route, text) in cases.items():
            times = [time_request(server, route, text.encode(), repeats) for server in servers]
            for folder, (wall, cpu) in zip(folders, times, strict=True):
                ratios = f"{times[0][0] / wall:.1f} | {times[0][1] / cpu:.1f}"
                print(f"| {name} | {folder} | {wall:.0f} | {cpu:.0f} | {ratios} |", flush=True)
            met &= len(folders) == 1 or times[0][0] / times[-1][0] >= SPEEDUP_TARGET
    return met


def measure_load(folder: str, name: str, clients: int, flags: list[str]) -> bool:
    route, make_body = LOADS[name]
    body = make_body().encode()
    with daemon_of(folder, *flags) as server, ThreadPoolExecutor(clients) as pool:
        idle = memory(server, "VmRSS")
        Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Resets the peak.
        statuses = collections.Counter(
            pool.map(lambda _: send(server, route, body), range(clients))
        )
        send(server, ("DELETE", "/v1/buffers/x"), b"")  # A CPU device's memory is the host's.
        deadline = time.monotonic() + SETTLE_SECONDS
        while (kept := memory(server, "VmRSS") - idle) > KEPT_TARGET:
            if time.monotonic() > deadline:
                break
            time.sleep(0.1)
        peak = memory(server, "VmHWM") - idle
    met = peak < PEAK_TARGET and kept <= KEPT_TARGET
    replies = ", ".join(f"{count} of {status}" for status, count in sorted(statuses.items()))
    sizes = f"{len(body) / MIB:.1f} | {peak / MIB:.0f} | {kept / MIB:.0f}"
    print(f"| {name} | {folder} | {sizes} | {replies} | {'met' if met else 'MISSED'} |", flush=True)
    return met


def measure_memory(folders: list[str], names: list[str], clients: int, flags: list[str]) -> bool:
    print(
        f"| {clients} at once | Programs | Body, MiB | Peak, MiB | Kept, MiB | Replies | Target |"
    )
    print("|---|---|---|---|---|---|---|")
    verdicts = [
        [measure_load(folder, name, clients, flags) for folder in folders] for name in names
    ]
    return all(verdict[-1] for verdict in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("folders", nargs="+", metavar="BIN_DIR")
    parser.add_argument("--repeats", type=int, default=9, help="of each request that is timed")
    parser.add_argument("--clients", type=int, default=64, help="that send a body at once")
    parser.add_argument("--only", default="", help="a regular expression for the loads' names")
    parser.add_argument("--flags", default="", help="for the daemon under those loads")
    options = parser.parse_args()
    if options.measure == "speed":
        return 0 if measure_speed(options.folders, options.repeats) else 1
    names = [name for name in LOADS if re.search(options.only, name)]
    return (
        0 if measure_memory(options.folders, names, options.clients, options.flags.split()) else 1
    )


if __name__ == "__main__":
    sys.exit(main())
