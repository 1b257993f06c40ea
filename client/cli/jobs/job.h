/* A job as JSON text, from where it is read or written to its end. */
#pragma once

#include "cli/core/cli.h"
#include "proto/text/text.h"

/* The operand is a job's JSON, a file's path, or "-". The caller frees *out, after a failure too.
 */
MUST_USE enum outcome job_read(const struct cli *cli, const char *operand, struct text *out);

/* Shows progress on a terminal, and cancels the job on Ctrl-C. Done means that the job has ended,
 * in whatever state. The caller closes *out after a failure too. */
MUST_USE enum outcome job_run(struct cli *cli, const char *json, gpuserve_job **out);

/* Appends `,"key":"value"` to a job that is being written, unless value is NULL. */
void job_add_string(struct text *json, const char *key, const char *value);
