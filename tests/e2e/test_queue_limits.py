"""What the daemon does when the host's memory or the device's is short, and how ttls free it."""

import json

import numpy as np
import pytest

from harness import Client, Reply, SlowJob, assert_idle, eventually, states

MIB = 2**20
A = np.float32([[1, 2], [3, 4]])
TINY = {"op": "transpose", "x": A.tolist()}


def fill(out, mebibytes, **fields):
    return {"op": "fill", "shape": [mebibytes * MIB // 4], "value": 1, "out": out, **fields}


def assert_told_to_retry(reply, *words):
    reply.expect(429).problem("queue_full", *words)
    assert int(reply.headers["Retry-After"]) > 0


@pytest.fixture(scope="module")
def small_daemon(launcher):
    limits = ["--max-queue", 8, "--max-queue-bytes", "1MiB", "--max-held-bytes", "1MiB"]
    daemon = launcher.start(*limits, "--memory-limit", "64MiB")
    yield daemon
    daemon.stop()


@pytest.fixture
def small(small_daemon):
    """A client of a daemon with low limits, which must hold nothing once its buffers are gone."""
    client = Client(small_daemon.url)
    yield client
    for name in client.names():
        client.delete(name)
    assert_idle(client)
    small_daemon.check()


class TestBackPressure:
    def test_a_batch_fits_the_queue_whole_or_not_at_all(self, small):
        with SlowJob(small) as slow:
            small.submit_batch([slow.follower("x")] * 5)
            assert_told_to_retry(small.request("POST", "/v1/jobs", [slow.follower("y")] * 4), 5, 8)
            assert "y" not in small.names()
            small.submit_batch([slow.follower("y")] * 3)

    def test_a_retry_is_answered_though_the_queue_is_full(self, small):
        with SlowJob(small) as slow:
            batch, key = [slow.follower("x")] * 8, {"Idempotency-Key": slow.id}
            first = small.request("POST", "/v1/jobs", batch, headers=key, wait=0).expect(202)
            retry = small.request("POST", "/v1/jobs", batch, headers=key, wait=0).expect(202)
            assert retry.json()[0]["id"] == first.json()[0]["id"]

    def test_queued_bytes(self, small):
        heavy = {**TINY, "x": [[0] * 100_000], "out": "y"}
        with SlowJob(small):
            queued = [small.submit(heavy) for _ in range(2)]
            assert small.stats()["jobs"]["host_bytes"] >= 800_000
            assert_told_to_retry(small.request("POST", "/v1/jobs", heavy), "--max-queue-bytes")
            small.cancel(queued[0])
            small.submit(heavy)

    def test_what_could_never_be_queued_is_not_to_be_retried(self, small):
        small.refused({**TINY, "x": [[0] * 300_000], "out": "y"}, "too_large", "--max-queue-bytes")
        small.refused([TINY] * 9, "too_large", "9 jobs", "is 8", "--max-queue")

    def test_bodies_under_way(self, small):
        body = json.dumps(TINY).encode()
        large = body.ljust(2 * MIB)
        with small.begin("POST", "/v1/jobs", {"Content-Length": len(body)}) as first:
            first.sendall(body[:-1])
            eventually(lambda: small.request("POST", "/v1/jobs", large).status == 429)
            assert_told_to_retry(small.request("POST", "/v1/jobs", large), "--max-held-bytes")
            first.sendall(body[-1:])
            Reply.read_from(first).expect(200, 202)
        small.request("POST", "/v1/jobs", large).expect(200, 202)

    def test_replies_under_way(self, small):
        small.zeros("x", [50_000])
        large = {**TINY, "x": "x"}
        ended = small.finish(large)["id"]
        with SlowJob(small):
            body = json.dumps(large).encode()
            with small.begin("POST", "/v1/jobs?wait=250", {"Content-Length": len(body)}) as first:
                first.sendall(body)
                eventually(lambda: small.stats()["jobs"]["queued"] == 1)
                for request in [
                    ("POST", "/v1/jobs", large),
                    ("GET", "/v1/buffers/x"),
                    ("GET", f"/v1/jobs/{ended}"),
                ]:
                    assert_told_to_retry(small.request(*request), "--max-held-bytes")
                assert small.stats()["jobs"]["queued"] == 1
                assert small.get("x").shape == (50_000,)
        eventually(lambda: small.request("GET", "/v1/buffers/x").status == 200)

    @pytest.mark.parametrize(
        ("target", "start"),
        [
            ("/v1/buffers", (2 * MIB).to_bytes(8, "little") + b"{"),
            ("/v1/buffers/x?format=csv", b"1"),
        ],
        ids=["model", "csv"],
    )
    def test_uploads_that_are_parsed_and_labels_count_too(self, small, target, start):
        labelled = {**TINY, "label": "x" * 4096}
        job_id = small.finish(labelled)["id"]
        with small.begin("PUT", target, {"Content-Length": 4 * MIB}) as upload:
            upload.sendall(start + b" " * (MIB - 65536))
            eventually(lambda: small.request("GET", "/v1/jobs", ids=[job_id] * 40).status == 429)
            assert small.poll(job_id)["label"] == labelled["label"]
        eventually(lambda: small.request("GET", "/v1/jobs", ids=[job_id] * 40).status == 200)


class TestMemory:
    def test_pooled_memory_is_given_back_before_refusing(self, small):
        for mebibytes in (1, 20, 25):
            small.finish(fill("x", mebibytes))
        small.delete("x")
        small.finish(fill("x", 62))
        small.delete("x")
        small.zeros("x", [63 * MIB], "u8")

    def test_jobs_that_fit_only_in_turn_all_run(self, small):
        batch = []
        for index in range(4):
            batch += [fill(f"x{index}", 40, priority=index), {"op": "free", "x": f"x{index}"}]
        jobs = small.request("POST", "/v1/jobs", batch, wait=250).expect(200).json()
        assert states(jobs) == ["done"] * 8

    def hold_memory(self, client):
        """Leaves 40 MiB that only a queued job keeps in use, and returns that job's id."""
        client.zeros("held", [10 * MIB])
        job_id = client.submit({"op": "gather", "x": "held", "index": [0]})
        client.delete("held")
        return job_id

    def test_a_job_waits_for_work_in_flight_to_free_memory(self, small):
        small.finish(fill("x", 1))
        with SlowJob(small):
            holder = self.hold_memory(small)
            waiting = small.submit(fill("x", 40, priority=1))
            small.finish({**TINY, "priority": 1})
            assert small.poll(waiting)["state"] == "queued"
            small.cancel(holder)
            assert small.wait(waiting)["state"] == "done"

    def test_so_does_an_upload(self, small):
        with SlowJob(small):
            holder = self.hold_memory(small)
            with small.begin("PUT", f"/v1/buffers/x?dtype=u8&shape={40 * MIB}&zeros=true") as put:
                assert "x" not in small.names()
                small.cancel(holder)
                Reply.read_from(put).expect(201)

    def test_a_delete_makes_room_for_a_waiting_job(self, small):
        small.finish(fill("ballast", 40))
        with SlowJob(small):
            waiting = small.submit(fill("x", 40, priority=1))
            assert small.poll(waiting, wait=0.05)["state"] == "queued"
            small.delete("ballast")
            assert small.wait(waiting)["state"] == "done"

    def test_a_delete_makes_room_for_a_waiting_upload(self, small):
        small.zeros("ballast", [40 * MIB], "u8")
        target = f"/v1/buffers/x?dtype=u8&shape={40 * MIB}&zeros=true"
        with SlowJob(small), small.begin("PUT", target) as put:
            assert "x" not in small.names()
            small.delete("ballast")
            Reply.read_from(put).expect(201)

    def test_a_job_fails_once_nothing_is_left_to_wait_for(self, small):
        small.zeros("ballast", [40 * MIB], "u8")
        small.put("x", A)
        with SlowJob(small):
            jobs = small.submit_batch([fill("x", 30, priority=1), {**TINY, "x": "x", "out": "y"}])
        assert states(map(small.wait, jobs)) == ["out_of_memory", "dependency_failed"]
        np.testing.assert_array_equal(small.get("x"), A)


class TestTtl:
    def outlast(self, client, seconds):
        """Returns once a buffer with this ttl, made now, has gone."""
        client.put("clock", A, ttl=seconds)
        eventually(lambda: "clock" not in client.names())

    def test_frees_only_the_buffers_that_have_one(self, small):
        small.put("kept", A)
        small.put("long", A, ttl=1e6)
        small.put("put", A, ttl=0.02)
        small.finish({"ops": [{**TINY, "out": "made"}, {**TINY, "out": "kept"}], "ttl": 0.02})
        eventually(lambda: small.names() == ["kept", "long"])
        self.outlast(small, 0.05)
        assert small.names() == ["kept", "long"]

    @pytest.mark.parametrize("by", ["put", "job"])
    def test_stays_with_the_name(self, client, by):
        with SlowJob(client) as slow:
            client.submit({**slow.follower("x"), "ttl": 0.02})
            if by == "put":
                client.put("x", A)
            else:
                client.finish({**TINY, "out": "x", "priority": 1})
            eventually(lambda: "x" not in client.names())

    def test_goes_with_a_deleted_name(self, client):
        with SlowJob(client) as slow:
            client.submit({**slow.follower("x"), "ttl": 0.02})
            client.delete("x")
            client.put("x", A)
            self.outlast(client, 0.05)
        assert "x" in client.names()

    def test_does_not_run_while_a_job_needs_the_buffer(self, client):
        with SlowJob(client):
            batch = [
                {**TINY, "out": "x", "ttl": 0.02, "priority": 1},
                {**TINY, "x": "x", "out": "y"},
            ]
            client.wait(client.submit_batch(batch)[0])
            self.outlast(client, 0.05)
            assert "x" in client.names()
        np.testing.assert_array_equal(client.get("y"), A)
        eventually(lambda: "x" not in client.names())

    @pytest.mark.parametrize("ttl", ["0", "-1", "nan", "1e30", "soon"])
    def test_bad_value(self, client, ttl):
        reply = client.request("PUT", "/v1/buffers/x", [1], ttl=ttl).expect(400, 422)
        assert "ttl" in reply.json()["detail"]
        assert client.names() == []
