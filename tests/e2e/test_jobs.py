"""Jobs: their form, their life, and the order in which they see buffers."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import Client, Reply, SlowJob, eventually, tensor_to_array

A = np.float32([[1, 2], [3, 4]])
B = np.float32([[5, 6], [7, 8]])
MATMUL = {"op": "matmul", "a": A.tolist(), "b": B.tolist()}


def transpose(x, out):
    return {"op": "transpose", "x": x, "out": out}


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


class TestForm:
    def test_the_reply_to_one_op(self, client):
        job = client.request("POST", "/v1/jobs", MATMUL).expect(200).json()
        assert job["state"] == "done"
        assert job["outputs"] == {
            "result": {"dtype": "f32", "shape": [2, 2], "data": [[19, 22], [43, 50]]}
        }
        assert job["dispatches"] == 1
        assert job["timing"].keys() >= {"queue_ms", "compile_ms", "gpu_ms", "total_ms"}
        assert all(0 <= value <= job["timing"]["total_ms"] for value in job["timing"].values())
        assert "error" not in job
        assert client.names() == []

    def test_operands_of_each_kind(self, client):
        client.put("a", A)
        tensor = {"dtype": "f32", "shape": [2, 2], "data": B.ravel().tolist()}
        assert_equal(client.run({**MATMUL, "a": "a", "b": tensor})["result"], A @ B)

    def test_a_bare_array_takes_the_dtype_beside_it(self, client):
        client.put("a", A.astype(np.float16))
        assert_equal(client.run({**MATMUL, "a": "a"})["result"], (A @ B).astype(np.float16))

    def test_out_stays_on_the_device(self, client):
        assert client.run({**MATMUL, "out": "y"}) == {}
        assert_equal(client.get("y"), A @ B)

    def test_temporaries_end_with_the_job(self, client):
        ops = [
            {**MATMUL, "out": "_p"},
            transpose("_p", "_q"),
            {"op": "matmul", "a": "_p", "b": "_q", "out": "y"},
            {"op": "reduce", "fn": "sum", "x": "y", "axis": 0},
        ]
        outputs = client.run({"ops": ops, "return": ["_q", "y"]})
        product = A @ B
        assert outputs.keys() == {"_q", "y", "result"}
        assert_equal(outputs["_q"], product.T)
        assert_equal(outputs["y"], product @ product.T)
        assert_equal(outputs["result"], (product @ product.T).sum(axis=0))
        assert client.names() == ["y"]
        client.request("POST", "/v1/jobs", transpose("_p", "z")).expect(404, 422)

    def test_an_op_without_out_writes_the_underscore(self, client):
        outputs = client.run({"ops": [MATMUL, {"op": "transpose", "x": "_"}]})
        assert_equal(outputs["result"], (A @ B).T)

    def test_a_name_may_be_read_and_replaced_many_times(self, client):
        client.put("x", A)
        square = {"op": "matmul", "a": "x", "b": "x", "out": "x"}
        total = {"op": "reduce", "fn": "sum", "x": "x", "axis": 1, "out": "x"}
        outputs = client.run({"ops": [square, square, total], "return": ["x"]})
        assert_equal(outputs["x"], (A @ A @ A @ A).sum(axis=1))
        assert_equal(client.get("x"), outputs["x"])

    def test_return_may_name_a_buffer_that_the_job_does_not_touch(self, client):
        client.put("x", B)
        assert_equal(client.run({**MATMUL, "return": ["x"]})["x"], B)

    def test_base64_encoding(self, client):
        tensor = client.finish({**MATMUL, "encoding": "base64"})["outputs"]["result"]
        assert "data" not in tensor
        assert_equal(tensor_to_array(tensor), A @ B)

    def test_a_label_comes_back_as_it_went(self, client):
        label = 'step "7"\n\\ é %s'
        assert client.finish({**MATMUL, "label": label})["label"] == label

    def test_the_most_ops(self, client):
        client.put("x", A)
        ops = [transpose("x", "_t")] + [transpose("_t", "_t")] * 9_998 + [transpose("_t", "y")]
        client.finish({"ops": ops})
        assert_equal(client.get("y"), A)
        client.refused({"ops": [*ops, MATMUL]}, "too_large", 10_000)


class TestRefusal:
    @pytest.mark.parametrize(
        ("op", "code", "field", "words"),
        [
            ({**MATMUL, "op": "matmull"}, "bad_request", "op", ["matmull"]),
            ({**MATMUL, "transpose_c": True}, "bad_request", "transpose_c", ["transpose_a"]),
            ({**MATMUL, "transpose_a": "yes"}, "bad_request", "transpose_a", []),
            ({**MATMUL, "b": None}, "bad_request", "b", []),
            ({**MATMUL, "out": 7}, "bad_request", "out", []),
            ({**MATMUL, "out": "a/b"}, "invalid_argument", "out", ["a/b"]),
            ({**MATMUL, "b": "absent"}, "not_found", "b", ["absent"]),
            ({**MATMUL, "b": [[1, 2, 3]] * 3}, "shape_mismatch", "b", ["[2,2]", "[3,3]"]),
            ({"op": "reduce", "fn": "sum", "x": [1], "axis": 1}, "invalid_argument", "axis", []),
        ],
    )
    def test_points_at_the_fault_and_changes_nothing(self, client, op, code, field, words):
        client.put("x", A)
        job = {"ops": [{**MATMUL, "out": "x"}, {**MATMUL, "out": "y"}, op]}
        assert client.refused(job, code, *words)["pointer"] == f"/ops/2/{field}"
        assert client.names() == ["x"]
        assert_equal(client.get("x"), A)

    def test_the_pointer_into_a_single_op(self, client):
        assert client.refused({**MATMUL, "b": "absent"}, "not_found")["pointer"] == "/b"

    def test_a_far_name_gets_the_choices(self, client):
        client.refused({"op": "sum", "x": [1]}, "bad_request", "the ops are: ", "reduce")
        job = {"op": "reduce", "fn": "sum", "x": [1], "dim": 0}
        client.refused(job, "bad_request", '"dim"', "nearest", "axis")

    def test_a_flag_with_no_value_is_true(self, client):
        bare, full = (
            client.request("POST", f"/v1/jobs?{query}", {**MATMUL, "out": "y"}).expect(200).json()
            for query in ["explain", "explain=true"]
        )
        assert (bare, client.names()) == (full, [])

    def test_unknown_job_field_names_the_nearest(self, client):
        client.refused({"ops": [MATMUL], "retrun": []}, "bad_request", "retrun", "return")

    @pytest.mark.parametrize(
        "job",
        [
            {},
            {"ops": []},
            {"ops": MATMUL},
            {"ops": [7]},
            {"ops": [MATMUL], **MATMUL},
            {"op": "matmul", "a": [[1]]},
            {**MATMUL, "return": "y"},
            {**MATMUL, "return": [7]},
            {**MATMUL, "encoding": "hex"},
            {**MATMUL, "label": 7},
        ],
    )
    def test_malformed_job(self, client, job):
        assert client.request("POST", "/v1/jobs", job).expect(400, 422).json()["detail"]

    def test_returning_a_missing_name(self, client):
        problem = client.refused({**MATMUL, "return": ["absent"]}, "not_found", "absent")
        assert problem["pointer"] == "/return/0"

    @pytest.mark.parametrize("wait", ["-1", "soon", "nan", ""])
    def test_bad_wait(self, client, wait):
        reply = client.request("POST", "/v1/jobs", {**MATMUL, "out": "y"}, wait=wait)
        reply.problem("bad_request", "wait")
        assert client.names() == []

    @pytest.mark.parametrize("encoding", ["json", "base64"])
    def test_too_much_to_return(self, client, encoding):
        client.zeros("x", [1001, 1000])
        job = {**transpose("x", "y"), "return": ["y"], "encoding": encoding}
        client.refused(job, "too_large", "format=npy")
        assert client.names() == ["x"]

    def test_a_tebibyte_result(self, client):
        client.zeros("x", [2**19, 1])
        job = {"op": "matmul", "a": "x", "b": "x", "transpose_b": True, "out": "y"}
        client.refused(job, "out_of_memory")


class TestLife:
    def test_submit_then_poll(self, client):
        job = client.wait(client.submit(MATMUL))
        assert_equal(tensor_to_array(job["outputs"]["result"]), A @ B)
        assert client.poll(job["id"]) == job

    @pytest.mark.parametrize("wait", [0, 0.01])
    def test_a_job_that_outlasts_the_wait_is_202(self, client, wait):
        with SlowJob(client) as slow:
            reply = client.request("POST", "/v1/jobs", slow.follower("y"), wait=wait).expect(202)
            job = client.request("GET", reply.headers["Location"], wait=wait).json()
            assert (job["id"], job["state"]) == (reply.json()["id"], "queued")
            assert client.info("y")["state"] == "pending"
            running = client.poll(slow.id)
            assert running["state"] == "running"
            assert 0 <= running["progress"] < 1

    def test_every_long_poll_is_answered(self, client):
        with SlowJob(client) as slow:
            polls = [client.begin("GET", f"/v1/jobs/{slow.id}?wait=250") for _ in range(20)]
            polls.pop().close()
        for connection in polls:
            with connection:
                assert Reply.read_from(connection).expect(200).json()["state"] == "cancelled"

    @pytest.mark.parametrize("method", ["GET", "DELETE"])
    def test_unknown_id(self, client, method):
        client.request(method, "/v1/jobs/absent").problem("not_found", "absent")

    @pytest.mark.parametrize("method", ["GET", "DELETE"])
    def test_another_namespace_cannot_reach_a_job(self, client, method):
        job_id = client.finish(MATMUL)["id"]
        Client(client.url, "other").request(method, f"/v1/jobs/{job_id}").problem("not_found")

    def test_leaving_does_not_cancel(self, client):
        body = b'{"op":"transpose","x":[[1,2],[3,4]],"out":"y"}'
        with SlowJob(client), client.begin("POST", "/v1/jobs", {"Content-Length": len(body)}) as c:
            c.sendall(body)
            eventually(lambda: "y" in client.names())
            c.close()
        assert_equal(client.get("y"), A.T)

    def test_cancelling_an_ended_job_leaves_it_done(self, client):
        job_id = client.finish({**MATMUL, "out": "y"})["id"]
        assert client.cancel(job_id).json()["state"] == "done"
        assert_equal(client.get("y"), A @ B)

    def test_cancelling_races_with_running(self, client):
        def race(index):
            job_id = client.submit({**MATMUL, "out": f"y{index}"})
            client.cancel(job_id)
            job = client.wait(job_id)
            assert client.poll(job_id) == job
            reply = client.request("GET", f"/v1/buffers/y{index}")
            if job["state"] == "done":
                assert_equal(tensor_to_array(reply.expect(200).json()), A @ B)
            else:
                assert job["state"] == "cancelled"
                reply.expect(404, 409)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(race, range(300)))

    def test_stats_count_each_ending(self, client):
        before = client.stats()["jobs"]
        client.finish(MATMUL)
        client.refused({}, "bad_request")
        with SlowJob(client) as slow:
            follower = client.submit(slow.follower("y"))
            assert client.stats()["jobs"]["queued"] == 1
        client.wait(follower)
        after = client.stats()["jobs"]
        expected = {"submitted": 3, "done": 1, "failed": 1, "cancelled": 1, "queued": 0}
        assert {key: after[key] - before[key] for key in expected} == expected


class TestOrder:
    def test_put_does_not_disturb_an_earlier_job(self, client):
        client.put("x", A)
        with SlowJob(client):
            client.submit(transpose("x", "before"))
            client.put("x", B)
            client.submit(transpose("x", "after"))
        assert_equal(client.get("before"), A.T)
        assert_equal(client.get("after"), B.T)

    def test_delete_does_not_disturb_an_earlier_job(self, client):
        client.put("x", A)
        with SlowJob(client):
            client.submit(transpose("x", "y"))
            client.delete("x")
            client.refused(transpose("x", "z"), "not_found")
            client.put("other", B)  # Would take over the memory, had it been freed.
        assert_equal(client.get("y"), A.T)

    def test_an_earlier_job_does_not_undo_a_put_or_a_delete(self, client):
        with SlowJob(client):
            job_id = client.submit({"ops": [{**MATMUL, "out": "x"}, {**MATMUL, "out": "y"}]})
            assert client.put("x", B).status == 200
            client.delete("y")
        assert client.wait(job_id)["state"] == "done"
        assert_equal(client.get("x"), B)
        assert "y" not in client.names()

    def test_a_job_may_read_what_a_queued_job_has_yet_to_write(self, client):
        client.put("x", A)
        with SlowJob(client):
            for _ in range(3):
                client.submit({"op": "matmul", "a": "x", "b": B.tolist(), "out": "x"})
        assert_equal(client.get("x"), A @ B @ B @ B)

    def test_get_waits_for_the_writer(self, client):
        client.put("y", B)
        with SlowJob(client):
            client.submit({**MATMUL, "out": "y"})
            download = client.begin("GET", "/v1/buffers/y?format=npy")
            client.info("y")  # A round trip, in which a GET that did not wait would be answered.
        with download:
            body = Reply.read_from(download).expect(200).body
        assert_equal(np.load(io.BytesIO(body)), A @ B)

    def test_many_connections_each_see_their_own_order(self, client, rng):
        def work(name, array):
            client.put(name, array)
            for _ in range(15):
                client.submit(transpose(name, name))
            assert_equal(client.get(name), array.T)

        arrays = {f"x{index}": rng.random((33, 7), np.float32) for index in range(16)}
        with ThreadPoolExecutor(len(arrays)) as pool:
            list(pool.map(work, arrays, arrays.values()))


class TestFailure:
    def test_a_cancelled_job_leaves_names_as_they_were(self, client):
        client.put("old", A)
        with SlowJob(client) as slow:
            job_id = client.submit({"ops": [slow.follower("old"), slow.follower("new")]})
            job = client.cancel(job_id).json()
            assert (job["state"], job["error"]["code"]) == ("cancelled", "cancelled")
            assert client.names() == ["old", slow.out]
            assert client.info("old")["shape"] == [2, 2]
        assert_equal(client.get("old"), A)

    @pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["oldest first", "newest first"])
    def test_two_cancelled_writers_of_one_name(self, client, order):
        client.put("y", A)
        with SlowJob(client) as slow:
            writers = [client.submit(slow.follower("y")) for _ in order]
            for index in order:
                client.cancel(writers[index])
        assert_equal(client.get("y"), A)

    def test_cancelling_does_not_undo_later_requests(self, client):
        client.put("x", A)
        client.put("y", A)
        with SlowJob(client) as slow:
            job_id = client.submit({"ops": [slow.follower("x"), slow.follower("y")]})
            client.put("x", B)
            client.delete("y")
            client.cancel(job_id)
        assert_equal(client.get("x"), B)
        assert "y" not in client.names()

    def test_readers_of_a_cancelled_job_fail_in_turn(self, client):
        client.put("z", A)
        with SlowJob(client) as slow:
            first = client.submit(slow.follower("x"))
            readers = [client.submit(transpose("x", "y")), client.submit(transpose("y", "z"))]
            bystander = client.submit(MATMUL)
            client.cancel(first)
            for job in map(client.wait, readers):
                assert (job["state"], job["error"]["code"]) == ("failed", "dependency_failed")
        assert client.wait(bystander)["state"] == "done"
        assert client.names() == ["z"]
        assert_equal(client.get("z"), A)
