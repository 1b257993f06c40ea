"""Random jobs against NumPy. E2E_GRAPHS sets how many.

Each runs fused and unfused, and then with other numbers and names, when it may reuse its plan.
"""

import base64
import json
import os
import re

import numpy as np
import pytest

from harness.client import tensor_to_array
from harness.programs import put_program
from harness.random_job import RandomJob, RandomUpdateJob
from harness.random_products import RandomProductJob

PARTS = 12


def upload(client, inputs):
    for name, value in inputs.items():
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


def check(client, job, inputs, values, returned):
    case = f"of {json.dumps(job)} on { {name: (x.dtype, x.shape) for name, x in inputs.items()} }"
    upload(client, inputs)
    outputs = client.finish(job).get("outputs", {})
    assert list(outputs) == returned, case
    for name, tensor in outputs.items():
        values[name].check(tensor_to_array(tensor), tensor["dtype"], f"{name} {case}")

    assert set(client.names()) == {name for name in values if name[0] != "_"}, case
    for name in client.names():
        dtype = client.info(name)["dtype"]
        array = client.get(name, dtype="f32" if dtype == "bf16" else dtype)
        values[name].check(array, dtype, f"{name} {case}")
    empty(client)


def rename(text, template):
    return re.sub(r"\b(in|out)\d+\b", template, text)


def check_job(client, made, job, template=r"\g<0>"):
    """The template gives the buffers other names."""
    job = json.loads(rename(json.dumps(job | {"ops": made.ops}), template))
    inputs, values = (
        {rename(name, template): value for name, value in named.items()}
        for named in (made.inputs, made.values)
    )
    check(client, job, inputs, values, job["return"])


def inline(value):
    array = value.array
    if value.dtype == "bf16":
        array = (array.view(np.uint32) >> 16).astype(np.uint16)
    text = base64.b64encode(array.tobytes()).decode()
    return {"dtype": value.dtype, "shape": value.shape, "base64": text}


def check_program(client, made, job):
    """Each input is a parameter, whose argument is inline or the name of a buffer."""
    params = {
        name: {"dtype": x.dtype, "shape": [made.pick([n, f"n{n}"]) for n in x.shape]}
        for name, x in made.inputs.items()
    }
    stored = {name: f"stored.{name}" for name in params if made.chance(0.5)}
    args = {name: stored.get(name) or inline(value) for name, value in made.inputs.items()}
    inputs = {stored[name]: made.inputs[name] for name in stored}
    values = {stored.get(name, name): x for name, x in made.values.items()}
    values = {name: x for name, x in values.items() if name not in params}
    program = job | {"ops": made.ops, "params": params}
    put_program(client, "p", program)
    print("the program is", json.dumps(program))
    check(client, {"program": "p", "args": args}, inputs, values, job["return"])


def check_every_way(client, made, unfused):
    job = job_of(made)
    check_job(client, made, job)
    if unfused:
        check_job(client, made, job_of(made, fuse=False))
    made.vary()
    check_job(client, made, job, r"\g<0>_again")
    made.vary()
    check_program(client, made, job)


@pytest.mark.parametrize("part", range(PARTS))
def test_random_jobs_match_numpy(client, device, rng, part):
    # On a CPU device, compiling a job's kernels takes seconds.
    on_cpu = device["type"] == "cpu"
    count = int(os.environ.get("E2E_GRAPHS", 2 if on_cpu else 120))
    if part >= count:
        pytest.skip("E2E_GRAPHS asks for fewer jobs")
    for _ in range(part, count, PARTS):
        made = RandomJob(np.random.default_rng(rng.integers(2**63)), 12)
        check_every_way(client, made, unfused=True)


@pytest.mark.parametrize(
    ("kind", "length"),
    [(RandomUpdateJob, 7), pytest.param(RandomProductJob, 1, marks=pytest.mark.exhaustive)],
    ids=["updates", "products"],
)
def test_random_work_of_one_kind_matches_numpy(client, device, rng, kind, length):
    for _ in range(int(os.environ.get("E2E_GRAPHS", 2 if device["type"] == "cpu" else 40))):
        made = kind(np.random.default_rng(rng.integers(2**63)), length)
        check_every_way(client, made, unfused=False)


def test_long_random_jobs_are_planned(client, rng):
    for kind in [RandomJob, RandomProductJob, RandomUpdateJob] * 4:
        made = kind(rng, 60)
        upload(client, made.inputs)
        job = job_of(made)
        fused, unfused = (
            client.request("POST", "/v1/jobs", {**job, "fuse": fuse}, explain=True)
            .expect(200)
            .json()
            for fuse in (True, False)
        )
        assert len(fused["steps"]) <= len(unfused["steps"]), job
        empty(client)
