"""Durable buffers, and the state directory that keeps them. test_faults.py breaks the disk."""

from pathlib import Path

import numpy as np
import pytest

from harness import DTYPES, Client, DaemonError, SlowJob, endless_ops, eventually, states
from harness.gpuctl import Gpuctl
from harness.state import files_of, in_memory, increment, manifest_of, on_disk, put_model, strays


def put(client, name, values, **query):
    return client.put(name, np.float32(values), **query).json()


@pytest.fixture
def disk(daemon, client):
    """Reads the client's namespace from the shared daemon's state directory."""
    arguments = daemon.process.args
    state_dir = Path(arguments[arguments.index("--state-dir") + 1])
    yield lambda: on_disk(state_dir, client.namespace)
    assert not strays(state_dir, client.namespace)


class TestWhatIsKept:
    def test_a_job_makes_what_it_writes_durable(self, client, disk):
        for name in "read", "updated":
            put(client, name, [1, 2])
        ops = [
            {"op": "map", "expr": "read + 1", "out": "new"},
            {"op": "copy", "x": [7], "out": "updated"},
        ]
        failing = {"op": "gather", "x": "new", "index": [2]}
        failed = client.submit({"ops": [*ops, failing], "durable": True})
        assert client.wait(failed)["state"] == "failed"
        assert disk() == {}
        assert client.get("updated").tolist() == [1, 2]
        client.run({"ops": ops, "durable": True})
        assert disk() == {"new": [2, 3], "updated": [7, 2]}

    def test_durable_stays_with_the_name_until_it_is_freed(self, client, disk):
        assert put(client, "x", [1], durable=True)["durable"] is True
        assert put(client, "y", [1])["durable"] is False
        assert disk() == {"x": [1]}
        assert put(client, "x", [2, 3])["durable"] is True
        client.finish({"ops": [increment("x"), increment("y")]})
        assert disk() == {"x": [3, 4]}
        assert [client.info(name)["durable"] for name in "xy"] == [True, False]

        client.delete("x")
        assert disk() == {}
        assert put(client, "x", [5])["durable"] is False
        put(client, "y", [6], durable=True)
        client.finish({"op": "free", "x": "y"})
        assert (disk(), client.names()) == ({}, ["x"])

    @pytest.mark.parametrize("order", "FC")
    def test_it_can_be_turned_on_and_off(self, client, disk, order):
        array = np.float32([[1, 2, 3], [4, 5, 6]]).copy(order)
        for durable in [False, True, False]:
            assert client.put("x", array, durable=durable).json()["durable"] is durable
            assert disk() == ({"x": array.tolist()} if durable else {})
        client.request("PUT", "/v1/buffers/x", "[1]", durable="maybe").problem("bad_request")

    def test_a_model(self, client, disk):
        put_model(client, {"a": [1], "b": []}, durable=True).expect(201)
        reply = put_model(client, {"a": [2], "c": [3]}).expect(201)
        assert {b["name"]: b["durable"] for b in reply.json()["buffers"]} == {"a": True, "c": False}
        assert disk() == {"a": [2], "b": []}

    def test_a_ttl_frees_the_file_too(self, client, disk):
        put(client, "x", [1], durable=True, ttl=0.05)
        eventually(lambda: client.names() == [])
        put(client, "y", [2], durable=True)  # It is committed after the expiry.
        assert disk() == {"y": [2]}

    def test_gpuctl(self, client, disk, tmp_path):
        gpuctl = Gpuctl(client.url, tmp_path, client.namespace)
        gpuctl.text("put", "x", "-", "--durable", stdin=b"[1, 2]")
        assert disk() == {"x": [1, 2]}
        assert "ready, durable" in gpuctl.text("ls")


class TestOrder:
    def test_a_job_does_not_replace_what_came_after_it(self, client, disk):
        put_model(client, {"x": [1], "y": [1], "z": [1]}, durable=True).expect(201)
        with SlowJob(client, priority=1):
            job = client.submit({"ops": [increment(name) for name in "xyz"]})
            put(client, "x", [7])
            client.delete("y")
            assert client.poll(job)["state"] == "queued"
            assert disk() == {"x": [7], "z": [1]}
        assert client.wait(job)["state"] == "done"
        assert disk() == {"x": [7], "z": [2]}

    def test_a_job_that_is_cancelled_leaves_the_others_their_order(self, client, disk):
        def assign(value):
            return {"op": "fill", "shape": [1], "value": value, "out": "x"}

        put(client, "x", [0], durable=True)
        with SlowJob(client, priority=1):
            first, second, third = client.submit_batch([assign(1), assign(2), assign(3)])
            client.cancel(second)
            client.cancel(third)
            put(client, "x", [7])
        assert client.wait(first)["state"] == "done"
        assert (client.get("x").tolist(), disk()) == ([7], {"x": [7]})

    def test_a_chain_of_jobs(self, client, disk):
        put(client, "x", [0], durable=True)
        jobs = client.submit_batch([increment("x")] * 10)
        assert client.get("x").tolist() == [10]
        assert disk() == {"x": [10]}
        assert states(map(client.wait, jobs)) == ["done"] * 10

    def test_a_job_that_stops_leaves_the_disk_as_it_was(self, client, disk):
        put_model(client, {"x": [1], "y": [2]}, durable=True).expect(201)
        job = client.submit({"ops": [{"op": "free", "x": "y"}, *endless_ops("x")]})
        follower = client.submit(increment("x"))
        eventually(lambda: client.poll(job)["state"] == "running")
        client.cancel(job)
        assert states(map(client.wait, [job, follower])) == ["cancelled", "dependency_failed"]
        assert client.get("x").tolist() == [1]
        assert client.get("y").tolist() == [2]
        assert disk() == {"x": [1], "y": [2]}
        assert put(client, "x", [3])["durable"] is True


def test_a_restart_brings_back_every_bit_and_runs_no_key_twice(start_daemon, state_dir, rng):
    arrays = {
        name: rng.integers(0, 2 if name == "bool" else 100, (3, 5)).astype(dtype)
        for name, dtype in DTYPES.items()
    }
    arrays |= {"scalar": np.float64(-0.5), "empty": np.zeros((2, 0), np.int8)}
    arrays |= {"large": rng.integers(0, 256, 9 << 20 | 3, np.uint8), "n" * 200: np.uint8([1])}
    daemon = start_daemon(state_dir=state_dir)
    client, other = Client(daemon.url), Client(daemon.url, "N" * 200)
    for name, array in arrays.items():
        client.put(name, array, durable=True)
    put(client, "passing", [1])
    put(other, "x", [1], durable=True)
    put(other, "brief", [1], durable=True, ttl=1)
    key = {"Idempotency-Key": "caf\xe9 1"}
    batch = [increment("x"), {"op": "transpose", "x": "x"}, increment("x")]
    other.request("POST", "/v1/jobs", batch, headers=key).expect(200)
    daemon.kill()

    with pytest.raises(DaemonError, match=r"durable buffer large .* --memory-limit"):
        start_daemon("--memory-limit", "8MiB", state_dir=state_dir)

    daemon = start_daemon(state_dir=state_dir)
    client, other = Client(daemon.url), Client(daemon.url, "N" * 200)
    assert client.names() == sorted(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(client.get(name), array, strict=True)
    other.request("POST", "/v1/jobs", batch, headers=key).problem("expired", "2 of its 3 jobs")
    other.request("POST", "/v1/jobs", batch[0], headers=key).problem("conflict")
    assert other.info("x")["durable"] is True
    eventually(lambda: on_disk(state_dir, "N" * 200) == {"x": [3]})


def test_a_lowered_quota_loses_nothing(start_daemon, state_dir, tmp_path):
    tokens, secret = tmp_path / "tokens", "s" * 32
    tokens.touch(0o600)

    def start(quota):
        tokens.write_text(f"{secret} team quota={quota}\n")
        daemon = start_daemon("--token-file", tokens, state_dir=state_dir)
        return daemon, Client(daemon.url, token=secret)

    daemon, client = start("1MiB")
    put(client, "x", [1] * 2048, durable=True)
    daemon.stop()
    daemon, client = start("4KiB")
    assert client.get("x").tolist() == [1] * 2048
    client.request("PUT", "/v1/buffers/y", "[1]").problem("quota_exceeded")
    client.delete("x")
    put(client, "y", [1])


def test_damage_is_set_aside_and_the_rest_load(start_daemon, state_dir):
    damages = {
        "flipped": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        "retyped": lambda data: data.replace(b"F32", b"I32"),
        "reshaped": lambda data: data.replace(b"[2]", b"[9]"),
        "cut": lambda data: data[:-4],
        "extended": lambda data: data + bytes(4),
        "emptied": lambda data: b"",
        "endless": lambda data: b"\xff" * 8 + data[8:],
        "swapped": lambda data: files["sound"].read_bytes(),
    }
    daemon = start_daemon(state_dir=state_dir)
    values = {name: [1, 2] for name in [*damages, "missing", "sound"]}
    put_model(Client(daemon.url), values, durable=True).expect(201)
    for namespace in ["line", "gone"]:
        put_model(Client(daemon.url, namespace), {"a": [1], "b": [2]}, durable=True).expect(201)
    daemon.stop()

    files = files_of(state_dir)
    for name, damage in damages.items():
        files[name].write_bytes(damage(files[name].read_bytes()))
    files["missing"].unlink()
    unlisted = [files_of(state_dir, "line")["a"], *files_of(state_dir, "gone").values()]
    manifest = manifest_of(state_dir, "line")
    manifest.write_text(manifest.read_text().replace("buffer a", "buffer c"))
    manifest_of(state_dir, "gone").unlink()
    (state_dir / "buffers" / "notes.txt").write_text("someone's own")

    daemon = start_daemon(state_dir=state_dir)
    assert in_memory(Client(daemon.url)) == on_disk(state_dir) == {"sound": [1, 2]}
    assert in_memory(Client(daemon.url, "line")) == on_disk(state_dir, "line") == {"b": [2]}
    for path in [*(files[name] for name in damages), *unlisted]:
        assert Path(f"{path}.damaged").exists()
        assert f"set aside as {path}.damaged" in daemon.log
    assert "the buffer missing is lost" in daemon.log
    damaged = len(damages) + len(unlisted) + 2
    assert Client(daemon.url).stats()["damaged_files"] == damaged
    metrics = Client(daemon.url).request("GET", "/metrics").body.decode()
    assert f"\ngpuserve_damaged_files {damaged}\n" in metrics
    for namespace in ["default", "line", "gone"]:
        put(Client(daemon.url, namespace), "a", [3], durable=True)


class TestDirectory:
    def test_one_daemon_at_a_time(self, start_daemon, state_dir):
        first = start_daemon(state_dir=state_dir)
        with pytest.raises(DaemonError, match="locked by another gpuserve"):
            start_daemon(state_dir=state_dir)
        put(Client(first.url), "x", [1], durable=True)

    @pytest.mark.parametrize(
        ("line", "words"), [("gpuserve state 3\n", "format 3.* newer"), ("", "damaged")]
    )
    def test_another_format_is_refused_untouched(self, start_daemon, tmp_path, line, words):
        (tmp_path / "format").write_text(line)
        before = tmp_path.stat().st_mtime_ns
        with pytest.raises(DaemonError, match=words):
            start_daemon(state_dir=tmp_path)
        assert list(tmp_path.iterdir()) == [tmp_path / "format"]
        assert tmp_path.stat().st_mtime_ns == before
        assert (tmp_path / "format").read_text() == line
