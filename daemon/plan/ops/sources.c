/* The shape rules of the ops that make a new array: fill, arange and random. Each is elementwise
 * work, so it takes no memory unless its result is stored. */
#include <float.h>
#include <math.h>

#include "plan/codegen/glsl.h"
#include "plan/graph/code_size.h"
#include "plan/ops/checker.h"

enum status shape_rule_fill(struct checker *checker, const struct fill_op *op, struct error *err)
{
    struct graph *graph = checker->graph;
    struct shape shape;
    TRY_FIELD("shape", checker_shape(checker, op->shape, &shape, err));

    struct node *value = NULL;
    if (!op->value)
        value = graph_number(graph, op->dtype ? op->dtype : DTYPE_F32, 0);
    else if (op->dtype)
        TRY_FIELD("value", checker_operand_as(checker, op->value, op->dtype, &value, err));
    else
        TRY_FIELD("value", checker_operand(checker, op->value, DTYPE_NONE, &value, err));

    if (!shape_broadcasts_to(&value->type.shape, &shape))
        return field_error(err, "value", STATUS_SHAPE_MISMATCH,
                           "value is %s, which does not broadcast to %s",
                           shape_text(&value->type.shape).chars, shape_text(&shape).chars);
    value = graph_cast(graph, value, op->dtype ? op->dtype : value->type.dtype);
    return checker_result_as(checker, graph_broadcast(graph, value, &shape), op->dtype,
                             value->type.dtype, err);
}

/* A long double holds any i64, u64 or f64 exactly, and the difference of two integers too. */
static long double exactly(const struct number *number)
{
    if (number->dtype == DTYPE_I64)
        return (long double)number->value.i64;
    return number->dtype == DTYPE_U64 ? (long double)number->value.u64 : number_as_f64(number);
}

/* Makes a node of a float, or of an integer's low 64 bits. */
static struct node *exact_number(struct graph *graph, enum dtype dtype, long double value)
{
    if (dtype_is_float(dtype))
        return graph_number(graph, dtype, (double)value);
    uint64_t bits = value < 0 ? 0 - (uint64_t)-value : (uint64_t)value;
    return graph_tensor(graph, &(struct tensor){.type.dtype = dtype, .data = &bits});
}

/* The first two and the last two elements. A dtype that holds these holds all that are between. */
struct ends {
    union {
        int64_t i64;
        uint64_t u64;
        double f64;
    } values[4];
    struct tensor tensor;
};

static void find_ends(long double start, long double step, uint64_t count, bool whole,
                      struct ends *out)
{
    long double last = start + step * (long double)(count - 1);
    long double inward = count > 1 ? step : 0;
    const long double values[] = {start, start + inward, last - inward, last};
    enum dtype dtype = DTYPE_F64;
    if (whole && fminl(start, last) >= 0)
        dtype = DTYPE_U64;
    else if (whole && fminl(start, last) >= -0x1p63L && fmaxl(start, last) < 0x1p63L)
        dtype = DTYPE_I64;

    size_t length = count > 0 ? COUNT_OF(values) : 0;
    for (size_t i = 0; i < length; i++) {
        if (dtype == DTYPE_U64)
            out->values[i].u64 = (uint64_t)values[i];
        else if (dtype == DTYPE_I64)
            out->values[i].i64 = (int64_t)values[i];
        else
            out->values[i].f64 = (double)values[i];
    }
    out->tensor = (struct tensor){.type = {dtype, {1, {length}}}, .data = out->values};
}

enum status shape_rule_arange(struct checker *checker, const struct arange_op *op,
                              struct error *err)
{
    long double start = exactly(op->start);
    long double stop = exactly(op->stop);
    long double step = exactly(op->step);
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "start, stop and step are %Lg, %Lg and %Lg; they must be finite, and step "
                         "must not be 0",
                         start, stop, step);

    /* Fractions are divided in f64, as NumPy does, so that the length is the same as there. */
    bool whole = start == truncl(start) && step == truncl(step) && fabsl(start) < 0x1p64L &&
                 fabsl(step) < 0x1p64L && fabsl(stop) <= 0x1p64L;
    long double span = stop - start;
    long double steps = whole || fabsl(span) > DBL_MAX ? span / step : (double)span / (double)step;
    uint64_t count = (uint64_t)fminl(fmaxl(ceill(steps), 0), 0x1p63L);
    struct ends ends = {0};
    find_ends(start, step, count, whole, &ends);
    struct array_type type = {op->dtype, {1, {count}}};
    if (!type.dtype)
        type.dtype = dtype_of_bare(&ends.tensor, DTYPE_NONE, checker->caps);
    TRY(checker_check_size(checker, &type, err));
    if (!whole && !dtype_is_float(type.dtype))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "start and step are %Lg and %Lg; for %s they must be whole numbers", start,
                         step, dtype_name(type.dtype));

    uint64_t converted[COUNT_OF(ends.values)];
    TRY(tensor_convert_exact(converted, type.dtype, &ends.tensor, err));

    enum dtype computed = caps_has(checker->caps, FEATURE_F64) ? DTYPE_F64 : DTYPE_F32;
    if (dtype_is_integer(ends.tensor.type.dtype))
        computed = ends.tensor.type.dtype;
    struct graph *graph = checker->graph;
    struct node *node = graph_cast(graph, graph_index(graph, &type.shape), computed);
    /* The span may overflow although both ends fit. Then half of each element is computed, and
     * doubled. */
    int parts = fabsl(span) > (computed == DTYPE_F32 ? FLT_MAX : DBL_MAX) ? 2 : 1;
    node = graph_apply(graph, FUNCTION_MULTIPLY, node, exact_number(graph, computed, step / parts),
                       NULL);
    node =
        graph_apply(graph, FUNCTION_ADD, node, exact_number(graph, computed, start / parts), NULL);
    if (parts == 2)
        node = graph_apply(graph, FUNCTION_ADD, node, node, NULL);
    return checker_result(checker, graph_cast(graph, node, type.dtype), err);
}

enum status shape_rule_random(struct checker *checker, const struct random_op *op,
                              struct error *err)
{
    struct graph *graph = checker->graph;
    struct shape shape;
    TRY_FIELD("shape", checker_shape(checker, op->shape, &shape, err));
    enum dtype dtype = op->dtype;
    if (!dtype_is_float(dtype))
        return field_error(
            err, "dtype", STATUS_INVALID_ARGUMENT,
            "random makes floats, not %s; for whole numbers from a up to b, draw f64 "
            "and map it with i64(floor(x * (b - a))) + a",
            dtype_name(dtype));

    const char *function =
        arena_string(graph->arena,
                     phrase("random_%s_%s", distribution_names[op->dist], dtype_name(dtype)).chars);
    struct node *seed = NULL;
    if (op->seed.name)
        TRY_FIELD("seed", checker_read_integer(checker, op->seed.name, &seed, err));
    else
        seed = exact_number(graph, DTYPE_U64, op->seed.number);
    struct node *args[] = {graph_index(graph, &shape), graph_cast(graph, seed, DTYPE_U64)};
    struct node *node = graph_call(graph, function, dtype, args, COUNT_OF(args));
    node->code_size = CODE_SIZE_RANDOM;
    return checker_result(checker, node, err);
}
