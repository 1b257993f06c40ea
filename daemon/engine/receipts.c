/* A table of receipts. A batch's jobs are numbered in a row, so the first tells all. */
#include "engine/receipts.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "engine/internal.h"

struct receipt {
    struct text name;
    uint64_t digest[2];
    uint64_t first_sequence;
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

void receipt_issue(struct engine *engine, const struct receipt_key *key, struct job *const *jobs,
                   size_t count)
{
    struct receipts *receipts = engine->receipts;
    if (receipts->by_name.count >= RECEIPTS_KEPT)
        forget_one(receipts);
    struct receipt *receipt = NEW(struct receipt);
    receipt->name = name_of(key);
    memcpy(receipt->digest, key->digest, sizeof receipt->digest);
    receipt->first_sequence = count > 0 ? jobs[0]->sequence : 0;
    receipt->account = key->account;
    account_keep(key->account, RESOURCE_RECEIPTS, &receipt->keepsake, 1);
    table_insert(&receipts->by_name, receipt->name.chars, receipt->name.length, receipt);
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

    for (size_t i = 0; i < count; i++) {
        char id[JOB_ID_SIZE];
        history_format_id(&engine->history, receipt->first_sequence + i, id);
        TRY(history_find(&engine->history, key->namespace, id, &out[i], err));
    }
    for (size_t i = 0; i < count; i++)
        job_hold(out[i]);
    return STATUS_OK;
}
