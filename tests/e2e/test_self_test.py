"""The self-test: what it finds, that it is done once, and what its verdicts turn off."""

import hashlib
import re

import numpy as np
import pytest

from harness import Client
from harness.floats import Floats
from test_sort import check_sort
from test_special_values import CHECKS
from test_top_k import check_top_k

PROBED = [
    *["preserve_nan"] * 3,  # In f16, f32 and f64.
    *["subnormals"] * 2,  # In f32 and f64.
    "f16_rounding",
    *["native_math"] * 3,  # Of fma, inversesqrt and log2.
    "f64",
    "subgroups",
    "cooperative_matrix",
    "bf16_matrices",
    "i8_matrices",
    "packed_matrices",
    "fragment_layout",
    "fragment_layout",
    "long_loops",
]
SELF_TEST = {"GPUSERVE_SKIP_SELF_TEST": "false"}
RUNNING = "running the self-test"
F64_JOB = {"op": "map", "expr": "x + x", "inputs": {"x": {"dtype": "f64", "data": [1]}}}
DIGEST_BYTES = 32


@pytest.fixture(scope="module")
def first_start(launcher, tmp_path_factory):
    """The state directory, log and device of a daemon that started cold."""
    state_dir = tmp_path_factory.mktemp("state")
    daemon = launcher.start("--log-level", "debug", state_dir=state_dir, env=SELF_TEST)
    try:
        return state_dir, daemon.log, Client(daemon.url).device()
    finally:
        daemon.stop()


@pytest.fixture
def verdicts(first_start):
    """The cache's entry for them: a character for each probe, its key, and a checksum."""
    size = len(PROBED) + 2 * DIGEST_BYTES
    (path,) = (path for path in (first_start[0] / "cache").iterdir() if path.stat().st_size == size)
    original = path.read_bytes()
    yield path
    path.write_bytes(original)


def test_the_device_passes_all_but_the_loops_of_an_old_lavapipe(first_start, device):
    _, log, tested = first_start
    expected = [name for name in PROBED if device["features"][name]["enabled"]]
    if re.match(r"llvmpipe Mesa 22\.", device["driver"]):
        expected.remove("long_loops")
        assert "65,535" in tested["features"]["long_loops"]["reason"]
        assert "long_loops is off" in log
    assert [name for name in PROBED if tested["features"][name]["enabled"]] == expected
    if device["type"] == "cpu" and "packed_matrices" in expected:
        expected.remove("packed_matrices")  # It is on, but not asked about.
    if "fragment_layout" in expected and "bf16_matrices" not in expected:
        expected.remove("fragment_layout")  # It is asked about once for each dtype.
    assert re.findall(r"(\w+) passed the self-test", log) == expected


def test_a_restart_runs_no_probe(first_start, start_daemon):
    state_dir, log, tested = first_start
    daemon = start_daemon(state_dir=state_dir, env=SELF_TEST)
    client = Client(daemon.url)
    assert RUNNING in log
    assert RUNNING not in daemon.log
    assert client.device() == tested
    assert set(client.stats()["cache"].values()) == {0}


def test_damaged_verdicts_are_found_again(first_start, verdicts, start_daemon):
    original = verdicts.read_bytes()
    verdicts.write_bytes(b"n" * len(PROBED) + original[len(PROBED) :])
    client = Client(start_daemon(state_dir=first_start[0], env=SELF_TEST).url)
    assert client.device() == first_start[2]
    assert verdicts.read_bytes() == original
    assert client.stats()["jobs"]["submitted"] == 0


def mark_as_wrong(verdicts, features):
    entry = bytearray(verdicts.read_bytes()[:-DIGEST_BYTES])
    for at, name in enumerate(PROBED):
        entry[at] = ord("n") if name in features else entry[at]
    verdicts.write_bytes(entry + hashlib.sha256(entry).digest())


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_special_values_survive_a_driver_that_promises_nothing(first_start, verdicts, start_daemon):
    mark_as_wrong(verdicts, ["preserve_nan", "subnormals"])
    client = Client(start_daemon(state_dir=first_start[0], env=SELF_TEST).url)
    assert not client.device()["features"]["preserve_nan"]["enabled"]
    for op in "map", "reduce", "softmax", "layer_norm", "matmul":
        CHECKS[op](Floats(client, "f32"))
    if client.device()["features"]["f64"]["enabled"]:
        CHECKS["reduce"](Floats(client, "f64"))
    inputs = {"x": {"dtype": "f32", "data": ["NaN", "Infinity", 2]}}
    job = {"op": "map", "expr": "where(x == x, x - x, 7)", "inputs": inputs}
    assert client.finish(job)["outputs"]["result"]["data"] == [7, "NaN", 0]


def test_what_a_driver_got_wrong_is_not_used(first_start, verdicts, start_daemon):
    mark_as_wrong(verdicts, PROBED)
    client = Client(start_daemon(state_dir=first_start[0], env=SELF_TEST).url)

    device = client.device()
    for name in PROBED:
        assert not device["features"][name]["enabled"]
        assert "self-test" in device["features"][name]["reason"]
    assert not [kernel for kernel in device["kernels"] if kernel["name"].startswith("tensor")]
    client.refused(F64_JOB, "unsupported", "self-test")
    # Without f64, whole numbers that f32 would change stay integers.
    job = {"op": "map", "expr": "x + 1", "inputs": {"x": [1700000001, 2]}}
    assert client.run(job)["result"].tolist() == [1700000002, 3]
    assert client.run({"op": "reduce", "fn": "sum", "x": list(range(1000))})["result"] == 499500


@pytest.mark.exhaustive
def test_sorts_need_no_subgroups(first_start, verdicts, start_daemon, rng):
    mark_as_wrong(verdicts, ["subgroups"])
    client = Client(start_daemon(state_dir=first_start[0], env=SELF_TEST).url)
    assert not client.device()["features"]["subgroups"]["enabled"]
    x = rng.integers(-128, 128, 9001, np.int8)
    check_sort(client, x)
    check_top_k(client, x, [10, 3000])


def test_a_probe_that_cannot_run_gives_no_verdict(first_start, verdicts, start_daemon, device):
    verdicts.unlink()
    daemon = start_daemon("--memory-limit", "4KiB", state_dir=first_start[0], env=SELF_TEST)
    assert "could not run" in daemon.log
    assert Client(daemon.url).device()["features"]["subgroups"] == device["features"]["subgroups"]
    assert not verdicts.exists()
