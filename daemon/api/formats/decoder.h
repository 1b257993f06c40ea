/* The formats of a PUT's body. Each decoder turns a stream of bytes into elements for an
 * upload_stream, on the loop thread. A step that returns STATUS_PENDING is repeated. */
#pragma once

#include "api/formats/upload_stream.h"

struct decoder {
    size_t state_size; /* Each step gets this many bytes of state, zeroed at first. */
    /* Refuses what the request's headers rule out, and never waits. May be NULL. */
    enum status (*check)(const struct upload_stream *stream, struct error *err);
    /* Takes bytes split anywhere: all of them, or *taken (at first 0) with STATUS_PENDING. If this
     * is NULL, the body is gathered in the request's held_body, within the limit that `check` sets.
     */
    enum status (*write)(void *state, struct upload_stream *stream, const char *bytes, size_t size,
                         size_t *taken, struct error *err);
    /* Runs after the last byte. It leaves the stream open and ready for upload_stream_finish. */
    enum status (*finish)(void *state, struct upload_stream *stream, struct error *err);
    /* Adds fields to the reply that say how the body was read. May be NULL. */
    void (*describe)(const void *state, struct text *out);
};

extern const struct decoder csv_decoder, json_decoder, npy_decoder, raw_decoder;
extern const struct decoder zeros_decoder; /* For no body at all. */
