"""The Python package's `nn` against formulas in NumPy, and the distributions of its `random`."""

import math

import numpy as np
import pytest

from harness.arrays import assert_same, exhaustive

N = 20000  # The tolerances for this many draws are over six standard errors.
erf = np.vectorize(math.erf)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


FORMULAS = {
    "erf": erf,
    "gelu": lambda x: x / 2 * (1 + erf(x / 2**0.5)),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
    "layer_norm": lambda x: (x - x.mean(-1)[:, None]) / np.sqrt(x.var(-1)[:, None] + 1e-5),
    "log_softmax": lambda x: np.log(softmax(x)),
    "logsumexp": lambda x: np.log(np.exp(x).sum()),
    "relu": lambda x: np.maximum(x, 0),
    "rms_norm": lambda x: x / np.sqrt((x**2).mean(-1)[:, None] + 1e-5),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "softmax": softmax,
}


@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 5), "float32"), exhaustive((19, 31), "float16")], ids=str
)
def test_functions_of_one_array(gs, rng, shape, dtype):
    x = rng.standard_normal(shape).astype(dtype)
    for name, formula in FORMULAS.items():
        assert_same(getattr(gs.nn, name)(x), formula(x.astype(float)).astype(dtype), name)


@pytest.mark.exhaustive
def test_options(gs, rng):
    x, (weight, bias) = rng.standard_normal((3, 5)), rng.standard_normal((2, 5))
    assert_same(gs.nn.softmax(x, axis=0), softmax(x, 0))
    assert_same(gs.nn.layer_norm(x, weight, bias), FORMULAS["layer_norm"](x) * weight + bias)
    assert_same(gs.nn.rms_norm(x, weight), FORMULAS["rms_norm"](x) * weight)


def test_attention(gs, rng):
    q, (k, v) = rng.standard_normal((2, 3, 4), "f"), rng.standard_normal((2, 1, 3, 4), "f")
    scores = np.where(np.tri(3, dtype=bool), q @ k[0].T / 2, np.float32("-inf"))
    assert_same(gs.nn.attention(q, k, v, causal=True), softmax(scores) @ v)


def test_top_k(gs, rng):
    x = rng.standard_normal((3, 9), "f")
    assert_same(gs.nn.top_k(x, 2), (-np.sort(-x)[:, :2], np.argsort(-x)[:, :2]))


@pytest.mark.parametrize(
    ("method", "arguments", "mean", "deviation"),
    [
        ("random", (), 0.5, 12**-0.5),
        ("standard_normal", (), 0, 1),
        ("uniform", (-1, 5), 2, 3**0.5),
        ("normal", (3, 2), 3, 2),
        ("integers", (-2, 3), 0, 2**0.5),
    ],
)
def test_distributions(gs, rng, method, arguments, mean, deviation):
    seed = int(rng.integers(1 << 32))
    draw, again = (getattr(gs.random.default_rng(seed), method) for _ in range(2))
    values = np.asarray(draw(*arguments, size=N))
    assert values.dtype == getattr(rng, method)(*arguments, size=1).dtype
    assert (values.mean(), values.std()) == pytest.approx((mean, deviation), abs=0.05 * deviation)
    assert np.array_equal(values, np.asarray(again(*arguments, size=N)))
    assert not np.array_equal(values, np.asarray(draw(*arguments, size=N)))


def test_permutation(gs):
    generator, items = gs.random.default_rng(1), list(range(30))
    for given in 30, items, np.array(items), gs.asarray(items):
        shuffled = generator.permutation(given).tolist()
        assert sorted(shuffled) == items != shuffled
