/* A comparison passes what is within its tolerance, and fails one element that is not. */
#include "unit.h"

#include <string.h>

#include "bench/harness/compare.h"

enum { LINE = 7, COUNT = 5 * LINE, MAGNITUDE = 100 };

static void count_up(const void *context, uint64_t line, struct expected *out)
{
    (void)context;
    for (uint64_t i = 0; i < LINE; i++) {
        assert_true(out[i].value == 0 && out[i].magnitude == 0);
        out[i] = (struct expected){(double)(line * LINE + i), line == 0 ? 0 : MAGNITUDE};
    }
}

/* Feeds the right values, but for an offset to one, in pieces that straddle the lines. */
static enum status compare(struct tolerance tolerance, size_t index, double offset,
                           double *max_error, struct error *err)
{
    double values[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        values[i] = (double)i + (i == index ? offset : 0);
    struct expected line[LINE];
    struct result_check comparison = {count_up, .line = line, LINE, tolerance};
    for (size_t first = 0; first < COUNT; first += 5)
        TRY(result_check_feed(&comparison, &values[first], 5, err));
    *max_error = comparison.max_error;
    return STATUS_OK;
}

TEST(every_element_is_held_to_the_larger_tolerance)
{
    struct tolerance tolerance = matmul_tolerance(DTYPE_F32, false);
    for (size_t i = 0; i < COUNT; i++) {
        double allowed = i < LINE ? 1e-5 : 1e-4 * MAGNITUDE, max_error = 0;
        struct error err;
        assert_int_equal(compare(tolerance, i, -0.9 * allowed, &max_error, &err), STATUS_OK);
        assert_true(fabs(max_error - 0.9e-4) < 1e-9);
        assert_int_equal(compare(tolerance, i, 1.1 * allowed, &max_error, &err), STATUS_INTERNAL);
    }
}

TEST(an_exact_result_may_not_be_off_at_all)
{
    double max_error = -1;
    struct error err;
    assert_int_equal(compare((struct tolerance){0}, 0, 0, &max_error, &err), STATUS_OK);
    assert_true(max_error == 0);
    assert_int_equal(compare((struct tolerance){0}, 34, 1e-12, &max_error, &err), STATUS_INTERNAL);
    assert_non_null(strstr(err.detail, "element 34 "));
}

TEST(nan_and_infinity_never_pass)
{
    const double offsets[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        double max_error = 0;
        struct error err;
        assert_int_equal(
            compare(matmul_tolerance(DTYPE_BF16, false), 20, offsets[i], &max_error, &err),
            STATUS_INTERNAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_element_is_held_to_the_larger_tolerance),
        cmocka_unit_test(an_exact_result_may_not_be_off_at_all),
        cmocka_unit_test(nan_and_infinity_never_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
