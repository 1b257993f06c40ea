"""Random jobs that start with a product and the work that may fuse into either end of it."""

import contextlib
from functools import partial

import numpy as np

from harness import model
from harness.model import UnfitError, Value, require
from harness.random_job import RandomJob

SIDES = [1, 3, 33, 36, 64, 70, 131]


class RandomProductJob(RandomJob):
    _chained = True

    def steps(self, count):
        if self._depth:
            return super().steps(count)
        pattern = self.pick([self.folded_product, self.shared_prologue])
        while True:
            with contextlib.suppress(UnfitError), self.or_undo():
                first = []
                for step in pattern():
                    step.apply(self.values)
                    first.append(step)
                break
        self._chained = False
        return first + super().steps(count)

    def operand(self, min_rank=0):
        """Within a pattern, each op reads the result of the one before."""
        if not self._chained:
            return super().operand(min_rank)
        name = list(self.values)[-1]
        require(self.values[name].array.ndim >= min_rank)
        return name, self.values[name].shape

    def some(self, *kinds):
        for kind in kinds:
            if self.chance(0.4):
                yield getattr(self, f"make_{kind}")()

    def folded_product(self):
        m, k, n = self.pick(SIDES), self.pick([1, 4, 9]), self.pick(SIDES[2:])
        batch = self.pick([(), (), (2,)])
        self.new_input((*batch, m, k))
        yield from self.some("scale")
        a, _ = self.operand(2)
        b = self.new_input((*self.broadcasting_to(batch), k, n))
        op = {"op": "matmul", "a": a, "b": b, "kernel": "fma_32x64"}
        yield self.step(op, model.matmul, a, b)
        yield from self.some("map", "transpose", "scale")
        x, shape = self.operand(1)
        k = max(shape[-1] // 64, 1)
        top = {"op": "top_k", "x": x, "k": k}
        yield (
            self.make_reduce()
            if self.chance(0.7)
            else self.step(top, lambda x: model.top_k(x, k), x)
        )

    def overwrite(self, x):
        part = self.new_input((1, 1), self.values[x].dtype)
        op = {"op": "copy", "x": part}
        return self.step(op, partial(model.copy, offset=[0, 0]), x, part, out=x)

    def shared_prologue(self):
        """Each matrix picks elements of the rows, so a norm's tolerance holds for the product."""
        k, dtype = self.pick(SIDES[2:]), self.pick(["f16", "bf16", "f32"])
        rows = self.new_input((self.between(1, 5), k), dtype)
        yield from self.some("scale")
        if self.chance(0.7):
            yield self.make_norm()
        a, _ = self.operand(2)
        for _ in range(self.between(1, 3)):
            if self.chance(0.3):  # The products must still read the rows as they were.
                yield self.overwrite(rows)
            picked = self.rng.integers(k, size=self.pick(SIDES[2:]))
            b = self.add_input(partial(Value.of, np.eye(k)[picked], dtype))
            op = {"op": "matmul", "a": a, "b": b, "transpose_b": True}
            yield self.step(op, partial(pick_columns, picked), a, out=f"_t{next(self._serial)}")


def pick_columns(picked, a):
    require(np.isfinite(a.array).all())
    return a.moved(a.array[:, picked] + 0)
