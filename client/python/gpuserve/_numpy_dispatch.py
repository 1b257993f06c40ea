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
    "around": "round",
    "concatenate": "concat",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
}
# The package's functions of these names do something else than NumPy's.
UNRELATED = {"delete", "load", "save"}
# NumPy's names for options that the standard calls something else.
OPTION_ALIASES = {"a_max": "max", "a_min": "min", "newshape": "shape"}
# These read only an array's attributes.
INSPECTIONS = {np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj}
MODULES = {"numpy": "gpuserve", "numpy.linalg": "gpuserve.linalg"}


def _counterpart(module: str, name: str) -> Any:
    ours = sys.modules.get(MODULES.get(module, ""))
    function = getattr(ours, ALIASES.get(name, name), None)
    if function is None or name in UNRELATED:
        raise TypeError(
            f"gpuserve has no {module}.{name}; to run it on the host, first download the array "
            "with numpy.asarray"
        )
    return function


def _check_out(array: Any, out: Any) -> None:
    if not isinstance(out, type(array)):
        raise TypeError(
            "a result on the device cannot be stored in a NumPy array; download it with "
            "numpy.asarray, or write x = x + y in place of x += y"
        )


def _store_whole(out: Any, result: Any) -> None:
    if result.shape != out.shape:
        raise ValueError(f"a result of shape {result.shape} cannot be stored in {out.shape}")
    out._store(result._node)


def call_ufunc(array: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    function = _counterpart("numpy", name)
    (out,) = options.pop("out", [None])
    mask = True if out is None else options.pop("where", True)
    if "where" in options:
        raise TypeError("where= needs out=, which gives the other elements; or use numpy.where")
    result = function(*inputs, **options)
    if out is None:
        return result
    _check_out(array, out)
    if ufunc.signature:  # Such as matmul, whose result is not broadcast.
        _store_whole(out, result)
    elif mask is True:
        out._store(result._node)
    else:
        stored = out.copy()
        stored._store(result._node)
        out._store(_counterpart("numpy", "where")(mask, stored, out)._node)
    return out


def call_function(
    array: Any, function: Callable[..., Any], types: Any, args: Any, options: dict[str, Any]
) -> Any:
    if function in (np.may_share_memory, np.shares_memory) and np.ndarray in types:
        return False
    if function in INSPECTIONS:
        return function(np.broadcast_to(False, array.shape), *args[1:], **options)
    options = {OPTION_ALIASES.get(key, key): value for key, value in options.items()}
    out = options.pop("out", None)
    result = _counterpart(function.__module__, function.__name__)(*args, **options)
    if out is None:
        return result
    _check_out(array, out)
    _store_whole(out, result)
    return out
