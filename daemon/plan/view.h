/* An array in a job's memory, at any strides. */
#pragma once

#include "plan/plan.h"

struct view {
    struct array_type type;
    struct plan_region region;        /* Starts at the first element. */
    uint64_t strides[SHAPE_MAX_RANK]; /* In elements; 0 along a broadcast axis. */
};

/* Row-major, with no gaps. */
struct view view_dense(const struct array_type *type, struct plan_region region);
bool view_is_dense(const struct view *view);

/* Axis i of the result is axis order[i] of the view. */
struct view view_permute(const struct view *view, const unsigned *order);
