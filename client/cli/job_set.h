/* The jobs that a command follows together. */
#pragma once

#include "cli/cli.h"

enum { JOB_POLL_MS = 200 }; /* How often the bar moves, and how long Ctrl-C can go unnoticed. */

struct job_set {
    gpuserve_job **jobs;
    size_t count;
};

/* Each makes *out, which the caller frees after a failure too. */
/* Waits a moment for the jobs, unless `at_once`. Ctrl-C does not cut it short. */
MUST_USE enum outcome job_set_submit(struct cli *cli, const gpuserve_batch *batch, bool at_once,
                                     struct job_set *out);
/* Of the ids that are the command's operands. It reports any that are not known, and fails with the
 * others in *out. */
MUST_USE enum outcome job_set_open(const struct cli *cli, struct job_set *out);

void job_set_free(struct job_set *set);

struct job_wait {
    bool for_any;
    bool owned;     /* Ctrl-C cancels the jobs. Else it only ends the wait, as a failure. */
    bool quiet;     /* No progress bar. */
    double seconds; /* 0: no limit. */
};

/* Done means that the wait is over, whatever state the jobs are in. */
MUST_USE enum outcome job_set_await(struct cli *cli, const struct job_set *set,
                                    struct job_wait wait);

/* Only asks them to stop. */
MUST_USE gpuserve_status job_set_cancel(gpuserve_client *client, const struct job_set *set);

/* Reports each job that failed or was cancelled, and fails if there is one. */
MUST_USE enum outcome job_set_judge(const struct cli *cli, const struct job_set *set);
