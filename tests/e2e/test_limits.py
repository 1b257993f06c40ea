"""Each limit on a request, at its default, is refused within a small allowance of host memory."""

import re
import resource
from pathlib import Path

import pytest

from harness import Client, Reply, assert_idle

MIB = 2**20
ALLOWANCE = 128 * MIB
FREE = {"op": "free", "x": "x"}


def cap_memory(pid):
    """Beyond the cap, allocations fail: the daemon would answer 507, or die."""
    status = Path(f"/proc/{pid}/status").read_text()
    cap = int(re.search(r"VmData:\s*(\d+)", status)[1]) * 1024 + ALLOWANCE
    resource.prlimit(pid, resource.RLIMIT_DATA, (cap, cap))


def operand(text):
    return b'{"op":"transpose","x":%s}' % text


@pytest.mark.exhaustive  # The sanitizers take memory of their own.
def test_each_is_refused_under_a_cap_on_memory(start_daemon):
    daemon = start_daemon()
    client = Client(daemon.url)
    client.zeros("x", [1_000_001], "u8")
    cap_memory(daemon.pid)

    endless = (b" " * MIB for _ in range(ALLOWANCE // MIB + 1))
    for body, limit in [
        (endless, "--max-json-bytes"),
        (operand(b"[" + b"{}," * 5_000_000 + b"0]"), 1_000_000),
        (operand(b"[" * 8_000_000 + b"]" * 8_000_000), 64),
        ([FREE] * 20_000, "--max-batch"),
        ({"ops": [FREE] * 20_000}, 10_000),
        ({"op": "run", "source": " " * 15 * MIB, "threads": 1}, "--max-kernel-bytes"),
        ({"op": "fill", "shape": [1 << 28], "value": 0}, "format=npy"),
    ]:
        client.refused(body, "too_large", limit)
    client.request("GET", "/v1/buffers/x").problem("too_large", "format=npy")

    for target, code in [
        ("/v1/kernels/k", "too_large"),
        ("/v1/buffers/y?format=json", "too_large"),
        (f"/v1/buffers/y?format=raw&dtype=u8&shape={1 << 50}", "out_of_memory"),
        ("/v1/buffers?format=safetensors", "out_of_memory"),
    ]:
        with client.begin("PUT", target, {"Content-Length": 1 << 50}) as connection:
            Reply.read_from(connection).problem(code)

    client.delete("x")
    assert assert_idle(client)["jobs"]["submitted"] == 0
