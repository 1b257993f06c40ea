/* Puts the engine's parts together, and takes them apart. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/numeric.h"
#include "engine/buffers/staging.h"
#include "engine/internal.h"
#include "engine/requests/buffers.h"
#include "engine/requests/restore.h"
#include "engine/self_test.h"

/* Ample for the largest job that the API's limits let in, and taken only as it is needed. */
#define HOST_MEMORY_LIMIT (512 * MIB)

/* Leaves room for the driver, and for the host where the memory is the host's own. */
static uint64_t default_memory_limit(const struct caps *caps)
{
    uint64_t percent = caps->type == DEVICE_DISCRETE ? 90 : 75;
    return caps->memory_bytes / 100 * percent / MIB * MIB;
}

struct opening {
    const char *selector;
    struct gpu **gpu;
};

static enum status open_device(void *context, struct error *err)
{
    const struct opening *opening = context;
    return gpu_open(opening->selector, opening->gpu, err);
}

static enum status open_parts(struct engine *engine, const struct engine_params *params,
                              struct error *err)
{
    struct loop *loop = params->loop;
    struct opening opening = {params->device, &engine->gpu};
    TRY(loop_await_work(loop, open_device, &opening, err));
    struct gpu *gpu = engine->gpu;
    TRY(pipeline_cache_create(gpu, params, &engine->kernels, err));
    engine->registry = registry_open(params);
    uint64_t hang_ns = params->limits.hang_seconds * NS_PER_SECOND;
    TRY(executor_create(gpu, QUEUE_COMPUTE, loop, hang_ns, &engine->executor, err));
    engine->transfer_executor = engine->executor;
    if (caps_has(gpu_caps(gpu), FEATURE_TRANSFER_QUEUE))
        TRY(executor_create(gpu, QUEUE_TRANSFER, loop, hang_ns, &engine->transfer_executor, err));
    TRY(staging_create(gpu, loop, engine->transfer_executor, &engine->staging, err));

    uint64_t limit =
        params->memory_limit ? params->memory_limit : default_memory_limit(gpu_caps(gpu));
    engine->memory = pool_create(&(struct pool_params){gpu, loop, SLAB_DEVICE, limit});
    engine->host_memory =
        pool_create(&(struct pool_params){gpu, loop, SLAB_HOST, HOST_MEMORY_LIMIT});
    scheduler_init(&engine->scheduler, loop, engine->executor, engine->memory);
    if (!params->skip_self_test)
        self_test(engine);
    tuning_holder_restore_default(engine);
    return STATUS_OK;
}

static void free_parts(struct engine *engine)
{
    tuning_holder_free(&engine->tuning_holder);
    plan_cache_destroy(engine->plans);
    job_table_free(&engine->job_table);
    idempotency_table_destroy(engine->idempotency);
    scheduler_free(&engine->scheduler);
    table_free(&engine->tenants);
    commit_queue_destroy(engine->commit_queue);
    free(engine->state_dir);
    store_free(&engine->store);
    staging_destroy(engine->staging);
    if (engine->transfer_executor != engine->executor)
        executor_destroy(engine->transfer_executor);
    executor_destroy(engine->executor);
    pool_destroy(engine->host_memory);
    pool_destroy(engine->memory);
    registry_close(engine->registry);
    pipeline_cache_destroy(engine->kernels);
    /* A thread that has called the driver runs its code on exit, and closing unloads that. */
    loop_stop_workers(engine->loop);
    gpu_close(engine->gpu);
    free(engine);
}

enum status engine_create(const struct engine_params *params, struct engine **out,
                          struct error *err)
{
    struct engine *engine = NEW(struct engine);
    engine->loop = params->loop;
    engine->accounts = params->accounts;
    engine->limits = params->limits;
    engine->guard_memory = params->guard_memory;
    store_init(&engine->store, params->loop);
    engine->state_dir = params->state_dir ? alloc_string(params->state_dir) : NULL;
    engine->commit_queue = commit_queue_create(engine);
    job_table_init(&engine->job_table, params);
    engine->idempotency = idempotency_table_create(params->accounts);
    host_jobs_init(&engine->host_jobs);
    tuning_holder_init(&engine->tuning_holder);
    engine->plans = plan_cache_create();

    enum status status = open_parts(engine, params, err);
    if (status == STATUS_OK)
        *out = engine;
    else
        free_parts(engine);
    return status;
}

static void expire_durable(struct store *store, const char *namespace, const char *name)
{
    struct error err;
    if (buffer_delete(CONTAINER_OF(store, struct engine, store), namespace, name, NULL, &err) !=
        STATUS_OK)
        log_write(LOG_WARNING, "%s", err.detail);
}

/* No buffer expires before the end, since the survey must have the state directory to itself. */
enum status engine_restore(struct engine *engine, struct error *err)
{
    TRY(engine_check_ready(engine, err));
    if (engine->state_dir)
        TRY(restore_buffers(engine, err));
    engine->store.expire_durable = expire_durable;
    return STATUS_OK;
}

void engine_stop(struct engine *engine)
{
    engine->stopping = true;
    engine->store.expire_durable = NULL;
    pipeline_cache_stop(engine->kernels);
    host_jobs_cancel_all(&engine->host_jobs);
    scheduler_stop_all(&engine->scheduler);
    job_dismiss_watchers(engine);
}

static bool is_returning_work(const struct executor *executor)
{
    return executor_failure(executor) && !executor_is_idle(executor);
}

void engine_abandon(struct engine *engine)
{
    engine_stop(engine);
    while (is_returning_work(engine->executor) || is_returning_work(engine->transfer_executor))
        loop_turn(engine->loop);
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    engine_stop(engine);
    while (!host_jobs_are_idle(&engine->host_jobs) || !executor_is_idle(engine->executor) ||
           !executor_is_idle(engine->transfer_executor) ||
           commit_queue_is_busy(engine->commit_queue))
        loop_turn(engine->loop);
    loop_drain(engine->loop);
    free_parts(engine);
}

const struct caps *engine_caps(const struct engine *engine)
{
    return gpu_caps(engine->gpu);
}

struct loop *engine_loop(const struct engine *engine)
{
    return engine->loop;
}

struct pipeline_cache *engine_pipeline_cache(const struct engine *engine)
{
    return engine->kernels;
}

struct registry *engine_registry(const struct engine *engine)
{
    return engine->registry;
}

enum status engine_check_source_size(const struct engine *engine, uint64_t size, struct error *err)
{
    uint64_t limit = engine->limits.kernel_bytes;
    if (size <= limit)
        return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "a kernel's source may have %" PRIu64 " bytes (%s), and this one has at least "
                     "%" PRIu64 "; move tables into buffers, or raise --max-kernel-bytes",
                     limit, size_text(limit).chars, size);
}

enum status engine_refuse_source(struct error *err)
{
    return error_set(
        err, STATUS_FORBIDDEN,
        "the token may not compile kernels, since one that hangs takes the device from "
        "everyone; use the built-in ops, or ask for a token with \"kernels\"");
}

struct account *engine_account(const struct engine *engine, const char *namespace)
{
    if (namespace[0] != '(')
        return accounts_find(engine->accounts, namespace);
    return engine->host_jobs.running ? engine->host_jobs.running->account : engine->accounts->own;
}

const struct error *engine_failure(const struct engine *engine)
{
    const struct error *failure = executor_failure(engine->executor);
    return failure ? failure : executor_failure(engine->transfer_executor);
}

bool engine_is_busy(const struct engine *engine)
{
    return engine->jobs.queued + engine->jobs.running + engine->transfers > 0 ||
           commit_queue_is_busy(engine->commit_queue);
}

enum status engine_check_device(const struct engine *engine, struct error *err)
{
    const struct error *failure = engine_failure(engine);
    return failure ? error_set(err, STATUS_DEVICE_LOST, "%s", failure->detail) : STATUS_OK;
}

enum status engine_check_ready(const struct engine *engine, struct error *err)
{
    if (engine_check_device(engine, err) != STATUS_OK)
        return err->status = STATUS_UNAVAILABLE;
    if (engine->stopping)
        return error_set(err, STATUS_UNAVAILABLE,
                         "the daemon is stopping; try again once it is back");
    return STATUS_OK;
}

const struct engine_timings *engine_timings(const struct engine *engine)
{
    return &engine->timings;
}

struct engine_stats engine_stats(const struct engine *engine)
{
    struct pool_usage usage = pool_usage(engine->memory);
    return (struct engine_stats){
        .jobs = engine->jobs,
        .memory = {.used_bytes = usage.used,
                   .cached_bytes = usage.offered,
                   .reserved_bytes = usage.reserved,
                   .limit_bytes = usage.limit,
                   .buffers = engine->store.buffer_count},
        .damaged_files = engine->damaged_files,
        .cache = pipeline_cache_stats(engine->kernels),
        .plans = plan_cache_stats(engine->plans),
    };
}
