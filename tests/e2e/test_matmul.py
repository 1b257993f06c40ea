"""Matmul against NumPy, with each kernel forced in turn and with the daemon's own choice.

Every pair of kernel and layout costs a compile, so tests run many shapes through few layouts.
"""

import numpy as np
import pytest

from harness.products import FLOATS, check, multiply, normal, small_integers

# As (m, k, n). Multiples of 8 allow whole 16-byte loads; the others are primes, or one off a tile.
ALIGNED = [(8, 8, 8), (24, 40, 56), (128, 64, 128), (136, 72, 264), (1096, 8, 40), (16, 2056, 8)]
RAGGED = [(2, 3, 5), (15, 7, 33), (31, 33, 63), (65, 17, 127), (129, 65, 257), (17, 2053, 31)]


def kernels_for(device, dtype):
    """Those that pack or stream their operands have tests of their own."""
    names = [
        kernel["name"]
        for kernel in device["kernels"]
        if kernel["op"] == "matmul"
        and kernel["dtype"] in (None, dtype)
        and not kernel["name"].startswith(("packed_", "split_", "stream"))
    ]
    assert names
    return names


def one_of_each_kind(device, dtype):
    """The last, and so the smallest, of the kernels that share a source file."""
    return list({name.split("_")[0]: name for name in kernels_for(device, dtype)}.values())


# Between them, these give each operand both orders with both kinds of load.
LAYOUTS = [
    pytest.param((False, False), ALIGNED, id="plain-aligned"),
    pytest.param((True, True), ALIGNED, id="both-transposed-aligned"),
    pytest.param((False, True), RAGGED, id="b-transposed-ragged"),
    pytest.param((True, False), RAGGED, id="a-transposed-ragged"),
]


@pytest.mark.parametrize(("transposes", "shapes"), LAYOUTS)
def test_every_kernel_in_f32(client, device, rng, transposes, shapes):
    kernels = kernels_for(device, "f32")
    if device["type"] == "cpu":  # To compile less, each takes one aligned and one ragged layout.
        kernels = kernels[transposes[1] :: 2]
    for kernel in kernels:
        for m, k, n in shapes:
            check(client, normal(rng, (m, k)), normal(rng, (k, n)), transposes, kernel=kernel)


@pytest.mark.parametrize(("transposes", "shapes"), LAYOUTS)
def test_f16_operands_are_summed_in_f32(client, device, rng, transposes, shapes):
    f16_only = set(kernels_for(device, "f16")) - set(kernels_for(device, "f32"))
    for kernel in sorted(f16_only.union(one_of_each_kind(device, "f32"))):
        for m, k, n in shapes:
            a, b = normal(rng, (m, k), "f16"), normal(rng, (k, n), "f16")
            check(client, a, b, transposes, kernel=kernel, dtype="f32")


def test_f16_results(client, device, rng):
    check(client, normal(rng, (40, 24)), normal(rng, (24, 72)), dtype="f16")
    for kernel in one_of_each_kind(device, "f16"):
        for m, k, n in [(33, 19, 35), (3, 4099, 5)]:
            a, b = normal(rng, (m, k), "f16"), normal(rng, (k, n), "f16")
            check(client, a, b, (False, True), kernel=kernel)


@pytest.mark.parametrize(
    ("m", "k", "n"),
    [
        (35, 1, 67),
        (1, 1, 1),
        (1, 131, 1),
        (1, 37, 131),
        (131, 37, 1),
        (3, 0, 5),
        (0, 3, 5),
        (3, 5, 0),
    ],
)
def test_extents_of_one_and_zero(client, device, rng, m, k, n):
    cases = [(kernel, "f16") for kernel in one_of_each_kind(device, "f16")]
    if device["type"] != "cpu":  # Each of these shapes has a layout, and so a compile, of its own.
        cases += [(kernel, "f32") for kernel in kernels_for(device, "f32")]
    for kernel, dtype in cases:
        a, b = normal(rng, (m, k), dtype), normal(rng, (k, n), dtype)
        check(client, a, b, (False, True), kernel=kernel, dtype="f32")


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((7,), (7,)),
        ((7,), (7, 5)),
        ((3, 7), (7,)),
        ((7,), (2, 7, 5)),
        ((2, 3, 7), (7,)),
        ((4, 1, 7), (7, 5)),
        ((2, 3, 70, 90), (90, 50)),
        ((70, 90), (3, 90, 50)),
        ((2, 1, 3, 7), (4, 7, 5)),
        ((0, 3, 7), (7, 5)),
        ((2, 1, 2, 1, 2, 1, 3, 7), (1, 2, 1, 2, 1, 2, 7, 5)),
        ((300, 200), (200, 260)),
        ((3, 1500), (1500, 700)),
    ],
)
def test_shapes_follow_numpy(client, rng, a_shape, b_shape):
    check(client, normal(rng, a_shape), normal(rng, b_shape))


def test_broadcast_batches(client, device, rng):
    for kernel in one_of_each_kind(device, "f16"):
        for k in (19, 1031):
            a, b = normal(rng, (2, 1, 35, k), "f16"), normal(rng, (3, k, 9), "f16")
            check(client, a, b, kernel=kernel, dtype="f32")


def test_more_batches_than_a_dispatch_has_workgroups(client, device, rng):
    a, b = normal(rng, (66_000, 2, 3)), normal(rng, (66_000, 3, 3))
    check(client, a, b, (False, True))
    for kernel in one_of_each_kind(device, "f32"):
        check(client, a, b, (False, True), kernel=kernel)


@pytest.mark.parametrize("axes", [(1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)])
def test_an_operand_whose_axes_were_permuted(client, rng, axes):
    x = small_integers(rng, (12, 3, 20))
    y = small_integers(rng, (x.shape[axes[-1]], 8))
    client.put("x", x)
    client.put("y", y)
    ops = [{"op": "transpose", "x": "x", "axes": axes}, {"op": "matmul", "a": "_", "b": "y"}]
    np.testing.assert_array_equal(client.run({"ops": ops})["result"], x.transpose(axes) @ y)


def test_a_long_k_loses_no_term(client, device, rng):
    # Longer than 65,535 steps of the shortest tile, where old lavapipe would end the loop.
    k = 600_011
    a, b = small_integers(rng, (2, k), "f16"), small_integers(rng, (k, 3), "f16")
    expected = a.astype(np.float64) @ b.astype(np.float64)
    for kernel in one_of_each_kind(device, "f16"):
        result = multiply(client, a, b, (False, True), kernel=kernel, dtype="f32")
        np.testing.assert_array_equal(result, expected, kernel)


def test_a_kernel_may_name_the_parts_of_k(client, rng):
    a, b = normal(rng, (3, 131)), normal(rng, (131, 5))
    job = {"op": "matmul", "a": a.tolist(), "b": b.tolist()}
    assert client.finish({**job, "kernel": "dot_1/1"})["kernels"] == ["matmul_dot_1"]
    assert "matmul_join" in client.finish({**job, "kernel": "dot_1/3"})["kernels"]
    check(client, a, b, kernel="dot_1/3")


def test_a_split_k_gives_the_same_bits_each_time(client, rng):
    client.put("a", normal(rng, (3, 100_003)))
    client.put("b", normal(rng, (100_003, 5)))
    job = {"op": "matmul", "a": "a", "b": "b"}
    assert "matmul_join" in client.finish(job)["kernels"]
    assert len({client.run(job)["result"].tobytes() for _ in range(5)}) == 1


def test_nan_and_infinity_reach_only_their_own_rows_and_columns(client, device, rng):
    a, b = small_integers(rng, (37, 19), "f16"), small_integers(rng, (19, 67), "f16")
    # On the edges, which the padding of a tile is next to or copied from.
    a[36, 18], a[5, 0], b[18, 66], b[0, 9] = np.nan, np.inf, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None].astype(np.float32) * b).sum(axis=1)
    for kernel in one_of_each_kind(device, "f16"):
        result = multiply(client, a, b, (False, True), kernel=kernel, dtype="f32")
        np.testing.assert_array_equal(result, expected, kernel)


def test_partial_sums_may_pass_the_range_of_f16(client, device):
    a = np.full((1, 512), 32, np.float16)
    b = np.repeat(np.float16([32, -32]), 256).reshape(512, 1)
    for kernel in one_of_each_kind(device, "f16"):
        assert multiply(client, a, b, kernel=kernel).tolist() == [[0]], kernel


def test_an_empty_k_overwrites_the_result_with_zeros(client):
    client.put("c", np.full((2, 5), 9, np.float32))
    client.zeros("a", (2, 0))
    client.zeros("b", (0, 5))
    client.finish({"op": "matmul", "a": "a", "b": "b", "out": "c"})
    np.testing.assert_array_equal(client.get("c"), np.zeros((2, 5)))


def test_with_a_beta_of_zero_c_is_not_read(client):
    a, c = np.ones((33, 3), np.float32), np.full((33, 33), np.nan, np.float32)
    for beta in 0, np.float32(0):  # Written out, and in a buffer.
        result = client.compute("matmul", a=a, b=a.T, c=c, beta=beta)
        np.testing.assert_array_equal(result, np.full((33, 33), 3))


def test_edge_tiles_are_exact(client, device):
    rows = np.arange(1, 38, dtype=np.float32)[:, None]
    ones = np.ones((70, 70), np.float32)
    for kernel in one_of_each_kind(device, "f32"):
        result = multiply(
            client, rows * ones[:37, :19], ones[:19, :67], (False, True), kernel=kernel
        )
        np.testing.assert_array_equal(result, 19 * rows * ones[:37, :67], kernel)
        result = multiply(client, ones, ones, (False, True), kernel=kernel)
        np.testing.assert_array_equal(result, 70 * ones, kernel)


def test_a_forced_kernel_is_the_one_that_runs(client, device):
    for kernel in one_of_each_kind(device, "f32"):
        job = client.finish({"op": "matmul", "a": [[2, 3]], "b": [[4], [5]], "kernel": kernel})
        assert job["kernels"] == [f"matmul_{kernel}"]


def test_a_kernel_that_cannot_run_is_refused(client, device):
    job = {"op": "matmul", "a": [[2]], "b": [[3]]}
    client.refused(
        {**job, "kernel": "best"}, "invalid_argument", "best", *kernels_for(device, "f16")
    )
    for parts in ("0", "", "2x", "-1", "16385"):
        client.refused({**job, "kernel": f"dot_1/{parts}"}, "invalid_argument", "1 to 16384")
    client.refused({**job, "kernel": "tensor_32x32"}, "unsupported", "f16", "f32")


@pytest.mark.needs_gpu
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(2048, 2048, 2048), (3001, 1537, 2049), (16, 4096, 4096)])
def test_large_products(client, rng, dtype, shape):
    m, k, n = shape
    check(client, normal(rng, (m, k), dtype), normal(rng, (k, n), dtype))


@pytest.mark.needs_gpu
@pytest.mark.parametrize("dtype", FLOATS)
def test_matrices_of_more_than_2_gib(client, device, rng, dtype):
    size = 3 << 30
    if min(device["limits"]["max_buffer_bytes"], device["memory_bytes"] // 2) < size:
        pytest.skip("the device cannot hold a buffer of 3 GiB")
    rows = size // 1024 // np.dtype(FLOATS[dtype]).itemsize
    shapes = {"x": (rows, 8), "y": (8, 1024), "z": (1024, 8)}
    x, y, z = (small_integers(rng, shape, dtype) for shape in shapes.values())
    for name, array in zip(shapes, (x, y, z), strict=True):
        client.put(name, array)
    expected = x.astype(np.float32) @ (y.astype(np.float32) @ z)

    for kernel in one_of_each_kind(device, dtype):
        op = {"op": "matmul", "kernel": kernel}
        write = {**op, "a": "x", "b": "y", "out": "_large"}
        read = {**op, "a": "_large", "b": "z", "dtype": "f32", "out": "c"}
        client.finish({"ops": [write, read]})
        assert np.array_equal(client.get("c"), expected), kernel
