/* Matmul kernels as users name them: "fma_64x128", or "fma_64x128/4" for a split-K factor of 4. */
#pragma once

#include "plan/ir/variants.h"
#include "plan/kernels/matmul/variant.h"

enum { MATMUL_MAX_SPLITS = 1 << 14 };

struct matmul_kernel {
    const struct matmul_variant *variant; /* NULL lets the planner choose. */
    uint32_t splits;                      /* The split-K factor; 0 lets the planner choose. */
};

/* Fails, with no pointer, for a kernel that does not exist (STATUS_INVALID_ARGUMENT) or does not
 * suit this device, dtype or precision (STATUS_UNSUPPORTED). */
MUST_USE enum status matmul_kernel_find(const struct caps *caps, const char *name, enum dtype dtype,
                                        enum matmul_precision precision, struct matmul_kernel *out,
                                        struct error *err);

/* The name that matmul_kernel_find takes for this kernel, returned by value. */
struct matmul_kernel_name {
    char chars[48];
};
struct matmul_kernel_name matmul_kernel_name(struct matmul_kernel kernel);

void matmul_list_variants(const struct caps *caps, struct plan_variants *list);
