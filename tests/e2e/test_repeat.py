"""The ops that steer a job: repeat and free."""

import numpy as np
import pytest

from harness import SlowJob, eventually


def let(out, expr):
    return {"op": "map", "expr": expr, "out": out}


def repeat(most, *ops, until=None):
    return {"op": "repeat", "max": most, "ops": ops, "until": until}


def run(client, *ops):
    """The job's count of turns, and what it leaves in _n."""
    document = client.finish({"ops": [let("_n", "0"), *ops], "return": ["_n"]})
    return document["iterations"], document["outputs"]["_n"]["data"]


def test_without_until_it_runs_max_times(client):
    for most in 1, 2, 1000:
        assert run(client, repeat(most, let("_n", "_n + 1"))) == (most, most)


def test_it_stops_after_the_turn_that_makes_until_true(client):
    # The host looks at the condition only now and then, and most of these fall between its looks.
    for stop in 0, 1, 3, 4, 5, 33, 64, 65, 99, 100, 101:
        loop = repeat(100, let("_n", "_n + 1"), let("_done", f"_n >= {stop}"), until="_done")
        turns = min(max(stop, 1), 100)
        assert run(client, loop) == (turns, turns)


def test_any_nonzero_value_is_true(client):
    assert run(client, repeat(9, let("_n", "_n + 1"), let("_d", "floor(_n / 3)"), until="_d")) == (
        3,
        3,
    )


def test_an_inner_loop_starts_afresh_each_turn(client):
    inner = repeat(50, let("_j", "_j + 1"), let("_n", "_n + 1"), let("_e", "_j >= _i"), until="_e")
    body = [let("_i", "_i + 1"), let("_j", "0"), inner, let("_done", "_i >= 6")]
    assert run(client, let("_i", "0"), repeat(50, *body, until="_done")) == (6, 21)
    assert run(client, repeat(3, repeat(5, let("_n", "_n + 1")))) == (3, 15)


def test_the_turns_of_loops_in_a_row_add_up(client):
    assert run(client, repeat(3, let("_n", "_n + 1")), repeat(2, let("_n", "_n * 2"))) == (5, 12)


def test_names_may_swap(client):
    client.put("a", np.float32([1, 2]))
    client.put("b", np.float32([3, 4]))
    client.finish(repeat(3, let("_t", "a"), let("a", "b"), let("b", "_t")))
    assert (client.get("a").tolist(), client.get("b").tolist()) == ([3, 4], [1, 2])


def test_what_is_made_before_a_loop_lasts_through_it(client, rng):
    x = rng.integers(-1, 2, (8, 8)).astype(np.float32)
    client.put("x", x)
    client.put("y", x)
    product = {"op": "matmul", "a": "_square", "b": "y", "out": "y"}
    square = {"op": "matmul", "a": "x", "b": "x", "out": "_square"}
    client.finish(
        {"ops": [square, repeat(2, product, {**product, "a": "x"}, {**product, "a": "x"})]}
    )
    np.testing.assert_array_equal(client.get("y"), np.linalg.matrix_power(x, 9))


def test_a_name_that_is_only_written_may_change_its_type(client):
    client.put("y", np.int8([1, 2, 3]))
    assert run(client, repeat(2, let("_n", "_n + 1"), let("y", "_n"), let("new", "y"))) == (2, 2)
    assert client.get("y").tolist() == client.get("new").tolist() == 2


def test_a_loop_can_be_cancelled(client):
    client.zeros("n", [])
    job = client.submit(repeat(2**31 - 1, let("n", "n + 1")))
    eventually(lambda: client.poll(job)["state"] != "queued")
    client.cancel(job)
    assert client.wait(job)["state"] == "cancelled"
    assert client.get("n") == 0


@pytest.mark.parametrize(
    ("op", "code", "pointer", "word"),
    [
        (repeat(0, let("x", "x")), "invalid_argument", "/max", "0"),
        (repeat(2**31, let("x", "x")), "invalid_argument", "/max", "2147483647"),
        (repeat(2, let("x", "x > 0")), "dtype_mismatch", "/ops", "bool"),
        (
            repeat(2, {"op": "concat", "xs": ["x", "x"], "out": "x"}),
            "shape_mismatch",
            "/ops",
            "[4]",
        ),
        (repeat(2, repeat(2, let("x", "x > 0"))), "dtype_mismatch", "/ops/0/ops", "bool"),
        (repeat(2, let("_t", "_t + 1")), "not_found", "/ops/0/expr", "_t"),
        (repeat(2, let("x", "x"), until="x"), "shape_mismatch", "/until", "0-d"),
        (repeat(2, let("x", "x"), until="_d"), "not_found", "/until", "_d"),
        (repeat(2, {"op": "free", "x": "x"}), "invalid_argument", "/ops/0", "after"),
        ({**repeat(2, let("x", "x")), "out": "y"}, "invalid_argument", "/out", "no result"),
        ({"op": "free", "x": "y"}, "not_found", "/x", '"y"'),
        ({"op": "free", "x": [1]}, "invalid_argument", "/x", "name"),
    ],
)
def test_refusals(client, op, code, pointer, word):
    client.zeros("x", [2])
    assert client.refused({"ops": [op]}, code, word)["pointer"] == f"/ops/0{pointer}"


def test_free_takes_effect_in_order(client):
    client.put("x", np.float32([1, 2]))
    free = {"op": "free", "x": "x"}
    client.refused({"ops": [free, let("y", "x + 1")]}, "not_found", "freed")
    client.finish({"ops": [let("y", "x + 1"), free, let("x", "y + 1"), {**free, "x": "y"}]})
    assert client.names() == ["x"]
    assert client.get("x").tolist() == [3, 4]


def test_a_free_that_never_starts_changes_nothing(client):
    client.put("x", np.float32([1, 2]))
    with SlowJob(client) as slow:
        job = client.submit({"ops": [{"op": "free", "x": "x"}, slow.follower("y")]})
        client.refused(let("z", "x"), "not_found", '"x"')
    assert client.wait(job)["error"]["code"] == "dependency_failed"
    assert client.get("x").tolist() == [1, 2]
