/* Where a plan needs barriers, once its steps are in waves and its scratch is laid out. */
#include "plan/planned.h"

#define ROW "{'op':'slice','x':'x','slices':[[0,1]],'out':'_row'},"
#define PROJECT(b) "{'op':'matmul','a':'_in','b':'" b "','kernel':'dot_32/1'},"
#define SOFTMAX(x, out) "{'op':'softmax','x':'" x "','out':'" out "'},"

static bool conflict(const struct plan_step *a, const struct plan_step *b)
{
    for (uint32_t i = 0; i < a->access_count; i++) {
        for (uint32_t j = 0; j < b->access_count; j++) {
            const struct plan_region *x = &a->accesses[i].region, *y = &b->accesses[j].region;
            if ((a->accesses[i].writes || b->accesses[j].writes) && x->space == y->space &&
                x->index == y->index && x->offset < y->offset + y->size &&
                y->offset < x->offset + x->size)
                return true;
        }
    }
    return false;
}

/* Counts as gpu/hazards.c does. */
static unsigned count_barriers(const struct plan *plan)
{
    unsigned count = 0;
    for (size_t i = 0, first = 0; i < plan->steps.count; i++) {
        for (size_t before = first; before < i; before++) {
            if (conflict(&plan->steps.items[before], &plan->steps.items[i])) {
                first = i;
                count++;
                break;
            }
        }
    }
    return count;
}

TEST(products_that_share_an_input_have_no_barrier_between_them)
{
    const struct plan *plan = plan_ops(
        ROW SOFTMAX("_row", "_in") PROJECT("x") SOFTMAX("_", "_") SOFTMAX("_", "_q") PROJECT("y")
            SOFTMAX("_", "_") SOFTMAX("_", "_k") PROJECT("w") SOFTMAX(
                "_",
                "_v") "{'op':'softmax','x':'_q','out':'q'},{'op':'softmax','x':'_k','out':'k'},"
                      "{'op':'softmax','x':'_v','out':'v'}");
    for (size_t i = 1; i <= 3; i++)
        assert_string_equal(plan->kernels.items[plan->steps.items[i].kernel].name, "matmul_dot_32");
    assert_int_equal(plan->steps.count, 12);
    assert_int_equal(count_barriers(plan), 4); /* The longest chain has five steps. */
}

TEST(a_gated_activation_puts_no_barrier_between_its_products)
{
    const struct plan *plan =
        plan_ops(ROW "{'op':'rms_norm','x':'_row','weight':'v','out':'_in'},"
                     "{'op':'matmul','a':'_in','b':'x','transpose_b':true,'out':'_gate'},"
                     "{'op':'matmul','a':'_in','b':'y','transpose_b':true,'out':'_up'},"
                     "{'op':'map','expr':'silu(_gate)*_up'},"
                     "{'op':'matmul','a':'_','b':'w','transpose_b':true,'out':'out'}");
    assert_int_equal(count_dispatches(plan), 3);
    assert_int_equal(count_barriers(plan), 1);
}

TEST(large_temporaries_are_not_made_early)
{
#define WIDE(x) "{'op':'fill','shape':[8,1024,1024],'value':'" x "'}," SOFTMAX("_", "_")
    const struct plan *plan =
        plan_ops(WIDE("x") SOFTMAX("_", "one") WIDE("y") "{'op':'softmax','x':'_','out':'two'}");
    assert_int_equal(plan->scratch_bytes, 8 * MATRIX_BYTES);
}

TEST(no_step_moves_into_or_out_of_a_loop)
{
    const struct plan *plan = plan_ops(
        SOFTMAX("x", "one") "{'op':'repeat','max':3,'ops':[{'op':'softmax','x':'y','out':'y'}]},"
                            "{'op':'softmax','x':'w','out':'two'}");
    for (size_t i = 1; i < plan->steps.count; i++)
        assert_true(plan->steps.items[i - 1].ops.count == 0 ||
                    plan->steps.items[i].ops.count == 0 ||
                    plan->steps.items[i - 1].ops.items[0] <= plan->steps.items[i].ops.items[0]);
    assert_int_equal(plan->steps.items[plan->steps.count - 1].ops.items[0], 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_that_share_an_input_have_no_barrier_between_them),
        cmocka_unit_test(a_gated_activation_puts_no_barrier_between_its_products),
        cmocka_unit_test(large_temporaries_are_not_made_early),
        cmocka_unit_test(no_step_moves_into_or_out_of_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
