/* What is fused, what is dropped, and how much memory and code is left. */
#include <inttypes.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "plan/planned.h"

/* Each is an op and a comma. One with no `out` writes _. */
#define MAP(expr) "{'op':'map','expr':'" expr "'},"
#define LET(out, expr) "{'op':'map','expr':'" expr "','out':'" out "'},"
#define OP(op, fields) "{'op':'" op "'," fields "},"
#define MATMUL(a, b) OP("matmul", "'a':'" a "','b':'" b "'")
#define TRANSPOSE(x) OP("transpose", "'x':'" x "'")
#define SLICE(x, slices) OP("slice", "'x':'" x "','slices':" slices)
#define RESHAPE(x, shape) OP("reshape", "'x':'" x "','shape':" shape)
#define SUM(x) OP("reduce", "'fn':'sum','axis':-1,'x':'" x "'")

/* Plans the `first` ops, then the `middle` ones `times` over, and then stores _ in a buffer. */
static const struct plan *plan_chain(const char *first, const char *middle, unsigned times)
{
    struct text ops = {0};
    text_append(&ops, first);
    for (unsigned i = 0; i < times; i++)
        text_append(&ops, middle);
    text_append(&ops, "{'op':'map','expr':'_','out':'out'}");
    const struct plan *plan = plan_ops(alloc_checked_text(&ops));
    text_free(&ops);
    return plan;
}

/* `matrices` is the memory for temporaries, to the nearest MATRIX_BYTES. */
static void check(const char *ops, uint64_t dispatches, uint64_t matrices)
{
    const struct plan *plan = plan_chain(ops, "", 0);
    uint64_t used = (plan->scratch_bytes + MATRIX_BYTES / 2) / MATRIX_BYTES;
    if (count_dispatches(plan) != dispatches || used != matrices)
        fail_msg("%s takes %" PRIu64 " dispatches and %" PRIu64 " matrices", ops,
                 count_dispatches(plan), used);
}

TEST(a_chain_of_elementwise_ops_is_one_kernel)
{
    check(MAP("x*2") MAP("_+y") MAP("sin(_)") MAP("_*_") MAP("exp(_-v)") MAP("tanh(_)") MAP("_/w")
              MAP("f16(_)"),
          1, 0);
    check(LET("_a", "exp(x)") LET("_b", "_a+1") MAP("_a/_b"), 1, 0);
    check(MAP("x+y") TRANSPOSE("_") SLICE("_", "[[null,null,-2]]") MAP("_*v"), 1, 0);
    check(OP("random", "'shape':[1024,1024]") MAP("where(_<0.1,0,x)"), 1, 0);
    check(OP("arange", "'stop':1024") MAP("x*_"), 1, 0);
}

TEST(elementwise_ops_and_views_fold_into_reductions_and_norms)
{
    check(MAP("sin(x)") SUM("_"), 1, 0);
    check(MAP("x*y") SLICE("_", "[[1,null,2]]") RESHAPE("_", "[512,2,512]") SUM("_") MAP("_+1"), 1,
          0);
    check(MAP("x*0.125+v") OP("softmax", "'x':'_'") MAP("f16(_)"), 1, 0);
    check(MAP("x+y") OP("layer_norm", "'x':'_','weight':'v','bias':'v'"), 1, 0);
    check(SLICE("x", "[[0,512]]") MAP("_+v") OP("rms_norm", "'x':'_'"), 1, 0);

    uint64_t plain =
        count_dispatches(plan_chain(OP("reduce", "'fn':'sum','x':'x','axis':0"), "", 0));
    check(MAP("sin(x)") OP("reduce", "'fn':'sum','x':'_','axis':0"), plain, 0);
}

#define ATTEND OP("attention", "'q':'f16_64x384x64','k':'f16_64x384x64','v':'f16_64x384x64'")
#define SWAP(x) OP("transpose", "'x':'" x "','axes':[1,0,2]")

TEST(a_kernel_stores_its_rows_through_a_transpose)
{
    check(MATMUL("cube", "cube") SWAP("_") MAP("_+cube"), 1, 0);
    check(MATMUL("cube", "cube") TRANSPOSE("_"), 2, 0);
    check(ATTEND SWAP("_") RESHAPE("_", "[384,4096]"), 1, 0);
    check(ATTEND SWAP("_") RESHAPE("_", "[384,4096]") SUM("_"), 2, 1);
}

#define WIDE OP("fill", "'shape':[4,1024,1024],'value':'x','out':'_wide'")

TEST(views_fold_into_a_matmuls_loads_if_they_keep_its_rows_or_columns_whole)
{
    uint64_t plain = count_dispatches(plan_chain(MATMUL("x", "w"), "", 0));
    uint64_t partials = plan_chain(MATMUL("x", "w"), "", 0)->scratch_bytes / MATRIX_BYTES;
    check(TRANSPOSE("x") MATMUL("_", "_"), plain, partials);
    check(SLICE("x", "[null,[0,32]]") OP("matmul", "'a':'_','b':'_','transpose_b':true"), 1, 0);
    check(OP("transpose", "'x':'cube','axes':[1,0,2]") MATMUL("_", "_"), 1, 0);
    check(WIDE MATMUL("_wide", "w"), 1, 0);

    check(SLICE("x", "[[null,null,-1]]") MATMUL("_", "w"), plain + 1, partials + 1);
    check(MAP("x+y") MATMUL("_", "w"), plain + 1, partials + 1);
}

TEST(elementwise_work_folds_into_a_matmuls_store)
{
    check(WIDE MATMUL("_wide", "w") MAP("_+v") MAP("gelu(_)") MAP("_+y") MAP("bf16(_)"), 1, 0);
    check(WIDE OP("matmul", "'a':'_wide','b':'w','alpha':2,'beta':3,'c':'y'"), 1, 0);
    check(WIDE MATMUL("_wide", "w") RESHAPE("_", "[-1]") MAP("_*_"), 1, 0);
    check(WIDE MATMUL("_wide", "w") MAP("_**y"), 2, 4);
}

TEST(what_two_kernels_read_is_computed_once)
{
    check(LET("_e", "exp(x)") SUM("_e") MAP("_e/_"), 3, 1);
}

TEST(dead_temporaries_are_dropped)
{
    check(MATMUL("y", "w") LET("_unused", "_+1") MAP("x+1"), 1, 0);
    check(LET("out", "y*2") MAP("x+1"), 1, 0);
    assert_int_equal(plan_chain(MATMUL("y", "w") MAP("x+1"), "", 0)->inputs.count, 1);
}

TEST(live_temporaries_share_memory)
{
    const struct plan *plan = plan_chain(MAP("x"), OP("softmax", "'x':'_'"), 50);
    assert_int_equal(count_dispatches(plan), 50);
    assert_int_equal(plan->scratch_bytes, 2 * MATRIX_BYTES);
}

TEST(an_unfused_job_stores_every_result)
{
    const struct planned *planned =
        try_plan("{'fuse':false,'ops':[" MAP("x+1") TRANSPOSE("_") "{'op':'map','expr':'_*2'}]}");
    assert_int_equal(planned->status, STATUS_OK);
    assert_int_equal(count_dispatches(&planned->plan), 3);
}

TEST(a_copy_writes_only_its_part)
{
    const struct plan *plan =
        plan_ops(SLICE("y", "[[0,1]]") MAP("_*2") "{'op':'copy','x':'_','out':'x','offset':[5,0]}");
    assert_int_equal(count_dispatches(plan), 1);
    assert_true(plan->outputs.items[0].has_base);
    assert_int_equal(plan_output_bytes(plan) + plan->scratch_bytes, 0);
}

TEST(the_parts_of_a_concat_are_written_where_they_belong)
{
    check(LET("_a", "x+1") OP("softmax", "'x':'y'") OP("concat", "'xs':['_a','_'],'axis':1"), 2, 0);
}

static size_t longest_prelude(const struct plan *plan)
{
    size_t longest = 0;
    for (size_t i = 0; i < plan->kernels.count; i++)
        longest = max_u64(longest, strlen(plan->kernels.items[i].prelude));
    return longest;
}

TEST(no_kernel_grows_with_the_job)
{
    static const char *const links[] = {
        MAP("_+y"),
        OP("transpose", "'x':'_','out':'_t'") MAP("_+_t"),
        OP("transpose", "'x':'x','out':'_t'") MAP("_+_t"),
        MAP("_+y") TRANSPOSE("_"),
    };
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        size_t usual = longest_prelude(plan_chain(MAP("x"), links[i], 300));
        assert_in_range(longest_prelude(plan_chain(MAP("x"), links[i], 1200)), 1,
                        usual + usual / 4);
    }
    assert_int_equal(count_dispatches(plan_chain(MAP("x"), MAP("_**y"), 40)), 14);
    assert_int_equal(count_dispatches(plan_chain(MAP("x"), MAP("_**2"), 40)), 1);
}

TEST(no_kernel_loads_more_than_a_few_dozen_arrays)
{
    const struct plan *plan =
        plan_chain(MAP("a_f32"), "{'op':'map','expr':'_+k','inputs':{'k':[1,2,3,4]}},", 300);
    for (size_t i = 0; i < plan->steps.count; i++)
        assert_in_range(plan->steps.items[i].access_count, 2, 36);
    assert_int_equal(plan->steps.count, 10);
    assert_int_equal(count_dispatches(plan_chain(MAP("x"), MAP("_+y"), 100)), 1);
}

TEST(an_operand_that_is_mentioned_again_is_held_and_loaded_once)
{
    const struct plan *plan =
        plan_ops("{'op':'map','expr':'(a_f32*k+k)*k','inputs':{'k':[1,2,3,4]}}");
    assert_int_equal(plan->constant_bytes, PLAN_ALIGNMENT);
    assert_int_equal(plan_chain(MAP("(x*v+v)*v"), "", 0)->steps.items[0].access_count, 3);
}

TEST(every_step_names_the_ops_that_it_works_for)
{
    const struct plan *plan =
        plan_chain(TRANSPOSE("x") RESHAPE("_", "[-1,512]") MAP("_+1") SUM("_"), "", 0);
    assert_int_equal(plan->steps.count, 2);
    const struct plan_step *steps = plan->steps.items;
    assert_int_equal(steps[0].ops.count, 1);
    assert_int_equal(steps[0].ops.items[0], 1);
    assert_int_equal(steps[1].ops.items[steps[1].ops.count - 1], 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_of_elementwise_ops_is_one_kernel),
        cmocka_unit_test(elementwise_ops_and_views_fold_into_reductions_and_norms),
        cmocka_unit_test(a_kernel_stores_its_rows_through_a_transpose),
        cmocka_unit_test(views_fold_into_a_matmuls_loads_if_they_keep_its_rows_or_columns_whole),
        cmocka_unit_test(elementwise_work_folds_into_a_matmuls_store),
        cmocka_unit_test(what_two_kernels_read_is_computed_once),
        cmocka_unit_test(dead_temporaries_are_dropped),
        cmocka_unit_test(live_temporaries_share_memory),
        cmocka_unit_test(an_unfused_job_stores_every_result),
        cmocka_unit_test(a_copy_writes_only_its_part),
        cmocka_unit_test(the_parts_of_a_concat_are_written_where_they_belong),
        cmocka_unit_test(no_kernel_grows_with_the_job),
        cmocka_unit_test(no_kernel_loads_more_than_a_few_dozen_arrays),
        cmocka_unit_test(an_operand_that_is_mentioned_again_is_held_and_loaded_once),
        cmocka_unit_test(every_step_names_the_ops_that_it_works_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
