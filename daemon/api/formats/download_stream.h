/* Reads a buffer's elements for a GET, in the dtype that it asks for. After STATUS_PENDING, call
 * again once the waiter is woken. */
#pragma once

#include "engine/engine.h"
#include "engine/requests/transfer.h"

/* A zeroed one is closed. */
struct download_stream {
    struct array_type type; /* After conversion. It is valid once the stream is open. */

    struct download *download;
    enum dtype stored; /* DTYPE_NONE until the contents exist. */
    struct converted *converted;
};

/* Binds the name, and waits for its contents. `dtype` is DTYPE_NONE for the buffer's own. */
MUST_USE enum status download_stream_open(struct download_stream *stream, struct engine *engine,
                                          const struct download_params *params, enum dtype dtype,
                                          struct error *err);

/* Narrows it to a range of the bytes that would be read. Only before the first read, and the
 * caller reads no more than `size`. */
void download_stream_select(struct download_stream *stream, uint64_t offset, uint64_t size);

/* Sets *filled, which with STATUS_OK is 0 only at the end. */
MUST_USE enum status download_stream_read(struct download_stream *stream, void *bytes,
                                          size_t capacity, size_t *filled, struct error *err);

void download_stream_close(struct download_stream *stream);
