/* Baselines are typical hand-written matmul kernels, run as users' kernels to compare with ours. */
#pragma once

#include "base/containers/arena.h"
#include "base/device/caps.h"
#include "plan/ir/op.h"

struct matmul_size {
    uint64_t m, k, n;
};

struct baseline {
    const char *name, *file;
    const char *method; /* In words. */
    uint64_t tile;      /* The side of a workgroup's part of the result. */
    bool pushes;        /* Its sizes are push constants, in place of a uniform buffer. */
};

enum { BASELINE_COUNT = 4 };

/* Ratios are relative to the first. */
extern const struct baseline baselines[BASELINE_COUNT];

/* Returns why the baseline cannot run this product here, as a static string, or NULL if it can. */
const char *baseline_why_not(const struct baseline *baseline, const struct caps *caps,
                             enum dtype dtype, struct matmul_size size);

/* Ops that multiply "a" and "b" into "c", which must exist. */
struct ops baseline_ops(struct arena *arena, const struct baseline *baseline,
                        const struct caps *caps, struct matmul_size size);
