"""Indexing, assignment and views in the Python package, against NumPy's."""

import numpy as np
import pytest

from harness.arrays import INTEGERS, assert_same, compare, exhaustive, sample

pytestmark = pytest.mark.usefixtures("gs")

SMALL, LARGE = (3, 4, 5), (7, 9, 11)  # Arrays of up to 512 elements stay on the host.


def counted(shape):
    return np.array(np.arange(np.prod(shape), dtype=np.int32).reshape(shape))


def random_slice(rng, extent):
    ends = [
        None if rng.random() < 0.6 else int(rng.integers(-extent - 1, extent + 2)) for _ in "ab"
    ]
    return slice(*ends, [None, None, 2, -1, -3][rng.integers(5)])


def has_ellipsis(key):
    return any(item is ... for item in key)


def random_key(rng, shape, kinds):
    """NumPy may refuse it, as when two arrays do not broadcast."""
    key, axis = [], 0
    while axis < len(shape) and (rng.random() < 0.9 or has_ellipsis(key)):
        kind, extent = rng.choice(kinds), shape[axis]
        if kind == "new":
            key.append(None if rng.random() < 0.8 or "mask" not in kinds else True)
            continue
        if kind == "ellipsis" and not has_ellipsis(key):
            key.append(...)
            axis = int(rng.integers(axis, len(shape) + 1))
            continue
        if kind == "mask":
            key.append(rng.random(shape[axis : axis + rng.integers(1, 3)]) < 0.5)
            axis += key[-1].ndim
            continue
        if kind == "integer" and extent:
            key.append(int(rng.integers(-extent, extent)))
        elif kind == "array" and extent:
            key.append(
                rng.integers(-extent, extent, [(), (1,), (3,), (2, 1), (2, 3)][rng.integers(5)])
            )
        else:
            key.append(random_slice(rng, extent))
        axis += 1
    return tuple(key) if sum(item is None or item is True for item in key) < 3 else ()


BASIC = ["integer", "slice", "slice", "new", "ellipsis"]
ADVANCED = [*BASIC, "array", "array", "mask"]


def as_pending(gs, key):
    """Makes the key's arrays into results that the host has not seen."""
    return tuple(gs.positive(item) if isinstance(item, np.ndarray) else item for item in key)


@pytest.mark.parametrize(
    ("shape", "kinds", "count"),
    [
        (SMALL, BASIC, 10),
        (LARGE, ADVANCED, 5),
        exhaustive((), ADVANCED, 2),
        exhaustive((2, 0, 3), ADVANCED, 40),
        exhaustive((3, 2, 1, 4), ADVANCED, 25),
        exhaustive(LARGE, ADVANCED, 15),
    ],
)
def test_random_keys(gs, rng, shape, kinds, count):
    for _ in range(count):
        data, key = counted(shape), random_key(rng, shape, kinds)
        x, ours = gs.asarray(data), as_pending(gs, key) if rng.random() < 0.5 else key
        try:
            want = data[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[ours]
            continue
        assert_same(x[ours], want, f"reading {key}")
        value = -1 - counted(want.shape[rng.integers(want.ndim + 1) :])
        data[key] = x[ours] = value
        assert_same(x, data, f"writing {value.shape} to {key}")


def random_view(rng, x):
    """Returns a function of a library and an array. NumPy makes some of these as copies."""
    key, axes = random_key(rng, x.shape, BASIC), tuple(map(int, rng.permutation(x.ndim)))
    first = int(rng.choice([n for n in range(1, x.size + 1) if x.size % n == 0] or [1]))
    views = [
        lambda xp, x: x[key] if has_ellipsis(key) else x[(*key, ...)],
        lambda xp, x: xp.transpose(x, axes),
        lambda xp, x: xp.reshape(x, (first, x.size // first)),
        lambda xp, x: xp.ravel(x),
        lambda xp, x: xp.squeeze(x),
        lambda xp, x: x.copy(),
    ]
    return views[rng.choice([0, 0, 0, 1, 2, 2, 3, 4, 5] if x.ndim < 6 else [4])]


@pytest.mark.parametrize("shape", [(4, 6), (2, 3, 4), exhaustive((6, 8, 12))], ids=str)
def test_views_share_writes_as_in_numpy(gs, rng, shape):
    """Arrays on the host are viewed and written there, so the small cases compile little."""
    for _ in range(2):
        pairs = [(gs.asarray(counted(shape)), counted(shape))]
        for step in range(12):
            x, data = pairs[rng.integers(len(pairs))]
            if rng.random() < 0.7:
                view = random_view(rng, data)
                pairs.append((view(gs, x), view(np, data)))
            elif rng.random() < 0.7:
                x[...] = data[...] = counted(data.shape) - 1000 * step
            else:
                x += 1
                data += 1
                gs.evaluate(pairs[0][0])
        for x, data in pairs:
            assert_same(x, data)


def test_reshape_is_a_view_when_numpys_is(gs, rng):
    for _ in range(500):
        data = counted((4, 6, 2))
        x = gs.asarray(data)
        for _ in range(4):
            view, parent, parent_data = random_view(rng, data), x, data
            x, data = view(gs, x), view(np, data)
            if data.size == 0:
                break
            assert (x is parent or x._parent is not None) == np.shares_memory(data, parent_data)


@pytest.mark.parametrize(
    "code",
    [
        "a[[0, 0, 2]] += 1; a",
        "a[a > 7] *= 2; a",
        "a[1:] += a[:-1]; a",
        "a[0], a[1] = a[1], a[0]; a",
        "a[[0, 1]] = a[[1, 0]]; a",
        "b = a[1, 2]; a.fill(9); b, a",
        "b = a[[1]]; b[...] = 0; a",
        "a.T[0] = -1; a[:, ::2].reshape(-1)[1] = -2; a[:, 0].ravel()[0] = -3; a",
        "a[0] = 2.9; a[1, :2] = [a[2, 2], -1]; a",
        "a[[]], a[False], a[np.uint8(1)], a[a[0, 1] :], a[range(2)], list(a)",
    ],
)
def test_idioms(code):
    compare(code, a=counted((3, 4)))


@pytest.mark.parametrize("dtype", ["uint8", *map(exhaustive, sorted(set(INTEGERS) - {"uint8"}))])
def test_an_index_may_have_any_integer_dtype(rng, dtype):
    """The flat position of an element is more than the narrow dtypes hold."""
    code = "b = a[i], a[i, j]; a[j, i] = -1; a, b"
    compare(code, a=counted((300, 30)), i=sample(rng, 6, dtype), j=sample(rng, 6, dtype))


def test_bad_indices_and_values_are_refused(gs):
    x = gs.zeros((2, 3))
    for key in 2, (0, 0, 0), (..., ...), 0.0, [0.0], [True], ([0, 1], [0, 1, 2]), (0, [-4]):
        with pytest.raises(IndexError):
            x[key]
    with pytest.raises(IndexError):
        x[[0], gs.asarray([2]) + 1].tolist()
    with pytest.raises(ValueError, match="broadcast"):
        x[0] = [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        gs.broadcast_to(x, (2, 2, 3))[0] = 1


def test_a_bad_index_on_the_device_leaves_the_array_unchanged(gs):
    x = gs.zeros((2, 3))
    for key in gs.arange(3), (0, gs.arange(-4, 0)), ([0], gs.arange(600)):
        with pytest.raises(IndexError, match="out of bounds"):
            x[key] = 1
    assert_same(x, np.zeros((2, 3)))


def test_the_elements_of_a_small_array_take_one_job(gs, client):
    view, total = gs.reshape(gs.arange(6), (2, 3)), gs.add([[0, 1, 2]], [[0], [3]])
    for count, x in enumerate([view, total]):
        elements = [element for row in x.T for element in row]
        assert list(map(int, elements)) == [0, 3, 1, 4, 2, 5]
        x[0, 1] = 7
        assert int(x[0, 1]) == 7
        assert len(client.request("GET", "/v1/jobs").json()["jobs"]) == count + 1
