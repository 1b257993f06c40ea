/* Reads a job's JSON from the command line, and runs a job that a command has built. */
#pragma once

#include "cli/core/cli.h"
#include "proto/text/text.h"

/* The operand is a job's JSON, a file's path, or "-". The caller frees *out, even on failure. */
MUST_USE enum outcome job_read(const struct cli *cli, const char *operand, struct text *out);

/* Shows progress on a terminal, and cancels the job on Ctrl-C. It fails unless the job is done.
 * `params` may be NULL. The caller closes *out, even on failure. */
MUST_USE enum outcome job_run(struct cli *cli, const gpuserve_ops *ops,
                              const gpuserve_job_params *params, gpuserve_job **out);
