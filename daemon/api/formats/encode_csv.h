/* Prints a download's elements as CSV, a block at a time, on a worker. After STATUS_PENDING, call
 * again once the request is woken. */
#pragma once

#include "api/core/request.h"
#include "api/formats/download_stream.h"

struct csv_encoder;

/* Borrows the download, which must be open and of rank 2 at most, and the request, through
 * whose request_work it prints. */
struct csv_encoder *csv_encoder_open(struct download_stream *download, char delimiter,
                                     struct request *request);

/* Sets *filled, which with STATUS_OK is 0 only at the end. */
MUST_USE enum status csv_encoder_read(struct csv_encoder *encoder, void *bytes, size_t capacity,
                                      size_t *filled, struct error *err);

/* Prints all of the text only to add its length to *length. */
MUST_USE enum status csv_encoder_measure(struct csv_encoder *encoder, uint64_t *length,
                                         struct error *err);

/* Accepts NULL. */
void csv_encoder_close(struct csv_encoder *encoder);
