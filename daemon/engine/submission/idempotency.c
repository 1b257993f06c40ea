/* A table of receipts. A batch's jobs are numbered in a row, so the first tells all. */
#include "engine/submission/idempotency.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "engine/internal.h"

struct receipt {
    struct text name;
    uint64_t digest[2];
    uint64_t first_sequence;
    uint64_t kept_jobs; /* Not 0 if it is from before a restart. */
    struct account *account;
    struct keepsake keepsake;
};

struct receipts {
    struct table by_name;
    const struct accounts *accounts;
};

/* No namespace has a space in its name. */
static struct text name_of(const struct receipt_key *key)
{
    struct text name = {0};
    text_printf(&name, "%s %s", key->namespace, key->text);
    alloc_checked_text(&name);
    return name;
}

static void forget_one(struct receipts *receipts)
{
    struct receipt *receipt = CONTAINER_OF(
        accounts_next_to_forget(receipts->accounts, RESOURCE_RECEIPTS), struct receipt, keepsake);
    account_forget(receipt->account, RESOURCE_RECEIPTS, &receipt->keepsake, 1);
    table_remove(&receipts->by_name, receipt->name.chars, receipt->name.length);
    text_free(&receipt->name);
    free(receipt);
}

struct receipts *receipts_create(const struct accounts *accounts)
{
    struct receipts *receipts = NEW(struct receipts);
    receipts->accounts = accounts;
    return receipts;
}

void receipts_destroy(struct receipts *receipts)
{
    while (receipts->by_name.count > 0)
        forget_one(receipts);
    table_free(&receipts->by_name);
    free(receipts);
}

static struct receipt *add(struct engine *engine, const struct receipt_key *key)
{
    struct receipts *receipts = engine->receipts;
    if (receipts->by_name.count >= RECEIPTS_KEPT)
        forget_one(receipts);
    struct receipt *receipt = NEW(struct receipt);
    receipt->name = name_of(key);
    memcpy(receipt->digest, key->digest, sizeof receipt->digest);
    receipt->account = key->account;
    account_keep(key->account, RESOURCE_RECEIPTS, &receipt->keepsake, 1);
    table_insert(&receipts->by_name, receipt->name.chars, receipt->name.length, receipt);
    return receipt;
}

void receipt_issue(struct engine *engine, const struct receipt_key *key, struct job *const *jobs,
                   size_t count)
{
    add(engine, key)->first_sequence = count > 0 ? jobs[0]->sequence : 0;
    const struct manifest_receipt kept = {key->text, {key->digest[0], key->digest[1]}, .jobs = 1};
    for (size_t i = 0; i < count; i++) {
        struct change *change = scheduler_change_of(jobs[i]);
        if (change)
            change_note_receipt(change, &kept);
    }
}

void receipt_reinstate(struct engine *engine, const char *namespace,
                       const struct manifest_receipt *kept)
{
    const struct receipt_key key = {.namespace = namespace,
                                    .account = engine_account(engine, namespace),
                                    .text = kept->key,
                                    .digest = {kept->digest[0], kept->digest[1]}};
    add(engine, &key)->kept_jobs = kept->jobs;
}

enum status receipt_redeem(struct engine *engine, const struct receipt_key *key, bool *known,
                           struct job **out, size_t count, struct error *err)
{
    struct text name = name_of(key);
    const struct receipt *receipt = table_find(&engine->receipts->by_name, name.chars, name.length);
    text_free(&name);
    *known = receipt != NULL;
    if (!receipt)
        return STATUS_OK;
    if (memcmp(receipt->digest, key->digest, sizeof key->digest) != 0)
        return error_set(err, STATUS_CONFLICT,
                         "the Idempotency-Key \"%.100s\" came with a different body before; send "
                         "the same bytes to retry, or a new key for a new job",
                         key->text);
    if (receipt->kept_jobs > 0)
        return error_set(err, STATUS_EXPIRED,
                         "the request with the Idempotency-Key \"%.100s\" ran before the daemon "
                         "restarted, and is not run again: %" PRIu64 " of its %zu jobs changed "
                         "durable buffers, and those changes stand; read the buffers",
                         key->text, receipt->kept_jobs, count);

    for (size_t i = 0; i < count; i++) {
        char id[JOB_ID_SIZE];
        history_format_id(&engine->history, receipt->first_sequence + i, id);
        TRY(history_find(&engine->history, key->namespace, id, &out[i], err));
    }
    for (size_t i = 0; i < count; i++)
        job_hold(out[i]);
    return STATUS_OK;
}
