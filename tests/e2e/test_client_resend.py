"""The C library with default params, through a relay that loses a reply on a kept connection."""

import contextlib
import select
import socket
import subprocess
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest

from harness import PATIENCE, clean_environment, program


@contextlib.contextmanager
def lossy_relay(url, method):
    """Hangs up in place of the first reply to `method`. Gives its URL and all that clients sent."""
    daemon = urlsplit(url)
    sent = bytearray()
    lost = threading.Event()

    def carry(near, far):
        while True:
            source = select.select([near, far], [], [])[0][0]
            data = source.recv(65536)
            if not data:
                return
            if source is near:
                sent.extend(data)
            elif f"{method} /v1/".encode() in sent and not lost.is_set():
                lost.set()
                return
            (far if source is near else near).sendall(data)

    def serve(listener):
        with contextlib.suppress(OSError):
            while True:
                near = listener.accept()[0]
                with near, socket.create_connection((daemon.hostname, daemon.port)) as far:
                    carry(near, far)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, args=[listener], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", sent
        listener.shutdown(socket.SHUT_RDWR)
        thread.join(PATIENCE)
    assert lost.is_set()


def send_through_relay(client, method, *request):
    """Returns what the program printed, and how often the request was sent."""
    with lossy_relay(client.url, method) as (url, sent):
        result = subprocess.run(
            [program("client_second_request"), url, client.namespace, method, *request],
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=True,
        )
    return result.stdout, sent.count(f"{method} /v1/".encode())


def test_a_job_is_sent_again_and_runs_once(client):
    client.put("acc", np.float32([0]))
    job = '{"op":"map", "expr":"acc + 1", "out":"acc"}'
    assert send_through_relay(client, "POST", "/v1/jobs", job) == ("ok\n", 2)
    assert client.get("acc") == [1]


def test_a_read_is_sent_again(client):
    assert send_through_relay(client, "GET", "/v1/buffers") == ("ok\n", 2)


@pytest.mark.parametrize(("method", "body"), [("PUT", ["[2]"]), ("DELETE", [])])
def test_a_change_with_no_key_is_not_sent_again(client, method, body):
    client.put("x", np.float32([1]))
    printed, sends = send_through_relay(client, method, "/v1/buffers/x", *body)
    assert sends == 1
    assert printed.startswith("transport: ")
    assert printed.endswith("the request may have taken effect\n")
    assert [client.get(name) for name in client.names()] == ([2] if body else [])
