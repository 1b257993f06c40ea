"""The benchmark suites that gpuctl drives. Their form is checked, and no time is."""

import contextlib
import http.client
import http.server
import json
import signal
import threading
from urllib.parse import urlsplit

import pytest

from harness import PATIENCE, eventually
from harness.gpuctl import Gpuctl

SMALL = {
    "transfer": ["transfer", 33],
    "async": ["async", 33],
    "load": ["load", "--connections", 3, "--batch", 4],
}
each_suite = pytest.mark.parametrize("suite", SMALL)


@pytest.fixture
def gpuctl(client, tmp_path):
    yield Gpuctl(client.url, tmp_path, client.namespace)
    assert client.names() == []


def bench(gpuctl, *arguments):
    """Returns the table and the report's cases."""
    page = gpuctl.text("bench", *arguments, "--quick", "-o", "report.json")
    cases = json.loads(gpuctl.files()["report.json"])["cases"]
    assert page.count(" ok\n") == len(cases)
    assert all(case["max_error"] <= case["tolerance"] for case in cases)
    return page, cases


@each_suite
def test_a_report_has_the_form_of_the_daemons(gpuctl, suite):
    model = gpuctl.json("bench", "matmul", 33, "--quick", "--iters", 1)
    report = gpuctl.json("bench", *SMALL[suite], "--quick", "--iters", 1)
    assert list(report) == list(model)
    assert [report[key] for key in ("suite", "device", "version")] == [
        suite,
        model["device"],
        model["version"],
    ]
    assert report["other_jobs"] == 0
    for case in report["cases"]:
        assert case.keys() >= model["cases"][0].keys() - {"method"}
        assert case["verified"] is True


def test_transfer_times_each_part(gpuctl):
    page, (whole, up, down) = bench(gpuctl, "transfer", 33, "--iters", 2)
    assert "allocate ms" in page
    parts = [whole[f"{part}_ms"]["avg_ms"] for part in ("allocate", "upload", "wall", "download")]
    assert sum(parts) == pytest.approx(whole["total_ms"]["avg_ms"], abs=1e-4)
    assert (whole["iterations"], whole["input_shapes"]) == (2, [[33, 33]] * 2)
    for case, stage in (up, "upload_ms"), (down, "download_ms"):
        assert case["gb_per_s"] == pytest.approx(33 * 33 * 4 / case[stage]["p50_ms"] / 1e6)


def test_async_runs_the_same_products_three_ways(gpuctl):
    _, cases = bench(gpuctl, "async", 33, "--iters", 5, "--dtype", "f16")
    assert [case["variant"] for case in cases] == ["single", "pipelined", "batch"]
    for case in cases:
        assert (case["dtype"], case["jobs"]) == (
            "f16",
            {"submitted": 5, "executed": 5, "failed": 0},
        )
        ratio = cases[0]["total_ms"]["p50_ms"] / case["total_ms"]["p50_ms"]
        assert case["speedup"] == pytest.approx(ratio, rel=1e-3)


def test_load_counts_the_jobs_that_the_daemon_ran(gpuctl):
    _, cases = bench(gpuctl, *SMALL["load"], "--iters", 5)
    assert [(case["batch"], case["jobs"]["executed"]) for case in cases] == [(1, 15), (4, 60)]
    untimed = 3 * (1 + 4)
    assert len(gpuctl.json("jobs", "--state", "done")["jobs"]) == 15 + 60 + untimed
    for case in cases:
        parts = [case[f"{part}_ms"]["avg_ms"] for part in ("wire", "queue", "device")]
        assert sum(parts) == pytest.approx(case["total_ms"]["avg_ms"], rel=1e-3)


def test_a_warning_tells_of_another_job(gpuctl, client):
    other = client.submit({"op": "bench", "suite": "matmul", "size": 33, "iters": 10**6})
    eventually(lambda: client.poll(other)["state"] == "running")
    page = gpuctl.text("bench", *SMALL["transfer"], "--quick", "--iters", 1)
    client.cancel(other)
    client.wait(other)
    assert "Warning: other jobs shared the device during transfer: 1" in page


@each_suite
def test_max_secs_ends_a_run_with_a_note(gpuctl, suite):
    report = gpuctl.json("bench", *SMALL[suite], "--iters", 10000, "--max-secs", 0.05)
    assert len(report["cases"]) <= 2
    assert "max_secs ended the run" in report["notes"][0]


@each_suite
def test_ctrl_c_leaves_nothing_behind(gpuctl, client, suite):
    with gpuctl.start("bench", *SMALL[suite], "--iters", 10000, "-o", "report.json") as process:
        eventually(client.names)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 1
    assert gpuctl.files() == {}


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("transfer 4000000000000", 1, "use a smaller size"),
        ("async 1000000", 1, "use a smaller size"),
        ("async --iters 10001", 1, "a batch holds 10000"),
        ("load --connections 257", 1, "the limit is 256"),
        ("load --connections 7 --batch 10000", 1, "connections times batch is 70000"),
        ("load 64", 2, "the load suite takes no size, which is for matmul, bandwidth, cache, tune"),
        ("async --dtype i32", 2, "f32 or f16"),
        ("matmul --batch 2", 1, "the matmul suite takes no batch"),
    ],
)
def test_what_cannot_run_is_refused_at_once(gpuctl, arguments, status, words):
    assert words in gpuctl.fails("bench", *arguments.split(), status=status)
    assert gpuctl.json("jobs") == {"jobs": []}


@each_suite
def test_as_a_job_it_is_unsupported_and_help_lists_it(gpuctl, client, suite):
    client.refused({"op": "bench", "suite": suite}, "unsupported", f"gpuctl bench {suite}")
    assert f"\n  {suite} " in gpuctl.text("bench", "--help")


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes requests on to the daemon and notes them. It can spoil downloads' last bytes."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, body))
        daemon = http.client.HTTPConnection(self.server.daemon, timeout=PATIENCE)
        daemon.request(self.command, self.path, body, dict(self.headers))
        reply = daemon.getresponse()
        content = bytearray(reply.read())
        daemon.close()
        if self.server.spoils and self.command == "GET" and self.path.startswith("/v1/buffers/"):
            content[-1] ^= 0x80
        self.send_response(reply.status)
        for name, value in reply.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.relay
        raise AttributeError(name)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def relay(client, spoils=False):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon, server.spoils, server.requests = urlsplit(client.url).netloc, spoils, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def test_async_rehearses_each_way_with_its_own_count(gpuctl, client):
    with relay(client) as server:
        bench(gpuctl, "async", 33, "--iters", 2, "--dtype", "f16", "--url", server.url)
    steps = [
        len(json.loads(body)) if method == "POST" else "zero"
        for method, body in server.requests
        if method in ("POST", "PUT")
    ]
    assert steps[-13:] == [1, 1, "zero", 1, 1] * 2 + [2, "zero", 2]


@each_suite
def test_a_wrong_result_fails_the_suite(gpuctl, client, suite):
    with relay(client, spoils=True) as server:
        message = gpuctl.fails("bench", *SMALL[suite], "--quick", "--iters", 1, "--url", server.url)
    assert "is wrong: element" in message


def test_a_job_to_time_comes_from_a_file_or_the_command_line(gpuctl, tmp_path):
    job = json.dumps({"op": "transpose", "x": [[1, 2], [3, 4]]})
    (tmp_path / "job.json").write_text("\ufeff" + job)
    for given in ("job.json", job):
        [case] = gpuctl.json("bench", "kernel", "--job", given, "--quick", "--iters", 2)["cases"]
        assert (case["iterations"], case["verified"]) == (2, False)
