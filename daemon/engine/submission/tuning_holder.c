/* Copies a tuning in and out under a lock. */
#include "engine/submission/tuning_holder.h"

#include <string.h>

#include "engine/internal.h"

void tuner_init(struct tuner *tuner)
{
    pthread_mutex_init(&tuner->lock, NULL);
}

void tuner_free(struct tuner *tuner)
{
    pthread_mutex_destroy(&tuner->lock);
}

static void copy(struct tuning *to, const struct tuning *from)
{
    to->count = from->count;
    memcpy(to->winners, from->winners, from->count * sizeof from->winners[0]);
}

uint64_t tuner_read(struct engine *engine, struct tuning *out)
{
    struct tuner *tuner = &engine->tuner;
    pthread_mutex_lock(&tuner->lock);
    copy(out, &tuner->tuning);
    uint64_t edition = tuner->edition;
    pthread_mutex_unlock(&tuner->lock);
    return edition;
}

void tuner_replace(struct engine *engine, const struct tuning *tuning)
{
    struct tuner *tuner = &engine->tuner;
    pthread_mutex_lock(&tuner->lock);
    copy(&tuner->tuning, tuning);
    tuner->edition++;
    pthread_mutex_unlock(&tuner->lock);
}

void tuner_restore_default(struct engine *engine)
{
    struct tuning tuning;
    tuning_default(engine_caps(engine), &tuning);
    tuner_replace(engine, &tuning);
}
