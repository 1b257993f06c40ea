/* Which kernel a reduction gets, and that every way of sharing it out covers it within limits. */
#include "unit.h"

#include "base/system/numeric.h"
#include "plan/kernels/reduce/choice.h"
#include "proto/base/attributes.h"

static const struct caps hopper = {
    .compute_units = 132, .max_workgroup_size = 1024, .shared_memory_bytes = 48 * KIB};
/* The least that Vulkan allows. */
static const struct caps smallest = {
    .compute_units = 1, .max_workgroup_size = 128, .shared_memory_bytes = 16 * KIB};

static struct reduce_choice rows(uint64_t count, uint64_t length)
{
    return reduce_choose(
        &hopper, &(struct reduce_problem){REDUCE_ROWS, count, length, 1, 4, .terms = 1}, NULL);
}

static struct reduce_choice columns(uint64_t length, uint64_t count)
{
    return reduce_choose(
        &hopper, &(struct reduce_problem){REDUCE_COLUMNS, 1, length, count, 4, .terms = 1}, NULL);
}

static void the_kernel_follows_length_and_alignment(void **state)
{
    (void)state;
    assert_string_equal(rows(8192, 8192).variant->name, "row_quads");
    assert_string_equal(rows(8192, 8191).variant->name, "rows");
    assert_string_equal(rows(1 << 20, 8).variant->name, "short_row_quads");
    assert_string_equal(rows(1 << 20, 3).variant->name, "short_rows");
    assert_string_equal(columns(8192, 8192).variant->name, "column_quads");
    assert_string_equal(columns(1 << 20, 3).variant->name, "columns");
    assert_string_equal(columns(3, 1000001).variant->name, "short_columns");
}

static void a_narrow_dtype_gets_wide_pieces_at_any_length(void **state)
{
    (void)state;
    const struct reduce_problem problem = {
        REDUCE_ROWS, 8192, 8191, 1, 4, .terms = 1, .widest = 16, .may_be_ragged = true};
    assert_int_equal(reduce_choose(&hopper, &problem, NULL).width, 16);
}

static void only_a_long_reduction_with_few_results_is_cut(void **state)
{
    (void)state;
    assert_int_equal(rows(8192, 8192).segments, 1);
    assert_int_equal(rows(1, 10000).segments, 1);
    assert_int_equal(columns(64, 1 << 20).segments, 1);
    assert_true(rows(4, 1 << 24).groups >= 8 * (uint64_t)hopper.compute_units);
    assert_true(columns(1 << 24, 4).groups >= 8 * (uint64_t)hopper.compute_units);
}

static void few_columns_leave_few_threads_idle(void **state)
{
    (void)state;
    for (uint64_t count = 2; count < 64; count++) {
        struct reduce_choice choice = columns(1 << 22, count);
        assert_int_equal(choice.lanes * choice.width, count);
        assert_true(4 * choice.lanes * choice.depth * choice.teams > 3 * choice.threads);
    }
}

static void a_long_prologue_is_not_unrolled(void **state)
{
    (void)state;
    const struct reduce_problem problem = {REDUCE_ROWS, 1 << 20, 3, 1, 4, .terms = 90};
    struct reduce_choice choice = reduce_choose(&hopper, &problem, NULL);
    assert_int_equal(choice.loads * choice.variant->pieces, 1);
}

static void check_cover(const struct caps *caps, const struct reduce_problem *problem,
                        const struct reduce_variant *forced)
{
    struct reduce_choice c = reduce_choose(caps, problem, forced);
    bool by_rows = problem->direction == REDUCE_ROWS;
    uint64_t states = (uint64_t)c.variant->pieces * (by_rows ? 1 : c.width);
    assert_in_range(c.lanes * c.depth * c.teams, 1, c.threads);
    assert_true(c.threads <= caps->max_workgroup_size);
    assert_true(c.threads * states * problem->state_bytes <= caps->shared_memory_bytes);
    assert_int_equal((by_rows ? problem->length : problem->columns) % c.width != 0, c.ragged);
    assert_true(!c.ragged || problem->may_be_ragged);
    assert_in_range(problem->length - c.length, 0, by_rows ? c.width - 1 : 0);
    assert_true(!by_rows || (c.depth & (c.depth - 1)) == 0);

    uint64_t iteration = (uint64_t)c.depth * c.loads * (by_rows ? c.width : 1);
    assert_in_range(c.segment_length, 1, iteration * REDUCE_MAX_ITERATIONS);
    assert_int_equal(c.segments, divide_up(c.length, c.segment_length));
    assert_true(c.segments == 1 || c.segments < problem->length);
    assert_true(c.strips * c.lanes * states >= problem->columns);
    assert_in_range(c.groups, 1, UINT32_MAX);
    assert_true(c.groups * c.teams * (by_rows ? states : 1) >=
                problem->batches * c.segments * c.strips);
}

static void every_choice_covers_its_problem(void **state)
{
    (void)state;
    static const uint64_t extents[] = {1, 2, 3, 4, 33, 260, 1027, 70004, 1 << 24, UINT32_MAX};
    static const size_t terms[] = {0, 1, 200};
    const size_t n = COUNT_OF(extents);
    for (size_t i = 0; i < n * n * n * COUNT_OF(terms); i++) {
        struct reduce_problem problem = {.batches = extents[i % n],
                                         .length = extents[i / n % n],
                                         .columns = extents[i / n / n % n],
                                         .state_bytes = 32,
                                         .terms = terms[i / n / n / n]};
        if ((double)problem.batches * (double)problem.length * (double)problem.columns > UINT32_MAX)
            continue;
        const struct reduce_variant *variant;
        for (size_t v = 0; (variant = reduce_variant_at(v)); v++) {
            problem.direction = variant->direction;
            if (problem.direction == REDUCE_ROWS && problem.columns > 1)
                continue;
            problem.threads = 32U << (i + v) % 6;
            check_cover(&hopper, &problem, variant);
            problem.threads = 0;
            problem.widest = 4U << (i + v) % 3;
            problem.may_be_ragged = (i + v) / 3 % 2;
            check_cover(&hopper, &problem, NULL);
            check_cover(&hopper, &problem, variant);
            check_cover(&smallest, &problem, variant);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_follows_length_and_alignment),
        cmocka_unit_test(a_narrow_dtype_gets_wide_pieces_at_any_length),
        cmocka_unit_test(only_a_long_reduction_with_few_results_is_cut),
        cmocka_unit_test(few_columns_leave_few_threads_idle),
        cmocka_unit_test(a_long_prologue_is_not_unrolled),
        cmocka_unit_test(every_choice_covers_its_problem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
