/* The parts that requests on named buffers use: uploads, downloads, listing and deletion. */
#pragma once

#include "engine/buffers/staging.h"
#include "engine/durable/commit_queue.h"
#include "engine/jobs/job_table.h"

struct buffer_service {
    const struct settings *settings;
    const struct health *health;
    struct store *store;
    struct commit_queue *commits;
    struct staging *staging;
    struct scheduler *scheduler;       /* Uploads share memory with its jobs. */
    const struct submitter *submitter; /* Column-major data is transposed by a job. */
};
