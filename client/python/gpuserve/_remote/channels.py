"""The connections of http.client, made quicker for the short exchanges that most jobs are."""

import http.client
import re
import socket
from collections.abc import Mapping
from typing import Any

# The head of the daemon's usual reply, which has a length and leaves the connection open.
PLAIN_HEAD = re.compile(
    rb"HTTP/1\.1 200 OK\r\n((?:(?:Date|Content-Type|Gpuserve-Boot): [ -~]*\r\n)*)"
    rb"Content-Length: (\d{1,18})\r\n\r\n"
)


class Reply(http.client.HTTPResponse):
    def begin(self) -> None:
        """Reads the usual head itself, since the general parser is much of a short job's cost."""
        head = PLAIN_HEAD.match(self.fp.peek())
        if not head:
            super().begin()
            return
        self.fp.read(head.end())
        self.version, self.status, self.reason = 11, 200, "OK"
        self.length, self.chunked, self.will_close = int(head[2]), False, False
        self.headers = self.msg = http.client.HTTPMessage()
        for line in head[1].decode().splitlines():
            self.headers.set_raw(*line.split(": ", 1))


class Channel(http.client.HTTPConnection):
    _body = b""

    def request_at_once(
        self, method: str, target: str, body: bytes, headers: Mapping[str, str]
    ) -> None:
        """Sends the body in one write with the headers, so that the daemon wakes only once."""
        self.response_class = http.client.HTTPResponse if method == "HEAD" else Reply
        self.putrequest(method, target, skip_accept_encoding=True)
        for name, value in headers.items():
            self.putheader(name, value)
        self.putheader("Content-Length", str(len(body)))
        self._body = body
        self.endheaders()

    def send(self, data: Any) -> None:
        body, self._body = self._body, b""
        super().send(data + body if body else data)


class TlsChannel(Channel, http.client.HTTPSConnection):
    pass


class UnixChannel(Channel):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.path)
