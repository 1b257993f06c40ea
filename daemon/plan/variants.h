/* The values that ops' `kernel` fields can take on a device. */
#pragma once

#include "plan/ir/plan.h"

struct plan_variant {
    const char *op; /* "matmul" */
    const char *name;
    enum dtype dtype; /* Of the operands; DTYPE_NONE if it takes any. */
};

struct plan_variants {
    struct plan_variant items[128];
    size_t count;
};

struct plan_variants plan_variants_of(const struct caps *caps);

/* For each op's planner to list its own with. */
void plan_variants_add(struct plan_variants *list, const char *op, const char *name,
                       enum dtype dtype);
