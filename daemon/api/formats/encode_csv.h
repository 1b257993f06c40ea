/* A source's elements as CSV, printed a block at a time on a worker. STATUS_PENDING is as in
 * engine/requests/transfer.h. */
#pragma once

#include "api/core/request.h"
#include "api/formats/download_stream.h"

struct csv_stream;

/* Borrows the source, which is open and of rank 2 at most, and the call, which it wakes. */
struct csv_stream *csv_stream_open(struct source *source, char delimiter, struct call *call);

/* Sets *filled, which with STATUS_OK is 0 only at the end. */
MUST_USE enum status csv_stream_read(struct csv_stream *stream, void *bytes, size_t capacity,
                                     size_t *filled, struct error *err);

/* Drops all of the text, and gives its length. */
MUST_USE enum status csv_stream_measure(struct csv_stream *stream, uint64_t *out,
                                        struct error *err);

/* At any time. Accepts NULL. */
void csv_stream_close(struct csv_stream *stream);
