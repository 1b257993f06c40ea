"""Jobs of one structure share a plan, and a repeated one's commands are replayed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import Client, states
from harness.kernels import NAMESPACE, SCALE, put_kernel, scale
from harness.programs import call, finish_all, outputs_of, put_program

X = np.arange(60, dtype=np.float32).reshape(20, 3)


def counted(client, key, action):
    before = client.stats()["plans"][key]
    action()
    return client.stats()["plans"][key] - before


def rms_norm(eps):
    return X / np.sqrt((X**2).mean(1, keepdims=True) + eps)


def attention(scale):
    weights = np.exp(scale * (X @ X.T - (X @ X.T).max(1, keepdims=True)))
    return [weights @ X / weights.sum(1, keepdims=True)]


def with_row(at):
    changed = X.copy()
    changed[at] = at
    return changed


ROW = {"op": "map", "expr": "x"}
HEAD = {"op": "reshape", "x": "x", "shape": [1, 20, 3]}

# Each gives a job and its result, for any i from 0 to 17.
VARYING = {
    "literal": lambda i: (
        {"op": "map", "expr": f"x * {i * 250.5 if i % 2 else i}"},
        X * (i * 250.5 if i % 2 else i),
    ),
    "inline": lambda i: (
        {"op": "map", "expr": "x + k", "inputs": {"k": [i, 1, -i]}},
        X + np.array([i, 1, -i]),
    ),
    "index": lambda i: ({"op": "gather", "x": "x", "index": [i]}, X[[i]]),
    "label": lambda i: (ROW | {"label": str(i)}, X),
    "name": lambda i: ({"op": "map", "expr": f"x{i % 2} + 0"}, X + i % 2),
    "eps": lambda i: ({"op": "rms_norm", "x": "x", "eps": i}, rms_norm(i)),
    "scale": lambda i: (
        {"ops": [HEAD, {"op": "attention", "q": "_", "k": "_", "v": "_", "scale": i / 1e4}]},
        attention(i / 1e4),
    ),
    "slice": lambda i: (
        {"op": "slice", "x": "x", "slices": [[i, i + 2], [i % 2, i % 2 + 2]]},
        X[i : i + 2, i % 2 : i % 2 + 2],
    ),
    "product of a slice": lambda i: (
        {
            "ops": [
                {"op": "slice", "x": "x", "slices": [[i, i + 3]]},
                {"op": "matmul", "a": "x", "b": "_"},
            ]
        },
        X @ X[i : i + 3],
    ),
    "offset": lambda i: (
        {
            "ops": [
                ROW,
                {"op": "copy", "x": [[i] * 3], "out": "_", "offset": [i, 0]},
                {"op": "map", "expr": "_"},
            ]
        },
        with_row(i),
    ),
}


@pytest.mark.parametrize("vary", VARYING.values(), ids=VARYING)
def test_one_plan_serves_all(client, vary):
    for name, array in {"x": X, "x0": X, "x1": X + 1}.items():
        client.put(name, array)

    def run_all():
        for i in range(18):
            job, expected = vary(i)
            assert_allclose(client.run(job)["result"], expected, rtol=1e-4)

    assert counted(client, "misses", run_all) == 1


def test_seeds_share_a_plan(client):
    jobs = [{"op": "random", "shape": [4], "seed": seed} for seed in (0, 1, 2**64 - 1)]
    results = set()
    assert (
        counted(
            client, "misses", lambda: results.update(client.run(job)["result"][0] for job in jobs)
        )
        == 1
    )
    assert len(results) == 3


def test_push_constants_share_a_plan(daemon):
    client = Client(daemon.url, NAMESPACE)
    put_kernel(client, "scale", SCALE)

    def run_all():
        for factor in range(3):
            op = scale([1, 2], {"out": "_y", "shape": [2]}, 2, factor)
            assert client.run(op | {"return": ["_y"]})["_y"].tolist() == [factor, 2 * factor]

    assert counted(client, "misses", run_all) <= 1


def test_a_large_window_has_a_plan_for_each_alignment(client):
    x = np.arange(40_000, dtype=np.float32)
    client.put("x", x)

    def run_all():
        for i in range(0, 48, 3):
            window = {"op": "slice", "x": "x", "slices": [[i, i + 30_000]]}
            client.finish({"ops": [window, {"op": "map", "expr": "_ + 1", "out": "y"}]})
            assert_array_equal(client.get("y"), x[i : i + 30_000] + 1)

    assert counted(client, "misses", run_all) == 8


def test_a_value_that_changes_a_dtype_changes_the_plan(client):
    client.put("x", np.uint8([200]))
    assert_array_equal(client.run({"op": "map", "expr": "x + 1"})["result"], np.uint8([201]))
    assert_array_equal(client.run({"op": "map", "expr": "x + 0.5"})["result"], [200.5])
    client.refused({"op": "map", "expr": "x + 300"}, "invalid_argument", "300")


def test_alternating_shapes_keep_their_plans(client):
    def run_all():
        for size in 2, 3, 2, 3, 2:
            client.put("x", np.ones(size, np.float32))
            assert client.run({"op": "map", "expr": "x + 1"})["result"].tolist() == [2] * size

    assert counted(client, "misses", run_all) == 2


def chain(length):
    """Ops that take a step each, and add up to `length` times x."""
    first = {"op": "map", "expr": "x * 0"}
    return {"ops": [first, *[{"op": "map", "expr": "_ + x"}] * length], "fuse": False}


def test_a_replay_sees_new_arguments_and_buffers(client):
    program = chain(10) | {"params": {"x": {"shape": [2]}, "at": {"dtype": "i32"}}}
    program["ops"] += [
        {"op": "map", "expr": "_ * gain"},
        {"op": "copy", "x": "_", "out": "log", "offset": ["at"]},
    ]
    put_program(client, "p", program)
    client.zeros("log", [40])

    def run_all():
        for i in range(20):
            if i % 10 == 0:
                client.put("gain", np.float32(1 + i))
            client.finish(call("p", x=[i, -i], at=2 * i))

    assert counted(client, "replays", run_all) >= 10
    expected = [sign * 10 * i * (1 + i // 10 * 10) for i in range(20) for sign in (1, -1)]
    assert client.get("log").tolist() == expected
    assert states(finish_all(client, [call("p", x=[1, 1], at=39)])) == ["index_out_of_range"]
    assert client.get("log").tolist() == expected


def test_replays_of_a_batch_keep_their_order_and_their_numbers(client):
    client.put("x", np.float32([1]))
    job = chain(8)
    gains = [1] * 8 + [2] * 4 + [0.5] * 4
    jobs = [
        job
        | {
            "ops": [*job["ops"], {"op": "map", "expr": f"_ / 8 * {gain} + 1", "out": "x"}],
            "return": ["x"],
        }
        for gain in gains
    ]
    x = 1
    for _ in range(3):
        for gain, document in zip(gains, finish_all(client, jobs), strict=True):
            x = x * gain + 1
            assert outputs_of(document)["x"] == x


def test_a_job_of_several_slices_with_a_users_kernel_is_replayed(daemon):
    client = Client(daemon.url, NAMESPACE)
    put_kernel(client, "scale", SCALE)
    ops = [{"op": "map", "expr": "x", "out": "_0"}]
    for i in range(2500):
        ops.append({"op": "map", "expr": f"_{i} + 1", "out": f"_{i + 1}"})
    ops.append(scale("_2500", {"out": "_y", "shape": [1]}, 1, 2))
    put_program(
        client,
        "long",
        {"params": {"x": {"shape": [1]}}, "ops": ops, "fuse": False, "return": ["_y"]},
    )

    def run_all():
        for i in range(6):
            assert client.run(call("long", x=[i]))["_y"] == 2 * (i + 2500)

    assert counted(client, "replays", run_all) > 0


def test_like_jobs_with_no_scratch_can_be_on_the_device_together(client):
    client.put("row", np.ones((1, 4), np.float32))
    for i in range(8):
        client.zeros(f"b{i}", (2, 4))
    job = {"ops": [{"op": "copy", "x": "row", "out": f"b{i}", "offset": [1, 0]} for i in range(8)]}
    for _ in range(4):
        assert states(finish_all(client, [job] * 6)) == ["done"] * 6
    assert client.get("b7").tolist() == [[0] * 4, [1] * 4]
