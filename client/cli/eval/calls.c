/* The calls in an expression of gpuctl eval that are ops of their own. Each kind has a signature,
 * and a function that takes the arguments in that order. */
#include "cli/eval/calls.h"

#include <inttypes.h>
#include <string.h>

#include "cli/eval/arguments.h"
#include "cli/eval/index.h"
#include "proto/text/name.h"

struct call {
    struct eval_writer *writer;
    gpuserve_ops *ops;
    size_t node;
    const char *fn;
    bool option; /* That of its row, or for a call with two results, whether it gives the second. */
    struct eval_argument args[EVAL_MAX_PARAMETERS];
};

/* clang-format off */
#define NEEDS(keyword, type) {#keyword, PARAMETER_##type, true}
#define TAKES(keyword, type) {#keyword, PARAMETER_##type, false}
#define SIGNATURE(name, positional, ...) \
    static const struct eval_signature name = {positional, {__VA_ARGS__}}
/* clang-format on */

static const char *result_of(struct call *call, const char *op)
{
    return writer_result(call->writer, op, call->node, false).out;
}

/* An op's two results, one of which is the call's. */
struct outputs {
    const char *out, *second;
};

static struct outputs outputs_of(struct call *call, const char *op, bool wants_second)
{
    const char *wanted = result_of(call, op), *other = writer_temporary(call->writer);
    return wants_second ? (struct outputs){other, wanted} : (struct outputs){wanted, other};
}

/* Without an axis, NumPy works along the flattened array. */
static gpuserve_operand along_axis(struct call *call, const struct eval_argument *x,
                                   const struct eval_argument *axis)
{
    return axis->given ? x->array : writer_flatten(call->writer, call->node, x->array);
}

SIGNATURE(reduction, 2, NEEDS(x, ARRAY), TAKES(axis, INTEGERS), TAKES(keepdims, FLAG));
SIGNATURE(variance, 2, NEEDS(x, ARRAY), TAKES(axis, INTEGERS), TAKES(keepdims, FLAG),
          TAKES(ddof, INTEGER));

/* The option skips NaN. */
static enum status write_reduce(struct call *call)
{
    const struct eval_argument *args = call->args;
    bool gives_values = strncmp(call->fn, "arg", 3) != 0 && strcmp(call->fn, "any") != 0 &&
                        strcmp(call->fn, "all") != 0;
    struct eval_target target = writer_result(call->writer, "reduce", call->node, gives_values);
    GPUSERVE_ADD(call->ops, reduce, .fn = call->fn, .x = args[0].array, .axis = args[1].integers,
                 .keepdims = args[2].flag, .ddof = args[3].items[0], .skip_nan = call->option,
                 .dtype = target.dtype, .out = target.out);
    return STATUS_OK;
}

SIGNATURE(cumulative, 2, NEEDS(x, ARRAY), TAKES(axis, INTEGER), TAKES(exclusive, FLAG),
          TAKES(reverse, FLAG));
SIGNATURE(accumulation, 2, NEEDS(x, ARRAY), TAKES(axis, AXIS), TAKES(exclusive, FLAG),
          TAKES(reverse, FLAG));

/* With the option, the axis is 0 by default. */
static enum status write_scan(struct call *call)
{
    const struct eval_argument *args = call->args;
    gpuserve_operand x = call->option ? args[0].array : along_axis(call, &args[0], &args[1]);
    struct eval_target target = writer_result(call->writer, "scan", call->node, true);
    GPUSERVE_ADD(call->ops, scan, .fn = call->fn, .x = x, .axis = {1, args[1].items},
                 .exclusive = args[2].flag, .reverse = args[3].flag, .dtype = target.dtype,
                 .out = target.out);
    return STATUS_OK;
}

SIGNATURE(softmax, 2, NEEDS(x, ARRAY), TAKES(axis, AXIS));

/* The option takes the logarithm. */
static enum status write_softmax(struct call *call)
{
    const struct eval_argument *args = call->args;
    if (call->option)
        GPUSERVE_ADD(call->ops, log_softmax, .x = args[0].array, .axis = args[1].integers,
                     .out = result_of(call, "log_softmax"));
    else
        GPUSERVE_ADD(call->ops, softmax, .x = args[0].array, .axis = args[1].integers,
                     .out = result_of(call, "softmax"));
    return STATUS_OK;
}

SIGNATURE(norm, 3, NEEDS(x, ARRAY), TAKES(weight, ARRAY), TAKES(bias, ARRAY), TAKES(eps, NUMBER));

/* The option subtracts the mean. */
static enum status write_norm(struct call *call)
{
    const struct eval_argument *args = call->args;
    if (call->option)
        GPUSERVE_ADD(call->ops, layer_norm, .x = args[0].array, .weight = args[1].array,
                     .bias = args[2].array, .eps = args[3].number,
                     .out = result_of(call, "layer_norm"));
    else
        GPUSERVE_ADD(call->ops, rms_norm, .x = args[0].array, .weight = args[1].array,
                     .bias = args[2].array, .eps = args[3].number,
                     .out = result_of(call, "rms_norm"));
    return STATUS_OK;
}

SIGNATURE(attention, 3, NEEDS(q, ARRAY), NEEDS(k, ARRAY), NEEDS(v, ARRAY), TAKES(mask, ARRAY),
          TAKES(causal, FLAG), TAKES(scale, NUMBER), TAKES(length, ARRAY), TAKES(window, INTEGER));

static enum status write_attention(struct call *call)
{
    const struct eval_argument *args = call->args;
    if (args[7].given && args[7].items[0] == 0) /* The builder would leave it out. */
        return expr_error(call->writer->err, STATUS_INVALID_ARGUMENT,
                          call->writer->nodes[call->node].column,
                          "window is 0, and must be 1 or more; leave it out to see every key");
    GPUSERVE_ADD(call->ops, attention, .q = args[0].array, .k = args[1].array, .v = args[2].array,
                 .mask = args[3].array, .causal = args[4].flag, .scale = args[5].number,
                 .length = args[6].array, .window = args[7].items[0],
                 .out = result_of(call, "attention"));
    return STATUS_OK;
}

SIGNATURE(sort, 2, NEEDS(x, ARRAY), TAKES(axis, AXIS), TAKES(descending, FLAG));

/* The option gives the indices. */
static enum status write_sort(struct call *call)
{
    const struct eval_argument *args = call->args;
    struct outputs outputs = outputs_of(call, "sort", call->option);
    GPUSERVE_ADD(call->ops, sort, .x = args[0].array, .axis = args[1].integers,
                 .descending = args[2].flag, .indices = call->option ? outputs.second : NULL,
                 .out = outputs.out);
    return STATUS_OK;
}

SIGNATURE(top_k, 2, NEEDS(x, ARRAY), NEEDS(k, INTEGER), TAKES(largest, FLAG));

static enum status write_top_k(struct call *call)
{
    const struct eval_argument *args = call->args;
    GPUSERVE_ADD(call->ops, top_k, .x = args[0].array, .k = args[1].items[0],
                 .largest = args[2].given ? &args[2].flag : NULL, .out = result_of(call, "top_k"));
    return STATUS_OK;
}

SIGNATURE(searchsorted, 3, NEEDS(a, ARRAY), NEEDS(v, ARRAY), TAKES(side, WORD));

static enum status write_searchsorted(struct call *call)
{
    const struct eval_argument *args = call->args;
    GPUSERVE_ADD(call->ops, searchsorted, .x = args[0].array, .values = args[1].array,
                 .side = args[2].word, .out = result_of(call, "searchsorted"));
    return STATUS_OK;
}

SIGNATURE(transpose, 2, NEEDS(x, ARRAY), TAKES(axes, INTEGERS));

static enum status write_transpose(struct call *call)
{
    GPUSERVE_ADD(call->ops, transpose, .x = call->args[0].array, .axes = call->args[1].integers,
                 .out = result_of(call, "transpose"));
    return STATUS_OK;
}

SIGNATURE(reshape, 2, NEEDS(x, ARRAY), NEEDS(shape, INTEGERS));

static enum status write_reshape(struct call *call)
{
    GPUSERVE_ADD(call->ops, reshape, .x = call->args[0].array, .shape = call->args[1].integers,
                 .out = result_of(call, "reshape"));
    return STATUS_OK;
}

SIGNATURE(take, 3, NEEDS(x, ARRAY), NEEDS(indices, ARRAY), TAKES(axis, INTEGER));

static enum status write_take(struct call *call)
{
    const struct eval_argument *args = call->args;
    gpuserve_operand x = along_axis(call, &args[0], &args[2]);
    GPUSERVE_ADD(call->ops, gather, .x = x, .index = args[1].array, .axis = args[2].integers,
                 .out = result_of(call, "gather"));
    return STATUS_OK;
}

SIGNATURE(take_along, 3, NEEDS(x, ARRAY), NEEDS(indices, ARRAY), TAKES(axis, AXIS));

static enum status write_take_along(struct call *call)
{
    const struct eval_argument *args = call->args;
    int64_t axis = args[2].given ? args[2].items[0] : -1;
    GPUSERVE_ADD(call->ops, gather, .x = args[0].array, .index = args[1].array, .axis = {1, &axis},
                 .along = true, .out = result_of(call, "gather"));
    return STATUS_OK;
}

SIGNATURE(put_along, 4, NEEDS(x, ARRAY), NEEDS(indices, ARRAY), NEEDS(values, ARRAY),
          NEEDS(axis, AXIS));

static enum status write_put_along(struct call *call)
{
    const struct eval_argument *args = call->args;
    GPUSERVE_ADD(call->ops, scatter, .x = args[0].array, .index = args[1].array,
                 .updates = args[2].array, .axis = args[3].integers, .along = true,
                 .out = result_of(call, "scatter"));
    return STATUS_OK;
}

SIGNATURE(compress, 3, NEEDS(condition, ARRAY), NEEDS(x, ARRAY), TAKES(axis, INTEGER));

static enum status write_compress(struct call *call)
{
    const struct eval_argument *args = call->args;
    gpuserve_operand x = along_axis(call, &args[1], &args[2]);
    struct array_type type;
    TRY(writer_ask_type(call->writer, x, &type));
    int64_t axis = args[2].items[0], rank = type.shape.rank;
    if (axis < -rank || axis >= rank)
        return expr_error(call->writer->err, STATUS_INVALID_ARGUMENT,
                          call->writer->nodes[call->node].column,
                          "axis %" PRId64 " is out of range for x, which is %s", axis,
                          shape_text(&type.shape).chars);
    const struct eval_selection selection = {
        x, args[0].array, (unsigned)(axis < 0 ? axis + rank : axis), .is_result = true};
    return eval_select(call->writer, call->node, &selection, &x);
}

SIGNATURE(matrix, 1, NEEDS(x, ARRAY));

static enum status write_cholesky(struct call *call)
{
    GPUSERVE_ADD(call->ops, cholesky, .x = call->args[0].array, .out = result_of(call, "cholesky"));
    return STATUS_OK;
}

static enum status write_qr(struct call *call)
{
    struct outputs outputs = outputs_of(call, "qr", call->option);
    GPUSERVE_ADD(call->ops, qr, .x = call->args[0].array, .r = call->option ? outputs.second : NULL,
                 .out = outputs.out);
    return STATUS_OK;
}

/* NumPy gives the sign first, and the op gives it second. */
static enum status write_slogdet(struct call *call)
{
    struct outputs outputs = outputs_of(call, "slogdet", !call->option);
    GPUSERVE_ADD(call->ops, slogdet, .x = call->args[0].array,
                 .sign = call->option ? NULL : outputs.second, .out = outputs.out);
    return STATUS_OK;
}

SIGNATURE(equations, 2, NEEDS(a, ARRAY), NEEDS(b, ARRAY));
SIGNATURE(triangular, 2, NEEDS(a, ARRAY), NEEDS(b, ARRAY), TAKES(lower, FLAG));

/* The option uses one triangle of a. */
static enum status write_solve(struct call *call)
{
    const struct eval_argument *args = call->args;
    const char *triangle = args[2].flag ? "lower" : "upper";
    GPUSERVE_ADD(call->ops, solve, .a = args[0].array, .b = args[1].array,
                 .triangular = call->option ? triangle : NULL, .out = result_of(call, "solve"));
    return STATUS_OK;
}

static const struct function_row {
    const char *name;
    const struct eval_signature *signature;
    enum status (*write)(struct call *call);
    const char *fn;         /* The op's field of that name. */
    bool option;            /* Its function says what this means. */
    const char *results[2]; /* What they are, if there are two. */
} functions[] = {
    {"sum", &reduction, write_reduce, .fn = "sum"},
    {"mean", &reduction, write_reduce, .fn = "mean"},
    {"prod", &reduction, write_reduce, .fn = "prod"},
    {"min", &reduction, write_reduce, .fn = "min"},
    {"max", &reduction, write_reduce, .fn = "max"},
    {"argmin", &reduction, write_reduce, .fn = "argmin"},
    {"argmax", &reduction, write_reduce, .fn = "argmax"},
    {"var", &variance, write_reduce, .fn = "var"},
    {"std", &variance, write_reduce, .fn = "std"},
    {"norm", &reduction, write_reduce, .fn = "norm"},
    {"logsumexp", &reduction, write_reduce, .fn = "logsumexp"},
    {"any", &reduction, write_reduce, .fn = "any"},
    {"all", &reduction, write_reduce, .fn = "all"},
    {"nansum", &reduction, write_reduce, .fn = "sum", .option = true},
    {"nanmean", &reduction, write_reduce, .fn = "mean", .option = true},
    {"nanprod", &reduction, write_reduce, .fn = "prod", .option = true},
    {"nanmin", &reduction, write_reduce, .fn = "min", .option = true},
    {"nanmax", &reduction, write_reduce, .fn = "max", .option = true},
    {"nanargmin", &reduction, write_reduce, .fn = "argmin", .option = true},
    {"nanargmax", &reduction, write_reduce, .fn = "argmax", .option = true},
    {"nanvar", &variance, write_reduce, .fn = "var", .option = true},
    {"nanstd", &variance, write_reduce, .fn = "std", .option = true},
    {"nannorm", &reduction, write_reduce, .fn = "norm", .option = true},
    {"nanlogsumexp", &reduction, write_reduce, .fn = "logsumexp", .option = true},
    {"cumsum", &cumulative, write_scan, .fn = "sum"},
    {"cumprod", &cumulative, write_scan, .fn = "prod"},
    {"minimum.accumulate", &accumulation, write_scan, .fn = "min", .option = true},
    {"maximum.accumulate", &accumulation, write_scan, .fn = "max", .option = true},
    {"logaddexp.accumulate", &accumulation, write_scan, .fn = "logsumexp", .option = true},
    {"softmax", &softmax, .write = write_softmax},
    {"log_softmax", &softmax, write_softmax, .option = true},
    {"rms_norm", &norm, .write = write_norm},
    {"layer_norm", &norm, write_norm, .option = true},
    {"attention", &attention, .write = write_attention},
    {"sort", &sort, .write = write_sort},
    {"argsort", &sort, write_sort, .option = true},
    {"top_k", &top_k, .write = write_top_k},
    {"searchsorted", &searchsorted, .write = write_searchsorted},
    {"transpose", &transpose, .write = write_transpose},
    {"reshape", &reshape, .write = write_reshape},
    {"take", &take, .write = write_take},
    {"take_along_axis", &take_along, .write = write_take_along},
    {"put_along_axis", &put_along, .write = write_put_along},
    {"compress", &compress, .write = write_compress},
    {"cholesky", &matrix, .write = write_cholesky},
    {"qr", &matrix, write_qr, .results = {"Q", "R"}},
    {"slogdet", &matrix, write_slogdet, .results = {"the sign", "the logarithm"}},
    {"solve", &equations, .write = write_solve},
    {"solve_triangular", &triangular, write_solve, .option = true},
};

/* The index's number comes right after the call, and then the index itself. */
static enum status choose_result(struct call *call, const struct function_row *function)
{
    const struct expr_node *node = &call->writer->nodes[call->node];
    int64_t which = -1;
    if (call->node + 2 < call->writer->params->expr->count && node[2].kind == EXPR_INDEX &&
        node[2].args[0] == call->node && node_read_integer(&node[1], &which) &&
        (which == 0 || which == 1)) {
        call->node += 2;
        call->option = which == 1;
        return STATUS_OK;
    }
    return expr_error(call->writer->err, STATUS_INVALID_ARGUMENT, node->column,
                      "%s has two results; write %s(x)[0] for %s, or %s(x)[1] for %s",
                      function->name, function->name, function->results[0], function->name,
                      function->results[1]);
}

enum status eval_call_write(struct eval_writer *writer, size_t *node)
{
    static const char prefix[] = "linalg.";
    const struct expr_node *written = &writer->nodes[*node];
    const char *name =
        written->name + (strncmp(written->name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
    const char *names[COUNT_OF(functions)];
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        names[i] = functions[i].name;
    size_t index = name_index(name, names, COUNT_OF(names));
    if (index >= COUNT_OF(names))
        return expr_unknown_function(written, names, COUNT_OF(names), writer->err);

    const struct function_row *function = &functions[index];
    struct call call = {writer, writer->job->ops, *node, function->fn, .option = function->option};
    TRY(eval_arguments_read(writer, written, function->signature, call.args));
    if (function->results[0])
        TRY(choose_result(&call, function));
    *node = call.node;
    return function->write(&call);
}
