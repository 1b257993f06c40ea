"""Named kernels, the cache behind them, and sources that break compilers."""

import contextlib
import hashlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Client, eventually
from harness.gpuctl import Gpuctl
from harness.kernels import BROKEN, NAMESPACE, SCALE, count, put_kernel, scale, spirv_counter

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
HEAD = "#version 450\nlayout(local_size_x = 1) in;\n"
WGSL_HEAD = "@compute @workgroup_size(1)\nfn main() { "
# It takes longer to expand than any limit allows.
DOUBLING = (
    HEAD
    + "#define M0 ;\n"
    + "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(40))
    + "void main() { M40 }\n"
)


@pytest.fixture
def client(daemon):
    return Client(daemon.url, NAMESPACE)


def put(client, name, source, **options):
    return client.request("PUT", f"/v1/kernels/{name}", source, **options)


def names(client, **query):
    page = client.request("GET", "/v1/kernels", **query).expect(200).json()
    return [kernel["name"] for kernel in page["kernels"]], page["next"]


def counted(client):
    """Runs the kernel named "count", which needs no built-in one beside it."""
    client.request("PUT", "/v1/buffers/n", [4], dtype="u32").expect(200, 201)
    return client.run(count("n", 1, **{"return": ["n"]}))["n"].tolist()


def test_a_kernel_is_described_in_its_own_names(client):
    document = put_kernel(client, "scale", SCALE)
    floats = {"array": "f32", "stride": 4}
    assert document | {"compile_ms": 0, "cached": True} == {
        "name": "scale",
        "language": "glsl",
        "bytes": len(SCALE),
        "entry": "main",
        "workgroup_size": [64, 1, 1],
        "shared_bytes": 0,
        "bindings": [
            {"name": name, "group": 0, "binding": index, "kind": "storage", "access": access}
            | {"min_bytes": 0, "type": {"fields": [{"name": field, "offset": 0, "type": floats}]}}
            for index, name, field, access in [(0, "X", "x", "read"), (1, "y", "data", "write")]
        ],
        "push": [
            {"name": "n", "offset": 0, "type": "u32"},
            {"name": "factor", "offset": 4, "type": "f32"},
        ],
        "constants": [{"name": "shift", "type": "i32", "default": 0}],
        "compile_ms": 0,
        "cached": True,
    }
    again = client.request("GET", "/v1/kernels/scale").expect(200).json()
    assert again | {"compile_ms": 0} == document | {"compile_ms": 0, "cached": True}
    assert client.request("GET", "/v1/kernels/scale", format="source").body == SCALE.encode()


def test_names_are_created_replaced_listed_and_deleted(client, daemon):
    for name in ["zz.b", "zz.a", "zz.c"]:
        put(client, name, SCALE).expect(201)
    replaced = put(client, "zz.a", spirv_counter()).expect(200).json()
    assert (replaced["language"], replaced["bindings"][0]["access"]) == ("spirv", "read_write")
    assert names(client, after="zz", limit=2) == (["zz.a", "zz.b"], "zz.b")
    assert names(client, after="zz.b") == (["zz.c"], None)

    stranger = Client(daemon.url, "stranger")
    assert names(stranger) == ([], None)
    for method in ["GET", "DELETE"]:
        stranger.request(method, "/v1/kernels/zz.a").problem("not_found", "stranger")
    for name in ["zz.a", "zz.b", "zz.c"]:
        client.request("DELETE", f"/v1/kernels/{name}").expect(204)
    assert names(client, after="zz") == ([], None)


def test_a_refused_put_leaves_the_old_kernel(client):
    put_kernel(client, "count", spirv_counter())
    (diagnostic, *_) = put(client, "count", BROKEN).problem("compile_error")["diagnostics"]
    assert diagnostic["line"] == 5
    assert "nowhere" in diagnostic["message"]

    put(client, "count", b"").problem("bad_request", "empty")
    put(client, "count", SCALE.replace("\n", ""), headers=FORM).problem("bad_request", "curl -T")
    put(client, "count", SCALE, language="hlsl").problem("invalid_argument", "glsl")
    put(client, "_count", SCALE).problem("invalid_argument", "kernel")
    long = SCALE.encode() + b" " * (1 << 20)
    for body in [long, iter([long])]:
        put(client, "count", body).problem("too_large", "--max-kernel-bytes")
    assert counted(client) == [5]


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(spirv_counter()[: len(spirv_counter()) // 8 * 4], id="half a module"),
        pytest.param(spirv_counter(undefined_id=True), id="an undefined id"),
        pytest.param(HEAD + "#define F(x) x\n#define G F(\nvoid main() { G }\n", id="an open call"),
        pytest.param(WGSL_HEAD + "let x = 2147483648i; }", id="an i32 too large"),
    ],
)
def test_a_malformed_source_is_a_compile_error(client, source):
    put(client, "malformed", source).problem("compile_error")


def test_deep_nesting_is_refused_by_its_limit(client):
    source = WGSL_HEAD + "let x = " + "(" * 50_000 + "1" + ")" * 50_000 + "; }"
    assert "nest" in put(client, "deep", source).problem("compile_error")["detail"]


def children(daemon):
    found = []
    for listing in Path(f"/proc/{daemon.pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError):
            found += map(int, listing.read_text().split())
    return found


def test_a_compiler_that_hangs_or_crashes_fails_only_its_own_requests(start_daemon):
    daemon = start_daemon("--compile-timeout", 86400)
    client = Client(daemon.url, NAMESPACE)
    put_kernel(client, "count", spirv_counter())
    misses = client.stats()["cache"]["misses"]
    with ThreadPoolExecutor(20) as pool:
        job = {"op": "run", "source": DOUBLING, "groups": 1}
        waiting = [pool.submit(client.request, "POST", "/v1/jobs", job) for _ in range(19)]
        waiting.append(pool.submit(put, client, "doubling", DOUBLING))
        eventually(lambda: client.stats()["cache"]["hits"] >= 19 and children(daemon))
        (child,) = children(daemon)
        os.kill(child, signal.SIGSTOP)  # It costs no CPU time while it hangs.

        assert counted(client) == [5]
        assert not any(each.done() for each in waiting)
        os.kill(child, signal.SIGKILL)
        for each in waiting:
            each.result().problem("compile_error")
    assert client.stats()["cache"]["misses"] == misses + 1
    assert client.get("n").tolist() == [5]


def test_stopping_does_not_wait_for_a_compile(start_daemon):
    daemon = start_daemon("--compile-timeout", 86400, "--compile-memory", "1TiB")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(put, Client(daemon.url), "doubling", DOUBLING)
        eventually(lambda: children(daemon))
        daemon.stop()
        waiting.result().problem("unavailable", "stopping")


def test_a_compile_has_a_time_limit(start_daemon):
    daemon = start_daemon("--compile-timeout", 1)
    put(Client(daemon.url), "doubling", DOUBLING).problem("compile_error", "--compile-timeout")


def test_named_kernels_have_a_limit_together(start_daemon):
    client = Client(start_daemon("--max-named-kernel-bytes", "4KiB").url, NAMESPACE)
    put(client, "a", SCALE).expect(201)
    put(client, "b", SCALE).problem("out_of_memory", "--max-named-kernel-bytes")
    put(client, "a", SCALE).expect(200)
    assert names(client) == (["a"], None)


@pytest.mark.exhaustive
def test_a_request_has_a_limit_on_its_different_kernels(start_daemon):
    client = Client(start_daemon().url, NAMESPACE)
    for i in range(257):
        put(client, f"k{i}", spirv_counter()).expect(201)
    jobs = [count([], 0, kernel=f"k{i}") for i in range(257)]
    assert client.refused(jobs, "too_large", 256)["pointer"] == "/256"
    client.request("POST", "/v1/jobs", jobs[:256] * 2).expect(200)


def test_kernels_survive_a_crash_and_need_no_compiling_afterwards(start_daemon, tmp_path):
    space, long = "N" * 200, "k" * 200
    daemon = start_daemon(state_dir=tmp_path)
    client = Client(daemon.url, space)
    assert put_kernel(client, "count", spirv_counter())["cached"] is False
    for name in [long, "COUNT", "deleted", "damaged", "newer"]:
        assert put_kernel(client, name, spirv_counter())["cached"] is True
    client.request("DELETE", "/v1/kernels/deleted").expect(204)
    assert client.stats()["cache"] == {"hits": 5, "misses": 1, "disk_hits": 0}
    daemon.kill()

    def file(name):
        return tmp_path / "kernels" / hashlib.sha256(f"{space}/{name}".encode()).hexdigest()

    file("damaged").write_bytes(file("damaged").read_bytes()[:-40])
    newer = file("newer").read_bytes()[:-32].replace(b"kernel 1\n", b"kernel 2\n")
    file("newer").write_bytes(newer + hashlib.sha256(newer).digest())
    file("misplaced").write_bytes(file("count").read_bytes())

    daemon = start_daemon(state_dir=tmp_path)
    client = Client(daemon.url, space)
    assert names(client) == (["COUNT", "count", long], None)
    assert counted(client) == [5]
    assert client.stats()["cache"] == {"hits": 0, "misses": 0, "disk_hits": 1}
    for name in ["damaged", "misplaced"]:
        assert file(name).with_suffix(".damaged").exists()
        assert f"set aside as {file(name)}.damaged" in daemon.log
    assert file("newer").exists()
    assert "a newer gpuserve" in daemon.log


def test_a_kernel_that_cannot_be_kept_is_refused(start_daemon, tmp_path):
    (tmp_path / "kernels").write_text("in the way")
    client = Client(start_daemon(state_dir=tmp_path).url, NAMESPACE)
    put(client, "count", spirv_counter()).problem("unavailable", "--state-dir")
    assert names(client) == ([], None)


def test_a_source_in_a_job_comes_from_the_same_cache(client):
    put_kernel(client, "scale", SCALE)
    before = client.stats()["cache"]
    document = client.finish(scale([], [], 0, 1, kernel=None, source=SCALE))
    assert document["timing"]["compile_ms"] == 0
    assert client.stats()["cache"] == before | {"hits": before["hits"] + 1}


def test_gpuctl_puts_lists_runs_and_removes(daemon, tmp_path):
    gpuctl = Gpuctl(daemon.url, tmp_path, NAMESPACE)
    (tmp_path / "scale.comp").write_text(SCALE)
    described = gpuctl.text("kernel", "put", "mine", "scale.comp")
    assert [line.split() for line in described.splitlines()] == [
        ["mine:", "glsl,", "workgroups", "of", "[64,1,1]"],
        ["storage,", "read", "X", "{x:", "f32[]}"],
        ["storage,", "write", "y", "{data:", "f32[]}"],
        ["push", "n", "u32"],
        ["push", "factor", "f32"],
        ["constant", "shift", "i32", "=", "0"],
    ]
    assert gpuctl.text("kernel", "ls", "mine") == described
    assert "mine" in gpuctl.text("kernel", "ls").split()

    options = ["--threads", 2, "--push", '{"n":2,"factor":3}']
    assert "_y: f32 [2] [3,6]" in gpuctl.text(
        "kernel", "run", "mine", "[1,2]", "_y:f32:2", *options
    )
    (tmp_path / "x.json").write_text("[4,5]")
    gpuctl.text("kernel", "run", "scale.comp", "y=made:f32:2", "X=x.json", *options)
    assert gpuctl.json("get", "made")["data"] == [12, 15]
    assert [each["name"] for each in gpuctl.json("ls")["buffers"] if each["name"] != "n"] == [
        "made"
    ]
    gpuctl.text("rm", "made")

    assert gpuctl.json("kernel", "rm", "mine") == {"removed": ["mine"]}
    assert "not_found" in gpuctl.fails("kernel", "run", "mine", "--groups", 1)
    for wrong in ["push", "put a", "ls --entry e", "run a", "run a x y=z --groups 1"]:
        gpuctl.fails("kernel", *wrong.split(), status=2)


def test_gpuctl_shows_diagnostics_as_a_compiler_does(daemon, tmp_path):
    gpuctl = Gpuctl(daemon.url, tmp_path, NAMESPACE)
    (tmp_path / "broken.comp").write_bytes(BROKEN.replace("\n", "\r\n").encode())
    for arguments in [["put", "broken", "broken.comp"], ["run", "broken.comp", "--groups", 1]]:
        first, line, *_ = gpuctl.fails("kernel", *arguments).splitlines()
        assert first.startswith("broken.comp:5:")
        assert "nowhere" in first
        assert line == "    5 |     float x = nowhere;"

    source = "@compute @workgroup_size(1)\nfn main() {\n\tlet \u00e9 = nowhere; /* \x1b */\n}\n"
    first, *rest = gpuctl.fails("kernel", "put", "a", "-", stdin=source.encode()).splitlines()
    assert first.startswith("<stdin>:3:10: error: ")
    assert rest == ["    3 |     let \u00e9 = nowhere; /* \\u001b */", "      |             ^"]

    problem = json.loads(gpuctl.fails("kernel", "put", "a", "-", "--json", stdin=BROKEN.encode()))
    assert (problem["code"], problem["diagnostics"][0]["line"]) == ("compile_error", 5)
