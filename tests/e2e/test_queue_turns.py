"""Which job gets the device: priorities, fair sharing, compiles, cancels and timeouts."""

import collections
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import Client, Events, SlowJob, assert_idle, endless_ops, eventually, states

A = np.float32([[1, 2], [3, 4]])
TINY = {"op": "transpose", "x": A.tolist()}


@pytest.fixture
def neighbour(client):
    return Client(client.url, client.namespace + "-neighbour")


class TestPriority:
    def test_the_highest_goes_first_and_then_the_oldest(self, client):
        client.finish(TINY)
        priorities = [0, 5, -(2**31), 5, 2**31 - 1, 0, -3]
        with Events(client) as events:
            with SlowJob(client, priority=2**31 - 1):
                jobs = [client.submit({**TINY, "priority": priority}) for priority in priorities]
            ended = [job["id"] for job in events.take(1 + len(jobs)) if job["state"] == "done"]
        assert ended == [jobs[index] for index in (4, 1, 3, 0, 5, 6, 2)]

    def test_an_urgent_job_overtakes_in_mid_run_but_not_its_writer(self, client):
        with SlowJob(client) as slow:
            writer = client.submit({**TINY, "out": "x"})
            reader = client.submit({**TINY, "x": "x", "out": "y", "priority": 9})
            client.finish({**TINY, "out": "x", "x": [[7]], "priority": 1})
            assert states(map(client.poll, [slow.id, writer, reader])) == [
                "running",
                "queued",
                "queued",
            ]
        np.testing.assert_array_equal(client.get("y"), A)
        assert client.get("x").tolist() == [[7]]

    @pytest.mark.exhaustive
    def test_one_large_op_is_cut_up(self, client, device):
        if device["type"] != "cpu":
            pytest.skip("a GPU could finish the op before the test acts")
        client.finish(TINY)
        client.zeros("x", [4096, 4096])
        large = client.submit({"op": "matmul", "a": "x", "b": "x", "out": "y"})
        eventually(lambda: client.poll(large)["progress"] > 0)
        client.finish({**TINY, "priority": 1})
        client.cancel(large)
        job = client.wait(large)
        assert job["state"] == "cancelled"
        assert job["progress"] < 1


class TestSharing:
    def test_a_long_queue_does_not_shut_another_namespace_out(self, client, neighbour):
        backlog = client.submit_batch([{"ops": endless_ops("_sum")}] * 20)
        try:
            eventually(lambda: client.poll(backlog[0])["dispatches"] > 0)
            assert neighbour.run(TINY)["result"].tolist() == A.T.tolist()
            assert states(map(client.poll, backlog)) == ["running"] + ["queued"] * 19
        finally:
            for job_id in reversed(backlog):
                client.cancel(job_id)

    def test_nor_does_a_high_priority(self, client, neighbour):
        with SlowJob(client, priority=2**31 - 1):
            neighbour.finish(TINY)

    def test_two_long_jobs_take_turns(self, client, neighbour):
        with SlowJob(client) as first, SlowJob(neighbour) as second:
            for user, job in [(client, first), (neighbour, second)] * 2:
                counts = set()
                while len(counts) < 3:
                    counts.add(user.poll(job.id, wait=0.01)["dispatches"])


def test_a_compile_stalls_only_the_jobs_that_need_it(start_daemon):
    client = Client(start_daemon().url)
    client.finish({**TINY, "out": "warm"})
    cold = {"op": "map", "expr": "warm + 1", "out": "x"}
    batch = [cold, {**TINY, "x": "x"}, {**TINY, "out": "warm"}]
    jobs = client.request("POST", "/v1/jobs", batch, wait=0).expect(202).json()
    assert states(jobs) == ["queued", "queued", "running"]
    timings = [client.wait(job["id"])["timing"] for job in jobs]
    assert [timing["compile_ms"] > 0 for timing in timings] == [True, False, False]
    np.testing.assert_array_equal(client.get("x"), A.T + 1)


class TestTimeout:
    def test_while_queued_it_changes_nothing(self, client):
        client.put("x", A)
        with SlowJob(client) as slow:
            batch = [{**slow.follower("x"), "timeout_ms": 20}, {**TINY, "x": "x", "out": "y"}]
            jobs = client.request("POST", "/v1/jobs", batch, wait=250).expect(200).json()
        assert states(jobs) == ["timeout", "dependency_failed"]
        assert jobs[0]["state"] == "failed"
        assert "timeout_ms of 20 before it started" in jobs[0]["error"]["detail"]
        assert "y" not in client.names()
        np.testing.assert_array_equal(client.get("x"), A)

    def test_midway_it_changes_nothing(self, client):
        client.put("x", A)
        for timeout_ms in (20 * 2**attempt for attempt in range(14)):  # Until it gets to start.
            job = client.wait(client.submit({"ops": endless_ops("x"), "timeout_ms": timeout_ms}))
            assert states([job]) == ["timeout"]
            if "while it ran" in job["error"]["detail"]:
                break
        np.testing.assert_array_equal(client.get("x"), A)

    def test_one_that_is_not_reached(self, client):
        client.finish({**TINY, "timeout_ms": 1e9})


class TestCancel:
    @pytest.mark.exhaustive
    def test_a_long_chain_falls_with_its_head(self, client):
        client.put("x", A)
        with SlowJob(client):
            chain = client.submit_batch([{**TINY, "x": "x", "out": "x"}] * 3000)
            client.cancel(chain[1])
            assert states([client.wait(chain[-1])]) == ["dependency_failed"]
        np.testing.assert_array_equal(client.get("x"), A.T)

    def test_twice_is_as_once(self, client):
        with SlowJob(client) as slow:
            client.request("DELETE", f"/v1/jobs/{slow.id}", wait=0).expect(200, 202)
            job = client.wait(slow.id)
            assert client.cancel(slow.id).json() == job

    @pytest.mark.parametrize("count", [200, pytest.param(2000, marks=pytest.mark.exhaustive)])
    def test_racing_with_running_gives_each_job_one_ending(self, start_daemon, rng, count):
        client = Client(start_daemon().url)
        client.finish(TINY)

        def race(seed):
            draw = random.Random(int(seed))
            jobs = client.submit_batch([TINY] * 10)
            time.sleep(draw.uniform(0, 0.002))
            return [client.cancel(job).json() for job in draw.sample(jobs, len(jobs))]

        with Events(client) as events, ThreadPoolExecutor(4) as pool:
            answers = [
                job
                for jobs in pool.map(race, rng.integers(2**32, size=count // 10))
                for job in jobs
            ]
            heard = {job["id"]: job["state"] for job in events.take(count)}
        assert heard == {job["id"]: job["state"] for job in answers}
        counts = assert_idle(client)["jobs"]
        endings = collections.Counter(heard.values())
        assert (counts["done"] - 1, counts["cancelled"]) == (endings["done"], endings["cancelled"])
        assert (counts["submitted"] - 1, counts["failed"]) == (count, 0)
