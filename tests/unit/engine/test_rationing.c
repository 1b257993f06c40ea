/* Who may take memory out of order, who waits for it, and when waiting is hopeless. */
#include "base/numeric.h"
#include "engine/rationing.h"
#include "proto/attributes.h"
#include "unit.h"

static struct rationing rationing;
static struct backlog ours, theirs;
static struct ration rations[4];

static struct ration *add(struct backlog *backlog, uint64_t bytes, uint64_t kept)
{
    size_t count = 0;
    while (rations[count].backlog)
        count++;
    if (count == 0) {
        rationing_init(&rationing);
        backlog_init(&ours);
        backlog_init(&theirs);
    }
    rations[count] = (struct ration){.backlog = backlog,
                                     .owner = backlog,
                                     .reserves = true,
                                     .sequence = count + 1,
                                     .bytes = bytes,
                                     .kept = kept,
                                     .growth = kept};
    rationing_add(&rationing, &rations[count]);
    return &rations[count];
}

static void clear(void)
{
    while (!TAILQ_EMPTY(&rationing.live))
        rationing_remove(&rationing, TAILQ_FIRST(&rationing.live));
    rationing_free(&rationing);
    for (size_t i = 0; i < COUNT_OF(rations); i++)
        rations[i] = (struct ration){0};
}

TEST(a_job_overtakes_only_if_enough_is_left_for_earlier_ones)
{
    struct ration *first = add(&ours, 60 * MIB, 0);
    struct ration *second = add(&ours, 50 * MIB, 50 * MIB);
    struct ration *fleeting = add(&ours, 50 * MIB, 0);
    struct ration *stranger = add(&theirs, 50 * MIB, 50 * MIB);
    assert_true(rationing_admits(&rationing, second, 1000 * MIB));
    assert_false(rationing_admits(&rationing, second, 100 * MIB));
    assert_true(rationing_admits(&rationing, fleeting, 100 * MIB));
    assert_true(rationing_admits(&rationing, stranger, 100 * MIB));

    assert_null(backlog_next_held(&ours));
    rationing_start(&rationing, first);
    assert_ptr_equal(backlog_next_held(&ours), second);
    assert_true(rationing_admits(&rationing, second, 40 * MIB));
    clear();
}

TEST(only_small_jobs_pass_one_that_starves)
{
    struct ration *running = add(&theirs, 60 * MIB, 0);
    struct ration *hungry = add(&ours, 60 * MIB, 0);
    struct ration *large = add(&theirs, 2 * MIB, 0);
    struct ration *small = add(&theirs, RATION_SMALL_BYTES, 0);
    rationing_start(&rationing, running);
    assert_true(rationing_starve(&rationing, hungry));
    assert_false(rationing_admits(&rationing, large, 40 * MIB));
    assert_true(rationing_admits(&rationing, small, 40 * MIB));

    assert_ptr_equal(rationing_next_starved(&rationing), hungry);
    rationing_start(&rationing, hungry);
    assert_ptr_equal(rationing_next_starved(&rationing), large);
    clear();
}

TEST(a_stream_of_small_jobs_does_not_keep_a_hopeless_one_waiting)
{
    struct ration *hungry = add(&ours, 60 * MIB, 0);
    struct ration *overtaker = add(&theirs, 30 * MIB, 0);
    struct ration *small = add(&theirs, 1, 0);
    rationing_start(&rationing, overtaker);
    assert_true(rationing_starve(&rationing, hungry));
    rationing_start(&rationing, small);
    assert_true(rationing_starve(&rationing, hungry));
    rationing_remove(&rationing, overtaker);
    assert_false(rationing_starve(&rationing, hungry));
    clear();
}

static struct ration *retried;

static void note_retry(struct ration *ration)
{
    assert_null(retried);
    retried = ration;
}

TEST(an_overdue_job_holds_up_only_its_owner_and_waits_for_those_that_pass)
{
    struct ration *running = add(&ours, 60 * MIB, 0);
    struct ration *hungry = add(&ours, 60 * MIB, 0);
    struct ration *own = add(&ours, 2 * MIB, 0);
    struct ration *stranger = add(&theirs, 2 * MIB, 0);
    rationing_start(&rationing, running);
    assert_true(rationing_starve(&rationing, hungry));
    assert_false(rationing_admits(&rationing, own, 40 * MIB));
    assert_false(rationing_admits(&rationing, stranger, 40 * MIB));

    rationing_age_line(&rationing, note_retry);
    assert_ptr_equal(retried, stranger);
    assert_false(rationing_admits(&rationing, own, 40 * MIB));
    assert_true(rationing_admits(&rationing, stranger, 40 * MIB));
    rationing_start(&rationing, stranger);
    rationing_remove(&rationing, running);
    assert_true(rationing_starve(&rationing, hungry));
    clear();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_overtakes_only_if_enough_is_left_for_earlier_ones),
        cmocka_unit_test(only_small_jobs_pass_one_that_starves),
        cmocka_unit_test(a_stream_of_small_jobs_does_not_keep_a_hopeless_one_waiting),
        cmocka_unit_test(an_overdue_job_holds_up_only_its_owner_and_waits_for_those_that_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
