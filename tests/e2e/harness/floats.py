"""The float dtypes as long doubles, which hold all of their values and the squares of those."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.client import Client

ROOT = Path(__file__).parents[3]
WIDE = np.longdouble
NAN, INF = WIDE("nan"), WIDE("inf")


def table(path):
    """The rows of a .def file, each as a list of its columns."""
    rows = re.findall(r"^X\((.*)\)$", (ROOT / path).read_text(), re.MULTILINE)
    assert rows, path
    return [[column.strip().strip('"') for column in row.split(",")] for row in rows]


@dataclass(frozen=True)
class Format:
    digits: int  # Significant bits.
    lowest: int  # The exponent of the least normal number.
    end: int  # The first exponent that overflows.
    tolerance: float  # Relative, as docs/reference/numbers.md promises.


FORMATS = {
    "f32": Format(24, -126, 128, 1e-5),
    "f64": Format(53, -1022, 1024, 1e-13),
    "f16": Format(11, -14, 16, 2.0**-10),
    "bf16": Format(8, -126, 128, 2.0**-7),
}


class Floats:
    """Computes in one dtype on a daemon, and judges the results."""

    def __init__(self, client: Client, dtype: str):
        self.client, self.dtype, self.format = client, dtype, FORMATS[dtype]
        features = client.device()["features"]
        self.exists = dtype != "f64" or features["f64"]["enabled"]
        # The subnormals of f16 are normal in f32, which it is computed in.
        self.keeps_subnormals = dtype == "f16" or features["subnormals"]["enabled"]
        self.tiny = WIDE(2) ** self.format.lowest
        self.least = self.tiny * WIDE(2) ** (1 - self.format.digits)
        self.most = (1 - WIDE(2) ** -self.format.digits) * WIDE(2) ** self.format.end
        # Their squares overflow and underflow.
        self.large, self.small = self.rounded([self.most**0.7, self.tiny**0.7])
        self.underflow_of_fma = 0 if dtype == "f16" else self.tiny
        self.subnormal = self.rounded(self.tiny / 6)

    def rounded(self, x):
        x = np.asarray(x, WIDE)
        exponent = np.maximum(np.frexp(x)[1] - 1, self.format.lowest)
        unit = np.ldexp(WIDE(1), exponent - self.format.digits + 1)
        nearest = np.rint(x / unit) * unit
        return np.where(np.abs(nearest) > self.most, nearest * INF, nearest)

    def edges(self):
        """Both signs of each special value, each end of the range, and a few ordinary numbers."""
        ends = [0, self.least, self.subnormal, self.tiny, self.small, self.large, self.most, INF]
        values = self.rounded([*ends, 2.0**-9, 0.5, 1, 2, 2.5, 3, 18, 90, 800, NAN])
        return np.concatenate([values, -values])

    def flushed(self, x):
        return np.where(np.abs(x) < self.tiny, x * 0, x)

    def put(self, name, x):
        """Returns the values that the buffer holds."""
        x = self.rounded(x)
        self.client.put(name, x.astype(np.float64), dtype=self.dtype)
        return x

    def get(self, name):
        return self.client.get(name, dtype="f64").astype(WIDE)

    def compute(self, op, **fields):
        self.client.finish({"op": op, "out": "result", **fields})
        return self.get("result")

    def same(self, result, expected):
        """Zeros must have the same sign."""
        equal = (result == expected) & (np.signbit(result) == np.signbit(expected))
        return equal | (np.isnan(result) & np.isnan(expected))

    def close(self, result, exact, absolute=0):
        """Within the tolerance, or else `absolute`. NaN and the infinities must be just that."""
        underflow = 2 * self.least if self.keeps_subnormals else 2 * self.tiny
        error = self.format.tolerance * np.abs(exact) + absolute + underflow
        # At the very end of the range, an error within the tolerance may overflow.
        capped = np.clip(result, -self.most, self.most)
        overflows = np.abs(exact) + error > self.most
        near = np.abs(np.where(overflows, capped, result) - exact) <= error
        near &= np.isfinite(exact) & (np.isfinite(result) | (np.abs(exact) > self.most))
        return near | self.same(result, self.rounded(exact))

    def require(self, good, what, result, expected, *inputs):
        rows = [
            [array[tuple(at)] for array in (result, expected, *inputs)] for at in np.argwhere(~good)
        ]
        text = "\n".join(", ".join(map(str, row)) for row in rows[:8])
        assert not rows, (
            f"{what} in {self.dtype}: {len(rows)} wrong; result, expected, inputs:\n{text}"
        )
