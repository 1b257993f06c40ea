"""The suites besides matmul: their cases, refusals and failures. No time is judged."""

import itertools

import numpy as np
import pytest

from harness import Client, DaemonError, Fault, assert_idle
from harness.kernels import NAMESPACE, SCALE

BARRIERS = ["empty_loop", "workgroup_barriers", "storage_barriers", "elementwise", "dot_products"]
# The least that each suite can be asked for.
SMALLEST = {
    "matmul": {"size": 64},
    "bandwidth": {"size": 67},
    "reduce": {"first": True},
    "fused": {"first": True},
    "cache": {"size": 1000},
    "probe": {},
    "barrier": {},
    "profile": {},
}


def bench(suite, **options):
    return {"op": "bench", "suite": suite, "quick": True, "iters": 1, **options}


def cases_of(client, suite, **options):
    """The suite's cases, each of which must be verified and timed."""
    report = client.finish(bench(suite, **options))["report"]
    assert report["suite"] == suite
    for case in report["cases"]:
        assert (case["category"], case["verified"]) == (suite, True)
        assert case["max_error"] <= case["tolerance"]
        assert case["kernel"]
        assert case["total_ms"]["p50_ms"] >= case["wall_ms"]["p50_ms"] > 0
    return report["cases"]


def column(cases, key):
    return [case[key] for case in cases]


@pytest.mark.parametrize("dtype", ["f32", pytest.param("bf16", marks=pytest.mark.exhaustive)])
def test_bandwidth_counts_the_bytes_that_move(client, dtype):
    cases = cases_of(client, "bandwidth", size=67, dtype=dtype)
    assert column(cases, "name") == ["copy_67", "add_67", "sum_67", "transpose_67"]
    for case, matrices in zip(cases, [2, 3, 1, 2], strict=True):
        moved = matrices * 67**2 * (4 if dtype == "f32" else 2)
        assert case["gb_per_s"] * case["compute_ms"]["p50_ms"] * 1e6 == pytest.approx(moved)


@pytest.mark.exhaustive
def test_probe_runs_four_steps(client):
    steps = ["no_bindings", "copy", "copy_64", "shared_memory"]
    cases = cases_of(client, "probe")
    assert column(cases, "name") == [f"probe_{step}" for step in steps]
    assert cases[0]["download_ms"] == {}


def test_cache_gets_its_kernel_from_where_it_says(start_daemon):
    client = Client(start_daemon().url)
    cases = cases_of(client, "cache", size=1000, iters=2)
    assert column(cases, "variant") == ["afresh", "disk", "memory"]
    counts = [(case["misses"], case["disk_hits"], case["hits"]) for case in cases]
    assert counts == [(2, 0, 0), (0, 2, 0), (0, 0, 2)]
    assert column(cases, "iterations") == [2, 2, 2]
    assert cases[0]["compile_ms"] > cases[2]["compile_ms"] == 0
    for case in cases:
        speedup = cases[0]["total_ms"]["p50_ms"] / case["total_ms"]["p50_ms"]
        assert case["speedup"] == pytest.approx(speedup)
    assert_idle(client)


@pytest.mark.exhaustive
def test_barrier_results_depend_exactly_on_every_step(client):
    cases = cases_of(client, "barrier", steps=3)
    assert column(cases, "name") == [f"barrier_{name}" for name in BARRIERS]
    for case in cases:
        assert (case["steps"], case["workgroup"], case["tolerance"]) == (3, 256, 0)
        assert case["us_per_step"] == pytest.approx(case["compute_ms"]["p50_ms"] * 1000 / 3)


@pytest.mark.exhaustive
def test_profile_times_each_stage(client):
    cases = cases_of(client, "profile")
    assert len(set(column(cases, "name"))) == 14
    assert cases[-1]["input_shapes"] == [[1536, 256], [1, 256]]
    for case, stage in itertools.product(cases, ["upload_ms", "download_ms", "cpu_ms"]):
        assert case[stage]["p50_ms"] > 0


def test_reduce_sweeps_its_grid(client):
    cases = cases_of(client, "reduce")
    points = [(case["rows"], case["columns"], case["workgroup"]) for case in cases]
    assert points == list(itertools.product([256, 2048], [1, 64], [128, 256]))
    assert column(cases, "input_shapes") == [[[rows, columns]] for rows, columns, _ in points]
    assert set(column(cases, "order")) == {"F"}


def test_first_is_one_point(client):
    [case] = cases_of(client, "reduce", first=True, quick=False, workgroup=128)
    assert case["name"] == "reduce_64x1_wg128"


@pytest.mark.parametrize("order", ["F", pytest.param("C", marks=pytest.mark.exhaustive)])
def test_fused_goes_three_ways(client, order):
    cases = cases_of(client, "fused", workgroup=256, order=order)
    assert column(cases, "variant") == ["unfused", "fused", "wgsl"] * 4
    unfused, fused, by_hand = cases[-3:]
    assert unfused["kernel"].count("+") == fused["kernel"].count("+") + 1
    assert ("column" in fused["kernel"]) == (order == "C")
    assert by_hand["kernel"] == "bench/sin_sum.wgsl"
    assert fused["speedup"] == pytest.approx(fused["gflops"] / unfused["gflops"])


def test_kernel_times_a_users_job_and_changes_nothing(daemon):
    client = Client(daemon.url, NAMESPACE)
    x = np.arange(1500, dtype=np.float32)
    client.put("timed", x)
    client.request("PUT", "/v1/kernels/timed", SCALE.encode()).expect(200, 201)
    names = client.names()
    scale = {"kernel": "timed", "bindings": ["timed", "timed"], "push": {"n": 1500, "factor": 2}}
    ops = [{"op": "run", "threads": 1500, **scale}, {"op": "transpose", "x": "timed", "out": "t"}]

    [case] = client.finish(bench("kernel", job={"ops": ops}, iters=4))["report"]["cases"]
    assert (case["verified"], case["iterations"], case["input_shapes"]) == (False, 4, [[1500]])
    assert "timed" in case["kernel"]
    assert case["compute_ms"]["p50_ms"] > 0
    assert "not verified" in case["notes"][0]
    assert client.names() == names
    assert np.array_equal(client.get("timed"), x)
    client.delete("timed")
    client.request("DELETE", "/v1/kernels/timed").expect(204)


def test_kernel_takes_a_jobs_numbers_as_they_were_written(client):
    job = {"op": "fill", "shape": [4], "dtype": "u64", "value": 2**64 - 1}
    assert client.finish(bench("kernel", job=job, iters=1))["state"] == "done"


def test_kernel_fails_as_its_job_would(client):
    job = client.submit(bench("kernel", job={"op": "transpose", "x": "missing"}))
    error = client.wait(job)["error"]
    assert error["code"] == "not_found"
    assert '"missing"' in error["detail"]


@pytest.mark.parametrize(
    ("suite", "options", "code", "pointer", "word"),
    [
        ("bandwidth", {"size": 1 << 62}, "out_of_memory", "/size", "smaller size"),
        ("cache", {"size": 1 << 62}, "out_of_memory", "/size", "smaller size"),
        ("cache", {"size": 5_000_000}, "invalid_argument", "/size", "limit"),
        ("cache", {"dtype": "f16"}, "unsupported", "/dtype", "f32"),
        ("profile", {"dtype": "i32"}, "unsupported", "/dtype", "bf16"),
        ("profile", {"size": 8}, "invalid_argument", "/size", "takes no size"),
        ("barrier", {"steps": 10**7}, "invalid_argument", "/steps", "limit"),
        ("barrier", {"workgroup": 100}, "invalid_argument", "/workgroup", "power of two"),
        ("reduce", {"workgroup": 1 << 20}, "invalid_argument", "/workgroup", "power of two"),
        ("fused", {"order": "rows"}, "invalid_argument", "/order", "contiguous"),
        ("kernel", {}, "bad_request", "/job", "needs"),
        ("kernel", {"job": []}, "bad_request", "/job", "object"),
        ("kernel", {"job": {"op": "map", "exrp": "1"}}, "bad_request", "/job/exrp", "expr"),
        ("kernel", {"job": bench("probe")}, "invalid_argument", "/job", "another"),
    ],
)
def test_bad_options_are_refused(client, suite, options, code, pointer, word):
    assert client.refused(bench(suite, **options), code, word)["pointer"] == pointer


def test_a_wrong_result_fails_the_job(start_daemon, faults):
    daemon = start_daemon(env=faults.env)
    client = Client(daemon.url)
    faults.arm(Fault.WRONG)
    details = {}
    for suite, options in SMALLEST.items():
        document = client.wait(client.submit(bench(suite, **options)))
        assert (document["state"], document["error"]["code"]) == ("failed", "internal")
        details[suite] = document["error"]["detail"]
        assert "is wrong" in details[suite]
        assert_idle(client)
    assert details["probe"].startswith("case probe_copy (wgsl) failed while verifying")
    with pytest.raises(DaemonError, match="is wrong"):
        daemon.check()


def test_cancelling_a_compile_leaves_nothing(start_daemon):
    client = Client(start_daemon().url)
    job = client.submit(bench("cache", iters=10**5))
    while client.poll(job, wait=0.01).get("progress", 0) == 0:
        assert client.poll(job)["state"] in ("queued", "running")
    client.cancel(job)
    assert client.wait(job)["state"] == "cancelled"
    assert_idle(client)


def test_all_stops_at_max_secs_with_what_it_has(client):
    max_secs = 0.5
    while not (report := client.finish(bench("all", max_secs=max_secs))["report"])["cases"]:
        max_secs *= 2
    assert report["cases"][0]["category"] == "probe"
    assert all(column(report["cases"], "verified"))
    assert any("max_secs" in note for note in report["notes"])


def test_default_sizes_that_do_not_fit_are_left_out(start_daemon):
    client = Client(start_daemon("--memory-limit", str(64 << 10)).url)
    report = client.finish(bench("reduce", workgroup=256))["report"]
    assert column(report["cases"], "columns") == [1, 1]
    assert ["left out" in note for note in report["notes"]] == [True, True]
    assert_idle(client)
