/* Prints a download's elements as CSV. */
#include "api/formats/encode_csv.h"

#include <stdlib.h>
#include <string.h>

#include "api/formats/csv/csv.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"

/* A few milliseconds of printing, and under a megabyte of text. */
enum { BLOCK_ELEMENTS = 32768 };

struct csv_encoder {
    struct download_stream *download; /* NULL once it is closed. */
    struct request *request;
    struct wait_list printed;
    struct queued_task task;
    bool printing; /* While true, a worker owns all the members below. */

    struct csv_writer writer;
    unsigned char elements[BLOCK_ELEMENTS * sizeof(uint64_t)];
    size_t count;
    struct text text;
    size_t given;    /* How many of its bytes have been read. */
    uint64_t length; /* The length of all the text so far. */
};

static void destroy(struct csv_encoder *encoder)
{
    text_free(&encoder->text);
    free(encoder);
}

static void print_block(struct queued_task *task)
{
    struct csv_encoder *encoder = CONTAINER_OF(task, struct csv_encoder, task);
    encoder->text.length = encoder->given = 0;
    csv_write(&encoder->writer, &encoder->text, encoder->elements, encoder->count);
    encoder->length += encoder->text.length;
}

static void on_printed(struct queued_task *task)
{
    struct csv_encoder *encoder = CONTAINER_OF(task, struct csv_encoder, task);
    encoder->printing = false;
    if (encoder->download)
        wait_list_wake(&encoder->printed);
    else
        destroy(encoder);
}

struct csv_encoder *csv_encoder_open(struct download_stream *download, char delimiter,
                                     struct request *request)
{
    const struct shape *shape = &download->type.shape;
    struct csv_encoder *encoder = NEW(struct csv_encoder);
    encoder->download = download;
    encoder->request = request;
    TAILQ_INIT(&encoder->printed);
    encoder->task = (struct queued_task){.work = print_block, .done = on_printed};
    encoder->writer = (struct csv_writer){.dtype = download->type.dtype,
                                          .delimiter = delimiter,
                                          .columns = shape->rank == 2 ? shape->dims[1] : 1};
    return encoder;
}

static enum status await_text(struct csv_encoder *encoder, struct error *err)
{
    if (encoder->printing) {
        waiter_join(&encoder->request->waiter, &encoder->printed);
        return STATUS_PENDING;
    }
    if (encoder->text.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reply");
    return STATUS_OK;
}

/* Starts printing the next block. Returns STATUS_OK only if there are no more elements. */
static enum status start_block(struct csv_encoder *encoder, struct error *err)
{
    size_t width = dtype_size(encoder->writer.dtype), filled;
    TRY(download_stream_read(encoder->download, encoder->elements, BLOCK_ELEMENTS * width, &filled,
                             err));
    if (filled == 0)
        return STATUS_OK;
    encoder->count = filled / width;
    encoder->printing = true;
    task_queue_add(&encoder->request->api->workers, &encoder->task,
                   &encoder->request->grant.principal, 0);
    return await_text(encoder, err);
}

enum status csv_encoder_read(struct csv_encoder *encoder, void *bytes, size_t capacity,
                             size_t *filled, struct error *err)
{
    TRY(await_text(encoder, err));
    *filled = min_u64(capacity, encoder->text.length - encoder->given);
    if (*filled == 0)
        return start_block(encoder, err);
    memcpy(bytes, encoder->text.chars + encoder->given, *filled);
    encoder->given += *filled;
    return STATUS_OK;
}

enum status csv_encoder_measure(struct csv_encoder *encoder, uint64_t *out, struct error *err)
{
    TRY(await_text(encoder, err));
    TRY(start_block(encoder, err));
    *out = encoder->length;
    return STATUS_OK;
}

void csv_encoder_close(struct csv_encoder *encoder)
{
    if (!encoder)
        return;
    waiter_leave(&encoder->request->waiter);
    encoder->download = NULL;
    if (!encoder->printing || task_queue_withdraw(&encoder->task))
        destroy(encoder);
}
