"""The metrics, and the log of requests."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from harness import Client, Reply, SlowJob

TINY = {"op": "transpose", "x": [[1, 2], [3, 4]]}


@pytest.fixture(scope="module")
def watched(launcher, tmp_path_factory):
    path = tmp_path_factory.mktemp("monitoring") / "tokens"
    path.write_text("secret red quota=1GiB\n")
    daemon = launcher.start("--token-file", path, "--log-requests")
    yield daemon
    daemon.stop()


@pytest.fixture
def red(watched):
    return Client(watched.url, token="secret")


def metrics(client):
    text = client.request("GET", "/metrics").expect(200).body.decode()
    return {name: float(value) for name, value in re.findall(r"(?m)^gpuserve_(\S+) (\S+)$", text)}


def test_metrics_count_what_happened(red):
    red.put("x", np.zeros(1024, np.float32))
    ended = [red.finish(TINY) for _ in range(3)]
    red.refused({"op": "transpose", "x": "absent"}, "not_found")
    with SlowJob(red) as slow:
        ids = [slow.id, *red.submit_batch([slow.follower("y")] * 2)]
        busy = metrics(red)
    ended += map(red.wait, ids)
    assert (busy["jobs_running"], busy["jobs_queued"]) == (1, 2)
    assert busy['namespace_jobs_queued{name="red"}'] == 2

    now, stats = metrics(red), red.stats()
    expected = {
        "ready": 1,
        "jobs_submitted_total": 6,
        'jobs_ended_total{state="done"}': 3,
        'jobs_ended_total{state="failed"}': 2,
        'jobs_ended_total{state="cancelled"}': 1,
        'requests_refused_total{code="not_found"}': 1,
        "buffers": 1,
        "memory_used_bytes": 4096,
        'namespace_memory_bytes{name="red"}': 4096,
        'namespace_quota_bytes{name="red"}': 1 << 30,
        'kernel_lookups_total{result="hit"}': stats["cache"]["hits"],
    }
    assert {name: now[name] for name in expected} == expected

    def seconds(key):
        return [job["timing"][key] / 1000 for job in ended]

    assert now["gpu_busy_seconds_total"] == pytest.approx(sum(seconds("gpu_ms")))
    assert stats["gpu"]["busy_ms"] / 1000 == pytest.approx(sum(seconds("gpu_ms")))
    for name, key in [("job_duration_seconds", "total_ms"), ("job_queue_seconds", "queue_ms")]:
        assert now[f"{name}_sum"] == pytest.approx(sum(seconds(key)))
        bounds = re.findall(rf'{name}_bucket{{le="(\S+)"}}', " ".join(now))
        counts = [now[f'{name}_bucket{{le="{bound}"}}'] for bound in bounds]
        assert counts == [sum(value <= float(bound) for value in seconds(key)) for bound in bounds]
        assert counts[-1] == now[f"{name}_count"] == 6


@pytest.mark.skipif(not shutil.which("promtool"), reason="./dev test installs promtool")
def test_promtool_accepts_the_metrics(red, client):
    for source in (red, client):
        reply = source.request("GET", "/metrics").expect(200)
        assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        result = subprocess.run(
            ["promtool", "check", "metrics"], input=reply.body, capture_output=True
        )
        assert (result.returncode, result.stdout + result.stderr) == (0, b"")


def test_a_users_text_cannot_forge_a_line_or_a_field(watched, red):
    with red.connect() as connection:
        connection.sendall(
            b'GET /v1/jobs/%0A"\x1b\xff\xc2\x9b="?wait=1 HTTP/1.1\r\nHost: any\r\n'
            b"X-Request-Id: a status=200\r\nAuthorization: Bearer secret\r\n\r\n"
        )
        request_id = Reply.read_from(connection).expect(404).headers["X-Request-Id"]
    line = watched.wait_for_log(f".*{request_id}.*")[0][0]
    assert re.fullmatch(r"[0-9a-f]{16}", request_id)
    assert f" info request id={request_id} peer=127.0.0.1 token_line=1 namespace=red " in line
    assert r' method=GET path="/v1/jobs/%0A\"\x1b\xff\u009b=\"" status=404 ms=' in line
    assert r'detail="there is no job \"\x0a\"\x1b?\u009b=\"\" in namespace' in line
