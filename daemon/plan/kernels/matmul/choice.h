/* Picks the kernel for a product, and how to split its k, from the shape and the device. Pure. */
#pragma once

#include "plan/kernels/matmul/tuning.h"

/* What the job asks for. */
struct matmul_options {
    enum matmul_precision precision;
    struct matmul_kernel kernel; /* If given, it suits the device, the dtype and the precision. */
    bool repack;                 /* Neither use nor keep an operand's packed form. */
};

struct matmul_setting {
    const struct caps *caps;
    const struct tuning *tuning;
    bool low_memory; /* There is no memory to spare for packed operands. */
};

struct matmul_choice {
    const struct matmul_variant *variant;
    uint64_t splits;      /* With more than 1, each gives a partial result. */
    uint64_t split_depth; /* How much of k each but the last takes: a multiple of tile_k. */
};

/* Takes the kernel that was asked for, else the tuning's, else the fastest by estimate. One that
 * packs is passed over, even if asked for, when its copies would not fit. */
struct matmul_choice matmul_choose(const struct matmul_setting *setting,
                                   const struct matmul_product *product,
                                   const struct matmul_options *options);

/* A METHOD_FMA kernel with k uncut, for what a packed kernel leaves. */
struct matmul_choice matmul_choose_fallback(const struct caps *caps,
                                            const struct matmul_product *product);
