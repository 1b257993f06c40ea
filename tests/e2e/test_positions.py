"""Positions that are known only at run time, and updates in place."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import DTYPES, Client, states
from harness.programs import call, put_program


def put_changeable(client, name, array):
    """Under --guard-memory, only a buffer that a job wrote can be changed in place."""
    client.put(name, array)
    client.finish({"op": "reshape", "x": name, "shape": list(array.shape), "out": name})


def fails(client, job, *words):
    document = client.wait(client.submit(job))
    assert states([document]) == ["index_out_of_range"], document
    for word in words:
        assert str(word) in document["error"]["detail"]
    return document["error"]


@pytest.mark.parametrize("dtype", ["f16", "f64", "u8", "i32"])
@pytest.mark.parametrize(
    ("part", "offset"),
    [((2, 1, 8), [0, "p", 0]), ((1, 3, 4), [1, "p", 4]), ((2, 2, 3), [0, "q", "p"])],
)
def test_copy_and_slice_at_named_positions(client, rng, dtype, part, offset):
    whole = rng.integers(0, 200, (2, 7, 8)).astype(DTYPES[dtype])
    put_changeable(client, "whole", whole)
    for p, q in (0, 5), (4, 1):
        x = rng.integers(0, 200, part).astype(whole.dtype)
        client.put("x", x)
        client.put("p", np.int32(p))
        client.put("q", np.uint64([q]))
        starts = [{"p": p, "q": q}.get(entry, entry) for entry in offset]
        window = tuple(slice(at, at + size) for at, size in zip(starts, part, strict=True))
        slices = [{"start": at, "size": size} for at, size in zip(offset, part, strict=True)]
        ops = [
            {"op": "slice", "x": "whole", "slices": slices, "out": "_old"},
            {"op": "copy", "x": "x", "out": "whole", "offset": offset},
        ]
        assert_array_equal(client.run({"ops": ops, "return": ["_old"]})["_old"], whole[window])
        whole[window] = x
        assert_array_equal(client.get("whole"), whole, strict=True)


def test_a_position_that_a_loop_advances(client):
    body = [
        {"op": "map", "expr": "f32(_at * _at)", "out": "_square"},
        {"op": "reshape", "x": "_square", "shape": [1]},
        {"op": "copy", "x": "_", "out": "_squares", "offset": ["_at"]},
        {"op": "map", "expr": "_at + 1", "out": "_at"},
    ]
    start = [
        {"op": "fill", "shape": [], "dtype": "i32", "out": "_at"},
        {"op": "fill", "shape": [5], "out": "_squares"},
    ]

    def job(turns):
        return {
            "ops": [*start, {"op": "repeat", "max": turns, "ops": body}],
            "return": ["_squares"],
        }

    assert client.run(job(5))["_squares"].tolist() == [0, 1, 4, 9, 16]
    fails(client, job(6), "is 5", "0 to 4")


def test_a_seed_by_name(client):
    for seed in 7, -1:
        client.put("seed", np.int32(seed))
        named = client.run({"op": "random", "shape": [9], "seed": "seed"})["result"]
        assert_array_equal(
            named, client.run({"op": "random", "shape": [9], "seed": seed})["result"]
        )


@pytest.mark.parametrize("position", [np.int8(-1), np.int64(4), np.int64(2**32), np.uint64(2**63)])
def test_a_position_out_of_range_fails_the_job_and_changes_nothing(client, position):
    for name in "ab":
        put_changeable(client, name, np.arange(5, dtype=np.float32))
    client.put("p", position)
    copies = [{"op": "copy", "x": [8, 9], "out": name, "offset": ["p"]} for name in "ab"]
    assert fails(client, {"ops": copies}, position, "0 to 3")["pointer"] == "/ops/0"
    fails(client, {"op": "slice", "x": "a", "slices": [{"start": "p", "size": 2}]}, position)
    assert [client.get(name).tolist() for name in "ab"] == [[0, 1, 2, 3, 4]] * 2


@pytest.mark.parametrize(
    "write",
    [
        {"op": "copy", "x": "_", "out": "x", "offset": ["p"]},
        {"op": "scatter", "x": "x", "index": [1], "updates": "_", "out": "x"},
        {"op": "scatter_add", "x": "x", "index": [1], "updates": "_", "out": "x"},
    ],
    ids=lambda op: op["op"],
)
def test_an_earlier_failure_stops_a_write_in_place_and_a_later_one_does_not_hide_it(client, write):
    put_changeable(client, "x", np.float32([1, 2, 3]))
    client.put("p", np.int32(1))
    fails(client, {"ops": [{"op": "gather", "x": [5.0], "index": [1]}, write]})
    assert client.get("x").tolist() == [1, 2, 3]
    unread = {"op": "gather", "x": [5.0], "index": [1], "out": "_late"}
    good = {"op": "gather", "x": [5.0], "index": [0]}
    fails(client, {"ops": [unread, good, write, {"op": "map", "expr": "_late + 1"}]})
    assert client.get("x").tolist() == [1, 2, 3]
    later = {"op": "gather", "x": "x", "index": [3]}
    fails(client, {"ops": [good, write, later]}, "invalid: x")
    client.request("GET", "/v1/buffers/x").problem("buffer_invalid")


WINDOW = {"op": "slice", "x": "log", "slices": [{"start": "at", "size": 2}]}
ATTEND = {"op": "attention", "q": [[[1, 0]]], "k": "_keys", "v": "_keys", "length": "_length"}
LATER_CHECKS = {
    "a window": [WINDOW],
    "arithmetic": [{"op": "map", "expr": "at + step - 1", "out": "at"}, WINDOW],
    "in a loop": [
        {"op": "fill", "shape": [2, 2], "out": "_sum"},
        {
            "op": "repeat",
            "max": 2,
            "ops": [WINDOW, {"op": "map", "expr": "_sum + _", "out": "_sum"}],
        },
        {"op": "map", "expr": "_sum"},
    ],
    "a length": [
        {"op": "map", "expr": "at + 2", "out": "_length"},
        {"op": "reshape", "x": "log", "shape": [1, 4, 2], "out": "_keys"},
        ATTEND,
        ATTEND | {"q": "_"},
    ],
}


@pytest.mark.parametrize("offset", ["at", 3])
@pytest.mark.parametrize("later", LATER_CHECKS.values(), ids=LATER_CHECKS)
def test_a_bad_argument_is_found_before_the_first_write(client, later, offset):
    put_changeable(client, "log", np.zeros((4, 2), np.float32))
    client.put("step", np.int32(1))
    write = {"op": "copy", "x": [[5, 6]], "out": "log", "offset": [offset, 0]}
    put_program(client, "p", {"params": {"at": {"dtype": "i32"}}, "ops": [write, *later]})
    assert "invalid" not in fails(client, call("p", at=3))["detail"]
    assert not client.get("log").any()
    assert client.run(call("p", at=2))["result"].any()
    assert client.get("log")[2 if offset == "at" else offset].tolist() == [5, 6]


def test_layers_share_their_early_checks(client):
    client.put("at", np.int32(1))
    client.put("length", np.int32(2))
    ops = []
    for cache in "abc":
        client.zeros(cache, (1, 4, 2))
        ops.append(
            {"op": "copy", "x": "_" if ops else [[[1, 2]]], "out": cache, "offset": [0, "at", 0]}
        )
        ops.append(ATTEND | {"k": cache, "v": cache, "length": "length"})
    plan = client.request("POST", "/v1/jobs", {"ops": ops}, explain=True).expect(200).json()
    kernels = [step["kernel"] for step in plan["steps"]]
    assert (kernels[:2], kernels.count("position")) == (["position"] * 2, 2)


def test_a_bad_position_changes_nothing_in_a_job_with_a_loop(client):
    write = {"op": "copy", "x": [9], "out": "x", "offset": ["p"]}
    advance = {"op": "map", "expr": "p + 1", "out": "p"}
    put_changeable(client, "x", np.float32([1, 2, 3]))
    client.put("p", np.int32(1))
    loop = {"op": "repeat", "max": 3, "ops": [advance]}
    fails(client, {"ops": [loop, write, loop]}, "is 4")
    assert client.get("x").tolist() == [1, 2, 3]
    fails(client, {"ops": [loop | {"ops": [write, advance]}]}, "is 3")
    assert client.get("x").tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"op": "copy", "x": [1], "out": "x", "offset": ["real"]}, "dtype_mismatch", ['"real"']),
        ({"op": "copy", "x": [1], "out": "x", "offset": ["pair"]}, "shape_mismatch", ['"pair"']),
        ({"op": "copy", "x": [1], "out": "x", "offset": ["1"]}, "bad_request", ["an integer"]),
        ({"op": "random", "shape": [1], "seed": "absent"}, "not_found", ['"absent"']),
        ({"op": "slice", "x": "x", "slices": [{"start": 0}]}, "bad_request", ['"size"']),
        ({"op": "slice", "x": "x", "slices": [{"start": 0, "size": 4}]}, "shape_mismatch", ["4"]),
        ({"op": "slice", "x": "x", "slices": [{"start": 2, "size": 2}]},
          "index_out_of_range", ["2"]),
    ],
)  # fmt: skip
def test_refusals(client, fields, code, words):
    client.put("x", np.float32([1, 2, 3]))
    client.put("real", np.float32(1))
    client.put("pair", np.int32([0, 1]))
    client.refused(fields, code, *words)


@pytest.mark.parametrize("dtype", ["f16", "f64", "i8", "u32", "bool"])
@pytest.mark.parametrize(("shape", "axis"), [((40,), 0), ((40, 8), 0), ((3, 40, 5), 1)])
def test_scatters_in_place(client, rng, dtype, shape, axis):
    x = rng.integers(0, 3, shape).astype(DTYPES[dtype])
    put_changeable(client, "x", x)
    for op, count in itertools.product(["scatter", "scatter_add"], [1, 35]):
        index = rng.choice([-40, 3, 3, 3, 17, 39], count)
        updates = rng.integers(0, 3, (*shape[:axis], count, *shape[axis + 1 :])).astype(x.dtype)
        client.put("index", index)
        client.put("updates", updates)
        client.finish(
            {"op": op, "x": "x", "index": "index", "updates": "updates", "axis": axis, "out": "x"}
        )
        rows, given = np.moveaxis(x, axis, 0), np.moveaxis(updates, axis, 0)
        for i, row in enumerate(index):
            rows[row] = given[i] if op == "scatter" else rows[row] + given[i]
        assert_array_equal(client.get("x"), x, strict=True)


def test_scatter_into_a_copy_where_the_last_of_many_wins(client, rng):
    x, index = np.zeros(50, np.int32), rng.integers(0, 40, 20_000)
    result = client.compute("scatter", x=x, index=index, updates=np.arange(20_000, dtype=np.int32))
    assert result.tolist() == [np.flatnonzero(index == row)[-1] for row in range(40)] + [0] * 10
    client.put("x", x)
    assert client.run({"op": "scatter", "x": "x", "index": [1], "updates": 7})["result"][1] == 7
    assert not client.get("x").any()


@pytest.mark.parametrize("op", ["scatter", "scatter_add"])
def test_a_bad_index_leaves_every_row_as_it_was(client, op):
    put_changeable(client, "x", np.float32([1, 2, 3, 4]))
    fails(client, {"op": op, "x": "x", "index": [0, 4], "updates": 9, "out": "x"}, "index 4")
    assert client.get("x").tolist() == [1, 2, 3, 4]


def test_an_update_needs_no_room_for_a_second_copy(start_daemon):
    client = Client(start_daemon("--memory-limit", "24MiB").url)
    client.finish({"op": "fill", "shape": [1 << 16, 64], "out": "table"})
    client.put("p", np.int32(9))
    ops = [
        {"op": "gather", "x": "table", "index": [9, 5], "out": "_rows"},
        {"op": "map", "expr": "_rows + 1"},
        {"op": "scatter", "x": "table", "index": [5, 9], "updates": "_", "out": "table"},
        {"op": "scatter_add", "x": "table", "index": [9], "updates": 10, "out": "table"},
        {"op": "slice", "x": "table", "slices": [{"start": "p", "size": 1}]},
        {"op": "copy", "x": "_", "out": "table", "offset": [0, 0]},
    ]
    for _ in range(2):
        client.finish({"ops": ops})
    rows = client.run({"op": "slice", "x": "table", "slices": [[0, 10], [0, 1]]})["result"]
    assert rows.ravel().tolist() == [12, 0, 0, 0, 0, 12, 0, 0, 0, 12]


def test_work_that_is_fused_into_a_later_step_still_reads_the_old_rows(client):
    put_changeable(client, "x", np.float32([1, 2, 3]))
    ops = [
        {"op": "map", "expr": "x * 2", "out": "_before"},
        {"op": "scatter", "x": "x", "index": [0], "updates": 7, "out": "x"},
        {"op": "map", "expr": "_before + x"},
    ]
    assert client.run({"ops": ops})["result"].tolist() == [9, 6, 9]
