/* New files are written and flushed beside the old, and one append to the manifest commits them. */
#include "state/transaction.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/entropy.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "state/buffer_file.h"
#include "state/namespace_dir.h"
#include "state/spare.h"

struct transaction {
    struct manifest_log *log;
    struct manifest_commit commit; /* Its folder is -1 until it is needed. */
    struct arena arena;
    bool writes;
    bool listed; /* A manifest on disk may name the new files. */

    struct array_type type; /* Of the last buffer. */
    struct buffer_file *file;
};

struct transaction *transaction_create(const char *state_dir, const char *namespace,
                                       struct manifest_log *log)
{
    struct transaction *transaction = NEW(struct transaction);
    *transaction = (struct transaction){
        .log = log, .commit = {.state_dir = state_dir, .namespace = namespace, .folder = -1}};
    return transaction;
}

void transaction_put(struct transaction *transaction, const char *name,
                     const struct array_type *type, uint64_t ttl_ns)
{
    *ARRAY_PUSH(&transaction->arena, &transaction->commit.change.buffers) =
        (struct manifest_buffer){name, entropy_u64() | 1, ttl_ns};
    transaction->type = *type;
    transaction->writes = true;
}

void transaction_remove(struct transaction *transaction, const char *name)
{
    ARRAY_PUSH(&transaction->arena, &transaction->commit.change.buffers)->name = name;
}

void transaction_add_idempotency_key(struct transaction *transaction,
                                     struct manifest_idempotency_key request)
{
    if (request.key)
        *ARRAY_PUSH(&transaction->arena, &transaction->commit.change.idempotency_keys) = request;
}

static enum status explain(const struct transaction *transaction, int cause, struct error *err)
{
    if (cause == 0)
        return STATUS_OK;
    const char *why = namespace_dir_strerror(cause);
    log_write(LOG_WARNING, "cannot write to %s/" NAMESPACES_FOLDER "/%s: %s",
              transaction->commit.state_dir, transaction->commit.namespace, why);
    bool full = files_are_full(cause);
    return error_set(err, full ? STATUS_OUT_OF_MEMORY : STATUS_UNAVAILABLE,
                     "cannot write to the state directory: %s; nothing has changed. %s", why,
                     full ? "Delete some durable buffers, or make room on the disk of --state-dir"
                          : "See to the daemon's --state-dir");
}

static int open_folder(struct transaction *transaction)
{
    struct manifest_commit *commit = &transaction->commit;
    if (commit->folder >= 0)
        return 0;
    return namespace_dir_open(commit->state_dir, commit->namespace, true, &commit->folder);
}

/* The spare file comes first, so that buffers cannot take its room. */
static int open_file(struct transaction *transaction)
{
    const struct manifest_commit *commit = &transaction->commit;
    const struct manifest_buffer *last =
        &commit->change.buffers.items[commit->change.buffers.count - 1];
    int cause = commit->folder < 0 ? spare_keep(commit->state_dir) : 0;
    if (cause == 0)
        cause = open_folder(transaction);
    if (cause != 0)
        return cause;
    return buffer_file_create(commit->folder, namespace_dir_file_name(last->file).chars, last->name,
                              &transaction->type, &transaction->file);
}

enum status transaction_write(struct transaction *transaction, const void *bytes, size_t size,
                              struct error *err)
{
    int cause = transaction->file ? 0 : open_file(transaction);
    if (cause == 0)
        cause = buffer_file_write(transaction->file, bytes, size);
    if (cause == 0 && buffer_file_left(transaction->file) == 0) {
        buffer_file_close(transaction->file);
        transaction->file = NULL;
    }
    return explain(transaction, cause, err);
}

static int commit(void *context)
{
    struct transaction *transaction = context;
    int cause = open_folder(transaction);
    if (cause == 0)
        cause = manifest_log_commit(transaction->log, &transaction->commit);
    transaction->listed = cause == 0 || manifest_log_is_in_doubt(transaction->log);
    return cause;
}

static int commit_removals(struct transaction *transaction)
{
    const char *state_dir = transaction->commit.state_dir;
    int cause = spare_spend(state_dir, commit, transaction);
    spare_restore(state_dir);
    return cause;
}

enum status transaction_commit(struct transaction *transaction, struct error *err)
{
    int cause = transaction->writes ? commit(transaction) : commit_removals(transaction);
    return explain(transaction, cause, err);
}

void transaction_end(struct transaction *transaction)
{
    const struct manifest *change = &transaction->commit.change;
    int folder = transaction->commit.folder;
    buffer_file_close(transaction->file);
    for (size_t i = 0; folder >= 0 && !transaction->listed && i < change->buffers.count; i++)
        if (change->buffers.items[i].file)
            (void)unlinkat(folder, namespace_dir_file_name(change->buffers.items[i].file).chars, 0);
    if (folder >= 0)
        close(folder);
    arena_free(&transaction->arena);
    free(transaction);
}
