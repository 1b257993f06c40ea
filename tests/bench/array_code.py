"""Plain array code, which runs unchanged on `xp`: gpuserve, CuPy or NumPy."""

import math
from statistics import NormalDist
from types import ModuleType
from typing import Any

SPOT, STRIKE, RATE, VOLATILITY = 100.0, 105.0, 0.03, 0.2  # Of an option that runs for a year.


def k_means(xp: ModuleType, x: Any, centres: Any, steps: int) -> Any:
    """Lloyd's algorithm."""
    for _ in range(steps):
        distances = xp.sum(centres**2, axis=1) - 2 * (x @ centres.T)
        nearest = xp.argmin(distances, axis=1)
        members = (nearest[:, None] == xp.arange(len(centres))).astype(x.dtype)
        centres = (members.T @ x) / xp.maximum(xp.sum(members, axis=0), 1)[:, None]
    return centres


def monte_carlo(xp: ModuleType, paths: int, steps: int, seed: int) -> tuple[float, float]:
    """The price of a European call by simulation, and its standard error."""
    rng = xp.random.default_rng(seed)
    drift, spread = (RATE - VOLATILITY**2 / 2) / steps, VOLATILITY / math.sqrt(steps)
    prices = xp.full(paths, SPOT, dtype=xp.float32)
    for _ in range(steps):
        prices = prices * xp.exp(drift + spread * rng.standard_normal(paths, dtype=xp.float32))
    payoffs = math.exp(-RATE) * xp.maximum(prices - STRIKE, 0)
    return float(xp.mean(payoffs)), float(xp.std(payoffs)) / math.sqrt(paths)


def black_scholes() -> float:
    """The exact price of that call."""
    upper = (math.log(SPOT / STRIKE) + RATE + VOLATILITY**2 / 2) / VOLATILITY
    below = NormalDist().cdf
    return SPOT * below(upper) - STRIKE * math.exp(-RATE) * below(upper - VOLATILITY)
