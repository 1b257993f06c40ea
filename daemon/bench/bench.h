/* Benchmark jobs: from typed options to a routine for the engine, and from that to its report. */
#pragma once

#include "engine/jobs/job.h"
#include "proto/bench/report.h"
#include "proto/bench/suite.h"

struct bench_params {
    const struct bench_options *options;
    const struct caps *caps;
    uint64_t memory_limit;
    const char *namespace;  /* The client's. */
    struct program program; /* What the option `job` says, if there is one. */
    struct arena arena;     /* Holds that. */
};

/* Checks the options against their suite, the device and the engine's memory limit. An error's
 * pointer names the option at fault, as in "/size". On success it takes over the arena, and nothing
 * else is borrowed past the call. The caller passes *out to batch_plan, or to its own `destroy`. */
MUST_USE enum status bench_create(const struct bench_params *params, struct host_job **out,
                                  struct error *err);

/* Takes job_status(job)->routine of a job that is JOB_DONE. Valid while the job is held. */
const struct bench_report *bench_report(const struct host_job *host_job);
