/* A table of receipts. A batch's jobs are numbered in a row, so the first tells all. */
#include "engine/submission/idempotency.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "engine/internal.h"

struct idempotency_record {
    struct text name;
    uint64_t digest[2];
    uint64_t first_sequence;
    uint64_t kept_jobs; /* Not 0 if it is from before a restart. */
    struct account *account;
    struct evictable evictable;
};

struct idempotency_table {
    struct table by_name;
    const struct accounts *accounts;
};

/* No namespace has a space in its name. */
static struct text name_of(const struct idempotency_key *key)
{
    struct text name = {0};
    text_printf(&name, "%s %s", key->namespace, key->text);
    alloc_checked_text(&name);
    return name;
}

static void forget_one(struct idempotency_table *idempotency)
{
    struct idempotency_record *record =
        CONTAINER_OF(accounts_next_to_forget(idempotency->accounts, RESOURCE_IDEMPOTENCY_KEYS),
                     struct idempotency_record, evictable);
    account_forget(record->account, RESOURCE_IDEMPOTENCY_KEYS, &record->evictable, 1);
    table_remove(&idempotency->by_name, record->name.chars, record->name.length);
    text_free(&record->name);
    free(record);
}

struct idempotency_table *idempotency_table_create(const struct accounts *accounts)
{
    struct idempotency_table *idempotency = NEW(struct idempotency_table);
    idempotency->accounts = accounts;
    return idempotency;
}

void idempotency_table_destroy(struct idempotency_table *idempotency)
{
    while (idempotency->by_name.count > 0)
        forget_one(idempotency);
    table_free(&idempotency->by_name);
    free(idempotency);
}

static struct idempotency_record *add(struct engine *engine, const struct idempotency_key *key)
{
    struct idempotency_table *idempotency = engine->idempotency;
    if (idempotency->by_name.count >= IDEMPOTENCY_KEYS_KEPT)
        forget_one(idempotency);
    struct idempotency_record *record = NEW(struct idempotency_record);
    record->name = name_of(key);
    memcpy(record->digest, key->digest, sizeof record->digest);
    record->account = key->account;
    account_keep(key->account, RESOURCE_IDEMPOTENCY_KEYS, &record->evictable, 1);
    table_insert(&idempotency->by_name, record->name.chars, record->name.length, record);
    return record;
}

void idempotency_remember(struct engine *engine, const struct idempotency_key *key,
                          struct job *const *jobs, size_t count)
{
    add(engine, key)->first_sequence = count > 0 ? jobs[0]->sequence : 0;
    const struct manifest_idempotency_key kept = {
        key->text, {key->digest[0], key->digest[1]}, .jobs = 1};
    for (size_t i = 0; i < count; i++) {
        struct commit *change = scheduler_change_of(jobs[i]);
        if (change)
            commit_note_idempotency_key(change, &kept);
    }
}

void idempotency_restore(struct engine *engine, const char *namespace,
                         const struct manifest_idempotency_key *kept)
{
    const struct idempotency_key key = {.namespace = namespace,
                                        .account = engine_account(engine, namespace),
                                        .text = kept->key,
                                        .digest = {kept->digest[0], kept->digest[1]}};
    add(engine, &key)->kept_jobs = kept->jobs;
}

enum status idempotency_lookup(struct engine *engine, const struct idempotency_key *key,
                               bool *known, struct job **out, size_t count, struct error *err)
{
    struct text name = name_of(key);
    const struct idempotency_record *record =
        table_find(&engine->idempotency->by_name, name.chars, name.length);
    text_free(&name);
    *known = record != NULL;
    if (!record)
        return STATUS_OK;
    if (memcmp(record->digest, key->digest, sizeof key->digest) != 0)
        return error_set(err, STATUS_CONFLICT,
                         "the Idempotency-Key \"%.100s\" came with a different body before; send "
                         "the same bytes to retry, or a new key for a new job",
                         key->text);
    if (record->kept_jobs > 0)
        return error_set(err, STATUS_EXPIRED,
                         "the request with the Idempotency-Key \"%.100s\" ran before the daemon "
                         "restarted, and is not run again: %" PRIu64 " of its %zu jobs changed "
                         "durable buffers, and those changes stand; read the buffers",
                         key->text, record->kept_jobs, count);

    for (size_t i = 0; i < count; i++) {
        char id[JOB_ID_SIZE];
        job_table_format_id(&engine->job_table, record->first_sequence + i, id);
        TRY(job_table_find(&engine->job_table, key->namespace, id, &out[i], err));
    }
    for (size_t i = 0; i < count; i++)
        job_ref(out[i]);
    return STATUS_OK;
}
