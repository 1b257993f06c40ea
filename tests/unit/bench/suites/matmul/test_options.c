/* Options become the right cases, or an error that points at the one at fault. */
#include "unit.h"

#include <string.h>

#include "base/system/numeric.h"
#include "bench/suites/matmul/options.h"

static const struct caps caps = {.max_buffer_bytes = GIB};

static struct matmul_cases choose(struct bench_options options, uint64_t memory_limit)
{
    struct matmul_cases cases;
    struct error err;
    const struct suite_run run = {options, .caps = &caps, .memory_limit = memory_limit};
    assert_int_equal(matmul_cases_choose(&run, &cases, &err), STATUS_OK);
    return cases;
}

TEST(defaults_are_five_sizes_of_f32_auto)
{
    struct matmul_cases cases = choose((struct bench_options){0}, GIB);
    assert_int_equal(cases.dtype, DTYPE_F32);
    assert_int_equal(cases.size_count, 5);
    assert_int_equal(cases.sizes[0].m, 256);
    assert_int_equal(cases.sizes[4].n, 4096);
    assert_int_equal(cases.variant_count, 1);
    assert_string_equal(cases.variants[0].precision, "auto");
    assert_int_equal(cases.too_large, 0);
    assert_int_equal(choose((struct bench_options){.quick = true}, GIB).size_count, 3);
}

TEST(default_sizes_stop_at_the_memory_limit)
{
    struct matmul_cases cases = choose((struct bench_options){0}, 16 * MIB);
    assert_int_equal(cases.size_count, 3);
    assert_int_equal(cases.too_large, 2048);
    assert_int_equal(choose((struct bench_options){0}, 16 * MIB - 1).too_large, 1024);
}

TEST(precision_changes_only_the_auto_variant)
{
    struct matmul_cases cases =
        choose((struct bench_options){.variant = "all", .precision = "fast"}, GIB);
    assert_int_equal(cases.variant_count, 2 + BASELINE_COUNT);
    assert_string_equal(cases.variants[0].name, "auto");
    assert_string_equal(cases.variants[0].precision, "fast");
    assert_string_equal(cases.variants[1].name, "strict");
    assert_string_equal(cases.variants[1].precision, "strict");
}

TEST(refusals_name_the_option_and_the_way_out)
{
    static const struct {
        struct bench_options options;
        enum status status;
        const char *pointer, *words;
    } refusals[] = {
        {{.dtype = DTYPE_I32}, STATUS_UNSUPPORTED, "/dtype", "bf16 or f64, not i32"},
        {{.variant = "best"}, STATUS_UNSUPPORTED, "/variant", "block64 or all"},
        {{.precision = "high"}, STATUS_INVALID_ARGUMENT, "/precision", "\"high\""},
        {{.variant = "strict", .precision = "fast"}, STATUS_INVALID_ARGUMENT, "/variant", "fast"},
        {{.size = 8, .k = 8}, STATUS_INVALID_ARGUMENT, "/size", "not both"},
        {{.m = 8, .n = 8}, STATUS_INVALID_ARGUMENT, "/k", "all of m, k and n"},
        {{.size = UINT64_MAX}, STATUS_OUT_OF_MEMORY, "/size", "4194304"},
        {{.m = 1, .k = 1, .n = UINT64_C(1) << 62}, STATUS_OUT_OF_MEMORY, "/n", "4194304"},
        {{.size = 16385}, STATUS_OUT_OF_MEMORY, "/size", "in one buffer"},
        {{.size = 16384}, STATUS_OUT_OF_MEMORY, "/size", "of device memory"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct matmul_cases cases;
        struct error err;
        struct suite_run run = {refusals[i].options, .caps = &caps, .memory_limit = 2 * GIB};
        run.options.suite = "matmul";
        assert_int_equal(matmul_cases_choose(&run, &cases, &err), refusals[i].status);
        assert_string_equal(err.pointer, refusals[i].pointer);
        assert_non_null(strstr(err.detail, refusals[i].words));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_five_sizes_of_f32_auto),
        cmocka_unit_test(default_sizes_stop_at_the_memory_limit),
        cmocka_unit_test(precision_changes_only_the_auto_variant),
        cmocka_unit_test(refusals_name_the_option_and_the_way_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
