/* Decides which of a product's kernels wins. Pure: an umpire does the running. */
#pragma once

#include "plan/kernels/matmul/kernel_name.h"
#include "proto/bench/timing.h"

/* The most kernels whose results are checked and found right, each of which is kept meanwhile. */
enum { TUNE_MAX_FINALISTS = 4 };

enum candidate_result {
    CANDIDATE_SLOW,     /* Dropped after one run, and so never checked. */
    CANDIDATE_FAILED,   /* It did not compile or run. */
    CANDIDATE_WRONG,    /* Its result is not the CPU's. */
    CANDIDATE_VERIFIED, /* A finalist. */
};

struct tune_candidate {
    struct matmul_kernel kernel;
    enum candidate_result result;
    struct bench_timing timing; /* Of one run, unless it is a finalist; zero if it failed. */
    double max_error;
};

/* Each gives STATUS_OK unless the whole contest must stop, and sets the standing of an entry that
 * fails or is wrong. */
struct tune_runner_ops {
    enum status (*time)(struct tune_runner_ops *runner, struct tune_candidate *entry, uint64_t *ns,
                        struct error *err);
    /* `place` counts the finalists so far. */
    enum status (*check)(struct tune_runner_ops *runner, struct tune_candidate *entry, size_t place,
                         struct error *err);
    /* Whether the finalists should run again, after so many rounds. It says yes to 0. */
    bool (*wants_more)(struct tune_runner_ops *runner, uint64_t rounds);
};

struct tune_selection {
    struct tune_candidate *entries; /* The first has the kernel that is in use. */
    size_t count;
    const struct tune_candidate *winner; /* NULL if none is right. */
    uint64_t rounds;
    bool too_noisy; /* Another seemed faster than the first, but the times cannot be trusted. */
};

/* Takes entries that are CANDIDATE_SLOW, or have failed already. */
MUST_USE enum status tune_select(struct tune_selection *selection, struct tune_runner_ops *runner,
                                 struct error *err);

const char *candidate_result_name(enum candidate_result result);
