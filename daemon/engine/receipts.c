/* A table of receipts, oldest first. A batch's jobs are numbered in a row, so the first tells all.
 */
#include "engine/receipts.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "engine/internal.h"

struct receipt {
    struct text name;
    uint64_t digest[2];
    uint64_t first_sequence;
    STAILQ_ENTRY(receipt) link;
};

struct receipts {
    struct table by_name;
    STAILQ_HEAD(, receipt) all;
};

/* No namespace has a space in its name. */
static struct text name_of(const struct receipt_key *key)
{
    struct text name = {0};
    text_printf(&name, "%s %s", key->namespace, key->text);
    alloc_checked_text(&name);
    return name;
}

static void forget_oldest(struct receipts *receipts)
{
    struct receipt *receipt = STAILQ_FIRST(&receipts->all);
    STAILQ_REMOVE_HEAD(&receipts->all, link);
    table_remove(&receipts->by_name, receipt->name.chars, receipt->name.length);
    text_free(&receipt->name);
    free(receipt);
}

struct receipts *receipts_create(void)
{
    struct receipts *receipts = NEW(struct receipts);
    STAILQ_INIT(&receipts->all);
    return receipts;
}

void receipts_destroy(struct receipts *receipts)
{
    while (!STAILQ_EMPTY(&receipts->all))
        forget_oldest(receipts);
    table_free(&receipts->by_name);
    free(receipts);
}

void receipt_issue(struct engine *engine, const struct receipt_key *key, struct job *const *jobs,
                   size_t count)
{
    struct receipts *receipts = engine->receipts;
    if (receipts->by_name.count >= RECEIPTS_KEPT)
        forget_oldest(receipts);
    struct receipt *receipt = NEW(struct receipt);
    receipt->name = name_of(key);
    memcpy(receipt->digest, key->digest, sizeof receipt->digest);
    receipt->first_sequence = count > 0 ? jobs[0]->sequence : 0;
    STAILQ_INSERT_TAIL(&receipts->all, receipt, link);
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
