"""That the daemon's compiler is confined. tests/unit/compiler/test_sandbox.c tries the rules."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from harness import Client
from harness.daemon import eventually

# It keeps the compiler busy until it meets a limit.
RUNAWAY = "\n".join(
    ["#version 450", "#define M0 x++;"]
    + [f"#define M{i + 1} M{i} M{i}" for i in range(40)]
    + ["void main() { int x; M40 }"]
)


def compiler_of(daemon):
    """Its files under /proc, or nothing if there is no compiler at this moment."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"--compiler-child\0{daemon.pid}\0" in (process / "cmdline").read_text():
                names = "cmdline", "environ", "status"
                return {name: (process / name).read_text() for name in names}
    return {}


def test_the_compiler_is_confined_and_leaves_nothing(start_daemon, state_dir, tmp_path):
    scratch = tmp_path / "runtime"
    scratch.mkdir()
    variables = {"CLOUD_SECRET": "x", "XDG_RUNTIME_DIR": str(scratch)}
    daemon = start_daemon("--compile-memory", "256MiB", state_dir=state_dir, env=variables)
    assert "the compiler of users' kernels is confined" in daemon.log
    wanted = r"Seccomp:\s2" if "seccomp is not available" not in daemon.log else "Name"

    seen = {}

    def is_confined():
        seen.update(compiler_of(daemon))
        return re.search(wanted, seen.get("status", ""))

    with ThreadPoolExecutor() as pool:
        reply = pool.submit(Client(daemon.url).request, "PUT", "/v1/kernels/k", RUNAWAY)
        eventually(lambda: is_confined() or reply.done())
        assert reply.result().json()["code"] == "compile_error"
    assert is_confined()
    assert f"--secret={state_dir}\0" in seen["cmdline"]
    assert "CLOUD_SECRET" not in seen["environ"]
    assert f"TMPDIR={scratch}/gpuserve-cc-" in seen["environ"]
    assert list(scratch.glob("gpuserve-cc-*")) == []
