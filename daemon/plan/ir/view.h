/* Strided views of memory, and the arithmetic on strides that transposes, slices and reshapes
 * them. */
#pragma once

#include "plan/ir/plan.h"

/* Element [i, j, ...] is at offset + i * strides[0] + j * strides[1] + ..., in elements. */
struct layout {
    int64_t offset;
    int64_t strides[SHAPE_MAX_RANK]; /* 0 along a broadcast axis; negative along a reversed one. */
};

struct view {
    struct array_type type;
    struct plan_region region; /* The whole of the memory that it is a view of. */
    struct layout layout;
};

/* A transpose, slice or broadcast, or all three. Axis i of the result runs along axis from[i] of
 * the original, steps[i] elements at a time (0 to broadcast). Original axis j starts at
 * starts[j]. */
struct reindex {
    struct shape shape;
    unsigned from[SHAPE_MAX_RANK];
    int64_t steps[SHAPE_MAX_RANK];
    uint64_t starts[SHAPE_MAX_RANK];
};

struct reindex reindex_identity(const struct shape *shape);
/* Axis i of the result is axis order[i] of the original. */
struct reindex reindex_permute(const struct shape *shape, const unsigned *order);
/* Swaps the last two axes. */
struct reindex reindex_transpose(const struct shape *shape);
/* Broadcasts as NumPy does. The shapes must allow it. */
struct reindex reindex_broadcast(const struct shape *from, const struct shape *to);

/* The shape that NumPy broadcasts both to. Returns false if there is none. */
bool shape_broadcast(const struct shape *a, const struct shape *b, struct shape *out);

/* Dense means row-major with no gaps. Reversed means that some stride is negative. */
struct layout layout_dense(const struct shape *shape);
bool layout_is_dense(const struct layout *layout, const struct shape *shape);
bool layout_is_reversed(const struct layout *layout, const struct shape *shape);

struct layout layout_reindex(const struct layout *layout, const struct reindex *reindex);
/* False if no strides can give these elements the new shape. */
bool layout_reshape(const struct layout *layout, const struct shape *from, const struct shape *to,
                    struct layout *out);

struct view view_dense(const struct array_type *type, struct plan_region region);
struct view view_reindex(const struct view *view, const struct reindex *reindex);
/* Whether the view's first element is known to be at a multiple of `width` elements in memory. */
bool view_starts_aligned(const struct view *view, uint64_t width);
/* The memory from a view's first element to its last. The view must not be reversed. */
struct plan_region view_region(const struct view *view);
