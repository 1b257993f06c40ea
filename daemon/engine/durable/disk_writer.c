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

struct scribe {
    struct engine *engine;
    struct scribe_order *order;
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

static void advance(struct scribe *scribe);

static void close_item(struct scribe *scribe)
{
    download_close(scribe->download);
    scribe->download = NULL;
    free(scribe->piece);
    scribe->piece = NULL;
}

static void write_piece(struct task *task)
{
    struct scribe *scribe = CONTAINER_OF(task, struct scribe, task);
    scribe->status =
        transaction_write(scribe->transaction, scribe->piece, scribe->filled, &scribe->error);
}

static void on_piece_written(struct task *task)
{
    struct scribe *scribe = CONTAINER_OF(task, struct scribe, task);
    scribe->left -= scribe->filled;
    scribe->filled = 0;
    if (scribe->left == 0)
        close_item(scribe);
    advance(scribe);
}

static void conclude(struct task *task)
{
    struct scribe *scribe = CONTAINER_OF(task, struct scribe, task);
    if (scribe->status == STATUS_OK)
        scribe->status = transaction_commit(scribe->transaction, &scribe->error);
    transaction_end(scribe->transaction);
}

static void on_concluded(struct task *task)
{
    struct scribe *scribe = CONTAINER_OF(task, struct scribe, task);
    timer_free(&scribe->turn);
    scribe->order->done(scribe->order, scribe->status == STATUS_OK ? NULL : &scribe->error);
    free(scribe);
}

/* Leaves no download if there is no more to write. */
static void open_next_item(struct scribe *scribe)
{
    while (!scribe->download && scribe->next_item < scribe->order->items.count) {
        const struct scribe_item *item = &scribe->order->items.items[scribe->next_item++];
        struct version *version = item->version;
        if (item->keeping == KEEP_OFF_DISK)
            transaction_remove(scribe->transaction, item->name);
        if (item->keeping != KEEP_ON_DISK)
            continue;
        transaction_put(scribe->transaction, item->name, &version->type, version->ttl_ns);
        scribe->download = download_open_version(scribe->engine, version, &scribe->waiter);
        scribe->left = array_bytes(&version->type);
        scribe->piece = alloc_resize(NULL, min_u64(scribe->left, PIECE_BYTES) + 1, 1);
    }
}

static enum status fill_piece(struct scribe *scribe)
{
    size_t size = min_u64(scribe->left, PIECE_BYTES);
    for (size_t part = 0; scribe->filled < size; scribe->filled += part)
        TRY(download_read(scribe->download, scribe->piece + scribe->filled, size - scribe->filled,
                          &part, &scribe->error));
    return STATUS_OK;
}

static void advance(struct scribe *scribe)
{
    if (scribe->status == STATUS_OK)
        open_next_item(scribe);
    if (scribe->status == STATUS_OK && scribe->download) {
        enum status status = fill_piece(scribe);
        if (status == STATUS_PENDING)
            return;
        scribe->status = status;
    }
    if (scribe->status != STATUS_OK)
        close_item(scribe);
    scribe->task = scribe->download ? (struct task){.work = write_piece, .done = on_piece_written}
                                    : (struct task){.work = conclude, .done = on_concluded};
    loop_offload(scribe->engine->loop, &scribe->task);
}

static void on_turn(struct timer *timer)
{
    advance(CONTAINER_OF(timer, struct scribe, turn));
}

/* The waiter is on a list only while no worker has the scribe. */
static void on_wake(struct waiter *waiter)
{
    timer_set(&CONTAINER_OF(waiter, struct scribe, waiter)->turn, 0);
}

void scribe_start(struct engine *engine, struct scribe_order *order)
{
    struct scribe *scribe = NEW(struct scribe);
    scribe->engine = engine;
    scribe->order = order;
    scribe->transaction = transaction_create(engine->state_dir, order->namespace, order->log);
    transaction_note_receipt(scribe->transaction, order->receipt);
    scribe->waiter.wake = on_wake;
    timer_init(&scribe->turn, engine->loop, on_turn);
    advance(scribe);
}
