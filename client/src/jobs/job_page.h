/* Replies that hold many jobs: an array of them, or {"jobs":[...],"next":...}. */
#pragma once

#include "proto/text/name.h"
#include "src/jobs/job.h"

struct job_page {
    gpuserve_job **jobs; /* To keep one, put NULL in its place. */
    size_t count;
    char next[NAME_MAX_LENGTH + 1]; /* Where the next page starts, or "". */
};

/* *out needs freeing only after a success. */
MUST_USE gpuserve_status job_page_fetch(gpuserve_client *client, struct http_request request,
                                        struct job_page *out);
void job_page_free(struct job_page *page);
