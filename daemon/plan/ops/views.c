/* The shape rules of the ops that only rearrange elements: transpose, reshape and slice. */
#include <inttypes.h>

#include "base/system/numeric.h"
#include "plan/kernels/index/index.h"
#include "plan/ops/checker.h"

enum status shape_rule_transpose(struct checker *checker, const struct transpose_op *op,
                                 struct error *err)
{
    struct node *x = NULL;
    TRY_FIELD("x", checker_operand(checker, op->x, DTYPE_NONE, &x, err));
    const struct shape *shape = &x->type.shape;

    unsigned order[SHAPE_MAX_RANK];
    for (unsigned i = 0; i < shape->rank; i++)
        order[i] = shape->rank - 1 - i;
    if (op->axes && op->axes->count != shape->rank)
        return field_error(
            err, "axes", STATUS_INVALID_ARGUMENT,
            "x is %s, and axes has %zu entries; it needs one for each of the %u axes",
            shape_text(shape).chars, op->axes->count, shape->rank);
    if (op->axes)
        TRY_FIELD("axes", axes_resolve(op->axes, shape, order, err));
    return checker_result(checker, graph_permute(checker->graph, x, order), err);
}

/* Works out the extent that is given as -1, if one is. */
static enum status read_new_shape(const struct integers *given, const struct shape *from,
                                  struct shape *out, struct error *err)
{
    int64_t extents[SHAPE_MAX_RANK + 1];
    struct integers known = {.items = extents, .count = min_u64(given->count, COUNT_OF(extents))};
    size_t open = SIZE_MAX;
    for (size_t i = 0; i < known.count; i++) {
        if (given->items[i] == -1 && open != SIZE_MAX)
            return error_set(err, STATUS_INVALID_ARGUMENT, "only one extent can be -1");
        open = given->items[i] == -1 ? i : open;
        extents[i] = open == i ? 1 : given->items[i];
    }
    TRY(extents_resolve(given->count > SHAPE_MAX_RANK ? given : &known, out, err));

    uint64_t count = shape_count(from);
    uint64_t product = shape_count(out);
    if (open != SIZE_MAX && product > 0 && count % product == 0)
        out->dims[open] = count / product;
    else if (open != SIZE_MAX || product != count)
        return error_set(
            err, STATUS_SHAPE_MISMATCH,
            "x is %s, which is %" PRIu64 " elements, and the new extents%s multiply to "
            "%" PRIu64,
            shape_text(from).chars, count, open != SIZE_MAX ? " other than -1" : "", product);
    return STATUS_OK;
}

enum status shape_rule_reshape(struct checker *checker, const struct reshape_op *op,
                               struct error *err)
{
    struct node *x = NULL;
    struct shape shape;
    TRY_FIELD("x", checker_operand(checker, op->x, DTYPE_NONE, &x, err));
    const struct integers *extents = op->shape;
    TRY_FIELD("shape", checker_extents(checker, &extents, err));
    TRY_FIELD("shape", read_new_shape(extents, &x->type.shape, &shape, err));
    return checker_result(checker, graph_reshape(checker->graph, x, &shape), err);
}

/* Python's rule: count a negative bound from the end, then clamp it. */
static int64_t resolve_bound(const int64_t *given, int64_t open, int64_t extent, bool backwards)
{
    if (!given)
        return open;
    int64_t bound = *given < 0 ? *given + extent : *given;
    int64_t lowest = backwards ? -1 : 0;
    if (bound < lowest)
        return lowest;
    return bound > extent + lowest ? extent + lowest : bound;
}

static void cut_axis(struct reindex *reindex, unsigned axis, const struct slice_bounds *bounds)
{
    int64_t extent = (int64_t)reindex->shape.dims[axis];
    int64_t step = bounds->step ? *bounds->step : 1;
    bool backwards = step < 0;
    int64_t start = resolve_bound(bounds->start, backwards ? extent - 1 : 0, extent, backwards);
    int64_t stop = resolve_bound(bounds->stop, backwards ? -1 : extent, extent, backwards);
    int64_t span = backwards ? start - stop : stop - start;
    uint64_t stride = backwards ? 0 - (uint64_t)step : (uint64_t)step;

    reindex->shape.dims[axis] = span > 0 ? divide_up((uint64_t)span, stride) : 0;
    reindex->starts[axis] = span > 0 ? (uint64_t)start : 0;
    reindex->steps[axis] = step;
}

/* A window whose position is a name leaves the axis whole for now, and sets *position. */
static enum status read_window(struct checker *checker, const struct slice_bounds *bounds,
                               unsigned axis, struct reindex *reindex, struct node **position,
                               uint64_t *out_size, struct error *err)
{
    const struct integers *sizes = bounds->size;
    TRY(checker_extents(checker, &sizes, err));
    int64_t size = sizes->items[0], start = bounds->position->items[0];
    uint64_t extent = reindex->shape.dims[axis];
    if (size < 0 || (uint64_t)size > extent)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the size on axis %u is %" PRId64 ", and must be from 0 to %" PRIu64
                         ", the extent of x there",
                         axis, size, extent);
    *out_size = (uint64_t)size;
    uint64_t last = extent - *out_size;
    if (bounds->position->words)
        return checker_read_position(checker, bounds->position->words[0], last, position, err);
    if (start < 0 || (uint64_t)start > last)
        return error_set(err, STATUS_INDEX_OUT_OF_RANGE,
                         "the start on axis %u is %" PRId64 ", and must be from 0 to %" PRIu64
                         " for %" PRId64 " elements to fit",
                         axis, start, last, size);
    reindex->shape.dims[axis] = *out_size;
    reindex->starts[axis] = size > 0 ? (uint64_t)start : 0;
    return STATUS_OK;
}

enum status shape_rule_slice(struct checker *checker, const struct slice_op *op, struct error *err)
{
    struct node *x = NULL;
    TRY_FIELD("x", checker_operand(checker, op->x, DTYPE_NONE, &x, err));
    const struct shape *shape = &x->type.shape;
    if (op->slices->count > shape->rank)
        return field_error(err, "slices", STATUS_INVALID_ARGUMENT,
                           "x is %s, and there are %zu slices; give at most one for each axis",
                           shape_text(shape).chars, op->slices->count);

    struct reindex reindex = reindex_identity(shape);
    struct node *positions[SHAPE_MAX_RANK] = {0};
    uint64_t sizes[SHAPE_MAX_RANK] = {0};
    for (unsigned i = 0; i < op->slices->count; i++) {
        const struct slice_bounds *bounds = &op->slices->items[i];
        if (bounds->step && *bounds->step == 0)
            return field_error(err, "slices", STATUS_INVALID_ARGUMENT,
                               "the step on axis %u is 0; it must be positive or negative", i);
        if (bounds->size)
            TRY_FIELD("slices",
                      read_window(checker, bounds, i, &reindex, &positions[i], &sizes[i], err));
        else
            cut_axis(&reindex, i, bounds);
    }
    struct node *part = graph_slice(checker->graph, x, &reindex);
    for (unsigned i = 0; i < op->slices->count; i++)
        if (positions[i])
            part = slice_at_node(checker->graph, part, i, positions[i], sizes[i]);
    return checker_result(checker, part, err);
}
