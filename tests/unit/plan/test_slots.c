/* A job's numbers and addresses reach its steps only through slots. */
#include <string.h>

#include "base/system/alloc.h"
#include "plan/planned.h"

#define APPEND(text, value) text_append_bytes(text, &(value), sizeof(value))

/* A plan as bytes, split into what may differ between executions and what may not. */
struct parts {
    struct text fixed;  /* Kernels, workgroup counts, templates and slots. */
    struct text values; /* Scalars, constants, regions and the inputs' names. */
};

static struct parts split_plan(const char *ops)
{
    const struct plan *plan = plan_ops(ops);
    struct parts parts = {0};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        const struct plan_template *params = &step->params;
        text_append(&parts.fixed, plan->kernels.items[step->kernel].prelude);
        APPEND(&parts.fixed, step->kind);
        APPEND(&parts.fixed, step->groups);
        text_append_bytes(&parts.fixed, params->bytes, params->size);
        for (size_t s = 0; s < params->slots.count; s++)
            APPEND(&parts.fixed, params->slots.items[s]);
        for (uint32_t a = 0; a < step->access_count; a++)
            APPEND(&parts.values, step->accesses[a].region.offset);
    }
    for (size_t i = 0; i < plan->scalars.count; i++)
        APPEND(&parts.values, plan->scalars.items[i]);
    for (size_t i = 0; i < plan->inputs.count; i++)
        text_append(&parts.values, plan->inputs.items[i].name);
    for (size_t i = 0; i < plan->constants.count; i++)
        text_append_bytes(&parts.values, plan->constants.items[i].bytes,
                          plan->constants.items[i].size);
    return parts;
}

/* Frees both. */
static bool same_bytes(struct text *a, struct text *b)
{
    bool same = a->length == b->length &&
                memcmp(alloc_checked_text(a), alloc_checked_text(b), a->length) == 0;
    text_free(a);
    text_free(b);
    return same;
}

#define MAP(expr) "{'op':'map','expr':'" expr "'}"
#define ADD(values) "{'op':'map','expr':'a_f32+k','inputs':{'k':" values "}}"
#define NORM(eps) "{'op':'rms_norm','x':'x','eps':" eps "}"
#define RANDOM(seed) "{'op':'random','shape':[100],'seed':" seed "}"
#define ROWS(start, stop) "{'op':'slice','x':'x','slices':[[" start "," stop "]]}," MAP("_+1")
#define LAYER(scale) MAP("_*" scale) ",{'op':'rms_norm','x':'_'}"
#define LAYERS(first, second) MAP("x") "," LAYER(first) "," LAYER(second)

TEST(plans_that_differ_only_in_values_have_equal_templates)
{
    static const char *const pairs[][2] = {
        {MAP("x*3+5"), MAP("x*7+7")},       {MAP("a_f16*3"), MAP("a_f16*0.1")},
        {MAP("x+y"), MAP("w+x")},           {ADD("[1,2,3,4]"), ADD("[5,6,7,8]")},
        {NORM("1e-5"), NORM("0.25")},       {RANDOM("1"), RANDOM("18446744073709551615")},
        {ROWS("0", "4"), ROWS("17", "21")}, {LAYERS("3", "3"), LAYERS("3", "5")},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct parts a = split_plan(pairs[i][0]), b = split_plan(pairs[i][1]);
        if (!same_bytes(&a.fixed, &b.fixed))
            fail_msg("%s has other templates than %s", pairs[i][0], pairs[i][1]);
        if (same_bytes(&a.values, &b.values))
            fail_msg("%s has the same values as %s", pairs[i][0], pairs[i][1]);
    }
}

/* The step's scalars, in the order of its params. */
static void check_scalars(const struct plan *plan, size_t step, const float *expected, size_t count)
{
    const struct plan_template *params = &plan->steps.items[step].params;
    size_t found = 0;
    for (size_t s = 0; s < params->slots.count; s++) {
        const struct plan_slot *slot = &params->slots.items[s];
        if (slot->kind != SLOT_SCALAR)
            continue;
        assert_true(found < count && slot->size == sizeof(float));
        assert_memory_equal(&plan->scalars.items[slot->index], &expected[found], slot->size);
        found++;
    }
    assert_int_equal(found, count);
}

TEST(a_memoised_step_takes_its_own_scalars)
{
#define NORM_OF(expr, out) MAP(expr) ",{'op':'rms_norm','x':'_','eps':4,'out':'" out "'}"
    const struct plan *plan = plan_ops(NORM_OF("x*3+5", "p") "," NORM_OF("y*7+9", "q"));
    assert_int_equal(plan->steps.count, 2);
    assert_ptr_equal(plan->steps.items[0].params.bytes, plan->steps.items[1].params.bytes);
    check_scalars(plan, 0, (float[]){2, 3, 5}, 3); /* The kernel takes the root of eps. */
    check_scalars(plan, 1, (float[]){2, 7, 9}, 3);
    assert_int_equal(plan->scalars.count, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_that_differ_only_in_values_have_equal_templates),
        cmocka_unit_test(a_memoised_step_takes_its_own_scalars),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
