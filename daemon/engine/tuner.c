/* Copies a tuning in and out under a lock. */
#include "engine/tuner.h"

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

static void copy(struct tuner *tuner, struct tuning *to, const struct tuning *from)
{
    pthread_mutex_lock(&tuner->lock);
    to->count = from->count;
    memcpy(to->winners, from->winners, from->count * sizeof from->winners[0]);
    pthread_mutex_unlock(&tuner->lock);
}

void tuner_read(struct engine *engine, struct tuning *out)
{
    copy(&engine->tuner, out, &engine->tuner.tuning);
}

void tuner_replace(struct engine *engine, const struct tuning *tuning)
{
    copy(&engine->tuner, &engine->tuner.tuning, tuning);
}

void tuner_restore_default(struct engine *engine)
{
    struct tuning tuning;
    tuning_default(engine_caps(engine), &tuning);
    tuner_replace(engine, &tuning);
}
