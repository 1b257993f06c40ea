/* Turns a benchmark's options into a host job for the engine, and gives that job's report. */
#pragma once

#include "engine/engine.h"
#include "engine/jobs/job.h"
#include "proto/bench/report.h"
#include "proto/bench/suite.h"

struct bench_params {
    const struct bench_options *options;
    struct engine *engine;
    uint64_t memory_limit;
    const char *namespace;  /* The client's. */
    struct program program; /* The ops of the option `job`, if it was given. */
    struct arena arena;     /* Holds the program. */
};

/* Checks the options against their suite, the device and the engine's memory limit. An error's
 * pointer names the option at fault, as in "/size". On success it takes over the arena, and nothing
 * else is borrowed past the call. The caller passes *out to batch_create, or to its own `destroy`.
 */
MUST_USE enum status bench_create(const struct bench_params *params, struct host_job **out,
                                  struct error *err);

/* Takes the host job of a job that is JOB_DONE. The report lasts as long as that job. */
const struct bench_report *bench_report(const struct host_job *host_job);
