/* Plans a batch's jobs in order, each against the buffers that the earlier ones will leave. It
 * changes nothing in the engine, so any one thread at a time may use it. */
#pragma once

#include "engine/execution/execution.h"
#include "engine/submission/batch.h"
#include "engine/submission/store_overlay.h"
#include "engine/submission/tuning_holder.h"
#include "engine/submission/user_kernel_set.h"

/* Fill in the first group of members, and zero the rest. */
struct batch_planner {
    const struct batch_params *params;
    const struct execution_env *env;
    struct tuning_holder *tuning;
    struct user_kernel_set user_kernels;
    struct store_overlay overlay;
    struct execution **executions; /* One for each job; NULL for a host job. */

    size_t planned; /* The jobs planned so far, and so the index of the one that failed. */
    uint64_t host_bytes, returned_elements;
    struct error error; /* Its status is STATUS_OK if every job was planned. */
};

/* Plans every job, replacing any earlier plans. */
void batch_planner_run(struct batch_planner *planner);
void batch_planner_discard(struct batch_planner *planner);

/* The host memory that a planned job takes while it is in the queue. */
uint64_t batch_planner_job_bytes(const struct batch_planner *planner, size_t index);
