/* Follows the rows forwards through the graph. A value's rows are known by their stride in its
 * row-major order, so a reshape keeps them even if it joins their axis to another. */
#include "plan/passes/independence.h"

struct rows {
    uint64_t stride; /* 0 if the value has no rows. */
    bool broadcast;  /* It is a broadcast along their axis, so any stride there would be true. */
};

struct proof {
    uint64_t rows;
    const struct graph *longer;
    struct rows *known; /* For each node so far, by its position. */
};

/* An axis whose index is (outer * rows + row) * inner + i, for i below `inner`. */
struct row_axis {
    int axis; /* Or AXIS_MIXED. */
    uint64_t inner;
    bool broadcast;
};

static const struct row_axis MIXED = {.axis = AXIS_MIXED};

static uint64_t elements_after(const struct shape *shape, unsigned axis)
{
    uint64_t count = 1;
    for (unsigned i = axis + 1; i < shape->rank; i++)
        count *= shape->dims[i];
    return count;
}

static struct rows rows_of(const struct proof *proof, const struct node *node)
{
    return proof->known[node->id - 1];
}

/* The one axis whose extent follows the rows, or AXIS_MIXED if there is none or more than one. */
static int growing_axis(const struct shape *shape, const struct shape *longer)
{
    int found = AXIS_MIXED;
    unsigned count = 0;
    for (unsigned i = 0; i < shape->rank; i++) {
        found = shape->dims[i] != longer->dims[i] ? (int)i : found;
        count += shape->dims[i] != longer->dims[i];
    }
    return count == 1 ? found : AXIS_MIXED;
}

/* The rows must lie along the axis that grows with them. Another might fit their stride, but only
 * for this number of rows. */
static struct row_axis find_axis(const struct proof *proof, const struct node *node)
{
    const struct shape *shape = &node->type.shape;
    const struct rows rows = rows_of(proof, node);
    int axis = growing_axis(shape, &proof->longer->nodes.items[node->id - 1]->type.shape);
    uint64_t after = axis == AXIS_MIXED ? 0 : elements_after(shape, (unsigned)axis);
    if (after == 0 || rows.stride % after != 0 ||
        shape->dims[axis] % (rows.stride / after * proof->rows) != 0)
        return MIXED;
    return (struct row_axis){axis, rows.stride / after, rows.broadcast};
}

static int reindexed_axis(const struct node *node, unsigned axis)
{
    const struct reindex *reindex = node->reindex;
    for (unsigned i = 0; i < reindex->shape.rank; i++)
        if (reindex->from[i] == axis && reindex->steps[i] == 1)
            return (int)i;
    return AXIS_MIXED;
}

/* The axis of the node that an axis of an argument becomes, if its extent stays the same. */
static int carry_axis(const struct node *node, unsigned arg, unsigned axis)
{
    if (node->kind == NODE_REINDEX)
        return reindexed_axis(node, axis);
    if (node->kind != NODE_KERNEL && node->kind != NODE_SCATTER)
        return (int)axis;
    const struct kernel_class *class = node->kernel.class;
    return class->carry_axis ? class->carry_axis(node, arg, axis) : AXIS_MIXED;
}

/* Sets *out if some argument has rows. Returns false unless all that do agree. */
static bool join_arguments(const struct proof *proof, const struct node *node, struct rows *out)
{
    const struct shape *shape = &node->type.shape;
    struct row_axis joined = MIXED;
    for (unsigned a = 0; a < node->arg_count; a++) {
        const struct node *arg = node->args[a];
        if (rows_of(proof, arg).stride == 0)
            continue;
        struct row_axis own = find_axis(proof, arg);
        int axis = own.axis == AXIS_MIXED ? AXIS_MIXED : carry_axis(node, a, (unsigned)own.axis);
        if (axis == AXIS_MIXED || shape->dims[axis] != arg->type.shape.dims[own.axis])
            return false;
        if (joined.axis != AXIS_MIXED &&
            (joined.axis != axis ||
             (!joined.broadcast && !own.broadcast && joined.inner != own.inner)))
            return false;
        if (joined.axis == AXIS_MIXED || joined.broadcast)
            joined = (struct row_axis){axis, own.inner, own.broadcast};
    }
    if (joined.axis != AXIS_MIXED)
        *out = (struct rows){joined.inner * elements_after(shape, (unsigned)joined.axis),
                             joined.broadcast};
    return true;
}

/* Rows start at an argument of the call, or at a value that is the same for all of them. */
static struct rows new_rows(const struct proof *proof, const struct node *node,
                            const struct node *twin)
{
    const struct shape *shape = &node->type.shape;
    int axis = growing_axis(shape, &twin->type.shape);
    if (axis == AXIS_MIXED)
        return (struct rows){0};
    bool broadcast =
        node->kind == NODE_BLANK || (node->kind == NODE_REINDEX && node->reindex->steps[axis] == 0);
    if (!broadcast && node->kind != NODE_CONSTANT)
        return (struct rows){0};
    return (struct rows){shape->dims[axis] / proof->rows * elements_after(shape, (unsigned)axis),
                         broadcast};
}

static bool follow(const struct proof *proof, const struct node *node, const struct node *twin,
                   struct rows *out)
{
    switch (node->kind) {
    case NODE_RUN: /* Nothing is known of what a user's kernel does. */
        return false;
    case NODE_RESHAPE: /* A broadcast may no longer lie along one whole axis. */
        out->stride = rows_of(proof, node->args[0]).stride;
        return true;
    case NODE_CARRIED: /* A later iteration may tell the rows apart. */
        out->stride = node->mentioned ? rows_of(proof, node->args[0]).stride : 0;
        return true;
    case NODE_WRITE_BACK:
        out->stride = rows_of(proof, node->args[0]).stride;
        return !node->carried->mentioned || rows_of(proof, node->carried).stride == out->stride;
    case NODE_UPDATE: /* A part with no rows of its own would replace only some of them. */
        return join_arguments(proof, node, out) &&
               (out->stride == 0 || rows_of(proof, node->args[node->arg_count - 1]).stride > 0);
    case NODE_SECOND_OUTPUT: /* It may differ from the first in the axes after the rows. */
        *out = rows_of(proof, node->args[0]);
        if (shape_count(&node->args[0]->type.shape) > 0)
            out->stride = out->stride * shape_count(&node->type.shape) /
                          shape_count(&node->args[0]->type.shape);
        return true;
    case NODE_CAST:
    case NODE_OUTCOME:
        *out = rows_of(proof, node->args[0]);
        return true;
    default:
        if (!join_arguments(proof, node, out))
            return false;
        if (out->stride == 0)
            *out = new_rows(proof, node, twin);
        return true;
    }
}

/* Whether the node's size follows the number of rows as its stride says that it does. */
static bool has_expected_size(const struct proof *proof, const struct node *node,
                              const struct node *twin)
{
    const struct shape *shape = &node->type.shape, *longer = &twin->type.shape;
    if (node->kind == NODE_CARRIED && !node->mentioned) /* Nothing reads it. */
        return true;
    if (rows_of(proof, node).stride == 0)
        return shape_equal(shape, longer);
    return growing_axis(shape, longer) != AXIS_MIXED &&
           shape_count(shape) * (proof->rows + 1) == shape_count(longer) * proof->rows;
}

const struct node *independence_prove(const struct graph *graph, const struct graph *longer,
                                      uint64_t rows, uint64_t *strides)
{
    const struct proof proof = {rows, longer,
                                ARENA_NEW(graph->arena, struct rows, graph->nodes.count)};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        const struct node *twin = i < longer->nodes.count ? longer->nodes.items[i] : NULL;
        if (!twin || twin->kind != node->kind || twin->op != node->op ||
            twin->type.shape.rank != node->type.shape.rank ||
            !follow(&proof, node, twin, &proof.known[i]) || !has_expected_size(&proof, node, twin))
            return node;
        strides[i] = proof.known[i].stride;
    }
    return longer->nodes.count > graph->nodes.count ? longer->nodes.items[graph->nodes.count]
                                                    : NULL;
}
