"""Waiting calls of a `batch` program run as one, and each gets only its own rows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import Client, SlowJob, assert_idle, eventually, states
from harness.programs import SEARCH, call, finish_all, outputs_of, put_program, try_put

X = {"x": {"shape": ["n", 6]}}
LOOKUP = {
    "params": {"ids": {"dtype": "i32", "shape": ["n"]}, "gain": {"default": 1}},
    "ops": [{"op": "gather", "x": "table", "index": "ids"}, {"op": "map", "expr": "_ * gain"}],
    "batch": "n",
}


def merged_sizes(jobs):
    return [job.get("merged") for job in jobs]


def batch_program(*ops, params=X):
    return {"params": params, "ops": list(ops), "batch": "n"}


@pytest.fixture
def lookup(client):
    client.put("table", np.arange(100, dtype=np.float32))
    put_program(client, "lookup", LOOKUP)


def test_searches_run_as_one(client, rng):
    index = rng.integers(-9, 9, (50, 8)).astype(np.float32)
    client.put("index", index)
    put_program(client, "search", SEARCH)
    queries = [rng.integers(-9, 9, (rows, 8)) for rows in (1, 3, 1, 2, 4)]
    before = client.stats()["merged"]
    jobs = finish_all(client, [call("search", q=q) | {"label": str(len(q))} for q in queries])
    assert merged_sizes(jobs) == [5] * 5
    for q, job in zip(queries, jobs, strict=True):
        order = np.argsort(-(q @ index.T), axis=1, kind="stable")[:, :3]
        assert_array_equal(outputs_of(job)["_ids"], order)
        assert_array_equal(outputs_of(job)["_scores"], np.take_along_axis(q @ index.T, order, 1))
        assert job["label"] == str(len(q))
    assert client.stats()["merged"] == {"runs": before["runs"] + 1, "calls": before["calls"] + 5}
    assert "merged" not in client.finish(call("search", q=queries[0]))


INDEPENDENT = {
    "rows on the last axis": [{"op": "matmul", "a": "w", "b": "x", "transpose_b": True}],
    "rows inside an axis": [
        {"op": "reshape", "x": "x", "shape": ["n", 2, 3]},
        {"op": "transpose", "x": "_", "axes": [1, 0, 2]},
        {"op": "reshape", "x": "_", "shape": [-1]},
        {"op": "map", "expr": "_ * 2"},
    ],
    "rows spread over a product": [
        {"op": "reshape", "x": "x", "shape": [-1, 3]},
        {"op": "matmul", "a": "_", "b": [[1], [2], [3]], "c": 5},
    ],
    "norms and reductions": [
        {"op": "layer_norm", "x": "x"},
        {"op": "softmax", "x": "_"},
        {"op": "reduce", "fn": "max", "x": "_", "axis": 1, "indices": "_where"},
    ],
    "scans and indices": [
        {"op": "scan", "fn": "max", "x": "x"},
        {"op": "searchsorted", "x": [-1, 0, 1], "values": "_", "out": "_i"},
        {"op": "gather", "x": "x", "index": "_i", "axis": 1, "along": True},
        {"op": "scatter", "x": "x", "index": "_i", "updates": "_", "axis": 1, "along": True},
        {"op": "compress", "x": "_", "mask": [1, 0, 1, 1, 0, 1], "axis": 1},
    ],
    "joins and slices": [
        {"op": "fill", "shape": ["n", 2], "value": 1, "out": "_ones"},
        {"op": "concat", "xs": ["x", "_ones"], "axis": 1},
        {"op": "slice", "x": "_", "slices": [None, [1, None, 2]]},
        {"op": "sort", "x": "_"},
    ],
    "attention": [
        {"op": "reshape", "x": "x", "shape": ["n", 1, 3, 2]},
        {"op": "attention", "q": "_", "k": "_", "v": "_", "causal": True},
    ],
    "a loop": [
        {"op": "repeat", "max": 3, "ops": [{"op": "map", "expr": "x * 2 + 1", "out": "x"}]},
        {"op": "scatter", "x": "x", "index": [2], "updates": 0, "axis": 1},
    ],
    "a result that all share": [{"op": "reduce", "fn": "sum", "x": "w", "axis": 0}],
}


@pytest.mark.parametrize("ops", INDEPENDENT.values(), ids=INDEPENDENT)
def test_a_merged_call_gets_what_it_would_alone(client, rng, ops):
    client.put("w", rng.standard_normal((4, 6), np.float32))
    put_program(client, "p", batch_program(*ops))
    calls = [call("p", x=rng.standard_normal((rows, 6))) for rows in (2, 5, 2)]
    jobs = finish_all(client, calls)
    assert merged_sizes(jobs) == [3] * 3
    for alone, job in zip(calls, jobs, strict=True):
        expected = client.run(alone)["result"]
        assert outputs_of(job)["result"].shape == expected.shape
        assert_allclose(outputs_of(job)["result"], expected, rtol=1e-4, atol=1e-5)


def test_arguments_are_joined_along_any_axis(client, rng):
    params = {"a": {"shape": [2, "n", "m"]}, "b": {"shape": ["n", 1]}}
    put_program(client, "p", batch_program({"op": "map", "expr": "a + b"}, params=params))
    shapes = (1, 3), (2, 3), (1, 4)
    pairs = [(rng.integers(0, 99, (2, n, m)), rng.integers(0, 99, (n, 1))) for n, m in shapes]
    jobs = finish_all(client, [call("p", a=a, b=b) for a, b in pairs])
    assert merged_sizes(jobs) == [2, 2, None]
    for (a, b), job in zip(pairs, jobs, strict=True):
        assert_array_equal(outputs_of(job)["result"], a + b)


def test_calls_with_empty_rows_run_alone(client):
    total = {"op": "reduce", "fn": "sum", "x": "x", "axis": 1}
    put_program(client, "p", batch_program(total, params={"x": {"shape": ["n", "m"]}}))
    jobs = finish_all(client, [call("p", x=[[], []])] * 2)
    assert [outputs_of(job)["result"].tolist() for job in jobs] == [[0, 0]] * 2


MIXING = {
    "a mean": [{"op": "reduce", "fn": "mean", "x": "x", "axis": 0}],
    "a total": [{"op": "reduce", "fn": "sum", "x": "x"}],
    "a Gram matrix": [{"op": "matmul", "a": "x", "b": "x", "transpose_b": True}],
    "a covariance": [{"op": "matmul", "a": "x", "b": "x", "transpose_a": True}],
    "softmax": [{"op": "softmax", "x": "x", "axis": 0}],
    "sort": [{"op": "sort", "x": "x", "axis": 0}],
    "scan": [{"op": "scan", "fn": "sum", "x": "x", "axis": 0}],
    "rows that a mask chooses": [
        {"op": "reduce", "fn": "any", "x": "x", "axis": 1},
        {"op": "compress", "x": "x", "mask": "_"},
    ],
    "a gather along the rows": [{"op": "gather", "x": "x", "index": [[0]], "along": True}],
    "the first row": [{"op": "slice", "x": "x", "slices": [[0, 1]]}],
    "the first two rows": [{"op": "slice", "x": "x", "slices": [[0, 2]]}],
    "the first ten rows": [{"op": "slice", "x": "x", "slices": [[0, 10]]}],
    "the last 5000 rows": [{"op": "slice", "x": "x", "slices": [[-5000, None]]}],
    "their number, in an expression": [{"op": "map", "expr": "x / n"}],
    "the later rows": [{"op": "slice", "x": "x", "slices": [[5, None]]}],
    "a reversal": [{"op": "slice", "x": "x", "slices": [[None, None, -1]]}],
    "a choice of rows": [{"op": "gather", "x": "x", "index": [0]}],
    "rows twice over": [{"op": "concat", "xs": ["x", "x"]}],
    "a reshape across rows": [
        {"op": "reshape", "x": "x", "shape": [2, -1]},
        {"op": "reduce", "fn": "sum", "x": "_", "axis": 0},
    ],
    "halves, which are rows only if there are two": [
        {"op": "reshape", "x": "x", "shape": [2, -1]},
        {"op": "transpose", "x": "_"},
    ],
    "rows against their transpose": [
        {"op": "transpose", "x": "x"},
        {"op": "reshape", "x": "_", "shape": ["n", 6]},
        {"op": "map", "expr": "x + _"},
    ],
    "noise by position": [{"op": "random", "shape": ["n", 6]}, {"op": "map", "expr": "x + _"}],
    "a table by position": [
        {"op": "slice", "x": [1, 2, 3, 4], "slices": [{"start": 0, "size": "n"}]},
    ],
    "their number": [
        {"op": "fill", "shape": ["n"], "value": 1},
        {"op": "reduce", "fn": "sum", "x": "_"},
        {"op": "map", "expr": "x / _"},
    ],
    "their number, by a constant function": [
        {"op": "reduce", "fn": "sum", "expr": "~isnan(i32(x))"},
    ],
    "attention over them": [
        {"op": "reshape", "x": "x", "shape": [1, "n", 6]},
        {"op": "attention", "q": "_", "k": "_", "v": "_"},
    ],
    "a written row": [{"op": "copy", "x": [[1, 2, 3, 4, 5, 6]], "out": "x"}],
    "a written buffer": [{"op": "map", "expr": "x", "out": "last"}],
}  # fmt: skip


@pytest.mark.parametrize("ops", MIXING.values(), ids=MIXING)
def test_a_program_that_mixes_rows_is_refused(client, ops):
    try_put(client, "p", batch_program(*ops)).problem("invalid_argument", '"batch"')
    put_program(client, "p", {"params": X, "ops": ops})


def test_without_its_buffers_it_is_refused_at_the_call(client):
    mean = {"op": "reduce", "fn": "mean", "x": "_", "axis": 0}
    put_program(client, "p", batch_program({"op": "map", "expr": "x * w"}, mean))
    client.put("w", np.float32(1))
    problem = client.refused(call("p", x=np.ones((1, 6))), "invalid_argument", '"batch"')
    assert problem["pointer"] == "/ops/1"


def test_rows_that_mix_only_in_great_numbers_are_not_merged(client):
    ops = [{"op": "map", "expr": "x * w"}, {"op": "slice", "x": "_", "slices": [[-5, None]]}]
    put_program(client, "p", batch_program(*ops))  # Without its buffer, the PUT cannot tell.
    client.put("w", np.float32(1))
    jobs = finish_all(client, [call("p", x=np.full((2, 6), i)) for i in range(3)])
    assert merged_sizes(jobs) == [None] * 3
    assert [outputs_of(job)["result"].tolist() for job in jobs] == [[[i] * 6] * 2 for i in range(3)]


@pytest.mark.usefixtures("lookup")
def test_one_bad_argument_fails_one_call(client):
    jobs = finish_all(client, [call("lookup", ids=[i]) for i in (1, 100, 3)])
    assert states(jobs) == ["done", "index_out_of_range", "done"]
    assert [outputs_of(job)["result"] for job in jobs[::2]] == [1, 3]


@pytest.mark.usefixtures("lookup")
def test_calls_merge_only_if_all_else_is_the_same(client):
    client.put("five", np.int32([5]))
    jobs = finish_all(
        client,
        [
            call("lookup", ids=[1]),
            call("lookup", ids=[2], gain=10),
            call("lookup", ids=[3], gain=1),
            call("lookup", ids="five"),
            call("lookup", ids=[]),
            {"op": "map", "expr": "-table", "out": "table"},
            call("lookup", ids=[6]),
            call("lookup", ids=[7]),
        ],
    )
    del jobs[5]
    assert merged_sizes(jobs) == [2, None, 2, None, None, 2, 2]
    results = [outputs_of(job)["result"].tolist() for job in jobs]
    assert results == [[1], [20], [3], [5], [], [-6], [-7]]


def test_calls_that_use_a_long_default_merge(client):
    params = {"ids": LOOKUP["params"]["ids"], "table": {"shape": [20_000], "default": [5] * 20_000}}
    put_program(client, "p", batch_program(LOOKUP["ops"][0], params=params))
    own = call("p", ids=[1], table=[6] * 20_000)
    jobs = finish_all(client, [call("p", ids=[0]), own, call("p", ids=[2])])
    assert merged_sizes(jobs) == [2, None, 2]
    assert [outputs_of(job)["result"] for job in jobs] == [5, 6, 5]


class TestUnpreparedMerges:
    """The calls' own kernels are ready, and the merged job has neither a plan nor kernels."""

    CALL = call("search", q=np.ones((1, 8)))

    @pytest.fixture
    def warm(self, start_daemon, rng):
        client = Client(start_daemon().url)
        client.put("index", rng.random((2000, 8), np.float32))
        put_program(client, "search", SEARCH)
        client.finish(self.CALL)
        return client

    def test_calls_with_a_timeout_run_alone_until_it_is_prepared(self, warm):
        calls = [self.CALL | {"timeout_ms": 9000}] * 32
        jobs = finish_all(warm, calls)
        assert (states(jobs), jobs[0].get("merged")) == (["done"] * 32, None)
        eventually(lambda: merged_sizes(finish_all(warm, calls)) == [32] * 32)

    def test_calls_that_wait_behind_a_slow_job_merge_the_first_time(self, warm):
        with SlowJob(warm):
            ids = [warm.submit(self.CALL) for _ in range(12)]
        assert merged_sizes(map(warm.wait, ids)) == [12] * 12

    def test_it_is_planned_while_the_calls_wait(self, warm):
        with SlowJob(warm):
            before = warm.stats()["plans"]["misses"]
            warm.submit_batch([self.CALL] * 12)
            eventually(lambda: warm.stats()["plans"]["misses"] > before)
            assert warm.stats()["jobs"]["queued"] == 12


def test_the_time_of_a_failed_merge_is_shared(start_daemon):
    client = Client(start_daemon().url)
    client.put("table", np.arange(100, dtype=np.float32))
    put_program(client, "lookup", LOOKUP)
    before = client.stats()["gpu"]["busy_ms"]
    jobs = finish_all(client, [call("lookup", ids=[i]) for i in (1, 100, 3)])
    assert states(jobs) == ["done", "index_out_of_range", "done"]
    charged = sum(job["timing"]["gpu_ms"] for job in jobs)
    assert charged == pytest.approx(client.stats()["gpu"]["busy_ms"] - before, abs=0.003)


def test_joined_arguments_need_room_in_the_queue(start_daemon):
    client = Client(start_daemon("--max-queue-bytes", "1MiB").url)
    total = {"op": "reduce", "fn": "sum", "x": "x", "axis": 1}
    put_program(client, "p", batch_program(total, params={"x": {"shape": ["n", "m"]}}))
    for length, merged in (30_000, 2), (80_000, None), (30_000, 2):
        jobs = finish_all(client, [call("p", x=[[1] * length])] * 2)
        assert merged_sizes(jobs) == [merged] * 2
        assert [outputs_of(job)["result"] for job in jobs] == [length] * 2


def test_a_cancelled_call_leaves_the_others_running(start_daemon):
    client = Client(start_daemon().url)
    spin = {"op": "repeat", "max": 2**31 - 1, "ops": [{"op": "map", "expr": "x + 1", "out": "x"}]}
    put_program(client, "spin", batch_program(spin) | {"return": ["x"]})
    job = call("spin", x=np.ones((1, 6)))
    first, second, timed = client.submit_batch([job, job, job | {"timeout_ms": 50}])
    assert states([client.cancel(first).json(), client.wait(timed)]) == ["cancelled", "timeout"]
    busy = client.stats()["gpu"]["busy_ms"]
    eventually(lambda: client.stats()["gpu"]["busy_ms"] > busy)
    assert client.poll(second)["state"] == "running"
    client.cancel(second)
    assert_idle(client)


def test_a_daemon_stops_with_a_merge_under_way(start_daemon):
    client = Client(start_daemon("--drain-timeout", "1").url)
    spin = {"op": "repeat", "max": 2**31 - 1, "ops": [{"op": "map", "expr": "x + 1", "out": "x"}]}
    put_program(client, "spin", batch_program(spin) | {"return": ["x"]})
    ids = client.submit_batch([call("spin", x=np.ones((1, 6)))] * 2)
    eventually(lambda: [client.poll(job)["state"] for job in ids] == ["running"] * 2)


def test_calls_that_do_not_fit_together_run_alone(start_daemon):
    client = Client(start_daemon("--memory-limit", "16MiB").url)
    client.zeros("wide", [1 << 18])
    ops = [
        {"op": "map", "expr": "x + wide"},
        {"op": "reduce", "fn": "max", "x": "_", "axis": 1},
    ]
    program = batch_program(*ops, params={"x": {"shape": ["n", 1]}}) | {"fuse": False}
    put_program(client, "p", program)
    jobs = finish_all(client, [call("p", x=[[i]]) for i in range(20)])
    assert [outputs_of(job)["result"] for job in jobs] == list(range(20))


@pytest.mark.usefixtures("lookup")
def test_many_clients_each_get_their_own_rows(client):
    def ask(seed):
        rng = np.random.default_rng(seed)
        for _ in range(20):
            ids = rng.integers(0, 101, rng.integers(1, 4))
            job = client.wait(client.submit(call("lookup", ids=ids)))
            if 100 in ids:
                assert states([job]) == ["index_out_of_range"]
            else:
                assert_array_equal(outputs_of(job)["result"], ids)

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(16))) == [None] * 16
