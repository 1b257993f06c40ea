/* Turns a benchmark's options into a host job for the engine. */
#pragma once

#include "api/core/request.h"
#include "bench/bench.h"

/* Reads the job that the options may hold, and calls bench_create for the request's namespace. */
MUST_USE enum status bench_create_host_job(const struct request *request,
                                           const struct bench_options *options,
                                           uint64_t memory_limit, struct host_job **out,
                                           struct error *err);
