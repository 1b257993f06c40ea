"""Connections: their limits, and clients that leave or are refused while still sending."""

import contextlib
import os
import resource
import select
import signal
import socket
import struct
from pathlib import Path

import numpy as np
import pytest

from harness import Client, Reply, SlowJob, eventually

X = "/v1/buffers/x"


@pytest.fixture
def patient(start_daemon):
    """A client of a daemon whose idle timeout is too long to clean up after anyone."""
    return Client(start_daemon("--idle-timeout", "86400").url)


def other_requests(client):
    return client.stats()["requests"]["open"] - 1


def test_a_waiting_request_ends_with_its_client(patient):
    with SlowJob(patient) as slow:
        closed = patient.begin("GET", f"/v1/jobs/{slow.id}?wait=86400")
        reset = patient.begin("GET", f"/v1/buffers/{slow.out}")
        reset.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        eventually(lambda: other_requests(patient) == 2)
        closed.close()
        reset.close()
        eventually(lambda: other_requests(patient) == 0)
        assert patient.poll(slow.id)["state"] == "running"


def test_a_cut_upload_ends_with_its_client(patient):
    for sent in [0, 50, 3_000_000] * 5:
        target = f"{X}?dtype=u8&shape=4000000"
        with patient.begin("PUT", target, {"Content-Length": 4_000_000}) as connection:
            connection.sendall(bytes(sent))
    eventually(lambda: other_requests(patient) == 0)
    assert patient.names() == []


def test_a_cut_head_ends_with_its_client(start_daemon):
    daemon = start_daemon("--idle-timeout", "86400")
    client = Client(daemon.url)
    with contextlib.ExitStack() as stack:
        # So that the bytes and their end are both there when it first looks.
        os.kill(daemon.pid, signal.SIGSTOP)
        connections = [stack.enter_context(client.connect()) for _ in range(20)]
        for connection in connections:
            connection.sendall(b"GET /heal")
            connection.shutdown(socket.SHUT_WR)
        os.kill(daemon.pid, signal.SIGCONT)
        for connection in connections:
            assert connection.recv(1) == b""


def test_a_client_that_has_stopped_sending_is_answered(client):
    with client.begin("GET", "/healthz") as connection:
        connection.shutdown(socket.SHUT_WR)
        Reply.read_from(connection).expect(200)


@pytest.mark.parametrize("target", [f"{X}?typo=1", X], ids=["at the headers", "in the body"])
def test_a_refusal_reaches_a_client_that_sends_everything_first(client, target):
    body = bytes(40 << 20)
    with client.begin("PUT", target, {"Content-Length": len(body)}) as connection:
        connection.sendall(body)
        Reply.read_from(connection).problem("bad_request")


def test_head_has_the_headers_of_get_and_no_body(client):
    client.put("x", np.zeros((2, 3), np.float32))
    with client.begin("HEAD", f"{X}?format=raw", {"Connection": "close"}) as connection:
        reply = b"".join(iter(lambda: connection.recv(4096), b""))
    assert reply.endswith(b"\r\n\r\n")
    assert {b"Content-Length: 24", b"Gpuserve-Dtype: f32", b"Gpuserve-Shape: 2,3"} <= set(
        reply.split(b"\r\n")
    )


def test_head_of_an_endless_stream_has_no_body(client):
    with client.begin("HEAD", "/v1/events") as connection:
        reply = b"".join(iter(lambda: connection.recv(4096), b""))
    head, _, body = reply.partition(b"\r\n\r\n")
    assert b"Content-Type: text/event-stream" in head.split(b"\r\n")
    assert body == b""


def test_a_connection_over_the_limit_is_told_so(start_daemon):
    client = Client(start_daemon("--max-connections", "3").url)
    with contextlib.ExitStack() as held:
        for _ in range(3):
            Reply.read_from(held.enter_context(client.begin("GET", "/healthz"))).expect(200)
        reply = client.request("GET", "/healthz")
        reply.problem("unavailable", "--max-connections")
        assert "Retry-After" in reply.headers
    eventually(lambda: client.request("GET", "/healthz").status == 200)


def test_a_silent_connection_is_closed_but_a_waiting_one_is_not(start_daemon):
    client = Client(start_daemon("--idle-timeout", "1").url)
    with SlowJob(client) as slow:
        waiting = client.begin("GET", f"/v1/jobs/{slow.id}?wait=86400")
        with client.connect() as silent:
            assert silent.recv(1) == b""
    with waiting:
        assert Reply.read_from(waiting).expect(200).json()["state"] == "cancelled"


def test_a_client_that_trickles_is_dropped_but_a_steady_one_is_not(start_daemon):
    client = Client(start_daemon("--idle-timeout", "2").url)
    target, piece = f"{X}?dtype=u8&shape={1 << 26}&format=raw", bytes(1 << 15)
    with contextlib.ExitStack() as stack:
        head = stack.enter_context(client.connect())
        head.sendall(b"GET /healthz HTTP/1.1\r\nX-Endless: ")
        body, steady = (
            stack.enter_context(client.begin("PUT", target, {"Content-Length": 1 << 26}))
            for _ in range(2)
        )
        trickling, left = {head, body}, 1 << 26
        while trickling:
            trickling -= set(select.select(trickling, [], [], 0.1)[0])
            for connection in trickling:
                with contextlib.suppress(ConnectionError):
                    connection.sendall(b"x")
            steady.sendall(piece)
            left -= len(piece)
        steady.sendall(bytes(left))
        Reply.read_from(steady).expect(201)


def test_the_kernel_probes_for_a_client_that_has_vanished(client):
    with client.begin("GET", "/healthz") as connection:
        Reply.read_from(connection).expect(200)
        ends = [f"{port:04X}" for _, port in (connection.getpeername(), connection.getsockname())]

        def timers():
            rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            return [row[5][:2] for row in rows if [row[1][-4:], row[2][-4:]] == ends]

        eventually(lambda: timers() == ["02"])


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.exhaustive)])
def test_idle_long_polls_do_not_stop_other_work(patient, count):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < count + 500:
        pytest.skip(f"only {most} files may be open")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        with SlowJob(patient) as slow:
            target = f"/v1/jobs/{slow.id}?wait=86400"
            polls = [stack.enter_context(patient.begin("GET", target)) for _ in range(count)]
            eventually(lambda: other_requests(patient) == count)
            patient.put("x", np.float32([[1, 2]]))
            result = patient.run({"op": "transpose", "x": "x", "priority": 1})["result"]
            assert result.tolist() == [[1], [2]]
            assert other_requests(patient) == count
        for poll in polls:
            assert Reply.read_from(poll).expect(200).json()["state"] == "cancelled"
