"""Runs the programs in wgsl_programs/, and random ones, under both gpuserve and wgpu."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.wgsl_expressions import random_statements
from harness.wgsl_peer import Peer
from harness.wgsl_program import Program, read_programs

FILES = sorted((Path(__file__).parent / "wgsl_programs").glob("*.wgsl"))
ORDINARY = {"size_and_align", "overrides_by_name_and_id"}
PROGRAMS = [
    pytest.param(each, id=each.name, marks=[] if each.name in ORDINARY else pytest.mark.exhaustive)
    for file in FILES
    for each in read_programs(file)
]


@pytest.fixture(scope="module")
def peer(device):
    return Peer(device["name"])


def compare(client, peer, program, rng, tolerance):
    buffers = program.make_buffers(rng)
    expected, actual = peer.run(program, buffers), program.run(client, buffers)
    rows = actual["integer_rows"] | actual["float_rows"]
    assert rows.any(), "the program records nothing"
    assert not rows[-1].any(), "the program records too many rows"
    for name, ours in actual.items():
        theirs = expected[name].reshape(ours.shape)
        if name == "float_rows":
            assert_allclose(ours.view(np.float32), theirs.view(np.float32), tolerance, tolerance)
        else:
            assert_array_equal(ours, theirs, name)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_gives_what_it_does_under_wgpu(client, peer, program, rng):
    compare(client, peer, program, rng, tolerance=1e-5)


@pytest.mark.exhaustive
def test_random_expressions_give_what_they_do_under_wgpu(client, peer, rng, pytestconfig):
    for _ in range(pytestconfig.option.shaders):
        body = "\n".join(["fn test() {", *random_statements(rng, 24), "}\n"])
        print(body)
        compare(client, peer, Program("random", body), rng, tolerance=0)
