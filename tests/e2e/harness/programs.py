"""Stored programs and their calls."""

from harness.client import tensor_to_array

SEARCH = {
    "params": {"q": {"dtype": "f32", "shape": ["n", 8]}},
    "ops": [
        {"op": "matmul", "a": "q", "b": "index", "transpose_b": True},
        {"op": "top_k", "x": "_", "k": 3, "out": "_scores", "indices": "_ids"},
    ],
    "return": ["_ids", "_scores"],
    "batch": "n",
}


def try_put(client, name, program):
    return client.request("PUT", f"/v1/programs/{name}", program)


def put_program(client, name, program):
    """Returns the program's entry."""
    return try_put(client, name, program).expect(200, 201).json()


def call(name, /, **args):
    """A job that calls a program. Arrays among the arguments become bare numbers."""
    bare = {
        key: value.tolist() if hasattr(value, "tolist") else value for key, value in args.items()
    }
    return {"program": name, "args": bare}


def outputs_of(document):
    assert document["state"] == "done", document
    return {name: tensor_to_array(tensor) for name, tensor in document["outputs"].items()}


def finish_all(client, jobs):
    """Submits the jobs as one batch, so that all are waiting at once, and gives their documents."""
    return [client.wait(job) for job in client.submit_batch(jobs)]
