/* The tuning that an engine plans with. Any thread may read or replace it; a job keeps the kernels
 * that it was planned with. */
#pragma once

#include <pthread.h>

#include "engine/engine.h"
#include "plan/kernels/matmul/tuning.h"

struct tuner {
    pthread_mutex_t lock;
    struct tuning tuning;
    uint64_t edition;
};

void tuner_init(struct tuner *tuner);
void tuner_free(struct tuner *tuner);

/* Returns a number that changes whenever the tuning is replaced. */
uint64_t tuner_read(struct engine *engine, struct tuning *out);
void tuner_replace(struct engine *engine, const struct tuning *tuning);
void tuner_restore_default(struct engine *engine);
