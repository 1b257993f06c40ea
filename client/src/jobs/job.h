/* The private part of a job's handle. */
#pragma once

#include "src/core/document.h"

struct gpuserve_job {
    struct document document;
    const char *id; /* Inside the document. */
    gpuserve_job_state state;
};

/* Makes a handle of a job's JSON, which it copies. */
MUST_USE gpuserve_status job_parse(gpuserve_client *client, const char *json, size_t size,
                                   gpuserve_job **out);

/* Returns how long the next request may wait, and subtracts that from *left_ms. */
uint32_t job_take_wait(uint32_t *left_ms);
