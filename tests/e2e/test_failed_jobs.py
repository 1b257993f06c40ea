"""A job that fails or is cancelled leaves every buffer as it was, unless it wrote that in place."""

import numpy as np
import pytest

from harness import Client, Reply, endless_ops, eventually, states

BAD_GATHER = {"op": "gather", "x": [1, 2], "index": [2], "out": "bad"}
IN_PLACE = {"op": "copy", "x": [7], "out": "d", "offset": [1]}
WRITES = {
    "replace": {"op": "map", "expr": "d * 2", "out": "d"},
    "retype": {"op": "fill", "shape": [2, 2], "dtype": "i8", "value": 1, "out": "d"},
    "loop": {"op": "repeat", "max": 3, "ops": [{"op": "map", "expr": "d * 2", "out": "d"}]},
    "free": {"op": "free", "x": "d"},
}


def put_d(client, **query):
    """Under --guard-memory, only what a job wrote can be changed in place."""
    client.put("d", np.float32([0, 1, 2]), **query)
    client.finish({"op": "map", "expr": "d + 1", "out": "d"})


def assert_unchanged(client):
    assert client.names() == ["d"]
    assert client.info("d")["state"] == "ready"
    assert client.get("d").tolist() == [1, 2, 3]
    assert client.run({"op": "reduce", "fn": "sum", "x": "d"})["result"] == 6


def fail(client, ops):
    job = client.wait(client.submit({"ops": [*ops, BAD_GATHER]}))
    assert states([job]) == ["index_out_of_range"]
    return job["id"]


def cancel_midway(client, ops):
    job = client.submit({"ops": ops})
    eventually(lambda: client.poll(job)["dispatches"] > 0)
    client.cancel(job)
    assert client.wait(job)["state"] == "cancelled"
    return job


def cancel(client, ops):
    return cancel_midway(client, [*ops, *endless_ops("never")])


@pytest.mark.parametrize("durable", [False, True])
def test_a_scatter_out_of_range(client, durable):
    put_d(client, durable=durable)
    scatter = {"op": "scatter_add", "x": "d", "index": [9], "updates": [1], "out": "d"}
    assert states([client.wait(client.submit(scatter))]) == ["index_out_of_range"]
    assert_unchanged(client)


@pytest.mark.parametrize("stop", [fail, cancel])
@pytest.mark.parametrize("durable", [False, True])
def test_writes_that_ran_before_the_stop_are_undone(client, stop, durable):
    put_d(client, durable=durable)
    for write in WRITES.values():
        stop(client, [write])
        assert_unchanged(client)


@pytest.mark.parametrize("stop", [fail, cancel])
def test_a_durable_buffer_is_never_written_in_place(client, stop):
    put_d(client, durable=True)
    stop(client, [IN_PLACE])
    assert_unchanged(client)


def test_a_write_in_place_that_was_never_reached_is_undone(client):
    put_d(client)
    cancel_midway(client, [*endless_ops("never"), IN_PLACE])
    assert_unchanged(client)
    client.finish(IN_PLACE)
    assert client.get("d").tolist() == [1, 7, 3]


def test_only_the_buffer_that_was_written_in_place_is_invalid(client):
    put_d(client)
    client.put("e", np.float32([4]))
    job = fail(client, [IN_PLACE, {"op": "map", "expr": "e + 1", "out": "e"}])
    client.request("GET", "/v1/buffers/d").problem("buffer_invalid", job, "in place")
    assert client.get("e").tolist() == [4]


def test_a_get_that_waited_for_the_job_gets_the_old_contents(client):
    put_d(client)
    job = client.submit({"ops": endless_ops("d")})
    eventually(lambda: client.poll(job)["state"] == "running")
    with client.begin("GET", "/v1/buffers/d") as download:
        client.cancel(job)
        assert Reply.read_from(download).expect(200).json()["data"] == [1, 2, 3]


def test_the_daemon_limits_how_long_a_job_runs(start_daemon):
    client = Client(start_daemon("--max-job-seconds", 1).url)
    put_d(client)
    endless = {"ops": endless_ops("d")}
    for job in map(client.submit, [endless, endless | {"timeout_ms": 1e9}]):
        error = client.wait(job)["error"]
        assert error["code"] == "timeout"
        assert "--max-job-seconds" in error["detail"]
    error = client.wait(client.submit(endless | {"timeout_ms": 50}))["error"]
    assert "timeout_ms of 50" in error["detail"]
    assert client.get("d").tolist() == [1, 2, 3]
