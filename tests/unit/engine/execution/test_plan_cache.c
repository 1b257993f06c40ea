/* A plan is shared only between orders that are the same in every way. */
#include "engine/execution/plan_cache.h"
#include "unit.h"

static enum status answer;
static struct array_type stored;

static enum status look_up(void *context, const char *name, struct array_type *out,
                           struct error *err)
{
    (void)context, (void)name;
    *out = stored;
    return answer == STATUS_OK ? answer : error_set(err, answer, "no");
}

/* It does not mind if the name is missing, but might have planned otherwise. */
static enum status plan_after_asking(const struct plan_params *params, struct arena *arena,
                                     struct plan *out, struct error *err)
{
    (void)arena;
    struct array_type type;
    out->spends_memory = params->lookup(params->context, "x", &type, err) == STATUS_OK;
    return STATUS_OK;
}

static bool is_shared(struct plan_cache *plans, const struct plan_request *request)
{
    uint64_t hits = plan_cache_stats(plans).hits;
    struct shared_plan *shared = NULL;
    struct error err;
    assert_int_equal(plan_cache_obtain(plans, request, &shared, &err), STATUS_OK);
    cached_release(&shared->cached);
    return plan_cache_stats(plans).hits > hits;
}

#define ASSERT_PLANNED_ANEW(change)                                                                \
    do {                                                                                           \
        change;                                                                                    \
        assert_false(is_shared(plans, &request));                                                  \
        assert_true(is_shared(plans, &request));                                                   \
    } while (0)

TEST(each_difference_makes_a_new_plan)
{
    struct plan_cache *plans = plan_cache_create();
    struct plan_request request = {.planner = plan_after_asking, .params.lookup = look_up};
    assert_false(is_shared(plans, &request));
    assert_false(is_shared(plans, &request));

    ASSERT_PLANNED_ANEW(request.program_id = 1);
    ASSERT_PLANNED_ANEW(request.program_id++);
    ASSERT_PLANNED_ANEW(request.tuning_edition++);
    ASSERT_PLANNED_ANEW(request.params.low_memory = true);
    ASSERT_PLANNED_ANEW(request.params.explain = true);
    ASSERT_PLANNED_ANEW(request.params.max_returned_elements++);
    ASSERT_PLANNED_ANEW(text_append(&request.kernel_serials, "1"));
    ASSERT_PLANNED_ANEW(request.kernel_serials.chars[0]++);
    ASSERT_PLANNED_ANEW(stored.dtype = DTYPE_U8);
    ASSERT_PLANNED_ANEW(stored.shape = ((struct shape){1, {2}}));
    ASSERT_PLANNED_ANEW(stored.shape = ((struct shape){1, {3}}));
    ASSERT_PLANNED_ANEW(answer = STATUS_NOT_FOUND);
    ASSERT_PLANNED_ANEW(answer = STATUS_BUFFER_INVALID);
    ASSERT_PLANNED_ANEW(answer = STATUS_OK);
    text_free(&request.kernel_serials);
    plan_cache_destroy(plans);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_difference_makes_a_new_plan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
