"""Each limit on a request, at its default, is refused within a small allowance of host memory."""

import contextlib
import re
import resource
from pathlib import Path

import pytest

from harness import Client, Reply, assert_idle, eventually

MIB = 2**20
ALLOWANCE = 128 * MIB
FREE = {"op": "free", "x": "x"}
# Under the limit on values, though as a tree they would take over 200 MiB.
EMPTIES = b"{}," * 990_000


def cap_memory(pid):
    """Beyond the cap, allocations fail: the daemon would answer 507, or die."""
    status = Path(f"/proc/{pid}/status").read_text()
    cap = int(re.search(r"VmData:\s*(\d+)", status)[1]) * 1024 + ALLOWANCE
    resource.prlimit(pid, resource.RLIMIT_DATA, (cap, cap))


def endless(start=b" "):
    yield start
    yield from [b" " * MIB] * (ALLOWANCE // MIB + 1)


def operand(text):
    return b'{"op":"transpose","x":%s}' % text


@pytest.mark.exhaustive  # The sanitizers take memory of their own.
def test_each_is_refused_under_a_cap_on_memory(start_daemon):
    # Or the cap would count what each worker has freed, and no other can use.
    daemon = start_daemon(env={"MALLOC_ARENA_MAX": "1"})
    client = Client(daemon.url)
    client.zeros("x", [1_000_001], "u8")
    cap_memory(daemon.pid)

    for body, limit in [
        (endless(), "--max-json-bytes"),
        (operand(b"[" + b"{}," * 5_000_000 + b"0]"), 1_000_000),
        (operand(b"[" * 8_000_000 + b"]" * 8_000_000), 64),
        ([FREE] * 300_000, "--max-batch"),
        (b"[%s{}]" % EMPTIES, "--max-batch"),
        (b'{"ops":[%s{}]}' % EMPTIES, "--max-ops"),
        (b'[{"ops":[{"op":"repeat","ops":[%s{}]}]}]' % EMPTIES, "--max-ops"),
        ({"op": "run", "source": " " * 15 * MIB, "threads": 1}, "--max-kernel-bytes"),
        ({"op": "fill", "shape": [1 << 28], "value": 0}, "format=npy"),
    ]:
        client.refused(body, "too_large", limit)
    client.refused(b"[" + EMPTIES, "bad_request", "end of file")
    faulty = b",".join([b'{"ops":[%s{}]}' % EMPTIES[:297]] * 9000)
    client.refused(b"[%s]" % faulty, "bad_request", "missing")
    client.refused(b"[%s,\n  {,}]" % faulty, "bad_request", "line 2, column 4")
    client.request("GET", "/v1/buffers/x").problem("too_large", "format=npy")

    for target, code in [
        ("/v1/kernels/k", "too_large"),
        ("/v1/buffers/y?format=json", "too_large"),
        ("/v1/buffers/y?format=csv", "too_large"),
        (f"/v1/buffers/y?format=raw&dtype=u8&shape={1 << 50}", "out_of_memory"),
        ("/v1/buffers?format=safetensors", "out_of_memory"),
    ]:
        with client.begin("PUT", target, {"Content-Length": 1 << 50}) as connection:
            Reply.read_from(connection).problem(code)

    # With no length to go by.
    for target, body, code in [
        ("/v1/kernels/k", endless(), "too_large"),
        ("/v1/tuning", endless(), "too_large"),
        ("/v1/buffers/y", endless(b"["), "too_large"),
        ("/v1/buffers/y", endless(), "bad_request"),
    ]:
        client.request("PUT", target, body).problem(code)

    # An upload that stalls does not keep its header's tree.
    entry = (
        b'{"t":{"dtype":"U8","shape":[2],"data_offsets":[0,2],"more":[%s{}]}}' % EMPTIES[:600_000]
    )
    model = len(entry).to_bytes(8, "little") + entry + b"ab"
    used = client.stats()["memory"]["used_bytes"]
    with contextlib.ExitStack() as stack:
        for count in range(1, 6):
            upload = client.begin("PUT", "/v1/buffers", {"Content-Length": len(model)})
            stack.enter_context(upload).sendall(model[:-1])
            eventually(lambda n=count: client.stats()["memory"]["used_bytes"] >= used + 256 * n)

    client.delete("x")
    assert assert_idle(client)["jobs"]["submitted"] == 0
