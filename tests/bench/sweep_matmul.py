#!/usr/bin/env python3
"""Times every matmul kernel beside the one that the daemon chooses, over a range of shapes.

This is where the speeds in daemon/plan/matmul_variants.def come from. It runs the daemon in
GPUSERVE_BIN_DIR (by default build/bin), and checks the result of the daemon's choice.
"""

import argparse
import statistics
import sys
import time

import numpy as np
from server import Array, Json, Server, start_server

FLOATS = {"f32": np.float32, "f16": np.float16}
SHAPES = ["256", "512", "1024", "2047", "2048", "4096", "2048x64x256", "128x2048x128"]
SHAPES += ["1x4096x4096", "16x4096x4096", "4096x4096x1", "1024x64x64x64"]
RUNS = 7
HOPELESS = 3  # A kernel this many times slower than the daemon's choice is timed only once.
WAKE_SECONDS = 1
WAKE_SIZE = 4096


def parse_shape(text: str) -> tuple[int, ...]:
    """Gives (batch, m, k, n) from SIZE, MxKxN or BATCHxMxKxN."""
    extents = [int(part) for part in text.split("x")]
    if len(extents) not in (1, 3, 4) or min(extents) < 1:
        raise ValueError(text)
    return (1, *extents * 3) if len(extents) == 1 else (1, *extents)[-4:]


def check(server: Server, job: Json, a: Array, b: Array) -> None:
    """Compares a product with a random vector, which every element of the result feeds into."""
    vector = np.random.default_rng(0).standard_normal((b.shape[-1], 1)).astype(np.float32)
    server.put("vector", vector)
    server.run({"op": "matmul", "a": job["out"], "b": "vector", "out": "check"})
    expected = a.astype(np.float32) @ (b.astype(np.float32) @ vector)
    error = np.linalg.norm(server.get("check") - expected) / np.linalg.norm(expected)
    if not error < 1e-2:
        sys.exit(f"wrong result, with a relative error of {error:.1e}: {job}")


def run_ms(server: Server, job: Json) -> float:
    return float(server.run(job)["timing"]["gpu_ms"])


def median_ms(server: Server, job: Json, give_up_ms: float = float("inf")) -> float:
    first = run_ms(server, job)
    if first > give_up_ms:
        return first
    return statistics.median(run_ms(server, job) for _ in range(RUNS))


def wake(server: Server) -> None:
    """An idle GPU lowers its clock several times over, and small jobs do not raise it again."""
    until = time.monotonic() + WAKE_SECONDS
    while time.monotonic() < until:
        server.run({"op": "matmul", "a": "wake", "b": "wake", "out": "woken"})


def sweep(server: Server, job: Json, kernels: list[str], a: Array, b: Array) -> str:
    chosen = "+".join(name.removeprefix("matmul_") for name in server.run(job)["kernels"])
    check(server, job, a, b)
    forced = {name: {**job, "kernel": name} for name in kernels}
    for each in forced.values():
        server.run(each)  # Compiles it.

    wake(server)
    chosen_ms = median_ms(server, job)
    times = {name: median_ms(server, each, HOPELESS * chosen_ms) for name, each in forced.items()}
    teraflops = 2 * a.size * b.shape[-1] / chosen_ms / 1e9
    ranking = sorted(times, key=times.__getitem__)
    others = " ".join(f"{name} {times[name] * 1000:.1f}" for name in ranking)
    return f"{chosen} {chosen_ms * 1000:.1f} us, {teraflops:.3g} TFLOP/s | {others}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "shapes",
        nargs="*",
        type=parse_shape,
        default=[parse_shape(text) for text in SHAPES],
        help="SIZE, MxKxN or BATCHxMxKxN",
    )
    parser.add_argument("--dtype", choices=FLOATS, default="f32")
    parser.add_argument("--transpose", choices=["", "a", "b", "ab"], default="")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    rng = np.random.default_rng(0)
    job: Json = {"op": "matmul", "a": "a", "b": "b", "out": "c"}
    job |= {f"transpose_{name}": True for name in arguments.transpose}

    with start_server() as server:
        device = server.json("GET", "/v1/device")
        print(f"{device['name']}, {arguments.dtype}; each kernel's GPU time in us", flush=True)
        kernels = [
            kernel["name"]
            for kernel in device["kernels"]
            if kernel["op"] == "matmul" and kernel["dtype"] in (None, arguments.dtype)
        ]
        size = 1 if device["type"] == "cpu" else WAKE_SIZE
        server.put("wake", np.ones((size, size), np.float32))
        for batch, m, k, n in arguments.shapes:
            a, b = (
                rng.standard_normal(shape, np.float32).astype(FLOATS[arguments.dtype])
                for shape in [(batch, m, k), (batch, k, n)]
            )
            for name, array in [("a", a), ("b", b)]:
                stored = array.swapaxes(1, 2) if name in arguments.transpose else array
                server.put(name, np.ascontiguousarray(stored))
            print(f"{batch}x{m}x{k}x{n}: {sweep(server, job, kernels, a, b)}", flush=True)


if __name__ == "__main__":
    main()
