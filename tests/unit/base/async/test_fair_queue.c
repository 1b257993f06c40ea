/* Tests the order in which entries are served, within a flow and between flows. */
#include "base/async/fair_queue.h"
#include "proto/base/attributes.h"
#include "unit.h"

enum { SLICE_NS = 10 * 1000 * 1000 };

static struct fair_queue queue;
static struct flow *held[8];
static size_t held_count;

static struct flow *flow(uint64_t account, uint64_t namespace, uint64_t token)
{
    const struct principal principal = {.ids = {account, namespace, token}};
    return held[held_count++] = flow_ref(&queue, &principal);
}

static struct flow_entry *serve(void)
{
    struct flow_entry *flow_entry = fair_queue_first(&queue);
    flow_charge(flow_entry->flow, SLICE_NS);
    return flow_entry;
}

static int count_turns(const struct flow_entry *flow_entry, int out_of)
{
    int count = 0;
    for (int i = 0; i < out_of; i++)
        count += serve() == flow_entry;
    return count;
}

static void clear(void)
{
    for (struct flow_entry *flow_entry; (flow_entry = fair_queue_first(&queue));)
        flow_entry_dequeue(flow_entry);
    while (held_count > 0)
        flow_release(held[--held_count]);
    assert_int_equal(queue.root.children.count, 0);
    fair_queue_free(&queue);
    queue = (struct fair_queue){0};
}

TEST(a_flow_goes_by_priority_and_then_by_age)
{
    struct flow_entry entries[] = {{.priority = INT32_MAX, .sequence = 4},
                                   {.priority = 11, .sequence = 3},
                                   {.priority = 0, .sequence = 2},
                                   {.priority = 0, .sequence = 5},
                                   {.priority = INT32_MIN, .sequence = 1}};
    for (size_t i = COUNT_OF(entries); i-- > 0;) {
        entries[i].flow = flow(1, 1, 1);
        flow_entry_enqueue(&entries[i]);
    }
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        assert_ptr_equal(serve(), &entries[i]);
        flow_entry_dequeue(&entries[i]);
    }
    assert_null(fair_queue_first(&queue));
    clear();
}

TEST(a_newcomer_goes_next_and_then_gets_half)
{
    struct flow_entry old = {.flow = flow(1, 1, 1), .sequence = 1},
                      new = {.flow = flow(1, 1, 2), .sequence = 2};
    flow_entry_enqueue(&old);
    assert_int_equal(count_turns(&old, 1000), 1000);
    flow_entry_enqueue(&new);
    assert_ptr_equal(serve(), &new);
    assert_int_equal(count_turns(&new, 100), 50);
    clear();
}

TEST(priority_is_a_bounded_head_start_between_flows)
{
    struct flow_entry meek = {.flow = flow(1, 1, 2), .sequence = 1};
    struct flow_entry loud = {.flow = flow(1, 1, 1), .priority = INT32_MAX, .sequence = 2};
    flow_entry_enqueue(&meek);
    flow_entry_enqueue(&loud);
    int lead = HEAD_START_STEPS * HEAD_START_NS / SLICE_NS;
    assert_int_equal(count_turns(&loud, lead), lead);
    assert_int_equal(count_turns(&meek, 100), 50);
    clear();
}

TEST(a_flow_pays_for_what_its_work_really_took)
{
    struct flow_entry slow = {.flow = flow(1, 1, 1), .sequence = 1},
                      quick = {.flow = flow(1, 1, 2), .sequence = 2};
    flow_entry_enqueue(&slow);
    flow_entry_enqueue(&quick);
    assert_ptr_equal(serve(), &slow);
    flow_correct(slow.flow, INT64_C(9) * SLICE_NS);
    assert_int_equal(count_turns(&quick, 10), 10);
    assert_ptr_equal(serve(), &slow);
    clear();
}

TEST(more_tokens_or_namespaces_do_not_buy_a_larger_share)
{
    struct flow_entry entries[] = {{.flow = flow(1, 1, 1), .sequence = 1},
                                   {.flow = flow(2, 2, 2), .sequence = 2},
                                   {.flow = flow(2, 3, 2), .sequence = 3},
                                   {.flow = flow(2, 3, 3), .sequence = 4}};
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        flow_entry_enqueue(&entries[i]);
    const int shares[] = {40, 20, 10, 10};
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        assert_int_equal(count_turns(&entries[i], 80), shares[i]);
    clear();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flow_goes_by_priority_and_then_by_age),
        cmocka_unit_test(a_newcomer_goes_next_and_then_gets_half),
        cmocka_unit_test(priority_is_a_bounded_head_start_between_flows),
        cmocka_unit_test(a_flow_pays_for_what_its_work_really_took),
        cmocka_unit_test(more_tokens_or_namespaces_do_not_buy_a_larger_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
