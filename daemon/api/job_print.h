/* A job's document. */
#pragma once

#include "engine/job.h"
#include "proto/text.h"

struct job_view {
    const struct job_status *status;
    double progress;
    const struct caps *caps;
};

/* From any thread, if the job has ended. */
void job_print(struct text *out, const struct job_view *view);

/* How many elements of outputs that would print. */
uint64_t job_print_elements(const struct job_status *status);
