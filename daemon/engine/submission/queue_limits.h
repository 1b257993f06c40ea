/* Admission control for the queue: its limits on jobs, on host memory and on distinct kernels. */
#pragma once

#include "engine/execution/execution.h"

/* What a batch would add to the queue. */
struct queue_demand {
    const struct job_origin *origin;
    struct execution *const *executions; /* One for each job; NULL for a host job. */
    size_t count;
    uint64_t host_bytes;
};

/* Fails with STATUS_QUEUE_FULL if the batch may fit later, and STATUS_TOO_LARGE if it never can. */
MUST_USE enum status queue_limits_check(const struct settings *settings,
                                        const struct pipeline_cache *kernels,
                                        const struct queue_demand *demand, struct error *err);

/* For any thread. Refuses a request that needs more host memory than the whole queue may have. */
MUST_USE enum status queue_limits_check_request_bytes(const struct settings *settings,
                                                      uint64_t bytes, struct error *err);
