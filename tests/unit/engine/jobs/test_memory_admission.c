/* Who may take memory out of order, who waits for it, and when waiting is hopeless. */
#include "base/system/numeric.h"
#include "engine/jobs/memory_admission.h"
#include "proto/base/attributes.h"
#include "unit.h"

static struct rationing rationing;
static struct backlogs backlogs;

enum { OURS, THEIRS };
static struct ration rations[4];

static struct ration *add(uint64_t token, uint64_t bytes, uint64_t kept)
{
    size_t count = 0;
    while (rations[count].backlog)
        count++;
    if (count == 0)
        rationing_init(&rationing);
    rations[count] = (struct ration){.backlog = backlogs_obtain(&backlogs, token),
                                     .sequence = count + 1,
                                     .bytes = bytes,
                                     .kept = kept,
                                     .growth = kept,
                                     .releasable = bytes};
    rationing_add(&rationing, &rations[count]);
    return &rations[count];
}

static void clear(void)
{
    while (!TAILQ_EMPTY(&rationing.live))
        rationing_remove(&rationing, TAILQ_FIRST(&rationing.live));
    rationing_free(&rationing);
    backlogs_free(&backlogs);
    for (size_t i = 0; i < COUNT_OF(rations); i++)
        rations[i] = (struct ration){0};
}

TEST(a_job_overtakes_only_if_enough_is_left_for_earlier_ones)
{
    struct ration *first = add(OURS, 60 * MIB, 0);
    struct ration *second = add(OURS, 50 * MIB, 50 * MIB);
    struct ration *fleeting = add(OURS, 50 * MIB, 0);
    struct ration *stranger = add(THEIRS, 50 * MIB, 50 * MIB);
    assert_true(rationing_admits(&rationing, second, 1000 * MIB));
    assert_false(rationing_admits(&rationing, second, 100 * MIB));
    assert_true(rationing_admits(&rationing, fleeting, 100 * MIB));
    assert_true(rationing_admits(&rationing, stranger, 100 * MIB));

    assert_null(backlog_next_held(first->backlog));
    rationing_start(&rationing, first);
    assert_ptr_equal(backlog_next_held(first->backlog), second);
    assert_true(rationing_admits(&rationing, second, 40 * MIB));
    clear();
}

TEST(only_small_jobs_pass_one_that_starves)
{
    struct ration *running = add(THEIRS, 60 * MIB, 0);
    struct ration *hungry = add(OURS, 60 * MIB, 0);
    struct ration *large = add(THEIRS, 2 * MIB, 0);
    struct ration *small = add(THEIRS, RATION_SMALL_BYTES, 0);
    rationing_start(&rationing, running);
    assert_true(rationing_starve(&rationing, hungry, 20 * MIB));
    assert_false(rationing_admits(&rationing, large, 40 * MIB));
    assert_true(rationing_admits(&rationing, small, 40 * MIB));

    assert_ptr_equal(rationing_next_starved(&rationing), hungry);
    rationing_start(&rationing, hungry);
    assert_ptr_equal(rationing_next_starved(&rationing), large);
    clear();
}

TEST(a_stream_of_small_jobs_does_not_keep_a_hopeless_one_waiting)
{
    struct ration *hungry = add(OURS, 60 * MIB, 0);
    struct ration *overtaker = add(THEIRS, 30 * MIB, 0);
    struct ration *small = add(THEIRS, 1, 0);
    rationing_start(&rationing, overtaker);
    assert_true(rationing_starve(&rationing, hungry, 20 * MIB));
    rationing_start(&rationing, small);
    assert_true(rationing_starve(&rationing, hungry, 20 * MIB));
    rationing_remove(&rationing, overtaker);
    assert_false(rationing_starve(&rationing, hungry, 20 * MIB));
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
    struct ration *running = add(OURS, 60 * MIB, 0);
    struct ration *hungry = add(OURS, 60 * MIB, 0);
    struct ration *own = add(OURS, 2 * MIB, 0);
    struct ration *stranger = add(THEIRS, 2 * MIB, 0);
    rationing_start(&rationing, running);
    assert_true(rationing_starve(&rationing, hungry, 20 * MIB));
    assert_false(rationing_admits(&rationing, own, 40 * MIB));
    assert_false(rationing_admits(&rationing, stranger, 40 * MIB));

    rationing_age_line(&rationing, note_retry);
    assert_ptr_equal(retried, stranger);
    assert_false(rationing_admits(&rationing, own, 40 * MIB));
    assert_true(rationing_admits(&rationing, stranger, 40 * MIB));
    rationing_start(&rationing, stranger);
    rationing_remove(&rationing, running);
    assert_true(rationing_starve(&rationing, hungry, 2 * MIB));
    clear();
}

TEST(another_tokens_job_is_waited_for_only_if_it_could_free_enough)
{
    struct ration *running = add(THEIRS, 10 * MIB, 0);
    struct ration *hungry = add(OURS, 60 * MIB, 0);
    rationing_start(&rationing, running);
    assert_true(rationing_starve(&rationing, hungry, 10 * MIB));
    assert_false(rationing_starve(&rationing, hungry, 11 * MIB));
    assert_true(rationing_hold_back(&rationing, hungry, 10 * MIB));
    assert_false(rationing_hold_back(&rationing, hungry, 11 * MIB));
    rationing_remove(&rationing, hungry);

    struct shortage upload = {&backlogs, OURS, 3, 11 * MIB};
    assert_false(rationing_device_may_ease(&rationing, &upload));
    assert_false(rationing_quota_may_ease(&rationing, &upload));
    upload.token = THEIRS;
    assert_true(rationing_device_may_ease(&rationing, &upload));
    assert_true(rationing_quota_may_ease(&rationing, &upload));
    clear();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_overtakes_only_if_enough_is_left_for_earlier_ones),
        cmocka_unit_test(only_small_jobs_pass_one_that_starves),
        cmocka_unit_test(a_stream_of_small_jobs_does_not_keep_a_hopeless_one_waiting),
        cmocka_unit_test(an_overdue_job_holds_up_only_its_owner_and_waits_for_those_that_pass),
        cmocka_unit_test(another_tokens_job_is_waited_for_only_if_it_could_free_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
