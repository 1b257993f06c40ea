/* A job's document. */
#pragma once

#include "engine/jobs/job.h"
#include "proto/text/text.h"

/* A job as it stood at one moment. Any thread may print it while the job is held. */
struct job_view {
    const struct job_status *status; /* Only for what no longer changes. */
    enum job_state state;
    double progress;
    struct job_tally tally;
    const struct caps *caps;
    bool brief; /* Without outputs or a report. */
};

struct job_view job_view_of(const struct job *job, const struct caps *caps, bool brief);

void job_print(struct text *out, const struct job_view *view);

/* How many elements of outputs that would print. */
uint64_t job_print_elements(const struct job_view *view);

extern const char *const job_state_names[JOB_STATE_COUNT];
