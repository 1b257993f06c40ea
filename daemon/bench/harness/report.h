/* What a benchmark measured, as plain data. Members are named as their keys in the job's "report",
 * which also has the "device" and the "version". Every number is finite. */
#pragma once

#include "base/containers/arena.h"
#include "proto/bench/timing.h"
#include "proto/tensor/shape.h"

struct bench_notes {
    const char **items;
    size_t count;
};

/* One of a suite's own members of a case. */
struct bench_field {
    const char *key;
    const char *word; /* NULL if it is the figure. */
    double figure;
};

struct bench_case {
    const char *name, *category, *detail, *variant;
    const char *kernel; /* Those that ran, with " + " between them. */
    enum dtype dtype;
    ARRAY(struct shape) input_shapes;
    uint64_t iterations;
    ARRAY(struct bench_field) fields;

    struct bench_timing compute_ms;  /* One op on its own, by the device's timestamps. */
    struct bench_timing wall_ms;     /* One op, by the host's clock, with the queue kept full. */
    struct bench_timing upload_ms;   /* All inputs. */
    struct bench_timing download_ms; /* The result. */
    struct bench_timing total_ms;    /* Upload, wall and download. */
    struct bench_timing cpu_ms;      /* The reference that verified the result. */
    double compile_ms, warmup_ms;

    double gflops, gb_per_s; /* From the median of compute_ms. */
    bool verified;
    double max_error; /* The worst that was seen, relative as `tolerance` is. */
    double tolerance;
    struct bench_notes notes;
    const struct bench_tuning *tuning; /* Of the tune suite alone: see bench/tune/tune.h. */
};

struct bench_report {
    const char *suite;
    struct {
        uint64_t hits, misses;
    } cache;             /* Kernels found and compiled while the benchmark ran. */
    uint64_t other_jobs; /* That shared the device meanwhile. */
    ARRAY(struct bench_case) cases;
    struct bench_notes notes; /* On the run as a whole, such as what was left out. */
};
