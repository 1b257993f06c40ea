"""HTTP requests to one daemon, from any thread, repeated where that is safe."""

import http.client
import json
import os
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from gpuserve import errors

Json = dict[str, Any]

CONNECT_SECONDS = 10
RETRIED_STATUSES = 429, 502, 503
BROKEN = OSError, http.client.HTTPException


@dataclass
class Request:
    method: str
    path: str
    query: Mapping[str, object] = field(default_factory=dict)
    # A long body is a function that gives its chunks, so that it can be sent again.
    body: bytes | Callable[[], Iterable[bytes | memoryview]] = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    repeatable: bool = True  # Whether it may be sent again when its reply was lost.


def path_of(collection: str, name: str) -> str:
    return f"/v1/{collection}/{quote(name, safe='')}"


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.path)


class Connection:
    """A pool of sockets to one daemon, for one token and namespace."""

    def __init__(
        self,
        url: str,
        token: str | None,
        namespace: str | None,
        ca_file: str | os.PathLike[str] | None,
        timeout: float,
        retry: float,
    ) -> None:
        self.url = url
        self.boot: str | None = None  # Of the latest reply. It changes when the daemon restarts.
        self._address = urlsplit(url)
        scheme = self._address.scheme
        if not (scheme in ("http", "https") and self._address.hostname) and scheme != "unix":
            raise ValueError(
                f"the URL is {url!r}, and must be http://HOST:PORT, https://HOST:PORT or unix:PATH"
            )
        self._root = "" if scheme == "unix" else self._address.path.rstrip("/")
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if scheme == "https" else None
        except OSError as error:
            raise ValueError(f"cannot read certificates from {ca_file}: {error}") from error
        self._timeout = timeout
        self._retry = retry
        self._headers = {"Gpuserve-Namespace": namespace} if namespace else {}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}"
        self._idle: list[http.client.HTTPConnection] = []

    def close(self) -> None:
        """Closes the idle sockets. A later request opens another."""
        idle, self._idle = self._idle, []
        for channel in idle:
            channel.close()

    def ask(self, request: Request, retry: float | None = None) -> Any:
        """Returns the reply's JSON, or None if it has no body."""
        content = self.exchange(request, http.client.HTTPResponse.read, retry)
        return json.loads(content) if content else None

    def exchange(
        self,
        request: Request,
        read: Callable[[http.client.HTTPResponse], Any],
        retry: float | None = None,
    ) -> Any:
        """Returns what `read` makes of a successful reply. It may be called once for each try."""
        deadline, pause = None, 0.0
        while True:
            try:
                with self.open(request) as (response, _):
                    return read(response)
            except errors.GpuserveError as error:
                # The first pause is 0, since the daemon has usually only closed an idle socket.
                now = time.monotonic()
                deadline = deadline or now + (self._retry if retry is None else retry)
                if not self._may_repeat(request, error) or now + pause > deadline:
                    raise
            time.sleep(pause)
            pause = min(2 * pause + 0.05, 1)

    @contextmanager
    def open(self, request: Request) -> Iterator[tuple[http.client.HTTPResponse, socket.socket]]:
        """Makes one try, and gives the reply before its body has been read."""
        channel = self._take(fresh=not request.repeatable)
        try:
            if channel.sock is None:
                channel.connect()
                channel.sock.settimeout(self._timeout)  # type: ignore[attr-defined]
            sock = channel.sock
            with self._send(channel, request) as response:
                self.boot = response.getheader("Gpuserve-Boot", self.boot)
                if response.status >= 300:
                    raise self._refusal(response)
                yield response, sock
                reusable = response.isclosed()
            if reusable:
                self._idle.append(channel)
                channel = None  # type: ignore[assignment]
        except errors.GpuserveError:
            raise
        except BROKEN as error:
            self.close()
            raise errors.TransportError(
                f"no answer from gpuserve at {self.url}: {error}; check that it is running, and "
                "give its address in GPUSERVE_URL or to gpuserve.connect"
            ) from error
        finally:
            if channel:
                channel.close()

    def _take(self, fresh: bool) -> http.client.HTTPConnection:
        if not fresh:
            with suppress(IndexError):
                return self._idle.pop()
        if self._address.scheme == "unix":
            return UnixConnection(self._address.path)
        host = self._address.netloc
        if self._tls:
            return http.client.HTTPSConnection(host, timeout=CONNECT_SECONDS, context=self._tls)
        return http.client.HTTPConnection(host, timeout=CONNECT_SECONDS)

    def _send(
        self, channel: http.client.HTTPConnection, request: Request
    ) -> http.client.HTTPResponse:
        given = {key: value for key, value in request.query.items() if value is not None}
        body = request.body if isinstance(request.body, bytes) else request.body()
        target = self._root + request.path + (f"?{urlencode(given)}" if given else "")
        headers = {**self._headers, **request.headers}
        # The daemon may refuse a long body and hang up before it is all sent. Its reply says why.
        with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
            channel.request(request.method, target, body, headers)
        return channel.getresponse()

    def _refusal(self, response: http.client.HTTPResponse) -> errors.GpuserveError:
        content = response.read()
        if response.getheader("Content-Type") == "application/problem+json":
            return errors.from_problem(json.loads(content))
        detail = f"{self.url} answered {response.status} {response.reason}, not as gpuserve does"
        return errors.TransportError(detail, {"status": response.status})

    def _may_repeat(self, request: Request, error: errors.GpuserveError) -> bool:
        status = error.problem.get("status")
        if status is not None:
            # A proxy may answer so after it has passed the request on, but its answer has no code.
            return status in RETRIED_STATUSES and (request.repeatable or bool(error.code))
        if not isinstance(error, errors.TransportError):
            return False
        # A daemon that has never answered is more likely a wrong address than a passing fault.
        passing = not isinstance(error.__cause__, TimeoutError | ssl.SSLCertVerificationError)
        return bool(self.boot) and passing and request.repeatable
