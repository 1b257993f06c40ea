/* Who may take memory out of order, who waits for it, and when waiting is hopeless. */
#include "base/system/numeric.h"
#include "engine/memory/memory_admission.h"
#include "proto/base/attributes.h"
#include "unit.h"

static struct memory_admission admission;
static struct backlogs backlogs;

enum { OURS, THEIRS };
static struct memory_request requests[4];

static struct memory_request *add(uint64_t token, uint64_t bytes, uint64_t kept)
{
    size_t count = 0;
    while (requests[count].backlog)
        count++;
    if (count == 0)
        memory_admission_init(&admission);
    requests[count] = (struct memory_request){.backlog = backlogs_obtain(&backlogs, token),
                                              .sequence = count + 1,
                                              .bytes = bytes,
                                              .kept = kept,
                                              .growth = kept,
                                              .releasable = bytes};
    memory_admission_add(&admission, &requests[count]);
    return &requests[count];
}

static void clear(void)
{
    while (!TAILQ_EMPTY(&admission.live))
        memory_admission_remove(&admission, TAILQ_FIRST(&admission.live));
    memory_admission_free(&admission);
    backlogs_free(&backlogs);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        requests[i] = (struct memory_request){0};
}

TEST(a_job_overtakes_only_if_enough_is_left_for_earlier_ones)
{
    struct memory_request *first = add(OURS, 60 * MIB, 0);
    struct memory_request *second = add(OURS, 50 * MIB, 50 * MIB);
    struct memory_request *fleeting = add(OURS, 50 * MIB, 0);
    struct memory_request *stranger = add(THEIRS, 50 * MIB, 50 * MIB);
    assert_true(memory_admission_admits(&admission, second, 1000 * MIB));
    assert_false(memory_admission_admits(&admission, second, 100 * MIB));
    assert_true(memory_admission_admits(&admission, fleeting, 100 * MIB));
    assert_true(memory_admission_admits(&admission, stranger, 100 * MIB));

    assert_null(backlog_next_held(first->backlog));
    memory_admission_start(&admission, first);
    assert_ptr_equal(backlog_next_held(first->backlog), second);
    assert_true(memory_admission_admits(&admission, second, 40 * MIB));
    clear();
}

TEST(only_small_jobs_pass_one_that_starves)
{
    struct memory_request *running = add(THEIRS, 60 * MIB, 0);
    struct memory_request *hungry = add(OURS, 60 * MIB, 0);
    struct memory_request *large = add(THEIRS, 2 * MIB, 0);
    struct memory_request *small = add(THEIRS, MEMORY_REQUEST_SMALL_BYTES, 0);
    memory_admission_start(&admission, running);
    assert_true(memory_admission_starve(&admission, hungry, 20 * MIB));
    assert_false(memory_admission_admits(&admission, large, 40 * MIB));
    assert_true(memory_admission_admits(&admission, small, 40 * MIB));

    assert_ptr_equal(memory_admission_next_starved(&admission), hungry);
    memory_admission_start(&admission, hungry);
    assert_ptr_equal(memory_admission_next_starved(&admission), large);
    clear();
}

TEST(a_stream_of_small_jobs_does_not_keep_a_hopeless_one_waiting)
{
    struct memory_request *hungry = add(OURS, 60 * MIB, 0);
    struct memory_request *overtaker = add(THEIRS, 30 * MIB, 0);
    struct memory_request *small = add(THEIRS, 1, 0);
    memory_admission_start(&admission, overtaker);
    assert_true(memory_admission_starve(&admission, hungry, 20 * MIB));
    memory_admission_start(&admission, small);
    assert_true(memory_admission_starve(&admission, hungry, 20 * MIB));
    memory_admission_remove(&admission, overtaker);
    assert_false(memory_admission_starve(&admission, hungry, 20 * MIB));
    clear();
}

static struct memory_request *retried;

static void note_retry(struct memory_request *memory_request)
{
    assert_null(retried);
    retried = memory_request;
}

TEST(an_overdue_job_holds_up_only_its_owner_and_waits_for_those_that_pass)
{
    struct memory_request *running = add(OURS, 60 * MIB, 0);
    struct memory_request *hungry = add(OURS, 60 * MIB, 0);
    struct memory_request *own = add(OURS, 2 * MIB, 0);
    struct memory_request *stranger = add(THEIRS, 2 * MIB, 0);
    memory_admission_start(&admission, running);
    assert_true(memory_admission_starve(&admission, hungry, 20 * MIB));
    assert_false(memory_admission_admits(&admission, own, 40 * MIB));
    assert_false(memory_admission_admits(&admission, stranger, 40 * MIB));

    memory_admission_age_line(&admission, note_retry);
    assert_ptr_equal(retried, stranger);
    assert_false(memory_admission_admits(&admission, own, 40 * MIB));
    assert_true(memory_admission_admits(&admission, stranger, 40 * MIB));
    memory_admission_start(&admission, stranger);
    memory_admission_remove(&admission, running);
    assert_true(memory_admission_starve(&admission, hungry, 2 * MIB));
    clear();
}

TEST(another_tokens_job_is_waited_for_only_if_it_could_free_enough)
{
    struct memory_request *running = add(THEIRS, 10 * MIB, 0);
    struct memory_request *hungry = add(OURS, 60 * MIB, 0);
    memory_admission_start(&admission, running);
    assert_true(memory_admission_starve(&admission, hungry, 10 * MIB));
    assert_false(memory_admission_starve(&admission, hungry, 11 * MIB));
    assert_true(memory_admission_hold_back(&admission, hungry, 10 * MIB));
    assert_false(memory_admission_hold_back(&admission, hungry, 11 * MIB));
    memory_admission_remove(&admission, hungry);

    struct shortage upload = {&backlogs, OURS, 3, 11 * MIB};
    assert_false(memory_admission_device_may_ease(&admission, &upload));
    assert_false(memory_admission_quota_may_ease(&admission, &upload));
    upload.token = THEIRS;
    assert_true(memory_admission_device_may_ease(&admission, &upload));
    assert_true(memory_admission_quota_may_ease(&admission, &upload));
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
