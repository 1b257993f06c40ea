/* A benchmark's buffers: filled, read and freed from its own thread, a chunk at a time. */
#pragma once

#include "bench/proxy.h"
#include "proto/bench_inputs.h"

/* Takes a buffer's next elements. A failure ends the download. */
typedef enum status stream_sink(void *context, const void *elements, size_t count,
                                struct error *err);

/* These two add to *engine_ns the time spent on the engine, which leaves out making the elements
 * and consuming them. */
MUST_USE enum status stream_upload(struct proxy *proxy, const char *name, const struct input *input,
                                   uint64_t *engine_ns, struct error *err);
MUST_USE enum status stream_download(struct proxy *proxy, const char *name, stream_sink *sink,
                                     void *context, uint64_t *engine_ns, struct error *err);

/* Frees every buffer of the benchmark. */
void stream_free_all(struct proxy *proxy);
