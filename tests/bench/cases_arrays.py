"""scikit-learn and plain array code, on the Python package and on other libraries' arrays."""

import functools
import importlib
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import array_code
import numpy as np
import torch
from bench import SMALL_DIVISOR, Bench, Case, progress
from comparison import ROUNDS, Figures, Target, at_least, require_within

import gpuserve as gs

PEERS = {"numpy": "NumPy", "eager": "PyTorch", "cupy": "CuPy"}

ROWS, COLUMNS = 2_000_000, 256
COMPONENTS = 10
CLUSTERS, LLOYD_STEPS = 64, 20
PATHS, DAYS = 16_000_000, 252
NEWTON_STEPS = 10
SIDE_SECONDS = 1.5  # A side that has been timed for this long is not run again.
OVER_NUMPY, OVER_PYTORCH = 10, 0.7


@dataclass(frozen=True)
class Data:
    """Gaussian clusters, with a noisy linear target and labels from a logistic model."""

    x: torch.Tensor
    cluster: torch.Tensor
    y: torch.Tensor
    label: torch.Tensor


@functools.cache
def data_of(bench: Bench) -> Data:
    rows = ROWS // SMALL_DIVISOR**2 if bench.small else ROWS
    columns = COLUMNS // 4 if bench.small else COLUMNS
    normal = functools.partial(torch.randn, device=bench.device)
    cluster = torch.arange(rows, device=bench.device) % CLUSTERS
    x = normal(rows, columns) + 2 * normal(CLUSTERS, columns)[cluster]
    signal = x @ normal(columns) / (2 * columns**0.5)
    return Data(x, cluster, signal + normal(rows), torch.bernoulli(signal.sigmoid()).long())


@functools.cache
def on_host(tensor: torch.Tensor) -> np.ndarray:
    return tensor.cpu().numpy()


@functools.cache
def on_daemon(tensor: torch.Tensor, url: str) -> gs.Array:
    return gs.asarray(on_host(tensor), device=device_at(url))


device_at = functools.cache(gs.connect)


def to_numpy(array: Any) -> np.ndarray:
    """Each side's time includes this, so that its work has ended."""
    if isinstance(array, torch.Tensor):
        return array.cpu().numpy()
    return array.get() if hasattr(array, "get") else np.asarray(array)


def relative_error(result: np.ndarray, expected: torch.Tensor) -> float:
    wanted = to_numpy(expected)
    return float(np.abs(result.reshape(wanted.shape) - wanted).max() / np.abs(wanted).max())


class Race:
    """Times each side's whole call by the wall clock, and checks each of its results."""

    def __init__(self, bench: Bench, error_of: Callable[[Any], float], tolerance: float) -> None:
        self.bench = bench
        self.error_of = error_of
        self.tolerance = tolerance
        self.ms: dict[str, float] = {}
        self.errors: dict[str, float] = {}
        self.notes: list[str] = []

    def once(self, side: str, call: Callable[[], Any]) -> float:
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        self.errors[side] = require_within(self.error_of(result), self.tolerance)
        return seconds

    def time(self, side: str, call: Callable[[], Any]) -> None:
        """A GPU's first call compiles kernels, and our second may, so they are not counted."""
        first = self.once(side, call)
        progress(f"{side}: the first call took {first:.3g} s")
        seconds = [first] if side == "numpy" else []
        if side == "ours":
            self.once(side, call)
        if side != "numpy":
            self.bench.wake()
        while len(seconds) < ROUNDS and sum(seconds) < SIDE_SECONDS:
            seconds.append(self.once(side, call))
        self.ms[side] = statistics.median(seconds) * 1000
        if side == "ours":
            self.notes.append(f"{self.describe(call)}; the first call took {first:.3g} s")

    def describe(self, call: Callable[[], Any]) -> str:
        """Where the time of one more call goes."""
        before, start = self.bench.server.json("GET", "/v1/stats"), time.thread_time()
        call()
        python_ms = (time.thread_time() - start) * 1000
        after = self.bench.server.json("GET", "/v1/stats")
        jobs, plans, gpu_ms = (
            after[group][name] - before[group][name]
            for group, name in [("jobs", "submitted"), ("plans", "misses"), ("gpu", "busy_ms")]
        )
        return (
            f"{jobs} jobs with {plans} new plans, {gpu_ms:.0f} ms on the GPU and "
            f"{python_ms:.0f} ms in Python"
        )

    @contextmanager
    def peer(self, side: str) -> Iterator[None]:
        """A peer that is missing, fails or is wrong gets a note in place of a time."""
        try:
            yield
        except Exception as error:
            self.notes.append(f"no {PEERS[side]}: {type(error).__name__}: {str(error)[:200]}")

    def figures(self, rival: str) -> Figures:
        return Figures(
            "ms",
            **self.ms,
            ratio=self.ms[rival] / self.ms["ours"] if rival in self.ms else None,
            error=self.errors["ours"],
            eager_error=self.errors.get(rival),
            note="; ".join(self.notes),
        )


def race_estimator(
    bench: Bench,
    estimator: Any,
    inputs: list[torch.Tensor],
    attribute: str,
    expected: torch.Tensor,
    tolerance: float,
) -> Figures:
    """Each side has the default solver for its arrays, which for `Ridge` is not the same one."""
    import sklearn

    warnings.filterwarnings("ignore", "Using Array API dispatch")
    race = Race(bench, lambda result: relative_error(result, expected), tolerance)
    steps = []

    def time_side(side: str, place: Callable[[torch.Tensor], Any]) -> None:
        arrays = list(map(place, inputs))
        with sklearn.config_context(array_api_dispatch=side != "numpy"):
            race.time(side, lambda: to_numpy(getattr(estimator.fit(*arrays), attribute)))
        if getattr(estimator, "n_iter_", None) is not None:
            steps.append(f"{int(estimator.n_iter_[0])} on {PEERS.get(side, 'gpuserve')}")

    time_side("ours", lambda tensor: on_daemon(tensor, bench.server.url))
    for side, place in ("eager", lambda tensor: tensor), ("numpy", on_host):
        with race.peer(side):
            time_side(side, place)
    if steps:
        race.notes.append(f"iterations: {', '.join(steps)}")
    if "numpy" in race.ms:
        race.notes.insert(0, f"{race.ms['numpy'] / race.ms['ours']:.3g} x NumPy")
    return race.figures("eager")


def centred(tensor: torch.Tensor) -> torch.Tensor:
    wide = tensor.double()
    return wide - wide.mean(0)


def pca(bench: Bench) -> Figures:
    from sklearn.decomposition import PCA

    data = data_of(bench)
    x = centred(data.x)
    variances = torch.linalg.eigvalsh(x.T @ x / (len(x) - 1)).flip(0)[:COMPONENTS]
    return race_estimator(bench, PCA(COMPONENTS), [data.x], "explained_variance_", variances, 1e-3)


def ridge(bench: Bench) -> Figures:
    from sklearn.linear_model import Ridge

    data = data_of(bench)
    x = centred(data.x)
    penalty = torch.eye(x.shape[1], device=bench.device)
    weights = torch.linalg.solve(x.T @ x + penalty, x.T @ centred(data.y))
    return race_estimator(bench, Ridge(), [data.x, data.y], "coef_", weights, 1e-2)


def logistic_optimum(data: Data) -> torch.Tensor:
    """The weights, by Newton's method. The intercept has no penalty."""
    x = torch.nn.functional.pad(data.x.double(), (0, 1), value=1)
    weights, penalty = torch.zeros_like(x[0]), torch.ones_like(x[0])
    penalty[-1] = 0
    for _ in range(NEWTON_STEPS):
        chances = (x @ weights).sigmoid()
        gradient = x.T @ (chances - data.label) + penalty * weights
        hessian = (x.T * (chances * (1 - chances))) @ x + penalty.diag()
        weights -= torch.linalg.solve(hessian, gradient)
    return weights[:-1]


def logistic(bench: Bench) -> Figures:
    from sklearn.linear_model import LogisticRegression

    data = data_of(bench)
    inputs, weights = [data.x, data.label], logistic_optimum(data)
    return race_estimator(bench, LogisticRegression(), inputs, "coef_", weights, 5e-2)


def race_cupy(race: Race, prepare: Callable[[ModuleType], Callable[[], Any]]) -> Figures:
    device_at(race.bench.server.url)
    race.time("ours", prepare(gs))
    with race.peer("cupy"):
        race.time("cupy", prepare(importlib.import_module("cupy")))
    return race.figures("cupy")


def k_means(bench: Bench) -> Figures:
    """It starts from a point of each cluster, so it must end at their means."""
    data = data_of(bench)
    means = torch.stack([data.x[data.cluster == at].double().mean(0) for at in range(CLUSTERS)])

    def prepare(xp: ModuleType) -> Callable[[], np.ndarray]:
        x = on_daemon(data.x, bench.server.url) if xp is gs else xp.asarray(on_host(data.x))
        return lambda: to_numpy(array_code.k_means(xp, x, x[:CLUSTERS], LLOYD_STEPS))

    return race_cupy(Race(bench, lambda result: relative_error(result, means), 1e-3), prepare)


def monte_carlo(bench: Bench) -> Figures:
    """The error is in standard errors."""
    paths = PATHS // SMALL_DIVISOR**2 if bench.small else PATHS
    seed = torch.initial_seed()
    race = Race(bench, lambda price: abs(price[0] - array_code.black_scholes()) / price[1], 5)
    return race_cupy(race, lambda xp: lambda: array_code.monte_carlo(xp, paths, DAYS, seed))


def beats_both(figures: Figures) -> bool:
    over_numpy = (figures.numpy or 0) / figures.ours
    return over_numpy >= OVER_NUMPY and (figures.ratio or 0) >= OVER_PYTORCH


BOTH = Target(f"≥ {OVER_NUMPY} x NumPy, ≥ {OVER_PYTORCH} x PyTorch", beats_both, needs_ratio=True)
CASES = [
    Case("pca", pca, BOTH),
    Case("logistic", logistic, BOTH),
    Case("k_means", k_means, at_least(1, "CuPy")),
    Case("monte_carlo", monte_carlo, at_least(1, "CuPy")),
    Case("ridge", ridge, BOTH),  # Last, since a peer's SVD may take long.
]
