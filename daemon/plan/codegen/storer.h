/* Where a kernel's results go. A kernel hands each one to a generated store(), and so need not know
 * the result's dtype or strides, or what else is done to it on the way. */
#pragma once

#include "plan/codegen/elementwise.h"
#include "plan/codegen/launch.h"

/* The kernel's results, in row-major order, go to the destination's elements in theirs. */
struct storer {
    struct view destination;
    struct elementwise
        epilogue; /* What to store, of TERM_RESULT. With no root, the result itself. */
};

/* A sink into new scratch memory, such as for one pass to leave results to the next. */
struct storer storer_to_scratch(struct builder *builder, const struct array_type *type);

/* For a kernel that only moves values. If `from` only loads and the sink only stores, makes both
 * unsigned integers and returns true: every bit then survives, and dtypes share a kernel. */
bool storer_move_as_bits(struct builder *builder, struct elementwise *from, struct storer *storer);

/* The results, as the kernel sees them: row-major [batches, rows, columns]. */
struct storer_layout {
    uint64_t rows;
    uint64_t columns;
    enum dtype computed; /* The dtype of the kernel's node, or one that is held in the same type. */
};

/* Gives the kernel, for the name "store" and with T and T4 as the types that hold `computed`:
 *
 *     void store(uint batch, uint row, uint column, T value);
 *     void store4(uint batch, uint row, uint column, T4 values);
 *
 * store4 takes four columns from a multiple of 4, and leaves out any past the row's end. Call one
 * or the other exactly once for each element. Their code may be long, so avoid inlining it hundreds
 * of times. The params that this adds have names that start with the name and "_". */
void storer_attach(struct launch *launch, const char *name, const struct storer *storer,
                   const struct storer_layout *layout);

/* A rough time for all of the stores. */
uint64_t storer_cost_ns(struct builder *builder, const struct storer *storer);
