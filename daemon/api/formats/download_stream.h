/* Where a GET's elements come from: a download, and the conversion that was asked for, if any.
 * STATUS_PENDING is as in engine/requests/transfer.h. */
#pragma once

#include "engine/engine.h"
#include "engine/requests/transfer.h"

/* A zeroed one is closed. */
struct download_stream {
    struct array_type type; /* As it is read; valid once download_stream_open has succeeded. */

    struct download *download;
    enum dtype stored; /* DTYPE_NONE until the contents exist. */
    struct converted *converted;
};

/* Binds the name, and waits for its contents. `dtype` is DTYPE_NONE for the buffer's own. */
MUST_USE enum status download_stream_open(struct download_stream *source, struct engine *engine,
                                          const struct download_params *params, enum dtype dtype,
                                          struct error *err);

/* Narrows it to a range of the bytes that would be read. Only before the first read, and the
 * caller reads no more than `size`. */
void download_stream_select(struct download_stream *source, uint64_t offset, uint64_t size);

/* Sets *filled, which with STATUS_OK is 0 only at the end. */
MUST_USE enum status download_stream_read(struct download_stream *source, void *bytes,
                                          size_t capacity, size_t *filled, struct error *err);

void download_stream_close(struct download_stream *source);
