/* Where a GET's elements come from. */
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

enum status download_stream_open(struct download_stream *source, struct engine *engine,
                                 const struct download_params *params, enum dtype dtype,
                                 struct error *err)
{
    if (source->stored != DTYPE_NONE)
        return STATUS_OK;
    if (!source->download)
        TRY(download_open(engine_buffers(engine), params, &source->download, err));
    TRY(download_prepare(source->download, &source->type, err));

    source->stored = source->type.dtype;
    if (dtype != DTYPE_NONE && dtype != source->stored) {
        source->type.dtype = dtype;
        source->converted = NEW(struct converted);
    }
    return STATUS_OK;
}

void download_stream_select(struct download_stream *source, uint64_t offset, uint64_t size)
{
    if (!source->converted) {
        download_select(source->download, offset, size);
        return;
    }
    uint64_t width = dtype_size(source->type.dtype), stored_width = dtype_size(source->stored);
    uint64_t first = offset / width, end = divide_up(offset + size, width);
    download_select(source->download, first * stored_width, (end - first) * stored_width);
    source->converted->skip = offset % width;
}

static enum status convert_block(struct download_stream *source, struct error *err)
{
    struct converted *block = source->converted;
    size_t width = dtype_size(source->stored), filled;
    TRY(download_read(source->download, block->in, BLOCK_ELEMENTS * width, &filled, err));
    dtype_convert(block->out, source->type.dtype, block->in, source->stored, filled / width);
    block->size = filled / width * dtype_size(source->type.dtype);
    block->given = block->skip;
    block->skip = 0;
    return STATUS_OK;
}

enum status download_stream_read(struct download_stream *source, void *bytes, size_t capacity,
                                 size_t *filled, struct error *err)
{
    struct converted *block = source->converted;
    if (!block)
        return download_read(source->download, bytes, capacity, filled, err);
    if (block->given == block->size)
        TRY(convert_block(source, err));
    *filled = min_u64(capacity, block->size - block->given);
    memcpy(bytes, block->out + block->given, *filled);
    block->given += *filled;
    return STATUS_OK;
}

void download_stream_close(struct download_stream *source)
{
    download_close(source->download);
    free(source->converted);
    source->download = NULL;
    source->converted = NULL;
}
