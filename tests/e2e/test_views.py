"""Reshape, slice, concat and copy, against NumPy."""

import itertools
import socket

import numpy as np
import pytest

from harness import Client, Reply, SlowJob

X = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


def same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


def test_reshape_keeps_the_order_of_any_view(client):
    client.put("x", X)
    for axes, shape in itertools.product([(0, 1, 2), (1, 0, 2)], [[-1], [2, -1, 1, 5], [4, 15]]):
        ops = [
            {"op": "transpose", "x": "x", "axes": axes},
            {"op": "reshape", "x": "_", "shape": shape},
            {"op": "slice", "x": "_", "slices": [[1, None]]},
        ]
        same(client.run({"ops": ops})["result"], X.transpose(axes).reshape(shape)[1:])


def test_reshape_of_one_element_or_none(client):
    same(client.compute("reshape", x=[[7]], shape=[]), np.array(7, np.float32))
    assert client.compute("reshape", x=X[:0], shape=[5, -1]).shape == (5, 0)


def test_slices_follow_python(client):
    x = np.arange(7, dtype=np.int32)
    client.put("x", x)
    ends = [None, -(2**63), -8, -7, -2, 0, 3, 6, 7, 2**63 - 1]
    cases = list(itertools.product(ends, ends, [None, 2, 9, 2**63 - 1, -1, -3, -(2**63)]))
    ops = [{"op": "slice", "x": "x", "slices": [s], "out": f"_{i}"} for i, s in enumerate(cases)]
    outputs = client.run({"ops": ops, "return": [op["out"] for op in ops]})
    for i, bounds in enumerate(cases):
        assert outputs[f"_{i}"].tolist() == x.tolist()[slice(*bounds)], bounds


def test_slices_of_several_axes(client):
    same(client.compute("slice", x=X, slices=[None, [1, 3]]), X[:, 1:3])
    same(client.compute("slice", x=X, slices=[[2, None, -1], None, [0, 5, 2]]), X[::-1, :, ::2])
    same(client.compute("slice", x=X, slices=[]), X)


def test_concat_along_each_axis(client):
    client.put("x", X)
    for axis in 0, 1, -1:
        client.put("empty", X.take([], axis))
        client.put("one", X.take([1], axis))
        result = client.compute("concat", xs=["x", "empty", "one", "x"], axis=axis)
        same(result, np.concatenate([X, X.take([1], axis), X], axis))


def test_concat_promotes(client):
    client.put("small", np.uint8([200]))
    client.put("signed", np.int8([-1, 2]))
    same(client.compute("concat", xs=["small", "signed", [300]]), np.int16([200, -1, 2, 300]))


def test_copy_changes_only_its_part(client):
    client.put("x", X)
    client.finish({"op": "copy", "x": [[[-1, -2]], [[-3, -4]]], "out": "x", "offset": [1, 3, 2]})
    expected = X.copy()
    expected[1:, 3, 2:4] = [[-1, -2], [-3, -4]]
    same(client.get("x"), expected)


def test_copy_may_overlap_its_source(client):
    x = np.arange(100_000, dtype=np.int32)
    client.put("x", x)
    shift = [
        {"op": "slice", "x": "x", "slices": [[0, -1]]},
        {"op": "copy", "x": "_", "out": "x", "offset": [1]},
    ]
    client.finish({"ops": shift})
    same(client.get("x"), np.concatenate([x[:1], x[:-1]]))


def test_no_other_name_sees_a_copy(client):
    client.put("x", np.float32([1, 2]))
    ops = [
        {"op": "reshape", "x": "x", "shape": [2], "out": "before"},
        {"op": "reshape", "x": "x", "shape": [2], "out": "other"},
        {"op": "copy", "x": [8], "out": "x"},
        {"op": "copy", "x": [9], "out": "other", "offset": [1]},
    ]
    client.finish({"ops": ops})
    assert [client.get(name).tolist() for name in ("before", "x", "other")] == [
        [1, 2],
        [8, 2],
        [1, 9],
    ]

    client.finish({"ops": [{**ops[0], "out": "other"}, ops[3]]})
    assert [client.get(name).tolist() for name in ("x", "other")] == [[8, 2], [8, 9]]


def test_copy_needs_no_room_for_a_second_buffer(start_daemon):
    client = Client(start_daemon("--memory-limit", "64MiB").url)
    # An upload has no guard bytes, so under --guard-memory no job could take its memory over.
    client.finish({"op": "fill", "shape": [10 << 20], "out": "large"})
    for at in range(3):
        client.finish({"op": "copy", "x": [at + 1], "out": "large", "offset": [at]})
    assert client.compute("slice", x="large", slices=[[0, 4]]).tolist() == [1, 2, 3, 0]


def test_copy_does_not_reach_a_job_that_was_accepted_before_it(client):
    client.put("x", np.float32([1, 2]))
    with SlowJob(client):
        reader = client.submit({"op": "map", "expr": "x + 0"})
        writer = client.submit({"op": "copy", "x": [7], "out": "x"})
    assert client.wait(reader)["outputs"]["result"]["data"] == [1, 2]
    assert client.wait(writer)["state"] == "done"
    assert client.get("x").tolist() == [7, 2]


def test_copy_does_not_reach_a_download_that_began_before_it(client):
    count = 8 << 20  # More than the sockets and the staging memory hold between them.
    client.zeros("x", [count])
    with client.begin("GET", "/v1/buffers/x?format=raw") as download:
        assert download.recv(1, socket.MSG_PEEK)
        client.finish({"op": "copy", "x": [7], "out": "x", "offset": [count - 1]})
        assert Reply.read_from(download).expect(200).body == bytes(4 * count)
    assert client.compute("slice", x="x", slices=[[-2, None]]).tolist() == [0, 7]


def test_a_copy_that_never_starts_changes_nothing(client):
    client.put("x", np.float32([1, 2]))
    with SlowJob(client) as slow:
        ops = [{"op": "copy", "x": [7], "out": "x"}, slow.follower("y")]
        job = client.submit({"ops": ops})
    assert client.wait(job)["error"]["code"] == "dependency_failed"
    assert client.get("x").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("op", "fields", "code", "pointer", "word"),
    [
        ("reshape", {"shape": [7, -1]}, "shape_mismatch", "/shape", "60 elements"),
        ("reshape", {"shape": [0, -1]}, "shape_mismatch", "/shape", "60 elements"),
        ("reshape", {"shape": [-1, -1]}, "invalid_argument", "/shape", "only one"),
        ("reshape", {"shape": [-2, 30]}, "invalid_argument", "/shape", "-2"),
        ("reshape", {"shape": [60] + [1] * 9}, "invalid_argument", "/shape", "10 axes"),
        ("slice", {"slices": [[0, 1, 0]]}, "invalid_argument", "/slices", "step"),
        ("slice", {"slices": [None] * 4}, "invalid_argument", "/slices", "4 slices"),
        ("concat", {"xs": []}, "invalid_argument", "/xs", "at least one"),
        ("concat", {"xs": ["x", [1]]}, "shape_mismatch", "/xs/1", "[3,4,5]"),
        ("concat", {"xs": ["x", "y"]}, "not_found", "/xs/1", '"y"'),
        ("concat", {"xs": [1, 2]}, "invalid_argument", "/axis", "no axis 0"),
        ("copy", {}, "bad_request", "/out", "out"),
        ("copy", {"out": "y"}, "not_found", "/out", '"y"'),
        ("copy", {"out": "x", "x": [1]}, "shape_mismatch", "/x", "as many axes"),
        ("copy", {"out": "x", "x": {"dtype": "i8", "data": 1}}, "dtype_mismatch", "/x", "i8"),
        ("copy", {"out": "x", "offset": [0]}, "invalid_argument", "/offset", "each axis"),
        ("copy", {"out": "x", "offset": [0, -1, 0]}, "invalid_argument", "/offset", "-1"),
        ("copy", {"out": "x", "offset": [0, 0, 2**63 - 1]}, "shape_mismatch", "/offset", "axis 2"),
    ],
)
def test_refusals(client, op, fields, code, pointer, word):
    client.put("x", X)
    job = {"op": op, **({} if op == "concat" else {"x": "x"}), **fields}
    assert client.refused(job, code, word)["pointer"] == pointer
