"""What one client of soak.py does in a round. Shapes are few, so that few kernels are compiled."""

import contextlib
import io
import json

import numpy as np

from harness import Client, Events, Reply, kernels, npy_bytes, states
from harness.random_user import User
from harness.sequential import Sequential

STEPS = 12
SIDES = [5, 33, 33, 96]

# Method, path, body, and the code that must come back.
BAD_REQUESTS = [
    ("POST", "/v1/jobs", '{"op":', "bad_request"),
    ("POST", "/v1/jobs", "[" * 100 + "]" * 100, "too_large"),
    ("POST", "/v1/jobs", {"op": "fill", "shape": [1], "valeu": 1}, "bad_request"),
    ("POST", "/v1/jobs", {"op": "matmul", "a": [[1, 2]], "b": [[1, 2]]}, "shape_mismatch"),
    ("POST", "/v1/jobs", {"op": "map", "expr": "absent + 1"}, "not_found"),
    ("POST", "/v1/jobs", {"op": "fill", "shape": [2**20, 2**20], "out": "vast"}, "out_of_memory"),
    ("PUT", "/v1/buffers/bad", npy_bytes(np.zeros(100))[:-1], "bad_request"),
    ("PUT", "/v1/buffers/bad?format=csv", "1,2\n3,4\n5,x\n", "bad_request"),
    ("PUT", "/v1/buffers?format=safetensors", b"\x02\0\0\0\0\0\0\0{]", "bad_request"),
    ("GET", "/v1/buffers/absent", None, "not_found"),
    ("POST", "/v1/device", None, "method_not_allowed"),
]


class CountingClient(Client):
    """For one thread at a time."""

    requests = 0

    def connect(self):
        self.requests += 1
        return super().connect()


def multiply(client, name, rng):
    """Small whole numbers, so that the answer is exact. One operand goes up as CSV."""
    a, b = rng.integers(-8, 8, size=(2, 48, 48)).astype(np.float32)
    table = io.StringIO()
    np.savetxt(table, a, fmt="%d", delimiter=",")
    client.request("PUT", f"/v1/buffers/{name}", table.getvalue(), format="csv").expect(201)
    ops = [
        {"op": "matmul", "a": name, "b": b.tolist()},
        {"op": "reduce", "fn": "sum", "expr": "relu(_)", "axis": 1},
    ]
    result = client.run({"ops": ops})["result"]
    np.testing.assert_array_equal(result, np.maximum(a @ b, 0).sum(axis=1), strict=True)
    client.delete(name)


def run_own_kernel(client, name, rng):
    shared = CountingClient(client.url, kernels.NAMESPACE)
    x, factor = rng.integers(100, size=100).astype(np.float32), int(rng.integers(100))
    shared.request("PUT", f"/v1/kernels/{name}", kernels.SCALE).expect(201)
    bindings = [x.tolist(), {"out": "_y", "dtype": "f32", "shape": [x.size]}]
    job = {"op": "run", "kernel": name, "bindings": bindings, "threads": x.size, "return": ["_y"]}
    result = shared.run(job | {"push": {"n": x.size, "factor": factor}})["_y"]
    np.testing.assert_array_equal(result, x * factor, strict=True)
    shared.request("DELETE", f"/v1/kernels/{name}").expect(204)
    client.requests += shared.requests


def follow_events(client, name, rng):
    """Hangs up on the stream once it has told of one job."""
    with Events(client) as events:
        job_id = client.submit({"op": "transpose", "x": rng.random((2, 2)).tolist(), "label": name})
        job = next(json.loads(event["data"]) for event in events if event["id"] == job_id)
    assert (job["state"], job["label"]) == ("done", name), job


def ask_badly(client, _, rng):
    for index in rng.choice(len(BAD_REQUESTS), size=4):
        method, path, body, code = BAD_REQUESTS[index]
        client.request(method, path, body).problem(code)


def break_http(client, _, rng):
    """Stops within a head and within a body, and then sends a length that is no number."""
    with client.connect() as connection:
        connection.sendall(b"GET /v1/device HTTP/1.1\r\nHost: loc"[: rng.integers(36)])
    with client.begin("POST", "/v1/jobs", {"Content-Length": 1000}) as connection:
        connection.sendall(b" " * rng.integers(1000))
    with (
        client.begin("POST", "/v1/jobs", {"Content-Length": "many"}) as connection,
        contextlib.suppress(ConnectionResetError),  # To hang up is a fair answer too.
    ):
        Reply.read_from(connection).expect(400)


ERRANDS = [multiply, run_own_kernel, follow_events, ask_badly, break_http]


def take_turn(client, index, seed):
    """Leaves nothing behind, and raises at a wrong answer. Returns how its random jobs ended."""
    name, rng = f"client{index}", np.random.default_rng(seed)
    first, last = rng.choice(ERRANDS, size=2)
    first(client, name, rng)
    user = User(client, name, SIDES[index % len(SIDES)], seed, tidy=False)
    user.act(STEPS)
    Sequential(may_lack_memory=False).check(user.record)
    last(client, name, rng)
    return states(job.document for job in user.jobs)
