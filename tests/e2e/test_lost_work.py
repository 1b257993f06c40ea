"""A device that is lost without saying so never passes old memory off as a result.

Each drop costs a restart, so they are sampled. --every-fault drops each submission in turn.
"""

import http.client
import itertools

import numpy as np
import pytest

from harness import Client, Fault, await_ready, eventually, npy_bytes
from harness.kernels import NAMESPACE, count, put_kernel, spirv_counter
from harness.programs import call, put_program

CUT_OFF = (ConnectionError, http.client.HTTPException)
SECRET = np.full(300_000, 0x5EC2E7, np.uint32)
X = np.arange(SECRET.size, dtype=np.uint32).reshape(-1, 4)  # More than one chunk of a transfer.
LOSS = "the device was lost"


@pytest.fixture(autouse=True)
def on_a_cpu(device):
    if device["type"] != "cpu":
        pytest.skip("the mocks are made for lavapipe")


class DeviceLostError(Exception):
    pass


def send(client, *request, **query):
    """The reply, unless the daemon has reported the loss or cut the reply short."""
    try:
        reply = client.request(*request, **query)
    except CUT_OFF as error:
        raise DeviceLostError from error
    if reply.status == 503:
        assert LOSS in reply.json()["detail"] or "stopping" in reply.json()["detail"]
        raise DeviceLostError
    return reply.expect(200, 201)


def run(client, job):
    document = send(client, "POST", "/v1/jobs", job).json()
    if "error" in document:
        assert document["error"]["code"] == "device_lost"
        raise DeviceLostError
    return document["outputs"]


def use_every_path(client):
    send(client, "PUT", "/v1/buffers/x", npy_bytes(X))
    assert run(client, {"op": "reduce", "fn": "max", "x": "x"})["result"]["data"] == X.max()
    run(client, {"op": "map", "expr": "x + 1", "out": "y"})
    assert send(client, "GET", "/v1/buffers/y", format="raw").body == (X + 1).tobytes()
    send(client, "PUT", "/v1/buffers/z", dtype="u32", shape=4, zeros=True)
    assert send(client, "GET", "/v1/buffers/z").json()["data"] == [0] * 4
    send(client, "PUT", "/v1/buffers/kept", npy_bytes(X[:2].copy("F")), durable=True)
    reply = send(client, "GET", "/v1/buffers/kept", format="raw", order="F")
    assert reply.body == X[:2].tobytes("F")


@pytest.mark.parametrize("queues", [2, 1])
def test_a_dropped_submission_is_a_lost_device(
    start_daemon, state_dir, faults, queues, pytestconfig, rng
):
    env = faults.with_transfer_queue() if queues == 2 else faults.env

    def start():
        """Another namespace leaves its data in the memory that the next buffers will get."""
        daemon = start_daemon(state_dir=state_dir, env=env)
        neighbour = Client(daemon.url, "neighbour")
        for name in "ab":
            neighbour.put(name, SECRET)
        for name in "ab":
            neighbour.delete(name)
        return daemon, Client(daemon.url)

    daemon, client = start()
    assert client.device()["features"]["transfer_queue"]["enabled"] == (queues == 2)
    calls = faults.count_calls(Fault.DROP, lambda: use_every_path(client))
    daemon.stop()

    every = pytestconfig.option.every_fault
    for nth in itertools.count() if every else map(int, rng.choice(calls - 4, 4, replace=False)):
        daemon, client = start()
        assert client.get("kept").tolist() == X[:2].tolist()
        boot = await_ready(client)
        faults.arm(Fault.DROP, after=nth)
        try:
            use_every_path(client)
        except DeviceLostError:
            assert faults.clear()
            daemon.forgive(LOSS)
            await_ready(client, other_than=boot)
            daemon.stop()
        else:
            assert not faults.clear(), f"submission {nth} was dropped, and nobody noticed"
            daemon.stop()
            break


TENFOLD = {
    "params": {"x": {"shape": ["n"]}},
    "ops": [{"op": "map", "expr": "x + x"}] + [{"op": "map", "expr": "_ + x"}] * 8,
    "fuse": False,
    "batch": "n",
}


def replay_and_merge(client):
    """Calls alone and then merged, each time with new numbers. Gives the first error's code."""
    numbers = itertools.count(1)
    for size in [1] * 5 + [3] * 7:
        xs = list(itertools.islice(numbers, size))
        try:
            reply = client.request("POST", "/v1/jobs", [call("tenfold", x=[x]) for x in xs])
        except CUT_OFF:
            return "device_lost"
        if reply.status != 200:
            return reply.json()["code"]
        codes = [job["error"]["code"] for job in reply.json() if "error" in job]
        for x, job in zip(xs, reply.json(), strict=True):
            assert "error" in job or job["outputs"]["result"]["data"] == [10 * x]
        if codes:
            return codes[0]
    return None


@pytest.mark.parametrize("fault", [Fault.DROP, Fault.SUBMIT, Fault.VULKAN], ids=lambda f: f.name)
def test_a_replayed_or_merged_call_is_right_or_fails(
    start_daemon, state_dir, faults, fault, pytestconfig, rng
):
    daemon = start_daemon(state_dir=state_dir, env=faults.env)
    client = Client(daemon.url)
    put_program(client, "tenfold", TENFOLD)
    calls = faults.count_calls(fault, lambda: replay_and_merge(client))
    assert client.stats()["merged"] == {"runs": 7, "calls": 21}
    assert client.stats()["plans"]["replays"] > 3  # So some of them were of merged calls.
    daemon.stop()

    every = pytestconfig.option.every_fault
    for nth in range(calls) if every else map(int, rng.integers(calls // 3, calls, 2)):
        daemon = start_daemon(state_dir=state_dir, env=faults.env)
        client = Client(daemon.url)
        boot = await_ready(client)
        faults.arm(fault, after=nth)
        error = replay_and_merge(client)
        fired = faults.clear()
        if fault == Fault.VULKAN:  # The calls of a merge that finds no memory run alone.
            assert error in (None, "out_of_memory", "device_lost", "unavailable"), nth
        else:
            assert error == ("device_lost" if fired else None), nth
        lost = error in ("device_lost", "unavailable")
        daemon.forgive(f"{LOSS}|no memory left", wait=lost)
        if lost:
            await_ready(client, other_than=boot)
        eventually(lambda client=client: replay_and_merge(client) is None)
        daemon.stop()


def test_a_get_says_that_the_device_was_lost(start_daemon, faults):
    daemon = start_daemon(env=faults.with_transfer_queue())
    client = Client(daemon.url)
    client.put("x", X[:2])
    boot = await_ready(client)
    faults.arm(Fault.DROP)
    client.request("GET", "/v1/buffers/x").problem("device_lost")
    daemon.forgive(LOSS)
    await_ready(client, other_than=boot)


def test_a_kernel_that_a_watchdog_killed_fails_and_is_blamed(start_daemon, faults):
    daemon = start_daemon(env=faults.env)
    client = Client(daemon.url, NAMESPACE)
    put_kernel(client, "count", spirv_counter())
    job = count({"out": "n", "dtype": "u32", "shape": [2]}, 2)
    client.finish(job)
    boot = await_ready(client)

    faults.arm(Fault.WATCHDOG)
    failed = client.request("POST", "/v1/jobs", job).json()
    faults.clear()
    assert failed["error"]["code"] == "device_lost"
    daemon.forgive(LOSS)
    daemon.wait_for_log(f'kernel "count" of job {failed["id"]}')
    await_ready(client, other_than=boot)
    client.refused(job, "invalid_argument", "was lost while it ran")
