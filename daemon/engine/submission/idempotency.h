/* Idempotency keys record which jobs a request made, so that a retry gets the same ones. A key
 * outlasts its jobs, so a late retry is told that they have expired, and runs nothing. */
#pragma once

#include "engine/memory/account.h"

/* Beyond this many, the account that has the most loses its oldest. */
enum { IDEMPOTENCY_KEYS_KEPT = 100000 };

struct idempotency_key {
    const char *namespace;
    struct account *account;
    const char *text;
    uint64_t digest[2]; /* Of the request's body. */
};

/* Fill in `accounts`, and zero the rest. */
struct idempotency_table {
    const struct accounts *accounts;
    struct table by_name;
};

void idempotency_table_free(struct idempotency_table *keys);

/* Records a new key. A batch's jobs are numbered consecutively from `first_sequence`. For a key
 * restored from disk, `durable_jobs` is how many of them changed durable buffers; otherwise 0. */
void idempotency_remember(struct idempotency_table *keys, const struct idempotency_key *key,
                          uint64_t first_sequence, uint64_t durable_jobs);

/* If the key is known, sets *known and *first_sequence. Fails with STATUS_CONFLICT if it came with
 * another body, and with STATUS_EXPIRED if its `count` jobs ran before a restart. */
MUST_USE enum status idempotency_lookup(const struct idempotency_table *keys,
                                        const struct idempotency_key *key, size_t count,
                                        bool *known, uint64_t *first_sequence, struct error *err);
