"""Timing several sides fairly, and the Markdown table that sets their figures against targets."""

import math
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass

# Runs an op so many times, and returns the milliseconds that each took.
Side = Callable[[int], list[float]]

ROUNDS = 5
ROUND_SECONDS = 0.04
MIN_OPS_A_ROUND, MAX_OPS_A_ROUND = 3, 50


class WrongResultError(Exception):
    """A result is further from the reference than its tolerance allows."""


@dataclass(frozen=True)
class Figures:
    """What a case measured, in `unit`."""

    unit: str
    ours: float
    eager: float | None = None
    compiled: float | None = None
    llama_cpp: float | None = None
    numpy: float | None = None
    cupy: float | None = None
    ratio: float | None = None  # Our speed over that of what the target names.
    error: float | None = None
    eager_error: float | None = None
    fused: bool = True  # False if the plan is not what the case is meant to show.
    note: str = ""


@dataclass(frozen=True)
class Target:
    text: str
    met: Callable[[Figures], bool]
    needs_ratio: bool = False


def at_least(ratio: float, rival: str) -> Target:
    return Target(f"≥ {ratio:.3g} x {rival}", lambda figures: (figures.ratio or 0) >= ratio, True)


def under(limit: float) -> Target:
    return Target(f"< {limit:g}", lambda figures: figures.ours < limit)


@dataclass(frozen=True)
class Row:
    name: str
    target: str
    verdict: str  # "pass", "MISS", "NOT FUSED", "NO PEER", "FAILED", or "ok" with no target.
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


def median_ms(sides: dict[str, Side], wake: Callable[[], None]) -> dict[str, float]:
    """Each side's median. They take turns, so that heat and clock rates treat them alike."""
    counts = {name: ops_a_round(side) for name, side in sides.items()}
    wake()
    for name, side in sides.items():
        side(counts[name])
    samples: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, side in sides.items():
            samples[name] += side(counts[name])
    return {name: statistics.median(times) for name, times in samples.items()}


def format_cells(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"


PYTORCH = {"eager": "Eager", "compiled": "Compiled"}  # Fields of Figures, and their columns.


def format_heading(peers: dict[str, str]) -> str:
    numbers = ["gpuserve", *peers.values(), "Ratio", "Error"]
    columns = ["Case", "Unit", *numbers, "Target", "Verdict", "Notes"]
    return format_cells(columns) + "\n|---|---|" + "--:|" * len(numbers) + "---|---|---|"


def format_row(row: Row, peers: dict[str, str]) -> str:
    def number(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    def measure(value: float | None) -> str:
        return number(value, ",.0f" if value and value >= 1000 else ".4g")

    cells, note = [""] * (4 + len(peers)), row.failure or ""
    if figures := row.figures:
        measured = [measure(getattr(figures, side)) for side in ("ours", *peers)]
        errors = (figures.error, figures.eager_error)
        cells = [
            figures.unit,
            *measured,
            number(figures.ratio, ".3f"),
            " vs ".join(f"{each:.2g}" for each in errors if each is not None),
        ]
        note = figures.note
    return format_cells([f"`{row.name}`", *cells, row.target, row.verdict, note])
