"""Measures users' WGSL kernels under gpuserve beside wgpu, on one GPU in one run, as Markdown.

Exits with 1 if a case fails or misses its target. docs/reference/performance.md has the method.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import wgpu
from comparison import Side, WrongResultError, format_cells, median_ms, require_within
from server import PATIENCE, Array, Json, Server, ServerError, start_server
from wgpu_peer import Dispatch, NoDeviceError, Peer

BASELINES = Path(__file__).resolve().parents[2] / "kernels" / "bench"
TILES = {"tiled16": 16, "coarse64": 64}
ELEMENTWISE = """
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&x) { x[id.x] %s; }
}
"""
COUNT, DOUBLE = ELEMENTWISE % "+= 1", ELEMENTWISE % "*= 2"


@dataclass(frozen=True)
class Scale:
    size: int  # Of the matrices.
    batch: int  # Tiny dispatches.
    compiles: int


FULL = Scale(2048, 1000, 3)
SMALL = Scale(64, 20, 2)


@dataclass(frozen=True)
class Bench:
    server: Server
    peer: Peer
    scale: Scale


@dataclass(frozen=True)
class Row:
    name: str
    ours: str
    beside: str
    ratio: float  # Our speed over that of what stands beside.
    target: str = "-"
    met: bool | None = None


def compare(name: str, ours_ms: float, other_ms: float, other: str, least: float | None) -> Row:
    ratio = other_ms / ours_ms
    verdict = () if least is None else (f"ratio >= {least:g}", ratio >= least)
    return Row(name, f"{ours_ms:.4g} ms", f"{other_ms:.4g} ms {other}", ratio, *verdict)


def elapsed_ms(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - start) * 1000


def one_by_one(action: Callable[[], object]) -> Side:
    return lambda count: [elapsed_ms(action) for _ in range(count)]


def our_batch_ms(server: Server, job: Json, count: int) -> float:
    """For each job of one request. Writing and parsing its JSON are not timed."""
    body, start = json.dumps([job] * count).encode(), time.perf_counter()
    reply = server.request("POST", f"/v1/jobs?wait={PATIENCE}", body)
    seconds = time.perf_counter() - start
    if unfinished := [each for each in json.loads(reply) if each["state"] != "done"]:
        raise ServerError(f"a job is not done: {unfinished[0]}")
    return seconds * 1000 / count


def peer_batch_ms(peer: Peer, dispatch: Dispatch, count: int) -> float:
    """For each dispatch of one submission. Encoding it is not timed."""
    return elapsed_ms(peer.submit_and_poll, peer.encode(dispatch, count)) / count


def put_kernel(server: Server, name: str, source: str) -> list[Json]:
    """Returns its bindings."""
    reply = server.request("PUT", f"/v1/kernels/{name}", source.encode())
    bindings: list[Json] = json.loads(reply)["bindings"]
    return bindings


def require_equal(what: str, actual: object, expected: object) -> None:
    if not np.array_equal(actual, expected):
        raise WrongResultError(f"{what} is {actual}, not {expected}")


class Products:
    """The same matrices under gpuserve and wgpu, and each baseline shader ready to run on them."""

    def __init__(self, bench: Bench) -> None:
        self.server, self.peer, self.size = bench.server, bench.peer, bench.scale.size
        self.a, self.b = np.random.default_rng(1).random((2, self.size, self.size), "f4") * 2 - 1
        self._exact = self.a.astype(np.float64) @ self.b.astype(np.float64)
        self._scale = np.abs(self.a) @ np.abs(self.b)
        sizes = np.array([self.size, self.size, self.size, 0], np.uint32)
        self.buffers = list(map(self.peer.buffer, [self.a, self.b, self.a, sizes]))
        self.runs: dict[str, Json] = {}
        self.dispatches: dict[str, Dispatch] = {}
        for name, tile in TILES.items():
            source, groups = (
                (BASELINES / f"matmul_{name}.wgsl").read_text(),
                [self.size // tile] * 2,
            )
            bindings = ["a", "b", "c", sizes.tolist()]
            self.runs[name] = {"op": "run", "kernel": name, "bindings": bindings, "groups": groups}
            places = put_kernel(self.server, name, source)
            self.dispatches[name] = self.peer.prepare(source, places, self.buffers, groups)

    def reset(self, *inputs: Array) -> None:
        """Sets a and b on both sides, and clears c."""
        arrays = [*inputs, np.zeros_like(self.a)]
        for name, buffer, array in zip("abc", self.buffers, arrays, strict=False):
            self.server.put(name, array)
            self.peer.write(buffer, array)

    def check(self, *results: Array) -> None:
        for c in results:
            errors = np.abs(c.reshape(self.a.shape) - self._exact) / self._scale
            require_within(float(errors.max()), 1e-5)

    def resident(self, job: Json, shader: str) -> tuple[float, float]:
        self.reset(self.a, self.b)
        sides: dict[str, Side] = {
            "ours": lambda count: [our_batch_ms(self.server, job, count)],
            "wgpu": lambda count: [peer_batch_ms(self.peer, self.dispatches[shader], count)],
        }
        ms = median_ms(sides, wake=lambda: our_batch_ms(self.server, job, self.size // 32))
        self.check(self.server.get("c"), self.peer.read(self.buffers[2]))
        return ms["ours"], ms["wgpu"]

    def end_to_end(self, shader: str) -> tuple[float, float]:
        self.reset(self.b, self.a)
        results: dict[str, Array] = {}

        def ours() -> None:
            self.server.put("a", self.a)
            self.server.put("b", self.b)
            self.server.run(self.runs[shader])
            reply = self.server.request("GET", "/v1/buffers/c?format=raw")
            results["ours"] = np.frombuffer(reply, np.float32)

        def theirs() -> None:
            self.peer.write(self.buffers[0], self.a)
            self.peer.write(self.buffers[1], self.b)
            self.peer.submit_and_poll(self.peer.encode(self.dispatches[shader]))
            results["wgpu"] = self.peer.read(self.buffers[2])

        ms = median_ms({"ours": one_by_one(ours), "wgpu": one_by_one(theirs)}, wake=lambda: None)
        self.check(*results.values())
        return ms["ours"], ms["wgpu"]


def matmul(bench: Bench) -> Iterator[Row]:
    products, size = Products(bench), f"{bench.scale.size}^2"
    for shader, run in products.runs.items():
        yield compare(f"`{shader}` at {size}, resident", *products.resident(run, shader), "wgpu", 1)
    name = f"`tiled16` at {size}: upload, run, read back"
    yield compare(name, *products.end_to_end("tiled16"), "wgpu", None)
    built_in = products.resident({"op": "matmul", "a": "a", "b": "b", "out": "c"}, "coarse64")
    yield compare(f"The built-in matmul at {size}, resident", *built_in, "wgpu's `coarse64`", None)


def tiny(bench: Bench) -> Iterator[Row]:
    server, peer, batch = bench.server, bench.peer, bench.scale.batch
    zeros = np.zeros(64, np.float32)
    server.put("x", zeros)
    buffer, run = (
        peer.buffer(zeros),
        {"op": "run", "kernel": "count", "bindings": ["x"], "groups": 1},
    )
    dispatch = peer.prepare(COUNT, put_kernel(server, "count", COUNT), [buffer], [1])

    rounds, singles = 6, range(batch // 10)
    turns = [
        [
            our_batch_ms(server, run, batch),
            statistics.median(our_batch_ms(server, run, 1) for _ in singles),
            peer_batch_ms(peer, dispatch, batch),
            statistics.median(peer_batch_ms(peer, dispatch, 1) for _ in singles),
        ]
        for _ in range(rounds)
    ]
    for side, counts in ("our count", server.get("x")), ("wgpu's count", peer.read(buffer)):
        require_equal(side, counts, zeros + rounds * (batch + len(singles)))
    batched, single, peer_batched, peer_single = np.median(turns[1:], axis=0)  # The first warms up.
    name, poll = f"A tiny dispatch in a batch of {batch:,}", "wgpu's submit and poll"
    yield compare(name, batched, peer_single, poll, 1)
    yield compare(name, batched, peer_batched, "wgpu, all in one submit", None)
    yield compare("A tiny dispatch, one at a time", single, peer_single, poll, None)


def double_ms(server: Server, kernel: Json) -> float:
    """Uploads 1,000 floats and doubles them."""
    x = np.arange(1000, dtype=np.float32)
    run = {"op": "run", "bindings": ["x"], "threads": len(x), **kernel}
    ms = elapsed_ms(server.put, "x", x) + elapsed_ms(server.run, run)
    require_equal("the doubled array", server.get("x"), 2 * x)
    return ms


def cache_counts(server: Server) -> Json:
    counts: Json = server.json("GET", "/v1/stats")["cache"]
    return counts


def cache(bench: Bench) -> Iterator[Row]:
    server, compiles = bench.server, bench.scale.compiles
    double_ms(server, {"source": DOUBLE})
    before, fresh, cached = cache_counts(server)["misses"], [], []
    for serial in range(compiles):
        fresh.append(double_ms(server, {"source": f"{DOUBLE}// {serial}"}))
        cached += [double_ms(server, {"source": DOUBLE}) for _ in range(40)]
    require_equal("the number of compiles", cache_counts(server)["misses"] - before, compiles)
    medians = statistics.median(cached), statistics.median(fresh)
    yield compare("A cached run, n = 1,000", *medians, "compiling each time", 20)


def restart(_: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        with start_server(Path(folder)) as server:
            cold = elapsed_ms(put_kernel, server, "double", DOUBLE)
            cold += double_ms(server, {"kernel": "double"})
        with start_server(Path(folder)) as server:
            warm, counts = double_ms(server, {"kernel": "double"}), cache_counts(server)
    ours = f"{warm:.4g} ms; {counts['misses']} compiled, {counts['disk_hits']} from disk"
    beside, met = f"{cold:.4g} ms before it", counts["misses"] == 0 and counts["disk_hits"] > 0
    yield Row("The first run after a restart", ours, beside, cold / warm, "0 compiled", met)


CASES = {case.__name__: case for case in (matmul, tiny, cache, restart)}


def run_case(bench: Bench, name: str) -> bool:
    """Prints its rows. False if it failed or missed a target."""
    passed = True
    try:
        for row in CASES[name](bench):
            judged = bench.scale is FULL and row.met is not None
            verdict = ("pass" if row.met else "MISS") if judged else "ok"
            cells = [row.name, row.ours, row.beside, f"{row.ratio:.3f}", row.target, verdict]
            print(format_cells(cells), flush=True)
            passed &= verdict != "MISS"
    except (WrongResultError, ServerError, OSError, wgpu.GPUError) as error:
        print(format_cells([name, *"----", f"FAILED: {error!r}"]), flush=True)
        return False
    return passed


def parse_arguments() -> tuple[list[str], Scale]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--small", action="store_true", help="small enough for a CPU; no targets")
    arguments = parser.parse_args()
    for name in arguments.cases:
        if name not in CASES:
            parser.error(f"there is no case {name!r}; the cases are {', '.join(CASES)}")
    return arguments.cases or list(CASES), SMALL if arguments.small else FULL


def main() -> int:
    names, scale = parse_arguments()
    with start_server() as server:
        device = server.json("GET", "/v1/device")
        if device["type"] == "cpu" and scale is FULL:
            sys.exit(f"{device['name']} is a CPU; give --small for a dry run")
        try:
            bench = Bench(server, Peer(device["name"]), scale)
        except NoDeviceError as error:
            sys.exit(str(error))
        print(f"gpuserve on {device['name']}, {device['driver']}; {bench.peer.summary}\n")
        print(format_cells(["Case", "gpuserve", "Beside", "Ratio", "Target", "Verdict"]))
        print(format_cells(["---"] * 6))
        passed = [run_case(bench, name) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
