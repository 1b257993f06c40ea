/* The engine's parts, for its own files. */
#pragma once

#include "engine/buffers/store.h"
#include "engine/device/executor.h"
#include "engine/durable/commit_queue.h"
#include "engine/scheduling/host_jobs.h"
#include "engine/jobs/job_table.h"
#include "engine/scheduling/scheduler.h"
#include "engine/kernels/pipeline_cache.h"
#include "engine/kernels/registry.h"
#include "engine/submission/idempotency.h"
#include "engine/execution/plan_cache.h"
#include "engine/submission/tuning_holder.h"

struct engine {
    struct loop *loop;
    struct accounts *accounts;
    struct engine_limits limits;
    bool guard_memory;
    bool stopping;

    struct gpu *gpu;
    struct executor *executor;
    struct executor *transfer_executor; /* For transfers; the same one, unless the device has a
                                           queue for them. */
    struct pool *memory;                /* On the device: buffers and scratch. */
    struct pool *host_memory;           /* Jobs' inline operands and returned values, in passing. */
    struct staging *staging;
    struct pipeline_cache *kernels;
    struct registry *registry;

    struct tuning_holder tuning_holder;
    struct plan_cache *plans;
    struct store store;
    char *state_dir; /* May be NULL. */
    struct commit_queue *commit_queue;
    uint64_t damaged_files;
    struct table tenants;
    struct scheduler scheduler;
    struct host_jobs host_jobs;
    struct job_table job_table;
    struct idempotency_table *idempotency;
    struct job_counts jobs;
    size_t transfers; /* Open uploads and downloads. */
    struct engine_timings timings;
};

/* The account that pays for a namespace. Our own namespaces, whose names are in brackets, work for
 * the routine that is running, if one is. */
struct account *engine_account(const struct engine *engine, const char *namespace);

/* For work that is under way, and may go on while the engine stops: STATUS_DEVICE_LOST if it is. */
MUST_USE enum status engine_check_device(const struct engine *engine, struct error *err);
