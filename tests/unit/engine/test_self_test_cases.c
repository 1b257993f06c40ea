/* The self-test's probes refuse the answers that a faulty driver would give. */
#include <math.h>

#include "engine/self_test_cases.h"
#include "unit.h"

static const struct caps caps = {.subgroup_size = 32,
                                 .max_workgroup_size = 1024,
                                 .shared_memory_bytes = 48 << 10,
                                 .type = DEVICE_DISCRETE,
                                 .matrix = {16, 16, 16},
                                 .i8_matrix_k = 32};

/* Whether a probe takes its own answer, once `spoil` has changed the element at `index`. */
static bool accepts(enum feature feature, size_t index, double (*spoil)(double))
{
    const struct self_test_probe *probe = self_test_probes;
    while (probe->feature != feature)
        probe++;
    struct arena arena = {0};
    struct self_test_case test_case;
    assert_true(probe->make(&(struct self_test_params){&caps, probe->dtype, &arena}, &test_case));
    double *values = arena_copy(&arena, test_case.answer, test_case.count * sizeof *values);
    values[index] = spoil(values[index]);
    bool accepted = self_test_case_accepts(
        &test_case, &(struct tensor){.type = {DTYPE_F64, {1, {test_case.count}}}, .data = values});
    arena_free(&arena);
    return accepted;
}

static double unchanged(double x)
{
    return x;
}

static double one_less(double x)
{
    return x - 1;
}

static double one_bit_less(double x)
{
    return nextafter(x, 0);
}

static double as_f32(double x)
{
    return (float)x;
}

static double made_finite(double x)
{
    return isfinite(x) ? x : 0;
}

static double made_nan(double x)
{
    return x * (double)NAN;
}

TEST(right_answers_pass)
{
    for (size_t i = 0; i < self_test_count; i++)
        assert_true(accepts(self_test_probes[i].feature, 0, unchanged));
    assert_true(accepts(FEATURE_F64, 2, one_bit_less));
}

TEST(wrong_answers_fail)
{
    for (size_t i = 0; i < self_test_count; i++)
        assert_false(accepts(self_test_probes[i].feature, 0, made_nan));
    assert_false(accepts(FEATURE_PRESERVE_NAN, 1, made_finite));
    assert_false(accepts(FEATURE_PRESERVE_NAN, 2, made_finite));
    assert_false(accepts(FEATURE_PRESERVE_NAN, 3, fabs));
    assert_false(accepts(FEATURE_F64, 2, as_f32));
    assert_false(accepts(FEATURE_SUBGROUPS, 0, one_less));
    assert_false(accepts(FEATURE_COOPERATIVE_MATRIX, 1599, one_less));
    assert_false(accepts(FEATURE_LONG_LOOPS, 0, one_less));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_answers_pass),
        cmocka_unit_test(wrong_answers_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
