"""Benchmark jobs: the report's form, refusals, and stopping early. No time is judged."""

import time

import pytest

from harness import PATIENCE, Client

STAGES = ["compute_ms", "wall_ms", "upload_ms", "download_ms", "total_ms", "cpu_ms"]
# Runs for a long time on any device, unless something stops it.
ENDLESS = {"size": 512, "iters": 1_000_000}


def bench(**options):
    return {"op": "bench", "suite": "matmul", **options}


def report_of(client, **options):
    return client.finish(bench(**{"quick": True, **options}))["report"]


def start_endless(client, **options):
    """Returns the job's id once its timed iterations have begun."""
    job_id = client.submit(bench(**{**ENDLESS, **options}))
    while (document := client.poll(job_id, wait=0.01)).get("progress", 0) <= 0.2:
        assert document["state"] in ("queued", "running"), document
    return job_id


def assert_holds_nothing(client):
    assert client.stats()["memory"]["buffers"] == 0
    # A cut upload's memory comes back when the copies in flight have ended.
    deadline = time.monotonic() + PATIENCE
    while (used := client.stats()["memory"]["used_bytes"]) > 0:
        assert time.monotonic() < deadline, f"{used} bytes are still in use"


@pytest.fixture
def alone(start_daemon):
    """A client of a daemon that nothing else has used."""
    return Client(start_daemon().url)


def test_report_has_every_figure(client, device):
    report = report_of(client, size=96, iters=5)
    assert report["suite"] == "matmul"
    assert report["device"]["name"] == device["name"]
    assert report["device"]["memory_bytes"] == device["memory_bytes"]
    assert report["version"]
    assert report["cache"]["hits"] > 0

    [case] = report["cases"]
    assert (case["name"], case["category"], case["variant"]) == ("matmul_96", "matmul", "auto")
    assert case["kernel"]
    assert case["input_shapes"] == [[96, 96], [96, 96]]
    assert case["iterations"] == 5
    assert case["verified"] is True
    assert 0 < case["max_error"] <= case["tolerance"] == 1e-4
    for stage in STAGES:
        timing = case[stage]
        assert 0 < timing["min_ms"] <= timing["p50_ms"] <= timing["max_ms"], stage
        assert timing["min_ms"] <= timing["avg_ms"] <= timing["max_ms"], stage
    nanoseconds = case["compute_ms"]["p50_ms"] * 1e6
    assert case["gflops"] == pytest.approx(2 * 96**3 / nanoseconds, rel=1e-2)
    assert case["gb_per_s"] == pytest.approx(3 * 96**2 * 4 / nanoseconds, rel=1e-2)


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize(
    ("m", "k", "n"),
    [
        (1, 1, 1),
        (37, 19, 67),
        (1, 70001, 1),
        (3, 1100, 2001),
        pytest.param(1500, 2, 1501, marks=pytest.mark.exhaustive),
    ],
)
def test_any_shape_is_verified(client, dtype, m, k, n):
    [case] = report_of(client, m=m, k=k, n=n, dtype=dtype, iters=1)["cases"]
    assert case["input_shapes"] == [[m, k], [k, n]]
    assert (case["dtype"], case["verified"]) == (dtype, True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"variant": "strict"}, [("strict", "strict")]),
        ({"variant": "all", "dtype": "f16"}, [("auto", "auto"), ("strict", "strict")]),
        ({"precision": "fast"}, [("auto", "fast")]),
    ],
)
def test_variants_set_the_precision(client, options, expected):
    cases = report_of(client, size=64, iters=1, **options)["cases"]
    assert [(case["variant"], case["detail"].split()[-1]) for case in cases] == expected
    assert all(case["verified"] for case in cases)


@pytest.mark.parametrize(
    ("dtype", "tolerance", "method"), [("f64", 1e-12, "f64 multiply-adds"), ("bf16", 8e-3, "")]
)
def test_other_dtypes_have_their_own_tolerance(client, dtype, tolerance, method):
    [case] = report_of(client, m=37, k=19, n=67, dtype=dtype, iters=1)["cases"]
    assert (case["dtype"], case["verified"], case["tolerance"]) == (dtype, True, tolerance)
    assert case["max_error"] <= tolerance
    assert method in case["method"]


def test_a_large_baseline_runs_in_bands(client):
    """Its loop is bounded by a uniform, which Mesa 22 reads as it compiles."""
    [case] = report_of(client, m=300, k=500, n=501, variant="tiled16", iters=1)["cases"]
    assert (case["variant"], case["verified"], case["ratio_to_tiled16"]) == ("tiled16", True, 1)


@pytest.mark.exhaustive
def test_every_variant_stands_beside_tiled16(client):
    cases = report_of(client, m=70, k=37, n=131, variant="all", iters=1)["cases"]
    by_variant = {case["variant"]: case for case in cases}
    assert list(by_variant) == ["auto", "strict", "tiled16", "tiled16_push", "coarse64", "block64"]
    assert by_variant["strict"]["method"] == "f32 multiply-adds"
    assert by_variant["block64"]["kernel"] == "bench/matmul_block64.wgsl"
    for case in cases:
        ratio = case["gflops"] / by_variant["tiled16"]["gflops"]
        assert case["ratio_to_tiled16"] == pytest.approx(ratio)
        assert case["verified"]
        assert 0 < case["max_error"] < 1e-6


@pytest.mark.exhaustive
def test_a_method_that_packs_is_timed_with_and_without_packing(client, device):
    names = [each["name"] for each in device["kernels"] if each["name"].startswith("split_")]
    if not names:
        pytest.skip(device["features"]["packed_matrices"]["reason"])
    cases = report_of(client, m=136, k=256, n=144, kernel=names[-1], iters=1)["cases"]
    assert [(case["variant"], case["method"], case["verified"]) for case in cases] == [
        ("auto", "split f32 on tensor cores", True),
        ("auto_reused", "split f32 on tensor cores, packed operands reused", True),
    ]
    assert "matmul_pack" in cases[0]["kernel"]


def test_default_sizes_run_in_order_or_are_noted(client):
    report = report_of(client)
    # A size at which the device packs its operands has a second case, which reuses them.
    sizes = [case["input_shapes"][0][0] for case in report["cases"] if case["variant"] == "auto"]
    assert sizes in ([256], [256, 512], [256, 512, 1024])
    assert all(case["verified"] and case["iterations"] >= 3 for case in report["cases"])
    assert any("left out" in note for note in report["notes"]) == (len(sizes) < 3)


def test_what_is_not_refused_fits_the_memory_limit(start_daemon):
    client = Client(start_daemon("--memory-limit", str(3 << 20)).url)
    report = report_of(client, iters=20)
    assert [case["name"] for case in report["cases"]] == ["matmul_256"]
    assert "sizes from 512 up were left out" in report["notes"][0]
    client.refused(bench(size=512), "out_of_memory", "512x512x512", "smaller size")


@pytest.mark.parametrize(
    ("options", "code", "pointer", "words"),
    [
        ({"suite": "nothing"}, "unsupported", "/suite", ["nothing", "matmul"]),
        ({"variant": "best"}, "unsupported", "/variant", ["best", "strict"]),
        ({"variant": "tiled16", "dtype": "f16"}, "unsupported", "/variant", ["only f32"]),
        ({"variant": "block64", "precision": "fast"}, "invalid_argument", "/variant", ["fast"]),
        ({"variant": "strict", "kernel": "dot_1"}, "invalid_argument", "/variant", ["auto"]),
        ({"kernel": "fastest"}, "invalid_argument", "/kernel", ["fastest"]),
        ({"dtype": "i8"}, "unsupported", "/dtype", ["i8", "f16"]),
        ({"size": 1 << 20}, "out_of_memory", "/size", [1 << 20, "limit"]),
        ({"size": 1 << 62}, "out_of_memory", "/size", [1 << 62, "limit"]),
        ({"m": 4, "k": 4}, "invalid_argument", "/n", ["m, k and n"]),
        ({"iters": 10**9}, "invalid_argument", "/iters", [10**9, "limit"]),
        ({"size": 0}, "invalid_argument", "/size", []),
        ({"iters": -1}, "invalid_argument", "/iters", []),
        ({"max_secs": 0}, "invalid_argument", "/max_secs", []),
        ({"size": "big"}, "bad_request", "/size", []),
        ({"itres": 3}, "bad_request", "/itres", ["iters"]),
    ],
)
def test_bad_options_are_refused(client, options, code, pointer, words):
    assert client.refused(bench(**options), code, *words)["pointer"] == pointer


def test_a_suite_is_needed(client):
    client.refused({"op": "bench"}, "bad_request", "suite")


def test_it_counts_as_one_job_and_leaves_nothing(alone):
    assert report_of(alone, size=64, iters=20)["notes"] == []
    jobs = alone.stats()["jobs"]
    assert (jobs["submitted"], jobs["done"]) == (1, 1)
    assert_holds_nothing(alone)


def test_cancelling_frees_everything(alone):
    job_id = start_endless(alone)
    assert alone.stats()["memory"]["used_bytes"] > 0
    alone.cancel(job_id)
    document = alone.wait(job_id)
    assert (document["state"], document["error"]["code"]) == ("cancelled", "cancelled")
    assert_holds_nothing(alone)


def test_cancelling_at_once_frees_everything(alone):
    for _ in range(20):
        job_id = alone.submit(bench(**ENDLESS))
        alone.cancel(job_id)
        assert alone.wait(job_id)["state"] == "cancelled"
        assert_holds_nothing(alone)


def test_benchmarks_take_turns_while_other_jobs_run(alone):
    first = start_endless(alone)
    second = alone.submit(bench(size=64, iters=1, quick=True))
    alone.put("a", [[2.0]], dtype="f32")
    assert alone.run({"op": "matmul", "a": "a", "b": "a"})["result"].tolist() == [[4]]
    assert alone.names() == ["a"]
    assert alone.poll(second)["state"] == "queued"
    alone.cancel(first)
    assert alone.wait(second)["report"]["cases"][0]["verified"]
    assert alone.get("a").tolist() == [[2]]


def test_the_report_says_if_other_jobs_ran(alone):
    def under_way(document):
        return document["state"] == "running" and 0 < document.get("progress", 0) < 0.9

    iters, overlapped = 4, False
    while not overlapped:
        iters *= 2
        job_id = alone.submit(bench(size=64, iters=iters, quick=True))
        while (before := alone.poll(job_id))["state"] in ("queued", "running"):
            alone.finish({"op": "matmul", "a": [[1]], "b": [[1]]})
            overlapped |= under_way(before) and under_way(alone.poll(job_id))
    report = alone.wait(job_id)["report"]
    assert "other jobs" in report["notes"][0]
    assert report["other_jobs"] > 0


def test_max_secs_before_anything_is_timed_gives_no_case(alone):
    report = report_of(alone, max_secs=1e-9)
    assert report["cases"] == []
    assert "max_secs" in report["notes"][0]
    assert_holds_nothing(alone)


def test_max_secs_keeps_what_was_timed(alone):
    max_secs = 0.25
    while not (cases := report_of(alone, **ENDLESS, max_secs=max_secs)["cases"]):
        assert_holds_nothing(alone)
        max_secs *= 2
    [case] = cases
    assert case["verified"]
    assert 0 < case["iterations"] < ENDLESS["iters"]
    assert f"after {case['iterations']} of" in case["notes"][0]
    assert_holds_nothing(alone)


def test_the_daemon_stops_cleanly_under_a_benchmark(start_daemon):
    daemon = start_daemon()
    start_endless(Client(daemon.url))
    daemon.stop()
    assert daemon.process.returncode == 0
