/* Which kernel, tile and splits attention gets. */
#include "base/system/numeric.h"
#include "plan/kernels/attention/choice.h"
#include "unit.h"

static const struct caps gpu = {.type = DEVICE_DISCRETE,
                                .compute_units = 132,
                                .subgroup_size = 32,
                                .shared_memory_bytes = 48 * KIB,
                                .matrix = {16, 16, 16}};

static struct attention_choice choose(const struct caps *caps, uint64_t kv_heads, uint64_t rows,
                                      uint64_t keys, uint64_t head_size)
{
    const struct attention_problem problem = {
        kv_heads, rows, keys, head_size, .operands = DTYPE_F16, .computed = DTYPE_F32};
    struct attention_choice choice;
    struct error err;
    assert_int_equal(attention_choose(caps, &problem, NULL, &choice, &err), STATUS_OK);
    return choice;
}

TEST(keys_are_split_only_to_fill_the_device)
{
    assert_int_equal(choose(&gpu, 32, 1, 32768, 128).splits, 8);
    assert_int_equal(choose(&gpu, 8, 4, 128, 64).splits, 1);
    assert_int_equal(choose(&gpu, 32, 512, 512, 128).splits, 1);
    assert_int_equal(choose(&gpu, 32, 4096, 4096, 128).splits, 1);
}

/* The sizes are those of the arrays in kernels/attention/{tensor.comp,staging.glsl,strips.glsl}. */
TEST(every_tensor_variant_fits_shared_memory)
{
    static const uint64_t rows[] = {1, 64, 4096};
    for (uint64_t head_size = 1; head_size <= ATTENTION_MAX_HEAD_SIZE; head_size++) {
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            struct attention_choice c = choose(&gpu, 32, rows[i], 4096, head_size);
            uint32_t subgroups = c.threads / 32;
            uint32_t down = c.tile_rows * c.key_parts / subgroups / 16;
            uint64_t pieces =
                max_u64(2ULL * c.block_keys * (c.padded_head / 8 + 1), subgroups * 16ULL * 9) +
                (uint64_t)down * c.shared_q_steps * c.threads;
            assert_true(c.tensor);
            assert_true(pieces * 16 + (c.key_parts * c.tile_rows + 1ULL) * 8 <= 48 * KIB);
        }
    }
}

TEST(a_small_device_gets_the_small_plain_kernel)
{
    struct caps small = gpu;
    small.why_off[FEATURE_FRAGMENT_LAYOUT] = "unknown";
    assert_false(choose(&small, 32, 4096, 4096, 128).tensor);
    assert_int_equal(choose(&small, 32, 4096, 4096, 128).tile_rows, 64);
    small.shared_memory_bytes = 16 * KIB;
    assert_int_equal(choose(&small, 32, 4096, 4096, 128).tile_rows, 16);
}

TEST(a_cpu_splits_long_keys_to_keep_its_loops_short)
{
    const struct caps cpu = {
        .type = DEVICE_CPU, .compute_units = 2, .shared_memory_bytes = 32 * KIB};
    assert_true(choose(&cpu, 64, 64, 1 << 20, 256).splits >= 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_split_only_to_fill_the_device),
        cmocka_unit_test(every_tensor_variant_fits_shared_memory),
        cmocka_unit_test(a_small_device_gets_the_small_plain_kernel),
        cmocka_unit_test(a_cpu_splits_long_keys_to_keep_its_loops_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
