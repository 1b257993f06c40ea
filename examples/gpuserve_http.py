"""All that the examples need to talk to gpuserve: a few HTTP requests, and arrays in and out."""

import argparse
import base64
import http.client
import io
import json
import mmap
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Array = NDArray[Any]


class GpuserveError(Exception):
    """The daemon is not there, or refused a request, or a job failed."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"{code}: {detail}")
        self.code = code


class Client:
    """One connection to a daemon, working in one namespace."""

    def __init__(self, url: str, namespace: str) -> None:
        self._url = url
        self._address = urlsplit(url)
        if self._address.scheme != "http":
            raise GpuserveError("usage", f"the URL is {url}, and must be like http://HOST:PORT")
        self._connection = http.client.HTTPConnection(self._address.netloc)
        self._headers = {"Gpuserve-Namespace": namespace}

    def close(self) -> None:
        self._connection.close()

    def request(self, method: str, path: str, body: bytes | memoryview | None = None) -> bytes:
        try:
            self._connection.request(method, path, body, self._headers)
            response = self._connection.getresponse()
            content = response.read()
        except OSError as error:
            raise GpuserveError("connect", f"is gpuserve at {self._url}? {error}") from error
        if response.status >= 400:
            problem = json.loads(content)
            raise GpuserveError(problem["code"], problem["detail"])
        return content

    def put(self, name: str, array: Array) -> None:
        """Makes the array a buffer, which stays on the GPU."""
        file = io.BytesIO()
        np.save(file, array)
        self.request("PUT", f"/v1/buffers/{name}", file.getvalue())

    def put_safetensors(self, path: Path, prefix: str, dtype: str) -> dict[str, list[int]]:
        """Makes each tensor of the file a buffer, and returns their shapes by the file's names."""
        query = f"format=safetensors&prefix={prefix}&dtype={dtype}"
        if path.stat().st_size == 0:
            raise GpuserveError("usage", f"{path} is empty")
        with path.open("rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        buffers = json.loads(self.request("PUT", f"/v1/buffers?{query}", content))["buffers"]
        return {buffer["name"].removeprefix(prefix): buffer["shape"] for buffer in buffers}

    def put_program(self, name: str, program: Json) -> None:
        self.request("PUT", f"/v1/programs/{name}", json.dumps(program).encode())

    def has(self, name: str) -> bool:
        try:
            self.request("GET", f"/v1/buffers/{name}/info")
        except GpuserveError as error:
            if error.code == "not_found":
                return False
            raise
        return True

    def run(self, ops: list[Json], returning: Sequence[str] = (), **fields: Any) -> Json:
        """Runs one job to its end, and returns it with arrays as its `outputs`."""
        return self._submit({"ops": ops, "return": list(returning), **fields})

    def call(self, program: str, **args: Any) -> Json:
        """Does the same for a call of a stored program."""
        return self._submit({"program": program, "args": args})

    def _submit(self, job: Json) -> Json:
        body = json.dumps(job | {"encoding": "base64"}).encode()
        return self._finish(json.loads(self.request("POST", "/v1/jobs", body)))

    def _finish(self, job: Json) -> Json:
        while job["state"] in ("queued", "running"):
            job = json.loads(self.request("GET", f"/v1/jobs/{job['id']}?wait=30"))
        if job["state"] != "done":
            raise GpuserveError(job["error"]["code"], job["error"]["detail"])
        job["outputs"] = {name: to_array(tensor) for name, tensor in job["outputs"].items()}
        return job


def to_array(tensor: Json) -> Array:
    name = tensor["dtype"]  # gpuserve's names count bits (f32), and NumPy's count bytes (f4).
    dtype = name if name == "bool" else f"<{name[0]}{int(name[1:]) // 8}"
    return np.frombuffer(base64.b64decode(tensor["base64"]), dtype).reshape(tensor["shape"])


def command_line(description: str | None) -> argparse.ArgumentParser:
    """A parser that has the arguments of a `Client`."""
    parser = argparse.ArgumentParser(description=description)
    url = os.environ.get("GPUSERVE_URL") or "http://127.0.0.1:7460"
    parser.add_argument("--url", default=url, help="the daemon's (default: %(default)s)")
    parser.add_argument("--namespace", default="examples", help="(default: %(default)s)")
    return parser


def positive(text: str) -> int:
    """The type of an argument that counts something."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)
