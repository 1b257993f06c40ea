/* A stable sort of rows, which does only the work that the start of each needs. */
#pragma once

#include "plan/codegen/builder.h"
#include "plan/codegen/elementwise.h"

/* Two dense arrays of [rows, length] in scratch memory. */
struct sort_entries {
    /* As u64 for a dtype of 8 bytes, and otherwise u32. In ascending order, an unsigned integer is
     * its own key. */
    struct plan_region keys;
    struct plan_region positions; /* As u32: where in its row each came from. */
    uint64_t length;
};

/* The first `keep` in order along x's last axis, which has at least that many. NaN is above every
 * number, -0 equals 0, and equals stay in their order, whichever the direction. */
struct sort_entries sort_add_steps(struct builder *builder, const struct elementwise *x,
                                   uint64_t keep, bool descending);
