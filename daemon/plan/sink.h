/* Where a kernel's results go. A kernel hands each one to a generated store(), and so need not know
 * the result's dtype or what else is done to it on the way. */
#pragma once

#include "plan/launch.h"

/* Kernels' code does not look inside. */
struct sink {
    struct plan_region region;
    enum dtype dtype;
};

/* The result, seen as row-major [batches, rows, columns]. */
struct sink_layout {
    uint64_t rows;
    uint64_t columns;
    enum dtype computed; /* The type of the values that the kernel hands over. */
};

/* Gives the kernel, with T and T4 as the scalar and vector types of `computed`:
 *
 *     void store(uint batch, uint row, uint column, T value);
 *     void store4(uint batch, uint row, uint column, T4 values);
 *
 * store4 takes four columns from a multiple of 4, and leaves out any past the row's end. Call one
 * or the other exactly once for each element. Their code may be long, so avoid inlining it hundreds
 * of times. The params that this adds have names that start with "sink_". */
void sink_attach(struct launch *launch, const struct sink *sink, const struct sink_layout *layout);
