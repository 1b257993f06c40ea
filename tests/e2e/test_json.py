"""Numbers in JSON reach their dtype exactly or are refused, and parsing takes bounded memory."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness import Client, assert_idle, eventually

MIB = 2**20
X = "/v1/buffers/x"


def stored(client, text, query=""):
    client.request("PUT", X + query, text).expect(200, 201)
    tensor = client.request("GET", X).json()
    return tensor["dtype"], tensor["data"]


def job(**fields):
    """The fields are JSON already, so that Python rounds none of their numbers."""
    return "{" + ",".join(f'"{key}":{text}' for key, text in fields.items()) + "}"


def result(client, text):
    tensor = client.request("POST", "/v1/jobs", text).expect(200).json()["outputs"]["result"]
    return tensor["dtype"], tensor["data"]


def beside(dtype, text):
    """A job whose last element is that bare number, in that dtype."""
    return job(op='"concat"', xs=f'[{{"dtype":"{dtype}","data":[0]}},[{text}]]')


@pytest.mark.parametrize(
    ("text", "dtype", "data"),
    [
        ("[1700000001,1700000060]", "f64", [1700000001, 1700000060]),
        ("[16777216,0.5,6.022e23]", "f32", [16777216, 0.5, 6.022e23]),
        ("[1700000001.0,0.1]", "f64", [1700000001, 0.1]),
        ("[1e300]", "f64", [1e300]),
        ("[[9007199254740993],[-1]]", "i64", [[2**53 + 1], [-1]]),
        ("[18446744073709551615,0]", "u64", [2**64 - 1, 0]),
    ],
)
def test_the_default_dtype_changes_no_whole_number(client, text, dtype, data):
    assert stored(client, text) == (dtype, data)
    assert stored(client, job(data=text)) == (dtype, data)
    assert result(client, job(op='"concat"', xs=f"[{job(data=text)}]")) == (dtype, data)


def test_numbers_that_no_dtype_holds_need_one_named(client):
    text = "[9007199254740993,0.5]"
    client.request("PUT", X, text).problem("invalid_argument", "9007199254740993", "name a dtype")
    assert stored(client, text, "?dtype=f64") == ("f64", [2**53, 0.5])


@pytest.mark.parametrize(
    ("dtype", "text"),
    [
        *[("f16", "70000"), ("bf16", "3.4e38"), ("f32", "-1e39"), ("f64", "1e999")],
        *[("i8", "128"), ("i16", "-32769"), ("i32", "2147483648"), ("i64", "9223372036854775808")],
        *[("u8", "-1"), ("u16", "65536"), ("u32", "4294967296"), ("u64", "-1")],
    ],
)
def test_a_value_that_does_not_fit_is_refused(client, dtype, text):
    tensor = job(dtype=f'"{dtype}"', data=f"[{text}]")
    for reply in [
        client.request("PUT", f"{X}?dtype={dtype}", f"[{text}]"),
        client.request("PUT", f"{X}?dtype={dtype}", job(data=f"[{text}]")),
        client.request("PUT", X, tensor),
        client.request("POST", "/v1/jobs", job(op='"transpose"', x=tensor)),
        client.request("POST", "/v1/jobs", beside(dtype, text)),
    ]:
        reply.problem("invalid_argument", dtype)
    assert client.names() == []


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [("f32", "1.0000000596046448", 1.0000001), ("f16", "1.00048828125000001", 1.001)],
)
def test_a_float_is_rounded_once(client, dtype, text, value):
    """The nearest f64 lies halfway between two values of the dtype, and would round down."""
    assert stored(client, f"[{text}]", f"?dtype={dtype}") == (dtype, [value])
    assert result(client, beside(dtype, text)) == (dtype, [0, value])


def test_doubles_of_any_size_are_exact(client, rng):
    values = rng.integers(0, 0x7FF << 52, 5000).view(np.float64)
    assert stored(client, json.dumps(values.tolist()), "?dtype=f64") == ("f64", values.tolist())


def test_null_is_a_missing_value(client):
    text = "[[1,null],[null,NaN]]"
    assert client.request("PUT", X, text).json()["missing"] == 2
    assert stored(client, text) == ("f32", [[1, "NaN"], ["NaN", "NaN"]])
    assert "missing" not in client.request("PUT", X, "[1]").json()
    assert result(client, job(op='"concat"', xs="[[1,null]]")) == ("f32", [1, "NaN"])
    client.request("PUT", X + "?dtype=i32", text).problem("invalid_argument", "null", "i32")


def test_pythons_non_finite_numbers_are_read(client):
    text = json.dumps([1.0, np.nan, -np.inf, np.inf])
    expected = ("f32", [1, "NaN", "-Infinity", "Infinity"])
    assert stored(client, text) == expected
    assert stored(client, "NaN", "?format=json") == ("f32", "NaN")
    assert result(client, job(op='"concat"', xs=f"[{text}]")) == expected
    assert result(client, job(op='"fill"', shape="1", value="-Infinity")) == ("f32", ["-Infinity"])
    client.refused(job(op='"arange"', stop="Infinity"), "bad_request", "stop", "not Infinity")


def memory(daemon, field):
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", status)[1])


@pytest.mark.exhaustive  # The sanitizers take memory of their own.
def test_parsing_takes_bounded_memory_and_gives_it_back(start_daemon):
    daemon = start_daemon("--max-held-bytes", "64M")
    empties = "[" + "{}," * 300_000 + "{}]"
    fields = "{" + ",".join(f'"{i}":{{}}' for i in range(100_000)) + "}"
    requests = 4 * [
        ("PUT", X, empties, 400),
        ("POST", "/v1/jobs", job(op='"transpose"', x=empties), 400),
        ("POST", "/v1/jobs", job(op='"run"', kernel='"absent"', push=empties), 404),
        ("POST", "/v1/jobs", job(op='"run"', kernel='"absent"', push=fields), 404),
    ]
    idle = memory(daemon, "VmRSS")
    Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")  # Resets the peak.
    with ThreadPoolExecutor(len(requests)) as pool:
        list(pool.map(lambda r: Client(daemon.url).request(*r[:3]).expect(r[3]), requests))
    assert memory(daemon, "VmHWM") - idle < 2 * 64 * MIB
    eventually(lambda: memory(daemon, "VmRSS") - idle < 16 * MIB)
    assert_idle(Client(daemon.url))


@pytest.mark.parametrize(
    ("body", "dtype"),
    [
        ({"dtype": "f32", "data": [1] * 600 + [70000]}, "f16"),
        ({"dtype": "i32", "data": [-70000]}, "f16"),
        ({"dtype": "f64", "data": [1e39]}, "f32"),
        ({"dtype": "f32", "base64": "ALiIRw=="}, "f16"),
    ],
)
def test_a_typed_tensor_is_not_converted_to_infinity(client, body, dtype):
    reply = client.request("PUT", X, body, dtype=dtype)
    reply.expect(422).problem("invalid_argument", f"too large for {dtype}")
    assert client.names() == []


def test_a_typed_tensor_is_otherwise_cast(client):
    assert stored(client, '{"dtype":"i32","data":[300,-1]}', "?dtype=u8") == ("u8", [44, 255])
    assert stored(client, '{"dtype":"f32","data":[300,-1]}', "?dtype=u8") == ("u8", [255, 0])
    special = '{"dtype":"f32","data":["Infinity","NaN",2]}'
    assert stored(client, special, "?dtype=f16") == ("f16", ["Infinity", "NaN", 2])


@pytest.mark.parametrize(
    "frame",
    [
        {"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}},
        {"a": {str(row): row for row in range(5000)}},
        {"data": {"0": 1, "1": 2}},
        [{"a": 1, "b": 3}, {"a": 2, "b": 4}],
        {"columns": ["a"], "index": [0, 1], "data": [[1], [2]]},
    ],
    ids=["columns", "long columns", "a column called data", "records", "split"],
)
def test_a_data_frame_is_told_what_to_send(client, frame):
    detail = client.request("PUT", X, frame).expect(400, 413).json()["detail"]
    assert detail.startswith("expected a nested array of numbers, or a tensor object")
    assert 'to_json(orient="values")' in detail
