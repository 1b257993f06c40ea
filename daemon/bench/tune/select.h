/* Decides which of a product's kernels wins. Pure: an umpire does the running. */
#pragma once

#include "plan/kernels/matmul/kernel_name.h"
#include "proto/bench/timing.h"

/* The most kernels whose results are checked and found right, each of which is kept meanwhile. */
enum { CONTEST_MAX_FINALISTS = 4 };

enum contest_standing {
    STANDING_SLOW,     /* Dropped after one run, and so never checked. */
    STANDING_FAILED,   /* It did not compile or run. */
    STANDING_WRONG,    /* Its result is not the CPU's. */
    STANDING_VERIFIED, /* A finalist. */
};

struct contest_entry {
    struct matmul_kernel kernel;
    enum contest_standing standing;
    struct bench_timing timing; /* Of one run, unless it is a finalist; zero if it failed. */
    double max_error;
};

/* Each gives STATUS_OK unless the whole contest must stop, and sets the standing of an entry that
 * fails or is wrong. */
struct contest_umpire {
    enum status (*time)(struct contest_umpire *umpire, struct contest_entry *entry, uint64_t *ns,
                        struct error *err);
    /* `place` counts the finalists so far. */
    enum status (*check)(struct contest_umpire *umpire, struct contest_entry *entry, size_t place,
                         struct error *err);
    /* Whether the finalists should run again, after so many rounds. It says yes to 0. */
    bool (*wants_more)(struct contest_umpire *umpire, uint64_t rounds);
};

struct contest {
    struct contest_entry *entries; /* The first has the kernel that is in use. */
    size_t count;
    const struct contest_entry *winner; /* NULL if none is right. */
    uint64_t rounds;
    bool too_noisy; /* Another seemed faster than the first, but the times cannot be trusted. */
};

/* Takes entries that are STANDING_SLOW, or have failed already. */
MUST_USE enum status contest_decide(struct contest *contest, struct contest_umpire *umpire,
                                    struct error *err);

const char *contest_standing_name(enum contest_standing standing);
