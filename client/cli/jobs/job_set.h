/* The jobs that a command follows together. */
#pragma once

#include "cli/core/cli.h"

enum { JOB_POLL_MS = 200 }; /* How often the bar moves, and how long Ctrl-C can go unnoticed. */

/* A zeroed one is empty, as is one that has been freed. */
struct job_set {
    gpuserve_job **jobs;
    size_t count;
};

/* Adds the batch's jobs to the set. It waits a moment for them, unless `at_once`. */
MUST_USE enum outcome job_set_submit(struct cli *cli, const gpuserve_batch *batch, bool at_once,
                                     struct job_set *set);

/* Runs one job, with progress on a terminal, and cancels it on Ctrl-C. It fails unless the job is
 * done. `params` may be NULL. The caller closes *out, even on failure. */
MUST_USE enum outcome job_run(struct cli *cli, const gpuserve_ops *ops,
                              const gpuserve_job_params *params, gpuserve_job **out);

/* Adds the jobs whose ids are the command's operands. If some are not known, it fails once it has
 * added the others. */
MUST_USE enum outcome job_set_open(const struct cli *cli, struct job_set *set);

void job_set_free(struct job_set *set);

struct job_wait {
    bool for_any;
    bool owned;     /* Ctrl-C cancels the jobs. Otherwise it only ends the wait, as a failure. */
    bool quiet;     /* No progress bar. */
    double seconds; /* 0: no limit. */
};

/* OUTCOME_DONE means that the wait is over, whatever state the jobs are in. */
MUST_USE enum outcome job_set_await(struct cli *cli, const struct job_set *set,
                                    struct job_wait wait);

/* Asks the jobs to stop, and does not wait for them. */
MUST_USE gpuserve_status job_set_cancel(gpuserve_client *client, const struct job_set *set);

/* Reports each job that failed or was cancelled, and fails if there is one. */
MUST_USE enum outcome job_set_judge(const struct cli *cli, const struct job_set *set);
