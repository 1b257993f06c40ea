/* The code shared by the kernels that index along one axis. They see an array as [batches, rows,
 * columns]: the axes before that one, the axis itself, and the axes after it. A *cell* is one
 * element, or four adjacent ones if the columns allow. */
#pragma once

#include "plan/codegen/loader.h"
#include "plan/codegen/storer.h"

struct lookup_axis {
    unsigned axis;
    bool by_element; /* Each index names one element, and not a whole row. */
    size_t op;       /* The op that the error for a bad index names. */
};

struct cells {
    uint64_t batches, rows, columns;
};

struct coordinates lookup_coordinates(unsigned axis);
struct cells lookup_cells(const struct shape *shape, unsigned axis);

/* Begins a kernel that includes kernels/lib/cells.glsl. End it with lookup_end, which gives it a
 * thread for each cell. */
struct launch lookup_begin(struct builder *builder, const char *file, const struct cells *cells,
                           enum dtype dtype);
void lookup_end(struct launch *launch, const char *name, const struct cells *cells,
                uint64_t cost_ns);

/* The same for a kernel whose threads each take several cells. */
void lookup_end_several(struct launch *launch, const char *name, const struct cells *cells,
                        unsigned per_thread, uint64_t cost_ns);

/* Gives the kernel load_index(), and row_named() of kernels/lib/find_row.glsl. `index` is i64 or
 * u64. */
void lookup_attach_index(struct launch *launch, const struct elementwise *index, uint64_t rows,
                         size_t op);

/* A rough time to evaluate one element of the expression, at a random position, for each cell. */
uint64_t lookup_cost_ns(struct builder *builder, const struct elementwise *elementwise,
                        const struct cells *cells);

/* For a kernel that moves rows from x to the storer. If nothing is fused in, this retypes both as
 * unsigned integers, and as fewer and wider ones where it can. Returns the cells for each thread.
 */
unsigned lookup_prepare_move(struct builder *builder, unsigned axis, struct elementwise *x,
                             struct storer *storer);
