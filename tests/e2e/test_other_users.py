"""Without tokens, a TCP port serves only the daemon's own account and root."""

import os
import signal
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest

from harness import Client, Reply, eventually

OTHER_UID = 54321

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another account")


class OtherUser(Client):
    """A socket belongs to the account that made it."""

    def connect(self):
        os.seteuid(OTHER_UID)
        try:
            return super().connect()
        finally:
            os.seteuid(0)


def has_ipv6():
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6):
            return True
    except OSError:
        return False


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_another_account_is_refused_and_told_the_way_in(start_daemon, host):
    if host == "[::1]" and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    url = start_daemon(listen=f"{host}:0").url
    Client(url).put("x", np.int8([1]))
    other = OtherUser(url)
    other.request("GET", "/v1/buffers/x").problem("forbidden", OTHER_UID, "--allow-any-user")
    other.refused({"op": "free", "x": "x"}, "forbidden")
    other.request("GET", "/readyz").expect(200)


def test_closing_the_socket_first_does_not_get_a_request_in(start_daemon):
    """The kernel lists a closed socket as root's."""
    daemon = start_daemon("--log-requests")
    client = Client(daemon.url)
    client.put("x", np.int8([1]))
    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        OtherUser(daemon.url).begin("DELETE", "/v1/buffers/x").close()
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
    eventually(lambda: "DELETE" in daemon.log)
    assert client.names() == ["x"]


def test_an_ipv6_socket_may_use_an_ipv4_address(client):
    if not has_ipv6():
        pytest.skip("this machine has no IPv6")
    with socket.create_connection(("::ffff:127.0.0.1", urlsplit(client.url).port)) as connection:
        connection.sendall(b"GET /v1/stats HTTP/1.0\r\n\r\n")
        Reply.read_from(connection).expect(200)


def test_a_setting_or_a_token_lets_other_accounts_in(start_daemon, tmp_path):
    assert OtherUser(start_daemon("--allow-any-user").url).names() == []
    (tmp_path / "tokens").write_text("the-secret-of-the-guest guests\n")
    url = start_daemon("--token-file", tmp_path / "tokens").url
    assert OtherUser(url, token="the-secret-of-the-guest").names() == []
