/* The shape rules of the ops that factor matrices: cholesky, solve, qr and slogdet. */
#include "plan/kernels/linalg/linalg.h"

#include <inttypes.h>

#include "plan/kernels/reduce/reduce.h"
#include "plan/ops/checker.h"

/* A plan has a few steps for each panel of columns, so this bounds its size. */
enum { MAX_FACTORED_COLUMNS = 1 << 17 };

/* The dtype of the results, for operands that together have this one. */
static enum dtype result_dtype(const struct checker *checker, enum dtype given)
{
    return checker_widen(checker, dtype_is_float(given) ? given : DTYPE_F32);
}

static enum dtype working_dtype(const struct checker *checker, enum dtype given)
{
    return dtype_computed(
        dtype_promote(result_dtype(checker, given), dtype_real(given, checker->caps)));
}

static enum status check_matrices(struct checker *checker, const struct shape *shape, bool square,
                                  struct error *err)
{
    if (shape->rank < 2)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "shape %s is not that of a matrix; give at least two axes",
                         shape_text(shape).chars);
    uint64_t rows = shape->dims[shape->rank - 2], columns = shape->dims[shape->rank - 1];
    if (square && rows != columns) {
        checker->graph->clash[0] = rows;
        checker->graph->clash[1] = columns;
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "shape %s is not square; the last two axes must have the same extent",
                         shape_text(shape).chars);
    }
    checker->factored_columns += shape_count(shape) > 0 ? min_u64(rows, columns) : 0;
    if (checker->factored_columns > MAX_FACTORED_COLUMNS)
        return error_set(err, STATUS_TOO_LARGE,
                         "the job factors %" PRIu64 " columns in all, and the limit is %d; split "
                         "the job, or stack matrices of one shape into a batch",
                         checker->factored_columns, MAX_FACTORED_COLUMNS);
    return STATUS_OK;
}

/* Gives x in the dtype to work in, and the dtype of the results. */
static enum status read_matrices(struct checker *checker, const struct operand *operand,
                                 bool square, struct node **x, enum dtype *dtype, struct error *err)
{
    TRY_FIELD("x", checker_operand(checker, operand, DTYPE_NONE, x, err));
    TRY_FIELD("x", check_matrices(checker, &(*x)->type.shape, square, err));
    *dtype = result_dtype(checker, (*x)->type.dtype);
    *x = graph_cast(checker->graph, *x, working_dtype(checker, (*x)->type.dtype));
    return STATUS_OK;
}

enum status shape_rule_cholesky(struct checker *checker, const struct cholesky_op *op,
                                struct error *err)
{
    struct node *x = NULL;
    enum dtype dtype = DTYPE_NONE;
    TRY(read_matrices(checker, op->x, true, &x, &dtype, err));
    return checker_result_as(checker, cholesky_node(checker->graph, x), DTYPE_NONE, dtype, err);
}

enum status shape_rule_qr(struct checker *checker, const struct qr_op *op, struct error *err)
{
    struct node *x = NULL;
    enum dtype dtype = DTYPE_NONE;
    TRY(read_matrices(checker, op->x, false, &x, &dtype, err));
    struct node *q = qr_node(checker->graph, x);
    TRY(checker_result_as(checker, q, DTYPE_NONE, dtype, err));
    return checker_second_result_as(checker, q->kernel.second_output, dtype, err);
}

/* Reduces the last axis. `identity` is the result for an empty one. */
static struct node *combine(struct graph *graph, struct node *x, enum accumulator accumulator,
                            double identity)
{
    struct reduction reduction = {.accumulator = accumulator};
    reduction.reduced[x->type.shape.rank - 1] = true;
    if (reduction_length(&reduction, &x->type.shape) > 0)
        return reduce_node(graph, x, &reduction);
    const struct shape shape = reduction_shape(&reduction, &x->type.shape);
    return graph_broadcast(graph, graph_number(graph, x->type.dtype, identity), &shape);
}

enum status shape_rule_slogdet(struct checker *checker, const struct slogdet_op *op,
                               struct error *err)
{
    struct node *x = NULL;
    enum dtype dtype = DTYPE_NONE;
    TRY(read_matrices(checker, op->x, true, &x, &dtype, err));

    struct graph *graph = checker->graph;
    struct node *pivots = pivots_node(graph, x);
    struct node *sizes = graph_apply(graph, FUNCTION_ABS, pivots, NULL, NULL);
    struct node *logs = graph_apply(graph, FUNCTION_LOG, sizes, NULL, NULL);
    struct node *signs = graph_apply(graph, FUNCTION_SIGN, pivots, NULL, NULL);
    struct node *product = combine(graph, signs, ACCUMULATOR_REAL_PRODUCT, 1);
    struct node *sign = graph_apply(graph, FUNCTION_SIGN, product, NULL, NULL); /* Never -0. */
    TRY(checker_result_as(checker, combine(graph, logs, ACCUMULATOR_REAL_SUM, 0), DTYPE_NONE, dtype,
                          err));
    return checker_second_result_as(checker, sign, dtype, err);
}

/* The shape of the solutions for a b of [..., n, k]. */
static enum status solution_shape(struct checker *checker, const struct shape *a,
                                  const struct shape *b, struct shape *out, struct error *err)
{
    uint64_t n = a->dims[a->rank - 1], rows = b->dims[b->rank - 2];
    if (rows != n) {
        checker->graph->clash[0] = n;
        checker->graph->clash[1] = rows;
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "b has %" PRIu64 " rows, and a has %" PRIu64
                         "; give one vector as [n], and a batch of vectors as [..., n, 1]",
                         rows, n);
    }
    struct shape like_b = *a;
    like_b.dims[a->rank - 1] = b->dims[b->rank - 1];
    if (!shape_broadcast(&like_b, b, out))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the batches of a, %s, and of b, %s, do not broadcast; each axis before "
                         "the last two must be the same in both, or 1",
                         shape_text(a).chars, shape_text(b).chars);
    return STATUS_OK;
}

enum status shape_rule_solve(struct checker *checker, const struct solve_op *op, struct error *err)
{
    enum dtype typed = checker_promote(checker, checker_promote(checker, DTYPE_NONE, op->a), op->b);
    enum dtype beside = dtype_is_float(typed) ? typed : DTYPE_NONE;
    struct node *a = NULL, *b = NULL;
    TRY_FIELD("a", checker_operand(checker, op->a, beside, &a, err));
    TRY_FIELD("b", checker_operand(checker, op->b, beside, &b, err));
    TRY_FIELD("a", check_matrices(checker, &a->type.shape, true, err));
    if (b->type.shape.rank == 0)
        return field_error(err, "b", STATUS_SHAPE_MISMATCH,
                           "b is a single number; give a vector or a matrix");

    struct graph *graph = checker->graph;
    bool is_vector = b->type.shape.rank == 1;
    if (is_vector)
        b = graph_reshape(graph, b, &(struct shape){2, {b->type.shape.dims[0], 1}});
    enum dtype given = dtype_promote(a->type.dtype, b->type.dtype);
    struct array_type type = {.dtype = working_dtype(checker, given)};
    TRY_FIELD("b", solution_shape(checker, &a->type.shape, &b->type.shape, &type.shape, err));
    TRY(checker_check_size(checker, &type, err));

    a = graph_cast(graph, a, type.dtype);
    b = graph_cast(graph, b, type.dtype);
    struct node *x = solve_node(graph, a, b, &type.shape, op->triangular);
    if (is_vector) {
        type.shape.dims[--type.shape.rank] = 0;
        x = graph_reshape(graph, x, &type.shape);
    }
    return checker_result_as(checker, x, DTYPE_NONE, result_dtype(checker, given), err);
}
