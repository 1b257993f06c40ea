/* A job, from the JSON that its author wrote. From any thread. */
#pragma once

#include "api/field.h"
#include "base/config.h"
#include "bench/bench.h"

struct job_request {
    struct program program;            /* Has no ops if it is a benchmark. */
    const struct bench_options *bench; /* NULL unless it is one. */
    struct job_params params;          /* With neither a program nor a routine. */
    bool single_op;                    /* One op stood for the job, so the body has no "ops". */
};

struct job_requests {
    struct job_request *items;
    size_t count;
    bool is_batch;
};

/* *out lives in the reader's arena. An error's pointer is relative to `value`. */
MUST_USE enum status job_read(const struct reader *reader, const json_t *value, uint64_t max_ops,
                              struct job_request *out, struct error *err);

/* The same for a body: one job, or an array of them. */
MUST_USE enum status job_read_all(const struct reader *reader, const json_t *value,
                                  const struct settings *settings, struct job_requests *out,
                                  struct error *err);

/* Later checks take each job to be alone and to have a list of ops. This makes the pointer of their
 * error fit the body as it was written, and returns the error's status. */
MUST_USE enum status job_requests_locate(const struct job_requests *requests, size_t index,
                                         struct error *err);
