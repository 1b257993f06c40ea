/* Which kernel a softmax or a norm gets. */
#include "unit.h"

#include "plan/kernels/rowwise/choice.h"

static const struct caps hopper = {
    .type = DEVICE_DISCRETE, .max_workgroup_size = 1024, .shared_memory_bytes = 48 * KIB};

/* The least that Vulkan allows. */
static const struct caps smallest = {
    .type = DEVICE_INTEGRATED,
    .max_workgroup_size = 128,
    .shared_memory_bytes = 16 * KIB,
    .why_off = {[FEATURE_SUBGROUPS] = "missing"},
};

TEST(the_kernel_follows_the_shape)
{
    static const struct {
        struct rowwise_shape shape;
        const char *name;
    } cases[] = {
        {{DTYPE_F32, 1 << 24, 1, .strided = false}, "rows_4"},
        {{DTYPE_F32, 128, 384, .strided = false}, "rows_512"},
        {{DTYPE_F32, 128, 4096, .strided = false}, "rows_4096"},
        {{DTYPE_F32, 128, 4097, .strided = false}, "rows_8192"},
        {{DTYPE_F32, 128, 32768, .strided = false}, "rows_32768"},
        {{DTYPE_F64, 128, 32768, .strided = false}, "rows_2048"},
        {{DTYPE_F32, 1, 1 << 28, .strided = false}, "rows_2048"},
        {{DTYPE_F32, 1 << 20, 21, .strided = true}, "rows_across_64"},
        {{DTYPE_F32, 8192, 8192, .strided = true}, "rows_across_256"},
        {{DTYPE_F32, 3, 1 << 24, .strided = true}, "rows_across_512"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(rowwise_choose(&hopper, &cases[i].shape)->name, cases[i].name);
}

TEST(the_smallest_device_has_a_kernel_for_every_shape)
{
    for (uint64_t length = 1; length <= UINT32_MAX; length *= 3) {
        for (int strided = 0; strided < 2; strided++) {
            const struct rowwise_shape shape = {DTYPE_F64, 100, length, .strided = strided};
            const struct rowwise_variant *variant = rowwise_choose(&smallest, &shape);
            assert_non_null(variant);
            assert_true(variant->threads <= smallest.max_workgroup_size);
        }
    }
}

TEST(every_division_holds_its_rows)
{
    for (uint64_t length = 1; length < 200000; length += 1 + length / 37) {
        for (unsigned i = 0; i < 6; i++) {
            const struct caps *caps = i % 2 ? &hopper : &smallest;
            const struct rowwise_shape shape = {DTYPE_F32, 1 << 18, length, .widest = 4U << i / 2,
                                                .large = true};
            const struct rowwise_division division = rowwise_divide(caps, &shape, NULL);
            const struct rowwise_variant *variant = &division.variant;
            uint64_t whole = length - length % division.width;
            assert_int_equal(division.ragged, whole != length);
            assert_int_equal(division.segments, divide_up(whole, rowwise_capacity(variant)));
            assert_int_equal(variant->values % division.width, 0);
            assert_in_range(variant->threads, variant->lanes, caps->max_workgroup_size);
            assert_in_range(variant->threads * variant->values, 1, 32768);
            assert_true(!division.ragged || variant->lanes >= 2 * division.width);
        }
    }
}

TEST(a_narrow_dtype_gets_wide_pieces_and_few_idle_values)
{
    const struct rowwise_shape shape = {DTYPE_F32, 4096, 5121, .widest = 8, .large = true};
    const struct rowwise_division division = rowwise_divide(&hopper, &shape, NULL);
    assert_int_equal(division.width, 8);
    assert_int_equal(rowwise_capacity(&division.variant), 5120);
}

TEST(only_what_a_device_can_run_is_listed_or_forced)
{
    const struct rowwise_variant *found = NULL;
    struct error err;
    struct plan_variants list = {0};
    rowwise_list_variants(&smallest, &list);
    for (size_t i = 0; i < list.count; i++) {
        const struct plan_variant listed = list.items[i];
        assert_int_equal(rowwise_find_variant(&smallest, listed.name, &found, &err), STATUS_OK);
        assert_string_equal(found->name, listed.name);
        assert_true(found->threads <= smallest.max_workgroup_size);
    }
    assert_true(list.count > 0);
    assert_int_equal(rowwise_find_variant(&smallest, "rows_4096", &found, &err),
                     STATUS_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_follows_the_shape),
        cmocka_unit_test(the_smallest_device_has_a_kernel_for_every_shape),
        cmocka_unit_test(every_division_holds_its_rows),
        cmocka_unit_test(a_narrow_dtype_gets_wide_pieces_and_few_idle_values),
        cmocka_unit_test(only_what_a_device_can_run_is_listed_or_forced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
