"""Many jobs at once: batches, retries, and the ways to follow them."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import Client, Events, Reply, SlowJob, eventually, states, tensor_to_array

A = np.float32([[1, 2], [3, 4]])
TINY = {"op": "transpose", "x": A.tolist()}
INCREMENT = {"op": "map", "expr": "n + 1", "out": "n"}


def ids(jobs):
    return [job["id"] for job in jobs]


def list_jobs(client, **query):
    return client.request("GET", "/v1/jobs", **query).expect(200).json()


class TestBatch:
    def test_jobs_see_the_earlier_ones_and_are_answered_in_order(self, client):
        client.put("n", np.float32(0))
        batch = [{**INCREMENT, "return": ["n"], "priority": index} for index in range(300)]
        jobs = client.request("POST", "/v1/jobs", batch, wait=250).expect(200).json()
        assert [job["outputs"]["n"]["data"] for job in jobs] == list(range(1, 301))
        assert len(set(ids(jobs))) == 300

    def test_a_later_job_sees_the_shape_that_an_earlier_one_leaves(self, client):
        client.put("x", A)
        batch = [{**TINY, "x": [[1, 2, 3]], "out": "x"}, {**TINY, "x": "x"}]
        last = client.wait(client.submit_batch(batch)[-1])
        assert tensor_to_array(last["outputs"]["result"]).tolist() == [[1, 2, 3]]

    @pytest.mark.parametrize(
        ("job", "code", "pointer"),
        [
            (7, "bad_request", "/2"),
            ([TINY], "bad_request", "/2"),
            ({**TINY, "priority": "high"}, "bad_request", "/2/priority"),
            ({**TINY, "priority": 2**31}, "invalid_argument", "/2/priority"),
            ({**TINY, "timeout_ms": -1}, "invalid_argument", "/2/timeout_ms"),
            ({**TINY, "ttl": 1e300}, "invalid_argument", "/2/ttl"),
            ({**TINY, "x": "freed"}, "not_found", "/2/x"),
            ({**TINY, "return": ["absent"]}, "not_found", "/2/return/0"),
            ({"ops": [TINY, {**TINY, "x": "absent"}]}, "not_found", "/2/ops/1/x"),
            ({"op": "matmul", "a": "new", "b": [[1]]}, "shape_mismatch", "/2/b"),
            ({"op": "fill", "shape": [2**40], "value": 0, "out": "y"}, "out_of_memory", "/2"),
        ],
    )
    def test_is_refused_whole(self, client, job, code, pointer):
        client.put("freed", A)
        batch = [{**TINY, "out": "new"}, {"op": "free", "x": "freed"}, job, TINY]
        assert client.refused(batch, code)["pointer"] == pointer
        assert client.names() == ["freed"]
        assert list_jobs(client)["jobs"] == []

    def test_an_empty_one(self, client):
        assert client.request("POST", "/v1/jobs", []).expect(200).json() == []

    def test_too_many_jobs(self, client):
        client.refused([TINY] * 10_001, "too_large", 10_001, 10_000, "--max-batch")

    def test_the_limit_on_a_reply_is_for_all_of_its_jobs(self, client):
        client.zeros("x", [600, 1000])
        assert client.refused([{**TINY, "x": "x"}] * 2, "too_large", "npy")["pointer"] == "/1"
        both = [client.submit({**TINY, "x": "x", "encoding": "base64"}) for _ in range(2)]
        client.request("GET", "/v1/jobs", ids=both, wait=250).problem("too_large", "fewer")

    def test_is_202_until_all_have_ended(self, client):
        with SlowJob(client) as slow:
            batch = [{**TINY, "priority": 1}, slow.follower("y")]
            reply = client.request("POST", "/v1/jobs", batch, wait=0.01).expect(202)
            assert reply.json()[1]["state"] == "queued"
            listed = client.request("GET", reply.headers["Location"]).json()["jobs"]
            assert ids(listed) == [slow.id, *ids(reply.json())]

    def test_a_failure_takes_only_its_readers(self, client):
        batch = [
            {"op": "gather", "x": A.tolist(), "index": "bad", "out": "x"},
            {**TINY, "x": "x", "out": "y"},
            {**TINY, "out": "x"},
            {**TINY, "x": "x", "out": "z"},
        ]
        client.put("bad", np.int64([2]))
        jobs = client.request("POST", "/v1/jobs", batch, wait=250).expect(200).json()
        assert states(jobs) == ["index_out_of_range", "dependency_failed", "done", "done"]
        assert jobs[0]["id"] in jobs[1]["error"]["detail"]
        assert client.names() == ["bad", "x", "z"]

    def test_explaining_runs_nothing(self, client):
        batch = [{**TINY, "out": "x"}, {**TINY, "x": "x"}]
        assert len(client.request("POST", "/v1/jobs", batch, explain=True).expect(200).json()) == 2
        assert (client.names(), list_jobs(client)["jobs"]) == ([], [])


class TestRetry:
    def post(self, client, body, key="key"):
        return client.request("POST", "/v1/jobs", body, headers={"Idempotency-Key": key}, wait=250)

    @pytest.mark.parametrize(("body", "total"), [(INCREMENT, 1), ([INCREMENT] * 200, 200)])
    def test_racing_retries_run_once(self, client, body, total):
        client.put("n", np.float32(0))
        with ThreadPoolExecutor(6) as pool:
            replies = list(pool.map(lambda _: self.post(client, body).expect(200), range(6)))
        assert len({reply.body for reply in replies}) == 1
        assert sum("Idempotency-Replayed" in reply.headers for reply in replies) == 5
        assert client.get("n") == total

    def test_a_job_that_could_not_run_twice(self, client):
        client.put("x", A)
        first, second = (self.post(client, {"op": "free", "x": "x"}) for _ in range(2))
        assert first.expect(200).json() == second.expect(200).json()

    def test_another_body_is_a_conflict(self, client):
        self.post(client, TINY).expect(200)
        self.post(client, [{**TINY, "out": "y"}] * 3).problem("conflict", "key")
        assert client.names() == []

    def test_a_refusal_does_not_use_the_key_up(self, client):
        self.post(client, INCREMENT).problem("not_found")
        client.put("n", np.float32(0))
        self.post(client, INCREMENT).expect(200)
        assert client.get("n") == 1

    def test_keys_and_namespaces_are_apart(self, client):
        other = Client(client.url, client.namespace + "-other")
        replies = [self.post(client, TINY), self.post(client, TINY, "key2"), self.post(other, TINY)]
        assert len({reply.expect(200).json()["id"] for reply in replies}) == 3

    @pytest.mark.parametrize("length", [0, 256])
    def test_bad_key(self, client, length):
        self.post(client, TINY, "k" * length).problem("bad_request", length, 255)


class TestWaitingForMany:
    def test_answers_in_the_order_asked(self, client):
        first, second = client.submit_batch([TINY, TINY])
        jobs = list_jobs(client, ids=[second, first, second], wait=250)["jobs"]
        assert jobs == [client.poll(job) for job in (second, first, second)]
        assert states(jobs) == ["done"] * 3

    @pytest.mark.exhaustive
    def test_a_thousand_ids(self, client):
        batch = client.submit_batch([TINY] * 1000)
        jobs = list_jobs(client, ids=batch, wait=250)["jobs"]
        assert (ids(jobs), states(jobs)) == (batch, ["done"] * 1000)

    def test_all_or_any(self, client):
        with SlowJob(client) as slow, contextlib.ExitStack() as stack:
            pair = client.submit_batch([slow.follower("x"), slow.follower("y")])
            target = f"/v1/jobs?ids={','.join(pair)}&wait=250"
            for_all = stack.enter_context(client.begin("GET", target))
            for_any = stack.enter_context(client.begin("GET", f"{target}&until=any"))
            client.begin("GET", f"{target}&until=any").close()
            assert states(list_jobs(client, ids=pair, wait=0.01)["jobs"]) == ["queued"] * 2

            client.cancel(pair[1])
            assert states(Reply.read_from(for_any).json()["jobs"]) == ["queued", "cancelled"]
            client.cancel(pair[0])
            assert states(Reply.read_from(for_all).json()["jobs"]) == ["cancelled"] * 2

    def test_an_unknown_id(self, client):
        reply = client.request("GET", "/v1/jobs", ids=[client.submit(TINY), "absent"])
        reply.problem("not_found", "absent")


class TestListing:
    def test_pages_cover_every_job_once(self, client):
        batch = client.submit_batch([TINY] * 9)
        Client(client.url, "other").finish(TINY)
        pages = [list_jobs(client, limit=3)]
        while pages[-1]["next"]:
            pages.append(list_jobs(client, limit=3, after=pages[-1]["next"]))
        assert [ids(page["jobs"]) for page in pages] == [batch[:3], batch[3:6], batch[6:]]

    def test_by_state(self, client):
        done = client.finish({**TINY, "label": "first"})
        with SlowJob(client) as slow:
            queued, cancelled = client.submit_batch([slow.follower("x"), slow.follower("y")])
            client.cancel(cancelled)
            assert ids(list_jobs(client, state="queued,running")["jobs"]) == [slow.id, queued]
            assert ids(list_jobs(client, state="cancelled")["jobs"]) == [cancelled]
            assert list_jobs(client, state="failed")["jobs"] == []
        del done["outputs"]
        assert list_jobs(client, state="done", limit=1) == {"jobs": [done], "next": None}

    @pytest.mark.parametrize(
        ("query", "word"),
        [
            ({"state": "finished"}, "finished"),
            ({"limit": 0}, "limit"),
            ({"after": "nonsense"}, "nonsense"),
            ({"wait": 1}, "ids"),
            ({"ids": "a", "state": "done"}, "state"),
            ({"ids": "a", "until": "some"}, "some"),
        ],
    )
    def test_bad_query(self, client, query, word):
        client.request("GET", "/v1/jobs", **query).problem("bad_request", word)


class TestEvents:
    def test_every_reader_hears_each_ending_in_its_namespace(self, client):
        client.finish(TINY)
        with Events(client) as first, Events(client) as second:
            Events(client).close()
            Client(client.url, "other").finish(TINY)
            done = client.finish({**TINY, "label": "a\n\nevent: b\r\ndata: c"})
            with SlowJob(client) as slow:
                client.submit(slow.follower("y"))
            del done["outputs"]
            heard = first.take(3)
            assert heard[0] == done
            assert states(heard) == ["done", "cancelled", "dependency_failed"]
            assert second.take(3) == heard

    def test_a_reader_that_falls_behind_is_told_and_holds_nothing_up(self, client):
        with Events(client) as events, SlowJob(client) as slow:
            # Over 8 MiB of events, all at once.
            jobs = client.submit_batch([{**slow.follower("y"), "label": "x" * 4096}] * 2000)
            slow.cancel()
            assert states([client.wait(jobs[-1])]) == ["dependency_failed"]
            *heard, last = events
        assert last["event"] == "overflow"
        assert ids(json.loads(event["data"]) for event in heard[1:]) == jobs[: len(heard) - 1]

    def test_the_stream_ends_with_the_daemon(self, start_daemon):
        daemon = start_daemon()
        client = Client(daemon.url)
        with Events(client) as events, SlowJob(client) as slow:
            slow.abandon()
            daemon.stop()
            assert states(events.take(1)) == ["cancelled"]
            assert list(events) == []


class TestRetention:
    def test_by_size_the_oldest_go_first(self, start_daemon):
        client = Client(start_daemon("--max-result-bytes", "1MiB").url)
        client.zeros("x", [256, 256])
        job, key = {**TINY, "x": "x", "encoding": "base64"}, {"Idempotency-Key": "key"}
        first = client.request("POST", "/v1/jobs", job, headers=key, wait=250).json()["id"]
        later = client.request("POST", "/v1/jobs", [job] * 5, wait=250).expect(200).json()
        assert all(job["outputs"] for job in later)

        assert ids(list_jobs(client, after=first)["jobs"]) == ids(later[-3:])
        assert client.poll(later[-1]["id"]) == later[-1]
        client.request("GET", f"/v1/jobs/{first}").problem("expired", first, "1 MiB")
        client.request("DELETE", f"/v1/jobs/{first}").problem("expired")
        client.request("POST", "/v1/jobs", job, headers=key).problem("expired")
        client.request("GET", f"/v1/jobs/{first}000").problem("not_found")

    def test_a_wait_for_several_does_not_keep_them(self, start_daemon):
        client = Client(start_daemon("--max-result-bytes", "1MiB").url)
        client.zeros("x", [256, 256])
        job = {**TINY, "x": "x", "encoding": "base64", "priority": 1}
        with contextlib.ExitStack() as stack:
            with SlowJob(client) as slow:
                key, body = {"Idempotency-Key": "key"}, json.dumps([job, slow.follower("y")])
                pair = ids(client.request("POST", "/v1/jobs", body, headers=key, wait=0).json())
                poll = client.begin("GET", f"/v1/jobs?ids={','.join(pair)}&wait=250")
                retry = client.begin(
                    "POST", "/v1/jobs?wait=250", {**key, "Content-Length": len(body)}
                )
                waits = [stack.enter_context(connection) for connection in (poll, retry)]
                retry.sendall(body.encode())
                eventually(lambda: client.stats()["requests"]["open"] == 3)
                client.request("POST", "/v1/jobs", [job] * 5, wait=250).expect(200)
            for connection in waits:
                Reply.read_from(connection).problem("expired", pair[0])

    def test_by_time_only_ended_jobs_go(self, start_daemon):
        client = Client(start_daemon("--result-seconds", "1").url)
        with SlowJob(client) as slow:
            job_id = client.submit({**TINY, "out": "y", "priority": 1})
            eventually(lambda: client.request("GET", f"/v1/jobs/{job_id}").status == 410)
            assert ids(list_jobs(client)["jobs"]) == [slow.id]
        np.testing.assert_array_equal(client.get("y"), A.T)


def test_only_slight_jobs_share_their_time_on_the_device(client):
    client.zeros("small", [256])
    client.zeros("large", [1 << 20])
    small, large = ({"op": "map", "expr": f"{x} + 1", "out": "y"} for x in ("small", "large"))
    client.finish(small)
    client.finish(large)
    batch = [*[small] * 50, large, *[small] * 50]
    jobs = client.request("POST", "/v1/jobs", batch).expect(200).json()
    times = [job["timing"]["gpu_ms"] for job in jobs]
    assert min(times) > 0
    assert len(set(times)) < len(times) / 2
    assert times.count(times[50]) == 1
    assert sum(times) <= 1.01 * jobs[-1]["timing"]["total_ms"]
