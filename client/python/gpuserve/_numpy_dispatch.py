"""Runs NumPy's own functions on the device when they are given one of our arrays.

Without this, NumPy would download the array unasked.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# NumPy's names for functions that the standard calls something else.
ALIASES = {
    "absolute": "abs",
    "amax": "max",
    "amin": "min",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "concatenate": "concat",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
}
# These read only an array's attributes.
INSPECTIONS = {np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj}
MODULES = {"numpy": "gpuserve", "numpy.linalg": "gpuserve.linalg"}


def _counterpart(module: str, name: str) -> Any:
    ours = sys.modules.get(MODULES.get(module, ""))
    function = getattr(ours, ALIASES.get(name, name), None)
    if function is None:
        raise TypeError(
            f"gpuserve has no {module}.{name}; to run it on the host, first download the array "
            "with numpy.asarray"
        )
    return function


def call_ufunc(array: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    (out,) = options.pop("out", [None])
    result = _counterpart("numpy", name)(*inputs, **options)
    if out is None:
        return result
    if not isinstance(out, type(array)):
        raise TypeError(
            "a result on the device cannot be stored in a NumPy array; download it with "
            "numpy.asarray, or write x = x + y in place of x += y"
        )
    out._store(result._node)
    return out


def call_function(
    array: Any, function: Callable[..., Any], types: Any, args: Any, options: dict[str, Any]
) -> Any:
    if function in INSPECTIONS:
        return function(np.broadcast_to(False, array.shape), *args[1:], **options)
    return _counterpart(function.__module__, function.__name__)(*args, **options)
