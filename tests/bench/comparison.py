"""Timing two sides fairly, and the table that sets their figures against targets."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

# Runs an op so many times, and returns the milliseconds that each took.
Side = Callable[[int], list[float]]

ROUNDS = 5
ROUND_SECONDS = 0.08
MIN_OPS_A_ROUND, MAX_OPS_A_ROUND = 3, 200


class WrongResultError(Exception):
    """A result is further from the reference than its tolerance allows."""


@dataclass(frozen=True)
class Figures:
    """What a case measured, in `unit`."""

    unit: str
    ours: float
    peer: float | None = None
    error: float | None = None  # Of our result, relative to the size of the terms in it.

    @property
    def ratio(self) -> float | None:
        return None if self.peer is None else self.ours / self.peer


@dataclass(frozen=True)
class Target:
    text: str
    met: Callable[[Figures], bool]


def at_least(ratio: float) -> Target:
    return Target(f">= {ratio:.2f} x", lambda figures: (figures.ratio or 0) >= ratio)


def under(limit: float) -> Target:
    return Target(f"< {limit:g}", lambda figures: figures.ours < limit)


@dataclass(frozen=True)
class Row:
    name: str
    target: str
    verdict: str  # "pass", "MISS", "FAILED", or "ok" for a right result that no target judges.
    figures: Figures | None = None
    failure: str | None = None


def require_within(error: float, tolerance: float) -> float:
    if not error <= tolerance:  # NaN fails too.
        raise WrongResultError(f"the error is {error:.3g}, and the tolerance is {tolerance:g}")
    return error


def ops_a_round(side: Side) -> int:
    """Also compiles whatever the side needs."""
    side(1)
    seconds = statistics.median(side(MIN_OPS_A_ROUND)) / 1000
    wanted = math.ceil(ROUND_SECONDS / seconds) if seconds > 0 else MAX_OPS_A_ROUND
    return min(max(wanted, MIN_OPS_A_ROUND), MAX_OPS_A_ROUND)


def warm_up(side: Side, count: int) -> None:
    end = time.monotonic() + 2 * ROUND_SECONDS
    while time.monotonic() < end:
        side(count)


def median_ms(*sides: Side) -> list[float]:
    """Each side's median. They take turns, so that heat and clock rates treat them alike."""
    counts = [ops_a_round(side) for side in sides]
    for side, count in zip(sides, counts, strict=True):
        warm_up(side, count)
    samples: list[list[float]] = [[] for _ in sides]
    for _ in range(ROUNDS):
        for side, count, times in zip(sides, counts, samples, strict=True):
            times.extend(side(count))
    return [statistics.median(times) for times in samples]


LINE = "{:<18} {:>9} {:>9}  {:<8} {:>6} {:>8}  {:<10} {}"
HEADING = LINE.format("case", "gpuserve", "peer", "unit", "ratio", "error", "target", "verdict")


def format_row(row: Row) -> str:
    def number(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    cells = ["-"] * 5
    if figures := row.figures:
        cells = [
            number(figures.ours, ".4g"),
            number(figures.peer, ".4g"),
            figures.unit,
            number(figures.ratio, ".3f"),
            number(figures.error, ".1e"),
        ]
    verdict = f"{row.verdict}: {row.failure}" if row.failure else row.verdict
    return LINE.format(row.name, *cells, row.target, verdict)
