/* The counters that the engine's parts keep, for the health and metrics routes. */
#pragma once

#include "base/containers/histogram.h"

struct job_counts {
    uint64_t submitted, done, failed, cancelled, queued, running;
    uint64_t host_bytes; /* Held by queued and running jobs. */
};

struct memory_stats {
    uint64_t used_bytes;     /* By buffers and running jobs. */
    uint64_t cached_bytes;   /* By prepacked operands, which are evicted when memory is short. */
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
    uint64_t hits;   /* Found in the cache. */
    uint64_t misses; /* Planned anew. */
};

struct merge_stats {
    uint64_t runs;  /* That answered several calls. */
    uint64_t calls; /* That those answered. */
};

struct job_timings {
    struct histogram total, queue; /* Of the jobs that have ended. */
    uint64_t gpu_ns;               /* Of all work so far but transfers. */
};

struct engine_stats {
    struct job_counts jobs;
    const struct job_timings *timings; /* Not a copy, so only the loop thread may read it. */
    struct memory_stats memory;
    struct cache_stats cache;
    uint64_t damaged_files; /* Durable buffers' files that were damaged at the start. */
    struct plan_stats plans;
    uint64_t replays; /* Jobs that were sent as commands recorded before. */
    struct merge_stats merges;
};
