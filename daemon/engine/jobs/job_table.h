/* Jobs by id: those that are live, and those that have ended, for a bounded time and size. */
#pragma once

#include "base/async/timer.h"
#include "base/containers/sparse_array.h"
#include "engine/jobs/job_record.h"

struct history {
    char boot_id[BOOT_ID_CHARS + 1];
    uint64_t next_sequence;
    const struct accounts *accounts;
    uint64_t keep_ns, keep_bytes;
    struct numbered by_sequence;
    struct job_list ended; /* Oldest first. */
    uint64_t ended_bytes;
    struct timer expiry;
};

/* The history must not move afterwards. */
void history_init(struct history *history, const struct engine_params *params);
/* Once every job has ended. */
void history_free(struct history *history);

/* Gives a new job its sequence number and id. */
void history_add(struct history *history, struct job *job);
/* Holds a job that has just ended, and lets go of others if that makes too many. */
void history_retire(struct history *history, struct job *job);

void history_format_id(const struct history *history, uint64_t sequence, char id[JOB_ID_SIZE]);

/* The first of a tenant's jobs that is later than an id, or than all if that is NULL. With
 * `live_only` it has not ended. The tenant and *out may be NULL. */
MUST_USE enum status history_find_after(const struct history *history, const struct tenant *tenant,
                                        const char *id, bool live_only, struct job **out,
                                        struct error *err);
/* The one after that, or NULL. */
struct job *history_next(const struct job *job, bool live_only);

/* *out is borrowed. */
MUST_USE enum status history_find(const struct history *history, const char *namespace,
                                  const char *id, struct job **out, struct error *err);
