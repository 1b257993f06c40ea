/* A stable partial sort, which finds the first entries of each row in order. */
#pragma once

#include "plan/codegen/builder.h"
#include "plan/codegen/elementwise.h"

/* Two dense arrays of [rows, length] in scratch memory. */
struct sort_entries {
    /* Keys are u64 for a dtype of 8 bytes, and otherwise u32. In an ascending sort, an unsigned
     * integer is its own key. */
    struct plan_region keys;
    struct plan_region positions; /* As u32: where in its row each came from. */
    uint64_t length;
};

/* Sorts along x's last axis, which has at least `keep` elements, and keeps that many. NaN is above
 * every number, -0 equals 0, and equal elements stay in their order in either direction. */
struct sort_entries sort_add_steps(struct builder *builder, const struct elementwise *x,
                                   uint64_t keep, bool descending);
