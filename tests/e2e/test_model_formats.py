""".npz archives, and the narrow floats that only a dtype in the request makes readable."""

import gzip
import io
import zipfile

import numpy as np
import pytest

from harness import Client, npy_bytes
from harness.client import assert_idle
from test_gpuctl import Gpuctl
from test_safetensors import ROUTE, SMALL, assert_holds, entry, file_of, pieces

ARRAYS = {**SMALL, "fortran": np.asfortranarray(np.arange(24, dtype=np.int16).reshape(2, 3, 4))}
BF16 = npy_bytes(np.array([0x3F80, 0xC049], "<u2").view("V2"))


def savez(arrays, save=np.savez):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


class TestNpz:
    @pytest.mark.parametrize("save", [np.savez_compressed, np.savez])
    def test_a_buffer_for_each_array(self, client, save):
        body = savez(ARRAYS, save)
        reply = client.request("PUT", ROUTE, body, prefix="p.").expect(201).json()
        assert reply == {"buffers": [client.info("p." + name) for name in ARRAYS], "metadata": {}}
        assert_holds(client, ARRAYS, "p.")
        client.request("PUT", ROUTE, pieces(body, 5), prefix="p.").expect(200)
        client.request("PUT", ROUTE, gzip.compress(body), prefix="p.", format="npz").expect(200)
        assert_holds(client, ARRAYS, "p.")

    def test_arrays_of_many_blocks(self, client, rng):
        arrays = {"a": np.repeat(rng.random(1 << 10), 1 << 10), "b": np.ones(1 << 20, np.uint8)}
        client.request("PUT", ROUTE, savez(arrays, np.savez_compressed)).expect(201)
        assert_holds(client, arrays)

    def test_dtype_converts_the_floats(self, client):
        members = {"a.npy": npy_bytes(np.array([1.5], ">f8")), "b.npy": BF16}
        members |= {"n.npy": npy_bytes(np.array([7])), "__MACOSX/._a.npy": b"x", "folder/": b""}
        client.request("PUT", ROUTE, zipped(members)).problem("unsupported", '"b"', "?dtype=bf16")
        reply = client.request("PUT", ROUTE, zipped(members), dtype="bf16").expect(201).json()
        assert [info["dtype"] for info in reply["buffers"]] == ["bf16", "bf16", "i64"]
        assert [client.get(name, dtype="f32")[0] for name in "abn"] == [1.5, 1, 7]

    def test_no_arrays(self, client):
        assert client.request("PUT", ROUTE, savez({})).expect(200).json()["buffers"] == []

    def test_a_refused_archive_changes_nothing(self, client):
        good, damaged = npy_bytes(np.arange(4)), bytearray(savez({"a": [1], "b": [0x1234567]}))
        damaged[damaged.index(b"\x67\x45\x23\x01")] ^= 1
        twice = zipped({"a.npy": good, "b.npy": good}).replace(b"b.npy", b"a.npy")
        for body, code, *words in [
            (bytes(damaged), "bad_request", "CRC"),
            (savez(ARRAYS)[:-30], "bad_request", "cut short"),
            (twice, "bad_request"),
            (zipped({"a.npy": good, "b.npy": good[:-1]}), "bad_request", '"b.npy"'),
            (zipped({"model/data.pkl": b"x"}), "unsupported", "data.pkl", "PyTorch"),
            (zipped({"a.npy": good}, zipfile.ZIP_LZMA), "unsupported", "deflate"),
            (savez({"a": [1], "labels": ["x"]}), "unsupported", '"labels.npy"', "strings"),
            (savez({"a b": [1]}), "invalid_argument", '"a b"'),
            (zipped({f"{i:0999}/": b"" for i in range(1100)}), "too_large", "directory"),
        ]:
            client.request("PUT", ROUTE, body).problem(code, *words)
        assert client.names() == []

    def test_the_route_of_one_buffer_points_here(self, client):
        client.request("PUT", ROUTE + "/x", savez(ARRAYS)).problem("unsupported", "?prefix=")
        client.request("PUT", ROUTE + "/x", format="npz").problem("bad_request", "prefix=x.")

    def test_limits_and_durability(self, start_daemon, state_dir):
        flags = ["--max-held-bytes=1MiB", "--memory-limit=16MiB"]
        daemon = start_daemon(*flags, state_dir=state_dir)
        client = Client(daemon.url)
        large = {"a": np.zeros(20 << 20, np.uint8)}
        client.request("PUT", ROUTE, savez(large, np.savez_compressed)).problem("out_of_memory")
        body = savez({"a": np.zeros(1 << 20, np.uint8)})
        client.request("PUT", ROUTE, body).problem("too_large", "--max-held-bytes")
        assert_idle(client)
        client.request("PUT", ROUTE, savez(ARRAYS), durable=True).expect(201)
        daemon.stop()
        assert_holds(Client(start_daemon(state_dir=state_dir).url), ARRAYS)

    def test_gpuctl(self, client, tmp_path):
        (tmp_path / "w.npz").write_bytes(savez(ARRAYS))
        gpuctl = Gpuctl(client.url, tmp_path, client.namespace)
        assert len(gpuctl.text("put", "w.", "w.npz").splitlines()) == len(ARRAYS)
        assert_holds(client, ARRAYS, "w.")
        assert "put only" in gpuctl.fails("get", "w.bias", "-o", "b.npz", status=2)


def test_a_npy_of_bfloat16(client):
    for query in {}, {"dtype": "f16"}:
        client.request("PUT", ROUTE + "/x", BF16, **query).problem("unsupported", "?dtype=bf16")
    client.request("PUT", ROUTE + "/x", BF16.replace(b"|V2", b"<V2"), dtype="bf16").expect(201)
    assert client.get("x", dtype="f32").tolist() == [1, -3.140625]


# The bits of some values of each format: the least, 1, the greatest, and the special ones.
FP8 = {
    "F8_E4M3": {1: 2**-9, 7: 7 * 2**-9, 0x38: 1, 0x7E: 448, 0xC2: -2.5, 0x80: -0.0, 0xFF: np.nan},
    "F8_E5M2": {1: 2**-16, 0x3C: 1, 0x7B: 57344, 0xFC: -np.inf, 0x7D: np.nan},
    "F8_E4M3FNUZ": {1: 2**-10, 0x40: 1, 0x7F: 240, 0xFF: -240, 0x80: np.nan},
    "F8_E5M2FNUZ": {1: 2**-17, 0x40: 1, 0x7F: 57344, 0x80: np.nan},
    "F8_E8M0": {1: 2.0**-126, 127: 1, 254: 2.0**127, 255: np.nan},
}


@pytest.mark.parametrize("name", FP8)
def test_fp8(client, name):
    size = len(FP8[name]) * 3000
    body = file_of({"w": entry(name, [size], 0, size)}, bytes(FP8[name]) * 3000)
    client.request("PUT", ROUTE, body).problem("unsupported", '"w"', name, "?dtype=bf16")
    for dtype in "bf16", "f32", "f64":
        reply = client.request("PUT", ROUTE, body, dtype=dtype).expect(200, 201)
        assert reply.json()["buffers"][0]["dtype"] == dtype
        expected = np.tile(list(FP8[name].values()), 3000)
        np.testing.assert_array_equal(client.get("w", dtype="f64"), expected)
