/* Which products the tune suite measures, and which kernels it tries on each. Pure. */
#pragma once

#include "base/containers/arena.h"
#include "plan/kernels/matmul/tuning.h"
#include "proto/bench/suite.h"

struct tune_cases {
    ARRAY(struct matmul_winner) products; /* With no kernels. */
    size_t too_large;                     /* Default ones that were left out for lack of memory. */
};

/* Fails as bench_create does. */
MUST_USE enum status tune_cases_choose(const struct bench_options *options, const struct caps *caps,
                                       uint64_t memory_limit, struct arena *arena,
                                       struct tune_cases *out, struct error *err);

struct tune_kernels {
    struct matmul_kernel *items;
    size_t count;
};

/* First the kernel that the product gets under this tuning, and then its rivals. Each is one that a
 * winner would bring into use, and no two run alike. */
struct tune_kernels tune_kernels_choose(const struct caps *caps, const struct tuning *tuning,
                                        const struct matmul_winner *product, bool quick,
                                        struct arena *arena);
