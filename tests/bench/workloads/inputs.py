"""Random arrays that the daemon and PyTorch each compute for themselves, with the same bits.

Uploading gigabytes would take most of a benchmark's time. So each element is a hash of its index
and a seed, in arithmetic that is exact or rounds in the same way on both sides.
"""

import math
import random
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

# Odd multipliers with well-mixed bits. The hash is 32 bits wide, because the daemon limits the size
# of every intermediate, even one that it never stores.
MIXERS = (0x1E3779B1, 0x7FEB352D, 0x2C1B3C6D)
SHIFT = 15
SHIFT_MASK = (1 << 32 - SHIFT) - 1  # Clears the copies of the sign bit.
# A float is the sum of three fields, which is bell-shaped and exact in f32. Each field is the high
# bits of the hash times one of these.
FIELD_MULTIPLIERS = (1, 0x297A2D39, 0x5BD1E995)
FIELD_BITS = 21
FIELD_SHIFT = 32 - FIELD_BITS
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
    diagonal: int = 0  # Is added to the diagonal of a square matrix of f32.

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
        steps = [f"(_ * {MIXERS[0]}) ^ {scramble(seed)}"]
        steps += [f"(_ ^ ((_ >> {SHIFT}) & {SHIFT_MASK})) * {mixer}" for mixer in MIXERS[1:]]
        if DTYPES[self.dtype].is_floating_point:
            total = " + ".join(f"((_ * {each}) >> {FIELD_SHIFT})" for each in FIELD_MULTIPLIERS)
            steps += [f"f32({total}) * {self._step!r}"]
            if self.diagonal:
                steps += [f"_ + {self.diagonal} * f32(_index % {self.shape[0] + 1} == 0)"]
        else:
            steps += [f"((_ >> 1) % {len(self._integers)}) + {self._integers.start}"]
        return [
            {"op": "arange", "stop": math.prod(self.shape), "dtype": "i32", "out": "_index"},
            {"op": "map", "expr": "_index"},
            *({"op": "map", "expr": step} for step in steps),
            {"op": "map", "expr": "_", "dtype": self.dtype},
            {"op": "reshape", "x": "_", "shape": self.shape, "out": name},
        ]

    def tensor(self, seed: int, device: torch.device) -> torch.Tensor:
        """What `ops` makes, in PyTorch."""
        result = torch.empty(self.shape, dtype=DTYPES[self.dtype], device=device)
        for number, piece in enumerate(result.view(-1).split(PIECE)):
            index = torch.arange(len(piece), dtype=torch.int32, device=device) + number * PIECE
            bits = (index * MIXERS[0]) ^ scramble(seed)
            for mixer in MIXERS[1:]:
                bits = (bits ^ ((bits >> SHIFT) & SHIFT_MASK)) * mixer
            if result.is_floating_point():
                total = sum((bits * each) >> FIELD_SHIFT for each in FIELD_MULTIPLIERS)
                piece.copy_(total.float() * self._step)
            else:
                piece.copy_((bits >> 1) % len(self._integers) + self._integers.start)
        if self.diagonal:
            result.diagonal().add_(self.diagonal)
        return result


def scramble(seed: int) -> int:
    return random.Random(seed).getrandbits(31)
