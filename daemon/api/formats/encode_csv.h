/* A source's elements as CSV, printed a block at a time on a worker. STATUS_PENDING is as in
 * engine/requests/transfer.h. */
#pragma once

#include "api/core/request.h"
#include "api/formats/download_stream.h"

struct csv_encoder;

/* Borrows the source, which is open and of rank 2 at most, and the call, which it wakes. */
struct csv_encoder *csv_encoder_open(struct download_stream *source, char delimiter,
                                     struct request *request);

/* Sets *filled, which with STATUS_OK is 0 only at the end. */
MUST_USE enum status csv_encoder_read(struct csv_encoder *stream, void *bytes, size_t capacity,
                                      size_t *filled, struct error *err);

/* Drops all of the text, and gives its length. */
MUST_USE enum status csv_encoder_measure(struct csv_encoder *stream, uint64_t *out,
                                         struct error *err);

/* At any time. Accepts NULL. */
void csv_encoder_close(struct csv_encoder *stream);
