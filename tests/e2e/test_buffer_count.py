"""--max-buffers bounds the host memory that buffers take, with a quota or without."""

import numpy as np

from harness import Client, states
from harness.state import put_model

TINY = {"op": "fill", "shape": [], "value": 1}


def test_the_limit_covers_every_way_to_make_a_buffer(start_daemon):
    daemon = start_daemon("--max-buffers", 4)
    client = Client(daemon.url)
    put_model(client, {name: [] for name in "abcde"}).problem("quota_exceeded", "--max-buffers")
    put_model(client, {name: [1] for name in "abc"}).expect(201)
    Client(daemon.url, "other").put("d", np.float32([]))

    refusal = Client(daemon.url, "third").request("PUT", "/v1/buffers/e", "[1]")
    refusal.expect(507).problem("quota_exceeded", "5 buffers", "is 4", "--max-buffers")
    assert states([client.wait(client.submit(TINY | {"out": "e"}))]) == ["quota_exceeded"]
    client.finish({"op": "transpose", "x": "a"})  # It keeps nothing.
    assert client.names() == ["a", "b", "c"]

    client.delete("a")
    client.finish(TINY | {"out": "e"})


def test_a_namespace_cannot_take_the_share_of_another(start_daemon, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("greedy red\nmodest blue\n")
    daemon = start_daemon("--max-buffers", 8, "--token-file", tokens)
    greedy, modest = (Client(daemon.url, token=token) for token in ["greedy", "modest"])
    put_model(greedy, {name: [] for name in "abcdef"}).expect(201)
    put_model(greedy, {"g": []}).problem("quota_exceeded", "share is 6")
    put_model(modest, {name: [] for name in "ab"}).expect(201)
