/* The order in which tickets get the device, within a lane and between lanes. */
#include "engine/turns.h"
#include "proto/attributes.h"
#include "unit.h"

enum { SLICE_NS = 10 * 1000 * 1000 };

static struct turns turns;
static struct lane busy, other;

static struct ticket *serve(void)
{
    struct ticket *ticket = turns_first(&turns);
    turns_charge(&turns, ticket->lane, SLICE_NS);
    return ticket;
}

static int count_turns(const struct ticket *ticket, int out_of)
{
    int count = 0;
    for (int i = 0; i < out_of; i++)
        count += serve() == ticket;
    return count;
}

static void clear(void)
{
    for (struct ticket *ticket; (ticket = turns_first(&turns));)
        turns_remove(&turns, ticket);
    lane_free(&busy);
    lane_free(&other);
    turns_free(&turns);
    busy = other = (struct lane){0};
    turns = (struct turns){0};
}

TEST(a_lane_goes_by_priority_and_then_by_age)
{
    struct ticket tickets[] = {{.priority = INT32_MAX, .sequence = 4},
                               {.priority = 11, .sequence = 3},
                               {.priority = 0, .sequence = 2},
                               {.priority = 0, .sequence = 5},
                               {.priority = INT32_MIN, .sequence = 1}};
    for (size_t i = COUNT_OF(tickets); i-- > 0;) {
        tickets[i].lane = &busy;
        turns_add(&turns, &tickets[i]);
    }
    for (size_t i = 0; i < COUNT_OF(tickets); i++) {
        assert_ptr_equal(serve(), &tickets[i]);
        turns_remove(&turns, &tickets[i]);
    }
    assert_null(turns_first(&turns));
    clear();
}

TEST(a_newcomer_goes_next_and_then_gets_half)
{
    struct ticket old = {.lane = &busy, .sequence = 1}, new = {.lane = &other, .sequence = 2};
    turns_add(&turns, &old);
    assert_int_equal(count_turns(&old, 1000), 1000);
    turns_add(&turns, &new);
    assert_ptr_equal(serve(), &new);
    assert_int_equal(count_turns(&new, 100), 50);
    clear();
}

TEST(priority_is_a_bounded_head_start_between_lanes)
{
    struct ticket meek = {.lane = &other, .sequence = 1};
    struct ticket loud = {.lane = &busy, .priority = INT32_MAX, .sequence = 2};
    turns_add(&turns, &meek);
    turns_add(&turns, &loud);
    int lead = HEAD_START_STEPS * HEAD_START_NS / SLICE_NS;
    assert_int_equal(count_turns(&loud, lead), lead);
    assert_int_equal(count_turns(&meek, 100), 50);
    clear();
}

TEST(a_lane_pays_for_what_its_work_really_took)
{
    struct ticket slow = {.lane = &busy, .sequence = 1}, quick = {.lane = &other, .sequence = 2};
    turns_add(&turns, &slow);
    turns_add(&turns, &quick);
    assert_ptr_equal(serve(), &slow);
    turns_correct(&turns, &busy, INT64_C(9) * SLICE_NS);
    assert_int_equal(count_turns(&quick, 10), 10);
    assert_ptr_equal(serve(), &slow);
    clear();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lane_goes_by_priority_and_then_by_age),
        cmocka_unit_test(a_newcomer_goes_next_and_then_gets_half),
        cmocka_unit_test(priority_is_a_bounded_head_start_between_lanes),
        cmocka_unit_test(a_lane_pays_for_what_its_work_really_took),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
