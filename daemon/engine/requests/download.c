/* A download: binds a name, waits for its contents, transposes them if asked, and reads them. */
#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "engine/buffers/version_reader.h"
#include "engine/requests/buffer_service.h"
#include "engine/requests/transfer.h"
#include "engine/requests/transpose_job.h"

struct download {
    const struct buffer_service *service;
    struct version_reader reader;
    char *name;
    bool column_major;
    struct array_type type;
    uint64_t tag;
    struct job *transpose; /* The job that writes the reader's version, or NULL. */
};

enum status download_open(const struct buffer_service *service,
                          const struct download_params *params, struct download **out,
                          struct error *err)
{
    TRY(health_check_ready(service->health, err));
    struct version *version = NULL;
    TRY(store_require(service->store, params->namespace, params->name, &version, err));
    *out = NEW(struct download);
    **out = (struct download){.service = service,
                              .name = alloc_string(params->name),
                              .column_major = params->column_major};
    version_reader_open(&(*out)->reader, service->staging, service->health, version,
                        params->waiter);
    return STATUS_OK;
}

static enum status await_contents(struct download *download, struct waiter *waiter,
                                  struct error *err)
{
    version_fall_back(&download->reader.version);
    struct version *version = download->reader.version;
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
    download->reader.end = array_bytes(&version->type);
    return STATUS_OK;
}

enum status download_prepare(struct download *download, struct array_type *out, struct error *err)
{
    struct waiter *waiter = download->reader.stream.waiter;
    TRY(health_check_ready(download->service->health, err));
    waiter_leave(waiter);
    if (!download->transpose) {
        TRY(await_contents(download, waiter, err));
        /* In a namespace of its own, the job does not wait for the client's earlier jobs. */
        if (download->column_major && download->type.shape.rank > 1)
            TRY(transpose_job_submit(download->service->submitter, "(downloads)", NULL,
                                     DURABILITY_NONE, &download->reader.version,
                                     &download->transpose, err));
    }
    if (download->transpose)
        TRY(transpose_job_await(download->transpose, waiter, err));
    *out = download->type;
    return STATUS_OK;
}

uint64_t download_tag(const struct download *download)
{
    return download->tag;
}

void download_select(struct download *download, uint64_t offset, uint64_t size)
{
    struct version_reader *reader = &download->reader;
    assert(reader->fetched == 0 && offset <= reader->end && size <= reader->end - offset);
    reader->read = reader->fetched = offset;
    reader->end = offset + size;
}

enum status download_read(struct download *download, void *bytes, size_t capacity, size_t *filled,
                          struct error *err)
{
    return version_reader_read(&download->reader, bytes, capacity, filled, err);
}

void download_close(struct download *download)
{
    if (!download)
        return;
    version_reader_close(&download->reader);
    if (download->transpose)
        job_cancel(download->transpose);
    job_release(download->transpose);
    free(download->name);
    free(download);
}
