"""The rules of RFC 9110 and 9112 on how a request is addressed, and where its body ends."""

import pytest

from harness import Reply

CHUNKED = "3\r\n[1]\r\n0\r\n\r\n"


def exchange(client, text):
    """The reply, and whether the daemon then closed the connection."""
    with client.connect() as connection:
        connection.sendall(text.encode())
        reply = Reply.read_from(connection)
        return reply, reply.status == 400 and connection.recv(1) == b""


def test_a_whole_url_is_a_target(client):
    for url in ["http://localhost/v1/buffers?limit=1", "HTTP://127.0.0.1:9/v1/stats"]:
        exchange(client, f"GET {url} HTTP/1.1\r\nHost: ignored.invalid\r\n\r\n")[0].expect(200)
    reply, _ = exchange(client, "GET http://localhost HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert reply.expect(200).headers.get_content_type() == "text/html"
    reply, _ = exchange(client, "GET http://a.invalid/v1/stats HTTP/1.1\r\nHost: localhost\r\n\r\n")
    reply.problem("forbidden", "a.invalid")


def test_a_body_of_doubtful_length_is_refused_and_the_connection_closed(client):
    start = (
        f"PUT /v1/buffers/x HTTP/1.1\r\nHost: localhost\r\nGpuserve-Namespace: {client.namespace}"
    )
    for fields, body in [
        ("Content-Length: 3\r\nContent-Length: 5", "[1]  "),
        ("Content-Length: 3, 5", "[1]  "),
        ("Content-Length: +3", "[1]"),
        ("Content-Length : 3", "[1]"),
        ("Content-Length: 3\r\nTransfer-Encoding: chunked", CHUNKED),
        ("Transfer-Encoding: chunked\r\nContent-Length: 3", CHUNKED),
    ]:
        reply, closed = exchange(client, f"{start}\r\n{fields}\r\n\r\n{body}")
        assert (reply.status, closed) == (400, True), fields
    assert client.names() == []
    exchange(client, f"{start}\r\nTransfer-Encoding: Chunked\r\n\r\n{CHUNKED}")[0].expect(201)


@pytest.mark.parametrize("hosts", [2, 0])
def test_there_must_be_one_host(client, hosts):
    fields = "Host: localhost\r\n" * hosts
    exchange(client, f"GET /v1/stats HTTP/1.1\r\n{fields}\r\n")[0].expect(400)


def test_http_1_0_needs_no_host(client):
    exchange(client, "GET /v1/stats HTTP/1.0\r\n\r\n")[0].expect(200)


def test_two_namespaces_are_not_one(client):
    fields = "Host: localhost\r\nGpuserve-Namespace: a\r\nGpuserve-Namespace: b"
    reply, _ = exchange(client, f"GET /v1/buffers HTTP/1.1\r\n{fields}\r\n\r\n")
    reply.problem("invalid_argument", "a, b")
