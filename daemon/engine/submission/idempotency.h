/* Idempotency keys: which jobs a request made, so that a repeat of it can be given the same ones.
 * A receipt outlasts its jobs, so a late repeat hears that they have expired and runs nothing. */
#pragma once

#include "base/containers/arena.h"
#include "engine/jobs/job.h"
#include "state/manifest.h"

/* Beyond this many, the account that has the most loses its oldest. */
enum { IDEMPOTENCY_KEYS_KEPT = 100000 };

struct idempotency_key {
    const char *namespace;
    struct account *account;
    const char *text;
    uint64_t digest[2]; /* Of the request. */
};

struct idempotency_table *idempotency_table_create(const struct accounts *accounts);
void idempotency_table_destroy(struct idempotency_table *idempotency);

/* For jobs that were accepted together, under a key that is not known. It goes to the disk
 * with any durable buffers that they change. */
void idempotency_remember(struct engine *engine, const struct idempotency_key *key,
                          struct job *const *jobs, size_t count);

/* One from before a restart, whose request changed durable buffers. */
void idempotency_restore(struct engine *engine, const char *namespace,
                         const struct manifest_idempotency_key *kept);

/* Sets *known, and if it is, has the caller hold each of `count` jobs in `out`. Fails with
 * STATUS_CONFLICT if the key came with another request, and with STATUS_EXPIRED if a job is gone.
 */
MUST_USE enum status idempotency_lookup(struct engine *engine, const struct idempotency_key *key,
                                        bool *known, struct job **out, size_t count,
                                        struct error *err);
