"""The daemon as a process: settings, listeners, limits, the kernel cache, and stopping."""

import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from harness import PATIENCE, Client, Reply, SlowJob, clean_environment, eventually, program

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
MIB = 1 << 20
TRANSPOSE = {"op": "transpose", "x": [[1, 2], [3, 4]]}


def assert_serving(client):
    assert client.run(TRANSPOSE)["result"].tolist() == [[1, 3], [2, 4]]


def used_bytes(client):
    return client.stats()["memory"]["used_bytes"]


@pytest.fixture
def run_to_end(tmp_path):
    """Runs a daemon that is expected to exit by itself."""

    def run(*flags, listen="127.0.0.1:0", **variables):
        command = [program("gpuserve"), "--listen", listen, "--state-dir", tmp_path, *flags]
        env = clean_environment(**variables)
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
        assert not re.search("Sanitizer|runtime error:", result.stderr), result.stderr
        return result

    return run


def assert_refused(result, status, *words):
    assert result.returncode == status, result.stderr
    assert "listening on" not in result.stderr
    for word in words:
        assert str(word) in result.stderr


class TestSettings:
    def test_a_flag_beats_a_variable_which_beats_the_file(self, start_daemon, tmp_path):
        config = tmp_path / "gpuserve.conf"
        config.write_text("# Limits\nmax-queue = 11\nmax-ops = 12\n\nmemory-limit = 64MiB\n")
        env = {"GPUSERVE_CONFIG": str(config), "GPUSERVE_MAX_QUEUE": "21", "GPUSERVE_MAX_OPS": "22"}
        client = Client(start_daemon("--max-queue", "31", env=env).url)
        assert client.device()["limits"].items() >= {"max_queue": 31, "max_ops": 22}.items()
        assert client.stats()["memory"]["limit_bytes"] == 64 * MIB

    @pytest.mark.parametrize(
        ("flags", "words"),
        [
            (["--max-quue", "1"], ["--max-quue", "--max-queue"]),
            (["--max-queue", "-3"], ["--max-queue", "-3"]),
            (["--memory-limit", "lots"], ["--memory-limit", "lots"]),
            (["--socket-mode", "rw"], ["--socket-mode", "660"]),
            (["--log-format", "xml"], ["--log-format", "json"]),
            (["--memory-limit"], ["--memory-limit"]),
            (["--listen", "127.0.0.1:99999"], ["99999"]),
        ],
    )
    def test_a_bad_flag_is_wrong_usage(self, run_to_end, flags, words):
        assert_refused(run_to_end(*flags), 2, *words)

    def test_a_bad_variable_is_named(self, run_to_end):
        assert_refused(run_to_end(GPUSERVE_MAX_QUEUE="many"), 2, "GPUSERVE_MAX_QUEUE", "many")

    def test_a_bad_config_file_is_named(self, run_to_end, tmp_path):
        config = tmp_path / "gpuserve.conf"
        assert_refused(run_to_end("--config", config), 2, config)
        config.write_text("max-ops = 5\nmax-quue = 1\n")
        assert_refused(run_to_end("--config", config), 2, f"{config}:2", "max-queue")

    def test_version(self, run_to_end):
        result = run_to_end("--version")
        assert result.returncode == 0
        assert re.fullmatch(r"gpuserve \d+\.\d+\.\d+\n", result.stdout)

    def test_the_example_config_has_every_setting_and_each_is_valid(
        self, start_daemon, run_to_end, tmp_path
    ):
        text = re.sub(r"(?m)^#(?=[a-z-]+ = )", "", (DEPLOY / "gpuserve.conf").read_text())
        flags = set(re.findall(r"(?m)^  --([a-z-]+)", run_to_end("--help").stdout))
        assert set(re.findall(r"(?m)^([a-z-]+) = ", text)) == flags - {"config", "help", "version"}

        # The example's listeners and state directory are parsed, then lose to our flags.
        # The files that it names are not here.
        text = re.sub(r"(?m)^.* = /etc/.*", "", text)
        (tmp_path / "gpuserve.conf").write_text(text)
        daemon = start_daemon("--config", tmp_path / "gpuserve.conf")
        assert Client(daemon.url).stats()["memory"]["limit_bytes"] == 1024 * MIB


class TestDevice:
    def test_the_log_names_it_and_says_if_it_is_a_cpu(self, start_daemon, device):
        log = start_daemon().log
        assert device["name"] in log
        assert ("CPU" in log) == (device["type"] == "cpu")

    def test_by_name(self, start_daemon, device):
        daemon = start_daemon("--device", device["name"])
        assert Client(daemon.url).device()["name"] == device["name"]

    @pytest.mark.parametrize("wanted", ["99", "no such card"])
    def test_an_unknown_one_lists_those_there_are(self, run_to_end, device, wanted):
        assert_refused(run_to_end("--device", wanted), 1, wanted, device["name"])

    def test_with_none_it_says_what_to_install(self, run_to_end, tmp_path):
        absent = str(tmp_path / "absent.json")
        result = run_to_end(VK_DRIVER_FILES=absent, VK_ICD_FILENAMES=absent)
        assert_refused(result, 1, "mesa-vulkan-drivers", "libglvnd0")


class TestListeners:
    def test_tcp_and_unix_serve_the_same_buffers(self, start_daemon, socket_path):
        daemon = start_daemon("--listen", f"unix:{socket_path}")
        tcp, unix = (Client(url) for url in sorted(daemon.urls))
        unix.put("x", np.int8([1, 2]))
        assert tcp.get("x").tolist() == [1, 2]
        assert_serving(unix)
        daemon.stop()
        assert not socket_path.exists()

    def test_the_socket_of_a_crashed_daemon_is_taken_over(self, start_daemon, socket_path):
        start_daemon(listen=f"unix:{socket_path}").kill()
        assert socket_path.exists()
        assert_serving(Client(start_daemon(listen=f"unix:{socket_path}").url))

    def test_an_address_in_use_is_left_to_its_owner(self, start_daemon, run_to_end, socket_path):
        daemon = start_daemon("--listen", f"unix:{socket_path}")
        for url in daemon.urls:
            address = url.removeprefix("http://")
            assert_refused(run_to_end(listen=address), 1, address)
            assert_serving(Client(url))

    def test_a_file_in_the_sockets_place_is_kept(self, run_to_end, socket_path):
        socket_path.write_text("precious")
        assert_refused(run_to_end(listen=f"unix:{socket_path}"), 1, socket_path)
        assert socket_path.read_text() == "precious"

    def test_only_loopback(self, run_to_end):
        assert_refused(run_to_end(listen="0.0.0.0:0"), 2, "loopback", "--token-file")

    def test_a_sockets_mode(self, start_daemon, socket_path):
        for flags, mode in [([], 0o600), (["--socket-mode", "0660"], 0o660)]:
            daemon = start_daemon(*flags, listen=f"unix:{socket_path}")
            assert socket_path.stat().st_mode & 0o777 == mode
            daemon.stop()

    @pytest.mark.parametrize(
        ("flags", "text", "words"),
        [
            (["--token-file"], "# Nobody yet.\n", ["has no tokens"]),
            (["--token-file"], "\nhunter2 team rw\n", ["file:2:", "word 3"]),
            (["--tls-cert"], "", ["both"]),
            (["--tls-cert", "--tls-key"], "hunter2", ["PEM"]),
        ],
    )
    def test_not_with_bad_credentials(self, run_to_end, tmp_path, flags, text, words):
        (tmp_path / "file").write_text(text)
        result = run_to_end(*[f"{flag}={tmp_path / 'file'}" for flag in flags])
        assert_refused(result, 1, *words)
        assert "hunter2" not in result.stderr


class TestStopping:
    @pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda n: n.name)
    def test_waiters_are_answered_and_the_port_is_free_at_once(self, start_daemon, number):
        daemon = start_daemon()
        client = Client(daemon.url)
        client.zeros("large", [48 * MIB], "u8")
        with (
            SlowJob(client) as slow,
            client.begin("GET", f"/v1/jobs/{slow.id}?wait=250") as poll,
            client.begin("GET", f"/v1/buffers/{slow.out}") as waiting_download,
            client.begin("GET", "/v1/buffers/large?format=raw") as stalled_download,
            client.begin("PUT", "/v1/buffers/x", {"Content-Length": 100}),
            client.connect(),
        ):
            stalled_download.recv(1)
            client.submit(slow.follower("y"))
            slow.abandon()
            daemon.stop(number)
            assert Reply.read_from(poll).expect(200).json()["state"] == "cancelled"
            Reply.read_from(waiting_download).expect(409, 503)
        assert_serving(Client(start_daemon(listen=urlsplit(daemon.url).netloc).url))

    def test_a_restart_changes_the_boot_id_and_expires_jobs(self, start_daemon, tmp_path):
        daemon = start_daemon(state_dir=tmp_path)
        reply = Client(daemon.url).request("POST", "/v1/jobs", {**TRANSPOSE, "out": "y"})
        daemon.stop()
        client = Client(start_daemon(state_dir=tmp_path).url)
        later = client.request("GET", f"/v1/jobs/{reply.expect(200).json()['id']}")
        later.expect(410).problem("expired")
        assert later.headers["Gpuserve-Boot"] != reply.headers["Gpuserve-Boot"]
        assert client.names() == []


class TestLimits:
    def test_the_queue_has_a_cap(self, start_daemon):
        client = Client(start_daemon("--max-queue", "8").url)
        with SlowJob(client) as slow:
            jobs = [slow.follower(f"y{index}") for index in range(50)]
            replies = [client.request("POST", "/v1/jobs", job, wait=0) for job in jobs]
            assert [reply.status for reply in replies] == [202] * 8 + [429] * 42
            replies[-1].problem("queue_full", 8)
            assert int(replies[-1].headers["Retry-After"]) >= 0
            assert client.stats()["jobs"]["queued"] == 8
            assert len(client.names()) == 1 + 8
            client.cancel(replies[0].json()["id"])
            client.submit(jobs[-1])
        assert_serving(client)

    def test_buffers_keep_under_the_memory_limit(self, start_daemon):
        client = Client(start_daemon("--memory-limit", "64MiB").url)

        def allocate(name, size):
            query = {"dtype": "u8", "shape": [size], "zeros": True}
            return client.request("PUT", f"/v1/buffers/{name}", **query)

        allocate("x", 65 * MIB).expect(507).problem("out_of_memory")
        allocate("x", 40 * MIB).expect(201)
        allocate("y", 40 * MIB).expect(507).problem("out_of_memory")
        assert client.names() == ["x"]
        client.delete("x")
        allocate("y", 60 * MIB).expect(201)

    def test_jobs_keep_under_the_memory_limit(self, start_daemon):
        client = Client(start_daemon("--memory-limit", "64MiB").url)
        client.zeros("column", [5000, 1])
        outer = {"op": "matmul", "a": "column", "b": "column", "transpose_b": True, "out": "y"}
        client.refused(outer, "out_of_memory")  # 95 MiB could never fit.

        client.zeros("column", [2500, 1])
        client.zeros("ballast", [48 * MIB], "u8")
        job = client.wait(
            client.submit(outer)
        )  # 24 MiB could, but nothing in flight will free any.
        assert (job["state"], job["error"]["code"]) == ("failed", "out_of_memory")
        assert "y" not in client.names()
        client.delete("ballast")
        client.finish(outer)

    def test_memory_returns_to_its_start(self, start_daemon):
        client = Client(start_daemon().url)
        start = used_bytes(client)
        client.zeros("x", [48 * MIB], "u8")
        assert used_bytes(client) >= start + 48 * MIB

        with client.begin("GET", "/v1/buffers/x?format=raw") as download:
            download.recv(1)
        target = f"/v1/buffers/cut?format=raw&dtype=u8&shape={8 * MIB}"
        with client.begin("PUT", target, {"Content-Length": 8 * MIB}) as upload:
            upload.sendall(bytes(5 * MIB))
        client.put("x", np.ones((100, 50), np.float32, order="F"))
        client.run({"ops": [{"op": "transpose", "x": "x", "out": "x"}, TRANSPOSE]})
        with SlowJob(client) as slow:
            client.submit(slow.follower("x"))
            client.begin("GET", "/v1/buffers/x").close()

        for name in client.names():
            client.delete(name)
        eventually(lambda: used_bytes(client) == start)


class TestKernelCache:
    def cache_after_a_run(self, start_daemon, state_dir):
        daemon = start_daemon(state_dir=state_dir)
        client = Client(daemon.url)
        assert_serving(client)
        cache = client.stats()["cache"]
        daemon.stop()
        return cache

    def test_new_values_and_shapes_compile_nothing(self, start_daemon, tmp_path):
        # Both shapes are small and odd, so the same variant of the kernel suits them.
        client = Client(start_daemon(state_dir=tmp_path).url)
        client.compute("transpose", x=np.zeros((3, 5), np.float32))
        first = client.stats()["cache"]
        assert first["misses"] > 0
        client.compute("transpose", x=np.ones((7, 9), np.float32))
        second = client.stats()["cache"]
        assert second["misses"] == first["misses"]
        assert second["hits"] > first["hits"]

    def test_jobs_that_race_for_a_kernel_compile_it_once(self, start_daemon, tmp_path):
        alone = self.cache_after_a_run(start_daemon, tmp_path / "alone")
        client = Client(start_daemon(state_dir=tmp_path / "raced").url)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(assert_serving, [client] * 8))
        assert client.stats()["cache"]["misses"] == alone["misses"]

    def test_a_restart_finds_kernels_on_disk(self, start_daemon, tmp_path):
        cold = self.cache_after_a_run(start_daemon, tmp_path)
        warm = self.cache_after_a_run(start_daemon, tmp_path)
        assert cold["disk_hits"] == warm["misses"] == 0
        assert warm["disk_hits"] == cold["misses"] > 0

    @pytest.mark.parametrize(
        "damage",
        [
            pytest.param(lambda data: b"", id="emptied"),
            pytest.param(
                lambda data: data[: len(data) // 2], id="cut", marks=pytest.mark.exhaustive
            ),
            pytest.param(lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], id="one bit"),
            pytest.param(
                lambda data: data[:8] + b"\xff" * (len(data) - 8),
                id="overwritten",
                marks=pytest.mark.exhaustive,
            ),
        ],
    )
    def test_a_damaged_file_is_a_miss_and_is_mended(self, start_daemon, tmp_path, damage):
        cold = self.cache_after_a_run(start_daemon, tmp_path)
        for path in (tmp_path / "cache").rglob("*"):
            if path.is_file():
                path.write_bytes(damage(path.read_bytes()))
        assert self.cache_after_a_run(start_daemon, tmp_path) == cold
        assert self.cache_after_a_run(start_daemon, tmp_path)["misses"] == 0


def test_help_parts_each_flag_from_its_text():
    page = subprocess.check_output([program("gpuserve"), "--help"], text=True)
    lines = [line for line in page.splitlines() if line.startswith("  --")]
    assert len(lines) > 20
    for line in lines:
        assert re.fullmatch(r"  --[a-z-]+( [A-Z|]+)?(  +[A-Za-z].*)?", line)
