/* A benchmark's buffers: filled, read and freed from its own thread, a chunk at a time. */
#pragma once

#include "bench/harness/engine_client.h"
#include "proto/bench/inputs.h"

/* A buffer to upload. */
struct bench_buffer {
    const char *name;
    struct input input;
    bool zeros;      /* It starts as zeros, for a user's kernel to write in place. */
    double *columns; /* Unless NULL, its elements as column-major f64. */
};

/* Takes a buffer's next elements. A failure ends the download. */
typedef enum status buffer_io_sink(void *context, const void *elements, size_t count,
                                   struct error *err);

/* A request to read a buffer's elements as f64. */
struct buffer_io_reading {
    const char *name;
    struct array_type type; /* The type that the buffer must have. */
    bool column_major;
    buffer_io_sink *sink;
    void *context;
};

/* These add to *engine_ns the time spent on the engine, which leaves out making the elements and
 * consuming them. For column-major data it includes converting them from or to f64. engine_ns may
 * be NULL. */
MUST_USE enum status buffer_io_upload(struct engine_client *client,
                                      const struct bench_buffer *buffer, uint64_t *engine_ns,
                                      struct error *err);
MUST_USE enum status buffer_io_download(struct engine_client *client, const char *name,
                                        buffer_io_sink *sink, void *context, uint64_t *engine_ns,
                                        struct error *err);
MUST_USE enum status buffer_io_read(struct engine_client *client,
                                    const struct buffer_io_reading *reading, uint64_t *engine_ns,
                                    struct error *err);

/* Gives the benchmark a copy of a client's buffer, under the same name. */
MUST_USE enum status buffer_io_copy(struct engine_client *client, const char *namespace,
                                    const char *name, struct error *err);

/* Frees every buffer of the benchmark. */
void buffer_io_free_all(struct engine_client *client);
