/* Idempotency keys: which jobs a request made, so that a repeat of it can be given the same ones.
 * A receipt outlasts its jobs, so a late repeat hears that they have expired and runs nothing. */
#pragma once

#include "base/containers/arena.h"
#include "engine/jobs/job.h"
#include "state/manifest.h"

/* Beyond this many, the account that has the most loses its oldest. */
enum { RECEIPTS_KEPT = 100000 };

struct receipt_key {
    const char *namespace;
    struct account *account;
    const char *text;
    uint64_t digest[2]; /* Of the request. */
};

struct receipts *receipts_create(const struct accounts *accounts);
void receipts_destroy(struct receipts *receipts);

/* For jobs that were accepted together, under a key that is not known. It goes to the disk
 * with any durable buffers that they change. */
void receipt_issue(struct engine *engine, const struct receipt_key *key, struct job *const *jobs,
                   size_t count);

/* One from before a restart, whose request changed durable buffers. */
void receipt_reinstate(struct engine *engine, const char *namespace,
                       const struct manifest_receipt *kept);

/* Sets *known, and if it is, has the caller hold each of `count` jobs in `out`. Fails with
 * STATUS_CONFLICT if the key came with another request, and with STATUS_EXPIRED if a job is gone.
 */
MUST_USE enum status receipt_redeem(struct engine *engine, const struct receipt_key *key,
                                    bool *known, struct job **out, size_t count, struct error *err);
