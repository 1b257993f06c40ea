"""Holding a group of buffers, so that their ttl does not run."""

import time

import numpy as np

from harness import Client, eventually

X = np.float32([1, 2])


def names(client):
    return {buffer["name"] for buffer in client.request("GET", "/v1/buffers").json()["buffers"]}


def hold(client, group):
    connection = client.begin("POST", f"/v1/holds/{group}")
    assert connection.recv(4096).startswith(b"HTTP/1.1 200")
    return connection


def test_a_group_lasts_until_a_ttl_after_its_last_hold(client):
    stranger = Client(client.url, "stranger")
    with hold(client, "mine"), hold(stranger, "mines"):
        with hold(client, "mine"):
            for name in "mine.a", "mine.b.c", "mine", "mines.a":
                client.put(name, X, ttl=1)
        client.put("clock", X, ttl=2)
        eventually(lambda: "clock" not in names(client))
        assert names(client) == {"mine.a", "mine.b.c"}
        closed = time.monotonic()
    eventually(lambda: not names(client))
    assert time.monotonic() - closed >= 1


def test_a_hold_ends_when_the_daemon_stops(start_daemon):
    daemon = start_daemon()
    with hold(Client(daemon.url), "mine") as connection:
        daemon.stop()
        assert connection.makefile("rb").read().endswith(b"0\r\n\r\n")


def test_a_group_has_no_dot(client):
    client.request("POST", "/v1/holds/mine.").problem("invalid_argument", '"mine."', "dot")
