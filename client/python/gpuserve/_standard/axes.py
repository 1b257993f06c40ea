"""Checks the arguments that give axes and shapes."""

import operator
from collections.abc import Iterable, Sequence

from gpuserve._dtypes import Shape

Axes = int | Sequence[int] | None


class AxisError(ValueError, IndexError):
    """It is both, as NumPy's is."""


def one_axis(axis: int, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise AxisError(f"axis {axis} is out of range for an array with {ndim} axes")
    return operator.index(axis) % ndim


def axis_tuple(axes: Axes, ndim: int) -> tuple[int, ...]:
    """None stands for all of them."""
    if axes is None:
        return tuple(range(ndim))
    checked = tuple(one_axis(axis, ndim) for axis in integers(axes))
    if len(set(checked)) < len(checked):
        raise ValueError(f"the axes are {axes}, and none may be repeated")
    return checked


def integers(given: int | Sequence[int]) -> tuple[int, ...]:
    many = isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0
    return tuple(map(operator.index, given if many else [given]))  # type: ignore[arg-type]


def as_shape(given: int | Sequence[int]) -> Shape:
    shape = integers(given)
    if any(extent < 0 for extent in shape):
        raise ValueError(f"the shape is {shape}, and no extent may be negative")
    return shape
