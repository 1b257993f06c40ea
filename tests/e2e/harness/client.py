"""A small client of the HTTP API that speaks in NumPy arrays."""

import base64
import contextlib
import http.client
import io
import itertools
import json
import socket
import ssl
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import numpy as np

from harness.daemon import PATIENCE, eventually

DTYPES = {
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "bool": np.bool_,
}

ENDED = ("done", "failed", "cancelled")


def npy_bytes(array, version=None):
    """The array as the contents of a .npy file."""
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version=version)
    return file.getvalue()


def tensor_to_array(tensor):
    """A reply's tensor object as an array. NumPy lacks bf16, so that is widened to f32."""
    dtype = DTYPES.get(tensor["dtype"], np.float32)
    shape = tuple(tensor["shape"])
    if "base64" in tensor:
        raw = base64.b64decode(tensor["base64"], validate=True)
        if tensor["dtype"] == "bf16":
            raw = (np.frombuffer(raw, np.uint16).astype(np.uint32) << 16).tobytes()
        return np.frombuffer(raw, dtype).reshape(shape)
    array = np.array(tensor["data"], dtype=object).astype(dtype)
    assert array.shape == shape or array.size == 0, f"data of shape {array.shape}, not {shape}"
    return array.reshape(shape)


def states(jobs):
    """Each job's state, or its error's code if it has one."""
    return [job["error"]["code"] if "error" in job else job["state"] for job in jobs]


def assert_idle(client):
    """Waits until a private daemon has released everything, and returns its stats."""
    eventually(lambda: client.stats()["requests"]["open"] == 1)
    eventually(lambda: client.stats()["memory"]["used_bytes"] == 0)
    stats = client.stats()
    assert [stats["jobs"][key] for key in ("queued", "running", "host_bytes")] == [0, 0, 0], stats
    assert stats["memory"]["buffers"] == 0, stats
    return stats


def await_ready(client, other_than=None):
    """Waits for a serving process to be ready, and returns its boot id."""
    boots = []

    def is_ready():
        # A process that is exiting drops its connections.
        with contextlib.suppress(ConnectionError):
            reply = client.request("GET", "/readyz").expect(200, 503)
            boots.append(reply.headers["Gpuserve-Boot"])
            return reply.status == 200 and boots[-1] != other_than
        return False

    eventually(is_ready)
    return boots[-1]


def _refuse_constant(name):
    raise AssertionError(f"the reply holds a bare {name}, which is not JSON")


def _query_value(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    @classmethod
    def read_from(cls, connection):
        """The next reply on a socket from `Client.connect`."""
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            return cls.of(response)

    def json(self):
        return json.loads(self.body.decode(), parse_constant=_refuse_constant)

    def expect(self, *statuses):
        assert self.status in statuses, f"status {self.status}, not {statuses}: {self.body[:500]}"
        return self

    def problem(self, code, *words):
        """Returns the problem document, which must have this code and these words in its detail."""
        content_type = self.headers.get_content_type()
        assert content_type == "application/problem+json", f"{self.status}: {self.body[:500]}"
        document = self.json()
        assert (document["code"], document["status"]) == (code, self.status), document
        assert document["detail"], document
        for word in words:
            assert str(word) in document["detail"], f"no {word!r} in {document}"
        return document


class Client:
    """Works in one namespace. Each request has its own connection, so threads may share one."""

    def __init__(self, url, namespace=None, *, token=None, ca_file=None):
        self.url = url
        self.token = token
        self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else None
        self.namespace = namespace
        self._host = "localhost" if url.startswith("unix:") else urlsplit(url).netloc
        self._serial = itertools.count()

    def connect(self):
        """A bare socket to the daemon."""
        if not self.url.startswith("unix:"):
            address = urlsplit(self.url)
            connection = socket.create_connection((address.hostname, address.port), PATIENCE)
            if self._tls:
                return self._tls.wrap_socket(connection, server_hostname=address.hostname)
            return connection
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        connection.connect(self.url.removeprefix("unix:"))
        return connection

    def begin(self, method, target, headers=None):
        """Sends only the head of a request. The caller owns the socket and does the rest."""
        lines = [f"{method} {target} HTTP/1.1"]
        lines += [f"{name}: {value}" for name, value in self._headers(headers).items()]
        connection = self.connect()
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return connection

    def request(self, method, path, body=None, *, headers=None, **query):
        """A dict or list is sent as JSON, an iterator in chunks, and bytes or text as they are."""
        if isinstance(body, dict | list):
            body = json.dumps(body, allow_nan=False)
        if isinstance(body, str):
            body = body.encode()
        if query:
            path += "?" + urlencode({name: _query_value(value) for name, value in query.items()})
        with contextlib.closing(http.client.HTTPConnection(self._host)) as connection:
            connection.sock = self.connect()
            # The daemon may refuse a request, and hang up, before it has the whole body.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, path, body, self._headers(headers))
            return Reply.of(connection.getresponse())

    def device(self):
        return self.request("GET", "/v1/device").expect(200).json()

    def stats(self):
        return self.request("GET", "/v1/stats").expect(200).json()

    def put(self, name, array, **query):
        return self.request("PUT", f"/v1/buffers/{name}", npy_bytes(array), **query).expect(
            200, 201
        )

    def zeros(self, name, shape, dtype="f32"):
        reply = self.request("PUT", f"/v1/buffers/{name}", dtype=dtype, shape=shape, zeros=True)
        return reply.expect(200, 201)

    def get(self, name, **query):
        reply = self.request("GET", f"/v1/buffers/{name}", format="npy", **query).expect(200)
        return np.load(io.BytesIO(reply.body))

    def info(self, name):
        return self.request("GET", f"/v1/buffers/{name}/info").expect(200).json()

    def delete(self, name):
        self.request("DELETE", f"/v1/buffers/{name}").expect(204)

    def names(self):
        """The names of all buffers in the namespace."""
        names, query = [], {}
        while True:
            page = self.request("GET", "/v1/buffers", **query).expect(200).json()
            names += [buffer["name"] for buffer in page["buffers"]]
            if not page.get("next"):
                return names
            query = {"after": page["next"]}

    def submit(self, job):
        """Queues the job and returns its id."""
        return self.request("POST", "/v1/jobs", job, wait=0).expect(200, 202).json()["id"]

    def submit_batch(self, jobs):
        """Queues the jobs and returns their ids."""
        reply = self.request("POST", "/v1/jobs", jobs, wait=0).expect(200, 202)
        return [job["id"] for job in reply.json()]

    def poll(self, job_id, wait=0):
        return self.request("GET", f"/v1/jobs/{job_id}", wait=wait).expect(200, 202).json()

    def wait(self, job_id):
        """The job's document once it has ended, in whatever state."""
        document = self.poll(job_id, wait=PATIENCE - 10)
        assert document["state"] in ENDED, document
        return document

    def cancel(self, job_id):
        return self.request("DELETE", f"/v1/jobs/{job_id}").expect(200, 202)

    def finish(self, job):
        """Runs the job, which must succeed, and returns its document."""
        document = self.request("POST", "/v1/jobs", job).expect(200, 202).json()
        if document["state"] not in ENDED:
            document = self.wait(document["id"])
        assert document["state"] == "done", document
        return document

    def run(self, job):
        """Runs the job, which must succeed, and returns its outputs as arrays by name."""
        outputs = self.finish(job).get("outputs", {})
        return {name: tensor_to_array(tensor) for name, tensor in outputs.items()}

    def compute(self, op, **fields):
        """Runs one op and returns its result. Arrays among the fields go through buffers."""
        job = {"op": op, "out": f"result.{next(self._serial)}"}
        made = [job["out"]]
        for field, value in fields.items():
            job[field] = value
            if isinstance(value, np.ndarray | np.generic):
                job[field] = f"{field}.{next(self._serial)}"
                self.put(job[field], value)
                made.append(job[field])
        self.finish(job)
        result = self.get(job["out"])
        for name in made:
            self.delete(name)
        return result

    def refused(self, job, code, *words):
        """The problem document that the job must be refused with; see `Reply.problem`."""
        return self.request("POST", "/v1/jobs", job).problem(code, *words)

    def _headers(self, extra):
        namespace = {"Gpuserve-Namespace": self.namespace} if self.namespace else {}
        token = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return {"Host": self._host, **namespace, **token, **(extra or {})}
