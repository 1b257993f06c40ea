/* What the kernels that look elements up along one axis have in common. They see an array as
 * [batches, rows, columns]: the axes before that one, the axis itself, and those after it. */
#pragma once

#include "plan/codegen/loader.h"

struct lookup_axis {
    unsigned axis;
    size_t op; /* To blame for a bad index. */
};

struct cells {
    uint64_t batches, rows, columns;
};

struct coordinates lookup_coordinates(unsigned axis);
struct cells lookup_cells(const struct shape *shape, unsigned axis);

/* Begins a kernel that gives each cell of this dtype a thread, or each four where the columns
 * allow: see kernels/lib/cells.glsl. End it with lookup_end, and the same cells. */
struct launch lookup_begin(struct builder *builder, const char *file, const struct cells *cells,
                           enum dtype dtype);
void lookup_end(struct launch *launch, const char *name, const struct cells *cells,
                uint64_t cost_ns);

/* Gives the kernel find_row() of kernels/lib/find_row.glsl. `index` is i64 or u64. */
void lookup_attach_index(struct launch *launch, const struct elementwise *index, uint64_t rows,
                         size_t op);

/* A rough time to fetch one of the formula's elements, from anywhere in it, for each cell. */
uint64_t lookup_cost_ns(struct builder *builder, const struct elementwise *elementwise,
                        const struct cells *cells);
