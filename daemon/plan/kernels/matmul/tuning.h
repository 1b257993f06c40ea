/* Which matmul kernels were fastest when they were measured on a device. Plain data. */
#pragma once

#include "plan/kernels/matmul/kernel_name.h"

enum { TUNING_MAX_WINNERS = 128 };

struct matmul_winner {
    enum dtype dtype;
    enum matmul_precision precision; /* PRECISION_AUTO for every dtype but f32. */
    uint32_t batch, m, k, n;         /* None is 0. */
    struct matmul_kernel kernel;     /* It suits the device, the dtype and the precision. */
};

/* An empty one, or NULL, leaves every choice to the estimates. */
struct tuning {
    size_t count;
    struct matmul_winner winners[TUNING_MAX_WINNERS];
};

/* The winners that come with gpuserve for this device: none, for most. */
void tuning_default(const struct caps *caps, struct tuning *out);

/* The nearest winner for a shape much like this product's, or NULL. A plain kernel that won for
 * `auto` stands in where there is none for the precision. */
const struct matmul_winner *tuning_find(const struct tuning *tuning,
                                        const struct matmul_product *product,
                                        enum matmul_precision precision);

/* Whether a method won at any shape. */
bool tuning_favours(const struct tuning *tuning, enum matmul_method method);
