/* A benchmark's report as plain data, and the writer of its JSON. The daemon's suites and those
 * that gpuctl drives both use it. Members are named after their JSON keys. */
#pragma once

#include "proto/bench/timing.h"
#include "proto/tensor/shape.h"
#include "proto/text/text.h"

struct bench_notes {
    const char **items;
    size_t count;
};

/* A member of a case that only some suites have. Its value is the word or the stage, if one of them
 * is set, and otherwise the figure. */
struct bench_field {
    const char *key;
    const char *word;
    double figure;
    const struct bench_timing *stage;
};

struct bench_case {
    const char *name, *category, *detail, *variant;
    const char *kernel; /* The kernels that ran, with " + " between them. */
    enum dtype dtype;
    struct {
        struct shape *items;
        size_t count;
    } input_shapes;
    uint64_t iterations;
    struct {
        struct bench_field *items;
        size_t count;
    } fields;

    struct bench_timing compute_ms;  /* One op on its own, by the device's timestamps. */
    struct bench_timing wall_ms;     /* One op, by the host's clock, with the queue kept full. */
    struct bench_timing upload_ms;   /* All inputs. */
    struct bench_timing download_ms; /* The result. */
    struct bench_timing total_ms;    /* Upload, wall and download. */
    struct bench_timing cpu_ms;      /* The reference that verified the result. */
    double compile_ms, warmup_ms;

    double gflops, gb_per_s; /* In the daemon's suites, from the median of compute_ms. */
    bool verified;
    double max_error; /* The worst error that was seen, on the same scale as `tolerance`. */
    double tolerance;
    struct bench_notes notes;
    const struct bench_tuning *tuning; /* Only the tune suite sets it: see bench/tune/tune.h. */

    bool on_wire; /* gpuctl timed the case. Its stages then have a p99, and any may be absent. */
    struct {
        uint64_t submitted, executed;
    } jobs; /* Left out if none were submitted. */
};

struct bench_report {
    const char *suite;
    struct {
        uint64_t hits, misses;
    } cache;             /* Kernels found and compiled while the benchmark ran. */
    uint64_t other_jobs; /* Other clients' jobs that shared the device meanwhile. */
    struct {
        struct bench_case *items;
        size_t count;
    } cases;
    struct bench_notes notes; /* Notes on the run as a whole, such as what was left out. */
};

/* A report is written in three parts, so that a caller can write each case as soon as it has run.
 * The first part ends inside the array of cases. `device` is the text of a JSON object. */
void bench_report_write_start(struct text *out, const char *key, const char *suite,
                              const struct text *device, const char *version);
/* Writes a case's members, except for its tuning, into an object that the caller has opened. */
void bench_case_write(struct text *out, const struct bench_case *entry);
/* Closes the array of cases, and writes the report's counts and notes. */
void bench_report_write_end(struct text *out, const struct bench_report *report);
