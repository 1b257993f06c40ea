/* Decides which products the tune suite measures, and which kernels it tries on each. */
#pragma once

#include "bench/harness/suite_run.h"
#include "plan/kernels/matmul/tuning.h"

struct tune_cases {
    ARRAY(struct matmul_winner) products; /* Their kernels are not set yet. */
    size_t too_large;                     /* Default products left out for lack of memory. */
};

/* Fails as bench_create does. */
MUST_USE enum status tune_cases_choose(const struct suite_run *run, struct arena *arena,
                                       struct tune_cases *out, struct error *err);

struct tune_kernels {
    struct matmul_kernel *items;
    size_t count;
};

/* Lists the kernel that the product gets under this tuning, and then the other candidates. The
 * planner would really use each of them if it won, and no two are the same. */
struct tune_kernels tune_kernels_choose(const struct caps *caps, const struct tuning *tuning,
                                        const struct matmul_winner *product, bool quick,
                                        struct arena *arena);
