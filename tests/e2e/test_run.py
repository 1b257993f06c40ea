"""The run op: users' kernels, among built-in ops."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import Client, SlowJob, tensor_to_array
from harness.kernels import BROKEN, NAMESPACE, SCALE, count, put_kernel, scale, spirv_counter

# Copies out its blocks' fields, the lengths that it sees and the size of its dispatch.
REPORT = """#version 450
layout(local_size_x = 2, local_size_y = 3) in;
struct Light { vec2 place; int power; };
layout(set = 2, binding = 7) uniform Scene {
    vec3 eye;
    mat3 turn;
    Light lights[2];
    float gains[2];
    uint out_;
} scene;
layout(set = 0, binding = 4) buffer Seen { float seen[]; };
layout(set = 0, binding = 1) buffer Measured { vec4 measured[]; };
layout(set = 0, binding = 2) buffer Idle { float idle[]; };
layout(set = 2, binding = 0) buffer Extra { int data; } extra;

void main()
{
    if (gl_GlobalInvocationID != uvec3(0))
        return;
    uvec3 grid = gl_NumWorkGroups;
    float values[] = {scene.eye.z, scene.turn[1][0], scene.turn[2][2], scene.lights[1].place.y,
                      scene.lights[1].power, scene.gains[1], scene.out_, extra.data,
                      measured.length(), grid.x, grid.y, grid.z};
    for (int i = 0; i < values.length(); i++)
        seen[i] = values[i];
}
"""

DIVIDE = """
struct Params { @size(12) skipped: u32, offset: i32 }
@group(0) @binding(0) var<storage> a: array<i32>;
@group(0) @binding(1) var<storage> b: array<i32>;
@group(0) @binding(2) var<storage, read_write> result: array<vec2<i32>>;
@group(1) @binding(0) var<uniform> params: Params;
@id(7) override width: u32;

@compute @workgroup_size(width)
fn divide(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&result) {
        result[id.x] = vec2(a[id.x] % b[id.x], a[id.x] / b[id.x]) + params.offset;
    }
}

@compute @workgroup_size(1)
fn idle() {}
"""

# Reads and writes on both sides of its buffers, and of an array in shared memory.
STRAY = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Near { uint near[]; };
layout(binding = 1) buffer Spoiled { uint spoiled[]; };
layout(binding = 2) buffer Seen { uint seen[]; };
shared uint common_[4];

void main()
{
    int i = int(gl_GlobalInvocationID.x), at = i - seen.length() / 2;
    seen[i] = near[at] | common_[at];
    spoiled[at] = 0xbad;
}
"""

ADD_BYTES = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer From { uint8_t from[]; };
layout(binding = 1) buffer Idle { uint8_t idle[]; };
layout(binding = 2) buffer To { uint8_t to[]; };
void main() { to[gl_LocalInvocationIndex] += from[gl_LocalInvocationIndex]; }
"""


@pytest.fixture
def client(daemon):
    client = Client(daemon.url, NAMESPACE)
    put_kernel(client, "scale", SCALE)
    put_kernel(client, "count", spirv_counter())
    yield client
    for name in client.names():
        client.delete(name)


def zeros(name, *shape, **fields):
    return {"out": name, "shape": list(shape), **fields}


def explain(client, job):
    return client.request("POST", "/v1/jobs", job, explain=True).expect(200).json()


def report(client, threads=1, **bindings):
    defaults = {"Seen": zeros("_seen", 12), "Measured": [], "scene": {}, "extra": 0}
    job = {"op": "run", "source": REPORT, "bindings": defaults | bindings, "threads": threads}
    return client.run(job | {"return": ["_seen"]})["_seen"].tolist()


def test_a_buffer_is_changed_in_place_and_only_where_the_kernel_stores(client):
    client.put("x", np.arange(1000, dtype=np.float32))
    client.put("y", np.full((4, 250), -1, np.float32))
    document = client.finish(scale("x", "y", 999, 2))
    assert (document["kernels"], document["dispatches"], document["outputs"]) == (["scale"], 1, {})
    assert_array_equal(client.get("y"), np.r_[np.arange(999) * 2, -1].reshape(4, 250))
    assert_array_equal(client.get("x"), np.arange(1000))


def test_bindings_by_name_inline_operands_and_new_buffers(client):
    bindings = {"y": zeros("y", 4), "X": {"data": [1, 2, 3]}}
    client.finish(scale(None, None, 3, 0.5, bindings=bindings))
    assert client.get("y").tolist() == [0.5, 1, 1.5, 0]
    assert client.info("y")["dtype"] == "f32"

    job = scale(7, zeros("_y", 1), 1, 3, push={"n": 1}, constants={"shift": -5})
    assert client.run(job | {"return": ["_y"]})["_y"].tolist() == [-5]


def test_views_and_fused_values_go_in_and_built_in_ops_read_what_comes_out(client, rng):
    a = rng.integers(-9, 9, (8, 64)).astype(np.float32)
    client.put("a", a)
    ops = [
        {"op": "transpose", "x": "a", "out": "_t"},
        {"op": "map", "expr": "a + a", "out": "_y"},
        scale("_t", "_y", 100, 2),
        {"op": "slice", "x": "a", "slices": [[1, 2]], "out": "_row"},
        scale("_row", "_y", 64, 3),
        {"op": "slice", "x": "a", "slices": [[2, 3], [1, 9]], "out": "_part"},
        scale("_part", "_y", 8, 5),
        {"op": "map", "expr": "_y + _y"},
    ]
    y = 2 * a.ravel()
    y[:100], y[:64], y[:8] = 2 * a.T.ravel()[:100], 3 * a[1], 5 * a[2, 1:9]
    assert_array_equal(client.run({"ops": ops})["result"], 2 * y.reshape(a.shape))

    # A slice that is one piece of memory is bound as it is, if a descriptor can start there.
    steps = explain(client, {"ops": ops})["steps"]
    assert [step["kernel"] for step in steps][-5:] == ["scale", "scale", "copy", "scale", "map"]
    assert [step["ops"] for step in steps if step["kernel"] == "scale"] == [[0, 2], [3, 4], [5, 6]]


def test_no_other_value_changes_with_the_one_that_is_bound(client):
    client.put("x", np.array([1, 2], np.float32))
    ops = [
        {"op": "reshape", "x": "x", "shape": [2], "out": "_before"},
        {"op": "reshape", "x": "x", "shape": [2], "out": "_view"},
        scale([5], "_view", 1, 1),
        scale("x", "x", 2, 10),
    ]
    outputs = client.run({"ops": ops, "return": ["_before", "_view"]})
    assert (outputs["_before"].tolist(), outputs["_view"].tolist()) == ([1, 2], [5, 2])
    assert client.get("x").tolist() == [10, 20]


def test_blocks_take_fields_by_name_or_numbers_in_order_or_a_buffer(client):
    scene = {
        "eye": [1, 2, 3],
        "turn": [[0, 0, 0], [4, 0, 0], [0, 0, 5]],
        "lights": [{}, {"place": [0, 6], "power": -7}],
        "gains": [0, 8.5],
        "out_": 9,
    }
    assert report(client, scene=scene, extra={"data": 10})[:8] == [3, 4, 5, 6, -7, 8.5, 9, 10]
    assert report(client, scene=list(range(21)))[:7] == [2, 6, 11, 16, 17, 19, 20]
    client.put("scene", np.arange(100_000, dtype=np.float32))
    assert report(client, scene="scene")[:4] == [2, 8, 14, 21]


def test_a_kernel_sees_its_buffers_own_length_and_the_whole_grid(client):
    assert report(client)[8:] == [0, 1, 1, 1]
    assert report(client, [5, 6, 2], Measured=[0] * 11)[8:] == [2, 3, 2, 2]
    client.zeros("big", [1000])
    assert report(client, Measured="big")[8] == 250


def test_wgsl_with_an_entry_point_and_an_override_that_has_no_default(client):
    document = put_kernel(client, "divide", DIVIDE, entry="divide")
    assert (document["language"], document["entry"]) == ("wgsl", "divide")
    assert document["constants"] == [{"name": "width", "type": "u32", "default": None}]

    bindings = {"a": [-11, 11, -11], "b": [7, -7, -7], "result": zeros("_r", 3, 2), "params": {}}
    job = {"op": "run", "kernel": "divide", "bindings": bindings, "threads": 3, "return": ["_r"]}
    client.refused(job, "invalid_argument", '"width" has no default')
    job["constants"] = {"width": 2}
    assert client.run(job)["_r"].T.tolist() == [[-4, 4, -4], [-1, -1, 1]]
    bindings["params"] = {"dtype": "i32", "data": [5, 6, 7, 8]}
    assert client.run(job)["_r"][0].tolist() == [4, 7]
    assert client.run(job | {"constants": {"7": 2}})["_r"][0].tolist() == [4, 7]
    client.refused(job | {"constants": {"7": 2, "width": 2}}, "invalid_argument", "name and its id")
    client.refused(job | {"constants": {"8": 2}}, "invalid_argument", 'no constant "8"')
    client.refused(job | {"constants": {"width": 1 << 20}}, "unsupported", 1 << 20)


def test_a_loop_stops_running_the_kernel_when_it_is_over(client):
    client.put("n", np.zeros(2, np.uint32))
    client.put("other", np.zeros(1, np.uint32))
    body = [
        count("n", 2),
        count(zeros("_fresh", 1), 1),
        {"op": "repeat", "max": 2, "ops": [count("other", 1)]},
        {"op": "reduce", "fn": "all", "expr": "n >= 5", "out": "_done"},
    ]
    job = {"op": "repeat", "max": 100, "until": "_done", "ops": body, "return": ["_fresh"]}
    document = client.finish(job)
    assert document["iterations"] == 5
    assert tensor_to_array(document["outputs"]["_fresh"]).tolist() == [1]
    assert (client.get("n").tolist(), client.get("other").tolist()) == ([5, 5], [10])


def test_a_loop_copies_a_buffer_each_turn_only_if_its_old_contents_are_read(client):
    client.put("n", np.zeros(1, np.uint32))
    job = {"op": "repeat", "max": 3, "ops": [count("n", 1), count("n", 1)]}
    steps = explain(client, job)["steps"]
    assert [step["kernel"] for step in steps] == ["copy", "count", "count", "loop_turn", "copy"]
    client.finish(job)
    assert client.get("n").tolist() == [6]

    job["ops"].insert(1, {"op": "reshape", "x": "n", "shape": [1], "out": "_between"})
    job["ops"].insert(0, {"op": "reshape", "x": "n", "shape": [1], "out": "_before"})
    outputs = client.run(job | {"return": ["_before", "_between", "n"]})
    assert [value.item() for value in outputs.values()] == [10, 11, 12]


def test_a_loop_mixes_a_kernel_with_copies_into_the_same_buffer(client):
    client.put("n", np.zeros(3, np.uint32))
    body = [count("n", 3), {"op": "copy", "x": [7], "out": "n", "offset": 1}, count("n", 2)]
    client.finish({"op": "repeat", "max": 4, "ops": body})
    assert client.get("n").tolist() == [8, 8, 4]


def test_each_turn_starts_from_the_same_value_from_before_the_loop(client):
    body = [{"op": "reshape", "x": "_start", "shape": [1], "out": "_n"}, count("_n", 1)]
    loop = {"op": "repeat", "max": 3, "ops": body}
    start = count(zeros("_start", 1), 1)
    for ops in [start, loop], [{"op": "repeat", "max": 2, "ops": [start, loop]}]:
        assert client.run({"ops": ops, "return": ["_n"]})["_n"].tolist() == [2]


def test_each_job_of_a_batch_sees_the_one_before(client):
    client.put("n", np.zeros(3, np.uint32))
    jobs = [count("n", 1 + i % 3, **{"return": ["n"]}) for i in range(30)]
    documents = client.request("POST", "/v1/jobs", jobs).expect(200).json()
    assert [each["outputs"]["n"]["data"][0] for each in documents] == list(range(1, 31))
    assert client.get("n").tolist() == [30, 20, 10]


def test_a_long_job_moves_between_buffers(client):
    ops = [count(zeros(name, 1), 1) for name in ["_a", "_b"]]
    ops += [count("_a", 1), count("_a", 1), count("_b", 1)] * 700
    outputs = client.run({"ops": ops, "return": ["_a", "_b"]})
    assert (outputs["_a"].tolist(), outputs["_b"].tolist()) == ([1401], [701])


def test_queued_jobs_keep_the_buffers_and_kernels_that_they_were_accepted_with(client):
    client.put("n", np.zeros(1, np.uint32))
    client.put("total", np.zeros(1, np.uint32))
    put_kernel(client, "passing", spirv_counter())
    with SlowJob(client):
        job = {"ops": [count("total", 1, kernel="passing")], "return": ["n", "total"]}
        held = client.submit(job | {"priority": -1})
        client.request("DELETE", "/v1/kernels/passing").expect(204)
        client.finish(count("n", 1, priority=1))
        assert client.poll(held)["state"] == "queued"
    outputs = client.wait(held)["outputs"]
    assert (outputs["n"]["data"], outputs["total"]["data"]) == ([0], [1])
    assert client.get("n").tolist() == [1]
    client.refused(job, "not_found", "passing")


def test_a_buffer_that_nobody_else_holds_is_updated_without_a_copy(start_daemon):
    client = Client(start_daemon("--memory-limit", "32MiB").url, NAMESPACE)
    put_kernel(client, "count", spirv_counter())
    client.finish(count(zeros("n", 5 << 20), 0))
    jobs = [{"ops": [count("n", 1), count("n", 2)]}] * 3
    documents = client.request("POST", "/v1/jobs", jobs).expect(200).json()
    assert [(each["state"], each["dispatches"]) for each in documents] == [("done", 2)] * 3
    assert client.get("n")[:3].tolist() == [6, 3, 0]


def test_a_kernel_that_strays_neither_sees_nor_changes_its_neighbours(client, device):
    if device["type"] != "cpu":
        pytest.skip("a fault here could take a shared GPU down")
    secret = np.full(1000, 0x5EC0, np.uint32)
    for name in ["before", "near", "between", "spoiled", "after"]:
        client.put(name, np.ones(3, np.uint32) if name in ("near", "spoiled") else secret)
    client.put("whole", np.r_[secret[:64], np.ones(3, np.uint32), secret])
    ops = [{"op": "slice", "x": "whole", "slices": [[64, 67]], "out": "_part"}]
    for near, seen in [("near", "_a"), ("_part", "_b")]:
        bindings = [near, "spoiled", zeros(seen, 8192)]
        ops.append({"op": "run", "source": STRAY, "bindings": bindings, "threads": 8192})

    for seen in client.run({"ops": ops, "return": ["_a", "_b"]}).values():
        assert set(seen.tolist()) <= {0, 1}
        assert seen[4096:4099].tolist() == [1, 1, 1]
    assert client.get("spoiled").tolist() == [0xBAD] * 3
    for name in ["before", "between", "after"]:
        assert_array_equal(client.get(name), secret)


def test_what_follows_an_odd_number_of_bytes_reads_as_zero(client):
    client.put("whole", np.arange(1, 9, dtype=np.uint8))
    client.put("sums", np.full(7, 10, np.uint8))
    part = {"op": "slice", "x": "whole", "slices": [[0, 5]], "out": "_part"}
    run = {"op": "run", "source": ADD_BYTES, "bindings": ["_part", None, "sums"], "groups": 1}
    steps = explain(client, {"ops": [part, run]})["steps"]
    assert len(steps) == 6, "each is zeroed and copied in, and one is copied out"
    client.finish({"ops": [part, run]})
    assert client.get("sums").tolist() == [11, 12, 13, 14, 15, 10, 10]
    client.finish({"ops": [part, {"op": "repeat", "max": 2, "ops": [run]}]})
    assert client.get("sums").tolist() == [13, 16, 19, 22, 25, 10, 10]


F64 = {"dtype": "f64", "data": [1]}
REFUSALS = [
    ({"kernel": None}, "bad_request", "/kernel", "neither"),
    ({"source": SCALE}, "bad_request", "/kernel", "both"),
    ({"kernel": "absent"}, "not_found", "/kernel", "PUT /v1/kernels/absent"),
    ({"kernel": "../x"}, "invalid_argument", "/kernel", "name"),
    ({"entry": "main"}, "invalid_argument", "/entry", "source"),
    ({"kernel": None, "source": "x", "language": "c"}, "invalid_argument", "/language", "wgsl"),
    ({"kernel": None, "source": " " * (1 << 20) + "x"}, "too_large", "/source", "1048576"),
    ({"out": "z"}, "invalid_argument", "/out", "no result"),
    ({"bindings": ["y"]}, "invalid_argument", "/bindings", "has 2: X, y"),
    ({"bindings": "y"}, "bad_request", "/bindings", "array"),
    ({"bindings": ["y"] * 65}, "invalid_argument", "/bindings", "64"),
    ({"bindings": {"y": "y"}}, "invalid_argument", "/bindings", '"X"'),
    ({"bindings": [None, "y"]}, "invalid_argument", "/bindings", '"X"'),
    ({"bindings": {"X": "y", "y/": "y"}}, "invalid_argument", "/bindings/y~1", 'mean "y"'),
    ({"bindings": ["absent", "y"]}, "not_found", "/bindings/0", "absent"),
    ({"bindings": [F64, "y"]}, "dtype_mismatch", "/bindings/0", "f64"),
    ({"bindings": [{"dtype": "i64", "data": [1]}, "y"]}, "dtype_mismatch", "/bindings/0", "i64"),
    ({"bindings": ["y", zeros("z", 2, dtype="u16")]}, "dtype_mismatch", "/bindings/1", "u16"),
    ({"bindings": ["y", zeros("z", 1, dtype="f16")]}, "dtype_mismatch", "/bindings/1", "f16"),
    ({"bindings": [{"x": [1]}, "y"]}, "invalid_argument", "/bindings/0", "no fixed size"),
    ({"bindings": ["y", {"out": "z"}]}, "bad_request", "/bindings/1/shape", "missing"),
    ({"bindings": ["y", zeros("z", -1)]}, "invalid_argument", "/bindings/1/shape", "-1"),
    ({"bindings": ["y", zeros("z", 1 << 40)]}, "out_of_memory", "/bindings/1/shape", "max_buffer"),
    ({"bindings": [zeros("y", 1), "y"]}, "invalid_argument", "/bindings/1", "both"),
    ({"push": {"factr": 1}}, "invalid_argument", "/push/factr", '"factor"'),
    ({"push": {"n": -1}}, "invalid_argument", "/push/n", "u32"),
    ({"push": {"n": 0.5}}, "invalid_argument", "/push/n", "0.5"),
    ({"push": {"n": [1, 2]}}, "shape_mismatch", "/push/n", "1 number"),
    ({"push": {"n": {}}}, "invalid_argument", "/push/n", "a number"),
    ({"push": {"n": "y"}}, "bad_request", "/push/n", "a string"),
    ({"constants": {"shif": 1}}, "invalid_argument", "/constants/shif", '"shift"'),
    ({"constants": {"shift": 1 << 31}}, "invalid_argument", "/constants/shift", "i32"),
    ({"constants": [1]}, "bad_request", "/constants", "object"),
    ({"threads": None}, "bad_request", "/threads", "neither"),
    ({"groups": 1}, "bad_request", "/threads", "both"),
    ({"threads": [1, 1, 1, 1]}, "invalid_argument", "/threads", "from 1 to 3"),
    ({"threads": -1}, "invalid_argument", "/threads", "-1"),
    ({"threads": [1, 1 << 62]}, "invalid_argument", "/threads", "along y"),
]


def test_what_is_wrong_is_refused_and_pointed_at(client):
    client.put("y", np.ones(1, np.float32))
    for fields, code, pointer, words in REFUSALS:
        problem = client.refused(scale([2], "y", 1, 1) | fields, code, words)
        assert problem["pointer"] == pointer, fields
    assert (client.names(), client.get("y").tolist()) == (["y"], [1])


def test_bytes_and_integers_as_wide_are_the_bits_of_floats(client):
    for dtype in np.uint8, np.int32:
        client.put("x", np.float32([1.5]).view(dtype))
        client.put("y", np.zeros(1, np.float32))
        client.run(scale("x", "y", 1, 2))
        assert client.get("y").tolist() == [3]


def test_sizes_are_held_against_the_kernel_and_the_device(client, device):
    bindings = {"Seen": [], "Measured": [], "scene": {"dtype": "u8", "data": [0]}, "extra": 0}
    job = {"op": "run", "source": REPORT, "bindings": bindings, "groups": 1}
    client.refused(job, "shape_mismatch", '"scene" needs at least 132')

    limits = device["limits"]
    client.refused(count([0], [1, 1, limits["max_workgroups"][2] + 1]), "invalid_argument", "limit")
    if limits["max_binding_bytes"] + 4 < limits["max_buffer_bytes"]:
        too_long = zeros("_n", limits["max_binding_bytes"] // 4 + 1)
        client.refused(count(too_long, 1), "invalid_argument", "max_binding_bytes")


def test_a_source_that_does_not_compile_refuses_its_whole_batch(client):
    jobs = [count(zeros("n", 1), 1), {"ops": [{"op": "run", "source": BROKEN, "groups": 1}]}]
    problem = client.refused(jobs, "compile_error")
    assert problem["pointer"] == "/1/ops/0/source"
    assert problem["diagnostics"][0]["line"] == 5
    assert client.names() == []
