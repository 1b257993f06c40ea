"""Named buffers, which outlive the process, and safetensors files."""

import json
import os
import secrets
import struct
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuserve import errors
from gpuserve._array import Array, as_array
from gpuserve._convert import as_device, as_node
from gpuserve._dtypes import BY_NAME, NAMES, as_dtype
from gpuserve._lazy import build, trace
from gpuserve._lazy.evaluate import check_concrete, evaluate, run, to_host, with_room
from gpuserve._lazy.graph import Node
from gpuserve._lazy.subgraph import Subgraph
from gpuserve._remote import transfers
from gpuserve._remote.connection import Json, path_of
from gpuserve._remote.device import Device
from gpuserve._remote.heap import Buffer, is_heap_name

# The nodes that read named buffers, by name. Two devices may well be connections to one daemon.
_readers: dict[str, weakref.WeakSet[Node]] = {}


def _info(device: Device, name: str) -> Json:
    return dict(device.request("GET", path_of("buffers", name) + "/info"))


def _open(device: Device, info: Json) -> Array:
    node = Node(device, BY_NAME[info["dtype"]], tuple(info["shape"]), Buffer(info["name"]))
    _readers.setdefault(info["name"], weakref.WeakSet()).add(node)
    return Array(node)


def _detach(name: str) -> None:
    """Before a buffer changes, the arrays that read it get a copy, unless they are lost already."""
    for node in list(_readers.get(name, ())):
        copy = build.alias(node)
        with suppress(errors.NotFoundError, errors.ArrayLostError, errors.TransportError):
            evaluate([copy])
            node.source = copy.source
            trace.note_change()
    _readers.pop(name, None)


def load(name: str, *, device: Device | None = None) -> Array:
    """An array that reads a named buffer, with no copy. Changing the array leaves the buffer."""
    device = as_device(device)
    return _open(device, _info(device, name))


def save(
    name: str,
    x: ArrayLike,
    *,
    durable: bool = False,
    ttl: float | None = None,
    device: Device | None = None,
) -> None:
    """Creates or replaces a named buffer. One that is durable already stays so.

    `ttl` is the seconds for which a new buffer may go unused.
    """
    device = x.device if isinstance(x, Array) and device is None else as_device(device)
    _detach(name)
    options = {"durable": "true" if durable else None, "ttl": ttl}
    if isinstance(x, np.ndarray) and not isinstance(x, np.ma.MaskedArray):
        host, dtype = x, as_dtype(x.dtype)
        with_room(
            device,
            lambda: transfers.upload(device._connection, name, host, dtype, False, **options),
        )
        return
    node = x.to_device(device)._node if isinstance(x, Array) else as_node(x, device)
    check_concrete(node)
    subgraph = Subgraph([node])
    copy = {"op": "reshape", "x": node, "shape": node.shape, "out": name}
    job = {"ops": [*subgraph.steps(), copy], "durable": durable or None, "ttl": ttl}
    run(device, subgraph, job, {}, [])


def delete(name: str, *, device: Device | None = None) -> None:
    device = as_device(device)
    _detach(name)
    device.request("DELETE", path_of("buffers", name))


def buffers(*, device: Device | None = None) -> dict[str, Json]:
    """The info of each named buffer, except those that hold Python processes' arrays."""
    device = as_device(device)
    found: dict[str, Json] = {}
    page: Json = {"next": ""}
    while page["next"] is not None:
        page = device.request("GET", "/v1/buffers", after=page["next"] or None, limit=10000)
        found |= {info["name"]: info for info in page["buffers"] if not is_heap_name(info["name"])}
    return found


def load_safetensors(
    path: str | os.PathLike[str],
    *,
    dtype: DTypeLike | None = None,
    prefix: str | None = None,
    durable: bool = False,
    device: Device | None = None,
) -> dict[str, Array]:
    """Streams a safetensors or .npz file to the device. `dtype` converts its floats.

    With `prefix`, the tensors become named buffers, whose names start with it.
    """
    device = as_device(device)
    heap, file = device._heap, Path(path)
    if durable and prefix is None:
        raise ValueError("durable tensors need names that you can find again; give a prefix")
    query: dict[str, Any] = {"dtype": None if dtype is None else NAMES[as_dtype(dtype)]}
    if prefix is None:
        heap.start()
        query |= {"prefix": f"{heap.group}.{secrets.token_hex(4)}.", "ttl": heap.linger}
    else:
        query |= {"prefix": prefix, "durable": "true" if durable else None}
        for name in [name for name in list(_readers) if name.startswith(prefix)]:
            _detach(name)

    def chunks() -> Iterator[memoryview]:
        with file.open("rb") as stream:
            while chunk := stream.read(transfers.CHUNK_BYTES):
                yield memoryview(chunk)

    size, connection = file.stat().st_size, device._connection
    reply = with_room(
        device,
        lambda: transfers.put(connection, "/v1/buffers", query, chunks, size, prefix is None),
    )
    arrays = {}
    for info in reply["buffers"]:
        key = info["name"].removeprefix(query["prefix"])
        if prefix is None:
            buffer = heap.allocate(info["name"])
            buffer.boot = connection.boot
            arrays[key] = Array(Node(device, BY_NAME[info["dtype"]], tuple(info["shape"]), buffer))
        else:
            arrays[key] = _open(device, info)
    return arrays


def save_safetensors(path: str | os.PathLike[str], arrays: Mapping[str, ArrayLike]) -> None:
    """Holds one array at a time on the host, and replaces the file only once it is complete."""
    nodes = {name: as_array(x)._node for name, x in arrays.items()}
    # Wider elements go first, so that all are aligned.
    nodes = dict(sorted(nodes.items(), key=lambda item: -item[1].dtype.itemsize))
    header, end = {}, 0
    for name, node in nodes.items():
        start, end = end, end + node.nbytes
        dtype = NAMES[node.dtype].upper()
        header[name] = {"dtype": dtype, "shape": node.shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)

    partial = Path(f"{os.fspath(path)}.{secrets.token_hex(4)}.new")
    try:
        with partial.open("wb") as file:
            file.write(struct.pack("<Q", len(text)) + text)
            for node in nodes.values():
                file.write(transfers.bytes_of(to_host(node)))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
