/* One run of a suite: what it was asked for, its way to the engine, and its report so far. */
#pragma once

#include "bench/bench.h"
#include "bench/proxy.h"

/* The routine's thread owns it until the job ends. */
struct run {
    struct bench_options options;
    const struct caps *caps;
    uint64_t memory_limit;

    struct job *job;
    struct proxy *proxy;
    uint64_t deadline_ns;          /* From max_secs, or NO_DEADLINE. */
    size_t case_index, case_count; /* The suite keeps these, for progress. */

    struct arena arena; /* Holds the options' strings and the report's contents. */
    struct bench_report report;
};

/* Says how much of the current case is done, from 0 to 1. */
void run_progress(struct run *run, double fraction);

/* A string that lasts as long as the report. */
const char *run_printf(struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Takes the report's notes or a case's, and a string that lasts as long as they do. */
void run_note(struct run *run, struct bench_notes *notes, const char *note);
