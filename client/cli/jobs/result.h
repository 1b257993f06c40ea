/* Runs a job that computes one array, and sends the array where the options say. */
#pragma once

#include "cli/jobs/operand.h"

struct result {
    const char *path; /* The value of -o, or NULL. */
    const char *kept; /* The value of --out, or NULL. */
    gpuserve_dtype dtype;
    struct scratch scratch;
    gpuserve_get_params download;
};

/* Reads the command's -o, --format, --out and --dtype. */
MUST_USE enum outcome result_parse(const struct cli *cli, struct result *out);

/* The buffer that the job must write. */
const char *result_name(const struct result *result);

/* Uploads the operands' files first, and leaves behind no buffer but that of --out. */
MUST_USE enum outcome result_compute(struct cli *cli, struct result *result,
                                     const gpuserve_ops *ops, const gpuserve_job_params *params,
                                     struct operand *operands, size_t count);
