"""The supervisor: a lost device, a crash or a hang is told to those who wait, and then mended."""

import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness import PATIENCE, Client, Fault, Reply, SlowJob, await_ready, eventually, states
from harness.kernels import NAMESPACE, count, put_kernel, spirv_counter

TINY = {"op": "transpose", "x": [[1, 2]]}


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def crash(daemon):
    """Kills the serving process, and returns once it is gone."""
    pid = daemon.pid
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: has_ended(pid))
    daemon.forgive("ended on a signal: Killed")


def test_a_lost_device_fails_waiting_jobs_and_is_opened_again(start_daemon, faults):
    daemon = start_daemon(env=faults.env)
    client = Client(daemon.url)
    boot = await_ready(client)

    with SlowJob(client) as slow, client.begin("GET", f"/v1/buffers/{slow.out}") as download:
        jobs = [slow.id, *client.submit_batch([slow.follower("y"), slow.follower("z")])]
        slow.abandon()
        with client.begin("GET", f"/v1/jobs?ids={','.join(jobs)}&wait=250") as poll:
            eventually(lambda: client.stats()["requests"]["open"] == 3)
            faults.arm(Fault.SUBMIT)
            assert states(Reply.read_from(poll).expect(200).json()["jobs"]) == ["device_lost"] * 3
        Reply.read_from(download).expect(503)

    daemon.forgive("the device was lost")
    await_ready(client, other_than=boot)
    client.request("GET", f"/v1/jobs/{jobs[0]}").problem("expired")
    client.finish(TINY)
    assert client.stats()["restarts"] == 1


def test_http_is_served_before_the_device_opens(start_daemon, faults, socket_path):
    client = Client(f"unix:{socket_path}")

    def assert_starting():
        client.request("GET", "/healthz").expect(200)
        reply = client.request("GET", "/readyz")
        reply.problem("unavailable", "starting")
        client.refused(TINY, "unavailable", "starting")
        faults.clear()
        assert await_ready(client) == reply.headers["Gpuserve-Boot"]

    def is_listening():
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(socket_path)) == 0

    faults.arm(Fault.STALL)
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(start_daemon, listen=client.url, env=faults.env)
        try:
            eventually(is_listening)
            assert_starting()
        finally:
            faults.clear()
    faults.arm(Fault.STALL)
    crash(starting.result())
    assert_starting()

    faults.arm(Fault.STALL)  # The test ends by stopping a daemon that is stuck in its driver.
    starting.result().wait_for_log("listening on", count=2)
    crash(starting.result())
    client.request("GET", "/readyz").expect(503)


def test_restarts_that_repeat_are_ever_more_delayed(start_daemon):
    daemon = start_daemon()
    client = Client(daemon.url)
    boots = {await_ready(client)}
    for restart in range(1, 4):
        crash(daemon)
        boots.add(await_ready(client))
        daemon.wait_for_log("listening on", count=1 + restart)
    assert len(boots) == 4
    assert re.findall(r"with a delay of (\S+) s", daemon.log) == ["0", "0.25", "0.5"]
    assert client.stats()["restarts"] == 3


def test_a_kernel_that_hangs_is_refused_and_others_are_not(start_daemon, device, tmp_path):
    if device["type"] != "cpu":
        pytest.skip("a hang would take a GPU from its other users")
    (tmp_path / "tokens").write_text("# One token\nthe-secret-of-the-author * kernels\n")
    daemon = start_daemon("--hang-timeout", "1", "--token-file", tmp_path / "tokens")
    client, other = (
        Client(daemon.url, name, token="the-secret-of-the-author") for name in (NAMESPACE, "other")
    )
    boot = await_ready(client)
    for each in [client, other]:
        put_kernel(each, "count", spirv_counter())
    other.put("x", np.uint32([1, 2, 3, 4]), durable=True)
    made = {"out": "x", "dtype": "u32", "shape": [4]}

    job = client.request("POST", "/v1/jobs", count(made, [60000, 30000]), wait=250).json()
    assert job["error"]["code"] == "device_lost"
    assert "--hang-timeout" in job["error"]["detail"]
    daemon.forgive("the device hung")
    daemon.wait_for_log(f'kernel "count" of job {job["id"]}, in namespace "{NAMESPACE}",.* line 2')
    await_ready(client, other_than=boot)

    client.refused(count(made, 4), "invalid_argument", "hung", "--hang-timeout")
    client.request("PUT", "/v1/kernels/again", spirv_counter()).problem("invalid_argument", "hung")
    client.request("DELETE", "/v1/kernels/count").expect(204)
    other.finish(count("x", 4))
    assert other.get("x").tolist() == [2, 3, 4, 5]


def test_the_child_dies_with_the_supervisor(start_daemon):
    daemon = start_daemon()
    daemon.process.kill()
    eventually(lambda: has_ended(daemon.pid))
    daemon.kill()


def test_sigterm_lets_work_finish_and_systemd_hears_of_it(start_daemon, socket_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(socket_path))
        manager.settimeout(PATIENCE)
        daemon = start_daemon("--drain-timeout", "250", env={"NOTIFY_SOCKET": str(socket_path)})
        assert manager.recv(100) == b"READY=1"
        client = Client(daemon.url)
        daemon.process.send_signal(signal.SIGHUP)

        target = "/v1/buffers/x?format=raw&dtype=u8&shape=4"
        with client.begin("PUT", target, {"Content-Length": 4}) as upload, SlowJob(client) as slow:
            upload.sendall(b"ab")
            client.put("y", np.int8([1]))
            daemon.process.terminate()
            assert manager.recv(100) == b"STOPPING=1"
            daemon.wait_for_log("stopping on SIGTERM")
            client.request("GET", "/readyz").problem("unavailable", "stopping")
            client.refused(TINY, "unavailable", "stopping")
            assert client.get("y").tolist() == [1]
            assert client.poll(slow.id)["state"] == "running"
            slow.cancel()
            upload.sendall(b"cd")
            Reply.read_from(upload).expect(201)
        assert daemon.process.wait(PATIENCE) == 0
    assert "starting another" not in daemon.log
