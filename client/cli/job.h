/* Writes jobs and runs them. */
#pragma once

#include "cli/cli.h"
#include "proto/text.h"

/* Shows progress on a terminal, and cancels the job on Ctrl-C. Done means that the job has ended,
 * in whatever state. The caller closes *out after a failure too. */
MUST_USE enum outcome job_run(struct cli *cli, const char *json, gpuserve_job **out);

/* Appends `,"key":"value"` to a job that is being written, unless value is NULL. */
void job_add_string(struct text *json, const char *key, const char *value);
