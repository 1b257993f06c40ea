#!/usr/bin/env python3
"""Derives the maths library's constants and polynomials, and writes them to kernels/lib/math/.

A polynomial interpolates its function at Chebyshev nodes, which comes within a bit or two of the
best possible, and has the fewest terms that meet its tolerance.
"""

import itertools
import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal, getcontext
from pathlib import Path

# Enough for 1/(2 pi) to the last bit that the largest double needs, and for 1 - erf(28).
getcontext().prec = 420

FOLDER = Path(__file__).resolve().parent.parent / "kernels/lib/math"
ONE, TWO = Decimal(1), Decimal(2)


@dataclass(frozen=True)
class Format:
    name: str
    glsl: str
    suffix: str
    fraction_bits: int
    exponent_bits: int

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    def literal(self, value: Decimal) -> str:
        """The nearest number of this format, in digits that read back as the same."""
        if self.glsl == "double":
            return repr(float(value)) + self.suffix
        (single,) = struct.unpack("f", struct.pack("f", float(value)))
        return repr(float(f"{single:.9g}"))


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of the terms that start with `first`, where term n is ratio(n) times the last."""
    total = term = first
    for n in itertools.count(1):
        term *= ratio(n)
        if total + term == total:
            break
        total += term
    return total


def odd_reciprocals(z: Decimal, start: int) -> Decimal:
    """1/start + z/(start + 2) + z^2/(start + 4) + ..., from which come atan and atanh."""
    return series(ONE / start, lambda n: z * (start + 2 * n - 2) / (start + 2 * n))


PI = 16 * odd_reciprocals(-ONE / 5**2, 1) / 5 - 4 * odd_reciprocals(-ONE / 239**2, 1) / 239
LN2 = TWO.ln()
ERFC_CENTRE = Decimal(3)
TAIL_END = 14.5  # The normal distribution's tail beyond this underflows a float.


def erf_over_x(z: Decimal) -> Decimal:
    return series(2 / PI.sqrt(), lambda n: 2 * z / (2 * n + 1)) / z.exp()


def scaled_erfc(u: Decimal) -> Decimal:
    x = ERFC_CENTRE * (1 + u) / (1 - u)
    return (1 - x * erf_over_x(x * x)) * (x * x).exp() * (x + ERFC_CENTRE)


def log_tail(t: Decimal) -> Decimal:
    return (
        (1 - t / TWO.sqrt() * erf_over_x(t * t / 2)).ln() / LN2 / t if t else -(2 / PI).sqrt() / LN2
    )


@dataclass(frozen=True)
class Fit:
    """`tolerance` is the relative error allowed, in units of the format's rounding error. It is
    above 1 where the polynomial gives only a small part of the result."""

    name: str
    meaning: str
    function: Callable[[Decimal], Decimal]
    low: float
    high: float
    tolerance: float


def fits(form: Format) -> list[Fit]:
    erfc_end = math.sqrt((form.bias + form.fraction_bits) * math.log(2))
    centre = float(ERFC_CENTRE)
    tail = "erfc(t / sqrt(2)) = 2^(t p(t)), for quick.glsl"
    quick = [Fit("tail", tail, log_tail, 0, TAIL_END, 128)] if form.glsl == "float" else []
    return [
        Fit(
            "exp",
            "exp(x) = 1 + x + x^2 p(x)",
            lambda x: series(ONE / 2, lambda n: x / (n + 2)),
            -0.347,
            0.347,
            1,
        ),
        Fit(
            "log",
            "log((1 + s) / (1 - s)) = 2 s + s^3 p(s^2)",
            lambda z: 2 * odd_reciprocals(z, 3),
            0,
            0.172**2,
            1,
        ),
        Fit(
            "sin",
            "sin(r) = r + r^3 p(r^2)",
            lambda z: series(-ONE / 6, lambda n: -z / ((2 * n + 2) * (2 * n + 3))),
            0,
            0.8**2,
            4,
        ),
        Fit(
            "cos",
            "cos(r) = 1 + r^2 p(r^2)",
            lambda z: series(-ONE / 2, lambda n: -z / ((2 * n + 1) * (2 * n + 2))),
            0,
            0.8**2,
            1,
        ),
        Fit("atan", "atan(t) = t + t^3 p(t^2)", lambda z: -odd_reciprocals(-z, 3), 0, 0.4143**2, 4),
        Fit("erf", "erf(t) = t p(t^2)", erf_over_x, 0, 1, 0.5),
        Fit(
            "erfc",
            "erfc(t) = exp(-t^2) p((t - c) / (t + c)) / (t + c), with c = ERFC_CENTRE",
            scaled_erfc,
            -1,
            (erfc_end - centre) / (erfc_end + centre),
            2,
        ),
        *quick,
    ]


def interpolate(fit: Fit, terms: int) -> list[Decimal]:
    """The coefficients, highest first, by Newton's divided differences."""
    middle, radius = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    angles = (math.pi * (i + 0.5) / terms for i in range(terms))
    nodes = [Decimal(f"{middle + radius * math.cos(angle):.9f}") for angle in angles]
    differences = [fit.function(node) for node in nodes]
    for order in range(1, terms):
        for i in reversed(range(order, terms)):
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order])
    coefficients = [differences[-1]]
    for node, difference in zip(nodes[-2::-1], differences[-2::-1], strict=True):
        pairs = zip([*coefficients, difference], [Decimal(0), *coefficients], strict=True)
        coefficients = [shifted - node * kept for shifted, kept in pairs]
    return coefficients


def evaluate(coefficients: list[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def shortest_polynomial(fit: Fit, form: Format) -> list[Decimal]:
    points = [Decimal(fit.low + (fit.high - fit.low) * i / 100) for i in range(101)]
    truth = {x: fit.function(x) for x in points}
    tolerance = Decimal(fit.tolerance) / 2 ** (form.fraction_bits + 1)
    candidates = (interpolate(fit, terms) for terms in itertools.count(2))
    return next(
        candidate
        for candidate in candidates
        if all(abs(evaluate(candidate, x) / y - 1) < tolerance for x, y in truth.items())
    )


def pieces(value: Decimal, *widths: int) -> Iterator[Decimal]:
    """Numbers of so many bits, and then the rest, that sum to `value`."""
    for width in widths:
        unit = TWO ** (math.frexp(value)[1] - width)
        piece = round(value / unit) * unit
        yield piece
        value -= piece
    yield value


def constants(form: Format) -> dict[str, Decimal]:
    digits = form.fraction_bits + 1
    # The leading pieces stay exact when multiplied by an exponent, or by 16 bits of quadrants.
    ln2 = pieces(LN2, digits - form.exponent_bits)
    half_pi = pieces(PI / 2, digits - 16, digits - 16)
    log10_e = pieces(1 / Decimal(10).ln(), digits)
    return {
        "PI": PI,
        "TWO_OVER_PI": 2 / PI,
        **dict(zip(["HALF_PI_HIGH", "HALF_PI_MIDDLE", "HALF_PI_LOW"], half_pi, strict=True)),
        "LN2": LN2,
        **dict(zip(["LN2_HIGH", "LN2_LOW"], ln2, strict=True)),
        "LOG2_E": 1 / LN2,
        **dict(zip(["LOG10_E_HIGH", "LOG10_E_LOW"], log10_e, strict=True)),
        "SQRT_HALF": (ONE / 2).sqrt(),
        "TAN_EIGHTH_PI": TWO.sqrt() - 1,
        "EXP_LIMIT": Decimal(math.ceil((form.bias + digits + 1) * LN2)),
        "ERFC_CENTRE": ERFC_CENTRE,
        "GELU_LINEAR": (8 / PI).sqrt(),
        "GELU_CUBIC": (8 / PI).sqrt() * Decimal("0.044715"),
    }


def turn_words(form: Format) -> Iterator[str]:
    """As many words as it takes to turn the largest number into a fraction of a turn."""
    count = 4 if form.glsl == "float" else 19
    words = [f"0x{int(2 ** (64 * i) / (2 * PI)) % 2**64:016x}ul" for i in range(count)]
    yield "// 1 / (2 pi), in words of 64 bits. The point comes after the first."
    # A vector is indexed in registers, where an array may be given memory.
    kind = "u64vec4" if count == 4 else f"uint64_t[{count}]"
    yield f"const {kind} {form.name.upper()}_TURNS_PER_RADIAN = {kind}("
    rows = (", ".join(words[i : i + 4]) for i in range(0, count, 4))
    yield ",\n".join(f"    {row}" for row in rows) + ");"


def polynomial(fit: Fit, form: Format) -> Iterator[str]:
    first, *rest = map(form.literal, shortest_polynomial(fit, form))
    yield f"// {fit.meaning}"
    yield f"// p(x) is fitted from {fit.low:.3g} to {fit.high:.3g}."
    yield f"{form.glsl} {fit.name}_polynomial({form.glsl} x)"
    yield "{"
    yield f"    {form.glsl} p = {first};"
    yield from (f"    p = fma(p, x, {coefficient});" for coefficient in rest)
    yield "    return p;"
    yield "}"


def lines(form: Format) -> Iterator[str]:
    prefix = form.name.upper()
    yield f"// Constants and polynomials for {form.glsl}. Written by tools/math_constants.py."
    yield ""
    yield f"const int {prefix}_FRACTION_BITS = {form.fraction_bits};"
    yield f"const int {prefix}_BIAS = {form.bias};"
    for name, value in constants(form).items():
        yield f"const {form.glsl} {prefix}_{name} = {form.literal(value)};"
    yield ""
    yield from turn_words(form)
    for fit in fits(form):
        yield ""
        yield from polynomial(fit, form)


def main() -> None:
    for form in Format("f32", "float", "", 23, 8), Format("f64", "double", "lf", 52, 11):
        (FOLDER / f"{form.name}_constants.glsl").write_text("\n".join(lines(form)) + "\n")


if __name__ == "__main__":
    main()
