/* Which elementwise work and norms a product evaluates as it loads its operands. */
#include "plan/planned.h"

#define OP(op, fields) "{'op':'" op "'," fields "},"
#define MAP(expr) OP("map", "'expr':'" expr "'")
#define ROWS(count) OP("slice", "'x':'x','slices':[[0," count "]]")
#define RMS_NORM OP("rms_norm", "'x':'_','weight':'v'")
#define TIMES(b, out) "{'op':'matmul','a':'_','b':'" b "','transpose_b':true,'out':'" out "'}"
#define QKV TIMES("x", "q") "," TIMES("y", "k") "," TIMES("w", "z")
#define SPLIT(a, b) "{'op':'matmul','a':'" a "','b':'" b "','kernel':'split_64x128','out':'out'}"

static void check(const char *ops, uint64_t dispatches, bool has_temporaries)
{
    const struct plan *plan = plan_ops(ops);
    assert_int_equal(count_dispatches(plan), dispatches);
    assert_int_equal(plan->scratch_bytes > 0, has_temporaries);
}

TEST(a_product_of_few_rows_takes_elementwise_work_and_a_norm)
{
    check(ROWS("1") MAP("_*2+v") TIMES("w", "out"), 1, false);
    check(ROWS("1") OP("rms_norm", "'x':'_'") TIMES("w", "out"), 1, false);
    check(ROWS("2") MAP("_+v") OP("layer_norm", "'x':'_','weight':'v','bias':'v'") MAP("f16(_)")
              TIMES("w", "out"),
          1, false);
    check(OP("rms_norm", "'x':'v'") "{'op':'matmul','a':'w','b':'_','out':'out'}", 1, false);
    check(ROWS("64") RMS_NORM TIMES("w", "out"),
          count_dispatches(plan_ops(ROWS("64") TIMES("w", "out"))) + 1, true);
}

TEST(products_that_share_a_normalised_input_each_take_it)
{
    check(ROWS("1") RMS_NORM QKV, 3, false);
    check(ROWS("1") OP("rms_norm", "'x':'_'") QKV, 3, false);
}

TEST(what_is_stored_anyway_is_not_evaluated_again)
{
    check(ROWS("1") RMS_NORM OP("reduce", "'x':'_','fn':'sum','out':'sum'") QKV, 5, true);
    /* The activation is the first product's epilogue. */
    check(ROWS("1") TIMES("w", "_") "," MAP("relu(_)") TIMES("w", "out"), 2, true);
    /* The norm's rows are not those of the product. */
    check(ROWS("1") OP("reshape", "'x':'_','shape':[8,128]") OP("rms_norm", "'x':'_'")
              OP("reshape", "'x':'_','shape':[1,1024]") TIMES("w", "out"),
          2, true);
}

TEST(packing_takes_elementwise_work_that_one_product_reads)
{
    const struct plan *plan = plan_ops(SPLIT("x", "w"));
    uint64_t dispatches = count_dispatches(plan), bytes = plan->scratch_bytes;
    plan = plan_ops(OP("map", "'expr':'x*v','out':'_a'") MAP("w+y") OP("transpose", "'x':'_'")
                        SPLIT("_a", "_"));
    assert_int_equal(count_dispatches(plan), dispatches);
    assert_int_equal(plan->scratch_bytes, bytes);
    assert_int_equal(plan->prepacked_list.count, 0);

    check(OP("rms_norm", "'x':'x'") SPLIT("_", "w"), dispatches + 1, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_of_few_rows_takes_elementwise_work_and_a_norm),
        cmocka_unit_test(products_that_share_a_normalised_input_each_take_it),
        cmocka_unit_test(what_is_stored_anyway_is_not_evaluated_again),
        cmocka_unit_test(packing_takes_elementwise_work_that_one_product_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
