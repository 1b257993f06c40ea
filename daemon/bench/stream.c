#include "bench/stream.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/numeric.h"
#include "engine/buffers.h"
#include "engine/transfer.h"
#include "proto/name.h"

/* Large enough to hide the trip between threads, and small enough not to hold up the loop. */
#define CHUNK_BYTES (4 * MIB)

struct stream {
    struct proxy *proxy;
    const char *name;
    struct array_type type;
    struct upload *upload; /* One of these two. */
    struct download *download;
    char *chunk;
    size_t filled, sent; /* Bytes of the chunk. */
    uint64_t engine_ns;
};

static enum status open_upload(const struct call *call)
{
    struct stream *stream = call->context;
    struct upload_params params = {
        .namespace = BENCH_NAMESPACE,
        .name = stream->name,
        .type = stream->type,
        .waiter = call->waiter,
    };
    return upload_open(call->engine, &params, &stream->upload, call->err);
}

static enum status write_chunk(const struct call *call)
{
    struct stream *stream = call->context;
    size_t taken = 0;
    enum status status = upload_write(stream->upload, stream->chunk + stream->sent,
                                      stream->filled - stream->sent, &taken, call->err);
    stream->sent += taken;
    return status;
}

static enum status commit_upload(const struct call *call)
{
    struct stream *stream = call->context;
    bool replaced;
    return upload_commit(stream->upload, &replaced, call->err);
}

static enum status open_download(const struct call *call)
{
    struct stream *stream = call->context;
    struct download_params params = {
        .namespace = BENCH_NAMESPACE,
        .name = stream->name,
        .waiter = call->waiter,
    };
    if (!stream->download)
        TRY(download_open(call->engine, &params, &stream->download, call->err));
    return download_prepare(stream->download, &stream->type, call->err);
}

static enum status read_chunk(const struct call *call)
{
    struct stream *stream = call->context;
    return download_read(stream->download, stream->chunk, CHUNK_BYTES, &stream->filled, call->err);
}

static enum status close_transfer(const struct call *call)
{
    struct stream *stream = call->context;
    upload_close(stream->upload);
    download_close(stream->download);
    return STATUS_OK;
}

static enum status timed_call(struct stream *stream, proxy_step *step, struct error *err)
{
    uint64_t start_ns = clock_ns();
    enum status status = proxy_call(stream->proxy, step, stream, err);
    stream->engine_ns += clock_ns() - start_ns;
    return status;
}

static enum status send_input(struct stream *stream, const struct input *input, struct error *err)
{
    stream->type = input->type;
    TRY(timed_call(stream, open_upload, err));
    size_t element_bytes = dtype_size(input->type.dtype);
    uint64_t total = shape_count(&input->type.shape);
    for (uint64_t first = 0; first < total; first += CHUNK_BYTES / element_bytes) {
        size_t count = min_u64(total - first, CHUNK_BYTES / element_bytes);
        input_fill(input, first, count, stream->chunk);
        stream->filled = count * element_bytes;
        stream->sent = 0;
        TRY(timed_call(stream, write_chunk, err));
    }
    return timed_call(stream, commit_upload, err);
}

static enum status receive(struct stream *stream, stream_sink *sink, void *context,
                           struct error *err)
{
    TRY(timed_call(stream, open_download, err));
    for (;;) {
        TRY(timed_call(stream, read_chunk, err));
        if (stream->filled == 0)
            return STATUS_OK;
        TRY(sink(context, stream->chunk, stream->filled / dtype_size(stream->type.dtype), err));
    }
}

static struct stream stream_begin(struct proxy *proxy, const char *name)
{
    return (struct stream){.proxy = proxy, .name = name, .chunk = alloc_zeroed(CHUNK_BYTES, 1)};
}

static void stream_end(struct stream *stream, uint64_t *engine_ns)
{
    proxy_insist(stream->proxy, close_transfer, stream);
    free(stream->chunk);
    *engine_ns += stream->engine_ns;
}

enum status stream_upload(struct proxy *proxy, const char *name, const struct input *input,
                          uint64_t *engine_ns, struct error *err)
{
    struct stream stream = stream_begin(proxy, name);
    enum status status = send_input(&stream, input, err);
    stream_end(&stream, engine_ns);
    return status;
}

enum status stream_download(struct proxy *proxy, const char *name, stream_sink *sink, void *context,
                            uint64_t *engine_ns, struct error *err)
{
    struct stream stream = stream_begin(proxy, name);
    enum status status = receive(&stream, sink, context, err);
    stream_end(&stream, engine_ns);
    return status;
}

static enum status delete_buffers(const struct call *call)
{
    struct buffer_info first;
    while (buffer_list(call->engine, BENCH_NAMESPACE, "", &first, 1) > 0) {
        char name[NAME_MAX_LENGTH + 1];
        snprintf(name, sizeof name, "%s", first.name);
        if (buffer_delete(call->engine, BENCH_NAMESPACE, name, call->err) != STATUS_OK)
            break; /* The engine is stopping, and frees them itself. */
    }
    return STATUS_OK;
}

void stream_free_all(struct proxy *proxy)
{
    proxy_insist(proxy, delete_buffers, NULL);
}
