/* Decides which cases the options of the matmul suite ask for. */
#pragma once

#include "bench/harness/suite_run.h"
#include "bench/suites/matmul/baseline.h"

/* A value of the option `variant`: the built-in op, or else a baseline. */
struct bench_variant {
    const char *name;
    const char *precision, *kernel; /* The op's fields. */
    const struct baseline *baseline;
};

enum { MATMUL_MAX_VARIANTS = 2 + BASELINE_COUNT };

/* Each size runs in each variant. */
struct matmul_cases {
    enum dtype dtype;
    struct matmul_size sizes[5];
    size_t size_count;
    struct bench_variant variants[MATMUL_MAX_VARIANTS];
    size_t variant_count;
    uint64_t too_large; /* The first default size that was left out for lack of memory, or 0. */
};

/* Fails as bench_create does. */
MUST_USE enum status matmul_cases_choose(const struct suite_run *run, struct matmul_cases *out,
                                         struct error *err);
