/* The matmul kernels that there are, and what each needs of a device. Pure. */
#pragma once

#include "plan/matmul_product.h"

enum matmul_method {
    METHOD_FMA,    /* kernels/matmul_fma.comp */
    METHOD_TENSOR, /* kernels/matmul_tensor.comp */
    METHOD_DOT,    /* kernels/matmul_dot.comp */
};

/* A row of matmul_variants.def, which explains the members. */
struct matmul_variant {
    const char *name;
    enum matmul_method method;
    uint32_t tile_m, tile_n, tile_k;
    uint32_t part_m, part_n;
    uint32_t lanes;
    uint32_t busy;
    uint32_t gpu_speed, cpu_speed;
};

/* NULL past the last. */
const struct matmul_variant *matmul_variant_at(size_t index);

/* The only dtype of operands that it takes, or DTYPE_NONE for any. */
enum dtype matmul_variant_dtype(const struct matmul_variant *variant);
bool matmul_variant_takes(const struct matmul_variant *variant, enum dtype dtype);

/* What the device lacks to run it, as a static string; NULL if nothing. */
const char *matmul_variant_lack(const struct matmul_variant *variant, const struct caps *caps,
                                enum dtype dtype);

uint32_t matmul_variant_threads(const struct matmul_variant *variant, const struct caps *caps);

/* How many workgroups cover the result `splits` times. */
uint64_t matmul_variant_groups(const struct matmul_variant *variant,
                               const struct matmul_product *product, uint64_t splits);
