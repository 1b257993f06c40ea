/* How launches become steps, and how scratch memory is laid out. */
#include <string.h>

#include "plan/codegen/launch.h"
#include "unit.h"

static const struct caps caps = {
    .type = DEVICE_DISCRETE,
    .compute_units = 10,
    .subgroup_size = 32,
    .max_workgroup_size = 256,
    .max_workgroups = {65535},
    .push_constant_bytes = 128,
};

struct fixture {
    struct arena arena;
    struct plan plan;
    struct builder builder;
};

static int set_up(void **state)
{
    static struct fixture fixture;
    fixture = (struct fixture){0};
    fixture.builder = builder_begin(&fixture.arena, &fixture.arena, &caps, &fixture.plan);
    *state = &fixture.builder;
    return 0;
}

static int tear_down(void **state)
{
    struct builder *builder = *state;
    builder_free(builder);
    arena_free(builder->arena);
    return 0;
}

static void add_step(struct builder *builder, struct plan_region from, struct plan_region to)
{
    struct launch launch = launch_begin(builder, "test.comp", 64);
    launch_u32(&launch, "size", from.size);
    launch_reads(&launch, "from", from);
    launch_writes(&launch, "to", to);
    launch_end(&launch, "test", 1, 0);
}

static void a_chain_of_temporaries_needs_room_for_two(void **state)
{
    struct builder *builder = *state;
    struct plan_region value = builder_constant(builder, "abc", 3);
    for (int i = 0; i < 10; i++) {
        struct plan_region next = builder_scratch(builder, 1000);
        add_step(builder, value, next);
        value = next;
    }
    builder_finish(builder);

    const struct plan *plan = builder->plan;
    assert_int_equal(plan->scratch_bytes, PLAN_ALIGNMENT + 2 * 1024);
    assert_memory_equal(plan->constants.items[0].bytes, "abc", 3);
    assert_int_equal(plan->kernels.count, 1);
    for (size_t i = 1; i < plan->steps.count; i++) {
        const struct plan_access *accesses = plan->steps.items[i].accesses;
        assert_int_equal(accesses[0].region.offset,
                         plan->steps.items[i - 1].accesses[1].region.offset);
        assert_int_not_equal(accesses[0].region.offset, accesses[1].region.offset);
        assert_int_equal(plan->steps.items[i].params.slots.items[0].offset, 8);
    }
}

static void a_returned_value_keeps_its_room(void **state)
{
    struct builder *builder = *state;
    struct plan_region input = {.space = SPACE_INPUT, .size = 256};
    struct plan_region kept = builder_scratch(builder, 256);
    add_step(builder, input, kept);
    add_step(builder, input, builder_scratch(builder, 256));
    add_step(builder, input, builder_scratch(builder, 256));
    ARRAY_PUSH(builder->arena, &builder->plan->returns)->region = kept;
    builder_finish(builder);
    assert_int_equal(builder->plan->scratch_bytes, 512);
}

static uint32_t cut(struct builder *builder, uint64_t groups, uint64_t cost_ns)
{
    struct launch launch = launch_begin(builder, "test.comp", 64);
    launch_end(&launch, "test", groups, cost_ns);
    return builder->plan->steps.items[builder->plan->steps.count - 1].groups_per_dispatch;
}

static void steps_are_cut_by_time_and_by_the_limit_on_groups(void **state)
{
    assert_int_equal(cut(*state, 4000, PLAN_STEP_NS), 4000);
    assert_int_equal(cut(*state, 4000, UINT64_C(10) * PLAN_STEP_NS), 400);
    assert_int_equal(cut(*state, 100000, 0), 65535);
}

static void a_divisor_divides_every_dividend_exactly(void **state)
{
    const uint32_t numbers[] = {1, 2, 3, 7, 641, 65535, 65536, 65537, 1U << 31, UINT32_MAX};
    for (size_t d = 0; d < COUNT_OF(numbers); d++) {
        struct launch launch = launch_begin(*state, "test.comp", 64);
        launch_divisor(&launch, "by", numbers[d]);
        uint32_t words[3];
        memcpy(words, launch.values.chars, sizeof words);
        launch_end(&launch, "test", 0, 0);
        for (size_t i = 0; i < 2 * COUNT_OF(numbers); i++) {
            uint64_t n = numbers[i / 2] - i % 2;
            assert_int_equal((n + (n * words[1] >> 32)) >> words[2], n / numbers[d]);
        }
    }
}

#define WITH_BUILDER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BUILDER(a_chain_of_temporaries_needs_room_for_two),
        WITH_BUILDER(a_returned_value_keeps_its_room),
        WITH_BUILDER(steps_are_cut_by_time_and_by_the_limit_on_groups),
        WITH_BUILDER(a_divisor_divides_every_dividend_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
