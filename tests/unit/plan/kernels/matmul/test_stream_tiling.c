/* What the streaming kernels assume of their tiling, on any device and for any operands. */
#include "unit.h"

#include "base/system/numeric.h"
#include "plan/kernels/matmul/staged_norm.h"
#include "plan/kernels/matmul/stream_tiling.h"

static const struct caps devices[] = {
    {.type = DEVICE_DISCRETE,
     .compute_units = 132,
     .subgroup_size = 32,
     .max_workgroup_size = 1024,
     .shared_memory_bytes = 48 * KIB,
     .matrix = {16, 16, 16}},
    {.type = DEVICE_CPU,
     .compute_units = 2,
     .subgroup_size = 8,
     .max_workgroup_size = 1024,
     .shared_memory_bytes = 32 * KIB,
     .matrix = {8, 8, 8}},
    {.type = DEVICE_INTEGRATED,
     .compute_units = 8,
     .subgroup_size = 64,
     .max_workgroup_size = 128,
     .shared_memory_bytes = 16 * KIB},
    {.type = DEVICE_INTEGRATED,
     .compute_units = 40,
     .subgroup_size = 4,
     .max_workgroup_size = 1024,
     .shared_memory_bytes = 16 * KIB},
};

static struct matmul_product product_of(enum dtype dtype, enum dtype b_dtype, bool k_major,
                                        uint64_t m, uint64_t k, uint64_t n)
{
    return matmul_product_of(&(struct matmul_problem){
        .dtype = dtype,
        .m = m,
        .k = k,
        .n = n,
        .a = {.row_stride = k, .column_stride = 1},
        .b = {.dtype = b_dtype, .row_stride = k_major ? 1 : n, .column_stride = k_major ? k : 1},
    });
}

static void assert_sound(const struct caps *caps, const struct matmul_product *product, bool tensor)
{
    struct stream_tiling t = stream_tiling_of(caps, product, tensor, 0);
    uint64_t part_rows = (uint64_t)t.across * t.block_rows;
    assert_true(t.subgroups * caps->subgroup_size <= caps->max_workgroup_size);
    assert_true(t.subgroups % t.sharers == 0 && caps->subgroup_size % t.across == 0);
    assert_true(t.w_tiles * part_rows * (t.subgroups / t.sharers) >= stream_w(product)->count);
    assert_true(t.x_tiles * t.x_rows >= stream_x(product)->count && t.x_rows % t.join_rows == 0);
    assert_true(!t.stores_quads || (part_rows % 4 == 0 && t.join_rows % 4 == 0));
    assert_int_equal(t.block_k * dtype_size(product->dtype) % STREAM_PIECE_BYTES, 0);

    uint64_t step = (uint64_t)caps->subgroup_size / t.across * t.block_k * t.in_flight * t.sharers;
    assert_true(t.split_depth % step == 0 && t.split_depth / step < 60000);
    assert_int_equal(t.splits, divide_up(product->k, t.split_depth));

    uint64_t staged = (uint64_t)t.staged_pieces * STREAM_PIECE_BYTES;
    uint64_t join = (part_rows + 1) * t.subgroups * t.join_rows * dtype_size(product->sum_dtype);
    assert_true(join + (staged ? staged * 9 / 8 + STAGED_NORM_BYTES : 0) <=
                caps->shared_memory_bytes);
    assert_true(!staged ||
                staged >= stream_x(product)->count * dtype_size(product->dtype) *
                              round_up(min_u64(product->k, t.split_depth), STREAM_OCTET));
}

static void assert_all_sound(const struct caps *caps, uint64_t m, uint64_t k, uint64_t n)
{
    static const enum dtype dtypes[][2] = {
        {DTYPE_F16, DTYPE_F16}, {DTYPE_F16, DTYPE_I8},  {DTYPE_F32, DTYPE_F32},
        {DTYPE_F32, DTYPE_F16}, {DTYPE_F64, DTYPE_F64}, {DTYPE_F64, DTYPE_U8},
    };
    for (size_t i = 0; i < 4 * COUNT_OF(dtypes); i++) {
        const enum dtype *pair = dtypes[i / 4];
        struct matmul_product product = product_of(pair[0], pair[1], i & 1, m, k, n);
        product.a.k_major = i & 2; /* If not, it is staged where it fits. */
        assert_sound(caps, &product, false);
        if (caps->matrix.m && pair[0] == DTYPE_F16)
            assert_sound(caps, &product, true);
    }
}

TEST(every_tiling_covers_its_product_within_the_devices_limits)
{
    static const uint64_t rows[] = {1, 2, 3, 8, 17, 32, 100};
    static const uint64_t extents[] = {1, 28, 576, 4095, 4096, 14336, 1000003};
    for (size_t d = 0; d < COUNT_OF(devices); d++)
        for (size_t m = 0; m < COUNT_OF(rows); m++)
            for (size_t k = 0; k < COUNT_OF(extents); k++)
                for (size_t n = 0; n < COUNT_OF(extents); n++)
                    assert_all_sound(&devices[d], rows[m], extents[k], extents[n]);
}

TEST(the_layers_of_a_decoder_take_one_dispatch)
{
    static const uint64_t layers[][2] = {{576, 1536},   {2048, 512},   {8192, 2048},
                                         {4096, 14336}, {14336, 4096}, {2048, 128256}};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        struct matmul_product product =
            product_of(DTYPE_F16, DTYPE_F16, true, 1, layers[i][0], layers[i][1]);
        assert_int_equal(stream_tiling_of(&devices[0], &product, false, 0).splits, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tiling_covers_its_product_within_the_devices_limits),
        cmocka_unit_test(the_layers_of_a_decoder_take_one_dispatch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
