/* Turns the expression of gpuctl eval into a job. It does no I/O. */
#pragma once

#include "cli/jobs/operand.h"
#include "proto/expr/expr.h"

struct eval_params {
    const char *text;
    const struct expr *expr; /* Parsed from text. */
    /* What names stand for. The daemon looks up any other among its buffers and constants. */
    const char *const *names;
    const struct operand *operands;
    size_t count;
    const char *dtype; /* May be NULL. */
    const char *out;
};

/* What an op of the job is, for showing to the user. */
struct eval_op {
    const char *op;
    struct expr_span source;
};

/* A zeroed one is empty. */
struct eval_job {
    struct text json;
    struct eval_op *ops;
    size_t op_count;
};

/* The caller frees *job after a failure too. */
MUST_USE enum status eval_job_write(const struct eval_params *params, struct eval_job *job,
                                    struct error *err);
void eval_job_free(struct eval_job *job);
