/* Fills a version that has no name yet, and names it only once it is whole. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/entropy.h"
#include "base/system/numeric.h"
#include "engine/buffers/staging.h"
#include "engine/internal.h"
#include "engine/requests/transfer.h"
#include "engine/requests/transpose_job.h"
#include "proto/text/text.h"

/* Zeroed by one command: short work even for a CPU device. */
#define ZERO_BYTES (64 * MIB)

struct upload {
    struct engine *engine;
    struct account *account;
    uint64_t token;
    struct stream stream;
    char *namespace;
    char *name;
    bool column_major;
    bool zeros;
    bool restores;
    uint64_t ttl_ns;
    enum durability durability; /* As asked. */
    uint64_t first_later_job;   /* It waits for memory only on the jobs before this one. */

    struct version *version;
    uint64_t written;
    struct chunk *filling;
    bool committed, replaced, durable;
    uint64_t named_ttl_ns; /* As asked, or as the name had it before. */
    uint64_t tag;
    struct commit *change; /* Of several uploads, the first has it. */
    struct job *transposition;
};

static void flush(struct stream *stream)
{
    struct upload *upload = CONTAINER_OF(stream, struct upload, stream);
    struct chunk *chunk = upload->filling;
    upload->filling = NULL;
    chunk_send(chunk, upload->version,
               command_copy(extent_part(upload->version->contents, chunk->offset, chunk->size),
                            extent_part(chunk->memory, 0, chunk->size)),
               false);
}

static struct memory_claim claim_of(const struct upload *upload)
{
    const struct tenant *tenant = tenant_find(&upload->engine->tenants, upload->namespace);
    return (struct memory_claim){.backlogs = tenant ? &tenant->backlogs : NULL,
                                 .account = upload->account,
                                 .token = upload->token,
                                 .sequence = upload->first_later_job,
                                 .bytes = array_bytes(&upload->version->type),
                                 .waiter = upload->stream.waiter};
}

/* Waits for earlier jobs, if they need the memory or could make room in the quota. */
static enum status await_share(struct upload *upload, const struct memory_claim *claim,
                               struct error *err)
{
    struct scheduler *scheduler = &upload->engine->scheduler;
    if (!scheduler_await_room(scheduler, claim))
        return STATUS_PENDING;
    enum status status =
        account_check_memory(upload->account, "this buffer", block_cost(claim->bytes), err);
    if (status == STATUS_OK)
        status = account_check_buffers(upload->account, "this request", 1,
                                       upload->engine->limits.buffers, err);
    if (status != STATUS_OK && !scheduler_await_quota(scheduler, claim))
        return STATUS_PENDING;
    return status;
}

static enum status claim_memory(struct upload *upload, struct error *err)
{
    struct engine *engine = upload->engine;
    struct version *version = upload->version;
    struct waiter *waiter = upload->stream.waiter;
    TRY(upload->committed ? engine_check_device(engine, err) : engine_check_ready(engine, err));
    if (version->state != VERSION_PLANNED)
        return STATUS_OK;

    uint64_t size = array_bytes(&version->type);
    const struct memory_claim claim = claim_of(upload);
    if (!upload->restores)
        TRY(await_share(upload, &claim, err));
    enum status status = pool_take(engine->memory, size, waiter, &version->block, err);
    if (status == STATUS_OUT_OF_MEMORY && !scheduler_await_device(&engine->scheduler, &claim))
        return STATUS_PENDING;
    TRY(status);
    block_charge(&version->block, upload->account, block_cost(size));
    version->contents = extent_part(version->block.extent, 0, size);
    version_enter(version, VERSION_WRITING);
    return STATUS_OK;
}

enum status upload_check_room(struct engine *engine, const char *namespace, const char *what,
                              uint64_t total, uint64_t largest, struct error *err)
{
    TRY(engine_check_ready(engine, err));
    TRY(account_check_quota(engine_account(engine, namespace), what, total, err));
    return pool_check(engine->memory, what, total, largest, err);
}

enum status upload_open(struct engine *engine, const struct upload_params *params,
                        struct upload **out, struct error *err)
{
    uint64_t size = array_bytes(&params->type);
    if (!params->restores)
        TRY(upload_check_room(engine, params->namespace, "this buffer", size, size, err));
    if (params->durability == DURABILITY_ON_DISK && !engine->state_dir)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the daemon has no state directory for durable buffers; start it with "
                         "--state-dir, or leave out durable=true");

    struct upload *upload = NEW(struct upload);
    upload->engine = engine;
    engine->transfers++;
    upload->account = engine_account(engine, params->namespace);
    stream_open(&upload->stream, engine->staging, params->waiter, flush);
    upload->namespace = alloc_string(params->namespace);
    upload->name = alloc_string(params->name);
    upload->column_major = params->column_major && !params->zeros && params->type.shape.rank > 1;
    upload->token = params->token;
    upload->ttl_ns = params->ttl_ns;
    upload->durability = params->durability;
    upload->zeros = params->zeros;
    upload->restores = params->restores;
    upload->first_later_job = engine->job_table.next_sequence;

    struct array_type stored = params->type;
    for (unsigned i = 0; upload->column_major && i < stored.shape.rank; i++)
        stored.shape.dims[i] = params->type.shape.dims[stored.shape.rank - 1 - i];
    upload->version = version_create(&stored);
    *out = upload;
    return STATUS_OK;
}

enum status upload_write(struct upload *upload, const void *bytes, size_t size, size_t *taken,
                         struct error *err)
{
    *taken = 0;
    if (size == 0)
        return STATUS_OK;
    TRY(claim_memory(upload, err));
    uint64_t total = upload->version->contents.size;
    assert(!upload->zeros && size <= total - upload->written);

    while (*taken < size) {
        if (!upload->filling)
            upload->filling = stream_take(&upload->stream, upload->written);
        struct chunk *chunk = upload->filling;
        if (!chunk)
            return stream_wait(&upload->stream);

        size_t part = min_u64(size - *taken, CHUNK_BYTES - chunk->size);
        memcpy(extent_mapped(chunk->memory) + chunk->size, (const char *)bytes + *taken, part);
        chunk->size += part;
        upload->written += part;
        *taken += part;
        if (chunk->size == CHUNK_BYTES || upload->written == total)
            flush(&upload->stream);
    }
    return STATUS_OK;
}

/* The chunks' memory goes unused, but taking them paces this as it does any other upload. */
static enum status write_zeros(struct upload *upload)
{
    struct version *version = upload->version;
    while (upload->written < version->contents.size) {
        struct chunk *chunk = stream_take(&upload->stream, upload->written);
        if (!chunk)
            return stream_wait(&upload->stream);
        uint64_t size = min_u64(version->contents.size - upload->written, ZERO_BYTES);
        struct extent words =
            extent_part(version->contents, upload->written, round_up(size, sizeof(uint32_t)));
        chunk_send(chunk, version, command_fill(words, 0), false);
        upload->written += size;
    }
    return STATUS_OK;
}

static enum status send_rest(struct upload *upload, struct error *err)
{
    TRY(claim_memory(upload, err));
    if (upload->zeros)
        TRY(write_zeros(upload));
    assert(upload->written == upload->version->contents.size);
    upload->version->uploaded = true;
    version_settle_upload(upload->version);
    return STATUS_OK;
}

/* Puts the transpose in the version's place. It has a random name, and only for a moment. */
static enum status finish_transposed(struct upload *upload, struct error *err)
{
    struct store *store = &upload->engine->store;
    if (!upload->transposition) {
        TRY(send_rest(upload, err));
        struct phrase random = phrase("transpose.%016" PRIx64, entropy_u64());
        const char *name = random.chars;
        TRY(transposition_submit(upload->engine, upload->version, upload->namespace, name,
                                 DURABILITY_NONE, &upload->transposition, err));
        struct version *transpose = store_find(store, upload->namespace, name);
        if (transpose) { /* Else the job has failed already. */
            version_release(upload->version);
            upload->version = version_ref(transpose);
            store_remove(store, upload->namespace, name);
        }
    }
    TRY(transposition_await(upload->transposition, upload->stream.waiter, err));
    upload->version->uploaded = true;
    upload->column_major = false;
    return STATUS_OK;
}

enum status upload_finish(struct upload *upload, struct error *err)
{
    if (upload->column_major)
        return finish_transposed(upload, err);
    TRY(send_rest(upload, err));
    return upload->stream.chunk_count > 0 ? stream_wait(&upload->stream) : STATUS_OK;
}

static bool needs_disk(const struct upload *upload)
{
    return upload->durability == DURABILITY_ON_DISK ||
           store_needs_commit(&upload->engine->store, upload->namespace, upload->name);
}

static enum durability durability_to_ask(const struct upload *upload)
{
    return needs_disk(upload) ? upload->durability : DURABILITY_NONE;
}

/* Once the name has its new version, or has lost it again to a transposition that failed. */
static void note_named(struct upload *upload)
{
    struct store *store = &upload->engine->store;
    if (upload->ttl_ns)
        store_set_ttl(store, upload->namespace, upload->name, upload->ttl_ns);
    struct version *version = store_find(store, upload->namespace, upload->name);
    upload->durable = version && version->durability == DURABILITY_ON_DISK;
    upload->named_ttl_ns = version ? version->ttl_ns : 0;
    upload->tag = version ? version_tag(version) : 0;
    upload->committed = true;
}

static void publish(struct upload *upload)
{
    assert(upload->version->uploaded && !upload->column_major);
    upload->version->durability = durability_to_ask(upload);
    upload->replaced =
        store_put(&upload->engine->store, upload->namespace, upload->name, upload->version);
    note_named(upload);
}

void upload_reinstate(struct upload *upload)
{
    upload->durability = DURABILITY_ON_DISK;
    publish(upload);
}

/* Nothing else knows of their versions yet, so these can go back to being planned. */
static void publish_all(struct upload *const *uploads, size_t count)
{
    struct commit *change = NULL;
    for (size_t i = 0; i < count && !change; i++)
        if (needs_disk(uploads[i]))
            change = commit_begin(uploads[i]->engine->commit_queue, uploads[i]->namespace);
    for (size_t i = 0; i < count; i++) {
        assert(uploads[i]->version->state == VERSION_READY);
        if (change)
            uploads[i]->version->state = VERSION_PLANNED;
        publish(uploads[i]);
        if (change)
            commit_add(change, uploads[i]->name, uploads[i]->version);
    }
    uploads[0]->change = change;
    if (change)
        commit_submit(change, NULL, NULL);
}

static enum status await_disk(struct upload *upload, struct error *err)
{
    return upload->change ? commit_await(upload->change, upload->stream.waiter, err) : STATUS_OK;
}

enum status upload_commit_all(struct upload *const *uploads, size_t count, bool *created,
                              struct error *err)
{
    *created = false;
    if (count == 0)
        return STATUS_OK;
    if (!uploads[0]->committed)
        publish_all(uploads, count);
    for (size_t i = 0; i < count; i++)
        *created |= !uploads[i]->replaced;
    return await_disk(uploads[0], err);
}

/* Requests that come later find the name bound, and wait for the device as they would for a job. */
static enum status take_effect(struct upload *upload, struct error *err)
{
    TRY(send_rest(upload, err));
    struct engine *engine = upload->engine;
    if (upload->column_major) {
        upload->replaced = store_find(&engine->store, upload->namespace, upload->name) != NULL;
        TRY(transposition_submit(engine, upload->version, upload->namespace, upload->name,
                                 durability_to_ask(upload), &upload->transposition, err));
        note_named(upload);
    } else if (needs_disk(upload)) {
        TRY(upload_finish(upload, err));
        publish_all(&upload, 1);
    } else {
        publish(upload);
    }
    return STATUS_OK;
}

enum status upload_commit(struct upload *upload, bool *replaced, struct error *err)
{
    if (!upload->committed)
        TRY(take_effect(upload, err));
    *replaced = upload->replaced;
    if (upload->transposition)
        return transposition_await(upload->transposition, upload->stream.waiter, err);
    return upload->change ? await_disk(upload, err) : upload_finish(upload, err);
}

uint64_t transfer_current_tag(struct engine *engine, const char *namespace, const char *name)
{
    struct version *version = store_find(&engine->store, namespace, name);
    return version ? version_tag(version) : 0;
}

bool upload_is_named(const struct upload *upload)
{
    return upload->committed;
}

uint64_t upload_tag(const struct upload *upload)
{
    return upload->tag;
}

bool upload_is_durable(const struct upload *upload)
{
    return upload->durable;
}

uint64_t upload_ttl_ns(const struct upload *upload)
{
    return upload->named_ttl_ns;
}

void upload_close(struct upload *upload)
{
    if (!upload)
        return;
    upload->engine->transfers--;
    stream_close(&upload->stream);
    commit_release(upload->change);
    job_release(upload->transposition);
    version_release(upload->version);
    free(upload->namespace);
    free(upload->name);
    free(upload);
}
