/* One run of a suite: what it was asked for, its way to the engine, and its report so far. */
#pragma once

#include "base/system/clock.h"
#include "base/system/numeric.h"
#include "bench/bench.h"
#include "bench/harness/engine_client.h"

/* The routine's thread owns it until the job ends. */
struct suite_run {
    struct bench_options options;
    const struct caps *caps;
    uint64_t memory_limit;
    const char *namespace;  /* The client's. */
    struct program program; /* Of the option `job`. */

    struct job *job;
    struct engine_client *client;
    uint64_t deadline_ns;          /* From max_secs, or NO_DEADLINE. */
    size_t case_index, case_count; /* The suite keeps these, for progress. */
    size_t part_index, part_count; /* The same for the suites within `all`. */
    double progress;               /* As last reported. It never goes back. */
    uint64_t case_ns;              /* How long to time each case; a suite may leave it 0. */
    const char *kernel_namespace;  /* Of users' kernels; NULL for the benchmark's own. */
    uint64_t busy_ns;              /* When the device was last kept busy; 0 before that. */
    uint64_t used_ns;              /* The same for any case, however light. */

    struct arena arena; /* Holds the options' strings and the report's contents. */
    struct bench_report report;
};

/* Says how much of the current case is done, from 0 to 1. */
void run_progress(struct suite_run *run, double fraction);

/* A string that lasts as long as the report. */
const char *run_printf(struct suite_run *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Takes the report's notes or a case's, and a string that lasts as long as they do. */
void run_note(struct suite_run *run, struct bench_notes *notes, const char *note);

/* These give a case a member of the suite's own. The strings last as long as the report. */
void run_figure(struct suite_run *run, struct bench_case *entry, const char *key, double figure);
void run_word(struct suite_run *run, struct bench_case *entry, const char *key, const char *word);
/* The figure `over` / `under`, unless either is 0. */
void run_ratio(struct suite_run *run, struct bench_case *entry, const char *key, double over,
               double under);

struct engine_stats run_stats(struct suite_run *run);
