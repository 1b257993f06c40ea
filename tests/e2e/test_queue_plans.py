"""A job that is sent again is neither parsed nor planned again, unless its plan no longer holds."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import Client, tensor_to_array
from harness.kernels import NAMESPACE, SCALE, put_kernel
from harness.slow_job import invalidate

ADD = {"op": "map", "expr": "x + 1"}


def plans_made(client, action):
    before = client.stats()["plans"]["misses"]
    action()
    return client.stats()["plans"]["misses"] - before


def check_add(client, x):
    assert_array_equal(client.run(ADD)["result"], x + 1, strict=True)


def post(client, body, **query):
    return client.request("POST", "/v1/jobs", body, **query)


def results(reply):
    return [tensor_to_array(job["outputs"]["result"]).tolist() for job in reply.expect(200).json()]


def test_a_plan_is_made_once_and_sees_new_contents(client):
    for made, x in [(1, np.float32([1, 2])), (0, np.float32([3, 4]))]:
        client.put("x", x)
        assert plans_made(client, lambda x=x: check_add(client, x)) == made
    hits = client.stats()["plans"]["hits"]
    assert results(post(client, [ADD] * 3)) == [[4, 5]] * 3
    assert client.stats()["plans"]["hits"] == hits + 3


def test_another_shape_or_dtype_gets_another_plan(client):
    for x in (
        np.float32([1, 2]),
        np.float32([1, 2, 3]),
        np.float32([[1, 2, 3]]),
        np.int32([[1, 2, 3]]),
    ):
        client.put("x", x)
        check_add(client, x)


def test_a_buffer_that_has_gone_or_is_invalid_is_refused(client):
    x = np.float32([1, 2])
    client.put("x", x)
    check_add(client, x)
    client.delete("x")
    client.refused(ADD, "not_found", '"x"')

    client.put("index", np.int64([0, 2]))
    client.finish({"op": "transpose", "x": x.tolist(), "out": "x"})
    ops = [{"op": "gather", "x": [1, 2], "index": "index"}, {"op": "copy", "x": "_", "out": "x"}]
    failed = client.wait(client.submit({"ops": ops}))
    client.refused(ADD, "buffer_invalid", failed["id"])
    client.put("x", x)
    assert plans_made(client, lambda: check_add(client, x)) == 0


def test_a_name_that_is_only_freed_counts_too(client):
    client.zeros("x", [1])
    client.finish({"op": "free", "x": "x"})
    client.refused({"op": "free", "x": "x"}, "not_found")


def test_a_batch_changes_what_its_own_repeats_see(client):
    fills = [{"op": "fill", "shape": [size], "value": size, "out": "x"} for size in (1, 2)]
    jobs = post(client, [fills[0], ADD, fills[1], ADD, fills[0], ADD]).expect(200).json()
    assert [job["outputs"]["result"]["data"] for job in jobs[1::2]] == [[2], [3, 3], [2]]
    assert client.refused([ADD, {"op": "free", "x": "x"}, ADD], "not_found")["pointer"] == "/2/expr"


def test_namespaces_share_nothing(client):
    other, x = Client(client.url, f"{client.namespace}.other"), np.float32([1, 2])
    client.put("x", x)
    check_add(client, x)
    other.refused(ADD, "not_found", other.namespace)
    other.put("x", 2 * x)
    assert plans_made(client, lambda: check_add(other, 2 * x)) == 1
    other.delete("x")


def test_explaining_and_running_do_not_share_a_plan(client):
    client.zeros("x", [2])
    client.finish(ADD)
    assert post(client, ADD, explain=True).expect(200).json()["steps"][0]["ops"] == [0]


def test_a_plan_follows_the_name_of_a_users_kernel(daemon):
    client = Client(daemon.url, NAMESPACE)
    job = {
        "op": "run",
        "kernel": "followed",
        "bindings": [[1, 2], {"out": "_y", "shape": [2]}],
        "push": {"n": 2, "factor": 3},
        "threads": 2,
        "return": ["_y"],
    }
    put_kernel(client, "followed", SCALE)
    assert client.run(job)["_y"].tolist() == [3, 6]
    assert plans_made(client, lambda: client.run(job)) == 0
    put_kernel(client, "followed", SCALE.replace("x[i] * factor", "x[i] + factor"))
    assert client.run(job)["_y"].tolist() == [4, 5]
    client.request("DELETE", "/v1/kernels/followed").expect(204)
    client.refused(job, "not_found", "followed")


def test_workers_share_plans_while_the_shape_changes(client):
    """Each batch is long enough for a worker, and replaces the plan that the others are using."""

    def add_to(size):
        fill = {"op": "fill", "shape": [size], "value": size, "out": "x"}
        jobs = post(client, [fill, *[{**ADD, "label": "long" * 250}] * 30]).expect(200).json()
        assert all(job["outputs"]["result"]["data"] == [size + 1] * size for job in jobs[1:])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_to, [2, 3, 4] * 8))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[JOB,\n JOB,]", "line 2, column"),
        ("[JOB,\n JOB JOB]", "line 2, column"),
        ('[JOB,\n {"op":1,"op":2}]', "line 2, column"),
        ("[JOB]\n,JOB]", "line 2, column"),
        ("[JOB,\n\ufeffJOB]", "line 2, column"),
        ("[JOB,[JOB]]", "a job, which is an object"),
    ],
)
def test_known_jobs_do_not_excuse_the_text_around_them(client, body, words):
    client.zeros("x", [1])
    assert results(post(client, f"\ufeff [ {json.dumps(ADD)} ]\n")) == [[1]]
    post(client, body.replace("JOB", json.dumps(ADD))).problem("bad_request", words)


def test_a_job_that_has_come_often_still_sees_each_change_to_its_buffers(client):
    def repeat_then(change):
        client.put("x", np.float32([1, 2, 3]))
        for _ in range(3):
            check_add(client, np.float32([1, 2, 3]))
        change()

    repeat_then(lambda: client.delete("x"))
    client.refused(ADD, "not_found", '"x"')
    repeat_then(lambda: client.finish({"op": "free", "x": "x"}))
    client.refused(ADD, "not_found", '"x"')
    repeat_then(lambda: invalidate(client, "x"))
    client.refused(ADD, "buffer_invalid", '"x"')
    repeat_then(lambda: client.put("x", np.int8([4, 5, 6])))
    check_add(client, np.int8([4, 5, 6]))
    repeat_then(lambda: (client.delete("x"), client.put("x", np.float32([7, 8, 9]))))
    check_add(client, np.float32([7, 8, 9]))
