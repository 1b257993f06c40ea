/* The tuning that an engine plans with. Any thread may read or replace it; a job keeps the kernels
 * that it was planned with. */
#pragma once

#include <pthread.h>

#include "plan/kernels/matmul/tuning.h"

/* Set `caps`, initialise the lock statically, and zero the rest. */
struct tuning_holder {
    const struct caps *caps;
    pthread_mutex_t lock;
    struct tuning tuning;
    uint64_t generation;
};

/* Returns a number that changes whenever the tuning is replaced. */
uint64_t tuning_holder_read(struct tuning_holder *holder, struct tuning *out);
void tuning_holder_replace(struct tuning_holder *holder, const struct tuning *tuning);
void tuning_holder_restore_default(struct tuning_holder *holder);
