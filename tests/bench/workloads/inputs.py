"""Random arrays that the daemon and PyTorch each compute for themselves, with the same bits.

Uploading gigabytes would take most of a benchmark's time. So each element is a hash of its index
and a seed, in arithmetic that is exact or rounds in the same way on both sides.
"""

import math
from dataclasses import dataclass

import torch
from server import Json

DTYPES = {
    "bool": torch.bool,
    "i8": torch.int8,
    "u8": torch.uint8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}

# Odd multipliers with well-mixed bits, for a hash in the style of SplitMix64.
MULTIPLIERS = (0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB)
SHIFT = 29
# A float is the sum of three fields of the hash, which is bell-shaped and exact in f32.
FIELD_BITS = 21
FIELD_MASK = (1 << FIELD_BITS) - 1
SUM_MEAN = 3 * FIELD_MASK // 2
# A little over the sum's standard deviation. It is no power of two, so values fill the mantissa.
SUM_SPREAD = 1.01 * (1 << FIELD_BITS) / 2
PIECE = 1 << 24  # Elements that PyTorch hashes at a time, which bounds its temporaries.


@dataclass(frozen=True)
class Input:
    """Floats are near normal, with a deviation of `scale`. Integers are uniform in `values`."""

    shape: tuple[int, ...]
    dtype: str
    scale: float = 1
    values: range | None = None  # By default, what one byte of the dtype holds.

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * DTYPES[self.dtype].itemsize

    @property
    def _integers(self) -> range:
        return self.values or {"bool": range(2), "u8": range(256)}.get(self.dtype, range(-128, 128))

    @property
    def _step(self) -> float:
        """Rounded to f32 here, so that neither side has to."""
        return torch.tensor(self.scale / SUM_SPREAD, dtype=torch.float32).item()

    def ops(self, seed: int, name: str) -> list[Json]:
        """The daemon's ops that make the buffer `name`."""
        steps = [f"(i64(_) + {seed << 32}) * {MULTIPLIERS[0]}"]
        steps += [f"(_ ^ (_ >> {SHIFT})) * {multiplier}" for multiplier in MULTIPLIERS[1:]]
        if DTYPES[self.dtype].is_floating_point:
            fields = " + ".join(f"((_ >> {1 + i * FIELD_BITS}) & {FIELD_MASK})" for i in range(3))
            steps += [f"f32(i32({fields} - {SUM_MEAN})) * {self._step!r}"]
        else:
            integers = self._integers
            steps += [f"((((_ >> 32) & {2**31 - 1}) * {len(integers)}) >> 31) + {integers.start}"]
        return [
            {"op": "arange", "stop": math.prod(self.shape), "dtype": "u32"},
            *({"op": "map", "expr": step} for step in steps),
            {"op": "map", "expr": "_", "dtype": self.dtype},
            {"op": "reshape", "x": "_", "shape": self.shape, "out": name},
        ]

    def tensor(self, seed: int, device: torch.device) -> torch.Tensor:
        """What `ops` makes, in PyTorch."""
        result = torch.empty(self.shape, dtype=DTYPES[self.dtype], device=device)
        for number, piece in enumerate(result.view(-1).split(PIECE)):
            start = (seed << 32) + number * PIECE
            bits = torch.arange(start, start + len(piece), device=device) * MULTIPLIERS[0]
            for multiplier in MULTIPLIERS[1:]:
                bits = (bits ^ (bits >> SHIFT)) * multiplier
            if result.is_floating_point():
                total = sum((bits >> (1 + i * FIELD_BITS)) & FIELD_MASK for i in range(3))
                piece.copy_((total - SUM_MEAN).float() * self._step)
            else:
                integers = self._integers
                piece.copy_(((((bits >> 32) & (2**31 - 1)) * len(integers)) >> 31) + integers.start)
        return result
