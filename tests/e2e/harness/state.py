"""Reads durable buffers from a state directory, going by the manual and not by the daemon."""

import json
import struct

import numpy as np


def manifest_of(state_dir, namespace="default"):
    return state_dir / "buffers" / namespace / "manifest"


def records_of(state_dir, namespace="default"):
    """The words of each committed line of the manifest, less its checksum."""
    manifest = manifest_of(state_dir, namespace)
    if not manifest.exists():
        return []
    text = manifest.read_text()
    header = text.split("\n", 1)[0].split()
    length = int(header[4], 16) if header[3] == "2" else len(text)
    return [line.split()[1:] for line in text[:length].splitlines()]


def files_of(state_dir, namespace="default"):
    """The file of each buffer that the manifest lists."""
    folder, files = manifest_of(state_dir, namespace).parent, {}
    for kind, name, *rest in records_of(state_dir, namespace):
        if kind == "buffer":
            files[name] = folder / f"{rest[0]}.safetensors"
        elif kind == "free":
            del files[name]
    return files


def strays(state_dir, namespace="default"):
    """The files in a namespace's folder that are no longer needed."""
    manifest = manifest_of(state_dir, namespace)
    return set(manifest.parent.glob("*")) - {manifest, *files_of(state_dir, namespace).values()}


def on_disk(state_dir, namespace="default"):
    """The values of the buffers, which must be f32, as lists by name."""
    values = {}
    for name, path in files_of(state_dir, namespace).items():
        data = path.read_bytes()
        start = 8 + struct.unpack_from("<Q", data)[0]
        tensor = json.loads(data[8:start])[name]
        assert (tensor["dtype"], tensor["data_offsets"]) == ("F32", [0, len(data) - start])
        values[name] = np.frombuffer(data[start:], "<f4").reshape(tensor["shape"]).tolist()
    return values


def in_memory(client):
    return {name: client.get(name).tolist() for name in client.names()}


def put_model(client, values, **query):
    """Sends lists of numbers as one safetensors file, and returns the reply."""
    header, data = {}, b""
    for name, value in values.items():
        array = np.float32(value)
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    return client.request("PUT", "/v1/buffers", struct.pack("<Q", len(text)) + text + data, **query)


def increment(name):
    return {"op": "map", "expr": "v + 1", "inputs": {"v": name}, "out": name}
