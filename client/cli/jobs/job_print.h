/* Prints jobs on standard output. */
#pragma once

#include "cli/jobs/job_set.h"

/* Prints a line for the job, and one for each of its outputs. */
void job_print(const gpuserve_job *job);

/* Prints each job as above, or with --json, their documents between `before` and `after`. */
void job_print_set(const struct cli *cli, const struct job_set *set, const char *before,
                   const char *after);
