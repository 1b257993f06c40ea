/* The loop thread gathers a piece from the device and a worker writes it, turn about. The download
 * reads ahead meanwhile. */
#include "engine/durable/disk_writer.h"

#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "engine/internal.h"
#include "engine/requests/transfer.h"
#include "state/transaction.h"

#define PIECE_BYTES (4 * MIB)

struct disk_writer {
    struct engine *engine;
    struct disk_write_request *order;
    struct transaction *transaction;
    size_t next_item;
    struct waiter waiter;
    struct timer turn;
    struct task task;
    enum status status;
    struct error error;

    /* Of the item in hand. */
    struct download *download;
    uint64_t left; /* Bytes that no worker has had. */
    char *piece;
    size_t filled;
};

static void advance(struct disk_writer *writer);

static void close_item(struct disk_writer *writer)
{
    download_close(writer->download);
    writer->download = NULL;
    free(writer->piece);
    writer->piece = NULL;
}

static void write_piece(struct task *task)
{
    struct disk_writer *writer = CONTAINER_OF(task, struct disk_writer, task);
    writer->status =
        transaction_write(writer->transaction, writer->piece, writer->filled, &writer->error);
}

static void on_piece_written(struct task *task)
{
    struct disk_writer *writer = CONTAINER_OF(task, struct disk_writer, task);
    writer->left -= writer->filled;
    writer->filled = 0;
    if (writer->left == 0)
        close_item(writer);
    advance(writer);
}

static void conclude(struct task *task)
{
    struct disk_writer *writer = CONTAINER_OF(task, struct disk_writer, task);
    if (writer->status == STATUS_OK)
        writer->status = transaction_commit(writer->transaction, &writer->error);
    transaction_end(writer->transaction);
}

static void on_concluded(struct task *task)
{
    struct disk_writer *writer = CONTAINER_OF(task, struct disk_writer, task);
    timer_free(&writer->turn);
    writer->order->done(writer->order, writer->status == STATUS_OK ? NULL : &writer->error);
    free(writer);
}

/* Leaves no download if there is no more to write. */
static void open_next_item(struct disk_writer *writer)
{
    while (!writer->download && writer->next_item < writer->order->items.count) {
        const struct disk_writer_item *item = &writer->order->items.items[writer->next_item++];
        struct version *version = item->version;
        if (item->durability == DURABILITY_REMOVING)
            transaction_remove(writer->transaction, item->name);
        if (item->durability != DURABILITY_ON_DISK)
            continue;
        transaction_put(writer->transaction, item->name, &version->type, version->ttl_ns);
        writer->download = download_open_version(writer->engine, version, &writer->waiter);
        writer->left = array_bytes(&version->type);
        writer->piece = alloc_resize(NULL, min_u64(writer->left, PIECE_BYTES) + 1, 1);
    }
}

static enum status fill_piece(struct disk_writer *writer)
{
    size_t size = min_u64(writer->left, PIECE_BYTES);
    for (size_t part = 0; writer->filled < size; writer->filled += part)
        TRY(download_read(writer->download, writer->piece + writer->filled, size - writer->filled,
                          &part, &writer->error));
    return STATUS_OK;
}

static void advance(struct disk_writer *writer)
{
    if (writer->status == STATUS_OK)
        open_next_item(writer);
    if (writer->status == STATUS_OK && writer->download) {
        enum status status = fill_piece(writer);
        if (status == STATUS_PENDING)
            return;
        writer->status = status;
    }
    if (writer->status != STATUS_OK)
        close_item(writer);
    writer->task = writer->download ? (struct task){.work = write_piece, .done = on_piece_written}
                                    : (struct task){.work = conclude, .done = on_concluded};
    loop_offload(writer->engine->loop, &writer->task);
}

static void on_turn(struct timer *timer)
{
    advance(CONTAINER_OF(timer, struct disk_writer, turn));
}

/* The waiter is on a list only while no worker has the scribe. */
static void on_wake(struct waiter *waiter)
{
    timer_set(&CONTAINER_OF(waiter, struct disk_writer, waiter)->turn, 0);
}

void disk_writer_start(struct engine *engine, struct disk_write_request *order)
{
    struct disk_writer *writer = NEW(struct disk_writer);
    writer->engine = engine;
    writer->order = order;
    writer->transaction = transaction_create(engine->state_dir, order->namespace, order->log);
    transaction_add_idempotency_key(writer->transaction, order->record);
    writer->waiter.wake = on_wake;
    timer_init(&writer->turn, engine->loop, on_turn);
    advance(writer);
}
