/* One run of each kernel finds the finalists. Their results are verified, and then they are timed
 * in interleaved rounds, so that a change in the device's clock affects all of them alike. */
#include "bench/tune/select.h"

#include "base/containers/arena.h"

/* A kernel whose first run is this many times slower than the best verified one is dropped. */
#define PRUNE_RATIO 1.3
/* A gain under this is noise, and no reason to change the bits of users' results. */
#define LEAST_GAIN 1.02

const char *candidate_result_name(enum candidate_result result)
{
    static const char *const names[] = {[CANDIDATE_SLOW] = "slow",
                                        [CANDIDATE_FAILED] = "failed",
                                        [CANDIDATE_WRONG] = "wrong",
                                        [CANDIDATE_VERIFIED] = "verified"};
    return names[result];
}

static enum status screen(struct tune_selection *selection, struct tune_runner_ops *runner,
                          struct error *err)
{
    for (size_t i = 0; i < selection->count; i++) {
        struct tune_candidate *entry = &selection->entries[i];
        uint64_t ns = 0;
        if (entry->result == CANDIDATE_SLOW)
            TRY(runner->time(runner, entry, &ns, err));
        entry->timing = timing_once(ns);
    }
    return STATUS_OK;
}

static struct tune_candidate *fastest(const struct tune_selection *selection,
                                      enum candidate_result result)
{
    struct tune_candidate *best = NULL;
    for (size_t i = 0; i < selection->count; i++) {
        struct tune_candidate *entry = &selection->entries[i];
        if (entry->result == result && (!best || entry->timing.p50_ms < best->timing.p50_ms))
            best = entry;
    }
    return best;
}

/* The kernel in use is a finalist however slow it is, since gains are measured from it. */
static struct tune_candidate *next_to_check(const struct tune_selection *selection)
{
    if (selection->entries[0].result == CANDIDATE_SLOW)
        return &selection->entries[0];
    struct tune_candidate *next = fastest(selection, CANDIDATE_SLOW);
    const struct tune_candidate *best = fastest(selection, CANDIDATE_VERIFIED);
    return next && best && next->timing.p50_ms > PRUNE_RATIO * best->timing.p50_ms ? NULL : next;
}

static enum status choose_finalists(struct tune_selection *selection,
                                    struct tune_runner_ops *runner, struct error *err)
{
    size_t count = 0;
    for (struct tune_candidate *entry;
         count < TUNE_MAX_FINALISTS && (entry = next_to_check(selection));) {
        entry->result = CANDIDATE_VERIFIED;
        TRY(runner->check(runner, entry, count, err));
        count += entry->result == CANDIDATE_VERIFIED;
    }
    return STATUS_OK;
}

static enum status time_finalists(struct tune_selection *selection, struct tune_runner_ops *runner,
                                  struct arena *arena, struct error *err)
{
    struct samples {
        uint64_t *items;
        size_t count;
    } *samples = ARENA_NEW(arena, struct samples, selection->count);
    for (; runner->wants_more(runner, selection->rounds); selection->rounds++)
        for (size_t i = 0; i < selection->count; i++)
            if (selection->entries[i].result == CANDIDATE_VERIFIED)
                TRY(runner->time(runner, &selection->entries[i], ARRAY_PUSH(arena, &samples[i]),
                                 err));
    for (size_t i = 0; i < selection->count; i++)
        if (selection->entries[i].result == CANDIDATE_VERIFIED)
            selection->entries[i].timing = timing_summarise(samples[i].items, samples[i].count);
    return STATUS_OK;
}

enum status tune_select(struct tune_selection *selection, struct tune_runner_ops *runner,
                        struct error *err)
{
    TRY(screen(selection, runner, err));
    TRY(choose_finalists(selection, runner, err));
    struct arena arena = {0};
    enum status status = time_finalists(selection, runner, &arena, err);
    arena_free(&arena);
    TRY(status);

    const struct tune_candidate *present = &selection->entries[0];
    selection->winner = fastest(selection, CANDIDATE_VERIFIED);
    if (present->result != CANDIDATE_VERIFIED)
        return STATUS_OK;
    bool gains = present->timing.p50_ms >= LEAST_GAIN * selection->winner->timing.p50_ms;
    selection->too_noisy =
        gains && (timing_is_noisy(present->timing) || timing_is_noisy(selection->winner->timing));
    if (!gains || selection->too_noisy)
        selection->winner = present;
    return STATUS_OK;
}
