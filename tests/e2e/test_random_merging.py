"""Whatever random program is accepted with `batch` gives each merged call what it gets alone.

E2E_GRAPHS sets how many programs must be merged.
"""

import os

import numpy as np
from numpy.testing import assert_array_equal

from harness.programs import call, outputs_of, try_put

SHAPES = [
    *([-1], ["n", -1], [-1, "n"], [2, -1], [3, -1], [6, -1], [-1, 2], [-1, 3], [-1, 6]),
    *(["n", 2, -1], [2, "n", -1], [3, -1, "n"], [2, -1, 3], [-1, 2, 3], [2, 3, -1], [1, -1, 1]),
]
# Small totals are the likeliest to equal some other extent by chance.
ROWS = [(1, 1), (1, 1), (1, 2), (2, 1), (1, 1, 2), (2, 1, 3), (4, 5)]


class RandomProgram:
    """Exact ops on any axes of x, which is [n, 6]. Only ranks are tracked, so many are refused."""

    def __init__(self, rng):
        self._rng = rng
        self._ranks = {"x": 2}
        self.ops = []
        makers = [self._reshape] * 4 + [self._transpose] * 3 + [self._combine] * 2
        makers += [self._reduce, self._sort, self._slice, self._concat, self._gather]
        makers += [self._scatter, self._copy, self._matmul, self._fill, self._repeat]
        for index in range(self._pick([1, 2, 2, 3, 3, 4, 5])):
            x = list(self._ranks)[-1] if rng.random() < 0.85 else self._any()
            op, rank = self._pick(makers)(x, self._ranks[x])
            self.ops.append(op)
            if op["op"] not in ("copy", "repeat"):
                op["out"] = x = f"_t{index}"
            self._ranks[x] = rank

    def body(self):
        params = {"x": {"dtype": "i32", "shape": ["n", 6]}}
        returned = list(self._ranks)[-1:]
        return {"params": params, "ops": self.ops, "return": returned, "batch": "n", "fuse": False}

    def _pick(self, choices):
        return choices[self._rng.integers(len(choices))]

    def _any(self):
        return self._pick(list(self._ranks))

    def _axis(self, rank):
        return self._pick(range(rank))

    def _reshape(self, x, _):
        shape = self._pick(SHAPES)
        return {"op": "reshape", "x": x, "shape": shape}, len(shape)

    def _transpose(self, x, rank):
        return {"op": "transpose", "x": x, "axes": self._rng.permutation(rank).tolist()}, rank

    def _combine(self, x, rank):
        other = self._pick([self._any(), self._any(), [1, 2], [1, 2, 3], [[1], [2]]])
        wider = self._ranks[other] if isinstance(other, str) else np.ndim(other)
        return {"op": "map", "expr": "a * 3 + b", "inputs": {"a": x, "b": other}}, max(rank, wider)

    def _reduce(self, x, rank):
        keep = rank == 1 or self._pick([True, False])
        op = {"op": "reduce", "fn": "max", "x": x, "axis": self._axis(rank), "keepdims": keep}
        return op, rank - (not keep)

    def _sort(self, x, rank):
        return {"op": "sort", "x": x, "axis": self._axis(rank)}, rank

    def _slice(self, x, rank):
        cuts = [[0, 2], [0, 3], [1, None], [-3, None], [0, 18], [None, None, -1], [None, None, 2]]
        cut = self._pick([*cuts, {"start": 0, "size": "n"}])
        return {"op": "slice", "x": x, "slices": [None] * self._axis(rank) + [cut]}, rank

    def _concat(self, x, rank):
        return {"op": "concat", "xs": [x, self._any()], "axis": self._axis(rank)}, rank

    def _gather(self, x, rank):
        return {"op": "gather", "x": x, "index": [-1, 0], "axis": self._axis(rank)}, rank

    def _scatter(self, x, rank):
        op = {"op": self._pick(["scatter", "scatter_add"]), "x": x, "axis": self._axis(rank)}
        return op | {"index": [-1, 0], "updates": self._pick([5, [5, 6], self._any()])}, rank

    def _copy(self, x, rank):
        part = self._pick([self._any(), np.ones([1] * rank, int).tolist()])
        return {"op": "copy", "x": part, "out": x}, rank

    def _matmul(self, x, rank):
        k = self._pick([2, 3, 6])
        other = self._pick([self._any(), self._rng.integers(0, 4, (k, k)).tolist()])
        a, b = self._pick([(x, other), (other, x)])
        rank = max(rank, self._ranks[other] if isinstance(other, str) else 0)
        return {"op": "matmul", "a": a, "b": b, "transpose_b": self._pick([True, False])}, rank

    def _fill(self, x, _):
        shape = self._pick([["n", 6], ["n", 1], [6, "n"], [2, "n", 6], ["n", 2, 3]])
        return {"op": "fill", "shape": shape, "value": self._pick([7, x]), "dtype": "i32"}, len(
            shape
        )

    def _repeat(self, x, rank):
        op, _ = self._pick([self._combine, self._transpose, self._reshape, self._sort])(x, rank)
        return {"op": "repeat", "max": 2, "ops": [op | {"out": x}]}, rank


def merges_faithfully(client, rng, program):
    """Returns whether the calls were merged. A program may still refuse some numbers of rows."""
    sizes = ROWS[rng.integers(len(ROWS))]
    calls = [call("p", x=rng.integers(0, 99, (rows, 6))) for rows in sizes]
    reply = client.request("POST", "/v1/jobs", calls, wait=0).expect(200, 202, 422)
    jobs = [client.wait(job["id"]) for job in reply.json()] if reply.status != 422 else []
    merged = [(alone, job) for alone, job in zip(calls, jobs, strict=False) if "merged" in job]
    for alone, job in merged:
        for name, expected in client.run(alone).items():
            case = f"{sizes} rows of {program}"
            assert_array_equal(outputs_of(job)[name], expected, case, strict=True)
    return bool(merged)


def test_random_programs_that_are_accepted_keep_their_rows_apart(client, rng):
    wanted, merged = int(os.environ.get("E2E_GRAPHS", 12)), 0
    for _ in range(100 * wanted):
        program = RandomProgram(rng).body()
        if try_put(client, "p", program).expect(200, 201, 422).status != 422:
            merged += merges_faithfully(client, rng, program)
        if merged == wanted:
            return
    raise AssertionError(f"only {merged} programs were merged")
