/* Prints jobs on standard output. */
#pragma once

#include "cli/jobs/job_set.h"
#include "proto/json/json.h"

/* Parses the job's JSON, but for its outputs' elements. The caller frees *out before the job. */
void job_parse_document(const gpuserve_job *job, struct json_document *out);

/* Prints a line for the job, and one for each of its outputs. */
void job_print(const gpuserve_job *job);

/* How --json prints a set: as its only job, as [...] or as {"jobs":[...]}. */
enum job_set_form { JOBS_ALONE, JOBS_IN_ARRAY, JOBS_IN_OBJECT };

/* Prints each job as above, or with --json, their documents. */
void job_print_set(const struct cli *cli, const struct job_set *set, enum job_set_form form);
