/* New files are written and flushed beside the old. One rename of the manifest commits them all,
 * and only once that is flushed are the old files removed. */
#include "state/transaction.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/entropy.h"
#include "base/files.h"
#include "base/log.h"
#include "base/table.h"
#include "state/buffer_file.h"
#include "state/space.h"

struct transaction {
    const char *state_dir, *namespace;
    int folder; /* -1 until it is needed. */
    struct arena arena;
    ARRAY(struct manifest_buffer) edits; /* One with no file is a removal. */
    struct manifest_receipt receipt;     /* Its key may be NULL. */
    bool writes;
    bool listed; /* A manifest on disk may name the new files. */

    struct array_type type; /* Of the last edit. */
    struct buffer_file *file;
};

struct transaction *transaction_create(const char *state_dir, const char *namespace)
{
    struct transaction *transaction = NEW(struct transaction);
    *transaction =
        (struct transaction){.state_dir = state_dir, .namespace = namespace, .folder = -1};
    return transaction;
}

void transaction_put(struct transaction *transaction, const char *name,
                     const struct array_type *type, uint64_t ttl_ns)
{
    *ARRAY_PUSH(&transaction->arena, &transaction->edits) =
        (struct manifest_buffer){name, entropy_u64() | 1, ttl_ns};
    transaction->type = *type;
    transaction->writes = true;
}

void transaction_remove(struct transaction *transaction, const char *name)
{
    ARRAY_PUSH(&transaction->arena, &transaction->edits)->name = name;
}

void transaction_note_receipt(struct transaction *transaction, struct manifest_receipt receipt)
{
    transaction->receipt = receipt;
}

static enum status explain(const struct transaction *transaction, int cause, struct error *err)
{
    if (cause == 0)
        return STATUS_OK;
    const char *why = cause == EBADMSG ? "its manifest is damaged, which a restart will mend"
                                       : strerrordesc_np(cause);
    log_write(LOG_WARNING, "cannot write to %s/" SPACES_FOLDER "/%s: %s", transaction->state_dir,
              transaction->namespace, why);
    bool full = files_are_full(cause);
    return error_set(err, full ? STATUS_OUT_OF_MEMORY : STATUS_UNAVAILABLE,
                     "cannot write to the state directory: %s; nothing has changed. %s", why,
                     full ? "Delete some durable buffers, or make room on the disk of --state-dir"
                          : "See to the daemon's --state-dir");
}

static int open_folder(struct transaction *transaction)
{
    if (transaction->folder >= 0)
        return 0;
    return space_open(transaction->state_dir, transaction->namespace, true, &transaction->folder);
}

static int open_file(struct transaction *transaction)
{
    const struct manifest_buffer *edit = &transaction->edits.items[transaction->edits.count - 1];
    int cause = open_folder(transaction);
    if (cause == 0)
        cause = space_keep_spare(transaction->folder);
    if (cause != 0)
        return cause;
    return buffer_file_create(transaction->folder, space_file_name(edit->file).chars, edit->name,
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

static int load(struct transaction *transaction, struct manifest *out)
{
    struct text text = {0};
    int cause = files_load(transaction->folder, SPACE_MANIFEST, &text);
    if (cause == 0 &&
        !manifest_parse(alloc_checked_text(&text), text.length, &transaction->arena, out))
        cause = EBADMSG;
    text_free(&text);
    return cause;
}

/* Parts the old manifest's buffers into those that stay and those that go, and adds the new. */
static void apply(struct transaction *transaction, const struct manifest *old,
                  struct manifest *next, struct manifest *gone)
{
    struct arena *arena = &transaction->arena;
    struct table edited = {0};
    for (size_t i = 0; i < transaction->edits.count; i++) {
        struct manifest_buffer *edit = &transaction->edits.items[i];
        table_insert(&edited, edit->name, strlen(edit->name), edit);
        if (edit->file)
            *ARRAY_PUSH(arena, &next->buffers) = *edit;
    }
    for (size_t i = 0; i < old->buffers.count; i++) {
        const struct manifest_buffer *buffer = &old->buffers.items[i];
        struct manifest *to = table_find(&edited, buffer->name, strlen(buffer->name)) ? gone : next;
        *ARRAY_PUSH(arena, &to->buffers) = *buffer;
    }
    table_free(&edited);
    for (size_t i = 0; i < old->receipts.count; i++)
        *ARRAY_PUSH(arena, &next->receipts) = old->receipts.items[i];
    if (transaction->receipt.key)
        manifest_add_receipt(next, arena, transaction->receipt);
}

/* A rename that cannot be flushed may or may not last, so the old manifest is put back. */
static int replace(struct transaction *transaction, const struct manifest *old,
                   const struct manifest *next)
{
    int folder = transaction->folder;
    int cause = transaction->writes ? files_flush_folder(folder, ".") : 0;
    if (cause == 0)
        cause = space_save(folder, next, !transaction->writes);
    if (cause != 0)
        return cause;
    cause = files_flush_folder(folder, ".");
    transaction->listed =
        cause == 0 || space_save(folder, old, true) != 0 || files_flush_folder(folder, ".") != 0;
    return cause;
}

static void remove_files(int folder, const struct manifest_buffer *buffers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (buffers[i].file)
            (void)unlinkat(folder, space_file_name(buffers[i].file).chars, 0);
}

enum status transaction_commit(struct transaction *transaction, struct error *err)
{
    struct manifest old = {0}, next = {0}, gone = {0};
    TRY(explain(transaction, open_folder(transaction), err));
    TRY(explain(transaction, load(transaction, &old), err));
    apply(transaction, &old, &next, &gone);
    TRY(explain(transaction, replace(transaction, &old, &next), err));
    remove_files(transaction->folder, gone.buffers.items, gone.buffers.count);
    if (next.buffers.count + next.receipts.count == 0)
        space_remove(transaction->folder, transaction->namespace);
    return STATUS_OK;
}

void transaction_end(struct transaction *transaction)
{
    buffer_file_close(transaction->file);
    if (transaction->folder >= 0) {
        if (!transaction->listed)
            remove_files(transaction->folder, transaction->edits.items, transaction->edits.count);
        close(transaction->folder);
    }
    arena_free(&transaction->arena);
    free(transaction);
}
