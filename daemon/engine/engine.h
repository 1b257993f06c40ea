/* The engine: a device, the buffers on it and the jobs that use them. Everything in engine/'s
 * public headers (this one, buffers.h, transfer.h, batch.h, job.h, receipts.h, kernels.h and
 * catalog.h) is for the loop thread unless it says otherwise, and never blocks. */
#pragma once

#include "base/async/loop.h"
#include "base/containers/histogram.h"
#include "base/device/caps.h"
#include "engine/memory/account.h"

struct engine;

enum { BOOT_ID_CHARS = 16 };

struct engine_limits {
    uint64_t queue;                        /* Jobs that may wait to start. */
    uint64_t buffers;                      /* In all namespaces; 0 for no limit. */
    uint64_t queue_bytes;                  /* Of the host's memory, for jobs that have not ended. */
    uint64_t result_seconds, result_bytes; /* How long ended jobs are kept, and how much of them. */
    uint64_t kernel_bytes, named_kernel_bytes; /* Of one kernel's source, and of all with names. */
    uint64_t compile_seconds, compile_bytes;   /* For one of those. */
    uint64_t job_seconds;                      /* That a job may run for; 0 for no limit. */
    uint64_t hang_seconds; /* That the device may spend on one submission; 0 for no limit. */
};

/* Strings are copied. */
struct engine_params {
    struct loop *loop;
    const char *boot_id; /* BOOT_ID_CHARS hex digits that differ each time; jobs' ids have them. */
    struct denylist *denylist; /* Borrowed: those to refuse, which it adds to. May be NULL. */
    struct accounts *accounts; /* Must outlast the engine. */
    const char *device;        /* An index or part of a name; NULL for the best. */
    const char *state_dir;     /* NULL keeps nothing on disk. */
    uint64_t memory_limit;     /* 0 for most of the device's memory. */
    struct engine_limits limits;
    bool skip_self_test;
    bool guard_memory; /* Poisons what jobs will write, and fails those that write outside it. */
};

struct job_counts {
    uint64_t submitted, done, failed, cancelled, queued, running;
    uint64_t host_bytes; /* Held by the queued and the running. */
};

struct memory_stats {
    uint64_t used_bytes;     /* By buffers and running jobs. */
    uint64_t cached_bytes;   /* By packed operands, which are given up when memory is short. */
    uint64_t reserved_bytes; /* Taken from the device, the pool included. */
    uint64_t limit_bytes;
    uint64_t buffers;
};

struct cache_stats {
    uint64_t hits;      /* Found in memory. */
    uint64_t disk_hits; /* Found on disk. */
    uint64_t misses;    /* Compiled. */
};

struct plan_stats {
    uint64_t hits;   /* Used again. */
    uint64_t misses; /* Made, for want of one that still held. */
};

struct engine_stats {
    struct job_counts jobs;
    struct memory_stats memory;
    struct cache_stats cache;
    uint64_t damaged_files; /* Of durable buffers, found at the start. */
    struct plan_stats plans;
};

struct engine_timings {
    struct histogram total, queue; /* Of the jobs that have ended. */
    uint64_t gpu_ns;               /* Of all work so far but transfers. */
};

/* Opens the device and tests it, running the loop meanwhile. Not from inside a callback. */
MUST_USE enum status engine_create(const struct engine_params *params, struct engine **out,
                                   struct error *err);

/* Next, and in the same way: loads the durable buffers. */
MUST_USE enum status engine_restore(struct engine *engine, struct error *err);

/* Cancels every job, which wakes its waiters, and refuses new work with STATUS_UNAVAILABLE. */
void engine_stop(struct engine *engine);

/* Stops, runs the loop until the device and the workers are idle, and frees everything. Close all
 * transfers and release all jobs first. Not from inside a callback. Accepts NULL. */
void engine_destroy(struct engine *engine);

/* Valid for the engine's life, on any thread. */
const struct caps *engine_caps(const struct engine *engine);
struct loop *engine_loop(const struct engine *engine);
struct pipeline_cache *engine_pipeline_cache(const struct engine *engine);
struct registry *engine_registry(const struct engine *engine);

/* From any thread: STATUS_TOO_LARGE for a kernel's source that is over the limit. */
MUST_USE enum status engine_check_source_size(const struct engine *engine, uint64_t size,
                                              struct error *err);

/* From any thread: STATUS_FORBIDDEN, for whoever may not have a source compiled. */
MUST_USE enum status engine_refuse_source(struct error *err);

/* STATUS_UNAVAILABLE, with the reason, once the device is lost or the engine is stopping. */
MUST_USE enum status engine_check_ready(const struct engine *engine, struct error *err);
/* Why the device has stopped working, or NULL. It may then still be running a kernel, so call
 * engine_abandon, not engine_destroy, and end the process. */
const struct error *engine_failure(const struct engine *engine);
/* Stops, and runs the loop until the work that has failed is back. */
void engine_abandon(struct engine *engine);
/* Whether any job, transfer or write to the disk has yet to end. */
bool engine_is_busy(const struct engine *engine);
struct engine_stats engine_stats(const struct engine *engine);
const struct engine_timings *engine_timings(const struct engine *engine);
