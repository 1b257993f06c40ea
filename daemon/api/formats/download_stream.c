/* Reads a buffer's elements for a GET, converting them a block at a time if it asks for another
 * dtype. */
#include "api/formats/download_stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"

enum { BLOCK_ELEMENTS = 32768 };

struct converted {
    unsigned char in[BLOCK_ELEMENTS * sizeof(uint64_t)];
    unsigned char out[BLOCK_ELEMENTS * sizeof(uint64_t)];
    size_t size;
    size_t given;
    size_t skip; /* Bytes of the first element that lie before the range. */
};

enum status download_stream_open(struct download_stream *stream, struct engine *engine,
                                 const struct download_params *params, enum dtype dtype,
                                 struct error *err)
{
    if (stream->stored != DTYPE_NONE)
        return STATUS_OK;
    if (!stream->download)
        TRY(download_open(engine_buffers(engine), params, &stream->download, err));
    TRY(download_prepare(stream->download, &stream->type, err));

    stream->stored = stream->type.dtype;
    if (dtype != DTYPE_NONE && dtype != stream->stored) {
        stream->type.dtype = dtype;
        stream->converted = NEW(struct converted);
    }
    return STATUS_OK;
}

void download_stream_select(struct download_stream *stream, uint64_t offset, uint64_t size)
{
    if (!stream->converted) {
        download_select(stream->download, offset, size);
        return;
    }
    uint64_t width = dtype_size(stream->type.dtype), stored_width = dtype_size(stream->stored);
    uint64_t first = offset / width, end = divide_up(offset + size, width);
    download_select(stream->download, first * stored_width, (end - first) * stored_width);
    stream->converted->skip = offset % width;
}

static enum status convert_block(struct download_stream *stream, struct error *err)
{
    struct converted *block = stream->converted;
    size_t width = dtype_size(stream->stored), filled;
    TRY(download_read(stream->download, block->in, BLOCK_ELEMENTS * width, &filled, err));
    dtype_convert(block->out, stream->type.dtype, block->in, stream->stored, filled / width);
    block->size = filled / width * dtype_size(stream->type.dtype);
    block->given = block->skip;
    block->skip = 0;
    return STATUS_OK;
}

enum status download_stream_read(struct download_stream *stream, void *bytes, size_t capacity,
                                 size_t *filled, struct error *err)
{
    struct converted *block = stream->converted;
    if (!block)
        return download_read(stream->download, bytes, capacity, filled, err);
    if (block->given == block->size)
        TRY(convert_block(stream, err));
    *filled = min_u64(capacity, block->size - block->given);
    memcpy(bytes, block->out + block->given, *filled);
    block->given += *filled;
    return STATUS_OK;
}

void download_stream_close(struct download_stream *stream)
{
    download_close(stream->download);
    free(stream->converted);
    stream->download = NULL;
    stream->converted = NULL;
}
