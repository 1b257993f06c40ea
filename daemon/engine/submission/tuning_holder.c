/* Copies a tuning in and out under a lock. */
#include "engine/submission/tuning_holder.h"

#include <string.h>

#include "engine/internal.h"

void tuning_holder_init(struct tuning_holder *tuning_holder)
{
    pthread_mutex_init(&tuning_holder->lock, NULL);
}

void tuning_holder_free(struct tuning_holder *tuning_holder)
{
    pthread_mutex_destroy(&tuning_holder->lock);
}

static void copy(struct tuning *to, const struct tuning *from)
{
    to->count = from->count;
    memcpy(to->winners, from->winners, from->count * sizeof from->winners[0]);
}

uint64_t tuning_holder_read(struct engine *engine, struct tuning *out)
{
    struct tuning_holder *tuning_holder = &engine->tuning_holder;
    pthread_mutex_lock(&tuning_holder->lock);
    copy(out, &tuning_holder->tuning);
    uint64_t edition = tuning_holder->edition;
    pthread_mutex_unlock(&tuning_holder->lock);
    return edition;
}

void tuning_holder_replace(struct engine *engine, const struct tuning *tuning)
{
    struct tuning_holder *tuning_holder = &engine->tuning_holder;
    pthread_mutex_lock(&tuning_holder->lock);
    copy(&tuning_holder->tuning, tuning);
    tuning_holder->edition++;
    pthread_mutex_unlock(&tuning_holder->lock);
}

void tuning_holder_restore_default(struct engine *engine)
{
    struct tuning tuning;
    tuning_default(engine_caps(engine), &tuning);
    tuning_holder_replace(engine, &tuning);
}
