"""ETags, preconditions and ranges, as RFC 9110 has them."""

import numpy as np
import pytest

from harness import Client, Reply, SlowJob, npy_bytes
from test_gpuctl import Gpuctl
from test_safetensors import save

X = "/v1/buffers/x"
ONE = npy_bytes(np.ones((2, 2), np.float32))
FORTRAN = npy_bytes(np.asfortranarray(np.arange(6).reshape(2, 3)))


def put(client, body="[1]", headers=None, **query):
    return client.request("PUT", X, body, headers=headers, **query)


def etag(client, **query):
    return client.request("GET", X, **query).expect(200).headers["ETag"]


class TestEtags:
    @pytest.mark.parametrize("body", ["[1]", FORTRAN], ids=["json", "fortran"])
    def test_every_reply_names_the_version(self, client, body):
        tag = put(client, body).expect(201).headers["ETag"]
        assert tag == client.request("HEAD", X).headers["ETag"] == etag(client)
        assert tag == etag(client, format="raw", order="F") == etag(client, format="csv")

    def test_every_write_changes_it(self, client):
        tags = [put(client).headers["ETag"], put(client).headers["ETag"]]
        client.run({"op": "map", "expr": "x + 1", "out": "x"})
        tags.append(etag(client))
        client.run({"op": "scatter_add", "x": "x", "index": [0], "updates": [1], "out": "x"})
        tags.append(etag(client))
        client.delete("x")
        tags.append(put(client).headers["ETag"])
        assert len(set(tags)) == 5

    def test_formats_at_one_url_differ(self, client):
        tag = put(client).headers["ETag"]
        headers = {"Accept": "application/x-npy", "If-None-Match": tag}
        other = client.request("GET", X, headers=headers).expect(200).headers["ETag"]
        assert other != tag
        put(client, "[2]", {"If-Match": other}).expect(200)


class TestWrites:
    def test_if_none_match(self, client):
        tag = put(client, "[1]", {"If-None-Match": "*"}).expect(201).headers["ETag"]
        for value in "*", tag, f'"a,b", W/{tag}':
            reply = put(client, "[2]", {"If-None-Match": value})
            reply.expect(412).problem("precondition_failed", '"x"', tag)
        assert client.get("x").tolist() == [1]
        put(client, "[2]", {"If-None-Match": '"other"'}).expect(200)

    def test_if_match(self, client):
        put(client, "[1]", {"If-Match": "*"}).problem("precondition_failed", "does not exist")
        old = put(client).headers["ETag"]
        new = put(client, "[2]", {"If-Match": f'"a", {old}'}).expect(200).headers["ETag"]
        for value in old, "W/" + new:
            put(client, "[3]", {"If-Match": value}).problem("precondition_failed", new)
            client.request("DELETE", X, headers={"If-Match": value}).expect(412)
        assert client.get("x").tolist() == [2]
        client.request("DELETE", X, headers={"If-Match": new}).expect(204)
        client.request("DELETE", X, headers={"If-Match": new}).expect(404)

    @pytest.mark.parametrize("name", ["If-Match", "If-None-Match"])
    def test_a_malformed_header_writes_nothing(self, client, name):
        tag = put(client).headers["ETag"]
        for value in tag.strip('"'), tag[:-1], "W/":
            put(client, "[2]", {name: value}).problem("bad_request", name, "quotes")
        assert etag(client) == tag

    def test_a_refusal_comes_before_the_body(self, client):
        put(client)
        with client.begin("PUT", X, {"If-None-Match": "*", "Content-Length": 1 << 20}) as sent:
            Reply.read_from(sent).expect(412)

    def test_a_write_during_the_body_counts(self, start_daemon):
        client = Client(start_daemon().url)
        for body, query in (ONE, ""), (FORTRAN, ""), (ONE, "?durable=true"):
            headers = {"If-Match": put(client).headers["ETag"], "Content-Length": len(body)}
            with client.begin("PUT", X + query, {**headers, "Expect": "100-continue"}) as slow:
                assert slow.recv(100).startswith(b"HTTP/1.1 100")
                put(client, "[7]").expect(200)
                slow.sendall(body)
                Reply.read_from(slow).expect(412)
            assert client.get("x").tolist() == [7]

    def test_an_accepted_job_counts(self, client):
        tag = put(client).headers["ETag"]
        with SlowJob(client):
            client.submit({"op": "map", "expr": "x + 1", "out": "x"})
            put(client, "[9]", {"If-Match": tag}).expect(412)
        assert client.get("x").tolist() == [2]

    def test_a_model_needs_it_of_every_name(self, client):
        body, headers = save({"a": np.ones(1), "x": np.ones(1)}), {"If-None-Match": "*"}
        sized = {**headers, "Content-Length": len(body)}
        with client.begin("PUT", "/v1/buffers", sized) as slow:
            slow.sendall(body[:-1])
            put(client, "[7]").expect(201)
            slow.sendall(body[-1:])
            Reply.read_from(slow).problem("precondition_failed", '"x"')
        assert client.names() == ["x"]
        client.request("PUT", "/v1/buffers", body, headers=headers, prefix="p.").expect(201)

    def test_content_range(self, client):
        put(client)
        for method, path in ("PUT", X), ("PUT", "/v1/buffers"), ("PUT", "/v1/kernels/k"):
            reply = client.request(method, path, "[2]", headers={"Content-Range": "bytes 3-5/6"})
            reply.expect(400).problem("bad_request", "Content-Range", "curl -C")
        assert client.get("x").tolist() == [1]

    def test_routes_without_etags_do_not_ignore_them(self, client):
        job, headers = '{"op":"map","expr":"1","out":"x"}', {"If-Match": '"a"'}
        client.request("POST", "/v1/jobs", job, headers=headers).problem("precondition_failed")
        client.request("DELETE", "/v1/tuning", headers=headers).problem("precondition_failed")
        assert client.names() == []


class TestReads:
    def test_not_modified(self, client):
        tag = put(client).headers["ETag"]
        for method in "GET", "HEAD":
            for value in tag, "W/" + tag, "*":
                reply = client.request(method, X, headers={"If-None-Match": value}).expect(304)
                assert (reply.body, reply.headers["ETag"]) == (b"", tag)
                assert int(reply.headers["Content-Length"]) == len(client.request("GET", X).body)
        put(client)
        client.request("GET", X, headers={"If-None-Match": tag}).expect(200)
        client.request("GET", X, headers={"If-Match": tag}).problem("precondition_failed")

    def test_ranges(self, client):
        tag = put(client, "[1,2,3]", dtype="u8").headers["ETag"]

        def ask(method, **more):
            return client.request(method, X, headers={"Range": "bytes=1-", **more}, format="raw")

        assert ask("GET", **{"If-Range": tag}).expect(206).body == b"\2\3"
        assert "Content-Range" not in ask("GET", **{"If-None-Match": tag}).expect(304).headers
        for stale in '"old"', "W/" + tag, "Sat, 01 Jan 2050 00:00:00 GMT":
            assert ask("GET", **{"If-Range": stale}).expect(200).body == b"\1\2\3"
        head = ask("HEAD").expect(200)
        assert (head.headers["Content-Length"], head.headers["Content-Range"]) == ("3", None)


def test_gpuctl_can_keep_what_is_there(client, tmp_path):
    gpuctl = Gpuctl(client.url, tmp_path, client.namespace)
    gpuctl.text("put", "x", "-", "--no-replace", stdin=b"[1]")
    assert "exists" in gpuctl.fails("put", "x", "-", "--no-replace", stdin=b"[2]")
    assert client.get("x").tolist() == [1]
