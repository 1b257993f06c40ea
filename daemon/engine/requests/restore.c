/* A worker reads each file a piece at a time, and an ordinary upload takes it to the device. */
#include "engine/requests/restore.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "base/system/numeric.h"
#include "engine/requests/transfer.h"
#include "state/recovery_scan.h"

#define PIECE_BYTES (4 * MIB)

struct restoration {
    const struct buffer_service *service;
    struct idempotency_table *keys;
    struct loop *loop;
    struct recovery_scan scan;
    struct waiter waiter;
    uint64_t count, bytes;

    /* Of the buffer in hand. */
    struct manifest_buffer *buffer;
    struct array_type type;
    struct buffer_file *file; /* NULL if it is damaged. */
    char *piece;
    size_t size;
};

static enum status next_namespace(void *context, struct error *err)
{
    return recovery_scan_next(context, err);
}

static enum status read_piece(void *context, struct error *err)
{
    struct restoration *it = context;
    if (!it->file)
        TRY(recovery_scan_open(&it->scan, it->buffer, &it->type, &it->file, err));
    if (!it->file)
        return STATUS_OK;
    it->size = min_u64(buffer_file_left(it->file), PIECE_BYTES);
    return recovery_scan_read(&it->scan, it->buffer, &it->file, it->piece, it->size, err);
}

static void ignore_wake(struct waiter *waiter)
{
    (void)waiter;
}

static enum status send_piece(struct restoration *it, struct upload *upload, struct error *err)
{
    for (size_t sent = 0, taken = 0;; sent += taken) {
        enum status status = upload_write(upload, it->piece + sent, it->size - sent, &taken, err);
        if (status == STATUS_OK && buffer_file_left(it->file) == 0)
            status = upload_finish(upload, err);
        if (status != STATUS_PENDING)
            return status;
        loop_turn(it->loop);
    }
}

static enum status take_piece(struct restoration *it, struct upload **upload, struct error *err)
{
    const struct upload_params params = {.namespace = it->scan.namespace,
                                         .name = it->buffer->name,
                                         .type = it->type,
                                         .ttl_ns = it->buffer->ttl_ns,
                                         .restores = true,
                                         .waiter = &it->waiter};
    if ((*upload || upload_open(it->service, &params, upload, err) == STATUS_OK) &&
        send_piece(it, *upload, err) == STATUS_OK)
        return STATUS_OK;
    const struct error cause = *err;
    return error_set(err, cause.status, "cannot load the durable buffer %s of namespace %s: %s",
                     params.name, params.namespace, cause.detail);
}

static enum status stream_buffer(struct restoration *it, struct upload **upload, struct error *err)
{
    do {
        TRY(loop_await_work(it->loop, read_piece, it, err));
        if (!it->file)
            return STATUS_OK;
        TRY(take_piece(it, upload, err));
    } while (buffer_file_left(it->file) > 0);
    upload_reinstate(*upload);
    it->count++;
    it->bytes += array_bytes(&it->type);
    return STATUS_OK;
}

static enum status restore_namespace(struct restoration *it, struct error *err)
{
    const struct manifest *manifest = &it->scan.manifest;
    for (size_t i = 0; i < manifest->buffers.count; i++) {
        struct upload *upload = NULL;
        it->buffer = &manifest->buffers.items[i];
        enum status status = stream_buffer(it, &upload, err);
        upload_close(upload);
        buffer_file_close(it->file);
        it->file = NULL;
        TRY(status);
    }
    for (size_t i = 0; i < manifest->idempotency_keys.count; i++) {
        const struct manifest_idempotency_key *stored = &manifest->idempotency_keys.items[i];
        const struct idempotency_key key = {
            .namespace = it->scan.namespace,
            .account = namespace_account(it->service->store->namespaces, it->scan.namespace),
            .text = stored->key,
            .digest = {stored->digest[0], stored->digest[1]}};
        idempotency_remember(it->keys, &key, 0, stored->jobs);
    }
    return STATUS_OK;
}

static enum status restore_all(struct restoration *it, struct error *err)
{
    for (;;) {
        TRY(loop_await_work(it->loop, next_namespace, &it->scan, err));
        if (!it->scan.namespace)
            return STATUS_OK;
        TRY(restore_namespace(it, err));
    }
}

enum status restore_buffers(const struct buffer_service *service, struct idempotency_table *keys,
                            struct loop *loop, uint64_t *damaged_files, struct error *err)
{
    struct restoration it = {.service = service,
                             .keys = keys,
                             .loop = loop,
                             .scan.state_dir = service->settings->state_dir,
                             .waiter.wake = ignore_wake,
                             .piece = alloc_resize(NULL, PIECE_BYTES, 1)};
    enum status status = restore_all(&it, err);
    if (status == STATUS_OK && it.count > 0)
        log_write(LOG_INFO, "loaded durable buffers: %" PRIu64 ", of %s in all", it.count,
                  size_text(it.bytes).chars);
    *damaged_files = it.scan.damaged;
    recovery_scan_free(&it.scan);
    free(it.piece);
    return status;
}
