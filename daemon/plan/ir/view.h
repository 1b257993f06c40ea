/* Arrays at any strides, and the arithmetic that gives other views of the same memory. */
#pragma once

#include "plan/ir/plan.h"

/* Element [i, j, ...] is at offset + i * strides[0] + j * strides[1] + ..., in elements. */
struct layout {
    int64_t offset;
    int64_t strides[SHAPE_MAX_RANK]; /* 0 along a broadcast axis; negative along a reversed one. */
};

struct view {
    struct array_type type;
    struct plan_region region; /* All of the memory that it is a view of. */
    struct layout layout;
};

/* A transpose, slice or broadcast, or all three. Axis i of the result walks along axis from[i] of
 * the source, steps[i] at a time (0 to broadcast). Each source axis is entered at its start. */
struct reindex {
    struct shape shape;
    unsigned from[SHAPE_MAX_RANK];
    int64_t steps[SHAPE_MAX_RANK];
    uint64_t starts[SHAPE_MAX_RANK];
};

struct reindex reindex_identity(const struct shape *shape);
/* Axis i of the result is axis order[i] of the source. */
struct reindex reindex_permute(const struct shape *shape, const unsigned *order);
/* As NumPy does; the shapes must allow it. */
struct reindex reindex_broadcast(const struct shape *from, const struct shape *to);

/* NumPy's rule. False if the two do not go together. */
bool shape_broadcast(const struct shape *a, const struct shape *b, struct shape *out);

/* Row-major, with no gaps. */
struct layout layout_dense(const struct shape *shape);
bool layout_is_dense(const struct layout *layout, const struct shape *shape);
bool layout_is_reversed(const struct layout *layout, const struct shape *shape);

struct layout layout_reindex(const struct layout *layout, const struct reindex *reindex);
/* False if no strides can give these elements the new shape. */
bool layout_reshape(const struct layout *layout, const struct shape *from, const struct shape *to,
                    struct layout *out);

struct view view_dense(const struct array_type *type, struct plan_region region);
struct view view_reindex(const struct view *view, const struct reindex *reindex);
/* The memory from the first element on, for a view that is not reversed. */
struct plan_region view_region(const struct view *view);
