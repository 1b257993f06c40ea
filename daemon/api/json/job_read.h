/* A job, from the JSON that its author wrote. From any thread. */
#pragma once

#include "api/json/field.h"
#include "base/config/config.h"
#include "bench/bench.h"

struct job_request {
    struct program program;            /* Has no ops if it is a benchmark. */
    const struct bench_options *bench; /* NULL unless it is one. */
    struct job_params params;          /* With neither a program nor a routine. */
};

/* *out lives in the reader's arena. An error's pointer is relative to `value`. */
MUST_USE enum status job_read(const struct reader *reader, const json_t *value, uint64_t max_ops,
                              struct job_request *out, struct error *err);

/* The end of a pointer into a program that leads to the same place in the job as it was written. */
const char *job_pointer_as_written(const char *pointer, bool single_op);
