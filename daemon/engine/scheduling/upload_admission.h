/* Gives an upload its device memory, without taking what jobs accepted before it need. */
#pragma once

#include "engine/scheduling/scheduler.h"

struct upload_claim {
    const struct namespace *space;
    struct account *account;
    uint64_t token;
    uint64_t sequence; /* The upload waits only for jobs whose sequence number is lower. */
    uint64_t bytes;
    uint64_t max_buffers;
    bool skip_quota; /* The quota counts the buffer, but cannot refuse or delay it. */
    struct waiter *waiter;
};

/* Fills the block and charges the account for it. Returns STATUS_PENDING while earlier jobs need
 * the memory or could free enough, and fails only once waiting cannot help. */
MUST_USE enum status upload_admission_take(struct scheduler *scheduler,
                                           const struct upload_claim *claim, struct block *block,
                                           struct error *err);
