/* Tests which kernel the tuner selects, with made-up times and failures. */
#include "unit.h"

#include "base/system/alloc.h"
#include "bench/tune/select.h"

enum { MAX_ENTRIES = 8, ROUNDS = 3 };

struct kernel_facts {
    uint64_t ns;
    bool wrong;
};

struct stage {
    struct tune_runner_ops runner;
    const struct kernel_facts *facts;
    struct tune_candidate entries[MAX_ENTRIES];
    unsigned runs[MAX_ENTRIES];
    const struct tune_candidate *disturbed; /* Its later runs take twice as long. */
    struct tune_selection selection;
};

static enum status time_entry(struct tune_runner_ops *runner, struct tune_candidate *entry,
                              uint64_t *ns, struct error *err)
{
    (void)err;
    struct stage *stage = CONTAINER_OF(runner, struct stage, runner);
    stage->runs[entry - stage->entries]++;
    *ns = stage->facts[entry - stage->entries].ns;
    if (entry == stage->disturbed && stage->runs[entry - stage->entries] > 2)
        *ns *= 2;
    return STATUS_OK;
}

static enum status check_entry(struct tune_runner_ops *runner, struct tune_candidate *entry,
                               size_t place, struct error *err)
{
    (void)err;
    struct stage *stage = CONTAINER_OF(runner, struct stage, runner);
    assert_true(place < TUNE_MAX_FINALISTS);
    if (stage->facts[entry - stage->entries].wrong)
        entry->result = CANDIDATE_WRONG;
    return STATUS_OK;
}

static bool wants_more(struct tune_runner_ops *runner, uint64_t rounds)
{
    (void)runner;
    return rounds < ROUNDS;
}

/* The winner's index, or -1. */
static ptrdiff_t decide(struct stage *stage, const struct kernel_facts *facts, size_t count)
{
    struct error err;
    *stage = (struct stage){.runner = {time_entry, check_entry, wants_more}, .facts = facts};
    stage->selection = (struct tune_selection){.entries = stage->entries, .count = count};
    assert_int_equal(tune_select(&stage->selection, &stage->runner, &err), STATUS_OK);
    return stage->selection.winner ? stage->selection.winner - stage->entries : -1;
}

TEST(the_fastest_wins_and_the_hopeless_run_once)
{
    const struct kernel_facts facts[] = {{900, false}, {500, false}, {100, false}, {110, false}};
    struct stage stage;
    assert_int_equal(decide(&stage, facts, COUNT_OF(facts)), 2);
    const unsigned runs[] = {1 + ROUNDS, 1, 1 + ROUNDS, 1 + ROUNDS};
    assert_memory_equal(stage.runs, runs, sizeof runs);
    assert_int_equal(stage.entries[1].result, CANDIDATE_SLOW);
}

TEST(a_wrong_kernel_neither_wins_nor_makes_others_hopeless)
{
    const struct kernel_facts facts[] = {{10, true}, {11, true},   {12, true},
                                         {13, true}, {900, false}, {500, false}};
    struct stage stage;
    assert_int_equal(decide(&stage, facts, COUNT_OF(facts)), 5);
    assert_int_equal(stage.entries[0].result, CANDIDATE_WRONG);
    assert_int_equal(decide(&stage, facts, 4), -1);
}

TEST(the_present_kernel_keeps_a_near_tie)
{
    const struct kernel_facts facts[] = {{1000, false}, {990, false}, {991, false},
                                         {992, false},  {993, false}, {970, false}};
    struct stage stage;
    assert_int_equal(decide(&stage, facts, 5), 0);
    assert_int_equal(decide(&stage, facts, 6), 5);
}

TEST(the_present_kernel_stays_if_either_is_noisy)
{
    const struct kernel_facts facts[] = {{900000, false}, {100000, false}};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        struct error err;
        struct stage stage = {.runner = {time_entry, check_entry, wants_more}, .facts = facts};
        stage.disturbed = &stage.entries[i];
        stage.selection =
            (struct tune_selection){.entries = stage.entries, .count = COUNT_OF(facts)};
        assert_int_equal(tune_select(&stage.selection, &stage.runner, &err), STATUS_OK);
        assert_ptr_equal(stage.selection.winner, &stage.entries[0]);
        assert_true(stage.selection.too_noisy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_wins_and_the_hopeless_run_once),
        cmocka_unit_test(a_wrong_kernel_neither_wins_nor_makes_others_hopeless),
        cmocka_unit_test(the_present_kernel_keeps_a_near_tie),
        cmocka_unit_test(the_present_kernel_stays_if_either_is_noisy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
