/* Arithmetic on strides. */
#include "plan/view.h"

struct view view_dense(const struct array_type *type, struct plan_region region)
{
    struct view view = {.type = *type, .region = region};
    uint64_t stride = 1;
    for (unsigned i = type->shape.rank; i-- > 0;) {
        view.strides[i] = stride;
        stride *= type->shape.dims[i];
    }
    return view;
}

bool view_is_dense(const struct view *view)
{
    struct view dense = view_dense(&view->type, view->region);
    for (unsigned i = 0; i < view->type.shape.rank; i++)
        if (view->type.shape.dims[i] > 1 && view->strides[i] != dense.strides[i])
            return shape_count(&view->type.shape) == 0;
    return true;
}

struct view view_permute(const struct view *view, const unsigned *order)
{
    struct view permuted = *view;
    for (unsigned i = 0; i < view->type.shape.rank; i++) {
        permuted.type.shape.dims[i] = view->type.shape.dims[order[i]];
        permuted.strides[i] = view->strides[order[i]];
    }
    return permuted;
}
