/* The engine's parts, for its own files. */
#pragma once

#include "engine/executor.h"
#include "engine/history.h"
#include "engine/kernels.h"
#include "engine/routines.h"
#include "engine/scheduler.h"
#include "engine/store.h"

struct engine {
    struct loop *loop;
    uint64_t max_queue;
    bool guard_memory;
    bool stopping;

    struct gpu *gpu;
    struct executor *executor;
    struct pool *memory;      /* On the device: buffers and scratch. */
    struct pool *host_memory; /* Jobs' inline operands and returned values, in passing. */
    struct staging *staging;
    struct kernels *kernels;

    struct store store;
    struct scheduler scheduler;
    struct routines routines;
    struct history history;
    struct job_counts jobs;
};
