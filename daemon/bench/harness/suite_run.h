/* One run of a suite: its options, its engine client, and its report so far. */
#pragma once

#include "base/system/clock.h"
#include "base/system/numeric.h"
#include "bench/harness/engine_client.h"
#include "proto/bench/report.h"
#include "proto/bench/suite.h"

/* The host job's thread owns this until the job ends. */
struct suite_run {
    struct bench_options options;
    const struct caps *caps;
    uint64_t memory_limit;
    const char *namespace;  /* The client's. */
    struct program program; /* The ops of the option `job`. */

    struct job *job;
    struct engine_client *client;
    uint64_t deadline_ns;          /* From max_secs, or NO_DEADLINE. */
    size_t case_index, case_count; /* The suite keeps these, for progress. */
    size_t part_index, part_count; /* The same for the suites within `all`. */
    double progress;               /* As last reported. It never goes back. */
    uint64_t case_ns;              /* How long to time each case; a suite may leave it 0. */
    /* Where users' kernels are found; NULL for the benchmark's own. */
    const char *kernel_namespace;
    uint64_t busy_ns; /* When a heavy job last kept the device busy, or 0. */
    uint64_t used_ns; /* When any case last ran, however light, or 0. */

    struct arena arena; /* Holds the options' strings and the report's contents. */
    struct bench_report report;
};

/* Says how much of the current case is done, from 0 to 1. */
void run_progress(struct suite_run *run, double fraction);

/* Returns a formatted string that lasts as long as the report. */
#define RUN_PRINTF(run, ...) arena_printf(&(run)->arena, __VA_ARGS__)

/* Adds a formatted note to the report's notes or to a case's. */
#define RUN_NOTE(run, notes, ...) (*ARRAY_PUSH(&(run)->arena, notes) = RUN_PRINTF(run, __VA_ARGS__))

/* These add a suite's own field to a case. The strings must last as long as the report. */
void run_figure(struct suite_run *run, struct bench_case *entry, const char *key, double figure);
void run_word(struct suite_run *run, struct bench_case *entry, const char *key, const char *word);
/* Adds the figure `over` / `under`, unless either is 0. */
void run_ratio(struct suite_run *run, struct bench_case *entry, const char *key, double over,
               double under);

struct engine_stats run_stats(struct suite_run *run);
