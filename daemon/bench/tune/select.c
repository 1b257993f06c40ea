/* One run of each kernel finds the finalists. Their results are checked, and then they take turns,
 * so that a change in the device's clock falls on all alike. */
#include "bench/tune/select.h"

#include "base/containers/arena.h"

/* One run this many times slower than the fastest right kernel's is hopeless. */
#define HOPELESS 1.3
/* A gain under this is noise, and no reason to change the bits of users' results. */
#define LEAST_GAIN 1.02

const char *contest_standing_name(enum contest_standing standing)
{
    static const char *const names[] = {[STANDING_SLOW] = "slow",
                                        [STANDING_FAILED] = "failed",
                                        [STANDING_WRONG] = "wrong",
                                        [STANDING_VERIFIED] = "verified"};
    return names[standing];
}

static enum status screen(struct contest *contest, struct contest_umpire *umpire, struct error *err)
{
    for (size_t i = 0; i < contest->count; i++) {
        struct contest_entry *entry = &contest->entries[i];
        uint64_t ns = 0;
        if (entry->standing == STANDING_SLOW)
            TRY(umpire->time(umpire, entry, &ns, err));
        entry->timing = timing_once(ns);
    }
    return STATUS_OK;
}

static struct contest_entry *fastest(const struct contest *contest, enum contest_standing standing)
{
    struct contest_entry *best = NULL;
    for (size_t i = 0; i < contest->count; i++) {
        struct contest_entry *entry = &contest->entries[i];
        if (entry->standing == standing && (!best || entry->timing.p50_ms < best->timing.p50_ms))
            best = entry;
    }
    return best;
}

/* The kernel in use is a finalist however slow it is, since gains are measured from it. */
static struct contest_entry *next_to_check(const struct contest *contest)
{
    if (contest->entries[0].standing == STANDING_SLOW)
        return &contest->entries[0];
    struct contest_entry *next = fastest(contest, STANDING_SLOW);
    const struct contest_entry *best = fastest(contest, STANDING_VERIFIED);
    return next && best && next->timing.p50_ms > HOPELESS * best->timing.p50_ms ? NULL : next;
}

static enum status choose_finalists(struct contest *contest, struct contest_umpire *umpire,
                                    struct error *err)
{
    size_t count = 0;
    for (struct contest_entry *entry;
         count < CONTEST_MAX_FINALISTS && (entry = next_to_check(contest));) {
        entry->standing = STANDING_VERIFIED;
        TRY(umpire->check(umpire, entry, count, err));
        count += entry->standing == STANDING_VERIFIED;
    }
    return STATUS_OK;
}

static enum status take_turns(struct contest *contest, struct contest_umpire *umpire,
                              struct arena *arena, struct error *err)
{
    struct samples {
        uint64_t *items;
        size_t count;
    } *samples = ARENA_NEW(arena, struct samples, contest->count);
    for (; umpire->wants_more(umpire, contest->rounds); contest->rounds++)
        for (size_t i = 0; i < contest->count; i++)
            if (contest->entries[i].standing == STANDING_VERIFIED)
                TRY(umpire->time(umpire, &contest->entries[i], ARRAY_PUSH(arena, &samples[i]),
                                 err));
    for (size_t i = 0; i < contest->count; i++)
        if (contest->entries[i].standing == STANDING_VERIFIED)
            contest->entries[i].timing = timing_summarise(samples[i].items, samples[i].count);
    return STATUS_OK;
}

enum status contest_decide(struct contest *contest, struct contest_umpire *umpire,
                           struct error *err)
{
    TRY(screen(contest, umpire, err));
    TRY(choose_finalists(contest, umpire, err));
    struct arena arena = {0};
    enum status status = take_turns(contest, umpire, &arena, err);
    arena_free(&arena);
    TRY(status);

    const struct contest_entry *present = &contest->entries[0];
    contest->winner = fastest(contest, STANDING_VERIFIED);
    if (present->standing != STANDING_VERIFIED)
        return STATUS_OK;
    bool gains = present->timing.p50_ms >= LEAST_GAIN * contest->winner->timing.p50_ms;
    contest->too_noisy =
        gains && (timing_is_noisy(present->timing) || timing_is_noisy(contest->winner->timing));
    if (!gains || contest->too_noisy)
        contest->winner = present;
    return STATUS_OK;
}
