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
    struct download_stream *download;
    struct request *request;
    struct csv_writer writer;
    unsigned char elements[BLOCK_ELEMENTS * sizeof(uint64_t)];
    size_t count; /* Not 0 while a block is being printed. */
    struct text text;
    size_t given; /* How many of its bytes have been read. */
};

struct csv_encoder *csv_encoder_open(struct download_stream *download, char delimiter,
                                     struct request *request)
{
    const struct shape *shape = &download->type.shape;
    struct csv_encoder *encoder = NEW(struct csv_encoder);
    encoder->download = download;
    encoder->request = request;
    encoder->writer = (struct csv_writer){.dtype = download->type.dtype,
                                          .delimiter = delimiter,
                                          .columns = shape->rank == 2 ? shape->dims[1] : 1};
    return encoder;
}

static enum status print_block(void *context, struct error *err)
{
    struct csv_encoder *encoder = context;
    csv_write(&encoder->writer, &encoder->text, encoder->elements, encoder->count);
    if (encoder->text.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reply");
    return STATUS_OK;
}

/* Replaces the text with that of the next block, or empties it if there is none. */
static enum status next_block(struct csv_encoder *encoder, struct error *err)
{
    if (encoder->count == 0) {
        size_t width = dtype_size(encoder->writer.dtype), filled;
        encoder->text.length = encoder->given = 0;
        TRY(download_stream_read(encoder->download, encoder->elements, BLOCK_ELEMENTS * width,
                                 &filled, err));
        encoder->count = filled / width;
        request_forget_work(encoder->request);
    }
    if (encoder->count > 0)
        TRY(request_work(encoder->request, print_block, encoder, true, err));
    encoder->count = 0;
    return STATUS_OK;
}

enum status csv_encoder_read(struct csv_encoder *encoder, void *bytes, size_t capacity,
                             size_t *filled, struct error *err)
{
    if (encoder->count > 0 || encoder->given == encoder->text.length)
        TRY(next_block(encoder, err));
    *filled = min_u64(capacity, encoder->text.length - encoder->given);
    memcpy(bytes, alloc_checked_text(&encoder->text) + encoder->given, *filled);
    encoder->given += *filled;
    return STATUS_OK;
}

enum status csv_encoder_measure(struct csv_encoder *encoder, uint64_t *length, struct error *err)
{
    do {
        TRY(next_block(encoder, err));
        *length += encoder->text.length;
    } while (encoder->text.length > 0);
    return STATUS_OK;
}

void csv_encoder_close(struct csv_encoder *encoder)
{
    if (encoder)
        text_free(&encoder->text);
    free(encoder);
}
