/* Picks the kernel for a product, and how to split its k, from the shape and the device. Pure. */
#pragma once

#include "plan/matmul_variant.h"

struct matmul_choice {
    const struct matmul_variant *variant;
    uint64_t splits;      /* With more than 1, each gives a partial result. */
    uint64_t split_depth; /* How much of k each but the last takes: a multiple of tile_k. */
};

/* `forced` is a variant that suits the device and the dtype, or NULL to take the fastest. */
struct matmul_choice matmul_choose(const struct caps *caps, const struct matmul_product *product,
                                   const struct matmul_variant *forced);
