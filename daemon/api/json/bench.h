/* A benchmark job's JSON: its options in, its report out. From any thread. */
#pragma once

#include "api/core/request.h"
#include "api/json/field.h"
#include "bench/bench.h"

#define BENCH_OP "bench"

/* As op_read. */
MUST_USE enum status bench_read_options(const struct reader *reader, const json_t *object,
                                        struct keys others, struct bench_options *out,
                                        struct error *err);

/* bench_create, for the call's namespace, once it has read the job that the options may have. */
MUST_USE enum status bench_create_host_job(const struct request *request,
                                           const struct bench_options *options,
                                           uint64_t memory_limit, struct host_job **out,
                                           struct error *err);

/* Writes the "report" member of a job. */
void bench_print_report(struct text *out, const struct bench_report *report,
                        const struct caps *caps);
