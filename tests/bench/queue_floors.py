"""Measures what going through the daemon costs, each figure beside its floor, as Markdown.

Exits with 1 if a case fails or misses its target. docs/reference/performance.md has the method.
"""

import argparse
import contextlib
import fnmatch
import http.client
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from comparison import WrongResultError, require_within
from floor_rig import Laps, Request, Rig, request, run_floors, start_rig
from server import Array, Json, ServerError

TINY = {"op": "map", "expr": "x + 1", "out": "y"}
MATMUL = {"op": "matmul", "a": "a", "b": "b", "out": "c"}
SUBMIT, SUBMIT_AND_GO = "/v1/jobs", "/v1/jobs?wait=0"
HEALTH = request("GET", "/healthz")
BATCH = 1000
POOL_KEEPS = 512 << 20  # The unused parts of a slab or two.
ROUNDS = 3  # The sides of a ratio take turns, so that heat and clock rates treat them alike.


@dataclass(frozen=True)
class Scale:
    seconds: float  # Of one side in one round.
    pipelined_size: int
    batched_size: int
    backlog_size: int
    backlog_seconds: float
    transfer_bytes: int
    few_queued: int
    idle_seconds: int  # CPU time is sampled, so a short wait reads mostly noise.


FULL = Scale(0.2, 2048, 1024, 4096, 10, 1 << 30, 6000, 20)
SMALL = Scale(0.05, 64, 64, 256, 3, 1 << 24, 1000, 1)


@dataclass(frozen=True)
class Row:
    name: str
    ours: str
    floor: str = "-"
    ratio: float | None = None
    target: str = "-"
    met: bool | None = None


def at_most(limit: float, name: str, ours: str, floor: str, ratio: float) -> Row:
    return Row(name, ours, floor, ratio, f"ratio <= {limit:g}", ratio <= limit)


def at_least(limit: float, name: str, ours: str, floor: str, ratio: float) -> Row:
    return Row(name, ours, floor, ratio, f"ratio >= {limit:g}", ratio >= limit)


def us(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us"


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms"


def median(turns: list[Laps], of: Callable[[Laps], Array] = lambda laps: laps.times) -> float:
    return float(np.median(np.concatenate([of(laps) for laps in turns])))


def rate(turns: list[Laps]) -> float:
    return float(np.median([laps.rate for laps in turns]))


@dataclass
class Bench:
    rig: Rig
    scale: Scale
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))
    anatomy: list[tuple[str, float, str]] = field(default_factory=list)

    @cached_property
    def device(self) -> Json:
        return self.rig.server.json("GET", "/v1/device")

    def random(self, *shape: int) -> Array:
        return self.rng.random(shape, np.float32) * 2 - 1

    def take_turns(self, *scripts: list[Request], connections: int = 1) -> list[list[Laps]]:
        """For each script, its turns. A first round warms the device, and is dropped."""
        rounds = [
            [self.rig.laps(script, self.scale.seconds, connections) for script in scripts]
            for _ in range(1 + ROUNDS)
        ]
        return [list(turns) for turns in zip(*rounds[1:], strict=True)]

    @contextlib.contextmanager
    def tiny_jobs(self) -> Iterator[None]:
        """Compiles TINY, gives it new data, and afterwards checks that it has run on that."""
        server, x = self.rig.server, self.random(256)
        server.put("x", x + 1)
        server.run(TINY)
        server.put("x", x)
        yield
        if not np.array_equal(server.get("y"), x + 1):
            raise WrongResultError("the tiny job's result is not x + 1")

    @contextlib.contextmanager
    def matmuls(self, size: int) -> Iterator[None]:
        """The same for MATMUL, of whose result it checks some rows."""
        server, a, b = self.rig.server, self.random(size, size), self.random(size, size)
        server.put("a", a)
        server.put("b", b)
        server.run(MATMUL)
        server.run({"op": "fill", "shape": [1], "out": "c"})
        yield
        rows = np.linspace(0, size - 1, 8).astype(int)
        left, right = a[rows].astype(np.float64), b.astype(np.float64)
        error = np.abs(server.get("c")[rows] - left @ right) / (np.abs(left) @ np.abs(right))
        require_within(float(error.max()), 1e-4)


def tiny(bench: Bench) -> Iterator[Row]:
    with bench.tiny_jobs():
        health, explain, job = bench.take_turns(
            [HEALTH],
            [request("POST", f"{SUBMIT}?explain=true", TINY)],
            [request("POST", SUBMIT, TINY)],
        )
    submits = run_floors(1, "submit", bench.device["name"], 5 * bench.scale.seconds)
    vulkan = float(np.median(submits[len(submits) // 2 :]))  # The first half is the warm-up.
    wire, planned, whole = median(health), median(explain), median(job)
    queue, inside = median(job, lambda laps: laps.queue), median(job, lambda laps: laps.total)
    gpu = median(job, lambda laps: laps.gpu)
    bench.anatomy = [
        ("Wire", wire, "A `GET /healthz` round trip"),
        ("Read and plan", planned - wire, "The job with `?explain=true`, less the wire"),
        ("Queue", queue, "`queue_ms`"),
        ("Device", inside - queue, f"`total_ms` less `queue_ms`; {us(gpu)} of it is `gpu_ms`"),
        ("Reply", whole - planned - inside, "The rest, less the wake-up that polling saves"),
        ("Whole", whole, f"p99 is {us(np.percentile(job[-1].times, 99))}"),
    ]
    floor = f"{us(wire + vulkan)} = {us(wire)} `/healthz` + {us(vulkan)} Vulkan"
    yield at_most(1.25, "A tiny job, one at a time, p50", us(whole), floor, whole / (wire + vulkan))


def batches(bench: Bench) -> Iterator[Row]:
    with bench.tiny_jobs():
        batched, single = bench.take_turns(
            [request("POST", SUBMIT, [TINY] * BATCH)], [request("POST", SUBMIT, TINY)]
        )
    ours, floor = rate(batched) * BATCH, rate(single)
    yield Row(
        f"Tiny jobs in batches of {BATCH:,}",
        f"{ours:,.0f} jobs/s",
        f"{floor:,.0f} jobs/s one at a time",
        ours / floor,
        "ratio >= 8, and 50,000 jobs/s",
        ours >= max(8 * floor, 50_000),
    )


def connections(bench: Bench) -> Iterator[Row]:
    with bench.tiny_jobs():
        health, jobs = bench.take_turns([HEALTH], [request("POST", SUBMIT, TINY)], connections=64)
    yield at_least(
        0.5,
        "64 connections of single tiny jobs",
        f"{rate(jobs):,.0f} jobs/s",
        f"{rate(health):,.0f} `/healthz`/s",
        rate(jobs) / rate(health),
    )


def pipelined(bench: Bench) -> Iterator[Row]:
    count, size, server = 200, bench.scale.pipelined_size, bench.rig.server
    script = [request("POST", SUBMIT_AND_GO, MATMUL)] * (count - 1)
    script.append(request("POST", SUBMIT, MATMUL))
    with bench.matmuls(size):
        bench.rig.laps(script, 4 * bench.scale.seconds)
        before = server.run({"op": "fill", "shape": [1], "out": "c"})["id"]
        walls = bench.rig.laps(script, 2 * bench.scale.seconds).times
    jobs = server.json("GET", f"/v1/jobs?after={before}&limit=10000")["jobs"]
    gpu_ms = np.array([job["timing"]["gpu_ms"] for job in jobs]).reshape(-1, count).sum(axis=1)
    wall, gpu = float(np.median(walls[: len(gpu_ms)])), float(np.median(gpu_ms)) / 1000
    name = f"{count} pipelined matmuls of {size}^2"
    yield at_most(1.05, name, ms(wall), f"{ms(gpu)} of GPU time", wall / gpu)


def batched_matmuls(bench: Bench) -> Iterator[Row]:
    count, size = 20, bench.scale.batched_size
    with bench.matmuls(size):
        single, batched = bench.take_turns(
            [request("POST", SUBMIT, MATMUL)] * count, [request("POST", SUBMIT, [MATMUL] * count)]
        )
    gpu = count * median(single, lambda laps: laps.gpu)
    yield at_least(
        1.8,
        f"{count} matmuls of {size}^2 as one batch",
        ms(median(batched)),
        f"{ms(median(single))} one at a time, {ms(gpu)} of it on the GPU",
        median(single) / median(batched),
    )


def transfer(bench: Bench, address: str, transport: str) -> Iterator[Row]:
    size = bench.scale.transfer_bytes
    best = run_floors(4, "transfer", address, size, 2).min(axis=0)
    bench.rig.server.request("DELETE", "/v1/buffers/transfer")
    for what, ours, floor in zip(["Upload", "Download"], best[:2], best[2:], strict=True):
        yield at_least(
            0.7,
            f"{what} of {size >> 20:,} MiB, {transport}",
            f"{size / ours / 1e9:.2f} GB/s",
            f"{size / floor / 1e9:.2f} GB/s plain copy",
            floor / ours,
        )


@contextlib.contextmanager
def backlog(bench: Bench) -> Iterator[float]:
    """Queues matmuls in another namespace. Gives the seconds that they would take."""

    def ask(method: str, target: str, body: object = None) -> list[Json]:
        content = None if body is None else json.dumps(body).encode()
        headers = {"Gpuserve-Namespace": "backlog"}
        jobs: list[Json] = json.loads(bench.rig.server.request(method, target, content, headers))
        return jobs

    shape = [bench.scale.backlog_size] * 2
    inputs = [{"op": "random", "shape": shape, "seed": ord(name), "out": name} for name in "ab"]
    ask("POST", SUBMIT, inputs)
    # An idle GPU is several times slower, and a backlog sized by that would run out.
    awake = time.monotonic() + 5 * bench.scale.seconds
    while time.monotonic() < awake:
        ask("POST", SUBMIT, [MATMUL] * 20)
    each = np.mean([job["timing"]["gpu_ms"] for job in ask("POST", SUBMIT, [MATMUL] * 20)]) / 1000
    count = math.ceil(bench.scale.backlog_seconds / each)
    ids = [
        job["id"]
        for first in range(0, count, BATCH)
        for job in ask("POST", SUBMIT_AND_GO, [MATMUL] * min(BATCH, count - first))
    ]
    try:
        yield count * float(each)
        if bench.rig.job_counts()["queued"] == 0:
            raise WrongResultError("the backlog ran out before the measurement did")
    finally:
        for job_id in reversed(ids):
            ask("DELETE", f"/v1/jobs/{job_id}")


def priority(bench: Bench) -> Iterator[Row]:
    # Without a pause, many jobs could slip through one gap, and hide those that had to wait.
    script, pause = [request("POST", SUBMIT, {**TINY, "priority": 1})], 0.003
    with bench.tiny_jobs():
        idle = bench.rig.laps(script, 2 * bench.scale.seconds, pause=pause).times
    with bench.tiny_jobs(), backlog(bench) as seconds:
        busy = bench.rig.laps(script, 0.35 * seconds, pause=pause).times
    p99 = float(np.percentile(busy, 99))
    yield Row(
        f"A priority job behind {seconds:.0f} s of matmuls, p99",
        f"{ms(p99)} (p50 {ms(np.median(busy))}, most {ms(busy.max())}, of {len(busy)})",
        f"{ms(np.percentile(idle, 99))} on an idle device",
        target="< 50 ms",
        met=p99 < 0.05,
    )


def pooled_bytes(bench: Bench) -> int:
    memory = bench.rig.server.json("GET", "/v1/stats")["memory"]
    return int(memory["reserved_bytes"] - memory["used_bytes"] - memory["cached_bytes"])


def idle(bench: Bench) -> Iterator[Row]:
    with bench.tiny_jobs():
        bench.rig.server.run(TINY)
    # Earlier cases leave memory in the pool, and giving that back to the driver is not idling.
    settled = time.monotonic() + bench.scale.idle_seconds
    time.sleep(0.1)
    while time.monotonic() < settled and pooled_bytes(bench) > POOL_KEEPS:
        time.sleep(0.5)
    before, seconds = bench.rig.cpu_ticks(), bench.scale.idle_seconds
    time.sleep(seconds)
    percent_a_tick = 100 / os.sysconf("SC_CLK_TCK") / seconds
    percent = (bench.rig.cpu_ticks() - before) * percent_a_tick
    ours = f"{percent:.2f}% of a core, in steps of {percent_a_tick:.2f}"
    driver = 100 * run_floors(1, "idle", bench.device["name"], seconds)[0, 0] / seconds
    floor = f"{driver:.2f}% for a program that only holds the device open"
    yield Row("Idle", ours, floor, target="< 1%", met=percent < 1)


def hold_queue(bench: Bench) -> str:
    """Starts a long job of a high priority, and gives its id."""
    server, shape = bench.rig.server, [2 * bench.scale.backlog_size] * 2
    square = {"op": "matmul", "a": "_t", "b": "_t", "out": "_t"}
    ops = [{"op": "fill", "shape": shape, "out": "_t"}, *[square] * 3000]
    ops.append({"op": "reduce", "fn": "sum", "x": "_t", "out": "held"})
    job = server.json("POST", SUBMIT_AND_GO, {"ops": ops, "priority": 1})
    while job["state"] in ("queued", "running") and job["timing"]["gpu_ms"] == 0:
        job = server.json("GET", f"/v1/jobs/{job['id']}?wait=0.01")
    return str(job["id"])


def queue_and_drain(first: Bench, count: int) -> tuple[float, int, float]:
    """Seconds to queue, bytes to hold and seconds to run the jobs, on a heap that is new."""
    with start_rig(cache_from=first.rig) as rig:
        bench, body = Bench(rig, first.scale), json.dumps([TINY] * BATCH).encode()
        with bench.tiny_jobs():
            holder = hold_queue(bench)
            done, resident, start = rig.job_counts()["done"], rig.resident_bytes(), time.monotonic()
            replies = [
                rig.server.request("POST", SUBMIT_AND_GO, body) for _ in range(count // BATCH)
            ]
            queueing, grown = time.monotonic() - start, rig.resident_bytes() - resident
            if (queued := rig.job_counts()["queued"]) != count:
                raise WrongResultError(f"only {queued} of {count} jobs stayed queued")

            last, start = json.loads(replies[-1])[-1]["id"], time.monotonic()
            rig.server.request("DELETE", f"/v1/jobs/{holder}")
            rig.server.request("GET", f"/v1/jobs/{last}?wait=20")
            draining = time.monotonic() - start
            if (ran := rig.job_counts()["done"] - done) != count:
                raise WrongResultError(f"only {ran} of {count} jobs are done")
    return queueing, grown, draining


def growth(bench: Bench) -> Iterator[Row]:
    few = bench.scale.few_queued
    figures = zip(queue_and_drain(bench, 10 * few), queue_and_drain(bench, few), strict=True)
    kinds = [
        ("time to queue", ms),
        ("resident memory", lambda size: f"{size / 2**20:.1f} MiB"),
        ("time to run", ms),
    ]
    for (what, show), (large, small) in zip(kinds, figures, strict=True):
        name, floor = f"{10 * few:,} queued jobs, {what}", f"{show(small)} for {few:,}"
        yield at_most(12, name, show(large), floor, large / small if small > 0 else math.inf)


CASES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "tiny": tiny,
    "batches": batches,
    "connections": connections,
    "pipelined": pipelined,
    "batched_matmuls": batched_matmuls,
    "transfer_tcp": lambda bench: transfer(bench, bench.rig.tcp, "TCP"),
    "transfer_unix": lambda bench: transfer(bench, bench.rig.unix, "Unix socket"),
    "priority": priority,
    "idle": idle,
    "growth": growth,
}
FAILURES = (
    WrongResultError,
    ServerError,
    OSError,
    http.client.HTTPException,
    subprocess.TimeoutExpired,
)


def print_cells(*cells: str) -> None:
    print("| " + " | ".join(" ".join(cell.split()) for cell in cells) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_cells(*cells)
    print_cells(*["---"] * len(cells))


def run_case(bench: Bench, name: str) -> bool:
    """Prints its rows. False if it failed or missed a target."""
    passed = True
    try:
        for row in CASES[name](bench):
            judged = bench.scale is FULL
            verdict = ("pass" if row.met else "MISS") if judged else "not judged"
            ratio = "-" if row.ratio is None else f"{row.ratio:.2f}"
            print_cells(row.name, row.ours, row.floor, ratio, row.target, verdict)
            passed &= verdict != "MISS"
    except FAILURES as error:
        print_cells(name, "-", "-", "-", "-", f"FAILED: {error!r}")
        return False
    return passed


def parse_arguments() -> tuple[list[str], Scale]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help=f"cases, with wildcards: {', '.join(CASES)}")
    parser.add_argument("--small", action="store_true", help="small enough for a CPU; no targets")
    arguments = parser.parse_args()
    patterns = arguments.patterns or ["*"]
    for pattern in patterns:
        if not fnmatch.filter(CASES, pattern):
            parser.error(f"no case matches {pattern!r}; the cases are {', '.join(CASES)}")
    names = [name for name in CASES if any(fnmatch.fnmatch(name, each) for each in patterns)]
    return names, SMALL if arguments.small else FULL


def main() -> int:
    names, scale = parse_arguments()
    with start_rig() as rig:
        bench = Bench(rig, scale)
        if bench.device["type"] == "cpu" and scale is FULL:
            sys.exit(f"{bench.device['name']} is a CPU; give --small for a dry run")
        print(f"{bench.device['name']}, {bench.device['driver']}, {os.cpu_count()} CPU cores")
        print_heading("Case", "gpuserve", "Floor", "Ratio", "Target", "Verdict")
        passed, seconds = True, []
        for name in names:
            start = time.monotonic()
            passed &= run_case(bench, name)
            seconds.append(f"{name} {time.monotonic() - start:.1f}")

    if bench.anatomy:
        print_heading("Part of a tiny job", "p50", "Measured as")
    for part, time_taken, how in bench.anatomy:
        print_cells(part, us(time_taken), how)
    print(f"\nSeconds spent: {', '.join(seconds)}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
