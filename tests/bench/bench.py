"""What a case works with: a daemon, inputs that both sides hold, and a clock for each side."""

import contextlib
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from comparison import Figures, Side, Target, median_ms, require_within
from server import Json, Server, ServerError, start_server

STARTED = time.monotonic()
MIB = 1 << 20
GIB = 1 << 30
SMALL_DIVISOR = 16  # Of each extent of a matrix; of a flat array, its square.
TOLERANCE = 1e-4  # Relative to the largest magnitude in the result.

WAKE_SECONDS = 1
STAYS_AWAKE_SECONDS = 0.25
WAKE_SIZE = 4096
AWAKE_WITHIN = 1.05  # Of the best time that the waking product has taken.
HEAD_START_CYCLES = 500_000  # A quarter of a millisecond at 2 GHz.


class Bench:
    """Cases share one daemon, and the inputs on it, until one of them stops it."""

    def __init__(
        self, device: torch.device, small: bool, compiles: bool, llama_bench: Path | None = None
    ) -> None:
        self.device = device
        self.small = small
        self.divisor = SMALL_DIVISOR if small else 1
        self.compiles = compiles
        self.llama_bench = llama_bench
        self._stack = contextlib.ExitStack()
        self._server: Server | None = None
        self._inputs: dict[str, torch.Tensor] = {}
        self._awake_ms: float | None = None
        self._awake_until = 0.0

    @property
    def server(self) -> Server:
        if self._server is None:
            self._server = self._stack.enter_context(start_server())
        return self._server

    def stop_server(self) -> None:
        """The next use of `server` starts another."""
        self._server = None
        self._inputs.clear()
        self._stack.close()

    def uniform(self, *shape: int, low: float, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, 1).to(dtype)

    def input(
        self, name: str, *shape: int, low: float = -1, dtype: torch.dtype = torch.float32
    ) -> torch.Tensor:
        """Random values, which the daemon holds under `name`. They are kept for the next case."""
        held = self._inputs.get(name)
        if held is None or held.shape != shape or held.dtype != dtype:
            self._inputs[name] = self.uniform(*shape, low=low, dtype=dtype)
            self.server.put(name, self._inputs[name].cpu().numpy())
        return self._inputs[name]

    def result(self) -> torch.Tensor:
        """The buffer "result", in f64."""
        return torch.from_numpy(self.server.get("result")).to(self.device).double()

    def ours(self, job: Json) -> Side:
        # One at a time: queued jobs overlap on the device, which PyTorch's ops do not.
        return lambda count: [self.server.run(job)["timing"]["gpu_ms"] for _ in range(count)]

    def peer(self, op: Callable[[], object]) -> Side:
        return cuda_clock(op) if self.device.type == "cuda" else wall_clock(op)

    def race(self, **sides: Side) -> dict[str, float]:
        """Each side's median, in milliseconds."""
        return median_ms(sides, self.wake)

    def wake(self) -> None:
        """An idle GPU is several times slower, and may need a second of heavy work to recover."""
        if self.device.type != "cuda" or time.monotonic() < self._awake_until:
            return
        a = self.uniform(WAKE_SIZE, WAKE_SIZE, low=-1)
        product = cuda_clock(lambda: a @ a)
        product(1)  # Loads cuBLAS.
        best_ms, end = math.inf, time.monotonic() + WAKE_SECONDS
        while time.monotonic() < end:
            best_ms = min(best_ms, *product(8))
            if self._awake_ms and best_ms < AWAKE_WITHIN * self._awake_ms:
                break
        self._awake_ms = min(best_ms, self._awake_ms or math.inf)
        self._awake_until = time.monotonic() + STAYS_AWAKE_SECONDS


@dataclass(frozen=True)
class Case:
    name: str
    measure: Callable[[Bench], Figures]
    target: Target | None = None


def progress(text: str) -> None:
    """Says what is happening, apart from the table."""
    print(f"[{time.monotonic() - STARTED:6.1f} s] {text}", file=sys.stderr, flush=True)


def cuda_clock(op: Callable[[], object]) -> Side:
    def side(count: int) -> list[float]:
        pairs = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        for start, end in pairs:
            # Holds the GPU up until the op is queued, so that Python's time is not counted.
            torch.cuda._sleep(HEAD_START_CYCLES)
            start.record()
            op()
            end.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) for start, end in pairs]

    return side


def wall_clock(op: Callable[[], object]) -> Side:
    def once() -> float:
        start = time.perf_counter()
        op()
        return (time.perf_counter() - start) * 1000

    return lambda count: [once() for _ in range(count)]


def require_close(result: torch.Tensor, expected: torch.Tensor) -> float:
    """Compares every element, and returns the worst error. Integers must be equal."""
    if result.shape != expected.shape:
        raise ValueError(f"the result is {list(result.shape)}, not {list(expected.shape)}")
    error = ((result - expected).abs().max() / expected.abs().max()).item()
    return require_within(error, TOLERANCE if expected.is_floating_point() else 0)


def describe_devices(bench: Bench, allow_cpu: bool) -> Json:
    try:
        ours = bench.server.json("GET", "/v1/device")
    except (OSError, ServerError) as error:
        sys.exit(f"cannot run gpuserve (see GPUSERVE_BIN_DIR): {error}")
    peer = torch.cuda.get_device_name(bench.device) if bench.device.type == "cuda" else "the CPU"
    summary = f"gpuserve on {ours['name']}, {ours['driver']}; PyTorch {torch.__version__} on {peer}"
    if "cpu" in (ours["type"], bench.device.type) and not allow_cpu:
        sys.exit(f"{summary}\nboth need a GPU; to try the script anyway, add --allow-cpu --small")
    print(summary, end="\n\n")
    return {"device": ours, "peer": {"pytorch": str(torch.__version__), "device": peer}}


def describe_plan(plan: Json) -> str:
    return " + ".join(f"`{step['kernel']}`" for step in plan["steps"])
