/* Sorts a reduction's axes into the three coordinates of its kernel. */
#pragma once

#include "plan/codegen/loader.h"
#include "plan/kernels/reduce/reduce.h"

struct reduce_axes {
    struct elementwise x; /* The input, with its axes permuted into memory order. */
    struct coordinates coordinates;
    struct layout results; /* Maps each element of x to the row-major index of its result. */
    enum reduce_direction direction;
};

/* With `in_order`, the reduced axes keep their order among themselves. */
struct reduce_axes reduce_axes_sort(struct arena *arena, const struct elementwise *x,
                                    const struct reduction *reduction, bool in_order);
