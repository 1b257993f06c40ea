"""Reads durable buffers from a state directory, going by docs/state.md and not by the daemon."""

import json
import struct

import numpy as np


def manifest_of(state_dir, namespace="default"):
    return state_dir / "buffers" / namespace / "manifest"


def files_of(state_dir, namespace="default"):
    """The file of each buffer that the manifest lists."""
    manifest = manifest_of(state_dir, namespace)
    lines = map(str.split, manifest.read_text().splitlines() if manifest.exists() else [])
    return {
        words[2]: manifest.with_name(f"{words[3]}.safetensors")
        for words in lines
        if words[1] == "buffer"
    }


def strays(state_dir, namespace="default"):
    """The files in a namespace's folder that are of no use."""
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
