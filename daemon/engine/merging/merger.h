/* Runs waiting calls of one `batch` program as a single job, and gives each its own rows back.
 *
 * When a call's turn comes, it takes with it the ready calls that differ from it only in their
 * rows. If that job fails for any reason, each of them goes back to the queue to run alone, so only
 * the call at fault fails. Each number of rows needs a plan, and perhaps kernels. Those are
 * prepared in the background, and calls that should not wait for them run alone. For the loop
 * thread. */
#pragma once

#include "engine/execution/execution.h"
#include "engine/execution/precompiler.h"
#include "engine/scheduling/scheduler.h"

/* Fill in the first four members, zero the rest, and call merger_init. */
struct merger {
    const struct execution_env *env;
    struct scheduler *scheduler;
    struct job_table *jobs;
    struct precompiler *precompiler;

    struct merge_hooks hooks;
    struct table groups;             /* The ready calls, by what they must have in common. */
    TAILQ_HEAD(, merge_group) grown; /* Groups that have not been prepared for since they grew. */
    struct timer preparation;        /* Sees to those. */
    size_t merged_jobs; /* Under way. The merger may be freed only when there are none. */
    size_t planning;    /* Those of them that are on a worker. */
    bool rehearsing;    /* One of them is a rehearsal. */
    struct merge_stats stats;
};

/* The merger must not move afterwards. */
void merger_init(struct merger *merger);
void merger_free(struct merger *merger);
