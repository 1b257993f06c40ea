"""What holds for every route: errors, limits, who may call, and clients that stall."""

import contextlib
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest

from harness import Client, Reply

JOB = b'{"op":"matmul","a":[[1,2],[3,4]],"b":[[5,6],[7,8]]}'
PRODUCT = [[19, 22], [43, 50]]


def assert_serving(client):
    assert client.run(JOB)["result"].tolist() == PRODUCT


class TestStatusRoutes:
    def test_health(self, client):
        client.request("GET", "/healthz").expect(200)

    def test_device(self, device):
        assert device["name"]
        assert device["type"] in ("discrete", "integrated", "cpu")
        assert 0 < device["limits"]["max_buffer_bytes"] <= device["memory_bytes"]

    def test_the_default_limits(self, device):
        promised = {
            "max_json_bytes": 16 << 20,
            "max_json_values": 1_000_000,
            "max_json_depth": 64,
            "max_batch": 10_000,
            "max_ops": 10_000,
            "max_queue": 65_536,
            "max_kernel_bytes": 1 << 20,
            "max_reply_elements": 1_000_000,
        }
        assert {name: device["limits"][name] for name in promised} == promised

    def test_stats(self, client):
        stats = client.stats()
        assert stats["jobs"].keys() >= {"submitted", "done", "failed", "cancelled", "queued"}
        assert stats["cache"].keys() >= {"hits", "misses", "disk_hits"}
        assert 0 <= stats["memory"]["used_bytes"] < stats["memory"]["limit_bytes"]

    def test_every_reply_carries_the_boot_id(self, client):
        replies = [
            client.request("GET", "/healthz"),
            client.request("GET", "/nowhere"),
            client.request("GET", "/healthz", headers={"Origin": "http://example.com"}),
            client.request("POST", "/v1/jobs", JOB),
            client.zeros("x", [1]),
            client.request("GET", "/v1/buffers/x", format="npy"),
            client.request("DELETE", "/v1/buffers/x"),
        ]
        (boot,) = {reply.headers["Gpuserve-Boot"] for reply in replies}
        assert boot


class TestRouting:
    @pytest.mark.parametrize("path", ["/v1", "/v2/jobs", "/v1/buffers/x/y", "/v1/%FF%0A", "//"])
    def test_unknown_path(self, client, path):
        client.request("GET", path).problem("not_found")

    @pytest.mark.parametrize(
        ("method", "path", "allowed"),
        [("PUT", "/v1/jobs", "POST"), ("POST", "/v1/buffers/x", "PUT"), ("ODD", "/healthz", "GET")],
    )
    def test_wrong_method(self, client, method, path, allowed):
        reply = client.request(method, path)
        reply.problem("method_not_allowed")
        assert allowed in reply.headers["Allow"]

    @pytest.mark.parametrize(
        ("method", "path", "typo", "nearest"),
        [
            ("POST", "/v1/jobs", "wiat", "wait"),
            ("GET", "/v1/buffers/x", "fromat", "format"),
            ("PUT", "/v1/buffers/x", "shap", "shape"),
            ("GET", "/v1/buffers", "limits", "limit"),
        ],
    )
    def test_unknown_parameter_names_the_nearest(self, client, method, path, typo, nearest):
        client.request(method, path, **{typo: 1}).problem("bad_request", typo, nearest)

    @pytest.mark.parametrize("namespace", ["_x", "a b", "a/b", "n" * 201])
    def test_bad_namespace(self, client, namespace):
        Client(client.url, namespace).request("GET", "/v1/buffers").problem("invalid_argument")

    def test_one_connection_serves_many_requests(self, client):
        head = f"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(JOB)}\r\n\r\n"
        with client.connect() as connection:
            for body, status in [(JOB, 200), (JOB.replace(b"{", b"]"), 400), (JOB, 200)]:
                connection.sendall(head.encode() + body)
                Reply.read_from(connection).expect(status)

    def test_expect_100_continue(self, client):
        headers = {"Content-Length": 3, "Expect": "100-continue"}
        with client.begin("PUT", "/v1/buffers/x", headers) as connection:
            assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100"
            connection.sendall(b"[1]")
            Reply.read_from(connection).expect(201)

    def test_bytes_that_are_not_http(self, client, rng):
        with client.connect() as connection:
            connection.sendall(rng.bytes(2000))
        assert_serving(client)


class TestJsonBodies:
    @pytest.mark.parametrize(
        "content_type", ["application/json", "application/x-www-form-urlencoded", "text/plain"]
    )
    @pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"], ids=["plain", "bom"])
    def test_any_content_type(self, client, content_type, bom):
        reply = client.request(
            "POST", "/v1/jobs", bom + JOB, headers={"Content-Type": content_type}
        )
        assert reply.expect(200).json()["outputs"]["result"]["data"] == PRODUCT

    @pytest.mark.parametrize(
        "body",
        [
            b"",
            b"7",
            b"null",
            JOB + b"x",
            JOB + JOB,
            JOB.replace(b'"', b"'"),
            JOB.replace(b"1", b"nan"),
            JOB.replace(b"matmul", b"\xff\xfe"),
            JOB.replace(b"matmul", rb"\ud800"),
            JOB.decode().encode("utf-16-le"),
        ],
        ids=lambda body: repr(body[:24] + body[-4:]),
    )
    def test_malformed(self, client, body):
        client.refused(body, "bad_request")
        assert_serving(client)

    def test_cut_at_every_byte(self, client):
        for length in range(len(JOB)):
            client.refused(JOB[:length], "bad_request")

    def test_duplicate_key(self, client):
        client.refused(JOB.replace(b'"b"', b'"a"'), "bad_request", "duplicate")

    @pytest.mark.parametrize("text", ['"\\\r\n\x1b%s%n', "é" * 5000, "x" + "é" * 5000], ids=len)
    def test_a_users_text_stays_text_in_an_error(self, client, text):
        client.refused({"op": "transpose", "x": [1], text: 1}, "bad_request", text[0])

    def test_depth_limit(self, client):
        body = JOB.replace(b"[[1,2],[3,4]]", b"[" * 50_000 + b"]" * 50_000)
        assert "64" in client.request("POST", "/v1/jobs", body).expect(400, 413).json()["detail"]

    def test_value_limit(self, client):
        body = JOB.replace(b"[[1,2],[3,4]]", b"[" + b"{}," * 1_000_000 + b"0]")
        client.refused(body, "too_large", 1_000_000)

    def test_size_limit_is_exact(self, client):
        assert client.run(JOB.ljust(16 << 20))["result"].tolist() == PRODUCT
        with client.begin("POST", "/v1/jobs", {"Content-Length": (16 << 20) + 1}) as connection:
            Reply.read_from(connection).problem("too_large")

    @pytest.mark.parametrize(("method", "path"), [("POST", "/v1/jobs"), ("PUT", "/v1/buffers/x")])
    def test_size_limit_holds_for_chunks(self, client, method, path):
        chunks = iter([b"[1", *[b" " * (1 << 20)] * 17, b"]"])
        client.request(method, path, chunks).problem("too_large")


class TestWebPages:
    """A page in a browser on this machine must not be able to drive the daemon."""

    @pytest.mark.parametrize(
        "origin",
        [
            "http://example.com",
            "http://localhost.example.com",
            "http://127.0.0.1.example.com",
            "http://localhost@example.com",
            "null",
        ],
    )
    def test_foreign_origin(self, client, origin):
        client.request("PUT", "/v1/buffers/x", [1], headers={"Origin": origin}).problem("forbidden")
        assert client.names() == []

    @pytest.mark.parametrize(
        "host",
        ["example.com", "example.com:7460", "localhost.example.com", "127.0.0.1.example.com"],
    )
    def test_foreign_host(self, client, host):
        client.request("GET", "/v1/buffers", headers={"Host": host}).problem("forbidden")

    @pytest.mark.parametrize("name", ["localhost", "LOCALHOST", "127.0.0.1", "[::1]"])
    def test_own_host_and_origin(self, client, name):
        host = f"{name}:{urlsplit(client.url).port}"
        headers = {"Host": host, "Origin": f"http://{host}"}
        client.request("GET", "/v1/buffers", headers=headers).expect(200)


class TestStalledClients:
    """Each test leaves more clients stalled than the daemon has threads or staging slots."""

    COUNT = 24

    def assert_others_are_served(self, client, rng):
        array = rng.integers(0, 256, 8 << 20, np.uint8)
        client.put("other", array)
        assert np.array_equal(client.get("other"), array)
        assert_serving(client)

    def test_in_the_head(self, client, rng):
        with contextlib.ExitStack() as stalled:
            for _ in range(self.COUNT):
                stalled.enter_context(client.connect()).sendall(b"GET /healthz HTTP/1.1\r\nHo")
            self.assert_others_are_served(client, rng)

    def test_in_an_upload(self, client, rng):
        target = f"/v1/buffers/x?format=raw&dtype=u8&shape={4 << 20}"
        with contextlib.ExitStack() as stalled:
            for _ in range(self.COUNT):
                connection = client.begin("PUT", target, {"Content-Length": 4 << 20})
                stalled.enter_context(connection).sendall(bytes(1_500_001))
            self.assert_others_are_served(client, rng)

    def test_in_a_download(self, client, rng):
        client.zeros("x", [48 << 20], "u8")
        with contextlib.ExitStack() as stalled:
            for _ in range(self.COUNT):
                stalled.enter_context(client.begin("GET", "/v1/buffers/x?format=raw")).recv(1)
            self.assert_others_are_served(client, rng)
