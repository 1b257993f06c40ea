/* The figures that a report gives for known samples. */
#include "unit.h"

#include "proto/base/attributes.h"
#include "proto/bench/timing.h"

#define NS_PER_MS UINT64_C(1000000)

static void assert_timing(struct bench_timing timing, double avg, double min, double max,
                          double p50)
{
    assert_true(timing.avg_ms == avg && timing.min_ms == min);
    assert_true(timing.max_ms == max && timing.p50_ms == p50);
}

TEST(samples_are_summarised_in_any_order)
{
    uint64_t odd[] = {9 * NS_PER_MS, 1 * NS_PER_MS, 2 * NS_PER_MS};
    assert_timing(timing_summarise(odd, COUNT_OF(odd)), 4, 1, 9, 2);
    uint64_t even[] = {3 * NS_PER_MS, 9994 * NS_PER_MS, 1 * NS_PER_MS, 2 * NS_PER_MS};
    assert_timing(timing_summarise(even, COUNT_OF(even)), 2500, 1, 9994, 2.5);
}

TEST(a_stage_that_ran_once_shifts_every_figure)
{
    assert_timing(
        timing_add((struct bench_timing){.avg_ms = 4, .min_ms = 1, .max_ms = 9, .p50_ms = 2},
                   timing_once(NS_PER_MS)),
        5, 2, 10, 3);
}

TEST(a_rate_is_by_the_median_and_always_finite)
{
    assert_true(
        timing_giga_rate((struct bench_timing){.avg_ms = 4, .min_ms = 1, .max_ms = 9, .p50_ms = 2},
                         6e9) == 3000);
    assert_true(timing_giga_rate(timing_once(0), 6e9) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_summarised_in_any_order),
        cmocka_unit_test(a_stage_that_ran_once_shifts_every_figure),
        cmocka_unit_test(a_rate_is_by_the_median_and_always_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
