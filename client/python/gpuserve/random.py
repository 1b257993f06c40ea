"""Random numbers that are made on the device, inside the kernels that use them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuserve._array import Array
from gpuserve._convert import as_device, as_node
from gpuserve._dtypes import as_dtype, check_fits, int64, is_float, label
from gpuserve._lazy import build, trace
from gpuserve._lazy.graph import Node
from gpuserve._remote.device import Device
from gpuserve._standard.axes import as_shape
from gpuserve._standard.elementwise import floor, minimum
from gpuserve._standard.searching import argsort

__all__ = ["Generator", "default_rng"]

Size = int | Sequence[int] | None


class Generator:
    """A part of NumPy's `Generator`. A seed gives other values than it does there."""

    def __init__(self, seed: int | None = None, *, device: Device | None = None) -> None:
        self._device = as_device(device)
        self._seeds = np.random.default_rng(seed)
        # With no seed, it counts as older than any trace, so that its values never repeat.
        self._born = -1 if seed is None else next(trace.clock)

    def _next_seed(self) -> int:
        return int(self._seeds.integers(1 << 63))

    def _seed(self) -> int | Node:
        """Under `jit`, a generator from outside the function gives new values at each call."""
        active = trace.current.get()
        if not active or not active.is_outside(self._born):
            return self._next_seed()
        device = self._device
        return active.add_fresh(device, int64, (), lambda: as_node(self._next_seed(), device))

    def _draw(self, dist: str, size: Size, dtype: DTypeLike | None, *given: ArrayLike) -> Array:
        wanted = self._device.default_float if dtype is None else as_dtype(dtype)
        if not is_float(wanted):
            raise TypeError(f"the dtype is {label(wanted)}, and must be a float")
        shape = np.broadcast_shapes(*map(np.shape, given)) if size is None else as_shape(size)
        fields = {"shape": shape, "dist": dist, "seed": self._seed()}
        return Array(build.generate("random", self._device, wanted, shape, **fields))

    def random(self, size: Size = None, dtype: DTypeLike | None = None) -> Array:
        """Uniform in [0, 1)."""
        return self._draw("uniform", size, dtype)

    def standard_normal(self, size: Size = None, dtype: DTypeLike | None = None) -> Array:
        return self._draw("normal", size, dtype)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Array:
        share = self._draw("uniform", size, None, low, high)
        return (1 - share) * low + share * high

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        return self._draw("normal", size, None, loc, scale) * scale + loc

    def integers(
        self, low: int, high: int | None = None, size: Size = None, dtype: DTypeLike = int64
    ) -> Array:
        """From `low` up to but not including `high`, or from 0 up to `low`."""
        low, high = (0, low) if high is None else (low, high)
        share = self.random(size)
        most = 1 << 32 if share.dtype.itemsize == 8 else 1 << 16  # More would be drawn unevenly.
        if not 0 < high - low <= most:
            raise ValueError(f"the range from {low} to {high} must hold from 1 to {most} integers")
        for end in low, high - 1:
            check_fits(end, as_dtype(dtype))
        offsets = minimum(floor(share * (high - low)).astype(int64), high - low - 1)
        return (offsets + low).astype(dtype)

    def permutation(self, x: int | ArrayLike) -> Array:
        if isinstance(x, int | np.integer):
            return argsort(self.random(int(x)))
        rows = Array(as_node(x, self._device))
        return rows[self.permutation(len(rows))]


def default_rng(seed: int | None = None, *, device: Device | None = None) -> Generator:
    return Generator(seed, device=device)
