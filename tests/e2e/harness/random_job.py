"""Makes up a job op by op, and keeps track of what each name should then hold."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness import model
from harness.model import ALL_DTYPES, FLOATS, UnfitError, Value, require

EXTENTS = [1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 8, 8, 16, 17, 36]
MAX_ELEMENTS = 20_000
REDUCTIONS = ["sum"] * 4 + ["min", "max", "argmin", "argmax", "any", "all", "mean", "var"]
KINDS = {
    "map": 16,
    "scale": 4,
    "tanh": 1,
    "transpose": 6,
    "reshape": 6,
    "slice": 6,
    "concat": 3,
    "copy": 5,
    "matmul": 5,
    "reduce": 5,
    "softmax": 1,
    "norm": 1,
    "attention": 1,
    "top_k": 1,
    "sort": 1,
    "gather": 2,
    "scatter_add": 1,
    "fill": 1,
    "arange": 1,
    "free": 1,
    "repeat": 2,
}


@dataclass
class Step:
    op: dict
    apply: Callable  # Does to a dict of values what the op does to the names.


class RandomJob:
    """`inputs` are the buffers to upload, and `values` all the names as `ops` should leave them."""

    def __init__(self, rng, length):
        self.rng = rng
        self.inputs = {}
        self.values = {}
        self._serial = itertools.count()
        self._depth = 0
        self._dtypes = ["f32", *(self.pick(ALL_DTYPES) for _ in range(2))]
        with np.errstate(all="ignore"):
            self.ops = [step.op for step in self.steps(length)]

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def extent(self):
        return 0 if self.chance(0.02) else self.pick(EXTENTS)

    def shape(self, min_rank=0):
        rank = max(min_rank, self.pick([0, 1, 2, 2, 2, 3, 3, 4]))
        return tuple(self.extent() for _ in range(rank))

    def new_input(self, shape, dtype=None):
        require(np.prod(shape) <= MAX_ELEMENTS)
        dtype = dtype or self.pick(self._dtypes)
        array = np.asarray(self.rng.integers(0 if dtype == "bool" else -3, 4, shape))
        if dtype in FLOATS:
            special = self.rng.choice([np.nan, np.inf, -np.inf, -0.0], shape)
            rare = self.rng.random(shape) < (0.03 if self.chance(0.2) else 0)
            array = np.where(rare, special, array / 2)
        elif dtype.startswith("u") and self.chance(0.8):
            array = np.abs(array)
        name = f"in{next(self._serial)}"
        self.inputs[name] = self.values[name] = Value.of(array, dtype)
        return name

    def existing(self, fits):
        """Usually picks the latest value, so that ops form chains."""
        names = [name for name, value in self.values.items() if fits(value)]
        if not names or self.chance(0.05):
            return None
        return names[-1] if self.chance(0.6) else self.pick(names)

    def operand(self, min_rank=0):
        name = self.existing(lambda value: value.array.ndim >= min_rank)
        name = name or self.new_input(self.shape(min_rank))
        return name, self.values[name].shape

    def operand_of(self, shape, dtype=None):
        name = self.existing(lambda value: value.shape == shape and dtype in (None, value.dtype))
        return name or self.new_input(shape, dtype)

    def broadcasting_to(self, shape):
        if self.chance(0.5):
            return shape
        return tuple(self.pick([1, n, n]) for n in shape[self.between(0, len(shape)) :])

    def out(self, value):
        """In a loop, a name has to keep its type."""
        names = [
            name
            for name, old in self.values.items()
            if (old.dtype, old.shape) == (value.dtype, value.shape) or not self._depth
            if not name.startswith("_turn")
        ]
        if names and self.chance(0.7 if self._depth else 0.15):
            return self.pick(names)
        return f"{'out' if self.chance(0.1) else '_t'}{next(self._serial)}"

    def step(self, op, function, *operands, out=None):
        """`function` takes the operands' values to the result, or to it and the indices."""

        def results(values):
            result = function(*(values[name] for name in operands))
            return result if isinstance(result, tuple) else (result,)

        first = results(self.values)
        names = [out or self.out(value) for value in first]
        require(len(set(names)) == len(names))

        def apply(values):
            for name, value in zip(names, results(values), strict=True):
                size = np.abs(value.array.astype(np.float64))
                subnormal = (size > 0) & (size < 2**-14)
                require(size.size <= MAX_ELEMENTS and (value.tolerance or not subnormal.any()))
                values.pop(name, None)
                values[name] = value

        return Step({**op, **dict(zip(("out", "indices"), names, strict=False))}, apply)

    def steps(self, count):
        kinds = [kind for kind, weight in KINDS.items() for _ in range(weight)]
        steps = []
        while len(steps) < count:
            with contextlib.suppress(UnfitError), self.or_undo():
                step = getattr(self, f"make_{self.pick(kinds)}")()
                step.apply(self.values)
                steps.append(step)
        return steps

    @contextlib.contextmanager
    def or_undo(self):
        before = dict(self.inputs), dict(self.values), self._depth
        try:
            yield
        except UnfitError:
            self.inputs, self.values, self._depth = before
            raise

    def make_map(self):
        a, shape = self.operand()
        wider = len(shape) < 4 and self.chance(0.1)
        b = self.operand_of((self.extent(), *shape) if wider else self.broadcasting_to(shape))
        a, b = (a, b) if self.chance(0.5) else (b, a)
        expr = self.pick(list(model.EXPRESSIONS))
        dtype = self.pick(self._dtypes) if self.chance(0.15) else None
        op = {"op": "map", "expr": expr, "inputs": {"a": a, "b": b}, "dtype": dtype}
        return self.step(op, lambda a, b: model.elementwise(expr, a, b, dtype), a, b)

    def make_scale(self):
        x, _ = self.operand()
        require(self.values[x].dtype != "bool")
        k = self.between(0, 3)
        op = {"op": "map", "expr": f"{x} * k + 1", "inputs": {"k": k}}

        def scale(x):
            array = x.exact()
            return Value.of(array * array.dtype.type(k) + array.dtype.type(1), x.dtype)

        return self.step(op, scale, x)

    def make_tanh(self):
        x, _ = self.operand()
        require(self.values[x].dtype in FLOATS)
        op = {"op": "map", "expr": f"tanh({x})"}
        return self.step(op, lambda x: Value.near(np.tanh(x.exact("f64")), x.dtype), x)

    def make_transpose(self):
        x, shape = self.operand(2)
        axes = self.rng.permutation(len(shape)).tolist()
        op = {"op": "transpose", "x": x, "axes": axes}
        return self.step(op, lambda x: x.moved(x.array.transpose(axes)), x)

    def make_reshape(self):
        x, _ = self.operand()
        rest, shape = self.values[x].array.size, []
        for _ in range(self.between(0, 3)):
            shape.append(self.pick([n for n in range(1, 40) if rest % n == 0]))
            rest //= shape[-1]
        shape.insert(self.between(0, len(shape)), self.pick([rest, -1]))
        op = {"op": "reshape", "x": x, "shape": shape}
        return self.step(op, lambda x: x.moved(x.array.reshape(shape)), x)

    def make_slice(self):
        x, shape = self.operand(1)
        slices = [
            [self.pick([None, None, self.between(-n - 1, n + 1)]) for _ in range(2)]
            + [self.pick([1, 1, 1, 2, 3, -1, -1, -2])]
            for n in shape[: self.between(1, len(shape))]
        ]
        cut = tuple(slice(*bounds) for bounds in slices)
        require(self.values[x].array[cut].size or self.chance(0.1))
        op = {"op": "slice", "x": x, "slices": slices}
        return self.step(op, lambda x: x.moved(x.array[cut]), x)

    def make_concat(self):
        x, shape = self.operand(1)
        axis = self.between(0, len(shape) - 1)
        xs = [x]
        for _ in range(self.between(0, 2)):
            extent = self.pick([shape[axis], self.extent()])
            part = self.operand_of((*shape[:axis], extent, *shape[axis + 1 :]))
            xs.insert(self.between(0, len(xs)), part)
        op = {"op": "concat", "xs": xs, "axis": axis}
        return self.step(op, lambda *parts: model.concat(parts, axis), *xs)

    def make_copy(self):
        x, shape = self.operand()
        dtype = self.values[x].dtype
        out = self.existing(
            lambda value: (
                (value.dtype, value.array.ndim) == (dtype, len(shape))
                and value.shape != shape
                and all(np.greater_equal(value.shape, shape))
            )
        )
        out = out or self.operand_of(tuple(n + self.pick([0, 1, 4]) for n in shape), dtype)
        require(not out.startswith("_turn"))
        offset = [self.between(0, n) for n in np.subtract(self.values[out].shape, shape)]
        op = {"op": "copy", "x": x, "offset": offset}
        return self.step(op, lambda whole, part: model.copy(whole, part, offset), out, x, out=out)

    def make_matmul(self):
        """The product of one operand, transposed or not, with another on either side of it."""
        x, shape = self.operand(2)
        flip, left = self.chance(0.3), self.chance(0.7)
        k = shape[-1] if flip != left else shape[-2]
        n = self.pick([k, self.extent()])
        other = self.operand_of(self.broadcasting_to(shape[:-2]) + ((k, n) if left else (n, k)))
        a, b = (x, other) if left else (other, x)
        op = {"op": "matmul", "a": a, "b": b, "transpose_a" if left else "transpose_b": flip}

        def multiply(x, other):
            x = x.moved(x.array.swapaxes(-1, -2)) if flip else x
            return model.matmul(x, other) if left else model.matmul(other, x)

        return self.step(op, multiply, x, other)

    def make_reduce(self):
        x, shape = self.operand(1)
        fn = self.pick(REDUCTIONS)
        axes = self.rng.permutation(len(shape))[: self.pick([1, 1, 2, 4])].tolist()
        options = {"axis": tuple(axes), "keepdims": self.chance(0.5)}
        op = {"op": "reduce", "fn": fn, "x": x, **options}
        if fn in ("min", "max") and self.chance(0.5):
            fns = (fn, f"arg{fn}")
            return self.step(op, lambda x: tuple(model.reduction(f, x, **options) for f in fns), x)
        return self.step(op, lambda x: model.reduction(fn, x, **options), x)

    def make_softmax(self):
        x, shape = self.operand(1)
        axis = self.between(0, len(shape) - 1)
        return self.step(
            {"op": "softmax", "x": x, "axis": axis}, lambda x: model.softmax(x, axis), x
        )

    def make_norm(self):
        x, shape = self.operand(1)
        weight = self.operand_of(shape[-1:], self.values[x].dtype)
        centred = self.chance(0.5)
        op = {"op": "layer_norm" if centred else "rms_norm", "x": x, "weight": weight, "eps": 0.25}
        return self.step(op, lambda x, weight: model.norm(x, weight, centred), x, weight)

    def make_attention(self):
        k, (*batch, heads, keys, size) = self.operand(3)
        require(size <= 256)
        dtype = self.values[k].dtype
        q = self.operand_of((*batch, heads * self.pick([1, 2]), self.extent(), size), dtype)
        v = self.operand_of(self.values[k].shape, dtype)
        options = {"length": self.between(0, keys), "causal": self.chance(0.5)}
        op = {"op": "attention", "q": q, "k": k, "v": v, **options}

        def attend(q, k, v):
            return Value.near(model.attention(q.finite(), k.finite(), v.finite(), **options), dtype)

        return self.step(op, attend, q, k, v)

    def make_top_k(self):
        x, shape = self.operand(1)
        k = self.between(min(1, shape[-1]), shape[-1])
        return self.step({"op": "top_k", "x": x, "k": k}, lambda x: model.top_k(x, k), x)

    def make_sort(self):
        x, shape = self.operand(1)
        axis = self.between(0, len(shape) - 1)
        return self.step({"op": "sort", "x": x, "axis": axis}, lambda x: model.sort(x, axis), x)

    def indices(self, shape):
        axis = self.between(0, len(shape) - 1)
        require(shape[axis])
        return self.rng.integers(-shape[axis], shape[axis], self.pick(EXTENTS)).tolist(), axis

    def make_gather(self):
        x, shape = self.operand(1)
        index, axis = self.indices(shape)
        op = {"op": "gather", "x": x, "index": index, "axis": axis}
        return self.step(op, lambda x: x.moved(x.array.take(index, axis)), x)

    def make_scatter_add(self):
        x, shape = self.operand(1)
        index, axis = self.indices(shape)
        dtype = self.values[x].dtype
        updates = self.operand_of((*shape[:axis], len(index), *shape[axis + 1 :]), dtype)
        op = {"op": "scatter_add", "x": x, "index": index, "updates": updates, "axis": axis}
        return self.step(op, lambda x, more: model.scatter_add(x, index, more, axis), x, updates)

    def make_fill(self):
        shape, dtype, value = self.shape(), self.pick(self._dtypes), self.between(0, 1)
        op = {"op": "fill", "shape": shape, "value": value, "dtype": dtype}
        return self.step(op, lambda: Value.of(np.full(shape, value), dtype))

    def make_arange(self):
        bounds = {
            "start": self.between(0, 3),
            "stop": self.between(0, 40),
            "step": self.pick([1, 3]),
        }
        dtype = self.pick(["f32", "i32"])
        op = {"op": "arange", **bounds, "dtype": dtype}
        return self.step(op, lambda: Value.of(np.arange(*bounds.values()), dtype))

    def make_free(self):
        require(self.values and not self._depth)
        name = self.pick(list(self.values))
        return Step({"op": "free", "x": name}, lambda values: values.pop(name))

    def make_repeat(self):
        """A loop that ends early counts iterations in a buffer that outer loops do not reset."""
        require(self._depth < 2)
        before, known = dict(self.values), set(self.inputs)
        self._depth += 1
        body = self.steps(self.between(1, 5))
        self._depth -= 1
        most, until = self.pick([1, 2, 3, 6]), None
        if self.chance(0.5):
            count, stop = self.new_input((), "i32"), self.between(0, 4)
            until = f"_turn{next(self._serial)}"
            op = {"op": "map", "expr": f"{count} + 1"}
            body.append(self.step(op, lambda n: Value.of(n.exact() + 1, "i32"), count, out=count))
            op = {"op": "map", "expr": f"{count} > {stop}"}
            body.append(self.step(op, lambda n: Value.of(n.exact() > stop), count, out=until))
        self.values = before | {
            name: self.inputs[name] for name in self.inputs if name not in known
        }

        def apply(values):
            for _ in range(most):
                for step in body:
                    step.apply(values)
                if until and values[until].array:
                    return

        ops = [step.op for step in body]
        return Step({"op": "repeat", "ops": ops, "max": most, "until": until}, apply)
