"""Users' long loops give the right sum, or fail their job on a driver that cuts them short."""

import json

import pytest

from harness import Client
from harness.kernels import put_kernel, spirv_counter

SUM = """#version 450
layout(local_size_x = 2) in;
layout(binding = 0) buffer Y { uint y[]; };
layout(push_constant) uniform Push { uint outer, inner; };

void main()
{
    uint sum = 0;
    for (uint i = 0; i < outer; i++) {
        for (uint k = 0; k < inner; k++)
            sum = sum * 3 + 1;
        if (i + 1 == outer) {
            y[gl_LocalInvocationID.x] = sum;
            return;
        }
    }
}
"""

UNIFORM_BOUND = """struct Size { n: u32 }
@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1) fn main() {
    for (var i = 0u; i < size.n; i++) {
        for (var k = 0u; k < size.n; k++) {
            for (var m = 0u; m < size.n; m++) { y[(i + k + m) % 2u] += i * k + m; }
        }
    }
}
"""


@pytest.fixture(scope="module")
def tested(launcher):
    """A client of a daemon that has run its self-test."""
    daemon = launcher.start(env={"GPUSERVE_SKIP_SELF_TEST": "false"})
    yield Client(daemon.url)
    daemon.stop()


def run(client, *inputs, **fields):
    op = {"op": "run", "groups": 1, "bindings": [*inputs, {"out": "_y", "shape": [2]}]} | fields
    return client.request("POST", "/v1/jobs", json.dumps(op | {"return": ["_y"]})).json()


def test_a_long_loop_is_never_cut_silently(tested):
    assert [binding["name"] for binding in put_kernel(tested, "sum", SUM)["bindings"]] == ["Y"]
    cuts = not tested.device()["features"]["long_loops"]["enabled"]
    for outer, inner in (1, 300_000), (600, 600), (1, 65_536), (1, 65_000), (200, 200):
        job = run(tested, kernel="sum", push={"outer": outer, "inner": inner})
        if cuts and outer * inner > 65_535:
            assert job.get("error", job)["code"] == "unsupported", job
            assert "65,535" in job.get("error", job)["detail"]
        else:
            expected = (pow(3, outer * inner, 2**33) - 1) // 2
            assert job["outputs"]["_y"]["data"] == [expected] * 2


def test_loops_may_take_their_bound_from_a_uniform(tested):
    for n in 2, 5:
        terms = [(i + k + m, i * k + m) for i in range(n) for k in range(n) for m in range(n)]
        expected = [sum(term for at, term in terms if at % 2 == half) for half in (0, 1)]
        assert run(tested, {"n": n}, source=UNIFORM_BOUND)["outputs"]["_y"]["data"] == expected


def test_an_older_module_runs_too(tested):
    put_kernel(tested, "count", spirv_counter())
    assert run(tested, kernel="count")["outputs"]["_y"]["data"] == [1, 0]
