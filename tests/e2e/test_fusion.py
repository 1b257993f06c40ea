"""What fusion must not change, and what a client can see of it.

tests/unit/plan/passes/test_fusion.c pins the dispatches of each rule.
"""

import numpy as np
import pytest


def explain(client, job):
    return client.request("POST", "/v1/jobs", job, explain=True).expect(200).json()


def layer(scale):
    return [
        {"op": "matmul", "a": "x", "b": "w", "kernel": "dot_1"},
        {"op": "map", "expr": "relu(_ * k)", "inputs": {"k": scale}},
        {"op": "map", "expr": "x + 1", "out": "_unused"},
        {"op": "slice", "x": "_", "slices": [[1, None]]},
        {"op": "reduce", "fn": "sum", "expr": "_ + 0.5", "axis": 1, "out": "y"},
    ]


def test_explain_gives_the_plan_and_runs_nothing(client):
    client.zeros("x", [9, 8])
    client.zeros("w", [8, 64])
    before = client.stats()
    plan = explain(client, {"ops": layer(2)})
    assert [(step["ops"], step["dispatches"]) for step in plan["steps"]] == [
        ([0], 1),
        ([1, 3, 4], 1),
    ]
    assert plan["buffers"] == {"y": {"dtype": "f32", "shape": [8]}}
    assert plan["memory"] == {"outputs_bytes": 8 * 4, "temporaries_bytes": 9 * 64 * 4}
    assert client.stats()["jobs"]["submitted"] == before["jobs"]["submitted"]
    assert client.stats()["cache"] == before["cache"]
    assert sorted(client.names()) == ["w", "x"]

    job = client.finish({"ops": layer(2)})
    assert job["kernels"] == [step["kernel"] for step in plan["steps"]]
    assert job["dispatches"] == plan["dispatches"] == 2
    assert explain(client, {"ops": layer(2), "fuse": False})["dispatches"] == 4


def test_a_new_shape_or_scalar_compiles_nothing(client, rng):
    counts = []
    for m, k, n, scale in (9, 8, 40, 2), (13, 12, 44, 0), (31, 20, 48, -0.25):
        x, w = (rng.integers(-3, 4, shape).astype(np.float32) for shape in [(m, k), (k, n)])
        client.put("x", x)
        client.put("w", w)
        client.finish({"ops": layer(scale)})
        expected = (np.maximum(x @ w * scale, 0)[1:] + 0.5).sum(axis=1)
        np.testing.assert_array_equal(client.get("y"), expected)
        cache = client.stats()["cache"]
        counts.append((cache["misses"], cache["disk_hits"]))
    assert counts == counts[:1] * 3


@pytest.mark.parametrize("fuse", [True, False])
def test_each_ops_result_is_rounded(client, fuse):
    client.put("half", np.float16([2048]))
    client.put("byte", np.uint8([255]))
    ops = [
        {"op": "map", "expr": "half + 1", "out": "_half"},
        {"op": "map", "expr": "byte + 1", "out": "_byte"},
        {"op": "map", "expr": "f32(_half - half) + _byte"},
    ]
    assert client.run({"ops": ops, "fuse": fuse})["result"].tolist() == [0]


def test_work_too_long_for_one_kernel_is_cut_up(client):
    x = np.arange(9, dtype=np.uint32).reshape(3, 3)
    client.put("x", x)
    link = [
        {"op": "transpose", "x": "x", "out": "_t"},
        {"op": "map", "expr": "x + x + _t", "out": "x"},
    ]
    job = client.finish({"ops": link * 6})
    assert job["dispatches"] > 1
    for _ in range(6):
        x = x + x + x.T
    np.testing.assert_array_equal(client.get("x"), x)


def test_like_kernels_keep_their_own_memory_and_numbers(client, rng):
    """The planner copies the steps of a kernel that it has met before, partial sums and all."""
    arrays = {name: rng.integers(-1, 2, (3, 20_000)).astype(np.float32) for name in "xyz"}
    for name, array in arrays.items():
        client.put(name, array)
    cases = [
        ("x", "x", 2),
        ("x", "y", 2),
        ("z", "x", 2),
        ("y", "y", 2),
        ("x", "y", 3),
        ("y", "z", 2),
    ]
    ops = [
        {
            "op": "matmul",
            "a": a,
            "b": b,
            "transpose_b": True,
            "alpha": alpha,
            "out": f"{'_c'[i % 2]}{i}",
        }
        for i, (a, b, alpha) in enumerate(cases)
    ]
    job = {"ops": ops, "return": [op["out"] for op in ops]}
    assert len(explain(client, job)["steps"]) == 2 * len(ops)
    outputs = client.run(job)
    for op in ops:
        expected = op["alpha"] * arrays[op["a"]] @ arrays[op["b"]].T
        np.testing.assert_array_equal(outputs[op["out"]], expected)


def test_a_job_of_too_many_operations_is_refused(client):
    client.zeros("x", [1])
    ops = [{"op": "map", "expr": "x" + "+x" * 1000, "out": "x"}] * 201
    client.refused({"ops": ops}, "too_large", "200000", "several jobs")


def test_a_concat_of_too_many_parts_is_refused_before_they_are_all_planned(client):
    client.zeros("x", [1])
    client.refused({"op": "concat", "xs": ["x"] * 210_000, "out": "y"}, "too_large", "are 210000")


def test_a_kernel_stores_its_rows_through_a_transpose(client, rng):
    a, b, c = (rng.integers(-3, 4, s).astype("f4") for s in [(3, 5, 7), (7, 17), (5, 3, 1)])
    for name, x in zip("abc", (a, b, c), strict=True):
        client.put(name, x)
    ops = [
        {"op": "matmul", "a": "a", "b": "b"},
        {"op": "transpose", "x": "_", "axes": [1, 0, 2]},
        {"op": "map", "expr": "_ + c", "out": "out"},
    ]
    assert len(explain(client, {"ops": ops})["steps"]) == 1
    client.finish({"ops": ops})
    np.testing.assert_array_equal(client.get("out"), (a @ b).swapaxes(0, 1) + c)
