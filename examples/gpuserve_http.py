"""All that the examples need to talk to gpuserve: a few HTTP requests, and arrays in and out."""

import argparse
import base64
import http.client
import io
import json
import os
from collections.abc import Sequence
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

    def request(self, method: str, path: str, body: bytes | None = None) -> bytes:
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

    def has(self, name: str) -> bool:
        try:
            self.request("GET", f"/v1/buffers/{name}/info")
        except GpuserveError as error:
            if error.code == "not_found":
                return False
            raise
        return True

    def run(self, ops: list[Json], returning: list[str], after: Sequence[list[Json]] = ()) -> Json:
        """Runs one job to its end, and returns it with arrays as its `outputs`.

        `after` holds the ops of jobs that go before it, in the same request.
        """
        last = {"ops": ops, "return": returning, "encoding": "base64"}
        body = json.dumps([*({"ops": earlier} for earlier in after), last])
        jobs = json.loads(self.request("POST", "/v1/jobs", body.encode()))
        return [self._finish(job) for job in jobs][-1]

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
