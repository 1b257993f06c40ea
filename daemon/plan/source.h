/* Where a kernel's inputs come from. A kernel calls a generated load(), and so need not know its
 * input's dtype, rank or strides. */
#pragma once

#include "plan/launch.h"
#include "plan/view.h"

enum coordinate { COORDINATE_BATCH, COORDINATE_ROW, COORDINATE_COLUMN, COORDINATE_COUNT };

/* Which coordinate each axis belongs to. Each counts through its axes in row-major order. */
struct source_layout {
    enum coordinate of_axis[SHAPE_MAX_RANK];
    enum dtype computed; /* The type that the kernel wants its values in. */
};

uint64_t source_extent(const struct shape *shape, const struct source_layout *layout,
                       enum coordinate coordinate);

/* Gives the kernel, with T and T4 as the scalar and vector types of `computed`:
 *
 *     T load(uint batch, uint row, uint column);
 *     T4 load4(uint batch, uint row, uint column);
 *
 * load4 takes four columns from a multiple of 4, all of which must exist. */
void source_attach(struct launch *launch, const struct view *view,
                   const struct source_layout *layout);
