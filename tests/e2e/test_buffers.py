"""Buffers: every way in and out, and what is refused."""

import base64
import io
import json
import socket

import numpy as np
import pytest

from harness import DTYPES, Client, Reply, npy_bytes, tensor_to_array

X = "/v1/buffers/x"
MATRIX = np.array([[10, 20, 30], [40, 50, 60]], np.float32)

each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def sample(rng, dtype, shape):
    """Values from the whole of the dtype's range."""
    dtype = np.dtype(DTYPES[dtype])
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    count = int(np.prod(shape))
    values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).reshape(shape).copy()
    if dtype.kind == "f":
        values[np.isnan(values)] = 1  # Text has no room for a NaN's payload.
    return values


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)
    assert actual.tobytes() == expected.tobytes(), "equal values, but not the same bits"


def npy_with_header(header, data=b""):
    text = header.encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text + data


def get_json(client, **query):
    return client.request("GET", X, **query).expect(200).json()


def get_raw(client, **query):
    return client.request("GET", X, format="raw", **query).expect(200).body


class TestLifeCycle:
    def test_create_replace_and_free(self, client):
        assert client.put("x", MATRIX).status == 201
        assert client.put("x", np.arange(4, dtype=np.int16)).status == 200
        assert_same(client.get("x"), np.arange(4, dtype=np.int16))
        client.delete("x")
        for method, path in [("GET", X), ("GET", f"{X}/info"), ("DELETE", X)]:
            client.request(method, path).problem("not_found", "x")
        assert client.put("x", MATRIX).status == 201

    def test_a_misspelt_name_gets_a_hint_from_its_own_namespace(self, client, daemon):
        client.put("weights", MATRIX)
        hint = 'did you mean "weights"?'
        client.request("GET", "/v1/buffers/wieghts").problem("not_found", hint)
        client.refused({"op": "map", "expr": "wieghts + 1"}, "not_found", hint)
        client.refused({"op": "matmul", "a": "weights", "b": "weight"}, "not_found", hint)
        client.refused({"op": "map", "expr": "bias + 1"}, "not_found", "create it")
        other = Client(daemon.url, f"{client.namespace}.other")
        other.refused({"op": "map", "expr": "wieghts + 1"}, "not_found", "create it")

    def test_info_and_list_describe_a_buffer(self, client):
        client.put("x", MATRIX)
        expected = {"name": "x", "dtype": "f32", "shape": [2, 3], "bytes": 24, "state": "ready"}
        (listed,) = client.request("GET", "/v1/buffers").expect(200).json()["buffers"]
        assert listed == client.info("x")
        assert listed.items() >= expected.items()

    def test_list_is_paged_in_order_of_name(self, client, rng):
        names = [f"b{index:02}" for index in range(7)]
        for name in rng.permutation(names):
            client.zeros(name, [1])
        pages, query = [], {}
        for _ in range(3):
            page = client.request("GET", "/v1/buffers", limit=3, **query).expect(200).json()
            pages.append([buffer["name"] for buffer in page["buffers"]])
            query = {"after": page.get("next")}
        assert pages == [names[:3], names[3:6], names[6:]]
        assert query == {"after": None}

    @pytest.mark.parametrize("limit", ["0", "-1", "ten", "1.5", ""])
    def test_bad_page_size(self, client, limit):
        client.request("GET", "/v1/buffers", limit=limit).problem("bad_request", "limit")

    def test_namespaces_are_apart(self, client):
        other = Client(client.url, f"{client.namespace}.other")
        client.put("x", MATRIX)
        assert other.names() == []
        other.request("GET", X).problem("not_found")
        assert other.put("x", -MATRIX).status == 201
        other.delete("x")
        assert_same(client.get("x"), MATRIX)

    def test_no_namespace_is_the_default_one(self, client):
        Client(client.url).put(client.namespace, MATRIX)
        Client(client.url, "default").delete(client.namespace)

    @pytest.mark.parametrize("name", ["0", "layer.0-w_b", "info", "n" * 200])
    def test_good_name(self, client, name):
        client.put(name, MATRIX)
        assert client.names() == [name]
        assert_same(client.get(name), MATRIX)

    @pytest.mark.parametrize(
        "name", ["_x", ".x", "-x", "a%20b", "a%0Ab", "%C3%A9", "%FF", "n" * 201]
    )
    def test_bad_name(self, client, name):
        client.request("PUT", f"/v1/buffers/{name}", [1]).problem("invalid_argument")
        assert client.names() == []

    def test_a_nul_does_not_cut_a_name_short(self, client):
        client.request("PUT", "/v1/buffers/a%00b", [1]).problem("bad_request")
        assert client.names() == []


class TestNpy:
    def test_what_curl_d_sends_is_pointed_to_curl_t(self, client):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        path, whole = "/v1/buffers/x", npy_bytes(np.ones(3))
        for body in whole[: whole.index(0)], whole.translate(None, b"\0\r\n"):
            client.request("PUT", path, body, headers=form).problem("bad_request", "curl -T")
            assert "curl" not in client.request("PUT", path, body).problem("bad_request")["detail"]
        client.request("POST", path, whole).problem("method_not_allowed", "curl -T")
        client.request("PUT", path, whole, headers=form).expect(201)

    @each_dtype
    @pytest.mark.parametrize("byte_order", "<>")
    @pytest.mark.parametrize("order", "CF")
    def test_round_trip(self, client, rng, dtype, byte_order, order):
        array = sample(rng, dtype, (3, 5, 7))
        client.put("x", array.astype(array.dtype.newbyteorder(byte_order), order=order))
        assert client.info("x")["dtype"] == dtype
        assert_same(client.get("x"), array)

    @pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0, 2), (2,) * 8], ids=str)
    def test_shape(self, client, rng, shape):
        array = sample(rng, "i16", shape)
        client.put("x", array)
        assert_same(client.get("x"), array)
        assert_same(client.get("x", order="F"), array)
        assert_same(tensor_to_array(get_json(client)), array)

    @pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)], ids=str)
    def test_version(self, client, version):
        client.request("PUT", X, npy_bytes(np.int32([3, 1, 4]), version)).expect(201)
        assert get_json(client)["data"] == [3, 1, 4]

    def test_padded_header(self, client):
        header = "{'shape': (3,), 'fortran_order': False, 'descr': '|u1'}".ljust(1013)
        client.request("PUT", X, npy_with_header(header, bytes([3, 1, 4]))).expect(201)
        assert get_json(client)["data"] == [3, 1, 4]

    def test_fortran_order_is_what_ops_see(self, client):
        client.put("x", np.asfortranarray(MATRIX))
        outputs = client.run({"op": "reduce", "fn": "sum", "x": "x", "axis": 1})
        assert outputs["result"].tolist() == [60, 150]

    def test_transposing_touches_no_other_buffer(self, client):
        """The engine's own transpose job uses these names for its input and output."""
        names = ["a", "b", "transpose"]
        for factor, name in enumerate(names, 1):
            client.put(name, np.asfortranarray(MATRIX * factor))
        for factor, name in enumerate(names, 1):
            assert_same(client.get(name, order="F"), MATRIX * factor)
        assert client.names() == names

    def test_reading_in_fortran_order(self, client):
        client.put("x", MATRIX)
        array = client.get("x", order="F")
        assert array.flags.f_contiguous
        assert_same(array, MATRIX)

    @pytest.mark.parametrize("order", "CF")
    def test_large_file(self, client, rng, order):
        array = sample(rng, "u32", (3001, 4099))
        client.put("x", np.asarray(array, order=order))
        assert np.array_equal(client.get("x", order=order), array)
        assert get_raw(client) == array.tobytes()

    @pytest.mark.parametrize(
        "body",
        [
            pytest.param(npy_bytes(MATRIX)[:7], id="cut in the version"),
            pytest.param(npy_bytes(MATRIX)[:40], id="cut in the header"),
            pytest.param(npy_bytes(MATRIX)[:-1], id="cut in the data"),
            pytest.param(npy_bytes(MATRIX) + b"\0", id="a byte too long"),
            pytest.param(npy_bytes(MATRIX).replace(b"(2, 3)", b"(-2,3)"), id="negative extent"),
            pytest.param(npy_bytes(MATRIX).replace(b"descr", b'\xff\0\n"\\'), id="binary key"),
            pytest.param(
                npy_with_header("{'descr': '<f4', 'fortran_order': False}"), id="no shape"
            ),
        ],
    )
    @pytest.mark.parametrize("chunked", [False, True])
    def test_damaged_file_keeps_the_old_contents(self, client, body, chunked):
        client.put("x", -MATRIX)
        client.request("PUT", X, iter([body]) if chunked else body).problem("bad_request")
        assert_same(client.get("x"), -MATRIX)

    def test_a_header_that_claims_4_gib(self, client):
        client.request("PUT", X, b"\x93NUMPY\x02\x00\xff\xff\xff\xff{").problem("too_large")

    @pytest.mark.parametrize("dtype", ["<c8", "<U3", "<M8[s]", "O"])
    def test_foreign_dtype_is_named(self, client, dtype):
        reply = client.request("PUT", X, npy_bytes(np.zeros(2, dtype))).expect(400, 422)
        assert dtype in reply.json()["detail"]

    def test_nine_dimensions(self, client):
        reply = client.request("PUT", X, npy_bytes(np.zeros((1,) * 9))).expect(400, 422)
        assert "8" in reply.json()["detail"]


class TestJson:
    def test_nested_array_is_f32(self, client):
        client.request("PUT", X, [[1, 2.5], [-3, 4e2]]).expect(201)
        assert get_json(client) == {"dtype": "f32", "shape": [2, 2], "data": [[1, 2.5], [-3, 400]]}

    def test_booleans_are_bool(self, client):
        client.request("PUT", X, [True, False]).expect(201)
        assert_same(client.get("x"), np.array([True, False]))

    @each_dtype
    def test_round_trip(self, client, rng, dtype):
        array = sample(rng, dtype, (20, 10))
        client.put("x", array)
        reply = client.request("GET", X).expect(200)
        assert_same(tensor_to_array(reply.json()), array)
        client.request("PUT", "/v1/buffers/y", reply.body).expect(201)
        assert_same(client.get("y"), array)

    @pytest.mark.parametrize("dtype", ["i64", "u64"])
    def test_the_widest_integers_are_exact(self, client, dtype):
        limits = np.iinfo(DTYPES[dtype])
        data = [int(limits.min), int(limits.max), 2**53 + 1]
        client.request("PUT", X, {"dtype": dtype, "data": data}).expect(201)
        assert client.get("x").tolist() == get_json(client)["data"] == data

    @pytest.mark.parametrize(
        "tensor",
        [
            {"data": MATRIX.tolist()},
            {"dtype": "Float32", "shape": [2, 3], "data": MATRIX.tolist()},
            {"shape": [2, 3], "data": MATRIX.ravel().tolist()},
            {"shape": [2, 3], "base64": base64.b64encode(MATRIX.tobytes()).decode()},
        ],
        ids=["data alone", "nested", "flat", "base64"],
    )
    def test_tensor_object(self, client, tensor):
        client.request("PUT", X, tensor).expect(201)
        assert_same(client.get("x"), MATRIX)

    def test_non_finite_values_survive(self, client):
        array = np.float32([np.nan, np.inf, -np.inf, 1.5])
        client.put("x", array)
        tensor = get_json(client)
        assert tensor["data"] == ["NaN", "Infinity", "-Infinity", 1.5]
        client.request("PUT", "/v1/buffers/y", tensor).expect(201)
        np.testing.assert_array_equal(client.get("y"), array)

    @pytest.mark.parametrize("dtype", ["f16", "f32", "f64"])
    def test_floats_have_the_fewest_digits(self, client, dtype):
        client.put("x", np.array([0.1, 3.14, -2.5], DTYPES[dtype]))
        tensor = json.loads(client.request("GET", X).body, parse_float=str)
        assert tensor["data"] == ["0.1", "3.14", "-2.5"]

    def test_json_wins_over_a_length_that_fits(self, client):
        body = b"[10,  2]"
        client.request("PUT", X, body, dtype="f32", shape=[2]).expect(201)
        assert get_json(client)["data"] == [10, 2]
        client.request("PUT", X, body, dtype="f32", shape=[2], format="raw").expect(200)
        assert get_raw(client) == body

    @pytest.mark.parametrize(
        "body",
        [
            "[[1,2],[3]]",
            "[1,[2]]",
            '[1,"two"]',
            "[1,{}]",
            '{"shape":[3],"data":[1,2]}',
            '{"shape":[1],"base64":"AAA"}',
            '{"shape":[1],"base64":"!!!!!!=="}',
            '{"dtype":"u8","data":[256]}',
            '{"dtype":"f32"}',
            "[[[[[[[[[1]]]]]]]]]",
        ],
    )
    def test_bad_tensor(self, client, body):
        assert client.request("PUT", X, body).expect(400, 422).json()["detail"]
        assert client.names() == []

    @pytest.mark.parametrize(("field", "value"), [("dtype", "f33"), ("shape", [-1])])
    def test_bad_field_is_named(self, client, field, value):
        problem = client.request("PUT", X, {"data": [1], field: value}).problem("bad_request")
        assert problem["pointer"].startswith(f"/{field}")
        query = {"dtype": "f32", "shape": [1], field: value}
        client.request("PUT", X, bytes(4), **query).problem("bad_request", field)

    def test_reply_limit_points_to_npy(self, client):
        client.zeros("x", [1_000_000], "u8")
        assert len(get_json(client)["data"]) == 1_000_000
        client.zeros("x", [1_000_001], "u8")
        client.request("GET", X).problem("too_large", "format=npy")
        assert client.get("x").shape == (1_000_001,)


class TestRaw:
    @each_dtype
    @pytest.mark.parametrize("order", "CF")
    def test_round_trip(self, client, rng, dtype, order):
        array = sample(rng, dtype, (5, 3, 11))
        query = {"dtype": array.dtype.name.upper(), "shape": array.shape, "order": order}
        client.request("PUT", X, array.tobytes(order), **query).expect(201)
        assert_same(client.get("x"), array)
        assert get_raw(client, order=order) == array.tobytes(order)

    @pytest.mark.parametrize("body", [b"[1, 2, 3", b"{}\0\0\0\0\0\0", b"\x93NUMP\0\0\0", b" " * 8])
    def test_bytes_that_begin_like_another_format(self, client, body):
        client.request("PUT", X, body, dtype="u8", shape=[8]).expect(201)
        assert get_raw(client) == body

    def test_format_overrides_the_magic(self, client):
        body = npy_bytes(MATRIX)
        client.request("PUT", X, body, dtype="u8", shape=[len(body)], format="raw").expect(201)
        assert get_raw(client) == body

    @pytest.mark.parametrize("size", [0, 23, 25, 100_000])
    @pytest.mark.parametrize("chunked", [False, True])
    def test_length_must_fit(self, client, size, chunked):
        body = iter([bytes(size)]) if chunked else bytes(size)
        client.request("PUT", X, body, dtype="f32", shape=[2, 3]).problem("bad_request", 24)
        assert client.names() == []

    def test_bytes_without_a_shape_say_what_is_missing(self, client):
        client.request("PUT", X, MATRIX.tobytes()).problem("bad_request", "dtype", "shape")

    @pytest.mark.parametrize(
        ("wanted", "first", "last"),
        [("0-0", 0, 0), ("3-9", 3, 9), ("250-", 250, 255), ("-5", 251, 255), ("7-999", 7, 255)],
    )
    def test_range(self, client, wanted, first, last):
        data = bytes(range(256))
        client.put("x", np.frombuffer(data, np.uint32))
        reply = client.request("GET", X, format="raw", headers={"Range": f"bytes={wanted}"})
        assert reply.expect(206).body == data[first : last + 1]
        assert reply.headers["Content-Range"] == f"bytes {first}-{last}/256"

    def test_range_past_the_end(self, client):
        client.put("x", MATRIX)
        reply = client.request("GET", X, format="raw", headers={"Range": "bytes=24-"})
        reply.expect(416).problem("range_not_satisfiable")
        assert reply.headers["Content-Range"] == "bytes */24"

    def test_range_counts_the_bytes_of_the_reply(self, client):
        client.put("x", MATRIX)
        query = {"format": "raw", "dtype": "f64", "order": "F"}
        reply = client.request("GET", X, headers={"Range": "bytes=13-42"}, **query)
        assert reply.expect(206).body == MATRIX.astype(np.float64).tobytes("F")[13:43]


class TestZeros:
    @pytest.mark.parametrize("dtype", [*DTYPES, "bf16"])
    def test_each_dtype(self, client, dtype):
        client.zeros("x", [3, 5], dtype)
        assert get_json(client) == {"dtype": dtype, "shape": [3, 5], "data": [[0] * 5] * 3}

    def test_freed_memory_does_not_show_through(self, client):
        client.put("x", np.full(100_003, 0xAB, np.uint8))
        client.delete("x")
        client.zeros("x", [100_003], "u8")
        assert not client.get("x").any()

    def test_a_body_is_refused(self, client):
        client.request("PUT", X, [1], dtype="f32", shape=[1], zeros=True).problem("bad_request")

    def test_a_tebibyte_is_refused(self, client):
        client.put("x", MATRIX)
        query = {"dtype": "f32", "shape": [2**19, 2**19], "zeros": True}
        reply = client.request("PUT", X, **query).expect(413, 507)
        assert str(2**40) in reply.json()["detail"]
        assert_same(client.get("x"), MATRIX)

    @pytest.mark.parametrize("shape", [[2**32, 2**32], [2**62], [2**64], [2**64 + 1]], ids=str)
    def test_a_size_that_overflows_is_refused(self, client, shape):
        client.request("PUT", X, dtype="f32", shape=shape, zeros=True).expect(400, 413, 422, 507)
        assert client.names() == []


class TestConversion:
    @pytest.mark.parametrize("source", DTYPES)
    def test_both_ways_match_numpy(self, client, rng, source):
        array = rng.uniform(0, 100, (4, 9)).astype(DTYPES[source])
        array[0, 0] = 0
        client.put("x", array)
        for target, numpy_type in DTYPES.items():
            client.put("y", array, dtype=target)
            assert_same(client.get("y"), array.astype(numpy_type))
            assert_same(client.get("x", dtype=target), array.astype(numpy_type))

    def test_every_conversion_at_once_on_a_large_file(self, client, rng):
        array = rng.standard_normal((701, 1009))
        client.put("x", array.astype(">f8", order="F"), dtype="f16")
        expected = array.astype(np.float16).astype(np.float32)
        assert_same(client.get("x", dtype="f32", order="F"), expected)

    def test_json_takes_a_dtype(self, client):
        client.request("PUT", X, [2**24 + 1], dtype="i32").expect(201)
        assert_same(client.get("x"), np.int32([2**24 + 1]))
        assert get_json(client, dtype="f64") == {"dtype": "f64", "shape": [1], "data": [2**24 + 1]}

    def test_bf16_rounds_to_even_and_needs_a_dtype_for_npy(self, client):
        client.put("x", np.float32([1 + 2**-8, 1 + 3 * 2**-8, -2]), dtype="bf16")
        assert get_raw(client) == np.uint16([0x3F80, 0x3F82, 0xC000]).tobytes()
        assert_same(client.get("x", dtype="f32"), np.float32([1, 1 + 2**-6, -2]))
        reply = client.request("GET", X, format="npy").expect(400, 422)
        assert "dtype" in reply.json()["detail"]


class TestNegotiation:
    def test_accept_chooses_and_format_overrides(self, client):
        client.put("x", MATRIX)
        for format_name in ("json", "npy", "raw"):
            chosen = client.request("GET", X, format=format_name, headers={"Accept": "text/html"})
            accept = {"Accept": chosen.expect(200).headers.get_content_type()}
            assert client.request("GET", X, headers=accept).body == chosen.body

    def test_the_default_is_json(self, client):
        client.put("x", MATRIX)
        reply = client.request("GET", X, headers={"Accept": "*/*"}).expect(200)
        assert reply.headers.get_content_type() == "application/json"

    @pytest.mark.parametrize("method", ["GET", "PUT"])
    @pytest.mark.parametrize("parameter", ["format", "dtype", "order"])
    def test_unknown_value_is_named(self, client, method, parameter):
        client.put("x", MATRIX)
        body = npy_bytes(MATRIX) if method == "PUT" else None
        client.request(method, X, body, **{parameter: "odd"}).problem("bad_request", "odd")


class TestStreaming:
    @pytest.mark.parametrize(
        ("body", "query"),
        [
            pytest.param(npy_bytes(MATRIX), {}, id="npy"),
            pytest.param(npy_bytes(MATRIX.astype(">f8")), {"dtype": "f32"}, id="converted"),
            pytest.param(MATRIX.tobytes(), {"dtype": "f32", "shape": [2, 3]}, id="raw"),
            pytest.param(b"\xef\xbb\xbf [[10,20,30],[40,50,60]]", {}, id="json"),
        ],
    )
    @pytest.mark.parametrize("size", [1, 7, 1000])
    def test_chunks_may_split_anywhere(self, client, body, query, size):
        chunks = (body[start : start + size] for start in range(0, len(body), size))
        client.request("PUT", X, chunks, **query).expect(201)
        assert_same(client.get("x"), MATRIX)

    @pytest.mark.parametrize("sent", [0, 50, 3_000_000])
    def test_a_cut_upload_keeps_the_old_contents(self, client, sent):
        client.put("x", MATRIX)
        body = npy_bytes(np.ones(1_000_000, np.float32))
        with client.begin("PUT", X, {"Content-Length": len(body)}) as connection:
            connection.sendall(body[:sent])
            connection.shutdown(socket.SHUT_WR)
            assert_same(client.get("x"), MATRIX)
        assert_same(client.get("x"), MATRIX)

    def test_an_upload_counts_from_its_last_byte(self, client):
        body = npy_bytes(MATRIX)
        with client.begin("PUT", X, {"Content-Length": len(body)}) as connection:
            connection.sendall(body[:-1])
            assert client.put("x", -MATRIX).status == 201
            connection.sendall(body[-1:])
            Reply.read_from(connection).expect(200)
        assert_same(client.get("x"), MATRIX)

    def test_a_download_streams_one_version(self, client, rng):
        array = sample(rng, "u8", (48 << 20,))  # More than the sockets between us can hold.
        client.put("x", array)
        with client.begin("GET", f"{X}?format=npy") as connection:
            connection.recv(1, socket.MSG_PEEK)
            client.put("x", ~array)
            client.delete("x")
            client.zeros("y", array.shape, "u8")
            body = Reply.read_from(connection).expect(200).body
        assert np.array_equal(np.load(io.BytesIO(body)), array)

    @pytest.mark.needs_gpu
    def test_the_end_of_a_buffer_past_2_gib(self, client):
        tail = np.arange(1, 9, dtype=np.float32).tobytes()
        chunks = iter([*[bytes(1 << 20)] * 2048, tail])
        client.request("PUT", X, chunks, format="raw", dtype="f32", shape=[2**29 + 8]).expect(201)
        reply = client.request("GET", X, format="raw", headers={"Range": "bytes=-64"})
        assert reply.expect(206).body == bytes(32) + tail
        assert client.run({"op": "reduce", "fn": "sum", "x": "x"})["result"] == 36

    def test_a_tebibyte_is_refused_before_its_body(self, client):
        target = f"{X}?format=raw&dtype=u8&shape={2**40}"
        with client.begin("PUT", target, {"Content-Length": 2**40}) as connection:
            Reply.read_from(connection).expect(413, 507)
