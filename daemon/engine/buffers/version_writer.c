/* Writes a version through staging chunks. */
#include "engine/buffers/version_writer.h"

#include <assert.h>
#include <string.h>

#include "base/system/alloc.h"

/* One command zeroes this much, which is short work even for a CPU device. */
#define ZERO_BYTES (64 * MIB)

static void flush(struct stream *stream)
{
    struct version_writer *writer = CONTAINER_OF(stream, struct version_writer, stream);
    struct chunk *chunk = writer->filling;
    writer->filling = NULL;
    chunk_send(chunk, writer->version,
               command_copy(extent_part(writer->version->contents, chunk->offset, chunk->size),
                            extent_part(chunk->memory, 0, chunk->size)),
               false);
}

void version_writer_open(struct version_writer *writer, struct staging *staging,
                         const struct array_type *type, struct waiter *waiter)
{
    *writer = (struct version_writer){.version = version_create(type)};
    stream_open(&writer->stream, staging, waiter, flush);
}

enum status version_writer_write(struct version_writer *writer, const void *bytes, size_t size,
                                 size_t *taken)
{
    uint64_t total = writer->version->contents.size;
    assert(size - *taken <= total - writer->written);
    while (*taken < size) {
        if (!writer->filling)
            writer->filling = stream_take(&writer->stream, writer->written);
        struct chunk *chunk = writer->filling;
        if (!chunk)
            return stream_wait(&writer->stream);

        size_t part = min_u64(size - *taken, CHUNK_BYTES - chunk->size);
        memcpy(extent_mapped(chunk->memory) + chunk->size, (const char *)bytes + *taken, part);
        chunk->size += part;
        writer->written += part;
        *taken += part;
        if (chunk->size == CHUNK_BYTES || writer->written == total)
            flush(&writer->stream);
    }
    return STATUS_OK;
}

/* The chunks' memory goes unused, but taking them paces this like any other upload. */
enum status version_writer_zero(struct version_writer *writer)
{
    struct version *version = writer->version;
    while (writer->written < version->contents.size) {
        struct chunk *chunk = stream_take(&writer->stream, writer->written);
        if (!chunk)
            return stream_wait(&writer->stream);
        uint64_t size = min_u64(version->contents.size - writer->written, ZERO_BYTES);
        struct extent words =
            extent_part(version->contents, writer->written, round_up(size, sizeof(uint32_t)));
        chunk_send(chunk, version, command_fill(words, 0), false);
        writer->written += size;
    }
    return STATUS_OK;
}

void version_writer_close(struct version_writer *writer)
{
    stream_close(&writer->stream);
    version_release(writer->version);
}
