"""A gpuserve daemon of a benchmark's own, and the few requests that benchmarks make of it."""

import contextlib
import http.client
import io
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Json = dict[str, Any]
Array = npt.NDArray[Any]

PATIENCE = 60  # Seconds after which a wait counts as a hang.
DTYPES = {"float16": "f16", "float32": "f32", "float64": "f64", "int16": "bf16"}  # As bits.


class ServerError(Exception):
    """The daemon did not start, refused a request or failed a job."""


class Server:
    def __init__(self, pid: int, port: int, log: Path) -> None:
        self.pid = pid
        self.port = port
        self._log = log
        self.url = f"http://127.0.0.1:{port}"
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE + 10)

    def connect(self) -> "Server":
        """Another connection to the same daemon, for another thread."""
        return Server(self.pid, self.port, self._log)

    def close(self) -> None:
        self._connection.close()

    def request(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[memoryview] | None = None,
        headers: dict[str, str] | None = None,
    ) -> bytes:
        try:
            self._connection.request(method, path, body, headers or {})
            response = self._connection.getresponse()
            reply = response.read()
        except (ConnectionError, http.client.HTTPException) as error:
            tail = self._log.read_text(errors="replace")[-2000:]
            raise ServerError(f"lost the daemon ({error!r}); its log ends:\n{tail}") from error
        if response.status >= 300:
            raise ServerError(f"{method} {path}: {response.status} {reply[:500].decode()}")
        return reply

    def json(self, method: str, path: str, body: Json | None = None) -> Json:
        reply: Json = json.loads(
            self.request(method, path, json.dumps(body).encode() if body else None)
        )
        return reply

    def put(self, name: str, array: Array) -> None:
        self.put_pieces(name, array.shape, [array])

    def put_pieces(self, name: str, shape: tuple[int, ...], pieces: list[Array]) -> None:
        """Uploads one buffer whose elements are those of the pieces, in order."""
        query = f"dtype={DTYPES[pieces[0].dtype.name]}&shape={','.join(map(str, shape))}"
        self.request(
            "PUT",
            f"/v1/buffers/{name}?format=raw&{query}",
            [piece.reshape(-1).view(np.uint8).data for piece in pieces],
            {"Content-Length": str(sum(piece.nbytes for piece in pieces))},
        )

    def get(self, name: str, dtype: str | None = None) -> Array:
        path = f"/v1/buffers/{name}?format=npy" + (f"&dtype={dtype}" if dtype else "")
        array: Array = np.load(io.BytesIO(self.request("GET", path)))
        return array

    def read_into(self, name: str, memory: memoryview) -> None:
        """Downloads a buffer's bytes with no copy, which is several times faster than `get`."""
        self._connection.request("GET", f"/v1/buffers/{name}?format=raw")
        response = self._connection.getresponse()
        if response.status != 200 or response.readinto(memory) != len(memory) or response.read():
            raise ServerError(f"{name} is not a buffer of {len(memory)} bytes")

    def run(self, job: Json) -> Json:
        """Returns the job's document once it is done."""
        document = self.json("POST", f"/v1/jobs?wait={PATIENCE}", job)
        if document["state"] != "done":
            raise ServerError(f"a job is {document['state']}: {document.get('error')}")
        return document

    def explain(self, job: Json) -> Json:
        return self.json("POST", "/v1/jobs?explain=true", job)


def daemon_path() -> Path:
    default = Path(__file__).resolve().parents[2] / "build" / "bin"
    return Path(os.environ.get("GPUSERVE_BIN_DIR", default)).resolve() / "gpuserve"


def await_port(process: subprocess.Popen[bytes], log: Path) -> int:
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        if match := re.search(rb"listening on http://127\.0\.0\.1:(\d+)\s", log.read_bytes()):
            return int(match[1])
        time.sleep(0.01)
    raise ServerError(f"the daemon did not start:\n{log.read_text(errors='replace')}")


def serving_pid(log: Path) -> int:
    """Of the process that does the work. The one that was started only supervises it."""
    return int(re.findall(rb"gpuserve \S+ in process (\d+)", log.read_bytes())[-1])


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(PATIENCE / 6)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextlib.contextmanager
def serving(log: Path, state: Path, *flags: str, **variables: str) -> Iterator[Server]:
    """Runs the daemon that GPUSERVE_BIN_DIR holds."""
    command = [str(daemon_path()), "--listen", "127.0.0.1:0", "--state-dir", str(state), *flags]
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | variables,
        )
    try:
        port = await_port(process, log)
        with contextlib.closing(Server(serving_pid(log), port, log)) as server:
            yield server
    finally:
        if process.poll() is not None:
            print(f"The daemon died; its log ends:\n{log.read_text(errors='replace')[-2000:]}")
        stop(process)


@contextlib.contextmanager
def start_server(state: Path | None = None, *flags: str, **variables: str) -> Iterator[Server]:
    """A daemon, by default with nothing cached. The variables are added to its environment."""
    patient = ["--idle-timeout", "3600"]  # The connection must outlast a peer's compiling.
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(
            Path(folder) / "log", state or Path(folder) / "state", *patient, *flags, **variables
        ) as server,
    ):
        yield server
