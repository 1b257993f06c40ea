/* Jobs by id: those that are live, and those that have ended, for a bounded time and size. */
#pragma once

#include "base/async/timer.h"
#include "base/containers/sparse_array.h"
#include "engine/jobs/job_record.h"

struct job_table {
    char boot_id[BOOT_ID_CHARS + 1];
    uint64_t next_sequence;
    const struct accounts *accounts;
    uint64_t keep_ns, keep_bytes;
    struct sparse_array by_sequence;
    struct job_list ended; /* Oldest first. */
    uint64_t ended_bytes;
    struct timer expiry;
};

/* The history must not move afterwards. */
void job_table_init(struct job_table *job_table, const struct engine_params *params);
/* Once every job has ended. */
void job_table_free(struct job_table *job_table);

/* Gives a new job its sequence number and id. */
void job_table_add(struct job_table *job_table, struct job *job);
/* Holds a job that has just ended, and lets go of others if that makes too many. */
void job_table_retire(struct job_table *job_table, struct job *job);

void job_table_format_id(const struct job_table *job_table, uint64_t sequence,
                         char id[JOB_ID_SIZE]);

/* The first of a tenant's jobs that is later than an id, or than all if that is NULL. With
 * `live_only` it has not ended. The tenant and *out may be NULL. */
MUST_USE enum status job_table_find_after(const struct job_table *job_table,
                                          const struct tenant *tenant, const char *id,
                                          bool live_only, struct job **out, struct error *err);
/* The one after that, or NULL. */
struct job *job_table_next(const struct job *job, bool live_only);

/* *out is borrowed. */
MUST_USE enum status job_table_find(const struct job_table *job_table, const char *namespace,
                                    const char *id, struct job **out, struct error *err);
