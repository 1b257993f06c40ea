/* Runs one program many times as ordinary jobs, with a few of them in flight. */
#pragma once

#include "bench/harness/engine_client.h"

enum { PIPELINE_MAX_DEPTH = 8 };

/* The caller sets the first group and zeroes the rest. Between calls it may read all of it, and
 * lower `count` as far as `submitted`. */
struct pipeline {
    const struct program *program;
    const char *kernel_namespace; /* As in struct batch_params. */
    uint64_t count;
    unsigned depth;   /* From 1 to PIPELINE_MAX_DEPTH. */
    uint64_t *gpu_ns; /* NULL, or room for each job's time. */

    uint64_t submitted, ended;
    uint64_t compile_ns;
    char kernels[256]; /* Those of the first job, with " + " between them. */
    struct job *jobs[PIPELINE_MAX_DEPTH];
    struct job_params params;
    struct batch *next; /* While it waits for its users' kernels. */
};

/* While `ended` is below `count`: returns once more jobs have ended. A job that fails gives its
 * error. After any failure, call pipeline_abandon. */
MUST_USE enum status pipeline_advance(struct proxy *proxy, struct pipeline *pipeline,
                                      struct error *err);

/* Cancels the jobs in flight and waits for them to end, so that their memory is free. */
void pipeline_abandon(struct proxy *proxy, struct pipeline *pipeline);
