/* A matmul kernel as people name it: "fma_64x128", or "fma_64x128/4" to cut k into four. Pure. */
#pragma once

#include "plan/ir/variants.h"
#include "plan/kernels/matmul/variant.h"

enum { MATMUL_MAX_SPLITS = 1 << 14 };

struct matmul_kernel {
    const struct matmul_variant *variant; /* NULL to have one chosen. */
    uint32_t splits;                      /* 0 to have that chosen. */
};

/* Fails, with no pointer, for a kernel that does not exist (STATUS_INVALID_ARGUMENT) or does not
 * suit this device, dtype or precision (STATUS_UNSUPPORTED). */
MUST_USE enum status matmul_kernel_find(const struct caps *caps, const char *name, enum dtype dtype,
                                        enum matmul_precision precision, struct matmul_kernel *out,
                                        struct error *err);

/* What matmul_kernel_find takes to find it. Returned by value. */
struct matmul_kernel_name {
    char chars[48];
};
struct matmul_kernel_name matmul_kernel_name(struct matmul_kernel kernel);

void matmul_list_variants(const struct caps *caps, struct plan_variants *list);
