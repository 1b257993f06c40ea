/* The shape rules of the ops that take or give indices: gather, the scatters, top_k, sort and
 * searchsorted. */
#include <inttypes.h>

#include "plan/kernels/index/index.h"
#include "plan/kernels/sort/sort.h"
#include "plan/ops/checker.h"

/* Reads an index as i64. A u64 index stays as it is, since i64 cannot hold all of its values. */
static enum status read_index(struct checker *checker, const struct operand *operand,
                              struct node **out, struct error *err)
{
    const struct array_type *bare = &operand->tensor.type;
    bool mask =
        operand->kind == OPERAND_BARE && bare->dtype == DTYPE_BOOL && shape_count(&bare->shape) > 0;
    TRY(checker_operand_as(checker, operand, mask ? DTYPE_BOOL : DTYPE_I64, out, err));
    enum dtype dtype = (*out)->type.dtype;
    if (dtype == DTYPE_BOOL)
        return error_set(err, STATUS_DTYPE_MISMATCH,
                         "index is bool, and must be integers. To select by a mask, use the "
                         "compress op, or get its true positions from {\"op\":\"top_k\","
                         "\"x\":MASK,\"k\":COUNT,\"indices\":\"_index\"}, where COUNT is the "
                         "mask's sum");
    if (!dtype_is_integer(dtype))
        return error_set(err, STATUS_DTYPE_MISMATCH,
                         "index is %s, and must be integers; convert it with a map op, as in "
                         "i64(round(x))",
                         dtype_name(dtype));
    if (dtype != DTYPE_U64)
        *out = graph_cast(checker->graph, *out, DTYPE_I64);
    return STATUS_OK;
}

/* Gives x's shape, with the index's shape in place of the axis. */
static enum status indexed_shape(const struct shape *x, const struct shape *index, unsigned axis,
                                 struct shape *out, struct error *err)
{
    if (x->rank - 1 + index->rank > SHAPE_MAX_RANK)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "x is %s and index is %s, so the result would have %u axes, and the limit "
                         "is %d; reshape index to have fewer",
                         shape_text(x).chars, shape_text(index).chars, x->rank - 1 + index->rank,
                         SHAPE_MAX_RANK);
    *out = *x;
    out->rank = axis;
    for (unsigned i = 0; i < index->rank; i++)
        out->dims[out->rank++] = index->dims[i];
    for (unsigned i = axis + 1; i < x->rank; i++)
        out->dims[out->rank++] = x->dims[i];
    return shape_check(out, err);
}

/* For `along`: broadcasts the index against x, on every axis but the one that it counts along. */
static enum status broadcast_index(struct checker *checker, const struct shape *x, unsigned axis,
                                   struct node **index, struct error *err)
{
    const struct shape *given = &(*index)->type.shape;
    if (given->rank != x->rank)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "index is %s, and with along it must have as many axes as x, which is %s; "
                         "reshape it, with an extent of 1 on the axes that it lacks",
                         shape_text(given).chars, shape_text(x).chars);
    struct shape lines = *x;
    struct array_type type = {.dtype = DTYPE_U8};
    lines.dims[axis] = 1;
    if (!shape_broadcast(&lines, given, &type.shape))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "index is %s and x is %s, and with along their extents must be equal or "
                         "1, except on axis %u",
                         shape_text(given).chars, shape_text(x).chars, axis);
    TRY(shape_check(&type.shape, err));
    TRY(checker_check_size(checker, &type, err));
    *index = graph_broadcast(checker->graph, *index, &type.shape);
    return STATUS_OK;
}

enum status shape_rule_gather(struct checker *checker, const struct gather_op *op,
                              struct error *err)
{
    struct node *x = NULL;
    struct node *index = NULL;
    unsigned axis = 0;
    struct shape shape;
    TRY_FIELD("x", checker_operand(checker, op->x, DTYPE_NONE, &x, err));
    TRY_FIELD("index", read_index(checker, op->index, &index, err));
    TRY_FIELD("axis", axis_resolve(op->axis, &x->type.shape, &axis, err));
    if (op->along) {
        TRY_FIELD("index", broadcast_index(checker, &x->type.shape, axis, &index, err));
        return checker_result(checker, gather_along_node(checker->graph, x, index, axis), err);
    }
    TRY_FIELD("index", indexed_shape(&x->type.shape, &index->type.shape, axis, &shape, err));
    return checker_result(checker, gather_node(checker->graph, x, index, axis, &shape), err);
}

/* The shape that a scatter's updates must have. */
static enum status updates_shape(const struct shape *x, const struct shape *index, unsigned axis,
                                 bool along, struct shape *out, struct error *err)
{
    if (!along && index->rank != 1)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "index is %s, and must have one axis; reshape it to [-1], or set "
                         "along to name single elements",
                         shape_text(index).chars);
    if (x->dims[axis] == 0 && shape_count(index) > 0)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "x is %s, so axis %u has no element for an index to name; index must be "
                         "empty too",
                         shape_text(x).chars, axis);
    *out = *index;
    return along ? STATUS_OK : indexed_shape(x, index, axis, out, err);
}

/* Suggests a dtype that can hold x with the updates added to it. */
static enum dtype holds_both(const struct caps *caps, enum dtype x, enum dtype updates)
{
    return dtype_is_float(updates) ? dtype_promote(dtype_real(x, caps), updates) : DTYPE_I64;
}

static enum status read_updates(struct checker *checker, const struct operand *operand,
                                const struct array_type *needed, struct node **out,
                                struct error *err)
{
    TRY(checker_operand_as(checker, operand, needed->dtype, out, err));
    const struct array_type *given = &(*out)->type;
    if ((dtype_is_float(given->dtype) && !dtype_is_float(needed->dtype)) ||
        (given->dtype != DTYPE_BOOL && needed->dtype == DTYPE_BOOL))
        return error_set(err, STATUS_DTYPE_MISMATCH,
                         "updates is %s, which x, being %s, cannot hold; cast x first, with a map "
                         "op, as in %s(x)",
                         dtype_name(given->dtype), dtype_name(needed->dtype),
                         dtype_name(holds_both(checker->caps, needed->dtype, given->dtype)));
    if (!shape_broadcasts_to(&given->shape, &needed->shape))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "updates is %s, and must broadcast to %s: x's shape, with the length of "
                         "index on the axis",
                         shape_text(&given->shape).chars, shape_text(&needed->shape).chars);
    *out = graph_broadcast(checker->graph, *out, &needed->shape);
    return STATUS_OK;
}

/* Adding in place pays if the result replaces x, and there are fewer updates than rows. With
 * `along`, neither way moves whole rows, so it pays for any number of updates. */
static enum scatter_kind way_to_add(struct checker *checker, const struct scatter_op *op,
                                    uint64_t updates, uint64_t rows)
{
    const struct operand *x = op->x;
    bool replaces = x->kind == OPERAND_NAME &&
                    checker_name(checker, x->name) == checker_name(checker, checker->results.first);
    return replaces && (op->along || updates < rows) ? SCATTER_ADD_IN_PLACE : SCATTER_ADD_TO_COPY;
}

static enum status add_scatter(struct checker *checker, const struct scatter_op *op, bool adds,
                               struct error *err)
{
    struct node *x = NULL;
    struct node *index = NULL;
    unsigned axis = 0;
    enum dtype beside = checker_promote(checker, DTYPE_NONE, op->updates);
    if (beside == DTYPE_NONE && op->x->kind == OPERAND_BARE) {
        const struct operand *const operands[] = {op->x, op->updates};
        TRY(checker_bare_dtype(checker, operands, COUNT_OF(operands), DTYPE_NONE, &beside, err));
        TRY_FIELD("x", checker_operand_as(checker, op->x, beside, &x, err));
    } else {
        TRY_FIELD("x", checker_operand(checker, op->x, beside, &x, err));
    }
    TRY_FIELD("index", read_index(checker, op->index, &index, err));
    TRY_FIELD("axis", axis_resolve(op->axis, &x->type.shape, &axis, err));

    struct node *updates = NULL;
    struct array_type needed = {.dtype = x->type.dtype};
    if (op->along)
        TRY_FIELD("index", broadcast_index(checker, &x->type.shape, axis, &index, err));
    TRY_FIELD("index", updates_shape(&x->type.shape, &index->type.shape, axis, op->along,
                                     &needed.shape, err));
    TRY_FIELD("updates", read_updates(checker, op->updates, &needed, &updates, err));
    enum scatter_kind kind =
        adds ? way_to_add(checker, op, needed.shape.dims[axis], x->type.shape.dims[axis])
             : SCATTER_ASSIGN;
    return checker_result(checker, scatter_node(checker->graph, kind, x, index, updates, axis),
                          err);
}

enum status shape_rule_scatter(struct checker *checker, const struct scatter_op *op,
                               struct error *err)
{
    return add_scatter(checker, op, false, err);
}

enum status shape_rule_scatter_add(struct checker *checker, const struct scatter_add_op *op,
                                   struct error *err)
{
    return add_scatter(checker,
                       &(struct scatter_op){op->x, op->index, op->updates, op->axis, op->along},
                       true, err);
}

enum status shape_rule_top_k(struct checker *checker, const struct top_k_op *op, struct error *err)
{
    struct node *x = NULL;
    TRY_FIELD("x", checker_operand(checker, op->x, DTYPE_NONE, &x, err));
    const struct shape *shape = &x->type.shape;
    if (shape->rank == 0)
        return field_error(err, "x", STATUS_SHAPE_MISMATCH,
                           "x is 0-d, and top_k needs a last axis; reshape it to [1]");
    uint64_t length = shape->dims[shape->rank - 1];
    if (*op->k < 0 || (uint64_t)*op->k > length)
        return field_error(err, "k", STATUS_INVALID_ARGUMENT,
                           "k is %" PRId64 ", and must be from 0 to %" PRIu64
                           ", the last extent of x, which is %s",
                           *op->k, length, shape_text(shape).chars);

    struct node *indices = NULL;
    struct node *values =
        top_k_node(checker->graph, x, (uint64_t)*op->k, op->largest, op->indices ? &indices : NULL);
    TRY(checker_second_result(checker, indices, err));
    return checker_result(checker, values, err);
}

enum status shape_rule_sort(struct checker *checker, const struct sort_op *op, struct error *err)
{
    struct node *x = NULL;
    unsigned axis = 0;
    TRY_FIELD("x", checker_operand(checker, op->x, DTYPE_NONE, &x, err));
    TRY_FIELD("axis", axis_resolve(op->axis, &x->type.shape, &axis, err));

    /* The kernels sort along the last axis, so move this one there, and back afterwards. */
    unsigned last = x->type.shape.rank - 1, there[SHAPE_MAX_RANK], back[SHAPE_MAX_RANK];
    for (unsigned i = 0; i <= last; i++) {
        there[i] = i == last ? axis : i + (i >= axis);
        back[there[i]] = i;
    }
    struct graph *graph = checker->graph;
    struct node *indices = NULL;
    struct node *values = sort_node(graph, graph_permute(graph, x, there), op->descending,
                                    op->indices ? &indices : NULL);
    TRY(checker_second_result(checker, indices ? graph_permute(graph, indices, back) : NULL, err));
    return checker_result(checker, graph_permute(graph, values, back), err);
}

/* Beside floats, a bare operand takes their dtype as usual. Beside integers it is read exactly,
 * since a number that they cannot hold still has a place among them. */
static enum status read_compared(struct checker *checker, const struct operand *operand,
                                 const struct operand *other, struct node **out, struct error *err)
{
    enum dtype beside = checker_promote(checker, DTYPE_NONE, other);
    if (beside != DTYPE_NONE && dtype_is_float(beside))
        return checker_operand(checker, operand, beside, out, err);
    enum dtype exact = DTYPE_NONE;
    TRY(checker_bare_dtype(checker, &operand, 1, DTYPE_I64, &exact, err));
    return checker_operand_as(checker, operand, exact, out, err);
}

enum status shape_rule_searchsorted(struct checker *checker, const struct searchsorted_op *op,
                                    struct error *err)
{
    struct node *x = NULL;
    struct node *values = NULL;
    TRY_FIELD("x", read_compared(checker, op->x, op->values, &x, err));
    TRY_FIELD("values", read_compared(checker, op->values, op->x, &values, err));
    if (x->type.shape.rank != 1)
        return field_error(err, "x", STATUS_SHAPE_MISMATCH,
                           "x is %s, and must have one axis; reshape it to [-1], or slice one row",
                           shape_text(&x->type.shape).chars);
    return checker_result(checker, search_node(checker->graph, x, values, op->side == SIDE_RIGHT),
                          err);
}
