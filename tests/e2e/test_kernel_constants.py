"""Constants in a kernel's PUT, and that nothing is built for values that nobody chose."""

import json

import pytest

from harness import Client
from harness.gpuctl import Gpuctl
from harness.kernels import put_kernel

# With a workgroup of 1, a driver would unroll 6,144 iterations and the array would be empty.
UNROLLED = """#version 450
#extension GL_EXT_control_flow_attributes : enable
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint step = 1;
layout(binding = 0) buffer Y { uint y[]; };
shared uint spare[gl_WorkGroupSize.x / 32];

void main()
{
    [[unroll]] for (uint i = 0; i < 6144; i += gl_WorkGroupSize.x)
        y[i + gl_LocalInvocationID.x] += step;
}
"""

SIZE = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint floats = 1;
layout(binding = 0) buffer Y { uint y[]; };
shared float room[floats];
void main() { room[0] = 0; y[0] = gl_WorkGroupSize.x + uint(room[0]); }
"""

OVERRIDES = """override width: u32;
override step: u32;
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(width) fn main() { y[0] = width * step; }
"""


def run_op(count=1, **fields):
    binding = {"out": "_y", "shape": [count]}
    return {"op": "run", "groups": 1, "bindings": [binding], "return": ["_y"]} | fields


def values(client, count=1, **fields):
    job = client.request("POST", "/v1/jobs", json.dumps(run_op(count, **fields))).expect(200).json()
    assert job["state"] == "done", job
    return set(job["outputs"]["_y"]["data"])


def defaults(kernel):
    return {constant["name"]: constant["default"] for constant in kernel["constants"]}


def test_a_workgroup_size_with_no_default_waits_for_a_run(client):
    assert put_kernel(client, "k", UNROLLED)["workgroup_size"] == [1, 1, 1]
    assert values(client, 6144, kernel="k", constants={"0": 1024}) == {1}
    assert values(client, 6144, source=UNROLLED, constants={"0": 1024, "step": 2}) == {2}


def test_a_run_that_gives_no_size_gets_1(client):
    put_kernel(client, "k", SIZE)
    assert values(client, kernel="k") == {1}


def test_defaults_beyond_the_device_do_not_count_once_they_are_replaced(client):
    source = SIZE.replace("floats = 1", "floats = 1000000")
    assert client.request("PUT", "/v1/kernels/k", source).json()["code"] == "unsupported"
    chosen = {"0": 2, "floats": 4}
    assert put_kernel(client, "k", source, constants=json.dumps(chosen))["shared_bytes"] == 16
    assert values(client, source=source, constants=chosen) == {2}


def test_the_constants_of_a_put_are_defaults_that_survive_a_restart(start_daemon, state_dir):
    daemon = start_daemon(state_dir=state_dir)
    kernel = put_kernel(Client(daemon.url), "k", UNROLLED, constants='{"0":1024, "step":3}')
    assert kernel["workgroup_size"] == [1024, 1, 1]
    assert defaults(kernel) == {"0": 1024, "step": 3}
    daemon.stop()

    client = Client(start_daemon(state_dir=state_dir).url)
    assert values(client, 6144, kernel="k") == {3}
    assert client.stats()["cache"]["disk_hits"] >= 1
    assert values(client, 6144, kernel="k", constants={"step": 5}) == {5}
    assert client.request("GET", "/v1/kernels/k", format="source").body.decode() == UNROLLED


def test_gpuctl_gives_some_overrides_and_a_run_the_rest(client, tmp_path):
    (tmp_path / "k.wgsl").write_text(OVERRIDES)
    gpuctl = Gpuctl(client.url, tmp_path, client.namespace)
    kernel = gpuctl.json("kernel", "put", "k", "k.wgsl", "--constants", '{"width":4}')
    assert defaults(kernel) == {"width": 4, "step": None}
    assert values(client, kernel="k", constants={"step": 3}) == {12}
    refusal = client.request("POST", "/v1/jobs", json.dumps(run_op(kernel="k"))).json()
    assert '"step" has no default' in refusal["detail"]


@pytest.mark.parametrize(
    ("constants", "words"),
    [('{"widht":1}', "width"), ('{"width":-1}', "u32"), ("[1]", "an object"), ("{", "JSON")],
)
def test_wrong_constants_are_refused(client, constants, words):
    reply = client.request("PUT", "/v1/kernels/k", OVERRIDES, constants=constants).expect(400, 422)
    assert "constants" in reply.json()["detail"]
    assert words in reply.json()["detail"]
    client.request("GET", "/v1/kernels/k").expect(404)


@pytest.mark.parametrize(
    ("encoding", "charset"),
    [("utf-8-sig", None), ("utf-16", None), ("utf-16-be", "utf-16be"), ("latin-1", "iso-8859-1")],
)
def test_a_source_is_read_by_its_bom_or_its_charset(client, encoding, charset):
    source = OVERRIDES.replace("step", "größe")
    headers = {"Content-Type": f"text/plain; charset={charset}"} if charset else {}
    reply = client.request("PUT", "/v1/kernels/k", source.encode(encoding), headers=headers)
    assert defaults(reply.expect(201).json()) == {"width": None, "größe": None}


def test_an_inline_source_may_start_with_a_bom(client):
    constants = {"width": 2, "step": 3}
    assert values(client, source="\ufeff" + OVERRIDES, constants=constants) == {6}
