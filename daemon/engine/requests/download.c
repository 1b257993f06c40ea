/* Reads one version, fetching a few chunks ahead of the reader. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "engine/buffers/staging.h"
#include "engine/internal.h"
#include "engine/requests/transfer.h"
#include "engine/requests/transpose_job.h"

struct download {
    struct engine *engine;
    struct stream stream;
    char *name;
    bool column_major;
    struct array_type type;
    uint64_t tag;

    struct version *version;
    struct job *transposition; /* Which writes `version`. */
    uint64_t read;             /* Offsets in the buffer: of the reader's next byte, */
    uint64_t fetched;          /* of the first that no chunk has, */
    uint64_t end;              /* and past the last that is wanted. */
};

/* A version never changes, so what is dropped can simply be fetched again. */
static void drop_read_ahead(struct stream *stream)
{
    struct download *download = CONTAINER_OF(stream, struct download, stream);
    stream_drop_all(stream);
    download->fetched = download->read;
    wait_list_wake(&stream->chunk_returned);
}

struct download *download_open_version(struct engine *engine, struct version *version,
                                       struct waiter *waiter)
{
    struct download *download = NEW(struct download);
    download->engine = engine;
    engine->transfers++;
    stream_open(&download->stream, engine->staging, waiter, drop_read_ahead);
    download->version = version_ref(version);
    download->end = array_bytes(&version->type);
    return download;
}

enum status download_open(struct engine *engine, const struct download_params *params,
                          struct download **out, struct error *err)
{
    TRY(engine_check_ready(engine, err));
    struct version *version = NULL;
    TRY(store_require(&engine->store, params->namespace, params->name, &version, err));
    *out = download_open_version(engine, version, params->waiter);
    (*out)->name = alloc_string(params->name);
    (*out)->column_major = params->column_major;
    return STATUS_OK;
}

static enum status await_contents(struct download *download, struct error *err)
{
    struct waiter *waiter = download->stream.waiter;
    version_fall_back(&download->version);
    struct version *version = download->version;
    if (!version || (version->absent && version->state == VERSION_READY))
        return error_set(
            err, STATUS_NOT_FOUND,
            "there is no buffer \"%s\": the request or job that was to create it did not",
            download->name);
    TRY(version_check_valid(version, download->name, err));
    if (version->state != VERSION_READY) {
        waiter_join(waiter, &version->waiters);
        return STATUS_PENDING;
    }
    download->type = version->type;
    download->tag = version_tag(version);
    download->end = array_bytes(&version->type);
    return STATUS_OK;
}

/* The transpose has a name only for a moment, in a namespace that no client can choose. */
static enum status start_transposition(struct download *download, struct error *err)
{
    static const char namespace[] = "(downloads)", name[] = "transpose";
    struct store *store = &download->engine->store;
    TRY(transposition_submit(download->engine, download->version, namespace, name, DURABILITY_NONE,
                             &download->transposition, err));
    struct version *transpose = store_find(store, namespace, name);
    if (transpose) { /* Else the job has failed already. */
        version_release(download->version);
        download->version = version_ref(transpose);
        store_remove(store, namespace, name);
    }
    return STATUS_OK;
}

enum status download_prepare(struct download *download, struct array_type *out, struct error *err)
{
    TRY(engine_check_ready(download->engine, err));
    waiter_leave(download->stream.waiter);
    if (!download->transposition) {
        TRY(await_contents(download, err));
        if (download->column_major && download->type.shape.rank > 1)
            TRY(start_transposition(download, err));
    }
    if (download->transposition)
        TRY(transposition_await(download->transposition, download->stream.waiter, err));
    *out = download->type;
    return STATUS_OK;
}

uint64_t download_tag(const struct download *download)
{
    return download->tag;
}

void download_select(struct download *download, uint64_t offset, uint64_t size)
{
    assert(download->fetched == 0 && offset <= download->end && size <= download->end - offset);
    download->read = offset;
    download->fetched = offset;
    download->end = offset + size;
}

static void fetch_ahead(struct download *download)
{
    while (download->fetched < download->end) {
        struct chunk *chunk = stream_take(&download->stream, download->fetched);
        if (!chunk)
            return;
        chunk->size = min_u64(download->end - download->fetched, CHUNK_BYTES);
        download->fetched += chunk->size;
        chunk_send(
            chunk, download->version,
            command_copy(extent_part(chunk->memory, 0, chunk->size),
                         extent_part(download->version->contents, chunk->offset, chunk->size)),
            true);
    }
}

enum status download_read(struct download *download, void *bytes, size_t capacity, size_t *filled,
                          struct error *err)
{
    *filled = 0;
    if (download->read == download->end)
        return STATUS_OK;
    TRY(engine_check_device(download->engine, err));
    fetch_ahead(download);
    struct chunk *chunk = TAILQ_FIRST(&download->stream.chunks);
    if (!chunk || chunk->in_flight)
        return stream_wait(&download->stream);

    size_t start = download->read - chunk->offset;
    *filled = min_u64(capacity, chunk->size - start);
    memcpy(bytes, extent_mapped(chunk->memory) + start, *filled);
    download->read += *filled;
    if (start + *filled == chunk->size) {
        chunk_drop(chunk);
        fetch_ahead(download);
    }
    return STATUS_OK;
}

void download_close(struct download *download)
{
    if (!download)
        return;
    download->engine->transfers--;
    stream_close(&download->stream);
    if (download->transposition)
        job_cancel(download->transposition);
    job_release(download->transposition);
    version_release(download->version);
    free(download->name);
    free(download);
}
