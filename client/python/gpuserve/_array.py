"""The array object: its attributes, operators, indexing and conversions."""

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuserve import _numpy_dispatch, _printing, _scikit_learn
from gpuserve._convert import PYTHON_SCALARS, as_device, as_node, as_operands, to_numpy
from gpuserve._dtypes import DType, HostArray, Scalar, Shape, as_dtype, int64, label, on_host
from gpuserve._lazy import build, indexing, operators
from gpuserve._lazy.evaluate import evaluate as evaluate_nodes
from gpuserve._lazy.graph import Node
from gpuserve._remote.device import Device
from gpuserve._variable import Lens, Variable

API_VERSIONS = "2021.12", "2022.12", "2023.12", "2024.12", "2025.12"
DLPACK_HOST, DLPACK_VULKAN = (1, 0), (7, 0)
OPERANDS = Variable, np.ndarray, np.generic, list, tuple, complex, *PYTHON_SCALARS

Operator = Callable[["Array", "Array | ArrayLike"], "Array"]


def _namespace() -> ModuleType:
    return sys.modules["gpuserve"]


def _matmul(a: Node | Scalar, b: Node | Scalar) -> Node:
    if not isinstance(a, Node) or not isinstance(b, Node):
        raise ValueError("@ needs two arrays; use * for a number")
    return operators.matmul(a, b)


def _operators(function: Callable[..., Node]) -> tuple[Operator, Operator, Operator]:
    """The plain, the reflected and the in-place form."""

    def plain(self: "Array", other: Any, /) -> Any:
        if not isinstance(other, OPERANDS):
            return NotImplemented
        return Array(function(*as_operands(self, other)))

    def reflected(self: "Array", other: Any, /) -> Any:
        if not isinstance(other, OPERANDS):
            return NotImplemented
        return Array(function(*as_operands(other, self)))

    def in_place(self: "Array", other: Any, /) -> Any:
        if not isinstance(other, OPERANDS):
            return NotImplemented
        if self._is_scalar:
            return plain(self, other)
        self._store(function(*as_operands(self, other)))
        return self

    return plain, reflected, in_place


def _method(name: str) -> Callable[..., "Array"]:
    """NumPy has these functions as methods too."""

    def method(self: "Array", *args: Any, **options: Any) -> Any:
        return getattr(_namespace(), name)(self, *args, **options)

    method.__name__ = name
    method.__doc__ = f"The same as `gpuserve.{name}`."
    return method


def permuted(x: "Array", axes: Sequence[int]) -> "Array":
    strides = x._strides
    lens = Lens(
        lambda parent: build.transpose(parent, axes),
        lambda _, view: build.transpose(view, indexing.inverse(axes)),
        tuple(strides[axis] for axis in axes),
    )
    return x._view(lens)


class Array(Variable):
    """An array on a gpuserve device. Make one with `gpuserve.asarray` and its like.

    Operations only add to a graph. It is sent as one job when a value is needed.
    """

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def device(self) -> Device:
        return self._value.device

    @property
    def shape(self) -> Shape:
        return self._value.shape

    @property
    def ndim(self) -> int:
        return len(self._value.shape)

    @property
    def size(self) -> int:
        return self._value.size

    @property
    def nbytes(self) -> int:
        return self._value.nbytes

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def T(self) -> "Array":  # noqa: N802
        return permuted(self, range(self.ndim)[::-1])

    @property
    def mT(self) -> "Array":  # noqa: N802
        if self.ndim < 2:
            raise ValueError(f"a matrix transpose needs 2 axes, and the shape is {self.shape}")
        return permuted(self, [*range(self.ndim - 2), self.ndim - 1, self.ndim - 2])

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise ValueError(f"the version is {api_version!r}, and must be one of {API_VERSIONS}")
        return _namespace()

    def to_device(self, device: Device, /, *, stream: Any = None) -> "Array":
        """Between two devices, the elements pass through this process."""
        if stream is not None:
            raise ValueError("gpuserve has no streams; leave out stream")
        if as_device(device) is self.device:
            return self
        return Array(as_node(to_numpy(self._node), device, self.dtype))

    __add__, __radd__, __iadd__ = _operators(operators.add)
    __sub__, __rsub__, __isub__ = _operators(operators.subtract)
    __mul__, __rmul__, __imul__ = _operators(operators.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(operators.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(operators.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(operators.remainder)
    __pow__, __rpow__, __ipow__ = _operators(operators.power)
    __matmul__, __rmatmul__ = _operators(_matmul)[:2]
    __and__, __rand__, __iand__ = _operators(operators.bitwise_and)
    __or__, __ror__, __ior__ = _operators(operators.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(operators.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(operators.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(operators.bitwise_right_shift)
    __eq__: Operator = _operators(operators.equal)[0]  # type: ignore[assignment]
    __ne__: Operator = _operators(operators.not_equal)[0]  # type: ignore[assignment]
    __lt__ = _operators(operators.less)[0]
    __le__ = _operators(operators.less_equal)[0]
    __gt__ = _operators(operators.greater)[0]
    __ge__ = _operators(operators.greater_equal)[0]

    def __imatmul__(self, other: "Array | ArrayLike", /) -> "Array":
        product = self @ other
        if product.shape != self.shape:
            raise ValueError(f"a product of shape {product.shape} cannot be stored in {self.shape}")
        self._store(product._node)
        return self

    def __divmod__(self, other: "Array | ArrayLike", /) -> tuple["Array", "Array"]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike, /) -> tuple["Array", "Array"]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __neg__(self, /) -> "Array":
        return Array(operators.negative(self._node))

    def __pos__(self, /) -> "Array":
        return Array(self._node)

    def __abs__(self, /) -> "Array":
        return Array(operators.absolute(self._node))

    def __invert__(self, /) -> "Array":
        return Array(operators.bitwise_invert(self._node))

    def _store(self, result: Node) -> None:
        """Takes the result of an operation in place, by NumPy's rules."""
        if not np.can_cast(on_host(result.dtype), on_host(self.dtype), "same_kind"):
            raise TypeError(
                f"a result of {label(result.dtype)} cannot be stored in an array of "
                f"{label(self.dtype)}; use astype, or write x = x + y in place of x += y"
            )
        self._assign(build.broadcast(build.cast(result, self.dtype), self.shape))

    def _items(self, key: Any) -> list[indexing.Item]:
        return [self._item(item) for item in (key if isinstance(key, tuple) else (key,))]

    def _item(self, item: Any) -> indexing.Item:
        if item is None or item is Ellipsis or isinstance(item, slice):
            return item
        if isinstance(item, int | np.integer) and not isinstance(item, bool):
            return int(item)
        if isinstance(item, list | tuple | range) and len(item) == 0:
            return as_node(item, self.device, int64)
        if isinstance(item, bool | list | tuple | range) or hasattr(item, "__array__"):
            return as_node(item, self.device)
        if isinstance(item, SupportsIndex):
            return operator.index(item)
        raise IndexError(
            f"an index cannot be a {type(item).__name__}; give integers, slices, ..., None, or "
            "arrays of integers or bool"
        )

    def __getitem__(self, key: Any, /) -> "Array":
        items = self._items(key)
        selection = indexing.Selection(self.shape, items)
        is_element = not selection.box_shape and not any(item is Ellipsis for item in items)
        if selection.picks or is_element:  # NumPy gives a copy for these, and otherwise a view.
            return Array(selection.read(self._node))
        return self._view(Lens(selection.read, selection.write, selection.strides(self._strides)))

    def __setitem__(self, key: Any, value: "Array | ArrayLike", /) -> None:
        selection = indexing.Selection(self.shape, self._items(key))
        node = as_node(value, self.device, self.dtype)
        with self._lock:
            self._assign(selection.write(self._node, node))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[at] for at in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def item(self) -> Any:
        if self.size != 1:
            raise ValueError(
                f"an array of shape {self.shape} is not one value; use any(), all() or an index"
            )
        return to_numpy(self._node).item()

    def tolist(self) -> Any:
        return to_numpy(self._node).tolist()

    def __bool__(self, /) -> bool:
        return bool(self.item())

    def __int__(self, /) -> int:
        return int(self._scalar())

    def __float__(self, /) -> float:
        return float(self._scalar())

    def __complex__(self, /) -> complex:
        return complex(self._scalar())

    def __index__(self, /) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"an array of {label(self.dtype)} is not an integer")
        return int(self._scalar())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._scalar(), digits)

    def _scalar(self) -> Any:
        if self.shape:
            raise TypeError(f"only a 0-d array is a number, and the shape is {self.shape}")
        return self.item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError(
                "the array is on a device, so NumPy must copy it; leave out copy=False"
            )
        _scikit_learn.warn_of_download(self.nbytes)
        return np.asarray(to_numpy(self._node), dtype)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy in host memory, which is all that another library could reach."""
        if copy is False:
            raise BufferError(
                "the array is in another process, so it can be exported only as a copy"
            )
        if dl_device not in (None, DLPACK_HOST, self.__dlpack_device__()):
            raise BufferError(f"the array can be exported only to the host, not to {dl_device}")
        versioned: dict[str, Any] = {"max_version": max_version} if max_version else {}
        return to_numpy(self._node).__dlpack__(**versioned)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return DLPACK_VULKAN

    __array_ufunc__ = _numpy_dispatch.call_ufunc
    __array_function__ = _numpy_dispatch.call_function

    def __repr__(self) -> str:
        return _printing.describe(self._node)

    def __str__(self) -> str:
        return repr(self) if self._value.traced else _printing.elements(self._node)

    def __format__(self, specification: str) -> str:
        return format(self._scalar(), specification) if specification else str(self)

    def copy(self) -> "Array":
        """This costs nothing until one of the two is changed."""
        return Array(self._node, scalar=self._is_scalar)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the elements, and is loaded to the default device."""
        return _unpickle, (to_numpy(self._node), self.dtype)

    def reshape(self, *shape: int | Sequence[int]) -> "Array":
        return _namespace().reshape(self, shape[0] if len(shape) == 1 else shape)  # type: ignore[no-any-return]

    def transpose(self, *axes: int | Sequence[int]) -> "Array":
        return _namespace().transpose(self, (axes[0] if len(axes) == 1 else axes) or None)  # type: ignore[no-any-return]

    def flatten(self) -> "Array":
        return Array(build.flatten(self._node))

    def fill(self, value: "Array | ArrayLike") -> None:
        self[...] = value

    def sort(self, axis: int = -1, kind: str | None = None) -> None:
        """Sorts in place, as NumPy's method does."""
        self[...] = _namespace().sort(self, operator.index(axis), kind)

    repeat, swapaxes, take, trace = map(_method, ["repeat", "swapaxes", "take", "trace"])
    all, any, argmax, argmin = map(_method, ["all", "any", "argmax", "argmin"])
    max, mean, min, prod = map(_method, ["max", "mean", "min", "prod"])
    std, sum, var, cumsum, cumprod = map(_method, ["std", "sum", "var", "cumsum", "cumprod"])
    argsort, astype, clip, dot = map(_method, ["argsort", "astype", "clip", "dot"])
    nonzero, ravel, round, squeeze = map(_method, ["nonzero", "ravel", "round", "squeeze"])


def _unpickle(elements: HostArray, dtype: DType) -> Array:
    return Array(as_node(elements, None, as_dtype(dtype)))


def as_array(value: Any) -> Array:
    return value if isinstance(value, Array) else Array(as_node(value))


def evaluate(*arrays: Array) -> None:
    """Computes the arrays now, in one job, and keeps them on the device."""
    evaluate_nodes(array._node for array in arrays)
