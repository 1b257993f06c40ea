"""Functions of dtypes, and the namespace's description of itself."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuserve import _dtypes
from gpuserve._array import Array, as_array
from gpuserve._convert import PYTHON_SCALARS, as_device
from gpuserve._dtypes import BY_NAME, DType, as_dtype, bfloat16, float16, float64, int64, label
from gpuserve._lazy import build
from gpuserve._lazy.graph import MAX_AXES
from gpuserve._remote.device import Device, default_device

KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "fV",
    "complex floating": "c",
    "numeric": "iufVc",
}


def _dtype_of(given: Any) -> DType:
    return as_dtype(given.dtype if isinstance(given, Array | np.ndarray | np.generic) else given)


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: Device | None = None
) -> Array:
    """A float becomes an integer by truncating and saturating, and NaN becomes 0."""
    x = as_array(x) if device is None else as_array(x).to_device(device)
    wanted = as_dtype(dtype)
    return x if not copy and wanted == x.dtype else Array(build.cast(x._node, wanted))


def can_cast(from_: DTypeLike | Array, to: DTypeLike, /) -> bool:
    return _dtypes.promote(_dtype_of(from_), as_dtype(to)) == as_dtype(to)


def result_type(*arrays_and_dtypes: Any) -> DType:
    typed = [_dtype_of(given) for given in arrays_and_dtypes if type(given) not in PYTHON_SCALARS]
    if not typed:
        raise ValueError("result_type needs at least one array or dtype")
    dtype = functools.reduce(_dtypes.promote, typed)
    for given in arrays_and_dtypes:
        if type(given) in PYTHON_SCALARS:
            dtype = _dtypes.promote_scalar(dtype, given, float64)
    return dtype


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == np.dtype(kind))
    if kind not in KINDS:
        raise ValueError(f"the kind is {kind!r}, and must be a dtype or one of {list(KINDS)}")
    return np.dtype(dtype).kind in KINDS[kind]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    dtype = _dtype_of(type)
    if dtype == bfloat16:
        largest = 2.0**128 - 2.0**120
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    info = np.finfo(dtype)
    largest = float(info.max)
    return FloatInfo(info.bits, float(info.eps), largest, -largest, float(info.tiny), dtype)


def iinfo(type: DTypeLike | Array, /) -> IntegerInfo:
    dtype = _dtype_of(type)
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


class Info:
    """What `__array_namespace_info__()` returns."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_AXES}

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        return (default_device(),)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType | None]:
        return {
            "real floating": as_device(device).default_float,
            "complex floating": None,
            "integral": int64,
            "indexing": int64,
        }

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, DType]:
        """Only those that the standard has, so not the floats of 16 bits."""
        left_out = {float16, bfloat16, float64} - {as_device(device).default_float}
        return {
            label(dtype): dtype
            for dtype in BY_NAME.values()
            if dtype not in left_out and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:  # noqa: N807
    return Info()
