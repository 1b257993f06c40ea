/* Runs one program many times as ordinary jobs, with a few of them in flight. */
#pragma once

#include "bench/harness/engine_client.h"

enum { JOB_WINDOW_MAX_DEPTH = 8 };

/* The caller sets the first group and zeroes the rest. Between calls it may read all of it, and
 * lower `count` as far as `submitted`. */
struct job_window {
    const struct program *program;
    const char *kernel_namespace; /* As in struct batch_params. */
    uint64_t count;
    unsigned depth;   /* From 1 to JOB_WINDOW_MAX_DEPTH. */
    uint64_t *gpu_ns; /* NULL, or room for each job's time. */

    uint64_t submitted, ended;
    uint64_t compile_ns;
    char kernels[256]; /* Those of the first job, with " + " between them. */
    struct job *jobs[JOB_WINDOW_MAX_DEPTH];
    struct job_params params;
    struct batch *next; /* The next job, while it waits for users' kernels. */
};

/* Call this while `ended` is below `count`. It returns once more jobs have ended, with the error of
 * any that failed. After a failure, call job_window_abandon. */
MUST_USE enum status job_window_advance(struct engine_client *client, struct job_window *window,
                                        struct error *err);

/* Cancels the jobs in flight and waits for them to end, so that their memory is free. */
void job_window_abandon(struct engine_client *client, struct job_window *window);
