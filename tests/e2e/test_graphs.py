"""Random jobs against NumPy, fused and unfused. E2E_GRAPHS sets how many."""

import json
import os

import numpy as np
import pytest

from harness.client import tensor_to_array
from harness.random_job import RandomJob
from harness.random_products import RandomProductJob

PARTS = 12


def upload(client, made):
    for name, value in made.inputs.items():
        client.put(name, value.array, dtype=value.dtype)


def job_of(made, **fields):
    """Few temporaries are asked for, since that keeps them from being folded away."""
    temporaries = [name for name in made.values if name.startswith("_")]
    read = json.dumps([{**op, "out": None, "indices": None} for op in made.ops])
    returned = [name for name in temporaries if name not in read or made.chance(0.1)]
    return {"ops": made.ops, "return": returned, "encoding": "base64", **fields}


def empty(client):
    for name in client.names():
        client.delete(name)


def check(client, made, job):
    inputs = {name: (value.dtype, value.shape) for name, value in made.inputs.items()}
    case = f"of {json.dumps(job)} on {inputs}"
    upload(client, made)
    outputs = client.finish(job).get("outputs", {})
    assert list(outputs) == job["return"], case
    for name, tensor in outputs.items():
        made.values[name].check(tensor_to_array(tensor), tensor["dtype"], f"{name} {case}")

    assert set(client.names()) == {name for name in made.values if name[0] != "_"}, case
    for name in client.names():
        dtype = client.info(name)["dtype"]
        array = client.get(name, dtype="f32" if dtype == "bf16" else dtype)
        made.values[name].check(array, dtype, f"{name} {case}")
    empty(client)


@pytest.mark.parametrize("part", range(PARTS))
def test_random_jobs_match_numpy(client, device, rng, part):
    # On a CPU device, compiling a job's kernels takes seconds.
    on_cpu = device["type"] == "cpu"
    count = int(os.environ.get("E2E_GRAPHS", 2 if on_cpu else 120))
    if part >= count:
        pytest.skip("E2E_GRAPHS asks for fewer jobs")
    for _ in range(part, count, PARTS):
        made = RandomJob(np.random.default_rng(rng.integers(2**63)), 12)
        for fuse in (True, False):
            check(client, made, job_of(made, fuse=fuse))


@pytest.mark.exhaustive
def test_random_work_around_a_product_matches_numpy(client, device, rng):
    for _ in range(int(os.environ.get("E2E_GRAPHS", 2 if device["type"] == "cpu" else 40))):
        made = RandomProductJob(np.random.default_rng(rng.integers(2**63)), 1)
        check(client, made, job_of(made))


def test_long_random_jobs_are_planned(client, rng):
    for kind in [RandomJob, RandomProductJob] * 5:
        made = kind(rng, 60)
        upload(client, made)
        job = job_of(made)
        fused, unfused = (
            client.request("POST", "/v1/jobs", {**job, "fuse": fuse}, explain=True)
            .expect(200)
            .json()
            for fuse in (True, False)
        )
        assert len(fused["steps"]) <= len(unfused["steps"]), job
        empty(client)
