/* Arithmetic on strides. */
#include "plan/ir/view.h"

#include "base/system/numeric.h"

struct reindex reindex_permute(const struct shape *shape, const unsigned *order)
{
    struct reindex reindex = {.shape.rank = shape->rank};
    for (unsigned i = 0; i < shape->rank; i++) {
        reindex.shape.dims[i] = shape->dims[order[i]];
        reindex.from[i] = order[i];
        reindex.steps[i] = 1;
    }
    return reindex;
}

struct reindex reindex_transpose(const struct shape *shape)
{
    unsigned order[SHAPE_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    order[shape->rank - 2] = shape->rank - 1;
    order[shape->rank - 1] = shape->rank - 2;
    return reindex_permute(shape, order);
}

struct reindex reindex_identity(const struct shape *shape)
{
    return reindex_broadcast(shape, shape);
}

struct reindex reindex_broadcast(const struct shape *from, const struct shape *to)
{
    struct reindex reindex = {.shape = *to};
    unsigned added = to->rank - from->rank;
    for (unsigned i = added; i < to->rank; i++) {
        reindex.from[i] = i - added;
        reindex.steps[i] = from->dims[i - added] == to->dims[i];
    }
    return reindex;
}

bool shape_broadcast(const struct shape *a, const struct shape *b, struct shape *out)
{
    struct shape both = {.rank = (unsigned)max_u64(a->rank, b->rank)};
    for (unsigned back = 1; back <= both.rank; back++) {
        uint64_t in_a = back <= a->rank ? a->dims[a->rank - back] : 1;
        uint64_t in_b = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return false;
        both.dims[both.rank - back] = in_a == 1 ? in_b : in_a;
    }
    *out = both;
    return true;
}

/* An empty array gets zero strides, since its other extents may be large enough to overflow
 * them. */
struct layout layout_dense(const struct shape *shape)
{
    struct layout layout = {0};
    int64_t stride = shape_count(shape) > 0;
    for (unsigned i = shape->rank; i-- > 0;) {
        layout.strides[i] = stride;
        stride *= (int64_t)shape->dims[i];
    }
    return layout;
}

bool layout_is_dense(const struct layout *layout, const struct shape *shape)
{
    struct layout dense = layout_dense(shape);
    for (unsigned i = 0; i < shape->rank; i++)
        if (shape->dims[i] > 1 && layout->strides[i] != dense.strides[i])
            return false;
    return true;
}

bool layout_is_reversed(const struct layout *layout, const struct shape *shape)
{
    for (unsigned i = 0; i < shape->rank; i++)
        if (layout->strides[i] < 0)
            return true;
    return false;
}

struct layout layout_reindex(const struct layout *layout, const struct reindex *reindex)
{
    if (shape_count(&reindex->shape) == 0)
        return (struct layout){0};
    struct layout result = {.offset = layout->offset};
    for (unsigned i = 0; i < SHAPE_MAX_RANK; i++)
        result.offset += (int64_t)reindex->starts[i] * layout->strides[i];
    for (unsigned i = 0; i < reindex->shape.rank; i++)
        if (reindex->shape.dims[i] > 1)
            result.strides[i] = reindex->steps[i] * layout->strides[reindex->from[i]];
    return result;
}

/* Goes from the last axis to the first, taking each new axis from a run of evenly spaced elements.
 * A run that is too short is extended by the next old axis, if that continues at the same
 * spacing. */
bool layout_reshape(const struct layout *layout, const struct shape *from, const struct shape *to,
                    struct layout *out)
{
    struct layout result = {.offset = layout->offset};
    unsigned old = from->rank;
    uint64_t run = 1;
    int64_t stride = 0;
    for (unsigned i = shape_count(to) > 0 ? to->rank : 0; i-- > 0;) {
        while (run % to->dims[i] != 0) {
            old--;
            if (run == 1)
                stride = layout->strides[old];
            else if (from->dims[old] > 1 && layout->strides[old] != stride * (int64_t)run)
                return false;
            run *= from->dims[old];
        }
        result.strides[i] = to->dims[i] > 1 ? stride : 0;
        stride *= (int64_t)to->dims[i];
        run /= to->dims[i];
    }
    *out = result;
    return true;
}

struct view view_dense(const struct array_type *type, struct plan_region region)
{
    return (struct view){*type, region, layout_dense(&type->shape)};
}

struct view view_reindex(const struct view *view, const struct reindex *reindex)
{
    return (struct view){
        {view->type.dtype, reindex->shape}, view->region, layout_reindex(&view->layout, reindex)};
}

bool view_starts_aligned(const struct view *view, uint64_t width)
{
    uint64_t first =
        view->region.offset / dtype_size(view->type.dtype) + (uint64_t)view->layout.offset;
    return width == 1 || (!view->region.unaligned && first % width == 0);
}

struct plan_region view_region(const struct view *view)
{
    uint64_t last = 0;
    for (unsigned i = 0; i < view->type.shape.rank; i++)
        last += (view->type.shape.dims[i] - 1) * (uint64_t)view->layout.strides[i];
    size_t size = dtype_size(view->type.dtype);
    struct plan_region region = view->region;
    region.offset += (uint64_t)view->layout.offset * size;
    region.size = shape_count(&view->type.shape) > 0 ? (last + 1) * size : 0;
    return region;
}
