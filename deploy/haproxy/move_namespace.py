#!/usr/bin/env python3
"""Moves a namespace's buffers, named kernels and programs from one daemon to another.

Block the namespace's clients first. Nothing is deleted until everything is copied, so the script
can be run again after a failure. It reads GPUSERVE_TOKEN, which both daemons must know, and
GPUSERVE_CA_FILE.
"""

import argparse
import contextlib
import http.client
import json
import os
import ssl
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

PIECE_BYTES = 1 << 20


class MoveError(Exception):
    """Says why the move stopped."""


@dataclass
class Namespace:
    """A namespace on one daemon."""

    url: str
    name: str

    def connect(self) -> http.client.HTTPConnection:
        address = urlsplit(self.url)
        if address.scheme == "http":
            return http.client.HTTPConnection(address.netloc)
        if address.scheme == "https":
            context = ssl.create_default_context(cafile=os.environ.get("GPUSERVE_CA_FILE"))
            return http.client.HTTPSConnection(address.netloc, context=context)
        raise MoveError(f"{self.url} must start with http:// or https://")

    def request(
        self,
        method: str,
        path: str,
        query: dict[str, str] | None = None,
        body: Iterable[bytes] | None = None,
    ) -> http.client.HTTPResponse:
        headers = {"Gpuserve-Namespace": self.name, "Connection": "close"}
        if token := os.environ.get("GPUSERVE_TOKEN"):
            headers["Authorization"] = f"Bearer {token}"
        target = f"{path}?{urlencode(query)}" if query else path
        try:
            connection = self.connect()
            # A daemon that refuses an upload may hang up before it has the whole of it.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, target, body, headers)
            reply = connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            raise MoveError(f"{method} {self.url}{path}: {error}") from error
        if reply.status >= 300:
            raise MoveError(f"{method} {self.url}{path}: {reply.read().decode(errors='replace')}")
        return reply

    def get(self, path: str, **query: str) -> Any:
        return json.load(self.request("GET", path, query))

    def listing(self, kind: str) -> Iterator[Any]:
        query: dict[str, str] = {}
        while True:
            page = self.get(f"/v1/{kind}", **query)
            yield from page[kind]
            if not page["next"]:
                return
            query["after"] = page["next"]

    def boot(self) -> str:
        return self.request("HEAD", "/readyz").headers["Gpuserve-Boot"]


def copy_buffer(source: Namespace, target: Namespace, info: Any) -> str:
    path = f"/v1/buffers/{info['name']}"
    query = {
        "format": "raw",
        "dtype": info["dtype"],
        "shape": ",".join(map(str, info["shape"])),
        "durable": json.dumps(info["durable"]),
    }
    with source.request("GET", path, {"format": "raw"}) as contents:
        target.request("PUT", path, query, iter(lambda: contents.read(PIECE_BYTES), b"")).close()
    return path


def copy_kernel(source: Namespace, target: Namespace, info: Any) -> str:
    path = f"/v1/kernels/{info['name']}"
    kernel = source.get(path)
    text = source.request("GET", path, {"format": "source"}).read()

    def put(constants: dict[str, Any]) -> Any:
        query = {"language": info["language"], "entry": kernel["entry"]}
        if constants:
            query["constants"] = json.dumps(constants)
        return json.load(target.request("PUT", path, query, [text]))["constants"]

    # The daemon reports each constant's default, but not which of them the kernel's PUT chose. One
    # that the source derives from another must stay unset, so every needless one is dropped.
    chosen = {c["name"]: c["default"] for c in kernel["constants"] if c["default"] is not None}
    for name in list(chosen):
        others = {key: value for key, value in chosen.items() if key != name}
        with contextlib.suppress(MoveError):
            if put(others) == kernel["constants"]:
                chosen = others
    put(chosen)
    return path


def copy_program(source: Namespace, target: Namespace, info: Any) -> str:
    path = f"/v1/programs/{info['name']}"
    text = source.request("GET", path, {"format": "source"}).read()
    target.request("PUT", path, None, [text]).close()
    return path


def move(source: Namespace, target: Namespace) -> None:
    boots = source.boot(), target.boot()
    if boots[0] == boots[1]:
        raise MoveError(f"{source.url} and {target.url} are the same daemon")
    if source.get("/v1/jobs", state="queued,running", limit="1")["jobs"]:
        raise MoveError(f"{source.name} has jobs that have not ended; wait, or cancel them")

    paths = [copy_buffer(source, target, info) for info in source.listing("buffers")]
    paths += [copy_kernel(source, target, info) for info in source.listing("kernels")]
    paths += [copy_program(source, target, info) for info in source.listing("programs")]
    if target.boot() != boots[1]:
        raise MoveError(f"{target.url} restarted during the copy; run this again")
    for path in paths:
        source.request("DELETE", path).close()
        print("moved", path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace")
    parser.add_argument("source", help="the URL of the daemon that has it")
    parser.add_argument("target", help="the URL of the daemon that is to have it")
    options = parser.parse_args()
    try:
        move(*(Namespace(url, options.namespace) for url in (options.source, options.target)))
    except (MoveError, OSError, http.client.HTTPException) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
