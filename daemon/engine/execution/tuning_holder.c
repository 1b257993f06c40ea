/* Copies a tuning in and out under a lock. */
#include "engine/execution/tuning_holder.h"

#include <string.h>

static void copy(struct tuning *to, const struct tuning *from)
{
    to->count = from->count;
    memcpy(to->winners, from->winners, from->count * sizeof from->winners[0]);
}

uint64_t tuning_holder_read(struct tuning_holder *holder, struct tuning *out)
{
    pthread_mutex_lock(&holder->lock);
    copy(out, &holder->tuning);
    uint64_t generation = holder->generation;
    pthread_mutex_unlock(&holder->lock);
    return generation;
}

void tuning_holder_replace(struct tuning_holder *holder, const struct tuning *tuning)
{
    pthread_mutex_lock(&holder->lock);
    copy(&holder->tuning, tuning);
    holder->generation++;
    pthread_mutex_unlock(&holder->lock);
}

void tuning_holder_restore_default(struct tuning_holder *holder)
{
    struct tuning tuning;
    tuning_default(holder->caps, &tuning);
    tuning_holder_replace(holder, &tuning);
}
