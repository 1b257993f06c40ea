/* The matmul op: NumPy's rules for shapes, boiled down to a problem for the kernels. */
#include <inttypes.h>
#include <string.h>

#include "base/numeric.h"
#include "plan/matmul.h"
#include "plan/planner.h"

/* An operand, and the same as a stack of matrices: transposed as asked, and of rank 2 or more. */
struct side {
    struct view given;
    struct view matrices;
    bool transposed;
};

static enum status read_precision(const char *text, enum matmul_precision *out, struct error *err)
{
    static const char *const names[] = {
        [PRECISION_AUTO] = "auto", [PRECISION_STRICT] = "strict", [PRECISION_FAST] = "fast"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text ? text : names[PRECISION_AUTO], names[i]) == 0) {
            *out = (enum matmul_precision)i;
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "there is no precision \"%.64s\"; it can be auto, strict or fast", text);
}

static enum status check_dtype(enum dtype dtype, struct error *err)
{
    if (dtype == DTYPE_F32 || dtype == DTYPE_F16)
        return STATUS_OK;
    return error_set(
        err, STATUS_UNSUPPORTED,
        "matmul works in f32 and f16, not %s; convert a buffer as it is uploaded, with "
        "?dtype=f32",
        dtype_name(dtype));
}

static enum status read_side(struct planner *planner, const struct operand *operand,
                             enum dtype beside, struct side *side, struct error *err)
{
    TRY(planner_operand(planner, operand, beside, &side->given, err));
    if (side->given.type.shape.rank == 0)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "this operand is a single number, and matmul needs at least one axis");
    return check_dtype(side->given.type.dtype, err);
}

/* The typed operand goes first, since a bare one takes its dtype. */
static enum status read_sides(struct planner *planner, const struct op *op, struct side *a,
                              struct side *b, struct error *err)
{
    bool b_first = op->a->kind == OPERAND_BARE && op->b->kind != OPERAND_BARE;
    if (b_first)
        TRY_FIELD("b", read_side(planner, op->b, DTYPE_NONE, b, err));
    TRY_FIELD("a", read_side(planner, op->a, b->given.type.dtype, a, err));
    if (!b_first)
        TRY_FIELD("b", read_side(planner, op->b, a->given.type.dtype, b, err));
    return STATUS_OK;
}

static bool has_unit_stride(const struct view *view)
{
    unsigned rank = view->type.shape.rank;
    for (unsigned i = rank < 2 ? 0 : rank - 2; i < rank; i++)
        if (view->strides[i] == 1 && view->type.shape.dims[i] > 1)
            return true;
    return view_is_dense(view);
}

/* A vector is a row on the left and a column on the right, and has no transpose. */
static void make_matrices(struct planner *planner, struct side *side, enum dtype dtype, bool left)
{
    struct view view = side->given;
    if (view.type.dtype != dtype || !has_unit_stride(&view))
        view = planner_copy(planner, &view, dtype);

    unsigned rank = view.type.shape.rank;
    if (rank == 1) {
        uint64_t length = view.type.shape.dims[0];
        view.type.shape = (struct shape){2, {left ? 1 : length, left ? length : 1}};
        view = view_dense(&view.type, view.region);
    } else if (side->transposed) {
        unsigned order[SHAPE_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
        order[rank - 2] = rank - 1;
        order[rank - 1] = rank - 2;
        view = view_permute(&view, order);
    }
    side->matrices = view;
}

/* Counting back from the last axis, with the 1s and zero strides of broadcasting before the first.
 */
static uint64_t extent_back(const struct view *view, unsigned back)
{
    const struct shape *shape = &view->type.shape;
    return back < shape->rank ? shape->dims[shape->rank - 1 - back] : 1;
}

static uint64_t stride_back(const struct view *view, unsigned back)
{
    unsigned rank = view->type.shape.rank;
    bool broadcast = back >= rank || (back >= 2 && extent_back(view, back) == 1);
    return broadcast ? 0 : view->strides[rank - 1 - back];
}

static enum status mismatch(const struct side *a, const struct side *b, uint64_t left,
                            uint64_t right, const char *rule, struct error *err)
{
    TRY_FIELD("b", error_set(err, STATUS_SHAPE_MISMATCH,
                             "a is %s%s and b is %s%s: %" PRIu64 " != %" PRIu64 "; %s",
                             shape_text(&a->given.type.shape).chars,
                             a->transposed ? " (transposed)" : "",
                             shape_text(&b->given.type.shape).chars,
                             b->transposed ? " (transposed)" : "", left, right, rule));
    return STATUS_OK;
}

static void add_batch_axis(struct matmul_problem *problem, uint64_t extent, uint64_t a_stride,
                           uint64_t b_stride)
{
    struct shape *batch = &problem->batch;
    bool merges = batch->rank > 0 &&
                  problem->a.batch_strides[batch->rank - 1] == a_stride * extent &&
                  problem->b.batch_strides[batch->rank - 1] == b_stride * extent;
    if (merges)
        batch->dims[batch->rank - 1] *= extent;
    else
        batch->dims[batch->rank++] = extent;
    problem->a.batch_strides[batch->rank - 1] = a_stride;
    problem->b.batch_strides[batch->rank - 1] = b_stride;
}

static struct matmul_operand describe(const struct view *matrices)
{
    return (struct matmul_operand){.region = matrices->region,
                                   .row_stride = stride_back(matrices, 1),
                                   .column_stride = stride_back(matrices, 0)};
}

static enum status match_shapes(const struct side *a, const struct side *b,
                                struct matmul_problem *problem, struct shape *result,
                                struct error *err)
{
    const struct view *left = &a->matrices;
    const struct view *right = &b->matrices;
    problem->m = extent_back(left, 1);
    problem->k = extent_back(left, 0);
    problem->n = extent_back(right, 0);
    problem->a = describe(left);
    problem->b = describe(right);
    if (problem->k != extent_back(right, 1))
        return mismatch(a, b, problem->k, extent_back(right, 1),
                        "a needs as many columns as b has rows", err);

    unsigned rank = (unsigned)max_u64(left->type.shape.rank, right->type.shape.rank);
    for (unsigned back = rank - 1; back >= 2; back--) {
        uint64_t in_a = extent_back(left, back);
        uint64_t in_b = extent_back(right, back);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return mismatch(a, b, in_a, in_b, "batch extents must be equal, or one of them 1", err);
        uint64_t extent = in_a == 1 ? in_b : in_a;
        result->dims[result->rank++] = extent;
        if (extent != 1)
            add_batch_axis(problem, extent, stride_back(left, back), stride_back(right, back));
    }
    if (a->given.type.shape.rank > 1)
        result->dims[result->rank++] = problem->m;
    if (b->given.type.shape.rank > 1)
        result->dims[result->rank++] = problem->n;
    return STATUS_OK;
}

enum status plan_op_MATMUL(struct planner *planner, const struct op *op, struct error *err)
{
    struct sink sink;
    struct matmul_problem problem = {.variant = op->kernel, .sink = &sink};
    TRY_FIELD("precision", read_precision(op->precision, &problem.precision, err));

    struct side a = {.transposed = op->transpose_a};
    struct side b = {.transposed = op->transpose_b};
    TRY(read_sides(planner, op, &a, &b, err));
    problem.dtype = a.given.type.dtype == b.given.type.dtype ? a.given.type.dtype : DTYPE_F32;
    make_matrices(planner, &a, problem.dtype, true);
    make_matrices(planner, &b, problem.dtype, false);

    struct array_type result = {.dtype = op->dtype ? op->dtype : problem.dtype};
    TRY_FIELD("dtype", check_dtype(result.dtype, err));
    TRY(match_shapes(&a, &b, &problem, &result.shape, err));
    TRY(planner_result(planner, &result, &sink, err));
    if (sink.region.size > 0)
        TRY_FIELD("kernel", matmul_plan(&planner->builder, &problem, err));
    return STATUS_OK;
}
