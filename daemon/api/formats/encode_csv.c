/* A source's elements as CSV. */
#include "api/formats/encode_csv.h"

#include <stdlib.h>
#include <string.h>

#include "api/formats/csv/csv.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"

/* A few milliseconds of printing, and under a megabyte of text. */
enum { BLOCK_ELEMENTS = 32768 };

struct csv_encoder {
    struct download_stream *source; /* NULL once it is closed. */
    struct request *request;
    struct wait_list printed;
    struct queued_task task;
    bool printing; /* A worker has all that follows. */

    struct csv_writer writer;
    unsigned char elements[BLOCK_ELEMENTS * sizeof(uint64_t)];
    size_t count;
    struct text text;
    size_t given;    /* Of that text. */
    uint64_t length; /* Of all the text so far. */
};

static void destroy(struct csv_encoder *stream)
{
    text_free(&stream->text);
    free(stream);
}

static void print_block(struct queued_task *task)
{
    struct csv_encoder *stream = CONTAINER_OF(task, struct csv_encoder, task);
    stream->text.length = stream->given = 0;
    csv_write(&stream->writer, &stream->text, stream->elements, stream->count);
    stream->length += stream->text.length;
}

static void on_printed(struct queued_task *task)
{
    struct csv_encoder *stream = CONTAINER_OF(task, struct csv_encoder, task);
    stream->printing = false;
    if (stream->source)
        wait_list_wake(&stream->printed);
    else
        destroy(stream);
}

struct csv_encoder *csv_encoder_open(struct download_stream *source, char delimiter,
                                     struct request *request)
{
    const struct shape *shape = &source->type.shape;
    struct csv_encoder *stream = NEW(struct csv_encoder);
    stream->source = source;
    stream->request = request;
    TAILQ_INIT(&stream->printed);
    stream->task = (struct queued_task){.work = print_block, .done = on_printed};
    stream->writer = (struct csv_writer){.dtype = source->type.dtype,
                                         .delimiter = delimiter,
                                         .columns = shape->rank == 2 ? shape->dims[1] : 1};
    return stream;
}

static enum status await_text(struct csv_encoder *stream, struct error *err)
{
    if (stream->printing) {
        waiter_join(&stream->request->waiter, &stream->printed);
        return STATUS_PENDING;
    }
    if (stream->text.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reply");
    return STATUS_OK;
}

/* STATUS_OK only if there are no more elements. */
static enum status start_block(struct csv_encoder *stream, struct error *err)
{
    size_t width = dtype_size(stream->writer.dtype), filled;
    TRY(download_stream_read(stream->source, stream->elements, BLOCK_ELEMENTS * width, &filled,
                             err));
    if (filled == 0)
        return STATUS_OK;
    stream->count = filled / width;
    stream->printing = true;
    task_queue_add(&stream->request->api->workers, &stream->task, &stream->request->grant.principal,
                   0);
    return await_text(stream, err);
}

enum status csv_encoder_read(struct csv_encoder *stream, void *bytes, size_t capacity,
                             size_t *filled, struct error *err)
{
    TRY(await_text(stream, err));
    *filled = min_u64(capacity, stream->text.length - stream->given);
    if (*filled == 0)
        return start_block(stream, err);
    memcpy(bytes, stream->text.chars + stream->given, *filled);
    stream->given += *filled;
    return STATUS_OK;
}

enum status csv_encoder_measure(struct csv_encoder *stream, uint64_t *out, struct error *err)
{
    TRY(await_text(stream, err));
    TRY(start_block(stream, err));
    *out = stream->length;
    return STATUS_OK;
}

void csv_encoder_close(struct csv_encoder *stream)
{
    if (!stream)
        return;
    waiter_leave(&stream->request->waiter);
    stream->source = NULL;
    if (!stream->printing || task_queue_withdraw(&stream->task))
        destroy(stream);
}
