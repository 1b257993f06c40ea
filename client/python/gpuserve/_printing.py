"""Prints an array as NumPy would, fetching only the elements that are shown."""

import numpy as np

from gpuserve import errors
from gpuserve._convert import to_numpy
from gpuserve._dtypes import int64, label
from gpuserve._lazy import build
from gpuserve._lazy.evaluate import from_host
from gpuserve._lazy.graph import Node


def elements(node: Node, separator: str = " ", prefix: str = "") -> str:
    options = np.get_printoptions()
    edge, threshold = options["edgeitems"], options["threshold"]
    if node.size > threshold:
        # One more than the edges is kept, for NumPy to replace with its dots.
        kept = from_host(node.device, np.r_[: edge + 1, -edge:0], int64)
        for axis, extent in enumerate(node.shape):
            if extent > 2 * edge + 1:
                node = build.gather(node, kept, axis)
        threshold = 0
    array = to_numpy(node)
    if array.ndim == 0 and not prefix:
        return str(array[()])
    return np.array2string(array, separator=separator, prefix=prefix, threshold=threshold)


def describe(node: Node) -> str:
    """This does not raise, since debuggers and tracebacks call it."""
    shape = f"shape={node.shape}, "
    try:
        text = "<traced>" if node.traced else elements(node, ", ", "Array(")
        if not node.traced and 0 < node.size <= np.get_printoptions()["threshold"]:
            shape = ""
    except errors.GpuserveError as error:
        text = f"<{error}>"
    return f"Array({text}, {shape}dtype={label(node.dtype)})"
