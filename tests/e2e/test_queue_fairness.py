"""No token's request stalls another token, or restarts the daemon."""

import pytest

from harness import Client, SlowJob, await_ready, endless_ops, eventually, states

TOKENS = {
    "reader": "team readonly",
    "other-reader": "team readonly",
    "writer": "team",
    "neighbour": "next-door",
}
TINY = {"op": "transpose", "x": [[1, 2]]}
ENDLESS = {"ops": endless_ops("_sum"), "return": ["_sum"], "priority": 2**31 - 1}


@pytest.fixture
def start_shared(start_daemon, tmp_path):
    def start(*flags):
        path = tmp_path / "tokens"
        path.write_text("".join(f"the-secret-of-{name} {rest}\n" for name, rest in TOKENS.items()))
        daemon = start_daemon("--token-file", path, *flags)
        return {name: Client(daemon.url, token=f"the-secret-of-{name}") for name in TOKENS}

    return start


def submit_running(client, job):
    job_id = client.submit(job)
    eventually(lambda: client.poll(job_id)["dispatches"] > 0)
    return job_id


def different_maps(count, first=0):
    """Each op needs a kernel of its own, whose number its chain of functions spells."""

    def expression(number):
        text = "_x"
        for bit in f"{number:b}":
            text = f"abs({text})" if bit == "1" else f"floor({text})"
        return text

    ops = [{"op": "map", "expr": expression(first + i + 1), "out": f"_{i}"} for i in range(count)]
    fill = {"op": "transpose", "x": [1.5, 2.5], "out": "_x"}
    return {"ops": [fill, *ops], "return": [op["out"] for op in ops]}


def test_an_endless_job_shares_the_device_with_its_team_and_its_token_cancels_it(start_shared):
    clients = start_shared()
    endless = submit_running(clients["reader"], ENDLESS)
    for name in ["writer", "other-reader", "neighbour"]:
        clients[name].finish(TINY | {"priority": -(2**31)})

    path = f"/v1/jobs/{endless}"
    clients["other-reader"].request("DELETE", path).problem("forbidden", "its own jobs")
    clients["neighbour"].request("DELETE", path).problem("not_found")
    with SlowJob(clients["writer"]) as slow:
        clients["reader"].request("DELETE", f"/v1/jobs/{slow.id}").problem("forbidden")
    clients["reader"].cancel(endless)
    assert clients["reader"].wait(endless)["state"] == "cancelled"


@pytest.mark.exhaustive
def test_a_job_that_waits_for_memory_for_ever_holds_up_no_other_token(start_shared):
    clients = start_shared("--memory-limit", "64MiB")
    reader, writer = clients["reader"], clients["writer"]

    def needing(mebibytes, out):
        return {"op": "fill", "shape": [mebibytes, 1 << 18], "value": 1, "out": out}

    writer.finish(needing(30, "resident"))
    endless = submit_running(reader, ENDLESS)
    scores = {"op": "matmul", "a": "_a", "b": "_a", "transpose_b": True, "out": "_scores"}
    ones = {"op": "random", "shape": [3500, 2], "out": "_a"}
    best = {"op": "top_k", "x": "_scores", "k": 1, "out": "_best"}
    hungry = reader.submit({"ops": [ones, scores, best], "return": ["_best"], "fuse": False})
    eventually(lambda: reader.poll(hungry)["timing"]["compile_ms"] > 0)

    clients["neighbour"].finish(needing(4, "theirs"))
    writer.finish(needing(16, "ours"))
    writer.zeros("uploaded", [1 << 20])
    assert reader.poll(hungry)["state"] == "queued"
    reader.cancel(endless)
    assert states([reader.wait(hungry)]) == ["out_of_memory"]


def test_what_does_not_fit_is_refused_although_an_endless_job_runs(start_shared):
    clients = start_shared("--memory-limit", "64MiB")
    clients["writer"].zeros("resident", [30 << 18])
    submit_running(clients["reader"], ENDLESS)
    for client in [clients["writer"], clients["neighbour"]]:
        fill = {"op": "fill", "shape": [50 << 18], "out": "x"}
        assert states([client.wait(client.submit(fill))]) == ["out_of_memory"]
        reply = client.request("PUT", "/v1/buffers/x", dtype="f32", shape=50 << 18, zeros=True)
        reply.problem("out_of_memory")


@pytest.mark.exhaustive
def test_a_token_that_holds_many_kernels_leaves_some_for_its_team(start_shared, device):
    if device["type"] != "cpu":
        pytest.skip("a GPU's limit takes too many requests to reach")
    clients = start_shared()
    writer = clients["writer"]
    with SlowJob(writer) as slow:
        first = 0
        for count in [600, 400, *[8] * 4, *[1] * 9]:
            job = different_maps(count, first)
            job["return"].append(slow.out)
            status = writer.request("POST", "/v1/jobs", job, wait=0).expect(202, 429).status
            first += count
        assert status == 429
        clients["reader"].finish(different_maps(2, first))


@pytest.mark.exhaustive
def test_compiling_at_the_first_dispatch_is_not_a_hang(start_shared, monkeypatch):
    monkeypatch.setenv("MESA_SHADER_CACHE_DISABLE", "true")
    clients = start_shared("--hang-timeout", 1)
    reader, neighbour = clients["reader"], clients["neighbour"]
    boot = await_ready(neighbour)
    neighbour.finish(TINY)

    job = reader.submit(different_maps(80))
    neighbour.finish(TINY)
    document = reader.wait(job)
    assert (document["state"], len(document["kernels"]) >= 80) == ("done", True)
    assert document["outputs"]["_0"]["data"] == [1.5, 2.5]
    assert await_ready(neighbour) == boot


def test_too_many_kernels_for_the_host_are_refused(client, device):
    count = 1800 if device["type"] == "cpu" else 9000
    client.refused(different_maps(count), "too_large", "different kernels", "split it")
