"""Runs the WGSL in wgsl_samples/, which the translator's unit tests only compile."""

import struct
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal


def run(name, bindings, **fields):
    source = (Path(__file__).parent / "wgsl_samples" / f"{name}.wgsl").read_text()
    return {"op": "run", "source": source, "bindings": bindings, "groups": 1} | fields


def test_statements_and_operands_run_in_order(client):
    client.finish(run("statements", [{"out": "log", "shape": [39]}]))
    operands = [110, 943, 2, 5, 2, 3, 1, 6]
    switches = [10, 10, 20, 30, 20, 20, 6, 50, 7, 40]
    loops = [0, 3, 5, 6, -1, 8, -1, 10, -1, 12, -1, 14, 16, -1, 0, 2, 6, 1, 2]
    assert client.get("log").tolist() == [*operands, *switches, *loops, 3119, 0]


def test_pointers_lead_into_every_address_space(client):
    client.zeros("data", [2 + 9 * 5], "u32")
    scales = [[0, 100, 0, 0], [0, 200, 0, 0]]
    client.finish(run("pointers", ["data", scales], push={"first": 10}))

    cells = np.zeros((9, 5), np.uint32)
    total = 0
    for lane in range(8):
        rotated = [2, 3, 1]
        taken, rotated[lane % 3] = rotated[lane % 3], lane + 11
        cells[lane, 0] = np.float32(200 + 8 + taken).view(np.uint32)
        cells[lane, 1 + taken] = 1
        total -= rotated[0]
    cells[8, 2] = 1
    assert_array_equal(client.get("data"), [total % 2**32, -8 % 2**32, *cells.ravel()])


def test_stores_go_to_wgsls_offsets_and_leave_padding_alone(client):
    client.put("copy", np.full(320, 0xEE, np.uint8))
    client.put("open", np.array([0, *[9] * 15], np.uint32))
    given = {
        "flag": 1,
        "turn": [[1, 0], [2, 1]],
        "wide": [[1, 2], [3, 4], [5, 6]],
        "inner": [{"v": [7, 8, 9], "tail": 10, "x": -11}, {}],
        "h3": [12, 13, 14],
        "hm": [[1, 2, 3], [10, 20, 30]],
        "small": [15, 16, 3],
    }
    client.finish(run("layout", [given, "copy", "open"], push={"v": [1, 2, 4]}))

    expected = bytearray(b"\xee" * 320)
    for offset, layout, *values in [
        (0, "I", 1),
        (8, "10f", 1, 0, 2, 1, 1, 2, 3, 4, 5, 6),
        (64, "3fIi", 7, 8, 9, 10, -11),
        (128, "3fIi", 3, 6, 12, 4, 5),
        (192, "e", 2),
        (198, "4e", 2, 12, 13, 14),
        (256, "3e", 1, 2, 3),
        (264, "3e", 12, 24, 36),
        (272, "3f", 15, 16, 3),
    ]:
        struct.pack_into("<" + layout, expected, offset, *values)
    assert client.get("copy").tolist() == list(expected)
    assert client.get("open").tolist() == [0, *[9] * 11, 0, 0, 0, 9]


def test_an_override_sizes_workgroups_and_their_arrays(client, rng):
    a = rng.integers(-9, 9, (9, 13)).astype(np.float32)
    b = rng.integers(-9, 9, (13, 6)).astype(np.float32)
    client.put("a", a)
    client.put("b", b)
    bindings = ["a", "b", {"out": "c", "shape": [9, 6]}, {"m": 9, "n": 6, "k": 13}]
    job = run("matmul", bindings, groups=[2, 3], constants={"tile": 4})
    client.finish(job)
    assert_array_equal(client.get("c"), a @ b)
