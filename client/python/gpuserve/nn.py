"""The daemon's fused ops for neural networks and search, which the standard lacks."""

from numpy.typing import ArrayLike

from gpuserve._array import Array
from gpuserve._convert import as_node, as_nodes
from gpuserve._dtypes import int64
from gpuserve._lazy import build, operators
from gpuserve._lazy.graph import Node
from gpuserve._standard import statistical
from gpuserve._standard.axes import Axes, one_axis
from gpuserve._standard.elementwise import of_floats, unary

__all__ = [
    "attention",
    "erf",
    "gelu",
    "gelu_tanh",
    "layer_norm",
    "log_softmax",
    "logsumexp",
    "relu",
    "rms_norm",
    "sigmoid",
    "silu",
    "softmax",
    "top_k",
]

erf, sigmoid, silu = map(of_floats, ["erf", "sigmoid", "silu"])
gelu, gelu_tanh = map(of_floats, ["gelu", "gelu_tanh"])
relu = unary(operators.Function("relu", "relu({0})"))


def _floats(x: ArrayLike) -> Node:
    node = as_node(x)
    return build.cast(node, operators.float_dtype(node))


def _along(name: str, x: ArrayLike, axis: int) -> Array:
    node = _floats(x)
    return Array(
        build.one(name, node.dtype, node.shape, x=node, axis=one_axis(axis, len(node.shape)))
    )


def softmax(x: ArrayLike, /, axis: int = -1) -> Array:
    return _along("softmax", x, axis)


def log_softmax(x: ArrayLike, /, axis: int = -1) -> Array:
    return _along("log_softmax", x, axis)


def logsumexp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return statistical.moment("logsumexp", x, axis, None, keepdims)


def _norm(name: str, x: ArrayLike, eps: float, **affine: ArrayLike | None) -> Array:
    node = _floats(x)
    one_axis(-1, len(node.shape))
    fields = {
        key: build.broadcast(as_node(value, node.device, node.dtype), node.shape[-1:])
        for key, value in affine.items()
        if value is not None
    }
    return Array(build.one(name, node.dtype, node.shape, x=node, eps=eps, **fields))


def layer_norm(
    x: ArrayLike,
    /,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Array:
    """Normalises along the last axis. The result has the dtype of `x`."""
    return _norm("layer_norm", x, eps, weight=weight, bias=bias)


def rms_norm(x: ArrayLike, /, weight: ArrayLike | None = None, eps: float = 1e-5) -> Array:
    """Normalises along the last axis. The result has the dtype of `x`."""
    return _norm("rms_norm", x, eps, weight=weight)


def attention(
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    /,
    *,
    mask: ArrayLike | None = None,
    causal: bool = False,
    scale: float | None = None,
) -> Array:
    """`q` is `[..., heads, T, D]`. `k` and `v` are `[..., fewer heads, S, D]`.

    A mask of bool keeps the keys where it is true, and one of floats is added to the scores.
    """
    given = [_floats(Array(node)) for node in as_nodes(q, k, v)]
    dtype = operators.common_dtype(given)
    queries, keys, values = (build.cast(node, dtype) for node in given)
    if (
        not 3 <= len(queries.shape) == len(keys.shape)
        or keys.shape[:-1] != values.shape[:-1]
        or keys.shape[-1] != queries.shape[-1]
        or queries.shape[-3] % max(keys.shape[-3], 1)
    ):
        raise ValueError(
            f"q {queries.shape}, k {keys.shape} and v {values.shape} must be [..., H, T, D] and "
            "twice [..., G, S, D], where G divides H"
        )
    rows = (*build.broadcast_shapes([queries.shape[:-3], keys.shape[:-3]]), *queries.shape[-3:-1])
    kept = None if mask is None else as_node(mask, queries.device)
    if kept:
        build.broadcast(kept, (*rows, keys.shape[-2]))  # It raises if the mask does not fit.
    fields = {"q": queries, "k": keys, "v": values, "mask": kept, "causal": causal, "scale": scale}
    return Array(build.one("attention", dtype, (*rows, values.shape[-1]), **fields))


def top_k(x: ArrayLike, k: int, /) -> tuple[Array, Array]:
    """The `k` largest along the last axis, from the largest down, and their indices."""
    node = as_node(x)
    axis = one_axis(-1, len(node.shape))
    if not 0 <= k <= node.shape[axis]:
        raise ValueError(f"k is {k}, and must be from 0 to {node.shape[axis]}")
    shape = build.replaced(node.shape, axis, k)
    results = {"out": (node.dtype, shape), "indices": (int64, shape)}
    values, indices = build.several("top_k", results, {"x": node, "k": int(k)})
    return Array(values), Array(indices)
