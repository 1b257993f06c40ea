/* The ops that make an array from nothing: fill, arange and random. Each is a formula, so it takes
 * no memory unless it is stored. */
#include <math.h>

#include "plan/arguments.h"
#include "plan/code_size.h"
#include "plan/glsl.h"
#include "plan/planner.h"

enum status plan_op_FILL(struct planner *planner, const struct op *op, struct error *err)
{
    struct graph *graph = planner->graph;
    struct shape shape;
    TRY_FIELD("shape", arguments_shape(op->shape, &shape, err));

    struct node *value = NULL;
    if (!op->value)
        value = graph_number(graph, op->dtype ? op->dtype : DTYPE_F32, 0);
    else if (op->dtype)
        TRY_FIELD("value", planner_operand_as(planner, op->value, op->dtype, &value, err));
    else
        TRY_FIELD("value", planner_operand(planner, op->value, DTYPE_NONE, &value, err));

    struct shape both;
    if (!shape_broadcast(&value->type.shape, &shape, &both) || !shape_equal(&both, &shape))
        return field_error(err, "value", STATUS_SHAPE_MISMATCH,
                           "value is %s, which does not broadcast to %s",
                           shape_text(&value->type.shape).chars, shape_text(&shape).chars);
    value = graph_cast(graph, value, op->dtype ? op->dtype : value->type.dtype);
    return planner_result(planner, op, graph_broadcast(graph, value, &shape), err);
}

/* Holds any i64, u64 or f64 exactly, and the difference of two integers. */
static long double exactly(const struct number *number, long double fallback)
{
    if (!number)
        return fallback;
    if (number->dtype == DTYPE_I64)
        return (long double)number->value.i64;
    return number->dtype == DTYPE_U64 ? (long double)number->value.u64 : number_as_f64(number, 0);
}

/* An integer's low 64 bits, or a float. */
static struct node *exact_number(struct graph *graph, enum dtype dtype, long double value)
{
    if (dtype_is_float(dtype))
        return graph_number(graph, dtype, (double)value);
    uint64_t bits = value < 0 ? 0 - (uint64_t)-value : (uint64_t)value;
    return graph_tensor(graph, &(struct tensor){{.dtype = dtype}, &bits});
}

enum status plan_op_ARANGE(struct planner *planner, const struct op *op, struct error *err)
{
    long double start = exactly(op->start, 0);
    long double stop = exactly(op->stop, 0);
    long double step = exactly(op->step, 1);
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "start, stop and step are %Lg, %Lg and %Lg; they must be finite, and step "
                         "must not be 0",
                         start, stop, step);

    /* Fractions are divided in f64, as NumPy does, so that the length is the same as there. */
    bool whole = start == truncl(start) && step == truncl(step) && fabsl(start) < 0x1p64L &&
                 fabsl(step) < 0x1p64L && fabsl(stop) <= 0x1p64L;
    long double steps = whole ? (stop - start) / step : (double)(stop - start) / (double)step;
    struct array_type type = {op->dtype ? op->dtype : DTYPE_F32,
                              {1, {(uint64_t)fminl(fmaxl(ceill(steps), 0), 0x1p63L)}}};
    TRY(planner_check_size(planner, &type, err));
    if (!whole && !dtype_is_float(type.dtype))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "start and step are %Lg and %Lg; for %s they must be whole numbers", start,
                         step, dtype_name(type.dtype));

    enum dtype computed = caps_has(planner->caps, FEATURE_F64) ? DTYPE_F64 : DTYPE_F32;
    if (!dtype_is_float(type.dtype))
        computed = DTYPE_I64;
    struct graph *graph = planner->graph;
    struct node *node = graph_cast(graph, graph_index(graph, &type.shape), computed);
    node = graph_apply(graph, FUNCTION_MULTIPLY, node, exact_number(graph, computed, step), NULL);
    node = graph_apply(graph, FUNCTION_ADD, node, exact_number(graph, computed, start), NULL);
    return planner_result(planner, op, graph_cast(graph, node, type.dtype), err);
}

enum status plan_op_RANDOM(struct planner *planner, const struct op *op, struct error *err)
{
    static const char *const distributions[] = {"uniform", "normal"};
    struct graph *graph = planner->graph;
    struct shape shape;
    size_t dist = 0;
    TRY_FIELD("shape", arguments_shape(op->shape, &shape, err));
    TRY_FIELD("dist", arguments_word("distribution", op->dist, distributions,
                                     COUNT_OF(distributions), &dist, err));
    enum dtype dtype = op->dtype ? op->dtype : DTYPE_F32;
    if (!dtype_is_float(dtype))
        return field_error(err, "dtype", STATUS_INVALID_ARGUMENT,
                           "random makes floats, not %s; scale and cast them with a map op",
                           dtype_name(dtype));
    long double seed = exactly(op->seed, 0);
    if (seed != truncl(seed) || fabsl(seed) >= 0x1p64L)
        return field_error(err, "seed", STATUS_INVALID_ARGUMENT,
                           "the seed is %Lg, and must be an integer of at most 64 bits", seed);

    const char *function = arena_string(
        graph->arena, glsl_name("random_%s_%s", distributions[dist], dtype_name(dtype)).chars);
    struct node *args[] = {graph_index(graph, &shape), exact_number(graph, DTYPE_U64, seed)};
    struct node *node = graph_call(graph, function, dtype, args, COUNT_OF(args));
    node->code_size = CODE_SIZE_RANDOM;
    return planner_result(planner, op, node, err);
}
