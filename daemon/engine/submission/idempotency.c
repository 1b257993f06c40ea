/* A table of idempotency keys, by namespace and text. */
#include "engine/submission/idempotency.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"

struct idempotency_record {
    struct text name;
    uint64_t digest[2];
    uint64_t first_sequence;
    uint64_t durable_jobs; /* Not 0 if it is from before a restart. */
    struct account *account;
    struct evictable evictable;
};

/* The result is unambiguous, because no namespace has a space in its name. */
static struct text name_of(const struct idempotency_key *key)
{
    struct text name = {0};
    text_printf(&name, "%s %s", key->namespace, key->text);
    alloc_checked_text(&name);
    return name;
}

static void evict_one(struct idempotency_table *keys)
{
    struct idempotency_record *record =
        CONTAINER_OF(accounts_next_to_evict(keys->accounts, RESOURCE_IDEMPOTENCY_KEYS),
                     struct idempotency_record, evictable);
    account_evict(record->account, RESOURCE_IDEMPOTENCY_KEYS, &record->evictable, 1);
    table_remove(&keys->by_name, record->name.chars, record->name.length);
    text_free(&record->name);
    free(record);
}

void idempotency_table_free(struct idempotency_table *keys)
{
    while (keys->by_name.count > 0)
        evict_one(keys);
    table_free(&keys->by_name);
}

void idempotency_remember(struct idempotency_table *keys, const struct idempotency_key *key,
                          uint64_t first_sequence, uint64_t durable_jobs)
{
    if (keys->by_name.count >= IDEMPOTENCY_KEYS_KEPT)
        evict_one(keys);
    struct idempotency_record *record = NEW(struct idempotency_record);
    *record = (struct idempotency_record){.name = name_of(key),
                                          .digest = {key->digest[0], key->digest[1]},
                                          .first_sequence = first_sequence,
                                          .durable_jobs = durable_jobs,
                                          .account = key->account};
    account_add_evictable(key->account, RESOURCE_IDEMPOTENCY_KEYS, &record->evictable, 1);
    table_insert(&keys->by_name, record->name.chars, record->name.length, record);
}

enum status idempotency_lookup(const struct idempotency_table *keys,
                               const struct idempotency_key *key, size_t count, bool *known,
                               uint64_t *first_sequence, struct error *err)
{
    struct text name = name_of(key);
    const struct idempotency_record *record = table_find(&keys->by_name, name.chars, name.length);
    text_free(&name);
    if (!record)
        return STATUS_OK;
    if (memcmp(record->digest, key->digest, sizeof key->digest) != 0)
        return error_set(err, STATUS_CONFLICT,
                         "the Idempotency-Key \"%.100s\" came with a different body before; send "
                         "the same bytes to retry, or a new key for a new job",
                         key->text);
    if (record->durable_jobs > 0)
        return error_set(err, STATUS_EXPIRED,
                         "the request with the Idempotency-Key \"%.100s\" ran before the daemon "
                         "restarted, and is not run again: %" PRIu64 " of its %zu jobs changed "
                         "durable buffers, and those changes stand; read the buffers",
                         key->text, record->durable_jobs, count);
    *known = true;
    *first_sequence = record->first_sequence;
    return STATUS_OK;
}
