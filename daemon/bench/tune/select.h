/* Decides which of a product's kernels wins. It does no I/O: the caller's runner runs them. */
#pragma once

#include "plan/kernels/matmul/kernel_name.h"
#include "proto/bench/timing.h"

/* The most kernels that can be verified. All of their results stay in memory meanwhile. */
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
    struct bench_timing timing; /* From a single run, unless it is a finalist; zero if it failed. */
    double max_error;
};

/* `time` and `check` return STATUS_OK unless the whole selection must stop. They set the result of
 * a candidate that fails or is wrong. */
struct tune_runner_ops {
    enum status (*time)(struct tune_runner_ops *runner, struct tune_candidate *entry, uint64_t *ns,
                        struct error *err);
    /* `place` counts the finalists so far. */
    enum status (*check)(struct tune_runner_ops *runner, struct tune_candidate *entry, size_t place,
                         struct error *err);
    /* Whether the finalists should run another round. It must return true for 0 rounds. */
    bool (*wants_more)(struct tune_runner_ops *runner, uint64_t rounds);
};

struct tune_selection {
    struct tune_candidate *entries; /* The first has the kernel that is in use. */
    size_t count;
    const struct tune_candidate *winner; /* NULL if none is right. */
    uint64_t rounds;
    bool too_noisy; /* Another seemed faster than the first, but the times cannot be trusted. */
};

/* Each entry must start as CANDIDATE_SLOW, unless it has failed already. */
MUST_USE enum status tune_select(struct tune_selection *selection, struct tune_runner_ops *runner,
                                 struct error *err);

const char *candidate_result_name(enum candidate_result result);
