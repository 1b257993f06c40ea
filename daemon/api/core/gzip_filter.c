/* Unpacks a gzip body with zlib as it arrives, a block at a time. What follows the filter applies
 * its limits to the unpacked bytes, so a body that expands without end is refused at those. */
#define ZLIB_CONST
#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

#include "api/core/body_filter.h"
#include "api/core/request.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"

#define BLOCK_BYTES (32 * KIB)
/* This is about a millisecond of work, after which the request yields to others. */
#define BYTES_PER_YIELD (256 * KIB)

/* Empty members and blocks unpack to nothing, so no later limit would see them. A file may exceed
 * MAX_PACKED_RATIO times its contents by this much; one with a member for each row stays within. */
#define SPARE_PACKED_BYTES MIB

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, MAX_PACKED_RATIO = 16 };

struct inflater {
    z_stream stream;
    bool member_ended;
    bool block_was_full; /* So zlib may have more output, even without more input. */
    size_t bytes_since_yield;
    uint64_t packed_bytes, unpacked_bytes; /* Of all members. */
    size_t block_size, block_sent;
    unsigned char block[BLOCK_BYTES];
};

/* How compressed files start. gzip is first, and is the only one that is read. Its reserved flags
 * and extra flags are checked too, so that other files are all but never taken for it. */
static const struct magic {
    const char *tool;
    unsigned char wanted[GZIP_HEADER_SIZE], mask[GZIP_HEADER_SIZE];
} magics[] = {
    {"gzip", {0x1F, 0x8B, Z_DEFLATED}, {0xFF, 0xFF, 0xFF, 0xE0, [8] = 0xF9}},
    {"bzip2", {'B', 'Z', 'h', '0', '1', 'A', 'Y'}, {0xFF, 0xFF, 0xFF, 0xF0, 0xFF, 0xFF, 0xFF}},
    {"xz", {0xFD, '7', 'z', 'X', 'Z', 0}, {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}},
    {"zstd", {0x28, 0xB5, 0x2F, 0xFD}, {0xFF, 0xFF, 0xFF, 0xFF, 0x08}},
};

/* Returns the first magic that these bytes could be the start of, or NULL. */
static const struct magic *find_magic(const unsigned char *head, size_t size)
{
    size = min_u64(size, GZIP_HEADER_SIZE);
    for (const struct magic *magic = magics; magic < magics + COUNT_OF(magics); magic++) {
        size_t i = 0;
        while (i < size && (head[i] & magic->mask[i]) == magic->wanted[i])
            i++;
        if (i == size)
            return magic;
    }
    return NULL;
}

static enum status check_magic(struct gzip_filter *filter, const unsigned char *bytes, size_t size,
                               size_t *taken, struct error *err)
{
    if (filter->head_size == 0 && !find_magic(bytes, size)) {
        filter->mode = GZIP_OFF;
        return STATUS_OK;
    }
    *taken = min_u64(size, GZIP_HEADER_SIZE - filter->head_size);
    memcpy(filter->head + filter->head_size, bytes, *taken);
    filter->head_size += *taken;
    const struct magic *magic = find_magic(filter->head, filter->head_size);
    if (magic && filter->head_size < GZIP_HEADER_SIZE)
        return STATUS_OK;
    if (magic && magic != magics)
        return error_set(err, STATUS_UNSUPPORTED_ENCODING,
                         "the body is compressed with %s, and only gzip is read; unpack it first "
                         "with %s -d, or add format=raw if it is a buffer's raw bytes",
                         magic->tool, magic->tool);
    filter->mode = magic ? GZIP_ON : GZIP_OFF;
    return STATUS_OK;
}

static enum status refuse(const struct gzip_filter *filter, const char *fault, struct error *err)
{
    return error_set(err, STATUS_BAD_REQUEST,
                     "the body %s, but cannot be unpacked (%s); compress it again and send it "
                     "with curl -T, or %s",
                     filter->head_size ? "starts as a gzip file" : "has Content-Encoding: gzip",
                     fault,
                     filter->head_size ? "add format=raw if it is a buffer's raw bytes"
                                       : "leave the header out if it is not compressed");
}

static enum status start(struct gzip_filter *filter, struct request *request, struct error *err)
{
    filter->inflater = NEW(struct inflater);
    request->body_length = LENGTH_UNKNOWN;
    if (inflateInit2(&filter->inflater->stream, GZIP_WINDOW_BITS) != Z_OK)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory to unpack the body");
    return STATUS_OK;
}

static enum status send_block(struct inflater *inflater, struct request *request,
                              body_write_fn *next, struct error *err)
{
    size_t left = inflater->block_size - inflater->block_sent, taken = 0;
    if (left == 0)
        return STATUS_OK;
    enum status status = next(request, inflater->block + inflater->block_sent, left, &taken, err);
    inflater->block_sent += status == STATUS_OK ? left : taken;
    return status;
}

/* A gzip file may have several members, as cat and bgzip make. */
static enum status fill_block(struct gzip_filter *filter, const unsigned char *bytes, size_t size,
                              size_t *taken, struct error *err)
{
    struct inflater *inflater = filter->inflater;
    z_stream *stream = &inflater->stream;
    if (inflater->member_ended)
        inflateReset(stream);
    stream->next_in = bytes + *taken;
    stream->avail_in = (uInt)min_u64(size - *taken, BLOCK_BYTES);
    stream->next_out = inflater->block;
    stream->avail_out = BLOCK_BYTES;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return refuse(filter, stream->msg ? stream->msg : zError(result), err);

    size_t consumed = (size_t)(stream->next_in - bytes) - *taken;
    *taken += consumed;
    inflater->member_ended = result == Z_STREAM_END;
    inflater->block_was_full = stream->avail_out == 0 && !inflater->member_ended;
    inflater->block_size = BLOCK_BYTES - stream->avail_out;
    inflater->block_sent = 0;
    inflater->bytes_since_yield += max_u64(inflater->block_size, consumed);
    inflater->packed_bytes += consumed;
    inflater->unpacked_bytes += inflater->block_size;
    if (inflater->packed_bytes <= SPARE_PACKED_BYTES + MAX_PACKED_RATIO * inflater->unpacked_bytes)
        return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "%" PRIu64 " bytes of gzip unpack to only %" PRIu64
                     ", and gzip may be at most "
                     "%s more than %d times its contents; unpack it and compress it again",
                     inflater->packed_bytes, inflater->unpacked_bytes,
                     size_text(SPARE_PACKED_BYTES).chars, MAX_PACKED_RATIO);
}

static enum status pass_on(struct gzip_filter *filter, struct request *request, body_write_fn *next,
                           const unsigned char *bytes, size_t size, size_t *taken,
                           struct error *err)
{
    if (filter->mode == GZIP_OFF) {
        size_t part = 0;
        enum status status =
            *taken < size ? next(request, bytes + *taken, size - *taken, &part, err) : STATUS_OK;
        *taken = status == STATUS_OK ? size : *taken + part;
        return status;
    }
    if (!filter->inflater)
        TRY(start(filter, request, err));
    struct inflater *inflater = filter->inflater;
    TRY(send_block(inflater, request, next, err));
    while (*taken < size || inflater->block_was_full) {
        if (inflater->bytes_since_yield >= BYTES_PER_YIELD) {
            inflater->bytes_since_yield = 0;
            return request_yield(request);
        }
        TRY(fill_block(filter, bytes, size, taken, err));
        TRY(send_block(inflater, request, next, err));
    }
    return STATUS_OK;
}

static enum status send_head(struct gzip_filter *filter, struct request *request,
                             body_write_fn *next, struct error *err)
{
    if (filter->head_sent == filter->head_size)
        return STATUS_OK;
    return pass_on(filter, request, next, filter->head, filter->head_size, &filter->head_sent, err);
}

enum status gzip_filter_write(struct gzip_filter *filter, struct request *request,
                              body_write_fn *next, const void *bytes, size_t size, size_t *taken,
                              struct error *err)
{
    if (filter->mode == GZIP_BY_MAGIC)
        TRY(check_magic(filter, bytes, size, taken, err));
    if (filter->mode == GZIP_BY_MAGIC)
        return STATUS_OK;
    TRY(send_head(filter, request, next, err));
    return pass_on(filter, request, next, bytes, size, taken, err);
}

enum status gzip_filter_finish(struct gzip_filter *filter, struct request *request,
                               body_write_fn *next, struct error *err)
{
    if (filter->mode == GZIP_BY_MAGIC)
        filter->mode = GZIP_OFF;
    TRY(send_head(filter, request, next, err));
    if (!filter->inflater)
        return STATUS_OK;
    TRY(pass_on(filter, request, next, filter->head, 0, &(size_t){0}, err));
    return filter->inflater->member_ended ? STATUS_OK : refuse(filter, "it is cut short", err);
}

void gzip_filter_free(struct gzip_filter *filter)
{
    if (filter->inflater)
        inflateEnd(&filter->inflater->stream);
    free(filter->inflater);
    *filter = (struct gzip_filter){0};
}
