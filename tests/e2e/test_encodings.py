"""Bodies that are compressed, or whose text is not plain UTF-8, on every route that takes one."""

import bz2
import gzip
import io
import json
import lzma
import struct
import zipfile
import zlib

import numpy as np
import pytest

from harness import Client, npy_bytes

X = "/v1/buffers/x"
GZIP = {"Content-Encoding": "gzip"}
SQUARE = [[1, 2], [3, 4]]
JOB = json.dumps({"op": "map", "expr": "1 + 2", "label": "größe"}, ensure_ascii=False)
KERNEL = "// größe\n@compute @workgroup_size(1) fn main() {}"
HEADER = b'{"x":{"dtype":"U8","shape":[2,2],"data_offsets":[0,4]}}'
# The path, the query and a body, each of which makes the buffer x of SQUARE.
UPLOADS = {
    "npy": (X, {}, npy_bytes(np.array(SQUARE))),
    "json": (X, {}, b"[[1,2],[3,4]]"),
    "csv": (X, {"format": "csv"}, b"1,2\n3,4\n"),
    "raw": (X, {"dtype": "u8", "shape": "2,2"}, b"\1\2\3\4"),
    "safetensors": ("/v1/buffers", {}, struct.pack("<Q", len(HEADER)) + HEADER + b"\1\2\3\4"),
}


def bytewise(data):
    return (bytes([byte]) for byte in data)


def with_bom(text, encoding):
    return ("\ufeff" + text).encode(encoding)


def label(client, body, headers=None):
    return client.request("POST", "/v1/jobs", body, headers=headers).expect(200).json()["label"]


class TestGzip:
    @pytest.mark.parametrize("kind", UPLOADS)
    def test_by_header_by_magic_or_both(self, client, kind):
        path, query, body = UPLOADS[kind]
        packed = gzip.compress(body)
        members = gzip.compress(body[:3]) + gzip.compress(b"") + gzip.compress(body[3:])
        for sent, headers in [
            (packed, GZIP),
            (packed, {}),
            (bytewise(packed), {}),
            (members, {}),
            (gzip.compress(packed), {"Content-Encoding": "identity, X-Gzip"}),
        ]:
            client.request("PUT", path, sent, headers=headers, **query).expect(201)
            assert client.get("x").tolist() == SQUARE
            client.request("DELETE", X).expect(204)

    def test_jobs_and_kernels(self, client):
        assert label(client, gzip.compress(JOB.encode()), GZIP) == "größe"
        assert label(client, gzip.compress(with_bom(JOB, "utf-16-le"))) == "größe"
        body = gzip.compress(KERNEL.encode())
        client.request("PUT", "/v1/kernels/k", body, headers=GZIP).expect(201)
        assert client.request("GET", "/v1/kernels/k", format="source").body == KERNEL.encode()

    def test_more_than_the_device_takes_at_once(self, client, rng):
        array = np.repeat(rng.integers(0, 255, 4000, np.uint8), 5000)
        client.request("PUT", X, gzip.compress(npy_bytes(array), 1)).expect(201)
        np.testing.assert_array_equal(client.get("x"), array)

    def test_with_format_raw_only_the_header_unpacks(self, client):
        packed = gzip.compress(b"\1\2\3\4")
        query = {"dtype": "u8", "shape": len(packed)}
        client.request("PUT", X, packed, **query).problem("bad_request", "4 bytes")
        client.request("PUT", X, packed, format="raw", **query).expect(201)
        assert client.get("x").tobytes() == packed
        reply = client.request("PUT", X, packed, headers=GZIP, format="raw", **query)
        reply.problem("bad_request", "4 bytes")
        client.request("PUT", X, packed, headers=GZIP, format="raw", dtype="u8", shape=4).expect(
            200
        )
        assert client.get("x").tolist() == [1, 2, 3, 4]

    @pytest.mark.parametrize("raw", [b"\x1f", b"\x1f\x8b\x08\0", b"\x1f\x8b\x08\0\0\0\0\0{\0\1"])
    def test_bytes_that_only_start_like_gzip(self, client, raw):
        client.request("PUT", X, bytewise(raw), dtype="u8", shape=len(raw)).expect(201)
        assert client.get("x").tobytes() == raw

    def test_damage_stores_nothing(self, client):
        packed = gzip.compress(UPLOADS["npy"][2])
        bad_sum = packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:]
        for body, words in (
            (packed[:-1], "cut short"),
            (bad_sum, "check"),
            (packed + b"xy", "header"),
        ):
            client.request("PUT", X, body).problem("bad_request", "gzip", words, "format=raw")
        client.request("PUT", X, b"[1]", headers=GZIP).problem("bad_request", "Content-Encoding")
        assert client.names() == []

    def test_limits_apply_to_what_it_expands_to(self, client):
        spaces = gzip.compress(b" " * (1 << 20)) * 1000
        body = gzip.compress(b"[") + spaces
        client.request("POST", "/v1/jobs", body, headers=GZIP).problem("too_large", "json-bytes")
        client.request("PUT", X, body).problem("too_large", "json-bytes")
        for kind in "npy", "safetensors":
            path, _, body = UPLOADS[kind]
            client.request("PUT", path, gzip.compress(body) + spaces).problem("bad_request")

    def test_empty_members_are_bounded(self, client):
        body = gzip.compress(b"") * 100_000 + gzip.compress(b"[1]")
        for sent, headers in (body, {}), (gzip.compress(body), GZIP):
            for method, path in ("PUT", X), ("POST", "/v1/jobs"):
                reply = client.request(method, path, sent, headers=headers)
                reply.problem("too_large", "unpack to only 0", "compress it again")
        rows = gzip.compress(b"1\n") * 100_000
        assert client.request("PUT", X, rows, format="csv").json()["shape"] == [100_000]

    @pytest.mark.parametrize(
        ("tool", "body"),
        [
            ("bzip2", bz2.compress(b"1,2\n")),
            ("xz", lzma.compress(b"1,2\n")),
            ("zstd", b"\x28\xb5\x2f\xfd\x20\x04\x21\0\0" + b"1,2\n"),
        ],
        ids=["bzip2", "xz", "zstd"],
    )
    def test_other_compressed_files(self, client, tool, body):
        raw = {"dtype": "u8", "shape": len(body)}
        for path, query in (X, {}), (X, {"format": "csv"}), (X, raw), ("/v1/buffers", {}):
            reply = client.request("PUT", path, bytewise(body), **query)
            reply.problem("unsupported_encoding", "only gzip", f"{tool} -d")
        client.request("PUT", X, body, format="raw", **raw).expect(201)
        assert client.get("x").tobytes() == body

    def test_a_zipped_table(self, client):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("t.csv", "1,2\n")
        client.request("PUT", X, file.getvalue()).problem("unsupported", "unzip it")

    @pytest.mark.parametrize("encoding", ["br", "deflate", "zstd", "gzip, gzip"])
    def test_other_encodings(self, client, encoding):
        headers = {"Content-Encoding": encoding}
        for method, path in ("PUT", X), ("PUT", "/v1/buffers"), ("POST", "/v1/jobs"):
            reply = client.request(method, path, zlib.compress(b"[1]"), headers=headers)
            reply.expect(415).problem("unsupported_encoding", encoding)
            assert reply.headers["Accept-Encoding"] == "gzip"


class TestCharsets:
    @pytest.mark.parametrize(
        "encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
    )
    def test_a_bom_names_the_encoding(self, client, encoding):
        latin = {"Content-Type": "application/json; charset=iso-8859-1"}
        assert label(client, bytewise(with_bom(JOB, encoding)), latin) == "größe"
        for query in {}, {"dtype": "i8", "shape": "2,2"}:
            client.request("PUT", X, with_bom("[[1,2],[3,4]]", encoding), **query).expect(200, 201)
            assert client.get("x").tolist() == SQUARE

    @pytest.mark.parametrize("charset", ["utf-16le", "utf-16be", "utf-32be", "cp500"])
    def test_json_is_known_by_its_decoded_text(self, client, charset):
        body = "[10,200]".encode(charset)
        headers = {"Content-Type": f"application/json; charset={charset}"}
        for named in {"charset": charset}, {"headers": headers}:
            for query in {}, {"dtype": "f64", "shape": 2}:  # In UTF-16 it fits as raw bytes too.
                for sent in body, bytewise(body):
                    client.request("PUT", X, sent, **named, **query).expect(200, 201)
                    assert client.get("x").tolist() == [10, 200]

    def test_a_charset_parameter_rules_out_raw_bytes(self, client):
        query = {"dtype": "f64", "shape": 1}
        reply = client.request("PUT", X, "[10,200]", charset="utf-16le", **query)
        reply.problem("bad_request", "not JSON", "utf-16le")
        headers = {"Content-Type": "application/octet-stream; charset=binary"}
        client.request("PUT", X, struct.pack("<d", 1.5), headers=headers, **query).expect(201)
        assert client.get("x").tolist() == [1.5]

    @pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
    def test_a_bare_word_is_json(self, client, word):
        client.request("PUT", X, word).expect(201)
        np.testing.assert_array_equal(client.get("x"), float(word))

    def test_raw_bytes_that_start_like_a_bom(self, client):
        raw = b"\xff\xfe[\0\1\2\3\4\5\6"
        client.request("PUT", X, raw, dtype="u8", shape=len(raw)).expect(201)
        assert client.get("x").tobytes() == raw

    def test_the_request_names_the_encoding(self, client):
        headers = {"Content-Type": 'text/plain;x=y; Charset="Windows-1252"'}
        assert label(client, JOB.encode("cp1252"), headers) == "größe"
        client.request("PUT", "/v1/kernels/k", KERNEL.encode("cp1252"), headers=headers).expect(201)
        body = "幅,ポ\n1,2\n".encode("shift_jis")
        reply = client.request(
            "PUT", X, bytewise(body), headers=headers, format="csv", charset="shift_jis"
        )
        assert reply.expect(201).json()["skipped"]["header"] == "幅,ポ"

    @pytest.mark.parametrize("charset", ["klingon", "latin1//IGNORE", ""])
    def test_an_unknown_charset(self, client, charset):
        headers = {"Content-Type": f"text/plain; charset={charset}"}
        for method, path, body in ("POST", "/v1/jobs", JOB.encode()), ("PUT", X, "[1]"):
            reply = client.request(method, path, body, headers=headers)
            reply.expect(415).problem("unsupported_encoding", f'"{charset}"')
        client.request("PUT", X, UPLOADS["npy"][2], headers=headers).expect(201)

    def test_bytes_that_the_encoding_does_not_allow(self, client):
        reply = client.request("PUT", X, b"\xff\xfe[\0\0\xdc]\0")
        reply.problem("bad_request", "UTF-16LE", "byte 4")

    def test_a_config_file(self, start_daemon, tmp_path):
        (tmp_path / "config").write_bytes(
            with_bom("# größe\r\nmax-json-bytes = 4096\r\n", "utf-16-le")
        )
        client = Client(start_daemon("--config", tmp_path / "config").url)
        client.request("POST", "/v1/jobs", " " * 5000).problem("too_large", 4096)
