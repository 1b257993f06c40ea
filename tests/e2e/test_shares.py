"""Quotas, and that a namespace which takes all it can leaves another able to work."""

import contextlib
import json

import numpy as np
import pytest

from harness import Client, Reply, SlowJob, assert_idle, eventually, states
from harness.kernels import NAMESPACE, SCALE

MIB = 2**20
TINY = {"op": "transpose", "x": [[1, 2], [3, 4]]}
LIMITS = {
    "--max-queue": 16,
    "--max-queue-bytes": "2MiB",
    "--max-held-bytes": "1MiB",
    "--max-result-bytes": "256KiB",
    "--max-named-kernel-bytes": "16KiB",
    "--max-connections": 40,
}


def fill(out, mebibytes, **fields):
    return {"op": "fill", "shape": [mebibytes * MIB // 4], "value": 1, "out": out, **fields}


def used(client):
    return client.stats()["namespace"]["used_bytes"]


def put_zeros(client, name, size):
    return client.request("PUT", f"/v1/buffers/{name}", dtype="u8", shape=size, zeros=True)


@pytest.fixture(scope="module")
def shared(launcher, tmp_path_factory):
    path = tmp_path_factory.mktemp("shares") / "tokens"
    path.write_text(f"greedy {NAMESPACE} quota=8MiB kernels\nmodest other quota=8MiB kernels\n")
    daemon = launcher.start("--token-file", path, *(f"{k}={v}" for k, v in LIMITS.items()))
    yield daemon
    daemon.stop()


def tidy_client(daemon, token):
    client = Client(daemon.url, token=token)
    yield client
    for name in client.names():
        client.delete(name)
    eventually(lambda: used(client) == 0)
    daemon.check()


@pytest.fixture
def greedy(shared, modest):
    yield from tidy_client(shared, "greedy")


@pytest.fixture
def modest(shared):
    yield from tidy_client(shared, "modest")
    assert_idle(Client(shared.url, token="modest"))


class TestQuota:
    def test_buffers(self, greedy, modest):
        put_zeros(greedy, "x", 8 * MIB + 1).expect(507).problem("quota_exceeded", "8 MiB")
        put_zeros(greedy, "x", 8 * MIB).expect(201)
        put_zeros(greedy, "empty", 0).problem("quota_exceeded", "holds 8 MiB")
        put_zeros(modest, "x", 8 * MIB).expect(201)
        greedy.delete("x")
        put_zeros(greedy, "y", 8 * MIB).expect(201)

    def test_a_tiny_buffer_counts_for_its_host_memory(self, greedy):
        put_zeros(greedy, "ballast", 8 * MIB - 4096).expect(201)
        put_zeros(greedy, "empty", 0).expect(201)
        greedy.finish({"op": "fill", "shape": [], "value": 1, "out": "tiny"})
        assert used(greedy) == 8 * MIB
        put_zeros(greedy, "more", 0).problem("quota_exceeded")

    def test_an_upload_counts_until_it_is_cut(self, greedy):
        target = f"/v1/buffers/x?dtype=u8&shape={6 * MIB}&format=raw"
        with greedy.begin("PUT", target, {"Content-Length": 6 * MIB}) as upload:
            upload.sendall(bytes(MIB))
            eventually(lambda: used(greedy) == 6 * MIB)
            put_zeros(greedy, "y", 3 * MIB).problem("quota_exceeded")
        eventually(lambda: used(greedy) == 0)

    def test_so_does_the_copy_for_a_column_major_download(self, greedy):
        greedy.zeros("x", [1024, 1280])
        greedy.request("GET", "/v1/buffers/x", format="raw", order="F").problem("quota_exceeded")

    def test_jobs(self, greedy):
        greedy.refused(fill("x", 9), "quota_exceeded")
        temporary = {"ops": [fill("_t", 9), {"op": "reduce", "fn": "sum", "x": "_t"}]}
        greedy.refused({**temporary, "fuse": False}, "quota_exceeded")
        greedy.refused({"op": "bench", "suite": "matmul", "size": 2048}, "quota_exceeded")

        batch = []
        for index in range(3):
            batch += [fill(f"x{index}", 5, priority=index), {"op": "free", "x": f"x{index}"}]
        jobs = greedy.submit_batch([*batch, fill("y", 5), fill("z", 5, priority=9)])
        assert states(map(greedy.wait, jobs)) == ["done"] * 7 + ["quota_exceeded"]
        assert greedy.names() == ["y"]

    def test_a_benchmarks_copies_count(self, greedy):
        greedy.zeros("x", [5 * MIB], "u8")
        timed = {"op": "slice", "x": "x", "slices": [[0, 1]]}
        job_id = greedy.submit({"op": "bench", "suite": "kernel", "job": timed})
        assert states([greedy.wait(job_id)]) == ["quota_exceeded"]

    def test_a_job_waits_for_its_own_namespace_and_holds_no_other_up(self, greedy, modest):
        greedy.finish(fill("ballast", 4))
        with SlowJob(greedy):
            waiting = greedy.submit(fill("x", 4, priority=1))
            modest.finish(fill("x", 4))
            assert greedy.poll(waiting)["state"] == "queued"
            assert states([modest.wait(modest.submit(fill("y", 5)))]) == ["quota_exceeded"]
            put_zeros(modest, "y", 5 * MIB).problem("quota_exceeded")
            greedy.delete("ballast")
            assert greedy.wait(waiting)["state"] == "done"


class TestShares:
    """With two namespaces, a quarter of each limit is set aside for each."""

    def test_places_in_the_queue(self, greedy, modest):
        greedy.refused([TINY] * 13, "too_large", "share", "is 12")
        with SlowJob(greedy) as slow:
            greedy.submit_batch([slow.follower("x")] * 12)
            greedy.refused(TINY, "queue_full", "share of 12")
            assert states(map(modest.wait, modest.submit_batch([TINY] * 4))) == ["done"] * 4

    def test_bytes_in_the_queue(self, greedy, modest):
        heavy = {**TINY, "x": [[0] * 110_000], "out": "y"}
        with SlowJob(greedy):
            for _ in range(3):
                greedy.submit(heavy)
            greedy.refused(heavy, "queue_full", "share", "--max-queue-bytes")
            modest.finish(heavy)

    def test_bodies_under_way(self, greedy, modest):
        large = json.dumps(TINY).encode().ljust(2 * MIB)
        with greedy.begin("POST", "/v1/jobs", {"Content-Length": 9}) as unfinished:
            unfinished.sendall(b"{".ljust(8))
            eventually(lambda: greedy.request("POST", "/v1/jobs", large).status == 429)
            modest.finish(large)

    def test_results(self, greedy, modest):
        theirs, first = modest.finish(TINY)["id"], greedy.finish(TINY)["id"]
        for _ in range(8):
            greedy.finish({**TINY, "x": [[0] * 16_000], "encoding": "base64"})
        greedy.request("GET", f"/v1/jobs/{first}").problem("expired")
        assert modest.poll(theirs)["state"] == "done"

    @pytest.mark.exhaustive
    def test_named_kernels(self, greedy, modest):
        replies = [greedy.request("PUT", f"/v1/kernels/k{index}", SCALE) for index in range(4)]
        assert [reply.status for reply in replies] == [201, 201, 201, 507]
        modest.request("PUT", "/v1/kernels/k", SCALE).expect(201)

    def test_connections(self, shared, greedy, modest):
        with contextlib.ExitStack() as held:

            def connect(client):
                return Reply.read_from(held.enter_context(client.begin("GET", "/v1/stats")))

            replies = [connect(greedy) for _ in range(31)]
            assert [reply.status for reply in replies] == [200] * 30 + [503]
            replies[-1].problem("unavailable", "30", "share")

            strangers = [held.enter_context(Client(shared.url).connect()) for _ in range(50)]
            assert [connect(modest).status for _ in range(10)] == [200] * 10
            assert {stranger.recv(1) for stranger in strangers} == {b""}
        eventually(lambda: greedy.request("GET", "/v1/stats").status == 200)
        np.testing.assert_array_equal(greedy.run(TINY)["result"], [[1, 3], [2, 4]])
