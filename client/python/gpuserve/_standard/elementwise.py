"""Elementwise functions."""

import builtins
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from gpuserve._array import Array, as_array
from gpuserve._convert import as_node, as_operands
from gpuserve._dtypes import is_float
from gpuserve._lazy import build, operators
from gpuserve._lazy.graph import Node
from gpuserve._lazy.operators import Domain, Function


class Unary(Protocol):
    def __call__(self, x: ArrayLike, /) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...


def unary(function: Function) -> Unary:
    def apply(x: ArrayLike, /) -> Array:
        return Array(function(as_node(x)))

    apply.__name__ = apply.__qualname__ = function.name
    apply.__doc__ = f"`{function.template.format('x')}`, for each element."
    return apply


def binary(function: Function) -> Binary:
    def apply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        return Array(function(*as_operands(x1, x2)))

    apply.__name__ = apply.__qualname__ = function.name
    apply.__doc__ = f"`{function.template.format('x1', 'x2')}`, for each pair of elements."
    return apply


def of_floats(name: str, gives_bool: bool = False) -> Unary:
    return unary(Function(name, f"{name}({{0}})", Domain.FLOATS, gives_bool))


def _of_any(name: str, gives_bool: bool = False) -> Unary:
    return unary(Function(name, f"{name}({{0}})", Domain.ANY, gives_bool))


def _of_two_floats(name: str) -> Binary:
    return binary(Function(name, f"{name}({{0}}, {{1}})", Domain.FLOATS))


add = binary(operators.add)
subtract = binary(operators.subtract)
multiply = binary(operators.multiply)
divide = binary(operators.divide)
floor_divide = binary(operators.floor_divide)
remainder = binary(operators.remainder)
pow = binary(operators.power)
maximum = binary(Function("maximum", "max({0}, {1})"))
minimum = binary(Function("minimum", "min({0}, {1})"))
negative = unary(operators.negative)
positive = unary(Function("positive", "{0}"))
abs = unary(operators.absolute)
square = unary(Function("square", "{0} * {0}", Domain.COUNTS))
reciprocal = unary(Function("reciprocal", "1 / {0}", Domain.FLOATS))
conj = unary(Function("conj", "{0}"))

equal = binary(operators.equal)
not_equal = binary(operators.not_equal)
less = binary(operators.less)
less_equal = binary(operators.less_equal)
greater = binary(operators.greater)
greater_equal = binary(operators.greater_equal)

bitwise_and = binary(operators.bitwise_and)
bitwise_or = binary(operators.bitwise_or)
bitwise_xor = binary(operators.bitwise_xor)
bitwise_invert = unary(operators.bitwise_invert)
bitwise_left_shift = binary(operators.bitwise_left_shift)
bitwise_right_shift = binary(operators.bitwise_right_shift)
logical_and = binary(Function("logical_and", "{0} & {1}", Domain.TRUTHS))
logical_or = binary(Function("logical_or", "{0} | {1}", Domain.TRUTHS))
logical_xor = binary(Function("logical_xor", "{0} ^ {1}", Domain.TRUTHS))
logical_not = unary(Function("logical_not", "~{0}", Domain.TRUTHS))

sign = unary(Function("sign", "sign({0})", Domain.NUMBERS))
ceil, floor, trunc = map(_of_any, ["ceil", "floor", "trunc"])
isnan, isinf, isfinite, signbit = (
    _of_any(name, gives_bool=True) for name in ("isnan", "isinf", "isfinite", "signbit")
)
sqrt, exp, expm1 = map(of_floats, ["sqrt", "exp", "expm1"])
log, log1p, log2, log10 = map(of_floats, ["log", "log1p", "log2", "log10"])
sin, cos, tan, asin, acos, atan = map(of_floats, ["sin", "cos", "tan", "asin", "acos", "atan"])
sinh, cosh, tanh = map(of_floats, ["sinh", "cosh", "tanh"])
asinh, acosh, atanh = map(of_floats, ["asinh", "acosh", "atanh"])
atan2, copysign, hypot = map(_of_two_floats, ["atan2", "copysign", "hypot"])
logaddexp, nextafter = map(_of_two_floats, ["logaddexp", "nextafter"])


def real(x: ArrayLike, /) -> Array:
    """The array itself, since every dtype is real."""
    return as_array(x)


def imag(x: ArrayLike, /) -> Array:
    """Zeros, since every dtype is real."""
    node = as_node(x)
    return Array(build.full(node.device, node.dtype, node.shape, 0))


def round(x: ArrayLike, /, decimals: int = 0) -> Array:
    """Rounds halves to even."""
    node = as_node(x)
    if decimals == 0 or (decimals > 0 and not is_float(node.dtype)):
        return Array(Function("round", "round({0})")(node))
    template = "round({0} * {1}) / {1}" if decimals > 0 else "round({0} / {1}) * {1}"
    scale = 10.0 ** builtins.abs(decimals)
    return Array(build.cast(Function("round", template, Domain.FLOATS)(node, scale), node.dtype))


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """Floats keep their dtype. Integers are promoted with the bounds, so that none wraps."""
    node = as_node(x)
    dtype = node.dtype
    for bound, template, end in (min, "max({0}, {1})", "min"), (max, "min({0}, {1})", "max"):
        if bound is None or _is_beyond(bound, node, end):
            continue
        node = Function("clip", template)(*as_operands(Array(node), bound))
    return Array(build.cast(node, dtype) if is_float(dtype) else node)


def _is_beyond(bound: ArrayLike, node: Node, end: str) -> bool:
    if type(bound) is not int or node.dtype.kind not in "iu":
        return False
    limits = np.iinfo(node.dtype)
    return bound <= limits.min if end == "min" else bound >= limits.max
