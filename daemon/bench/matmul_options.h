/* Which cases the options of the matmul suite ask for. Pure. */
#pragma once

#include "bench/bench.h"

struct matmul_size {
    uint64_t m, k, n;
};

/* Both strings are static. */
struct matmul_variant {
    const char *name;
    const char *precision; /* The op's field. */
};

/* Each size runs in each variant. */
struct matmul_cases {
    enum dtype dtype;
    struct matmul_size sizes[5];
    size_t size_count;
    struct matmul_variant variants[2];
    size_t variant_count;
    uint64_t too_large; /* The first default size that was left out for lack of memory, or 0. */
};

/* Fails as bench_create does. */
MUST_USE enum status matmul_cases_choose(const struct bench_options *options,
                                         const struct caps *caps, uint64_t memory_limit,
                                         struct matmul_cases *out, struct error *err);
